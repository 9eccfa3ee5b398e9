import type { Command } from "commander";
import { loadProject } from "../../../project/project.ts";
import { removeContracts } from "../../../scope-history/contract-file.ts";
import { printJson, printLine, printNote } from "../../output.ts";

export function defineCommand(command: Command): void {
  command.option("--json", "print JSON").action(({ json }: { json?: boolean }) => {
    const removed = removeContracts(loadProject(process.cwd()));
    const { contractFile } = loadProject(process.cwd());
    if (contractFile) printNote(`${contractFile} now applies here`);
    if (json) printJson({ removed });
    else printLine(removed.length > 0 ? `Removed ${removed.join(" and ")}.` : "No contract is in force.");
  });
}
