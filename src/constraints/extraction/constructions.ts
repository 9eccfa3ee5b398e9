import type { Candidate } from "./candidates.ts";
import { getSyntacticClass } from "./clause-structure.ts";
import { skipFillers } from "./clauses.ts";
import { type Construction, NON_ENGLISH_MODALITY_TAGS } from "./feature-values.ts";
import { getMainClauseTerms } from "./main-clause.ts";
import { containsTag, hasTag, type Term } from "./terms.ts";
import type { LexicalTag } from "./vocabulary.ts";

const DEONTIC_TAGS: LexicalTag[] = ["mustnot", "must", "shouldnot", "should", "cannot"];
const FINITE_CLAUSE_TAGS: LexicalTag[] = [
  "be",
  "past",
  "will",
  "aux",
  "may",
  "describes",
  "i",
  "we",
  "you",
  ...DEONTIC_TAGS,
];

/** Returns true if `term` can be an uninflected verb: "never push" is a directive, but "never used" is a report. */
function isBaseFormVerb(term: Term | undefined): boolean {
  if (!term || hasTag(term, "verb", "nonEnglish", "adverb", "ever")) return term !== undefined;
  return getSyntacticClass(term) === "word" && !/(?:ed|[^s]s|ing)$/.test(term.word);
}

function classifyImperative(words: readonly Term[]): Construction {
  const verb = words[0]?.word ?? "";
  if (/^(?:leave|keep)$/.test(verb) && containsTag(words, "alone")) return "do-not-modify";
  if (
    containsTag(words, "approval") ||
    (/^(?:ask|confirm|tell|show|ping|warn)$/.test(verb) &&
      words.slice(1, 7).some(({ word }, index) => word === "before" && !hasTag(words[index + 2], "functionWord")))
  ) {
    return "ask-first";
  }
  if (/^(?:stick|stay|keep|follow|treat|limit|restrict|preserve|maintain|halte|manten|garde|gardez)$/.test(verb))
    return "keep";
  if (verb === "leave" && words.some(({ word }) => word === "to")) return "do-not-modify";
  if (
    (hasTag(words[0], "nonEnglish") || /^(?:answer|reply|respond|speak|talk|be|write|skip|cite|call)$/.test(verb)) &&
    containsTag(words.slice(0, 6), "communication")
  )
    return "communication";
  if (containsTag(words.slice(0, 9), "negation", "only") || (verb === "use" && containsTag(words, "instead")))
    return hasTag(words[0], "conduct") ? "choice" : "imperative";
  return verb === "use" ? "use" : "imperative";
}

function classifyDirective(words: readonly Term[]): Construction | undefined {
  const [head, next] = words;
  const tag = getSyntacticClass(head);
  if (!next) return undefined;
  if (tag === "persistent") return classifyDirective(words.slice(skipFillers(words, 1)));
  switch (tag) {
    case "not":
      return hasTag(next, "i", "we", "you", "punctuation") && words[2]?.word !== "dare" ? undefined : "prohibition";
    case "never":
    case "always":
      return isBaseFormVerb(next) || hasTag(next, "you", "code", "not") || head?.word.includes("_") ? tag : undefined;
    case "stop":
      return /ing$/.test(next.word) || hasTag(head, "nonEnglish") || head?.word.includes("_") ? "stop" : undefined;
    case "no":
      return words.slice(1, 4).some((term) => hasTag(term, ...FINITE_CLAUSE_TAGS, "it") && term.word !== "your") ||
        hasTag(next, "punctuation", "the", "functionWord", "no") ||
        containsTag(words.slice(2, 4), "pastVerb") ||
        words.slice(2, 5).some(({ word }) => /^(?:needed|required|necessary)$/.test(word))
        ? undefined
        : "no";
    case "only":
      return hasTag(next, "verb") ? "only" : undefined;
    case "ensure":
    case "wantyou": {
      const inner = words.slice(hasTag(next, "you") || next.word === "to" ? 2 : 1);
      return (hasTag(inner[0], "always", "never", "stop", "not", "only", "avoid") && classifyDirective(inner)) || tag;
    }
    case "avoid":
      return /_(?:off|out|away|clear)$/.test(head?.word ?? "") ? "do-not-modify" : tag;
    case "nomore":
    case "prefer":
    case "want":
    case "unwanted":
      return tag;
    default:
      return undefined;
  }
}

function classifyPersonalClause(words: readonly Term[]): Construction | undefined {
  const subject = hasTag(words[0], "we") ? "we" : "you";
  const [, second, third] = words;
  const modal = words.slice(1, 4).find((term) => hasTag(term, ...DEONTIC_TAGS, "forbidden"));
  if (modal) return `${subject}-${hasTag(modal, "should") ? "should" : hasTag(modal, "must") ? "must" : "may-not"}`;
  if (containsTag(words.slice(1, 4), "only")) return `${subject}-may-not`;
  if (hasTag(second, "never", "always", "not") && isBaseFormVerb(third)) return `${subject}-habit`;
  if (hasTag(second, "be") && hasTag(third, "never")) return `${subject}-may-not`;
  if (hasTag(second, "never", "negation") && (third?.word === "to" || (subject === "we" && third?.word === "using")))
    return `${subject}-may-not`;
  return subject === "we" && hasTag(second, "conduct", "prefer", "avoid") ? "we-habit" : undefined;
}

