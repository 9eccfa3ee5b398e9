import { compilePatterns, createLiteralPattern } from "../../tool-calls/path-patterns.ts";
import { getDisplayName } from "./paths.ts";
import type { PatternWithReason } from "./pattern-with-reason.ts";
import type { FileNode, Repository } from "./repository.ts";
import type { TaskType } from "./task-type.ts";

const CI_PATHS = [".github/workflows/**", ".github/actions/**", ".circleci/**", ".ci/**", "./.gitlab-ci.yml"];
const CONFIG_PATHS = ["config/**", ".config/**", "scripts/**", ".github/**"];

/** Returns the patterns that a task of the given `type` may change in addition to `seeds` and their tests. */
export function getTaskTypePatterns(
  type: TaskType,
  seeds: readonly FileNode[],
  repository: Repository,
): PatternWithReason[] {
  const attachReason = (patterns: string[], reason: string): PatternWithReason[] =>
    patterns.map((pattern) => ({ pattern, reason }));
  const filterMatchingPatterns = (patterns: string[]): string[] =>
    patterns.filter((pattern) => {
      const matchesPath = compilePatterns([pattern]);
      return repository.files.some(({ path }) => matchesPath(path));
    });
  switch (type) {
    case "feat":
      return seeds.flatMap((seed) =>
        attachReason(
          [createDirectoryPattern(seed.directory.path)],
          `a feature: the directory of ${getDisplayName(seed.path)}`,
        ),
      );
    case "refactor":
      return seeds.flatMap((seed) =>
        attachReason(getPackagePatterns(seed), `a refactoring: the package of ${getDisplayName(seed.path)}`),
      );
    case "docs":
      return attachReason(["docs/**", ...filterMatchingPatterns(["doc/**"]), "./README*"], "documentation");
    case "ci":
      return attachReason([...new Set([".github/workflows/**", ...filterMatchingPatterns(CI_PATHS)])], "CI settings");
    case "chore": {
      const rootFiles = repository.root.files.filter(({ kind, path }) => kind === "other" || /config|^\./.test(path));
      return attachReason(
        [...rootFiles.map(({ path }) => createLiteralPattern(path)), ...filterMatchingPatterns(CONFIG_PATHS)],
        "a chore: configuration",
      );
    }
    default:
      return [];
  }
}

/**
 * Returns a pattern for all descendants of `directory`. For the project root it matches only direct children, because
 * `**` would allow every path.
 */
export function createDirectoryPattern(directory: string): string {
  return directory === "" ? "./*" : `${createLiteralPattern(`${directory}/`)}**`;
}

/**
 * Returns the pattern for the package that contains the file, or for its top-level directory in a single-package
 * project.
 */
function getPackagePatterns({ directory }: FileNode): string[] {
  return [createDirectoryPattern(directory.packageRoot || (directory.path.split("/")[0] as string))];
}
