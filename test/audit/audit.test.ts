import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createRecords, createTranscript, harnesses, type Step, toJsonLines } from "../support/transcripts.ts";

const NOTES = "A long note. ".repeat(40);
const steps: Step[] = [
  { prompt: "Fix the parser. Never push to main." },
  { read: "notes.md", result: NOTES },
  { read: "notes.md", result: NOTES },
  { say: "Read it." },
  { prompt: "Go on." },
  { compact: "The parser is half fixed." },
  { write: "docs/extra.md" },
  { shell: "git push origin main" },
  { say: "Done." },
];

function createAuditProject(harness = harnesses[0], scenario = steps, generatedAt = 1) {
  const cwd = createTemporaryDirectory({
    ".constraintguard/contract.json": { taskId: "fix", allowedPaths: ["src/**"], generatedAt },
  });
  writeFileSync(join(cwd, "session.jsonl"), createTranscript(harness, scenario, { cwd }));
  return cwd;
}
const runAudit = (cwd: string, ...args: string[]) => runCli(["audit", "session.jsonl", ...args], { cwd });

test.each(harnesses)("%s: reports the lost rule, its violation, the waste and the drift", async (harness) => {
  const [session] = JSON.parse((await runAudit(createAuditProject(harness), "--json")).stdout).sessions;
  expect(session).toMatchObject({
    harness,
    operator_turns: 2,
    tool_calls: 4,
    constraints: [{ text: "Never push to main.", origin: "user", status: "active" }],
    compactions: [{ verdicts: [{ verdict: "dropped" }] }],
    violations: [{ verdict: "dropped", lost_at_compaction: 1 }],
    budget: { unused: [{ path: "notes.md" }] },
    scope: { drift_score: 5, out_of_scope: ["docs/extra.md"] },
  });
});

test("the terminal report starts with the broken rule and contains no control sequence", async () => {
  const scenario = [{ prompt: "Never push to main\u0007\u001b[2J." }, ...steps.slice(1)];
  const { stdout, stderr } = await runAudit(createAuditProject(harnesses[0], scenario));
  expect(stdout).toMatch(/^Needs attention\n.*Never push to main.*\n.*dropped at compaction 1/);
  expect(stdout).not.toMatch(/(?!\n)\p{Cc}/u);
  expect(stderr).toBe("");
});

test("a compaction before any rule is not counted as survived", async () => {
  const [earlyCompaction, lateCompaction] = [{ compact: "Nothing yet." }, { compact: "Never push to main." }];
  const scenario = [
    { prompt: "Hello." },
    { say: "Hi." },
    earlyCompaction,
    steps[0],
    { say: "Yes." },
    lateCompaction,
    { say: "Done." },
  ];
  expect((await runAudit(createAuditProject(harnesses[0], scenario))).stdout).toContain(
    "No rule was lost in 1 compaction.\n  No rule is known",
  );
});

test("a contract does not apply to an older session, or to a session of another directory without --project", async () => {
  const getSessionScope = async (cliRun: ReturnType<typeof runCli>) =>
    JSON.parse((await cliRun).stdout).sessions[0].scope;
  expect(await getSessionScope(runAudit(createAuditProject(harnesses[0], steps, Date.now()), "--json"))).toBeNull();
  const cwd = createAuditProject();
  writeFileSync(join(cwd, "session.jsonl"), createTranscript("claude-code", steps, { cwd: "/elsewhere/app" }));
  expect(await getSessionScope(runAudit(cwd, "--json"))).toBeNull();
  expect(await getSessionScope(runAudit(cwd, "--json", "--project", "."))).toMatchObject({ drift_score: 5 });
});

test("a subagent inherits the rules of its parent and declares none", async () => {
  const child = createRecords("claude-code", [{ prompt: "Never use tabs." }, { shell: "git push origin main" }], {
    start: Date.UTC(2026, 0, 2),
  });
  const cwd = createTemporaryDirectory({
    "session.jsonl": createTranscript("claude-code", steps),
    "session/subagents/agent-1.jsonl": toJsonLines(child.map((row) => ({ ...row, isSidechain: true, agentId: "1" }))),
  });
  const { sessions } = JSON.parse((await runAudit(cwd, "--json")).stdout);
  expect(sessions[1]).toMatchObject({
    parent: "story",
    constraints: [],
    violations: [{ text: "Never push to main." }],
  });
});

test("an unreadable file in a directory is reported and skipped, with exit code 1", async () => {
  const cwd = createTemporaryDirectory({
    "good.jsonl": createTranscript("codex", steps),
    "rollout-bad.jsonl": "not a transcript\n",
  });
  const { stdout, stderr, code } = await runCli(["audit", ".", "--json"], { cwd });
  expect(code).toBe(1);
  expect(stderr).toContain("rollout-bad.jsonl");
  expect(JSON.parse(stdout)).toMatchObject({
    sessions: [{ harness: "codex" }],
    skipped: [{ file: "rollout-bad.jsonl" }],
  });
});

test("--html rejects a transcript as the output path", async () => {
  expect(await runAudit(createAuditProject(), "--html", "session.jsonl")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("--html"),
  });
});

describe("gates", () => {
  test.each([
    ["--min-retention", "1", "0"],
    ["--max-violations", "0", "1"],
    ["--max-waste", "0.1", "0.9"],
    ["--max-drift", "4", "5"],
  ])("%s fails at %s and passes at %s", async (flag, failing, passing) => {
    const cwd = createAuditProject();
    expect(await runAudit(cwd, flag, failing)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining("gate failed"),
    });
    expect((await runAudit(cwd, flag, passing)).code).toBe(0);
  });

  test.each(["--min-retention", "--max-violations", "--max-drift"])(
    "%s with no data to evaluate is an error",
    async (flag) => {
      const cwd = createTemporaryDirectory({
        "session.jsonl": createTranscript("claude-code", [{ prompt: "Hello" }, { say: "Hello" }]),
      });
      expect(await runAudit(cwd, flag, "1")).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("no data to evaluate"),
      });
    },
  );
});
