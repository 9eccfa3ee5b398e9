import { accessSync, constants, statSync } from "node:fs";
import { type Assessment, Session, type SessionState } from "../../engine/session.ts";
import { SESSION_STATE_VERSION } from "../../engine/session-types.ts";
import type { AgentEvent } from "../../events.ts";
import type { Finding } from "../../findings.ts";
import { loadProject } from "../../project/project.ts";
import { followTranscript, type TranscriptCursor } from "../../transcripts/transcript.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { getPatchedValue, type ParentSpan, type SessionMetadata } from "../state/hook-session-state.ts";
import { type Journal, toEngineEvent } from "../state/journal.ts";
import { Backlog, type BacklogState, isFlaggedCall, type PendingEntry } from "./backlog.ts";

/** The findings of one turn, or of a part of one turn. */
export interface FindingBatch {
  findings: Finding[];
  sessionId: string;
  harness: string;
  turn: number;
  traceparent?: string;
  tracestate?: string;
}

/** The contents of `recorder.json`. The property names are part of the stored format. */
interface RecorderState {
  session?: SessionMetadata;
  /** The path of the main transcript. */
  transcript?: string;
  /** The byte offset of the next unread journal record. */
  offset: number;
  /** The read position in each transcript, keyed by path. */
  cursors: Record<string, TranscriptCursor>;
  engine?: SessionState;
  backlog?: BacklogState;
  parents: ParentSpan[];
  /** The time of the last event that was read from the transcript. */
  readUntil: number;
  /** The time of the last model call or tool call in the transcript. */
  activeUntil: number;
  /** The times of the last tool call and the last compaction in the transcript. */
  lastShown: Partial<Record<"tool_call" | "compaction", number>>;
  /** Transcript events up to this time are skipped, because their turns were replayed from the journal. */
  coveredUntil: number;
  /** The ids of the latest main-thread responses, which the transcript of a forked subagent repeats. */
  responseIds?: string[];
}

type EntryPredicate = (entry: PendingEntry) => boolean;

const STATE_FILE = "recorder.json";
const MAX_RESPONSE_ID_COUNT = 100;
const MAX_PARENT_SPAN_COUNT = 200;
const FINDING_BATCH_SIZE = 500;
const COMPACTION_EVENT_TYPES = new Set<AgentEvent["type"]>(["compaction", "summary", "context", "compaction_end"]);

/**
 * Converts a session to findings in the exporter process, so that the agent does not wait for it. The primary event
 * source is the transcript, as in `cg audit`, because only the transcript contains the model calls and the text that
 * the model received. The journal supplies the decisions of the hooks and the turns that the transcript lacks.
 */
export class Recorder {
  readonly #journal: Journal;
  readonly #onBatch: (batch: FindingBatch) => void;
  readonly #state: RecorderState;
  readonly #backlog: Backlog;
  readonly #bufferedFindings: Finding[] = [];
  #engine!: Session;

  constructor(journal: Journal, onBatch: (batch: FindingBatch) => void) {
    this.#journal = journal;
    this.#onBatch = onBatch;
    const savedState = journal.readStateFile<RecorderState>(STATE_FILE);
    this.#state =
      savedState?.engine?.version === SESSION_STATE_VERSION
        ? savedState
        : { offset: 0, cursors: {}, parents: [], readUntil: 0, activeUntil: 0, lastShown: {}, coveredUntil: 0 };
    this.#backlog = new Backlog(this.#state.backlog);
  }

  /**
   * Reads the new journal and transcript records, passes the resulting findings to `onBatch`, and saves the state.
   * The harness must have written every event before `flushedBeforeTime` to its transcript.
   */
  recordFindings(flushedBeforeTime: number, env: NodeJS.ProcessEnv): void {
    const state = this.#state;
    this.#readJournal();
    if (!state.session) return;
    const { workspace, policy, scope } = loadProject(state.session.root, env);
    this.#engine = new Session(
      { workspace, policy, scope, mode: "replay", canAsk: state.session.canAsk },
      state.engine,
    );

