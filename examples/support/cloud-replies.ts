/** Formats a scripted reply as the Gemini and Bedrock APIs send it. */
import { Readable } from "node:stream";
import { crc32 } from "node:zlib";
import { DEFAULT_TOKENS, formatEventStream, type Reply, type WirePayload } from "./replies.ts";

/** Like the Gemini API for most models, the reply has no function call ID. */
export function createGeminiResponse({ id, text, call, model = "scripted", tokens = DEFAULT_TOKENS }: Reply) {
  const parts = [
    ...(text ? [{ text }] : []),
    ...(call ? [{ functionCall: { name: call.name, args: call.input } }] : []),
  ];
  const usageMetadata = {
    promptTokenCount: tokens.input,
    cachedContentTokenCount: tokens.cached,
    candidatesTokenCount: 15,
    thoughtsTokenCount: 5,
  };
  const createChunk = (candidate: object) => ({ responseId: id, modelVersion: model, candidates: [candidate] });
  const content = { role: "model", parts };
  return {
    whole: { ...createChunk({ content, finishReason: "STOP" }), usageMetadata },
    events: [createChunk({ content }), { ...createChunk({ finishReason: "STOP" }), usageMetadata }],
  };
}

export function createConverseResponse({ text, call, tokens = DEFAULT_TOKENS }: Reply) {
  const toolUse = call && { toolUseId: call.id, name: call.name };
  const usage = {
    inputTokens: tokens.input - tokens.cached,
    cacheReadInputTokens: tokens.cached,
    outputTokens: 20,
    totalTokens: tokens.input + 20,
  };
  const stopReason = call ? "tool_use" : "end_turn";
  const content = [...(text ? [{ text }] : []), ...(call ? [{ toolUse: { ...toolUse, input: call.input } }] : [])];
  const toolEvents = [
    { contentBlockStart: { contentBlockIndex: 1, start: { toolUse } } },
    { contentBlockDelta: { contentBlockIndex: 1, delta: { toolUse: { input: JSON.stringify(call?.input) } } } },
  ];
  return {
    whole: { output: { message: { role: "assistant", content } }, stopReason, usage },
    events: [
      { messageStart: { role: "assistant" } },
      ...(text ? [{ contentBlockDelta: { contentBlockIndex: 0, delta: { text } } }] : []),
      ...(call ? toolEvents : []),
      { messageStop: { stopReason } },
      { metadata: { usage } },
    ],
  };
}

/** Encodes `event`, an object whose only key is the event type, as an `application/vnd.amazon.eventstream` message. */
export function encodeAmazonEvent(event: WirePayload): Buffer {
  const [[type, payload]] = Object.entries(event);
  const typeHeaders = type.endsWith("Exception")
    ? { ":message-type": "exception", ":exception-type": type }
    : { ":message-type": "event", ":event-type": type };
  const encodeUint32 = (value: number) => Buffer.from(Uint32Array.of(value).buffer).swap32();
  const appendChecksum = (...chunks: Buffer[]) =>
    Buffer.concat([...chunks, encodeUint32(crc32(Buffer.concat(chunks)))]);
  // Each header is its name's length, its name, the type code for a string (7), a 16-bit length and the value.
  const headers = Buffer.concat(
    Object.entries(typeHeaders).map(([name, value]) =>
      Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]),
    ),
  );
  const body = Buffer.from(JSON.stringify(payload));
  const prelude = appendChecksum(encodeUint32(16 + headers.length + body.length), encodeUint32(headers.length));
  return appendChecksum(prelude, headers, body);
}

/** Returns Bedrock client options whose transport calls `respond` with the JSON text of each request. */
export function createBedrockOptions(respond: (body: string) => WirePayload) {
  const handleRequest = async (request: WirePayload) => {
    const body = typeof request.body === "string" ? request.body : new TextDecoder().decode(request.body);
    const { whole, events, statusCode = 200 } = await respond(body);
    const isStream = request.path.endsWith("-stream") && statusCode === 200;
    const chunks = isStream ? events.map(encodeAmazonEvent) : [Buffer.from(JSON.stringify(whole))];
    return { response: { statusCode, headers: {}, body: Readable.from(chunks) } };
  };
  return {
    region: "us-east-1",
    endpoint: "http://127.0.0.1:9",
    credentials: { accessKeyId: "dummy", secretAccessKey: "dummy" },
    defaultsMode: "standard" as const,
    maxAttempts: 1,
    requestHandler: { handle: handleRequest },
  };
}

/** Returns Google Gen AI client options whose transport calls `respond` with the JSON text of each request. */
export function createGeminiOptions(respond: (body: string) => WirePayload) {
  const fetchScriptedResponse = async (url: unknown, init?: RequestInit) => {
    const { whole, events, statusCode = 200 } = await respond(String(init?.body));
    if (statusCode !== 200 || !String(url).includes("alt=sse")) return Response.json(whole, { status: statusCode });
    return new Response(formatEventStream(events));
  };
  return {
    vertexai: false,
    apiKey: "dummy",
    httpOptions: { baseUrl: "http://127.0.0.1:9", fetch: fetchScriptedResponse },
  };
}
