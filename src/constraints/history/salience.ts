import { foldText } from "../text/normalize.ts";
import {
  BACKGROUND_PATTERN,
  CHANGE_PATTERN,
  EMPHASIS_LABEL_SOURCE,
  MANNER_PATTERN,
  MISSPELLED_STEP_WORDS,
  PERSISTENCE_PATTERN,
  PREFERENCE_PATTERN,
  PROHIBITION_PATTERN,
  REQUIREMENT_PATTERN,
  REVISION_PATTERN,
  RULES_TAG_SOURCE,
  STEP_PATTERN,
  STEP_WORDS,
  STOP_WORDS,
  TRANSIENT_PATTERN,
} from "./lexicon.ts";

const WEIGHTED_PATTERNS: readonly [pattern: RegExp, weight: number][] = [
  [PERSISTENCE_PATTERN, 4],
  [PROHIBITION_PATTERN, 3],
  [CHANGE_PATTERN, 4],
  [REQUIREMENT_PATTERN, 2],
  [PREFERENCE_PATTERN, 1],
  [REVISION_PATTERN, 1],
  [BACKGROUND_PATTERN, 1],
];
/** The minimum score of text that is not English, for which the absence of a listed word is no evidence. */
const NON_ENGLISH_SCORE = 3;
const EMPHASIS_PATTERN = new RegExp(`(?<![A-Za-z])${EMPHASIS_LABEL_SOURCE}|${RULES_TAG_SOURCE}`);
const EMPHASIS_SCORE = 6;
const MAX_STEP_WORD_COUNT = 10;

let lastSplit: { text: string; words: readonly string[] } = { text: "", words: [] };

export function splitWords(text: string): readonly string[] {
  // The analysis of a message splits the same text several times.
  if (text !== lastSplit.text) lastSplit = { text, words: foldText(text).match(/[\p{L}\p{M}\p{N}]+/gu) ?? [] };
  return lastSplit.words;
}

/** Returns true if `text` only approves or orders a routine step, such as "yes" or "commit and push". */
export function isStepOrder(text: string): boolean {
  const words = splitWords(text.replace(/^\/[\w:-]+(?!\S)|https?:\/\/\S+|^@\S+$/g, ""));
  // "no tests" is a prohibition, whereas "no, continue" is a step order.
  if (/^(?:no|stop) (?!thank)/i.test(text) || words.length > MAX_STEP_WORD_COUNT) return false;
  if (words.every((word) => STEP_WORDS.has(word) || MISSPELLED_STEP_WORDS.has(word) || /^\d+$/.test(word))) return true;
  const foldedText = foldText(text);
  const isOneSentence = !/[.!;:\n]\s+\S/.test(text);
  return (
    isOneSentence &&
    STEP_PATTERN.test(foldedText) &&
    !MANNER_PATTERN.test(foldedText) &&
    scoreCues(text, foldedText) === 0
  );
}

/** Scores how likely `text` is to matter after the present step. It is 0 without evidence, and above -1 always. */
export function scoreSalience(text: string): number {
  const foldedText = foldText(text);
  const score = scoreCues(text, foldedText);
  const isInquiry = /^(?:what|why|how|where|which|is|are|did|does)\b[^.\n]*\?$/.test(foldedText);
  const isTransient = isInquiry || (TRANSIENT_PATTERN.test(foldedText) && score < 2);
  return isTransient ? (score - 1) / 2 : score;
}

function scoreCues(text: string, foldedText: string): number {
  let score = EMPHASIS_PATTERN.test(text) ? EMPHASIS_SCORE : 0;
  for (const [pattern, weight] of WEIGHTED_PATTERNS) if (pattern.test(foldedText)) score += weight;
  return isNonEnglish(text) ? Math.max(score, NON_ENGLISH_SCORE) : score;
}

function isNonEnglish(text: string): boolean {
  if (/(?![a-z])\p{L}/iu.test(text)) return true;
  const words = splitWords(text);
  return (
    words.length >= 5 &&
    !words.some((word) => STOP_WORDS.has(word) || STEP_WORDS.has(word) || /^(?:to|is|of)$/.test(word))
  );
}
