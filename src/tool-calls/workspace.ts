export type EntryKind = "file" | "directory" | "link";

/**
 * Read-only access to the file system on which the tool calls run. No method throws: an unreadable entry is reported as
 * missing.
 */
export interface Disk {
  /** Returns the entry kind of `path` without following a symbolic link in the last segment. */
  getEntryKind(path: string): EntryKind | undefined;
  listDirectory(directory: string): { name: string; kind: EntryKind }[];
  readLinkTarget(path: string): string | undefined;
  /** Returns the content of `path`, or undefined if the file is too large or is not text. */
  readText(path: string): string | undefined;
  /** Runs the read-only git command `args` in `directory` and returns its standard output. */
  runGit(args: string[], directory: string): string | undefined;
}

/** The file names, variables and commands of the supported harnesses that affect the analysis of a tool call. */
export interface HarnessConventions {
  /** Matches the path of a project-level file that can configure or disable hooks. */
  projectSettingsPattern: RegExp;
  /** Matches the name of such a file in one of `Workspace.harnessDirectories`. */
  userSettingsPattern: RegExp;
  /** Matches a path, relative to one of `Workspace.harnessDirectories`, in which the agent keeps plans and notes. */
  userNotesPattern: RegExp;
  /** Matches a path in a project-level configuration directory in which the agent keeps plans and notes. */
  projectNotesPattern: RegExp;
  /** The environment variables that contain the project root. */
  projectDirectoryVariables: readonly string[];
  /** Returns a label for the command `program args` if it disables ConstraintGuard in a harness. */
  findDisablingCommand(program: string, args: readonly string[]): string | undefined;
}

/**
 * The environment in which tool calls run. Every path is absolute and uses `/` as the separator, including on Windows.
 */
export interface Workspace {
  root: string;
  home?: string;
  windows: boolean;
  ignoreCase: boolean;
  temporaryDirectories: string[];
  /** The project root in each of the other git worktrees of the repository. */
  worktreeRoots: string[];
  /** The user-level configuration directories of the supported harnesses. */
  harnessDirectories: string[];
  /** The paths of ConstraintGuard's configuration and state outside the project. */
  guardPaths: string[];
  harnessConventions: HarnessConventions;
  disk?: Disk;
}

const ABSOLUTE_PATH_PATTERN = /^(?:\/|[a-z]:(?:\/|$))/i;
const REDUNDANT_SEGMENT_PATTERN = /\/\.{0,2}(?:\/|$)/;
const MAX_SYMLINK_COUNT = 40;

/** Joins `path` to `base` unless `path` is absolute. Normalizes separators and preserves `..` segments. */
export function joinPath(path: string, base: string, { windows }: Pick<Workspace, "windows">): string {
  let normalizedPath = path.includes("\\") ? path.replaceAll("\\", "/") : path;
  if (windows) {
    // Long-path prefixes, Git Bash drive paths, `::$DATA` suffixes and trailing dots are aliases for the same file.
    normalizedPath = normalizedPath
      .replace(/^\/\/[?.]\/(?:UNC(\/))?/, "$1$1")
      .replace(/^(?:\/mnt|\/cygdrive)?\/([a-z])(?=\/|$)|^([a-z]):/i, (_, a, b) => `${(a ?? b).toUpperCase()}:`)
      .replace(/::\$DATA$/i, "")
      .replace(/(?<=[^./ ])[. ]+(?=\/|$)/g, "");
  }
  return ABSOLUTE_PATH_PATTERN.test(normalizedPath) ? normalizedPath : `${base === "/" ? "" : base}/${normalizedPath}`;
}

/** Resolves `path` against `base` and removes `.` and `..` segments without accessing the disk. */
export function resolvePath(path: string, base: string, workspace: Pick<Workspace, "windows">): string {
  const joinedPath = joinPath(path, base, workspace);
  return REDUNDANT_SEGMENT_PATTERN.test(joinedPath) ? resolveSegments(joinedPath, workspace.windows) : joinedPath;
}

/** Resolves the symbolic links in the absolute `path`, including links whose targets do not exist yet. */
export function resolveRealPath(path: string, { disk, root, windows }: Workspace): string {
  return path.startsWith(`${root}/`)
    ? resolveSegments(path.slice(root.length), windows, disk, root)
    : resolveSegments(path, windows, disk);
}

function resolveSegments(path: string, windows: boolean, disk?: Disk, startDirectory?: string): string {
  const pendingSegments: string[] = [];
  const pushSegments = (absolutePath: string): string => {
    const rootPrefix = (windows ? /^(?:[a-z]:|\/\/[^/]+)/i : /^[a-z]:/i).exec(absolutePath)?.[0] ?? "";
    for (const segment of absolutePath.slice(rootPrefix.length).split("/").reverse()) pendingSegments.push(segment);
    return rootPrefix;
  };
  const rootPrefix = pushSegments(path);
  let currentPath = startDirectory ?? rootPrefix;
  let symlinkCount = 0;
  let isMissing = false;
  for (let segment = pendingSegments.pop(); segment !== undefined; segment = pendingSegments.pop()) {
    if (segment === "" || segment === ".") continue;
    if (segment === "..") {
      if (currentPath.includes("/")) currentPath = currentPath.slice(0, currentPath.lastIndexOf("/"));
      isMissing = false;
      continue;
    }
    const nextPath = `${currentPath}/${segment}`;
    const kind: EntryKind | undefined = isMissing ? undefined : disk?.getEntryKind(nextPath);
    const target = kind === "link" && symlinkCount++ < MAX_SYMLINK_COUNT ? disk?.readLinkTarget(nextPath) : undefined;
    isMissing = kind === undefined;
    currentPath = target === undefined ? nextPath : pushSegments(joinPath(target, currentPath, { windows }));
  }
  return currentPath || "/";
}

export function getParentDirectory(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0)) || "/";
}

export function getBaseName(path: string): string {
  let end = path.length;
  while (path[end - 1] === "/") end--;
  return path.slice(path.lastIndexOf("/", end - 1) + 1, end);
}

/** Returns `path` relative to `directory`, "." if they are equal, or undefined if `path` is outside `directory`. */
export function getPathWithin(path: string, directory: string, { ignoreCase }: Workspace): string | undefined {
  const prefixLength = directory === "/" ? 0 : directory.length;
  if (path.length > prefixLength && path[prefixLength] !== "/") return undefined;
  const isInside =
    path.startsWith(directory) || (ignoreCase && path.slice(0, prefixLength).toLowerCase() === directory.toLowerCase());
  return isInside ? path.slice(prefixLength + 1) || "." : undefined;
}

/**
 * Returns `absolutePath` relative to `workspace.root` if it is inside the project, and as an absolute path otherwise.
 */
export function toProjectPath(absolutePath: string, workspace: Workspace): string {
  const path = resolvePath(absolutePath, workspace.root, workspace);
  return getPathWithin(path, workspace.root, workspace) ?? path;
}
