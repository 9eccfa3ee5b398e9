import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { compileCacheEnv, createTemporaryDirectory, repositoryRoot } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

function runStartScript(cwd: string, ...args: string[]) {
  const env = { PATH: process.env.PATH, CG_HOME: cwd, INIT_CWD: cwd, ...compileCacheEnv };
  return promisify(execFile)(process.execPath, ["examples/demo/start.ts", ...args], {
    cwd: repositoryRoot,
    env,
  });
}

test("the demo drops the rule without the guard, reports the violation in observe mode, and pins the rule in enforce mode", async () => {
  const cwd = createTemporaryDirectory();
  const [intro, unguarded, observed, guarded] = (await runStartScript(cwd)).stdout.split(/^\d\. /m);
  expect(intro).toContain("scripted");
  expect(unguarded).toMatch(/LOST.*\n.*git push origin main\n.*\.env/);
  expect(observed).toMatch(/constraint\.violation +verdict=dropped.*links to the compaction/);
  expect(guarded).toMatch(/constraintguard\.compaction[\s\S]*repinned=true[\s\S]*zone=protected +decision=deny/);
  expect(guarded).toMatch(/rule was kept.*\n.*git push origin fix-retry\n.*src\/retry.ts, docs\/retries.md\n/);
  expect(existsSync(join(cwd, "constraintguard-report.html"))).toBe(true);
});

test("the start script audits the transcript passed as its argument", async () => {
  const cwd = createTemporaryDirectory({
    "a.jsonl": createTranscript("codex", [{ prompt: "Hello" }, { say: "Hello" }]),
  });
  expect((await runStartScript(cwd, "a.jsonl")).stdout).toContain("1 turn");
});
