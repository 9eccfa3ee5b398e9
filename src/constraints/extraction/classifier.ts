import type { Candidate } from "./candidates.ts";
import { recordFeatures } from "./features.ts";
import storedWeights from "./weights.json" with { type: "json" };

/** A node of a trie keyed by the words of feature names, so that a lookup needs no string concatenation. */
interface WeightNode {
  weight: number;
  children?: Map<string, WeightNode>;
}

let cachedWeights: WeightNode | undefined;

/**
 * Parses the model of `weights.json`, which maps each weight to the tab-separated names of the features that have it.
 * The trainer and a test check the names against the feature schema, because that check is too slow for each load.
 */
function parseWeights(namesByWeight: Record<string, string>): WeightNode {
  const root: WeightNode = { weight: 0, children: undefined };
  for (const [weight, names] of Object.entries(namesByWeight)) {
    for (const name of names.split("\t")) {
      let node = root;
      for (const word of name.split(" ")) {
        node.children ??= new Map();
        node = node.children.getOrInsert(word, { weight: 0, children: undefined });
      }
      node.weight = Number(weight);
    }
  }
  return root;
}

/** Disables the stored model. Training needs this to extract features while `weights.json` is out of date. */
export function clearWeights(): void {
  cachedWeights = { weight: 0 };
}

export function loadWeights(): WeightNode {
  cachedWeights ??= parseWeights(storedWeights.document);
  return cachedWeights;
}

export function getWeight(root: WeightNode, first: string, second?: string, third?: string, fourth?: string): number {
  let node = root.children?.get(first);
  if (second !== undefined) node = node?.children?.get(second);
  if (third !== undefined) node = node?.children?.get(third);
  if (fourth !== undefined) node = node?.children?.get(fourth);
  return node?.weight ?? 0;
}

/** Returns the logistic regression probability that `candidate` is a rule, or 0 if it has no directive form. */
export function predictRuleProbability(candidate: Candidate): number {
  let sum = 0;
  let root: WeightNode | undefined;
  const hasFeatures = recordFeatures(candidate, (first, second, third, fourth) => {
    root ??= loadWeights();
    sum += getWeight(root, first, second, third, fourth);
  });
  return hasFeatures ? 1 / (1 + Math.exp(-sum)) : 0;
}
