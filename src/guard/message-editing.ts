import type { Dialect, Part, PartSink } from "./history/parts.ts";

/** Records the kind of the first part of a message, and the text of its text parts. */
class MessageDescription implements PartSink {
  kind: Part["kind"] | undefined;
  content = "";

  text(kind: Part["kind"], text: string): void {
    this.kind ??= kind;
    this.content = this.content ? `${this.content}\n${text}` : text;
  }

  call(): void {
    this.kind ??= "call";
  }

  result(): void {
    this.kind ??= "result";
  }

  refusedResult(): void {
    this.result();
  }

  checkpoint(): void {
    this.kind ??= "checkpoint";
  }
}

/** Returns the kind of the first part of `message` and its text. The kind is undefined if `message` has no parts. */
export function describeMessage<Message>(
  message: Message | undefined,
  dialect: Dialect<Message>,
): { kind: Part["kind"] | undefined; content: string } {
  const description = new MessageDescription();
  if (message !== undefined) dialect.read(message, description);
  return description;
}

/**
 * Adds `text` to `messages` as user text before the message at `index`. The text joins an adjacent user message if the
 * dialect supports that, because some providers reject two consecutive user messages, or one after a tool result.
 * It becomes part of a tool result only if `allowInToolResult` is true.
 */
export function insertUserText<Message>(
  messages: Message[],
  index: number,
  text: string,
  dialect: Dialect<Message>,
  { allowInToolResult = false } = {},
): void {
  const getKind = (messageIndex: number): Part["kind"] | undefined =>
    describeMessage(messages[messageIndex], dialect).kind;
  const mergeText = (messageIndex: number, position: "start" | "end"): boolean => {
    const message = messages[messageIndex];
    const mergedMessage = message && dialect.addText?.(message, text, position);
    if (!mergedMessage || !(allowInToolResult || describeMessage(mergedMessage, dialect).content)) return false;
    messages[messageIndex] = mergedMessage;
    return true;
  };
  // A user message that contains only an attachment has no parts. `addText` rejects other messages without parts.
  const isUserKind = (kind: Part["kind"] | undefined): boolean =>
    kind === "user" || kind === "summary" || kind === undefined;

  let position = index;
  // The model does not read text that precedes a checkpoint.
  while (getKind(position) === "result" || getKind(position) === "checkpoint") position++;
  if (isUserKind(getKind(position)) && mergeText(position, "start")) return;
  const previousKind = getKind(position - 1);
  if ((isUserKind(previousKind) || previousKind === "result") && mergeText(position - 1, "end")) return;
  if (previousKind === "result" && dialect.addText) {
    // The end of the preceding user message has the same order relative to all other user text.
    let userIndex = position - 1;
    while (userIndex >= 0 && !isUserKind(getKind(userIndex)) && getKind(userIndex) !== "checkpoint") userIndex--;
    if (isUserKind(getKind(userIndex)) && mergeText(userIndex, "end")) return;
  }
  messages.splice(position, 0, dialect.userMessage(text));
}
