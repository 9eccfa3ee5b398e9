import { hash } from "node:crypto";
import type {
  Content,
  ContentListUnion,
  FunctionCall,
  FunctionResponse,
  GenerateContentResponse,
  Part,
} from "@google/genai";
import type { ToolCall } from "../../src/events.ts";
import type { ModelReply } from "../../src/guard/calls.ts";
import type { Dialect } from "../../src/guard/history/parts.ts";
import { serializeToText } from "../../src/guard/text.ts";
import { FinishReasonCollector } from "../shared/outcome.ts";
import { createUsageFromTotals } from "../shared/usage.ts";

const derivedCallIds = new WeakMap<FunctionCall | FunctionResponse, string>();

/**
 * Converts `call` to a `ToolCall`. The API may omit the ID. It is then derived from the name and arguments, so that it
 * is the same in the reply and in any window of the history.
 */
export function parseFunctionCall(call: FunctionCall): ToolCall {
  const { name = "", args = {} } = call;
  let id = call.id || derivedCallIds.get(call);
  if (!id) {
    id = `${name}_${hash("sha1", serializeToText(args), "hex").slice(0, 12)}`;
    derivedCallIds.set(call, id);
  }
  return { id, name, input: args };
}

/** Assigns each function response in `contents` that has no ID to the first unanswered call of the same name. */
export function linkFunctionResponses(contents: readonly Content[]): void {
  let pendingCalls: ToolCall[] = [];
  let previousRole: string | undefined;
  for (const { role, parts = [] } of contents) {
    if (role === "model" && previousRole !== "model") pendingCalls = [];
    previousRole = role;
    for (const { functionCall, functionResponse } of parts) {
      if (functionCall) pendingCalls.push(parseFunctionCall(functionCall));
      if (!functionResponse) continue;
      const index = pendingCalls.findIndex((call) => isResponseToCall(functionResponse, call));
      const [call] = index < 0 ? [] : pendingCalls.splice(index, 1);
      if (call) derivedCallIds.set(functionResponse, call.id);
    }
  }
}

export function isResponseToCall(response: FunctionResponse | undefined, call: ToolCall): boolean {
  return (
    response?.name === call.name && (!response.id || response.id === call.id || call.id.startsWith(`${call.name}_`))
  );
}

/** Returns the text of `response`, unwrapped if it is the only value, as in `{ output: text }`. */
export function parseFunctionResponse({ response = {} }: FunctionResponse): { text: string; failed: boolean } {
  const values = Object.values(response);
  return { text: serializeToText(values.length === 1 ? values[0] : response), failed: Boolean(response.error) };
}

/**
 * A message of a request. An entry with `cacheName` is a placeholder for cached content and is never sent. The cache
 * cannot be read, so a rule that was moved into it has the verdict `unknown`, as after an encrypted compaction.
 */
export type HistoryEntry = Content & { cacheName?: string };

export const contentDialect: Dialect<HistoryEntry> = {
  read({ role, parts = [], cacheName }, sink) {
    if (cacheName) sink.checkpoint({ id: cacheName });
    for (const { text, thought, thoughtSignature, functionCall, functionResponse } of parts) {
      if (thought || thoughtSignature) sink.text("thinking", "");
      if (functionCall) {
        const { id, name, input } = parseFunctionCall(functionCall);
        sink.call(id, name, input);
      } else if (functionResponse) {
        const result = parseFunctionResponse(functionResponse);
        sink.result(derivedCallIds.get(functionResponse) ?? functionResponse.id ?? "", result.text, result.failed);
      } else if (role === "model") {
        if (!thought) sink.text("assistant", text ?? "");
      } else if (text !== undefined) sink.text("user", text);
    }
  },
  userMessage: (text) => ({ role: "user", parts: [{ text }] }),
  addText(content, text, position) {
    const { parts = [] } = content;
    // A turn that answers function calls must have exactly one part for each call.
    if (content.cacheName || parts.some(({ functionResponse }) => functionResponse)) return undefined;
    return { ...content, parts: position === "start" ? [{ text }, ...parts] : [...parts, { text }] };
  },
};

const isContent = (value: unknown): value is Content => Array.isArray((value as Content | undefined)?.parts);

/** Converts the shorthand forms of `contents` and `systemInstruction` to an array of `Content`, as the SDK does. */
export function normalizeContents(contents: ContentListUnion): Content[] {
  const items = Array.isArray(contents) ? contents : [contents];
  if (items.length === 0 || isContent(items[0])) return items as Content[];
  return [{ role: "user", parts: items.map((item) => (typeof item === "string" ? { text: item } : (item as Part))) }];
}

export function hasOutput({ candidates }: GenerateContentResponse): boolean {
  const hasData = ({ text, functionCall, inlineData }: Part): boolean => Boolean(text || functionCall || inlineData);
  return candidates?.some(({ content }) => content?.parts?.some(hasData)) ?? false;
}

/** Builds one reply from a response, or from the chunks of a stream. */
export class ReplyAccumulator {
  readonly reply: ModelReply & { text: string; toolCalls: ToolCall[] } = { text: "", toolCalls: [] };
  readonly #finishReasons = new FinishReasonCollector();

  addChunk(chunk: GenerateContentResponse): ModelReply {
    const { responseId, modelVersion, candidates, promptFeedback, usageMetadata: usage } = chunk;
    const { reply } = this;
    const content = candidates?.find(({ index = 0 }) => index === 0)?.content;
    reply.id ??= responseId;
    reply.model ??= modelVersion;
    reply.message = content ?? reply.message;
    for (const { text, thought, functionCall } of content?.parts ?? []) {
      if (functionCall?.name) reply.toolCalls.push(parseFunctionCall(functionCall));
      else if (text && !thought) reply.text += text;
    }
    for (const { index, finishReason } of candidates ?? []) this.#finishReasons.addChoice(index, finishReason);
    reply.finishReasons = this.#finishReasons.getReasons();
    // A blocked prompt has the HTTP status 200 and no candidates.
    reply.errorType ??= promptFeedback?.blockReason;
    reply.reasoningTokens = usage?.thoughtsTokenCount ?? reply.reasoningTokens;
    // The counts of a chunk are cumulative.
    if (usage?.promptTokenCount !== undefined) {
      reply.usage = createUsageFromTotals(
        usage.promptTokenCount + (usage.toolUsePromptTokenCount ?? 0),
        (usage.candidatesTokenCount ?? 0) + (usage.thoughtsTokenCount ?? 0),
        usage.cachedContentTokenCount,
      );
    }
    return reply;
  }
}
