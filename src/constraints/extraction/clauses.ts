import { CJK_CHARACTER } from "../text/normalize.ts";
import { DIRECTIVE_TAGS } from "./feature-values.ts";
import { containsTag, hasTag, startsWithLowercase, type Term, tokenizeTerms } from "./terms.ts";
import type { ContinuationPredicate } from "./text-blocks.ts";
import type { LexicalTag } from "./vocabulary.ts";

const ABBREVIATIONS = /(?:^|[\s(])(?:e\.g|i\.e|vs|cf|approx|incl|esp|ex|z\.b|bzw|ggf|mr|mrs|ms|dr)\.$/i;

const CONJUNCTIONS = new Set("and but also btw so just please then plus y pero und aber et mais".split(" "));

const DIRECTIVE_START_TAGS: LexicalTag[] = [
  ...DIRECTIVE_TAGS,
  "verb",
  "no",
  "only",
  "persistent",
  "emphasis",
  "want",
  "unwanted",
  "request",
];
const SUBJECT_TAGS: LexicalTag[] = ["i", "we", "you", "it", "the", "every", "wh", "idiom", "hedge"];
const ADVERBIAL_TAGS: LexicalTag[] = [
  "when",
  "each",
  "until",
  "persistent",
  "projectScope",
  "emphasis",
  "filler",
  "softener",
];

/**
 * Returns a predicate that tests whether a line continues the sentence of the previous line. Heuristics are needed
 * because users also write one rule on each line, with no bullet and no period.
 */
export function createContinuationPredicate(kind: "document" | "message"): ContinuationPredicate {
  return (previousLine, line, inList) => {
    if (/[:：]\**$/.test(previousLine) && !/^[`a-z]/.test(line)) return false;
    if (inList && kind === "document") return true;
    const last = tokenizeTerms(previousLine.slice(-24)).at(-1);
    const [first] = tokenizeTerms(line.slice(0, 40));
    if (last?.word === "," || hasTag(last, "functionWord", "must", "should", "not", "never", "negation")) return true;
    if (previousLine.length < (CJK_CHARACTER.test(previousLine) ? 35 : 60)) {
      const endsWithTerminator =
        (/[.!?]$/.test(previousLine) && !ABBREVIATIONS.test(previousLine)) || hasTag(first, "i");
      return (
        kind === "document" &&
        startsWithLowercase(line) &&
        !startsWithLowercase(previousLine) &&
        previousLine.length > 25 &&
        !endsWithTerminator
      );
    }
    if (kind === "message")
      return startsWithLowercase(line) && !hasTag(first, ...DIRECTIVE_START_TAGS, ...SUBJECT_TAGS, "filler");
    if (/[.!?。]$/.test(previousLine) || startsWithLowercase(line)) return true;
    // A capitalized line is a continuation only if it starts with a name and `previousLine` has at most 120 characters.
    return (
      previousLine.length <= 120 &&
      !line.startsWith("**") &&
      (!first?.tags.length || hasTag(first, "code", "path", "number", "punctuation", "quote", "nonEnglish", "i"))
    );
  };
}

function isSentenceEnd(text: string, term: Term, next: Term | undefined): boolean {
  if (!next) return true;
  if (hasTag(term, "quote"))
    return /[.!?]/.test(text[term.end - 2] ?? "") && /^ [A-Z]/.test(text.slice(term.end, term.end + 2));
  // This runs for every term, and only punctuation and digits sort before "A".
  if (term.word.charCodeAt(0) >= 65) return false;
  if (!/^(?:[.!?]|\.{2,})$/.test(term.word) || /^[.!?)]/.test(next.word)) return false;
  if (/[。！？]/.test(text[term.start] ?? "")) return true;
  return (
    /\s/.test(text.slice(term.end, next.start)) &&
    !ABBREVIATIONS.test(text.slice(Math.max(0, term.start - 8), term.end))
  );
}

export function splitSentences(text: string): Term[][] {
  const terms = tokenizeTerms(text);
  const sentences: Term[][] = [];
  let startIndex = 0;
  let closingBracketIndex = -1;
  for (const [index, term] of terms.entries()) {
    if (term.word === "(")
      closingBracketIndex = index + terms.slice(index, index + 30).findIndex(({ word }) => word === ")");
    if (index < closingBracketIndex || !isSentenceEnd(text, term, terms[index + 1])) continue;
    sentences.push(terms.slice(startIndex, index + 1));
    startIndex = index + 1;
  }
  return sentences;
}

/** Returns the index of the first term from `startIndex` that is not a filler, an interjection or punctuation. */
export function skipFillers(terms: readonly Term[], startIndex: number = 0): number {
  let index = startIndex;
  for (; index < terms.length - 1; index++) {
    const term = terms[index] as Term;
    const precedesPunctuation = hasTag(terms[index + 1], "punctuation") && terms[index + 1]?.word !== "(";
    const isInterjection =
      precedesPunctuation && (hasTag(term, "emphasis") || /^(?:no|nope|nah|now|note|right|stop)$/.test(term.word));
    if (!hasTag(term, "filler", "punctuation") && !isInterjection) break;
  }
  return index;
}

/** Returns true if `terms` is only an adverbial, such as "from now on" or "if a test fails", with no main clause. */
function isAdverbialOnly(terms: readonly Term[]): boolean {
  const rest = terms.slice(skipFillers(terms));
  if (rest.every((term) => hasTag(term, "punctuation", ...ADVERBIAL_TAGS))) return true;
  // A duration can precede a condition: "next time, if a test fails, tell me".
  if (hasTag(rest[0], "persistent") && rest[1]?.word === "," && hasTag(rest[2], "when"))
    return isAdverbialOnly(rest.slice(2));
  const hasComma = rest.slice(0, -1).some(({ word }) => word === ",");
  if (hasComma) return false;
  if (
    hasTag(rest[0], "when", "each", "until") ||
    (CJK_CHARACTER.test(rest[0]?.word ?? "") && hasTag(rest.at(-2), "when", "until"))
  )
    return true;
  if (/^(?:anything|whatever|whichever)$/.test(rest[0]?.word ?? "") && /^(?:you|that)$/.test(rest[1]?.word ?? ""))
    return !containsTag(rest, "must", "should", "needs");
  if (hasTag(rest[0], "persistent", "projectScope"))
    return rest.length < 6 && !containsTag(rest, "verb", "not", "no", "never");
  return /^(?:for|in|on|with|under|inside)$/.test(rest[0]?.word ?? "") && rest.length < 8;
}

function isClauseStart(sentence: readonly Term[], startIndex: number, index: number): boolean {
  const term = sentence[index] as Term;
  const previous = sentence[index - 1] as Term;
  const followsPunctuation = previous.word.length === 1 && ",;:(-".includes(previous.word);
  const isConjunction = CONJUNCTIONS.has(term.word);
  const followsCjkSpace =
    term.word.charCodeAt(0) > 0xff &&
    CJK_CHARACTER.test(term.word) &&
    CJK_CHARACTER.test(previous.word) &&
    term.start > previous.end;
  if (followsCjkSpace || (hasTag(term, "reason") && term.word !== "so_that" && index - startIndex > 2)) return true;
  if (!followsPunctuation && !isConjunction && !hasTag(term, "persistent")) return false;
  const left = sentence.slice(startIndex, index);
  if (
    isAdverbialOnly(left) ||
    sentence
      .slice(index)
      .every((other) => hasTag(other, "punctuation", "filler", "persistent", "each", "always", "ever"))
  )
    return false;
  if (
    hasTag(term, "persistent") &&
    sentence.length - index <= 4 &&
    !hasTag(sentence[index + 1], ...DIRECTIVE_START_TAGS)
  )
    return false;
  const headIndex = skipFillers(sentence, index);
  const [head, next] = [sentence[headIndex], sentence[headIndex + 1]];
  if (previous.word === ";") return true;
  // The verbs of "never delete, rename or move files" share one negation and one object.
  const continuesVerbList =
    previous.word === "," &&
    hasTag(sentence[index - 2], "verb") &&
    containsTag(left, "not", "never") &&
    sentence.slice(index, index + 6).some(({ word }) => word === "or");
  if (continuesVerbList) return false;
  // A negation continues across commas: "do not, under any circumstances, drop the table".
  if (
    previous.word === "," &&
    hasTag(sentence[index - 2], "not", "never") &&
    hasTag(left[skipFillers(left)], "not") &&
    !containsTag(left, "verb")
  )
    return false;
  if (followsPunctuation && term.word === "so") return true;
  if (hasTag(head, "always", "never", "ever") && (!next || hasTag(next, "punctuation"))) return false;
  if (hasTag(head, "never") && hasTag(next, "functionWord", "code", "path")) return false;
  if (!followsPunctuation) {
    if (!isConjunction) return hasTag(next, ...DIRECTIVE_TAGS) && !hasTag(previous, "filler");
    if (hasTag(previous, "i", "we", "you", "must", "should", "may", "not", "never", "negation", "request", "be"))
      return false;
    return (
      hasTag(head, ...DIRECTIVE_TAGS, "persistent", "each", "only", "no", "approval") ||
      /^(?:keep|leave|stick|stay|if|when)$/.test(head?.word ?? "")
    );
  }
  // Text after a colon stays in the current clause. Text after a parenthesis starts a clause only if it is a directive.
  if (previous.word === "(") return hasTag(head, ...DIRECTIVE_TAGS);
  if (previous.word === ":") return false;
  if (hasTag(head, "negation", "instead", "until") || sentence.length - headIndex < 3)
    return hasTag(head, ...DIRECTIVE_TAGS) && hasTag(next, "verb");
  return (
    CJK_CHARACTER.test(head?.word ?? "") ||
    hasTag(head, ...DIRECTIVE_START_TAGS, ...SUBJECT_TAGS, "each", "when", "oneTime", "reason") ||
    containsTag(sentence.slice(headIndex, headIndex + 3), "be", "past", "must")
  );
}

/** Splits `sentence` into clauses, because a chat sentence often contains a task and a reason as well as a rule. */
export function splitClauses(sentence: readonly Term[]): Term[][] {
  const clauses: Term[][] = [];
  let startIndex = 0;
  for (let index = 1; index < sentence.length; index++) {
    if (!isClauseStart(sentence, startIndex, index)) continue;
    clauses.push(sentence.slice(startIndex, index));
    startIndex = index;
  }
  return [...clauses, sentence.slice(startIndex)];
}
