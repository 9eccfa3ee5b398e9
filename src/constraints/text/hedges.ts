/**
 * The expressions that weaken a rule to a preference. Entries are separated by commas and written in the form that
 * `foldText` returns. A trailing `*` matches zero or more word characters, and a trailing `+` matches one or more.
 */

const ENGLISH_PREFERENCES = `ideally, preferable, preferably, prefer, prefers, preferred, preference, encouraged,
  discouraged, recommends, recommended, advised, advisable, not ideal, dislike, dislikes, nice, would like, would rather,
  would prefer, would be good, would be great, would be better, would be best, best to, best avoided, best left,
  best kept, best not, better to, better avoided, better left, better kept, better not, good idea, good practice,
  good to, a plus, worth, not keen, not a fan, frowned, lean, leans, favor, favors, favored, favour, favours, favoured`;

const ENGLISH_ATTEMPTS = `try to, try not, try and, trying to, trying not, trying and, tries to, aim to, aim for,
  aims to, aims for, aiming to, aiming for, hope to, hopes to, hoping to, consider, considering, best effort, best-effort`;

const ENGLISH_FREQUENCIES = `generally, in general, usually, normally, typically, mostly, mainly, largely, primarily,
  for the most part, as a rule of thumb, by default, tend to, tends to, rarely, seldom, occasionally, sometimes,
  periodically, from time to time, now and then, at some point, eventually`;

const ENGLISH_MODERATION = `sparingly, minimis+, minimiz+, to a minimum, carefully, cautiously, discreet*, lightly,
  last resort, keep an eye, cut down, cut back, go easy, too many, too much, too often, too long, too large, too big,
  unnecessar+, needless*, excessive*`;

const ENGLISH_APPROXIMATIONS = `flexible, starting point, stay close to, stays close to, keep close to, keeps close to,
  whichever, if it is, if it seems, if that is, if that seems, roughly, approximately, or so, loosely, guideline, soft,
  not strict*, not a hard, not required, not mandatory, not essential, not critical, reasonable, reasonably, fairly,
  probably, maybe, perhaps, might`;

const SPANISH = `en lo posible, intent+, procur+, preferi+, prefiere, idealmente, normalmente, generalmente, en general,
  recomienda`;

const GERMAN = `moglichst, moglichkeit, wenn moglich, falls moglich, wo moglich, soweit moglich, idealerweise,
  in der regel, meist*, bevorzug*, versuch*, vorzugsweise, empfohlen`;

const FRENCH = `si possible, mesure du possible, autant que possible, essai+, essay+, de preference, idealement,
  generalement, recommande*`;

const CHINESE = "尽量, 尽可能, 最好, 建议, 一般, 通常, 优先, 酌情";
const JAPANESE = "なるべく, できるだけ, できれば, 可能な限り, 可能なら, 基本的に, 原則, 推奨, 望ましい, 極力";

const CONDITION_CONJUNCTIONS = "where, when, if, wherever, whenever, as far as, as much as";
const CONDITION_MODIFIERS = "at all, reasonably, its, it is, that is, thats";
const CONDITION_PREDICATES = `possible, practical, practicable, feasible, convenient, reasonable, sensible, appropriate,
  easy, needed, necessary, useful, you can, we can, it can, time allows, time permits, there is time, it makes sense,
  that makes sense, it helps`;

/** Returns the source of a regular expression that matches any entry of `wordLists`. */
function toAlternation(...wordLists: string[]): string {
  return `(?:${wordLists.join(",").replace(/,\s*/g, "|").replace(/[*+]/g, "\\w$&")})`;
}

/** Returns the source of a regular expression that matches one entry of each list, in order, separated by spaces. */
function toSequence(...wordLists: string[]): string {
  return wordLists.map((wordList) => toAlternation(wordList)).join(" ");
}

const COMPOUND_HEDGES = [
  toSequence(CONDITION_CONJUNCTIONS, CONDITION_PREDICATES),
  toSequence(CONDITION_CONJUNCTIONS, CONDITION_MODIFIERS, CONDITION_PREDICATES),
  toSequence("be, being", "careful, cautious, mindful, wary"),
  toSequence("with, take, takes, require, requires, need, needs, use, extra", "care, caution"),
  toSequence("should, should be", "minimal, rare, kept small, kept low, watched"),
  toSequence("seem, seems", "right, appropriate, sensible"),
  toSequence("si, cuando, siempre que", "es, sea, fuera", "posible"),
];

/** The hedges that a word list cannot express, because they depend on the adjacent text. */
const CONTEXTUAL_HEDGES = [
  /(?<!\bat |\bthe )most (?:of|cases|new|[a-z]+s)/,
  /(?<!\bi )suggest(?:s|ed|ion)/,
  /optional(?:ly)?(?! next step)/,
  /should (?:be )?limit(?:ed)?(?! to)/,
  /(?:about|around) [$€£]?\d+/,
];

const SPACE_DELIMITED_HEDGES = [
  toAlternation(ENGLISH_PREFERENCES, ENGLISH_ATTEMPTS, ENGLISH_FREQUENCIES, ENGLISH_MODERATION, ENGLISH_APPROXIMATIONS),
  toAlternation(SPANISH, GERMAN, FRENCH),
  ...COMPOUND_HEDGES,
  ...CONTEXTUAL_HEDGES.map(({ source }) => source),
];

/** Matches a hedge in folded text. */
export const HEDGE = new RegExp(`\\b(?:${SPACE_DELIMITED_HEDGES.join("|")})\\b|${toAlternation(CHINESE, JAPANESE)}`);
