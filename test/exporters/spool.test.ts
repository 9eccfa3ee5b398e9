import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { probeCollector } from "../../exporters/otlp/http-client.ts";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { flushSpool, getSpoolStatus } from "../../exporters/spool/flush.ts";
import { readHookTotals, SpoolStore } from "../../exporters/spool/spool-store.ts";
import { getSpoolDirectory, spoolFindings, spoolInternalError } from "../../exporters/spool/writer.ts";
import { createTemporaryDirectory, executable, runCli } from "../support/cli.ts";
import { findFreePort, startCollector } from "../support/collector.ts";
import { collectScenarioFindings, createToolFinding, SECRET } from "../support/findings.ts";

const source = { sessionId: "s1", harness: "claude-code", turn: 1 };

function createSpoolFixture(url: string, extraEnv = {}) {
  const env = {
    CG_HOME: createTemporaryDirectory(),
    CG_OTLP_ENDPOINT: url,
    OTEL_EXPORTER_OTLP_TIMEOUT: "600000",
    ...extraEnv,
  };
  const settings = resolveExportSettings(env);
  const spoolToolFindings = (...indexes: number[]) =>
    spoolFindings(
      indexes.map((index) => createToolFinding(index)),
      source,
      settings,
    );
  return { env, settings, spoolToolFindings };
}

function listFilesRecursively(root: string) {
  return readdirSync(root, { recursive: true })
    .map((name) => join(root, name))
    .filter((path) => statSync(path).isFile());
}

const createTraceResponder =
  (status: number, body = "", headers = {}) =>
  (response, path) =>
    path === "/v1/traces" && Boolean(response.writeHead(status, headers).end(body));
const getToolCallIds = (mockCollector) =>
  mockCollector.spans.map(({ attributes }) => attributes["gen_ai.tool.call.id"]);
const getToolCallDataPoints = (mockCollector) =>
  mockCollector.metrics.filter(({ name }) => name === "constraintguard.tool.calls");

