import { HEDGE } from "../text/hedges.ts";
import { NEGATION, OBLIGATION, PERMISSION, REVOCATION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import { computeSimilarities, computeWeightedMean, type Statement } from "./compare.ts";
import type { Clause } from "./sentences.ts";

const TRAILING_QUALIFIER =
  /^\W*(?:unless|except|but|though|although|however|apart|aside|other than|if|when|where|wherever|whenever|as long as|provided|until|only|not|never|ideally|preferably|at least|which|salvo|excepto|a menos|pero|ausser|aber|wenn|sauf|mais|si)\b|^\s*(?:除非|但|ただし)/;
const LEADING_QUALIFIER =
  /^\W*(?:if|when|where|wherever|unless|except|for|ideally|generally|preferably|usually|normally|in general|by default|as a rule|for the most part)\b.*,\s*$|[をは]除[きい]/;
const REPORTING_VERB = /\b(?:said|says|stated|wrote|asked|requested|rejected|clarified|told me|feedback)\W*$/;
const MAX_WINDOW_CLAUSE_COUNT = 6;

/** Returns the `clauses` that best match `rule`, with their qualifiers. One sentence often lists several rules. */
export function selectRelevantClauses(rule: Statement, clauses: readonly Clause[]): Clause[] {
  if (clauses.length === 1) return [...clauses];
  const scoresByClause = clauses.map(({ terms }) => computeSimilarities(rule.terms, terms));
  // The text that introduces a quotation of the operator is excluded from the window of that quotation.
  const isQuotationStart = (index: number): boolean =>
    /^\s*["“]/.test(clauses[index]?.text ?? "") && REPORTING_VERB.test(clauses[index - 1]?.text ?? "");
  // A clause with the rule's prohibition gets a bonus. In "no unit tests, e2e tests only" it adds few terms but is
  // essential.
  const negatedTerms = rule.terms.filter(({ negated }) => negated);
  const matchesProhibition = clauses.map(
    ({ terms }) =>
      computeWeightedMean(
        negatedTerms,
        computeSimilarities(
          negatedTerms,
          terms.filter(({ negated }) => negated),
        ),
      ) >= 0.5,
  );
  let best = { score: -1, start: 0, end: 0 };
  for (let start = 0; start < clauses.length; start++) {
    let windowScores = rule.terms.map(() => 0);
    for (const [offset, clauseScores] of scoresByClause.slice(start, start + MAX_WINDOW_CLAUSE_COUNT).entries()) {
      if (offset > 0 && isQuotationStart(start + offset)) break;
      windowScores = windowScores.map((termScore, index) => Math.max(termScore, clauseScores[index] as number));
      const score =
        computeWeightedMean(rule.terms, windowScores) -
        0.08 * offset +
        (isQuotationStart(start) ? 0.05 : 0) +
        (matchesProhibition.slice(start, start + offset + 1).includes(true) ? 0.1 : 0);
      if (score > best.score) best = { score, start, end: start + offset + 1 };
    }
  }
  let { start, end } = best;
  const isSameListItem = (): boolean =>
    !/[;；]\s*$/.test(clauses[end - 1]?.text ?? "") ||
    !/^\s*(?:not?|never|only|when|if)\b/.test(clauses[end]?.text ?? "");
  // An exception can follow a parenthetical ("…, as the user asked, unless it is urgent"), but not the next list item.
  const followingTexts = clauses.slice(end - 1, end + 2).map(({ text }) => foldText(text));
  if (
    /^\W*(?:unless|except|though|although)\b/.test(followingTexts[2] ?? "") &&
    !/;\s*$/.test(followingTexts[0] ?? "") &&
    !NEGATION.test(followingTexts[1] ?? "") &&
    !OBLIGATION.test(followingTexts[1] ?? "")
  )
    end++;
  const isQualifier = (folded: string): boolean =>
    TRAILING_QUALIFIER.test(folded) ||
    (/^\s*\(/.test(folded) && [REVOCATION, HEDGE, PERMISSION].some((pattern) => pattern.test(folded)));
  while (isQualifier(foldText(clauses[end]?.text ?? "")) && isSameListItem()) end++;
  while (LEADING_QUALIFIER.test(foldText(clauses[start - 1]?.text ?? ""))) start--;
  return clauses.slice(start, end);
}
