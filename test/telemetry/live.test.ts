import { context, DiagLogLevel, diag, metrics, ROOT_CONTEXT, trace } from "@opentelemetry/api";
import { afterEach, expect, test, vi } from "vitest";
import { reportInternalError } from "../../src/telemetry/internal-errors.ts";
import { LiveTelemetry } from "../../src/telemetry/live.ts";
import { describeFinding } from "../../src/telemetry/spans.ts";
import { findThirdPartySpan } from "../../src/telemetry/third-party.ts";
import { collectScenarioFindings, createToolFinding, SECRET } from "../support/findings.ts";
import { createProviders } from "../support/providers.ts";

const settings = { harness: "custom", conversationId: "c", content: false, ruleText: false };

function registerProviders(extraProcessors = []) {
  const recording = createProviders(extraProcessors);
  trace.setGlobalTracerProvider(recording.providers.tracerProvider);
  metrics.setGlobalMeterProvider(recording.providers.meterProvider);
  return recording;
}

function replayFindings(findings, telemetry = new LiveTelemetry(settings)) {
  let turn = 0;
  for (const finding of findings) {
    if (finding.turn > turn) telemetry.startTurn();
    turn = finding.turn;
    if (finding.type === "chat") telemetry.recordFindings([finding], telemetry.startChat(finding));
    else if (finding.type === "tool") telemetry.recordFindings([finding], telemetry.startTool(finding.call));
    else telemetry.recordFindings([finding]);
  }
}

afterEach(() => {
  for (const api of [trace, metrics, context, diag]) api.disable();
});

test("live spans equal the output of describeFinding, with one trace per turn", async () => {
  const findings = await collectScenarioFindings();
  const { getSpans } = registerProviders();
  replayFindings(findings);
  const expected = findings.map((finding) => describeFinding(finding, settings));
  expect(getSpans().map(({ name, kind, attributes }) => ({ name, kind, attributes }))).toEqual(expected);
  expect(getSpans().map(({ status }) => status.code === 2)).toEqual(
    expected.map((span) => "error.type" in span.attributes),
  );
  expect(new Set(getSpans().map((span) => span.spanContext().traceId)).size).toBe(2);
  expect(getSpans().flatMap((span) => (span.parentSpanContext ? [] : span.name))).toEqual([
    "invoke_agent",
    "invoke_agent",
  ]);
});

test("a violation links to the compaction, in an earlier trace, that lost its rule", async () => {
  const { getSpans } = registerProviders();
  replayFindings(await collectScenarioFindings());
  const compaction = getSpans().find(({ name }) => name === "constraintguard.compaction");
  const violation = getSpans().find(({ name }) => name === "constraintguard.constraint.violation");
  expect(violation.links.map((link) => link.context)).toEqual([compaction.spanContext()]);
  expect(violation.spanContext().traceId).not.toBe(compaction.spanContext().traceId);
});

test("a provider that is registered late, or replaced, receives each subsequent finding once", async () => {
  const telemetry = new LiveTelemetry(settings);
  telemetry.recordFindings([createToolFinding(1)]);
  for (const callCount of [2, 3]) {
    const { getSpans, getMetricTotal } = registerProviders();
    telemetry.recordFindings(Array.from({ length: callCount }, (_, index) => createToolFinding(index)));
    expect([getSpans().length, await getMetricTotal("constraintguard.tool.calls")]).toEqual([callCount, callCount]);
    trace.disable();
    metrics.disable();
  }
});

test("a third-party span gets the guard attributes but no usage attributes, and is not ended", async () => {
  const chat = (await collectScenarioFindings()).find((finding) => finding.compacted);
  const { getSpans } = registerProviders();
  const thirdPartySpan = trace
    .getTracer("sdk")
    .startSpan("chat x", { attributes: { "gen_ai.operation.name": "chat" } });
  const activeContext = trace.setSpan(ROOT_CONTEXT, thirdPartySpan);
  const telemetry = new LiveTelemetry(settings);
  expect(findThirdPartySpan("tool", activeContext)).toBeUndefined();
  telemetry.recordFindings([chat], telemetry.startChat(chat, findThirdPartySpan("chat", activeContext)));
  expect(getSpans()).toEqual([]);
  expect(thirdPartySpan.attributes).toEqual({
    "gen_ai.operation.name": "chat",
    "constraintguard.cost.unpriced_models": ["claude-test"],
    "gen_ai.conversation.id": "c",
    "gen_ai.conversation.compacted": true,
    "constraintguard.harness": "custom",
  });
  expect(findThirdPartySpan("chat", telemetry.startChat(chat).context)).toBeUndefined();
});

test("an error from a span processor is caught and counted", async () => {
  const findings = await collectScenarioFindings();
  const throwError = () => {
    throw new Error("broken");
  };
  const { getMetricTotal } = registerProviders([{ onStart: throwError, onEnd: throwError }]);
  replayFindings(findings);
  expect(await getMetricTotal("constraintguard.faults")).toBeGreaterThanOrEqual(findings.length);
  expect(await getMetricTotal("constraintguard.turns")).toBe(2);
});

test("an internal error is logged without its message", () => {
  const logError = vi.fn();
  diag.setLogger({ error: logError }, DiagLogLevel.ERROR);
  reportInternalError("model", new TypeError(`cannot read ${SECRET}`));
  expect(logError.mock.calls).toEqual([["constraintguard: fault in model", "TypeError"]]);
});
