import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { trace } from "@opentelemetry/api";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { listRejections } from "../../exporters/otlp/collector-state.ts";
import { createReadableSpan, createResource } from "../../exporters/otlp/encode.ts";
import { createOtlpSpanExporter } from "../../exporters/sdk/otlp-exporters.ts";
import { createLocalTelemetry } from "../../exporters/sdk/start-telemetry.ts";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { flushSpool } from "../../exporters/spool/flush.ts";
import { spoolFindings } from "../../exporters/spool/writer.ts";
import { STACK_RETENTION_DAYS } from "../../exporters/transcript/export-traces.ts";
import { agentProgram } from "../support/backends.ts";
import { compileCacheEnv, createTemporaryDirectory, repositoryRoot, runCli } from "../support/cli.ts";
import { delayResponses, startCollector } from "../support/collector.ts";
import { createScenarioProject, createToolFinding, SECRET } from "../support/findings.ts";

const TRACEPARENT = `00-${"a".repeat(32)}-${"b".repeat(16)}-01`;
const UNSAMPLED_TRACEPARENT = TRACEPARENT.replace(/01$/, "00");

function spoolAndFlush(env, index = 1) {
  const settings = resolveExportSettings(env);
  const traceContext = { traceparent: env.TRACEPARENT, tracestate: env.TRACESTATE };
  spoolFindings([createToolFinding(index)], { sessionId: "s1", harness: "codex", turn: 1, ...traceContext }, settings);
  return flushSpool(settings);
}

/** Each sender exports to `endpoint`, which takes precedence over the `OTEL_*` endpoints in `env`. */
const senders = {
  "cg otel trace": (env, endpoint?: string) =>
    runCli(["otel", "trace", createScenarioProject().file, ...(endpoint ? ["--endpoint", endpoint] : [])], { env }),
  "--export": (env, endpoint?: string) =>
    runCli(["otel", "constraints", "AGENTS.md", ...(endpoint ? ["--endpoint", endpoint] : ["--export"])], {
      env,
      cwd: createTemporaryDirectory({ "AGENTS.md": "- Never push to main.\n" }),
    }),
  spool: (env, endpoint?: string) => spoolAndFlush({ ...env, CG_OTLP_ENDPOINT: endpoint }),
  startTelemetry: (env, endpoint?: string) =>
    promisify(execFile)(process.execPath, [agentProgram, JSON.stringify({ endpoint })], {
      cwd: env.CG_HOME,
      env: { ...compileCacheEnv, ...env },
    }),
};

async function createFixture(extraEnv = {}, config = {}) {
  const collector = await startCollector();
  const CG_HOME = createTemporaryDirectory({ "config.json": config });
  return { collector, env: { CG_HOME, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, ...extraEnv } };
}

const createResponder =
  (status: number, body: string | Buffer = "", headers = {}) =>
  (response) =>
    Boolean(response.writeHead(status, headers).end(body));

function expectEachSpanOnce({ spans }) {
  expect(spans.length).toBeGreaterThan(0);
  expect(new Set(spans.map(({ spanId }) => spanId)).size).toBe(spans.length);
}

