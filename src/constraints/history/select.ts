import type { Rule } from "../../events.ts";
import { CHARACTERS_PER_TOKEN } from "../../tokens.ts";
import { formatHistoryEntry } from "../pin-marker.ts";
import { type Candidate, createCandidates, type HistoryMessage } from "./candidates.ts";
import { extractFeatures, findRevisions, isLikelyRevision, type MessageFeatures } from "./revisions.ts";

export type { HistoryMessage };

/** Older messages are ignored, which bounds the time and memory of a selection. */
export const MAX_HISTORY_MESSAGE_COUNT = 2000;

/** The part of a selection's input that an integration supplies. */
export interface HistorySource extends Pick<HistoryOptions, "context" | "hasUnreadMessages"> {
  messages: readonly HistoryMessage[];
}

export interface HistoryOptions {
  /** The budget for the entries, including their list markers. */
  maxTokens: number;
  /** The texts of the new context, such as its summary. A message that one of them quotes is not selected. */
  context?: readonly string[];
  /** True if the latest messages are missing. A temporary restriction, which they may have ended, is then left out. */
  hasUnreadMessages?: boolean;
  /** All rules of the conversation, whatever their status. Their text is never quoted as history. */
  rules?: readonly Rule[];
  /** The rules that the same pin restores. The messages that change them are selected first. */
  pinnedRules?: readonly Rule[];
}

export interface HistorySelection {
  /** The excerpts to quote, oldest first. */
  entries: HistoryMessage[];
  /** The `pinnedRules` that must not be restored, because a later message changes them and does not fit. */
  withheldRules: Rule[];
}

/** Only this many of the highest-ranked messages are tried, because each trial scans all later messages. */
const MAX_TRIAL_COUNT = 200;

/**
 * Selects the messages to quote after a compaction. `messages` must be in chronological order and include those that are
 * still in the context. A message is selected together with the later messages that may change it, or not at all.
 */
export function selectHistory(messages: readonly HistoryMessage[], options: HistoryOptions): HistorySelection {
  if (options.maxTokens <= 0) return { entries: [], withheldRules: [] };
  const candidates = createCandidates(
    messages.slice(-MAX_HISTORY_MESSAGE_COUNT),
    options.context ?? [],
    options.rules ?? [],
  );
  const features = candidates.map((candidate) => candidate.features);
  const selectedTexts = new Map<Candidate, string>();
  let remainingLength = options.maxTokens * CHARACTERS_PER_TOKEN;
  const getLength = ({ turn, ruleTurn = turn }: Candidate, text: string): number =>
    formatHistoryEntry(ruleTurn, text).length + 1;
  const isEligible = ({ text, isInContext, features: { isStep, isHold } }: Candidate): boolean =>
    text !== "" && !isInContext && !isStep && !(isHold && options.hasUnreadMessages);

  /**
   * Selects `first`, the revisions of `source` from `startIndex` onward and, transitively, their likely revisions.
   * Returns false and selects nothing if they do not fit or one of them cannot be quoted.
   */
  const trySelectGroup = (
    source: MessageFeatures,
    startIndex: number,
    first?: Candidate,
    isLikelyOnly = false,
  ): boolean => {
    const group = new Set(first && !selectedTexts.has(first) ? [first] : []);
    let length = first && group.size > 0 ? getLength(first, first.shortText) : 0;
    const queue = [{ source, startIndex }];
    for (const [depth, current] of queue.entries()) {
      const laterCandidates = candidates.slice(current.startIndex);
      if (
        laterCandidates.some(
          ({ secretFeatures, isRetained }) =>
            secretFeatures && !isRetained && isLikelyRevision(current.source, secretFeatures),
        )
      )
        return false;
      for (const { index, isLikely } of findRevisions(current.source, features.slice(current.startIndex))) {
        const later = laterCandidates[index];
        if (!later?.text || later.isRetained || selectedTexts.has(later) || group.has(later)) continue;
        // A summary does not show the order of two messages, so a likely revision is quoted even if the summary has it.
        if (!isLikely && (!isEligible(later) || isLikelyOnly || depth > 0)) continue;
        group.add(later);
        length += getLength(later, later.shortText);
        queue.push({ source: later.features, startIndex: current.startIndex + index + 1 });
      }
      if (length > remainingLength) return false;
    }
    for (const candidate of group) selectedTexts.set(candidate, candidate.shortText);
    remainingLength -= length;
    return true;
  };

  const ruleSources = (options.pinnedRules ?? [])
    .filter(({ origin }) => origin === "user")
    .slice(-MAX_TRIAL_COUNT)
    .map((rule) => ({
      rule,
      source: extractFeatures(rule.text),
      startIndex: candidates.findLastIndex(({ turn }) => turn <= (rule.turn ?? 0)) + 1,
    }));
  const withheldRules = ruleSources
    .filter(({ source, startIndex }) => !trySelectGroup(source, startIndex, undefined, true))
    .map(({ rule }) => rule);
  for (const { rule, source, startIndex } of ruleSources)
    if (!withheldRules.includes(rule)) trySelectGroup(source, startIndex);

  const rankedCandidates = candidates
    .map((candidate, index) => ({ candidate, index, rank: computeRank(candidate, index / candidates.length) }))
    .filter(({ candidate }) => isEligible(candidate))
    .sort((a, b) => b.rank - a.rank)
    .slice(0, MAX_TRIAL_COUNT);
  const expandText = (candidate: Candidate): void => {
    const text = selectedTexts.get(candidate);
    const additionalLength = text ? getLength(candidate, candidate.text) - getLength(candidate, text) : Infinity;
    if (additionalLength > remainingLength) return;
    selectedTexts.set(candidate, candidate.text);
    remainingLength -= additionalLength;
  };
  // The full texts of the other messages have priority over transient messages, whose salience is negative.
  const { lasting = [], transient = [] } = Object.groupBy(rankedCandidates, ({ candidate }) =>
    candidate.features.salience >= 0 ? "lasting" : "transient",
  );
  for (const group of [lasting, transient]) {
    for (const { candidate, index } of group) {
      if (!selectedTexts.has(candidate) && getLength(candidate, candidate.shortText) <= remainingLength)
        trySelectGroup(candidate.features, index + 1, candidate);
      if (candidate.features.isPersistent) expandText(candidate);
    }
    for (const candidate of selectedTexts.keys()) expandText(candidate);
  }
  const entries = candidates.flatMap((candidate) => {
    const text = selectedTexts.get(candidate);
    return text ? { turn: candidate.turn, ruleTurn: candidate.ruleTurn, text } : [];
  });
  return { entries, withheldRules };
}

/** Ranks by salience per unit of length. `recency` is from 0 to 1, and mostly orders messages of equal salience. */
function computeRank({ shortText, features }: Candidate, recency: number): number {
  return (1 + features.salience + recency / 2) / Math.sqrt(Math.max(shortText.length, 80));
}
