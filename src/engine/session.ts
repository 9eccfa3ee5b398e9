import { createEmptyUsage } from "../budget/cost/usage.ts";
import { ReadLog } from "../budget/read-log.ts";
import { describeOverage } from "../budget/report.ts";
import type { PredicateEvaluator } from "../constraints/checks/matchers.ts";
import { getHistoryTokenLimit } from "../constraints/history/limits.ts";
import type { Pin } from "../constraints/pin.ts";
import type { RuleStore } from "../constraints/rule-store.ts";
import { ConstraintGuardError } from "../errors.ts";
import type {
  AgentEvent,
  CompactionEvent,
  PromptEvent,
  Rule,
  ToolCall,
  ToolCallEvent,
  ToolResultEvent,
} from "../events.ts";
import type { Scope } from "../scope/scope.ts";
import { CHARACTERS_PER_TOKEN, estimateTokens } from "../tokens.ts";
import { type Assessment, assessCall } from "./assessment.ts";
import { ModelCalls } from "./model-calls.ts";
import { buildPendingPin } from "./pending-pin.ts";
import { RuleChecker } from "./rule-checker.ts";
import { RunningCalls } from "./running-calls.ts";
import {
  MAIN_THREAD,
  type Outcome,
  type PinRequest,
  SESSION_STATE_VERSION,
  type SessionCounts,
  type SessionOptions,
  type SessionReport,
  type SessionState,
} from "./session-types.ts";
import { TaskTracker } from "./task-tracker.ts";
import { ThreadContext } from "./thread-context.ts";
import { Timeline } from "./timeline.ts";

export type { Assessment, Outcome, SessionOptions, SessionReport, SessionState };

/** The state machine of one conversation. It is synchronous, performs no I/O and takes all times from events. */
export class Session {
  readonly #ruleChecker: RuleChecker;
  readonly #timeline: Timeline;
  readonly #threads: Map<string, ThreadContext>;
  readonly #readLog: ReadLog;
  readonly #modelCalls: ModelCalls;
  readonly #runningCalls: RunningCalls;
  readonly #task: TaskTracker;
  readonly #counts: SessionCounts;
  readonly #exceededCaps: Set<string>;
  #compactionCount: number;
  #lastEventTime: number;
  #options: SessionOptions;