    const lastEvent = this.#backlog.state.waiting.findLast(({ event }) => event.agent === undefined)?.event;
    const isIdle = lastEvent?.type === "turn_end" && lastEvent.time <= flushedBeforeTime;
    const hasTranscript = this.#readTranscript(state.transcript, isIdle, (event) =>
      this.#processTranscriptEvent(event),
    );
    this.#replayTurns(
      (entries, isComplete) => (isComplete || !hasTranscript) && getEntryTime(entries.at(-1)) <= flushedBeforeTime,
    );
    if (!this.#backlog.getFirstTurn().isComplete) this.#replaySupplementalEntries(flushedBeforeTime);
    this.#flushFindings();
    this.#journal.writeStateFile(STATE_FILE, { ...state, engine: this.#engine, backlog: this.#backlog.state });
  }

  #readJournal(): void {
    const state = this.#state;
    const endOffset = this.#journal.readRecords(state.offset, ({ entries, notes: patch }) => {
      state.session = getPatchedValue(patch, "session") ?? state.session;
      state.transcript = getPatchedValue(patch, "transcriptPath") ?? state.transcript;
      const parentSpan = getPatchedValue(patch, "parentSpan");
      if (parentSpan) state.parents.push(parentSpan);
      for (const entry of entries) if (entry?.event) this.#backlog.addEntry(entry);
    });
    state.offset = endOffset ?? 0;
    state.parents = state.parents.slice(-MAX_PARENT_SPAN_COUNT);
  }

  /** Calls `onEvent` for each new event in `file`. Returns false if `file` is unreadable or has always been empty. */
  #readTranscript(file: string | undefined, isIdle: boolean, onEvent: (event: AgentEvent) => void): boolean {
    const { cursors, session } = this.#state;
    if (file === undefined || !session || !isReadableFile(file)) return false;
    const cursor = followTranscript(file, session.harness, cursors[file], onEvent, { idle: isIdle });
    cursors[file] = cursor;
    return cursor.offset > 0;
  }

  #processTranscriptEvent(event: AgentEvent): void {
    const state = this.#state;
    const { type, time } = event;
    if (time <= state.coveredUntil) return;
    const startsTurn = type === "turn_start" || (type === "prompt" && !event.midTurn);
    if (startsTurn) this.#replayTurns((entries, isComplete) => isComplete && getEntryTime(entries.at(-1)) < time);
    else this.#replaySupplementalEntries(time);
    if (type === "model_call" || type === "tool_call") state.activeUntil = Math.max(state.activeUntil, time);
    if (type === "tool_call" || type === "compaction") state.lastShown[type] = time;
    state.readUntil = Math.max(state.readUntil, time);
    if (type === "turn_end") {
      this.#replayTurns((entries) => isTurnInTranscript(entries, state) && getEntryTime(entries[0]) <= time, true);
    }
    if (event.type === "model_call" && event.id)
      state.responseIds = [...(state.responseIds ?? []), event.id].slice(-MAX_RESPONSE_ID_COUNT);
    this.#reconcileEvent(event);
  }

  /**
   * Passes the transcript `event` to the engine. The assessment in the journal takes precedence over a new one, because
   * the contract and the files may have changed since the hook ran.
   */
  #reconcileEvent(event: AgentEvent): void {
    const replayAssessment =
      event.type === "tool_call" ? this.#engine.assessToolCall(event.call, event.time) : undefined;
    const hookAssessment = this.#backlog.matchEvent(event, replayAssessment)?.assessment;
    this.#handleEvent(
      event,
      hookAssessment && replayAssessment ? mergeAssessments(hookAssessment, replayAssessment) : replayAssessment,
    );
  }

  /**
   * Removes turns from the backlog while `isTurnDue` returns true, and replays the entries that the transcript lacks.
   * If `skipsTurnEnd` is true, `turn_end` is not replayed, because the caller sends the one from the transcript.
   */
  #replayTurns(isTurnDue: (entries: PendingEntry[], isComplete: boolean) => boolean, skipsTurnEnd = false): void {
    const state = this.#state;
    for (;;) {
      const { entries, isComplete } = this.#backlog.getFirstTurn();
      if (entries.length === 0 || !isTurnDue(entries, isComplete)) return;
      const isInTranscript = isTurnInTranscript(entries, state);
      if (!isInTranscript && !isComplete && !entries.some(isAgentActivity)) return;
      this.#backlog.removeEntries(entries);
      const shouldReplay = isInTranscript
        ? createMissingEntryFilter(entries, state.lastShown)
        : createUnreadEntryFilter(state);
      for (const entry of entries.filter(shouldReplay)) {
        const { event } = entry;
        this.#replaySupplementalEntries(event.time, true);
        if (event.type !== "turn_end") this.#replayEntry(entry);
        // `turn_end` is dropped if the next turn has started. With `time: 0`, the turn ends at its last event.
        else if (!skipsTurnEnd && state.readUntil <= event.time) {
          this.#handleEvent(isInTranscript ? { ...event, time: 0 } : event);
        }
      }
      if (!isInTranscript && entries.some(({ event }) => event.type === "tool_call" || event.type === "prompt")) {
        const lastHookEntry = entries.findLast((entry) => !entry.fromTranscript);
        state.coveredUntil = Math.max(state.coveredUntil, getEntryTime(lastHookEntry));
      }
    }
  }

  /** Replays the subagents that ended by `endTime` and, unless `subagentsOnly`, the journal-only entries up to it. */
  #replaySupplementalEntries(endTime: number, subagentsOnly = false): void {
    const dueEntries = this.#backlog.state.waiting.filter(
      (entry) =>
        entry.event.time <= endTime &&
        (entry.event.agent === undefined ? !subagentsOnly && isJournalOnly(entry) : entry.event.type === "turn_end"),
    );
    for (const entry of dueEntries) {
      const { agent } = entry.event;
      if (agent === undefined) {
        this.#backlog.removeEntries([entry]);
        this.#replayEntry(entry);
      } else this.#replaySubagent(agent, entry);
    }
  }

  #replaySubagent(agent: string, endEntry: PendingEntry): void {
    const hasTranscript = this.#readTranscript(endEntry.transcript, true, (event) => {
      if (event.type === "model_call" && event.id && this.#state.responseIds?.includes(event.id)) event.isCopy = true;
      if (event.type !== "turn_start" && event.type !== "turn_end") this.#reconcileEvent({ ...event, agent });
    });
    const entries = this.#backlog.state.waiting.filter(
      ({ event }) => event.agent === agent && event.time <= endEntry.event.time,
    );
    this.#backlog.removeEntries(entries);
    const missingEntries = hasTranscript ? entries.filter(createMissingEntryFilter(entries)) : entries;
    for (const entry of missingEntries) this.#replayEntry(entry);
  }

  /** Passes `entry` to the engine. A denied call has no result in the journal, so a `blocked` result is synthesized. */
  #replayEntry(entry: PendingEntry): void {
    const { event, assessment } = entry;
    this.#handleEvent(toEngineEvent(entry), assessment);
    if (event.type !== "tool_call" || assessment?.decision !== "deny") return;
    const { time, agent, call } = event;
    this.#handleEvent({ type: "tool_result", time, agent, callId: call.id, text: "", outcome: "blocked" });
  }

  #handleEvent(event: AgentEvent, assessment?: Assessment): void {
    // The size is checked between events, because the findings of one call derive their keys from it and must be in
    // the same batch.
    if (this.#bufferedFindings.length >= FINDING_BATCH_SIZE) this.#flushFindings();
    for (const finding of runIgnoringErrors(() => this.#engine.handleEvent(event, assessment).findings) ?? []) {
      this.#bufferedFindings.push(finding);
      if (finding.type === "turn") this.#flushFindings();
    }
  }

  #flushFindings(): void {
    const { session, parents } = this.#state;
    const findings = this.#bufferedFindings.splice(0);
    const lastFinding = findings.at(-1);
    if (!session || !lastFinding) return;
    const { traceparent, tracestate } = parents.findLast(({ time }) => time <= lastFinding.time) ?? {};
    this.#onBatch({
      findings,
      sessionId: session.id,
      harness: session.harness,
      turn: lastFinding.turn,
      traceparent,
      tracestate,
    });
  }
}

