import { BedrockRuntime } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { AIMessage } from "@langchain/core/messages";
import { RunnableLambda } from "@langchain/core/runnables";
import * as agents from "@openai/agents";
import { context, SpanStatusCode, trace } from "@opentelemetry/api";
import { generateText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { describe, expect, test } from "vitest";
import { createBedrockOptions, createGeminiOptions } from "../../examples/support/cloud-replies.ts";
import { guardModel } from "../../instrumentation/ai/index.ts";
import { guardAnthropic } from "../../instrumentation/anthropic/index.ts";
import { guardBedrock } from "../../instrumentation/bedrock/index.ts";
import { guardGoogleGenAI } from "../../instrumentation/google-genai/index.ts";
import { guardModel as guardChatModel } from "../../instrumentation/langchain/index.ts";
import { guardOpenAI } from "../../instrumentation/openai/index.ts";
import { guardRunner } from "../../instrumentation/openai-agents/index.ts";
import { createGuard } from "../../src/index.ts";
import { createProviders } from "../support/providers.ts";
import { drivers } from "./support/drivers.ts";
import { createUserMessage, Script } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";
import {
  createAnthropicClient,
  createOpenAIClient,
  createScriptedFetch,
  formatEventStream,
} from "./support/transports.ts";

const spans = recordSpans();
const model = "requested";
const messages = [{ role: "user", content: "Hello." }];
const INPUT_TOKENS = "gen_ai.client.inference.usage.input_tokens";

const createJsonFetch = (body) => async () => Response.json(body);
const createStreamFetch = (events) => async () =>
  new Response(formatEventStream(events), { headers: { "content-type": "text/event-stream" } });
const createOpenAI = (guard, fetch) => guardOpenAI(createOpenAIClient(fetch), guard);
const createAnthropic = (guard, fetch) => guardAnthropic(createAnthropicClient(fetch, { openTelemetry: false }), guard);
const createGemini = (guard, whole) =>
  guardGoogleGenAI(new GoogleGenAI(createGeminiOptions(() => ({ whole, events: [whole] }))), guard).models;
const createBedrock = (guard, response) =>
  guardBedrock(new BedrockRuntime(createBedrockOptions(() => response)), guard);
const converseRequest = { modelId: model, messages: [{ role: "user", content: [{ text: "Hello." }] }] };

async function recordCall(sendRequest) {
  const recording = createProviders();
  const guard = createGuard({ meterProvider: recording.providers.meterProvider });
  await guard.run({}, () => sendRequest(guard));
  return { ...recording, span: spans.filterByName("chat")[0] };
}

const failed = {
  id: "r",
  object: "response",
  status: "failed",
  error: { code: "server_error", message: "secret" },
  output: [],
};
const failedEvents = [{ type: "response.failed", response: failed }];

async function runAgent(guard, fetch, stream) {
  const agent = new agents.Agent({
    name: "a",
    model: new agents.OpenAIResponsesModel(createOpenAIClient(fetch), model),
  });
  const runner = guardRunner(new agents.Runner({ tracingDisabled: true }), guard);
  await runner
    .run(agent, "Hello.", { stream, maxTurns: 1 })
    .then((result) => stream && Array.fromAsync(result))
    .catch(() => {});
}

// biome-ignore format: one case a line
test.each([
  ["Responses", "server_error", (guard) => createOpenAI(guard, createJsonFetch(failed)).responses.create({ model, input: "Hello." })],
  ["a Responses stream", "server_error", async (guard) => Array.fromAsync(await createOpenAI(guard, createStreamFetch(failedEvents)).responses.create({ model, input: "Hello.", stream: true }))],
  ["Chat Completions", "502", (guard) => createOpenAI(guard, createJsonFetch({ error: { code: 502, message: "secret" } })).chat.completions.create({ model, messages })],
  ["a Chat Completions stream", "error", async (guard) => Array.fromAsync(await createOpenAI(guard, createStreamFetch([{ choices: [{ index: 0, delta: {}, finish_reason: "error" }] }])).chat.completions.create({ model, messages, stream: true }))],
  ["Anthropic", "overloaded_error", (guard) => createAnthropic(guard, createJsonFetch({ type: "error", error: { type: "overloaded_error" } })).messages.create({ model, messages, max_tokens: 9 })],
  ["Gemini", "MALFORMED_FUNCTION_CALL", (guard) => createGemini(guard, { candidates: [{ finishReason: "MALFORMED_FUNCTION_CALL" }] }).generateContent({ model, contents: "Hello." })],
  ["a Gemini stream", "SAFETY", async (guard) => Array.fromAsync(await createGemini(guard, { promptFeedback: { blockReason: "SAFETY" } }).generateContentStream({ model, contents: "Hello." }))],
  ["Bedrock", "malformed_tool_use", (guard) => createBedrock(guard, { whole: { stopReason: "malformed_tool_use" } }).converse(converseRequest)],
  ["a Bedrock stream", "malformed_model_output", async (guard) => Array.fromAsync((await createBedrock(guard, { events: [{ messageStop: { stopReason: "malformed_model_output" } }] }).converseStream(converseRequest)).stream)],
  ["the AI SDK", "failed", (guard) => generateText({ prompt: "Hello.", model: guardModel(new MockLanguageModelV4({ doGenerate: { content: [], warnings: [], finishReason: { unified: "error", raw: "failed" }, usage: { inputTokens: {}, outputTokens: {} } } }), guard) })],
  ["LangChain", "failed", (guard) => guardChatModel(RunnableLambda.from(() => new AIMessage({ content: "", response_metadata: { status: "failed" } })), guard).invoke(messages)],
  ["OpenAI Agents", "ModelBehaviorError", (guard) => runAgent(guard, createJsonFetch(failed), false)],
  ["an OpenAI Agents stream", "server_error", (guard) => runAgent(guard, createStreamFetch(failedEvents), true)],
])("a failure inside an HTTP 200 of %s has the error type %s", async (_, errorType, sendRequest) => {
  const { span, getDataPoints } = await recordCall(sendRequest);
  expect(span).toMatchObject({ status: { code: SpanStatusCode.ERROR }, attributes: { "error.type": errorType } });
  expect(JSON.stringify([span.status, span.attributes])).not.toContain("secret");
  expect(await getDataPoints("gen_ai.client.inference.duration")).toMatchObject([{ attributes: { "error.type": errorType } }]);
});

test("a failure inside an HTTP 200 is also recorded on another instrumentation's span", async () => {
  await recordCall((guard) =>
    trace
      .getTracer("other")
      .startActiveSpan("other", { attributes: { "gen_ai.operation.name": "chat" } }, () =>
        createOpenAI(guard, createJsonFetch(failed)).responses.create({ model, input: "Hello." }),
      ),
  );
  expect(spans.filterByName("other")).toMatchObject([
    { status: { code: SpanStatusCode.ERROR }, attributes: { "error.type": "server_error" } },
  ]);
});

test("a Chat Completions span has the request parameters and the response details", async () => {
  const choices = ["length", "stop"].map((finish_reason, index) => ({ index, finish_reason, message: {} }));
  const usage = { prompt_tokens: 9, completion_tokens: 7, completion_tokens_details: { reasoning_tokens: 5 } };
  const { span, getMetricTotal } = await recordCall((guard) =>
    createOpenAI(guard, createJsonFetch({ id: "r", model: "actual", choices, usage })).chat.completions.create({
      ...{ model, messages, n: 2, temperature: 0, top_p: null, max_completion_tokens: 7, stop: "END", seed: 3 },
      ...{ reasoning_effort: "low", response_format: { type: "json_object" } },
    }),
  );
  expect(span.status.code).toBe(SpanStatusCode.UNSET);
  expect(span.attributes).not.toHaveProperty(["gen_ai.request.top_p"]);
  expect(span.attributes).toMatchObject({
    "gen_ai.request.model": model,
    "gen_ai.request.choice.count": 2,
    "gen_ai.request.temperature": 0,
    "gen_ai.request.max_tokens": 7,
    "gen_ai.request.stop_sequences": ["END"],
    "gen_ai.request.seed": 3,
    "gen_ai.request.reasoning.level": "low",
    "gen_ai.output.type": "json",
    "gen_ai.response.model": "actual",
    "gen_ai.response.finish_reasons": ["length", "stop"],
    "gen_ai.usage.reasoning.output_tokens": 5,
  });
  expect(await getMetricTotal("gen_ai.client.inference.usage.reasoning.output_tokens")).toBe(5);
});

describe.each([
  ["OpenAI Chat Completions", "stop"],
  ["Anthropic", "end_turn"],
  ["Google Gen AI", "STOP"],
  ["Bedrock", "end_turn"],
])("%s", (name, finishReason) => {
  test.each([false, true])("the server, finish reason and first chunk are recorded (stream: %s)", async (stream) => {
    const history = [createUserMessage("Hello.")];
    const { getDataPoints } = await recordCall((guard) =>
      drivers[name]({ guard, script: new Script(), history, tools: [], stream }),
    );
    const server = { "server.address": "127.0.0.1", "server.port": 9 };
    const callSpans = spans.all.filter(({ attributes }) => attributes["gen_ai.usage.input_tokens"]);
    expect(callSpans).toMatchObject([{ attributes: server }]);
    // Anthropic's SDK creates the span, with its own names for the finish reasons.
    if (name !== "Anthropic") expect(callSpans[0].attributes["gen_ai.response.finish_reasons"]).toEqual([finishReason]);
    expect(await getDataPoints(INPUT_TOKENS)).toMatchObject([{ value: 100, attributes: server }]);
    expect(await getDataPoints("gen_ai.client.inference.time_to_first_chunk")).toMatchObject(
      stream ? [{ value: { count: 1 } }] : [],
    );
  });
});

test("a Responses stream times only its deltas, and an incomplete response is not an error", async () => {
  const response = { id: "r", status: "incomplete", incomplete_details: { reason: "max_output_tokens" }, output: [] };
  const events = [
    { type: "response.created", response: { id: "r", status: "in_progress" } },
    ...["a", "", "b", "c"].map((delta) => ({ type: "response.output_text.delta", delta })),
    { type: "response.incomplete", response },
  ];
  const { span, getDataPoints } = await recordCall(async (guard) => {
    const { responses } = createOpenAI(guard, createStreamFetch(events));
    await Array.fromAsync(await responses.create({ model, input: "Hello.", stream: true, previous_response_id: "p" }));
  });
  expect(span.status.code).toBe(SpanStatusCode.UNSET);
  expect(span.attributes).toMatchObject({
    "gen_ai.request.previous_response.id": "p",
    "gen_ai.response.finish_reasons": ["length"],
    "gen_ai.response.time_to_first_chunk": expect.any(Number),
    "server.address": "127.0.0.1",
  });
  expect(await getDataPoints("gen_ai.client.inference.time_per_output_chunk")).toMatchObject([{ value: { count: 2 } }]);
});

test("a stream that the caller abandons has no error, and no time to first chunk before any output", async () => {
  const events = [{ role: "assistant", content: "" }, { content: "Hi" }].map((delta) => ({
    choices: [{ index: 0, delta }],
  }));
  const { span } = await recordCall(async (guard) => {
    const stream = await createOpenAI(guard, createStreamFetch(events)).chat.completions.create({
      model,
      messages,
      stream: true,
    });
    for await (const _ of stream) break;
  });
  expect(span.status.code).toBe(SpanStatusCode.UNSET);
  expect(span.attributes).toMatchObject({ "gen_ai.request.stream": true, "gen_ai.response.finish_reasons": ["error"] });
  expect(span.attributes).not.toHaveProperty(["gen_ai.response.time_to_first_chunk"]);
});

describe("no token is counted twice", () => {
  const usage = { input: 100, cache_read: 0, cache_write: 0, output: 20 };
  const getSpanTokens = () => spans.all.flatMap(({ attributes }) => attributes["gen_ai.usage.input_tokens"] ?? []);
  const sendGuardedCall = async (guard, sendRequest) => {
    const call = guard.beforeModel({ messages, model });
    await call.send(sendRequest);
    call.end({ usage });
  };
  const runInThirdPartySpan = (callback) => {
    const attributes = { "gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 100 };
    return trace.getTracer("other").startActiveSpan("other", { attributes }, callback);
  };

  test.each([
    ["around", (guard) => runInThirdPartySpan(() => sendGuardedCall(guard, () => {}))],
    [
      "inside",
      (guard) =>
        sendGuardedCall(guard, () =>
          context.with(context.active().setValue(Symbol(), 1), () => runInThirdPartySpan(() => {})),
        ),
    ],
  ])("with another instrumentation's span %s the call", async (_, sendRequest) => {
    const { getMetricTotal } = await recordCall(sendRequest);
    expect(getSpanTokens()).toEqual([100]);
    expect(await getMetricTotal(INPUT_TOKENS)).toBe(0);
  });

  test("with a framework above Anthropic's SDK, which has spans but no metrics", async () => {
    const client = createAnthropicClient(createScriptedFetch(new Script()));
    const { getMetricTotal } = await recordCall((guard) =>
      sendGuardedCall(guard, () => client.messages.create({ model, messages, max_tokens: 9 })),
    );
    expect(getSpanTokens()).toEqual([100]);
    expect(await getMetricTotal(INPUT_TOKENS)).toBe(100);
  });
});

test("a subagent's id is not in gen_ai.agent.id", async () => {
  await recordCall((guard) =>
    guard.runTool({ name: "delegate", input: {} }, () => guard.beforeModel({ messages, tools: [{}] }).end()),
  );
  expect(spans.filterByName("chat")[0].attributes).toHaveProperty(["constraintguard.agent.id"]);
  expect(spans.all.filter(({ attributes }) => "gen_ai.agent.id" in attributes)).toEqual([]);
});
