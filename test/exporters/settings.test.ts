import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { resolveExportSettings } from "../../exporters/settings.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { startCollector } from "../support/collector.ts";
import { createScenarioProject, SECRET } from "../support/findings.ts";

const resolveSettings = (config: object | string | Uint8Array, env = {}, flags = {}) =>
  resolveExportSettings({ CG_HOME: createTemporaryDirectory({ "config.json": config }), ...env }, flags);

describe("settings", () => {
  test("a flag overrides the environment, and the environment overrides the config file", () => {
    const config = { endpoint: "http://127.0.0.1:1" };
    const otelEnv = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:2/otlp/" };
    const cgEnv = { ...otelEnv, CG_OTLP_ENDPOINT: "http://127.0.0.1:3/v1/traces" };
    const allSettings = [
      resolveSettings({}),
      resolveSettings(config),
      resolveSettings(config, otelEnv),
      resolveSettings(config, cgEnv),
      resolveSettings(config, cgEnv, { endpoint: "http://127.0.0.1:4" }),
      resolveSettings(config, { OTEL_SDK_DISABLED: "true" }),
      resolveSettings(config, { OTEL_METRICS_EXPORTER: "none" }),
    ];
    expect(allSettings.map(({ metrics }) => metrics?.url.replace("http://127.0.0.1:", ""))).toEqual([
      undefined,
      "1/v1/metrics",
      "2/otlp/v1/metrics",
      "3/v1/metrics",
      "4/v1/metrics",
      undefined,
      undefined,
    ]);
  });

  test("configured headers are sent only to the configured endpoint", () => {
    const config = { endpoint: "http://127.0.0.1:1", headers: "key=abc" };
    expect(resolveSettings(config).traces.headers).toBe("key=abc");
    expect(resolveSettings(config, { CG_OTLP_ENDPOINT: "http://127.0.0.1:2" }).traces.headers).toBe("");
  });

  test("configured content capture is disabled when a variable overrides the endpoint", () => {
    const config = { endpoint: "http://127.0.0.1:1", content: true };
    const redirectedSettings = resolveSettings(config, { CG_OTLP_ENDPOINT: "http://127.0.0.1:2" });
    expect([resolveSettings(config).content, redirectedSettings.content, redirectedSettings.ruleText]).toEqual([
      true,
      false,
      false,
    ]);
  });

  test("a config file can contain comments and be encoded as UTF-16", () => {
    const text = '\ufeff{\r\n// mine\r\n"content": true}';
    expect([resolveSettings(text).content, resolveSettings(Buffer.from(text, "utf16le")).content]).toEqual([
      true,
      true,
    ]);
  });

  test.each([
    [{ endpoint: "localhost:4318" }, "must be a URL that starts with http://"],
    [{ content: "false" }, "content must be true or false"],
    [{ Endpoint: "http://127.0.0.1" }, 'unknown key "Endpoint"'],
    [{ headers: "Authorization: abc" }, "name=value"],
    [{ headers: "key=100%" }, "%25"],
    [{ version: 2 }, "newer constraintguard"],
    [[], "must contain a JSON object"],
    ['{"content": true x}', "config.json:1:18"],
  ])("the config %j is rejected with a specific error message", (config, message) => {
    expect(() => resolveSettings(config)).toThrow(message);
  });

  test("project files cannot change the endpoint or enable content capture", async () => {
    const [configuredCollector, otherCollector] = [await startCollector(), await startCollector()];
    const projectConfig = { endpoint: otherCollector.url, content: true };
    const cwd = createTemporaryDirectory({
      "config.json": projectConfig,
      ".constraintguard/config.json": projectConfig,
      ".salacia/config.json": projectConfig,
      ".env": `CG_OTLP_ENDPOINT=${otherCollector.url}\nOTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true\n`,
    });
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": { endpoint: configuredCollector.url } }) };
    expect((await runCli(["otel", "trace", createScenarioProject().file], { cwd, env })).code).toBe(0);
    expect([otherCollector.requests.length, configuredCollector.requests.length]).toEqual([0, 1]);
    expect(configuredCollector.bodies.join()).not.toContain(SECRET);
  });
});

describe("cg config", () => {
  test("stores settings with owner-only permissions, applies them, and never prints a credential", async () => {
    const mockCollector = await startCollector();
    const env = { CG_HOME: createTemporaryDirectory() };
    const results = [
      await runCli(["config", "set", "endpoint", `${mockCollector.url}?key=${SECRET}`], { env }),
      await runCli(["config", "set", "headers", "-"], { env, input: `authorization=Bearer ${SECRET}\n` }),
      await runCli(["config", "set", "ruleText", "on"], { env }),
      await runCli(["config", "set", "serviceName", "team"], { env }),
      await runCli(["config", "unset", "serviceName"], { env }),
      await runCli(["config", "get", "headers"], { env }),
      await runCli(["config"], { env }),
      await runCli(["config", "--json"], { env }),
    ];
    expect(results.map(({ code }) => code)).toEqual(Array(8).fill(0));
    expect(JSON.stringify(results)).not.toContain(SECRET);
    const file = join(env.CG_HOME, "config.json");
    const expectedOutput = { file, endpoint: mockCollector.url, headers: "authorization=***", ruleText: true };
    expect(JSON.parse(results.at(-1).stdout)).toEqual(expectedOutput);
    expect(statSync(file).mode & 0o077).toBe(0);

    await runCli(["otel", "trace", createScenarioProject().file], { env });
    expect(mockCollector.requests).toMatchObject([
      { path: `/v1/traces?key=${SECRET}`, headers: { authorization: `Bearer ${SECRET}` } },
    ]);
    expect(mockCollector.bodies.join()).toContain("Never edit anything in legacy/");
  });

  test.each([
    ["{ broken", ["content", "true"]],
    ["{}", ["endpoint", "ftp://127.0.0.1"]],
    ["{}", ["content", "maybe"]],
    ["{}", ["color", "red"]],
  ])("fails and does not modify the config %j when setting %j", async (text, args) => {
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": text }) };
    expect((await runCli(["config", "set", ...args], { env })).code).toBe(1);
    expect(readFileSync(join(env.CG_HOME, "config.json"), "utf8")).toBe(text);
  });

  test("reports that a resource attribute overrides the stored service name", async () => {
    const env = { OTEL_RESOURCE_ATTRIBUTES: "service.name=shop" };
    expect((await runCli(["config", "set", "serviceName", "team"], { env })).stderr).toContain("overrides serviceName");
  });

  test("can unset an invalid value", async () => {
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": { endpoint: "localhost" } }) };
    expect((await runCli(["config", "unset", "endpoint"], { env })).code).toBe(0);
  });
});
