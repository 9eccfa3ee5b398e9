import { type CommitWeights, FeatureExtractor, type WriteTarget } from "./features.ts";
import type { ImportLink } from "./imports.ts";
import { getInclusionReason, isFrequentCoChange } from "./inclusion-reasons.ts";
import type { CoChangeModel } from "./model.ts";
import { getDisplayName, joinRelativePath } from "./paths.ts";
import { type ScoredDirectory, type ScoredTarget, selectCoveringPatterns } from "./pattern-cover.ts";
import type { PatternWithReason } from "./pattern-with-reason.ts";
import { computeDotProduct } from "./regression.ts";
import type { DirectoryNode, FileNode } from "./repository.ts";

/**
 * The fraction of the probability of an unrelated write that is uniform over files. The remainder is proportional to
 * change frequency.
 */
const UNIFORM_PRIOR_FRACTION = 0.3;
/**
 * The upper bound on the log-odds of a target. Without it, one high-scoring file could cause its whole directory to be
 * included.
 */
const MAX_LOG_ODDS = 6;

/**
 * Returns patterns for the files that are likely to change together with `seeds`. Paths for which `isAlreadyClassified`
 * returns true get a score of 0.
 */
export function predictCoChangePatterns(
  commitWeights: CommitWeights,
  model: CoChangeModel,
  seeds: readonly FileNode[],
  {
    links,
    isAlreadyClassified,
  }: { links: ReadonlyMap<FileNode, ImportLink>; isAlreadyClassified: (path: string) => boolean },
): PatternWithReason[] {
  const { repository } = commitWeights;
  const commitCount = repository.commits.length;
  const extractors = seeds.map((seed) => new FeatureExtractor(commitWeights, seed, commitCount));
  const [firstExtractor] = extractors;
  if (!firstExtractor) return [];
  const totalChangeFrequency = repository.files.reduce(
    (sum, file) => sum + firstExtractor.getChangeFrequency({ directory: file.directory, file }),
    1,
  );
  const features = new Float64Array(model.weights.length);
  const reasons = new Map<WriteTarget, string>();
  // If the model was fitted to commit history, an import link adds little information and gets a lower weight.
  const importWeight = model.exampleCount > 0 ? 0.7 : 3;

  const scoreTarget = (target: WriteTarget): ScoredTarget => {
    const { file } = target;
    if (isAlreadyClassified(file?.path ?? joinRelativePath(target.directory.path, "*"))) return { target, score: 0 };
    const scores = extractors.map((extractor) =>
      computeDotProduct(extractor.extractFeatures(target, features), model.weights),
    );
    const bestScore = Math.max(...scores);
    const seed = seeds[scores.indexOf(bestScore)] as FileNode;
    const link = file && links.get(file);
    let logOdds = bestScore + importWeight * (link?.strength ?? 0) - model.threshold;
    if (isFrequentCoChange(target, seed)) logOdds = Math.max(logOdds, 1);
    // A rarely changed file is also rare among the negative samples and can score highly, so a target also needs an
    // inclusion reason.
    const reason = logOdds > 0 ? getInclusionReason(target, seed, commitCount, link) : undefined;
    if (reason) reasons.set(target, reason);
    else if (logOdds > 0) logOdds = -MAX_LOG_ODDS;
    const uniformProbability = (file ? 1 : 0.5) / (repository.files.length + 1);
    const unrelatedWriteProbability =
      UNIFORM_PRIOR_FRACTION * uniformProbability +
      ((1 - UNIFORM_PRIOR_FRACTION) * firstExtractor.getChangeFrequency(target)) / totalChangeFrequency;
    return { target, score: unrelatedWriteProbability * Math.expm1(Math.min(logOdds, MAX_LOG_ODDS)) };
  };
  const scoreDirectory = (directory: DirectoryNode): ScoredDirectory => ({
    directory,
    files: directory.files.map((file) => scoreTarget({ directory, file })),
    newFile: scoreTarget({ directory }),
    newSubdirectory: scoreTarget({ directory, isNested: true }),
    subdirectories: directory.subdirectories.map(scoreDirectory),
  });

  return selectCoveringPatterns(scoreDirectory(repository.root)).map(({ pattern, isInclusion, example }) => {
    if (!isInclusion) return { pattern: `!${pattern}`, reason: "unlikely to be part of this task" };
    const { file } = example;
    const reason = reasons.get(example) ?? "";
    if (!pattern.endsWith("*")) return { pattern, reason };
    return { pattern, reason: `for ${file ? getDisplayName(file.path) : "new files"}: ${reason}` };
  });
}
