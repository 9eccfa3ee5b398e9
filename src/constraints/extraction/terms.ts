import { CJK_CHARACTER, stripDiacritics } from "../text/normalize.ts";
import type { LengthBucket } from "./feature-values.ts";
import { getVocabulary, type LexicalTag, type LexiconEntry } from "./vocabulary.ts";

/** A word, a lexicon phrase, a punctuation mark, a quotation or a code span. */
export interface Term {
  /**
   * The lowercase text without diacritics. A quotation, code span, path or number has a placeholder such as `<code>`.
   */
  word: string;
  tags: readonly LexicalTag[];
  start: number;
  end: number;
}

const LETTER = "a-z0-9\\u00c0-\\u024f\\u0300-\\u1fff\\uac00-\\ud7af";
const TOKEN = new RegExp(
  [
    "(``?[^`]{1,400}``?)",
    `("[^"]{1,600}"|“[^“”]{1,600}”|„[^„“”]{1,600}[“”]|«[^«»]{1,600}»|「[^「」]{1,600}」|『[^『』]{1,600}』|(?<![${LETTER}])['‘](?:[^'‘’]|['’](?=[a-z])){2,300}['’](?![${LETTER}]))`,
    "https?://[^\\s)>]{0,2000}[^\\s)>.,;]|w/o?(?= )",
    "(?:[nldjcsmt]|qu|jusqu)['’](?=[a-z\\u00e0-\\u00ff])",
    `(?:(?<![${LETTER}.])[.@~/$-]{1,3})?[${LETTER}]+(?:[-_./'’:\\\\@]{1,3}[${LETTER}]+){0,40}/?`,
    "\\.{2,}|[\\u3040-\\u30ff\\u3400-\\u9fff]|[.,;:!?¿()|=>{}—–→%&+。，、；：！？（）❌⛔✗✘✅✓✔-]|🚫",
  ].join("|"),
  "gi",
);

const PUNCTUATION_EQUIVALENTS: Record<string, string> = {
  "。": ".",
  "，": ",",
  "、": ",",
  "；": ";",
  "：": ":",
  "！": "!",
  "？": "?",
  "（": "(",
  "）": ")",
  "—": "-",
  "–": "-",
  "🚫": "❌",
  "⛔": "❌",
  "✗": "❌",
  "✘": "❌",
  "✓": "✅",
  "✔": "✅",
};
const TAGS_BY_SHAPE = {
  code: ["code"],
  quote: ["quote"],
  path: ["path"],
  number: ["number"],
  punctuation: ["punctuation"],
  adverb: ["adverb"],
  none: [],
} as const;

