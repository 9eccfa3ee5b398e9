import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { createTemporaryDirectory, executable, runCli } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const SMALL_HEAP_ENV = { NODE_OPTIONS: "--max-old-space-size=200" };
const createNestedJson = (depth: number) => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

test.skipIf(!existsSync("/proc"))("commands and hooks run if CG_HOME cannot be created", async () => {
  const cwd = createTemporaryDirectory({ "constraintguard.json": { scope: { protectedPaths: [".env"] } } });
  const env = { CG_HOME: "/proc/absent/home" };
  expect((await runCli(["validate"], { cwd, env })).code).toBe(0);
  const payload = {
    hook_event_name: "PreToolUse",
    session_id: "1",
    cwd,
    tool_name: "Write",
    tool_input: { file_path: ".env" },
  };
  expect((await runCli(["hook"], { cwd, env, input: JSON.stringify(payload) })).stdout).toContain('"deny"');
});

test("validate rejects deeply nested JSON, and audit accepts a deeply nested tool input", async () => {
  const session = createTranscript("claude-code", [{ prompt: "Hello" }, { shell: "true", result: "ok" }]);
  const cwd = createTemporaryDirectory({
    "deep.json": createNestedJson(50_000),
    "a.jsonl": session.replace('"command":', `"deep":${createNestedJson(50_000)},"command":`),
  });
  expect(await runCli(["validate", "deep.json"], { cwd })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("100 levels"),
  });
  expect((await runCli(["audit", "a.jsonl"], { cwd })).stdout).toContain("1 tool call");
});

test("a document over the line limit is truncated with a warning, within a small heap", {
  tags: ["stress"],
}, async () => {
  const input = Array.from({ length: 200_000 }, (_, index) => `- Never deploy service-${index}.\n`).join("");
  expect(await runCli(["extract", "-"], { input, env: SMALL_HEAP_ENV })).toMatchObject({
    stderr: expect.stringContaining("50,000 lines"),
  });
});

test("exits with code 0 if the consumer closes stdout early", async () => {
  const home = createTemporaryDirectory();
  const child = spawn(process.execPath, [executable, "budget", "-", "--json"], { env: { CG_HOME: home } });
  child.stdin.end(
    JSON.stringify(Array.from({ length: 50_000 }, (_, index) => ({ path: `${index}`, tokens: 1, used: false }))),
  );
  child.stdout.once("data", () => child.stdout.destroy());
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
  expect({ stderr, code }).toEqual({ stderr: "", code: 0 });
});
