import type { EffectLog, PlannedEntry } from "./effect-log.ts";
import {
  createWildcardMatcher,
  decodeSentinels,
  isGlob,
  isLiteral,
  isStatic,
  NO_MATCH,
  STAR,
  UNKNOWN,
} from "./sentinels.ts";
import type { Write } from "./types.ts";
import { type DirectoryEntry, TOOL_DIRECTORY_PATTERN, walkDirectory } from "./walk.ts";
import {
  type EntryKind,
  getBaseName,
  getParentDirectory,
  getPathWithin,
  joinPath,
  resolvePath,
  resolveRealPath,
} from "./workspace.ts";

export interface WriteOptions {
  /** If true, a write to a directory applies to every file that it contains. */
  recursive?: boolean;
  removes?: boolean;
  /** See `Write.preservesMeaning`. */
  preservesMeaning?: boolean;
  /** If true, the write applies to a symbolic link itself instead of its target. */
  noFollow?: boolean;
}

const DEVICE_PATH_PATTERN = /^\/(?:dev(?!\/shm\/)|proc)\//;
const MAX_PATH_LENGTH = 4096;
const MAX_TREE_ENTRY_COUNT = 20_000;

/** Resolves paths relative to `cwd` and records reads and writes in `log`. Path arguments may contain sentinels. */
export class FileSystemView {
  readonly log: EffectLog;
  readonly cwd: string;

  constructor(log: EffectLog, cwd: string) {
    this.log = log;
    this.cwd = cwd;
  }

  /** Returns a view whose `cwd` is `directory`, or this view if `directory` is undefined. */
  withWorkingDirectory(directory: string | undefined): FileSystemView {
    if (directory === undefined) return this;
    const [name = UNKNOWN] = this.expandGlob(directory);
    const joinedPath = this.#joinWithCwd(name);
    const isUnresolvable = joinedPath.startsWith(UNKNOWN) || joinedPath.length > MAX_PATH_LENGTH;
    this.log.consumeSteps(joinedPath.length >> 6);
    const cwd = isUnresolvable ? UNKNOWN : resolvePath(joinedPath, "", this.log.workspace);
    if (cwd !== this.cwd && isLiteral(cwd)) this.log.addDirectory(cwd);
    return new FileSystemView(this.log, cwd);
  }

  markOpaque(): void {
    this.log.effects.opaque = true;
  }