describe("spans", () => {
  test("findings from separate hooks form complete traces without duplicates", async () => {
    const mockCollector = await startCollector();
    const { settings } = createSpoolFixture(mockCollector.url);
    const findings = await collectScenarioFindings();
    for (const finding of [...findings, ...findings])
      spoolFindings([finding], { ...source, turn: finding.turn }, settings);
    expect(await flushSpool(settings)).toMatchObject({ sent: findings.length, waiting: 0, error: undefined });
    expect(await flushSpool(settings)).toMatchObject({ sent: 0 });
    const ids = new Set(mockCollector.spans.map((span) => span.traceId + span.spanId));
    expect(ids.size).toBe(findings.length);
    const references = mockCollector.spans.flatMap(({ traceId, parentSpanId, links = [] }) => [
      ...(parentSpanId ? [traceId + parentSpanId] : []),
      ...links.map((link) => link.traceId + link.spanId),
    ]);
    expect(references.length).toBeGreaterThan(findings.length - 2);
    expect(references.filter((id) => !ids.has(id))).toEqual([]);
  });

  test("a turn uses the trace ID of its first TRACEPARENT, regardless of later values", async () => {
    const mockCollector = await startCollector();
    const { settings } = createSpoolFixture(mockCollector.url);
    const createTraceparent = (digit) => `00-${digit.repeat(32)}-${digit.repeat(16)}-01`;
    const turn = (await collectScenarioFindings()).find(({ type }) => type === "turn");
    spoolFindings([createToolFinding(1)], { ...source, traceparent: createTraceparent("a") }, settings);
    await flushSpool(settings);
    spoolFindings([createToolFinding(2)], source, settings);
    spoolFindings(
      [turn, createToolFinding(3, 2)],
      { ...source, turn: 2, traceparent: createTraceparent("b") },
      settings,
    );
    spoolFindings([createToolFinding(4, 3)], { ...source, turn: 3, traceparent: "nonsense" }, settings);
    await flushSpool(settings);
    expect(mockCollector.spans.slice(0, 4).map(({ traceId }) => traceId)).toEqual(
      [..."aaab"].map((digit) => digit.repeat(32)),
    );
    expect(mockCollector.spans[2].parentSpanId).toBe("a".repeat(16));
    expect(mockCollector.spans[4].traceId).toMatch(/^[0-9a-f]{32}$/);
  });

  test("each collector receives only the sessions that configured it", async () => {
    const [firstCollector, secondCollector] = [await startCollector(), await startCollector()];
    const firstFixture = createSpoolFixture(firstCollector.url);
    const secondFixture = createSpoolFixture(secondCollector.url, { CG_HOME: firstFixture.env.CG_HOME });
    firstFixture.spoolToolFindings(1);
    secondFixture.spoolToolFindings(2);
    await flushSpool(secondFixture.settings);
    expect([getToolCallIds(firstCollector), getToolCallIds(secondCollector)]).toEqual([[], ["call-2"]]);
  });

  test("with no endpoint nothing is stored", async () => {
    const { env, settings, spoolToolFindings } = createSpoolFixture("");
    spoolToolFindings(1);
    await flushSpool(settings);
    expect(readdirSync(env.CG_HOME)).toEqual([]);
  });

  test("files have owner-only permissions, stay in the spool directory, and contain no content or credential", async () => {
    const url = `http://user:${SECRET}@127.0.0.1:${await findFreePort()}/?key=${SECRET}`;
    const { env, settings } = createSpoolFixture(url, { CG_OTLP_HEADERS: `authorization=${SECRET}` });
    const findings = await collectScenarioFindings();
    spoolFindings(findings, { ...source, sessionId: `../../../${SECRET}` }, settings);
    const { error } = await flushSpool(settings);
    spoolFindings(findings, source, settings);
    expect(error).toMatch(/127\.0\.0\.1.*refused/);
    expect(listFilesRecursively(env.CG_HOME)).toHaveLength(5);
    for (const file of listFilesRecursively(env.CG_HOME)) {
      expect(file.startsWith(getSpoolDirectory(settings))).toBe(true);
      expect(statSync(file).mode & 0o077).toBe(0);
      expect(file + readFileSync(file, "utf8") + error).not.toContain(SECRET);
    }
  });
});

