import { getVocabulary, type LexicalTag, type LexiconEntry } from "./vocabulary.ts";

/**
 * The tags that cannot form a rule without another tag. Every other tag is a trigger, so a tag that is added to the
 * lexicon causes a full parse by default.
 */
const NON_TRIGGER_TAGS = new Set(
  `filler functionWord the it i we you agent wh request aux be past will may symptom log hedge idiom reported reason oneTime crossReference
  describes location product behavior task verb referenceHeading pasted`.split(/\s+/) as LexicalTag[],
);
/** The verbs that can form a rule although they have no trigger tag. */
const TRIGGER_VERBS = "address restrict";

/** Matches code, quotes, emphasis, tags, entities, French elision and non-ASCII text, which need the full tokenizer. */
const MARKUP = /[^\n -~]|[`~"*_<&\\[]|\b(?:[nldjcsmt]|qu|jusqu)'/i;
const APOSTROPHE_CODE = 39;

/** The hashes of trigger words and of the first two words of trigger phrases. A collision only causes a full parse. */
let triggerHashes: Set<number> | undefined;

const hashPair = (first: number, second: number): number => (Math.imul(first, 8191) + second + 1) >> 2;

/** Returns true if `predicate` accepts the hashes of any word of `text` and its predecessor. Allocates no strings. */
function hasMatchingWordHash(text: string, predicate: (wordHash: number, previousHash: number) => boolean): boolean {
  let wordHash = 0;
  let previousHash = 0;
  for (let index = 0; index <= text.length; index++) {
    const code = index < text.length ? text.charCodeAt(index) : 0;
    const lowercaseCode = code | 32;
    if (lowercaseCode >= 97 && lowercaseCode <= 122) wordHash = (Math.imul(wordHash, 131) + lowercaseCode) & 0x3fffffff;
    else if (wordHash !== 0 && code !== APOSTROPHE_CODE) {
      if (predicate(wordHash, previousHash)) return true;
      previousHash = wordHash;
      wordHash = 0;
    }
  }
  return false;
}

function collectTriggerHashes(): Set<number> {
  const hashes = new Set<number>();
  const addPhrase = (phrase: string): void => {
    let phraseHash = 0;
    hasMatchingWordHash(phrase, (wordHash, previousHash) => {
      phraseHash = previousHash === 0 ? wordHash : hashPair(previousHash, wordHash);
      return previousHash !== 0;
    });
    hashes.add(phraseHash);
  };
  const visitEntries = (entries: Map<string, LexiconEntry> | undefined): void => {
    for (const { tags, phrase, children } of entries?.values() ?? []) {
      if (tags.some((tag) => !NON_TRIGGER_TAGS.has(tag))) addPhrase(phrase);
      visitEntries(children);
    }
  };
  const { entries, spellings } = getVocabulary();
  visitEntries(entries);
  for (const word of [...spellings.keys(), ...TRIGGER_VERBS.split(" ")]) addPhrase(word);
  return hashes;
}

function isTrigger(wordHash: number, previousHash: number): boolean {
  triggerHashes ??= collectTriggerHashes();
  return triggerHashes.has(wordHash) || triggerHashes.has(hashPair(previousHash, wordHash));
}

/** Returns false only if `message` cannot declare a rule. This check is much faster than a full parse. */
export function canDeclareRule(message: string): boolean {
  return MARKUP.test(message) || hasMatchingWordHash(message, isTrigger);
}
