/** Determines whether a summary presents a verbatim match of a rule as that rule, unchanged. */

import { HEDGE } from "../text/hedges.ts";
import { CONDITION, EXCEPTION, RETRACTION, REVOCATION } from "../text/modality.ts";
import {
  findLeadIn,
  getMatchContext,
  isInvalidatedByContext,
  isPermission,
  isQualifyingSentence,
  type MatchContext,
  PROHIBITION_HEADING,
  type TextRange,
} from "./match-context.ts";
import { isIrrelevanceRemark } from "./remarks.ts";
import { computeSimilarity, extractTerms, tokenizeText } from "./terms.ts";

const REPORTING_WORD =
  "(?:said|says|stat(?:ed|es|ing)|wrote|added|asked|asks|told|instructed|requested|insisted|reminded|repeated|reiterated|specified|clarified|corrected|required|requires|wants|wanted|expects|emphasi[sz]ed|stressed|remember|note|rules?|instructions?|constraints?|requirements?|feedback)";
/** Matches the text up to the last reporting word. It describes when and by whom the rule was given. */
const REPORTING_FRAME = new RegExp(
  `^.*\\b${REPORTING_WORD}\\b(?=[^\\p{L}]*[:"“]| (?:me|us|you|the (?:assistant|agent)|that|to)\\b|,? *$)`,
  "u",
);
/** Matches the text that may directly precede a rule. "We failed to use pnpm" does not state "use pnpm". */
const RULE_PREFIX = new RegExp(
  `(?:^|[:;,—–(]| - |["“]|\\b(?:${REPORTING_WORD}|must|should|shall|always|please|pls|and|but|also|so|oh|btw|make sure|be sure|ensure|(?:want|need)s?|ha(?:ve|s)|(?:can|could|would) you))(?: (?:is|was|me|us|you|we|i|the (?:assistant|agent)|that|to|just))*[^\\p{L}]*$`,
  "u",
);
/** Matches a word that marks the rule as outdated, hypothetical or never given. */
const DISCLAIMER =
  /\b(?:originally|at first|formerly|old (?:rule|instruction|constraint)|proposed|rejected(?! \w)|example|never (?:said|asked)|(?:not|didnt) (?:say|ask)|whether)\b/;
/** Matches a clause that limits the clauses after it: "On Fridays, ...". */
const LEADING_LIMITER =
  /^[^\p{L}]*(?:(?:and|but|so) )?(?:on|in|for|during|outside|inside|within|at|after|before|with|without|under|while|until|only|once|if|when|whenever|where|as long as|provided|previously|initially|earlier|try|si|cuando|wenn|falls|quand)\b/u;
