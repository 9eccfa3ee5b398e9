import type { Command } from "commander";
import { ConstraintGuardError } from "../../../errors.ts";
import { updateContract } from "../../../scope-history/contract-file.ts";
import { parsePathArgument } from "../../../scope-history/path-argument.ts";
import { appendToLog } from "../../../scope-history/record.ts";
import { getUserDirectories } from "../../../system/user-directories.ts";
import { printJson, printLine } from "../../output.ts";
import { loadValidScopeContext } from "./shared.ts";

export function defineCommand(command: Command): void {
  command
    .argument("<paths...>")
    .option("--soft", "add them as soft paths")
    .option("--json", "print JSON")
    .action((paths: string[], { soft, json }: { soft?: boolean; json?: boolean }) => {
      const { project } = loadValidScopeContext();
      const { contract, scope, workspace } = project;
      if (!contract || !scope) {
        throw new ConstraintGuardError("invalid_input", "no contract is in force. Write one with `cg scope init`.");
      }
      const requestedPaths = paths.map((argument) => {
        const pathArgument = parsePathArgument(argument, process.cwd(), workspace);
        const { zone = "allowed", pattern } = scope.zones.classifyPath(`${workspace.root}/${pathArgument.path}`) ?? {};
        if (zone !== "protected" && zone !== "excluded") return { ...pathArgument, zone };
        const hint = pattern
          ? `To allow it, remove ${pattern} from the contract or the policy.`
          : "It configures the guard and is always protected.";
        throw new ConstraintGuardError(
          "invalid_input",
          `${pathArgument.path} is ${zone}, so nothing was added. ${hint}`,
        );
      });
      // A contract without allowed paths is unbounded. Adding the first one would put all other paths outside the
      // scope.
      const newPaths = requestedPaths.filter(
        ({ kind, zone }) => scope.zones.hasAllowedPaths && (kind !== "file" || zone !== "allowed"),
      );
      const added = [...new Set(newPaths.map(({ pattern }) => pattern))];
      if (added.length > 0) {
        const key = soft ? "softAllowedPaths" : "allowedPaths";
        const existingPatterns = (contract[key] ?? []).filter((pattern) => !added.includes(pattern));
        // A list of only negated patterns implicitly allows all other paths. The explicit `**` preserves that.
        const catchAllPatterns =
          !soft && existingPatterns.length > 0 && existingPatterns.every((pattern) => pattern.startsWith("!"))
            ? ["**"]
            : [];
        const reasons = Object.fromEntries(added.map((pattern) => [pattern, "added with cg scope allow"]));
        updateContract(project, {
          ...contract,
          [key]: [...catchAllPatterns, ...existingPatterns, ...added],
          reasons: { ...contract.reasons, ...reasons },
        });
        const files = newPaths.filter(({ kind, zone }) => kind === "file" && zone === "outside");
        appendToLog(
          getUserDirectories().state,
          project,
          files.map(({ path, zone }) => ({ action: "widen", file: path, zone })),
        );
      }
      if (json) printJson({ added });
      else printLine(added.length > 0 ? `${soft ? "Soft" : "Allowed"}: ${added.join("  ")}` : "Already allowed.");
    });
}
