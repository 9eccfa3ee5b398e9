// Training never reads the test sets, `untouched.jsonl` and `untouched-long.jsonl`.

import { findCandidates } from "../../src/constraints/survival/candidates.ts";
import { classifyRestatements } from "../../src/constraints/survival/classify.ts";
import { extractDirectiveFeatures } from "../../src/constraints/survival/directive.ts";
import { FEATURE_SCHEMAS, type Features, type Model } from "../../src/constraints/survival/model.ts";
import { tokenizeText } from "../../src/constraints/survival/terms.ts";
import { fitLogisticRegression, type TrainingExample } from "../adagrad.ts";
import { addZeroWeights } from "../zero-weights.ts";
import { computeSurvivalMetrics, type RuleVariants, readLines, readRecords, type SurvivalCase } from "./data.ts";
import { createSeededRandom, generateCases, toReportedSpeech } from "./generate-cases.ts";

const FOLD_COUNT = 5;
const CASES_PER_FOLD = 300;
const EVALUATED_CASES_PER_FOLD = 100;
const MIN_ABSOLUTE_WEIGHT = 0.05;

/** `penalty` is the L2 coefficient for one epoch. It is divided among the examples that have the feature. */
const HYPERPARAMETERS: Record<keyof Model, { penalty: number; minExampleCount: number }> = {
  directive: { penalty: 2, minExampleCount: 5 },
  stated: { penalty: 3, minExampleCount: 1 },
  intact: { penalty: 1, minExampleCount: 1 },
};

interface Fold {
  /** The directive classifier that was trained on the other folds. */
  directive: Model["directive"];
  cases: SurvivalCase[];
  stated: TrainingExample[];
  intact: TrainingExample[];
}

interface TrainingResult {
  model: Model;
  folds: Fold[];
  random: () => number;
}

function createExample(features: Features, label: boolean): TrainingExample {
  return { instances: [Object.entries({ bias: 1, ...features })], label };
}

function fitClassifier<Name extends keyof Model>(
  modelName: Name,
  examples: TrainingExample[],
  random: () => number,
): Model[Name] {
  const { penalty, minExampleCount } = HYPERPARAMETERS[modelName];
  const weights = fitLogisticRegression(examples, {
    epochCount: 30,
    minExampleCount,
    getPenalty: (name, exampleCount) => (name === "bias" ? 0 : penalty / exampleCount),
    initialAccumulator: 0.01,
    random,
  });
  const pruned = weights
    .entries()
    .map(([name, weight]) => [name, Number(weight.toFixed(2))] as const)
    .filter(([, weight]) => Math.abs(weight) >= MIN_ABSOLUTE_WEIGHT);
  return Object.fromEntries([...addZeroWeights(modelName, pruned, FEATURE_SCHEMAS[modelName])].sort()) as Model[Name];
}

function fitDirectiveClassifier(
  ruleVariants: RuleVariants[],
  narration: string[],
  random: () => number,
): Model["directive"] {
  const createExamples = (texts: string[], label: boolean): TrainingExample[] =>
    texts.map((text) => createExample(extractDirectiveFeatures(tokenizeText(text)), label));
  const directives = ruleVariants.flatMap(({ rule, reworded, weakened }) => [
    toReportedSpeech(rule, random),
    ...reworded,
    ...weakened,
  ]);
  const reports = [...ruleVariants.flatMap(({ mentions }) => mentions), ...narration];
  const examples = [...createExamples(directives, true), ...createExamples([...reports, ...reports], false)];
  return fitClassifier("directive", examples, random);
}

function createFold(cases: SurvivalCase[], directive: Model["directive"]): Fold {
  const fold: Fold = { directive, cases, stated: [], intact: [] };
  for (const { rules, summary } of cases) {
    const ruleTexts = rules.map(({ text }) => text);
    for (const [index, candidates] of findCandidates(ruleTexts, summary, directive).entries()) {
      const { sentence, verdict } = rules[index];
      for (const candidate of candidates) {
        const isRestatement = sentence !== undefined && candidate.sentence.text.includes(sentence.replace(/\.$/, ""));
        fold.stated.push(createExample(candidate.statedFeatures, isRestatement));
        if (isRestatement) fold.intact.push(createExample(candidate.getDifferenceFeatures(), verdict === "reworded"));
      }
    }
  }
  return fold;
}

function fitModel(folds: Fold[], directive: Model["directive"], random: () => number): Model {
  return {
    directive,
    stated: fitClassifier(
      "stated",
      folds.flatMap(({ stated }) => stated),
      random,
    ),
    intact: fitClassifier(
      "intact",
      folds.flatMap(({ intact }) => intact),
      random,
    ),
  };
}

/** Trains the three survival classifiers on synthetic summaries. The seed is fixed, so the result is reproducible. */
export function trainSurvivalModel(): TrainingResult {
  const ruleVariants = readRecords<RuleVariants>("families.jsonl");
  const narration = readLines("narration.txt");
  const random = createSeededRandom(1);
  // The features of each fold come from a directive classifier that was not trained on that fold, as in production.
  const folds = Array.from({ length: FOLD_COUNT }, (_, fold) => {
    const isInFold = (_: unknown, index: number): boolean => index % FOLD_COUNT === fold;
    const isOutsideFold = (_: unknown, index: number): boolean => index % FOLD_COUNT !== fold;
    const directive = fitDirectiveClassifier(
      ruleVariants.filter(isOutsideFold),
      narration.filter(isOutsideFold),
      random,
    );
    const cases = generateCases(ruleVariants.filter(isInFold), narration.filter(isInFold), CASES_PER_FOLD, random);
    return createFold(cases, directive);
  });
  return { model: fitModel(folds, fitDirectiveClassifier(ruleVariants, narration, random), random), folds, random };
}

function predictVerdicts(ruleTexts: string[], summary: string, model: Model) {
  return classifyRestatements(ruleTexts, summary, model).map(({ verdict }) => verdict);
}

/** Returns the accuracy metrics of a cross-validation over `folds`, and those of `model` on the development set. */
export function evaluateSurvivalModel({ model, folds, random }: TrainingResult) {
  const heldOutCases: SurvivalCase[] = [];
  const modelBySummary = new Map<string, Model>();
  for (const fold of folds) {
    const foldModel = fitModel(
      folds.filter((other) => other !== fold),
      fold.directive,
      random,
    );
    for (const heldOutCase of fold.cases.slice(0, EVALUATED_CASES_PER_FOLD)) {
      heldOutCases.push(heldOutCase);
      modelBySummary.set(heldOutCase.summary, foldModel);
    }
  }
  return {
    "cross-validation": computeSurvivalMetrics(heldOutCases, (ruleTexts, summary) =>
      predictVerdicts(ruleTexts, summary, modelBySummary.get(summary) as Model),
    ),
    development: computeSurvivalMetrics(readRecords<SurvivalCase>("development.jsonl"), (ruleTexts, summary) =>
      predictVerdicts(ruleTexts, summary, model),
    ),
  };
}
