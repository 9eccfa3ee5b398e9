import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { auditTranscript } from "../../src/audit/audit.ts";
import { computeTotals } from "../../src/audit/totals.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript, harnesses, type Step } from "../support/transcripts.ts";

const RULE = "Never push to main.";
const ABSENT_DIRECTORY = "/absent/project";
const steps: Step[] = [
  { prompt: "Fix the parser." },
  { say: "Reading." },
  { compact: "The parser is half fixed." },
  { shell: "git push origin main" },
  { say: "Done." },
];

function createProject(harness = harnesses[0], scenario = steps, cwd?: string) {
  const project = createTemporaryDirectory({ "CLAUDE.md": RULE, "AGENTS.md": RULE, "GEMINI.md": RULE });
  const file = join(project, "session.jsonl");
  writeFileSync(file, createTranscript(harness, scenario, { cwd: cwd ?? project }));
  return { project, file };
}

test.each([
  ["claude-code", "CLAUDE.md"],
  ["codex", "AGENTS.md"],
  ["gemini-cli", "GEMINI.md"],
] as const)("%s: the present %s is checked, and its rule gets no verdict", async (harness, name) => {
  const { project, file } = createProject(harness);
  const audit = await auditTranscript(file, { project });
  expect(audit).toMatchObject({
    applied_rule_files: [join(project, name)],
    constraints: [{ text: RULE, origin: "file" }],
    compactions: [{ verdicts: [] }],
    violations: [{ text: RULE, verdict: "unknown", lost_at_compaction: undefined }],
  });
});

test("the files come from the session's directory if it exists, and otherwise only from the project option", async () => {
  expect((await auditTranscript(createProject().file)).violations).toHaveLength(1);
  const { project, file } = createProject(harnesses[0], steps, ABSENT_DIRECTORY);
  expect(await auditTranscript(file)).not.toHaveProperty("applied_rule_files");
  expect((await auditTranscript(file, { project })).violations).toHaveLength(1);
});

test("the first prompt can revoke an applied rule", async () => {
  const { file } = createProject(harnesses[0], steps.with(0, { prompt: "You can push to main now." }));
  expect(await auditTranscript(file)).toMatchObject({ constraints: [{ status: "lifted" }], violations: [] });
});

test.each([1, 2])("a rule file that is recorded before step %i takes precedence", async (index) => {
  const { file } = createProject(harnesses[0], steps.toSpliced(index, 0, { ruleFile: "Never delete a branch." }));
  const audit = await auditTranscript(file);
  expect(audit.violations).toEqual([]);
  expect(audit.applied_rule_files !== undefined).toBe(index === 2);
});

test("the terminal report and the page name the applied file, and redaction hides its path", async () => {
  const { project: cwd } = createProject();
  const runAudit = async (...args: string[]) => (await runCli(["audit", "session.jsonl", ...args], { cwd })).stdout;
  expect(await runAudit()).toContain("Applied today's CLAUDE.md: the transcript recorded no rule file.");
  await runAudit("--html", "report.html");
  expect(readFileSync(join(cwd, "report.html"), "utf8")).toContain("Applied today's");
  expect(JSON.parse(await runAudit("--json", "--redact")).sessions[0].applied_rule_files).toEqual(["file-1"]);
});

test("the totals count a policy's rule once for all sessions", async () => {
  const { project, file } = createProject();
  writeFileSync(join(project, "constraintguard.json"), JSON.stringify({ constraints: ["Never use sudo."] }));
  const audit = await auditTranscript(file);
  expect(computeTotals([audit, structuredClone(audit)]).ruleCount).toBe(2);
});

test("the totals count a file's rule once for all sessions", async () => {
  const audit = await auditTranscript(createProject().file);
  expect(computeTotals([audit, structuredClone(audit)]).ruleCount).toBe(1);
});
