import { lstatSync, type Stats } from "node:fs";
import type { FilesChangedEvent } from "../events.ts";
import type { Scope } from "../scope/scope.ts";
import { isGuardFile } from "../scope/zones.ts";
import { getFileSignature } from "../system/file-signature.ts";
import { parseJson } from "../system/json.ts";
import {
  getParentDirectory,
  getPathWithin,
  resolvePath,
  toProjectPath,
  type Workspace,
} from "../tool-calls/workspace.ts";
import { hashToHex64 } from "../util/hashes.ts";
import { isJsonObject, toJsonObject } from "../util/json-fields.ts";
import { runIgnoringErrors } from "../util/try.ts";
import {
  createMemoryIndexStore,
  type DirectoryIndex,
  type DirectoryIndexStore,
  GUARD_LOG_PATTERN,
  listProtectedFiles,
  updateDirectoryIndex,
} from "./directory-index.ts";
import { readHeadCommit } from "./git.ts";
import { listFilesChangedSinceCommit, readGitState } from "./git-changes.ts";
import { findCheckoutRoot } from "./project-root.ts";

/**
 * The file state before a tool call whose write targets cannot be determined statically. It is stored as JSON in the
 * journal, so its property names are part of the stored format.
 */
export interface FileSnapshot {
  time: number;
  /** Maps the project-relative paths of the guard files and of the first other protected files to their signatures. */
  stamps: Record<string, string>;
  /** The `revision` of the directory index. */
  revision?: number;
  /** Maps the path of each JSON guard file to the hash of its parsed value, which reformatting does not change. */
  valueHashes?: Record<string, string>;
  /** The commit of `HEAD`. */
  head?: string;
}

export type FileChanges = Required<Pick<FilesChangedEvent, "paths" | "checkedOutPaths">>;

interface SnapshotOptions {
  /** Default: a store in memory. */
  indexStore?: DirectoryIndexStore;
  /** An earlier snapshot of the project, whose `valueHashes` are reused for the files that have not changed. */
  previous?: FileSnapshot;
}

/** For the other protected files, the index reports a deletion, and the `ctime` a modification. */
const MAX_SIGNATURE_COUNT = 100;
/** Git finds the changed files of a larger project faster than a traversal does. */
const MAX_TRAVERSED_CHECKOUT_ENTRY_COUNT = 2000;
const MAX_TRAVERSED_FILE_COUNT = 50_000;

export function snapshotFiles(
  { scope }: { scope?: Scope },
  { indexStore, previous }: SnapshotOptions = {},
): FileSnapshot {
  if (!scope) return { time: 0, stamps: {} };
  const index = updateDirectoryIndex(scope, indexStore ?? createMemoryIndexStore(scope));
  const { guardPaths = [], otherPaths = [] } = Object.groupBy(listProtectedFiles(index), (path) =>
    isGuardFile(path, scope.workspace.harnessConventions) ? "guardPaths" : "otherPaths",
  );
  const signedPaths = [...guardPaths, ...otherPaths.slice(0, MAX_SIGNATURE_COUNT)];
  const stamps = Object.fromEntries(signedPaths.map((path) => [path, previous?.stamps[path] ?? ""]));
  return refreshSnapshot(scope, { time: 0, stamps, revision: index.revision, valueHashes: previous?.valueHashes });
}

/** Returns `previous` with the current time and the current state of its files, without traversing the directory tree. */
export function refreshSnapshot({ workspace }: Scope, previous: FileSnapshot): FileSnapshot {
  const signatures: [string, string][] = [];
  const valueHashes: Record<string, string> = {};
  for (const [relativePath, previousSignature] of Object.entries(previous.stamps)) {
    const path = resolvePath(relativePath, workspace.root, workspace);
    const signature = getFileSignature(path);
    signatures.push([relativePath, signature]);
    const valueHash =
      signature === previousSignature ? previous.valueHashes?.[relativePath] : hashGuardFileValue(path, workspace);
    if (valueHash !== undefined) valueHashes[relativePath] = valueHash;
  }
  const checkoutRoot = findCheckoutRoot(workspace.root);
  const head = checkoutRoot && readHeadCommit(checkoutRoot);
  return {
    time: Date.now() + 1,
    stamps: Object.fromEntries(signatures),
    revision: previous.revision,
    valueHashes,
    head,
  };
}

/** Returns the hash of the parsed value of `path`, or undefined if it is not a guard file with valid JSON. */
function hashGuardFileValue(path: string, workspace: Workspace): string | undefined {
  if (!path.endsWith(".json") || !isGuardFile(toProjectPath(path, workspace), workspace.harnessConventions))
    return undefined;
  const sortKeys = (_key: string, value: unknown): unknown =>
    isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
  return runIgnoringErrors(() => {
    const settings = toJsonObject(parseJson(workspace.disk?.readText(path) ?? "", path, { comments: true }));
    // A harness writes `permissions` itself when the user approves a command permanently.
    return hashToHex64(JSON.stringify({ ...settings, permissions: undefined }, sortKeys));
  });
}

