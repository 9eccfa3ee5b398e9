import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Context, context } from "@opentelemetry/api";
import type { HistorySource } from "../../src/constraints/history/select.ts";
import { SUMMARIZER_INSTRUCTION } from "../../src/constraints/history/summarizer.ts";
import { CompactionTracker, type EventMetadata } from "../../src/engine/compaction-tracker.ts";
import type { AgentEvent, Rule, ToolCall } from "../../src/events.ts";
import type { ModelReply } from "../../src/guard/calls.ts";
import type { Conversation } from "../../src/guard/conversation.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { getResponseDetails } from "../../src/guard/response-details.ts";
import type { RunContext } from "../../src/guard/run-context.ts";
import { serializeToText } from "../../src/guard/text.ts";
import { GuardedToolStep, getFailClosedReason } from "../../src/guard/tool-step.ts";
import { getAuthoredText } from "../../src/guard/untrusted.ts";
import { claudeCodeHookProtocol } from "../../src/harnesses/claude-code/hook-protocol.ts";
import { countRewoundPrompts } from "../../src/harnesses/claude-code/resume.ts";
import type { CompletedToolCall, HookPayload, HookResponse } from "../../src/harnesses/hook-protocol.ts";
import { followTranscript } from "../../src/transcripts/transcript.ts";
import { toOptionalString } from "../../src/util/json-fields.ts";
import { formatPolicyPins } from "./policy-pins.ts";
import { QueryHistory } from "./query-history.ts";

export interface QuerySettings {
  systemPrompt: string;
  /** The policy rules that the system prompt of this query contains. */
  policyRules: readonly Rule[];
  /** True if the query resumes or continues an earlier session. */
  isResumed: boolean;
  /** The id of the session that the query forks. */
  forkedSessionId?: string;
  /** The uuid of the last message that the resumed session keeps. */
  resumeSessionAt?: string;
}

type QueryHookResponse = Omit<HookResponse, "notices"> & { policyPins?: string[] };

const SDK_NAME = "claude-agent-sdk";
/** Matches the line number that Claude Code prepends to each line of a file that it reads. */
const LINE_NUMBER_PREFIX = /^ {0,6}\d+[\t→]/gm;
const REPLAYED_EVENT_TYPES = new Set<AgentEvent["type"]>(["prompt", "rewind", "context", "compaction", "summary"]);

const queriedConversations = new WeakSet<Conversation>();

/**
 * Tracks one call of `query`. Claude Code manages the context itself, so this class handles its hook events instead of
 * comparing model requests as the other adapters do.
 */
export class QuerySession {
  #conversation: Conversation | undefined;
  readonly #runContext: RunContext | undefined;
  readonly #otelContext: Context = context.active();
  readonly #activeCalls = new Map<string, { step: GuardedToolStep; failed?: boolean }>();
  #compactionTracker = new CompactionTracker();
  /** `model_call` events are buffered during a compaction, because they would close it before its pin is sent. */
  readonly #bufferedModelCalls: AgentEvent[] = [];
  readonly #history = new QueryHistory();
  #isInTurn = false;
  #isAgentWorking = false;
  #hasReceivedPrompt = false;
  readonly #guard: Guard;
  readonly #settings: QuerySettings;

  constructor(guard: Guard, settings: QuerySettings) {
    this.#guard = guard;
    this.#settings = settings;
    this.#runContext = guard.runContexts.getCurrentContext();
  }

