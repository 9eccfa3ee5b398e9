import type { Dialect, PartSink, TextKind } from "./history/parts.ts";
import { addContentText, getContentText } from "./text.ts";

/** A message in the OpenAI Chat Completions format, which is the default format of `guard.beforeModel`. */
export interface ChatMessage {
  role: string;
  content?: unknown;
  tool_calls?: readonly ChatToolCall[] | null;
  tool_call_id?: string;
}

/** An entry of `ChatMessage.tool_calls`. */
export interface ChatToolCall {
  id: string;
  function?: { name: string; arguments?: unknown };
  custom?: { name: string; input: string };
}

/** Maps a message `role` to a `TextKind`. An unknown role maps to `other`, which cannot declare rules. */
export function getTextKind(role: unknown): TextKind {
  if (role === "user" || role === "assistant") return role;
  return role === "system" || role === "developer" ? "system" : "other";
}

/** Returns true for the role of a user or system message, to which the guard may add text. */
export function isInputRole(role: unknown): boolean {
  return role === "user" || getTextKind(role) === "system";
}

/** Passes `content` to `sink` as text of `kind`. In an array of blocks, only those with a `text` string are read. */
export function readContent(kind: TextKind, content: unknown, sink: PartSink): void {
  if (typeof content === "string") {
    if (content) sink.text(kind, content);
  } else if (Array.isArray(content)) {
    for (const block of content) if (typeof block?.text === "string") sink.text(kind, block.text);
  }
}

/** Thrown by `chatDialect` for a message in another provider's format. */
export class UnreadableMessageError extends Error {
  override readonly name = "UnreadableMessageError";

  constructor() {
    super(
      "guard.beforeModel: messages are not in the Chat Completions format, so no rule is read from them or added to " +
        "them. Use the SDK's adapter, or pass a Dialect as the second argument",
    );
  }
}

/** The content block types of the Anthropic API and the AI SDK that contain tool calls and their results. */
const FOREIGN_BLOCK_TYPES = new Set(["tool_use", "tool_result", "tool-call", "tool-result"]);

/** Returns false for a Gemini message, which has `parts`, and a Bedrock message, whose blocks have no `type`. */
function isChatMessage(message: ChatMessage): boolean {
  if (typeof message?.role !== "string") return false;
  const { content } = message;
  if (!Array.isArray(content)) return content !== undefined || !("parts" in message);
  return content.every((block) => typeof block?.type === "string" && !FOREIGN_BLOCK_TYPES.has(block.type));
}

export const chatDialect: Dialect<ChatMessage> = {
  read(message, sink) {
    if (!isChatMessage(message)) throw new UnreadableMessageError();
    const { role, content, tool_calls: toolCalls, tool_call_id: callId } = message;
    if (role === "tool" && callId !== undefined) sink.result(callId, getContentText(content), false);
    else readContent(getTextKind(role), content, sink);
    if (!toolCalls) return;
    for (const { id, function: functionCall, custom } of toolCalls) {
      sink.call(id, functionCall?.name ?? custom?.name ?? "", functionCall ? functionCall.arguments : custom?.input);
    }
  },
  userMessage: (content) => ({ role: "user", content }),
  systemMessage: (content) => ({ role: "system", content }),
  addText: (message, text, position) =>
    isInputRole(message.role) || message.role === "tool"
      ? { ...message, content: addContentText(message.content as string, text, position) }
      : undefined,
};
