import { getTargetCommits, type WriteTarget } from "./features.ts";
import type { ImportLink } from "./imports.ts";
import { getDisplayName } from "./paths.ts";
import type { DirectoryNode, FileNode } from "./repository.ts";

const FREQUENT_CO_CHANGE = { minCommitCount: 3, minFraction: 0.5 };
const RECENT_COMMIT_COUNT = 20;
const MIN_INVERSE_FREQUENCY = 0.3;

/** Returns the size of the intersection of `first` and `second`, which must be sorted in ascending order. */
function countSharedCommits(first: readonly number[], second: readonly number[]): number {
  let count = 0;
  let index = 0;
  for (const commit of first) {
    while ((second[index] ?? commit) < commit) index++;
    if (second[index] === commit) count++;
  }
  return count;
}

/**
 * Returns true if `target` changed in at least half of the commits to `seed`, and in at least three. Such a target is
 * included regardless of its base rate.
 */
export function isFrequentCoChange(target: WriteTarget, seed: FileNode): boolean {
  const commits = getTargetCommits(target);
  const requiredCount = Math.max(
    FREQUENT_CO_CHANGE.minCommitCount,
    FREQUENT_CO_CHANGE.minFraction * seed.commits.length,
  );
  return commits.length >= requiredCount && countSharedCommits(commits, seed.commits) >= requiredCount;
}

/** Returns a description of the most direct relation between `target` and `seed`, or undefined if there is none. */
export function getInclusionReason(
  target: WriteTarget,
  seed: FileNode,
  commitCount: number,
  link: ImportLink | undefined,
): string | undefined {
  const { file, directory } = target;
  const name = getDisplayName(seed.path);
  const commits = getTargetCommits(target);
  const verb = file ? "changed" : "added";
  const seedCoChangeCount = countSharedCommits(commits, seed.commits);
  const coChangeReason = `${verb} in ${seedCoChangeCount} of ${seed.commits.length} commits to ${name}`;
  if (seedCoChangeCount > 1) return coChangeReason;
  if (link) return link.reason;
  if (file?.canonicalName === seed.canonicalName) return `named like ${name}`;
  if (seedCoChangeCount > 0) return coChangeReason;
  if ((file ?? directory).isChangelog) return "the changelog";
  if (directory === seed.directory) return `in the directory of ${name}`;
  const directoryCoChangeCount = countSharedCommits(commits, seed.directory.commits);
  if (directoryCoChangeCount > 0)
    return `${verb} in ${directoryCoChangeCount} of ${seed.directory.commits.length} commits to the directory of ${name}`;
  if (
    (file?.pathWords ?? directory.words).some(
      (word) => word.inverseFrequency > MIN_INVERSE_FREQUENCY && seed.pathWords.includes(word),
    )
  ) {
    return `its path shares a word with that of ${name}`;
  }
  const directorySeedCoChangeCount = directory.parent ? countSharedCommits(directory.commits, seed.commits) : 0;
  if (directorySeedCoChangeCount > 0)
    return `its directory changed in ${directorySeedCoChangeCount} of ${seed.commits.length} commits to ${name}`;
  if (isAdjacentDirectory(directory, seed.directory)) return `in a directory next to that of ${name}`;
  const isRecent = (commits.at(-1) ?? Number.NEGATIVE_INFINITY) >= commitCount - RECENT_COMMIT_COUNT;
  return isRecent ? `${verb} in the last ${RECENT_COMMIT_COUNT} commits` : undefined;
}

/**
 * Returns true if `other` is the parent, a child or a sibling of the directory. Top-level directories are not treated
 * as siblings.
 */
function isAdjacentDirectory({ parent, subdirectories }: DirectoryNode, other: DirectoryNode): boolean {
  return (
    parent !== undefined &&
    (parent === other || subdirectories.includes(other) || (parent === other.parent && parent.depth > 0))
  );
}
