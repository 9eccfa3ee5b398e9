import type { Command } from "commander";
import { budgetReport, describeOverage, type Read } from "../../budget/report.ts";
import { BUDGET_CAP_NAMES, type Validation, validateBudget, validateReadLog } from "../../budget/validate.ts";
import { ConstraintGuardError } from "../../errors.ts";
import type { Budget, BudgetReport } from "../../reports.ts";
import { parseJsonc } from "../../system/json.ts";
import { createNumberParser, getInputName, readInput, readJsonInput } from "../input.ts";
import { EXIT_GATE_FAILED, printJson, printLine, printWarning } from "../output.ts";

export interface BudgetFlags {
  budget?: string;
  maxTokens?: number;
  maxFiles?: number;
  maxTokensPerFile?: number;
}

export function addBudgetArguments(command: Command): Command {
  return command
    .argument("<log>", "a JSON array or JSON Lines of {path, tokens, used?}, or - for stdin")
    .option("--budget <file>", "a JSON object with the caps, or a policy; the flags below override it")
    .option("--max-tokens <n>", "maximum total number of tokens read", createNumberParser())
    .option("--max-files <n>", "maximum number of distinct files", createNumberParser())
    .option("--max-tokens-per-file <n>", "maximum number of tokens in one read", createNumberParser());
}

export function assertNoErrors({ errors }: Validation, file: string): void {
  if (errors.length === 0) return;
  const overflowSuffix = errors.length > 10 ? `; and ${errors.length - 10} more` : "";
  throw new ConstraintGuardError(
    "invalid_input",
    `${getInputName(file)}: ${errors.slice(0, 10).join("; ")}${overflowSuffix}`,
  );
}

async function readBudgetFile(file: string): Promise<Budget> {
  const value = await readJsonInput(file);
  const caps = (value as { budget?: unknown } | null)?.budget ?? value;
  assertNoErrors(validateBudget(caps), file);
  const keys = Object.keys(caps as Budget);
  const unknownKeys = keys.filter((key) => !(BUDGET_CAP_NAMES as readonly string[]).includes(key));
  const validKeysHint = `the caps are ${BUDGET_CAP_NAMES.join(", ")}`;
  // Reject a file that sets no cap, because the gate could never fail.
  if (unknownKeys.length > 0 && unknownKeys.length === keys.length) {
    throw new ConstraintGuardError("invalid_input", `${getInputName(file)} sets no cap; ${validKeysHint}`);
  }
  for (const key of unknownKeys)
    if (/^max/i.test(key)) printWarning(`${getInputName(file)}: "${key}" is ignored; ${validKeysHint}`);
  return caps as Budget;
}

/** Parses a JSON array or JSON Lines. The latter is converted with its line numbers intact, for error messages. */
function parseReadLog(text: string, sourceName: string): unknown {
  const isJsonLines = /^\s*\{ ?"(?:path|tokens|used)".*\}[ \t\r]*(?:\n|$)/.test(text);
  return parseJsonc(isJsonLines ? `[${text.replace(/\}(?=[ \t\r]*\n)/g, "},")}]` : text, sourceName);
}

export async function loadBudgetReport(logFile: string, flags: BudgetFlags): Promise<BudgetReport> {
  const fileBudget = flags.budget === undefined ? {} : await readBudgetFile(flags.budget);
  const reads = parseReadLog(await readInput(logFile), getInputName(logFile));
  assertNoErrors(validateReadLog(reads), logFile);
  return budgetReport(reads as Read[], {
    max_tokens: flags.maxTokens ?? fileBudget.max_tokens,
    max_files: flags.maxFiles ?? fileBudget.max_files,
    max_tokens_per_file: flags.maxTokensPerFile ?? fileBudget.max_tokens_per_file,
  });
}

function formatBudgetReport(report: BudgetReport): string {
  const waste = `${report.unused_tokens} wasted (${Math.round(report.waste_ratio * 100)}%)`;
  const overBudgetSuffix = report.over_budget ? " OVER BUDGET" : "";
  const formatList = (title: string, rows: string[]): string[] =>
    rows.length === 0 ? [] : [`${title} (${rows.length}):`, ...rows.map((row) => `  - ${row}`)];
  return [
    `Budget: ${report.total_tokens} tokens, ${report.file_count} files, ${waste}${overBudgetSuffix}`,
    ...formatList("Over", report.overages.map(describeOverage)),
    ...formatList(
      "Unused",
      report.unused.map(({ path, tokens }) => `${path} (${tokens} tokens)`),
    ),
  ].join("\n");
}

export function defineCommand(command: Command): void {
  addBudgetArguments(command)
    .option("--json", "print JSON")
    .action(async (logFile: string, flags: BudgetFlags & { json?: boolean }) => {
      const report = await loadBudgetReport(logFile, flags);
      if (flags.json) printJson(report);
      else printLine(formatBudgetReport(report));
      if (report.over_budget) process.exitCode = EXIT_GATE_FAILED;
    });
}