function normalizeWord(lowercaseWord: string): string {
  if (Object.hasOwn(PUNCTUATION_EQUIVALENTS, lowercaseWord)) return PUNCTUATION_EQUIVALENTS[lowercaseWord] as string;
  const word = lowercaseWord.replace("’", "'").replace(/n't$/, "nt");
  return /[\u00df-\u024f]|[a-z][\u0300-\u036f]/.test(word) ? stripDiacritics(word, "NFD") : word;
}

/** Returns the base form of the inflected English verb `word`, or undefined if the lexicon does not contain it. */
export function findVerbLemma(word: string): string | undefined {
  const [, stem] = /^(.{2,30}?)(?:ie[sd]|e?s|ed|ing)$/.exec(word) ?? [];
  if (stem === undefined) return undefined;
  const { entries } = getVocabulary();
  return [`${stem}e`, stem, stem.slice(0, -1), `${stem}y`].find(
    (base, index) => (index !== 2 || stem.at(-1) === stem.at(-2)) && entries.get(base)?.tags.includes("verb"),
  );
}

function getShapeTags(word: string): readonly LexicalTag[] {
  if (/^[a-z]+$/.test(word))
    return (word.length > 5 || word === "fully") && word.endsWith("ly") ? TAGS_BY_SHAPE.adverb : TAGS_BY_SHAPE.none;
  if (/^\$?\d/.test(word)) return TAGS_BY_SHAPE.number;
  if (/^(?:\.{2,}|[.,;:!?¿()|=>{}→%&+❌✅-])$/.test(word)) return TAGS_BY_SHAPE.punctuation;
  return /[_./:@\\]|^-/.test(word) ? TAGS_BY_SHAPE.path : TAGS_BY_SHAPE.none;
}

interface TaggedWord {
  word: string;
  tags: readonly LexicalTag[];
  entry?: LexiconEntry;
}

/** V8 represents a longer substring as a slice, so caching it would retain the whole input text. */
export const MAX_UNSLICED_LENGTH = 12;
/** The cache is a plain `Map` that is cleared when full, because it is read for every token and an LRU is slower. */
const WORD_CACHE_SIZE = 20_000;
/** The keys are hashes of the source text, so that a lookup needs no substring. A collision replaces the entry. */
const wordCache = new Map<number, TaggedWord & { rawWord: string }>();

/** Returns the word from `start` to `end` in `text`. */
function lookUpWord(text: string, start: number, end: number): TaggedWord {
  let hash = 0;
  for (let index = start; index < end; index++) hash = (Math.imul(hash, 131) + text.charCodeAt(index)) & 0x3fffffff;
  const cached = wordCache.get(hash);
  if (cached?.rawWord.length === end - start && text.startsWith(cached.rawWord, start)) return cached;
  const rawWord = text.slice(start, end);
  const normalized = normalizeWord(rawWord.toLowerCase());
  const { entries, spellings } = getVocabulary(CJK_CHARACTER.test(normalized));
  let word = spellings.get(normalized) ?? normalized;
  const entry = entries.get(word);
  let tags = entry?.tags.length ? entry.tags : getShapeTags(word);
  if (!tags.includes("verb") && findVerbLemma(word)) {
    tags = [...tags, word.endsWith("ing") ? "gerund" : word.endsWith("d") ? "pastVerb" : "thirdPersonVerb"];
  }
  if (tags === TAGS_BY_SHAPE.path || tags === TAGS_BY_SHAPE.number) word = `<${tags[0]}>`;
  if (wordCache.size >= WORD_CACHE_SIZE) wordCache.clear();
  const taggedWord = { word, tags, entry, rawWord };
  if (rawWord.length <= MAX_UNSLICED_LENGTH) wordCache.set(hash, taggedWord);
  return taggedWord;
}

const CODE: TaggedWord = { word: "<code>", tags: TAGS_BY_SHAPE.code };
const QUOTE: TaggedWord = { word: "<quote>", tags: TAGS_BY_SHAPE.quote };

const SPACE_CODE = 32;

const isAsciiAlphanumeric = (code: number): boolean =>
  (code >= 97 && code <= 122) || (code >= 65 && code <= 90) || (code >= 48 && code <= 57);
/** Returns true for a comma, a period, an exclamation mark and a question mark. */
const isCommonPunctuation = (code: number): boolean => code === 44 || code === 46 || code === 33 || code === 63;

/**
 * Returns the end of an ASCII word or a common punctuation mark at `start` that nothing can extend, and otherwise
 * `start`. `TOKEN` would match the same text, several times slower.
 */
function findPlainTokenEnd(text: string, start: number): number {
  let end = start;
  while (end < text.length && isAsciiAlphanumeric(text.charCodeAt(end))) end++;
  const nextIndex = end < text.length && isCommonPunctuation(text.charCodeAt(end)) ? end + 1 : end;
  if (nextIndex < text.length && text.charCodeAt(nextIndex) !== SPACE_CODE) return start;
  return end > start ? end : nextIndex;
}

export function tokenizeTerms(text: string): Term[] {
  const tokens: Term[] = [];
  const entries: (LexiconEntry | undefined)[] = [];
  for (let start = 0; start < text.length;) {
    if (text.charCodeAt(start) === SPACE_CODE) {
      start++;
      continue;
    }
    let end = findPlainTokenEnd(text, start);
    let delimitedWord: TaggedWord | undefined;
    if (end === start) {
      TOKEN.lastIndex = start;
      const match = TOKEN.exec(text);
      if (!match) break;
      start = match.index;
      end = TOKEN.lastIndex;
      delimitedWord = match[1] ? CODE : match[2] ? QUOTE : undefined;
    }
    const { word, tags, entry } = delimitedWord ?? lookUpWord(text, start, end);
    tokens.push({ word, tags, start, end });
    entries.push(entry);
    start = end;
  }

  const terms: Term[] = [];
  for (let index = 0; index < tokens.length; index++) {
    const term = tokens[index] as Term;
    terms.push(term);
    let entry = entries[index];
    for (let lookaheadIndex = index + 1; entry?.children && lookaheadIndex < tokens.length; lookaheadIndex++) {
      const { word, end } = tokens[lookaheadIndex] as Term;
      entry = entry.children.get(word);
      if (!entry?.tags.length) continue;
      term.word = entry.phrase;
      term.tags = entry.tags;
      term.end = end;
      index = lookaheadIndex;
    }
  }
  return terms;
}

function hasAnyTag(term: Term, tags: readonly LexicalTag[]): boolean {
  for (const termTag of term.tags) for (const tag of tags) if (termTag === tag) return true;
  return false;
}

/** Returns true if `term` is defined and has any of `tags`. */
export function hasTag(term: Term | undefined, ...tags: LexicalTag[]): boolean {
  return term !== undefined && hasAnyTag(term, tags);
}

/** Returns true if any of `terms` has any of `tags`. */
export function containsTag(terms: readonly Term[], ...tags: LexicalTag[]): boolean {
  for (const term of terms) if (hasAnyTag(term, tags)) return true;
  return false;
}

export function startsWithLowercase(text: string): boolean {
  const first = text.charAt(0);
  return first !== first.toUpperCase();
}

/**
 * Returns the bucket for the word count of `terms` from `startIndex`. A Chinese or Japanese term counts as 0.6 words.
 */
export function getLengthBucket(terms: readonly Term[], startIndex: number): LengthBucket {
  let wordCount = 0;
  for (let index = startIndex; index < terms.length; index++) {
    const term = terms[index] as Term;
    if (!term.tags.includes("punctuation")) wordCount += term.word >= "\u3040" ? 0.6 : 1;
  }
  return wordCount > 16
    ? "long"
    : wordCount > 8
      ? "16"
      : wordCount > 4
        ? "8"
        : wordCount > 2
          ? "4"
          : wordCount > 1
            ? "2"
            : "1";
}
