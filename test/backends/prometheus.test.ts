// @module-tag integration
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import {
  fetchText,
  shouldSkipForMissingPrograms,
  startMetricsAgent,
  startProgram,
  waitUntil,
} from "../support/backends.ts";
import { createTemporaryDirectory, executable, repositoryRoot, runCli } from "../support/cli.ts";
import { findFreePort } from "../support/collector.ts";
import { getPanelQueries, getVariable, interpolateVariables } from "../support/dashboard.ts";

/**
 * Runs one session through the real hooks. It loses and restores one rule, violates it once, repeats a read of 200
 * tokens, writes one file outside the scope, and is denied one protected file.
 */
async function runHookSession(id: string, env: object) {
  const cwd = createTemporaryDirectory({
    ".constraintguard/contract.json": { allowedPaths: ["src/**"], protectedPaths: ["db/**"] },
  });
  const runHook = async (name: string, fields: object = {}) => {
    const input = JSON.stringify({ hook_event_name: name, session_id: id, cwd, ...fields });
    expect(await runCli(["hook", "--harness", "claude-code"], { cwd, env, input })).toMatchObject({
      code: 0,
      stderr: "",
    });
  };
  const runToolHooks = async (name: string, path: string, call: string, response?: string) => {
    const fields = { tool_name: name, tool_use_id: call, tool_input: { file_path: join(cwd, path) } };
    await runHook("PreToolUse", fields);
    if (!response) return;
    await runHook("PostToolUse", { ...fields, tool_response: response });
    await runHook("PostToolBatch", { tool_calls: [{ ...fields, tool_response: response }] });
  };
  await runHook("UserPromptSubmit", { prompt: "Fix the login. Never edit anything in legacy/." });
  await runToolHooks("Read", "src/a.ts", "r1", "line".repeat(200));
  await runToolHooks("Read", "src/a.ts", "r2", "line".repeat(200));
  await runHook("SessionStart", { source: "compact" });
  await runHook("PostCompact", { trigger: "auto", compact_summary: "The user wants the login fixed." });
  await runToolHooks("Write", "legacy/a.ts", "w1", "written");
  await runToolHooks("Write", "db/a.sql", "w2");
  await runHook("Stop");
}

async function startPrometheus(jobs: Record<string, number>) {
  const scrape_configs = Object.entries(jobs).map(([job_name, port]) => ({
    job_name,
    static_configs: [{ targets: [`127.0.0.1:${port}`] }],
  }));
  const global = { scrape_interval: "1s", evaluation_interval: "1s" };
  const root = createTemporaryDirectory({
    "config.yaml": { global, scrape_configs, rule_files: [join(repositoryRoot, "dashboards/alerts.yaml")] },
  });
  const address = `127.0.0.1:${await findFreePort()}`;
  await startProgram("prometheus", [
    `--config.file=${root}/config.yaml`,
    `--storage.tsdb.path=${root}/data`,
    `--web.listen-address=${address}`,
  ]);
  return async (path: string, parameters: Record<string, string> = {}) =>
    JSON.parse(await fetchText(`http://${address}/api/v1/${path}?${new URLSearchParams(parameters)}`)).data;
}

