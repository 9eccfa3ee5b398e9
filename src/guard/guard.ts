import { Session, type SessionReport } from "../engine/session.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";
import { CallRouter } from "./call-router.ts";
import type { CallSource, ModelCall, ModelRequest, ToolRequest, ToolStep } from "./calls.ts";
import { type ChatMessage, chatDialect } from "./chat-dialect.ts";
import type { Conversation, SavedConversation } from "./conversation.ts";
import { type ConversationId, parseConversationId } from "./conversation-id.ts";
import { ConversationRegistry } from "./conversation-registry.ts";
import { runAndReportErrors } from "./error-handling.ts";
import { executeRun } from "./execute-run.ts";
import type { Dialect } from "./history/parts.ts";
import { createUntrackedCall } from "./model-call.ts";
import { getPolicyText, type PolicyText } from "./policy-text.ts";
import { type RunContext, RunContextStorage } from "./run-context.ts";
import { type RunOptions, type RunSettings, resolveRunSettings } from "./run-settings.ts";
import { createSavedCopy, restoreSavedCopy } from "./saved-copies.ts";
import { type GuardOptions, type GuardSettings, resolveSettings } from "./settings.ts";
import { StreamStartWaiter } from "./stream-start.ts";
import { createUnguardedStep, executeToolStep, GuardedToolStep, getFailClosedReason } from "./tool-step.ts";
import { matchesUnsentCall, recordUnsentCall } from "./unsent-calls.ts";

const CUSTOM_SOURCE: CallSource = { sdk: "custom" };

/**
 * Creates a guard. Create one for the application and share it between conversations. Internal errors after creation
 * are reported to OpenTelemetry's `diag` logger and are never thrown.
 *
 * @param options The policy keys of constraintguard.json, and the options that are only available in code.
 * @throws {ConstraintGuardError} If `options` or the project's configuration is invalid.
 * @example
 * const guard = createGuard({ constraints: ["Never email anyone outside example.com."] });
 * await guard.run({ conversationId }, () => myAgentLoop(guardOpenAI(new OpenAI(), guard)));
 */
export function createGuard(options: GuardOptions = {}): Guard {
  return new Guard(resolveSettings(options));
}

/** Tracks rules across model calls, pins lost rules and checks tool calls. Use `createGuard` to create one. */
export class Guard {
  /** @internal */
  readonly runContexts = new RunContextStorage();
  readonly #registry: ConversationRegistry;
  readonly #callRouter: CallRouter;
  readonly #streamStart = new StreamStartWaiter();
  readonly #settings: GuardSettings;

  /** @internal */
  constructor(settings: GuardSettings) {
    this.#settings = settings;
    this.#registry = new ConversationRegistry(settings);
    this.#callRouter = new CallRouter(settings, this.#registry, this.runContexts);
  }

