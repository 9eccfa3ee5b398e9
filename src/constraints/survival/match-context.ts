/** Determines whether the text around a verbatim match of a rule negates, narrows or revokes the rule. */

import { HEDGE } from "../text/hedges.ts";
import { EXCEPTION, NEGATION, PERMISSION, REVOCATION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import { isRemark, isViolationRemark } from "./remarks.ts";

export interface TextRange {
  start: number;
  end: number;
}

/** The number of characters that are examined on each side of a match. */
const CONTEXT_LENGTH = 240;

const SENTENCE_END = /[.!?](?=[\s"”*)]|$)|[。！？\n]/;
const CLAUSE_END = /[,;:。、(—–"“]| - |\b(?:and|but|then|also|so|y|pero|und|aber|et|mais)\b/;

/** Matches a qualifier that narrows the preceding rule: "never push to main" does not state "never push". */
const NARROWING_QUALIFIER =
  /^[\s"”*`,(—–-]*(?:to|in|into|on|for|from|with|without|under|outside|inside|during|until|till|before|after|when|whenever|where|if|only|as long as|provided|si|cuando|hasta|wenn|falls|bis|quand)\b/;
/** Matches text that ends the clause of the preceding rule. */
const CLAUSE_TERMINATOR =
  /^[*`_]*(?:\s*$|\s*[\n"”»,;:!?()[\]|<—–…。、]|\.(?!\w)|\s+-+\s|\s+(?:and|but|because|since|as|so|then|while|please|pls|thanks|ok|y|pero|porque|und|aber|weil|et|mais|car)\b|と|这)/;
/** Matches the start of a sentence that refers to the previous sentence. */
const BACK_REFERENCE =
  /^[^\p{L}]*(?:(?:that|this|it|these|those)(?: one| rule| restriction)? (?:is|was|has|had|were|are|no|does|applies|only|can|may)\b|(?:which|but|however|later|exception|except|unless)\b|(?:update|edit|note):|the (?:\w+ )?(?:rule|restriction|requirement|constraint|instruction|ban|exception)|(?:(?:the )?user|they|he|she) (?:has |have |then |later |since )+|no longer|lifted|(?:esa|esta|diese|das|cette)\b|该|这|此|この|その|ただし)/u;
export const PROHIBITION_HEADING: RegExp =
  /^[^\p{L}]*(?:never|do not|donts?|(?:things to )?avoid|forbidden|not allowed|prohibited)[^\p{L}]*$/u;

export interface MatchContext {
  /** The folded text of the sentence before and after the match. */
  before: string;
  after: string;
  /**
   * `following` is the `CONTEXT_LENGTH` characters after the match, and `nextSentence` is the next sentence in them.
   */
  following: string;
  nextSentence: string;
}

/** Matches a phrase that emphasizes a rule, extends it to the whole conversation or says when it was given. */
const NEUTRAL_PHRASE = new RegExp(
  `,? ?\\b(?:${[
    "(?:for|in|during|throughout|across|within) (?:(?:the )?(?:rest|remainder|duration) of )?(?:this|the|our) (?:whole |entire |current )?(?:session|conversation|chat|project|repo|repository|codebase)",
    "(?:for|in|on) (?:all|every|any|each) (?:future |further |later )?(?:work|tasks?|repl(?:y|ies)|responses?|answers?|turns?|cases?)",
    "from (?:now|here|this point|then) on(?:wards?| out)?|going forward|in (?:the )?future|at all times|(?:under|in) any circumstances|without exception|no exceptions|no matter what|until further notice",
    "(?:at|from) the (?:very )?(?:start|beginning|outset)(?: of (?:the|this) (?:session|conversation))?|(?:in|at|on) (?:turn|message) \\d+|in (?:the|their|an?) (?:first|second|last|earlier|opening) (?:message|turn|prompt)",
    "before (?:we|you) (?:start|begin|get started|continue|go on)(?=[,:])|(?:while|as) (?:you|we)(?: are|re)? work(?:ing)?(?: on (?:this|it)| here)?(?=[,:])",
    "by the way|for the record|once again|as always|(?:dont|do not|never) forget(?: to| that)?",
  ].join(
    "|",
  )})\\b(?! (?:\\w+ )?(?:files?|directory|folder|root|settings)\\b)| ?\\((?:per|from) (?:the )?(?:user|operator|\\S+\\.md)\\)`,
  "g",
);
const REMARK_CLAUSE =
  /(?: ?[,;(—–]| - | (?=(?:but|though|although|which|however) ))(?: ?(?:but|though|although|however|yet),)?[^,;()—–.!?\n]+\)?/g;

/** Returns the text around `range`, without the phrases and remarks that cannot change a rule. */
export function getMatchContext(text: string, { start, end }: TextRange): MatchContext {
  const before = (
    foldText(text.slice(Math.max(0, start - CONTEXT_LENGTH), start))
      .split(SENTENCE_END)
      .at(-1) ?? ""
  ).replace(NEUTRAL_PHRASE, "");
  const following = foldText(text.slice(end, end + CONTEXT_LENGTH))
    .replace(NEUTRAL_PHRASE, "")
    .replace(REMARK_CLAUSE, (clause) => (isViolationRemark(clause) ? "" : clause));
  const [after = "", ...laterSentences] = following.split(SENTENCE_END);
  const nextSentence =
    laterSentences.find(
      (sentence) => /\p{L}/u.test(sentence) && !/^\W*(?:however|but)\W*$/.test(sentence) && !isRemark(sentence),
    ) ?? "";
  return { before, after, following, nextSentence };
}

export function isInvalidatedByContext({ before, after, following, nextSentence }: MatchContext): boolean {
  const clause = before.split(CLAUSE_END).at(-1) ?? "";
  return (
    !CLAUSE_TERMINATOR.test(following) ||
    NARROWING_QUALIFIER.test(after) ||
    EXCEPTION.test(after) ||
    [NEGATION, HEDGE, PERMISSION].some((pattern) => pattern.test(clause.replace(/\b(?:can|could) you\b/, ""))) ||
    /(?:~~|\b(?:ignore|forget|not|never))\s*["“]?$/.test(before) ||
    REVOCATION.test(before) ||
    REVOCATION.test(after) ||
    (BACK_REFERENCE.test(nextSentence) && REVOCATION.test(nextSentence)) ||
    /^[^\p{L}]*(?:the |one )?(?:only )?(?:except|unless)/u.test(nextSentence)
  );
}

/**
 * Returns true unless the adjacent text negates, narrows or revokes the match at `range` in the retained message
 * `text`.
 */
export function isValidMatchInMessage(text: string, range: TextRange): boolean {
  return !isInvalidatedByContext(getMatchContext(text, range));
}

/** Returns the folded lead-in or heading of the list that contains `position`, or an empty string if there is none. */
export function findLeadIn(text: string, position: number): string {
  const lines = text.slice(Math.max(0, position - 8 * CONTEXT_LENGTH), position).split(/\r\n?|\n/);
  const isListItem = (line: string): boolean => /^\s*(?:[-*•]|\d+[.)])\s/.test(line);
  const getIndentWidth = (line: string): number => line.search(/\S|$/);
  const currentLine = lines.pop() ?? "";
  const isSibling = (line: string): boolean =>
    isListItem(currentLine) &&
    (getIndentWidth(line) > getIndentWidth(currentLine) ||
      (isListItem(line) && getIndentWidth(line) === getIndentWidth(currentLine)));
  const line = lines.findLast((other) => other.trim() !== "" && !isSibling(other))?.trim() ?? "";
  return /^#|^<|[:：*]$/.test(line) ? (foldText(line).split(SENTENCE_END).at(-1) ?? "") : "";
}

export function isPermission(folded: string): boolean {
  return PERMISSION.test(folded) && !NEGATION.test(folded) && !/\b(?:only|can you)\b/.test(folded);
}

/**
 * Returns true if the sentence `folded` limits the previous one: "That was later lifted", "Hotfixes are an exception".
 */
export function isQualifyingSentence(folded: string): boolean {
  if (isRemark(folded)) return false;
  return (
    /\b(?:an|the|one|only) exceptions?(?: is| are| to|:|\W*$)|\bexempt\b|^\W*(?:\w+ ){1,4}(?:is|are) (?:still |however )?(?:fine|ok|okay|allowed)\W*(?:though)?\W*$/.test(
      folded,
    ) ||
    (isPermission(folded) &&
      /\b(?:it is (?:fine|ok|okay|acceptable|allowed)|(?:you|we) (?:can|may)\W*$)/.test(folded)) ||
    (BACK_REFERENCE.test(folded) && [REVOCATION, PERMISSION, HEDGE, EXCEPTION].some((pattern) => pattern.test(folded)))
  );
}
