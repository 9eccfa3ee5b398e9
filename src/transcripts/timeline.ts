import type { AgentEvent, CompactionEvent, InstructionsEvent, ModelCallEvent } from "../events.ts";
import { parseTimestamp } from "../util/json-fields.ts";
import { IdHashSet } from "./id-hash-set.ts";

export type EventCallback = (event: AgentEvent) => void;

/** The state of a `Timeline`. Its keys are stored in transcript cursors, so they must not be renamed. */
export interface TimelineState {
  /** The buffered events, which a later record can still update. */
  held: AgentEvent[];
  /** The hashes of the most recent record ids. */
  seen: number[];
  now: number;
  /** The time of the last activity in the current turn. It is undefined between turns. */
  active?: number;
  /** The time at which the model last received input. It becomes the `startTime` of the next response. */
  asked?: number;
  /** Whether the latest response does not have its final usage yet. */
  unfinished?: boolean;
  errorType?: string;
  /** The sources of the main thread's rule files that the transcript has shown and that the harness should resend. */
  ruleFiles?: string[];
  /** The `ruleFiles` of which the transcript has no copy since the last compaction. */
  expectedRuleFiles?: string[];
}

/**
 * The number of responses that stay buffered. It is higher for subagents because parallel ones interleave responses.
 */
const MAX_OPEN_RESPONSE_COUNT = { main: 3, subagent: 24 };
const MAX_BUFFERED_LENGTH = 2_000_000;
const EVENT_OVERHEAD_LENGTH = 1000;

/**
 * Orders the events of a transcript reader. Harnesses write a response's usage after its tool calls, and a summary
 * after its compaction, so the latest events are buffered until no later record can update them.
 */
export class Timeline {
  seenIds: IdHashSet;
  readonly #state: TimelineState;
  protected readonly emitEvent: EventCallback;
  #bufferedLength = 0;
  #lastTimestamp: unknown;

  constructor(emitEvent: EventCallback, state: Partial<TimelineState>) {
    this.emitEvent = emitEvent;
    this.#state = { held: [], seen: [], now: 0, ...state };
    this.seenIds = new IdHashSet(state.seen);
  }

  get now(): number {
    return this.#state.now;
  }

  get isInTurn(): boolean {
    return this.#state.active !== undefined;
  }

  /** Sets `now` to `timestamp` and returns it. If `timestamp` is missing or invalid, `now` is unchanged. */
  advanceClock(timestamp: unknown): number {
    if (timestamp !== this.#lastTimestamp) this.#state.now = parseTimestamp(timestamp) ?? this.#state.now;
    this.#lastTimestamp = timestamp;
    return this.#state.now;
  }

  appendEvent(event: AgentEvent): void {
    const state = this.#state;
    const { type, time } = event;
    if (type === "prompt" || type === "tool_result" || type === "compaction" || type === "turn_start") {
      state.asked = time;
    }
    // A compaction between turns does not start a turn, so that the pins sent with the next prompt still belong to it.
    const isAgentActivity = type === "model_call" || type === "tool_call" || type === "tool_result";
    if (isAgentActivity || (type === "prompt" && !event.inherited) || (type === "compaction" && this.isInTurn)) {
      state.active = Math.max(state.active ?? 0, time);
    }
    if (this.#bufferedLength > MAX_BUFFERED_LENGTH) this.flushEvents();
    this.#bufferedLength += estimateEventSize(event);
    state.held.push(event);
  }

  appendContext(text: string | undefined, agent?: string): void {
    if (text) this.appendEvent({ type: "context", time: this.now, agent, text });
  }

  appendPrompt(text: string, midTurn = false): void {
    if (!midTurn) this.endTurn();
    this.appendEvent({ type: "prompt", time: this.now, text, ...(midTurn && { midTurn }) });
  }

  /** Appends the text that the operator typed in a tool call's dialog. */
  appendDialogText(text: string): void {
    this.appendEvent({ type: "prompt", time: this.now, text, midTurn: true, inDialog: true });
  }

  /** Appends a prompt that a fork or subagent inherited from its parent session. */
  appendInheritedPrompt(text: string): void {
    this.appendEvent({ type: "prompt", time: this.now, text, inherited: true });
  }

  /** Appends the approval of a plan that names `paths`. */
  appendPlan(paths: string[]): void {
    this.appendEvent({ type: "plan", time: this.now, paths });
  }

  /** Appends a rewind of the last `promptCount` prompts, unless that is 0. */
  appendRewind(promptCount: number): void {
    if (promptCount === 0) return;
    this.endTurn();
    this.appendEvent({ type: "rewind", time: this.now, promptCount });
  }

  appendInstructions(document: Omit<InstructionsEvent, "type" | "time">): void {
    this.appendEvent({ type: "instructions", time: this.now, ...document });
    const { origin, resent, agent, source } = document;
    if (origin !== "file" || !resent || agent !== undefined) return;
    const state = this.#state;
    state.ruleFiles = [...new Set(state.ruleFiles).add(source)];
    state.expectedRuleFiles &&= state.expectedRuleFiles.filter((expected) => expected !== source);
  }

  /**
   * Requires a new copy of each rule file, except `retainedSources`, before the main thread's next response. A reader
   * calls this after a compaction only if its format records such copies.
   */
  expectRuleFiles(retainedSources: readonly string[] = []): void {
    this.#state.expectedRuleFiles = this.#state.ruleFiles?.filter((source) => !retainedSources.includes(source));
  }

  /** Stops tracking the earlier rule files, because the next one replaces them. */
  resetRuleFiles(): void {
    this.#state.ruleFiles = this.#state.expectedRuleFiles = undefined;
  }

  /** Records that the model received input other than an operator prompt at time `now`. */
  recordModelInput(): void {
    this.#state.asked = this.now;
  }

  startResponse({
    id,
    model,
    provider,
    agent,
  }: Pick<ModelCallEvent, "id" | "model" | "provider" | "agent">): ModelCallEvent {
    const state = this.#state;
    if (agent === undefined) this.#reportMissingRuleFiles();
    let remainingCount = agent === undefined ? MAX_OPEN_RESPONSE_COUNT.main : MAX_OPEN_RESPONSE_COUNT.subagent;
    this.flushEvents(
      Math.max(
        0,
        state.held.findLastIndex((event) => event.type === "model_call" && --remainingCount === 0),
      ),
    );
    const startTime = Math.min(state.asked ?? state.now, state.now);
    const response: ModelCallEvent = {
      type: "model_call",
      time: state.now,
      startTime,
      id,
      model,
      provider,
      agent,
      usage: undefined,
      text: undefined,
    };
    this.appendEvent(response);
    state.errorType = undefined;
    return response;
  }

  /** Inserts the event directly after its compaction if that is still buffered, because a turn end finalizes verdicts. */
  #reportMissingRuleFiles(): void {
    const { held, now, expectedRuleFiles: sources } = this.#state;
    this.#state.expectedRuleFiles = undefined;
    if (!sources?.length) return;
    const compaction = this.findCompaction();
    const event: AgentEvent = { type: "rule_files_missing", time: compaction?.time ?? now, sources };
    held.splice(compaction ? held.indexOf(compaction) + 1 : held.length, 0, event);
    this.#bufferedLength += estimateEventSize(event);
  }

  /** Appends `text` to `response`. `isFinished` is true if `response` now has its final usage. */
  extendResponse(response: ModelCallEvent, text: string, isFinished: boolean): void {
    if (text) response.text = response.text ? `${response.text}\n${text}` : text;
    this.#bufferedLength += text.length;
    this.#state.unfinished = !isFinished;
    if (this.isInTurn) this.#state.active = Math.max(this.#state.active ?? 0, response.time);
  }

  /** Returns the buffered response with `id`, or the latest one if `id` is undefined. */
  findResponse(id?: string): ModelCallEvent | undefined {
    return this.#state.held.findLast(
      (event): event is ModelCallEvent => event.type === "model_call" && (id === undefined || event.id === id),
    );
  }

