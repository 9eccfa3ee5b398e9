import type { ScopePolicy, Zone } from "../events.ts";
import { createPatternFinder } from "../tool-calls/path-patterns.ts";
import {
  getPathWithin,
  type HarnessConventions,
  resolveRealPath,
  toProjectPath,
  type Workspace,
} from "../tool-calls/workspace.ts";
import type { Contract } from "./contract.ts";

export interface ClassifiedPath {
  /** The path, relative to the project root if it is inside the project and absolute otherwise. */
  path: string;
  zone: Zone;
  /** The pattern that determined `zone`. */
  pattern?: string;
  /** True if the path is a ConstraintGuard settings or state file, or a hook settings file. */
  isGuardFile?: true;
  /** The project-relative path of the file, if it is in another git worktree of the repository. */
  worktreeRelativePath?: string;
}

type PatternFinder = (path: string) => string | undefined;

// The pattern matches at any depth, because a policy or contract in a subdirectory would override the one in the
// project root.
const GUARD_FILE_PATTERN = /(?:^|\/)(?:constraintguard\.json$|\.(?:constraintguard|salacia)(?:\/|$))/i;
const MAX_LINKED_PATTERN_COUNT = 100;

/** Returns true if `path` is a policy, a contract or a harness's hook settings. */
export function isGuardFile(path: string, conventions: HarnessConventions): boolean {
  return GUARD_FILE_PATTERN.test(path) || conventions.projectSettingsPattern.test(path);
}

/** Classifies paths into zones according to a contract and a policy. */
export class ZoneClassifier {
  /** True if `contract.allowedPaths` is not empty. */
  readonly hasAllowedPaths: boolean;
  readonly #protectedPatternFinders: PatternFinder[];
  readonly #findExcludedPattern: PatternFinder;
  readonly #findAllowedPattern: PatternFinder;
  readonly #findSoftPattern: PatternFinder;
  /** The targets of the protected patterns that resolve through a symbolic link. */
  readonly protectedLinkTargets: { target: string; pattern: string }[] = [];
  readonly #workspace: Workspace;
  readonly #enclosing: ZoneClassifier | undefined;

