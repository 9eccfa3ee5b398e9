import { Argument, type Command } from "commander";
import { getLearnedPaths } from "../../../scope-history/learning.ts";
import { RETENTION_DAYS, readLogEntries, rotateLog } from "../../../scope-history/log.ts";
import { getContractSuggestions } from "../../../scope-history/reports.ts";
import { getStaleContractNotices } from "../../../scope-history/stale.ts";
import { formatCount } from "../../../util/format.ts";
import { printJson, printLine } from "../../output.ts";
import { formatLearnedPaths, formatSection, loadValidScopeContext, type ScopeContext } from "./shared.ts";

interface StepOutput {
  /** The value that `--json` prints. */
  result: unknown;
  lines: string[];
}

function suggestContractChanges({ project: { scope }, logDirectory }: ScopeContext): StepOutput {
  const result = scope ? getContractSuggestions(logDirectory, scope) : [];
  const lines = result.flatMap((suggestion) =>
    formatSection(
      `${suggestion.type}: ${suggestion.hint}`,
      "paths" in suggestion
        ? suggestion.paths.map((path) => [path, ""])
        : suggestion.files.map(({ file, count }) => [
            file,
            formatCount(count, suggestion.type === "underScoped" ? "write" : "session"),
          ]),
    ),
  );
  return { result, lines: lines.length > 0 ? lines : ["Nothing to suggest."] };
}

function archiveOldEntries({ logDirectory }: ScopeContext): StepOutput {
  const result = { archived: rotateLog(logDirectory), kept: readLogEntries(logDirectory).length };
  return {
    result,
    lines: [
      `Archived ${formatCount(result.archived, "event")}; kept ${result.kept} of the last ${RETENTION_DAYS} days.`,
    ],
  };
}

function reportLearnedPaths({ project, logDirectory }: ScopeContext): StepOutput {
  const result = getLearnedPaths(logDirectory, project);
  const lines = formatSection(
    "Needed by earlier tasks (undo with `cg scope forget PATH`):",
    formatLearnedPaths(result),
  );
  return { result, lines: lines.length > 0 ? lines : ["No task has needed a file beyond its allowed paths."] };
}

function reportStaleContract({ project }: ScopeContext): StepOutput {
  const result = getStaleContractNotices(project);
  return {
    result,
    lines: result.length > 0 ? result : [project.contract ? "The contract is current." : "No contract is in force."],
  };
}

const GC_STEPS = {
  refine: suggestContractChanges,
  rotate: archiveOldEntries,
  learn: reportLearnedPaths,
  stale: reportStaleContract,
};

export function defineCommand(command: Command): void {
  command
    .addArgument(new Argument("[step]", "run only this step").choices(Object.keys(GC_STEPS)))
    .option("--json", "print JSON")
    .action((selectedStep: string | undefined, { json }: { json?: boolean }) => {
      const context = loadValidScopeContext();
      const steps = Object.entries(GC_STEPS).filter(([name]) => name === (selectedStep ?? name));
      const outcomes = steps.map(([name, runStep]) => ({ name, ...runStep(context) }));
      if (!json) for (const { name, lines } of outcomes) printLine(`[gc:${name}] ${lines.join("\n")}`);
      else
        printJson(
          selectedStep ? outcomes[0]?.result : Object.fromEntries(outcomes.map(({ name, result }) => [name, result])),
        );
    });
}
