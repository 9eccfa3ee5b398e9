import { type Candidate, getLineNumber } from "./candidates.ts";
import { predictRuleProbability } from "./classifier.ts";
import type { ClauseAnalysis } from "./clause-analysis.ts";
import {
  endsWithColon,
  findProhibitionTitle,
  isDanglingLeadIn,
  isIncompleteLeadIn,
  isReferenceItem,
} from "./lead-ins.ts";
import { findPlainListItems, isInformative } from "./plain-rule-list.ts";
import { buildRule, getSourceText, needsAntecedent, shouldMergeWithRule } from "./rule-text.ts";
import { hasTag } from "./terms.ts";

export const RULE_CONFIDENCE_THRESHOLD = 0.5;
/** The maximum total length of the list items or commands that are appended to a lead-in. */
const MAX_COMPLETION_LENGTH = 600;

const isAccepted = ({ confidence }: ClauseAnalysis): boolean => confidence >= RULE_CONFIDENCE_THRESHOLD;
const countWords = ({ terms }: Candidate): number => terms.filter((term) => !hasTag(term, "punctuation")).length;

export function computeConfidence(candidate: Candidate): number {
  return Math.round(100 * predictRuleProbability(candidate)) / 100;
}

function scoreCandidates(section: readonly Candidate[], getConfidence: typeof computeConfidence): ClauseAnalysis[] {
  const analyses = section.map((candidate): ClauseAnalysis => {
    const confidence = getConfidence(candidate);
    return { candidate, text: getSourceText([candidate]), line: getLineNumber(candidate), confidence };
  });
  const plainListItems = findPlainListItems(section, (index) => isAccepted(analyses[index] as ClauseAnalysis));
  for (const analysis of analyses) {
    if (plainListItems.has(analysis.candidate) && !isInformative(analysis.candidate))
      analysis.confidence = Math.max(analysis.confidence, RULE_CONFIDENCE_THRESHOLD);
  }
  return analyses;
}

/** Returns the analysis at `index` with the adjacent sentences that belong to the same rule. */
function collectRuleParts(analyses: readonly ClauseAnalysis[], index: number): ClauseAnalysis[] {
  const analysis = analyses[index] as ClauseAnalysis;
  const parts = [analysis];
  const previous = analyses[index - 1];
  if (previous && !previous.isMerged && !previous.rule && needsAntecedent(analysis.candidate)) parts.unshift(previous);
  for (const next of analyses.slice(index + 1, index + 5)) {
    const last = (parts.at(-1) as ClauseAnalysis).candidate;
    // A run-in title such as "**Plan first.**" is too short to be understood without the sentence after it.
    const followsRunInTitle =
      next.candidate.previous === last && !last.previous && last.block.text.startsWith("**") && countWords(last) <= 2;
    if (!followsRunInTitle && !shouldMergeWithRule(next.candidate, last, isAccepted(next))) break;
    parts.push(next);
  }
  return parts;
}

/** Returns true if `items` are rules by themselves, and false if they only complete `leadIn`. */
function areSeparateRules(leadIn: Candidate, items: readonly ClauseAnalysis[]): boolean {
  const [firstItem] = items;
  if (!firstItem || !items.some(isAccepted)) return false;
  // "Always update the changelog when:" is one rule, but each item under "Never:" or "You must:" is a rule.
  const isSingleRule =
    leadIn.isDirective &&
    countWords(leadIn) >= 4 &&
    isDanglingLeadIn(leadIn) &&
    (isIncompleteLeadIn(leadIn) || items.every(({ candidate }) => isReferenceItem(candidate))) &&
    !findProhibitionTitle(firstItem.candidate) &&
    !items.some(({ candidate }) => candidate.isDirective) &&
    joinItems(items) !== undefined;
  return !isSingleRule;
}

/** Joins the first sentences of `items`. Returns undefined if there are none, or if the result is too long. */
function joinItems(items: readonly ClauseAnalysis[]): string | undefined {
  const texts = items.filter(({ candidate }) => !candidate.previous).map(({ text }) => text.replace(/[:：]$/, ""));
  // If the items are too long, the description after each name is omitted.
  return [texts, texts.map((text) => text.replace(/(?<=[`*)])(?::| [-–—]) .*/, ""))]
    .map((parts) => parts.join("; "))
    .find((text) => text !== "" && text.length <= MAX_COMPLETION_LENGTH);
}

/**
 * Classifies the sentences of one document section, and builds their rules. `commandsByLine` maps the first line of
 * each short fenced block to its content.
 */
export function analyzeSection(
  section: readonly Candidate[],
  commandsByLine: Pick<ReadonlyMap<number, string>, "get">,
  getConfidence = computeConfidence,
): ClauseAnalysis[] {
  const analyses = scoreCandidates(section, getConfidence);
  const itemsByLeadIn = Map.groupBy(analyses, ({ candidate }) => candidate.leadIn);

  for (const [index, analysis] of analyses.entries()) {
    if (analysis.isMerged || !isAccepted(analysis)) continue;
    const parts = collectRuleParts(analyses, index);
    const candidates = parts.map(({ candidate }) => candidate);
    const last = candidates.at(-1) as Candidate;
    const items = itemsByLeadIn.get(last) ?? [];
    const hasSeparateRules = areSeparateRules(last, items);
    // With a directive among them, separate rules stay separate whatever the text of the other items is.
    const dependsOnItems = !hasSeparateRules || !items.some(({ candidate }) => candidate.isDirective);
    for (const input of dependsOnItems ? [...parts, ...items] : parts) input.isRuleInput = true;
    const isDangling = isDanglingLeadIn(last) || (items[0] && findProhibitionTitle(items[0].candidate) !== undefined);
    let completion: string | undefined;
    const nextAnalysis = analyses[index + parts.length - parts.indexOf(analysis)];
    if ((isDangling || endsWithColon(last)) && nextAnalysis?.candidate.previous !== last) {
      const lastLine = last.block.line + last.block.lineOffsets.length;
      const command = commandsByLine.get(lastLine + 1) ?? commandsByLine.get(lastLine + 2);
      completion = command ?? (hasSeparateRules ? undefined : joinItems(items));
      if (command === undefined && completion !== undefined)
        for (const item of items) item.isMerged = isAccepted(item) && !item.candidate.previous;
    }
    if (isDangling && completion === undefined) {
      if (last === analysis.candidate) {
        if (hasSeparateRules) analysis.isMerged = true;
        else analysis.reason = "an introduction with no items that complete it";
        continue;
      }
      parts.pop();
      candidates.pop();
    }
    for (const part of parts) part.isMerged = part !== analysis;
    const { text, severity } = buildRule(candidates, []);
    const ruleText =
      completion === undefined
        ? text.replace(/ ?[:：](\**)$/, "$1")
        : `${text.replace(/[.。](\**)$/, "$1").replace(/(?<![:：]\**)$/, ":")} ${completion.replace(/\s+/g, " ")}`;
    // A clause that consists only of dashes produces empty rule text.
    if (ruleText.trim() !== "") analysis.rule = { text: ruleText, severity };
  }
  return analyses;
}
