import { Argument, type Command, Option } from "commander";
import type { FileChange, InstallLocation } from "../harnesses/installer.ts";
import { HOOK_HARNESSES } from "../harnesses/registry.ts";
import { applyChanges } from "../hooks/install/plan.ts";
import { findProjectRoot } from "../project/project-root.ts";
import { printLine } from "./output.ts";

export interface InstallFlags {
  user?: boolean;
  shared?: boolean;
  dryRun?: boolean;
}

export function addInstallArguments(command: Command, harnessArgument: string): Command {
  return command
    .addArgument(new Argument(harnessArgument).choices(HOOK_HARNESSES.map(({ name }) => name)))
    .option("--user", "for all your projects, in your own settings")
    .addOption(new Option("--shared", "for your team, in the project's committed settings").conflicts("user"))
    .option("--dry-run", "print the changes without applying them");
}

export function getInstallLocation({ user = false, shared }: InstallFlags): InstallLocation {
  return { root: findProjectRoot(process.cwd()), env: process.env, isUserLevel: user, isShared: shared };
}

export function applyAndPrintChanges(changes: readonly FileChange[], { dryRun }: InstallFlags): void {
  if (!dryRun) applyChanges(changes);
  for (const { file, text, summary } of changes) {
    const [completedVerb, dryRunVerb] = text === undefined ? ["Removed", "Would remove"] : ["Wrote", "Would write"];
    printLine(`${dryRun ? dryRunVerb : completedVerb} ${file}: ${summary}.`);
  }
}