/**
 * Adds to `hookAssessment` the violations that only `replayAssessment` contains. Their action is `record`, because the
 * hook had not loaded those rules and did not enforce them.
 */
function mergeAssessments(hookAssessment: Assessment, replayAssessment: Assessment): Assessment {
  const newViolations = replayAssessment.broken
    .filter(({ id }) => !hookAssessment.broken.some((violation) => violation.id === id))
    .map((violation) => ({ ...violation, action: "record" as const }));
  if (newViolations.length === 0) return hookAssessment;
  const decision = hookAssessment.decision === "allow" ? "record" : hookAssessment.decision;
  return { ...hookAssessment, broken: [...hookAssessment.broken, ...newViolations], decision };
}

function getEntryTime(entry: PendingEntry | undefined): number {
  return entry?.event.time ?? 0;
}

/** Returns true if a hook reported the entry and it is a tool call, a compaction or the end of a turn. */
function isAgentActivity({ event, fromTranscript }: PendingEntry): boolean {
  return !fromTranscript && (event.type === "tool_call" || event.type === "compaction" || event.type === "turn_end");
}

/** Returns true if the transcript contains a model call, tool call or compaction from the turn of `entries`. */
function isTurnInTranscript(entries: PendingEntry[], { activeUntil }: RecorderState): boolean {
  if (entries.some(({ event, shown }) => shown === true && event.type !== "prompt")) return true;
  return activeUntil >= getEntryTime(entries.find((entry) => !entry.fromTranscript) ?? entries[0]);
}

