import { type Outcome, Session, type SessionOptions, type SessionState } from "../../engine/session.ts";
import { SESSION_STATE_VERSION } from "../../engine/session-types.ts";
import type { AgentEvent } from "../../events.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { type HookIdentity, isRepeatedHook, MAX_RECENT_HOOK_COUNT } from "./hook-identity.ts";
import { HookSessionState, type StatePatch } from "./hook-session-state.ts";
import { type Journal, type JournalEntry, type JournalRecord, toEngineEvent } from "./journal.ts";
import { maskEntry } from "./minimize.ts";

/** The session state at byte `offset` of the journal. The property names are part of the stored format. */
interface Checkpoint {
  offset: number;
  /** The serialized `HookSessionState`. */
  notes: StatePatch;
  engine: SessionState;
  recentHooks?: HookIdentity[];
}

const FULL_CHECKPOINT_FILE = "checkpoint.json";
/** This checkpoint omits the read and write logs, which grow with the session and do not affect decisions. */
const PARTIAL_CHECKPOINT_FILE = "checkpoint-brief.json";
/** A checkpoint is written when the replay cost reaches this value. A record of only low-cost events costs 1. */
const MAX_REPLAY_COST = 24;
/** These event types are fast to replay. Any other type triggers a checkpoint immediately. */
const LOW_COST_EVENT_TYPES = new Set<AgentEvent["type"]>(["tool_call", "tool_result", "files_changed"]);

/**
 * An engine session and its hook state, restored from a journal. Each hook invocation calls `readJournal`,
 * `configureEngine`, `applyEntry` any number of times, and `commitChanges`, in that order.
 */
export class JournaledSession {
  readonly journal: Journal;
  state = new HookSessionState();
  #engine: Session | undefined;
  #engineOptions: SessionOptions | undefined;
  #checkpointEngineState: SessionState | undefined;
  /** The journal offset that the in-memory state corresponds to, or undefined if it corresponds to none. */
  #offset: number | undefined;
  #unappliedEntries: JournalEntry[] = [];
  #uncommittedEntries: JournalEntry[] = [];
  #recentHooks: HookIdentity[] = [];
  #replayCost = 0;
  #isPartial: boolean;

  /** If `isPartial` is true, the session can evaluate a tool call but does not track drift or waste. */
  constructor(journal: Journal, isPartial = false) {
    this.journal = journal;
    this.#isPartial = isPartial;
  }

