import type { Candidate } from "./candidates.ts";
import { skipFillers } from "./clauses.ts";
import { listAlternatives, matchFirstWords, matchWords } from "./lexicon/conduct.ts";
import { containsTag, findVerbLemma, hasTag, type Term } from "./terms.ts";

/** The main clause of an English directive. */
export interface Directive {
  /**
   * - `prohibition`: "don't push", "you must not push", "stop pushing".
   * - `command`: "use tabs", "you should use tabs", "we use tabs".
   * - `protection`: "leave legacy/ alone", "vendor/ is off limits".
   * - `exclusion`: "avoid mocks", "no more mocks", "mocks are banned".
   * - `absence`: "no mocks", which can also be a report.
   * - `obligation`: "commits must be signed", whose subject is not the agent.
   * - `phrase`: "tabs, not spaces", which has no verb.
   */
  form: "prohibition" | "command" | "protection" | "exclusion" | "absence" | "obligation" | "phrase";
  /** The words from the base form of the verb onward. For the other forms, the words from the noun phrase onward. */
  content: string;
  /** True if "always" or "never" modifies the verb. */
  isAbsolute: boolean;
}

/** Returns the words of `terms` without punctuation, with one space between words but none next to a CJK character. */
export function joinWords(terms: readonly Term[]): string {
  let text = "";
  let omitsSpace = true;
  for (const { word, tags } of terms) {
    if (tags.includes("punctuation")) continue;
    const isCjk = word >= "\u3040" && word < "\ua000";
    if (!omitsSpace && !isCjk) text += " ";
    text += word.includes("_") ? word.replaceAll("_", " ") : word;
    omitsSpace = isCjk;
  }
  return text;
}

