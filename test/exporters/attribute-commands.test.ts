import { expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { findFreePort, startCollector } from "../support/collector.ts";
import { SECRET } from "../support/findings.ts";

const createConstraintsBlock = (...lines: string[]) => `\`\`\`constraints\n${lines.join("\n")}\n\`\`\`\n`;
const files = {
  "before.md": createConstraintsBlock(
    "must [no-push]: Never push.",
    `must: Hide ${SECRET}.`,
    "should [short]: Be brief.",
  ),
  "after.md": createConstraintsBlock("should [short]: Be brief."),
  "reads.json": [
    { path: "a.ts", tokens: 50 },
    { path: "b.ts", tokens: 20, used: false },
    { path: `/srv/${SECRET}`, tokens: 30, used: false },
  ],
  ".constraintguard/contract.json": { allowedPaths: ["src/**"] },
};
const prefixAttributes = (prefix, values) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [`constraintguard.${prefix}.${name}`, value]));
const hashMatcher = expect.stringMatching(/^[0-9a-f]{12}$/);

const cases = [
  {
    name: "constraints",
    args: ["before.md"],
    printed: { count: 3, ids: ["no-push", `hide-${SECRET}`, "short"], "severity.must": 2, "severity.should": 1 },
    exported: { ids: ["no-push", hashMatcher, "short"] },
  },
  {
    name: "conformance",
    args: ["before.md", "after.md"],
    printed: { score: 1 / 3, total: 3, survived: 1, "dropped.count": 2, "dropped.ids": ["no-push", `hide-${SECRET}`] },
    exported: { "dropped.ids": ["no-push", hashMatcher] },
  },
  {
    name: "budget",
    args: ["reads.json", "--max-tokens", "99"],
    printed: {
      total_tokens: 100,
      file_count: 3,
      used_tokens: 50,
      unused_tokens: 50,
      utilization: 0.5,
      waste_ratio: 0.5,
      over_budget: true,
      "unused.count": 2,
      "unused.paths": ["b.ts", `/srv/${SECRET}`],
      "overages.caps": ["max_tokens"],
    },
    exported: { "unused.paths": ["b.ts", "[outside the project]"] },
  },
  {
    name: "scope",
    args: ["src/a.ts", "lib/b.ts", `/srv/${SECRET}`],
    printed: {
      drift_score: 10,
      over_threshold: false,
      "out_of_scope.count": 2,
      "out_of_scope.paths": ["lib/b.ts", `/srv/${SECRET}`],
      "blocked.count": 0,
    },
    exported: { "out_of_scope.paths": ["lib/b.ts", "[outside the project]"] },
  },
];

test.each(cases)("otel $name prints attributes, and with --export sends them without content", async (testCase) => {
  const { name, args, printed, exported } = testCase;
  const mockCollector = await startCollector();
  const options = { cwd: createTemporaryDirectory(files), env: { CG_OTLP_ENDPOINT: mockCollector.url } };
  const printResult = await runCli(["otel", name, ...args], options);
  expect([printResult.code, JSON.parse(printResult.stdout), mockCollector.requests]).toEqual([
    0,
    prefixAttributes(name, printed),
    [],
  ]);

  expect(await runCli(["otel", name, ...args, "--export"], options)).toMatchObject({
    code: 0,
    stdout: printResult.stdout,
  });
  expect(mockCollector.spans.map((span) => [span.name, span.attributes])).toEqual([
    [`constraintguard.${name}`, prefixAttributes(name, { ...printed, ...exported })],
  ]);
  expect(mockCollector.bodies.join()).not.toContain(SECRET);
});

test("the span uses the trace ID and parent span ID in TRACEPARENT", async () => {
  const mockCollector = await startCollector();
  const env = { TRACEPARENT: `00-${"a".repeat(32)}-${"b".repeat(16)}-01` };
  await runCli(["otel", "constraints", "before.md", "--endpoint", mockCollector.url], {
    cwd: createTemporaryDirectory(files),
    env,
  });
  expect(mockCollector.spans).toMatchObject([{ traceId: "a".repeat(32), parentSpanId: "b".repeat(16) }]);
});

test("a failed export exits with code 1 and reports the endpoint", async () => {
  const url = `http://127.0.0.1:${await findFreePort()}`;
  const options = { cwd: createTemporaryDirectory(files), env: { OTEL_EXPORTER_OTLP_TIMEOUT: "300" } };
  const result = await runCli(["otel", "budget", "reads.json", "--endpoint", url], options);
  expect(result).toMatchObject({ code: 1, stderr: expect.stringContaining(url) });
});

test("--help lists the options of a subcommand, and an unknown or missing subcommand exits with code 1", async () => {
  expect((await runCli(["otel", "trace", "--help"])).stdout).toContain("--shift-to-now");
  expect([(await runCli(["otel", "nothing"])).code, (await runCli(["otel"])).code]).toEqual([1, 1]);
});
