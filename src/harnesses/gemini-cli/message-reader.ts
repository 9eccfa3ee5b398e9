import { normalizeInclusiveUsage } from "../../budget/cost/usage.ts";
import type { Usage } from "../../events.ts";
import { extractElements } from "../../transcripts/markup.ts";
import type { Timeline } from "../../transcripts/timeline.ts";
import {
  getContentText,
  type JsonObject,
  toArray,
  toJsonObject,
  toOptionalCount,
  toOptionalString,
} from "../../util/json-fields.ts";
import {
  extractRuleFiles,
  extractWorkspaceDirectory,
  getFunctionResponses,
  isSessionContext,
  parseToolResult,
} from "./content-parts.ts";
import { extractDialogText } from "./dialog-text.ts";
import { type HookRetryState, isHookRetry, recordWarning } from "./hook-retry.ts";
import { extractOperatorText, extractSteeringText, HOOK_CONTEXT } from "./operator-text.ts";
import { getApprovedPaths, type PlanDraft, updatePlanDraft } from "./plan.ts";
import { addRewindTarget, countPrompt, type RewindTargets } from "./rewind-targets.ts";

/** The keys of this state are stored in transcript cursors, so they must not be renamed. */
export interface MessageState extends HookRetryState {
  /** The ids of the tool calls that have no result yet. */
  running: string[];
  /** The number of model messages in the history. */
  size: number;
  subagent?: boolean;
  cwd?: string;
  planDraft?: PlanDraft;
  /** Whether this version records the history as it is sent to the model, including snapshots. */
  recordsHistory?: boolean;
  /** Whether a conversation message has been read. */
  begun?: boolean;
  /** Whether the model's last response had no tool call, which ends the turn. */
  answered?: boolean;
  /** The hash of the latest snapshot. */
  summary?: number;
  contextTokens?: number;
  rewindTargets: RewindTargets;
}

const MAX_RUNNING_CALL_COUNT = 256;

/** Converts the messages of a conversation to events. */
export class MessageReader {
  readonly #timeline: Timeline;
  readonly #state: MessageState;

  constructor(timeline: Timeline, state: MessageState) {
    this.#timeline = timeline;
    this.#state = state;
  }

