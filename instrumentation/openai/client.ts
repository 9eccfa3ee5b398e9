import type OpenAI from "openai";
import type { Guard } from "../../src/guard/guard.ts";
import { createCallInterceptorFactory, guardClient } from "../shared/client.ts";
import type { Interceptor, Method } from "../shared/interceptor.ts";
import { normalizeProviderName } from "../shared/provider.ts";
import { CALL_SOURCE, createChatEndpoint } from "./chat.ts";
import { createResponsesEndpoint } from "./responses.ts";

type ToolFunction = (input: unknown, ...rest: unknown[]) => unknown;

interface RunnableTool {
  function?: { name?: string; function?: ToolFunction };
  /** Set on tools created by `zodFunction`. */
  $callback?: ToolFunction;
}

/**
 * Returns a copy of `client` whose Chat Completions and Responses calls are guarded, and whose `runTools` blocks denied
 * tool calls. In a custom tool loop, run each tool with `guard.runTool`.
 *
 * @param client An OpenAI client. It is not modified.
 * @param guard The guard from `createGuard`.
 * @example
 * const openai = guardOpenAI(new OpenAI(), guard);
 * await guard.run({ conversationId }, () => myAgentLoop(openai));
 */
export function guardOpenAI<Client extends OpenAI>(client: Client, guard: Guard): Client {
  return guardClient(client, guard, createOpenAIInterceptors);
}

/** Returns the interceptors for the model calls and the tool loop of `client`. */
export function createOpenAIInterceptors(client: OpenAI, guard: Guard): Interceptor[] {
  const { name } = client.constructor;
  const provider = /azure|bedrock/i.test(name) ? normalizeProviderName(name) : "openai";
  const createCallInterceptor = createCallInterceptorFactory(client);
  const { completions } = client.chat;
  return [
    createCallInterceptor(completions, "create", createChatEndpoint(guard, provider)),
    ...[client.responses, client.beta.responses].flatMap((responses) => [
      createCallInterceptor(responses, "create", createResponsesEndpoint(guard, provider, false)),
      createCallInterceptor(responses, "compact", createResponsesEndpoint(guard, provider, true)),
    ]),
    {
      target: completions,
      method: "runTools",
      intercept(runTools: Method, body: { tools?: RunnableTool[] }, options: unknown) {
        const tools = body?.tools?.map((tool) => guardTool(tool, guard));
        return guard.bindToolLoop()(() => runTools({ ...body, tools }, options));
      },
    },
  ];
}

function guardTool(tool: RunnableTool, guard: Guard): RunnableTool {
  const { function: definition, $callback: callback } = tool;
  const executeTool = callback ?? definition?.function;
  if (!definition || !executeTool) return tool;
  const name = definition.name || executeTool.name;
  const executeGuardedTool: ToolFunction = (input, ...rest) =>
    guard.runTool({ name, input }, () => executeTool.call(definition, input, ...rest), CALL_SOURCE);
  if (!callback) return { ...tool, function: { ...definition, name, function: executeGuardedTool } };
  // Property descriptors are copied, because the tool's parser and brand properties are not enumerable.
  return Object.defineProperties(
    {},
    { ...Object.getOwnPropertyDescriptors(tool), $callback: { value: executeGuardedTool } },
  );
}