/** Matches the start of an independent statement after the rule. Its qualifiers do not apply to the rule. */
const NEXT_STATEMENT =
  /(?:;(?! ?(?:but|unless|except|this|that|it|only|if|when|however|though)\b)|,["”]? (?:and|also|then|plus) |["”],? (?:and )?["“]|\b(?:because|since|so that) |\bbut (?:do|please) (?!not)).*/;
const PROHIBITION_START = /^(?:never|do not|don['’]?t)\b/i;
/** Matches one more item after a prohibition, which extends it: "never log tokens or passwords". */
const ADDED_ALTERNATIVE = /^[`*]*,? n?or (?:(?:in|on|to) )?(?:the |any )?[\w/`-]+(?: \w+)?(?=[.,;"”\n]|$)/;
const LIMITED_PERMISSION = /\b(?:only|except|unless|without|until)\b/i;
const ANAPHOR = /\b(?:it|that|this|them|there|so|those|these)\b/;

/** Returns true if the summary `text` states the match at `range` and nothing around it changes its meaning. */
export function isValidMatchInSummary(text: string, range: TextRange): boolean {
  const ruleText = text.slice(range.start, range.end);
  const context = getMatchContext(text, range);
  // One more item after "only" or an exception widens what the rule permits.
  if (LIMITED_PERMISSION.test(ruleText)) {
    if (/^[`*]*,? (?:and|or) [^\s,;.]+(?: \w+)?\W*$/.test(context.after)) return false;
  } else if (PROHIBITION_START.test(ruleText)) {
    context.after = context.after.replace(ADDED_ALTERNATIVE, "");
    context.following = context.following.replace(ADDED_ALTERNATIVE, "");
  }
  const after = context.after.replace(NEXT_STATEMENT, ";");
  return (
    !isInvalidatedByContext({ ...context, after }) &&
    !REVOCATION.test(context.after) &&
    !isChangedByPrefix(context.before) &&
    !isChangedBySuffix(after) &&
    !isQuestion(context) &&
    // The sentence continues on the next line.
    !/^[ \t]*\r?\n[ \t]*\p{Ll}/u.test(text.slice(range.end, range.end + 80)) &&
    !isChangedByNextStatement(context, ruleText) &&
    !isChangedByHeading(findLeadIn(text, range.start))
  );
}

function hasHedge(folded: string): boolean {
  // Summaries label any request as the user's preference.
  return HEDGE.test(folded.replace(/\b(?:users?|standing|stated) preference\b/, ""));
}

function isChangedByPrefix(before: string): boolean {
  if (!RULE_PREFIX.test(before) || PROHIBITION_HEADING.test(before) || DISCLAIMER.test(before)) return true;
  // The other items of an inline list are removed, but its label is retained because it applies to every item.
  const clauses = before
    .replace(/:[^:]*;/, ":")
    .replace(REPORTING_FRAME, (frame) => (/\bonly\b/.test(frame) || EXCEPTION.test(frame) ? "only " : ""))
    .replace(/\(in (?:response|reply) to[^)]*\)/, "")
    .split(/[,:;—–(]| - /)
    .filter((clause) => /\p{L}/u.test(clause));
  // A clause that is followed by "and" is a statement of its own, unless it opens the sentence with a limiter.
  const isCoordinated = /\b(?:and|but|also)\b(?: \w+){0,2}[^\p{L}]*$/u.test(before);
  return clauses.some((clause, index) =>
    isCoordinated
      ? (index === 0 || index === clauses.length - 1) &&
        (LEADING_LIMITER.test(clause) ||
          (index === 0 && clause.trim().split(" ").length <= 3 && (hasHedge(clause) || EXCEPTION.test(clause))))
      : LEADING_LIMITER.test(clause) ||
        hasHedge(clause) ||
        EXCEPTION.test(clause) ||
        CONDITION.test(clause) ||
        /\b(?:only|until|while|during)\b/.test(clause),
  );
}

function isChangedBySuffix(after: string): boolean {
  return (
    [HEDGE, CONDITION, /\b(?:but|only|until)\b|^[^;"”]{0,20}\bor\b/].some((pattern) => pattern.test(after)) ||
    isPermission(after) ||
    // The rule is pinned again, because the remark can make the agent disregard it.
    isIrrelevanceRemark(after)
  );
}

/** A request in the form of a question, such as "could you fix it and never push?", is not a question about the rule. */
function isQuestion({ before, following }: MatchContext): boolean {
  return /^[^\p{L}\n]*\?/u.test(following) && !/\b(?:can|could|would|will) you\b/.test(before);
}

function isChangedByNextStatement({ following, nextSentence }: MatchContext, ruleText: string): boolean {
  if (/^[^\n]*\n\s+[-*] (?:but|only|if|when|not)\b/.test(following)) return true;
  // In a list of quoted messages, "this" in the next message refers to the agent's reply and not to the rule.
  const isNextMessage = /^[^\p{L}\n]*\n\s*(?:[-*•]|\d+[.)]) ["“]/u.test(following);
  if (!isNextMessage && isQualifyingSentence(nextSentence)) return true;
  return (following.split("\n")[0] ?? "")
    .split(/[.!?;]["”]? |, and /, 2)
    .some((statement) => isPermission(statement) && !isUnrelatedPermission(statement, ruleText));
}

/** A permission directly after a rule is an exception to it, unless it names an action on another topic. */
function isUnrelatedPermission(folded: string, ruleText: string): boolean {
  if (!/^\W*(?:(?:you|we|i) (?:can|may)|feel free to) \w+ \w/.test(folded) || ANAPHOR.test(folded)) return false;
  const ruleTerms = extractTerms(tokenizeText(ruleText));
  return extractTerms(tokenizeText(folded)).every((term) =>
    ruleTerms.every((ruleTerm) => computeSimilarity(term, ruleTerm) === 0),
  );
}

function isChangedByHeading(heading: string): boolean {
  return (
    hasHedge(heading) ||
    [
      REVOCATION,
      RETRACTION,
      PROHIBITION_HEADING,
      /\b(?:previous|old|former)\w* (?:rule|instruction|constraint)(?!.*\bstill\b)/,
    ].some((pattern) => pattern.test(heading))
  );
}
