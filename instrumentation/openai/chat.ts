import type {
  ChatCompletion,
  ChatCompletionChunk,
  ChatCompletionCreateParams,
} from "openai/resources/chat/completions";
import type { CompletionUsage } from "openai/resources/completions";
import type { Usage } from "../../src/events.ts";
import type { CallSource, ModelReply } from "../../src/guard/calls.ts";
import { type ChatMessage, type ChatToolCall, chatDialect } from "../../src/guard/chat-dialect.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { parseArguments } from "../../src/guard/text.ts";
import { parseOpenAIBilling } from "../shared/billing.ts";
import type { Endpoint } from "../shared/client.ts";
import { FinishReasonCollector, parseOutcome } from "../shared/outcome.ts";
import { parseParameters } from "../shared/parameters.ts";
import { createUsageFromTotals } from "../shared/usage.ts";

export const CALL_SOURCE: CallSource = { sdk: "openai" };

function parseUsage(usage: CompletionUsage | null | undefined): Usage | undefined {
  const cache: { cached_tokens?: number; cache_write_tokens?: number } | undefined = usage?.prompt_tokens_details;
  return createUsageFromTotals(
    usage?.prompt_tokens,
    usage?.completion_tokens,
    cache?.cached_tokens,
    cache?.cache_write_tokens,
  );
}

function parseToolCalls(calls: readonly ChatToolCall[] | undefined): ModelReply["toolCalls"] {
  return calls?.map(({ id, function: functionCall, custom }) => ({
    id,
    name: functionCall?.name ?? custom?.name ?? "",
    input: parseArguments(functionCall?.arguments ?? custom?.input),
  }));
}

export function createChatEndpoint(
  guard: Guard,
  provider: string | undefined,
): Endpoint<ChatCompletionCreateParams, ChatCompletion, ChatCompletionChunk> {
  return {
    startCall(body, serverUrl) {
      const { messages, tools, model } = body;
      const request = { messages, tools, model, provider, serverUrl, parameters: parseParameters(body) };
      const call = guard.beforeModel<ChatMessage>(request, chatDialect, CALL_SOURCE);
      return { call, body: call.messages === messages ? body : ({ ...body, messages: call.messages } as typeof body) };
    },
    parseReply(completion) {
      const { id, model, choices, usage, service_tier } = completion;
      const message = choices?.[0]?.message;
      return {
        id,
        model,
        message,
        text: message?.content ?? "",
        toolCalls: parseToolCalls(message?.tool_calls),
        usage: parseUsage(usage),
        reasoningTokens: usage?.completion_tokens_details?.reasoning_tokens,
        ...parseOutcome(completion),
        ...parseOpenAIBilling({ service_tier }),
      };
    },
    hasOutput: ({ choices }) =>
      choices?.some(
        ({ delta }) =>
          delta?.content ||
          delta?.refusal ||
          delta?.tool_calls?.length ||
          (delta as { reasoning_content?: string })?.reasoning_content,
      ),
    createAccumulator() {
      const finishReasons = new FinishReasonCollector();
      const reply: ModelReply = { text: "" };
      const calls = new Map<number, { id: string; function: { name: string; arguments: string } }>();
      return {
        addEvent({ id, model, choices, usage, service_tier }) {
          reply.id ||= id;
          reply.model ||= model;
          if (usage) Object.assign(reply, { usage: parseUsage(usage) }, parseOpenAIBilling({ service_tier }));
          reply.reasoningTokens = usage?.completion_tokens_details?.reasoning_tokens ?? reply.reasoningTokens;
          for (const { index, finish_reason } of choices ?? []) finishReasons.addChoice(index, finish_reason);
          const delta = choices?.find(({ index }) => !index)?.delta;
          reply.text += delta?.content ?? "";
          for (const { index, id: callId, function: functionDelta } of delta?.tool_calls ?? []) {
            const call = calls.getOrInsert(index, { id: "", function: { name: "", arguments: "" } });
            call.id ||= callId ?? "";
            call.function.name ||= functionDelta?.name ?? "";
            call.function.arguments += functionDelta?.arguments ?? "";
          }
        },
        getReply: () => ({
          ...reply,
          finishReasons: finishReasons.getReasons(),
          toolCalls: parseToolCalls([...calls.values()]),
        }),
      };
    },
  };
}
