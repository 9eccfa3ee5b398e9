import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { flushSpool } from "../../exporters/spool/flush.ts";
import { spoolFindings } from "../../exporters/spool/writer.ts";
import {
  createTemporaryDirectory,
  executable,
  runCli,
  sharedDataDirectory,
  skipSharedDataTests,
} from "../support/cli.ts";
import { extractSpans, findFreePort, startCollector } from "../support/collector.ts";
import { collectScenarioFindings, createScenarioProject, SECRET, steps } from "../support/findings.ts";
import { createTranscript, harnesses } from "../support/transcripts.ts";

const convertToMilliseconds = (nanoseconds) => Number(BigInt(nanoseconds) / 1_000_000n);
const getSpanIds = (spans) => spans.map((span) => span.traceId + span.spanId);
const filterSpansByPrefix = (spans, namePrefix) => spans.filter((span) => span.name.startsWith(namePrefix));

async function createTraceFixture() {
  const mockCollector = await startCollector();
  const env = { CG_HOME: createTemporaryDirectory() };
  const runTraceCommand = (...args: string[]) =>
    runCli(["otel", "trace", ...args, "--endpoint", mockCollector.url], { env });
  return { mockCollector, env, runTraceCommand };
}

async function exportToFile(file: string, name = "out.json") {
  const out = join(createTemporaryDirectory(), name);
  expect(await runCli(["otel", "trace", file, "--out", out])).toMatchObject({ code: 0, stdout: "" });
  return readFileSync(out, "utf8");
}

/**
 * Writes a transcript with 2,401 spans, which need several requests and exceed the in-memory buffer, and returns its
 * path.
 */
function writeLongTranscript() {
  const calls = Array.from({ length: 1200 }, (_, index) => ({ shell: `echo 界${index}`, result: `${index}` }));
  return join(
    createTemporaryDirectory({ "long.jsonl": createTranscript("claude-code", [{ prompt: "Count." }, ...calls]) }),
    "long.jsonl",
  );
}

describe("exported spans", () => {
  test.each(harnesses)(
    "a %s session is exported as one trace per turn, with the original timestamps and without content",
    async (harness) => {
      const { mockCollector, env, runTraceCommand } = await createTraceFixture();
      const { code, stdout } = await runTraceCommand(createScenarioProject(harness).file);
      const { spans } = mockCollector;
      expect([code, stdout]).toEqual([
        0,
        `Sent ${spans.length} spans of 1 session to ${mockCollector.url}/v1/traces.\n`,
      ]);
      expect(spans.flatMap((span) => (span.parentSpanId ? [] : span.name))).toEqual(["invoke_agent", "invoke_agent"]);
      for (const name of ["compaction", "constraint.violation", "budget.waste", "scope.drift"]) {
        expect(filterSpansByPrefix(spans, `constraintguard.${name}`), name).not.toEqual([]);
      }
      for (const span of spans) {
        expect(span.traceId + span.spanId).toMatch(/^[0-9a-f]{48}$/);
        if (span.parentSpanId) expect(getSpanIds(spans)).toContain(span.traceId + span.parentSpanId);
        expect(new Date(convertToMilliseconds(span.startTimeUnixNano)).toISOString()).toMatch(/^2026-01-01T00:00/);
        expect(convertToMilliseconds(span.endTimeUnixNano)).toBeGreaterThanOrEqual(
          convertToMilliseconds(span.startTimeUnixNano),
        );
        expect(span.attributes).toMatchObject({
          "gen_ai.conversation.id": "story",
          "constraintguard.harness": harness,
        });
      }
      expect(mockCollector.bodies.join()).not.toMatch(new RegExp(`${SECRET}|/tmp/|never-edit`));
      expect(readdirSync(env.CG_HOME, { recursive: true }).join()).not.toContain("story");
    },
  );

  test("a violation is an error that links to the compaction which lost its rule", async () => {
    const spans = extractSpans(JSON.parse(await exportToFile(createScenarioProject().file)));
    const [violation] = filterSpansByPrefix(spans, "constraintguard.constraint.violation");
    expect(violation).toMatchObject({
      status: { code: 2 },
      attributes: { "constraintguard.constraint.verdict": "dropped" },
    });
    expect(getSpanIds(violation.links)).toEqual(getSpanIds(filterSpansByPrefix(spans, "constraintguard.compaction")));
  });

  test("--shift-to-now ends the session now and keeps its durations", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    const { file } = createScenarioProject();
    const startTime = Date.now();
    await runTraceCommand(file, "--shift-to-now");
    const endTime = Math.max(...mockCollector.spans.map((span) => convertToMilliseconds(span.endTimeUnixNano)));
    expect(endTime >= startTime && endTime <= Date.now()).toBe(true);
    const getDurations = (spans) =>
      spans.map((span) => convertToMilliseconds(span.endTimeUnixNano) - convertToMilliseconds(span.startTimeUnixNano));
    expect(getDurations(mockCollector.spans)).toEqual(getDurations(extractSpans(JSON.parse(await exportToFile(file)))));
  });

  test("--out writes the spans that a collector receives, as one JSON document or as JSON Lines", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    const file = writeLongTranscript();
    await runTraceCommand(file);
    expect(new Set(getSpanIds(mockCollector.spans)).size).toBe(2401);
    expect(extractSpans(JSON.parse(await exportToFile(file)))).toEqual(mockCollector.spans);
    const lines = (await exportToFile(file, "out.jsonl")).trimEnd().split("\n");
    expect(lines).toHaveLength(mockCollector.requests.length);
    expect(lines.flatMap((line) => extractSpans(JSON.parse(line)))).toEqual(mockCollector.spans);
  });

  test("the OTEL_* variables configure the service, headers, compression and content", async () => {
    const mockCollector = await startCollector();
    const env = {
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: `${mockCollector.url}/own/path`,
      OTEL_EXPORTER_OTLP_HEADERS: "authorization=Bearer%20abc=",
      OTEL_EXPORTER_OTLP_COMPRESSION: "gzip",
      OTEL_SERVICE_NAME: "team",
      OTEL_RESOURCE_ATTRIBUTES: "deployment.environment.name=ci",
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    };
    await runCli(["otel", "trace", createScenarioProject().file], { env });
    expect(mockCollector.requests).toMatchObject([
      { path: "/own/path", headers: { authorization: "Bearer abc=", "content-encoding": "gzip" } },
    ]);
    expect(mockCollector.spans[0].resource).toMatchObject({
      "service.name": "team",
      "deployment.environment.name": "ci",
    });
    expect(mockCollector.bodies.join()).toContain(SECRET);
  });

  test.skipIf(skipSharedDataTests)(
    "the public transcripts produce spans with distinct ids, parents and no absolute path",
    { tags: ["integration"] },
    async () => {
      const spans = extractSpans(JSON.parse(await exportToFile(join(sharedDataDirectory, "public/transcripts"))));
      const ids = new Set(getSpanIds(spans));
      expect(ids.size).toBe(spans.length);
      expect(spans.filter((span) => span.parentSpanId && !ids.has(span.traceId + span.parentSpanId))).toEqual([]);
      const values = spans.flatMap(({ attributes }) => Object.values(attributes).flat());
      expect(values.length).toBeGreaterThan(10_000);
      expect(values.filter((value) => /^[/~]|\/(home|Users)\//.test(String(value)))).toEqual([]);
    },
  );
});

