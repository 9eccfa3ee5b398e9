import { gateway, type LanguageModelMiddleware, wrapLanguageModel } from "ai";
import type { ModelCall } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { parseParameters } from "../shared/parameters.ts";
import { normalizeProviderName } from "../shared/provider.ts";
import { observeReadable } from "../shared/readable.ts";
import { getServerHistoryReference } from "../shared/response-items.ts";
import { type CallOptions, type PromptMessage, promptDialect, ReplyAccumulator, type StreamPart } from "./messages.ts";

export { ToolRefusedError } from "../shared/tool-refused-error.ts";
export { guardTools } from "./tools.ts";

type WrapModelOptions = Parameters<typeof wrapLanguageModel>[0];

/**
 * Wraps a language model so that the guard reads each prompt and pins lost rules. Use it with `guardTools`, which
 * blocks denied tool calls.
 *
 * @param model A language model, or a model ID for the default provider.
 * @param guard The guard from `createGuard`.
 * @example
 * await guard.run({ conversationId }, () =>
 *   generateText({ model: guardModel(model, guard), tools: guardTools(tools, guard), messages }),
 * );
 */
export function guardModel(
  model: WrapModelOptions["model"] | string,
  guard: Guard,
): ReturnType<typeof wrapLanguageModel> {
  const resolvedModel =
    typeof model === "string" ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(model) : model;
  return wrapLanguageModel({ model: resolvedModel, middleware: guardMiddleware(guard) });
}

/**
 * Creates the middleware that `guardModel` applies, for use with `wrapLanguageModel`. List it last, so that it receives
 * the prompt after other middleware has changed it.
 *
 * @param guard The guard from `createGuard`.
 */
export function guardMiddleware(guard: Guard): LanguageModelMiddleware {
  const startCall = (
    { params, model }: CallOptions,
    stream: boolean,
  ): [ModelCall<PromptMessage>, CallOptions["params"]] => {
    const { prompt: messages, tools } = params;
    const openaiOptions = params.providerOptions?.openai;
    const request = { messages, tools, model: model.modelId, provider: normalizeProviderName(model.provider) };
    const held = getServerHistoryReference(openaiOptions?.previousResponseId, openaiOptions?.conversation);
    const call = guard.beforeModel({ ...request, held, parameters: parseParameters(params, stream) }, promptDialect, {
      sdk: "ai",
    });
    return [call, call.messages === messages ? params : { ...params, prompt: call.messages }];
  };
  return {
    // AI SDK 6 requires "v3", and AI SDK 7 also accepts it.
    specificationVersion: "v3",
    wrapGenerate(options) {
      const [call, params] = startCall(options, false);
      return executeModelCall(call, () => options.model.doGenerate(params), ReplyAccumulator.parseResult);
    },
    async wrapStream(options) {
      const [call, params] = startCall(options, true);
      try {
        const result = await call.send(() => options.model.doStream(params));
        return { ...result, stream: observeModelStream(result.stream, call, params.abortSignal) };
      } catch (error) {
        call.fail(error);
        throw error;
      }
    },
  };
}

/** The stream parts other than deltas that have new output. */
const OUTPUT_PART_TYPES = new Set(["tool-input-start", "file"]);

function observeModelStream(
  source: ReadableStream<StreamPart>,
  call: ModelCall<PromptMessage>,
  signal?: AbortSignal,
): ReadableStream<StreamPart> {
  const accumulator = new ReplyAccumulator();
  const handleAbort = (): void => call.fail(signal?.reason);
  const endCall = (): void => {
    signal?.removeEventListener("abort", handleAbort);
    call.end({ finishReasons: [], ...accumulator.reply });
  };
  signal?.addEventListener("abort", handleAbort, { once: true });
  const failCall = (error: unknown): void => {
    call.fail(error);
    endCall();
  };
  const handlePart = (part: StreamPart): void => {
    if (part.type === "error") failCall(part.error);
    if (("delta" in part && part.delta) || OUTPUT_PART_TYPES.has(part.type)) call.recordChunk();
    accumulator.addPart(part);
    // The SDK starts its next step on the "finish" part, before the stream closes.
    if (part.type === "finish") endCall();
  };
  return observeReadable(source, { onItem: handlePart, onEnd: endCall, onError: failCall });
}
