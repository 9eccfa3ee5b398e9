import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parser } from "@grafana/lezer-traceql";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { generateFiles } from "../../dashboards/generator/files.ts";
import { getDataPoints, incrementCounter, METRIC_NAMES, recordFindingMetrics } from "../../src/telemetry/metrics.ts";
import { describeFinding } from "../../src/telemetry/spans.ts";
import { repositoryRoot } from "../support/cli.ts";
import { dashboard, getPanelQueries, getVariable, panels } from "../support/dashboard.ts";
import { collectScenarioFindings } from "../support/findings.ts";

const readRepositoryFile = (path: string) => readFileSync(join(repositoryRoot, path), "utf8");

/** Returns the scenario's findings, with the variants that it does not produce. */
async function collectAllFindings() {
  const findings = await collectScenarioFindings();
  const findFinding = (type: string) => findings.find((finding) => finding.type === type);
  const chat = findFinding("chat");
  return [
    ...findings,
    { ...chat, usd: 0.5, costs: [{ model: "priced", usd: 0.5 }] },
    { ...chat, type: "cache_miss", cause: "expired", tokens: 9000, usd: 0.1 },
    { ...findFinding("waste"), usd: 0.1 },
    { ...findFinding("drift"), task: "fix-login" },
  ];
}

function isValidTraceQl(query: string) {
  try {
    return Boolean(parser.configure({ strict: true }).parse(query));
  } catch {
    return false;
  }
}

test.each(Object.entries(generateFiles()))("%s is current; if not, run `npm run generate`", (path, content) => {
  expect(readRepositoryFile(path)).toBe(content);
});

