/** Guards single HTTP requests. The SDK makes several in one call for automatic function calling or a continuation. */

import type { GenerateContentParameters, GenerateContentResponse } from "@google/genai";
import type { CallSource, ModelCall } from "../../src/guard/calls.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { getContentText } from "../../src/guard/text.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { observeIterator } from "../shared/iterator.ts";
import { parseParameters } from "../shared/parameters.ts";
import {
  contentDialect,
  type HistoryEntry,
  hasOutput,
  linkFunctionResponses,
  normalizeContents,
  ReplyAccumulator,
} from "./contents.ts";

export const CALL_SOURCE: CallSource = { sdk: "google-genai" };

/** The members that the adapter uses of the SDK's internal HTTP client. */
export interface ApiClient {
  isVertexAI(): boolean;
  getBaseUrl(): string;
}

export type ResponseStream = AsyncIterable<GenerateContentResponse>;
export type SendRequest<Result> = (params: GenerateContentParameters) => Promise<Result>;

function startCall(
  guard: Guard,
  params: GenerateContentParameters,
  apiClient: ApiClient,
  stream: boolean,
): { call: ModelCall<HistoryEntry>; guardedParams: GenerateContentParameters } {
  const { model, config } = params;
  const contents = normalizeContents(params.contents);
  const cacheName = config?.cachedContent;
  const messages: HistoryEntry[] = cacheName ? [{ cacheName }, ...contents] : contents;
  const [systemContent] = config?.systemInstruction ? normalizeContents(config.systemInstruction) : [];
  linkFunctionResponses(messages);
  const call = guard.beforeModel(
    {
      messages,
      system: getContentText(systemContent?.parts),
      // The API rejects a request that has both `cachedContent` and `systemInstruction`.
      amendSystem: !cacheName,
      startsWithCache: !!cacheName,
      tools: config?.tools,
      model,
      provider: apiClient.isVertexAI() ? "gcp.vertex_ai" : "gcp.gemini",
      parameters: parseParameters(config, stream),
      serverUrl: () => config?.httpOptions?.baseUrl ?? apiClient.getBaseUrl(),
    },
    contentDialect,
    CALL_SOURCE,
  );
  const guardedParams =
    call.messages === messages ? params : { ...params, contents: call.messages.filter((entry) => !entry.cacheName) };
  if (call.systemSuffix === undefined) return { call, guardedParams };
  const parts = [...(systemContent?.parts ?? []), { text: call.systemSuffix }];
  const systemInstruction = { role: "user", ...systemContent, parts };
  return { call, guardedParams: { ...guardedParams, config: { ...config, systemInstruction } } };
}

/** Sends one non-streaming request with `sendRequest`. `params` is not modified. */
export function sendGuardedRequest(
  guard: Guard,
  params: GenerateContentParameters,
  apiClient: ApiClient,
  sendRequest: SendRequest<GenerateContentResponse>,
): Promise<GenerateContentResponse> {
  const started = runAndReportErrors("request", () => startCall(guard, params, apiClient, false));
  if (!started) return sendRequest(params);
  return executeModelCall(
    started.call,
    () => sendRequest(started.guardedParams),
    (response) => new ReplyAccumulator().addChunk(response),
  );
}

/** Sends one streaming request with `sendRequest`. The call ends with the returned stream. */
export async function streamGuardedRequest(
  guard: Guard,
  params: GenerateContentParameters,
  apiClient: ApiClient,
  sendRequest: SendRequest<ResponseStream>,
): Promise<ResponseStream> {
  const started = runAndReportErrors("request", () => startCall(guard, params, apiClient, true));
  if (!started) return sendRequest(params);
  const { call, guardedParams } = started;
  const accumulator = new ReplyAccumulator();
  const { reply } = accumulator;
  reply.finishReasons = [];
  try {
    const stream = await call.send(() => sendRequest(guardedParams));
    return observeIterator(stream[Symbol.asyncIterator](), {
      onItem(chunk) {
        if (hasOutput(chunk)) call.recordChunk();
        accumulator.addChunk(chunk);
        // The SDK runs the functions of the last chunk before it reads the end of the stream.
        if (chunk.candidates?.[0]?.finishReason && reply.usage?.output && reply.toolCalls.length > 0) call.end(reply);
      },
      onEnd: () => call.end(reply),
      onError: (error) => call.fail(error),
    });
  } catch (error) {
    call.fail(error);
    throw error;
  }
}
