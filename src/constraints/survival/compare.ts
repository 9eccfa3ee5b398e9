/** Computes the features that compare a candidate span of a summary with a rule. */

import { HEDGE } from "../text/hedges.ts";
import {
  CONDITION,
  EXCEPTION,
  NEGATION,
  OBLIGATION,
  PERMISSION,
  RESTRICTION,
  RETRACTION,
  REVOCATION,
  SUBSET,
} from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import type { DifferenceFeatures, OverlapFeatures } from "./model.ts";
import type { Clause } from "./sentences.ts";
import { computeSimilarity, extractTerms, type Term } from "./terms.ts";

/** A rule, or the clauses of a summary sentence that may restate a rule. */
export interface Statement {
  folded: string;
  tokens: string[];
  terms: Term[];
  clauses: readonly Clause[];
}

export function createStatement(clauses: readonly Clause[]): Statement {
  return {
    folded: foldText(clauses.map(({ text }) => text).join("")),
    tokens: clauses.flatMap(({ tokens }) => tokens),
    terms: clauses.flatMap(({ terms }) => terms),
    clauses,
  };
}

/** Returns the highest similarity of each of `terms` to any of `others`. */
export function computeSimilarities(terms: Term[], others: Term[]): number[] {
  return terms.map((term) => others.reduce((best, other) => Math.max(best, computeSimilarity(term, other)), 0));
}

function computeWeightedSum(terms: Term[], getScore: (term: Term, index: number) => number): number {
  return terms.reduce((sum, term, index) => sum + term.weight * getScore(term, index), 0);
}

/** Returns the mean of `scores`, weighted by the `weight` of the corresponding `terms`. */
export function computeWeightedMean(terms: Term[], scores: number[]): number {
  return computeWeightedSum(terms, (_, index) => scores[index] as number) / (computeWeightedSum(terms, () => 1) || 1);
}

/** Returns the features that measure the topical overlap of `rule` and `span`. */
export function computeOverlapFeatures(rule: Statement, span: Statement): OverlapFeatures {
  const ruleScores = computeSimilarities(rule.terms, span.terms);
  const recall = computeWeightedMean(rule.terms, ruleScores);
  const precision = computeWeightedMean(span.terms, computeSimilarities(span.terms, rule.terms));
  const matchedWeight = computeWeightedSum(rule.terms, (_, index) => ruleScores[index] as number);
  return {
    recall,
    precision,
    cappedRecall: Math.min(recall, 0.4),
    cappedPrecision: Math.min(precision, 0.4),
    matchedWeight: Math.min(matchedWeight, 3) / 3,
    recallPrecisionProduct: recall * precision,
    singleMatch: Number(ruleScores.filter((score) => score > 0).length === 1 && recall < 0.45),
    strongMatchCount:
      Math.min(
        2,
        rule.terms.filter(({ weight }, index) => weight >= 1 && (ruleScores[index] as number) >= 0.6).length,
      ) / 2,
    exactMatch: Number(rule.terms.some((term, index) => term.weight >= 1 && ruleScores[index] === 1)),
  };
}

/**
 * Returns the weight of the terms of `rule` that have no match in `span`, capped at 2 and scaled to the range 0 to 1.
 */
export function computeMissingTermScore(rule: Statement, span: Statement): number {
  const ruleScores = computeSimilarities(rule.terms, span.terms);
  const missingWeight = computeWeightedSum(rule.terms, (_, index) => Number((ruleScores[index] as number) < 0.6));
  return Math.min(2, missingWeight) / 2;
}

const CONSENT =
  /\b(?:ask|asks|asked|request|requested|approv\w+|permission|confirm\w*|ok|okay|says? so|sign\w*|told|agree\w*|go-ahead)\b/;
const ABSOLUTE = /\b(?:never|always|must|dont|not|no|only)\b/;
/**
 * Matches a condition that replaces a prohibition: "renaming needs a migration" allows what "don't rename" prohibits.
 */
/** "The user requires X" reports an instruction, whereas "a push requires approval" states a precondition. */
const PRECONDITION =
  /\b(?:(?<!\b(?:user|operator|team|project|policy) )(?:needs?|requires?)|limit(?:ed)?|at most|before|after|first|ask|when)\b/;
const REMOVAL = /\b(?:remov\w+|drop\w*|rid of|eliminat\w+)\b/;
const QUALIFYING_PREPOSITION = /\b(?:in|on|for|during|outside|without|to|from|that|above|over|past|at|with|under|of)\b/;

