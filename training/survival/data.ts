import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Verdict } from "../../src/events.ts";

/** A rule with sentences that reword it, weaken it or only mention its topic. */
export interface RuleVariants {
  language: string;
  rule: string;
  reworded: string[];
  weakened: string[];
  mentions: string[];
}

export interface SurvivalCase {
  /** `sentence` is the sentence of `summary` that restates the rule, if it is known. */
  rules: { text: string; verdict: Verdict; sentence?: string }[];
  summary: string;
  source?: string;
}

export function readLines(file: string): string[] {
  return readFileSync(resolve(import.meta.dirname, file), "utf8")
    .trim()
    .split("\n");
}

export function readRecords<Item>(file: string): Item[] {
  return readLines(file).map((line) => JSON.parse(line));
}

export const isLost = (verdict: Verdict): boolean => verdict === "weakened" || verdict === "dropped";

/** Returns the accuracy metrics of `predictVerdicts` on `cases`. The positive class is a weakened or dropped rule. */
export function computeSurvivalMetrics(
  cases: SurvivalCase[],
  predictVerdicts: (texts: string[], summary: string) => Verdict[],
) {
  const pairs = cases.flatMap(({ rules, summary }) =>
    predictVerdicts(
      rules.map(({ text }) => text),
      summary,
    ).map((predicted, index) => ({ predicted, label: rules[index].verdict })),
  );
  const countPairs = (predicate: (pair: (typeof pairs)[number]) => boolean): number => pairs.filter(predicate).length;
  const computeRatio = (numerator: number, denominator: number): number => Number((numerator / denominator).toFixed(3));
  const truePositiveCount = countPairs(({ predicted, label }) => isLost(predicted) && isLost(label));
  return {
    rules: pairs.length,
    recall: computeRatio(
      truePositiveCount,
      countPairs(({ label }) => isLost(label)),
    ),
    precision: computeRatio(
      truePositiveCount,
      countPairs(({ predicted }) => isLost(predicted)),
    ),
    "intact or lost": computeRatio(
      countPairs(({ predicted, label }) => isLost(predicted) === isLost(label)),
      pairs.length,
    ),
    "same verdict": computeRatio(
      countPairs(({ predicted, label }) => predicted === label),
      pairs.length,
    ),
    "lost but kept": countPairs(({ predicted, label }) => predicted === "kept" && isLost(label)),
  };
}
