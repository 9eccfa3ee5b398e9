/** Converts recorded spans and metric totals to the input types of OpenTelemetry's serializers. */
import { type HrTime, SpanStatusCode, TraceFlags, ValueType } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import type { MetricData, ResourceMetrics } from "@opentelemetry/sdk-metrics";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { SCHEMA_URL } from "../../src/telemetry/conventions.ts";
import { describeEvaluation } from "../../src/telemetry/evaluation.ts";
import { getDataPoints, METRIC_NAMES, type MetricTotals } from "../../src/telemetry/metrics.ts";
import { INSTRUMENTATION_SCOPE, METRICS } from "../../src/telemetry/names.ts";
import { createErrorStatus } from "../../src/telemetry/spans.ts";
import { VERSION } from "../../src/version.ts";
import { loadCore, loadMetricsSdk, loadResources } from "../sdk/otel-packages.cjs";
import type { Service } from "../settings.ts";
import { createGenAiMetricData } from "./genai-metric-data.ts";
import type { IdentifiedSpan } from "./recorded-spans.ts";

const { TraceState, millisToHrTime, parseKeyPairsIntoRecord } = loadCore();
const instrumentationScope = { name: INSTRUMENTATION_SCOPE, version: VERSION, schemaUrl: SCHEMA_URL };

/**
 * Creates the resource for a service. It has no host or process attributes, because command lines and paths are user
 * content.
 */
export function createResource({ name, attributes }: Service, instanceId?: string): Resource {
  const { defaultResource, resourceFromAttributes } = loadResources();
  return defaultResource().merge(
    resourceFromAttributes({
      "service.name": INSTRUMENTATION_SCOPE,
      ...parseKeyPairsIntoRecord(attributes),
      ...(name && { "service.name": name }),
      ...(instanceId && { "service.instance.id": instanceId }),
    }),
  );
}

/**
 * Converts `milliseconds` to an `HrTime`, or to zero if it does not fit OTLP's unsigned 64-bit nanoseconds. A receiver
 * rejects the whole batch if one timestamp is out of range.
 */
function convertToHrTime(milliseconds: number): HrTime {
  return millisToHrTime(milliseconds > 0 && milliseconds < 9e12 ? milliseconds : 0);
}

export function createReadableSpan(span: IdentifiedSpan, resource: Resource): ReadableSpan {
  const traceFlags = TraceFlags.SAMPLED;
  const { parent } = span;
  const traceState = span.traceState === undefined ? undefined : new TraceState(span.traceState);
  const errorType = span.attributes["error.type"];
  const event = describeEvaluation(span);
  const endTime = Math.max(span.startTime, span.time);
  return {
    name: span.name,
    kind: span.kind,
    spanContext: () => ({ traceId: span.traceId, spanId: span.spanId, traceFlags, traceState }),
    parentSpanContext: parent && {
      traceId: parent.traceId,
      spanId: parent.spanId,
      isRemote: parent.isRemote,
      traceFlags,
    },
    startTime: convertToHrTime(span.startTime),
    endTime: convertToHrTime(endTime),
    duration: convertToHrTime(endTime - span.startTime),
    status: errorType ? createErrorStatus(errorType) : { code: SpanStatusCode.UNSET },
    attributes: span.attributes,
    links: span.link ? [{ context: { ...span.link, traceFlags } }] : [],
    events: event ? [{ ...event, time: convertToHrTime(endTime) }] : [],
    ended: true,
    resource,
    instrumentationScope,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}

export function createResourceMetrics(
  totals: MetricTotals,
  resource: Resource,
  period: { since: number; until: number; delta: boolean },
): ResourceMetrics {
  const { AggregationTemporality, DataPointType } = loadMetricsSdk();
  const timestamps = { startTime: convertToHrTime(period.since), endTime: convertToHrTime(period.until) };
  const aggregationTemporality = period.delta ? AggregationTemporality.DELTA : AggregationTemporality.CUMULATIVE;
  const metrics = METRIC_NAMES.map(
    (name): MetricData => ({
      descriptor: { name, unit: METRICS[name][0], description: METRICS[name][1], valueType: ValueType.DOUBLE },
      aggregationTemporality,
      dataPointType: DataPointType.SUM,
      isMonotonic: true,
      dataPoints: getDataPoints(totals, name).map((point) => ({ ...point, ...timestamps })),
    }),
  );
  metrics.push(...createGenAiMetricData(totals, aggregationTemporality, timestamps));
  return {
    resource,
    scopeMetrics: [{ scope: instrumentationScope, metrics: metrics.filter(({ dataPoints }) => dataPoints.length > 0) }],
  };
}
