import {
  type FileKind,
  getCanonicalName,
  getDirectoryPath,
  getExtension,
  getFileKind,
  getFileName,
  getNameWords,
  isChangelog,
  isManifest,
} from "./paths.ts";

export interface Commit {
  subject: string;
  changes: { path: string; status: "added" | "modified" | "deleted" }[];
}

/** An interned word of a path. Equal words share one object, so they can be compared by identity. */
export interface PathWord {
  /** The normalized inverse document frequency: near 0 for a word in every path, and near 1 for a word in one path. */
  inverseFrequency: number;
}

export interface DirectoryNode {
  path: string;
  parent?: DirectoryNode;
  depth: number;
  /** The words of all segments of `path`. */
  words: PathWord[];
  isChangelog: boolean;
  /** The path of the nearest directory that contains a package manifest, or "" for the project root. */
  packageRoot: string;
  /** The files that are direct children of the directory in the working tree. */
  files: FileNode[];
  subdirectories: DirectoryNode[];
  /** The indexes of the commits that changed a file directly in this directory. The oldest commit has index 0. */
  commits: number[];
  /**
   * `additions` lists the commits that added a file to this directory, and `nestedAdditions` those that added a file in
   * a new subdirectory.
   */
  additions: number[];
  nestedAdditions: number[];
  /** The index of the commit that added the first file, or -1 if the directory predates the loaded history. */
  firstCommitIndex: number;
}

export interface FileNode {
  path: string;
  directory: DirectoryNode;
  kind: FileKind;
  extension: string;
  canonicalName: string;
  /** The words of the file name. */
  words: PathWord[];
  pathWords: PathWord[];
  isChangelog: boolean;
  commits: number[];
  /** The file exists after the commit `firstCommitIndex`, up to the commit `lastCommitIndex`. */
  firstCommitIndex: number;
  lastCommitIndex: number;
}

export interface IndexedCommit {
  subject: string;
  /** The changed files. Empty for a bulk commit. */
  files: FileNode[];
  /** True if the commit changed a source file and at least one other file, which makes it a co-change example. */
  hasSourceCoChange: boolean;
}

/**
 * A commit with more files is a bulk commit, such as a reformat or a vendored library. Like the initial import, it is
 * excluded from co-change statistics.
 */
const MAX_COMMIT_FILE_COUNT = 50;

/** An index of project files by commit and of commits by file. The history of a file is preserved across renames. */
export class Repository {
  readonly files: FileNode[];
  readonly commits: IndexedCommit[];
  readonly root: DirectoryNode;
  readonly #fileByPath = new Map<string, FileNode>();
  readonly #directoryByPath = new Map<string, DirectoryNode>();
  readonly #packageRoots: Set<string>;
  readonly #wordByText = new Map<string, PathWord>();

  /** Indexes `paths` and `commits`. `commits` must be ordered from newest to oldest. */
  constructor(paths: readonly string[], commits: readonly Commit[]) {
    this.#packageRoots = new Set(paths.filter(isManifest).map(getDirectoryPath));
    this.root = this.#getDirectoryNode("");
    this.files = [...new Set(paths)].map((path) => this.getFileNode(path));
    const wordCounts = new Map<PathWord, number>();
    for (const file of this.files) {
      file.lastCommitIndex = Number.POSITIVE_INFINITY;
      attachToParent(file.directory);
      file.directory.files.push(file);
      for (const word of file.pathWords) wordCounts.set(word, (wordCounts.get(word) ?? 0) + 1);
    }
    const total = this.files.length + 2;
    for (const [word, count] of wordCounts) word.inverseFrequency = Math.log(total / (count + 1)) / Math.log(total);
    this.commits = resolveRenames(commits)
      .reverse()
      .map((commit, index) => this.#indexCommit(commit, index));
    this.#indexDirectoryAdditions();
  }

  /** Returns the node for `path`, and creates it if necessary. The file does not need to exist. */
  getFileNode(path: string): FileNode {
    let file = this.#fileByPath.get(path);
    if (!file) {
      const directory = this.#getDirectoryNode(getDirectoryPath(path));
      const words = this.#internNameWords(path);
      file = {
        path,
        directory,
        kind: getFileKind(path),
        extension: getExtension(path),
        canonicalName: getCanonicalName(path),
        words,
        pathWords: mergeWords(directory.words, words),
        isChangelog: isChangelog(path),
        commits: [],
        firstCommitIndex: -1,
        lastCommitIndex: -1,
      };
      this.#fileByPath.set(path, file);
    }
    return file;
  }

  #internNameWords(path: string): PathWord[] {
    return getNameWords(getFileName(path)).map((text) =>
      this.#wordByText.getOrInsert(text, { inverseFrequency: 0.99 }),
    );
  }