  constructor(options: SessionOptions, savedState?: SessionState) {
    this.#options = options;
    if (savedState && savedState.version !== SESSION_STATE_VERSION) {
      const message = `saved state has version ${savedState.version}, expected version ${SESSION_STATE_VERSION}`;
      throw new ConstraintGuardError("invalid_input", message);
    }
    const state = savedState && structuredClone(savedState);
    this.#ruleChecker = new RuleChecker(
      options.policy ?? {},
      options.workspace,
      state?.ledger ?? options.inheritedRules,
      state?.waived,
      state?.recipes,
      state?.undoLog,
    );
    this.#timeline = new Timeline(state?.timeline);
    this.#threads = new Map(
      state?.threads.map(([name, thread]) => [name, new ThreadContext(name !== MAIN_THREAD, thread)]),
    );
    this.#readLog = new ReadLog(state?.reads);
    this.#task = new TaskTracker(state?.task);
    this.#runningCalls = new RunningCalls(
      this.#timeline,
      { task: this.#task, getScopeAt: (time) => this.#getScopeAt(time), getWorkspace: () => this.#options.workspace },
      state?.calls,
    );
    this.#counts = state?.counts ?? { operator_turns: 0, model_calls: 0, tool_calls: 0, usage: createEmptyUsage() };
    this.#modelCalls = new ModelCalls(this.#timeline, this.#readLog, this.#counts, state);
    this.#exceededCaps = new Set(state?.capsExceeded);
    this.#compactionCount = state?.compactions ?? 0;
    this.#lastEventTime = state?.lastTime ?? 0;
  }

  get ruleStore(): RuleStore {
    return this.#ruleChecker.ruleStore;
  }

  /** The number of prompts so far, which is the `turn` of the rules that the last one declared. */
  get operatorTurnCount(): number {
    return this.#counts.operator_turns;
  }

  /** The number of the open turn, or of the last turn if none is open. */
  get turn(): number {
    return this.#timeline.state.turn;
  }

  get compactionCount(): number {
    return this.#compactionCount;
  }

  /** The scope of the options, without a contract that has ended for this session. */
  get scope(): Scope | undefined {
    return this.#task.getEffectiveScope(this.#options.scope);
  }

  /** The paths that the plan in force names. */
  get planPaths(): string[] | undefined {
    return this.#task.state.plan?.paths;
  }

  get acceptsUserRules(): boolean {
    return this.#options.policy?.userRules !== false;
  }

  get isHistoryEnabled(): boolean {
    return getHistoryTokenLimit(this.#options.policy) > 0;
  }

  /** True if a check or the scope can block a call. An integration must then deny any call that it fails to assess. */
  get isEnforcing(): boolean {
    return this.#options.mode !== "observe" && (this.#options.scope !== undefined || this.#ruleChecker.isEnforcing);
  }

  /** True if a prompt has changed a rule, so that a rewind can change the result of a check. */
  get hasUndoableChanges(): boolean {
    return !this.#ruleChecker.undoLog.isEmpty;
  }

  setOptions(options: SessionOptions): void {
    this.#options = options;
    this.#ruleChecker.applyPolicy(options.policy ?? {}, options.workspace);
  }

  /**
   * Evaluates `call` against the checks and the scope without modifying the session. If `alreadyExecuted` is true,
   * every action is downgraded to `record`.
   */
  assessToolCall(
    call: ToolCall,
    time: number,
    {
      alreadyExecuted = false,
      evaluatePredicate,
    }: { alreadyExecuted?: boolean; evaluatePredicate?: PredicateEvaluator } = {},
  ): Assessment {
    const { workspace, mode, canAsk = true, approvalHint } = this.#options;
    const assessment = assessCall(call, {
      workspace,
      ruleChecker: this.#ruleChecker,
      scope: this.#getScopeAt(time),
      isApprovedPath: this.#isApprovedPath,
      canBlock: !alreadyExecuted && mode !== "observe",
      canAsk,
      approvalHint,
      evaluatePredicate,
    });
    if (mode === "observe") assessment.message = undefined;
    return assessment;
  }

  /**
   * Applies `event` and returns the resulting findings. For a `tool_call` event, `assessment` is used instead of
   * assessing the call again.
   */
  handleEvent(event: AgentEvent, assessment?: Assessment): Outcome {
    this.#lastEventTime = Math.max(this.#lastEventTime, event.time);
    if (event.type !== "tool_call") {
      this.#applyEvent(event);
      return this.#drainOutcome();
    }
    const effectiveAssessment = assessment ?? this.assessToolCall(event.call, event.time);
    this.#handleToolCall(event, effectiveAssessment);
    return this.#drainOutcome(effectiveAssessment);
  }

  /** Ends all subagents and the open turn, and returns the resulting findings. */
  finalizeSession(): Outcome {
    for (const agent of this.#threads.keys()) if (agent !== MAIN_THREAD) this.#endSubagent(agent, this.#lastEventTime);
    this.#endTurn();
    return this.#drainOutcome();
  }

  /**
   * Returns a pin of the rules that are missing from the context of `agent`, without modifying the session. After
   * delivering the pin, the caller must pass its text to `handleEvent` as a `context` event.
   */
  getPendingPin(request: PinRequest = {}): Pin | undefined {
    const { agent } = request;
    const thread = this.#threads.get(agent ?? MAIN_THREAD) ?? new ThreadContext(agent !== undefined);
    return buildPendingPin(request, thread, this.ruleStore, this.#options.policy, this.scope);
  }

  /** Returns true if `prompt` would waive a check by requesting the prohibited action. The session is not modified. */
  isWaiverPrompt(prompt: string): boolean {
    return this.#ruleChecker.findWaivedKeys(prompt).length > 0;
  }

  /** Records that the integration adds `rules` to every request of `agent`, so that no compaction can lose them. */
  markRulesResent(rules: readonly Rule[], agent?: string): void {
    this.#getOrCreateThread(agent).addRules(rules, "policy");
  }

  getRulesInContext(agent?: string): Rule[] {
    const thread = this.#threads.get(agent ?? MAIN_THREAD);
    return this.ruleStore.getActiveRules().filter((rule) => thread?.containsRule(rule));
  }

  /** Returns true if the context of `agent`, or of the main thread, has been compacted. */
  hasCompactedContext(agent?: string): boolean {
    return this.#threads.get(agent ?? MAIN_THREAD)?.isCompacted ?? false;
  }

  /** The length of the text that the `retainsResultText` option keeps in memory. */
  get resultTextLength(): number {
    return this.#readLog.textTokens * CHARACTERS_PER_TOKEN;
  }

  /** Replaces that text with its hashes. */
  releaseResultText(): void {
    this.#readLog.releaseTexts();
  }

  createReport(): SessionReport {
    const { cost, cacheMisses } = structuredClone(this.#modelCalls.costLog.state);
    return {
      ...structuredClone(this.#counts),
      cost,
      constraints: this.ruleStore.getAllRules(),
      budget: {
        ...this.#readLog.createReport(this.#options.policy?.budget),
        items: this.#readLog.waste.getCostliestItems(),
        cache_misses: cacheMisses,
        context: this.#readLog.breakdown.createReport(),
      },
      scope: this.#runningCalls.getDriftReport(this.#lastEventTime) ?? null,
    };
  }

  /** Returns state that shares mutable objects with the session, so it must be serialized before the next event. */
  toJSON(): SessionState {
    return {
      version: SESSION_STATE_VERSION,
      counts: this.#counts,
      compactions: this.#compactionCount,
      lastTime: this.#lastEventTime,
      capsExceeded: [...this.#exceededCaps],
      timeline: this.#timeline.state,
      ledger: this.ruleStore.toJSON(),
      waived: this.#ruleChecker.waivedKeys,
      recipes: this.#ruleChecker.saveCheckSpecs(),
      undoLog: this.#ruleChecker.undoLog.toJSON(),
      costs: this.#modelCalls.costLog.state,
      cachedPrefixes: this.#modelCalls.cacheTracker.toJSON(),
      task: this.#task.state,
      threads: [...this.#threads].map(([name, thread]) => [name, thread.toJSON()]),
      reads: this.#readLog.toJSON(),
      calls: this.#runningCalls.toJSON(),
    };
  }

  #applyEvent(event: Exclude<AgentEvent, ToolCallEvent>): void {
    const { time, agent } = event;
    const thread = this.#getOrCreateThread(agent);
    switch (event.type) {
      case "instructions":
        thread.loadDocumentRules(this.ruleStore.declareDocument(event), event.source, event.resent);
        thread.restoreQuotedRules(event.text, this.ruleStore.getActiveRules());
        break;
      case "rule_files_missing":
        thread.recordMissingRuleFiles(event.sources);
        break;
      case "prompt":
        this.#handlePrompt(event);
        break;
      case "rewind":
        if (agent !== undefined) break;
        this.#ruleChecker.undoPrompts(event.promptCount);
        this.#task.setPlan([]);
        this.#modelCalls.cacheTracker.resetThread(MAIN_THREAD);
        // The event does not identify the removed results, so no later result may count as a repeat of an earlier one.
        this.#readLog.evictResults(MAIN_THREAD, () => true);
        break;
      case "context":
        this.#readLog.breakdown.recordMessage(agent ?? MAIN_THREAD, estimateTokens(event.text));
        thread.recordInjectedText(event.text, this.ruleStore.getActiveRules());
        break;
      case "model_call":
        this.#recordAgentActivity(agent, time, event.startTime);
        this.#modelCalls.recordCall(event, thread, this.#options.policy?.prices);
        break;
      case "tool_result":
        this.#task.recordResult(event);
        this.#handleToolResult(event);
        break;
      case "files_changed":
        this.#runningCalls.recordChangedFiles(event);
        break;
      case "compaction":
        this.#handleCompaction(event);
        break;
      case "summary":
        thread.classifyCompactionRules({ summary: event.text });
        break;
      case "compaction_end":
        thread.closeCompaction(this.#timeline);
        break;
      case "eviction": {
        const evictedCallIds = new Set(event.callIds);
        this.#modelCalls.cacheTracker.recordEviction(agent ?? MAIN_THREAD);
        this.#readLog.evictResults(agent ?? MAIN_THREAD, (id) => evictedCallIds.has(id));
        break;
      }
      case "forget":
        this.#ruleChecker.undoLog.revokeRule(event.id);
        break;
      case "plan":
        if (agent === undefined) this.#task.setPlan(event.paths);
        break;
      case "request":
        this.#task.recordRequest("");
        break;
      case "clear":
        this.#task.recordClear(time);
        break;
      case "turn_start":
        if (agent === undefined) this.#startTurn(time);
        break;
      case "turn_end":
        if (agent === undefined) this.#endTurn(time, event.errorType);
        else this.#endSubagent(agent, time);
    }
  }

  #handlePrompt({ text, time, agent, midTurn, inDialog, inherited }: PromptEvent): void {
    const thread = this.#getOrCreateThread(agent);
    this.#readLog.clearRecentCalls();
    this.#readLog.breakdown.recordMessage(agent ?? MAIN_THREAD, estimateTokens(text));
    // The prompt of a subagent is written by a model, so it cannot declare rules.
    if (agent === undefined) {
      if (!inherited) {
        if (!midTurn) this.#startTurn(time);
        this.#timeline.recordActivity(time).joinable = false;
        if (!inDialog) this.#counts.operator_turns++;
        this.#task.recordRequest(text);
      }
      thread.addRules(this.#ruleChecker.processPrompt(text, this.#counts.operator_turns, midTurn === true, inherited));
    }
    thread.restoreQuotedRules(text, this.ruleStore.getActiveRules());
  }

  #handleToolCall({ call, time, agent, nested }: ToolCallEvent, assessment: Assessment): void {
    const thread = this.#recordAgentActivity(agent, time);
    if (!nested) this.#counts.tool_calls++;
    const violations = assessment.broken.flatMap(({ id, action, detail }) => {
      const rule = this.ruleStore.getActiveRules().find((activeRule) => activeRule.id === id);
      if (!rule) return [];
      const { verdict, lostAt } = thread.getRuleState(rule) ?? { verdict: "unseen" as const };
      return { rule, verdict, lostAt, decision: action, detail };
    });
    const runningCall = this.#runningCalls.startCall({
      call,
      startTime: time,
      agent,
      assessment,
      breaches: violations,
    });
    this.#task.recordCall(call, assessment, this.#getScopeAt(time));
    if (assessment.decision === "deny" && this.#options.mode !== "replay")
      this.#runningCalls.finalizeCall(runningCall, time, "blocked");
  }

  #handleToolResult({ callId, text, lines, outcome, time, agent }: ToolResultEvent): void {
    const runningCall = this.#runningCalls.removeCall(callId);
    if (runningCall?.settled) return;
    if (runningCall)
      this.#runningCalls.finalizeCall(runningCall, time, outcome, outcome === "blocked" ? 0 : estimateTokens(text));
    if (outcome === "blocked") return;
    const call = runningCall?.call ?? { id: callId, name: "unknown", input: callId };
    const result = {
      call,
      thread: agent ?? MAIN_THREAD,
      turn: this.turn,
      time,
      text,
      failed: outcome === "failed",
      lines,
      access: runningCall?.assessment ?? { reads: [], writes: false, opaque: false, runsCommands: false },
    };
    this.#readLog.recordResult(result, this.#options.retainsResultText === true);

    const budget = this.#options.policy?.budget;
    for (const overage of budget ? this.#readLog.getOverages(budget) : []) {
      if (this.#exceededCaps.has(overage.cap)) continue;
      this.#exceededCaps.add(overage.cap);
      this.#timeline.notices.push(`ConstraintGuard: over the context budget. ${describeOverage(overage)}`);
    }
  }

  #handleCompaction(event: CompactionEvent): void {
    const thread = this.#getOrCreateThread(event.agent);
    thread.closeCompaction(this.#timeline);
    thread.startCompaction(
      event,
      this.ruleStore.getActiveRules(),
      this.#timeline.createFindingHeader(event.time, event.agent),
      ++this.#compactionCount,
    );
    this.#modelCalls.cacheTracker.resetThread(event.agent ?? MAIN_THREAD);
    const retainedCallIds = new Set(event.retainedCalls);
    this.#readLog.evictResults(event.agent ?? MAIN_THREAD, (id) => !retainedCallIds.has(id));
  }

  #startTurn(time: number): void {
    if (!this.#timeline.state.open?.joinable) this.#endTurn();
    this.#timeline.recordActivity(time);
  }

  /** Ends the open turn at `endTime`, or at the time of its last event if that is later or `endTime` is undefined. */
  #endTurn(endTime?: number, errorType?: string): void {
    const timeline = this.#timeline;
    const { open, turn } = timeline.state;
    if (!open) return;
    const time = Math.max(endTime ?? 0, open.lastTime);
    // Open compactions are closed first because their findings belong to the trace of this turn.
    for (const thread of this.#threads.values()) thread.closeCompaction(timeline);
    this.#runningCalls.finalizeUnfinishedCalls(undefined, time);
    this.#readLog.clearRecentCalls();
    for (const { item, thread, time } of this.#readLog.waste.drainUnreportedItems()) {
      timeline.findings.push({
        type: "waste",
        ...item,
        ...timeline.createFindingHeader(time, thread === MAIN_THREAD ? undefined : thread),
      });
    }
    const rules = this.ruleStore.getActiveRules();
    timeline.findings.push({
      type: "turn",
      seq: open.seq,
      turn,
      startTime: open.startTime,
      time,
      rules: [...rules],
      budget: this.#readLog.createReport(this.#options.policy?.budget),
      scope: this.#runningCalls.getDriftReport(time),
      errorType,
    });
    timeline.state.open = undefined;
    // A lifted rule keeps its state, because a rewind returns to the context in which it was lifted.
    this.#getOrCreateThread(undefined).pruneInactiveRules(this.ruleStore.getAllRules());
  }

  #endSubagent(agent: string, time: number): void {
    this.#getOrCreateThread(agent).closeCompaction(this.#timeline);
    this.#runningCalls.finalizeUnfinishedCalls(agent, time);
    this.#readLog.evictResults(agent, () => true);
    this.#modelCalls.cacheTracker.resetThread(agent);
    this.#readLog.breakdown.removeThread(agent);
    this.#threads.delete(agent);
  }

  /**
   * Records a model call or tool call by `agent`. This closes its open compaction and makes the next prompt start a new
   * turn.
   */
  #recordAgentActivity(agent: string | undefined, time: number, startTime?: number): ThreadContext {
    const thread = this.#getOrCreateThread(agent);
    thread.closeCompaction(this.#timeline);
    this.#timeline.recordActivity(time, startTime).joinable = false;
    return thread;
  }

  #getOrCreateThread(agent: string | undefined): ThreadContext {
    const name = agent ?? MAIN_THREAD;
    // This runs on every event, and `get` is measurably faster than `getOrInsertComputed` for an existing key.
    return (
      this.#threads.get(name) ?? this.#threads.getOrInsertComputed(name, () => new ThreadContext(agent !== undefined))
    );
  }

  readonly #isApprovedPath = (scope: Scope, path: string): boolean =>
    this.#task.isApprovedPath(scope, path) || this.#options.isApprovedElsewhere?.(scope, path) === true;

  #getScopeAt(time: number): Scope | undefined {
    const { mode, scope } = this.#options;
    return this.#task.getEffectiveScope(mode === "replay" ? scope?.getScopeAt(time) : scope);
  }

  #drainOutcome(assessment?: Assessment): Outcome {
    const { findings, notices } = this.#timeline;
    this.#timeline.findings = [];
    this.#timeline.notices = [];
    return { findings, decision: assessment?.decision ?? "allow", message: assessment?.message, notices };
  }
}
