/** Lists a project's protected files. An update reads only the directories whose `ctime` or inode has changed. */
import { lstatSync, type Stats } from "node:fs";
import type { Scope } from "../scope/scope.ts";
import { hasRecentTimestamp } from "../system/file-signature.ts";
import { TOOL_DIRECTORY_PATTERN } from "../tool-calls/walk.ts";
import { runIgnoringErrors } from "../util/try.ts";

/** The property names are part of the stored format. All paths are relative to the project root, which is "". */
export interface DirectoryIndex {
  /** The `protectionKey` of the scope that selected the files. */
  key: string;
  /** A number that increases with every update that changes the index. */
  revision: number;
  /** The directories in breadth-first order. */
  directories: IndexedDirectory[];
  /** True if the project has more directories or entries than the index may contain. */
  isTruncated: boolean;
  /** The protected files that an update found to be created or deleted, each with that update's `revision`. */
  changes: [path: string, revision: number][];
}

export interface IndexedDirectory {
  path: string;
  /** Undefined if the directory changed so recently that a further change could get the same `ctime`. */
  ctimeMs?: number;
  /** Renaming an ancestor can put another directory with the same `ctime` at `path`. */
  ino?: number;
  entryCount: number;
  subdirectories?: string[];
  protectedFiles?: string[];
}

export interface DirectoryIndexStore {
  loadIndex(): DirectoryIndex | undefined;
  saveIndex(index: DirectoryIndex): void;
}

const MAX_DIRECTORY_COUNT = 20_000;
const MAX_ENTRY_COUNT = 300_000;
const MAX_CHANGE_COUNT = 10_000;
/** Matches the log files that hooks write in the contract's directory. */
export const GUARD_LOG_PATTERN: RegExp = /(?:^|\/)\.(?:constraintguard|salacia)\/(?!(?:contract|config)\.json$)/;

const indexesByScope = new WeakMap<Scope, DirectoryIndex>();

/** Returns a store that retains the index in memory for the lifetime of `scope`. */
export function createMemoryIndexStore(scope: Scope): DirectoryIndexStore {
  return { loadIndex: () => indexesByScope.get(scope), saveIndex: (index) => void indexesByScope.set(scope, index) };
}

/** Returns the index for the current state of the project of `scope`, and saves it to `store` if it has changed. */
export function updateDirectoryIndex(scope: Scope, store: DirectoryIndexStore): DirectoryIndex {
  const { protectionKey: key, workspace } = scope;
  const stored = store.loadIndex();
  const previous = stored?.key === key ? stored : undefined;
  const { directories, isTruncated } = scanDirectories(scope, previous?.directories ?? []);
  const isUnchanged =
    previous?.directories.length === directories.length &&
    directories.every((directory, position) => directory === previous.directories[position]);
  if (isUnchanged) return previous;

  // The clock keeps the revisions increasing if the stored index is lost.
  const revision = Math.max(Date.now(), (stored?.revision ?? 0) + 1);
  const index: DirectoryIndex = { key, revision, directories, isTruncated, changes: [] };
  if (previous) {
    const [oldPaths, newPaths] = [new Set(listProtectedFiles(previous)), new Set(listProtectedFiles(index))];
    // A file also leaves or enters the index if the truncation point moves.
    const deletedPaths = [...oldPaths.difference(newPaths)].filter(
      (path) => !workspace.disk?.getEntryKind(`${workspace.root}/${path}`),
    );
    const createdPaths = previous.isTruncated ? [] : newPaths.difference(oldPaths);
    const changes = [...deletedPaths, ...createdPaths].map((path): [string, number] => [path, revision]);
    index.changes = [...previous.changes.slice(-MAX_CHANGE_COUNT), ...changes];
  }
  store.saveIndex(index);
  return index;
}

export function listProtectedFiles({ directories }: DirectoryIndex): string[] {
  return directories.flatMap(({ protectedFiles }) => protectedFiles ?? []);
}

/** Traverses the project. The result contains the objects of `previousDirectories` that are still valid. */
function scanDirectories(
  scope: Scope,
  previousDirectories: readonly IndexedDirectory[],
): Pick<DirectoryIndex, "directories" | "isTruncated"> {
  const { root, worktreeRoots, guardPaths } = scope.workspace;
  const skippedPaths = new Set([...worktreeRoots, ...guardPaths]);
  const previousByPath = new Map(previousDirectories.map((directory) => [directory.path, directory]));
  const directories: IndexedDirectory[] = [];
  const queue = [""];
  let entryCount = 0;
  for (const path of queue) {
    if (directories.length === MAX_DIRECTORY_COUNT || entryCount >= MAX_ENTRY_COUNT)
      return { directories, isTruncated: true };
    const absolutePath = `${root}/${path}`;
    const stats = skippedPaths.has(absolutePath) ? undefined : runIgnoringErrors(() => lstatSync(absolutePath));
    if (!stats) continue;
    const previous = previousByPath.get(path);
    const isUnchanged = previous?.ctimeMs === stats.ctimeMs && previous.ino === stats.ino;
    const directory = isUnchanged ? previous : readDirectory(scope, path, stats);
    directories.push(directory);
    entryCount += directory.entryCount;
    for (const subdirectory of directory.subdirectories ?? []) queue.push(subdirectory);
  }
  return { directories, isTruncated: false };
}

function readDirectory({ workspace, zones }: Scope, path: string, { ctimeMs, ino }: Stats): IndexedDirectory {
  const isRecent = hasRecentTimestamp(ctimeMs);
  const entries = workspace.disk?.listDirectory(`${workspace.root}/${path}`) ?? [];
  const directory: IndexedDirectory = {
    path,
    ctimeMs: isRecent ? undefined : ctimeMs,
    ino,
    entryCount: entries.length,
  };
  for (const { name, kind } of entries) {
    const entryPath = path ? `${path}/${name}` : name;
    if (name === ".git" || GUARD_LOG_PATTERN.test(entryPath)) continue;
    if (kind === "directory") {
      const zone = zones.classifyPath(`${workspace.root}/${entryPath}`)?.zone;
      if (zone === "excluded" || (TOOL_DIRECTORY_PATTERN.test(name) && zone !== "protected")) continue;
      directory.subdirectories ??= [];
      directory.subdirectories.push(entryPath);
    } else if (zones.isProtectedPath(entryPath)) {
      directory.protectedFiles ??= [];
      directory.protectedFiles.push(entryPath);
    }
  }
  return directory;
}