  #getDirectoryNode(path: string): DirectoryNode {
    let directory = this.#directoryByPath.get(path);
    if (!directory) {
      const parent = path === "" ? undefined : this.#getDirectoryNode(getDirectoryPath(path));
      directory = {
        path,
        parent,
        depth: parent ? parent.depth + 1 : 0,
        words: mergeWords(parent?.words ?? [], this.#internNameWords(path)),
        isChangelog: isChangelog(path),
        packageRoot: this.#packageRoots.has(path) ? path : (parent?.packageRoot ?? ""),
        files: [],
        subdirectories: [],
        commits: [],
        additions: [],
        nestedAdditions: [],
        firstCommitIndex: Number.POSITIVE_INFINITY,
      };
      this.#directoryByPath.set(path, directory);
    }
    return directory;
  }

  #indexCommit({ subject, changes }: Commit, index: number): IndexedCommit {
    const isInitialImport = index === 0 && changes.every(({ status }) => status === "added");
    const isBulkCommit = isInitialImport || changes.length > MAX_COMMIT_FILE_COUNT;
    const files: FileNode[] = [];
    for (const { path, status } of changes) {
      const file = isBulkCommit ? this.#fileByPath.get(path) : this.getFileNode(path);
      if (!file) continue;
      if (status === "added" && file.commits.length === 0) file.firstCommitIndex = index;
      file.lastCommitIndex = Math.max(file.lastCommitIndex, index);
      if (isBulkCommit || file.commits.at(-1) === index) continue;
      file.commits.push(index);
      if (file.directory.commits.at(-1) !== index) file.directory.commits.push(index);
      files.push(file);
    }
    return { subject, files, hasSourceCoChange: files.length > 1 && files.some(({ kind }) => kind === "source") };
  }

  #indexDirectoryAdditions(): void {
    for (const file of this.#fileByPath.values()) {
      for (
        let directory: DirectoryNode | undefined = file.directory;
        directory && directory.firstCommitIndex > file.firstCommitIndex;
        directory = directory.parent
      ) {
        directory.firstCommitIndex = file.firstCommitIndex;
      }
    }
    this.root.firstCommitIndex = -1;
    for (const [index, { files }] of this.commits.entries()) {
      for (const file of files) {
        if (file.firstCommitIndex !== index) continue;
        const directory = getExistingDirectoryAt(file, index);
        const commitIndexes = directory === file.directory ? directory.additions : directory.nestedAdditions;
        if (commitIndexes.at(-1) !== index) commitIndexes.push(index);
      }
    }
  }
}

function mergeWords(words: PathWord[], additionalWords: PathWord[]): PathWord[] {
  return words.concat(additionalWords.filter((word) => !words.includes(word)));
}

/** Adds `directory` to the `subdirectories` of its parent, recursively, if it has no entries yet. */
function attachToParent(directory: DirectoryNode): void {
  if (!directory.parent || directory.files.length + directory.subdirectories.length > 0) return;
  attachToParent(directory.parent);
  directory.parent.subdirectories.push(directory);
}

/** Returns true if `file` existed immediately before the commit `commitIndex`. */
export function isPresentAt(file: FileNode, commitIndex: number): boolean {
  return file.firstCommitIndex < commitIndex && commitIndex <= file.lastCommitIndex;
}

/** Returns the nearest ancestor directory of `file` that existed before the commit `commitIndex`. */
export function getExistingDirectoryAt(file: FileNode, commitIndex: number): DirectoryNode {
  let { directory } = file;
  while (directory.parent && directory.firstCommitIndex >= commitIndex) directory = directory.parent;
  return directory;
}

/**
 * Rewrites the paths in `commits` to each file's latest path. A deletion and an addition with the same file name are
 * treated as a rename, because git's rename detection is too slow.
 */
function resolveRenames(commits: readonly Commit[]): Commit[] {
  const latestPathByOldPath = new Map<string, string>();
  return commits.map(({ subject, changes }) => {
    const renames = detectRenames(changes);
    if (renames.length === 0 && !changes.some(({ path }) => latestPathByOldPath.has(path))) return { subject, changes };
    const resolvedChanges = changes.map(({ path, status }) => ({
      path: latestPathByOldPath.get(path) ?? path,
      status,
    }));
    const renamedPaths = new Set(renames.flat());
    for (const [from, to] of renames) latestPathByOldPath.set(from, latestPathByOldPath.get(to) ?? to);
    return { subject, changes: resolvedChanges.filter((_, index) => !renamedPaths.has(changes[index]?.path ?? "")) };
  });
}

function detectRenames(changes: Commit["changes"]): [from: string, to: string][] {
  if (!changes.some(({ status }) => status === "deleted")) return [];
  const changesByFileName = Map.groupBy(
    changes.filter(({ status }) => status !== "modified"),
    ({ path }) => getFileName(path),
  );
  return [...changesByFileName.values()].flatMap(([first, second, third]): [string, string][] => {
    if (!first || !second || third || first.status === second.status) return [];
    return [first.status === "deleted" ? [first.path, second.path] : [second.path, first.path]];
  });
}
