import { NEGATION } from "../text/modality.ts";
import { foldText } from "../text/normalize.ts";
import type { DerivedCheck } from "./derive.ts";

const AGREEMENT_PATTERN =
  /^\W*(?:y|yes|yep|yeah|sure|ok|okay|go ahead|go for it|do it|proceed|approved|lgtm)(?:\W+(?:please|go ahead|do it|thanks))*\W*$/i;
const REQUEST_PREFIX_PATTERN =
  /^(?:\W|(?:please|pls|now|ok|okay|yes|just|also|go ahead|lets|(?:can|could|would) you|you (?:can|may)|feel free to|i (?:want|need|allow|authori[sz]e) you to|you(?: are|'?re) allowed to)\b)*/;
const STATEMENT_PATTERN =
  /^\S+ (?:\S+ )?(?:is|are|was|were|has|have|fail\w*|looks?|should|must|broke|notifications?|messages?|hooks?)\b/;
/** Matches a flag such as `--no-verify`, whose "no" does not negate the request. */
const NEGATED_FLAG_PATTERN = /--no-[\w-]+/g;
/** Only this many characters at each end of a long prompt are parsed, because the middle is usually pasted content. */
const PROMPT_EXCERPT_LENGTH = 1000;

/** Returns the spellings of `word` with one letter after the first omitted, doubled or swapped with the next. */
function listMisspellings(word: string): string[] {
  return [...word.slice(1)].flatMap((letter, index) => {
    const prefix = word.slice(0, index + 1);
    const suffix = word.slice(index + 2);
    return [prefix + suffix, prefix + letter + letter + suffix, prefix + suffix.slice(0, 1) + letter + suffix.slice(1)];
  });
}

/** Shorter verbs are omitted, because their misspellings are often other words, as "push" becomes "pus". */
const VERBS_BY_MISSPELLING = new Map(
  ["commit", "deploy", "install", "publish", "rebase"].flatMap((verb) =>
    listMisspellings(verb).map((misspelling) => [misspelling, verb] as const),
  ),
);

/** Removes the request prefix of `clause`, such as "please", and corrects a misspelling of the verb that follows. */
const normalizeClause = (clause: string): string =>
  clause.replace(REQUEST_PREFIX_PATTERN, "").replace(/^[a-z]+/, (word) => VERBS_BY_MISSPELLING.get(word) ?? word);

/** Parses `prompt` and returns a predicate that is true if the prompt requests the action that `check` prohibits. */
export function createRequestPredicate(prompt: string): (check: DerivedCheck) => boolean {
  const excerpt =
    prompt.length > 2 * PROMPT_EXCERPT_LENGTH
      ? `${prompt.slice(0, PROMPT_EXCERPT_LENGTH)}\n${prompt.slice(-PROMPT_EXCERPT_LENGTH)}`
      : prompt;
  const isAgreement = excerpt.length < 60 && AGREEMENT_PATTERN.test(excerpt);
  const sentences = foldText(excerpt)
    .split(/[.!?;](?:\s|$)|\n|\bbut\b/)
    .map((sentence) => sentence.split(/,|\b(?:and|then)\b|&/).map(normalizeClause));
  return ({ requestPattern, names, onRequest }) =>
    (onRequest && isAgreement) ||
    sentences.some((clauses) =>
      clauses.some(
        (clause, index) =>
          requestPattern.test(clause) &&
          (names?.some((name) => clause.includes(name)) ?? true) &&
          // Negations ("don't stash, commit or push") and statements ("commit messages are wrong") are not requests.
          !NEGATION.test(
            clauses
              .slice(0, index + 1)
              .join(" ")
              .replace(NEGATED_FLAG_PATTERN, ""),
          ) &&
          !STATEMENT_PATTERN.test(clause),
      ),
    );
}