describe("deduplication", () => {
  test("a span is sent again only with --resend or to a different endpoint", async () => {
    const { mockCollector, env, runTraceCommand } = await createTraceFixture();
    const { file } = createScenarioProject();
    await runTraceCommand(file);
    const firstSpanIds = getSpanIds(mockCollector.spans);
    expect(JSON.parse((await runTraceCommand(file, "--json")).stdout)).toMatchObject({
      sent: 0,
      already_sent: firstSpanIds.length,
    });
    await runTraceCommand(file, "--resend");
    expect(getSpanIds(mockCollector.spans)).toEqual([...firstSpanIds, ...firstSpanIds]);
    const otherCollector = await startCollector();
    await runCli(["otel", "trace", file, "--endpoint", otherCollector.url], { env });
    expect(getSpanIds(otherCollector.spans)).toEqual(firstSpanIds);
  });

  test("a transcript that has grown within a turn sends only the new spans", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    const { file, text } = createScenarioProject();
    const allSpans = extractSpans(JSON.parse(await exportToFile(file)));
    writeFileSync(file, text.split("\n").slice(0, -5).join("\n"));
    await runTraceCommand(file);
    expect(mockCollector.spans.length).toBeLessThan(allSpans.length);
    writeFileSync(file, text);
    await runTraceCommand(file);
    expect(getSpanIds(mockCollector.spans).sort()).toEqual(getSpanIds(allSpans).sort());
  });

  test("a turn that hooks have exported is skipped", async () => {
    const { mockCollector, env, runTraceCommand } = await createTraceFixture();
    const settings = resolveExportSettings({ ...env, CG_OTLP_ENDPOINT: mockCollector.url });
    const secondTurnFindings = (await collectScenarioFindings()).filter(({ turn }) => turn === 2);
    spoolFindings(secondTurnFindings, { sessionId: "story", harness: "claude-code", turn: 2 }, settings);
    await flushSpool(settings);
    await runTraceCommand(createScenarioProject().file);
    expect(
      filterSpansByPrefix(mockCollector.spans, "invoke_agent").map((span) => span.attributes["constraintguard.turn"]),
    ).toEqual([2, 1]);
    expect(filterSpansByPrefix(mockCollector.spans, "chat")).toHaveLength(
      steps.filter((step) => !step.prompt && !step.compact && !step.ruleFile).length,
    );
  });

  test("a rerun after a failed request sends no duplicates", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    const file = writeLongTranscript();
    mockCollector.interceptRequest = (response) =>
      mockCollector.requests.length === 3 && Boolean(response.writeHead(500).end("disk full"));
    const failedResult = await runTraceCommand(file);
    expect([failedResult.code, failedResult.stderr]).toEqual([
      1,
      `error: cannot export to ${mockCollector.url}/v1/traces: HTTP 500: disk full\n`,
    ]);
    await runTraceCommand(file);
    expect([mockCollector.spans.length, new Set(getSpanIds(mockCollector.spans)).size]).toEqual([2401, 2401]);
  });

  test("SIGINT during a request causes no duplicates and does not modify the existing output file", async () => {
    const { mockCollector, env, runTraceCommand } = await createTraceFixture();
    const file = writeLongTranscript();
    const out = createTemporaryDirectory({ "out.json": "old" });
    const args = [executable, "otel", "trace", file, "--endpoint", mockCollector.url, "--out", join(out, "out.json")];
    const child = spawn(process.execPath, args, { env });
    mockCollector.interceptRequest = () => mockCollector.requests.length === 2 && !child.kill("SIGINT");
    expect(await once(child, "exit")).toEqual([130, null]);
    expect([readdirSync(out), readFileSync(join(out, "out.json"), "utf8")]).toEqual([["out.json"], "old"]);
    expect((await runTraceCommand(file)).code).toBe(0);
    expect([mockCollector.spans.length, new Set(getSpanIds(mockCollector.spans)).size]).toEqual([2401, 2401]);
  });
});

