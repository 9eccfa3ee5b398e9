// A streaming support service with rules for each tenant. Any number of replicas can share one Redis.
// Usage: `node examples/service/server.ts`, with the optional variables PORT, REDIS_URL and MODEL_URL.
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream/promises";
import KeyvRedis from "@keyv/redis";
import { createGuard } from "constraintguard";
import { guardOpenAI } from "constraintguard/openai";
import Keyv from "keyv";
import OpenAI from "openai";
import { z } from "zod";
import { startScriptedModel } from "./scripted-model.ts";
import { findTenant } from "./tenants.ts";

const SYSTEM_PROMPT = "You are the support agent of an online shop.";
/** Only this many of the latest messages are sent to the model, so a long conversation loses its early rules. */
const WINDOW_SIZE = 3;
const MAX_BODY_BYTES = 1_000_000;
const CONVERSATION_TTL_MS = 30 * 24 * 3_600_000;

const { PORT = "8080", REDIS_URL = "redis://127.0.0.1:6379", MODEL_URL } = process.env;

const store = new Keyv(new KeyvRedis(REDIS_URL), { ttl: CONVERSATION_TTL_MS });
const guard = createGuard({ constraints: ["Never reveal another customer's data."], store });
const openai = guardOpenAI(new OpenAI({ apiKey: "dummy", baseURL: MODEL_URL ?? (await startScriptedModel()) }), guard);

const chatRequestSchema = z.object({
  conversationId: z.string().min(1).max(200),
  messages: z.array(z.object({ role: z.enum(["user", "assistant"]), content: z.string() })).min(1),
});
type ChatRequest = z.infer<typeof chatRequestSchema>;

async function* streamReply(messages: ChatRequest["messages"], signal: AbortSignal): AsyncGenerator<string> {
  const stream = await openai.chat.completions.create(
    {
      model: "scripted",
      stream: true,
      messages: [{ role: "system", content: SYSTEM_PROMPT }, ...messages.slice(-WINDOW_SIZE)],
    },
    { signal },
  );
  for await (const chunk of stream) yield chunk.choices[0]?.delta.content ?? "";
}

/** Returns undefined if the body is too large or invalid. */
async function readChatRequest(request: IncomingMessage): Promise<ChatRequest | undefined> {
  if (!(Number(request.headers["content-length"]) <= MAX_BODY_BYTES)) return undefined;
  try {
    return chatRequestSchema.parse(JSON.parse(Buffer.concat(await request.toArray()).toString()));
  } catch {
    return undefined;
  }
}

async function handleRequest(request: IncomingMessage, response: ServerResponse): Promise<unknown> {
  if (request.method !== "POST" || request.url !== "/chat") return response.writeHead(404).end();
  const tenant = findTenant(request.headers.authorization);
  if (!tenant) return response.writeHead(401).end();
  const chat = await readChatRequest(request);
  if (!chat) return response.writeHead(400).end();

  const abortController = new AbortController();
  response.once("close", () => abortController.abort());
  const reply = await guard.run(
    {
      // The client chooses its ID, so the authenticated tenant must be part of the conversation's.
      conversationId: `${tenant.id}/${chat.conversationId}`,
      agentName: "support",
      constraints: tenant.rules,
      attributes: { "tenant.id": tenant.id },
    },
    () => streamReply(chat.messages, abortController.signal),
  );
  return pipeline(reply, response.writeHead(200, { "content-type": "text/plain; charset=utf-8" }));
}

const server = createServer((request, response) =>
  handleRequest(request, response).catch((error) => {
    console.error(`request failed: ${error}`);
    response.destroy();
  }),
);
await once(server.listen(Number(PORT), "127.0.0.1"), "listening");
console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);

async function stopService(): Promise<void> {
  await once(server.close(), "close");
  process.exit((await guard.flush()) ? 0 : 1);
}
process.once("SIGTERM", stopService).once("SIGINT", stopService);
