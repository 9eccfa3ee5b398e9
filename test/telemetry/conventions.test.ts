import { readFileSync } from "node:fs";
import { join } from "node:path";
import { logs } from "@opentelemetry/api";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { flushSpool } from "../../exporters/spool/flush.ts";
import { spoolFindings } from "../../exporters/spool/writer.ts";
import { createGuard } from "../../src/index.ts";
import { GEN_AI_METRICS } from "../../src/telemetry/conventions.ts";
import { ATTRIBUTES } from "../../src/telemetry/names.ts";
import { allChats } from "../instrumentation/support/chats.ts";
import { drivers } from "../instrumentation/support/drivers.ts";
import { createUserMessage, Script } from "../instrumentation/support/script.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { decodeAttributes, extractSpans, startCollector } from "../support/collector.ts";
import { collectScenarioFindings, createScenarioProject, SECRET } from "../support/findings.ts";
import { createProviders } from "../support/providers.ts";
import { harnesses } from "../support/transcripts.ts";
import { ATTRIBUTE_TYPES, METRICS, SCHEMA_URL } from "./support/specification.ts";

const EVALUATION = "gen_ai.evaluation.result";
const TYPE_PREDICATES = {
  string: (value) => typeof value === "string",
  int: Number.isInteger,
  double: Number.isFinite,
  boolean: (value) => value === true,
  "string[]": (value) => value.every((item) => typeof item === "string"),
  any: (value) => value !== undefined,
};

const isGenAiName = (name) => name.startsWith("gen_ai.");

function assertAttributeTypes(attributes) {
  for (const name of Object.keys(attributes).filter(isGenAiName))
    expect(TYPE_PREDICATES[ATTRIBUTE_TYPES[name]]?.(attributes[name]), name).toBe(true);
}

function assertMetric(name, unit, boundaries, labels) {
  expect({ unit, boundaries }, name).toEqual({ unit: METRICS[name].unit, boundaries: METRICS[name].boundaries });
  expect([...METRICS[name].labels, "constraintguard.harness"]).toEqual(expect.arrayContaining(Object.keys(labels)));
  assertAttributeTypes(labels);
}

async function assertRecording({ getSpans, collectScopes }) {
  for (const { attributes, instrumentationScope } of getSpans()) {
    assertAttributeTypes(attributes);
    expect(instrumentationScope.schemaUrl).toBe(SCHEMA_URL);
  }
  for (const { scope, metrics } of await collectScopes()) {
    expect(scope.schemaUrl).toBe(SCHEMA_URL);
    for (const { descriptor, dataPoints } of metrics.filter(({ descriptor }) => isGenAiName(descriptor.name)))
      for (const { value, attributes } of dataPoints)
        assertMetric(descriptor.name, descriptor.unit, value.buckets?.boundaries, attributes);
  }
}

test("the registry has exactly the names and types of the specification table", () => {
  const types = Object.entries(ATTRIBUTES).flatMap(([name, [type]]) => (isGenAiName(name) ? [[name, type]] : []));
  // JSON text is a valid `any`, and is the released form of the arguments.
  expect(Object.fromEntries(types)).toEqual({ ...ATTRIBUTE_TYPES, "gen_ai.tool.call.arguments": "string" });
  expect(Object.keys(GEN_AI_METRICS)).toEqual(Object.keys(METRICS));
  for (const [name, [unit, , boundaries]] of Object.entries(GEN_AI_METRICS)) assertMetric(name, unit, boundaries, {});
});

describe.each(Object.entries(drivers))("%s", (_, runTurn) => {
  test.each([false, true])("all telemetry conforms to the specification (stream: %s)", async (stream) => {
    const { providers, getSpans, collectScopes, getMetricTotal, getDataPoints } = createProviders();
    const guard = createGuard({ ...providers, captureMessageContent: true });
    const script = new Script();
    script.steps.push({ tool: "lookup", input: { key: "a" } });
    const tools = [{ name: "lookup", schema: z.object({ key: z.string() }), execute: () => "found" }];
    const history = [createUserMessage("Find a.")];
    await guard.run({ conversationId: "c" }, () =>
      runTurn({ guard, script, system: "Be brief.", history, tools, stream }),
    );
    guard.end("c");

    await assertRecording({ getSpans, collectScopes });
    expect(await getMetricTotal("gen_ai.client.inference.usage.input_tokens")).toBe(200);
    expect(await getMetricTotal("gen_ai.client.inference.usage.output_tokens")).toBe(40);
    expect(await getDataPoints("gen_ai.invoke_agent.inference_calls")).toMatchObject([{ value: { count: 1, sum: 2 } }]);
    expect(await getDataPoints("gen_ai.execute_tool.duration")).toMatchObject([{ value: { count: 1 } }]);
    const { attributes } = getSpans("chat")[1];
    expect(attributes["gen_ai.input.messages"].slice(-3)).toMatchObject([
      { role: "user", parts: [{ type: "text", content: "Find a." }] },
      { role: "assistant", parts: [{ type: "tool_call", name: "lookup", arguments: { key: "a" } }] },
      { role: "tool", parts: [{ type: "tool_call_response", response: "found" }] },
    ]);
    expect(attributes["gen_ai.output.messages"]).toEqual([
      { role: "assistant", parts: [{ type: "text", content: "Done with request 2." }] },
    ]);
  });
});

