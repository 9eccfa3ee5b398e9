import type { Assessment } from "../engine/session.ts";
import type { ToolCall, ToolResultEvent } from "../events.ts";
import { type FileSnapshot, findChangedFiles, snapshotFiles } from "../project/changes.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";
import type { Operation } from "../telemetry/live.ts";
import { findThirdPartySpan } from "../telemetry/third-party.ts";
import type { ToolRequest, ToolStep } from "./calls.ts";
import type { Activity, Conversation } from "./conversation.ts";
import { runAndReportErrors } from "./error-handling.ts";
import type { Thread } from "./history/thread.ts";
import { PredicateResults } from "./predicates.ts";
import type { RunContext, RunContextStorage } from "./run-context.ts";
import { getContentText, parseArguments, serializeToText } from "./text.ts";

const UNCHECKED_REASON =
  "ConstraintGuard blocked this call: a rule or scope is in force, and the call could not be checked.";

/** Returns a `ToolStep` that records nothing. */
export function createUnguardedStep(refusal?: string): ToolStep {
  return { refusal, run: (tool) => tool(), end() {}, fail() {}, suspend() {} };
}

/**
 * Returns the denial reason for a tool call whose check threw an error, or undefined if `conversation` enforces no
 * scope or blocking check.
 */
export function getFailClosedReason(conversation: Conversation | undefined): string | undefined {
  const enforcing = conversation && (runAndReportErrors("tool", () => conversation.session.isEnforcing) ?? true);
  return enforcing ? UNCHECKED_REASON : undefined;
}

/**
 * Returns the arguments of `request`. Untyped code can pass an SDK's own call object, which has them in `arguments`
 * (MCP, OpenAI Responses) or `args` (LangChain, Gemini). Ignoring those keys would skip every check on an argument.
 */
function getToolInput(request: ToolRequest & { arguments?: unknown; args?: unknown }): unknown {
  return request.input === undefined ? (request.arguments ?? request.args) : request.input;
}

let generatedIdCount = 0;

/**
 * Returns the ID of the pending call in `thread` that matches `name` and `input`, or a generated ID. It is used when
 * the SDK does not pass the call ID to the tool.
 */
function resolveCallId({ name, input }: Omit<ToolCall, "id">, thread: Thread | undefined): string {
  const candidates = [...(thread?.pendingCalls.values() ?? [])].filter(
    ({ call, reported }) => !reported && call.name === name,
  );
  const exactMatch =
    candidates.length > 1
      ? candidates.find(({ call }) => serializeToText(call.input) === serializeToText(input))
      : undefined;
  return (exactMatch ?? candidates[0])?.call.id ?? `constraintguard_${++generatedIdCount}`;
}

export class GuardedToolStep implements ToolStep, Activity {
  refusal: string | undefined;
  reminder: string | undefined;
  readonly #call: ToolCall;
  readonly #thread: Thread | undefined;
  readonly #agent: string | undefined;
  #assessment: Assessment;
  readonly #predicateResults: PredicateResults;
  readonly #operation: Operation;
  #snapshot: FileSnapshot | undefined;
  #ended = false;
  readonly #conversation: Conversation;
  readonly #runContexts: RunContextStorage;
  readonly #runContext: RunContext | undefined;

