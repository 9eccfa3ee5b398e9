import { homedir } from "node:os";
import { findRules } from "../../constraints/extract.ts";
import { getErrorMessage } from "../../errors.ts";
import { type RuleFile, readRuleFiles, readStartupRuleFiles } from "../../harnesses/rule-files.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { type HookContext, reportParseWarnings } from "./hook-context.ts";

/**
 * Loads the harness's rule files for `agent`. Like the harness, the hooks do this at session start and after a
 * compaction. An edit between those events, which the agent may have made, has no effect until the next load.
 */
export function loadRuleFiles(context: HookContext, agent?: string): void {
  recordInstructions(context, () => readSessionRuleFiles(context), { agent, resent: true });
}

function readSessionRuleFiles({ startDirectory, harness, env }: HookContext): RuleFile[] {
  const userHome = (process.platform === "win32" ? env.USERPROFILE : env.HOME) || homedir();
  return readStartupRuleFiles(startDirectory, harness.name, { env, userHome });
}

/** Loads the rule file `file`. `resent` is true if the harness loads it again after each compaction. */
export function loadRuleFile(context: HookContext, file: string, resent: boolean): void {
  recordInstructions(context, () => readRuleFiles(file), { agent: context.eventMetadata.agent, resent });
}

/** Adds a notice for each rule file that has a constraint block with unparsable lines. */
export function validateRuleFiles(context: HookContext): void {
  const ruleFiles = runIgnoringErrors(() => readSessionRuleFiles(context)) ?? [];
  for (const { source, text } of ruleFiles) {
    const warnings: string[] = [];
    runIgnoringErrors(() =>
      findRules(text, { kind: "document", rules: "blocks", onWarning: (message) => warnings.push(message) }),
    );
    reportParseWarnings(context, source, warnings);
  }
}

/** Records an `instructions` event for each file that `readFiles` returns. An exception is reported as a notice. */
function recordInstructions(
  { session, eventMetadata, notices }: HookContext,
  readFiles: () => RuleFile[],
  eventFields: { agent?: string; resent: boolean },
): void {
  try {
    for (const file of readFiles()) {
      session.applyEntry({
        event: { type: "instructions", time: eventMetadata.time, origin: "file", ...file, ...eventFields },
      });
    }
  } catch (error) {
    notices.add(`ConstraintGuard: ${getErrorMessage(error)}`);
  }
}