  get engine(): Session {
    if (!this.#engine) throw new Error("engine was accessed before configureEngine() was called");
    return this.#engine;
  }

  /** Reads the records that other processes have appended, starting from a checkpoint if the offset is invalid. */
  readJournal(): void {
    if (this.#offset !== undefined && this.#readRecordsFrom(this.#offset)) return;
    const checkpointFile = this.#isPartial ? PARTIAL_CHECKPOINT_FILE : FULL_CHECKPOINT_FILE;
    const checkpoint = this.journal.readStateFile<Checkpoint>(checkpointFile);
    const isCompatible = checkpoint?.engine?.version === SESSION_STATE_VERSION;
    if (!this.#restoreState(isCompatible ? checkpoint : undefined)) this.#restoreState(undefined);
    if (!this.#isPartial || this.#replayCost < MAX_REPLAY_COST) return;
    // A checkpoint is due, and only a full session can write one.
    this.#isPartial = false;
    this.#offset = undefined;
    this.readJournal();
  }

  /** Creates or reconfigures the engine with `options`, then replays the entries that `readJournal` has read. */
  configureEngine(options: SessionOptions): void {
    const { workspace, canAsk } = this.#engineOptions ?? {};
    if (!this.#engine) this.#engine = new Session(options, this.#checkpointEngineState);
    else if (options.workspace !== workspace || options.canAsk !== canAsk) this.#engine.setOptions(options);
    this.#engineOptions = options;
    this.#checkpointEngineState = undefined;
    for (const entry of this.#unappliedEntries.splice(0)) {
      if (this.#isPartial && LOW_COST_EVENT_TYPES.has(entry.event.type) && entry.event.type !== "tool_call") continue;
      // A corrupt entry is skipped so that the entries after it are still replayed.
      runIgnoringErrors(() => this.engine.handleEvent(toEngineEvent(entry), entry.assessment));
    }
    this.#writeCheckpointsIfDue();
  }

  /** Masks the secrets in `rawEntry`, passes it to the engine and buffers it for `commitChanges`. */
  applyEntry(rawEntry: JournalEntry): Outcome {
    const entry = maskEntry(rawEntry);
    this.#uncommittedEntries.push(entry);
    return this.engine.handleEvent(toEngineEvent(entry), entry.assessment);
  }

  /** Returns true if the journal already has a record for the event that `hook` identifies. */
  hasRecordedHook(hook: HookIdentity | undefined): boolean {
    return hook !== undefined && isRepeatedHook(hook, this.#recentHooks);
  }

  /**
   * Appends the buffered entries and state changes as one record. Returns the entries that parallel hooks appended
   * between `readJournal` and that record, or undefined if another delivery of `hook` was recorded first, in which
   * case the changes are discarded. Throws if the journal cannot be written.
   */
  commitChanges(hook?: HookIdentity): JournalEntry[] | undefined {
    const previousOffset = this.#offset;
    const changes = { entries: this.#uncommittedEntries.splice(0), notes: this.state.takePatch() };
    const record: JournalRecord = { ...changes, hook, readOffset: hook && previousOffset };
    const isDuplicate = this.hasRecordedHook(hook);
    if (record.entries.length === 0 && Object.keys(record.notes).length === 0) return isDuplicate ? undefined : [];
    this.#offset = undefined;
    if (isDuplicate) return undefined;
    const { line, startOffset, endOffset } = this.journal.appendRecord(record);
    if (startOffset === previousOffset) {
      this.#offset = endOffset;
      this.#trackRecord(record);
      this.#writeCheckpointsIfDue();
      return [];
    }
    const concurrentEntries: JournalEntry[] = [];
    let hasReachedRecord = false;
    this.journal.readRecords(previousOffset ?? 0, ({ entries }, currentLine) => {
      hasReachedRecord ||= currentLine === line;
      if (!hasReachedRecord) concurrentEntries.push(...entries);
    });
    return hasReachedRecord || !hook ? concurrentEntries : undefined;
  }

  /** Discards the in-memory state and replaces it with `checkpoint`, or with an empty state if that is undefined. */
  resetState(checkpoint?: Checkpoint): void {
    this.state = new HookSessionState();
    this.state.applyPatch(checkpoint?.notes ?? {});
    this.#checkpointEngineState = checkpoint?.engine;
    this.#engine = undefined;
    this.#offset = undefined;
    this.#unappliedEntries = [];
    this.#uncommittedEntries = [];
    this.#recentHooks = checkpoint?.recentHooks ?? [];
    this.#replayCost = 0;
  }

  /** Loads `checkpoint` and the records after it. Returns false if the journal is shorter than `checkpoint.offset`. */
  #restoreState(checkpoint: Checkpoint | undefined): boolean {
    this.resetState(checkpoint);
    return this.#readRecordsFrom(checkpoint?.offset ?? 0);
  }

  #readRecordsFrom(offset: number): boolean {
    this.#offset = this.journal.readRecords(offset, (record) => {
      this.state.applyPatch(record.notes);
      for (const entry of record.entries) if (entry?.event) this.#unappliedEntries.push(entry);
      this.#trackRecord(record);
    });
    return this.#offset !== undefined;
  }

  /** Adds the record to the replay cost and to the recent hooks. */
  #trackRecord({ entries, hook }: JournalRecord): void {
    if (hook && this.#recentHooks.push(hook) > MAX_RECENT_HOOK_COUNT) this.#recentHooks.shift();
    const isLowCost = entries.every((entry) => LOW_COST_EVENT_TYPES.has(entry?.event?.type));
    this.#replayCost += isLowCost ? 1 : MAX_REPLAY_COST;
  }

  #writeCheckpointsIfDue(): void {
    if (this.#isPartial || this.#offset === undefined || this.#replayCost < MAX_REPLAY_COST) return;
    this.#replayCost = 0;
    const checkpoint = {
      offset: this.#offset,
      notes: this.state,
      engine: this.engine.toJSON(),
      recentHooks: this.#recentHooks,
    };
    // Write errors are ignored, because a missing checkpoint only makes the next hook replay more records.
    runIgnoringErrors(() => {
      this.journal.writeMaskedStateFile(FULL_CHECKPOINT_FILE, checkpoint);
      this.journal.writeMaskedStateFile(PARTIAL_CHECKPOINT_FILE, {
        ...checkpoint,
        engine: { ...checkpoint.engine, reads: undefined, calls: undefined },
      });
    });
  }
}