function defineSenderTests(senderName: string, runSender) {
  test("sends no setting of the ambient collector to another endpoint", async () => {
    const { collector, env } = await createFixture({
      OTEL_EXPORTER_OTLP_HEADERS: `key=${SECRET}`,
      OTEL_EXPORTER_OTLP_TRACES_HEADERS: `traces-key=${SECRET}`,
      OTEL_EXPORTER_OTLP_METRICS_HEADERS: `metrics-key=${SECRET}`,
      OTEL_EXPORTER_OTLP_CLIENT_KEY: "missing.pem",
      OTEL_EXPORTER_OTLP_PROTOCOL: "grpc",
    });
    const otherCollector = await startCollector();
    await runSender(env, otherCollector.url);
    expectEachSpanOnce(otherCollector);
    expect(JSON.stringify(otherCollector.requests)).not.toContain(SECRET);
    expect(collector.requests).toEqual([]);
  });

  test("does not follow a redirect", async () => {
    const { collector, env } = await createFixture({ OTEL_EXPORTER_OTLP_HEADERS: "key=k" });
    const otherCollector = await startCollector();
    collector.interceptRequest = createResponder(307, "", { location: `${otherCollector.url}/v1/traces` });
    await runSender(env);
    expect([collector.requests[0].headers.key, otherCollector.requests]).toEqual(["k", []]);
  });

  test("ignores the letter case of enum values, and prefers the service name of the environment", async () => {
    const { collector, env } = await createFixture(
      {
        OTEL_TRACES_EXPORTER: "OTLP",
        OTEL_EXPORTER_OTLP_PROTOCOL: "HTTP/PROTOBUF",
        OTEL_EXPORTER_OTLP_COMPRESSION: "GZIP",
        OTEL_METRICS_EXPORTER: "NONE",
        OTEL_RESOURCE_ATTRIBUTES: "team=a,service.name=from-environment",
      },
      { serviceName: "stored" },
    );
    await runSender(env);
    expect(collector.requests).toMatchObject([
      { headers: { "content-type": "application/x-protobuf", "content-encoding": "gzip" } },
    ]);
    expect(collector.bodies[0]).toContain("from-environment");
  });

  test.each([
    { OTEL_TRACES_EXPORTER: "NONE" },
    { OTEL_TRACES_EXPORTER: "Console" },
    { OTEL_TRACES_SAMPLER: "ALWAYS_OFF" },
  ])("sends no span with %j", async (variables) => {
    const { collector, env } = await createFixture(variables);
    const { stdout = "" } = await runSender(env);
    expect(collector.spans).toEqual([]);
    const shouldPrint = variables.OTEL_TRACES_EXPORTER === "Console" && senderName !== "spool";
    expect(stdout.includes("traceId")).toBe(shouldPrint);
  });

  test("obeys a Retry-After delay in later runs, for both signals", async () => {
    const { collector, env } = await createFixture();
    collector.interceptRequest = createResponder(429, "", { "retry-after": "120" });
    await runSender(env);
    const requestCount = collector.requests.length;
    await runSender(env);
    expect(requestCount).toBeGreaterThan(0);
    expect(collector.requests).toHaveLength(requestCount);
  });

  test("sends each span once to a collector that responds after the timeout", async () => {
    const { collector, env } = await createFixture({ OTEL_EXPORTER_OTLP_TIMEOUT: "700" });
    delayResponses(collector, 3000);
    await runSender(env);
    await runSender(env);
    expectEachSpanOnce(collector);
  });

  test("records a rejection with its message", async () => {
    const { collector, env } = await createFixture();
    collector.interceptRequest = createResponder(500, '{"message":"disk full"}');
    await runSender(env);
    const rejection = listRejections(resolveExportSettings(env).stateDirectory).find(
      ({ signal }) => signal === "traces",
    );
    expect(rejection.message).toBe("HTTP 500: disk full");
    expect(rejection.count).toBeGreaterThan(0);
  });
}

for (const [senderName, runSender] of Object.entries(senders)) {
  // Each test of `startTelemetry` starts an application that loads the whole OpenTelemetry SDK.
  const tags = senderName === "startTelemetry" ? ["integration"] : [];
  describe(senderName, { tags }, () => defineSenderTests(senderName, runSender));
}

describe.each(["--export", "spool"])("the trace context of %s", (senderName) => {
  test("includes TRACESTATE", async () => {
    const { collector, env } = await createFixture({ TRACEPARENT, TRACESTATE: "vendor=1,other=2" });
    await senders[senderName](env);
    expect(collector.spans).toMatchObject([{ traceId: "a".repeat(32), traceState: "vendor=1,other=2" }]);
  });

  test.each([
    [undefined, 0],
    ["always_on", 1],
  ])("with an unsampled parent and the sampler %s gives %i spans", async (OTEL_TRACES_SAMPLER, spanCount) => {
    const { collector, env } = await createFixture({ TRACEPARENT: UNSAMPLED_TRACEPARENT, OTEL_TRACES_SAMPLER });
    await senders[senderName](env);
    expect(collector.spans).toHaveLength(spanCount);
  });
});

