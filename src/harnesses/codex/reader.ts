import type { ModelCallEvent, Usage } from "../../events.ts";
import { popPromptGroups, pushPromptGroup } from "../../transcripts/prompt-groups.ts";
import type { Timeline } from "../../transcripts/timeline.ts";
import type { ReaderOptions, TranscriptReader } from "../../transcripts/transcript-format.ts";
import {
  getContentText,
  type JsonObject,
  toJsonObject,
  toOptionalCount,
  toOptionalString,
} from "../../util/json-fields.ts";
import { extractAnswers, QUESTION_TOOL_NAME } from "./answers.ts";
import { isReplayedRecord, type ReplayState, startReplay } from "./fork.ts";
import {
  isRuleFileRemoved,
  MAX_RETAINED_PROMPT_COUNT,
  parseCompactedContext,
  parseMessage,
  selectRetainedPrompts,
} from "./messages.ts";
import { extractApprovedPaths, extractProposedPaths } from "./plan.ts";
import { containsNoRules, isDuplicateRecord } from "./prefilter.ts";
import { type ToolCallState, ToolCallTracker } from "./tool-calls.ts";
import { computeUsageDelta, getReasoningTokens, type UsageState } from "./usage.ts";

/** The keys of this state are stored in transcript cursors, so they must not be renamed. */
interface ReaderState extends ToolCallState, UsageState {
  /** The fields of this session's `session_meta` that later records need. */
  meta?: JsonObject;
  /** The number of parsed records. */
  records: number;
  subagent?: boolean;
  replay?: ReplayState;
  model?: string;
  provider?: string;
  /**
   * The parts that the latest response is still missing. Its usage precedes or follows its items, depending on the
   * version.
   */
  expects: { items: boolean; usage: boolean };
  /** Whether the current task has received its prompt. It is set between `task_started` and `task_complete`. */
  task?: "started" | "prompted";
  taskTime?: number;
  /** The latest prompts. In old versions, a compaction retains them without recording them. */
  prompts: string[];
  contextTokens?: number;
  /** The id of the question call that has no result yet. */
  questionId?: string;
  /** The number of prompts for each of the latest user messages, which includes the answers that follow it. */
  promptGroups?: number[];
  /** The paths of the plan that the model last proposed. */
  proposedPaths?: string[];
}

const TOOL_CALL_TYPES = new Set<unknown>([
  "function_call",
  "custom_tool_call",
  "local_shell_call",
  "web_search_call",
  "tool_search_call",
]);
const TOOL_OUTPUT_TYPES = new Set<unknown>(["function_call_output", "custom_tool_call_output", "tool_search_output"]);

export function isSubagent(meta: JsonObject): boolean {
  return meta.thread_source === "subagent" || toJsonObject(meta.source).subagent !== undefined;
}

export class CodexReader implements TranscriptReader {
  readonly #timeline: Timeline;
  readonly #state: ReaderState;
  readonly #toolCalls: ToolCallTracker;
  readonly #rulesOnly: boolean;