  /** Returns the entry kind of `name`. Follows a symbolic link in the last segment unless `noFollow` is true. */
  getEntryKind(name: string, noFollow = false): EntryKind | undefined {
    return isLiteral(this.#joinWithCwd(name))
      ? this.log.workspace.disk.getEntryKind(this.getRealPath(name, noFollow))
      : undefined;
  }

  readText(name: string): string | undefined {
    return isLiteral(this.#joinWithCwd(name)) ? this.log.workspace.disk.readText(this.getRealPath(name)) : undefined;
  }

  getRealPath(name: string, noFollow = false): string {
    const { workspace } = this.log;
    const joinedPath = this.#joinWithCwd(name);
    if (!noFollow || /\/\.{0,2}$/.test(joinedPath)) return resolveRealPath(joinedPath, workspace);
    return resolvePath(getBaseName(joinedPath), resolveRealPath(getParentDirectory(joinedPath), workspace), workspace);
  }

  /** Returns the sorted paths that match the glob `word`. Like the shell, returns `word` itself if nothing matches. */
  expandGlob(word: string): string[] {
    const { disk } = this.log.workspace;
    if (!isGlob(word) || !isStatic(this.#joinWithCwd(word)) || word.length > MAX_PATH_LENGTH) return [word];
    const segments = word.split("/");
    let names = [""];
    for (const [index, segment] of segments.entries()) {
      const isLastSegment = index === segments.length - 1;
      if (!isGlob(segment)) {
        names = names.map((name) => name + segment + (isLastSegment ? "" : "/"));
      } else if (segment === STAR + STAR && !isLastSegment) {
        names = names.flatMap((name) => [name, ...this.#listSubdirectories(name)]);
      } else {
        const matchesSegment = createWildcardMatcher(segment);
        names = names.flatMap((name) => {
          const entries = disk.listDirectory(this.getRealPath(name));
          this.log.consumeSteps(1 + (entries.length >> 3));
          return entries
            .filter((entry) => (entry.name[0] !== "." || segment[0] === ".") && matchesSegment(entry.name))
            .map((entry) => name + entry.name + (isLastSegment ? "" : "/"));
        });
      }
    }
    if (!isGlob(segments.at(-1) ?? "")) {
      names = names.filter((name) =>
        name.endsWith("/") ? this.getEntryKind(name) === "directory" : this.getEntryKind(name, true),
      );
    }
    return names.length > 0 ? names.sort() : [word];
  }

  /**
   * Calls `visitEntry` for each entry under the directory `name`, with `name` as the prefix of `entry.path`. Marks the
   * call as opaque if the traversal stops at `MAX_TREE_ENTRY_COUNT`.
   */
  visitDirectory(name: string, visitEntry: (entry: DirectoryEntry) => boolean): void {
    const { disk } = this.log.workspace;
    const realDirectory = this.getRealPath(name);
    const prefix = name === "" || name.endsWith("/") ? name : `${name}/`;
    const toPrefixedPath = (path: string): string =>
      prefix + path.slice(realDirectory === "/" ? 1 : realDirectory.length + 1);
    let entryCount = 0;
    const unvisitedDirectories = walkDirectory(disk, realDirectory, MAX_TREE_ENTRY_COUNT, (entry) => {
      entryCount++;
      return visitEntry({ ...entry, path: toPrefixedPath(entry.path) });
    });
    this.log.consumeSteps(entryCount >> 1);
    if (unvisitedDirectories.length > 0) this.markOpaque();
  }

  /**
   * Returns the files and symbolic links under the directory `name`. A tool-managed directory is returned as a single
   * entry.
   */
  listFilesRecursively(name: string): DirectoryEntry[] {
    const entries: DirectoryEntry[] = [];
    this.visitDirectory(name, (entry) => {
      const shouldDescend = entry.kind === "directory" && !TOOL_DIRECTORY_PATTERN.test(entry.name);
      if (!shouldDescend) entries.push(entry);
      return shouldDescend;
    });
    return entries;
  }

  recordRead(word: string): void {
    for (const name of word === "-" || word === "" ? [] : this.expandGlob(word)) {
      const joinedPath = this.#joinWithCwd(name);
      if (isLiteral(joinedPath) && !DEVICE_PATH_PATTERN.test(joinedPath))
        this.log.addRead(resolvePath(joinedPath, "", this.log.workspace));
    }
  }

  recordWrite(word: string, options: WriteOptions = {}): void {
    for (const name of word === "" ? [] : this.expandGlob(word)) {
      const joinedPath = this.#joinWithCwd(name);
      this.log.consumeSteps(4 + (joinedPath.length >> 6));
      if (DEVICE_PATH_PATTERN.test(joinedPath) || (this.log.workspace.windows && /^nul$/i.test(name))) continue;
      if (joinedPath.length > MAX_PATH_LENGTH) this.markOpaque();
      else if (!isLiteral(joinedPath)) this.#recordPatternWrite(joinedPath, options);
      else {
        const path = this.getRealPath(name, options.noFollow);
        if (this.log.workspace.disk.getEntryKind(path) !== "directory") this.#addWrite(path, joinedPath, options);
        else if (options.recursive) this.#recordRecursiveWrite(path, joinedPath, options);
        else if (name === word) this.#addWrite(path, joinedPath, options, "fileless");
      }
    }
  }

  /** Records writes to files in `directory` whose names are dynamic and end with `suffix`. */
  recordWritesInDirectory(directory: string, suffix = ""): void {
    // With a `suffix`, the leading `*` makes the path a pattern that can be evaluated even in the project root.
    this.recordWrite(`${directory}/${suffix ? "*" : ""}${UNKNOWN}${suffix}`);
  }

  recordDirectoryCreation(name: string): void {
    const joinedPath = this.#joinWithCwd(name);
    if (!isLiteral(joinedPath) || joinedPath.length > MAX_PATH_LENGTH || this.getEntryKind(name)) return;
    const path = this.getRealPath(name);
    this.#addWrite(path, joinedPath, {}, "fileless");
    const { log } = this;
    for (
      let directory = path;
      directory !== "/" && !log.workspace.disk.getEntryKind(directory);
      directory = getParentDirectory(directory)
    ) {
      log.setPlannedEntry(directory, { kind: "directory" });
    }
  }

  /** Makes `entry` visible at the path `name` to later commands of the same call. */
  setPlannedEntry(name: string, entry: PlannedEntry): void {
    if (isLiteral(this.#joinWithCwd(name)) && name.length < MAX_PATH_LENGTH) {
      this.log.setPlannedEntry(this.getRealPath(name, entry.kind === "link"), entry);
    }
  }

  #joinWithCwd(name: string): string {
    return name.startsWith(UNKNOWN) ? name : joinPath(name, this.cwd, this.log.workspace);
  }

  #listSubdirectories(name: string): string[] {
    const directories: string[] = [];
    this.visitDirectory(name, (entry) => {
      const shouldDescend =
        entry.kind === "directory" && entry.name[0] !== "." && !TOOL_DIRECTORY_PATTERN.test(entry.name);
      if (shouldDescend) directories.push(`${entry.path}/`);
      return shouldDescend;
    });
    return directories;
  }

  /** Records a write to `joinedPath`, which is either partly dynamic or a glob that matched no file. */
  #recordPatternWrite(joinedPath: string, options: WriteOptions): void {
    const { workspace, hasDisk } = this.log;
    if (!isStatic(joinedPath)) this.markOpaque();
    if (joinedPath.startsWith(UNKNOWN)) return;
    const path = resolveRealPath(joinedPath, workspace);
    // A path relative to the project root that starts with `UNKNOWN` could be any project file, so it is not recorded.
    const relativePath = getPathWithin(path, workspace.root, workspace);
    if (relativePath?.startsWith(UNKNOWN)) return;
    // A project-wide search with no results, which is common in cleanup commands, has no specific target.
    const isEmptyProjectSearch = relativePath?.startsWith(NO_MATCH);
    // An unmatched removal such as `rm -f *.log` has no effect, unless an earlier opaque command may have created a
    // match.
    const isNoOpRemoval = options.removes && !this.log.effects.opaque && !joinedPath.includes(NO_MATCH);
    const isNoOp = hasDisk && (isEmptyProjectSearch || isNoOpRemoval);
    const decodePattern = (name: string): string => decodeSentinels(name).replace(/\*+/g, "*");
    this.#addWrite(decodePattern(path), decodePattern(joinedPath), options, isNoOp ? "fileless" : "pattern");
  }

  #recordRecursiveWrite(directory: string, joinedPath: string, options: WriteOptions): void {
    const { workspace } = this.log;
    const projectRoots = [workspace.root, ...workspace.worktreeRoots];
    if (!projectRoots.some((projectRoot) => getPathWithin(directory, projectRoot, workspace))) {
      this.#addWrite(directory, joinedPath, options);
      for (const nestedPath of [...projectRoots, ...workspace.harnessDirectories, ...workspace.guardPaths]) {
        if (!getPathWithin(nestedPath, directory, workspace) || !workspace.disk.getEntryKind(nestedPath)) continue;
        for (const { path } of [{ path: nestedPath }, ...this.listFilesRecursively(nestedPath)])
          this.#addWrite(path, path, options);
      }
    } else if (TOOL_DIRECTORY_PATTERN.test(getBaseName(directory))) {
      this.#addWrite(directory, joinedPath, options);
    } else {
      const entries = this.listFilesRecursively(directory);
      const normalizedPath = resolvePath(joinedPath, "", workspace);
      for (const { path } of entries) this.#addWrite(path, normalizedPath + path.slice(directory.length), options);
      if (entries.length === 0) this.#addWrite(directory, joinedPath, options, "fileless");
    }
  }

  #addWrite(path: string, joinedPath: string, { removes, preservesMeaning }: WriteOptions, kind?: Write["kind"]): void {
    const write: Write = { path };
    // Lexical normalization of `link/..` can yield a different directory, so `via` is set only if both paths resolve
    // identically.
    const normalizedPath = joinedPath === path ? path : resolvePath(joinedPath, "", this.log.workspace);
    if (
      normalizedPath !== path &&
      (!joinedPath.includes("..") || this.getRealPath(normalizedPath) === this.getRealPath(path))
    )
      write.via = normalizedPath;
    if (removes) write.removes = true;
    if (preservesMeaning) write.preservesMeaning = true;
    if (kind) write.kind = kind;
    this.log.addWrite(write);
  }
}
