import { createInterface } from "node:readline/promises";
import type { Command } from "commander";
import { createInstallation, findInstallations, listProjectLocations } from "../../hooks/install/installations.ts";
import { loadInstaller, loadInstallers } from "../../hooks/install/installers.ts";
import { planUninstall } from "../../hooks/install/plan.ts";
import { deleteStoredState, hasStoredRecords } from "../../hooks/state/retention.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import {
  addInstallArguments,
  applyAndPrintChanges,
  getInstallLocation,
  type InstallFlags,
} from "../install-options.ts";
import { printLine, printNote } from "../output.ts";

type UninstallFlags = InstallFlags & { purge?: boolean };

export function defineCommand(command: Command): void {
  addInstallArguments(command, "[harness]")
    .option("--purge", "also delete the journals, logs, cached audits and unsent spans of all projects")
    .action(async (harnessName: string | undefined, flags: UninstallFlags) => {
      removeHooks(harnessName, flags);
      await offerStateDeletion(flags);
    });
}

function removeHooks(harnessName: string | undefined, flags: InstallFlags): void {
  const installers = harnessName ? [loadInstaller(harnessName)] : loadInstallers();
  const requestedLocation = getInstallLocation(flags);
  const { root, env } = requestedLocation;
  const processedFiles = new Set<string>();
  let changeCount = 0;
  for (const installer of installers) {
    // The team's committed settings are changed only with `--shared`.
    const projectLocations = listProjectLocations(installer, root, env).slice(0, 1);
    for (const location of flags.user || flags.shared ? [requestedLocation] : projectLocations) {
      const { file } = createInstallation(installer, location);
      if (processedFiles.has(file)) continue;
      processedFiles.add(file);
      // Each file is planned after the previous one is applied, because their plans can change the same file.
      const changes = planUninstall(installer, location);
      applyAndPrintChanges(changes, flags);
      changeCount += changes.length;
    }
  }
  if (changeCount === 0) printLine("There are no ConstraintGuard hooks to remove.");
  for (const { installer, location, file } of findInstallations(root, env)) {
    if (processedFiles.has(file) || !installers.some(({ harness }) => harness === installer.harness)) continue;
    const projectHint = `${location.isShared ? "with --shared" : "without options"} in ${location.root}`;
    const hint = location.isUserLevel ? "with --user" : projectHint;
    printNote(`${file} still has hooks. Run this ${hint} to remove them.`);
  }
}

async function offerStateDeletion({ purge, dryRun }: UninstallFlags): Promise<void> {
  const { state } = getUserDirectories();
  const description = `the journals, logs, cached audits and unsent spans of all projects in ${state}`;
  if (!purge && (dryRun || !hasStoredRecords(state))) return;
  if (!purge && !(await confirmOnTerminal(`Delete ${description}?`))) {
    printNote(`kept ${description}. \`cg uninstall --purge\` deletes them.`);
    return;
  }
  if (!dryRun) deleteStoredState(state);
  printLine(`${dryRun ? "Would delete" : "Deleted"} ${description}.`);
}

/** Returns true only if the user answers yes. Without a terminal, or at the end of input, returns false. */
async function confirmOnTerminal(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  using terminal = createInterface({ input: process.stdin, output: process.stderr });
  return /^y(?:es)?$/i.test((await terminal.question(`${question} [y/N] `).catch(() => "")).trim());
}