describe("credentials", () => {
  const [first, second] = ["http://127.0.0.1:1", "http://127.0.0.1:2"];
  const credentials = { OTEL_EXPORTER_OTLP_HEADERS: "key=k", OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE: "client.pem" };

  test.each([
    ["no endpoint is set with them", {}, {}, first, [true, true]],
    ["the flag repeats their endpoint", {}, { OTEL_EXPORTER_OTLP_ENDPOINT: `${first}/` }, first, [true, true]],
    ["the flag names another path", {}, { OTEL_EXPORTER_OTLP_ENDPOINT: `${first}/a` }, `${first}/b`, [false, false]],
    ["their endpoint has no scheme", {}, { OTEL_EXPORTER_OTLP_ENDPOINT: "127.0.0.1:2" }, first, [false, false]],
    ["the flag overrides the stored endpoint", { endpoint: second }, {}, first, [false, false]],
    [
      "metrics go to the stored endpoint",
      { endpoint: second },
      { OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: first },
      undefined,
      [true, false],
    ],
  ])("for traces and metrics, if %s", (_, config, variables, endpoint, expected) => {
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": config }), ...credentials, ...variables };
    const { traces, metrics } = resolveExportSettings(env, { endpoint });
    expect([traces, metrics].map(({ headers }) => headers !== "")).toEqual(expected);
    expect([traces, metrics].map(({ tls }) => tls.cert !== undefined)).toEqual(expected);
  });

  test("CG_OTLP_HEADERS go only to CG_OTLP_ENDPOINT", () => {
    const env = { CG_HOME: createTemporaryDirectory(), CG_OTLP_ENDPOINT: first, CG_OTLP_HEADERS: "key=k" };
    const getHeaders = (endpoint) => resolveExportSettings(env, { endpoint }).traces.headers;
    expect([getHeaders(undefined), getHeaders(second)]).toEqual(["key=k", ""]);
  });

  test("stored headers are removed when the stored endpoint changes", async () => {
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": { endpoint: first, headers: "key=k" } }) };
    await runCli(["config", "set", "endpoint", `${first}/`], { env });
    expect(resolveExportSettings(env).traces.headers).toBe("key=k");
    expect((await runCli(["config", "set", "endpoint", second], { env })).stderr).toContain("removed the headers");
    expect(resolveExportSettings(env).traces.headers).toBe("");
  });
});

