import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const policy = `{\r\n\t"budget": {"max_files":  5},\r\n\t"constraints": [\r\n\t\t{ "id": "push",   "text": "Never push." }\r\n\t]\r\n}\r\n`;
const createRuleProject = () =>
  createTemporaryDirectory({
    "constraintguard.json": policy,
    "AGENTS.md": "# Guide\n\nThe app is a shop.\n\n- Never edit dist/\n",
  });
const readPolicyText = (cwd: string) => readFileSync(join(cwd, "constraintguard.json"), "utf8");
const runRulesJson = async (args: string[], options) =>
  JSON.parse((await runCli(["rules", ...args, "--json"], options)).stdout);

test("lists the project's rules with origin and status, and resolves a hash", async () => {
  const cwd = createRuleProject();
  const rules = await runRulesJson([], { cwd });
  expect(rules).toMatchObject([
    { id: "push", origin: "policy", status: "active", export_id: "push" },
    { text: "Never edit dist/", origin: "file", line: 5 },
  ]);
  expect((await runCli(["rules", rules[1].export_id], { cwd })).stdout).toMatch(
    /Never edit dist\/\n.*file · active · AGENTS\.md:5/,
  );
  expect(await runCli(["rules", "0123456789ab"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no rule"),
  });
});

test("lists a transcript's rules, including revoked ones", async () => {
  const steps = [
    { prompt: "don't push, and never use npm" },
    { say: "ok" },
    { prompt: "you can push now" },
    { say: "ok" },
  ];
  const cwd = createTemporaryDirectory({ "a.jsonl": createTranscript("claude-code", steps) });
  expect(await runRulesJson(["a.jsonl"], { cwd })).toMatchObject([
    { status: "lifted" },
    { text: "never use npm", status: "active", turn: 1 },
  ]);
});

test("lists and drops the rules of a live session", async () => {
  const options = { cwd: createRuleProject(), env: { CG_HOME: createTemporaryDirectory() } };
  const payload = { hook_event_name: "UserPromptSubmit", session_id: "s1", cwd: options.cwd, prompt: "never use npm" };
  await runCli(["hook", "--harness", "claude-code"], { ...options, input: JSON.stringify(payload) });
  expect((await runRulesJson([], options)).at(-1)).toMatchObject({
    id: "never-use-npm",
    origin: "user",
    session: "s1",
  });
  expect((await runCli(["rules", "drop", "never-use-npm"], options)).stdout).toContain("session s1");
  expect((await runRulesJson(["--session", "s1"], options)).at(-1)).toMatchObject({ status: "lifted" });
  expect((await runCli(["rules", "--session", "other"], options)).stderr).toContain("s1");
});

test("add and drop preserve all other bytes of the policy file", async () => {
  const cwd = createRuleProject();
  await runCli(["rules", "add", "Use", '"pnpm".'], { cwd });
  expect(readPolicyText(cwd)).toBe(policy.replace('push." }', 'push." },\r\n\t\t"Use \\"pnpm\\"."'));
  expect((await runCli(["rules", "add", 'use "pnpm"'], { cwd })).stdout).toContain("Already");
  await runCli(["rules", "drop", "use-pnpm"], { cwd });
  expect(readPolicyText(cwd)).toBe(policy);
  await runCli(["rules", "drop", "push"], { cwd });
  expect(JSON.parse(readPolicyText(cwd))).toEqual({ budget: { max_files: 5 }, constraints: [] });
});

test("add creates the policy file if none exists", async () => {
  const cwd = createTemporaryDirectory();
  await runCli(["rules", "add", "Keep it small.", "--id", "small", "--severity", "should"], { cwd });
  expect(readPolicyText(cwd)).toBe(
    '{\n  "constraints": [\n    { "id": "small", "text": "Keep it small.", "severity": "should" }\n  ]\n}\n',
  );
});

test.each([
  ["Never touch vendor/.", [], "still runs", "record"],
  ["Never touch vendor/.", ["--action", "deny"], "is blocked", "deny"],
  ["Keep functions short.", [], "has no check", null],
])("add %j %j and list show the action of the check", async (text, flags, description, action) => {
  const cwd = createTemporaryDirectory();
  expect((await runCli(["rules", "add", text, ...flags], { cwd })).stdout).toContain(description);
  expect(await runRulesJson([], { cwd })).toMatchObject([{ text, action }]);
  expect((await runCli(["rules"], { cwd })).stdout).toContain(action ? `check: ${action}` : "no check");
});

test.each([
  ['"Never touch vendor/."', {}],
  ['{ "text": "Never touch vendor/." }', {}],
  ['{ "text": "Never touch vendor/.", "check": { "action": "ask" } }', {}],
  ['{ "text": "Never touch vendor/.", "check": { "path": "vendor/**" } }', { path: "vendor/**" }],
])("add --action updates the existing rule %s", async (entry, conditions) => {
  const cwd = createTemporaryDirectory({ "constraintguard.json": `{ "constraints": [${entry}, "Never push."] }` });
  await runCli(["rules", "add", "never touch vendor/", "--action", "deny"], { cwd });
  expect(JSON.parse(readPolicyText(cwd)).constraints).toEqual([
    { text: "Never touch vendor/.", check: { ...conditions, action: "deny" } },
    "Never push.",
  ]);
  expect((await runCli(["scope", "explain", "vendor/a.js"], { cwd })).stdout).toContain("Decision: deny");
});

test("drop accepts the text of a rule", async () => {
  const cwd = createRuleProject();
  await runCli(["rules", "drop", "never push"], { cwd });
  expect(JSON.parse(readPolicyText(cwd)).constraints).toEqual([]);
});

test.each([
  [["add", "Keep functions short.", "--action", "deny"], /none can be derived/],
  [["add", "Other.", "--id", "push"], /repeats the id/],
  [["add", " "], /empty/],
  [["drop", "never-edit-dist"], /AGENTS\.md:5; remove it there/],
  [["drop", "other"], /no active rule/],
  [["explain", "AGENT.md"], /cannot read AGENT\.md/],
])("%j fails and changes nothing", async (args, message) => {
  const cwd = createRuleProject();
  expect(await runCli(["rules", ...args], { cwd })).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  expect(readPolicyText(cwd)).toBe(policy);
});

test("an invalid policy file is never overwritten", async () => {
  const cwd = createTemporaryDirectory({ "constraintguard.json": '{"constraints": [] x}' });
  expect((await runCli(["rules", "add", "Use pnpm."], { cwd })).stderr).toMatch(/constraintguard\.json:1:20/);
  expect(readPolicyText(cwd)).toBe('{"constraints": [] x}');
});

test("explains a line of a file, and each part of a message", async () => {
  const cwd = createRuleProject();
  expect(await runRulesJson(["explain", "AGENTS.md:3"], { cwd })).toMatchObject([
    { line: 3, taken: false, reason: expect.stringMatching(/-\d/) },
  ]);
  expect(await runRulesJson(["explain", "why is it slow? never use npm\n> always use yarn"], { cwd })).toMatchObject([
    { taken: false, reason: expect.stringContaining("question") },
    { taken: true, rule: "never use npm" },
    { taken: false, reason: expect.stringContaining("quoted") },
  ]);
});

test("a directory of transcripts names the commands that read it", async () => {
  const transcript = createTranscript("claude-code", [{ prompt: "never push" }, { say: "ok" }]);
  const cwd = createTemporaryDirectory({ "logs/a.jsonl": transcript, "empty/notes.txt": "" });
  expect((await runCli(["rules", "logs"], { cwd })).stderr).toContain("`cg audit logs`");
  expect((await runCli(["rules", "empty"], { cwd })).stderr).toContain("no rules are tracked");
});

test("reports a rule file that was saved as Windows-1252", async () => {
  const cwd = createTemporaryDirectory({
    "AGENTS.md": Buffer.from("- Don\x92t rename the caf\xe9 table.\n", "latin1"),
  });
  expect((await runCli(["rules"], { cwd })).stderr).toMatch(/AGENTS\.md is not UTF-8 text.*Save it as UTF-8/);
});
