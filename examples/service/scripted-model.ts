import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createChatCompletion, formatEventStream } from "../support/replies.ts";

/**
 * Starts a loopback stub of the Chat Completions API, and returns its base URL. It streams back the system and user
 * messages that it received, which shows what the guard added.
 */
export async function startScriptedModel(): Promise<string> {
  const server = createServer(async (request, response) => {
    const { messages } = (await json(request)) as { messages: { role: string; content: unknown }[] };
    const text = messages
      .filter(({ role }) => role !== "assistant")
      .map(({ role, content }) => `${role}: ${typeof content === "string" ? content : JSON.stringify(content)}\n`)
      .join("");
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(formatEventStream(createChatCompletion({ id: "reply", text }).events));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${(server.unref().address() as AddressInfo).port}`;
}
