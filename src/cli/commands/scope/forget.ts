import type { Command } from "commander";
import { ConstraintGuardError } from "../../../errors.ts";
import { getLearnedPaths, resetLearnedPaths } from "../../../scope-history/learning.ts";
import { parsePathArgument } from "../../../scope-history/path-argument.ts";
import { compilePatterns } from "../../../tool-calls/path-patterns.ts";
import { printJson, printLine } from "../../output.ts";
import { loadScopeContext } from "./shared.ts";

export function defineCommand(command: Command): void {
  command
    .argument("[paths...]", "files, directories or globs")
    .option("--all", "reset all learned paths")
    .option("--json", "print JSON")
    .action((paths: string[], { all = false, json }: { all?: boolean; json?: boolean }) => {
      if (all === paths.length > 0) throw new ConstraintGuardError("invalid_input", "pass either paths or --all");
      const { project, logDirectory } = loadScopeContext();
      const matchesArguments = compilePatterns(
        paths.map((argument) => parsePathArgument(argument, process.cwd(), project.workspace).pattern),
      );
      const learnedPathSet = new Set(getLearnedPaths(logDirectory, project).map(({ path }) => path));
      const forgotten = [...learnedPathSet].filter((path) => all || matchesArguments(path));
      if (!all && forgotten.length === 0) {
        const message = `nothing was learned about ${paths.join(", ")}. \`cg scope gc learn\` lists the learned paths.`;
        throw new ConstraintGuardError("invalid_input", message);
      }
      resetLearnedPaths(logDirectory, all ? [] : forgotten);
      if (json) printJson({ forgotten });
      else printLine(forgotten.length > 0 ? `Forgot ${forgotten.join(", ")}.` : "Nothing had been learned.");
    });
}
