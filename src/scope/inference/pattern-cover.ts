import { createLiteralPattern } from "../../tool-calls/path-patterns.ts";
import type { WriteTarget } from "./features.ts";
import type { DirectoryNode } from "./repository.ts";

export interface CoverPattern {
  pattern: string;
  /** True if the pattern includes its targets, and false if it is a negation. */
  isInclusion: boolean;
  /** The matched target with the highest score for an inclusion, or the lowest score for a negation. */
  example: WriteTarget;
}

/**
 * The scored targets of `directory`. A positive score favors including a target, and a negative score favors excluding
 * it.
 */
export interface ScoredDirectory {
  directory: DirectoryNode;
  files: ScoredTarget[];
  newFile: ScoredTarget;
  newSubdirectory: ScoredTarget;
  subdirectories: ScoredDirectory[];
}

export interface ScoredTarget {
  target: WriteTarget;
  score: number;
}

interface CoverSolution {
  totalScore: number;
  patterns: CoverPattern[];
}

const MAX_PATTERN_COUNT = 30;
const INITIAL_PATTERN_PENALTY = 0.0005;

/**
 * Returns at most `MAX_PATTERN_COUNT` patterns, in `.gitignore` order, that maximize the total score of the included
 * targets under `root`. Each pattern incurs a penalty, which favors directory globs over file lists. The penalty
 * increases until the count is within the limit.
 */
export function selectCoveringPatterns(root: ScoredDirectory): CoverPattern[] {
  for (let patternPenalty = INITIAL_PATTERN_PENALTY; ; patternPenalty *= 1.3) {
    const { patterns } = solveDirectory(root, patternPenalty).whenExcluded;
    if (patterns.length <= MAX_PATTERN_COUNT) return patterns;
  }
}

/** Returns the optimal solutions for `node` for both cases: its ancestors' patterns exclude it, or they include it. */
function solveDirectory(
  node: ScoredDirectory,
  patternPenalty: number,
): { whenExcluded: CoverSolution; whenIncluded: CoverSolution } {
  const { directory, files, newFile, newSubdirectory } = node;
  const childSolutions = node.subdirectories.map((child) => solveDirectory(child, patternPenalty));
  const createGlob = (wildcard: string): string =>
    directory.path === "" ? `./${wildcard}` : `${createLiteralPattern(`${directory.path}/`)}${wildcard}`;
  const prependPattern = (
    pattern: string,
    isInclusion: boolean,
    solution: CoverSolution,
    getTargets: () => ScoredTarget[],
  ): CoverSolution => ({
    totalScore: solution.totalScore - patternPenalty,
    get patterns() {
      return [{ pattern, isInclusion, example: selectExampleTarget(getTargets(), isInclusion) }, ...solution.patterns];
    },
  });

  const solveDirectFiles = (isIncluded: boolean): CoverSolution => {
    const exceptions = files.filter(({ score }) => (isIncluded ? -score : score) > patternPenalty);
    const inheritedScore = isIncluded ? sumScores([newFile, ...files]) : 0;
    return {
      totalScore: inheritedScore + exceptions.reduce((gain, { score }) => gain + Math.abs(score) - patternPenalty, 0),
      patterns: exceptions.map(({ target }) => ({
        pattern: createLiteralPattern(target.file?.path ?? ""),
        isInclusion: !isIncluded,
        example: target,
      })),
    };
  };
  const solveSubtree = (isIncluded: boolean): CoverSolution => {
    const parts = [
      selectBestSolution(
        solveDirectFiles(isIncluded),
        prependPattern(createGlob("*"), !isIncluded, solveDirectFiles(!isIncluded), () => [newFile, ...files]),
      ),
      ...childSolutions.map((child) => (isIncluded ? child.whenIncluded : child.whenExcluded)),
    ];
    return {
      totalScore: parts.reduce(
        (totalScore, part) => totalScore + part.totalScore,
        isIncluded ? newSubdirectory.score : 0,
      ),
      get patterns() {
        return parts.flatMap((part) => part.patterns);
      },
    };
  };
  const [excludedSolution, includedSolution] = [solveSubtree(false), solveSubtree(true)];
  return {
    // The root directory never gets a `**` inclusion, because that would allow any new top-level directory.
    whenExcluded: directory.parent
      ? selectBestSolution(
          excludedSolution,
          prependPattern(createGlob("**"), true, includedSolution, () => listDescendantTargets(node)),
        )
      : excludedSolution,
    whenIncluded: selectBestSolution(
      includedSolution,
      prependPattern(createGlob("**"), false, excludedSolution, () => listDescendantTargets(node)),
    ),
  };
}

function selectBestSolution(defaultSolution: CoverSolution, alternative: CoverSolution): CoverSolution {
  return alternative.totalScore > defaultSolution.totalScore ? alternative : defaultSolution;
}

function sumScores(targets: readonly ScoredTarget[]): number {
  return targets.reduce((total, { score }) => total + score, 0);
}

function listDescendantTargets(node: ScoredDirectory): ScoredTarget[] {
  return [node.newFile, node.newSubdirectory, ...node.files, ...node.subdirectories.flatMap(listDescendantTargets)];
}

function selectExampleTarget(targets: readonly ScoredTarget[], isInclusion: boolean): WriteTarget {
  return targets.reduce((best, next) => (next.score > best.score === isInclusion ? next : best)).target;
}
