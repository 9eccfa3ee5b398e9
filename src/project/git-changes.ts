/** Asks git which files of a project have changed. All returned paths are absolute. */
import { statSync } from "node:fs";
import { join } from "node:path";
import { resolvePath, type Workspace } from "../tool-calls/workspace.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { findGitDirectory, listGitOutput, readHeadCommit } from "./git.ts";
import { findCheckoutRoot } from "./project-root.ts";

export interface GitState {
  /** The files that differ from `HEAD`, are untracked and not ignored, or are in a new commit. */
  changed: Set<string>;
  isTracked(path: string): boolean;
}

/** Returns undefined outside a repository. A commit is new if it was created at or after `time`. */
export function readGitState(workspace: Workspace, time: number): GitState | undefined {
  const checkoutRoot = findCheckoutRoot(workspace.root);
  const status =
    checkoutRoot && listGitOutput(["status", "--porcelain", "-z", "-uall", "--no-renames", "."], workspace.root);
  if (!checkoutRoot || !status) return undefined;
  const toAbsolutePath = (relativePath: string): string =>
    resolvePath(`${checkoutRoot}/${relativePath}`, "", workspace);
  let tracked: Set<string> | undefined;
  return {
    changed: new Set(
      [...status.map((line) => line.slice(3)), ...listFilesCommittedSince(time, checkoutRoot)].map(toAbsolutePath),
    ),
    isTracked(path) {
      tracked ??= new Set(listGitOutput(["ls-files", "-z"], checkoutRoot)?.map(toAbsolutePath));
      return tracked.has(path);
    },
  };
}

/** Returns the files that differ between `previousHead` and `HEAD`, as after a merge or a branch switch. */
export function listFilesChangedSinceCommit(workspace: Workspace, previousHead: string | undefined): string[] {
  const checkoutRoot = previousHead && findCheckoutRoot(workspace.root);
  const head = checkoutRoot && readHeadCommit(checkoutRoot);
  if (!previousHead || !head || head === previousHead) return [];
  const diffArguments = ["diff", "--name-only", "--no-renames", "--relative", "-z", previousHead, head, "--"];
  const relativePaths = listGitOutput(diffArguments, workspace.root) ?? [];
  return relativePaths.map((path) => resolvePath(path, workspace.root, workspace));
}

function listFilesCommittedSince(time: number, checkoutRoot: string): string[] {
  // Commit dates have a resolution of one second, so the `ctime` of COMMIT_EDITMSG is used to detect a new commit.
  const commitMessagePath = join(findGitDirectory(checkoutRoot), "COMMIT_EDITMSG");
  if ((runIgnoringErrors(() => statSync(commitMessagePath).ctimeMs) ?? 0) < time) return [];
  // Filter by author date, which a rebase preserves, so that rebased commits are not reported as new.
  const commits = (listGitOutput(["log", "--format=%at %H", "-z", "-n", "100"], checkoutRoot) ?? []).flatMap((line) => {
    const [seconds, hash = ""] = line.split(" ");
    return Number(seconds) >= Math.floor(time / 1000) ? hash : [];
  });
  const showArguments = ["show", "--name-only", "--no-renames", "--format=", "-z", ...commits];
  return (commits.length > 0 && listGitOutput(showArguments, checkoutRoot)) || [];
}
