import { PIN_START } from "../../constraints/pin-marker.ts";
import { insertUserText } from "../message-editing.ts";
import type { HistoryDiff } from "./diff.ts";
import type { PartReader } from "./part-reader.ts";
import { type Dialect, isModelOutput, type Part } from "./parts.ts";

/**
 * A pin or reminder that the guard inserts. The application does not store it, so it is inserted into every request
 * with the same text at the same position. `guard.save()` serializes it under these property names.
 */
export interface InjectedMessage {
  text: string;
  /** The number of parts that precede the message. It is undefined until a position is assigned. */
  at?: number;
  /** True if a part followed the message when its position was assigned. */
  leading?: boolean;
  /** Set for a pin: the texts of its active rules, and whether it includes the scope contract. */
  pin?: { rules: string[]; scope: boolean };
}

/**
 * Updates the position of each message so that it follows the same part as before. If that part was removed, a pin
 * loses its position and a reminder is dropped.
 */
export function repositionMessages(
  injectedMessages: readonly InjectedMessage[],
  { commonPrefixLength, previousIndexes, added }: HistoryDiff,
): InjectedMessage[] {
  return injectedMessages.flatMap((injected): InjectedMessage | [] => {
    // The application stored the injected message in its history, so it must not be inserted again.
    if (added.some(({ text }) => text === injected.text)) return [];
    if (injected.at === undefined || injected.at <= commonPrefixLength) return injected;
    const offset = previousIndexes.indexOf(injected.at - 1);
    if (offset >= 0) return { ...injected, at: commonPrefixLength + offset + 1 };
    return injected.pin ? { ...injected, at: undefined } : [];
  });
}

/**
 * Returns the last valid insertion position: the end of `parts`, but before a prefill, a tool call without a result, or
 * a trailing system message. Returns undefined if that position is inside a message or before a checkpoint.
 */
export function findLastInsertPosition(parts: readonly Part[], reader: PartReader): number | undefined {
  const isModelInput = (part: Part): boolean =>
    isModelOutput(part) ? part.summary === true : part.kind !== "system" && part.kind !== "passing";
  const inputEnd = parts.findLastIndex(isModelInput) + 1;
  const position = inputEnd > 0 ? inputEnd : parts.some(isModelOutput) ? parts.findIndex(isModelOutput) : parts.length;
  return reader.isMessageBoundary(position) && !parts[position - 1]?.cut ? position : undefined;
}

/**
 * Returns the position at which the user message of `turn` was removed: after the retained messages of earlier turns,
 * and otherwise after the system prompt.
 */
export function findRemovalPosition(turn: number, parts: readonly Part[], reader: PartReader): number {
  const isFromEarlierTurn = (part: Part | undefined): boolean => part?.turn !== undefined && part.turn < turn;
  let position = 0;
  // The last part is excluded, because it is the current request even if its text equals that of an old message.
  for (let index = 0; index < parts.length - 1; index++) {
    const part = parts[index] as Part;
    if (part.kind === "user" && !isFromEarlierTurn(part)) break;
    // Replies often have equal text, so their `turn` is trusted only directly after an earlier user message.
    const continuesTurn = position === index && isFromEarlierTurn(parts[index - 1]) && isFromEarlierTurn(part);
    if (part.kind === "user" || continuesTurn) position = index + 1;
  }
  return findValidPosition(position, parts, reader);
}

/** Returns the first position from `startPosition` that is inside no system prompt, message or tool exchange. */
export function findValidPosition(startPosition: number, parts: readonly Part[], reader: PartReader): number {
  const firstMessageIndex = parts.findIndex(({ kind }) => kind !== "system");
  let position = Math.max(startPosition, firstMessageIndex < 0 ? parts.length : firstMessageIndex);
  while (
    position < parts.length &&
    (!reader.isMessageBoundary(position) || parts[position]?.kind === "result" || parts[position - 1]?.kind === "call")
  )
    position++;
  return position;
}

/**
 * Returns `position`, unless it precedes the end of the server-side history, a checkpoint, or signed thinking that the
 * application has not invalidated. Then returns the position of the next user message or the last valid position, or
 * undefined if there is neither.
 */
export function findMutablePosition(
  position: number,
  { parts, commonPrefixLength }: HistoryDiff,
  reader: PartReader,
): number | undefined {
  const lastFixedIndex = parts.findLastIndex(
    ({ kind, cut }, index) => cut || kind === "checkpoint" || (kind === "thinking" && index < commonPrefixLength),
  );
  const minPosition = Math.max(lastFixedIndex + 1, reader.serverPartCount);
  if (position >= minPosition && position < parts.length) return position;
  const userIndex = parts.findIndex(
    ({ kind }, index) => index >= Math.max(minPosition, position) && kind === "user" && reader.isMessageBoundary(index),
  );
  if (userIndex >= 0) return userIndex;
  const lastPosition = findLastInsertPosition(parts, reader) ?? -1;
  return lastPosition >= minPosition ? lastPosition : undefined;
}

/** Returns true if an earlier request has added `message` to the server-side history of this request. */
export function isInServerHistory({ at, leading }: InjectedMessage, { serverPartCount }: PartReader): boolean {
  return at !== undefined && serverPartCount > 0 && (leading ? at < serverPartCount : at <= serverPartCount);
}

/** Returns true if `message` is in the server-side history, or if valid signed thinking follows it. */
export function isImmutableMessage(message: InjectedMessage, diff: HistoryDiff, reader: PartReader): boolean {
  const { at = Infinity } = message;
  return (
    isInServerHistory(message, reader) ||
    diff.parts.slice(at, diff.commonPrefixLength).some(({ kind }) => kind === "thinking")
  );
}

export function insertMessages<Message>(
  messages: readonly Message[],
  injectedMessages: readonly InjectedMessage[],
  reader: PartReader,
  dialect: Dialect<Message>,
): readonly Message[] {
  if (injectedMessages.length === 0) return messages;
  // Texts at one position are joined, because their order could otherwise depend on the message that they merge into.
  const messagesByPosition = Map.groupBy(
    injectedMessages.filter((message) => message.at !== undefined && !isInServerHistory(message, reader)),
    ({ at = 0 }) => at,
  );
  if (messagesByPosition.size === 0) return messages;
  const result = messages.slice();
  for (const [at, group] of [...messagesByPosition].sort(([a], [b]) => a - b)) {
    const text = group.map((message) => message.text).join("\n\n");
    const index = reader.getMessageIndex(at) + result.length - messages.length;
    insertUserText(result, index, text, dialect, { allowInToolResult: !text.includes(PIN_START) });
  }
  return result;
}