/**
 * Returns the absolute paths of the files that were written or deleted since `snapshot`. Omits excluded files,
 * git-ignored files that are not protected, and guard files that were only reformatted.
 */
export function findChangedFiles(
  { scope }: { scope?: Scope },
  snapshot: FileSnapshot,
  indexStore?: DirectoryIndexStore,
): FileChanges {
  const { time, head } = snapshot;
  if (!scope || time === 0) return { paths: [], checkedOutPaths: [] };
  const { workspace, zones } = scope;
  const index = updateDirectoryIndex(scope, indexStore ?? createMemoryIndexStore(scope));
  const candidates = new Set(findChangedProtectedFiles(workspace, snapshot, index));
  const isProtected = (path: string): boolean => zones.classifyPath(path)?.zone === "protected";
  const indexedDirectories = new Set(index.directories.map(({ path }) => resolvePath(path, workspace.root, workspace)));
  /** Adds `path` if it has changed and is not among the protected files of the index. */
  const addIfChanged = (path: string): void => {
    const stats = tryLstat(path);
    const directory = stats ? getParentDirectory(path) : findExistingAncestor(path, workspace);
    if (stats?.isDirectory() || ((stats ?? tryLstat(directory))?.ctimeMs ?? 0) < time) return;
    const relativePath = getPathWithin(path, workspace.root, workspace);
    if (relativePath === undefined || GUARD_LOG_PATTERN.test(relativePath)) return;
    const isIndexed = indexedDirectories.has(directory);
    const isWatched = isIndexed ? !zones.isProtectedPath(relativePath) : index.isTruncated || isProtected(path);
    if (isWatched && zones.classifyPath(path)?.zone !== "excluded") candidates.add(path);
  };

  const checkedOutPaths = new Set(listFilesChangedSinceCommit(workspace, head).filter(isProtected));
  checkedOutPaths.forEach(addIfChanged);
  const entryCount = index.directories.reduce((sum, directory) => sum + directory.entryCount, 0);
  let git = entryCount > MAX_TRAVERSED_CHECKOUT_ENTRY_COUNT ? readGitState(workspace, time) : undefined;
  if (!git) {
    for (const path of listFiles(indexedDirectories, workspace).take(MAX_TRAVERSED_FILE_COUNT)) addIfChanged(path);
    const hasDirectoryChanged = index.directories.some(({ ctimeMs = time }) => ctimeMs >= time);
    if (candidates.size > 0 || hasDirectoryChanged) git = readGitState(workspace, time);
  }
  git?.changed.forEach(addIfChanged);

  const changes: FileChanges = { paths: [], checkedOutPaths: [] };
  for (const path of [...candidates].sort()) {
    if (!git || git.changed.has(path)) changes.paths.push(path);
    else if (checkedOutPaths.has(path)) changes.checkedOutPaths.push(path);
    else if (isProtected(path) && !git.isTracked(path)) changes.paths.push(path);
  }
  return changes;
}

/** Returns the absolute paths of the protected files that were created, modified or deleted since `snapshot`. */
function findChangedProtectedFiles(workspace: Workspace, snapshot: FileSnapshot, index: DirectoryIndex): string[] {
  const { time, stamps, valueHashes, revision = time } = snapshot;
  const listedPaths = new Set(index.changes.filter((change) => change[1] > revision).map(([path]) => path));
  const relativePaths = new Set([...Object.keys(stamps), ...listedPaths, ...listProtectedFiles(index)]);
  return [...relativePaths].flatMap((relativePath) => {
    const path = resolvePath(relativePath, workspace.root, workspace);
    if (!Object.hasOwn(stamps, relativePath))
      return listedPaths.has(relativePath) || (tryLstat(path)?.ctimeMs ?? 0) >= time ? path : [];
    if (getFileSignature(path) === stamps[relativePath]) return [];
    const valueHash = valueHashes?.[relativePath];
    return valueHash === undefined || valueHash !== hashGuardFileValue(path, workspace) ? path : [];
  });
}

function* listFiles(directories: Iterable<string>, { disk }: Workspace): Generator<string> {
  for (const directory of directories)
    for (const { name, kind } of disk?.listDirectory(directory) ?? [])
      if (kind !== "directory") yield `${directory}/${name}`;
}

function findExistingAncestor(path: string, { root }: Workspace): string {
  let directory = getParentDirectory(path);
  while (!tryLstat(directory) && directory.length > root.length) directory = getParentDirectory(directory);
  return directory;
}

function tryLstat(path: string): Stats | undefined {
  return runIgnoringErrors(() => lstatSync(path, { throwIfNoEntry: false }));
}