describe("rejections", () => {
  test("cg status and cg doctor show the count and the message, without control characters or credentials", async () => {
    const { collector, env } = await createFixture({ OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer ${SECRET}` });
    const errorMessage = `\u001b[2Jtenant ${SECRET}\nis over quota`;
    collector.interceptRequest = (response, path) =>
      path === "/v1/traces"
        ? createResponder(200, JSON.stringify({ partialSuccess: { rejectedSpans: "1", errorMessage } }))(response)
        : createResponder(400, "out of order")(response);
    await spoolAndFlush(env, 1);
    await spoolAndFlush(env, 2);
    for (const command of ["status", "doctor"]) {
      const { stdout } = await runCli([command], { env });
      expect(stdout).toMatch(/rejected 2 spans, .* UTC: tenant \*\*\* is over quota\n/);
      expect(stdout).toMatch(/rejected 4 metric data points, .* UTC: HTTP 400: out of order\n/);
    }
    const getCheckResults = async () =>
      JSON.parse((await runCli(["doctor", "--json"], { env })).stdout).checks.flatMap(({ name, ok }) =>
        name === "export" ? ok : [],
      );
    expect(await getCheckResults()).toEqual([false, false]);
    collector.interceptRequest = undefined;
    await spoolAndFlush(env, 3);
    expect(await getCheckResults()).toEqual([true, true]);
  });

  test.each([
    [
      "a protobuf status",
      createResponder(400, Buffer.from("\x08\x03\x12\x07invalid"), { "content-type": "application/x-protobuf" }),
      "HTTP 400: invalid",
    ],
    ["an HTML page", createResponder(413, "<html><title>Too Large</title></html>"), "HTTP 413: Too Large"],
    [
      "a partial success",
      createResponder(200, '{"partialSuccess":{"rejectedDataPoints":2,"errorMessage":"old"}}'),
      "old",
    ],
  ])("the message of %s is decoded", async (_, responder, message) => {
    const { collector, env } = await createFixture({ OTEL_TRACES_EXPORTER: "none" });
    collector.interceptRequest = responder;
    await spoolAndFlush(env);
    expect(listRejections(resolveExportSettings(env).stateDirectory)).toMatchObject([
      { signal: "metrics", count: 2, message },
    ]);
  });
});

test("the background exporter's response timeout outlasts a slow collector", async () => {
  const { collector, env } = await createFixture({ OTEL_EXPORTER_OTLP_TIMEOUT: "500", OTEL_METRICS_EXPORTER: "none" });
  delayResponses(collector, 800);
  const settings = resolveExportSettings(env);
  settings.traces.responseTimeoutMs = 60_000;
  spoolFindings([createToolFinding(1)], { sessionId: "s1", harness: "codex", turn: 1 }, settings);
  expect(await flushSpool(settings)).toMatchObject({ sent: 1, waiting: 0 });
});

test("an application sends the spans that a Retry-After date deferred once it has passed", async () => {
  const { collector, env } = await createFixture();
  collector.interceptRequest = createResponder(503, "", {
    "retry-after": new Date(Date.now() + 120_000).toUTCString(),
  });
  const exporter = createOtlpSpanExporter(resolveExportSettings(env).traces);
  const span = {
    name: "a",
    kind: 0,
    attributes: {},
    traceId: "a".repeat(32),
    spanId: "b".repeat(16),
    startTime: 1,
    time: 2,
  };
  await new Promise((resolve) => exporter.export([createReadableSpan(span, createResource({}))], resolve));
  collector.interceptRequest = undefined;
  await exporter.forceFlush();
  expect(collector.requests).toHaveLength(1);
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 121_000 });
  onTestFinished(() => void vi.useRealTimers());
  await exporter.shutdown();
  expect(collector.spans).toHaveLength(1);
});

test("createLocalTelemetry exports without registering a global provider", async () => {
  const { collector, env } = await createFixture();
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const telemetry = createLocalTelemetry();
  telemetry.tracerProvider.getTracer("test").startSpan("local").end();
  trace.getTracer("test").startSpan("global").end();
  await telemetry.shutdown();
  expect(collector.spans.map(({ name }) => name)).toEqual(["local"]);
});

describe("sessions older than the bundled stack's retention", () => {
  test("are reported, and --shift-to-now then sends them once, with new IDs", async () => {
    const { collector, env } = await createFixture();
    const { file } = createScenarioProject();
    writeFileSync(file, readFileSync(file, "utf8").replaceAll(/"\d{4}(-\d\d-\d\dT)/g, '"2020$1'));
    const runImport = (...flags) => runCli(["otel", "trace", file, ...flags], { env });
    expect((await runImport()).stderr).toMatch(/older than 90 days will not show.*--shift-to-now/);
    const spanCount = collector.spans.length;
    expect((await runImport("--shift-to-now")).stderr).toBe("");
    await runImport("--shift-to-now");
    await runImport();
    expect(collector.spans).toHaveLength(2 * spanCount);
    expectEachSpanOnce(collector);
    expect(Number(collector.spans.at(-1).endTimeUnixNano) / 1e6).toBeGreaterThan(Date.now() - 3_600_000);
  });

  test("the limit is that of tempo.yaml", () => {
    const tempoConfig = readFileSync(join(repositoryRoot, "dashboards/stack/tempo.yaml"), "utf8");
    expect(tempoConfig).toContain(`block_retention: ${24 * STACK_RETENTION_DAYS}h`);
  });
});
