import { writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createTranscript, type Step } from "../support/transcripts.ts";
import { createHookDriver, getAdditionalContext, RULE } from "./hook-driver.ts";

test.each([true, false])("the next hook restores a rule file unless the transcript has a new copy (%s)", (isResent) => {
  const ruleFile = `- ${RULE}\n`;
  const driver = createHookDriver({ "CLAUDE.md": ruleFile });
  const steps: Step[] = [{ ruleFile }, { prompt: "Fix the parser." }, { say: "Done." }];
  const writeTranscript = () =>
    writeFileSync(driver.transcriptPath, createTranscript("claude-code", steps, { cwd: driver.root }));
  driver.sendPrompt("Fix the parser.");
  writeTranscript();
  expect(JSON.stringify(driver.runCompaction())).not.toContain(RULE);
  driver.sendEvent("PostCompact", { compact_summary: "<summary>Work goes on.</summary>" });
  steps.push({ compact: "Work goes on." }, ...(isResent ? [{ ruleFile }] : []), { shell: "ls" });
  writeTranscript();
  const response = driver.sendAfterTool(driver.createShellCall("ls"));
  if (isResent) expect(response).toEqual({});
  else expect(getAdditionalContext(response)).toContain(RULE);
  expect(driver.sendAfterTool(driver.createShellCall("pwd"))).toEqual({});
});
