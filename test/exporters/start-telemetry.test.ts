import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { agentProgram, startMetricsAgent } from "../support/backends.ts";
import { compileCacheEnv, createTemporaryDirectory } from "../support/cli.ts";
import { extractSpans, findFreePort, startCollector } from "../support/collector.ts";
import { SECRET } from "../support/findings.ts";

function runAgentProcess(options: object, env: object = {}, exitMode = "") {
  const homeDirectory = createTemporaryDirectory();
  const args = [agentProgram, JSON.stringify(options), exitMode, SECRET];
  return promisify(execFile)(process.execPath, args, {
    cwd: homeDirectory,
    env: { CG_HOME: homeDirectory, ...compileCacheEnv, ...env },
  });
}

test.each(["", "shutdown", "flush"])(
  "spans and metrics are exported once, without content (exit mode: %j)",
  async (exitMode) => {
    const mockCollector = await startCollector();
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: mockCollector.url,
      OTEL_SERVICE_NAME: "shop",
      OTEL_EXPORTER_OTLP_HEADERS: "key=k",
    };
    expect(await runAgentProcess({}, env, exitMode)).toEqual({ stdout: "", stderr: "" });
    expect(mockCollector.spans.filter(({ name }) => name === "chat scripted")).toHaveLength(3);
    expect(mockCollector.spans[0].resource["service.name"]).toBe("shop");
    expect(mockCollector.metrics.filter(({ name }) => name === "constraintguard.model.calls")).toMatchObject([
      { value: 3, temporality: 2, resource: { "service.instance.id": expect.any(String) } },
    ]);
    expect(
      mockCollector.requests
        .map(({ path, headers }) => `${path} ${headers.key}`)
        .sort()
        .reverse(),
    ).toEqual(["/v1/traces k", "/v1/metrics k"]);
    expect(mockCollector.bodies.join()).not.toMatch(new RegExp(`${SECRET}|/tmp/|agent\\.mjs|/bin/`));
  },
);

test("options override the environment, which can still select protobuf and disable a signal", async () => {
  const [optionCollector, envCollector] = [await startCollector(), await startCollector()];
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: envCollector.url,
    OTEL_SERVICE_NAME: "other",
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/protobuf",
    OTEL_METRICS_EXPORTER: "none",
  };
  await runAgentProcess({ endpoint: optionCollector.url, serviceName: "named-in-code" }, env);
  expect(optionCollector.requests).toMatchObject([
    { path: "/v1/traces", headers: { "content-type": "application/x-protobuf" } },
  ]);
  expect(optionCollector.bodies[0]).toContain("named-in-code");
  expect(envCollector.requests).toEqual([]);
});

test.each([{ OTEL_SDK_DISABLED: "true" }, { OTEL_TRACES_SAMPLER: "always_off" }])("%j sends no span", async (env) => {
  const mockCollector = await startCollector();
  await runAgentProcess({ endpoint: mockCollector.url }, env);
  expect(mockCollector.spans).toEqual([]);
});

test("OTEL_TRACES_EXPORTER selects a non-OTLP exporter of the SDK", async () => {
  const { stdout } = await runAgentProcess({}, { OTEL_TRACES_EXPORTER: "console", OTEL_METRICS_EXPORTER: "none" });
  expect(stdout).toContain("constraintguard.compaction");
});

test("the file option writes OTLP JSON Lines, and a second run appends to the file", async () => {
  const file = join(createTemporaryDirectory(), "new/traces.jsonl");
  await runAgentProcess({ file });
  await runAgentProcess({ file });
  const lines = readFileSync(file, "utf8").trimEnd().split("\n");
  const spans = lines.flatMap((line) => extractSpans(JSON.parse(line)));
  expect(spans.filter(({ name }) => name === "chat scripted")).toHaveLength(6);
});

test("an unreachable collector does not fail the application", async () => {
  const endpoint = `http://127.0.0.1:${await findFreePort()}`;
  expect(await runAgentProcess({ endpoint }, { OTEL_EXPORTER_OTLP_TIMEOUT: "300" }, "shutdown")).toEqual({
    stdout: "",
    stderr: "",
  });
});

test("shutdown exports metrics without waiting for the response to the trace request", async () => {
  const mockCollector = await startCollector();
  let traceRequestClosed = false;
  let metricsSentConcurrently = false;
  mockCollector.interceptRequest = (response, path) => {
    if (path === "/v1/metrics") metricsSentConcurrently ||= !traceRequestClosed;
    else response.on("close", () => (traceRequestClosed = true));
    return path === "/v1/traces";
  };
  await runAgentProcess({ endpoint: mockCollector.url }, { OTEL_EXPORTER_OTLP_TIMEOUT: "2000" }, "shutdown");
  expect([traceRequestClosed, metricsSentConcurrently]).toEqual([true, true]);
});

test.skipIf(process.platform !== "linux")(
  "the Prometheus endpoint listens only on the loopback interface",
  async () => {
    const port = await startMetricsAgent();
    const portSuffix = `:${port.toString(16).toUpperCase().padStart(4, "0")}`;
    const listenAddresses = readFileSync("/proc/net/tcp", "utf8").match(
      new RegExp(`\\w+(?=${portSuffix} \\S+ 0A)`, "g"),
    );
    expect(listenAddresses).toEqual(["0100007F"]);
    expect(await (await fetch(`http://127.0.0.1:${port}/metrics`)).text()).toMatch(
      /^constraintguard_model_calls_total{.*} 3$/m,
    );
  },
);
