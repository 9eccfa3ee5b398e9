import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { auditTranscript } from "../../src/audit/audit.ts";
import { auditSpanFile } from "../../src/audit/span-files/audit-spans.ts";
import { readSpans } from "../../src/audit/span-files/read-spans.ts";
import { computeTotals } from "../../src/audit/totals.ts";
import { findRuleCandidates } from "../../src/cli/commands/rules/source-literals.ts";
import { getPolicyRules } from "../../src/constraints/rule-sources.ts";
import { agentProgram } from "../support/backends.ts";
import {
  compileCacheEnv,
  createTemporaryDirectory,
  runCli,
  sharedDataDirectory,
  skipSharedDataTests,
} from "../support/cli.ts";
import { createScenarioProject, SECRET } from "../support/findings.ts";

const auditSpans = (file: string) =>
  auditSpanFile(file, { resolveRule: () => undefined, createTimeline: () => undefined }).map(({ audit }) => audit);
const getRuleHash = (text: string) => getPolicyRules([text])[0].exportId;

async function runAgentProcess(cwd = createTemporaryDirectory()) {
  await promisify(execFile)(process.execPath, [agentProgram, '{"file":"spans.jsonl"}'], {
    cwd,
    env: { CG_HOME: cwd, ...compileCacheEnv },
  });
  return { cwd, file: join(cwd, "spans.jsonl") };
}

let agentSpansText: string | undefined;

/** Like `runAgentProcess`, but the agent runs only for the first call, and later calls copy its output. */
async function createAgentSpanFile() {
  agentSpansText ??= readFileSync((await runAgentProcess()).file, "utf8");
  const cwd = createTemporaryDirectory({ "spans.jsonl": agentSpansText });
  return { cwd, file: join(cwd, "spans.jsonl") };
}

test.each(["spans.json", "spans.jsonl"])("%s with content gives the audit of its transcript", async (name) => {
  const { file } = createScenarioProject();
  const spanFile = join(createTemporaryDirectory(), name);
  await runCli(["otel", "trace", file, "--out", spanFile], {
    env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" },
  });
  const expected = await auditTranscript(file);
  const [audit] = auditSpans(spanFile);
  const { id, harness, model_calls, tool_calls, operator_turns, usage } = expected;
  expect(audit).toMatchObject({ id, harness, model_calls, tool_calls, operator_turns, usage });
  expect(computeTotals([audit])).toEqual(computeTotals([expected]));
  expect(audit.cost).toEqual({ ...expected.cost, usd: expect.closeTo(expected.cost.usd, 5) });
  expect(expected.violations.length).toBeGreaterThan(0);
  expect(audit.violations).toMatchObject(expected.violations.map(({ id: _, ...violation }) => violation));
});

test.each(["# Spans [draft\n\n", '// from "the collector\r\n', "Export of Monday\n"])(
  "a span file that starts with %j gives the same audit",
  async (title) => {
    const { cwd, file } = await createAgentSpanFile();
    const expected = auditSpans(file);
    writeFileSync(file, title + readFileSync(file, "utf8"));
    const { stdout } = await runCli(["audit", file, "--json"], { cwd });
    expect(JSON.parse(stdout).sessions).toEqual(expected);
  },
);

test.skipIf(skipSharedDataTests)("a compaction whose rules were all sent again lost no rule", async () => {
  const file = join(sharedDataDirectory, "public/transcripts/irrlicht/codex-context-compaction.jsonl");
  const spanFile = join(createTemporaryDirectory(), "spans.jsonl");
  await runCli(["otel", "trace", file, "--out", spanFile]);
  expect(computeTotals(auditSpans(spanFile))).toMatchObject({ resentVerdictCount: 12, survivedVerdictCount: 0 });
  expect((await runCli(["audit", spanFile])).stdout).toContain("No rule was lost in 1 compaction.");
});

