import { existsSync } from "node:fs";
import type { Command } from "commander";
import { explainRules } from "../../../constraints/extraction/explain.ts";
import { ConstraintGuardError } from "../../../errors.ts";
import { detectTranscriptHarness } from "../../../transcripts/transcript.ts";
import { readInput } from "../../input.ts";
import { printJson, printLine, printWarning } from "../../output.ts";

async function explainTarget(target: string, flags: { message?: boolean; json?: boolean }): Promise<void> {
  const [, pathPart = "", linePart] = /^(.+):(\d+)$/.exec(target) ?? [];
  const line = !existsSync(target) && existsSync(pathPart) ? Number(linePart) : undefined;
  const file = line === undefined ? target : pathPart;
  // Without `--message`, one ASCII word is treated as a path, so that a mistyped file name causes an error.
  const isMessageText = file !== "-" && !existsSync(file) && (flags.message || /\s|[^ -~]/.test(target));
  const text = isMessageText ? target : await readInput(file);
  if (detectTranscriptHarness(text)) {
    throw new ConstraintGuardError("invalid_input", `${file} is a transcript; pass the text of one of its messages`);
  }
  const allExplanations = explainRules(text, isMessageText || flags.message ? "message" : "document", printWarning);
  const explanations = allExplanations.filter(
    (explanation) => line === undefined || (explanation.line <= line && line <= explanation.end_line),
  );
  if (line !== undefined && explanations.length === 0) {
    throw new ConstraintGuardError("invalid_input", `${file} has no text on line ${line}`);
  }
  if (flags.json) return printJson(explanations);
  for (const { line, text, taken, confidence, rule, reason } of explanations) {
    printLine(`${String(line).padStart(4)}  ${taken ? "rule" : "no  "}  ${confidence.toFixed(2)}  ${text}`);
    printLine(`${" ".repeat(18)}${reason}`);
    if (rule && rule !== text) printLine(`${" ".repeat(18)}tracked as: ${rule}`);
  }
}

export function defineCommand(command: Command): void {
  command
    .argument("<target>", "FILE, FILE:LINE, - for stdin, or the text of a chat message")
    .option("--message", "parse the target as a chat message")
    .option("--json", "print JSON")
    .action(explainTarget);
}
