import type { Response, ResponseCreateParams, ResponseStreamEvent } from "openai/resources/responses/responses";
import type { ModelReply } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { parseOpenAIBilling } from "../shared/billing.ts";
import type { Endpoint } from "../shared/client.ts";
import { hasResponsesOutput, parseOutcome } from "../shared/outcome.ts";
import { parseParameters } from "../shared/parameters.ts";
import {
  getServerHistoryReference,
  itemDialect,
  normalizeInputItems,
  parseOutputItems,
  type ResponseItem,
} from "../shared/response-items.ts";
import { createUsageFromTotals } from "../shared/usage.ts";
import { CALL_SOURCE } from "./chat.ts";

function parseResponse(response: Partial<Response>, { store }: ResponseCreateParams): ModelReply {
  const { id, model, output = [], usage } = response;
  const cache: { cached_tokens?: number; cache_write_tokens?: number } | undefined = usage?.input_tokens_details;
  return {
    id,
    model,
    ...parseOutputItems(output as ResponseItem[]),
    usage: createUsageFromTotals(
      usage?.input_tokens,
      usage?.output_tokens,
      cache?.cached_tokens,
      cache?.cache_write_tokens,
    ),
    ...parseOpenAIBilling(response),
    reasoningTokens: usage?.output_tokens_details?.reasoning_tokens,
    ...parseOutcome(response),
    held: store !== false,
    message: output.at(-1),
  };
}

/**
 * Creates the endpoint for `responses.create`, or for `responses.compact` if `compacts` is true. A compaction request
 * receives the policy but no pin, because the server retains user messages and the pin could never be removed.
 */
export function createResponsesEndpoint(
  guard: Guard,
  provider: string | undefined,
  compacts: boolean,
): Endpoint<ResponseCreateParams, Response, ResponseStreamEvent> {
  return {
    startCall(body, serverUrl) {
      const { input, instructions, tools, model, previous_response_id, conversation, truncation } = body;
      const messages = normalizeInputItems(input);
      const request = {
        messages,
        system: instructions ?? undefined,
        // `instructions` would replace the system prompt of a stored `prompt`.
        amendSystem: !body.prompt || !!instructions,
        tools,
        model,
        provider,
        serverUrl,
        parameters: parseParameters(body),
        held: getServerHistoryReference(
          previous_response_id,
          typeof conversation === "string" ? conversation : conversation?.id,
        ),
        truncates: truncation === "auto",
        compacts,
      };
      const call = guard.beforeModel(request, itemDialect, CALL_SOURCE);
      const guardedBody = call.systemSuffix ? { ...body, instructions: call.system } : body;
      return {
        call,
        body: call.messages === messages ? guardedBody : ({ ...guardedBody, input: call.messages } as typeof body),
      };
    },
    parseReply: compacts
      ? (response, body) => ({ ...parseResponse(response, body), toolCalls: [], held: false })
      : parseResponse,
    hasOutput: hasResponsesOutput,
    createAccumulator(body) {
      let errorType: string | undefined;
      let response: Partial<Response> = {};
      const output: Response["output"] = [];
      return {
        addEvent(event) {
          if (event.type === "response.output_item.done") output.push(event.item);
          else if (event.type === "error") errorType = event.code ?? "_OTHER";
          else if ("response" in event) response = event.response;
        },
        getReply() {
          const reply = parseResponse(response.output?.length ? response : { ...response, output }, body);
          return { ...reply, finishReasons: reply.finishReasons ?? [], errorType: reply.errorType ?? errorType };
        },
      };
    },
  };
}
