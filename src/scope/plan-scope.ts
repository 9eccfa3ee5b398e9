import { compilePatterns, getPatternError } from "../tool-calls/path-patterns.ts";
import { getPathWithin, resolvePath, toProjectPath, type Workspace } from "../tool-calls/workspace.ts";
import { getCanonicalName, getFileKind, getFileName, isCodeFile, isManifest } from "./inference/paths.ts";
import { EXCLUSION_PREFIX } from "./plan-paths.ts";

const LOCK_FILE_PATTERN = /\.lockb?$|-lock\.\w+$|(?:^|\/)go\.sum$/;
const GLOB_PATTERN = /[*{]/;
const IDENTIFIER_PATTERN = /^[\w-]+$/;

/**
 * The files that a plan covers: those that it names by path or identifier, their tests, and the lock file of a named
 * manifest. A file that it excludes is covered only if it also names that file elsewhere.
 */
export class PlanScope {
  readonly #workspace: Workspace;
  readonly #literalPaths: string[] = [];
  /** The project paths that the plan wrote as absolute paths, which match only from the root. */
  readonly #anchoredPaths: string[] = [];
  /** They match only from the root, because a match at any depth could exclude a file that the plan does not mean. */
  readonly #excludedPaths: string[];
  readonly #matchesGlob: (path: string) => boolean;
  readonly #planPaths: readonly string[];
  #canonicalNames: Set<string> | undefined;
  readonly #moduleKeys: Set<string>;
  readonly #hasManifest: boolean;

  /** `entries` is a result of `extractPlanPaths`. */
  constructor(entries: readonly string[], workspace: Workspace) {
    this.#workspace = workspace;
    const { planPaths = [], exclusions = [] } = Object.groupBy(entries, (entry) =>
      entry.startsWith(EXCLUSION_PREFIX) ? "exclusions" : "planPaths",
    );
    const globs: string[] = [];
    for (const planPath of planPaths) {
      const absolutePath = resolvePath(planPath, workspace.root, workspace);
      // The project root and its ancestors appear in commands such as `cd`, and would cover every file.
      if (getPathWithin(workspace.root, absolutePath, workspace) !== undefined) continue;
      const projectPath = getPathWithin(absolutePath, workspace.root, workspace);
      const path = projectPath ?? absolutePath.replace(/^\//, "");
      const isAnchored = projectPath !== undefined && absolutePath === planPath;
      if (!GLOB_PATTERN.test(path)) (isAnchored ? this.#anchoredPaths : this.#literalPaths).push(path.toLowerCase());
      else if (!getPatternError(`**/${path}`)) globs.push(path.startsWith("**/") ? path : `**/${path}`);
    }
    this.#matchesGlob = compilePatterns(globs, { ignoreCase: true, deep: true });
    const namedPaths = [...this.#anchoredPaths, ...this.#literalPaths, ...globs].join("/\n/").toLowerCase();
    // An exclusion does not apply if the plan also names that path or one inside it.
    this.#excludedPaths = exclusions
      .map((entry) => entry.slice(EXCLUSION_PREFIX.length).replace(/\/\*\*$/, ""))
      .map((path) => toProjectPath(resolvePath(path, workspace.root, workspace), workspace).toLowerCase())
      .filter((path) => !`/${namedPaths}/`.includes(`/${path}/`));
    this.#planPaths = planPaths;
    this.#moduleKeys = new Set(planPaths.filter((path) => IDENTIFIER_PATTERN.test(path)).map(toModuleKey));
    this.#hasManifest = planPaths.some(isManifest);
  }

  /** `path` is relative to the project root if it is inside the project, and absolute otherwise. */
  coversPath(path: string): boolean {
    if (this.#isExcludedPath(path)) return false;
    if (this.#isNamedPath(path) || this.#matchesGlob(path.replace(/^\//, ""))) return true;
    if (this.#hasManifest && LOCK_FILE_PATTERN.test(path)) return true;
    if (isCodeFile(path) && this.#moduleKeys.has(toModuleKey(getModuleName(path)))) return true;
    if (getFileKind(path) !== "test") return false;
    this.#canonicalNames ??= new Set(this.#planPaths.filter((path) => !path.endsWith("/")).map(getCanonicalName));
    return this.#canonicalNames.has(getCanonicalName(path));
  }

  #isExcludedPath(path: string): boolean {
    const lowerCasePath = path.toLowerCase();
    if (!this.#excludedPaths.some((name) => `${lowerCasePath}/`.startsWith(`${name}/`))) return false;
    return !this.#literalPaths.some((name) => `/${lowerCasePath}`.endsWith(`/${name}`));
  }

  /**
   * A plan writes paths relative to the repository, to a package or to a heading, so a name matches at any depth. It
   * can also omit the extension, as an import does, or have a prefix, as in another checkout.
   */
  #isNamedPath(path: string): boolean {
    if (this.#anchoredPaths.some((name) => `${path.toLowerCase()}/`.startsWith(`${name}/`))) return true;
    // A space separates tokens in a plan, so it is a boundary here too.
    const rootedPath = `/${path.toLowerCase().replaceAll(" ", "/")}`;
    const absolutePath = resolvePath(path, this.#workspace.root, this.#workspace).toLowerCase();
    const pathWithoutExtension = rootedPath.replace(/(?<=[^/])\.\w+$/, "");
    const isNested = getFileName(path) !== path;
    return this.#literalPaths.some(
      (name) =>
        `${rootedPath}/`.includes(`/${name}/`) ||
        absolutePath.endsWith(`/${name}`) ||
        (name.includes("/") && pathWithoutExtension.endsWith(`/${name}`)) ||
        (isNested && name.endsWith(rootedPath)),
    );
  }
}

/** Returns the name of the module at `path`, without its extension and test suffix. An index file has its directory's. */
function getModuleName(path: string): string {
  return getFileName(path.replace(/(?:\/(?:index|mod|__init__))?(?:[._-](?:test|spec))?\.\w+$/, ""));
}

/** Returns a key that is equal for `FooService`, `foo.service` and `foo_service`. */
function toModuleKey(name: string): string {
  return name.replace(/[._-]/g, "").toLowerCase();
}