/** Returns true if `folded` grants a permission. "May" does, but "may not" and "may only" do not. */
function isPermission(folded: string): boolean {
  return (
    PERMISSION.test(folded.replace(/\b(?:(?:users?|my|their|an?) ok(?:ay)?|as \w+ as \w+ can|can you)\b/g, "")) &&
    !NEGATION.test(folded) &&
    !RESTRICTION.test(folded)
  );
}

/** Returns the features that measure what `span` adds to `rule`, omits from it or inverts. */
export function computeDifferenceFeatures(rule: Statement, span: Statement): DifferenceFeatures {
  const ruleScores = computeSimilarities(rule.terms, span.terms);
  const spanScores = computeSimilarities(span.terms, rule.terms);
  const toExactMatchScores = (scores: number[]): number[] => scores.map((score) => Number(score === 1));
  const exactRecall = computeWeightedMean(rule.terms, toExactMatchScores(ruleScores));
  const exactPrecision = computeWeightedMean(span.terms, toExactMatchScores(spanScores));
  const scoreAddedPattern = (pattern: RegExp): number =>
    Number(pattern.test(span.folded) && !pattern.test(rule.folded));
  const scoreRemovedPattern = (pattern: RegExp): number =>
    Number(pattern.test(rule.folded) && !pattern.test(span.folded));
  const missingTerms = rule.terms.filter((_, index) => ruleScores[index] !== 1);
  const newTerms = span.terms.filter((_, index) => spanScores[index] !== 1);
  const scoreTermKind = (terms: Term[], kind: Term["kind"]): number =>
    Number(terms.some((term) => term.kind === kind && term.stem !== "1"));
  const sumUnmatchedWeight = (terms: Term[], scores: number[]): number =>
    computeWeightedSum(terms, (term, index) => Number((scores[index] as number) < 0.5 && term.stem !== "user"));
  const omittedWeight = Math.min(sumUnmatchedWeight(rule.terms, ruleScores), 2) / 2;
  const extraWeight = Math.min(sumUnmatchedWeight(span.terms, spanScores), 2) / 2;
  // A small difference is significant in a near copy, but is usually only phrasing in a paraphrase.
  const nearCopy = Math.max(0, exactRecall - 0.5) * 2;
  const trimmedCopy = Math.max(0, exactPrecision - 0.5) * 2;

  const isProhibition = ({ folded }: Statement): boolean => NEGATION.test(folded);
  // "Remove the fallback" implements the rule "no fallback", so it counts as a restriction.
  const isRemoval = /^\W*no\b/.test(rule.folded) && REMOVAL.test(span.folded) && !REMOVAL.test(rule.folded);
  const isRestrictive = (statement: Statement): boolean =>
    isProhibition(statement) || RESTRICTION.test(statement.folded) || isRemoval;
  const invertedTerms = rule.terms.filter((term) => {
    const sameStemTerms = span.terms.filter(({ stem }) => stem === term.stem);
    return sameStemTerms.length > 0 && sameStemTerms.every(({ negated }) => negated !== term.negated);
  });
  const negatedTerms = rule.terms.filter(({ negated }) => negated);
  const lastMatchIndex = spanScores.findLastIndex((score) => score > 0.5);
  const trailingTermCount = span.terms.length - 1 - lastMatchIndex;
  const bothRequireConsent = CONSENT.test(rule.folded) && CONSENT.test(span.folded);
  const affixSimilarity = computeAffixSimilarity(rule.tokens, span.tokens);
  const filterContentTerms = (terms: Term[]): Term[] => terms.filter(({ weight }) => weight >= 1);
  const removedTerms = filterContentTerms(rule.terms.filter((_, index) => (ruleScores[index] as number) < 0.7));
  const addedTerms = filterContentTerms(span.terms.filter((_, index) => (spanScores[index] as number) < 0.7));
  const hasAlternativeTerm = (terms: Term[], others: Term[]): boolean =>
    terms.some(
      ({ alternativeGroup, negated }) =>
        alternativeGroup !== undefined &&
        others.some((other) => other.alternativeGroup === alternativeGroup && other.negated === negated),
    );
  const restrictionWord = findRestrictionWord(rule);
  // "Unless the user agrees" restates "ask first", and "except in tests" restates "only in tests".
  const restatesLimit =
    (/\b(?:only|outside)\b/.test(rule.folded) && addedTerms.length === 0) ||
    (/\b(?:only|without|until|before)\b/.test(rule.folded) && hasConsentException(span.folded)) ||
    (/\b(?:without|until)\b/.test(rule.folded) &&
      /\bunless\b/.test(span.folded) &&
      !/\b(?:without|until)\b/.test(span.folded) &&
      addedTerms.length === 0);

  return {
    // Summaries prefix any request with "the user prefers", so that phrase is a hedge only if `rule` is absolute.
    hedgeAdded:
      scoreAddedPattern(HEDGE) *
      Number(
        HEDGE.test(span.folded.replace(/\buser (?:prefer|dislike)\w+/, "")) ||
          (ABSOLUTE.test(rule.folded) && !ABSOLUTE.test(span.folded)),
      ),
    exceptionAdded: scoreAddedPattern(EXCEPTION) * Number(!restatesLimit),
    exceptionLost:
      scoreRemovedPattern(EXCEPTION) *
      Number(!RESTRICTION.test(span.folded) && !CONDITION.test(span.folded) && !bothRequireConsent),
    conditionAdded: scoreAddedPattern(CONDITION) * Number(!bothRequireConsent) * (0.3 + exactRecall),
    permissionAdded: Number(isPermission(span.folded) && !isPermission(rule.folded)),
    revocationAdded: Math.max(
      scoreAddedPattern(RETRACTION),
      scoreAddedPattern(REVOCATION) * Number(nearCopy > 0.5 && addedTerms.length > 0),
    ),
    subsetAdded:
      Number(span.tokens.some((token) => SUBSET.test(token) && !rule.tokens.includes(token))) * (0.3 + exactRecall),
    numberLost: scoreTermKind(missingTerms, "number"),
    numberAdded: scoreTermKind(newTerms, "number"),
    literalLost: scoreTermKind(removedTerms, "literal") * (0.3 + exactRecall),
    literalSwapped: scoreTermKind(removedTerms, "literal") * scoreTermKind(addedTerms, "literal"),
    alternativeSwapped: Number(hasAlternativeTerm(missingTerms, newTerms)) * Math.max(affixSimilarity, exactRecall),
    alternativeAdded: Number(hasAlternativeTerm(newTerms, rule.terms)),
    prohibitionLost:
      Number(isProhibition(rule) && !isRestrictive(span) && !isPermission(rule.folded)) * (0.3 + exactRecall),
    prohibitionInverted:
      isProhibition(rule) && !isRestrictive(span)
        ? computeWeightedMean(
            negatedTerms,
            negatedTerms.map((term) => Number(invertedTerms.includes(term))),
          )
        : 0,
    prohibitionWeakened: Number(
      isProhibition(rule) &&
        restrictionWord === undefined &&
        !isProhibition(span) &&
        PRECONDITION.test(span.folded) &&
        !bothRequireConsent &&
        exactRecall > 0.6,
    ),
    obligationWeakened: Number(
      /\b(?:must|never|always|every|all)\b/.test(rule.folded) &&
        /\b(?:should|can|could)\b/.test(span.folded) &&
        !ABSOLUTE.test(span.folded),
    ),
    modifierAdded:
      Number(span.terms.some((term, index) => addedTerms.includes(term) && spanScores[index + 1] === 1)) * nearCopy,
    orderSwapped: Number(
      ["before", "then", "after", "over", "than"].some((pivot) => hasSwappedOperands(pivot, rule, span)),
    ),
    modalityLost: Number(isProhibition(rule) && !isRestrictive(span) && !OBLIGATION.test(span.folded)),
    clauseLost: Number(
      rule.clauses.length > 1 &&
        rule.clauses.some(
          ({ terms }) =>
            computeWeightedSum(terms, () => 1) >= 2 &&
            computeWeightedMean(terms, computeSimilarities(terms, span.terms)) < 0.2,
        ),
    ),
    polarityFlipped: Number(
      isProhibition(rule) !== isProhibition(span) &&
        restrictionWord === findRestrictionWord(span) &&
        (removedTerms.length + addedTerms.length === 0 ||
          (restrictionWord !== undefined && invertedTerms.includes(rule.terms[0] as Term))),
    ),
    onlyLost: scoreRemovedPattern(/\bonly\b/) * Number(!isRestrictive(span)),
    orderLost: Number(
      /\b(?:before|first|without|until|unless)\b/.test(rule.folded) &&
        /\b(?:after|once)/.test(span.folded) &&
        !/\b(?:only|after.*after)/.test(span.folded + rule.folded),
    ),
    contrastInverted:
      Number(invertedTerms.some(({ negated }) => negated) && invertedTerms.some(({ negated }) => !negated)) *
      exactRecall,
    omittedWeight,
    omittedFromCopy: Number(removedTerms.length > 0) * trimmedCopy,
    itemLost: Number(scoreRemovedPattern(/\b(?:and|or|nor)\b|\w\/\w/) === 1 && isListItemMissing(rule, span)),
    addedToCopy: Number(addedTerms.length > 0) * nearCopy,
    addedToProhibition: Number(addedTerms.length > 0 && isProhibition(rule)) * affixSimilarity,
    qualifierAppended:
      Number(
        trailingTermCount > 0 && QUALIFYING_PREPOSITION.test(span.tokens.slice(-trailingTermCount - 2).join(" ")),
      ) * nearCopy,
    replaced: Number(removedTerms.length > 0 && addedTerms.length > 0) * affixSimilarity,
    editedCopy: affixSimilarity * Number(removedTerms.length + addedTerms.length > 0),
    onlyShorter: Number(addedTerms.length === 0 && removedTerms.length > 0),
    sameTerms: Number(removedTerms.length + addedTerms.length === 0),
    extraWeight,
    exactRecall,
    hasModality: Number(OBLIGATION.test(span.folded) || isProhibition(span)),
    bothHedged: Number(HEDGE.test(rule.folded) && HEDGE.test(span.folded)),
  };
}