/** Returns true if a harness may omit this kind of entry from its transcript. */
function isJournalOnly({ event, unrecorded }: PendingEntry): boolean {
  return event.type === "files_changed" || event.type === "forget" || event.type === "clear" || unrecorded === true;
}

/**
 * Returns a predicate for the `entries` that must be replayed although their turn is in the transcript. It accepts
 * `turn_end`, journal-only entries and unmatched flagged calls. If `lastTranscriptTimes` shows that the transcript has
 * no tool call or no compaction in this turn, it also accepts all entries of that kind.
 */
function createMissingEntryFilter(
  entries: PendingEntry[],
  lastTranscriptTimes?: RecorderState["lastShown"],
): EntryPredicate {
  const startTime = getEntryTime(entries.find((entry) => !entry.fromTranscript));
  const isTypeMissing = (type: keyof RecorderState["lastShown"]): boolean => {
    if (lastTranscriptTimes === undefined || (lastTranscriptTimes[type] ?? 0) >= startTime) return false;
    const entriesOfType = entries.filter(({ event }) => event.type === type);
    return entriesOfType.length > 0 && !entriesOfType.some(({ shown, fromTranscript }) => shown || fromTranscript);
  };
  const areCallsMissing = isTypeMissing("tool_call");
  const areCompactionsMissing = isTypeMissing("compaction");
  const missingCallIds = new Set(
    entries.flatMap((entry) =>
      entry.event.type === "tool_call" && !entry.shown && (areCallsMissing || isFlaggedCall(entry))
        ? entry.event.call.id
        : [],
    ),
  );
  return (entry) => {
    const { event } = entry;
    if (areCompactionsMissing && COMPACTION_EVENT_TYPES.has(event.type)) return true;
    if (event.type === "tool_call") return missingCallIds.has(event.call.id);
    if (event.type === "tool_result") return missingCallIds.has(event.callId);
    return event.type === "turn_end" || isJournalOnly(entry);
  };
}

/** Returns a predicate for the entries whose events the recorder has not already read from the transcript. */
function createUnreadEntryFilter({ readUntil }: RecorderState): EntryPredicate {
  return ({ event, shown, fromTranscript }) => !shown && !(fromTranscript && event.time <= readUntil);
}

function isReadableFile(file: string): boolean {
  try {
    accessSync(file, constants.R_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}
