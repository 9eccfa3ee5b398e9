import { RandomIdGenerator } from "@opentelemetry/sdk-trace";
import { printSpans } from "../../../../exporters/otlp/console.ts";
import { createReadableSpan, createResource } from "../../../../exporters/otlp/encode.ts";
import { ExportError, sendSpans } from "../../../../exporters/otlp/http-client.ts";
import type { IdentifiedSpan } from "../../../../exporters/otlp/recorded-spans.ts";
import { createSampler, isTraceSampled, parseRemoteParent } from "../../../../exporters/otlp/sampling.ts";
import { assertTraceExportEnabled, DEFAULT_ENDPOINT, resolveExportSettings } from "../../../../exporters/settings.ts";
import { formatUrlForDisplay } from "../../../system/user-config.ts";
import { REPORT_SPANS, type SpanAttributes } from "../../../telemetry/names.ts";
import { SPAN_KIND_INTERNAL, sanitizeListAttributes } from "../../../telemetry/spans.ts";
import { printNote } from "../../output.ts";

/**
 * Sends `attributes` as one span. If `TRACEPARENT` is set, as in a traced CI job, the span is a child of that context.
 */
export async function sendAttributes(
  reportType: keyof typeof REPORT_SPANS,
  attributes: SpanAttributes,
  endpoint: string | undefined,
): Promise<void> {
  const settings = resolveExportSettings(process.env, { endpoint, fallback: DEFAULT_ENDPOINT });
  assertTraceExportEnabled(settings);
  const parent = parseRemoteParent({ traceparent: process.env.TRACEPARENT, tracestate: process.env.TRACESTATE });
  const idGenerator = new RandomIdGenerator();
  const span: IdentifiedSpan = {
    name: REPORT_SPANS[reportType],
    kind: SPAN_KIND_INTERNAL,
    attributes: sanitizeListAttributes({ ...attributes }, settings),
    traceId: parent?.traceId ?? idGenerator.generateTraceId(),
    spanId: idGenerator.generateSpanId(),
    traceState: parent?.traceState,
    parent: parent ? { ...parent, isRemote: true } : undefined,
    startTime: performance.timeOrigin,
    time: Date.now(),
  };
  if (!isTraceSampled(createSampler(settings.sampler), span.traceId, parent)) {
    printNote("sent no span, because TRACEPARENT or OTEL_TRACES_SAMPLER excludes its trace");
    return;
  }
  const spans = [createReadableSpan(span, createResource(settings.service))];
  printSpans(spans, settings);
  const destination = settings.traces;
  if (!destination) return;
  const { rejectedCount, message } = await sendSpans(spans, destination);
  if (rejectedCount > 0)
    throw new ExportError(destination.url, `the collector rejected the span: ${message}`, "rejected");
  printNote(`sent trace ${span.traceId} to ${formatUrlForDisplay(destination.url)}`);
}