/** The words that address a directive to the agent, and precede its negation or its verb. */
const ADDRESS = new RegExp(
  `^${listAlternatives(`please just also now let'?s remember_to try_to be_(?:sure|careful)(?:_to)? make_it_a_habit_to
    make_sure_(?:to|(?:that_)?you) (?:can|could|would|will)_you(?:_mind)? (?:i|we)(?:_want|_need|_expect|'?d_like|_would_like)_you_to
    (?:you|we)_(?:must|should|shall|have_to|need_to|are_to) you(?:'?re|_are)(?:_supposed_to|(?=_only))
    it(?:'?s|_is)_(?:important|critical)_(?:that_you|to) whatever_you_do dont_forget_to (?:you|we)(?=_(?:can_|may_)?(?:never|only)_)
    (?:this|our)_(?:repo|project|codebase|team)(?=_uses_.*_not_) we(?=_(?:always|dont|do_not|use|prefer)_) i(?=_prefer_) i'?d(?=_prefer_) (?:can|may)(?=_(?:never|only)_)`)} `,
);
const NEGATION = new RegExp(
  `^${listAlternatives(`(?:dont|do_not|never)_(?:ever|under_any_circumstances) never_again never dont(?:_you_dare)? do_not (?:(?:try|remember|make_sure)_)?not(?:_to)?
    you_(?:cant|cannot)(?=_(?:touch|modify|edit)_) (?:you|we)_(?:mustnt|shouldnt|may_not)(?:_ever)?(?:_be)? you(?:'?re_not|_are_not|_arent|'?re_never|_are_never)_(?:allowed_|permitted_)?to
    (?:i|we)_(?:dont|do_not|never)_(?:ever_)?want_you(?:_to)? i'?d_(?:rather|prefer|appreciate_it_if)_you_(?:didnt|not|dont)
    (?:under_no_circumstances|on_no_account)(?:_(?:should|may|are)_you(?:_to)?)? it'?s_never_ok(?:ay)?_to`)}(?: be(?= \\w+ing))? `,
);
const GERUND_NEGATION = /^(?:stop|quit|avoid|no more|no|refrain from|hold off on) (?=[\w-]+ing\b)/;
const EXCLUSION =
  /^(?:no more|no|avoid|enough with|hold off on|(?:i|we) (?:dont|do not|never) (?:ever )?want(?: to see)?) (?!to )/;
const PROTECTIONS = [
  /^(?:leave|keep) (.+? (?:alone|untouched|unchanged|intact|as is|as-is|as it is|as they are|backwards? compatible))\b/,
  /^(?:(?:keep your )?hands off|(?:stay|keep) (?:out of|away from|off)|steer clear of) (.+)/,
  /^treat (.+?) as (?:read.?only|frozen|off.limits)/,
  /^(.+?) (?:is|are) (?:strictly )?(?:off.limits|out of bounds|not to be (?:touched|modified|edited|changed)|read.?only for you)/,
  /^(.*(?:<path>|folder|directory|files|api|schema)) (?:is|are) (?:frozen|read.?only)$/,
  /^(.+?) (?:must not|mustnt|must never|should never) be (?:touched|modified|edited)/,
];
const BANNED_SUBJECT =
  /^(.+?) (?:is|are) (?:strictly )?(?:banned|forbidden|prohibited|not allowed|a no-go)(?: here| in this \w+)?$/;
const MODAL_VERB = matchWords(
  "must mustnt should shouldnt shall ha(?:s|ve)_to needs? requires? go(?:es)? gets? stays?",
);
/** The verbs that follow "don't" or "never" in an idiom, a reminder or a report with an omitted subject. */
const NON_DIRECTIVE_VERB =
  matchFirstWords(`mind worry bother forget know think see understand get care remember recall have need like
  happy glad good nice better want seem believe hesitate panic sweat overthink feel really even actually quite sure been`);

/** Returns true if the first of `words` is, or can be, the base form of a verb. */
function startsWithVerb(words: string, terms: readonly Term[], allowsUnlistedVerb: boolean): boolean {
  const [word = ""] = words.split(" ", 1);
  const term = terms.find((candidate) => candidate.word.split("_", 1)[0] === word);
  if (NON_DIRECTIVE_VERB.test(words) && !/^get (?:my|approval|permission)/.test(words)) return false;
  if (
    !term ||
    hasTag(term, "verb") ||
    /^(?:ask|check|confirm|wait|let|run|go|make|force|sign|double-check)$/.test(word)
  )
    return true;
  if (!allowsUnlistedVerb || /(?:[^e]ed|[^su]s|.{3}ing)$/.test(word)) return false;
  return !hasTag(term, "functionWord", "the", "it", "i", "we", "you", "past", "be", "when", "number", "every", "wh");
}

function lemmatizeFirstWord(words: string): string {
  // `findVerbLemma` maps "pushing" and "committing" to the German verbs "pushe" and "committe".
  return words.replace(
    /^[\w-]+ing\b/,
    (gerund) => /^(?:push|commit)/.exec(gerund)?.[0] ?? findVerbLemma(gerund) ?? gerund,
  );
}

function parseMainClause(terms: readonly Term[], allWords: string, hasNounHead: boolean): Directive | undefined {
  let words = allWords;
  while (ADDRESS.test(words)) words = words.replace(ADDRESS, "");
  const isAddressed = words !== allWords;
  // "We always pass the id" can describe the code, so its adverb is not a persistence marker.
  const isHabit = /^we (?:always|never) /.test(allWords);

  const negation = (NEGATION.exec(words) ?? GERUND_NEGATION.exec(words))?.[0];
  if (negation && (negation !== "not " || isAddressed)) {
    const rest = words.slice(negation.length);
    // "Never used" and "never getting there" are reports, so only these negations take a gerund.
    const takesGerund = GERUND_NEGATION.test(words) || /(?:not|be|you) $/.test(negation);
    // "Stop running the tests" interrupts the present step.
    if (/^(?:stop|quit) \S+ (?:the|it|this|that)\b/.test(words))
      return { form: "command", content: words, isAbsolute: false };
    const content = takesGerund ? lemmatizeFirstWord(rest) : rest;
    const isAbsolute = !isHabit && /\b(?:never|ever|circumstances|account)\b/.test(negation);
    if (content !== rest || startsWithVerb(content, terms, true)) return { form: "prohibition", content, isAbsolute };
    return /circumstances should/.test(allWords) ? { form: "obligation", content, isAbsolute } : undefined;
  }
  const isAbsolute = !isHabit && words.startsWith("always ");
  words = words.replace(/^always /, "");
  if (isAddressed) words = words.replace(/^uses /, "use ");
  for (const pattern of PROTECTIONS) {
    const content = pattern.exec(words)?.[1];
    if (content) return { form: "protection", content, isAbsolute };
  }
  const hasFiniteVerb = containsTag(terms, "be", "past", "will", "symptom");
  const bannedSubject = BANNED_SUBJECT.exec(words)?.[1];
  if (bannedSubject) {
    const content = lemmatizeFirstWord(bannedSubject);
    return { form: content === bannedSubject ? "exclusion" : "prohibition", content, isAbsolute };
  }
  const exclusion = hasFiniteVerb ? undefined : EXCLUSION.exec(words)?.[0];
  if (exclusion)
    return { form: exclusion === "no " ? "absence" : "exclusion", content: words.slice(exclusion.length), isAbsolute };

  words = words.replace(/^only allowed to /, "only ");
  if (allWords.includes("you mind ")) words = lemmatizeFirstWord(words);
  const hasVerb =
    /^(?:prefer|make sure|ensure) /.test(words) || startsWithVerb(words.replace(/^only /, ""), terms, isAbsolute);
  if (hasVerb && (isAddressed || isAbsolute || !hasNounHead)) return { form: "command", content: words, isAbsolute };
  if (hasTag(terms[0], "i", "it", "wh", "aux", "hedge", "idiom") || containsTag(terms, "past")) return undefined;
  if (MODAL_VERB.test(words))
    return { form: "obligation", content: words, isAbsolute: /\b(?:must|should) (?:always|never)\b/.test(words) };
  return hasFiniteVerb || hasTag(terms[0], "the") || containsTag(terms, "pastVerb", "may", "cannot", "i", "we", "you")
    ? undefined
    : { form: "phrase", content: allWords, isAbsolute: false };
}

/** Returns the index of the main clause after the condition at `startIndex`, or -1 if the boundary is unclear. */
function findIndexAfterCondition(terms: readonly Term[], startIndex: number): number {
  const commaIndex = terms.findIndex(({ word }, index) => index > startIndex && word === ",");
  if (commaIndex > 0 && commaIndex < terms.length - 1) return skipFillers(terms, commaIndex + 1);
  // A condition on the agent needs no comma: "whenever you change a schema regenerate the client".
  if (!hasTag(terms[startIndex + 1], "you")) return -1;
  return terms.findIndex(
    (term, index) =>
      index > startIndex + 3 &&
      hasTag(term, "verb") &&
      hasTag(terms[index + 1], "the", "it", "i", "code") &&
      !containsTag(terms.slice(startIndex + 3, index), "i", "it", "you"),
  );
}

/** Parses the English clause `candidate`, whose terms join to `words`. Returns undefined if it is a statement. */
export function parseDirective({ terms, structure }: Candidate, words = joinWords(terms)): Directive | undefined {
  let index = structure.mainClauseIndex;
  if (hasTag(terms[index], "persistent")) index = skipFillers(terms, index + 1);
  if (hasTag(terms[index], "each", "when")) index = findIndexAfterCondition(terms, index);
  if (index < 0 || hasTag(terms[index - 1], "will")) return undefined;
  const mainClause = index === 0 ? terms : terms.slice(index);
  return parseMainClause(
    mainClause,
    index === 0 ? words : joinWords(mainClause),
    index === structure.mainClauseIndex && structure.head === "word",
  );
}
