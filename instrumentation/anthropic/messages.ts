import type {
  BetaContentBlockParam,
  BetaMessage,
  BetaMessageParam,
  BetaRawMessageStreamEvent,
  BetaUsage,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import { parseMessageUsage } from "../../src/budget/cost/messages-api.ts";
import type { ModelReply } from "../../src/guard/calls.ts";
import { getTextKind } from "../../src/guard/chat-dialect.ts";
import type { Dialect } from "../../src/guard/history/parts.ts";
import { addContentText, getContentText, parseArguments } from "../../src/guard/text.ts";
import { parseAnthropicBilling } from "../shared/billing.ts";
import { getErrorCode, parseOutcome } from "../shared/outcome.ts";

export const messageDialect: Dialect<BetaMessageParam> = {
  read(message, sink) {
    const { role, content = [] } = message;
    // With this `clear_at` value, the server hides the message from the model although it stays in `messages`.
    const isTransient = role === "system" && message.clear_at === "next_user_message";
    const kind = isTransient ? "passing" : getTextKind(role);
    if (typeof content === "string") {
      sink.text(kind, content);
      return;
    }
    for (const block of content as BetaContentBlockParam[]) {
      if (block.type === "text") sink.text(kind, block.text);
      else if (block.type === "tool_use") sink.call(block.id, block.name, block.input);
      else if (block.type === "tool_result")
        sink.result(block.tool_use_id, getContentText(block.content), !!block.is_error);
      else if (block.type === "thinking" || block.type === "redacted_thinking") sink.text("thinking", "");
      else if (block.type === "compaction" && block.content) sink.checkpoint({ summary: block.content });
      else if (role !== "user") sink.text(role === "system" ? "passing" : "assistant", "");
    }
    if (content.length === 0 && role === "system") sink.text("passing", "");
  },
  userMessage: (text) => ({ role: "user", content: [{ type: "text", text }] }),
  addText: (message, text, position) =>
    message.role === "user" ? { ...message, content: addContentText(message.content, text, position) } : undefined,
};

export function parseMessage(message: Partial<BetaMessage>): ModelReply {
  const { id, model, content = [], usage, diagnostics, context_management } = message;
  const compaction = content.findLast((block) => block.type === "compaction" && block.content);
  const edits = context_management?.applied_edits ?? [];
  return {
    id,
    model,
    text: getContentText(content),
    usage: usage && parseMessageUsage({ ...usage }),
    ...parseAnthropicBilling({ usage, diagnostics }),
    reasoningTokens: usage?.output_tokens_details?.thinking_tokens,
    ...parseOutcome(message),
    toolCalls: content.flatMap((block) =>
      block.type === "tool_use" ? { id: block.id, name: block.name, input: parseArguments(block.input) } : [],
    ),
    checkpoint: compaction?.type === "compaction" ? { summary: compaction.content ?? "" } : undefined,
    clearedResults: edits.reduce((sum, edit) => sum + ("cleared_tool_uses" in edit ? edit.cleared_tool_uses : 0), 0),
  };
}

export function hasOutput(event: BetaRawMessageStreamEvent): boolean {
  if (event.type === "content_block_start") return "name" in event.content_block || "data" in event.content_block;
  if (event.type !== "content_block_delta") return false;
  const { text, thinking, partial_json } = event.delta as { text?: string; thinking?: string; partial_json?: string };
  return Boolean(text || thinking || partial_json);
}

/**
 * Builds a message from stream events. It copies event data, because the application receives the same event objects.
 */
export class MessageAccumulator {
  #message: Partial<BetaMessage> = {};
  #errorType: string | undefined;
  readonly #blocks = new Map<number, { type: string; text?: string; content?: unknown; input?: unknown }>();

  addEvent(event: BetaRawMessageStreamEvent | { type: "error"; error: unknown }): void {
    if (event.type === "error") this.#errorType = getErrorCode(event.error ?? event);
    else if (event.type === "message_start") this.#message = { ...event.message };
    else if (event.type === "content_block_start") this.#blocks.set(event.index, { ...event.content_block });
    else if (event.type === "message_delta") {
      const counts = Object.entries(event.usage ?? {}).filter(([, count]) => count !== null);
      this.#message.usage = { ...this.#message.usage, ...Object.fromEntries(counts) } as BetaUsage;
      this.#message.stop_reason = event.delta?.stop_reason ?? this.#message.stop_reason;
      this.#message.context_management = event.context_management;
    } else if (event.type === "content_block_delta") {
      const { delta } = event;
      const block = this.#blocks.get(event.index);
      if (!block) return;
      if (delta.type === "text_delta") block.text += delta.text;
      else if (delta.type === "compaction_delta") block.content = delta.content;
      else if (delta.type === "input_json_delta" && delta.partial_json) {
        block.input = (typeof block.input === "string" ? block.input : "") + delta.partial_json;
      }
    }
  }

  getReply(): ModelReply {
    const reply = parseMessage({ ...this.#message, content: [...this.#blocks.values()] as BetaMessage["content"] });
    return { ...reply, finishReasons: reply.finishReasons ?? [], errorType: this.#errorType };
  }
}
