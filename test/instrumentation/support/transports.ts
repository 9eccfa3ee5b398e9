/** Provides `fetch` stubs that emulate the OpenAI and Anthropic APIs. */
import Anthropic from "@anthropic-ai/sdk";
import OpenAI from "openai";
import { formatEventStream, getReplyFormatter, type WirePayload } from "../../../examples/support/replies.ts";
import { extractText, type Script } from "./script.ts";

export * from "../../../examples/support/replies.ts";

const createStreamResponse = (events: WirePayload[]) =>
  new Response(formatEventStream(events), { headers: { "content-type": "text/event-stream" } });

/**
 * Creates a `fetch` stub that replies from `script`. Entries of `leadingItems`, such as a compaction block, are moved
 * to the start of the next reply.
 */
export function createScriptedFetch(script: Script, leadingItems: WirePayload[] = []) {
  return async (url: unknown, init?: RequestInit) => {
    const body = JSON.parse(String(init?.body));
    const path = new URL(String(url)).pathname;
    const system = body.system ?? body.instructions;
    const items =
      typeof body.input === "string" ? [{ role: "user", content: body.input }] : (body.messages ?? body.input);
    const normalizedMessages = [...(system ? [{ role: "system", content: system }] : []), ...items].map((item) => ({
      role:
        item.content?.[0]?.type === "tool_result" ? "tool" : (item.role ?? ("output" in item ? "tool" : "assistant")),
      text: extractText(item),
    }));
    try {
      const { whole, events } = getReplyFormatter(path)(
        script.handleRequest(String(init?.body), normalizedMessages),
        leadingItems.splice(0),
      );
      return body.stream ? createStreamResponse(events) : Response.json(whole);
    } catch (error) {
      return Response.json({ error: { message: String(error) } }, { status: 500, headers: { "retry-after-ms": "1" } });
    }
  };
}

const DEFAULT_CLIENT_OPTIONS = { apiKey: "dummy", baseURL: "http://127.0.0.1:9", maxRetries: 0 };

export const createOpenAIClient = (fetch: WirePayload, clientOptions = {}) =>
  new OpenAI({ ...DEFAULT_CLIENT_OPTIONS, fetch, ...clientOptions });
export const createAnthropicClient = (fetch: WirePayload, clientOptions = {}) =>
  new Anthropic({ ...DEFAULT_CLIENT_OPTIONS, fetch, ...clientOptions });