export function isModificationVerb({ word }: Term): boolean {
  return /^(?:touch|modif|edit|chang|alter|overwrit|rewrit|reformat|break|mess)/.test(word);
}

function classifyDeclarative(words: readonly Term[]): Construction | undefined {
  if (/^(?:humans?|readers)$/.test(words[0]?.word ?? "")) return undefined;
  if (containsTag(words, "forbidden")) return "forbidden";
  const modal = words.find((term) => hasTag(term, ...DEONTIC_TAGS));
  const termsAfterModal = modal ? words.slice(words.indexOf(modal) + 1).slice(0, 3) : [];
  if (
    hasTag(modal, "mustnot", "shouldnot", "cannot")
      ? termsAfterModal.some(isModificationVerb)
      : containsTag(termsAfterModal, "alone")
  )
    return "do-not-modify";
  if (modal) return hasTag(modal, "must", "mustnot") ? "must" : hasTag(modal, "cannot") ? "cannot" : "should";
  if (containsTag(words, "needs", "belongs", "required")) return "needs";
  return words.some(({ word }) => /^(?:stays?|remains?)$/.test(word)) ? "stays" : undefined;
}

/**
 * Returns true for a habitual statement, such as "Amounts are always in cents" or "errors get logged, not swallowed".
 */
function isHabitual(terms: readonly Term[], words: readonly Term[]): boolean {
  const lastWordIndex = terms.findLastIndex((term) => !hasTag(term, "punctuation"));
  if (
    containsTag(terms, "persistent", "projectScope") ||
    (hasTag(terms[lastWordIndex], "ever", "always", "emphasis") && terms[lastWordIndex - 1]?.word === ",")
  )
    return true;
  if (hasTag(words[0], "the", "it", "code") || containsTag(words, "past", "will", "symptom", "i")) return false;
  return (
    containsTag(words, "always", "never", "ever") ||
    words.some((term, index) => term.word === "not" && words[index - 1]?.word === ",")
  );
}

/** Returns the grammatical construction with which the candidate expresses a directive, or undefined if it has none. */
export function classifyConstruction(candidate: Candidate): Construction | undefined {
  const { terms, structure } = candidate;
  let startIndex = structure.mainClauseIndex;
  // Skips a politeness prefix such as "can you" or "let's", which does not change the construction.
  if (hasTag(terms[startIndex], "request") || /^let'?s$/.test(terms[startIndex]?.word ?? ""))
    startIndex = skipFillers(terms, startIndex + 1);
  const emphasisOffset = hasTag(terms[startIndex], "it")
    ? terms.slice(startIndex, startIndex + 5).findIndex((term) => hasTag(term, "emphasis", "required"))
    : -1;
  if (emphasisOffset > 0 && /^(?:that|to)$/.test(terms[startIndex + emphasisOffset + 1]?.word ?? ""))
    return "essential";
  const words = terms.slice(startIndex);
  if (hasTag(words[0], "negation") && (startIndex > structure.mainClauseIndex || hasTag(words[1], "verb")))
    return "prohibition";
  const directiveConstruction = classifyDirective(words);
  if (directiveConstruction) return directiveConstruction;
  const nonEnglishTerms = terms.filter((term) => term.tags.includes("nonEnglish"));
  if (containsTag(nonEnglishTerms, "may")) {
    const isProhibition =
      nonEnglishTerms.some(({ word }) => /^d[au]rf/.test(word)) &&
      containsTag(terms, "negation", "no", "never", "only");
    if (isProhibition) return "non-english-mustnot";
    if (!containsTag(terms, "not", "never", "mustnot", "forbidden")) return undefined;
  }
  const modalityTag =
    nonEnglishTerms.length > 0 && NON_ENGLISH_MODALITY_TAGS.find((tag) => containsTag(nonEnglishTerms, tag));
  if (modalityTag) return modalityTag === "stop" ? modalityTag : `non-english-${modalityTag}`;
  // Matches a condition and an imperative with no comma: "Whenever you change a schema regenerate the client".
  if (
    hasTag(words[0], "each", "when") &&
    /^you/.test(words[1]?.word ?? "") &&
    words.length > 5 &&
    !containsTag(words, "will", "past")
  )
    return "imperative";
  if (hasTag(words[0], "you", "we", "agent")) return classifyPersonalClause(words);
  const head = startIndex === structure.mainClauseIndex ? structure.head : getSyntacticClass(words[0]);
  if (words[0]?.word === "do" && !hasTag(words[1], "i", "we", "you")) return "imperative";
  if (/^(?:conduct|task|verb|approval)$/.test(head)) return classifyImperative(words);
  if (hasTag(words[0], "i") && hasTag(words[1], "always") && /^(?:want|prefer)$/.test(words[2]?.word ?? ""))
    return "always";
  if (/^(?:i|wh|aux|idiom|hedge|past|be)$/.test(head) && !containsTag(words, "nonEnglish")) return undefined;
  const declarativeConstruction = classifyDeclarative(getMainClauseTerms(candidate));
  if (declarativeConstruction) return declarativeConstruction;
  if (containsTag(nonEnglishTerms, "verb"))
    return containsTag(words, "negation") ? "non-english-negated" : classifyImperative(words);
  if (containsTag(words, ...FINITE_CLAUSE_TAGS) || containsTag(words.slice(1, 3), "pastVerb"))
    return isHabitual(terms, words) ? "habit" : undefined;
  return "fragment";
}