  /** Appends the events of `message`. `isNew` is false if it updates an earlier message. */
  readMessage(message: JsonObject, isNew: boolean): void {
    const state = this.#state;
    const time = this.#timeline.advanceClock(message.timestamp);
    if (isNew && message.type === "gemini") state.size++;
    if (message.type === "user") this.#readUserMessage(message);
    else if (isResponse(message)) this.#readResponse(message, isNew);
    else if (message.type === "warning") recordWarning(state, getContentText(message.content));
    else if (message.type === "error") this.#timeline.recordTurnError("api_error");
    else if (isNew && message.type === "info" && message.content === "" && !state.recordsHistory && !state.summary) {
      // In older versions, an empty `info` message is the only record of a compaction.
      this.#timeline.appendEvent({
        type: "compaction",
        time,
        trigger: "auto",
        hidden: true,
        tokensBefore: state.contextTokens,
      });
    }
  }

  readSessionContext(text: string): void {
    this.#state.recordsHistory = true;
    this.#state.cwd = extractWorkspaceDirectory(text);
    for (const file of extractRuleFiles(text))
      this.#timeline.appendInstructions({ origin: "file", ...file, resent: true });
  }

  #readUserMessage(message: JsonObject): void {
    const state = this.#state;
    const timeline = this.#timeline;
    const text = getContentText(message.content);
    if (isSessionContext(text)) {
      this.readSessionContext(text);
      return;
    }
    state.begun = true;
    const responses = getFunctionResponses(message.content);
    for (const { id, response } of responses) this.#readResult(toOptionalString(id) ?? "", toJsonObject(response));
    const steering = extractSteeringText(text);
    const operatorPrompt =
      responses.length > 0 ? steering : extractOperatorText(getContentText(message.displayContent) || text);
    if (responses.length === 0) addRewindTarget(state.rewindTargets, message);
    const isRetry = responses.length === 0 && isHookRetry(state, message);
    if (operatorPrompt && !state.subagent && !isRetry) {
      countPrompt(state.rewindTargets);
      timeline.appendPrompt(operatorPrompt, steering !== undefined);
      state.answered = false;
      for (const context of extractElements(text, HOOK_CONTEXT).elements) timeline.appendContext(context);
    } else if (text && responses.length === 0) {
      timeline.recordModelInput();
      timeline.appendContext(text);
    }
  }

  #readResponse(message: JsonObject, isNew: boolean): void {
    const state = this.#state;
    const timeline = this.#timeline;
    const id = toOptionalString(message.id);
    const calls = toArray(message.toolCalls).map(toJsonObject);
    const usage = parseUsage(message.tokens);
    const details = { id, model: toOptionalString(message.model), provider: "gcp.gemini" };
    // The tool calls of a response are sometimes written as a separate message without usage.
    const continuesResponse = isNew && !message.tokens && calls.length > 0 && !message.content && state.answered;
    if (continuesResponse) state.answered = false;
    const response = isNew && !continuesResponse ? timeline.startResponse(details) : timeline.findResponse(id);
    if (response) {
      response.usage = usage ?? response.usage;
      response.reasoningTokens = toOptionalCount(toJsonObject(message.tokens).thoughts) || response.reasoningTokens;
      response.text = undefined;
      timeline.extendResponse(response, getContentText(message.content), Boolean(message.tokens));
      state.answered = calls.length === 0;
      state.begun = true;
    }
    if (usage) state.contextTokens = usage.input + usage.cache_read;
    const time = timeline.now;
    for (const [index, call] of calls.entries()) {
      const callId = toOptionalString(call.id) ?? `${id}.${index}`;
      if (timeline.seenIds.addId(`${id} ${callId}`)) {
        if (state.running.push(callId) > MAX_RUNNING_CALL_COUNT) state.running.shift();
        const name = toOptionalString(call.name) ?? "unknown";
        timeline.appendEvent({ type: "tool_call", time, call: { id: callId, name, input: call.args, cwd: state.cwd } });
      }
    }
    for (const [index, call] of calls.entries())
      this.#readRecordedResult(toOptionalString(call.id) ?? `${id}.${index}`, call);
  }

  #readRecordedResult(callId: string, call: JsonObject): void {
    const responses = getFunctionResponses(call.result);
    const matchingResponse = responses.find(({ id }) => id === callId) ?? responses[0];
    if (!matchingResponse && call.status !== "success" && call.status !== "error" && call.status !== "cancelled")
      return;
    const output =
      getContentText(toJsonObject(matchingResponse?.response).output) +
      (matchingResponse && toArray(call.result).length < 2 ? "" : getContentText(call.result));
    const fallbackError = call.status === "cancelled" ? "User denied" : call.status === "error" ? output : undefined;
    this.#timeline.advanceClock(call.timestamp);
    const response = { output, error: toJsonObject(matchingResponse?.response).error ?? fallbackError };
    const resultText = this.#readResult(callId, response);
    if (resultText !== undefined && call.status === "success" && !this.#state.subagent) {
      this.#state.planDraft = updatePlanDraft(this.#state.planDraft, call);
      const planPaths = getApprovedPaths(this.#state.planDraft, call.name, resultText);
      if (planPaths) this.#timeline.appendPlan(planPaths);
    }
    const dialogText = resultText && !this.#state.subagent && extractDialogText(call.name, call.args, resultText);
    if (!dialogText) return;
    countPrompt(this.#state.rewindTargets);
    this.#timeline.appendDialogText(dialogText);
  }

  /**
   * Appends the result of `callId` and returns its text, unless it has already been appended. It is recorded both with
   * the call and in the next user message.
   */
  #readResult(callId: string, response: JsonObject): string | undefined {
    const index = this.#state.running.indexOf(callId);
    if (index < 0) return undefined;
    this.#state.running.splice(index, 1);
    const { text, outcome, context } = parseToolResult(response);
    this.#timeline.appendEvent({ type: "tool_result", time: this.#timeline.now, callId, text, outcome });
    for (const hookContext of context) this.#timeline.appendContext(hookContext);
    return text;
  }
}

/** Whether `message` is a model response. Copies and messages that Gemini CLI generates have only a `content` array. */
export function isResponse(message: JsonObject): boolean {
  const { type, content, model, tokens, toolCalls } = message;
  return type === "gemini" && (typeof content === "string" || Boolean(model ?? tokens ?? toolCalls));
}

/** Returns undefined if `value` is absent or has an invalid count. */
function parseUsage(value: unknown): Usage | undefined {
  if (!value) return undefined;
  const { input = 0, cached, output = 0, thoughts } = toJsonObject(value);
  const usage = normalizeInclusiveUsage({ input, cache_read: cached, cache_write: 0, output });
  const thoughtCount = toOptionalCount(thoughts ?? 0);
  return usage && thoughtCount !== undefined ? { ...usage, output: usage.output + thoughtCount } : undefined;
}
