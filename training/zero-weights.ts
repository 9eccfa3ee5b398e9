import {
  assertWeightsMatchSchema,
  type FeatureSchema,
  listDenseFeatures,
} from "../src/constraints/text/feature-schema.ts";

/** Returns `weights` plus a weight of 0 for each dense feature that has none. Throws if the result violates `schema`. */
export function addZeroWeights(
  modelName: string,
  weights: Iterable<readonly [string, number]>,
  schema: FeatureSchema,
): Map<string, number> {
  const completed = new Map(weights);
  for (const name of listDenseFeatures(schema)) completed.getOrInsert(name, 0);
  assertWeightsMatchSchema(modelName, completed.keys(), schema);
  return completed;
}
