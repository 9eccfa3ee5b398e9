import { runGit } from "../project/git.ts";
import type { Commit } from "../scope/inference/repository.ts";

/** Older commits have little weight in scope inference, and reading all of a long history is slow. */
export const MAX_COMMIT_COUNT = 2000;

const CHANGE_STATUSES: Record<string, Commit["changes"][number]["status"]> = { A: "added", D: "deleted" };

/**
 * Returns up to `maxCount` commits reachable from `revision`, newest first, with paths relative to `root`. Returns an
 * empty array outside a git repository.
 */
export function readGitHistory(root: string, revision = "HEAD", maxCount: number = MAX_COMMIT_COUNT): Commit[] {
  const format = ["-z", "--format=/%s", "--name-status", "--no-renames", "--no-show-signature", "--relative"];
  const output = runGit(
    ["-c", "log.showRoot=true", "log", "--no-merges", `--max-count=${maxCount}`, ...format, revision, "--"],
    root,
  );
  const commits: Commit[] = [];
  const fields = output?.split("\0") ?? [];
  for (let index = 0; index < fields.length - 1; index++) {
    const field = (fields[index] as string).trimStart();
    if (field.startsWith("/")) commits.push({ subject: field.slice(1), changes: [] });
    else
      commits.at(-1)?.changes.push({ path: fields[++index] as string, status: CHANGE_STATUSES[field] ?? "modified" });
  }
  return commits;
}

/** Returns undefined if HEAD is detached or `root` is not in a git repository. */
export function getCurrentBranch(root: string): string | undefined {
  return runGit(["symbolic-ref", "--quiet", "--short", "HEAD"], root)?.trim();
}

export function isTrunkBranch(branch: string): boolean {
  return ["main", "master", "trunk", "develop"].includes(branch);
}
