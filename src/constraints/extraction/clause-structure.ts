import { skipFillers } from "./clauses.ts";
import { type AdverbialType, DIRECTIVE_TAGS, MODAL_VERB_TAGS, SYNTACTIC_TAGS } from "./feature-values.ts";
import { containsTag, hasTag, type Term } from "./terms.ts";
import type { LexicalTag } from "./vocabulary.ts";

/** The structure of the start of a sentence, which is the strongest predictor of whether it is a directive. */
export interface ClauseStructure {
  /** The terms before a colon or a dash, such as "Tests" in "**Tests**: run them all". */
  label: readonly Term[];
  /** The type of the condition or other adverbial phrase that precedes the main clause. */
  adverbial?: AdverbialType;
  /** The index of the first term of the main clause. `head` is the syntactic class of that term. */
  mainClauseIndex: number;
  head: string;
}

const syntacticClassCache = new WeakMap<readonly LexicalTag[], string>();

/**
 * Returns the highest-precedence tag of `term`. A function word or a punctuation mark with no such tag is its own
 * class.
 */
export function getSyntacticClass(term: Term | undefined): string {
  if (!term) return "end";
  if (term.tags.length === 0) return "word";
  let tag = syntacticClassCache.get(term.tags);
  if (tag === undefined) {
    tag =
      SYNTACTIC_TAGS.find((tag) => term.tags.includes(tag)) ??
      (hasTag(term, "punctuation", "functionWord") ? "" : "word");
    syntacticClassCache.set(term.tags, tag);
  }
  return tag === "" ? term.word : tag;
}

const IMPERATIVE_CLASSES = new Set<string>([...DIRECTIVE_TAGS, "conduct", "task", "verb", "no", "only"]);

export function isImperative({ head }: ClauseStructure): boolean {
  return IMPERATIVE_CLASSES.has(head);
}

/** Returns true if the verb-like term at `index` is a noun, as in "Test files live in…" but not in "Test the files". */
function isNounAt(terms: readonly Term[], index: number): boolean {
  if (/^(?:of|:|=|\)|\||messages|names)$/.test(terms[index + 1]?.word ?? "") && !hasTag(terms[index], "task"))
    return true;
  if (/^[:=|]$/.test(terms[index + 1]?.word ?? "")) return true;
  if (/^(?:use|keep|follow|be|write|put|make|leave|ask|add|include)$/.test(terms[index]?.word ?? "")) return false;
  for (const term of terms.slice(index + 1, index + 4)) {
    if (hasTag(term, "be", "describes", "belongs", "location", "will", ...MODAL_VERB_TAGS)) return true;
    if (hasTag(term, "the", "it", "every", "functionWord", "punctuation", "when", "you", "i", "we", "wh")) return false;
  }
  return false;
}

function findLabelEnd(terms: readonly Term[], startIndex: number): number {
  for (let index = startIndex; index < Math.min(startIndex + 9, terms.length - 1); index++) {
    const term = terms[index] as Term;
    if (index > startIndex && term.word.length === 1 && ":|→-".includes(term.word)) return index + 1;
    if (
      hasTag(term, ...DIRECTIVE_TAGS, "must", "should", "be") ||
      (index === startIndex + 4 && hasTag(terms[startIndex], "verb"))
    )
      break;
  }
  return startIndex;
}

function findMainClauseIndex(terms: readonly Term[], startIndex: number): number {
  const isMainClauseStart = (index: number): boolean =>
    hasTag(terms[index], ...DIRECTIVE_TAGS, "verb", "no", "only", "you", "filler", "approval");
  const indexesAfterCommas = terms
    .slice(0, -1)
    .flatMap(({ word }, index) => (index > startIndex && word === "," ? index + 1 : []));
  if (
    hasTag(terms[startIndex], "persistent", "projectScope", "softener") &&
    !hasTag(terms[startIndex + 1], "it", "the")
  )
    return startIndex + 1;
  if (indexesAfterCommas.length > 0)
    return indexesAfterCommas.find(isMainClauseStart) ?? (indexesAfterCommas[0] as number);
  // Without a comma, the main clause starts at the first verb or directive that cannot belong to the condition.
  const verbIndex = terms.findIndex((term, index) => {
    if (
      index <= startIndex + 1 ||
      hasTag(terms[index - 1], "you", "i", "we", "the", "functionWord", "every", "not", "may", "must")
    )
      return false;
    return hasTag(term, ...DIRECTIVE_TAGS, "conduct", "task", "approval", "only", "no");
  });
  return verbIndex < 0 ? startIndex : verbIndex;
}

export function parseClauseStructure(terms: readonly Term[]): ClauseStructure {
  const firstWordIndex = skipFillers(terms);
  const labelEndIndex = findLabelEnd(terms, firstWordIndex);
  let mainClauseIndex = skipFillers(terms, labelEndIndex);
  let adverbial: AdverbialType | undefined;
  const firstTerm = terms[mainClauseIndex];
  if (
    hasTag(firstTerm, "when", "each", "until", "persistent", "projectScope", "softener") ||
    /^(?:for|in|on|to|with|at|as)$/.test(firstTerm?.word ?? "")
  ) {
    adverbial =
      firstTerm?.word === "to"
        ? "to"
        : hasTag(firstTerm, "functionWord")
          ? "for"
          : (getSyntacticClass(firstTerm) as AdverbialType);
    mainClauseIndex = skipFillers(terms, findMainClauseIndex(terms, mainClauseIndex));
  }
  if (getSyntacticClass(terms[mainClauseIndex]) === "adverb" && hasTag(terms[mainClauseIndex + 1], "verb"))
    mainClauseIndex++;
  let head = getSyntacticClass(terms[mainClauseIndex]);
  if (
    /^(?:conduct|task|verb)$/.test(head) &&
    !(adverbial && terms[mainClauseIndex + 1]?.word === ":") &&
    isNounAt(terms, mainClauseIndex)
  )
    head = "word";
  if (head === "word" && containsTag(terms.slice(mainClauseIndex + 1, mainClauseIndex + 2), "the") && terms.length > 3)
    head = "unlisted";
  return {
    label: terms.slice(firstWordIndex, Math.max(firstWordIndex, labelEndIndex - 1)),
    adverbial,
    mainClauseIndex,
    head,
  };
}
