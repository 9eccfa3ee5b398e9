import type { Command } from "commander";
import { getLearnedPaths } from "../../../scope-history/learning.ts";
import { LOG_ACTIONS, type LogAction } from "../../../scope-history/record.ts";
import { getLogStatistics } from "../../../scope-history/reports.ts";
import { formatCount } from "../../../util/format.ts";
import { printJson, printLine, printWarning } from "../../output.ts";
import { formatLearnedPaths, formatSection, loadScopeContext } from "./shared.ts";

const ACTION_DESCRIPTIONS: Record<LogAction, string> = {
  allow: "written in the allowed paths",
  soft: "written in the soft paths",
  drift: "written outside the scope",
  ask: "asked about",
  deny: "denied",
  widen: "added with cg scope allow",
};

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(({ json }: { json?: boolean }) => {
    const { project, logDirectory } = loadScopeContext();
    const stats = getLogStatistics(logDirectory);
    const learned = getLearnedPaths(logDirectory, project).filter(({ active }) => active);
    if (stats.skipped > 0) printWarning(`skipped ${formatCount(stats.skipped, "unreadable line")} in ${logDirectory}`);
    if (json) return printJson({ ...stats, learned, log: logDirectory });
    if (stats.events === 0) {
      return printLine(
        "No write has been recorded. Install the hooks with `cg install`, and start a task with `cg scope init`.",
      );
    }
    printLine(
      [
        ...formatSection(
          `${formatCount(stats.events, "event")} in ${formatCount(stats.tasks, "task")} (${stats.archived} archived):`,
          LOG_ACTIONS.map((action) => [
            action,
            `${String(stats.counts[action]).padStart(6)}  ${ACTION_DESCRIPTIONS[action]}`,
          ]),
        ),
        ...formatSection(
          "Most drifted:",
          stats.most_drifted.map(({ file, count }) => [file, formatCount(count, "write")]),
        ),
        ...formatSection("Learned (undo with `cg scope forget PATH`):", formatLearnedPaths(learned)),
        `Log: ${logDirectory}`,
      ].join("\n"),
    );
  });
}
