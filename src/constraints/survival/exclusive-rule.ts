import { foldText } from "../text/normalize.ts";
import { computeSimilarities, createStatement, type Statement } from "./compare.ts";
import { parseClauses, type Sentence } from "./sentences.ts";

/** Splits "use X, not Y" into the required part and the excluded alternative. */
const CONTRAST =
  /^(?<required>[^,;]+?)(?:(?:[,;]| -| —| and| but| \() ?(?:and )?(?:not|never|no|dont use|do not use)|,? (?:instead of|rather than)) (?<excluded>[^,;]+?)(?:,? (?<scope>(?:for|in|when|to) [^,;]+))?$/;
/** Matches "X only" at the end of a clause, and "only X". "Only for Z" limits a rule and excludes no alternative. */
const EXCLUSIVE =
  /\b(?:only|exclusively|solely)\b(?! (?:for|in|on|at|if|when|where|during|after|before|with|once|\w+ed)\b)/;

/**
 * Returns the rule "use X, not Y" as "use X only" if `sentence` has that form, which excludes Y without naming it.
 * Returns undefined for any other rule or sentence.
 */
export function toExclusiveRule(rule: Statement, sentence: Sentence): Statement | undefined {
  const { required, excluded, scope = "" } = CONTRAST.exec(rule.folded)?.groups ?? {};
  if (required === undefined || excluded === undefined) return undefined;
  const exclusiveWord = EXCLUSIVE.exec(foldText(sentence.text).replace(scope.replace(/\W+$/, ""), ""))?.[0];
  if (!exclusiveWord) return undefined;
  const exclusiveRule = createStatement(
    parseClauses(`${required.replace(/\b(?:always|please|use) /g, "")} ${exclusiveWord} ${scope}`),
  );
  const excludedTerms = createStatement(parseClauses(excluded)).terms.filter(
    ({ stem, weight }) => weight >= 1 && !exclusiveRule.terms.some((term) => term.stem === stem),
  );
  const { terms } = createStatement(sentence.clauses);
  return computeSimilarities(excludedTerms, terms).includes(1) ? undefined : exclusiveRule;
}
