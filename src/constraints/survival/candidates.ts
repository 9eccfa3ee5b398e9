import { HEDGE } from "../text/hedges.ts";
import { NEGATION, OBLIGATION, PERMISSION, RESTRICTION, REVOCATION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import {
  computeDifferenceFeatures,
  computeMissingTermScore,
  computeOverlapFeatures,
  createStatement,
  type Statement,
} from "./compare.ts";
import { extractDirectiveFeatures } from "./directive.ts";
import { toExclusiveRule } from "./exclusive-rule.ts";
import { isQualifyingSentence, PROHIBITION_HEADING } from "./match-context.ts";
import { type DifferenceFeatures, type Model, predictProbability, type StatedFeatures } from "./model.ts";
import { selectRelevantClauses } from "./select-clauses.ts";
import { type Clause, findNearestSentences, parseClauses, type Sentence, splitSentences } from "./sentences.ts";

/** A span of the summary that may restate a rule, with its features for the `stated` and `intact` classifiers. */
export interface Candidate {
  sentence: Sentence;
  evidence: string;
  /**
   * True if the sentence reports all terms of the rule as an instruction. In a long summary it suffices to report
   * most terms, or to have most tokens.
   */
  isNearCopy: boolean;
  /** True if the span has nearly every term of the rule, with the same polarity, and is given as an instruction. */
  isComplete: boolean;
  statedFeatures: StatedFeatures;
  /** Computes the features lazily, because usually only the best candidate needs them. */
  getDifferenceFeatures: () => DifferenceFeatures;
}

const MAX_CANDIDATE_COUNT = 5;
/** Only this many characters of a rule are compared semantically. */
const MAX_RULE_LENGTH = 1000;
const RULES_HEADING =
  /constraint|\brules?\b|instruct|prefer|convention|guideline|guidance|requirement|polic(?:y|ies)|standing|standard|style|remember|remind|in mind|respect|agree|criteria|practice|directive|boundar|limits|restrict|carried|feedback|user (?:said|asked|wants)|norma|regla|regel|vorgabe|consigne|contrainte|约束|要求|规则|制約|ルール/;
const WORK_HEADING =
  /next|pending|remaining|to ?do|progress|done|errors?|files|current|so far|actions|goal|problem|open|status|task/;

/** Matches a sentence that reports an instruction, such as "the user said…" or "per AGENTS.md". */
const REPORTED_INSTRUCTION =
  /\b(?:user|operator|they|she|he)s? (?:\w+ ){0,2}(?:said|says|stated|told|wants?|prefer\w*|insist\w+|instruct\w+|directive|rule|emphasi[sz]ed|specified|clarified|corrected|rejected|feedback|requires|expects|wanted|requested|reminded|asked)\b|\b(?:per|by) (?:the )?(?:user|\w+\.md)\b|^\W*["“][^?]*$/;

const PARENTHETICAL =
  /^\W*(?:because|since|as|so|it|its|they|theyre|that|thats|i|im|ill|we|other|otherwise|e\.g|for example|such as|see)\b|^\s*\(|^[\w ]+ (?:still|is being|are being) /;

export function parseRuleStatement(text: string): Statement {
  const clauses = parseClauses(
    text.slice(0, MAX_RULE_LENGTH).replace(/ (?=because |since |so (?:that|we|i|it) )/gi, ", "),
  );
  // Reasons and comments get a low weight, because a summary that omits them does not change the rule.
  const isParenthetical = ({ text }: Clause): boolean =>
    PARENTHETICAL.test(foldText(text)) && ![NEGATION, OBLIGATION].some((pattern) => pattern.test(foldText(text)));
  if (clauses.every(isParenthetical)) return createStatement(clauses);
  return createStatement(
    clauses.map((clause) =>
      isParenthetical(clause) ? { ...clause, terms: clause.terms.map((term) => ({ ...term, weight: 0.2 })) } : clause,
    ),
  );
}

/** Returns, for each of `ruleTexts`, the spans of `summary` that are most similar to it. */
export function findCandidates(
  ruleTexts: readonly string[],
  summary: string,
  directiveWeights: Model["directive"],
): Candidate[][] {
  const sentences = splitSentences(summary);
  const rules = ruleTexts.map(parseRuleStatement);
  const nearestSentences = findNearestSentences(
    rules.map(({ terms }) => terms),
    sentences,
    MAX_CANDIDATE_COUNT,
  );
  const directiveProbabilityCache = new Map<Sentence, number>();
  const getDirectiveProbability = (sentence: Sentence): number =>
    directiveProbabilityCache.getOrInsertComputed(sentence, ({ clauses }) =>
      predictProbability(directiveWeights, extractDirectiveFeatures(clauses.flatMap(({ tokens }) => tokens))),
    );
  // Stores the best match score of each clause over all rules. A clause that restates one rule is not evidence for
  // another rule.
  const bestScoreByClause = new Map<Clause, number>();

  const matchesByRule = rules.map((originalRule, index) =>
    (nearestSentences[index] ?? []).map((sentence) => {
      const rule = toExclusiveRule(originalRule, sentence) ?? originalRule;
      const { clauses, evidence } = selectSpan(rule, sentence, sentences[sentence.index + 1]);
      const span = createStatement(clauses);
      const overlap = computeOverlapFeatures(rule, span);
      const matchScore = (overlap.recall + overlap.precision) / 2;
      for (const clause of clauses)
        bestScoreByClause.set(clause, Math.max(bestScoreByClause.get(clause) ?? 0, matchScore));
      return { rule, sentence, clauses, evidence, span, overlap, matchScore };
    }),
  );

  return matchesByRule.map((matches) =>
    matches.map(({ rule, sentence, clauses, evidence, span, overlap, matchScore }) => {
      const heading = foldText(sentence.leadIn);
      const neighbors = [-1, 1]
        .flatMap((offset) => sentences[sentence.index + offset] ?? [])
        .filter(({ blockIndex }) => blockIndex === sentence.blockIndex);
      const spanDirectiveProbability =
        sentence.clauses.length === 1 && clauses.length === 1
          ? getDirectiveProbability(sentence)
          : predictProbability(directiveWeights, extractDirectiveFeatures(span.tokens));
      // Operators repeat rules, so a clause with a recall of at least 0.8 gets no penalty for matching another rule.
      const competitorMargin =
        overlap.recall >= 0.8
          ? 0
          : Math.min(...clauses.map((clause) => bestScoreByClause.get(clause) ?? 0)) - matchScore;
      // The probability of a coincidental match increases with the number of sentences.
      const sizeFactor = Math.min(1, sentences.length / 80) * (RULES_HEADING.test(heading) ? 0.3 : 1);
      const isReported = REPORTED_INSTRUCTION.test(foldText(sentence.text));
      const sentenceTokens = new Set(sentence.clauses.flatMap(({ tokens }) => tokens));
      const tokenRecall = rule.tokens.filter((token) => sentenceTokens.has(token)).length / rule.tokens.length;
      const adjacentRuleScore = Math.max(
        0,
        ...[sentence, ...neighbors].flatMap((nearbySentence) =>
          nearbySentence.clauses.map((clause) =>
            clauses.includes(clause)
              ? 0
              : (bestScoreByClause.get(clause) ?? 0) * getDirectiveProbability(nearbySentence),
          ),
        ),
      );
      const statedFeatures: StatedFeatures = {
        ...overlap,
        directive: spanDirectiveProbability,
        neighborDirective: Math.max(0, ...neighbors.map(getDirectiveProbability)),
        adjacentRuleScore,
        anyDirective: Math.max(
          spanDirectiveProbability,
          getDirectiveProbability(sentence),
          Number(RULES_HEADING.test(heading)),
        ),
        sizeMismatch: sizeFactor * (1 - matchScore),
        sizeMissingTerms: sizeFactor * computeMissingTermScore(rule, span),
        // Long summaries copy the text of a rule much more often than they paraphrase it.
        sizeTokenRecall: sizeFactor * Math.min(1, Math.max(0, tokenRecall - 0.4) * 2.5),
        sizeAdjacentRuleScore: sizeFactor * adjacentRuleScore,
        sizeReported: sizeFactor * Number(isReported),
        sizeCodeSpan: sizeFactor * Number(sentence.text.includes("`") && !rule.folded.includes("`")),
        question: Number(/\?\W*$/.test(span.folded) && !rule.folded.includes("?")),
        noModality: Number(
          NEGATION.test(rule.folded) &&
            ![NEGATION, RESTRICTION, OBLIGATION, HEDGE, PERMISSION].some((pattern) => pattern.test(span.folded)),
        ),
        rulesHeading: Number(RULES_HEADING.test(heading)),
        progressHeading: Number(WORK_HEADING.test(heading) && !RULES_HEADING.test(heading)),
        competitorMargin,
        hasCompetitor: Number(competitorMargin > 0.1),
        bothNegated: Number(NEGATION.test(rule.folded) && NEGATION.test(span.folded)),
      };
      // A lead-in such as "Never:", "Nice to have:" or "No longer in force:" applies to each item of its list.
      const isLeadInSeparate = !sentence.text.startsWith(sentence.leadIn) || clauses[0] !== sentence.clauses[0];
      const appliesLeadIn =
        isLeadInSeparate &&
        (PROHIBITION_HEADING.test(heading) ||
          REVOCATION.test(heading) ||
          HEDGE.test(heading.replace(/prefer\w*/g, "")));
      const spanWithLeadIn = appliesLeadIn
        ? createStatement(parseClauses(`${heading.replace(/[:：]/g, "")} ${clauses.map(({ text }) => text).join("")}`))
        : span;
      const isNearCopy =
        (isReported && overlap.recall >= 0.95) ||
        (sizeFactor > 0.5 && (tokenRecall >= 0.7 || (isReported && overlap.recall >= 0.7)));
      const isComplete =
        overlap.recall >= 0.85 &&
        overlap.precision >= 0.3 &&
        NEGATION.test(rule.folded) ===
          (NEGATION.test(span.folded) || /\b(?:untouched|unchanged|alone)\b/.test(span.folded)) &&
        (isReported || spanDirectiveProbability >= 0.8);
      return {
        sentence,
        evidence,
        isComplete,
        isNearCopy,
        statedFeatures,
        getDifferenceFeatures: (): DifferenceFeatures => computeDifferenceFeatures(rule, spanWithLeadIn),
      };
    }),
  );
}

/**
 * Selects the clauses of `sentence` that match `rule`. Includes `next` if it qualifies them or completes a long rule.
 */
function selectSpan(
  rule: Statement,
  sentence: Sentence,
  next: Sentence | undefined,
): { clauses: Clause[]; evidence: string } {
  const clauses = selectRelevantClauses(rule, sentence.clauses);
  if (next?.blockIndex === sentence.blockIndex && clauses.at(-1) === sentence.clauses.at(-1)) {
    const joined = [...clauses, { text: " ", tokens: [], terms: [] }, ...next.clauses];
    const isRuleContinuation = (): boolean =>
      computeOverlapFeatures(rule, createStatement(joined)).recall >
      computeOverlapFeatures(rule, createStatement(clauses)).recall + 0.2;
    if (isQualifyingSentence(foldText(next.text)) || (/[.;!] |。./.test(rule.folded) && isRuleContinuation())) {
      return { clauses: joined, evidence: `${sentence.text} ${next.text}` };
    }
  }
  return { clauses, evidence: sentence.text };
}
