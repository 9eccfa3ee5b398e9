import { findRules } from "../../src/constraints/extract.ts";
import { RuleStore } from "../../src/constraints/rule-store.ts";
import { ConfusionMatrix } from "./confusion-matrix.ts";
import type { LabeledChange, LabeledDocument, LabeledMessage } from "./datasets.ts";

export function findRuleLines(text: string): number[] {
  return findRules(text, { kind: "document" }).map(({ line }) => line);
}

export function containsRule(text: string): boolean {
  return new RuleStore().processPrompt(text, 1).length > 0;
}

/**
 * Returns whether `text` ends the rule in `earlier`, or undefined if no rule is extracted from `earlier`.
 * `scoreChanges` counts undefined as a wrong prediction.
 */
export function predictRuleEnd({ earlier, text }: LabeledChange): boolean | undefined {
  const ledger = new RuleStore();
  const declared = ledger.processPrompt(earlier, 1);
  if (declared.length === 0) return undefined;
  ledger.processPrompt(text, 2);
  return declared.some((rule) => !ledger.getActiveRules().includes(rule));
}

export function scoreDocuments(
  documents: LabeledDocument[],
  findLines: (text: string) => number[] = findRuleLines,
): ConfusionMatrix {
  const matrix = new ConfusionMatrix();
  for (const { text, rules, unsure } of documents) {
    const predictedLines = new Set(findLines(text));
    for (const [index, content] of text.split(/\r?\n/).entries()) {
      const line = index + 1;
      if (content.trim() !== "" && !unsure.includes(line))
        matrix.recordPrediction(rules.includes(line), predictedLines.has(line));
    }
  }
  return matrix;
}

export function scoreMessages(
  messages: LabeledMessage[],
  predictRule: (text: string) => boolean = containsRule,
): ConfusionMatrix {
  const matrix = new ConfusionMatrix();
  for (const { text, rules } of messages) matrix.recordPrediction(rules.length > 0, predictRule(text));
  return matrix;
}

export function scoreChanges(changes: LabeledChange[]): ConfusionMatrix {
  const matrix = new ConfusionMatrix();
  for (const change of changes) matrix.recordPrediction(change.lifts, predictRuleEnd(change) ?? !change.lifts);
  return matrix;
}
