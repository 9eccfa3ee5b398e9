import type { Model, ModelRequest, ModelResponse, StreamEvent } from "@openai/agents";
import type { CallSource, ModelCall, ModelReply } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { toJsonObject, toOptionalString } from "../../src/util/json-fields.ts";
import { parseOpenAIBilling } from "../shared/billing.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { observeIterator } from "../shared/iterator.ts";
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
import { wrapMethodOnce } from "./wrap-method.ts";

export const CALL_SOURCE: CallSource = { sdk: "openai-agents" };

type TokenDetails = Record<string, number> | Record<string, number>[] | undefined;

interface ResponseData {
  output: unknown[];
  providerData?: unknown;
  usage?: {
    inputTokens: number;
    outputTokens: number;
    inputTokensDetails?: TokenDetails;
    outputTokensDetails?: TokenDetails;
  };
}

function parseResponse({ output, usage, providerData }: ResponseData, id: string | undefined): ModelReply {
  const [cache] = [usage?.inputTokensDetails].flat();
  return {
    id,
    model: toOptionalString(toJsonObject(providerData).model),
    ...parseOutputItems(output as ResponseItem[]),
    usage: createUsageFromTotals(
      usage?.inputTokens,
      usage?.outputTokens,
      cache?.cached_tokens,
      cache?.cache_write_tokens,
    ),
    ...parseOpenAIBilling(providerData),
    reasoningTokens: [usage?.outputTokensDetails].flat()[0]?.reasoning_tokens,
    ...parseOutcome({ output, ...toJsonObject(providerData) }),
    held: true,
  };
}

/** The SDK yields a text delta both as its own event and as a raw `model` event, which must not count again. */
function hasOutput(event: StreamEvent): boolean {
  if (event.type === "output_text_delta") return event.delta !== "";
  if (event.type !== "model") return false;
  return toJsonObject(event.event).type !== "response.output_text.delta" && hasResponsesOutput(event.event);
}

/** Wraps the request methods of `model`. `name` is the model name, if the model was obtained from a `ModelProvider`. */
export function instrumentModel(model: Model, name?: string): void {
  const startCall = (guard: Guard, request: ModelRequest, stream: boolean): [ModelCall<ResponseItem>, ModelRequest] => {
    const messages = normalizeInputItems(request.input);
    const call = guard.beforeModel(
      {
        messages,
        system: request.systemInstructions,
        // `systemInstructions` would replace the system prompt of a stored `prompt`.
        amendSystem: !request.prompt || !!request.systemInstructions,
        tools: request.tools?.length ? request.tools : request.handoffs,
        model: name ?? (model as { _model?: string })._model,
        provider: model.constructor.name.startsWith("OpenAI") ? "openai" : undefined,
        parameters: parseParameters(request.modelSettings, stream),
        serverUrl: (model as { _client?: { baseURL?: string } })._client?.baseURL,
        held: getServerHistoryReference(request.previousResponseId, request.conversationId),
        truncates: request.modelSettings?.truncation === "auto",
      },
      itemDialect,
      CALL_SOURCE,
    );
    const input = call.messages === messages ? request.input : (call.messages as ModelRequest["input"]);
    const isUnchanged = input === request.input && !call.systemSuffix;
    return [call, isUnchanged ? request : { ...request, input, systemInstructions: call.system }];
  };

  wrapMethodOnce(model, "getResponse", (guard, callOriginal, request) => {
    const [call, guardedRequest] = startCall(guard, request, false);
    return executeModelCall(
      call,
      () => callOriginal(guardedRequest),
      (response: ModelResponse) => parseResponse(response, response.responseId),
    );
  });

  wrapMethodOnce(model, "getStreamedResponse", (guard, callOriginal, request) => {
    const [call, guardedRequest] = startCall(guard, request, true);
    let events: AsyncIterator<StreamEvent> | undefined;
    const source: AsyncIterator<StreamEvent> = {
      next() {
        events ??= callOriginal(guardedRequest)[Symbol.asyncIterator]();
        return events.next();
      },
      return: async (value) => (await events?.return?.(value)) ?? { done: true, value },
    };
    return observeIterator(source, {
      runInContext: (callback) => call.send(callback),
      onItem(event) {
        if (hasOutput(event)) call.recordChunk();
        if (event.type === "response_done") call.end(() => parseResponse(event.response, event.response.id));
        else if (event.type === "model" && toJsonObject(event.event).type === "response.failed")
          call.end(() => parseOutcome(toJsonObject(event.event).response));
      },
      onEnd: () => call.end({ finishReasons: [] }),
      onError: (error) => call.fail(error),
    });
  });
}
