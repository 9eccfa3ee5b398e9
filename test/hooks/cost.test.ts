import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createRecords, toJsonLines } from "../support/transcripts.ts";
import { createHookDriver } from "./hook-driver.ts";

test("hooks price each response with the project's prices, once even if a subagent repeats it", () => {
  const driver = createHookDriver({ "constraintguard.json": { prices: { "claude-*": { input: 2, output: 0 } } } });
  const createStep = (input: number) => ({ say: "Done.", usage: { input, cache_read: 0, cache_write: 0, output: 0 } });
  const options = { cwd: driver.root, start: Date.now() - 60_000 };
  const mainRecords = createRecords("claude-code", [{ prompt: "Go." }, createStep(1000)], options);
  const ownRecords = createRecords("claude-code", [createStep(20)], { ...options, id: "child" });
  const childRecords = [...mainRecords, ...ownRecords].map((row) => ({ ...row, isSidechain: true, agentId: "child" }));
  const childPath = join(driver.home, "agent-child.jsonl");
  driver.sendPrompt("Go.");
  writeFileSync(driver.transcriptPath, toJsonLines(mainRecords));
  writeFileSync(childPath, toJsonLines(childRecords));
  driver.sendEvent("SubagentStart", { agent_id: "child" });
  driver.sendEvent("SubagentStop", { agent_id: "child", agent_type: "fork", agent_transcript_path: childPath });
  driver.sendStop();
  expect(driver.collectFindings().filter(({ type }) => type === "chat")).toMatchObject([
    { usd: 0.002 },
    { usd: 0.00004, agent: "child" },
  ]);
});