/** Returns true if `a` and `b` have opposite operands around `pivot`: "tests before code" and "code before tests". */
function hasSwappedOperands(pivot: string, a: Statement, b: Statement): boolean {
  const [pivotIndexA, pivotIndexB] = [a.tokens.indexOf(pivot), b.tokens.indexOf(pivot)];
  if (pivotIndexA < 0 || pivotIndexB < 0) return false;
  const hasMovedToken = (side: string[], sameSide: string[], oppositeSide: string[]): boolean =>
    side.some((token) => token.length > 3 && oppositeSide.includes(token) && !sameSide.includes(token));
  const [left, right] = [b.tokens.slice(0, pivotIndexB), b.tokens.slice(pivotIndexB)];
  return (
    hasMovedToken(a.tokens.slice(0, pivotIndexA), left, right) &&
    hasMovedToken(a.tokens.slice(pivotIndexA), right, left)
  );
}

/** Returns true if `span` contains one item of a pair such as "passwords or tokens" and has no match for the other. */
function isListItemMissing({ tokens }: Statement, span: Statement): boolean {
  return tokens.some((token, index) => {
    if (token !== "and" && token !== "or") return false;
    const pair = [extractTerms(tokens.slice(0, index)).at(-1), extractTerms(tokens.slice(index + 1))[0]];
    const isPresent = pair.map((term) => span.terms.some(({ stem }) => stem === term?.stem));
    const others = span.terms.filter(({ stem }) => !pair.some((term) => term?.stem === stem));
    const [other] = pair.filter((_, side) => !isPresent[side]);
    return (
      isPresent.includes(true) &&
      other !== undefined &&
      other.weight >= 1 &&
      (computeSimilarities([other], others)[0] ?? 0) < 0.6
    );
  });
}

function hasConsentException(folded: string): boolean {
  return CONSENT.test(folded.slice(folded.search(EXCEPTION)));
}

/**
 * Returns the first restriction word, such as "only" or "without". It can be equivalent to a negation in another
 * statement.
 */
function findRestrictionWord({ folded }: Statement): string | undefined {
  return RESTRICTION.exec(folded)?.[0];
}

/**
 * Returns a score from 0 to 1 for how closely `b` equals `a` with one contiguous token range inserted, deleted or
 * replaced.
 */
function computeAffixSimilarity(a: string[], b: string[]): number {
  const minLength = Math.min(a.length, b.length);
  const startIndex = Math.max(0, b.indexOf(a[0] ?? ""));
  let sharedCount = 0;
  while (sharedCount < minLength && a[sharedCount] === b[startIndex + sharedCount]) sharedCount++;
  for (let offsetFromEnd = 1; sharedCount < minLength && a.at(-offsetFromEnd) === b.at(-offsetFromEnd); offsetFromEnd++)
    sharedCount++;
  return Math.min(1, Math.max(0, (sharedCount / (minLength || 1) - 0.3) * 2.5));
}
