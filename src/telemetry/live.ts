import {
  type Attributes,
  type Context,
  context as contextApi,
  INVALID_SPAN_CONTEXT,
  type Span,
  type SpanContext,
  trace,
} from "@opentelemetry/api";
import type { ToolCall } from "../events.ts";
import type { Finding } from "../findings.ts";
import { sanitizeErrorType, truncateValue } from "./content.ts";
import { describeEvaluation } from "./evaluation.ts";
import { type LiveMeasurements, measureFinding } from "./genai-metrics.ts";
import { reportInternalError } from "./internal-errors.ts";
import { recordFindingMetrics } from "./metrics.ts";
import type { SpanAttributes } from "./names.ts";
import { getLogger, getMeasurementRecorder, getTotals, getTracer, type Providers } from "./providers.ts";
import {
  addOutcomeAttributes,
  createErrorStatus,
  describeChatStart,
  describeFinding,
  describeToolStart,
  describeTurnStart,
  type SpanDescription,
  type TelemetryContext,
} from "./spans.ts";
import { mayRecordMetrics, ObservedContext, omitUsageAttributes, pickGuardAttributes } from "./third-party.ts";

/** A turn, model call or tool call that is in progress. */
export interface Operation extends LiveMeasurements {
  readonly type: "turn" | "chat" | "tool";
  readonly callId?: string;
  readonly span: Span;
  /** The context in which `span` is active. Pass it to `context.with` so that new spans become children of `span`. */
  context: Context;
  readonly parent: Context;
  /** True if another library created `span`. Attributes are added to it, but that library ends it. */
  readonly isThirdPartySpan: boolean;
  /** The span that another library started under `span` for the same model call. It reports the token usage. */
  innerSpan?: Span;
  /** The attributes of the run that started the operation. The spans of its findings have them too. */
  runAttributes: Attributes | undefined;
  ended: boolean;
}

const AGENT_NAME = "gen_ai.agent.name" satisfies keyof SpanAttributes;
const MAX_LINKED_COMPACTIONS = 256;

export function setSpanError(span: Span, errorType: string): void {
  span.setAttribute("error.type", sanitizeErrorType(errorType));
  span.setStatus(createErrorStatus(errorType));
}

/** Emits the spans and metrics of one conversation. Its methods never throw. */
export class LiveTelemetry {
  #openTurn: Operation | undefined;
  #runAttributes: Attributes | undefined;
  #compactionSpanContexts: Map<number, SpanContext> | undefined;
  readonly settings: TelemetryContext & Providers;

  /** `settings` is read on every use, so the caller may assign `settings.harness` after construction. */
  constructor(settings: TelemetryContext & Providers) {
    this.settings = settings;
  }

  /** Sets the application's `attributes` and `agentName` for the spans that start from now on. */
  setRunAttributes(attributes: Attributes | undefined, agentName: string | undefined): void {
    const name = typeof agentName === "string" && agentName !== "" ? truncateValue(agentName) : undefined;
    this.settings.agentName = name;
    this.#runAttributes = name === undefined ? attributes : { ...attributes, [AGENT_NAME]: name };
    const turn = this.#openTurn;
    if (name === undefined || !turn || turn.runAttributes?.[AGENT_NAME] !== undefined) return;
    // An adapter learns the agent's name on its first call, which is after the turn span has started.
    turn.runAttributes = { ...turn.runAttributes, [AGENT_NAME]: name };
    try {
      turn.span.setAttribute(AGENT_NAME, name).updateName(describeTurnStart(this.settings).name);
    } catch (error) {
      reportInternalError("telemetry", error, this.settings.harness);
    }
  }

  /** Starts an `invoke_agent` span under `parent`. `recordFindings` ends it when it receives the turn finding. */
  startTurn(parent: Context = contextApi.active()): Operation {
    this.#openTurn = this.#startOperation("turn", () => describeTurnStart(this.settings), parent);
    this.#openTurn.callCounts = { chat: 0, tool: 0 };
    return this.#openTurn;
  }

  /**
   * Starts a `chat` span with the request's `attributes`, or annotates `existingSpan` if the SDK or another instrumentation
   * already created one.
   */
  startChat(
    call: { model?: string; provider?: string },
    existingSpan?: Span,
    parent: Context = this.#getParentContext(),
    { attributes, startTime }: { attributes?: SpanAttributes; startTime?: Date } = {},
  ): Operation {
    const describeSpan = (): SpanDescription => {
      const description = describeChatStart(call, this.settings);
      Object.assign(description.attributes, attributes);
      return Object.assign(description, { startTime });
    };
    const operation = this.#startOperation("chat", describeSpan, parent, existingSpan);
    if (!existingSpan && operation.span.isRecording()) {
      operation.context = new ObservedContext(operation.context, (span) => {
        operation.innerSpan = span;
      });
    }
    return operation;
  }

  startTool(call: ToolCall, existingSpan?: Span, parent: Context = this.#getParentContext()): Operation {
    return this.#startOperation("tool", () => describeToolStart(call, this.settings), parent, existingSpan, call.id);
  }

