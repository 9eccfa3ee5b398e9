import { PIN_END, PIN_START } from "../constraints/pin-marker.ts";
import type { ModelCall, ModelRequest } from "./calls.ts";
import type { Dialect } from "./history/parts.ts";
import { describeMessage, insertUserText } from "./message-editing.ts";
import type { PolicyText } from "./policy-text.ts";

/** The fields of a request that the guard may change. */
export type OutgoingRequest<Message> = Pick<ModelCall<Message>, "messages" | "system" | "systemSuffix">;

export function createOutgoingRequest<Message>(
  messages: readonly Message[],
  system: string | undefined,
  systemSuffix?: string,
): OutgoingRequest<Message> {
  const amendedSystem = systemSuffix && system ? `${system}\n\n${systemSuffix}` : (systemSuffix ?? system);
  return { messages: messages as Message[], system: amendedSystem, systemSuffix };
}

/** Wraps `policyText` in pin markers, so that it declares no user rules if the application stores the sent messages. */
export function formatPolicyPin(policyText: string): string {
  return `${PIN_START}\n${policyText}\n${PIN_END}`;
}

/**
 * Adds the rules of `policy` that the system prompt lacks to its end. The system prompt is `request.system` and the
 * leading system messages of `messages`. If the caller can amend neither, the rules precede the first user message.
 */
export function addPolicy<Message>(
  request: ModelRequest<Message>,
  messages: readonly Message[],
  dialect: Dialect<Message>,
  policy: PolicyText,
): OutgoingRequest<Message> {
  const { system, amendSystem, held } = request;
  let systemPrompt = system ?? "";
  let systemMessageCount = 0;
  let nextMessage = describeMessage(messages[0], dialect);
  while (nextMessage.kind === "system") {
    systemPrompt = systemPrompt ? `${systemPrompt}\n${nextMessage.content}` : nextMessage.content;
    nextMessage = describeMessage(messages[++systemMessageCount], dialect);
  }
  const text = policy.getMissingText(systemPrompt);
  if (text === undefined) return createOutgoingRequest(messages, system);
  // The server stores the messages of a `held` history, so text that is added to one would accumulate.
  if (amendSystem && (systemMessageCount === 0 || held)) return createOutgoingRequest(messages, system, text);

  const amendedMessages = messages.slice();
  const lastSystemMessage = messages[systemMessageCount - 1];
  const mergedMessage = lastSystemMessage && dialect.addText?.(lastSystemMessage, text, "end");
  if (mergedMessage) amendedMessages[systemMessageCount - 1] = mergedMessage;
  // An API that takes the system prompt as a parameter may reject a system message.
  else if (dialect.systemMessage && (systemMessageCount > 0 || !system))
    amendedMessages.splice(systemMessageCount, 0, dialect.systemMessage(text));
  else if (!nextMessage.content.startsWith(formatPolicyPin(text)))
    insertUserText(amendedMessages, systemMessageCount, formatPolicyPin(text), dialect);
  return createOutgoingRequest(amendedMessages, system);
}
