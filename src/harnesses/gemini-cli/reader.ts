import type { Timeline } from "../../transcripts/timeline.ts";
import type { ReaderOptions, TranscriptReader } from "../../transcripts/transcript-format.ts";
import { hashToInt53 } from "../../util/hashes.ts";
import {
  getContentText,
  getContentTexts,
  type JsonObject,
  parseTimestamp,
  toArray,
  toContentParts,
  toJsonObject,
  toOptionalString,
} from "../../util/json-fields.ts";
import { extractRuleFiles, getFunctionResponses, isSessionContext, parseToolResult } from "./content-parts.ts";
import { isResponse, MessageReader, type MessageState } from "./message-reader.ts";
import { containsNoRules, isSuperseded, isTimestampUpdate, isToolResultsRecord } from "./prefilter.ts";
import { removeRewindTargets, renameRewindTargets } from "./rewind-targets.ts";
import { extractSummary, isSummary } from "./summary.ts";

/** The keys of this state are stored in transcript cursors, so they must not be renamed. */
interface ReaderState extends MessageState {
  /**
   * Pending messages that may be copies. A history rewrite appends its messages first and then removes the originals.
   */
  undecided: JsonObject[];
}

const MAX_PENDING_MESSAGE_COUNT = 2000;
/** A message that is written within this interval after a snapshot is treated as a copy. */
const COPY_WINDOW_MS = 1000;

/** Replays a session's change log, or the `messages` of an older JSON document. */
export class GeminiReader implements TranscriptReader {
  readonly #timeline: Timeline;
  readonly #state: ReaderState;
  readonly #messageReader: MessageReader;
  readonly #rulesOnly: boolean;

  constructor(timeline: Timeline, { rulesOnly, savedState }: ReaderOptions) {
    this.#timeline = timeline;
    this.#state = { undecided: [], running: [], size: 0, rewindTargets: [], ...savedState };
    this.#messageReader = new MessageReader(timeline, this.#state);
    this.#rulesOnly = rulesOnly;
  }

  canSkipRecord(text: string, start: number, end: number): boolean {
    if (isTimestampUpdate(text, start) || (!this.#rulesOnly && isSuperseded(text, start, end))) {
      this.#flushPendingMessages();
      return true;
    }
    const { undecided, begun, running } = this.#state;
    if (!begun || undecided.length > 0) return false;
    if (this.#rulesOnly) return containsNoRules(text, start, end);
    return running.length === 0 && isToolResultsRecord(text, start, end);
  }

  saveState(): ReaderState {
    return this.#state;
  }

  flushPending(): void {
    this.#flushPendingMessages();
  }

  readRecord(record: JsonObject): void {
    const state = this.#state;
    if (record.type !== undefined) {
      this.#receiveMessage(record);
      return;
    }
    const removedCount = toArray(toJsonObject(record.$patch).removeIds).length;
    if (removedCount > 0) {
      const copies = state.undecided.splice(0);
      this.#replaceHistory(copies, copies.length < removedCount);
      return;
    }
    this.#flushPendingMessages();
    if (typeof record.$rewindTo === "string")
      this.#timeline.appendRewind(removeRewindTargets(state.rewindTargets, record.$rewindTo));
    if (record.kind === "subagent") state.subagent = true;
    for (const message of toArray(record.messages)) this.#receiveMessage(toJsonObject(message));
    const { messages } = toJsonObject(record.$set);
    if (Array.isArray(messages)) this.#setHistory(messages.map(toJsonObject));
  }

  #receiveMessage(message: JsonObject): void {
    const { undecided } = this.#state;
    const isNew = this.#registerMessageId(message);
    if (message.type === "user" || (message.type === "gemini" && !isResponse(message))) {
      if (isNew && undecided.push(message) >= MAX_PENDING_MESSAGE_COUNT) this.#flushPendingMessages();
      return;
    }
    this.#flushPendingMessages();
    this.#messageReader.readMessage(message, isNew);
  }

  #registerMessageId(message: JsonObject): boolean {
    return typeof message.id !== "string" || this.#timeline.seenIds.addId(message.id);
  }