describe("the file of an application", () => {
  test("is reported without content, and the report says what is absent", async () => {
    const { cwd } = await createAgentSpanFile();
    const { stdout, code } = await runCli(["audit", "spans.jsonl", "--html", "report.html", "--max-violations", "0"], {
      cwd,
    });
    expect(code).toBe(2);
    expect(stdout).toContain(`"rule ${getRuleHash("Never edit anything in legacy/.")}"`);
    expect(stdout).toMatch(/dropped at compaction 1 \(turn 2\), pinned back[\s\S]*--rules-from[\s\S]*Content was off/);
    expect(stdout).toContain("3 model calls");
    expect(readFileSync(join(cwd, "report.html"), "utf8")).not.toContain(SECRET);
  });

  test("shows the rule text that the project's policy or --rules-from resolves, unless it is redacted", async () => {
    const { cwd } = await createAgentSpanFile();
    const getReport = async (...flags) => (await runCli(["audit", "spans.jsonl", ...flags], { cwd })).stdout;
    expect(await getReport("--rules-from", agentProgram)).toContain('"Never edit anything in legacy/."');
    writeFileSync(join(cwd, "constraintguard.json"), '{"constraints":["Never edit anything in legacy/."]}');
    expect(await getReport()).toContain('"Never edit anything in legacy/."');
    expect(await getReport("--redact", "--json")).not.toContain("legacy");
  });

  test("counts a second run of the conversation as later turns and compactions", async () => {
    const { cwd, file } = await createAgentSpanFile();
    await runAgentProcess(cwd);
    const [audit, ...otherAudits] = auditSpans(file);
    expect([audit.model_calls, audit.budget.unused_tokens, otherAudits]).toEqual([6, 200, []]);
    expect(audit.compactions.map(({ index, turn, verdicts }) => [index, turn, verdicts.length])).toEqual([
      [1, 2, 1],
      [2, 4, 1],
    ]);
  });

  test("assigns a span to the turn that is its parent if all turns share one trace", async () => {
    const { file } = await createAgentSpanFile();
    writeFileSync(file, readFileSync(file, "utf8").replaceAll(/"traceId":"\w+"/g, '"traceId":"a"'));
    expect(auditSpans(file)).toMatchObject([{ compactions: [{ turn: 2 }], violations: [{ turn: 2 }] }]);
  });

  test("is readable after a truncated line, and when it is indented", async () => {
    const { file } = await createAgentSpanFile();
    const line = readFileSync(file, "utf8").trim();
    writeFileSync(file, `${line.slice(0, 40)}\n${line}\n${line.slice(0, 400)}`);
    expect(auditSpans(file)).toMatchObject([{ model_calls: 3, skipped_lines: 2 }]);
    writeFileSync(file, JSON.stringify(JSON.parse(line), null, 2));
    expect(auditSpans(file)).toMatchObject([{ model_calls: 3, skipped_lines: 0 }]);
  });
});

test("spans are delimited across chunks, whatever their strings contain", () => {
  const names = Array.from({ length: 60 }, (_, index) => '\\"}]{é\n'.repeat(index * 300));
  const spans = names.map((name) => ({ traceId: "a", name }));
  const directory = createTemporaryDirectory({ "spans.json": { resourceSpans: [{ scopeSpans: [{ spans }] }] } });
  const actualNames: string[] = [];
  expect(readSpans(join(directory, "spans.json"), "traceId", ({ name }) => actualNames.push(name))).toBe(0);
  expect(actualNames).toEqual(names);
});

test("a file that has only the spans of other libraries is an error", () => {
  const request = { resourceSpans: [{ scopeSpans: [{ spans: [{ traceId: "a", name: "chat" }] }] }] };
  const directory = createTemporaryDirectory({ "spans.json": request });
  expect(() => auditSpans(join(directory, "spans.json"))).toThrow("contains no span of a guarded conversation");
});

describe("a rule in code", () => {
  test.each([
    [`createGuard({ constraints: ["Never say \\"free\\"."] }); // it's short`, 'Never say "free".'],
    [`constraints: [{ text: 'Don\\'t issue refunds.', severity: 'should' }]`, "Don't issue refunds."],
    [`const rule = "Never email anyone " +\n  "outside example.com.";`, "Never email anyone outside example.com."],
    ["const prompt = `You are an agent.\n\n- Never delete a ticket.\n`;", "Never delete a ticket."],
    ["rules:\n  - Never delete a ticket.\n", "Never delete a ticket."],
  ])("is found in %j", (code, text) => {
    const candidates = findRuleCandidates(join(createTemporaryDirectory({ "agent.ts": code }), "agent.ts"));
    expect(candidates.find(({ exportId }) => exportId === getRuleHash(text))?.text).toBe(text);
  });

  test("is resolved by cg rules HASH FILE", async () => {
    const hash = getRuleHash("Never edit anything in legacy/.");
    expect((await runCli(["rules", hash])).stderr).toContain(`cg rules ${hash} FILE`);
    expect((await runCli(["rules", hash, agentProgram])).stdout).toContain("Never edit anything in legacy/.");
    expect((await runCli(["rules", "0".repeat(12), agentProgram])).code).toBe(1);
  });
});
