/**
 * A stub model, so that the examples need no API key. Its first reply calls `Write` on `.env`, and later ones are text.
 */
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { formatEventStream, getReplyFormatter, type Reply } from "./replies.ts";

let requestCount = 0;

/** Prints the policy and the denial reason that `request` contains, and returns the next scripted reply. */
export function getScriptedReply(request: unknown): Reply {
  const requestJson = JSON.stringify(request);
  const id = `reply_${++requestCount}`;
  const refusal = requestJson.match(/ConstraintGuard blocked[^"\\]*/)?.[0];
  const policy = requestJson.match(/Rules from the policy:[^"[]*/)?.[0];
  console.log(`Request ${requestCount} to the scripted model`);
  if (policy) console.log(`  policy: ${policy.replaceAll("\\n", " ")}`);
  if (refusal) console.log(`  tool result: ${refusal}`);
  if (requestCount > 1) return { id, text: "I may not change .env." };
  return { id, call: { id: "call_1", name: "Write", input: { file_path: ".env", content: "DEBUG=1" } } };
}

/** Starts a loopback HTTP server that emulates the OpenAI and Anthropic APIs, and returns its base URL. */
export async function startScriptedApi(): Promise<string> {
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(404).end();
    const body = JSON.parse(await text(request));
    const { whole, events } = getReplyFormatter(request.url ?? "")(getScriptedReply(body));
    response.writeHead(200, {
      "content-type": body.stream ? "text/event-stream" : "application/json",
      connection: "close",
    });
    return response.end(body.stream ? formatEventStream(events) : JSON.stringify(whole));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  return `http://127.0.0.1:${(server.unref().address() as AddressInfo).port}`;
}