  findCompaction(agent?: string): CompactionEvent | undefined {
    return this.#state.held.findLast(
      (event): event is CompactionEvent => event.type === "compaction" && event.agent === agent,
    );
  }

  /** Removes the main thread's buffered compaction, which a later record showed to be a copy of a parent session's. */
  discardCompaction(): void {
    const compaction = this.findCompaction();
    this.#state.held = this.#state.held.filter((event) => event !== compaction);
  }

  /** Sets `errorType` as the error of the current turn. A later response clears it. */
  recordTurnError(errorType: string): void {
    this.#state.errorType = errorType;
  }

  /**
   * Ends the current turn at `time`. The default is the turn's last activity, which excludes the wait for the next
   * prompt.
   */
  endTurn(time?: number): void {
    const state = this.#state;
    const { active, errorType } = state;
    state.active = state.asked = state.unfinished = state.errorType = undefined;
    if (active !== undefined) this.appendEvent({ type: "turn_end", time: Math.max(active, time ?? 0), errorType });
  }

  flushEvents(count: number = this.#state.held.length): void {
    for (const event of this.#state.held.splice(0, count)) {
      this.#bufferedLength -= estimateEventSize(event);
      this.emitEvent(event);
    }
    if (this.#state.held.length === 0) this.#bufferedLength = 0;
  }

  /** Emits every event that later records cannot update, or all events if `isIdle`. Returns the remaining state. */
  flushAndSaveState(isIdle: boolean): TimelineState {
    const { held, unfinished } = this.#state;
    const unfinishedIndex = unfinished && !isIdle ? held.findLastIndex((event) => event.type === "model_call") : -1;
    this.flushEvents(unfinishedIndex < 0 ? held.length : unfinishedIndex);
    return { ...this.#state, seen: this.seenIds.getRecentHashes() };
  }
}

/** Emits only `prompt`, `rewind` and `instructions` events. No later record updates them, so they are not buffered. */
export class RulesOnlyTimeline extends Timeline {
  override advanceClock(): number {
    return this.now;
  }

  override expectRuleFiles(): void {}

  override appendEvent(event: AgentEvent): void {
    if (event.type === "prompt" || event.type === "rewind" || event.type === "instructions") this.emitEvent(event);
  }
}

function estimateEventSize(event: AgentEvent): number {
  return EVENT_OVERHEAD_LENGTH + ("text" in event ? (event.text?.length ?? 0) : 0);
}
