import type { BetaRunnableTool } from "@anthropic-ai/sdk/lib/tools/BetaRunnableTool";
import type {
  BetaMessage,
  BetaRawMessageStreamEvent,
  MessageCreateParams,
} from "@anthropic-ai/sdk/resources/beta/messages/messages";
import type { CallSource } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { addContentText, getContentText } from "../../src/guard/text.ts";
import { executeToolStep } from "../../src/guard/tool-step.ts";
import { createCallInterceptorFactory, type Endpoint, guardClient } from "../shared/client.ts";
import type { Interceptor } from "../shared/interceptor.ts";
import { observeIterator } from "../shared/iterator.ts";
import { overrideProperty } from "../shared/override.ts";
import { parseParameters } from "../shared/parameters.ts";
import { normalizeProviderName } from "../shared/provider.ts";
import { ToolRefusedError } from "../shared/tool-refused-error.ts";
import { hasOutput, MessageAccumulator, messageDialect, parseMessage } from "./messages.ts";

/** The members that the adapter uses of the Anthropic client, or of its Bedrock, Vertex or Foundry variant. */
export interface AnthropicClient {
  messages: object;
  beta: { messages: object };
  withOptions(options: never): unknown;
  post(path: string, options?: never): unknown;
}

type Factory = (params: object, options: unknown) => unknown;

interface ToolRunner {
  [Symbol.asyncIterator](): AsyncIterator<unknown>;
  generateToolResponse(...rest: unknown[]): unknown;
  setMessagesParams(params: unknown): void;
  addTools?(...tools: unknown[]): void;
}

const CALL_SOURCE: CallSource = { sdk: "anthropic" };

/**
 * Returns a copy of `client` whose Messages calls are guarded, and whose tool runner blocks denied tool calls. In a
 * custom tool loop, run each tool with `guard.runTool`.
 *
 * @param client An Anthropic client. It is not modified.
 * @param guard The guard from `createGuard`.
 * @example
 * const anthropic = guardAnthropic(new Anthropic(), guard);
 * await guard.run({ conversationId }, () => anthropic.beta.messages.toolRunner({ model, max_tokens, tools, messages
 * }));
 */
export function guardAnthropic<Client extends AnthropicClient>(client: Client, guard: Guard): Client {
  return guardClient(client, guard, createAnthropicInterceptors);
}

/** Returns the interceptors for the model calls and the tool runners of `client`. */
export function createAnthropicInterceptors(client: AnthropicClient, guard: Guard): Interceptor[] {
  const { name } = client.constructor;
  const provider = /bedrock|vertex/i.test(name) ? normalizeProviderName(name) : "anthropic";
  const endpoint = createMessagesEndpoint(guard, provider);
  const createCallInterceptor = createCallInterceptorFactory(client);
  return [
    createCallInterceptor(client.messages, "create", endpoint),
    createCallInterceptor(client.beta.messages, "create", endpoint),
    ...createToolRunnerInterceptors(client.beta.messages, guard),
  ];
}

function createMessagesEndpoint(
  guard: Guard,
  provider: string | undefined,
): Endpoint<MessageCreateParams, BetaMessage, BetaRawMessageStreamEvent> {
  return {
    startCall(body, serverUrl) {
      const { messages, system, tools, model, thread } = body;
      const held = thread?.type === "continue" ? { id: thread.previous_message_id, withSystem: true } : undefined;
      const call = guard.beforeModel(
        {
          messages,
          system: getContentText(system),
          amendSystem: true,
          tools,
          model,
          provider,
          held,
          serverUrl,
          parameters: parseParameters(body),
        },
        messageDialect,
        CALL_SOURCE,
      );
      const { systemSuffix } = call;
      const guardedBody = systemSuffix ? { ...body, system: addContentText(system, systemSuffix, "end") } : body;
      return { call, body: call.messages === messages ? guardedBody : { ...guardedBody, messages: call.messages } };
    },
    parseReply: (message, { thread }) => ({ ...parseMessage(message), held: !!thread, message: message.content }),
    hasOutput,
    createAccumulator({ thread }) {
      const accumulator = new MessageAccumulator();
      return {
        addEvent: (event) => accumulator.addEvent(event),
        getReply: () => ({ ...accumulator.getReply(), held: !!thread }),
      };
    },
  };
}

function createToolRunnerInterceptors(target: object, guard: Guard): Interceptor[] {
  const interceptToolRunner = (toolRunner: Factory, params: object, options: unknown): ToolRunner =>
    bindRunner(toolRunner(guardToolParams(params, guard), options) as ToolRunner, guard);
  const interceptThread = (createThread: Factory, params: object, options: unknown): object => {
    const thread = createThread(guardToolParams(params, guard), options) as { toolRunner: Factory };
    const { toolRunner: createRunner } = thread;
    overrideProperty(thread, "toolRunner", (settings: object, runnerOptions: unknown) =>
      bindRunner(createRunner.call(thread, settings, runnerOptions) as ToolRunner, guard),
    );
    return thread;
  };
  return [
    { target, method: "toolRunner", intercept: interceptToolRunner },
    { target, method: "thread", intercept: interceptThread },
  ];
}

/**
 * Binds `runner` to the current conversation. A runner executes lazily, so it may be iterated after `guard.run` has
 * returned.
 */
function bindRunner(runner: ToolRunner, guard: Guard): ToolRunner {
  const runInContext = guard.bindToolLoop();
  const { [Symbol.asyncIterator]: createIterator, generateToolResponse, setMessagesParams, addTools } = runner;
  overrideProperty(runner, Symbol.asyncIterator, () => observeIterator(createIterator.call(runner), { runInContext }));
  overrideProperty(runner, "generateToolResponse", (...rest: unknown[]) =>
    runInContext(() => generateToolResponse.apply(runner, rest)),
  );
  overrideProperty(runner, "addTools", (...tools: unknown[]) =>
    addTools?.apply(
      runner,
      tools.map((tool) => guardTool(tool, guard)),
    ),
  );
  overrideProperty(runner, "setMessagesParams", (update: object) =>
    setMessagesParams.call(
      runner,
      typeof update === "function"
        ? (previousParams: unknown) => guardToolParams(update(previousParams), guard)
        : guardToolParams(update, guard),
    ),
  );
  return runner;
}

function guardToolParams(params: { tools?: unknown[] }, guard: Guard): object {
  return params?.tools ? { ...params, tools: params.tools.map((tool) => guardTool(tool, guard)) } : params;
}

const guardsByTool = new WeakMap<object, Guard>();

function guardTool<Tool>(candidate: Tool, guard: Guard): Tool {
  const tool = candidate as BetaRunnableTool;
  if (typeof tool?.run !== "function" || !("name" in tool) || guardsByTool.get(tool) === guard) return candidate;
  const runGuardedTool: BetaRunnableTool["run"] = async (input, context) => {
    const step = await guard.beforeTool({ id: context?.toolUse?.id, name: tool.name, input }, CALL_SOURCE);
    if (step.refusal) throw new ToolRefusedError(step.refusal);
    return executeToolStep(step, () => tool.run(input, context));
  };
  const copy = Object.create(Object.getPrototypeOf(tool), {
    ...Object.getOwnPropertyDescriptors(tool),
    run: { value: runGuardedTool, enumerable: true, writable: true, configurable: true },
  });
  guardsByTool.set(copy, guard);
  return copy;
}
