import type {
  ConverseRequest,
  ConverseResponse,
  ConverseStreamResponse,
  Message,
} from "@aws-sdk/client-bedrock-runtime";
import type { ModelCall } from "../../src/guard/calls.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { observeIterator } from "../shared/iterator.ts";
import { overrideProperty } from "../shared/override.ts";
import { parseParameters } from "../shared/parameters.ts";
import { hasOutput, joinBlockText, parseResponse, ReplyAccumulator, selectDialect } from "./messages.ts";

type Handler = (args: { input: ConverseRequest }) => Promise<{ output: ConverseResponse & ConverseStreamResponse }>;
type Middleware = (next: Handler, context: HandlerContext) => Handler;

interface HandlerContext {
  commandName?: string;
  /** Set by a later middleware. */
  endpointV2?: { url: URL };
}

/** The middleware runs after the application's `initialize` middleware, and once for all retries of a call. */
export const MIDDLEWARE_OPTIONS = { step: "initialize", priority: "low" } as const;

/** Matches a managed prompt's ARN and the models for which Converse rejects a `system` parameter. */
const NO_SYSTEM_PROMPT_PATTERN =
  /:prompt\/|amazon\.titan-|mistral\.(?:mistral-7b|mixtral)|cohere\.command-(?:light-)?text/;

/** Creates an AWS SDK middleware that guards Converse and ConverseStream, and passes other commands through. */
export function createConverseMiddleware(guard: Guard): Middleware {
  return (next, context) => {
    const { commandName } = context;
    if (commandName !== "ConverseCommand" && commandName !== "ConverseStreamCommand") return next;
    return async (args) => {
      const started = runAndReportErrors("request", () => startCall(guard, args.input, context));
      if (!started) return next(args);
      const { call, input } = started;
      const sendRequest = (): ReturnType<Handler> => next(input === args.input ? args : { ...args, input });
      if (commandName === "ConverseCommand")
        return executeModelCall(call, sendRequest, ({ output }) => parseResponse(output));
      try {
        const result = await call.send(sendRequest);
        observeStream(result.output, call);
        return result;
      } catch (error) {
        call.fail(error);
        throw error;
      }
    };
  };
}

function startCall(
  guard: Guard,
  request: ConverseRequest,
  context: HandlerContext,
): { call: ModelCall<Message>; input: ConverseRequest } {
  const { modelId = "", messages = [], system = [], toolConfig } = request;
  const call = guard.beforeModel(
    {
      messages,
      system: joinBlockText(system),
      amendSystem: !NO_SYSTEM_PROMPT_PATTERN.test(modelId),
      tools: toolConfig?.tools,
      model: modelId,
      provider: "aws.bedrock",
      parameters: parseParameters(request.inferenceConfig, context.commandName === "ConverseStreamCommand"),
      serverUrl: () => context.endpointV2?.url.href,
    },
    selectDialect(modelId),
    { sdk: "bedrock" },
  );
  const input = call.messages === messages ? request : { ...request, messages: call.messages };
  if (call.systemSuffix === undefined) return { call, input };
  return { call, input: { ...input, system: [...system, { text: call.systemSuffix }] } };
}

function observeStream({ stream }: ConverseStreamResponse, call: ModelCall<Message>): void {
  if (!stream) {
    call.end();
    return;
  }
  const accumulator = new ReplyAccumulator();
  const createIterator = stream[Symbol.asyncIterator].bind(stream);
  overrideProperty(stream, Symbol.asyncIterator, () =>
    observeIterator(createIterator(), {
      onItem(event) {
        if (hasOutput(event)) call.recordChunk();
        accumulator.addEvent(event);
      },
      onEnd: () => call.end(() => accumulator.getReply()),
      onError: (error) => call.fail(error),
    }),
  );
}
