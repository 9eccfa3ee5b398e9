import { type Dirent, lstatSync, readdirSync, readlinkSync, type Stats, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join, relative } from "node:path";
import { listHarnessDirectories } from "../harnesses/conventions.ts";
import { readTextFile } from "../system/files.ts";
import { getUserDirectories } from "../system/user-directories.ts";
import { type Disk, type EntryKind, resolvePath, type Workspace } from "../tool-calls/workspace.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { listOtherCheckouts, runGit } from "./git.ts";
import { createOfflineWorkspace } from "./offline-workspace.ts";
import { findCheckoutRoot, resolveRealPath } from "./project-root.ts";

const MAX_TEXT_BYTES = 4 * 1024 * 1024;
const GIT_TIMEOUT_MS = 2000;

const disk: Disk = {
  getEntryKind: (path) =>
    runIgnoringErrors(() => {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats && getEntryKind(stats);
    }),
  listDirectory: (directory) =>
    runIgnoringErrors(() =>
      readdirSync(directory, { withFileTypes: true }).map((entry) => ({ name: entry.name, kind: getEntryKind(entry) })),
    ) ?? [],
  readLinkTarget: (path) => runIgnoringErrors(() => readlinkSync(path)),
  readText: (path) =>
    runIgnoringErrors(() => {
      const stats = statSync(path);
      return stats.isFile() && stats.size <= MAX_TEXT_BYTES ? readTextFile(path) : undefined;
    }),
  runGit: (args, directory) => runIgnoringErrors(() => runGit(args, directory, { timeoutMs: GIT_TIMEOUT_MS })),
};

/**
 * Returns a `Workspace` for `root` that is backed by the local file system. `env` is the environment of the agent
 * process.
 */
export function createDiskWorkspace(root: string, env: NodeJS.ProcessEnv = process.env): Workspace {
  const realRoot = resolveRealPath(root);
  const baseWorkspace = createOfflineWorkspace(realRoot);
  const normalizePath = (directory: string): string => resolvePath(resolveRealPath(directory), "", baseWorkspace);
  const home = normalizePath((baseWorkspace.windows ? env.USERPROFILE : env.HOME) || homedir());
  const checkoutRoot = findCheckoutRoot(realRoot);
  const { config, state } = getUserDirectories(env);
  return {
    ...baseWorkspace,
    home,
    ignoreCase: isCaseInsensitive(realRoot),
    temporaryDirectories: [...new Set([normalizePath(env.TMPDIR || tmpdir()), ...baseWorkspace.temporaryDirectories])],
    worktreeRoots: checkoutRoot
      ? listOtherCheckouts(checkoutRoot).map((checkout) =>
          normalizePath(join(checkout, relative(checkoutRoot, realRoot))),
        )
      : [],
    harnessDirectories: listHarnessDirectories(env, home).map(normalizePath),
    guardPaths: [`${normalizePath(config)}/config.json`, normalizePath(state)],
    disk,
  };
}

function isCaseInsensitive(directory: string): boolean {
  const swappedCasePath = directory === directory.toUpperCase() ? directory.toLowerCase() : directory.toUpperCase();
  const [inode, swappedCaseInode] = [directory, swappedCasePath].map((path) =>
    runIgnoringErrors(() => statSync(path, { throwIfNoEntry: false })?.ino),
  );
  return swappedCasePath !== directory && inode !== undefined && inode === swappedCaseInode;
}

function getEntryKind(entry: Stats | Dirent): EntryKind {
  return entry.isSymbolicLink() ? "link" : entry.isDirectory() ? "directory" : "file";
}
