import { findVerbatimRules } from "../../constraints/survival/evaluate.ts";
import type { Rule } from "../../events.ts";
import type { HistoryDiff } from "./diff.ts";
import { isModelOutput, isSamePart, type Part } from "./parts.ts";

/**
 * Returns true if a rule in this part counts as present in the context. Rule text that the model or a tool repeats has
 * no authority, so it does not count.
 */
function canContainRules({ kind, cut }: Part): boolean {
  return !cut && (kind === "system" || kind === "user" || kind === "summary" || kind === "checkpoint");
}

export function mayContainRules(part: Part): boolean {
  return part.rules !== undefined || canContainRules(part);
}

function getContainedRuleTexts(parts: readonly Part[]): string[] {
  return parts.flatMap(({ rules, cut }) => (cut ? [] : (rules ?? [])));
}

/**
 * Returns the `rules` that are in neither `parts` nor `pinnedTexts`. Matches are cached in `part.rules`, so that
 * each text search runs once.
 */
export function findLostRules(rules: readonly Rule[], parts: readonly Part[], pinnedTexts: Iterable<string>): Rule[] {
  if (rules.length === 0) return [];
  const presentTexts = new Set([...pinnedTexts, ...getContainedRuleTexts(parts)]);
  let missingRules = rules.filter(({ text }) => !presentTexts.has(text));
  for (const part of parts) {
    if (missingRules.length === 0) break;
    const matchedRules = canContainRules(part) ? findVerbatimRules(missingRules, part.text ?? "") : [];
    if (matchedRules.length === 0) continue;
    part.rules = [...(part.rules ?? []), ...matchedRules.map(({ text }) => text)];
    missingRules = missingRules.filter((rule) => !matchedRules.includes(rule));
  }
  return missingRules;
}

/**
 * Returns the texts that remain in the context. `part.rules` is included, because a rule's text can differ from its
 * message, as for a list item under "Never:".
 */
export function getRetainedTexts(parts: readonly Part[]): string[] {
  return [
    ...getContainedRuleTexts(parts),
    ...parts.flatMap((part) => (canContainRules(part) && part.text ? part.text : [])),
  ];
}

export function getResultCallIds(parts: readonly Part[]): string[] {
  return parts.flatMap(({ kind, id, cut }) => (kind === "result" && id !== undefined && !cut ? id : []));
}

/**
 * Gives a retained user message the turn of a later, removed one with the same text. The diff cannot tell which of the
 * two remains, and assuming the earlier one would put restored text after a message that followed it.
 */
export function updateRepeatedTurns({ parts, removed }: HistoryDiff): void {
  const removedByLength = Map.groupBy(
    removed.filter(({ kind }) => kind === "user"),
    ({ length }) => length,
  );
  if (removedByLength.size === 0) return;
  for (const part of parts) {
    if (part.kind !== "user" || part.turn === undefined) continue;
    const { turn = 0 } = removedByLength.get(part.length)?.findLast((candidate) => isSamePart(candidate, part)) ?? {};
    part.turn = Math.max(part.turn, turn);
  }
}

const MAX_COMPARED_TEXT_LENGTH = 2000;

function getUserWords(parts: readonly Part[]): Set<string> {
  const text = parts.flatMap((part) =>
    part.kind === "user" ? (part.text ?? "").slice(0, MAX_COMPARED_TEXT_LENGTH) : [],
  );
  return new Set(
    text
      .join(" ")
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu),
  );
}

function isEditedVersion(edited: readonly Part[], original: readonly Part[]): boolean {
  const [editedWords, originalWords] = [getUserWords(edited), getUserWords(original)];
  return editedWords.intersection(originalWords).size * 2 > Math.min(editedWords.size, originalWords.size);
}

/**
 * Returns true if the user edited or undid the last user message: only that message and the parts after it were
 * removed. A sliding window can produce a similar diff, and misclassifying it would revoke a rule, so every ambiguous
 * case returns false.
 */
export function isEditOrUndo(
  { parts, commonPrefixLength, added, removed }: HistoryDiff,
  lastReply: string | undefined,
): boolean {
  const lastCommonPart = parts[commonPrefixLength - 1];
  const firstReplyIndex = removed.findIndex(({ kind }) => kind !== "user");
  return (
    lastCommonPart !== undefined &&
    isModelOutput(lastCommonPart) &&
    lastCommonPart.text !== lastReply &&
    parts.slice(0, commonPrefixLength).some(({ kind }) => kind === "user") &&
    removed[0]?.kind === "user" &&
    added.length === parts.length - commonPrefixLength &&
    added.every(({ kind }) => kind === "user") &&
    (firstReplyIndex < 0 || removed.findLastIndex(({ kind }) => kind === "user") < firstReplyIndex) &&
    (added.length === 0 || isEditedVersion(added, removed))
  );
}

/**
 * Returns true if the model was called again after the last checkpoint in `parts`, which means that the compaction has
 * already been reported.
 */
export function hasReportedCheckpoint(parts: readonly Part[]): boolean {
  const laterParts = parts.slice(parts.findLastIndex(({ kind }) => kind === "checkpoint") + 1);
  const firstInputIndex = laterParts.findIndex((part) => !isModelOutput(part));
  return firstInputIndex >= 0 && laterParts.findLastIndex(isModelOutput) > firstInputIndex;
}

/**
 * Returns the `source` of each system message that the application removed deliberately. A system message that was
 * removed together with the next message counts as lost to a sliding window instead, unless `hasNewInstructions` is
 * true.
 */
export function getRemovedSources(
  previousParts: readonly Part[],
  removed: readonly Part[],
  hasNewInstructions: boolean,
): string[] {
  if (!removed.some(({ kind }) => kind === "system")) return [];
  const removedSet = new Set(removed);
  const sources: string[] = [];
  let isNextPartRemoved = false;
  for (const part of previousParts.toReversed()) {
    if (part.kind !== "system") isNextPartRemoved = removedSet.has(part);
    else if (part.source !== undefined && removedSet.has(part) && (hasNewInstructions || !isNextPartRemoved))
      sources.push(part.source);
  }
  return sources;
}
