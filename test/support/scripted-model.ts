import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** One model response: either a tool call, or `text`, which ends the turn. */
export interface ModelStep {
  tool?: string;
  input?: unknown;
  text?: string;
  /** If true, the response reports an input token count that makes the agent compact before its next request. */
  full?: boolean;
}

export interface ModelRequest {
  kind: "turn" | "summary";
  /** The system prompt and messages of the request, serialized as JSON. */
  context: string;
}

/** Implements one provider's HTTP API. It does not write to `response` if `request` is not a model request. */
export type ProtocolHandler = (
  request: IncomingMessage,
  body: Record<string, unknown>,
  response: ServerResponse,
  getNextStep: (kind: ModelRequest["kind"], context: unknown) => ModelStep & { id: number },
) => void;

/**
 * Starts a mock model server on loopback that responds with `steps` in order. The caller can append to `steps` at any
 * time. The server closes when the test finishes.
 */
export async function startScriptedModel(
  protocol: ProtocolHandler,
  steps: ModelStep[] = [],
  summary = "The work so far went well.",
) {
  const requests: ModelRequest[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    protocol(request, JSON.parse(body || "{}"), response, (kind, context) => {
      const id = requests.push({ kind, context: JSON.stringify(context) });
      return { id, ...(kind === "summary" ? { text: summary } : (steps.shift() ?? { text: "Done." })) };
    });
    if (!response.writableEnded) response.writeHead(404).end();
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, steps, requests };
}

function sendEventStream(response: ServerResponse, events: Record<string, unknown>[]) {
  const frames = events.map(
    (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
  );
  response.writeHead(200, { "content-type": "text/event-stream" }).end(frames.join(""));
}

/** Returns an environment in which Claude Code and the Claude Agent SDK send requests only to `url`. */
export function createClaudeEnvironment(url: string, home: string) {
  return {
    PATH: process.env.PATH,
    HOME: home,
    ANTHROPIC_API_KEY: "dummy",
    ANTHROPIC_BASE_URL: url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    DISABLE_AUTOUPDATER: "1",
    CLAUDE_CODE_AUTO_COMPACT_WINDOW: "100000",
  };
}

export const handleAnthropicMessages: ProtocolHandler = (request, body, response, getNextStep) => {
  if (request.method !== "POST" || request.url?.split("?")[0] !== "/v1/messages") return;
  const isSummaryRequest = JSON.stringify((body.messages as unknown[]).slice(-2)).includes(
    "create a detailed summary of",
  );
  const step = getNextStep(isSummaryRequest ? "summary" : "turn", [body.system, body.messages]);
  const usage = { input_tokens: step.full ? 95_000 : 1000, output_tokens: 1 };
  const [block, delta] = step.tool
    ? [
        { type: "tool_use", id: `toolu_${step.id}`, name: step.tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(step.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: isSummaryRequest ? `<summary>${step.text}</summary>` : step.text },
      ];
  const message = { id: `msg_${step.id}`, type: "message", role: "assistant", model: body.model, content: [], usage };
  sendEventStream(response, [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: step.tool ? "tool_use" : "end_turn" },
      usage: { output_tokens: 20 },
    },
    { type: "message_stop" },
  ]);
};

/** A step with a string `input` produces a `custom_tool_call`, which Codex uses for `apply_patch` and `exec`. */
export const handleOpenAIResponses: ProtocolHandler = (request, body, response, getNextStep) => {
  if (request.method !== "POST" || request.url !== "/v1/responses") return;
  const isSummaryRequest = String(request.headers["x-codex-turn-metadata"]).includes('"compaction"');
  const step = getNextStep(isSummaryRequest ? "summary" : "turn", [body.instructions, body.input]);
  const call = { call_id: `call_${step.id}`, name: step.tool };
  const item = !step.tool
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: step.text }] }
    : typeof step.input === "string"
      ? { type: "custom_tool_call", ...call, input: step.input }
      : { type: "function_call", ...call, arguments: JSON.stringify(step.input) };
  const inputTokenCount = step.full ? 150_000 : 1000;
  const usage = { input_tokens: inputTokenCount, output_tokens: 20, total_tokens: inputTokenCount + 20 };
  sendEventStream(response, [
    { type: "response.created", response: { id: `resp_${step.id}` } },
    { type: "response.output_item.done", item: { id: `item_${step.id}`, ...item } },
    { type: "response.completed", response: { id: `resp_${step.id}`, usage } },
  ]);
};

export const handleGeminiGenerateContent: ProtocolHandler = (request, body, response, getNextStep) => {
  const method = request.url?.match(/:(streamGenerateContent|generateContent)/)?.[1];
  if (!method) return;
  const isSummaryRequest = method === "generateContent";
  const step = getNextStep(isSummaryRequest ? "summary" : "turn", [body.systemInstruction, body.contents]);
  const part = step.tool
    ? { functionCall: { name: step.tool, args: step.input } }
    : { text: isSummaryRequest ? `<state_snapshot>${step.text}</state_snapshot>` : step.text };
  const inputTokenCount = step.full ? 600_000 : 1000;
  const reply = {
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: inputTokenCount,
      candidatesTokenCount: 20,
      totalTokenCount: inputTokenCount + 20,
    },
  };
  if (isSummaryRequest) response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(reply));
  else sendEventStream(response, [reply]);
};

const SUMMARY_INSTRUCTION =
  /create a detailed summary of|produce the <state_snapshot>|Here is the conversation so far|the component that summarizes/;

export const handleChatCompletions: ProtocolHandler = (request, body, response, getNextStep) => {
  if (request.method !== "POST" || request.url !== "/v1/chat/completions") return;
  const messages = body.messages as unknown[];
  const isSummaryRequest = SUMMARY_INSTRUCTION.test(JSON.stringify(messages.at(-1)));
  const step = getNextStep(isSummaryRequest ? "summary" : "turn", messages);
  const call = { name: step.tool, arguments: JSON.stringify(step.input) };
  const delta = step.tool
    ? { tool_calls: [{ index: 0, id: `call_${step.id}`, type: "function", function: call }] }
    : { content: isSummaryRequest ? `<state_snapshot>${step.text}</state_snapshot>` : step.text };
  const inputTokenCount = step.full ? 172_000 : 1000;
  const usage = { prompt_tokens: inputTokenCount, completion_tokens: 20, total_tokens: inputTokenCount + 20 };
  const chunk = { id: `chatcmpl_${step.id}`, object: "chat.completion.chunk", created: 1, model: body.model };
  sendEventStream(response, [
    { ...chunk, choices: [{ index: 0, delta: { role: "assistant", ...delta } }] },
    { ...chunk, choices: [{ index: 0, delta: {}, finish_reason: step.tool ? "tool_calls" : "stop" }], usage },
  ]);
};