describe("errors", () => {
  test("the error for an unreachable collector contains its URL without the password", async () => {
    const hostAndPort = `127.0.0.1:${await findFreePort()}`;
    const { code, stderr } = await runCli([
      "otel",
      "trace",
      createScenarioProject().file,
      "--endpoint",
      `http://me:${SECRET}@${hostAndPort}`,
    ]);
    expect(code).toBe(1);
    expect(stderr).toContain(`http://${hostAndPort}/v1/traces: connection refused`);
    expect(stderr).not.toContain(SECRET);
  });

  test("a 429 response is retried after its Retry-After delay", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    mockCollector.interceptRequest = (response) =>
      mockCollector.requests.length === 1 && Boolean(response.writeHead(429, { "retry-after": "1" }).end());
    expect((await runTraceCommand(createScenarioProject().file)).code).toBe(0);
    expect(mockCollector.bodies).toHaveLength(1);
  });

  test("rejected spans fail the command", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    mockCollector.interceptRequest = (response) =>
      Boolean(response.end(`{"partialSuccess":{"rejectedSpans":"2","errorMessage":"too large"}}`));
    const { code, stderr } = await runTraceCommand(createScenarioProject().file);
    expect(code).toBe(1);
    expect(stderr).toMatch(/rejected 2 spans: too large\n$/);
  });

  test("an unreadable file is reported and skipped, and the others are sent", async () => {
    const { mockCollector, runTraceCommand } = await createTraceFixture();
    const { code, stderr } = await runTraceCommand(
      createTemporaryDirectory({ "session-a.jsonl": "not JSON\n", "b.jsonl": createScenarioProject().text }),
    );
    expect([code, filterSpansByPrefix(mockCollector.spans, "invoke_agent").length]).toEqual([1, 2]);
    expect(stderr).toMatch(/skipped .*session-a\.jsonl/);
  });

  test("--out never replaces a transcript", async () => {
    const { file, text } = createScenarioProject();
    expect((await runCli(["otel", "trace", "--out", file, createScenarioProject().file])).stderr).toContain(
      "is a transcript",
    );
    expect(readFileSync(file, "utf8")).toBe(text);
  });

  test("nothing is sent if the sent log in CG_HOME is not writable", async () => {
    const mockCollector = await startCollector();
    const env = { CG_HOME: createTemporaryDirectory({ state: "a regular file" }) };
    const { code, stderr } = await runCli(
      ["otel", "trace", createScenarioProject().file, "--endpoint", mockCollector.url],
      {
        env,
      },
    );
    expect([code, mockCollector.requests]).toEqual([1, []]);
    expect(stderr).toContain("Set CG_HOME");
  });

  test.skipIf(process.platform !== "linux")("a pipe that closes early is not reported as an error", () => {
    const script = 'set -o pipefail; "$0" "$1" otel trace "$2" --out /dev/stdout | head -c 16';
    const env = { PATH: process.env.PATH, CG_HOME: createTemporaryDirectory() };
    const result = spawnSync("bash", ["--norc", "-c", script, process.execPath, executable, writeLongTranscript()], {
      env,
      encoding: "utf8",
    });
    expect([result.status, result.stdout, result.stderr]).toEqual([0, '{"resourceSpans"', ""]);
  });

  test.skipIf(process.platform !== "linux")("ENOSPC is reported with the output path", async () => {
    expect(await runCli(["otel", "trace", createScenarioProject().file, "--out", "/dev/full"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("cannot write /dev/full (ENOSPC)"),
    });
  });
});
