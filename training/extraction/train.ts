import { findRules } from "../../src/constraints/extract.ts";
import { type ClauseAnalysis, RULE_CONFIDENCE_THRESHOLD } from "../../src/constraints/extraction/analyze.ts";
import { clearWeights } from "../../src/constraints/extraction/classifier.ts";
import { DOCUMENT_SCHEMA } from "../../src/constraints/extraction/feature-schemas.ts";
import { listFeatureNames } from "../../src/constraints/extraction/features.ts";
import { computeSigmoid, type FeatureVector, fitLogisticRegression, type TrainingExample } from "../adagrad.ts";
import { addZeroWeights } from "../zero-weights.ts";
import { ConfusionMatrix } from "./confusion-matrix.ts";
import { loadDocuments } from "./datasets.ts";
import { PRIORS } from "./priors.ts";

const FOLD_COUNT = 5;
const MIN_ABSOLUTE_WEIGHT = 0.03;

/** The unit on which accuracy is measured: one line of a document. */
interface EvaluationItem {
  text: string;
  hasRule: boolean;
  /** The index of the document. Items with the same `sourceIndex` are in the same fold. */
  sourceIndex: number;
  /** A label covers a whole line, so a positive example has one instance for each of its sentences. */
  examples: TrainingExample[];
}

function extractInstances(text: string): { text: string; line: number; features: FeatureVector }[] {
  clearWeights();
  const analyses: ClauseAnalysis[] = [];
  findRules(text, { kind: "document", rules: "prose", onClauseAnalyzed: (analysis) => analyses.push(analysis) });
  return analyses.flatMap(({ candidate, text, line }) => {
    const names = listFeatureNames(candidate);
    return names ? { text, line, features: names.map((name) => [name, 1] as const) } : [];
  });
}

function createNegativeExample(features: FeatureVector): TrainingExample {
  return { instances: [features], label: false };
}

function loadDocumentItems(): EvaluationItem[] {
  return loadDocuments("train").flatMap(({ text, rules, unsure }, sourceIndex) => {
    const sentences = extractInstances(text);
    return text.split("\n").flatMap((lineText, index): EvaluationItem[] => {
      const instances = sentences.filter(({ line }) => line === index + 1).map(({ features }) => features);
      const hasRule = rules.includes(index + 1);
      if (unsure.includes(index + 1) || (instances.length === 0 && !hasRule)) return [];
      const examples = hasRule ? [{ instances, label: true }] : instances.map(createNegativeExample);
      return [{ text: lineText, hasRule, sourceIndex, examples: instances.length > 0 ? examples : [] }];
    });
  });
}

/** Returns the L2 coefficient of a feature. Feature crosses get the highest, because they are numerous and rare. */
function getPenalty(name: string): number {
  if (name in PRIORS) return 5;
  if (name.startsWith("with ")) return 6;
  return name.startsWith("word ") ? 3 : 2;
}

/** Returns the weights for `items`, rounded to multiples of 0.02, without those below `MIN_ABSOLUTE_WEIGHT`. */
function fitWeights(items: EvaluationItem[]): Map<string, number> {
  const weights = fitLogisticRegression(
    items.flatMap(({ examples }) => examples),
    {
      epochCount: 250,
      minExampleCount: 2,
      priors: PRIORS,
      getPenalty: (name) => getPenalty(name),
      initialAccumulator: 1,
    },
  );
  const rounded = weights.entries().map(([name, weight]) => [name, Math.round(weight * 50) / 50] as const);
  return new Map(rounded.filter(([, weight]) => Math.abs(weight) >= MIN_ABSOLUTE_WEIGHT));
}

function predictProbability({ instances }: TrainingExample, weights: ReadonlyMap<string, number>): number {
  const scores = instances.map((features) => features.reduce((sum, [name]) => sum + (weights.get(name) ?? 0), 0));
  return computeSigmoid(Math.max(...scores));
}

/** Cross-validates the classifier. Calls `onError` with a description of each misclassified item. */
export function crossValidateExtraction(onError?: (description: string) => void): ConfusionMatrix {
  const items = loadDocumentItems();
  const matrix = new ConfusionMatrix();
  for (let fold = 0; fold < FOLD_COUNT; fold++) {
    const isHeldOut = ({ sourceIndex }: EvaluationItem): boolean => sourceIndex % FOLD_COUNT === fold;
    const weights = fitWeights(items.filter((item) => !isHeldOut(item)));
    for (const { text, hasRule, examples } of items.filter(isHeldOut)) {
      const probability = Math.max(0, ...examples.map((example) => predictProbability(example, weights)));
      const predicted = probability >= RULE_CONFIDENCE_THRESHOLD;
      matrix.recordPrediction(hasRule, predicted);
      if (predicted === hasRule) continue;
      onError?.(`false ${hasRule ? "negative" : "positive"} ${probability.toFixed(2)} ${JSON.stringify(text)}`);
    }
  }
  return matrix;
}

/** Trains the classifier and returns a map from each weight to its tab-separated feature names. */
function trainClassifier(): Record<string, string> {
  const weights = [...addZeroWeights("document", fitWeights(loadDocumentItems()), DOCUMENT_SCHEMA)];
  weights.sort(([nameA, weightA], [nameB, weightB]) => weightB - weightA || (nameA < nameB ? -1 : 1));
  const groups = Map.groupBy(weights, ([, weight]) => weight.toFixed(2));
  return Object.fromEntries(
    groups.entries().map(([weight, group]) => [weight, group.map(([name]) => name).join("\t")]),
  );
}

/** Trains the classifier on `training/data/train` and returns the contents of the extraction `weights.json`. */
export function trainExtractionModels() {
  return { version: 1, document: trainClassifier() };
}
