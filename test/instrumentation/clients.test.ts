import { trace } from "@opentelemetry/api";
import OpenAI, { AzureOpenAI } from "openai";
import { zodResponseFormat } from "openai/helpers/zod";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { guardAnthropic } from "../../instrumentation/anthropic/index.ts";
import { guardOpenAI } from "../../instrumentation/openai/index.ts";
import { createGuard, type Guard } from "../../src/index.ts";
import { countOccurrences, createRecordingGuard } from "./support/chats.ts";
import { enableInstrumentation } from "./support/instrumentation.ts";
import { Script } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";
import * as wire from "./support/transports.ts";

const POLICY = "Never email anyone outside example.com.";
const RULE = "Never push to main.";
const spans = recordSpans();
const messages = [{ role: "user" as const, content: "Hello." }];

const createGuardedOpenAI = (fetch: wire.WirePayload, guard: Guard, extraOptions = {}) =>
  guardOpenAI(wire.createOpenAIClient(fetch, extraOptions), guard);
const createGuardedAnthropic = (fetch: wire.WirePayload, guard: Guard, extraOptions = {}) =>
  guardAnthropic(wire.createAnthropicClient(fetch, extraOptions), guard);
const anthropicParams = { model: "scripted", max_tokens: 10 };

const createApiCases = (mode: string, createGuardedOpenAI, createGuardedAnthropic) =>
  [
    {
      name: "Chat Completions",
      createClient: createGuardedOpenAI,
      getResource: (client: wire.WirePayload) => client.chat.completions,
      body: { model: "scripted", messages },
      formatReply: wire.createChatCompletion,
    },
    {
      name: "Responses",
      createClient: createGuardedOpenAI,
      getResource: (client: wire.WirePayload) => client.responses,
      body: { model: "scripted", input: "Hello." },
      formatReply: wire.createOpenAIResponse,
    },
    {
      name: "Messages",
      createClient: (fetch: wire.WirePayload, guard: Guard, extraOptions = {}) =>
        createGuardedAnthropic(fetch, guard, { openTelemetry: false, ...extraOptions }),
      getResource: (client: wire.WirePayload) => client.messages,
      body: { ...anthropicParams, messages },
      formatReply: wire.createAnthropicMessage,
    },
  ].map((apiCase) => ({ ...apiCase, mode }));

/** Returns a factory of clients that are not wrapped, and whose calls reach `guard` through the instrumentation. */
const createInstrumentedFactory =
  (createClient) =>
  (fetch: wire.WirePayload, guard: Guard, extraOptions = {}) => {
    enableInstrumentation({ guard });
    return createClient(fetch, extraOptions);
  };

