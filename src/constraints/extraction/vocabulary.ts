import { CHINESE, JAPANESE } from "./lexicon/asian.ts";
import { ENGLISH, type LexiconTag, SPELLINGS } from "./lexicon/english.ts";
import { FRENCH, GERMAN, SPANISH } from "./lexicon/european.ts";

/** The tags that the tokenizer derives from the spelling of a word, and the tag of every non-English entry. */
export const SHAPE_TAGS = [
  "thirdPersonVerb",
  "pastVerb",
  "gerund",
  "adverb",
  "code",
  "path",
  "quote",
  "number",
  "punctuation",
  "nonEnglish",
] as const;

/** A lexical tag: a word class of the lexicon, or one of `SHAPE_TAGS`. */
export type LexicalTag = LexiconTag | (typeof SHAPE_TAGS)[number];

export interface LexiconEntry {
  /** Empty if the words up to this node are only a prefix of a phrase. */
  tags: LexicalTag[];
  phrase: string;
  children?: Map<string, LexiconEntry>;
}

export interface Vocabulary {
  entries: Map<string, LexiconEntry>;
  spellings: Map<string, string>;
}

/** The words whose typos are corrected, because a typo in one of them would cause a rule to be missed. */
const TYPO_TOLERANT_WORDS = "never always should without before commit please unless anything instead";

function generateTypos(word: string): string[] {
  return [...word].flatMap((letter, index) => {
    if (index === 0) return [];
    const [before, after] = [word.slice(0, index), word.slice(index + 1)];
    return [before + after, before + letter + letter + after, before + after.slice(0, 1) + letter + after.slice(1)];
  });
}

function addLexicon(
  entries: Map<string, LexiconEntry>,
  lexicon: Partial<Record<LexiconTag, string>>,
  separator: string,
): void {
  const root: LexiconEntry = { tags: [], phrase: "", children: entries };
  for (const [tag, phraseList] of Object.entries(lexicon) as [LexicalTag, string][]) {
    for (const phrase of phraseList.split(/\s+/)) {
      let entry = root;
      for (const word of phrase.split(separator)) {
        entry.children ??= new Map();
        let child = entry.children.get(word);
        if (!child) {
          child = { tags: [], phrase, children: undefined };
          entry.children.set(word, child);
        }
        entry = child;
      }
      entry.phrase = phrase;
      if (lexicon !== ENGLISH && entry.tags.length === 0) entry.tags.push("nonEnglish");
      if (!entry.tags.includes(tag)) entry.tags.push(tag);
      if ((tag === "conduct" || tag === "task") && !entry.tags.includes("verb")) entry.tags.push("verb");
    }
  }
}

function buildVocabulary(): Vocabulary {
  const entries = new Map<string, LexiconEntry>();
  for (const lexicon of [ENGLISH, SPANISH, GERMAN, FRENCH]) addLexicon(entries, lexicon, "_");
  const spellings = new Map(SPELLINGS.split(/\s+/).map((pair) => pair.split(":") as [string, string]));
  for (const word of TYPO_TOLERANT_WORDS.split(" ")) {
    for (const typo of generateTypos(word)) if (!entries.has(typo)) spellings.set(typo, word);
  }
  return { entries, spellings };
}

let cachedVocabulary: Vocabulary | undefined;
let hasCjkEntries = false;

/**
 * Returns the vocabulary, which is built lazily to keep import time low. `includeCjk` adds the Chinese and Japanese
 * entries.
 */
export function getVocabulary(includeCjk: boolean = false): Vocabulary {
  cachedVocabulary ??= buildVocabulary();
  if (includeCjk && !hasCjkEntries) {
    for (const lexicon of [CHINESE, JAPANESE]) addLexicon(cachedVocabulary.entries, lexicon, "");
    hasCjkEntries = true;
  }
  return cachedVocabulary;
}