  constructor(
    contract: Contract | undefined,
    policy: ScopePolicy | undefined,
    workspace: Workspace,
    enclosing?: ZoneClassifier,
  ) {
    this.#workspace = workspace;
    this.#enclosing = enclosing;
    const { ignoreCase, home } = workspace;
    const createZonePatternFinder = (patterns: string[] = [], options = { ignoreCase, deep: false }): PatternFinder =>
      createPatternFinder(
        patterns.map((pattern) => {
          const expandedPattern = home && pattern.startsWith("~/") ? home + pattern.slice(1) : pattern;
          return expandedPattern.startsWith(`${workspace.root}/`)
            ? `.${expandedPattern.slice(workspace.root.length)}`
            : expandedPattern;
        }),
        options,
      );
    // The lists are compiled separately, so that a `!` pattern in the contract cannot negate a pattern in the policy.
    // Matching ignores case, because the repository may be checked out on a case-insensitive file system.
    const protectedLists = [policy?.protectedPaths ?? [], contract?.protectedPaths ?? []];
    this.#protectedPatternFinders = protectedLists.map((list) =>
      createZonePatternFinder(list, { ignoreCase: true, deep: true }),
    );
    const allowedPatterns = contract?.allowedPaths ?? [];
    this.hasAllowedPaths = allowedPatterns.length > 0;
    this.#findAllowedPattern = createZonePatternFinder(
      allowedPatterns.every((pattern) => pattern.startsWith("!")) ? ["**", ...allowedPatterns] : allowedPatterns,
    );
    this.#findSoftPattern = createZonePatternFinder(contract?.softAllowedPaths);
    this.#findExcludedPattern = createZonePatternFinder(contract?.excludedPaths, { ignoreCase, deep: true });
    for (const pattern of protectedLists.flat().slice(0, MAX_LINKED_PATTERN_COUNT)) {
      const name = /^(?:\.?\/)?([^*?[{!]+?)(?:\/(?:\*\*)?)?$/.exec(pattern)?.[1];
      const literalPath = `${workspace.root}/${name}`;
      const target = name === undefined ? literalPath : resolveRealPath(literalPath, workspace);
      if (target !== literalPath) this.protectedLinkTargets.push({ target, pattern });
    }
  }

  /**
   * Returns the zone of `absolutePath`, or undefined for a scratch file. `via` is the path before symbolic link
   * resolution.
   */
  classifyPath(absolutePath: string, via?: string): ClassifiedPath | undefined {
    const classifiedPath = this.#classifySinglePath(absolutePath);
    if (via === undefined || classifiedPath?.zone === "protected") return classifiedPath;
    const unresolvedPath = this.#classifySinglePath(via);
    const isOutsideProject = classifiedPath === undefined || classifiedPath.path === absolutePath;
    return unresolvedPath?.zone === "protected" || (unresolvedPath?.zone === "excluded" && isOutsideProject)
      ? unresolvedPath
      : classifiedPath;
  }

  /**
   * Returns true if the project-relative `path` is a guard file, matches a protected pattern or is the target of a
   * protected link. Faster than `classifyPath`, because it ignores the other zones.
   */
  isProtectedPath(path: string): boolean {
    if (
      isGuardFile(path, this.#workspace.harnessConventions) ||
      this.#protectedPatternFinders.some((findPattern) => findPattern(path) !== undefined) ||
      this.#findProtectedLink(`${this.#workspace.root}/${path}`)
    )
      return true;
    return (
      this.#enclosing?.isProtectedPath(toProjectPath(`${this.#workspace.root}/${path}`, this.#enclosing.#workspace)) ??
      false
    );
  }

  #findProtectedLink(absolutePath: string): { pattern: string } | undefined {
    return this.protectedLinkTargets.find(({ target }) => getPathWithin(absolutePath, target, this.#workspace));
  }

  #classifySinglePath(absolutePath: string): ClassifiedPath | undefined {
    const workspace = this.#workspace;
    const path = toProjectPath(absolutePath, workspace);
    const isInsideProject = getPathWithin(absolutePath, workspace.root, workspace) !== undefined;
    const worktreeRelativePath = this.#getWorktreeRelativePath(absolutePath, isInsideProject);
    const inRepository = isInsideProject || worktreeRelativePath !== undefined;
    if (this.#isUserSettingsPath(absolutePath)) return { path, zone: "protected", isGuardFile: true };

    const name = worktreeRelativePath ?? path;
    const isScratch = !inRepository && this.#isScratchPath(absolutePath);
    const link = this.#findProtectedLink(absolutePath);
    const protectedPattern = isScratch
      ? undefined
      : this.#protectedPatternFinders.map((findPattern) => findPattern(name)).find(Boolean);
    if (protectedPattern ?? link)
      return { path, zone: "protected", pattern: protectedPattern ?? link?.pattern, worktreeRelativePath };
    const enclosingResult = this.#enclosing ? this.#enclosing.#classifySinglePath(absolutePath) : undefined;
    if (enclosingResult?.zone === "protected") return { ...enclosingResult, path, worktreeRelativePath };
    if (isScratch) return undefined;
    if (isGuardFile(name, workspace.harnessConventions))
      return { path, zone: "protected", isGuardFile: true, worktreeRelativePath };
    if (workspace.harnessConventions.projectNotesPattern.test(name)) return undefined;

    // Outside the repository only absolute patterns apply, so that `*.ts` does not allow writes to other projects.
    const findApplicablePattern = (findPattern: PatternFinder): string | undefined => {
      const pattern = findPattern(name);
      return inRepository || /^(?:\/|[a-z]:)/i.test(pattern ?? "") ? pattern : undefined;
    };
    const excludedPattern = findApplicablePattern(this.#findExcludedPattern);
    if (excludedPattern) return { path, zone: "excluded", pattern: excludedPattern, worktreeRelativePath };
    if (worktreeRelativePath !== undefined && !isInsideProject) return { path, zone: "outside", worktreeRelativePath };
    if (!this.hasAllowedPaths) return { path, zone: "allowed" };
    const allowedPattern = findApplicablePattern(this.#findAllowedPattern);
    if (allowedPattern) return { path, zone: "allowed", pattern: allowedPattern };
    const softPattern = findApplicablePattern(this.#findSoftPattern);
    return { path, zone: softPattern ? "soft" : "outside", pattern: softPattern };
  }

  /**
   * Returns `absolutePath` relative to the other worktree that contains it. Worktrees can be nested, so the longest
   * matching root is used.
   */
  #getWorktreeRelativePath(absolutePath: string, isInsideProject: boolean): string | undefined {
    const { worktreeRoots, root } = this.#workspace;
    let longestRootLength = isInsideProject ? root.length : 0;
    let worktreeRelativePath: string | undefined;
    for (const worktreeRoot of worktreeRoots) {
      const relativePath =
        worktreeRoot.length > longestRootLength
          ? getPathWithin(absolutePath, worktreeRoot, this.#workspace)
          : undefined;
      if (relativePath !== undefined) [worktreeRelativePath, longestRootLength] = [relativePath, worktreeRoot.length];
    }
    return worktreeRelativePath;
  }

  #isUserSettingsPath(absolutePath: string): boolean {
    const workspace = this.#workspace;
    return (
      workspace.guardPaths.some((guardPath) => getPathWithin(absolutePath, guardPath, workspace)) ||
      workspace.harnessDirectories.some((directory) =>
        workspace.harnessConventions.userSettingsPattern.test(getPathWithin(absolutePath, directory, workspace) ?? ""),
      )
    );
  }

  #isScratchPath(absolutePath: string): boolean {
    const workspace = this.#workspace;
    const { home, harnessDirectories, temporaryDirectories } = workspace;
    const { userNotesPattern } = workspace.harnessConventions;
    if (
      harnessDirectories.some((directory) =>
        userNotesPattern.test(getPathWithin(absolutePath, directory, workspace) ?? ""),
      )
    )
      return true;
    // A path under `home` is not a scratch file merely because `home` is inside a temporary directory, as it is in some
    // containers.
    const homePathLength = home && getPathWithin(absolutePath, home, workspace) ? home.length : 0;
    return temporaryDirectories.some(
      (directory) => directory.length >= homePathLength && getPathWithin(absolutePath, directory, workspace),
    );
  }
}
