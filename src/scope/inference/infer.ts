import { compilePatterns, createLiteralPattern } from "../../tool-calls/path-patterns.ts";
import type { Contract } from "../contract.ts";
import { predictCoChangePatterns } from "./co-changes.ts";
import { CommitWeights } from "./features.ts";
import { findImportLinks, type ReadFile } from "./imports.ts";
import { fitModel } from "./model.ts";
import { getDisplayName, getFileName, isManifest } from "./paths.ts";
import type { PatternWithReason } from "./pattern-with-reason.ts";
import type { FileNode, Repository } from "./repository.ts";
import { SECRET_FILE_PATTERNS } from "./secrets.ts";
import type { TaskType } from "./task-type.ts";
import { getTaskTypePatterns } from "./task-type-patterns.ts";
import { findTestCounterparts, getNewTestPatterns } from "./test-counterparts.ts";

export interface Task {
  type: TaskType;
  /** The files that the task is expected to change. They do not need to exist. */
  files: readonly { path: string; reason: string }[];
  /** The directory and glob patterns that the user specified. */
  patterns?: readonly PatternWithReason[];
  /** The paths that earlier tasks needed, from the scope log. */
  learned?: readonly { path: string; reason: string }[];
  /** The protected patterns of the policy. Matching files are omitted from the inferred counterparts and soft paths. */
  protectedPaths?: readonly string[];
}

export type InferredScope = Required<
  Pick<
    Contract,
    "allowedPaths" | "softAllowedPaths" | "excludedPaths" | "protectedPaths" | "maxFilesChanged" | "reasons"
  >
>;

const LOCK_FILES = ["package-lock.json", "bun.lockb"];
const MIN_FILE_LIMIT = 10;
/** The maximum number of seed files. Additional seeds increase the run time and add few co-changed files. */
const MAX_SEED_COUNT = 12;
const MAX_MATCHED_FILE_COUNT = 30;

/**
 * Infers the scope of `task`. Its files, their test counterparts and the patterns for `task.type` are allowed, and
 * predicted co-changes are soft.
 */
export function inferScope(repository: Repository, task: Task, readFile: ReadFile): InferredScope {
  const files = task.files.map(({ path }) => repository.getFileNode(path));
  const matchesTaskPattern = compilePatterns((task.patterns ?? []).map(({ pattern }) => pattern));
  // For `task.patterns`, the matching source files with the most commits are used as seeds.
  const matchedSourceFiles = repository.files
    .filter(({ kind, path }) => kind === "source" && matchesTaskPattern(path))
    .sort((a, b) => b.commits.length - a.commits.length);
  const seeds = [...files, ...matchedSourceFiles].slice(0, MAX_SEED_COUNT);
  const { excludedPaths, protectedPaths } = getDefaultRestrictions(task, repository);
  const forbiddenMatchers = [protectedPaths, excludedPaths, task.protectedPaths ?? []].map((list) =>
    compilePatterns(list),
  );
  const isWritable = (path: string): boolean => !forbiddenMatchers.some((matchesPath) => matchesPath(path));

  const allowed: PatternWithReason[] = [
    ...task.files.map(({ path, reason }) => ({ pattern: createLiteralPattern(path), reason })),
    ...(task.patterns ?? []),
    ...files.flatMap((file) => {
      const counterpartPatterns = getCounterpartPatterns(repository, file, isWritable);
      return counterpartPatterns.length > 0 ? counterpartPatterns : getNewTestPatterns(repository, file);
    }),
    ...matchedSourceFiles
      .slice(0, MAX_MATCHED_FILE_COUNT)
      .flatMap((file) =>
        getCounterpartPatterns(repository, file, (path) => isWritable(path) && !matchesTaskPattern(path)),
      ),
    ...getTaskTypePatterns(task.type, files, repository),
  ];
  const allowedPaths = [...new Set(allowed.map(({ pattern }) => pattern))];
  const isAllowed = compilePatterns(allowedPaths);
  const isAlreadyClassified = (path: string): boolean => isAllowed(path) || !isWritable(path);

  const commitWeights = new CommitWeights(repository);
  const links = findImportLinks(repository, seeds, readFile);
  const soft: PatternWithReason[] = [
    ...predictCoChangePatterns(commitWeights, fitModel(commitWeights), seeds, { links, isAlreadyClassified }),
    // Learned paths come last, so that no earlier negation pattern overrides them.
    ...(task.learned ?? []).flatMap(({ path, reason }) =>
      isAlreadyClassified(path) ? [] : { pattern: createLiteralPattern(path), reason },
    ),
  ];
  const softAllowedPaths = [...new Set(soft.map(({ pattern }) => pattern).reverse())].reverse();
  const reasons = new Map<string, string>();
  for (const { pattern, reason } of [...allowed, ...soft.toReversed()])
    if (!reasons.has(pattern)) reasons.set(pattern, reason);
  return {
    allowedPaths,
    softAllowedPaths,
    excludedPaths,
    protectedPaths,
    maxFilesChanged: Math.max(MIN_FILE_LIMIT, 3 * files.length) * (task.type === "refactor" ? 3 : 1),
    reasons: Object.fromEntries(reasons),
  };
}

function getCounterpartPatterns(
  repository: Repository,
  file: FileNode,
  isWritable: (path: string) => boolean,
): PatternWithReason[] {
  const reason = `${file.kind === "test" ? "tested by" : "the test of"} ${getDisplayName(file.path)}`;
  return findTestCounterparts(repository, file).flatMap(({ path }) =>
    isWritable(path) ? { pattern: createLiteralPattern(path), reason } : [],
  );
}

function getDefaultRestrictions(
  task: Task,
  repository: Repository,
): Pick<InferredScope, "excludedPaths" | "protectedPaths"> {
  const taskPaths = task.files.map(({ path }) => path);
  const changesDependencies =
    task.type === "chore" || taskPaths.some((path) => isManifest(path) || LOCK_FILES.includes(getFileName(path)));
  // If `dist/` is tracked in the repository, tasks may need to change it, so it is not excluded.
  const isDistTracked = [...taskPaths, ...repository.files.map(({ path }) => path)].some((path) =>
    path.startsWith("dist/"),
  );
  return {
    excludedPaths: ["node_modules/**", ".git/**", ...(isDistTracked ? [] : ["dist/**"])],
    protectedPaths: [...SECRET_FILE_PATTERNS, ...(changesDependencies ? [] : LOCK_FILES)],
  };
}