  /**
   * Throws if the call cannot be evaluated. `owner` identifies the agent when the SDK manages the history itself, so
   * that the guard tracks no thread for it.
   */
  constructor(
    conversation: Conversation,
    runContexts: RunContextStorage,
    runContext: RunContext | undefined,
    request: ToolRequest,
    owner?: { agent: string | undefined },
  ) {
    this.#conversation = conversation;
    this.#runContexts = runContexts;
    this.#runContext = runContext;
    const time = Date.now();
    const { id, name, cwd } = request;
    const call = { id: id ?? "", name, input: parseArguments(getToolInput(request)), cwd };
    const thread = owner ? undefined : conversation.router.findThreadByToolCall(id, name, runContext?.inTool === true);
    call.id ||= resolveCallId(call, thread);
    this.#predicateResults = new PredicateResults(call, {
      conversationId: conversation.id,
      attributes: runContext?.run?.attributes ?? {},
    });
    this.#assessment = conversation.session.assessToolCall(call, time, this.#predicateResults);
    this.#call = call;
    this.#thread = thread;
    this.#agent = (owner ?? thread)?.agent;
    thread?.pendingCalls.set(call.id, { call, reported: true });
    if (thread) thread.runningCount++;
    conversation.startActivity(this);
    this.#operation = conversation.telemetry.startTool(
      call,
      findThirdPartySpan("tool"),
      conversation.getParentContext(),
    );
    if (this.#predicateResults.pendingResults.length === 0) this.#sendCallEvent(time);
  }

  /**
   * Applies the decision of the assessment. Returns a promise only for `ask` or an asynchronous predicate, so that a
   * streaming tool can otherwise start synchronously.
   */
  applyDecision(): ToolStep | Promise<ToolStep> {
    if (this.#predicateResults.pendingResults.length > 0) return this.#awaitPredicates();
    const { decision, message = "" } = this.#assessment;
    if (decision === "ask") return this.#requestApproval(message);
    if (decision === "record" && message) {
      this.reminder = message;
      this.#thread?.injector.addReminder(message);
    }
    return decision === "deny" ? this.denyCall(message) : this.#allowCall();
  }

  run<Result>(tool: () => Result): Result {
    const runContext = { ...this.#runContext, modelCall: undefined, conversation: this.#conversation, inTool: true };
    return this.#runContexts.runInContext(runContext, tool, this.#operation.context);
  }

  end(result: unknown, { failed = false }: { failed?: boolean } = {}): void {
    if (this.#ended) return;
    const hasContentBlocks =
      Array.isArray(result) && result.some((block) => /^(?:input_)?(?:text|image)$/.test(block?.type));
    this.#finishStep(
      failed ? "failed" : "ok",
      runAndReportErrors("tool", () => (hasContentBlocks ? getContentText : serializeToText)(result)) ?? "",
    );
  }

  fail(error: unknown): void {
    this.end(error instanceof Error ? error.message : error, { failed: true });
  }

  suspend(): void {
    if (!this.#ended) this.#finishStep(undefined, "");
  }

  #sendCallEvent(time: number): void {
    const event = { type: "tool_call", call: this.#call, time, agent: this.#agent } as const;
    runAndReportErrors("tool", () => this.#conversation.sendEvent(event, this.#operation, this.#assessment));
  }

  async #awaitPredicates(): Promise<ToolStep> {
    const { pendingResults } = this.#predicateResults;
    const assessCall = (): Assessment => {
      // A concurrent run of the conversation may have activated its own rules.
      this.#conversation.activateRun(this.#runContext);
      return this.#conversation.session.assessToolCall(this.#call, Date.now(), this.#predicateResults);
    };
    // The rules can change while a predicate is pending, so an assessment can start further predicates.
    while (pendingResults.length > 0) {
      await Promise.all(pendingResults.splice(0));
      // If this fails, the previous assessment applies. It counts each pending predicate as one that threw an error.
      this.#assessment = runAndReportErrors("tool", assessCall) ?? this.#assessment;
    }
    if (this.#ended) return this.denyCall(UNCHECKED_REASON);
    this.#sendCallEvent(Date.now());
    return this.applyDecision();
  }

  async #requestApproval(reason: string): Promise<ToolStep> {
    const { settings, id: conversationId } = this.#conversation;
    try {
      if ((await settings.approve?.({ call: this.#call, reason, conversationId })) === true) return this.#allowCall();
    } catch (error) {
      reportInternalError("approve", error);
    }
    return this.denyCall(`${reason}\nApproval was not given, so the call did not run.`);
  }

  #allowCall(): ToolStep {
    const { settings } = this.#conversation;
    if (this.#assessment.opaque && settings.watchesFiles)
      this.#snapshot = runAndReportErrors("files", () => snapshotFiles(settings));
    return this;
  }

  denyCall(reason: string): ToolStep {
    this.refusal = reason;
    if (!this.#ended) this.#finishStep("blocked", reason);
    return this;
  }

  /** Ends the step. If `outcome` is undefined, the engine reports the call as unfinished at the end of the turn. */
  #finishStep(outcome: ToolResultEvent["outcome"] | undefined, text: string): void {
    const conversation = this.#conversation;
    const callId = this.#call.id;
    const agent = this.#agent;
    const time = Date.now();
    this.#ended = true;
    if (this.#thread) this.#thread.runningCount--;
    runAndReportErrors("tool", () => {
      if (outcome) conversation.sendEvent({ type: "tool_result", text, outcome, callId, time, agent }, this.#operation);
      const changes = this.#snapshot && findChangedFiles(conversation.settings, this.#snapshot);
      if (changes && changes.paths.length + changes.checkedOutPaths.length > 0)
        conversation.sendEvent({ type: "files_changed", ...changes, callId, time, agent });
    });
    conversation.telemetry.endOperation(this.#operation);
    runAndReportErrors("turn", () => conversation.finishActivity(this));
  }
}

/**
 * Runs `tool` in an allowed `step`, and ends the step with its result or error. `parseResult` extracts the text and the
 * failure status from an SDK-specific result.
 */
export async function executeToolStep<Result>(
  step: ToolStep,
  tool: () => Result,
  parseResult?: (result: Awaited<Result>) => { text: unknown; failed: boolean },
): Promise<Awaited<Result>> {
  try {
    const result = await step.run(tool);
    const { text = result, failed } = runAndReportErrors("tool", () => parseResult?.(result)) ?? {};
    step.end(text, { failed });
    return result;
  } catch (error) {
    step.fail(error);
    throw error;
  }
}
