import type { LanguageModelMiddleware, ModelMessage, ToolResultPart } from "ai";
import type { ModelReply } from "../../src/guard/calls.ts";
import { getTextKind } from "../../src/guard/chat-dialect.ts";
import type { Dialect, PartSink } from "../../src/guard/history/parts.ts";
import { addContentText, getContentText, parseArguments, serializeToText } from "../../src/guard/text.ts";
import { parseProviderBilling } from "../shared/billing.ts";
import { parseOutcome } from "../shared/outcome.ts";
import { createUsageFromTotals } from "../shared/usage.ts";

export type CallOptions = Parameters<NonNullable<LanguageModelMiddleware["wrapGenerate"]>>[0];
export type PromptMessage = CallOptions["params"]["prompt"][number];
type GenerateResult = Awaited<ReturnType<CallOptions["doGenerate"]>>;
export type StreamPart =
  Awaited<ReturnType<CallOptions["doStream"]>>["stream"] extends ReadableStream<infer Part> ? Part : never;

function readToolResult({ toolCallId, output }: Pick<ToolResultPart, "toolCallId" | "output">, sink: PartSink): void {
  if (output.type === "execution-denied") sink.refusedResult(toolCallId);
  else if (output.type === "content") sink.result(toolCallId, getContentText(output.value), false);
  else sink.result(toolCallId, serializeToText(output.value), output.type.startsWith("error"));
}

/** Reads both a model's `prompt` and the `messages` that are passed to a tool's `execute`. */
export const promptDialect: Dialect<PromptMessage> = {
  read(promptMessage, sink) {
    const message = promptMessage as ModelMessage;
    const kind = message.summary ? "summary" : getTextKind(message.role);
    if (typeof message.content === "string") {
      sink.text(kind, message.content);
      return;
    }
    for (const part of message.content) {
      if (part.type === "text") {
        if (part.providerOptions?.anthropic?.type === "compaction") sink.checkpoint({ summary: part.text });
        else sink.text(kind, part.text);
      } else if (part.type === "reasoning") sink.text(part.providerOptions?.anthropic ? "thinking" : "assistant", "");
      else if (part.type === "tool-call" && !part.providerExecuted)
        sink.call(part.toolCallId, part.toolName, part.input);
      else if (part.type === "tool-result" && message.role === "tool") readToolResult(part, sink);
      else if (part.type === "custom" && part.kind.endsWith(".compaction"))
        sink.checkpoint({ id: serializeToText(part.providerOptions) });
      else if (kind === "assistant") sink.text(kind, "");
    }
  },
  userMessage: (text) => ({ role: "user", content: [{ type: "text", text }] }),
  systemMessage: (content) => ({ role: "system", content }),
  addText(message, text, position) {
    if (message.role === "tool") {
      const part = message.content.at(-1);
      if (part?.type !== "tool-result" || (part.output.type !== "text" && part.output.type !== "json"))
        return undefined;
      const output = {
        ...part.output,
        type: "text" as const,
        value: `${serializeToText(part.output.value)}\n\n${text}`,
      };
      return { ...message, content: message.content.with(-1, { ...part, output }) };
    }
    // The `providerOptions` of a system message may be a cache marker, which must stay at the end of the same text.
    const canAddText = message.role === "user" || (message.role === "system" && !message.providerOptions);
    if (!canAddText) return undefined;
    return { ...message, content: addContentText<unknown>(message.content, text, position) } as PromptMessage;
  },
};

/** Builds a `ModelReply` from the content parts of a result or from stream parts. */
export class ReplyAccumulator {
  readonly reply: ModelReply & Required<Pick<ModelReply, "text" | "toolCalls">> = { text: "", toolCalls: [] };

  static parseResult({ content, usage, response, providerMetadata, finishReason }: GenerateResult): ModelReply {
    const accumulator = new ReplyAccumulator();
    for (const part of content) accumulator.addPart(part);
    accumulator.#setUsage(usage, providerMetadata, response?.body);
    accumulator.#setOutcome(finishReason, response?.body);
    return Object.assign(accumulator.reply, { id: response?.id, model: response?.modelId, held: true });
  }

  addPart(part: GenerateResult["content"][number] | StreamPart): void {
    const { reply } = this;
    if (part.type === "text") reply.text += part.text;
    else if (part.type === "text-delta") reply.text += part.delta;
    else if (part.type === "finish") {
      this.#setUsage(part.usage, part.providerMetadata);
      this.#setOutcome(part.finishReason);
    } else if (part.type === "response-metadata")
      Object.assign(reply, { id: part.id, model: part.modelId, held: true });
    else if (part.type === "tool-call" && !part.providerExecuted) {
      reply.toolCalls.push({ id: part.toolCallId, name: part.toolName, input: parseArguments(part.input) });
    }
  }

  #setOutcome(finishReason: GenerateResult["finishReason"] | undefined, body?: unknown): void {
    const reason = finishReason?.raw ?? finishReason?.unified;
    this.reply.finishReasons = reason ? [reason] : undefined;
    this.reply.errorType = parseOutcome(body).errorType ?? (finishReason?.unified === "error" ? reason : undefined);
  }

  /** `body` is the provider's response, which a stream does not have. */
  #setUsage(
    { inputTokens: input, outputTokens: output, raw }: GenerateResult["usage"],
    metadata: GenerateResult["providerMetadata"],
    body?: unknown,
  ): void {
    this.reply.reasoningTokens = output?.reasoning;
    const response = typeof body === "object" ? body : undefined;
    const details = { usage: raw, service_tier: metadata?.openai?.serviceTier, ...response };
    Object.assign(this.reply, parseProviderBilling(details));
    this.reply.usage = createUsageFromTotals(input?.total, output?.total, input?.cacheRead, input?.cacheWrite);
  }
}
