import {
  type DirectoryNode,
  type FileNode,
  getExistingDirectoryAt,
  isPresentAt,
  type PathWord,
  type Repository,
} from "./repository.ts";

/**
 * A possible write: the existing `file`, any new file in `directory`, or any file in a new subdirectory if `isNested`
 * is true.
 */
export interface WriteTarget {
  directory: DirectoryNode;
  file?: FileNode;
  isNested?: boolean;
}

/** Weighted sums over a list of commits. Older commits and commits with more files have lower weights. */
interface CommitTotals {
  total: number;
  withSeed: number;
  withSeedDirectory: number;
  /** The sum over commits that changed a neighbor, which is a file that co-changes with the seed. */
  withNeighbors: number;
  withSourceCoChange: number;
  shortTerm: number;
  mediumTerm: number;
  withSeedMediumTerm: number;
  /** The reciprocal of the age of the latest commit, measured in commits. */
  recency: number;
}

/**
 * The features that predict whether a target changes together with the seed, and the prior weight of each in log-odds.
 * Many are 0, because only the commit history shows whether a repository's tests or documentation change with its code.
 */
const PRIOR_WEIGHT_BY_FEATURE = {
  bias: -4.3,
  changesWithSeed: 0.5,
  changesWithSeedDirectory: 0.2,
  changesWithNeighbors: 0.3,
  directoryChangesWithSeed: 0.2,
  directoryChangesWithSeedDirectory: 0.2,
  directoryChangesWithNeighbors: 0.2,
  shareOfSeed: 2,
  shareOfTarget: 1,
  shareOfTargetWithDirectory: 0,
  withSeedMediumTerm: 0,
  coChangeRate: 1,
  directoryCoChangeRate: 0,
  changeFrequency: 0,
  shortTermChangeFrequency: 0,
  mediumTermChangeFrequency: 0,
  recency: 0,
  jointRecency: 0,
  directoryChangeFrequency: 0,
  seedChangeFrequency: 0,
  sameCanonicalName: 1.5,
  seedNameInPath: 1,
  nameInSeedPath: 0.5,
  sharedWords: 0.5,
  sameDirectory: 1,
  sameSmallDirectory: 2,
  sharedAncestry: 0.5,
  samePackage: 2.5,
  sameExtension: 0,
  test: 0,
  source: 0,
  docs: 0,
  changelog: 2.5,
  isNew: 0,
  isNested: -1,
};

export const PRIOR_WEIGHTS: Float64Array = Float64Array.from(Object.values(PRIOR_WEIGHT_BY_FEATURE));

/** The commit age, in number of commits, at which each decay function equals 0.5. */
const HALF_LIFE_IN_COMMITS = { longTerm: 300, mediumTerm: 150, shortTerm: 15 };

/**
 * Lookup tables of commit weights by age and by file count. All `FeatureExtractor` instances for `repository` share
 * them.
 */
export class CommitWeights {
  readonly longTermDecay: Float64Array;
  readonly mediumTermDecay: Float64Array;
  readonly shortTermDecay: Float64Array;
  readonly sizeWeights: Float64Array;
  readonly sourceCoChangeFlags: Uint8Array;
  readonly commitIndexes: number[];
  readonly repository: Repository;

  constructor(repository: Repository) {
    this.repository = repository;
    const { commits } = repository;
    const createDecayTable = (computeDecay: (age: number) => number): Float64Array =>
      new Float64Array(commits.length + 1).map((_, age) => computeDecay(age));
    this.longTermDecay = createDecayTable((age) => 1 / (1 + age / HALF_LIFE_IN_COMMITS.longTerm));
    this.mediumTermDecay = createDecayTable((age) => 0.5 ** (age / HALF_LIFE_IN_COMMITS.mediumTerm));
    this.shortTermDecay = createDecayTable((age) => 0.5 ** (age / HALF_LIFE_IN_COMMITS.shortTerm));
    this.sizeWeights = Float64Array.from(commits, ({ files }) => (files.length > 0 ? files.length ** -0.5 : 0));
    this.sourceCoChangeFlags = Uint8Array.from(commits, ({ hasSourceCoChange }) => Number(hasSourceCoChange));
    this.commitIndexes = commits.map((_, index) => index);
  }
}

export function getWriteTargetAt(file: FileNode, commitIndex: number): WriteTarget {
  if (isPresentAt(file, commitIndex)) return { directory: file.directory, file };
  const directory = getExistingDirectoryAt(file, commitIndex);
  return { directory, isNested: directory !== file.directory };
}

export function getTargetCommits({ file, directory, isNested }: WriteTarget): number[] {
  return file?.commits ?? (isNested ? directory.nestedAdditions : directory.additions);
}

/** Computes co-change features for the file `seed`, using only the commits before `commitIndex`. */
export class FeatureExtractor {
  readonly #withSeed: Uint8Array;
  readonly #withSeedDirectory: Uint8Array;
  readonly #withNeighbors: Float64Array;
  readonly #repositoryTotals: CommitTotals;
  readonly #seedRecency: number;
  readonly #totalsByDirectory = new Map<DirectoryNode, CommitTotals>();
  readonly #commitWeights: CommitWeights;
  readonly seed: FileNode;
  readonly #commitIndex: number;

