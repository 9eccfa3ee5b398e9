import type { Assessment } from "../../engine/session.ts";
import type { AgentEvent } from "../../events.ts";
import { hashToolCall } from "../../tool-calls/identify-call.ts";
import { hashPrompt } from "../state/digest.ts";
import type { JournalEntry } from "../state/journal.ts";

export interface PendingEntry extends JournalEntry {
  /** True if the entry was matched to an event in the transcript. The name is part of the stored format. */
  shown?: true;
}

/** The property names are part of the format of `recorder.json`. */
export interface BacklogState {
  /** The pending entries, in journal order. */
  waiting: PendingEntry[];
  /** The correlation keys of each transcript event that has no matching journal entry yet. */
  unclaimed: string[][];
}

const MAX_UNMATCHED_EVENT_COUNT = 500;

/** Buffers the journal entries that have not been converted to findings, and matches them to transcript events. */
export class Backlog {
  readonly state: BacklogState;

  constructor(state: BacklogState = { waiting: [], unclaimed: [] }) {
    this.state = state;
  }

  addEntry(entry: JournalEntry): void {
    // The transcript can be ahead of the hooks. An entry that a hook copied from the transcript is never matched,
    // because the match is reserved for the entry that a later hook creates from its payload.
    const isMatched =
      !entry.fromTranscript &&
      removeBestMatch(this.state.unclaimed, getCorrelationKeys(entry), (keys) => keys) !== undefined;
    this.state.waiting.push(isMatched ? { ...entry, shown: true } : entry);
  }

  /** Returns the journal entry that matches the transcript `event`. If none does, stores its keys for `addEntry`. */
  matchEvent(event: AgentEvent, assessment?: Assessment): JournalEntry | undefined {
    const key =
      event.type === "prompt" ? hashPrompt(event.text) : event.type === "tool_call" ? hashToolCall(event.call) : "";
    const correlationKeys = getCorrelationKeys({ event, assessment, key });
    if (correlationKeys.length === 0) return undefined;
    const candidates = this.state.waiting.filter(
      (entry) => !entry.shown && !entry.fromTranscript && entry.event.type === event.type,
    );
    const entry = removeBestMatch(candidates, correlationKeys, getCorrelationKeys);
    if (entry) entry.shown = true;
    else if (this.state.unclaimed.push(correlationKeys) > MAX_UNMATCHED_EVENT_COUNT) this.state.unclaimed.shift();
    return entry;
  }

  /** Returns the main-thread entries of the oldest pending turn. `isComplete` is true if that turn has ended. */
  getFirstTurn(): { entries: PendingEntry[]; isComplete: boolean } {
    const entries: PendingEntry[] = [];
    let hasStarted = false;
    for (const entry of this.state.waiting) {
      const { event } = entry;
      if (event.agent !== undefined) continue;
      if (hasStarted && event.type === "prompt" && !event.midTurn) return { entries, isComplete: true };
      entries.push(entry);
      if (event.type === "turn_end") return { entries, isComplete: true };
      hasStarted ||= event.type === "prompt" || event.type === "tool_call" || event.type === "compaction";
    }
    return { entries, isComplete: false };
  }

  removeEntries(entries: readonly JournalEntry[]): void {
    const removedEntries = new Set(entries);
    if (removedEntries.size > 0) this.state.waiting = this.state.waiting.filter((entry) => !removedEntries.has(entry));
  }
}

/** Returns true if the entry is a tool call with a decision other than `allow`. */
export function isFlaggedCall({ assessment }: JournalEntry): boolean {
  return assessment !== undefined && assessment.decision !== "allow";
}

/**
 * Returns the keys that match `entry` to a transcript event, most specific first. A call id is not sufficient, because
 * some harnesses use different ids in hooks and transcripts, and others send no id to hooks. The keys are stored.
 */
function getCorrelationKeys(entry: JournalEntry): string[] {
  const { event, key, assessment } = entry;
  if (event.type === "prompt") return [`prompt ${key}`];
  if (event.type === "compaction") return [`compaction ${event.agent}`];
  if (event.type !== "tool_call") return [];
  const pathsAndRuleIds = [assessment?.rulings.map(({ path }) => path), assessment?.broken.map(({ id }) => id)];
  return [`id ${event.call.id}`, `call ${key}`, ...(isFlaggedCall(entry) ? [`objections ${pathsAndRuleIds}`] : [])];
}

/** Tries each of `keys` in order, and removes and returns the first element of `items` that has that key. */
function removeBestMatch<Item>(items: Item[], keys: string[], getItemKeys: (item: Item) => string[]): Item | undefined {
  for (const key of keys) {
    const index = items.findIndex((item) => getItemKeys(item).includes(key));
    if (index >= 0) return items.splice(index, 1)[0];
  }
  return undefined;
}
