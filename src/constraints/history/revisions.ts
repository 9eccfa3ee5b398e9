/** Finds the later messages that may change an instruction. A false link costs only tokens, so recall has priority. */
import { foldText } from "../text/normalize.ts";
import {
  APPROVAL_PATTERN,
  CHANGE_PATTERN,
  HOLD_PATTERN,
  PERSISTENCE_PATTERN,
  PROHIBITION_PATTERN,
  REVISION_PATTERN,
  SETTING_PATTERNS,
  STOP_WORDS,
} from "./lexicon.ts";
import { isStepOrder, scoreSalience, splitWords } from "./salience.ts";

export interface MessageFeatures {
  /** The stems of the content words, and the character bigrams of scripts that have no word separators. */
  topics: Set<string>;
  /** The first match of each of `SETTING_PATTERNS`. */
  settings: (string | undefined)[];
  salience: number;
  wordCount: number;
  isStep: boolean;
  isQuestion: boolean;
  isPersistent: boolean;
  isProhibition: boolean;
  isHold: boolean;
  isApproval: boolean;
  isRevision: boolean;
  isChange: boolean;
}

export interface RevisionLink {
  /** The index of the later message. */
  index: number;
  /** True if the wording indicates a change. Otherwise a change merely cannot be excluded. */
  isLikely: boolean;
}

const STEM_LENGTH = 5;
const MAX_FRAGMENT_WORD_COUNT = 3;
const MAX_SHORT_WORD_COUNT = 12;
const MAX_LONG_WORD_COUNT = 30;
/**
 * Limits the links for which `isLikely` is false, so that an old instruction fits the token budget in a long session.
 */
const MAX_POSSIBLE_LINK_COUNT = 3;

export function extractFeatures(text: string): MessageFeatures {
  const foldedText = foldText(text);
  const words = splitWords(text);
  const isPersistent = PERSISTENCE_PATTERN.test(foldedText);
  const isChange = CHANGE_PATTERN.test(foldedText);
  return {
    topics: new Set(words.flatMap(getTopicKeys)),
    settings: SETTING_PATTERNS.map((pattern) => pattern.exec(foldedText)?.[0]),
    salience: scoreSalience(text),
    wordCount: Math.max(words.length, Math.floor(text.length / 8)),
    isStep: isStepOrder(text),
    isQuestion: /^(?!(?:can|could|would) )[^.!]*[?？]$/.test(foldedText),
    isPersistent,
    isProhibition: PROHIBITION_PATTERN.test(foldedText),
    isHold: !isPersistent && HOLD_PATTERN.test(foldedText),
    isApproval: APPROVAL_PATTERN.test(foldedText),
    isRevision: isChange || REVISION_PATTERN.test(foldedText),
    isChange,
  };
}

function getTopicKeys(word: string): string[] {
  if (/[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]/.test(word))
    return Array.from({ length: word.length - 1 }, (_, index) => word.slice(index, index + 2));
  if (word.length < 3 || STOP_WORDS.has(word)) return [];
  return [word.replace(/(?<=...)(?:ing|ed|es|e|s)$/, "").slice(0, STEM_LENGTH)];
}

function countSharedTopics(first: MessageFeatures, second: MessageFeatures): number {
  let count = 0;
  for (const topic of first.topics) if (second.topics.has(topic)) count++;
  return count;
}

function changesSetting(earlier: MessageFeatures, later: MessageFeatures): boolean {
  if (!later.isRevision && (later.salience < 0 || later.wordCount > MAX_LONG_WORD_COUNT)) return false;
  return later.settings.some((value, index) => value && value !== (earlier.settings[index] ?? value));
}

/** Returns true if the wording of `later` indicates that it changes `earlier`. */
export function isLikelyRevision(earlier: MessageFeatures, later: MessageFeatures): boolean {
  if (changesSetting(earlier, later)) return true;
  const sharedCount = countSharedTopics(earlier, later);
  if (sharedCount === 0 || later.isQuestion) return false;
  if (later.isRevision && (sharedCount > 2 || later.topics.size <= 6 * sharedCount)) return true;
  // An order for one step ends "don't commit", but not "never commit" or "don't commit generated files".
  if (earlier.isProhibition === later.isProhibition || earlier.isPersistent) return false;
  return earlier.isHold ? later.wordCount <= MAX_SHORT_WORD_COUNT : sharedCount > earlier.topics.size / 2;
}

/** Returns links to the `laterMessages` that may change `earlier`. The first of them directly follows `earlier`. */
export function findRevisions(earlier: MessageFeatures, laterMessages: readonly MessageFeatures[]): RevisionLink[] {
  if (earlier.isStep) return [];
  const explicitLinks: RevisionLink[] = [];
  const implicitLinks: RevisionLink[] = [];
  const possibleLinks: (RevisionLink & { weight: number })[] = [];
  let isAwaitingApproval = earlier.isHold;
  for (const [offset, later] of laterMessages.entries()) {
    const link = { index: offset, isLikely: true };
    const isShort = later.wordCount <= MAX_SHORT_WORD_COUNT;
    const endsHold = isAwaitingApproval && later.isApproval && !later.isQuestion;
    // A bare "ok" can answer an unrelated question, so the search continues to the first specific approval.
    if (endsHold && later.wordCount > 1) isAwaitingApproval = false;
    if (
      endsHold ||
      isLikelyRevision(earlier, later) ||
      (offset === 0 && (earlier.isHold || (later.isRevision && isShort)))
    ) {
      (endsHold || later.isRevision ? explicitLinks : implicitLinks).push(link);
      continue;
    }
    if (later.isStep || later.isQuestion) continue;
    const overlap = countSharedTopics(earlier, later) / (Math.min(earlier.topics.size, later.topics.size) || 1);
    const weight =
      (overlap >= 0.3 ? 1 + overlap : 0) +
      Number(isShort && offset === 0 && later.salience >= 0) +
      Number(later.wordCount <= MAX_FRAGMENT_WORD_COUNT) +
      2 * Number(isShort && later.isRevision) +
      3 * Number(later.isChange && later.wordCount <= MAX_LONG_WORD_COUNT);
    if (weight > 0) possibleLinks.push({ ...link, isLikely: false, weight });
  }
  return [
    ...explicitLinks,
    // Of many messages that contradict an instruction, the first shows the change and the last the current state.
    ...implicitLinks.filter((_, index) => index === 0 || index === implicitLinks.length - 1),
    ...possibleLinks.sort((a, b) => b.weight - a.weight).slice(0, MAX_POSSIBLE_LINK_COUNT),
  ];
}