describe("collector failures", () => {
  test("spans stay queued while the collector is unreachable, and are then sent once", async () => {
    const port = await findFreePort();
    const { settings, spoolToolFindings } = createSpoolFixture(`http://127.0.0.1:${port}`);
    await expect(probeCollector(settings.traces)).rejects.toThrow(`127.0.0.1:${port}`);
    spoolToolFindings(1, 2);
    expect(await flushSpool(settings)).toMatchObject({ sent: 0, waiting: 2 });
    spoolToolFindings(3);
    expect(getSpoolStatus(settings)).toMatchObject({ waiting: 3, error: expect.stringContaining("refused") });
    const mockCollector = await startCollector(port);
    await probeCollector(settings.traces);
    await flushSpool(settings);
    // Wait until the transport's retry of the refused request is due, to verify that it sends no duplicates.
    await new Promise((resolve) => setTimeout(resolve, 1500));
    expect(getToolCallIds(mockCollector)).toEqual(["call-1", "call-2", "call-3"]);
    expect(getSpoolStatus(settings)).toEqual({ waiting: 0, dropped: 0, error: undefined });
  });

  const streamEndlessResponse = (response) => {
    const timer = setInterval(() => response.write(" "), 100);
    return Boolean(response.on("close", () => clearInterval(timer)));
  };

  test.each([
    ["responds with 429", createTraceResponder(429, "", { "retry-after": "3600" })],
    ["responds with 503", createTraceResponder(503)],
    ["responds with 401", createTraceResponder(401, SECRET)],
    ["responds with HTML", createTraceResponder(200, "<!doctype html><title>Jaeger UI</title>")],
    ["never responds", () => true],
    ["never ends the response", streamEndlessResponse],
    ["closes the connection", (response) => Boolean(response.destroy())],
  ])("no span is lost if the collector %s", async (_, interceptor) => {
    const mockCollector = await startCollector();
    const { env, settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    mockCollector.interceptRequest = interceptor;
    spoolToolFindings(1);
    const result = await flushSpool(resolveExportSettings({ ...env, OTEL_EXPORTER_OTLP_TIMEOUT: "600" }));
    expect(result).toMatchObject({
      sent: 0,
      waiting: 1,
      dropped: 0,
      error: expect.stringContaining(mockCollector.url),
    });
    expect(result.error).not.toContain(SECRET);
    mockCollector.interceptRequest = undefined;
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_601_000 });
    onTestFinished(() => void vi.useRealTimers());
    await flushSpool(settings);
    expect(getToolCallIds(mockCollector)).toEqual(["call-1"]);
  });

  test.each([
    [
      "a partial success",
      createTraceResponder(200, '{"partialSuccess":{"rejectedSpans":"1"}}'),
      { sent: 1, dropped: 1 },
    ],
    ["400", createTraceResponder(400), { sent: 0, dropped: 2 }],
  ])("%s is counted and, as OTLP requires, not retried", async (_, interceptor, expected) => {
    const mockCollector = await startCollector();
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    mockCollector.interceptRequest = interceptor;
    spoolToolFindings(1, 2);
    expect(await flushSpool(settings)).toMatchObject({ ...expected, waiting: 0 });
    mockCollector.interceptRequest = undefined;
    spoolToolFindings(3);
    await flushSpool(settings);
    expect(getToolCallIds(mockCollector)).toEqual(["call-3"]);
  });

  test("a 404 response for metrics is not reported as an error", async () => {
    const mockCollector = await startCollector();
    mockCollector.interceptRequest = (response, path) =>
      path === "/v1/metrics" && Boolean(response.writeHead(404).end());
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    spoolToolFindings(1);
    expect(await flushSpool(settings)).toMatchObject({ sent: 1, error: undefined });
  });

  test("metrics are exported after a 404 response for spans", async () => {
    const mockCollector = await startCollector();
    mockCollector.interceptRequest = createTraceResponder(404);
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    spoolToolFindings(1);
    expect(await flushSpool(settings)).toMatchObject({ waiting: 1, error: expect.stringContaining("404") });
    expect(getToolCallDataPoints(mockCollector)).toHaveLength(1);
  });

  test("a full spool keeps the newest 32 MiB and counts the evicted spans", async () => {
    const { settings } = createSpoolFixture(`http://127.0.0.1:${await findFreePort()}`);
    const store = SpoolStore.createFromSettings(settings);
    const spans = [{ name: "x".repeat(2 ** 20), attributes: {} }];
    for (let index = 10; index < 50; index++) store.enqueueBatch(`0${index}`, { service: {}, spans });
    spoolFindings([createToolFinding(1)], source, settings);
    expect(await flushSpool(settings)).toMatchObject({ waiting: 32, dropped: 9 });
    expect(store.listQueuedFiles()[0].name).toMatch(/^waiting\/019/);
  });
});

