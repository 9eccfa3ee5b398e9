import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { HARNESSES } from "../../src/harnesses/registry.ts";
import { adaptHarness, extractFromHarness } from "../../src/transcripts/adapt.ts";
import { loadRules } from "../../src/transcripts/load-rules.ts";
import { createConstraintsBlock } from "../harnesses/transcript-helpers.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript, harnesses, toJsonLines } from "../support/transcripts.ts";

const createRuleBlock = (id: string) => createConstraintsBlock(`must [${id}]: Keep ${id} as it is`);
const getRuleIds = (rules) => rules.map(({ id }) => id);
const createUserRow = (content) => ({ type: "user", message: { content } });

test("prints the set, from a file or stdin, in any encoding", async () => {
  const text = createConstraintsBlock("must [a]: One", "should: Two");
  const cwd = createTemporaryDirectory({
    "rules.md": Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`, "utf16le"),
  });
  const constraints = [
    { id: "a", text: "One", severity: "must" },
    { id: "two", text: "Two", severity: "should" },
  ];
  const expected = { code: 0, stderr: "", stdout: `${JSON.stringify(constraints, null, 2)}\n` };
  expect(await runCli(["extract", "rules.md"], { cwd })).toEqual(expected);
  expect(await runCli(["extract", "-"], { input: text })).toEqual(expected);
});

test("no rules is a note; a malformed line is a warning, and an error with --strict", async () => {
  expect(await runCli(["extract", "-"], { input: "Hello." })).toMatchObject({
    code: 0,
    stdout: "[]\n",
    stderr: expect.stringMatching(/^note:/),
  });
  const cwd = createTemporaryDirectory({ "r.md": createConstraintsBlock("nonsense") });
  expect((await runCli(["extract", "r.md"], { cwd })).stderr).toMatch(/^warning: r\.md: line 2/);
  const strict = await runCli(["extract", "r.md", "--strict"], { cwd });
  expect([strict.code, strict.stderr]).toEqual([1, expect.stringMatching(/^error: r\.md: line 2/)]);
});

test.each(harnesses)("lists the rules active at the end of a %s transcript, with their origin", async (harness) => {
  const input = createTranscript(harness, [
    { ruleFile: createRuleBlock("file") },
    { prompt: createConstraintsBlock("must [push]: Never push") },
    { shell: "cat x", result: createRuleBlock("result") },
    { compact: createRuleBlock("summary") },
    { hook: createRuleBlock("hook") },
    { prompt: `Changed:\n${createConstraintsBlock("must [push]: Push on Fridays only")}` },
  ]);
  for (const path of ["s.jsonl", "-"]) {
    const { stdout } = await runCli(["extract", path, "--explain"], {
      cwd: createTemporaryDirectory({ "s.jsonl": input }),
      input,
    });
    expect(JSON.parse(stdout)).toMatchObject([
      { id: "file", origin: "file", line: 2, confidence: 1 },
      { id: "push", text: "Push on Fridays only", origin: "user", line: 3 },
    ]);
  }
});

test("a file read with the wrong harness is an error that names the detected harness", async () => {
  const root = createTemporaryDirectory({
    "s.jsonl": createTranscript("codex", [{ prompt: createRuleBlock("a") }]),
    "notes.md": createRuleBlock("a"),
  });
  for (const harness of ["claude-code", "text", "cursor"] as const) {
    await expect(loadRules(join(root, "s.jsonl"), { harness })).rejects.toThrow("use the harness codex");
  }
  await expect(loadRules(join(root, "notes.md"), { harness: "codex" })).rejects.toThrow("not a Codex transcript");
  await expect(loadRules(join(root, "absent.md"))).rejects.toThrow("no such file");
});

const projectFiles = {
  ".cursorrules": createRuleBlock("legacy"),
  ".cursor/rules/b.mdc": `---\ndescription: |\n${createRuleBlock("matter")}\n---\n${createRuleBlock("b")}`,
  ".cursor/rules/a/deep.md": createRuleBlock("deep"),
  "agents.md": createRuleBlock("agents"),
  "CLAUDE.md": `@docs/style.md\n@../outside.md\n${createRuleBlock("claude")}`,
  "docs/style.md": createRuleBlock("imported"),
  "GEMINI.md": createRuleBlock("gemini"),
  ".agents/rules/r.md": `---\ntrigger: always_on\n---\n${createRuleBlock("gravity")}`,
  ".github/copilot-instructions.md": createRuleBlock("copilot"),
  ".github/instructions/ts.instructions.md": createRuleBlock("typescript"),
};
test.each([
  ["cursor", "legacy deep b agents"],
  ["antigravity", "agents gemini gravity"],
  ["copilot", "copilot typescript agents claude imported gemini"],
  ["claude-code", "claude imported"],
  ["codex", "agents"],
  [undefined, "claude imported agents gemini legacy deep b gravity copilot typescript"],
])("reads the rule files of a project directory for %s", async (harness, expected) => {
  const projectEntries = Object.entries(projectFiles).map(([name, text]) => [`app/${name}`, text]);
  const root = createTemporaryDirectory({
    ...Object.fromEntries(projectEntries),
    "outside.md": createRuleBlock("outside"),
  });
  expect(getRuleIds(await loadRules(join(root, "app"), { harness })).join(" ")).toBe(expected);
});

test("front matter keeps line numbers, a linked file is read once, and an empty directory causes a warning", async () => {
  const root = createTemporaryDirectory({
    "AGENTS.md": `---\ndescription: Never read this.\n---\n${createConstraintsBlock("must: One", "oops")}`,
  });
  symlinkSync("AGENTS.md", join(root, "CLAUDE.md"));
  const warnings: string[] = [];
  const recordWarning = (message) => warnings.push(message);
  expect(await loadRules(root, { onWarning: recordWarning, rules: "all" })).toMatchObject([{ text: "One", line: 5 }]);
  await loadRules(createTemporaryDirectory(), { harness: "cursor", onWarning: recordWarning });
  expect(warnings).toEqual([expect.stringContaining("line 6"), expect.stringContaining("contains no rule files")]);
});

test("the adapters accept minimal transcripts", () => {
  expect(HARNESSES).toEqual(["text", "claude-code", "codex", "cursor", "antigravity"]);
  const claude = toJsonLines([
    createUserRow("One."),
    { type: "assistant", message: { content: [{ type: "text", text: createRuleBlock("model") }] } },
    createUserRow([
      { type: "tool_result", content: createRuleBlock("result") },
      { type: "text", text: createRuleBlock("a") },
    ]),
  ]);
  const warnings: string[] = [];
  const adapted = adaptHarness("claude-code", `oops\n${claude}`, { onWarning: (message) => warnings.push(message) });
  expect([adapted, warnings.length]).toEqual([`One.\n\n${createRuleBlock("a")}`, 1]);
  const codex = toJsonLines([
    { type: "response_item", payload: { type: "message", role: "user", content: createRuleBlock("a") } },
    { type: "event_msg", payload: { type: "user_message", message: createRuleBlock("echo") } },
  ]);
  expect(extractFromHarness("codex", codex)).toEqual([{ id: "a", text: "Keep a as it is", severity: "must" }]);
  const mdc = `---\n${createRuleBlock("matter")}\n---\n${createRuleBlock("a")}`;
  expect(getRuleIds(extractFromHarness("cursor", mdc, { mdc: true }))).toEqual(["a"]);
  expect(adaptHarness("antigravity", mdc)).toBe(mdc);
  expect(() => adaptHarness("vim" as never, "")).toThrow('unknown harness "vim"');
});

test("an unclosed block ends with its message", () => {
  const raw = toJsonLines([createUserRow("```constraints\nmust [a]: One"), createUserRow("should: this be a list?")]);
  expect(getRuleIds(extractFromHarness("claude-code", raw))).toEqual(["a"]);
  expect(getRuleIds(extractFromHarness("text", adaptHarness("claude-code", raw)))).toEqual(["a"]);
});
