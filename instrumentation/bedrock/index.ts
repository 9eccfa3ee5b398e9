import type { Guard } from "../../src/guard/guard.ts";
import { copyClient } from "../shared/copy-client.ts";
import { guardsByClient } from "../shared/interceptor.ts";
import { createConverseMiddleware, MIDDLEWARE_OPTIONS } from "./middleware.ts";

/** The members that the adapter uses of `BedrockRuntimeClient` and `BedrockRuntime`. */
interface BedrockClient {
  middlewareStack: { clone(): { add(middleware: never, options: never): void } };
}

/**
 * Returns a copy of `client` whose Converse and ConverseStream calls are guarded. The SDK has no tool loop, so run each
 * tool with `guard.runTool`.
 *
 * @param client A Bedrock Runtime client. It is not modified, and it shares its connections with the copy.
 * @param guard The guard from `createGuard`.
 * @example
 * const bedrock = guardBedrock(new BedrockRuntimeClient({ region }), guard);
 * await guard.run({ conversationId }, () => bedrock.send(new ConverseCommand({ modelId, messages })));
 */
export function guardBedrock<Client extends BedrockClient>(client: Client, guard: Guard): Client {
  const previousGuards = guardsByClient.get(client) ?? [];
  if (previousGuards.includes(guard)) return client;
  const middlewareStack = client.middlewareStack.clone();
  middlewareStack.add(createConverseMiddleware(guard) as never, MIDDLEWARE_OPTIONS as never);
  // With `cacheMiddleware`, `handlers` contains the resolved stack of `client`, which does not include the guard.
  const copy = Object.assign(copyClient(client), { middlewareStack, handlers: undefined });
  guardsByClient.set(copy, [...previousGuards, guard]);
  return copy;
}