test("every panel has an id, a description, a unit and a data source that is a variable", () => {
  const sources = dashboard.templating.list
    .filter(({ type }) => type === "datasource")
    .map(({ name }) => `\${${name}}`);
  const ids = [...new Set([...dashboard.panels, ...panels])].map(({ id }) => id);
  expect(new Set(ids).size).toBe(ids.length);
  expect(new Set(panels.map(({ title }) => title)).size).toBe(panels.length);
  for (const { description, fieldConfig, datasource, targets, gridPos } of panels.filter(
    ({ type }) => type !== "traces",
  )) {
    expect(description && fieldConfig.defaults.unit).toBeTruthy();
    expect(sources).toContain(datasource.uid);
    expect(targets).toMatchObject([{ refId: "A", datasource }]);
    expect(JSON.stringify(targets)).toMatch(/\$\{?service.*\$\{?harness/);
    expect(gridPos.x + gridPos.w).toBeLessThanOrEqual(24);
  }
});

test("the rows answer the questions in order", () => {
  const titles = dashboard.panels.filter(({ type }) => type === "row").map(({ title }) => title);
  expect(titles.join("\n")).toMatch(/^Which rule .* agent\?\nDid a loss .*\nWhat did waste .*\nWhich tasks drift/);
});

test.each([
  ["service", "service.name"],
  ["harness", "constraintguard.harness"],
])("the %s filter lists the values that exist only in Tempo", (name, tag) => {
  const sources = [...getVariable(name).query.matchAll(/\${(\w+):csv}/g)].map(([, source]) => getVariable(source));
  expect(sources).toMatchObject([
    { datasource: { type: "tempo" }, query: { type: 1, label: tag } },
    { datasource: { type: "prometheus" } },
  ]);
  // With an `allValue`, a source would interpolate as that value instead of its options.
  for (const source of sources) expect([source.current.value, source.allValue]).toEqual(["$__all", undefined]);

  const { datasources } = parse(readRepositoryFile("dashboards/stack/grafana-datasources.yaml"));
  const maxSearchHours = parse(readRepositoryFile("dashboards/stack/tempo.yaml")).query_frontend.search.max_duration;
  expect(`${datasources.find(({ type }) => type === "tempo").jsonData.timeRangeForTags / 3600}h`).toBe(maxSearchHours);
});

test("a TraceQL query takes a service name with regular expression characters in a raw string", () => {
  const service = String.raw`(api\.v2|c\+\+)`;
  for (const query of Object.values(getPanelQueries("tempo", { service }))) {
    expect(query).toContain(`resource.service.name =~ \`${service}\``);
    expect(isValidTraceQl(query), query).toBe(true);
  }
});

test("every TraceQL query parses with Grafana's grammar", () => {
  const documented = [...readRepositoryFile("docs/guides/jaeger-and-grafana.md").matchAll(/`(\{ .+?)`/g)].map(
    ([, query]) => query.replaceAll("\\|", "|"),
  );
  const queries = [...Object.values(getPanelQueries("tempo")), ...documented];
  expect(Math.min(queries.length - documented.length, documented.length)).toBeGreaterThan(5);
  expect(queries.filter((query) => !isValidTraceQl(query))).toEqual([]);
  expect(isValidTraceQl('{ name = "a" } | count_over_time( by')).toBe(false);
});

test("each TraceQL query names a span that is emitted, and only attributes that this span has", async () => {
  const context = { harness: "codex", conversationId: "story", content: true, ruleText: true };
  const spans = (await collectAllFindings()).map((finding) => describeFinding(finding, context));
  for (const query of Object.values(getPanelQueries("tempo"))) {
    const name = /^{ name = "(.+?)"/.exec(query)?.[1] ?? "chat";
    const emitted = spans
      .filter((span) => span.name.split(" ")[0] === name)
      .flatMap(({ attributes }) => Object.keys(attributes));
    // `LiveTelemetry` adds the agent's name to every span of a run.
    expect([...emitted, "gen_ai.agent.name"], query).toEqual(expect.arrayContaining(query.match(/(?<=span\.)[\w.]+/g)));
  }
});

test("every metric and label in the dashboard and the alerts is emitted", async () => {
  const totals = {};
  for (const finding of await collectAllFindings()) {
    const over = finding.type === "turn" ? { budget: { over_budget: true }, scope: { over_threshold: true } } : {};
    recordFindingMetrics({ ...finding, ...over }, "codex", totals);
  }
  incrementCounter(totals, "codex", "constraintguard.faults", 1, "model");
  const emitted = METRIC_NAMES.flatMap((name) =>
    getDataPoints(totals, name).flatMap(({ attributes }) => [`${name}_total`, ...Object.keys(attributes)]),
  ).map((name) => name.replaceAll(".", "_"));
  const used = new Set(
    (readRepositoryFile("dashboards/constraintguard.json") + readRepositoryFile("dashboards/alerts.yaml")).match(
      /(?:constraintguard|gen_ai)_\w+/g,
    ),
  );
  expect(used.size).toBeGreaterThan(15);
  expect([...used].filter((name) => !emitted.includes(name))).toEqual([]);
});

test("the Compose file pins its images, publishes on loopback and mounts files that exist", () => {
  const services = Object.values(parse(readRepositoryFile("dashboards/compose.yaml")).services);
  expect(services).toHaveLength(4);
  for (const { image, ports = [], volumes } of services) {
    expect(image).toMatch(/:v?\d+\.\d+\.\d+$/);
    for (const port of ports) expect(port).toMatch(/^127\.0\.0\.1:/);
    for (const [source] of volumes.map((volume) => volume.split(":")).filter(([path]) => path.startsWith("."))) {
      expect(existsSync(join(repositoryRoot, "dashboards", source)), source).toBe(true);
      expect(parse(readRepositoryFile(join("dashboards", source)))).toBeTypeOf("object");
    }
  }
});

test("the Compose file gives anonymous users the Viewer role, and keeps the login form", () => {
  const { environment } = parse(readRepositoryFile("dashboards/compose.yaml")).services.grafana;
  expect(environment).toMatchObject({ GF_AUTH_ANONYMOUS_ENABLED: "true", GF_AUTH_ANONYMOUS_ORG_ROLE: "Viewer" });
  expect(environment).not.toHaveProperty("GF_AUTH_DISABLE_LOGIN_FORM");
});
