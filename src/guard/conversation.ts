import { type Context, context, trace } from "@opentelemetry/api";
import { type Assessment, type Outcome, Session, type SessionOptions, type SessionState } from "../engine/session.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { AgentEvent, ToolCall } from "../events.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";
import { LiveTelemetry, type Operation } from "../telemetry/live.ts";
import { runAndReportErrors, warnOnce } from "./error-handling.ts";
import type { HistoryHost } from "./history/host.ts";
import type { Part } from "./history/parts.ts";
import { Router } from "./history/router.ts";
import type { ThreadState } from "./history/thread.ts";
import type { ReplicaState } from "./persistence/replica-state.ts";
import type { RunScope } from "./run-settings.ts";
import type { GuardSettings } from "./settings.ts";

/**
 * The JSON form of a conversation, returned by `guard.save`. It contains rule text and tool arguments, but no message
 * text. The structure of `session` and `context` is not part of the public API.
 */
export interface SavedConversation {
  version: 1;
  session: SessionState;
  context: ThreadState;
  /** Set if the turn was unfinished, so that `guard.restore` does not undo the rest of it in this process. */
  unfinishedTurnId?: string;
  /** Set if the last run had made no call yet, so that the next request may have the messages of that turn too. */
  lacksRequest?: true;
}

/** A running model call or tool step. The conversation calls `suspend` on it if the caller never ends it. */
export interface Activity {
  suspend(): void;
}

/** Outside `guard.run`, the time that a turn stays open for a framework's next step. */
const NEXT_STEP_TIMEOUT_MS = 1000;
/** Outside `guard.run`, the time after which a call that was never ended is suspended. */
const ACTIVITY_TIMEOUT_MS = 600_000;
const MAX_AUXILIARY_REPLY_COUNT = 4;

/** Holds the engine session, agent histories and telemetry of one conversation, and starts and ends its turns. */
export class Conversation implements HistoryHost {
  readonly session: Session;
  readonly router: Router;
  readonly telemetry: LiveTelemetry;
  readonly auxiliaryReplies: string[] = [];
  auxiliaryCallCount = 0;
  replica: ReplicaState = { entries: [] };
  /** Called when the state should be saved to the store. */
  onChange: (() => void) | undefined;
  /** Called when a model call or tool call starts. */
  onActivity: (() => void) | undefined;
  /** True if the conversation was compressed or replaced, so that another object has its current state. */
  isSuperseded = false;
  /** The `unfinishedTurnId` of the copies that were saved since the last run started. */
  unfinishedTurnId: string | undefined;
  /** The number of `guard.run` calls in progress. */
  #activeRunCount = 0;
  readonly #activities = new Set<Activity>();
  #turn: Operation | undefined;
  /** The turn whose span was made active for the current run. The span stays active in that run after it ends. */
  #activeTurn: Operation | undefined;
  #hasStartedActivity = false;
  #isAwaitingFirstCall = false;
  #expectsNextStep = false;
  #errorType: string | undefined;
  #turnTimer: NodeJS.Timeout | undefined;
  #sessionOptions: SessionOptions;
  readonly settings: GuardSettings;
  readonly id: string | undefined;

  constructor(settings: GuardSettings, id?: string, saved?: SavedConversation) {
    this.settings = settings;
    this.id = id;
    if (saved && !(saved.version === 1 && saved.session && saved.context)) {
      throw new ConstraintGuardError(
        "invalid_input",
        `saved must have version 1, session and context, received version ${saved.version}`,
      );
    }
    this.#sessionOptions = settings.session;
    this.session = new Session(settings.session, saved?.session);
    // The findings that `finalizeSession` returns for a turn that was open at save time are discarded, because the
    // process that ran the turn reports them.
    if (saved) this.session.finalizeSession();
    this.router = new Router(this, saved && structuredClone(saved.context));
    this.router.main.hasUnseenTurn = saved?.lacksRequest === true;
    this.telemetry = new LiveTelemetry({ conversationId: id, harness: "custom", ...settings.telemetry });
  }

  get hasId(): boolean {
    return this.id !== undefined;
  }

  get isBusy(): boolean {
    return this.#activeRunCount > 0 || this.#activities.size > 0;
  }

