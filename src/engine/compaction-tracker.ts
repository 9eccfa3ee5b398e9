import type { BoundaryEvent, CompactionEvent, SummaryEvent } from "../events.ts";

/** A compaction that the harness has announced and that has not replaced the context yet. */
export interface PendingCompaction {
  trigger: "auto" | "manual";
  summary?: string;
}

/** Both records are keyed by subagent id. The key of the main thread is the empty string. */
export interface CompactionTrackerState {
  pendingCompactions: Record<string, PendingCompaction>;
  /** The time at which each context was replaced, in epoch milliseconds. */
  replacementTimes: Record<string, number>;
}

/** The fields that every `AgentEvent` has. `agent` is undefined on the main thread. */
export type EventMetadata = Pick<CompactionEvent, "time" | "agent">;

/** The fields of a compaction that a hook payload can supply. */
export type CompactionDetails = Partial<Pick<CompactionEvent, "trigger" | "summary" | "retained">>;

/** Context replacements of one thread within this interval are duplicates, unless the thread was reset between them. */
const DEDUPLICATION_WINDOW_MS = 60_000;
const MAIN_THREAD_KEY = "";

/**
 * Converts the hooks that a harness runs around a compaction into engine events, separately for each thread. Harnesses
 * run different subsets of these hooks in different orders, so several hooks can report the same compaction.
 * The tracker is synchronous and performs no I/O, and `toJSON` returns its complete state.
 */
export class CompactionTracker {
  readonly #pendingCompactions: Map<string, PendingCompaction>;
  readonly #replacementTimes: Map<string, number>;

  constructor(state?: CompactionTrackerState) {
    this.#pendingCompactions = new Map(Object.entries(state?.pendingCompactions ?? {}));
    this.#replacementTimes = new Map(Object.entries(state?.replacementTimes ?? {}));
  }

  /** Returns true if any thread has a compaction that was started or recorded, and not yet completed or reset. */
  hasOpenCompaction(): boolean {
    return this.#pendingCompactions.size > 0 || this.#replacementTimes.size > 0;
  }

  /** Returns true if the main thread has a pending compaction and no subagent has, so that a summary must be its own. */
  isOnlyMainThreadPending(): boolean {
    return this.#pendingCompactions.size === 1 && this.#pendingCompactions.has(MAIN_THREAD_KEY);
  }

  /** Records that the harness is about to compact the context of `agent`. */
  startCompaction(agent: string | undefined, trigger: PendingCompaction["trigger"]): void {
    this.clearReplacementTime(agent);
    this.#pendingCompactions.set(agent ?? MAIN_THREAD_KEY, { trigger });
  }

  /**
   * Attaches `summary` to the pending compaction. The summarizer's hook does not identify the compacted thread, so
   * `summary` is ignored unless exactly one compaction is pending.
   */
  recordSummary(summary: string): void {
    if (this.#pendingCompactions.size !== 1) return;
    for (const [threadKey, compaction] of this.#pendingCompactions) {
      this.#pendingCompactions.set(threadKey, { ...compaction, summary });
    }
  }

  /**
   * Records that the context of `metadata.agent` was replaced. Returns the `compaction` event, or undefined if an
   * earlier hook already reported this compaction. `details.trigger` overrides the trigger of the pending compaction.
   */
  recordReplacement(metadata: EventMetadata, details: CompactionDetails): CompactionEvent | undefined {
    const threadKey = metadata.agent ?? MAIN_THREAD_KEY;
    const trigger = this.#pendingCompactions.get(threadKey)?.trigger ?? "auto";
    this.#pendingCompactions.delete(threadKey);
    if (metadata.time - (this.#replacementTimes.get(threadKey) ?? 0) < DEDUPLICATION_WINDOW_MS) return undefined;
    this.#replacementTimes.set(threadKey, metadata.time);
    return { type: "compaction", ...metadata, trigger, hidden: details.summary === undefined, ...details };
  }

  /**
   * Records a replacement with the summary of the pending compaction. The caller sends `startEvent`, then the pin, then
   * `endEvent`. `endEvent` is undefined if a new compaction has no summary yet, so that it stays open for one.
   */
  recordNewContext(metadata: EventMetadata): { startEvent?: CompactionEvent; endEvent?: BoundaryEvent } {
    const summary = this.#pendingCompactions.get(metadata.agent ?? MAIN_THREAD_KEY)?.summary;
    const startEvent = this.recordReplacement(metadata, { summary });
    return { startEvent, endEvent: startEvent?.hidden ? undefined : { type: "compaction_end", ...metadata } };
  }

  /** Resets the thread and returns the events that close its compaction, including `summary` if it is defined. */
  completeCompaction(metadata: EventMetadata, summary: string | undefined): (SummaryEvent | BoundaryEvent)[] {
    this.resetThread(metadata.agent);
    const endEvent: BoundaryEvent = { type: "compaction_end", ...metadata };
    return summary === undefined ? [endEvent] : [{ type: "summary", ...metadata, text: summary }, endEvent];
  }

  /** Records a replacement that was reported by another source, so that a hook for it is treated as a duplicate. */
  setReplacementTime({ agent, time }: EventMetadata): void {
    this.#replacementTimes.set(agent ?? MAIN_THREAD_KEY, time);
  }

  /** Ends deduplication for `agent`, so that its next context replacement is a new compaction. */
  clearReplacementTime(agent: string | undefined): void {
    this.#replacementTimes.delete(agent ?? MAIN_THREAD_KEY);
  }

  /** Discards the pending compaction and the replacement time of `agent`. */
  resetThread(agent: string | undefined): void {
    this.clearReplacementTime(agent);
    this.#pendingCompactions.delete(agent ?? MAIN_THREAD_KEY);
  }

  toJSON(): CompactionTrackerState {
    return {
      pendingCompactions: Object.fromEntries(this.#pendingCompactions),
      replacementTimes: Object.fromEntries(this.#replacementTimes),
    };
  }
}