  constructor(timeline: Timeline, { rulesOnly, savedState }: ReaderOptions) {
    this.#timeline = timeline;
    this.#state = {
      records: 0,
      scripts: [],
      reported: [],
      prompts: [],
      expects: { items: false, usage: false },
      ...savedState,
    };
    this.#toolCalls = new ToolCallTracker(timeline, this.#state);
    this.#rulesOnly = rulesOnly;
  }

  canSkipRecord(text: string, start: number, end: number): boolean {
    const { replay, records, questionId } = this.#state;
    if (replay || records < 2 || questionId !== undefined) return false;
    return (this.#rulesOnly ? containsNoRules : isDuplicateRecord)(text, start, end);
  }

  saveState(): ReaderState {
    // Cursors omit `prompts`, because the versions that run hooks record what a compaction retains.
    return { ...this.#state, prompts: [] };
  }

  flushPending(): void {
    this.#toolCalls.flushScripts();
  }

  readRecord(record: JsonObject): void {
    const state = this.#state;
    this.#timeline.advanceClock(record.timestamp);
    state.records++;
    const payload = toJsonObject(record.payload ?? record);
    if (state.replay && !isReplayedRecord(state.replay, record, payload)) state.replay = undefined;
    const type = record.payload === undefined ? "response_item" : record.type;
    if (type === "response_item") this.#trackQuestion(payload);
    if (type === "session_meta") this.#readSessionMeta(payload, record);
    else if (type === "turn_context") {
      state.cwd = toOptionalString(payload.cwd) ?? state.cwd;
      state.model = toOptionalString(payload.model) ?? state.model;
    } else if (type === "token_usage_record" || payload.type === "token_count") {
      const usage = computeUsageDelta(state, payload);
      if (usage && !state.replay) this.#readUsage(usage === "invalid" ? undefined : usage, payload);
    } else if (type === "response_item" && payload.type === "message" && payload.role !== "assistant") {
      this.#readInput(payload);
    } else if (payload.type === "thread_rolled_back") this.#rollBack(toOptionalCount(payload.num_turns) ?? 0);
    else if (state.replay) return;
    else if (type === "response_item") this.#readItem(payload);
    else if (type === "event_msg") this.#readEvent(payload);
    else if (type === "compacted") this.#appendCompaction(payload);
  }

  #readSessionMeta(meta: JsonObject, record: JsonObject): void {
    const state = this.#state;
    if (state.replay || (state.meta && meta.id === state.meta.id)) return;
    if (state.meta && (state.records === 2 || !meta.forked_from_id)) {
      // A parent's `session_meta` as the second record starts a copy, even without `forked_from_id`.
      if (state.records === 2) state.replay = startReplay(state.meta, record);
      return;
    }
    // This is the session's first `session_meta`, or that of a fork whose file was concatenated to its parent's.
    state.meta = { id: meta.id, timestamp: meta.timestamp };
    state.cwd = toOptionalString(meta.cwd);
    state.provider = toOptionalString(meta.model_provider);
    state.subagent = isSubagent(meta);
    const hasCopiedRecords = meta.forked_from_id ? !meta.history_base : meta.subagent_history_start_ordinal;
    if (hasCopiedRecords) state.replay = startReplay(meta, record);
    const { text, provenance } = toJsonObject(meta.base_instructions);
    if (typeof text === "string" && toJsonObject(provenance).type === "custom" && !state.subagent) {
      this.#timeline.appendInstructions({ origin: "system", source: "instructions", text, resent: true });
    }
  }

  #readInput(item: JsonObject): void {
    const state = this.#state;
    const timeline = this.#timeline;
    const time = timeline.now;
    const { operatorText, startsTurn, instructions, context } = parseMessage(item);
    for (const document of instructions) {
      // Codex merges all rule files into one document, whose source changes with the working directory.
      if (document.origin === "file") timeline.resetRuleFiles();
      // A subagent's developer instructions describe its role, so they are context and not operator rules.
      if (state.subagent && document.origin === "system") timeline.appendContext(document.text);
      else timeline.appendInstructions({ ...document, resent: true });
    }
    for (const text of context) {
      timeline.appendContext(text);
      const canApprove = startsTurn && !state.subagent && !state.replay && !this.#rulesOnly;
      const planPaths = canApprove ? extractApprovedPaths(text, state.proposedPaths) : undefined;
      if (planPaths) timeline.appendPlan(planPaths);
    }
    if (operatorText || startsTurn) state.promptGroups = pushPromptGroup(state.promptGroups, operatorText ? 1 : 0);
    if (!operatorText) return;
    if (state.prompts.push(operatorText) > 2 * MAX_RETAINED_PROMPT_COUNT || operatorText.length > 1000)
      state.prompts = selectRetainedPrompts(state.prompts);
    state.expects = { items: false, usage: false };
    if (state.replay) timeline.appendInheritedPrompt(operatorText);
    else if (state.subagent) timeline.appendContext(operatorText);
    else if (state.task === "started") {
      // A compaction is manual only if its task contains no prompt.
      const compaction = timeline.findCompaction();
      if (compaction && compaction.time >= (state.taskTime ?? 0)) compaction.trigger = "auto";
      timeline.appendEvent({ type: "prompt", time, text: operatorText });
    } else timeline.appendPrompt(operatorText, state.task === "prompted");
    if (state.task) state.task = "prompted";
  }

  /** Appends the operator's text if `item` is the result of a question. */
  #trackQuestion(item: JsonObject): void {
    const state = this.#state;
    if (item.name === QUESTION_TOOL_NAME) state.questionId = toOptionalString(item.call_id);
    if (state.questionId === undefined || item.call_id !== state.questionId || !TOOL_OUTPUT_TYPES.has(item.type))
      return;
    state.questionId = undefined;
    const text = extractAnswers(item.output);
    if (!text || state.subagent) return;
    const { groupSizes, promptCount } = popPromptGroups(state.promptGroups, 1);
    state.promptGroups = pushPromptGroup(groupSizes, promptCount + 1);
    if (state.replay) this.#timeline.appendInheritedPrompt(text);
    else this.#timeline.appendDialogText(text);
  }

  /** Removes the last `messageCount` user messages. Codex counts a message sent mid-turn as a turn. */
  #rollBack(messageCount: number): void {
    const state = this.#state;
    const { groupSizes, promptCount } = popPromptGroups(state.promptGroups, messageCount);
    state.promptGroups = groupSizes;
    state.prompts.length = Math.max(0, state.prompts.length - messageCount);
    if (state.replay || !state.subagent) this.#timeline.appendRewind(promptCount);
  }

  #readItem(item: JsonObject): void {
    const { expects } = this.#state;
    if (TOOL_OUTPUT_TYPES.has(item.type)) {
      expects.items = false;
      this.#toolCalls.recordOutput(item);
      return;
    }
    const isCall = TOOL_CALL_TYPES.has(item.type);
    if (!isCall && item.type !== "message" && item.type !== "reasoning") return;
    const response = expects.items ? this.#timeline.findResponse() : undefined;
    const currentResponse = response ?? (expects.items ? undefined : this.#startResponse());
    const text = item.type === "message" ? getContentText(item.content) : "";
    this.#state.proposedPaths = extractProposedPaths(text) ?? this.#state.proposedPaths;
    if (currentResponse) {
      if (!currentResponse.usage) currentResponse.time = this.#timeline.now;
      this.#timeline.extendResponse(currentResponse, text, currentResponse.usage !== undefined);
    }
    if (isCall) this.#toolCalls.recordCall(item);
  }

  #readUsage(usage: Usage | undefined, payload: JsonObject): void {
    const state = this.#state;
    const openResponse = state.expects.usage ? this.#timeline.findResponse() : undefined;
    // Codex repeats its counts, and a repetition of invalid ones cannot be told from a further response.
    if (!usage && !openResponse) return;
    const response = openResponse ?? this.#startResponse();
    Object.assign(response, {
      usage,
      id: toOptionalString(payload.response_id),
      reasoningTokens: getReasoningTokens(payload),
    });
    this.#timeline.extendResponse(response, "", true);
    state.expects = { items: openResponse === undefined, usage: false };
    if (usage) state.contextTokens = usage.input + usage.cache_read + usage.cache_write;
  }

  #startResponse(): ModelCallEvent {
    const { model, provider } = this.#state;
    this.#state.expects = { items: true, usage: true };
    return this.#timeline.startResponse({ model, provider });
  }

  #readEvent(event: JsonObject): void {
    const state = this.#state;
    const timeline = this.#timeline;
    const { type } = event;
    if (type === "item_completed") this.#toolCalls.recordCompletedAction(toJsonObject(event.item));
    else if (type === "exec_command_end" || type === "patch_apply_end") this.#toolCalls.recordCompletedAction(event);
    else if (type === "error") timeline.recordTurnError("api_error");
    else if (type === "task_started" || type === "turn_started") {
      this.#endTask();
      Object.assign(state, { task: "started", taskTime: timeline.now });
      timeline.appendEvent({ type: "turn_start", time: timeline.now });
    } else if (type === "task_complete" || type === "turn_complete" || type === "turn_aborted") {
      if (event.error) timeline.recordTurnError("api_error");
      this.#endTask(timeline.now);
    }
  }

  #endTask(time?: number): void {
    this.#toolCalls.flushScripts();
    this.#timeline.endTurn(time);
    Object.assign(this.#state, { task: undefined, expects: { items: false, usage: false } });
  }

  #appendCompaction(payload: JsonObject): void {
    const state = this.#state;
    this.#toolCalls.flushScripts();
    state.expects = { items: false, usage: false };
    this.#timeline.appendEvent({
      type: "compaction",
      time: this.#timeline.now,
      trigger: state.task === "started" && !state.subagent ? "manual" : "auto",
      tokensBefore: state.contextTokens,
      ...parseCompactedContext(payload, state.prompts),
    });
    if (isRuleFileRemoved(payload)) this.#timeline.expectRuleFiles();
  }
}