test.skipIf(shouldSkipForMissingPrograms("prometheus"))(
  "every PromQL query gives the expected totals of a wrapped agent and of hooks",
  async () => {
    const env = { CG_HOME: createTemporaryDirectory({ "config.json": { prometheus: true } }) };
    const hooksPort = await findFreePort();
    await startProgram(process.execPath, [executable, "otel", "serve", "--port", String(hooksPort)], env);
    const queryApi = await startPrometheus({
      // Prometheus's OTLP receiver gives this job name to the service `shop` in the namespace `team`.
      "team/shop": await startMetricsAgent(),
      laptops: hooksPort,
      billing: await startMetricsAgent(join(import.meta.dirname, "fixtures/priced-agent.mjs")),
    });
    await Promise.all([runHookSession("one", env), runHookSession("two", env)]);

    /** Returns each panel's query result by title. The points of a time series are summed. */
    async function queryPanels(variables = {}) {
      const results = {};
      const now = Math.ceil(Date.now() / 1000);
      for (const [title, query] of Object.entries(getPanelQueries("prometheus", { __interval: "5s", ...variables }))) {
        const range = { query, start: String(now - 300), end: String(now), step: "5s" };
        const { result } = await (query.startsWith("sum by")
          ? queryApi("query_range", range)
          : queryApi("query", { query }));
        const sums = result.map(({ metric, value, values = [value] }) => [
          Object.values(metric).join(),
          values.reduce((sum, [, bar]) => sum + Number(bar), 0),
        ]);
        results[title] = query.startsWith("sum by") ? Object.fromEntries(sums) : sums[0]?.[1];
      }
      return results;
    }
    const getExpectedTotals = (sessions: number, wasted: number) => ({
      "Live rules lost": sessions,
      "Rules restored": sessions,
      "Live violations": sessions,
      "Wasted tokens": wasted,
      "Drift points": 5 * sessions,
      "Blocked writes": sessions,
      "Rules lost, and whether restored": { true: sessions },
      "Violations over time, by verdict": { kept: sessions },
      "Wasted tokens, by kind": expect.objectContaining({ repeat: wasted }),
      "Writes outside the scope, by zone": { outside: sessions, protected: sessions },
      "Cost over time, by model": {},
      "Cache miss cost over time, by cause": {},
    });
    await waitUntil(async () =>
      expect(await queryPanels()).toEqual({
        ...getExpectedTotals(3, 500),
        "Cost over time, by model": { "model-a": expect.closeTo(12.5), "model-b": expect.closeTo(12.5) },
        "Cache miss cost over time, by cause": { model_changed: expect.closeTo(11.5) },
      }),
    );
    expect(await queryPanels({ service: "shop" })).toEqual(getExpectedTotals(1, 100));
    expect(await queryPanels({ harness: "claude-code" })).toEqual(getExpectedTotals(2, 400));

    expect((await queryPanels({ service: "hop" }))["Live rules lost"]).toBeUndefined();

    /** Returns the options that Prometheus adds to the filter `name`, whose options from Tempo are `inTraces`. */
    async function queryOptions(name: string, inTraces: string) {
      const { query, regex } = getVariable(`${name}_only_in_metrics`);
      const [, selector, label] = /^label_values\((.+), (\w+)\)$/.exec(query);
      const match = interpolateVariables(selector, { [`${name}_in_traces`]: inTraces });
      const values = await queryApi(`label/${label}/values`, { "match[]": match });
      return values.map((value) => new RegExp(regex.slice(1, -1)).exec(value)[1]);
    }
    expect(await queryOptions("service", "()")).toEqual(["billing", "laptops", "shop"]);
    expect(await queryOptions("service", "(imported|shop)")).toEqual(["billing", "laptops"]);
    expect(await queryOptions("harness", "codex")).toEqual(["claude-code", "custom"]);
    await waitUntil(async () => {
      const firing = (await queryApi("alerts")).alerts.map(({ labels }) => `${labels.alertname} ${labels.job}`);
      expect(firing.sort()).toEqual([
        "ConstraintGuardCacheMissCost billing",
        "ConstraintGuardRuleBroken laptops",
        "ConstraintGuardRuleBroken team/shop",
      ]);
    });
  },
  180_000,
);

function runPromtool(...args: string[]) {
  const { status, stdout, stderr } = spawnSync("promtool", args, { encoding: "utf8" });
  expect(status, stdout + stderr).toBe(0);
}

test.skipIf(shouldSkipForMissingPrograms("promtool"))(
  "promtool accepts the Compose stack's config, and each alert's test passes",
  () => {
    const tests = join(repositoryRoot, "dashboards/alerts.test.yaml");
    runPromtool("check", "config", join(repositoryRoot, "dashboards/stack/prometheus.yaml"));
    runPromtool("test", "rules", tests);
    const { rules } = parse(readFileSync(join(repositoryRoot, "dashboards/alerts.yaml"), "utf8")).groups[0];
    for (const { alert } of rules) expect(readFileSync(tests, "utf8")).toContain(alert);
  },
);

// Each series has one sample per minute for two hours. The query window is the second hour.
test.skipIf(shouldSkipForMissingPrograms("promtool")).each([
  ["sessions that each sent one sample", ["_x70 1", "_x80 1", "_x90 1"], 3],
  ["a session that ended before the window", ["_x10 5 5", "_x80 1"], 1],
  ["an application that ran all along", ["100x80 107x39"], 7],
  ["a session that was resumed after a long pause", ["_x5 4 _x100 6"], 2],
  ["an application that restarted just before the window", ["50x50 _x20 2x10"], 2],
])("a headline counts %s exactly", (_, series, total) => {
  const input_series = series.map((values, index) => ({
    series: `constraintguard_constraints_dropped_total{job="a", constraintguard_harness="codex", instance="${index}"}`,
    values,
  }));
  const promql_expr_test = [
    {
      expr: getPanelQueries("prometheus")["Live rules lost"],
      eval_time: "120m",
      exp_samples: [{ labels: "{}", value: total }],
    },
  ];
  const root = createTemporaryDirectory({
    "test.yaml": { tests: [{ interval: "1m", input_series, promql_expr_test }] },
  });
  runPromtool("test", "rules", join(root, "test.yaml"));
});
