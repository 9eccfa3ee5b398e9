import type { Severity } from "../../events.ts";
import type { Candidate } from "./candidates.ts";
import { skipFillers } from "./clauses.ts";
import { findRequiredLeadIn } from "./lead-ins.ts";
import { containsTag, hasTag, type Term } from "./terms.ts";

const MAX_COMPLETION_LENGTH = 400;
const MAX_ANTECEDENT_TERM_COUNT = 40;
const OPENING_DELIMITERS = '*_[#<`"“';
const CLOSING_DELIMITERS = '*_]#>`"”';
const TRAILING_SEPARATORS = " \t,;(，、；—–-";

/** Returns the source text from the first to the last of `parts`, which must be in the same block. */
export function getSourceText(parts: readonly Candidate[], skippedTermCount: number = 0): string {
  const [first, last] = [parts[0] as Candidate, parts.at(-1) as Candidate];
  const { text } = first.block;
  // Emphasis markers, brackets and quotes are not terms, so the range is extended to include the adjacent ones.

  let start = (first.terms[skippedTermCount] as Term).start;
  while (start > 0 && OPENING_DELIMITERS.includes(text.charAt(start - 1))) start--;
  let end = (last.terms.at(-1) as Term).end;
  while (end < text.length && CLOSING_DELIMITERS.includes(text.charAt(end))) end++;
  while (end > start && TRAILING_SEPARATORS.includes(text.charAt(end - 1))) end--;
  const sourceText = text.slice(start, end);
  return sourceText.includes("**") && sourceText.split("**").length % 2 === 0
    ? sourceText.replaceAll("**", "")
    : sourceText;
}

/** Returns true if `terms` only adds emphasis, such as "Always." or "No exceptions!". */
function isEmphasis(terms: readonly Term[]): boolean {
  return (
    terms.every((term) =>
      hasTag(term, "punctuation", "filler", "ever", "always", "never", "emphasis", "each", "persistent"),
    ) && !terms.every((term) => hasTag(term, "punctuation", "filler"))
  );
}

export function canBeAntecedent({ terms }: Candidate): boolean {
  return terms.length >= 2 && terms.length <= MAX_ANTECEDENT_TERM_COUNT && terms.at(-1)?.word !== "?";
}

/** Returns true if the candidate refers to the previous sentence, as in "It is generated. Never edit it." */
export function needsAntecedent({ terms, previous, structure }: Candidate): boolean {
  if (!previous || !canBeAntecedent(previous)) return false;
  if (isEmphasis(terms)) return true;
  const words = terms.filter((term) => !hasTag(term, "punctuation"));
  // "Do not edit by hand" omits its object, which the previous sentence names.
  const object = words[structure.mainClauseIndex + 2];
  const omitsObject =
    hasTag(words[structure.mainClauseIndex], "not", "never") &&
    hasTag(words[structure.mainClauseIndex + 1], "verb") &&
    (!object || hasTag(object, "adverb") || object.word === "by");
  if (
    omitsObject &&
    /^(?:edit|modify|touch|change|delete|remove|use)$/.test(words[structure.mainClauseIndex + 1]?.word ?? "")
  )
    return true;
  const isAnaphor = (term: Term, index: number): boolean => {
    if (/^(?:it|them|they|there)$/.test(term.word)) return !hasTag(words[index + 1], "be") || term.word !== "there";
    const next = words[index + 1];
    return (
      /^(?:this|that|these|those)$/.test(term.word) &&
      (!next ||
        hasTag(
          next,
          "be",
          "must",
          "should",
          "when",
          "until",
          "filler",
          "ever",
          "persistent",
          "each",
          "functionWord",
          "adverb",
        ))
    );
  };
  return (
    words.slice(0, structure.mainClauseIndex + 4).some(isAnaphor) ||
    words.slice(0, 6).some(({ word }) => word === "otherwise")
  );
}

/** Returns true if `next` only qualifies or completes the preceding `rule`. */
export function shouldMergeWithRule(next: Candidate, rule: Candidate, isAccepted: boolean): boolean {
  if (next.previous !== rule) return false;
  const { terms } = next;
  const first = terms.find((term) => !hasTag(term, "punctuation"));
  if (hasTag(first, "until", "instead") || /^(?:exceptions?|otherwise)$/.test(first?.word ?? ""))
    return terms.length <= MAX_ANTECEDENT_TERM_COUNT;
  if (/^(?:this|that)$/.test(first?.word ?? "") && /^(?:includes|applies|means|goes_for)$/.test(terms[1]?.word ?? ""))
    return true;
  if (containsTag(terms.slice(-2), "instead") || isEmphasis(terms)) return true;
  if (next.sentence !== rule.sentence) return isAccepted && needsAntecedent(next);
  // "Don't use npm, use pnpm" is one rule, whereas "never push, and always sign commits" is two rules.
  if (
    /^(?:keep|leave|stay|stick|follow)$/.test(terms[next.structure.mainClauseIndex]?.word ?? "") &&
    !needsAntecedent(next)
  )
    return false;
  const offersAlternative =
    next.structure.head === "conduct" && containsTag(rule.terms, "not", "never", "no", "nomore", "stop", "avoid");
  return (
    offersAlternative ||
    (isAccepted && (needsAntecedent(next) || !containsTag(terms, "not", "never", "always", "no", "nomore", "only")))
  );
}

function classifySeverity(terms: readonly Term[]): Severity {
  if (
    containsTag(
      terms,
      "must",
      "mustnot",
      "never",
      "always",
      "not",
      "cannot",
      "forbidden",
      "required",
      "shouldnot",
      "only",
    )
  )
    return "must";
  return containsTag(terms, "should", "prefer", "softener", "avoid") ? "should" : "must";
}

/** Builds the rule for `parts`. `completion` contains the list items or the command that follow a trailing colon. */
export function buildRule(
  parts: readonly Candidate[],
  completion: readonly string[],
): { text: string; severity: Severity } {
  const first = parts[0] as Candidate;
  const leadingFillers = first.terms.slice(0, skipFillers(first.terms));
  // Only leading discourse markers are removed. "Please" and warning symbols remain part of the rule text.
  const firstRetainedIndex = leadingFillers.findIndex(
    ({ word }) =>
      !/^(?:ok|okay|k|also|and|but|so|oh|btw|oh_and|plus|thanks|yes|yeah|great|then|y|und|et|[,:;.!-])$/.test(word),
  );
  let text = getSourceText(parts, firstRetainedIndex < 0 ? leadingFillers.length : firstRetainedIndex);
  const leadIn = findRequiredLeadIn(first);
  if (leadIn)
    text = `${getSourceText([leadIn])
      .replaceAll("**", "")
      .replace(/[:：.]$/, "")}: ${text}`;
  const completionText = completion.join("; ");
  if (/[:：]\**$/.test(text) && completionText !== "" && completionText.length <= MAX_COMPLETION_LENGTH)
    text += ` ${completionText}`;
  const terms = (leadIn?.terms ?? []).concat(...parts.map((part) => part.terms));
  // `split` and `join` copy the string, because a slice would retain the whole message in memory.
  return { text: text.split(/\s+/).join(" "), severity: classifySeverity(terms) };
}
