import { type CommitWeights, FeatureExtractor, getWriteTargetAt, PRIOR_WEIGHTS, type WriteTarget } from "./features.ts";
import { computeDotProduct, fitLogisticRegression, type Sample } from "./regression.ts";
import { type FileNode, isPresentAt, type Repository } from "./repository.ts";

/** A linear classifier that separates the files that change together with a seed from unrelated files. */
export interface CoChangeModel {
  weights: Float64Array;
  /** A target is classified as positive if the dot product of its features and `weights` exceeds this value. */
  threshold: number;
  /** The number of commits that the model was fitted to. */
  exampleCount: number;
}

/** The feature vectors for one past commit, with one of its source files as the seed. */
interface TrainingExample {
  coChanged: Float64Array[];
  /** Negatives sampled from commits that share no file with this commit. */
  unrelated: Float64Array[];
  /**
   * Negatives sampled from other commits to source files. They are hard to classify because they often resemble the
   * positives.
   */
  hardNegatives: Float64Array[];
  /**
   * Negatives sampled uniformly from existing and new files, so that a low change frequency alone does not predict a
   * positive.
   */
  randomNegatives: Float64Array[];
}

const MIN_EXAMPLE_COUNT = 30;
/** With fewer examples, the estimated threshold has high variance and is scaled toward 0. */
const FULL_CONFIDENCE_EXAMPLE_COUNT = 60;
const MAX_EXAMPLE_COUNT = 300;
const MAX_EXAMPLE_FILE_COUNT = 20;
const NEGATIVES_PER_EXAMPLE = { unrelated: 8, hard: 5, random: 3 };
/** Negatives are not sampled from closer commits, because those often belong to the same task. */
const MIN_NEGATIVE_COMMIT_DISTANCE = 10;
const L2_PENALTY = 1;
const TARGET_RATES = { unrelatedRecall: 0.87, hardNegativeRecall: 0.88, commitFalsePositiveRate: 0.33 };

/**
 * Fits a model to the latest commits of `commitWeights.repository`. The features of each commit use only earlier
 * commits.
 */
export function fitModel(commitWeights: CommitWeights): CoChangeModel {
  const examples = createTrainingExamples(commitWeights);
  if (examples.length < MIN_EXAMPLE_COUNT) return { weights: PRIOR_WEIGHTS, threshold: 0, exampleCount: 0 };

  const positives = examples.flatMap(({ coChanged }) =>
    coChanged.map((features): Sample => ({ features, isPositive: true, weight: coChanged.length ** -0.5 })),
  );
  const negativeFeatures = (["unrelated", "hardNegatives", "randomNegatives"] as const).flatMap((kind) =>
    examples.flatMap((example) => example[kind]),
  );
  const weight = positives.reduce((sum, sample) => sum + sample.weight, 0) / negativeFeatures.length;
  const negatives = negativeFeatures.map((features): Sample => ({ features, isPositive: false, weight }));
  const fittedWeights = fitLogisticRegression([...positives, ...negatives], PRIOR_WEIGHTS, L2_PENALTY);

  const computeScores = (kind: keyof TrainingExample): number[][] =>
    examples.map((example) => example[kind].map((features) => computeDotProduct(features, fittedWeights)));
  // Use the threshold that yields `commitFalsePositiveRate`, limited to at most `maxThreshold` and then to at least
  // `minThreshold`.
  const minThreshold = computeQuantile(computeScores("unrelated").flat(), TARGET_RATES.unrelatedRecall);
  const maxThreshold = computeQuantile(computeScores("hardNegatives").flat(), TARGET_RATES.hardNegativeRecall);
  const minPositiveScores = computeScores("coChanged").map((commit) => Math.min(...commit));
  const threshold = Math.max(
    minThreshold,
    Math.min(maxThreshold, computeQuantile(minPositiveScores, TARGET_RATES.commitFalsePositiveRate)),
  );
  const confidence = Math.min(1, examples.length / FULL_CONFIDENCE_EXAMPLE_COUNT);
  return { weights: fittedWeights, threshold: threshold * confidence, exampleCount: examples.length };
}

function computeQuantile(values: readonly number[], fraction: number): number {
  return Float64Array.from(values).sort()[Math.floor(values.length * fraction)] ?? 0;
}

