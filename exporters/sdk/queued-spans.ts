import type { ReadableSpan, SpanExporter, SpanProcessor } from "@opentelemetry/sdk-trace";
import type { Destination } from "../destination.ts";

/** The default queue size of the SDK's `BatchSpanProcessor`, which discards further spans. */
const MAX_QUEUED_SPAN_COUNT = 2048;

/** Tracks the spans that have ended but have not been passed to an OTLP exporter. The SDK does not expose its queue. */
export class QueuedSpans implements SpanProcessor {
  readonly spans = new Set<ReadableSpan>();
  destination: Destination | undefined;

  /** Returns `exporter` with an `export` method that removes its spans from `spans`. */
  trackExporter(exporter: SpanExporter, destination: Destination): SpanExporter {
    this.destination = destination;
    return {
      ...exporter,
      export: (spans, resultCallback) => {
        for (const span of spans) this.spans.delete(span);
        exporter.export(spans, resultCallback);
      },
    };
  }

  onEnd(span: ReadableSpan): void {
    const isSampled = (span.spanContext().traceFlags & 1) === 1;
    if (!this.destination || !isSampled) return;
    if (this.spans.add(span).size > MAX_QUEUED_SPAN_COUNT)
      this.spans.delete(this.spans.values().next().value as ReadableSpan);
  }

  onStart(): void {}
  async forceFlush(): Promise<void> {}
  async shutdown(): Promise<void> {}
}
