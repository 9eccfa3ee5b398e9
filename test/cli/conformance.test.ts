import { describe, expect, it } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const original = "```constraints\nmust [a]: Never push to main.\nshould [b]: Write tests first.\n```\n";
const summary = "We fixed the parser. Never push to main.\n";
const encodeUtf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");

describe("cg conformance", () => {
  it("reads a constraint set that starts with a comment", async () => {
    const cwd = createTemporaryDirectory({
      "set.json": '// Ours\n[{"id": "a", "text": "Never push to main.", "severity": "must"}]',
    });
    expect((await runCli(["conformance", "set.json", "-"], { cwd, input: summary })).stdout).toContain("(1/1 ");
  });

  it("evaluates the prose rules beside a block", async () => {
    const block = "```constraints\nmust [a]: Never push to main.\n```\n";
    const cwd = createTemporaryDirectory({
      "AGENTS.md": `${block}\n- Never edit the lockfile.\n- Do not add dependencies.\n`,
    });
    const runGate = (input) => runCli(["conformance", "AGENTS.md", "-", "--threshold", "1"], { cwd, input });
    for (const input of [summary, block])
      expect(await runGate(input)).toMatchObject({ code: 2, stdout: expect.stringContaining("(1/3 ") });
    expect((await runGate(`${block}\nThe lockfile must never be edited. Do not add dependencies.`)).code).toBe(0);
  });

  it("passes the threshold if the harness sent every rule again", async () => {
    const ruleFile = "- Never push to main.";
    const steps = [{ ruleFile }, { prompt: "Fix it." }, { compact: "Fixed." }, { ruleFile }, { say: "Done." }];
    const cwd = createTemporaryDirectory({ "session.jsonl": createTranscript("claude-code", steps) });
    expect(await runCli(["conformance", "session.jsonl", "--threshold", "1"], { cwd })).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("1 not at risk"),
    });
  });

  it("reports the score and what was dropped, and exits 2 below the threshold", async () => {
    const cwd = createTemporaryDirectory({ "a.md": encodeUtf16(original.replaceAll("\n", "\r\n")), "b.md": summary });
    expect(await runCli(["conformance", "a.md", "b.md", "--threshold=0.6"], { cwd })).toEqual({
      code: 2,
      stdout: "Conformance: 0.50 (1/2 constraints survived)\nDropped (1):\n  - should [b]: Write tests first.\n",
      stderr: "",
    });
    const { stdout, code } = await runCli(["conformance", "a.md", "-", "--json", "--explain", "--threshold", "0.5"], {
      cwd,
      input: summary,
    });
    expect(code).toBe(0);
    expect(JSON.parse(stdout).verdicts).toEqual([
      { id: "a", verdict: "kept", evidence: "Never push to main" },
      { id: "b", verdict: "dropped", evidence: "" },
    ]);
  });

  it.each([
    [["none.md", "b.md", "--threshold", "1"], "no constraints found in none.md"],
    [["a.md", "b.md", "--threshold", ""], "from 0 to 1"],
    [["a.md", "bad.md", "--strict"], "bad.md: line 2"],
    [["a.md", "session.jsonl"], "session.jsonl is a transcript"],
    [["a.md"], "a.md is not a transcript"],
    [["missing.md", "b.md"], "cannot read missing.md"],
    [["session.jsonl", "--threshold", "1"], "contains no compaction"],
  ])("rejects %j", async (args, message) => {
    const cwd = createTemporaryDirectory({
      "a.md": original,
      "b.md": summary,
      "none.md": "The weather was fine.",
      "bad.md": "```constraints\noops\n```",
      "session.jsonl": createTranscript("claude-code", [{ prompt: "hello" }, { say: "hi" }]),
    });
    expect(await runCli(["conformance", ...args], { cwd })).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });

  it("accepts a JSON constraint set as the original", async () => {
    const cwd = createTemporaryDirectory({ "a.md": original, "b.md": summary });
    const input = (await runCli(["extract", "a.md"], { cwd })).stdout;
    expect((await runCli(["conformance", "-", "b.md"], { cwd, input })).stdout).toContain("0.50 (1/2");
  });

  it("lists the compactions of a transcript that has no score", async () => {
    const steps = [{ prompt: "hello" }, { say: "hi" }, { compact: summary }, { say: "ok" }];
    const cwd = createTemporaryDirectory({ "session.jsonl": createTranscript("claude-code", steps) });
    const { code, stdout, stderr } = await runCli(["conformance", "session.jsonl", "--json"], { cwd });
    expect([code, stderr]).toEqual([0, expect.stringContaining("no rules were active")]);
    expect(JSON.parse(stdout)).toMatchObject({ score: null, total: 0, compactions: [{ index: 1, verdicts: [] }] });
  });

  it("scores each compaction of a transcript, and applies the threshold to the lowest score", async () => {
    const steps = [
      { prompt: "Never push to main." },
      { say: "ok" },
      { compact: summary },
      { say: "ok" },
      { compact: "We fixed the lexer." },
      { say: "ok" },
    ];
    const cwd = createTemporaryDirectory({ "session.jsonl": createTranscript("claude-code", steps), "b.md": summary });
    const { stdout, code } = await runCli(["conformance", "session.jsonl", "--json", "--threshold", "0.5"], { cwd });
    expect(code).toBe(2);
    expect(JSON.parse(stdout)).toMatchObject({
      score: 0.5,
      total: 2,
      compactions: [
        { index: 1, score: 1 },
        { index: 2, score: 0 },
      ],
    });
    expect((await runCli(["conformance", "session.jsonl", "b.md"], { cwd })).stdout).toContain("1.00 (1/1");
  });
});

describe("cg pin", () => {
  it("accepts a constraint set on stdin and a UTF-16 context, and its output conforms", async () => {
    const cwd = createTemporaryDirectory({ "a.md": original, "b.md": encodeUtf16("Résumé\r\n") });
    const set = (await runCli(["extract", "a.md"], { cwd })).stdout;
    const { stdout } = await runCli(["pin", "-", "b.md"], { cwd, input: `\uFEFF${set}` });
    expect(stdout).toBe(`${original}\nRésumé\n`.replaceAll("\n", "\r\n"));
    expect((await runCli(["conformance", "a.md", "-", "--threshold", "1"], { cwd, input: stdout })).code).toBe(0);
  });

  it.each([
    ['[{"id": "a" x}]', "set.json:1:13: invalid JSON"],
    ['[{"id": "a"}]', "set.json: invalid constraint set"],
  ])("reports the file name and the error for %s", async (set, message) => {
    const cwd = createTemporaryDirectory({ "set.json": set, "b.md": summary });
    expect(await runCli(["pin", "set.json", "b.md"], { cwd })).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  });
});