  constructor(commitWeights: CommitWeights, seed: FileNode, commitIndex: number) {
    this.#commitWeights = commitWeights;
    this.seed = seed;
    this.#commitIndex = commitIndex;
    this.#withSeed = new Uint8Array(commitIndex);
    this.#withSeedDirectory = new Uint8Array(commitIndex);
    this.#withNeighbors = new Float64Array(commitIndex);
    for (const commit of seed.commits) if (commit < commitIndex) this.#withSeed[commit] = 1;
    for (const commit of seed.directory.commits) if (commit < commitIndex) this.#withSeedDirectory[commit] = 1;
    this.#computeNeighborWeights();
    this.#repositoryTotals = this.#computeTotals(commitWeights.commitIndexes);
    this.#seedRecency = this.#computeTotals(seed.commits).recency;
  }

  /** Writes the features of `target` to `output`, in the order of `PRIOR_WEIGHTS`, and returns `output`. */
  extractFeatures(target: WriteTarget, output: Float64Array): Float64Array {
    const seed = this.seed;
    const repositoryTotals = this.#repositoryTotals;
    const { file, directory } = target;
    const targetTotals = this.#computeTotals(getTargetCommits(target));
    const directoryTotals = this.#totalsByDirectory.get(directory) ?? this.#computeTotals(directory.commits);
    this.#totalsByDirectory.set(directory, directoryTotals);
    const [targetShare, directoryShare] = [
      targetTotals.total / (repositoryTotals.total + 1),
      directoryTotals.total / (repositoryTotals.total + 1),
    ];
    const directoryCoChangeRate = (directoryTotals.withSourceCoChange + 0.2) / (directoryTotals.total + 0.4);
    const words = file?.pathWords ?? directory.words;
    const sameDirectory = Number(directory === seed.directory);
    const features: typeof PRIOR_WEIGHT_BY_FEATURE = {
      bias: 1,
      changesWithSeed: computeLogLift(targetTotals.withSeed, repositoryTotals.withSeed * targetShare, 0.15),
      changesWithSeedDirectory: computeLogLift(
        targetTotals.withSeedDirectory,
        repositoryTotals.withSeedDirectory * targetShare,
        0.2,
      ),
      changesWithNeighbors: computeLogLift(
        targetTotals.withNeighbors,
        repositoryTotals.withNeighbors * targetShare,
        0.05,
      ),
      directoryChangesWithSeed: computeLogLift(
        directoryTotals.withSeed,
        repositoryTotals.withSeed * directoryShare,
        0.3,
      ),
      directoryChangesWithSeedDirectory: computeLogLift(
        directoryTotals.withSeedDirectory,
        repositoryTotals.withSeedDirectory * directoryShare,
        0.3,
      ),
      directoryChangesWithNeighbors: computeLogLift(
        directoryTotals.withNeighbors,
        repositoryTotals.withNeighbors * directoryShare,
        0.1,
      ),
      shareOfSeed: Math.sqrt(targetTotals.withSeed / (repositoryTotals.withSeed + 0.5)),
      shareOfTarget: Math.sqrt(targetTotals.withSeed / (targetTotals.total + 0.5)),
      shareOfTargetWithDirectory: Math.sqrt(targetTotals.withSeedDirectory / (targetTotals.total + 0.5)),
      withSeedMediumTerm: Math.sqrt(targetTotals.withSeedMediumTerm),
      coChangeRate: (targetTotals.withSourceCoChange + 0.3 * directoryCoChangeRate) / (targetTotals.total + 0.3) - 0.5,
      directoryCoChangeRate: directoryCoChangeRate - 0.5,
      changeFrequency: Math.log1p(5000 * targetShare) / 2,
      shortTermChangeFrequency: Math.log1p(5 * targetTotals.shortTerm),
      mediumTermChangeFrequency: Math.log1p(5 * targetTotals.mediumTerm),
      recency: targetTotals.recency,
      jointRecency: 2 * Math.sqrt(targetTotals.recency * this.#seedRecency),
      directoryChangeFrequency: Math.log1p(1000 * directoryShare) / 2,
      seedChangeFrequency: Math.log1p(repositoryTotals.withSeed),
      sameCanonicalName: Number(file?.canonicalName === seed.canonicalName),
      seedNameInPath: computeWordOverlap(seed.words, words),
      nameInSeedPath: file ? computeWordOverlap(file.words, seed.pathWords) : 0,
      sharedWords: computeWordOverlap(seed.pathWords, words) * computeWordOverlap(words, seed.pathWords) * 2,
      sameDirectory,
      sameSmallDirectory: sameDirectory / Math.sqrt(directory.files.length + 1),
      sharedAncestry: getCommonAncestorDepth(directory, seed.directory) / Math.max(1, seed.directory.depth),
      samePackage: Number(directory.packageRoot === seed.directory.packageRoot || directory.packageRoot === ""),
      sameExtension: Number(file?.extension === seed.extension),
      test: Number(file?.kind === "test"),
      source: Number(file?.kind === "source"),
      docs: Number(file?.kind === "docs"),
      changelog: Number((file ?? directory).isChangelog),
      isNew: Number(!file),
      isNested: Number(target.isNested === true),
    };
    output.set(Object.values(features));
    return output;
  }

  /** Returns the weighted count of the commits that changed `target`, independent of the seed. */
  getChangeFrequency(target: WriteTarget): number {
    return this.#sumCommitWeights(getTargetCommits(target));
  }

  #computeNeighborWeights(): void {
    const { seed } = this;
    const coChangeWeights = new Map<FileNode, number>();
    for (const commit of seed.commits) {
      if (commit >= this.#commitIndex) break;
      const weight =
        (this.#commitWeights.longTermDecay[this.#commitIndex - commit] as number) *
        (this.#commitWeights.sizeWeights[commit] as number);
      for (const file of this.#commitWeights.repository.commits[commit]?.files ?? []) {
        if (file !== seed) coChangeWeights.set(file, (coChangeWeights.get(file) ?? 0) + weight);
      }
    }
    const seedSum = this.#sumCommitWeights(seed.commits);
    for (const [file, weight] of coChangeWeights) {
      const similarity = weight / Math.sqrt((this.#sumCommitWeights(file.commits) + 0.5) * (seedSum + 0.5));
      for (const commit of file.commits) {
        if (commit >= this.#commitIndex) break;
        this.#withNeighbors[commit] =
          (this.#withNeighbors[commit] as number) + similarity * (this.#commitWeights.sizeWeights[commit] as number);
      }
    }
  }

  #sumCommitWeights(commits: readonly number[]): number {
    const { longTermDecay, sizeWeights } = this.#commitWeights;
    let sum = 0;
    for (const commit of commits) {
      if (commit >= this.#commitIndex) break;
      sum += (longTermDecay[this.#commitIndex - commit] as number) * (sizeWeights[commit] as number);
    }
    return sum;
  }

  #computeTotals(commits: readonly number[]): CommitTotals {
    const commitWeights = this.#commitWeights;
    const commitIndex = this.#commitIndex;
    let total = 0;
    let withSeed = 0;
    let withSeedDirectory = 0;
    let withNeighbors = 0;
    let withSourceCoChange = 0;
    let shortTerm = 0;
    let mediumTerm = 0;
    let withSeedMediumTerm = 0;
    let latestCommit = -1;
    for (let index = 0; index < commits.length; index++) {
      const commit = commits[index] as number;
      if (commit >= commitIndex) break;
      const sizeWeight = commitWeights.sizeWeights[commit] as number;
      const weight = (commitWeights.longTermDecay[commitIndex - commit] as number) * sizeWeight;
      const mediumTermWeight =
        (commitWeights.mediumTermDecay[commitIndex - commit] as number) * sizeWeight * sizeWeight;
      latestCommit = commit;
      total += weight;
      withSeed += weight * (this.#withSeed[commit] as number);
      withSeedDirectory += weight * (this.#withSeedDirectory[commit] as number);
      withNeighbors += weight * (this.#withNeighbors[commit] as number);
      withSourceCoChange += weight * (commitWeights.sourceCoChangeFlags[commit] as number);
      shortTerm += (commitWeights.shortTermDecay[commitIndex - commit] as number) * sizeWeight;
      mediumTerm += mediumTermWeight;
      withSeedMediumTerm += mediumTermWeight * (this.#withSeed[commit] as number);
    }
    const recency = latestCommit < 0 ? 0 : 1 / (commitIndex - latestCommit);
    return {
      total,
      withSeed,
      withSeedDirectory,
      withNeighbors,
      withSourceCoChange,
      shortTerm,
      mediumTerm,
      withSeedMediumTerm,
      recency,
    };
  }
}

/**
 * Returns the logarithm of the ratio of `observed` to `expected`. Adding `smoothing` to both limits the effect of a
 * single co-occurrence.
 */
function computeLogLift(observed: number, expected: number, smoothing: number): number {
  return Math.log((observed + smoothing) / (expected + smoothing));
}

/** Returns the fraction of `words` that are also in `otherWords`, weighted by inverse frequency. */
function computeWordOverlap(words: readonly PathWord[], otherWords: readonly PathWord[]): number {
  let sharedWeight = 0;
  let totalWeight = 0.3;
  for (const word of words) {
    totalWeight += word.inverseFrequency;
    if (otherWords.includes(word)) sharedWeight += word.inverseFrequency;
  }
  return sharedWeight / totalWeight;
}

function getCommonAncestorDepth(first: DirectoryNode, second: DirectoryNode): number {
  let [deeper, other] = [first, second];
  while (deeper !== other) {
    if (deeper.depth < other.depth) [deeper, other] = [other, deeper];
    deeper = deeper.parent as DirectoryNode;
  }
  return deeper.depth;
}
