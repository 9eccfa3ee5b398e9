import type { Command } from "commander";
import { getErrorMessage } from "../../errors.ts";
import { readSettings } from "../../harnesses/hook-settings.ts";
import type { InstallLocation } from "../../harnesses/installer.ts";
import { diagnoseInstallation } from "../../hooks/install/diagnose.ts";
import { createInstallation, listProjectLocations } from "../../hooks/install/installations.ts";
import { type HarnessInstaller, loadInstaller } from "../../hooks/install/installers.ts";
import { needsPortableCommand, planInstall } from "../../hooks/install/plan.ts";
import { formatUrlForDisplay, getUserConfigPath, parseEndpoint, updateUserConfig } from "../../system/user-config.ts";
import { getDistDirectory } from "../dist-directory.ts";
import {
  addInstallArguments,
  applyAndPrintChanges,
  getInstallLocation,
  type InstallFlags,
} from "../install-options.ts";
import { printLine, printNote, printWarning } from "../output.ts";

export function defineCommand(command: Command): void {
  addInstallArguments(command, "<harness>")
    .option("--endpoint <url>", "send spans and metrics to this OTLP/HTTP collector; stored in your own config")
    .action((harnessName: string, flags: InstallFlags & { endpoint?: string }) => {
      const { endpoint, dryRun } = flags;
      const installer = loadInstaller(harnessName);
      const requestedLocation = getInstallLocation(flags);
      const [projectLocation = requestedLocation] = listProjectLocations(
        installer,
        requestedLocation.root,
        process.env,
      );
      const location = flags.user || flags.shared ? requestedLocation : projectLocation;
      const installation = createInstallation(installer, location);
      const isPortable = needsPortableCommand(installer, location);
      const distDirectory = getDistDirectory();
      const changes = planInstall(installer, location, distDirectory);
      if (endpoint !== undefined) {
        parseEndpoint(endpoint, "--endpoint");
        if (!dryRun) updateUserConfig({ endpoint }, printNote);
        printLine(
          `${dryRun ? "Would write" : "Wrote"} ${getUserConfigPath()}: spans go to ${formatUrlForDisplay(endpoint)}.`,
        );
      }
      applyAndPrintChanges(changes, flags);
      if (changes.length === 0) printLine(`The hooks are already in ${installation.file}.`);
      if (dryRun) return;
      const problems = isPortable
        ? diagnoseInstallation(installation)
        : findInstallProblems(installer, location, distDirectory);
      for (const problem of problems) printWarning(problem);
      if (changes.length > 0 && isPortable) {
        printNote(`the hooks in ${installation.file} find \`cg\` when they run, so the file can be committed.`);
      } else if (changes.length > 0 && !location.isUserLevel) {
        printNote(
          `${installation.file} now contains machine-specific paths, so do not commit it. For a team, use --shared.`,
        );
      }
      printLine(`Start a new ${installer.title} session to use them. \`cg doctor\` tests the installation.`);
    });
}

function findInstallProblems(installer: HarnessInstaller, location: InstallLocation, distDirectory: string): string[] {
  const problems: string[] = [];
  if (/[\\/](?:_npx|dlx)[\\/]/.test(distDirectory)) {
    problems.push(
      "This copy of cg is in a package runner's cache, which gets cleared. Install the package, then run this again.",
    );
  }
  try {
    problems.push(
      ...installer.findProblems(
        location,
        readSettings(installer.getSettingsFile(location), installer.allowsComments).hooks,
      ),
    );
  } catch (error) {
    problems.push(getErrorMessage(error));
  }
  return problems;
}
