import { relative } from "node:path";
import { type Command, Option } from "commander";
import { getErrorMessage } from "../../../errors.ts";
import { loadProject } from "../../../project/project.ts";
import { hasInferredBoundary } from "../../../scope/contract.ts";
import { TASK_TYPES, type TaskType } from "../../../scope/inference/task-type.ts";
import { writeContract } from "../../../scope-history/contract-file.ts";
import { getLearnedPaths, type LearnedPath } from "../../../scope-history/learning.ts";
import { parsePathArgument } from "../../../scope-history/path-argument.ts";
import { printJson, printLine, printWarning } from "../../output.ts";
import { formatContract, loadScopeContext, type ScopeContext } from "./shared.ts";

interface InitOptions {
  files?: string[];
  task?: string;
  type?: TaskType;
  dryRun?: boolean;
  json?: boolean;
}

export function defineCommand(command: Command): void {
  command
    .option("--files <paths...>", "the files, directories or globs that the task changes; they need not exist yet")
    .option("--task <text>", "the task description; by default, the branch name")
    .addOption(
      new Option(
        "--type <type>",
        "the task type, which determines the scope's size; by default, inferred from the task or branch",
      ).choices(TASK_TYPES),
    )
    .option("--dry-run", "show the contract and write nothing")
    .option("--json", "print the contract as JSON")
    .action(async ({ files = [], task, type, dryRun, json }: InitOptions) => {
      const { draftContract } = await import("../../../scope-history/draft.ts");
      const context = loadScopeContext();
      const { project } = context;
      const pathArguments = files.map((argument) => parsePathArgument(argument, process.cwd(), project.workspace));
      const contract = draftContract(
        project,
        { named: pathArguments, description: task, type, learned: tryGetLearnedPaths(context) },
        printWarning,
      );
      const file = dryRun ? undefined : writeContract(project.root, contract);

      const removedPatterns = project.contract?.protectedPaths?.filter(
        (pattern) => !contract.protectedPaths?.includes(pattern),
      );
      if (removedPatterns?.length) {
        printWarning(
          `the previous contract protected ${removedPatterns.join(", ")}, and this one does not. For permanent protection, use constraintguard.json.`,
        );
      }
      const loadError = file && project.loadError && loadProject(project.root).loadError;
      if (loadError) printWarning(`writes are denied until this error is fixed: ${loadError}`);
      if (json) return printJson(contract);
      const outcome = file
        ? `Wrote ${relative(process.cwd(), file)}. Widen it with \`cg scope allow PATH\`, end it with \`cg scope clear\`.`
        : "Nothing was written.";
      const contractLines = formatContract(contract, project.policy.scope?.protectedPaths);
      if (hasInferredBoundary(contract) && project.policy.scope?.outside === undefined)
        contractLines.push(
          "These paths are inferred, so a write outside them is only recorded. To be asked, pass --files.",
        );
      printLine(
        [`Task: ${contract.taskId} (at most ${contract.maxFilesChanged} files)`, ...contractLines, outcome].join("\n"),
      );
    });
}

/**
 * Returns an empty array if the scope log is corrupt, so that the contract and its protected paths are still written.
 */
function tryGetLearnedPaths({ logDirectory, project }: ScopeContext): LearnedPath[] {
  try {
    return getLearnedPaths(logDirectory, project);
  } catch (error) {
    printWarning(`learned paths are omitted: ${getErrorMessage(error)}`);
    return [];
  }
}