function createTrainingExamples(commitWeights: CommitWeights): TrainingExample[] {
  const { repository } = commitWeights;
  const { commits, files } = repository;
  const smallCommits = commitWeights.commitIndexes.filter((commitIndex) => {
    const size = getCommitFiles(repository, commitIndex).length;
    return size > 0 && size <= MAX_EXAMPLE_FILE_COUNT;
  });
  const exampleCommits = smallCommits
    .filter((commitIndex) => commits[commitIndex]?.hasSourceCoChange)
    .slice(-MAX_EXAMPLE_COUNT);
  const candidateCommits = smallCommits.filter((commitIndex) => commitIndex >= (exampleCommits[0] ?? 0));
  const pickRandom = createDeterministicSampler();
  const minDistance = Math.min(MIN_NEGATIVE_COMMIT_DISTANCE, commits.length / 10);
  return exampleCommits.flatMap((commitIndex) => {
    const changedFiles = getCommitFiles(repository, commitIndex);
    const seed = pickRandom(changedFiles.filter(({ kind }) => kind === "source")) as FileNode;
    const positiveTargets = changedFiles
      .filter((file) => file !== seed)
      .map((file) => getWriteTargetAt(file, commitIndex));
    const sampleNegatives = (count: number, sampleFile: () => FileNode | undefined): WriteTarget[] => {
      const negatives: WriteTarget[] = [];
      for (let attempt = 0; attempt < count * 4 && negatives.length < count; attempt++) {
        const file = sampleFile();
        const negative = file && file !== seed ? getWriteTargetAt(file, commitIndex) : undefined;
        // Skip a negative that equals a positive target. For example, new changelog entries of different commits are
        // the same target.
        if (negative && !positiveTargets.some((target) => isSameTarget(target, negative))) negatives.push(negative);
      }
      return negatives;
    };
    const sampleDistantCommitFiles = (commitIndexes: number[]): FileNode[] => {
      const otherIndex = pickRandom(commitIndexes) ?? commitIndex;
      return Math.abs(otherIndex - commitIndex) >= minDistance ? getCommitFiles(repository, otherIndex) : [];
    };
    const getFileIfPresent = (file?: FileNode): FileNode | undefined =>
      file && isPresentAt(file, commitIndex) ? file : undefined;
    const unrelated = sampleNegatives(NEGATIVES_PER_EXAMPLE.unrelated, () => {
      const otherFiles = sampleDistantCommitFiles(candidateCommits);
      return otherFiles.some((file) => changedFiles.includes(file))
        ? undefined
        : getFileIfPresent(pickRandom(otherFiles));
    });
    const hardNegatives = sampleNegatives(NEGATIVES_PER_EXAMPLE.hard, () =>
      pickRandom(sampleDistantCommitFiles(exampleCommits)),
    );
    const randomNegatives = sampleNegatives(NEGATIVES_PER_EXAMPLE.random, () => getFileIfPresent(pickRandom(files)));
    for (const isNested of [false, true]) {
      const directory = getFileIfPresent(pickRandom(files))?.directory;
      const negative = directory && { directory, isNested };
      if (negative && !positiveTargets.some((target) => isSameTarget(target, negative))) randomNegatives.push(negative);
    }
    const targets = [positiveTargets, unrelated, hardNegatives, randomNegatives];
    if (targets.flat().length === positiveTargets.length) return [];

    const extractor = new FeatureExtractor(commitWeights, seed, commitIndex);
    const featureBuffer = new Float64Array(targets.flat().length * PRIOR_WEIGHTS.length);
    let offset = 0;
    const extractFeatureVectors = (targetList: WriteTarget[]): Float64Array[] =>
      targetList.map((target) => {
        offset += PRIOR_WEIGHTS.length;
        return extractor.extractFeatures(target, featureBuffer.subarray(offset - PRIOR_WEIGHTS.length, offset));
      });
    return {
      coChanged: extractFeatureVectors(positiveTargets),
      unrelated: extractFeatureVectors(unrelated),
      hardNegatives: extractFeatureVectors(hardNegatives),
      randomNegatives: extractFeatureVectors(randomNegatives),
    };
  });
}

function isSameTarget(first: WriteTarget, second: WriteTarget): boolean {
  return first.file === second.file && first.directory === second.directory && first.isNested === second.isNested;
}

function getCommitFiles({ commits }: Repository, commitIndex: number | undefined): FileNode[] {
  return commits[commitIndex ?? -1]?.files ?? [];
}

/**
 * Returns a function that samples a list uniformly with a fixed seed, so that the same repository always yields the
 * same contract.
 */
function createDeterministicSampler(): <T>(targetList: readonly T[]) => T | undefined {
  let state = 1;
  return (targetList) => {
    state = (state * 48271) % 0x7fffffff;
    return targetList[state % targetList.length];
  };
}
