/** Guards the public calls of the SDK, which run tools between their requests. */
import type { GenerateContentParameters } from "@google/genai";
import type { Guard } from "../../src/guard/guard.ts";
import { observeIterator } from "../shared/iterator.ts";
import type { ResponseStream, SendRequest } from "./requests.ts";
import { guardCallableTools } from "./tools.ts";

/** Calls `generateContent` with checked tools. The requests of one function calling loop share a conversation. */
export function generateWithGuardedTools<Result>(
  guard: Guard,
  params: GenerateContentParameters,
  generateContent: SendRequest<Result>,
): Promise<Result> {
  const guardedParams = guardCallableTools(params, guard);
  return guardedParams === params
    ? generateContent(params)
    : guard.bindToolLoop()(() => generateContent(guardedParams));
}

/**
 * Calls `generateContentStream` with checked tools. The SDK sends its requests only when the stream is iterated, which
 * may be after `guard.run` has returned, so the stream is bound to the current conversation.
 */
export async function streamWithGuardedTools(
  guard: Guard,
  params: GenerateContentParameters,
  generateContentStream: SendRequest<ResponseStream>,
): Promise<ResponseStream> {
  const guardedParams = guardCallableTools(params, guard);
  if (guardedParams === params && !guard.runContexts.getCurrentContext()) return generateContentStream(params);
  const runInContext = guard.bindToolLoop();
  const stream = await runInContext(() => generateContentStream(guardedParams));
  return observeIterator(stream[Symbol.asyncIterator](), { runInContext });
}
