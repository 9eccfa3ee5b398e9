import { getPreviousIndex, type HistoryDiff } from "./diff.ts";
import { isModelOutput, type Part } from "./parts.ts";
import { hasSummaryPrefix, isNarrativeText, matchesAuxiliaryReply } from "./summary-patterns.ts";

/** Replacement text below this length is a placeholder, such as "[12 messages removed]", and not a summary. */
const MIN_SUMMARY_LENGTH = 32;
const THIRD_PERSON_USER_PREFIX = /^\W{0,9}(?:the )?user /i;

export interface SummarySignals {
  /** The reply texts of the latest auxiliary calls. */
  auxiliaryReplies: readonly string[];
  /** The text of the model's last reply in this thread. */
  lastReply: string | undefined;
  /** True if tool calls are pending, so that a new user message is not expected. */
  hasPendingCalls: boolean;
  /** True if the request may have a user message and its reply that no earlier request had. */
  hasUnseenTurn: boolean;
}

/** Returns the added parts that replace removed history, each classified as a summary or a placeholder. */
export function findReplacementParts(
  diff: HistoryDiff,
  previousParts: readonly Part[],
  signals: SummarySignals,
): Map<Part, "summary" | "placeholder"> {
  const { parts, commonPrefixLength, added, removed } = diff;
  const replacements = new Map<Part, "summary" | "placeholder">();
  const removedSet = new Set(removed);
  const hasRemovedHistory = removed.some(({ kind }) => kind !== "system");
  const isToolLoopInterrupted =
    hasRemovedHistory && signals.hasPendingCalls && !added.some(({ kind }) => kind === "result");
  const hasRemovedReplies =
    isToolLoopInterrupted || removed.some((part) => isModelOutput(part) || part.kind === "result");
  let firstReplyIndex = commonPrefixLength;
  while (firstReplyIndex < parts.length && !isModelOutput(parts[firstReplyIndex] as Part)) firstReplyIndex++;

  let nextPreviousIndex = previousParts.length;
  let hasLaterInput = false;
  for (let position = parts.length - 1; position >= commonPrefixLength; position--) {
    const part = parts[position] as Part;
    const { kind, text = "" } = part;
    const previousIndex = getPreviousIndex(diff, position);
    if (previousIndex >= 0) {
      if (kind !== "system") nextPreviousIndex = previousIndex;
      continue;
    }
    const precedesReplies = position <= firstReplyIndex;
    if (kind === "summary") replacements.set(part, "summary");
    else if (kind === "system" && hasRemovedHistory && removedSet.has(previousParts[nextPreviousIndex - 1] as Part)) {
      // A system message that replaces instructions is a new version of them, and the one at index 0 is the system
      // prompt. Neither is classified as a summary by position.
      const isAdditionalMessage = precedesReplies && !removed.some(({ source }) => source !== undefined);
      const hasSummaryPosition = hasRemovedReplies && position > 0 && text.length >= MIN_SUMMARY_LENGTH;
      if (hasSummaryPrefix(text, true) || (isAdditionalMessage && (hasSummaryPosition || isNarrativeText(text))))
        replacements.set(part, "summary");
    } else if (kind === "user" || (kind === "assistant" && hasRemovedHistory && text !== signals.lastReply)) {
      const isInRemovedRange = removedSet.has(previousParts[nextPreviousIndex - 1] as Part);
      // A message that directly follows the last reply is the user's response to it, even if the window keeps nothing
      // else.
      const followsLastReply = signals.lastReply !== undefined && parts[position - 1]?.text === signals.lastReply;
      const hasSummaryHeading =
        (isInRemovedRange || precedesReplies) && hasSummaryPrefix(text, isInRemovedRange && !followsLastReply);
      if (hasSummaryHeading || (isInRemovedRange && matchesAuxiliaryReply(text, signals.auxiliaryReplies)))
        replacements.set(part, "summary");
      else if (
        isInRemovedRange &&
        (hasRemovedReplies || THIRD_PERSON_USER_PREFIX.test(text)) &&
        precedesReplies &&
        !isTruncatedCopy(part, removed)
      ) {
        // Only the position identifies this summary: a user appends messages at the end, and never while tool calls are
        // pending.
        const isBackfilled =
          nextPreviousIndex < previousParts.length ||
          (kind === "user" && !signals.hasUnseenTurn && (hasLaterInput || isToolLoopInterrupted));
        if (isBackfilled) replacements.set(part, text.length < MIN_SUMMARY_LENGTH ? "placeholder" : "summary");
      }
    }
    hasLaterInput ||= kind === "user" || kind === "result";
  }
  return replacements;
}

const SAMPLE_LENGTH = 80;
const MAX_COMPARED_PART_COUNT = 64;

/**
 * Returns a retained summary that appears to have been regenerated with identical text while the history after it was
 * removed. A sliding window produces the same diff, so the summary is returned only if the framework flags it, it
 * contains `newReply`, or no model output or tool result was retained.
 */
export function findRegeneratedSummary(
  { parts, removed }: HistoryDiff,
  previousParts: readonly Part[],
  newReply: string | undefined,
): Part | undefined {
  if (!removed.some((part) => isModelOutput(part) || part.kind === "result")) return undefined;
  const index = previousParts.findLastIndex(({ summary }) => summary);
  const summary = previousParts[index];
  if (!summary || removed.includes(summary) || !removed.includes(previousParts[index + 1] as Part)) return undefined;
  const hasNoReplies = !parts.some((part) => isModelOutput(part) || part.kind === "result");
  const containsNewReply = newReply !== undefined && summary.text?.includes(newReply) === true;
  return summary.kind === "summary" || containsNewReply || hasNoReplies ? summary : undefined;
}

/**
 * Returns true if the part is a shortened version of a part in `removed`, for example one that was truncated or stored
 * without its attached documents.
 */
export function isTruncatedCopy({ kind, text = "", length }: Part, removed: readonly Part[]): boolean {
  const sample = text.slice(0, SAMPLE_LENGTH);
  return (
    length >= MIN_SUMMARY_LENGTH / 2 &&
    removed
      .slice(-MAX_COMPARED_PART_COUNT)
      .some((part) => part.kind === kind && part.length > length && part.text?.includes(sample) === true)
  );
}
