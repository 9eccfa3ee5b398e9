import { createExcerpt } from "../constraints/history/excerpt.ts";
import { type HistoryMessage, type HistorySource, MAX_HISTORY_MESSAGE_COUNT } from "../constraints/history/select.ts";
import { measurePinHistory } from "../constraints/pin-marker.ts";
import type { AgentEvent } from "../events.ts";
import { followTranscript, type TranscriptCursor } from "./transcript.ts";

/** Collects excerpts of the operator's messages from the main thread of a transcript. It stores nothing on disk. */
export class HistoryReader {
  cursor: TranscriptCursor | undefined;
  readonly #harness: string;
  readonly #getAuthoredText: (text: string) => string;
  #messages: HistoryMessage[] = [];
  /** The number of prompts on the current branch, which gives each message a distinct position. */
  #turn = 0;
  /** The engine's turn count, which omits dialog text and inherited prompts, and includes rewound prompts. */
  #operatorTurnCount = 0;
  /** The last compaction. `turn` is that of the last message before it. */
  #compaction: { turn: number; context: string[]; hasHistory: boolean } | undefined;

  constructor(harness: string, getAuthoredText = (text: string): string => text) {
    this.#harness = harness;
    this.#getAuthoredText = getAuthoredText;
  }

  /** Reads the records that were appended to `file` since the previous call. */
  readNewRecords(file: string): void {
    this.cursor = followTranscript(file, this.#harness, this.cursor, (event) => this.#handleEvent(event), {
      idle: true,
    });
  }

  /** Returns all messages, for a compaction that the transcript does not contain yet. */
  getMessages(): readonly HistoryMessage[] {
    return this.#messages;
  }

  /** Returns the history for the last compaction, or undefined if there is none or a pin has restored its history. */
  getCompactedHistory(): HistorySource | undefined {
    const compaction = this.#compaction;
    if (!compaction || compaction.hasHistory) return undefined;
    return {
      messages: this.#messages.map((message) => ({ ...message, isQuoted: message.turn > compaction.turn })),
      context: compaction.context,
    };
  }

  #handleEvent(event: AgentEvent): void {
    if (event.agent !== undefined) return;
    switch (event.type) {
      case "prompt":
        if (!event.inherited && !event.inDialog) this.#operatorTurnCount++;
        // The copy releases the transcript chunk, which a substring would keep in memory.
        this.#messages.push({
          turn: ++this.#turn,
          ruleTurn: this.#operatorTurnCount,
          text: structuredClone(createExcerpt(this.#getAuthoredText(event.text))),
        });
        if (this.#messages.length > MAX_HISTORY_MESSAGE_COUNT) this.#messages.shift();
        break;
      case "rewind":
        this.#turn = Math.max(this.#turn - event.promptCount, 0);
        this.#messages = this.#messages.filter(({ turn }) => turn <= this.#turn);
        if (this.#compaction) this.#compaction.turn = Math.min(this.#compaction.turn, this.#turn);
        break;
      case "compaction":
        this.#compaction = {
          turn: this.#turn,
          context: [event.summary ?? "", ...(event.retained ?? [])],
          hasHistory: false,
        };
        break;
      case "summary":
        this.#compaction?.context.push(event.text);
        break;
      case "context":
        if (this.#compaction) this.#compaction.hasHistory ||= measurePinHistory(event.text).count > 0;
    }
  }
}
