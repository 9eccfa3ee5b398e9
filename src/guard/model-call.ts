import { context, INVALID_SPAN_CONTEXT, type Span, trace } from "@opentelemetry/api";
import { truncateName } from "../telemetry/content.ts";
import { deferSpanEnd } from "../telemetry/deferred-end.ts";
import { type Operation, setSpanError } from "../telemetry/live.ts";
import type { SpanAttributes } from "../telemetry/names.ts";
import { createRequestAttributes, getServerAttributes } from "../telemetry/request-attributes.ts";
import { findThirdPartySpan } from "../telemetry/third-party.ts";
import { addPolicy, createOutgoingRequest } from "./add-policy.ts";
import type { CallSource, ModelCall, ModelReply, ModelRequest } from "./calls.ts";
import type { Activity, Conversation } from "./conversation.ts";
import { getErrorType, runAndReportErrors } from "./error-handling.ts";
import type { Dialect } from "./history/parts.ts";
import type { TrackedRequest } from "./history/track-request.ts";
import { createInputAttributes, createOutputAttributes } from "./message-content.ts";
import type { PolicyText } from "./policy-text.ts";
import { prepareRequest } from "./prepare-request.ts";
import { getResponseDetails } from "./response-details.ts";
import type { RunContext, RunContextStorage } from "./run-context.ts";

/**
 * The `agent` of auxiliary calls. It gives them a separate engine context, so that they add no carried tokens to any
 * agent's tool results.
 */
const AUXILIARY_AGENT = "side call";
/** Auxiliary calls are unrelated to each other, so none has a cache miss. */
const STANDALONE_CALL = { isStandalone: true };

/**
 * Returns a `ModelCall` that records nothing, for a call inside another guarded call or after an internal error. It
 * still carries the policy, because a nested call may be a different request from the enclosing one.
 */
export function createUntrackedCall<Message>(
  request: ModelRequest<Message>,
  dialect: Dialect<Message>,
  getPolicy: () => PolicyText | undefined,
): ModelCall<Message> {
  const outgoing = runAndReportErrors("policy", () => {
    const policy = getPolicy();
    return policy?.text ? addPolicy(request, request.messages, dialect, policy) : undefined;
  });
  const invokeCallback = <Result>(callback: () => Result): Result => callback();
  return {
    ...(outgoing ?? createOutgoingRequest(request?.messages, request?.system)),
    send: invokeCallback,
    prepare: invokeCallback,
    recordChunk() {},
    end() {},
    fail() {},
  };
}

export class GuardedModelCall<Message> implements ModelCall<Message>, Activity {
  readonly messages: Message[];
  readonly system: string | undefined;
  readonly systemSuffix: string | undefined;
  /** The result of `trackRequest`, or undefined for an auxiliary call. */
  readonly tracked: TrackedRequest<Message> | undefined;
  onReply: ((reply: ModelReply) => void) | undefined;
  /** Called when the span starts, which is in `send` or else at the end of the call. */
  onSpanStart: (() => void) | undefined;
  ended = false;
  readonly #startTime = Date.now();
  #chunkIntervals: number[] | undefined;
  #lastChunkTime = performance.now();
  #operation: Operation | undefined;
  #releaseThirdPartySpan: (() => void) | undefined;
  readonly #dialect: Dialect<Message>;
  readonly #conversation: Conversation;
  readonly #runContexts: RunContextStorage;
  readonly #runContext: RunContext | undefined;
  readonly #request: ModelRequest<Message>;
  readonly #source: CallSource;

  constructor(
    conversation: Conversation,
    runContexts: RunContextStorage,
    runContext: RunContext | undefined,
    request: ModelRequest<Message>,
    dialect: Dialect<Message>,
    source: CallSource,
  ) {
    this.#conversation = conversation;
    this.#runContexts = runContexts;
    this.#runContext = runContext;
    this.#request = request;
    this.#dialect = dialect;
    this.#source = source;
    conversation.telemetry.settings.harness = source.sdk;
    conversation.activateRun(runContext, source.agentName);
    conversation.startActivity(this);
    const { tracked, outgoing } = runContext?.bypass
      ? { tracked: undefined, outgoing: createOutgoingRequest(request.messages, request.system) }
      : prepareRequest(conversation, request, dialect, runContext?.inTool === true);
    if (tracked) tracked.thread.runningCount++;
    this.tracked = tracked;
    this.messages = outgoing.messages;
    this.system = outgoing.system;
    this.systemSuffix = outgoing.systemSuffix;
  }

  prepare<Result>(callback: () => Result): Result {
    const parentContext = this.#conversation.getParentContext();
    return parentContext === context.active() ? callback() : context.with(parentContext, callback);
  }

  send<Result>(request: () => Result, existingSpan?: Span): Result {
    const runContext = {
      conversation: this.#conversation,
      run: this.#runContext?.run,
      bypass: this.#runContext?.bypass,
      inTool: this.#runContext?.inTool,
      modelCall: this,
    };
    return this.#runContexts.runInContext(
      runContext,
      request,
      (this.#operation ?? this.#startSpan(existingSpan)).context,
    );
  }

  recordChunk(): void {
    const time = performance.now();
    this.#chunkIntervals ??= [];
    this.#chunkIntervals.push((time - this.#lastChunkTime) / 1000);
    this.#lastChunkTime = time;
  }