describe("concurrency, crashes and disk errors", () => {
  test("each span is sent once when ten processes flush concurrently", { tags: ["stress"] }, async () => {
    const mockCollector = await startCollector();
    const { env, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    const flushes = Array.from({ length: 10 }, (_, index) => {
      spoolToolFindings(index);
      return runCli(["otel", "flush"], { env });
    });
    expect((await Promise.all(flushes)).map(({ code }) => code)).toEqual(Array(10).fill(0));
    expect(getToolCallIds(mockCollector).sort()).toEqual(Array.from({ length: 10 }, (_, index) => `call-${index}`));
    expect(getToolCallDataPoints(mockCollector).at(-1).value).toBe(10);
  });

  test("a killed flush loses no span, and its lock expires", async () => {
    const mockCollector = await startCollector();
    const { env, settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    spoolToolFindings(1);
    const child = spawn(process.execPath, [executable, "otel", "flush"], { env });
    mockCollector.interceptRequest = () => child.kill("SIGKILL");
    await once(child, "exit");
    mockCollector.interceptRequest = undefined;
    expect(await flushSpool(settings)).toMatchObject({ sent: 1, waiting: 0 });
    expect(getToolCallDataPoints(mockCollector).map(({ value }) => value)).toEqual([1]);
  });

  test("ENOSPC at any write neither loses nor duplicates a span", async () => {
    const mockCollector = await startCollector();
    const writeRecord = SpoolStore.prototype.writeRecord;
    onTestFinished(() => vi.restoreAllMocks());
    for (let allowedWriteCount = 0; allowedWriteCount < 5; allowedWriteCount++) {
      const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
      spoolToolFindings(2 * allowedWriteCount);
      let writeCount = 0;
      const writeSpy = vi.spyOn(SpoolStore.prototype, "writeRecord").mockImplementation(function (...args) {
        if (writeCount++ >= allowedWriteCount) throw Object.assign(new Error("no space"), { code: "ENOSPC" });
        writeRecord.apply(this, args);
      });
      expect((await flushSpool(settings)).error).toContain("ENOSPC");
      writeSpy.mockRestore();
      spoolToolFindings(2 * allowedWriteCount + 1);
      await flushSpool(settings);
      expect(getToolCallDataPoints(mockCollector).at(-1).value).toBe(2);
    }
    expect(getToolCallIds(mockCollector)).toEqual(Array.from({ length: 10 }, (_, index) => `call-${index}`));
  });

  test("a truncated file is skipped", async () => {
    const mockCollector = await startCollector();
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    spoolToolFindings(1);
    mkdirSync(join(getSpoolDirectory(settings), "waiting"));
    writeFileSync(join(getSpoolDirectory(settings), "new/0.json"), '{"version":1,"ite');
    writeFileSync(join(getSpoolDirectory(settings), "waiting/0_3_90.json"), "");
    expect(await flushSpool(settings)).toMatchObject({ sent: 1, waiting: 0, dropped: 3 });
  });
});

describe("totals", () => {
  test.each([
    ["cumulative", 2, [2, 3]],
    ["delta", 1, [2, 1]],
  ])("are %s, with one series per session", async (preference, temporality, values) => {
    const mockCollector = await startCollector();
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url, {
      OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: preference,
    });
    spoolToolFindings(1, 2);
    await flushSpool(settings);
    spoolToolFindings(2, 3);
    await flushSpool(settings);
    const [first, second] = getToolCallDataPoints(mockCollector);
    expect([first.value, second.value]).toEqual(values);
    expect(second).toMatchObject({ temporality, unit: "{call}", resource: { "service.instance.id": "s1" } });
    expect(second.startTimeUnixNano).toBe(preference === "delta" ? first.timeUnixNano : first.startTimeUnixNano);
  });

  test("are reset if the last export is older than the query range", async () => {
    const mockCollector = await startCollector();
    const { settings, spoolToolFindings } = createSpoolFixture(mockCollector.url);
    spoolToolFindings(1, 2);
    await flushSpool(settings);
    vi.setSystemTime(Date.now() + 8 * 86_400_000);
    onTestFinished(() => vi.useRealTimers());
    spoolToolFindings(3);
    await flushSpool(settings);
    expect(getToolCallDataPoints(mockCollector).map(({ value }) => value)).toEqual([2, 1]);
  });

  test("are stored for Prometheus without an endpoint, including internal errors", async () => {
    const { settings, spoolToolFindings } = createSpoolFixture("", {
      CG_HOME: createTemporaryDirectory({ "config.json": { prometheus: true } }),
    });
    spoolToolFindings(1, 2);
    spoolInternalError("journal", source, settings);
    expect(await flushSpool(settings)).toMatchObject({ sent: 0, waiting: 0 });
    expect(readHookTotals(settings.stateDirectory)).toEqual({
      "claude-code|constraintguard.tool.calls|ok": 2,
      "claude-code|constraintguard.faults|journal": 1,
      'claude-code|gen_ai.execute_tool.duration|0|{"gen_ai.tool.name":"Read"}': 2,
    });
  });
});