describe.each([
  ...createApiCases("wrapped", createGuardedOpenAI, createGuardedAnthropic),
  ...createApiCases(
    "zero-code",
    createInstrumentedFactory(wire.createOpenAIClient),
    createInstrumentedFactory(wire.createAnthropicClient),
  ),
])("$name preserves the SDK's behavior in $mode mode", ({ createClient, getResource, body, formatReply }) => {
  const createFixture = (extraOptions = {}) => {
    const script = new Script();
    const client = createClient(wire.createScriptedFetch(script), createGuard({ constraints: [POLICY] }), extraOptions);
    return { script, client, api: getResource(client) };
  };
  const getOutputTokenCounts = () =>
    spans.filterByName("chat").map(({ attributes }) => attributes["gen_ai.usage.output_tokens"]);

  test("withResponse, asResponse and withOptions", async () => {
    const { script, client, api } = createFixture();
    const { data, response } = await api.create(body).withResponse();
    expect([data.id, response.status]).toEqual(["reply_1", 200]);
    expect((await (await api.create(body).asResponse()).json()).id).toBe("reply_2");
    await getResource(client.withOptions({ timeout: 5000 }).withOptions({ maxRetries: 1 })).create(body);
    expect(script.requests.map(({ raw }) => countOccurrences(raw, POLICY))).toEqual([1, 1, 1]);
    expect(getOutputTokenCounts()).toEqual([20, undefined, 20]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("parse, the stream helper, tee and toReadableStream", async () => {
    const { api } = createFixture();
    expect((await api.parse(body)).id).toBe("reply_1");
    await api.stream(body).done();
    const collectItems = async (stream: AsyncIterable<unknown>) => {
      const items = [];
      for await (const item of stream) items.push(item);
      return items;
    };
    const [left, right] = await Promise.all((await api.create({ ...body, stream: true })).tee().map(collectItems));
    expect(left).toHaveLength(formatReply({ id: "", text: "" }).events.length);
    expect(right).toEqual(left);
    await collectItems((await api.create({ ...body, stream: true })).toReadableStream());
    expect(getOutputTokenCounts()).toEqual([20, 20, 20, 20]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("an early break aborts the request", async () => {
    let signal: AbortSignal | undefined;
    const fetchEndlessStream = async (_: unknown, init: RequestInit) => {
      signal = init.signal ?? undefined;
      const firstChunk = new TextEncoder().encode(
        wire.formatEventStream(formatReply({ id: "reply", text: "Hi." }).events.slice(0, 1)),
      );
      return new Response(new ReadableStream({ start: (controller) => controller.enqueue(firstChunk) }));
    };
    for await (const _ of await getResource(createClient(fetchEndlessStream, createGuard())).create({
      ...body,
      stream: true,
    }))
      break;
    expect(signal?.aborted).toBe(true);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a retry sends the same bytes and is one call", async () => {
    const { script, api } = createFixture({ maxRetries: 1 });
    script.steps.push({ error: true });
    await api.create(body);
    expect(script.requests[1].raw).toBe(script.requests[0].raw);
    expect(getOutputTokenCounts()).toEqual([20]);
  });

  test("an error, an abort and a broken body reach the caller and end the span", async () => {
    const { script, api } = createFixture();
    script.steps.push({ error: true }, { error: true });
    await expect(api.create(body)).rejects.toMatchObject({ status: 500 });
    await expect(api.create(body).asResponse()).rejects.toMatchObject({ status: 500 });
    await expect(api.create(body, { signal: AbortSignal.abort() })).rejects.toThrow(/aborted/);
    const fetchMalformedJson = async () => new Response("{", { headers: { "content-type": "application/json" } });
    await expect(getResource(createClient(fetchMalformedJson, createGuard())).create(body)).rejects.toThrow(
      SyntaxError,
    );
    expect(spans.filterByName("chat").map(({ attributes }) => attributes["error.type"])).toEqual([
      "InternalServerError",
      "InternalServerError",
      "APIUserAbortError",
      "SyntaxError",
    ]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });
});

test("the original client stays unguarded, and guardOpenAI is idempotent", async () => {
  const script = new Script();
  const guard = createGuard({ constraints: [POLICY] });
  const unguardedClient = wire.createOpenAIClient(wire.createScriptedFetch(script));
  const guarded = guardOpenAI(guardOpenAI(unguardedClient, guard), guard);
  for (const client of [unguardedClient, guarded])
    await client.chat.completions.create({ model: "scripted", messages });
  expect(script.requests.map(({ raw }) => countOccurrences(raw, POLICY))).toEqual([0, 1]);
  expect(guarded).toBeInstanceOf(OpenAI);
  expect(spans.filterByName("chat")).toHaveLength(1);
});

test("structured output and the Azure client work", async () => {
  const script = new Script();
  script.steps.push({ text: '{"count":2}' });
  const azure = new AzureOpenAI({
    apiKey: "dummy",
    endpoint: "http://127.0.0.1:9",
    apiVersion: "2026-01-01",
    fetch: wire.createScriptedFetch(script),
  });
  const response_format = zodResponseFormat(z.object({ count: z.number() }), "count");
  const { choices } = await guardOpenAI(azure, createGuard()).chat.completions.parse({
    model: "scripted",
    messages,
    response_format,
  });
  expect(choices[0].message.parsed).toEqual({ count: 2 });
  expect(spans.filterByName("chat")[0].attributes["gen_ai.provider.name"]).toBe("azure.ai.openai");
});

test("another instrumentation's span receives the guard's attributes, and no chat span is added", async () => {
  const { prototype } = OpenAI.Chat.Completions;
  const { create } = prototype;
  const createSpy = vi.spyOn(prototype, "create").mockImplementation(function (this: unknown, ...parameters) {
    return trace
      .getTracer("peer")
      .startActiveSpan("peer call", (span) => create.apply(this, parameters).finally(() => span.end())) as never;
  });
  const guard = createGuard();
  const client = createGuardedOpenAI(wire.createScriptedFetch(new Script()), guard);
  await guard.run({ conversationId: "chat" }, () => client.chat.completions.create({ model: "scripted", messages }));
  createSpy.mockRestore();
  expect(spans.all.map(({ name }) => name)).toEqual(["invoke_agent", "peer call"]);
  expect(spans.all[1].attributes).toEqual({
    "constraintguard.harness": "openai",
    "constraintguard.cost.unpriced_models": ["scripted"],
    "gen_ai.conversation.id": "chat",
  });
  expect(guard.report("chat")?.usage.output).toBe(20);
});

describe("OpenAI server-side history", () => {
  const encryptedCompaction = { type: "compaction", id: "cmp_1", encrypted_content: "gAAAA" };
  const createFixture = () => {
    const script = new Script();
    const leadingItems: wire.WirePayload[] = [];
    const recording = createRecordingGuard({ constraints: [POLICY] });
    const { responses } = createGuardedOpenAI(wire.createScriptedFetch(script, leadingItems), recording.guard);
    const createResponse = (input: wire.WirePayload, extraOptions = {}) =>
      responses.create({ model: "scripted", input, ...extraOptions });
    const countRulePerRequest = (rule: string) => script.requests.map(({ raw }) => countOccurrences(raw, rule));
    return { ...recording, script, leadingItems, responses, createResponse, countRulePerRequest };
  };
  const getVerdicts = (getFindings: ReturnType<typeof createFixture>["getFindings"]) =>
    getFindings("compaction").map((compaction) => compaction.verdicts.map(({ verdict }) => verdict));

  test.each(["previous_response_id", "conversation"])(
    "outside a run, %s loses no rule, and an encrypted compaction has the verdict unknown and one pin",
    async (key) => {
      const { getFindings, leadingItems, createResponse, countRulePerRequest } = createFixture();
      let id = key === "conversation" ? "conv_1" : undefined;
      for (const [index, input] of [`Fix it. ${RULE}`, "Next.", "More.", "On.", "Last."].entries()) {
        if (index === 2) leadingItems.push(encryptedCompaction);
        const response = await createResponse(input, { [key]: id });
        if (key !== "conversation") id = response.id;
      }
      expect(countRulePerRequest(POLICY)).toEqual([1, 1, 1, 1, 1]);
      expect(countRulePerRequest(RULE)).toEqual([1, 0, 0, 1, 0]);
      expect(getVerdicts(getFindings)).toEqual([["kept", "unknown"]]);
      expect(getFindings("dropped")).toEqual([]);
    },
  );

  test("a pin in a request that failed is sent again", async () => {
    const { guard, script, leadingItems, createResponse, countRulePerRequest } = createFixture();
    await guard.run({}, async () => {
      leadingItems.push(encryptedCompaction);
      const { id: previous_response_id } = await createResponse(`Fix it. ${RULE}`);
      script.steps.push({ error: true });
      await expect(createResponse("Next.", { previous_response_id })).rejects.toThrow();
      await createResponse("Next.", { previous_response_id });
    });
    expect(countRulePerRequest(RULE)).toEqual([1, 1, 1]);
  });

  test("responses.compact receives the policy but no pin, and retained rules have the verdict kept", async () => {
    const { guard, getFindings, responses, createResponse, countRulePerRequest } = createFixture();
    const firstMessage = { role: "user" as const, content: `Fix it. ${RULE}` };
    await guard.run({}, async () => {
      const { output } = await createResponse([firstMessage]);
      await responses.compact({ model: "scripted", input: [firstMessage, ...(output as wire.WirePayload)] });
      await createResponse([firstMessage, encryptedCompaction, { role: "user", content: "Go on." }]);
    });
    expect([countRulePerRequest(POLICY), countRulePerRequest(RULE)]).toEqual([
      [1, 1, 1],
      [1, 1, 1],
    ]);
    expect(getVerdicts(getFindings)).toEqual([["kept", "kept"]]);
  });

  test("two users who continue from the same response ID share no rules", async () => {
    const { script, leadingItems, createResponse } = createFixture();
    const { id } = await createResponse("Learn the handbook.");
    await createResponse(`Fix it. ${RULE}`, { previous_response_id: id });
    leadingItems.push(encryptedCompaction);
    const second = await createResponse("Hello.", { previous_response_id: id });
    await createResponse("Go on.", { previous_response_id: second.id });
    expect(script.lastRequest.raw).toContain(POLICY);
    expect(script.lastRequest.raw).not.toContain(RULE);
  });
});

test("a decrease in input tokens with automatic truncation causes the verdict unknown and a pin", async () => {
  const { guard, getFindings } = createRecordingGuard();
  const bodies: string[] = [];
  const fetchResponse = async (_: unknown, { body }: wire.WirePayload) => {
    const { whole } = wire.createOpenAIResponse({ id: `reply_${bodies.push(body)}`, text: "Fine." });
    return Response.json({ ...whole, usage: { input_tokens: bodies.length === 1 ? 900 : 500, output_tokens: 1 } });
  };
  let previous_response_id: string | undefined;
  for (const input of [RULE, "Next.", "More.", "Last."]) {
    ({ id: previous_response_id } = await createGuardedOpenAI(fetchResponse, guard).responses.create({
      input,
      previous_response_id,
      truncation: "auto",
    }));
  }
  expect(bodies.map((body) => countOccurrences(body, RULE))).toEqual([1, 0, 1, 0]);
  expect(getFindings("compaction")).toMatchObject([{ verdicts: [{ verdict: "unknown" }] }]);
});

test("a pin followed by signed thinking is unchanged when its rule is revoked", async () => {
  const script = new Script();
  const guard = createGuard();
  const client = createGuardedAnthropic(wire.createScriptedFetch(script), guard);
  const thinking = {
    role: "assistant",
    content: [
      { type: "thinking", thinking: "Hm.", signature: "abc" },
      { type: "text", text: "Done." },
    ],
  };
  const summary = { role: "user", content: "Summary of the conversation: it went well." };
  const histories: wire.WirePayload[] = [
    [{ role: "user", content: RULE }],
    [summary],
    [summary, thinking, { role: "user", content: "You can push to main now." }],
  ];
  for (const messages of histories)
    await guard.run({ conversationId: "chat" }, () =>
      client.messages.create({ ...anthropicParams, system: "You fix bugs.", messages }),
    );
  expect(guard.report("chat")?.constraints).toMatchObject([{ status: "lifted" }]);
  expect(script.lastRequest.messages.slice(0, 2)).toEqual(script.requests[1].messages);
});

test("with modelSpans off, usage is counted and only the lower-level instrumentation emits a span", async () => {
  const guard = createGuard({ modelSpans: false });
  await guard.run({ conversationId: "chat" }, () => {
    const call = guard.beforeModel({ messages });
    call.send(() => trace.getTracer("below").startSpan("below").end());
    call.end({ usage: { input: 1, cache_read: 0, cache_write: 0, output: 2 } });
  });
  expect(spans.all.map((span) => [span.name, spans.getParentSpan(span)?.name])).toEqual([
    ["invoke_agent", undefined],
    ["below", "invoke_agent"],
  ]);
  expect(guard.report("chat")?.usage.output).toBe(2);
});

describe.each([false, true])("Anthropic, stream: %s", (stream) => {
  const compactionBlock = { type: "compaction", content: "The user wants the parser fixed, and half is done." };
  const tool: wire.WirePayload = {
    name: "look",
    input_schema: { type: "object" },
    parse: (input: unknown) => input,
    run: () => "Seen.",
  };

  test("a tool runner thread reports one compaction, pins once, and adds attributes to the SDK's spans", async () => {
    const script = new Script();
    const leadingItems: wire.WirePayload[] = [];
    const { guard, getFindings } = createRecordingGuard();
    script.steps.push(...[1, 2, 3, 4].map((page) => ({ tool: "look", input: { page } })));
    const runPageTool = ({ page }: wire.WirePayload) =>
      page === 2 && leadingItems.push(compactionBlock) ? "Full." : "Seen.";
    const client = createGuardedAnthropic(wire.createScriptedFetch(script, leadingItems), guard, {
      baseURL: undefined,
    });
    const body = {
      ...anthropicParams,
      system: POLICY,
      messages: [{ role: "user" as const, content: `Fix it. ${RULE}` }],
      tools: [{ ...tool, run: runPageTool }],
      stream,
    };
    await guard.run({ conversationId: "chat" }, () => client.beta.messages.toolRunner(body));
    expect(script.lastRequest.raw).toContain("previous_message_id");
    expect(script.requests.map(({ raw }) => [countOccurrences(raw, POLICY), countOccurrences(raw, RULE)])).toEqual([
      [1, 1],
      [0, 0],
      [0, 0],
      [0, 1],
      [0, 0],
    ]);
    expect(getFindings("compaction")).toMatchObject([
      { verdicts: [{ verdict: "kept" }, { verdict: "dropped", repinned: true }] },
    ]);
    expect(guard.report("chat")).toMatchObject({ model_calls: 5, tool_calls: 4, usage: { output: 100 } });
    const calls = spans.all.filter(({ attributes }) => attributes["gen_ai.usage.output_tokens"]);
    expect(calls.map(({ name, attributes }) => [name, attributes["gen_ai.conversation.id"]])).toEqual(
      Array(5).fill(["anthropic.messages.create", "chat"]),
    );
    expect(spans.all.filter(({ attributes }) => attributes["gen_ai.operation.name"] === "execute_tool")).toHaveLength(
      4,
    );
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a rule before a compaction block counts as lost, and the pin is inserted after the block", async () => {
    const script = new Script();
    const { guard, getFindings } = createRecordingGuard();
    const client = createGuardedAnthropic(wire.createScriptedFetch(script), guard);
    const history: wire.WirePayload[] = [{ role: "user", content: `Fix it. ${RULE}` }];
    const sendHistory = () =>
      guard.run({ conversationId: "chat" }, () =>
        stream
          ? client.beta.messages.stream({ ...anthropicParams, messages: history }).done()
          : client.beta.messages.create({ ...anthropicParams, messages: history }),
      );
    await sendHistory();
    history.push(
      {
        role: "assistant",
        content: [
          { type: "compaction", content: null },
          { type: "text", text: "On it." },
        ],
      },
      { role: "user", content: "Next." },
    );
    await sendHistory();
    expect(getFindings("compaction")).toEqual([]);
    history.push(
      { role: "assistant", content: [compactionBlock, { type: "text", text: "Still on it." }] },
      { role: "user", content: "Go on." },
    );
    await sendHistory();
    expect(script.lastRequest.messages.at(-1)?.text).toContain(RULE);
    expect(getFindings("dropped")).toMatchObject([{ rule: { text: RULE } }]);
  });
});
