/**
 * An application can call `guard.beforeModel` and then send `call.messages` through an instrumented client without
 * `call.send`. No asynchronous context then connects the two calls, but the identity of the messages does.
 */

const unsentMessagesByLast = new WeakMap<object, readonly unknown[]>();

/** Records the `messages` of a manual call. Call the returned function when the call is sent or has ended. */
export function recordUnsentCall(messages: readonly unknown[]): (() => void) | undefined {
  const lastMessage = messages.at(-1);
  if (typeof lastMessage !== "object" || lastMessage === null) return undefined;
  unsentMessagesByLast.set(lastMessage, messages);
  return () => unsentMessagesByLast.delete(lastMessage);
}

/** Returns true if an unsent manual call ends with `messages`. Leading system messages may have become a parameter. */
export function matchesUnsentCall(messages: readonly unknown[]): boolean {
  const unsentMessages = unsentMessagesByLast.get(messages.at(-1) as object);
  if (!unsentMessages) return false;
  const offset = unsentMessages.length - messages.length;
  return messages.every((message, index) => message === unsentMessages[offset + index]);
}
