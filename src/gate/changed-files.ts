import { ConstraintGuardError } from "../errors.ts";
import { listGitOutput, runGit } from "../project/git.ts";

export interface ChangedFile {
  /** The path relative to the project root. */
  path: string;
  status: "added" | "modified" | "deleted";
}

/**
 * Returns the staged, unstaged and untracked files in `root`, and those committed since the merge base with `base`. A
 * rename contributes both its old and its new path. `mergeBase` is undefined in a repository without commits.
 */
export function listChangedFiles(root: string, base: string | undefined): { files: ChangedFile[]; mergeBase?: string } {
  const untracked = listGitOutput(["ls-files", "-z", "--others", "--exclude-standard"], root);
  if (!untracked) {
    const message = `git cannot list the changes in ${root}. Run this in a git repository, or specify the files to check.`;
    throw new ConstraintGuardError("invalid_input", message);
  }
  const mergeBase = runGit(["merge-base", "--end-of-options", base ?? "HEAD", "HEAD"], root)?.trim();
  if (mergeBase === undefined && base !== undefined) {
    const message = `git found no merge base of ${base} and HEAD. Check the name; in a shallow clone, fetch the history.`;
    throw new ConstraintGuardError("invalid_input", message);
  }
  const listDiffFiles = (diffFilter: string): string[] =>
    [["--cached"], []].flatMap((stageFlags) => {
      const options = [
        "--name-only",
        "-z",
        "--no-renames",
        "--relative",
        "--ignore-submodules=none",
        `--diff-filter=${diffFilter}`,
      ];
      const names = listGitOutput(["diff", ...options, ...stageFlags, ...(mergeBase ? [mergeBase] : []), "--"], root);
      if (!names) throw new ConstraintGuardError("unreadable", `git diff failed in ${root}. Run it there to see why.`);
      return names;
    });
  // A later entry overrides an earlier one for the same path.
  const statuses = new Map<string, ChangedFile["status"]>([
    ...[...untracked, ...listDiffFiles("A")].map((path) => [path, "added"] as const),
    ...listDiffFiles("ad").map((path) => [path, "modified"] as const),
    ...listDiffFiles("D").map((path) => [path, "deleted"] as const),
  ]);
  const files = [...statuses.keys()].sort().map((path) => ({ path, status: statuses.get(path) ?? "modified" }));
  return { files, mergeBase };
}
