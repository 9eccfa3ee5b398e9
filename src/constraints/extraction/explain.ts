import { findBlocks } from "../blocks.ts";
import { findRules } from "../extract.ts";
import { normalizeInputText } from "../text/input-text.ts";
import type { ClauseAnalysis } from "./analyze.ts";
import { getLineNumber, type TextKind } from "./candidates.ts";
import { getWeight, loadWeights } from "./classifier.ts";
import { getFeatureCategory } from "./feature-categories.ts";
import { listFeatureNames } from "./features.ts";

export interface Explanation {
  line: number;
  end_line: number;
  text: string;
  taken: boolean;
  confidence: number;
  /** The text of the rule that starts at this sentence, if any. */
  rule?: string;
  reason: string;
}

function formatReason({ candidate, reason, isMerged }: ClauseAnalysis): string {
  if (isMerged) return "part of a rule beside it";
  if (reason !== undefined) return reason;
  const features = listFeatureNames(candidate);
  if (!features)
    return candidate.block.form === "heading"
      ? "a title"
      : "a request, question or remark with no form that a rule takes";
  const scoreByCategory = new Map<string, number>();
  for (const name of features) {
    const category = getFeatureCategory(name);
    scoreByCategory.set(
      category,
      (scoreByCategory.get(category) ?? 0) + getWeight(loadWeights(), ...(name.split(" ") as [string])),
    );
  }
  const rankedCategories = [...scoreByCategory]
    .filter(([, sum]) => Math.abs(sum) >= 0.3)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const formatScore = ([category, sum]: [string, number]): string =>
    `${category} ${sum > 0 ? "+" : ""}${sum.toFixed(1)}`;
  return rankedCategories.slice(0, 4).map(formatScore).join(", ") || "nothing speaks clearly for or against it";
}

const SKIPPED_LINE_REASONS = {
  document: "not read: code, a comment, front matter or markup",
  message: "not read: quoted, tagged, fenced or pasted text, or the middle of a long message",
};

/** Returns the explanations for all non-blank lines of `text`, sorted by line number. */
export function explainRules(rawText: string, kind: TextKind, onWarning?: (message: string) => void): Explanation[] {
  const text = normalizeInputText(rawText);
  const explanations: Explanation[] = [];
  const recordAnalysis = (analysis: ClauseAnalysis): void => {
    const { candidate, line, confidence, rule, isMerged } = analysis;
    const endLine = getLineNumber({ ...candidate, terms: candidate.terms.slice(-1) });
    const taken = rule !== undefined || isMerged === true;
    explanations.push({
      line,
      end_line: endLine,
      text: analysis.text,
      taken,
      confidence,
      rule: rule?.text,
      reason: formatReason(analysis),
    });
  };
  const rules = new Map(
    findRules(text, { kind, rules: "all", onWarning, onClauseAnalyzed: recordAnalysis }).map((rule) => [
      rule.line,
      rule.text,
    ]),
  );
  const explainedLines = new Set(
    explanations.flatMap(({ line, end_line }) =>
      Array.from({ length: end_line - line + 1 }, (_, offset) => line + offset),
    ),
  );
  const constraintsBlockLines = new Set(
    findBlocks(text).flatMap(({ line, body }) => body.map((_, offset) => line + 1 + offset)),
  );
  for (const [index, content] of text.split("\n").entries()) {
    const line = index + 1;
    if (explainedLines.has(line) || content.trim() === "") continue;
    const rule = rules.get(line);
    const reason = rule
      ? "declared in a constraints block"
      : constraintsBlockLines.has(line)
        ? "starts no new rule in its constraints block"
        : SKIPPED_LINE_REASONS[kind];
    explanations.push({
      line,
      end_line: line,
      text: content.trim(),
      taken: rule !== undefined,
      confidence: rule ? 1 : 0,
      rule,
      reason,
    });
  }
  return explanations.sort((a, b) => a.line - b.line);
}