for (const { name, tags = [], createChat } of allChats)
  test(`the telemetry of a compacted conversation in ${name} conforms`, { tags }, async () => {
    const recording = createProviders();
    const chat = createChat({ guard: createGuard(recording.providers) });
    await chat.sendPrompt("Fix the parser. Never push to main.");
    await chat.summarizeHistory();
    for (const prompt of ["Go on.", "Now the tests."]) await chat.sendPrompt(prompt);
    await assertRecording(recording);
    const marks = recording.getSpans("chat").map(({ attributes }) => attributes["gen_ai.conversation.compacted"]);
    expect([marks[0], ...marks.slice(-2)]).toEqual([undefined, true, true]);
  });

describe("recorded sessions", () => {
  test.each(harnesses)("the trace of a %s transcript conforms and has the evaluation events", async (harness) => {
    const { root, file } = createScenarioProject(harness);
    const outputFile = join(createTemporaryDirectory(), "trace.json");
    expect(await runCli(["otel", "trace", file, "--project", root, "--out", outputFile])).toMatchObject({ code: 0 });
    const request = JSON.parse(readFileSync(outputFile, "utf8"));
    expect(request.resourceSpans[0].scopeSpans[0].schemaUrl).toBe(SCHEMA_URL);
    const spans = extractSpans(request);
    for (const { name, attributes, events = [] } of spans) {
      const isEvaluated = /\.(compaction|violation)$/.test(name);
      expect(events.map((event) => event.name)).toEqual(isEvaluated ? [EVALUATION] : []);
      for (const values of [attributes, ...events.map(decodeAttributes)]) assertAttributeTypes(values);
    }
    expect(spans.flatMap(({ events = [] }) => events).length).toBeGreaterThan(1);
    if (harness === "claude-code")
      expect(spans.findLast(({ name }) => name.startsWith("chat")).attributes).toMatchObject({
        "gen_ai.response.model": "claude-test",
        "gen_ai.response.finish_reasons": ["end_turn"],
      });
    expect(JSON.stringify(request)).not.toContain(SECRET);
  });

  test("hooks export the GenAI metrics, and count a repeated finding once", async () => {
    const collector = await startCollector();
    const settings = resolveExportSettings({ CG_HOME: createTemporaryDirectory(), CG_OTLP_ENDPOINT: collector.url });
    const findings = await collectScenarioFindings();
    for (const _ of [1, 2]) spoolFindings(findings, { sessionId: "s", harness: "claude-code", turn: 1 }, settings);
    await flushSpool(settings);
    const [{ schemaUrl, metrics }] = JSON.parse(collector.bodies.findLast((body) => body.includes("resourceMetrics")))
      .resourceMetrics[0].scopeMetrics;
    expect(schemaUrl).toBe(SCHEMA_URL);
    for (const { name, unit, sum, histogram } of metrics.filter(({ name }) => isGenAiName(name)))
      for (const point of (sum ?? histogram).dataPoints)
        assertMetric(name, unit, point.explicitBounds, decodeAttributes(point));
    const callCount = findings.filter(({ type }) => type === "chat").length;
    const [point] = metrics.find(({ name }) => name.endsWith("operation.input_tokens")).histogram.dataPoints;
    expect(point).toMatchObject({ count: callCount, sum: callCount * 1010 });
    expect(point.bucketCounts[point.explicitBounds.indexOf(1024)]).toBe(callCount);
    expect(collector.spans.find(({ name }) => name.endsWith("compaction")).events).toMatchObject([
      { name: EVALUATION },
    ]);
  });
});

