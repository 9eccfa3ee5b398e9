import type {
  ContentBlock,
  ConverseResponse,
  ConverseStreamOutput,
  Message,
  SystemContentBlock,
  TokenUsage,
  ToolResultBlock,
} from "@aws-sdk/client-bedrock-runtime";
import type { ToolCall, Usage } from "../../src/events.ts";
import type { ModelReply } from "../../src/guard/calls.ts";
import { getTextKind } from "../../src/guard/chat-dialect.ts";
import type { Dialect } from "../../src/guard/history/parts.ts";
import { parseArguments, serializeToText } from "../../src/guard/text.ts";
import { parseBedrockBilling } from "../shared/billing.ts";

const getBlockText = ({ text, guardContent }: ContentBlock | SystemContentBlock): string | undefined =>
  text ?? guardContent?.text?.text;

export function joinBlockText(blocks: readonly (ContentBlock | SystemContentBlock)[] = []): string {
  return blocks.flatMap((block) => getBlockText(block) ?? []).join("\n");
}

function getResultText({ content = [] }: ToolResultBlock): string {
  return content.flatMap(({ text, json }) => text ?? (json === undefined ? [] : serializeToText(json))).join("\n");
}

function createDialect(allowsTextWithResults: boolean): Dialect<Message> {
  return {
    read({ role = "user", content = [] }, sink) {
      for (const block of content) {
        const { toolUse, toolResult } = block;
        const text = getBlockText(block);
        if (text !== undefined) sink.text(getTextKind(role), text);
        else if (toolUse) sink.call(toolUse.toolUseId ?? "", toolUse.name ?? "", toolUse.input);
        else if (toolResult)
          sink.result(toolResult.toolUseId ?? "", getResultText(toolResult), toolResult.status === "error");
        else if (block.reasoningContent) sink.text("thinking", "");
        // A cache point is not a part, because applications move it in each request.
        else if (role === "assistant" && !block.cachePoint) sink.text("assistant", "");
      }
    },
    userMessage: (text) => ({ role: "user", content: [{ text }] }),
    addText(message, text, position) {
      const { content = [] } = message;
      if (!allowsTextWithResults && content.some(({ toolResult }) => toolResult)) return undefined;
      return { ...message, content: position === "start" ? [{ text }, ...content] : [...content, { text }] };
    },
  };
}

const claudeDialect = createDialect(true);
const defaultDialect = createDialect(false);

/** Some models reject a turn that has both text and tool results, so only Claude models receive one. */
export function selectDialect(modelId: string): Dialect<Message> {
  return modelId.includes("anthropic.") ? claudeDialect : defaultDialect;
}

/** Converts `usage`, whose `inputTokens` excludes cached tokens. */
function parseUsage(usage: TokenUsage | undefined): Usage | undefined {
  if (!usage) return undefined;
  const { inputTokens = 0, outputTokens = 0, cacheReadInputTokens = 0, cacheWriteInputTokens = 0 } = usage;
  return {
    input: inputTokens,
    cache_read: cacheReadInputTokens,
    cache_write: cacheWriteInputTokens,
    output: outputTokens,
  };
}

export function parseResponse({ output, usage, serviceTier, stopReason }: ConverseResponse): ModelReply {
  const message = output?.message;
  return {
    text: joinBlockText(message?.content),
    toolCalls: message?.content?.flatMap(({ toolUse }) =>
      toolUse ? { id: toolUse.toolUseId ?? "", name: toolUse.name ?? "", input: toolUse.input } : [],
    ),
    usage: parseUsage(usage),
    ...parseBedrockBilling({ usage, serviceTier }),
    finishReasons: stopReason && [stopReason],
    message,
  };
}

export function hasOutput({ contentBlockStart, contentBlockDelta }: ConverseStreamOutput): boolean {
  const { text, toolUse, reasoningContent } = contentBlockDelta?.delta ?? {};
  const reasoning = reasoningContent?.text || reasoningContent?.redactedContent;
  return Boolean(text || toolUse?.input || reasoning || contentBlockStart?.start?.toolUse);
}

/** Builds a reply from the events of ConverseStream. */
export class ReplyAccumulator {
  #text = "";
  #finishReasons: string[] = [];
  #errorType: string | undefined;
  #metadata: ConverseStreamOutput["metadata"];
  readonly #callsByBlockIndex = new Map<number | undefined, ToolCall & { input: string }>();

  addEvent(event: ConverseStreamOutput): void {
    const { contentBlockStart, contentBlockDelta, messageStop, metadata } = event;
    const toolUse = contentBlockStart?.start?.toolUse;
    if (toolUse) {
      const call = { id: toolUse.toolUseId ?? "", name: toolUse.name ?? "", input: "" };
      this.#callsByBlockIndex.set(contentBlockStart?.contentBlockIndex, call);
    } else if (contentBlockDelta) {
      const call = this.#callsByBlockIndex.get(contentBlockDelta.contentBlockIndex);
      if (call) call.input += contentBlockDelta.delta?.toolUse?.input ?? "";
      else this.#text += contentBlockDelta.delta?.text ?? "";
    } else if (metadata) this.#metadata = metadata;
    else if (messageStop?.stopReason) this.#finishReasons = [messageStop.stopReason];
    else this.#errorType ??= Object.keys(event).find((key) => key.endsWith("Exception"));
  }

  getReply(): ModelReply {
    const toolCalls = [...this.#callsByBlockIndex.values()].map((call) => ({
      ...call,
      input: parseArguments(call.input || "{}"),
    }));
    return {
      text: this.#text,
      finishReasons: this.#finishReasons,
      errorType: this.#errorType,
      toolCalls,
      usage: parseUsage(this.#metadata?.usage),
      ...parseBedrockBilling(this.#metadata),
    };
  }
}