  /**
   * Records the metrics of `findings`. A finding for `operation` or for the open turn ends the corresponding span, and
   * any other finding is emitted as a new span.
   */
  recordFindings(findings: readonly Finding[], operation?: Operation): void {
    for (const finding of findings) {
      try {
        recordFindingMetrics(finding, this.settings.harness, getTotals(this.settings.meterProvider));
        const targetOperation = finding.type === "turn" && operation?.type !== "turn" ? this.#openTurn : operation;
        const completedOperation =
          targetOperation && isFindingForOperation(finding, targetOperation) ? targetOperation : undefined;
        this.#recordGenAiMetrics(finding, completedOperation);
        if (completedOperation) this.#completeOperation(completedOperation, finding);
        else
          this.#emitFindingSpan(
            finding,
            operation && operation.type !== "turn" ? operation.parent : this.#getParentContext(),
            operation ? operation.runAttributes : this.#runAttributes,
          );
      } catch (error) {
        reportInternalError("telemetry", error, this.settings.harness);
      }
    }
  }

  /** Ends `operation`, with an error status if `errorType` is set. Subsequent calls have no effect. */
  endOperation(operation: Operation, errorType?: string): void {
    if (operation.ended) return;
    operation.ended = true;
    if (operation === this.#openTurn) this.#openTurn = undefined;
    if (operation.isThirdPartySpan) return;
    try {
      if (errorType) setSpanError(operation.span, errorType);
      operation.span.end();
    } catch (error) {
      reportInternalError("telemetry", error, this.settings.harness);
    }
  }

  /**
   * Returns the active context if its span was started during the turn, and otherwise the context of the turn. The
   * fallback covers callbacks to which the context was not propagated.
   */
  #getParentContext(): Context {
    const activeContext = contextApi.active();
    if (!this.#openTurn || activeContext === this.#openTurn.context) return activeContext;
    const span = trace.getSpan(activeContext);
    return span && span !== trace.getSpan(this.#openTurn.parent) ? activeContext : this.#openTurn.context;
  }

  #startOperation(
    type: Operation["type"],
    describeSpan: () => SpanDescription,
    parent: Context,
    existingSpan?: Span,
    callId?: string,
  ): Operation {
    let span = existingSpan;
    const runAttributes = this.#runAttributes;
    try {
      if (existingSpan)
        existingSpan.setAttributes({ ...runAttributes, ...pickGuardAttributes(describeSpan().attributes) });
      else {
        const description = describeSpan();
        if (runAttributes) description.attributes = { ...runAttributes, ...description.attributes };
        span = getTracer(this.settings.tracerProvider).startSpan(description.name, description, parent);
      }
    } catch (error) {
      reportInternalError("telemetry", error, this.settings.harness);
    }
    const context = span ? trace.setSpan(parent, span) : parent;
    span ??= trace.wrapSpanContext(INVALID_SPAN_CONTEXT);
    return {
      type,
      callId,
      span,
      context,
      parent,
      isThirdPartySpan: existingSpan !== undefined,
      runAttributes,
      ended: false,
    };
  }

  #recordGenAiMetrics(finding: Finding, operation: Operation | undefined): void {
    const record = getMeasurementRecorder(this.settings.meterProvider);
    if (!record) return;
    const callCounts = finding.agent === undefined ? this.#openTurn?.callCounts : undefined;
    if (callCounts && (finding.type === "chat" || finding.type === "tool")) callCounts[finding.type]++;
    const thirdPartySpan = operation?.isThirdPartySpan ? operation.span : operation?.innerSpan;
    if (thirdPartySpan && mayRecordMetrics(thirdPartySpan)) return;
    // Another run of the conversation may have changed `settings.agentName` since the operation started.
    const agentName = (operation ? operation.runAttributes : this.#runAttributes)?.[AGENT_NAME] as string | undefined;
    measureFinding(finding, { ...this.settings, agentName }, record, operation);
  }

  #completeOperation(operation: Operation, finding: Finding): void {
    const attributes: SpanAttributes = {};
    if (operation.span.isRecording()) {
      // An adapter sets `settings.harness` on its first call, which is after the turn span has started.
      if (finding.type === "turn") attributes["constraintguard.harness"] = this.settings.harness;
      addOutcomeAttributes(finding, this.settings, attributes);
      if (operation.isThirdPartySpan) operation.span.setAttributes(pickGuardAttributes(attributes));
      else operation.span.setAttributes(operation.innerSpan ? omitUsageAttributes(attributes) : attributes);
    }
    this.endOperation(operation, attributes["error.type"]);
  }

  #emitFindingSpan(finding: Finding, parent: Context, runAttributes: Attributes | undefined): void {
    const { name, kind, attributes } = describeFinding(finding, this.settings);
    const linkedCompaction =
      finding.type === "violation" && finding.lostAt && this.#compactionSpanContexts?.get(finding.lostAt.index);
    const parentCompaction = finding.type === "dropped" && this.#compactionSpanContexts?.get(finding.compaction.index);
    const links = linkedCompaction ? [{ context: linkedCompaction }] : undefined;
    const options = {
      kind,
      attributes: { ...runAttributes, ...attributes },
      links,
      startTime: new Date(finding.startTime),
    };
    const span = getTracer(this.settings.tracerProvider).startSpan(
      name,
      options,
      parentCompaction ? trace.setSpanContext(parent, parentCompaction) : parent,
    );
    const errorType = attributes["error.type"];
    if (errorType) span.setStatus(createErrorStatus(errorType));
    const endTime = new Date(finding.time);
    const event = describeEvaluation({ name, kind, attributes });
    if (event) span.addEvent(event.name, event.attributes, endTime);
    span.end(endTime);
    if (finding.type === "compaction") {
      this.#compactionSpanContexts ??= new Map();
      this.#compactionSpanContexts.set(finding.index, span.spanContext());
      this.#compactionSpanContexts.delete(finding.index - MAX_LINKED_COMPACTIONS);
    }
    if (!event) return;
    // The conventions define events as log records. The span event serves the backends that accept only traces.
    getLogger()?.emit({
      eventName: event.name,
      timestamp: endTime,
      attributes: { ...runAttributes, ...event.attributes },
      context: trace.setSpan(parent, span),
    });
  }
}

function isFindingForOperation(finding: Finding, operation: Operation): boolean {
  if (operation.ended || finding.type !== operation.type) return false;
  return finding.type !== "tool" || finding.call.id === operation.callId;
}