describe("the guard", () => {
  const createMessage = (role, content) => ({ role, content });
  const sendMessages = (guard, messages) => {
    const call = guard.beforeModel({ messages });
    call.send(() => call.end({ text: "Done." }));
  };

  async function runCompactedConversation(options) {
    const guard = createGuard({
      ...options,
      constraints: [{ id: "no-rm", text: "Never delete.", check: { tool: "rm" } }],
    });
    const summary = [createMessage("user", "Summary of the earlier conversation: the user wants a parser.")];
    const histories = [
      [createMessage("user", `Fix the parser. Never mention ${SECRET}.`)],
      summary,
      [...summary, createMessage("assistant", "Done."), createMessage("user", "Go on.")],
    ];
    for (const messages of histories) await guard.run({ conversationId: "c" }, () => sendMessages(guard, messages));
    await guard.run({ conversationId: "c" }, () => guard.runTool({ name: "rm", input: {} }, () => "ok"));
  }

  test("every call after a compaction is marked, and no content is exported by default", async () => {
    const { providers, getSpans } = createProviders();
    await runCompactedConversation(providers);
    const marks = getSpans("chat").map(({ attributes }) => attributes["gen_ai.conversation.compacted"]);
    expect(marks).toEqual([undefined, true, true]);
    expect(JSON.stringify(getSpans().map(({ attributes, events }) => [attributes, events]))).not.toMatch(/parser|zq7/);
  });

  test.each([
    ["SDK 3", (provider) => logs.setGlobalLoggerProvider(provider)],
    ["SDK 2", (provider) => vi.stubGlobal(Symbol.for("io.opentelemetry.js.api.logs"), () => provider)],
  ])("an evaluation is a span event and a log record under the registration of %s", async (_, registerProvider) => {
    const emit = vi.fn();
    const getLogger = vi.fn(() => ({ emit }));
    // An earlier test file in this worker may have registered a provider.
    logs.disable();
    registerProvider({ getLogger });
    onTestFinished(() => {
      logs.disable();
      vi.unstubAllGlobals();
    });
    const { providers, getSpans } = createProviders();
    await runCompactedConversation(providers);
    const events = getSpans().flatMap((span) => span.events);
    expect(events).toMatchObject([
      {
        attributes: {
          "gen_ai.evaluation.name": "constraintguard.conformance",
          "gen_ai.evaluation.score.label": "fail",
        },
      },
      {
        attributes: { "gen_ai.evaluation.name": "constraintguard.violation", "constraintguard.constraint.id": "no-rm" },
      },
    ]);
    expect(emit.mock.calls).toMatchObject(events.map(({ attributes }) => [{ eventName: EVALUATION, attributes }]));
    expect(getLogger.mock.calls[0][2]).toEqual({ schemaUrl: SCHEMA_URL });
  });

  test.each([
    [undefined, "true", true],
    [false, "true", false],
    [undefined, "NO_CONTENT", false],
  ])("captureMessageContent %s with the variable %s captures: %s", (captureMessageContent, variable, expected) => {
    vi.stubEnv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", variable);
    onTestFinished(() => void vi.unstubAllEnvs());
    const { providers, getSpans } = createProviders();
    sendMessages(createGuard({ ...providers, captureMessageContent }), [createMessage("user", "Hello.")]);
    expect("gen_ai.input.messages" in getSpans("chat")[0].attributes).toBe(expected);
  });

  test("a project file cannot turn on content capture", () => {
    const root = createTemporaryDirectory({ "constraintguard.json": { captureMessageContent: true } });
    expect(() => createGuard({ root, readProject: true })).toThrow("captureMessageContent");
  });

  test("captured messages are limited to the newest 32,000 bytes", () => {
    const { providers, getSpans } = createProviders();
    const messages = Array.from({ length: 200 }, (_, index) => createMessage("user", `${index} ${"界".repeat(5000)}`));
    sendMessages(createGuard({ ...providers, captureMessageContent: true }), messages);
    const captured = getSpans("chat")[0].attributes["gen_ai.input.messages"];
    expect(Buffer.byteLength(JSON.stringify(captured))).toBeLessThanOrEqual(32_000);
    expect(captured).toHaveLength(15);
    expect(captured.at(-1).parts[0].content).toMatch(/^199 界+…$/);
  });

  test.each(["tracerProvider", "meterProvider", "captureMessageContent"])("an invalid %s is rejected", (name) => {
    expect(() => createGuard({ [name]: "yes" })).toThrow(`options.${name} must be`);
  });
});