  end(reply: ModelReply | (() => ModelReply) = {}): void {
    if (!this.ended) this.#finishCall((typeof reply === "function" ? runAndReportErrors("reply", reply) : reply) ?? {});
  }

  fail(error: unknown): void {
    if (!this.ended) this.#finishCall({}, getErrorType(error));
  }

  suspend(): void {
    this.end();
  }

  #startSpan(existingSpan: Span | undefined, startTime?: Date): Operation {
    this.onSpanStart?.();
    const conversation = this.#conversation;
    conversation.activateRun(this.#runContext, this.#source.agentName);
    const parent = conversation.getParentContext();
    // A non-recording span with the parent's span context lets a lower-level instrumentation emit the only span.
    const createPlaceholderSpan = (): Span =>
      trace.wrapSpanContext(trace.getSpanContext(parent) ?? INVALID_SPAN_CONTEXT);
    const span =
      existingSpan ??
      findThirdPartySpan("chat") ??
      (conversation.settings.modelSpans ? undefined : createPlaceholderSpan());
    if (span?.isRecording()) this.#releaseThirdPartySpan = deferSpanEnd(span);
    const attributes = runAndReportErrors("telemetry", () => this.#createStartAttributes());
    const operation = conversation.telemetry.startChat(this.#request, span, parent, { attributes, startTime });
    this.#operation = operation;
    if (!span && conversation.settings.telemetry.content && operation.span.isRecording())
      runAndReportErrors("telemetry", () => operation.span.setAttributes(createInputAttributes(this, this.#dialect)));
    return operation;
  }

  #createStartAttributes(): SpanAttributes {
    const { parameters, serverUrl, held } = this.#request;
    const attributes = createRequestAttributes(parameters);
    if (typeof serverUrl === "string") Object.assign(attributes, getServerAttributes(serverUrl));
    if (held?.id && !held.lasting) attributes["gen_ai.request.previous_response.id"] = truncateName(held.id);
    // The attribute is set now, because the creator of a third-party span can end it before the reply is recorded.
    if (this.tracked && this.#conversation.session.hasCompactedContext(this.tracked.thread.agent))
      attributes["gen_ai.conversation.compacted"] = true;
    return attributes;
  }

  /** Adds to `operation` the values of the finished call that the engine's finding does not have. */
  #annotateOperation(operation: Operation, reply: ModelReply): void {
    const { serverUrl } = this.#request;
    const { span } = operation;
    const chunkIntervals = this.#chunkIntervals;
    operation.chunkIntervals = chunkIntervals;
    operation.server = getServerAttributes(typeof serverUrl === "function" ? serverUrl() : serverUrl);
    if (!span.isRecording()) return;
    // The server compacted the context before it generated the reply.
    if (reply.checkpoint && !this.#request.compacts) span.setAttribute("gen_ai.conversation.compacted", true);
    if (operation.isThirdPartySpan) {
      // The creator of `span` records thrown errors, but not a failure that the response reports.
      const { errorType } = getResponseDetails(reply);
      if (errorType) setSpanError(span, errorType);
      return;
    }
    if (operation.server && typeof serverUrl === "function") span.setAttributes(operation.server);
    if (chunkIntervals) span.setAttribute("gen_ai.response.time_to_first_chunk", chunkIntervals[0] as number);
    if (this.#conversation.settings.telemetry.content) span.setAttributes(createOutputAttributes(reply));
  }

  #finishCall(reply: ModelReply, thrownErrorType?: string): void {
    const conversation = this.#conversation;
    const { tracked } = this;
    const request = this.#request;
    const thread = tracked?.thread;
    const time = Date.now();
    this.ended = true;
    if (thread) thread.runningCount--;
    runAndReportErrors("telemetry", () => {
      // The span has not started if the caller sent the request without `send`.
      this.#annotateOperation(this.#operation ?? this.#startSpan(undefined, new Date(this.#startTime)), reply);
    });
    runAndReportErrors("reply", () => {
      const { responseModel, finishReasons, reasoningTokens, errorType } = getResponseDetails(reply);
      const { id, usage, text } = reply;
      const { provider, model = reply.model } = request;
      const agent = thread ? thread.agent : AUXILIARY_AGENT;
      const event = {
        type: "model_call",
        time,
        startTime: this.#startTime,
        agent,
        id,
        model,
        provider,
        usage,
        billing: reply.billing,
        cache: thread ? usage && thread.prefixChanges.recordReply(request, reply) : STANDALONE_CALL,
        text,
        responseModel,
        finishReasons,
        reasoningTokens,
        errorType: thrownErrorType ?? errorType,
      } as const;
      conversation.sendEvent(event, this.#operation);
      if (thrownErrorType) return;
      if (!tracked) return conversation.recordAuxiliaryReply(text);
      tracked.thread.recordReply(reply, request, tracked.partCount, time);
      this.onReply?.(reply);
    });
    if (this.#operation) conversation.telemetry.endOperation(this.#operation, thrownErrorType);
    if (this.#releaseThirdPartySpan) runAndReportErrors("telemetry", this.#releaseThirdPartySpan);
    // A call that ends after its run is part of a stream that the run returned, so more steps may follow.
    const isInToolLoop = this.#source.loops === true || this.#runContext?.conversation !== undefined;
    const expectsNextStep = isInToolLoop && (!thread || !!thread.agent || !!reply.toolCalls?.length);
    runAndReportErrors("turn", () => conversation.finishActivity(this, expectsNextStep));
  }
}
