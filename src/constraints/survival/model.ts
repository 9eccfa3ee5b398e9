import { ANY_WORD, assertWeightsMatchSchema, type FeatureSchema } from "../text/feature-schema.ts";

const DIRECTIVE_FEATURES = [
  "initialPast",
  "passive",
  "past",
  "negation",
  "obligation",
  "restriction",
  "hedge",
] as const;
const OVERLAP_FEATURES = [
  "recall",
  "precision",
  "cappedRecall",
  "cappedPrecision",
  "matchedWeight",
  "recallPrecisionProduct",
  "singleMatch",
  "strongMatchCount",
  "exactMatch",
] as const;
/** Each feature that starts with "size" is multiplied by a factor that increases with the sentence count. */
const CONTEXT_FEATURES = [
  "directive",
  "neighborDirective",
  "adjacentRuleScore",
  "anyDirective",
  "sizeMismatch",
  "sizeMissingTerms",
  "sizeTokenRecall",
  "sizeAdjacentRuleScore",
  "sizeReported",
  "sizeCodeSpan",
  "question",
  "noModality",
  "rulesHeading",
  "progressHeading",
  "competitorMargin",
  "hasCompetitor",
  "bothNegated",
] as const;
const DIFFERENCE_FEATURES = [
  "hedgeAdded",
  "exceptionAdded",
  "exceptionLost",
  "conditionAdded",
  "permissionAdded",
  "revocationAdded",
  "subsetAdded",
  "numberLost",
  "numberAdded",
  "literalLost",
  "literalSwapped",
  "alternativeSwapped",
  "alternativeAdded",
  "prohibitionLost",
  "prohibitionInverted",
  "prohibitionWeakened",
  "obligationWeakened",
  "modifierAdded",
  "orderSwapped",
  "modalityLost",
  "clauseLost",
  "polarityFlipped",
  "onlyLost",
  "orderLost",
  "contrastInverted",
  "omittedWeight",
  "omittedFromCopy",
  "itemLost",
  "addedToCopy",
  "addedToProhibition",
  "qualifierAppended",
  "replaced",
  "editedCopy",
  "onlyShorter",
  "sameTerms",
  "extraWeight",
  "exactRecall",
  "hasModality",
  "bothHedged",
] as const;

export type DifferenceFeatureName = (typeof DIFFERENCE_FEATURES)[number];

/** Feature values or weights, keyed by feature name. */
export type Features = Readonly<Record<string, number | undefined>>;

/** A sparse vector: a feature that is absent has the value 0. */
export type DirectiveFeatures = Partial<
  Record<(typeof DIRECTIVE_FEATURES)[number] | `${"first" | "word"} ${string}`, number>
>;
export type OverlapFeatures = Record<(typeof OVERLAP_FEATURES)[number], number>;
export type StatedFeatures = OverlapFeatures & Record<(typeof CONTEXT_FEATURES)[number], number>;
export type DifferenceFeatures = Record<DifferenceFeatureName, number>;

/** The weights of three logistic regression classifiers. `npm run train` writes them to `weights.json`. */
export interface Model {
  /** Predicts whether a clause is a directive, as opposed to a report of past events. */
  directive: Record<(typeof DIRECTIVE_FEATURES)[number] | "bias", number>;
  /** Predicts whether a candidate span restates a rule. */
  stated: StatedFeatures & { bias: number };
  /** Predicts whether a restatement has the same modality and details as the rule. */
  intact: DifferenceFeatures & { bias: number };
}

export const FEATURE_SCHEMAS: Record<keyof Model, FeatureSchema> = {
  directive: {
    dense: [["bias"], [DIRECTIVE_FEATURES]],
    sparse: [
      ["word", ANY_WORD],
      ["first", ANY_WORD],
    ],
  },
  stated: { dense: [["bias"], [OVERLAP_FEATURES], [CONTEXT_FEATURES]], sparse: [] },
  intact: { dense: [["bias"], [DIFFERENCE_FEATURES]], sparse: [] },
};

/** Returns `weights` as a model. Throws if a weight has no feature in `FEATURE_SCHEMAS`, or a feature has no weight. */
export function validateModel(weights: Record<keyof Model, Features>): Model {
  for (const name of ["directive", "stated", "intact"] as const) {
    assertWeightsMatchSchema(name, Object.keys(weights[name]), FEATURE_SCHEMAS[name]);
  }
  return weights as Model;
}

/** Returns the logistic function of the dot product. Only a lexical feature can be absent from `weights`. */
export function predictProbability(weights: Features & { bias: number }, features: Features): number {
  let sum = weights.bias;
  for (const name in features) sum += (weights[name] ?? 0) * (features[name] as number);
  return 1 / (1 + Math.exp(-sum));
}
