import type { Invocation } from "./invocation.ts";
import { type CommandPredicate, getRefspecDestination, type MatchContext } from "./matchers.ts";

export function isGitSubcommand({ program, words }: Invocation, subcommand: string): boolean {
  return program === "git" && words[0] === subcommand;
}

/**
 * Returns the branch that `command` runs on, from a preceding `git switch` or `git checkout` or else from the
 * repository. Returns undefined if it cannot be determined.
 */
function getCurrentBranch(command: Invocation, { commands, call, workspace }: MatchContext): string | undefined {
  const precedingCommands = commands.slice(0, commands.indexOf(command));
  const switchCommand = precedingCommands.findLast(
    (other) =>
      isGitSubcommand(other, "switch") || (isGitSubcommand(other, "checkout") && !other.source.args.includes("--")),
  );
  if (switchCommand) return switchCommand.words[1];
  // After a directory change, the command may run in a different repository or worktree.
  const changesDirectory =
    command.flags.has("-C") || precedingCommands.some(({ program }) => program === "cd" || program === "pushd");
  return changesDirectory
    ? undefined
    : workspace.disk?.runGit(["branch", "--show-current"], call.cwd ?? workspace.root)?.trim();
}

export function createPushTargetPredicate(branches: readonly string[]): CommandPredicate {
  return (command, context) => {
    if (!isGitSubcommand(command, "push")) return false;
    if (["--all", "--mirror", "--branches"].some((flag) => command.flags.has(flag))) return true;
    const explicitTargets = command.words.slice(2).map(getRefspecDestination);
    const targets = explicitTargets.length > 0 || command.flags.has("--tags") ? explicitTargets : ["HEAD"];
    return targets.some((target) =>
      branches.includes(target === "HEAD" ? (getCurrentBranch(command, context) ?? "") : target),
    );
  };
}

export function createCommitBranchPredicate(branches: readonly string[]): CommandPredicate {
  return (command, context) =>
    isGitSubcommand(command, "commit") && branches.includes(getCurrentBranch(command, context) ?? "");
}

export const isForcePush: CommandPredicate = (command) =>
  isGitSubcommand(command, "push") && (command.flags.has("--force") || command.flags.has("--force-with-lease"));

export const isBranchCreation: CommandPredicate = (command) =>
  (isGitSubcommand(command, "checkout") && (command.flags.has("-b") || command.flags.has("-B"))) ||
  (isGitSubcommand(command, "switch") && (command.flags.has("-c") || command.flags.has("--create"))) ||
  (isGitSubcommand(command, "branch") && command.words.length > 1 && command.flags.size === 0);