  /**
   * Runs `callback` and attributes every model call and tool call that it causes to one conversation.
   *
   * @param options Identifies the conversation, and sets the rules, agent name and span attributes of this run.
   * @param callback The agent code for one turn. Its errors are rethrown.
   * @returns The awaited result of `callback`.
   * @throws {ConstraintGuardError} If `options` is invalid. `callback` is then not called.
   * @example
   * const reply = await guard.run({ conversationId: "ticket-42" }, () => agent.invoke(input));
   */
  async run<Result>(options: RunOptions, callback: () => Result): Promise<Awaited<Result>> {
    const id = parseConversationId(options?.conversationId);
    const outerContext = this.runContexts.getCurrentContext();
    // Only a run of the same conversation inherits, because a worker that one tenant's run started may serve others.
    const isNested = id !== undefined && id === outerContext?.conversation?.id && outerContext.conversation.isBusy;
    const defaults: RunSettings = { agentName: undefined, attributes: undefined, session: this.#settings.session };
    const run = resolveRunSettings(options, (isNested ? outerContext.run : undefined) ?? defaults);
    if (isNested) return await this.runContexts.runInContext({ ...outerContext, run }, async () => await callback());

    const { synchronizer } = this.#registry;
    if (synchronizer && id !== undefined) await synchronizer.loadConversation(id);
    const conversation = runAndReportErrors("run", () => this.#callRouter.getOrCreateConversation(id));
    if (!conversation) return await this.runContexts.runInContext({ run }, async () => await callback());
    try {
      return await executeRun(this.runContexts, conversation, run, this.#streamStart, callback);
    } finally {
      if (synchronizer && id !== undefined && !conversation.isBusy) await synchronizer.waitForSave(id);
    }
  }

  /**
   * Runs `callback` and sends its model calls unchanged: they cause no compaction, declare no rules and
   * receive neither the policy nor a pin. Tool calls are still checked.
   *
   * @param callback The code that makes the auxiliary calls, such as a summarization request.
   * @returns The result of `callback`.
   */
  bypass<Result>(callback: () => Result): Result {
    return this.runContexts.runInContext({ ...this.runContexts.getCurrentContext(), bypass: true }, callback);
  }

  /**
   * Returns a function that runs its `callback` argument in the current conversation at any later time. Outside
   * `guard.run`, the function is bound to a new conversation.
   *
   * @example
   * const runInConversation = guard.bind();
   * queue.on("job", (job) => runInConversation(() => handleJob(job)));
   */
  bind(): <Result>(callback: () => Result) => Result {
    const runContext = this.runContexts.getCurrentContext();
    const boundContext: RunContext = {
      ...runContext,
      conversation:
        runContext?.conversation ?? runAndReportErrors("run", () => this.#callRouter.getOrCreateConversation()),
    };
    return (callback) => this.runContexts.runInContext(boundContext, callback);
  }

  /**
   * Like `bind`, for one run of an SDK's tool loop. Outside `guard.run`, the loop continues the conversation to which
   * its first request is linked.
   * @internal
   */
  bindToolLoop(): <Result>(callback: () => Result) => Result {
    const runContext = this.runContexts.getCurrentContext();
    const loopContext: RunContext = runContext?.conversation
      ? runContext
      : {
          ...runContext,
          conversation: runAndReportErrors("run", () => this.#callRouter.getOrCreateConversation()),
          isUnidentifiedLoop: true,
        };
    return (callback) => this.runContexts.runInContext(loopContext, callback);
  }

  /**
   * Starts a guarded model call. Send `call.messages`, and then call `call.end` or `call.fail`.
   *
   * @param request The request, with `messages` in the Chat Completions format.
   * @example
   * const call = guard.beforeModel({ messages, tools, model });
   * const reply = await call.send(() => myModel(call.messages));
   * call.end({ text: reply.text, toolCalls: reply.toolCalls, usage: reply.usage });
   */
  beforeModel<Message extends ChatMessage>(request: ModelRequest<Message>): ModelCall<Message>;
  /**
   * Starts a guarded model call whose messages are in a custom format.
   *
   * @param request The request to be sent.
   * @param dialect Reads and creates messages in the format of `request.messages`.
   * @param source Identifies the SDK that makes the call.
   */
  beforeModel<Message>(
    request: ModelRequest<Message>,
    dialect: Dialect<Message>,
    source?: CallSource,
  ): ModelCall<Message>;
  beforeModel(
    request: ModelRequest<unknown>,
    dialect: Dialect<unknown> = chatDialect,
    source = CUSTOM_SOURCE,
  ): ModelCall<unknown> {
    const runContext = this.#getRunContext();
    const startCall = (): ModelCall<unknown> | undefined => {
      const isManual = source === CUSTOM_SOURCE;
      if (runContext?.modelCall?.ended === false || (!isManual && matchesUnsentCall(request.messages)))
        return undefined;
      const call = this.#callRouter.startModelCall(runContext, request, dialect, source);
      if (isManual) call.onSpanStart = recordUnsentCall(call.messages);
      return call;
    };
    const call = runAndReportErrors("model", startCall);
    return call ?? createUntrackedCall(request, dialect, () => this.getCurrentPolicy());
  }

  /**
   * Checks a tool call against the rules and the scope. Unless `step.refusal` is set, run the tool, and then call
   * `step.end` or `step.fail`.
   *
   * @param request The tool call to check.
   * @param source Identifies the SDK that runs the tool.
   * @param dialect Reads `source.history`, whose rules apply if the guard has not seen a request of this conversation.
   * @returns The step, or a promise of it if the `approve` option has to be called.
   */
  beforeTool(request: ToolRequest, source = CUSTOM_SOURCE, dialect?: Dialect<unknown>): ToolStep | Promise<ToolStep> {
    const runContext = this.#getRunContext();
    let conversation = runContext?.conversation;
    try {
      conversation ??= this.#callRouter.resolveToolConversation(source, dialect);
      conversation.activateRun(runContext, source.agentName);
      if (source !== CUSTOM_SOURCE) conversation.telemetry.settings.harness = source.sdk;
      return new GuardedToolStep(conversation, this.runContexts, runContext, request).applyDecision();
    } catch (error) {
      reportInternalError("tool", error, source.sdk);
      return createUnguardedStep(getFailClosedReason(conversation));
    }
  }

  /**
   * Checks a tool call, runs `tool` if the call is allowed, and records the outcome.
   *
   * @param request The tool call to check.
   * @param tool The function that executes the tool. Its errors are rethrown.
   * @param source Identifies the SDK that runs the tool.
   * @returns The result of `tool`, or the denial reason if it was not run.
   * @example
   * const output = await guard.runTool({ id, name, input }, () => myTool(input));
   */
  async runTool<Result>(
    request: ToolRequest,
    tool: () => Result,
    source?: CallSource,
  ): Promise<Awaited<Result> | string> {
    const step = await this.beforeTool(request, source);
    return step.refusal ?? (await executeToolStep(step, tool));
  }

  /**
   * Returns the rules, token usage, waste and drift of a conversation, or undefined if the conversation is unknown.
   *
   * @param conversationId Defaults to the conversation of the current run.
   */
  report(conversationId?: ConversationId): SessionReport | undefined {
    return runAndReportErrors("report", () => this.#findConversation(conversationId)?.session.createReport());
  }

  /**
   * Stops pinning and checking one rule in one conversation.
   *
   * @param ruleId The `id` of the rule, as listed by `guard.report`.
   * @param conversationId Defaults to the conversation of the current run.
   * @returns False if the conversation has no active rule with that ID.
   */
  forget(ruleId: string, conversationId?: ConversationId): boolean {
    const revokeRule = (): boolean => {
      const conversation = this.#findConversation(conversationId);
      if (!conversation?.session.ruleStore.revokeRule(ruleId)) return false;
      conversation.onChange?.();
      return true;
    };
    return runAndReportErrors("forget", revokeRule) ?? false;
  }

  /**
   * Returns a JSON-serializable copy of a conversation that `guard.restore` accepts in any process, or undefined if the
   * conversation is unknown.
   *
   * @param conversationId Defaults to the conversation of the current run.
   */
  save(conversationId?: ConversationId): SavedConversation | undefined {
    return runAndReportErrors("save", () => {
      const conversation = this.#findConversation(conversationId);
      if (!conversation) return undefined;
      this.#streamStart.recordSave(conversation);
      return createSavedCopy(conversation);
    });
  }

  /**
   * Replaces the state of a conversation with a saved copy. If this guard saved the copy during a turn that has
   * continued since, as with a streamed reply, the later state is retained.
   *
   * @param conversationId The ID under which to restore it.
   * @param saved A value returned by `guard.save`.
   * @returns False, without changing any state, if `saved` is invalid or the conversation is running.
   */
  restore(conversationId: ConversationId, saved: SavedConversation): boolean {
    const id = parseConversationId(conversationId);
    const restoreConversation = (): boolean => {
      if (id === undefined || !saved) return false;
      this.#streamStart.recordRestore(saved.unfinishedTurnId !== undefined);
      return restoreSavedCopy(this.#registry, id, saved);
    };
    return runAndReportErrors("restore", restoreConversation) ?? false;
  }

  /**
   * Ends the open spans of a conversation and deletes it from memory. The `store` retains it.
   *
   * @param conversationId The ID of the conversation.
   */
  end(conversationId: ConversationId): void {
    const id = parseConversationId(conversationId);
    if (id !== undefined) this.#registry.endConversation(id);
  }

  /**
   * Waits until the `store` has every change, retrying failed saves. Call it before the process exits.
   *
   * @param timeoutMs The longest time to wait.
   * @returns False if a change is still unsaved after `timeoutMs`.
   */
  async flush(timeoutMs = 10_000): Promise<boolean> {
    return (await this.#registry.synchronizer?.saveQueue.flush(timeoutMs)) ?? true;
  }

  /**
   * Returns the current version of `conversation`. Without one, returns the conversation with `id`, which is created
   * if needed.
   * @internal
   */
  resolveConversation(id: string | undefined, conversation?: Conversation): Conversation {
    return conversation ? this.#registry.getCurrentVersion(conversation) : this.#callRouter.getOrCreateConversation(id);
  }

  /**
   * Returns the policy for a request of the current run, or undefined if the guard must not change that request.
   * @internal
   */
  getCurrentPolicy(): PolicyText | undefined {
    const runContext = this.#getRunContext();
    if (this.#settings.observe || runContext?.bypass) return undefined;
    runContext?.conversation?.activateRun(runContext);
    const session =
      runContext?.conversation?.session ?? new Session(runContext?.run?.session ?? this.#settings.session);
    return getPolicyText(session.ruleStore.getActiveRules());
  }

  /** Returns the current run context. A stream or a bound callback can outlive the object of its conversation. */
  #getRunContext(): RunContext | undefined {
    const runContext = this.runContexts.getCurrentContext();
    if (!runContext?.conversation?.isSuperseded) return runContext;
    const conversation = runAndReportErrors("run", () => this.resolveConversation(undefined, runContext.conversation));
    return { ...runContext, conversation };
  }

  #findConversation(rawId: ConversationId | undefined): Conversation | undefined {
    if (rawId === undefined) {
      const runContext = this.#getRunContext();
      runContext?.conversation?.activateRun(runContext);
      return runContext?.conversation;
    }
    const id = parseConversationId(rawId);
    return id === undefined ? undefined : this.#registry.findConversation(id);
  }
}