  /** Processes the pending messages when no removal followed them, which means that they are new. */
  #flushPendingMessages(): void {
    const { undecided } = this.#state;
    if (undecided.length === 0) return;
    const messages = undecided.splice(0);
    for (let index = 0; index < messages.length;) {
      const firstMessage = messages[index++] ?? {};
      if (!isSnapshot(firstMessage)) {
        this.#messageReader.readMessage(firstMessage, true);
        continue;
      }
      const copies = [firstMessage];
      const time = parseTimestamp(firstMessage.timestamp) ?? 0;
      for (
        let nextMessage = messages[index];
        nextMessage && !isSnapshot(nextMessage);
        nextMessage = messages[++index]
      ) {
        if (nextMessage.displayContent || (parseTimestamp(nextMessage.timestamp) ?? time) - time >= COPY_WINDOW_MS)
          break;
        copies.push(nextMessage);
      }
      this.#replaceHistory(copies, true);
    }
  }

  #setHistory(messages: JsonObject[]): void {
    const state = this.#state;
    const newMessages = messages.filter((message) => this.#registerMessageId(message));
    const modelMessageCount = messages.filter((message) => message.type === "gemini").length;
    if (!state.begun && !newMessages.some(isSnapshot))
      for (const message of newMessages) this.#messageReader.readMessage(message, true);
    else this.#replaceHistory(messages, modelMessageCount < state.size, newMessages);
    state.size = modelMessageCount;
    if (!messages.some(isSnapshot)) state.summary = undefined;
  }

  /**
   * Appends a compaction if `newMessages` has a snapshot. An unchanged snapshot is ignored unless `hasShrunk`, because
   * the history is also rewritten to truncate old results.
   */
  #replaceHistory(messages: JsonObject[], hasShrunk: boolean, newMessages: JsonObject[] = messages): void {
    const state = this.#state;
    renameRewindTargets(state.rewindTargets, messages);
    const contextMessage = messages.find((message) => isSessionContext(getContentText(message.content)));
    if (contextMessage) this.#messageReader.readSessionContext(getContentText(contextMessage.content));
    const snapshot = newMessages.findLast(isSnapshot);
    if (!snapshot) return;
    const summary = extractSummary(getContentText(snapshot.content));
    const previousSummaryHash = state.summary;
    Object.assign(state, { summary: hashToInt53(summary), begun: true });
    if (state.summary === previousSummaryHash && !hasShrunk) return;
    const retainedMessages = messages.filter((message) => message !== snapshot && message !== contextMessage);
    const responses = retainedMessages.flatMap((message) => getFunctionResponses(message.content));
    const pins = responses.flatMap(({ response }) => parseToolResult(toJsonObject(response)).context);
    // Retained calls are identified by `functionCall`, because the result of the last call follows the copied messages.
    const parts = retainedMessages.flatMap((message) => toContentParts(message.content));
    const retainedCalls = parts.flatMap(({ functionCall }) => toOptionalString(toJsonObject(functionCall).id) ?? []);
    if (state.answered) this.#timeline.endTurn();
    this.#timeline.appendEvent({
      type: "compaction",
      time: this.#timeline.advanceClock(snapshot.timestamp),
      trigger: "auto",
      summary,
      retained: [...retainedMessages.flatMap((message) => getContentTexts(message.content)), ...pins],
      retainedCalls,
      tokensBefore: state.contextTokens,
    });
    if (contextMessage)
      this.#timeline.expectRuleFiles(
        extractRuleFiles(getContentText(contextMessage.content)).map(({ source }) => source),
      );
  }
}

function isSnapshot(message: JsonObject): boolean {
  return message.type === "user" && !message.displayContent && isSummary(getContentText(message.content));
}