  /** True if the last run may still make calls, as when it started a stream. */
  get isTurnUnfinished(): boolean {
    return this.#turn !== undefined || this.#isAwaitingFirstCall;
  }

  get isAwaitingFirstCall(): boolean {
    return this.#isAwaitingFirstCall;
  }

  /** True if a model call or tool call has started in the current turn. */
  get hasStartedActivity(): boolean {
    return this.#hasStartedActivity;
  }

  /**
   * Applies the rules and span attributes of `runContext.run`, or only the guard's if there is none. Concurrent runs can share a
   * conversation, so each model call and tool call does this synchronously before it reads the rules.
   */
  activateRun(runContext: RunScope | undefined, sdkAgentName = runContext?.sdkAgentName): void {
    const run = runContext?.run;
    this.telemetry.setRunAttributes(run?.attributes, run?.agentName ?? sdkAgentName);
    const sessionOptions = run?.session ?? this.settings.session;
    if (sessionOptions === this.#sessionOptions) return;
    this.#sessionOptions = sessionOptions;
    this.session.setOptions(sessionOptions);
  }

  /** Registers the start of a run, and returns the OpenTelemetry context in which to execute it. */
  enterRun(runContext?: RunScope, sdkAgentName?: string): Context {
    if (!this.isBusy) this.#endTurn();
    this.activateRun(runContext, sdkAgentName);
    this.#activeRunCount++;
    this.unfinishedTurnId = undefined;
    clearTimeout(this.#turnTimer);
    if (this.#turn) return this.getParentContext();
    this.#hasStartedActivity = false;
    this.sendEvent({ type: "turn_start", time: Date.now() });
    this.#activeTurn = this.#turn;
    return this.getParentContext();
  }

  /**
   * Registers the end of a run. `mayContinue` is true if the run returned an object, which may be a stream that has not
   * started yet.
   */
  exitRun(errorType: string | undefined, mayContinue: boolean): void {
    this.#activeRunCount--;
    this.#errorType = errorType;
    this.#isAwaitingFirstCall = !this.#hasStartedActivity;
    this.#expectsNextStep = mayContinue && !this.#hasStartedActivity;
    this.#scheduleTurnEnd();
    // The turn of an abandoned stream ends only after `ACTIVITY_TIMEOUT_MS`.
    if (this.#activities.size > 0) this.onChange?.();
  }

  startActivity(activity: Activity): void {
    clearTimeout(this.#turnTimer);
    this.#activities.add(activity);
    const isFirstActivity = !this.#hasStartedActivity || !this.#turn;
    this.#hasStartedActivity = true;
    this.#isAwaitingFirstCall = false;
    this.#openTurn();
    this.onActivity?.();
    if (this.#activeRunCount > 0) return;
    this.#scheduleTurnEnd();
    if (isFirstActivity) this.onChange?.();
  }

  /**
   * Unregisters `activity`. `expectsNextStep` is true if a framework is about to make another call; undefined keeps the
   * previous value.
   */
  finishActivity(activity: Activity, expectsNextStep?: boolean): void {
    this.#activities.delete(activity);
    this.#expectsNextStep = expectsNextStep ?? this.#expectsNextStep;
    this.#scheduleTurnEnd();
  }

  /**
   * Returns the parent context for a new span: the active context if the application started a span inside the turn,
   * and otherwise the context of the turn's span.
   */
  getParentContext(): Context {
    const activeContext = context.active();
    if (!this.#turn) return activeContext;
    if (activeContext === this.#turn.parent) return this.#turn.context;
    const span = trace.getSpan(activeContext);
    if (span === this.#turn.span) return activeContext;
    const isOutsideTurn = !span || span === this.#activeTurn?.span || span === trace.getSpan(this.#turn.parent);
    return isOutsideTurn ? trace.setSpan(activeContext, this.#turn.span) : activeContext;
  }

  sendEvent(event: AgentEvent, operation?: Operation, assessment?: Assessment): Outcome {
    const endsTurn = event.type === "turn_end";
    if (!endsTurn && event.type !== "forget") this.#openTurn();
    const previousRules = event.type === "prompt" ? this.session.ruleStore.getAllRules() : undefined;
    const outcome = this.session.handleEvent(event, assessment);
    if (previousRules && previousRules !== this.session.ruleStore.getAllRules()) this.#handleUserRuleChange();
    this.#publishFindings(outcome, operation);
    if (!endsTurn && this.#turn?.ended) {
      this.#turn = undefined;
      this.#openTurn();
    }
    return outcome;
  }

  reportUnguardedCall(call: ToolCall, result: Part, startTime: number, agent: string | undefined): string | undefined {
    const time = Date.now();
    const assessment = this.session.assessToolCall(call, time, { alreadyExecuted: true });
    this.sendEvent({ type: "tool_call", call, time: startTime, agent }, undefined, assessment);
    const outcome = result.outcome ?? "ok";
    this.sendEvent({ type: "tool_result", callId: call.id, text: result.text ?? "", outcome, time, agent });
    return outcome === "blocked" ? undefined : assessment.message;
  }

  recordAuxiliaryReply(text: string | undefined): void {
    this.auxiliaryCallCount++;
    if (text && this.auxiliaryReplies.push(text.trim()) > MAX_AUXILIARY_REPLY_COUNT) this.auxiliaryReplies.shift();
  }

  /** Suspends all running activities and ends the open turn. */
  closeTurn(): void {
    for (const activity of [...this.#activities]) activity.suspend();
    this.#endTurn();
  }

  toJSON(): SavedConversation {
    return { version: 1, session: this.session.toJSON(), context: this.router.main.toJSON() };
  }

  #handleUserRuleChange(): void {
    // The change is saved at once, so that it survives a crash during the model call.
    if (this.onChange) this.onChange();
    else if (this.unfinishedTurnId !== undefined && this.#activeRunCount === 0) {
      warnOnce(
        "CG_STALE_SAVE",
        "guard.save was called before the stream of a run made its model call, so that copy lacks a user's rule. " +
          "Save when the stream has ended, or pass a store to createGuard.",
      );
    }
  }

  #publishFindings({ findings }: Outcome, operation?: Operation): void {
    if (findings.length === 0) return;
    const isActiveSpanEnded = this.#activeTurn?.ended === true && operation === undefined;
    if (isActiveSpanEnded) context.with(this.getParentContext(), () => this.telemetry.recordFindings(findings));
    else this.telemetry.recordFindings(findings, operation);
    const { onFinding } = this.settings;
    if (!onFinding) return;
    const reportCallbackError = (error: unknown): void => reportInternalError("onFinding", error);
    for (const finding of findings)
      runAndReportErrors("onFinding", () => Promise.resolve(onFinding(finding, this.id)).catch(reportCallbackError));
  }

  #openTurn(): void {
    if (this.#turn) return;
    const activeTurn = this.#activeTurn;
    const isPreviousTurnActive = activeTurn !== undefined && trace.getActiveSpan() === activeTurn.span;
    this.#turn = this.telemetry.startTurn(isPreviousTurnActive ? activeTurn.parent : context.active());
  }

  /** Ends the turn if no run or activity is in progress and no next step is expected. Otherwise sets a timeout. */
  #scheduleTurnEnd(): void {
    if (this.#activeRunCount > 0) return;
    clearTimeout(this.#turnTimer);
    if (this.#activities.size === 0 && !this.#expectsNextStep) {
      this.#endTurn();
      return;
    }
    const timeoutMs = this.#activities.size > 0 ? ACTIVITY_TIMEOUT_MS : NEXT_STEP_TIMEOUT_MS;
    this.#turnTimer = setTimeout(() => runAndReportErrors("turn", () => this.closeTurn()), timeoutMs).unref();
  }

  #endTurn(): void {
    const turn = this.#turn;
    const errorType = this.#errorType;
    clearTimeout(this.#turnTimer);
    this.#turnTimer = undefined;
    this.#expectsNextStep = false;
    this.#errorType = undefined;
    if (!turn) return;
    const time = Date.now();
    try {
      this.router.endTurn(time);
      this.sendEvent({ type: "turn_end", time, errorType });
    } finally {
      this.telemetry.endOperation(turn, errorType);
      this.#turn = undefined;
      this.activateRun(undefined);
      this.onChange?.();
    }
  }
}
