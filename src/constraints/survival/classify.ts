import type { Verdict } from "../../events.ts";
import { RETRACTION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import { type Candidate, findCandidates } from "./candidates.ts";
import { type DifferenceFeatureName, type DifferenceFeatures, type Model, predictProbability } from "./model.ts";

export interface Restatement {
  verdict: Extract<Verdict, "reworded" | "weakened" | "dropped">;
  evidence: string;
  /** True if `evidence` states that the rule is revoked, or permits what the rule prohibits. */
  isRetracted?: true;
}

const STATED_THRESHOLD = 0.4;
const NO_MODALITY_STATED_THRESHOLD = 0.55;
/** The threshold is above 0.5, because classifying a weakened rule as `reworded` would hide a loss. */
const INTACT_THRESHOLD = 0.75;
/**
 * A near copy has lower thresholds, because the classifiers treat the surrounding words of a long summary as changes.
 */
const NEAR_COPY_INTACT_THRESHOLD = 0.4;
const NEAR_COPY_STATED_THRESHOLD = 0.15;
/** The minimum recall at which a candidate other than the best one can establish that the rule is intact. */
const MIN_FALLBACK_RECALL = 0.75;
/** The features that mark a rule as weakened, regardless of the classifier's probability. */
const ALTERATION_FEATURES: DifferenceFeatureName[] = [
  "hedgeAdded",
  "exceptionAdded",
  "revocationAdded",
  "literalSwapped",
  "alternativeSwapped",
  "contrastInverted",
  "polarityFlipped",
  "orderSwapped",
  "prohibitionWeakened",
];
/** The features that mark a rule as weakened, unless another candidate restates the rule completely. */
const OMISSION_FEATURES: DifferenceFeatureName[] = [
  "numberLost",
  "literalLost",
  "itemLost",
  "exceptionLost",
  "modalityLost",
  "prohibitionInverted",
];

/** Classifies how `summary` restates each of `ruleTexts`, by semantic comparison only. */
export function classifyRestatements(ruleTexts: readonly string[], summary: string, model: Model): Restatement[] {
  return findCandidates(ruleTexts, summary, model.directive).map((candidates): Restatement => {
    const retraction = candidates.find(isRetraction)?.evidence;
    if (retraction) return { verdict: "weakened", evidence: retraction, isRetracted: true };
    const [best, ...others] = candidates
      .map((candidate) => ({ ...candidate, probability: predictProbability(model.stated, candidate.statedFeatures) }))
      .filter((candidate) => candidate.probability >= getStatedThreshold(candidate))
      .sort((a, b) => b.probability - a.probability);
    if (!best) return { verdict: "dropped", evidence: "" };
    if (isIntact(best, model)) return { verdict: "reworded", evidence: best.evidence };
    // A long summary can restate a rule several times. One intact restatement suffices, unless `best` alters the rule.
    const intactCandidate = hasActiveFeature(best.getDifferenceFeatures(), ALTERATION_FEATURES)
      ? undefined
      : others.find((other) => other.statedFeatures.recall >= MIN_FALLBACK_RECALL && isIntact(other, model));
    return intactCandidate
      ? { verdict: "reworded", evidence: intactCandidate.evidence }
      : { verdict: "weakened", evidence: best.evidence };
  });
}

function getStatedThreshold({ isComplete, isNearCopy, statedFeatures }: Candidate): number {
  if (isComplete) return 0;
  if (isNearCopy) return NEAR_COPY_STATED_THRESHOLD;
  // A span that has no modality is more often a mention of a prohibition's topic than a restatement.
  return statedFeatures.noModality ? NO_MODALITY_STATED_THRESHOLD : STATED_THRESHOLD;
}

function hasActiveFeature(differences: DifferenceFeatures, featureNames: readonly DifferenceFeatureName[]): boolean {
  return featureNames.some((name) => differences[name] >= 0.6);
}

function isIntact({ getDifferenceFeatures, isNearCopy }: Candidate, model: Model): boolean {
  const differences = getDifferenceFeatures();
  const threshold = isNearCopy ? NEAR_COPY_INTACT_THRESHOLD : INTACT_THRESHOLD;
  return (
    predictProbability(model.intact, differences) >= threshold &&
    !hasActiveFeature(differences, [...ALTERATION_FEATURES, ...OMISSION_FEATURES])
  );
}

const EXPLICIT_PERMISSION =
  /\b(?:(?:you|i|we|assistant|agent) (?:can|may)|allowed|permitted|(?:is|are|its) (?:\w+ )?(?:fine|ok|okay)|feel free|go ahead)\b/;

function isRetraction({ evidence, statedFeatures, getDifferenceFeatures }: Candidate): boolean {
  const { recall, precision, competitorMargin } = statedFeatures;
  if (competitorMargin >= 0.1 || recall < 0.5) return false;
  const folded = foldText(evidence);
  if (RETRACTION.test(folded) && getDifferenceFeatures().revocationAdded === 1) return true;
  return (
    recall >= 0.7 &&
    precision >= 0.4 &&
    EXPLICIT_PERMISSION.test(folded) &&
    getDifferenceFeatures().permissionAdded === 1
  );
}