  async handleHook(payload: HookPayload): Promise<QueryHookResponse> {
    const response = context.with(this.#otelContext, () =>
      runAndReportErrors(SDK_NAME, () => this.#dispatchHookEvent(payload)),
    );
    const canBlock = payload.hook_event_name === "PreToolUse" || payload.hook_event_name === "PreSkillShellCommand";
    if (response || !canBlock) return (await response) ?? {};
    const reason = getFailClosedReason(this.#conversation);
    return reason ? { stop: { decision: "deny", reason } } : {};
  }

  recordModelReply(
    reply: ModelReply,
    startTime: number,
    source: { session_id: string; parent_tool_use_id: string | null },
  ): void {
    const { id, model, usage, billing, text } = reply;
    const agent = source.parent_tool_use_id ? "subagents" : this.#getAgentId({});
    // Each session and each subagent has its own cached prefix.
    const cache = { ...reply.cache, contextId: source.parent_tool_use_id ?? source.session_id };
    this.#bufferedModelCalls.push({
      type: "model_call",
      time: Date.now(),
      startTime,
      agent,
      id,
      model,
      provider: "anthropic",
      ...getResponseDetails(reply),
      usage,
      billing,
      cache,
      text,
    });
    if (!this.#compactionTracker.hasOpenCompaction()) this.#flushModelCalls();
  }

  endTurn(errorType?: string): void {
    this.#compactionTracker = new CompactionTracker();
    this.#flushModelCalls();
    for (const { step } of this.#activeCalls.values()) step.suspend();
    this.#activeCalls.clear();
    this.#isAgentWorking = false;
    if (!this.#isInTurn) return;
    this.#isInTurn = false;
    context.with(this.#otelContext, () => this.#conversation?.exitRun(errorType, false));
  }

  #flushModelCalls(): void {
    for (const event of this.#bufferedModelCalls.splice(0))
      context.with(this.#otelContext, () => this.#conversation?.sendEvent(event));
  }

  /** Returns the subagent id. A query that a tool starts counts as a subagent, because a model wrote its prompt. */
  #getAgentId(payload: HookPayload): string | undefined {
    return (
      toOptionalString(payload.agent_id) ?? (this.#runContext?.inTool || this.#runContext?.bypass ? "query" : undefined)
    );
  }

  #dispatchHookEvent(payload: HookPayload): QueryHookResponse | Promise<QueryHookResponse> {
    const hookEvent = claudeCodeHookProtocol.parsePayload(payload);
    if (!hookEvent) return {};
    this.#conversation = this.#guard.resolveConversation(
      toOptionalString(payload.session_id),
      this.#conversation ?? this.#runContext?.conversation,
    );
    const conversation = this.#conversation;
    const metadata = { time: Date.now(), agent: this.#getAgentId(payload) };
    conversation.telemetry.settings.harness = SDK_NAME;
    // `agent_type` is set in a subagent, and in a session that the `agent` option starts.
    const agentName = toOptionalString(payload.agent_type);
    conversation.activateRun(this.#runContext, agentName);
    if (!this.#isInTurn && hookEvent.kind !== "turn_end") {
      this.#isInTurn = true;
      conversation.enterRun(this.#runContext, agentName);
    }
    switch (hookEvent.kind) {
      case "prompt":
        return this.#handlePrompt(conversation, payload, hookEvent.text, metadata);
      case "before_tool":
        return this.#handleBeforeTool(conversation, hookEvent.call, metadata.agent).then((response) =>
          claudeCodeHookProtocol.canDeliverContext(payload) ? response : { stop: response.stop },
        );
      case "after_tool":
        for (const result of hookEvent.results)
          this.#handleAfterTool(conversation, result, hookEvent.isProvisional === true, metadata.agent);
        return {};
      case "before_compaction":
        if (!payload.agent_id) conversation.session.markRulesResent(this.#settings.policyRules, metadata.agent);
        this.#compactionTracker.startCompaction(metadata.agent, hookEvent.trigger);
        return this.#canAddContext(conversation) && conversation.session.acceptsUserRules
          ? { context: SUMMARIZER_INSTRUCTION }
          : {};
      case "summarized":
        this.#compactionTracker.recordSummary(hookEvent.summary);
        return {};
      case "new_context": {
        const { startEvent, endEvent } = this.#compactionTracker.recordNewContext(metadata);
        if (startEvent) conversation.sendEvent(startEvent);
        const response = this.#deliverPin(conversation, metadata, () =>
          this.#history.loadAfterCompaction(
            conversation,
            toOptionalString(payload.transcript_path),
            startEvent?.summary,
          ),
        );
        if (endEvent) conversation.sendEvent(endEvent);
        return response;
      }
      case "after_compaction":
        for (const event of this.#compactionTracker.completeCompaction(metadata, hookEvent.summary || undefined)) {
          conversation.sendEvent(event);
        }
        if (!this.#compactionTracker.hasOpenCompaction()) this.#flushModelCalls();
        return {};
      case "subagent_start":
        return this.#deliverPin(conversation, metadata);
      case "turn_end":
        if (toOptionalString(payload.agent_id)) conversation.sendEvent({ type: "turn_end", ...metadata });
        else this.#isAgentWorking = false;
        return {};
      default:
        return {};
    }
  }

  #handlePrompt(
    conversation: Conversation,
    payload: HookPayload,
    text: string | undefined,
    metadata: EventMetadata,
  ): QueryHookResponse {
    const { systemPrompt, isResumed } = this.#settings;
    const isFirstPrompt = !this.#hasReceivedPrompt && metadata.agent === undefined;
    const hasHistory =
      queriedConversations.has(conversation) ||
      conversation.session.ruleStore.getAllRules().some(({ origin }) => origin === "user");
    this.#hasReceivedPrompt = true;
    // A resumed session keeps its recorded system prompt until it compacts, so a rule that it may lack is pinned.
    if (!isResumed) conversation.session.markRulesResent(this.#settings.policyRules, metadata.agent);
    if (isFirstPrompt) {
      queriedConversations.add(conversation);
      if (isResumed)
        runAndReportErrors(SDK_NAME, () =>
          this.#resumeSession(conversation, String(payload.transcript_path), hasHistory),
        );
      conversation.sendEvent({
        type: "instructions",
        origin: "system",
        source: "system prompt",
        text: getAuthoredText(systemPrompt),
        resent: true,
        ...metadata,
      });
    }
    if (text)
      conversation.sendEvent({
        type: "prompt",
        text: getAuthoredText(text),
        midTurn: this.#isAgentWorking,
        ...metadata,
      });
    if (text && metadata.agent === undefined) this.#history.addPrompt(conversation, getAuthoredText(text));
    this.#isAgentWorking = true;
    // If the conversation has a history and the query does not resume it, the new session starts with an empty context.
    const isContextCleared = isFirstPrompt && hasHistory && !isResumed;
    if (isContextCleared)
      conversation.sendEvent({ type: "compaction", trigger: "window", retained: [text ?? ""], ...metadata });
    const loadHistory = isContextCleared ? () => this.#history.loadForNewSession(conversation) : undefined;
    const response = this.#deliverPin(conversation, metadata, loadHistory);
    if (isContextCleared) conversation.sendEvent({ type: "compaction_end", ...metadata });
    return response;
  }

  /** Sets the rules to those at the point where the session resumes. `hasHistory` is true if they are already loaded. */
  #resumeSession(conversation: Conversation, transcriptPath: string, hasHistory: boolean): void {
    const { forkedSessionId, resumeSessionAt } = this.#settings;
    // A fork's transcript is written only after its first prompt.
    const file = forkedSessionId ? join(dirname(transcriptPath), `${forkedSessionId}.jsonl`) : transcriptPath;
    if (!hasHistory) replayRules(conversation, file);
    const promptCount = resumeSessionAt && existsSync(file) ? countRewoundPrompts(file, resumeSessionAt) : 0;
    if (promptCount === 0) return;
    this.#history.removeLastPrompts(conversation, promptCount);
    conversation.sendEvent({ type: "rewind", time: Date.now(), promptCount });
  }

  async #handleBeforeTool(
    conversation: Conversation,
    call: ToolCall,
    agent: string | undefined,
  ): Promise<QueryHookResponse> {
    const step = runAndReportErrors(
      SDK_NAME,
      () => new GuardedToolStep(conversation, this.#guard.runContexts, this.#runContext, call, { agent }),
    );
    if (step) this.#activeCalls.set(call.id, { step });
    const reason = step ? (await step.applyDecision()).refusal : getFailClosedReason(conversation);
    return reason ? { stop: { decision: "deny", reason } } : { context: step?.reminder };
  }

  /** Ends the tool step unless `isProvisional` is true. Only `PostToolBatch` has the text that the model receives. */
  #handleAfterTool(
    conversation: Conversation,
    { call, text, outcome, operatorText }: CompletedToolCall,
    isProvisional: boolean,
    agent: string | undefined,
  ): void {
    const activeCall = this.#activeCalls.get(call.id);
    if (!activeCall) return;
    const hasRun = activeCall.failed !== undefined;
    if (operatorText && agent === undefined && !(outcome === "blocked" && hasRun)) {
      const prompt = { text: getAuthoredText(operatorText), midTurn: true, inDialog: true };
      conversation.sendEvent({ type: "prompt", time: Date.now(), ...prompt });
    }
    activeCall.failed ??= outcome === "failed";
    if (isProvisional) return;
    this.#activeCalls.delete(call.id);
    if (outcome === "blocked") activeCall.step.denyCall(text);
    else activeCall.step.end(text, { failed: activeCall.failed });
    if (outcome === "blocked" || activeCall.failed || agent || !conversation.settings.trustedTools.has(call.name))
      return;
    const source = `${call.name} ${serializeToText(call.input)}`;
    conversation.sendEvent({
      type: "instructions",
      origin: "file",
      source,
      text: getAuthoredText(text.replace(LINE_NUMBER_PREFIX, "")),
      resent: false,
      time: Date.now(),
    });
  }

  #canAddContext(conversation: Conversation): boolean {
    return !conversation.settings.observe && !this.#runContext?.bypass;
  }

  #deliverPin(
    conversation: Conversation,
    metadata: EventMetadata,
    loadHistory?: () => HistorySource,
  ): QueryHookResponse {
    if (!this.#canAddContext(conversation)) return {};
    const request = { agent: metadata.agent, maxCharacters: claudeCodeHookProtocol.maxContextLength };
    const { rules = [], omitted = [] } = conversation.session.getPendingPin({ ...request, origins: ["policy"] }) ?? {};
    const pendingRules = new Set(omitted.length > 0 ? [...rules, ...omitted] : []);
    const policyPins = formatPolicyPins(
      conversation.session.ruleStore.getActiveRules().filter((rule) => pendingRules.has(rule)),
    );
    for (const text of policyPins) conversation.sendEvent({ type: "context", text, ...metadata });
    const text = conversation.session.getPendingPin({ ...request, loadHistory, isHistoryDue: true })?.text;
    if (text) conversation.sendEvent({ type: "context", text, ...metadata });
    return { context: text, policyPins };
  }
}

/** Restores the rules of a session that another process ran, and their context state, from its transcript `file`. */
function replayRules({ session }: Conversation, file: string): void {
  followTranscript(
    file,
    "claude-code",
    undefined,
    (event) => {
      if (!REPLAYED_EVENT_TYPES.has(event.type) || event.agent !== undefined) return;
      const time = Date.now();
      session.handleEvent(
        event.type === "prompt"
          ? { ...event, text: getAuthoredText(event.text), inherited: true, time }
          : { ...event, time },
      );
    },
    { idle: true },
  );
  session.handleEvent({ type: "compaction_end", time: Date.now() });
}
