/** Detects the spans that an SDK or another instrumentation starts for an operation, so that it is counted once. */
import { type Attributes, type Context, context as contextApi, type Span, trace } from "@opentelemetry/api";
import { INSTRUMENTATION_SCOPE, SPANS, type SpanAttributes } from "./names.ts";

/** The `Span` API is write-only. SDK spans expose these fields, and spans of other implementations are ignored. */
type SdkSpan = Span & { attributes?: Attributes; instrumentationScope?: { name: string } };

const OPERATION_NAMES: Record<"chat" | "tool", readonly unknown[]> = {
  chat: [SPANS.chat, "generate_content", "text_completion"],
  tool: [SPANS.tool],
};

function isThirdPartySpan(type: "chat" | "tool", span: SdkSpan | undefined): span is SdkSpan {
  return (
    OPERATION_NAMES[type].includes(span?.attributes?.["gen_ai.operation.name"]) &&
    span?.instrumentationScope?.name !== INSTRUMENTATION_SCOPE
  );
}

/** Returns the span of `activeContext` if another library started it for an operation of the given `type`. */
export function findThirdPartySpan(
  type: "chat" | "tool",
  activeContext: Context = contextApi.active(),
): Span | undefined {
  const span = trace.getSpan(activeContext);
  return isThirdPartySpan(type, span) && span.isRecording() ? span : undefined;
}

/** Returns false if the creator of `span` is known to record no metrics, which is the case for Anthropic's SDK. */
export function mayRecordMetrics(span: SdkSpan): boolean {
  return !span.instrumentationScope?.name.startsWith("com.anthropic.");
}

/**
 * A context that calls `onChatSpan` when another library activates a model call span in it or in a context derived from
 * it. The API has no other way to learn of a child span, such as that of an instrumented client under a framework.
 */
export class ObservedContext implements Context {
  readonly #context: Context;
  readonly #onChatSpan: (span: Span) => void;

  constructor(context: Context, onChatSpan: (span: Span) => void) {
    this.#context = context;
    this.#onChatSpan = onChatSpan;
  }

  getValue(key: symbol): unknown {
    return this.#context.getValue(key);
  }

  setValue(key: symbol, value: unknown): Context {
    const context = this.#context.setValue(key, value);
    const span = trace.getSpan(context);
    if (span !== value || !isThirdPartySpan("chat", span)) return new ObservedContext(context, this.#onChatSpan);
    this.#onChatSpan(span);
    return context;
  }

  deleteValue(key: symbol): Context {
    return new ObservedContext(this.#context.deleteValue(key), this.#onChatSpan);
  }
}

function filterAttributes(attributes: SpanAttributes, isIncluded: (name: string) => boolean): SpanAttributes {
  return Object.fromEntries(Object.entries(attributes).filter(([name]) => isIncluded(name)));
}

/** Selects the attributes to add to a third-party span, which already has the request and usage attributes. */
export function pickGuardAttributes(attributes: SpanAttributes): SpanAttributes {
  return filterAttributes(
    attributes,
    (name) => name.startsWith("constraintguard.") || name.startsWith("gen_ai.conversation."),
  );
}

export function omitUsageAttributes(attributes: SpanAttributes): SpanAttributes {
  return filterAttributes(attributes, (name) => !name.startsWith("gen_ai.usage."));
}
