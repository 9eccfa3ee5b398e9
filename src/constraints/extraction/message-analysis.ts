import { type Candidate, getLineNumber } from "./candidates.ts";
import type { ClauseAnalysis } from "./clause-analysis.ts";
import { type ClauseReason, isAcceptance, REASON_TEXTS } from "./clause-reasons.ts";
import { joinWords } from "./directives.ts";
import { classifyClause } from "./message-grammar.ts";
import { buildRule, getSourceText, needsAntecedent, shouldMergeWithRule } from "./rule-text.ts";
import { containsTag, hasTag } from "./terms.ts";

/** The maximum number of later clauses that one rule includes. */
const MAX_MERGED_CLAUSE_COUNT = 8;
/** Matches a directive whose object is a pronoun or a demonstrative, such as "don't edit it" or "never use that flag". */
const ANAPHORIC_OBJECT =
  /^(?:(?!(?:if|when|whenever|before|after|the|a|an|any|every|all|in|on|for)\b)\S+ ){1,4}(?:it|them|this|that|these|those)\b(?! (?:repo|repository|project|codebase|session|conversation|chat|branch|machine|ticket|order|whole|brief|short|concise|by me|a habit|as a rule))/;

function setReason(analysis: ClauseAnalysis, reason: ClauseReason): void {
  analysis.reason = REASON_TEXTS[reason];
  analysis.confidence = Number(isAcceptance(reason));
}

/** Returns true if the clause before `candidate` names the thing that a pronoun in `candidate` refers to. */
function hasAntecedent({ previous }: Candidate): boolean {
  if (!previous || previous.terms.length < 3 || previous.terms.at(-1)?.word === "?") return false;
  if (containsTag(previous.terms, "path", "code")) return true;
  if (previous.terms.every((term) => hasTag(term, "number", "punctuation", "filler", "never", "always", "no")))
    return false;
  const { head } = previous.structure;
  return !/^(?:task|conduct|verb|it|you|wh|aux|request|idiom)$/.test(head) && !containsTag(previous.terms, "it");
}

/** Returns the analyses of the clauses that form one rule with `analyses[index]`, or undefined if it cannot stand alone. */
function collectRuleParts(analyses: readonly ClauseAnalysis[], index: number): ClauseAnalysis[] | undefined {
  const analysis = analyses[index] as ClauseAnalysis;
  const { candidate } = analysis;
  const isListed = analysis.reason === REASON_TEXTS.listed;
  const parts = [analysis];
  const previous = analyses[index - 1];
  const mainClause = candidate.terms.slice(candidate.structure.mainClauseIndex);
  const isAnaphoric = !isListed && !candidate.structure.adverbial && ANAPHORIC_OBJECT.test(joinWords(mainClause));
  if (isAnaphoric && !hasAntecedent(candidate)) return undefined;
  if (
    previous &&
    !previous.isMerged &&
    !previous.rule &&
    (isAnaphoric || (hasAntecedent(candidate) && needsAntecedent(candidate)))
  )
    parts.unshift(previous);
  for (const next of analyses.slice(index + 1, index + 1 + MAX_MERGED_CLAUSE_COUNT)) {
    const last = (parts.at(-1) as ClauseAnalysis).candidate;
    const isAccepted = next.confidence > 0;
    const continuesItem = isListed && !isAccepted && next.candidate.sentence === candidate.sentence;
    if (!continuesItem && !shouldMergeWithRule(next.candidate, last, isAccepted)) break;
    parts.push(next);
  }
  return parts;
}

/** Classifies each of the `clauses` of a message, and builds a self-contained rule from each accepted one. */
export function analyzeMessage(clauses: readonly Candidate[]): ClauseAnalysis[] {
  const analyses = clauses.map((candidate, index) => {
    const analysis = { candidate, text: getSourceText([candidate]), line: getLineNumber(candidate), confidence: 0 };
    setReason(analysis, classifyClause(candidate, clauses[index + 1]));
    return analysis as ClauseAnalysis;
  });
  for (const [index, analysis] of analyses.entries()) {
    if (analysis.isMerged || analysis.confidence === 0) continue;
    const parts = collectRuleParts(analyses, index);
    const last = parts?.at(-1)?.candidate;
    const items = last?.block.isLeadIn ? analyses.filter(({ candidate }) => candidate.leadIn === last) : [];
    const completion = items.filter(({ candidate }) => !candidate.previous).map(({ text }) => text);
    const rule =
      parts &&
      buildRule(
        parts.map(({ candidate }) => candidate),
        completion,
      );
    if (!parts || !rule || /[:：]\**$/.test(rule.text)) {
      setReason(analysis, parts ? "title" : "fragment");
      continue;
    }
    const isCompleted = last?.terms.at(-1)?.word === ":";
    for (const part of isCompleted ? [...parts, ...items] : parts) part.isMerged = part !== analysis;
    analysis.rule = rule;
  }
  return analyses;
}
