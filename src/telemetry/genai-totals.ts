/**
 * Aggregates the GenAI metrics in `MetricTotals`, because hooks have no meter that outlives a process. A series key is
 * the harness, the metric name, the field and the labels as JSON, joined by `|`. The field is `sum` or a bucket index.
 */
import type { Finding } from "../findings.ts";
import { GEN_AI_METRICS, type GenAiMetricName } from "./conventions.ts";
import { measureFinding } from "./genai-metrics.ts";
import { incrementSeries, type MetricTotals } from "./metrics.ts";
import type { SpanAttributes } from "./names.ts";
import type { TelemetryContext } from "./spans.ts";

export interface GenAiDataPoint {
  attributes: SpanAttributes;
  sum: number;
  /** The count of each bucket of a histogram. The last one has no upper boundary. */
  counts: number[];
}

/** Adds the GenAI measurements of `finding` to `totals`, and returns `totals`. */
export function addGenAiTotals(finding: Finding, context: TelemetryContext, totals: MetricTotals): MetricTotals {
  measureFinding(finding, context, (name, value, labels) => {
    const createSeriesKey = (field: string | number): string =>
      `${context.harness}|${name}|${field}|${JSON.stringify(labels)}`;
    incrementSeries(totals, createSeriesKey("sum"), value);
    const [, , boundaries] = GEN_AI_METRICS[name];
    if (boundaries)
      incrementSeries(totals, createSeriesKey(boundaries.findLastIndex((boundary) => boundary < value) + 1), 1);
  });
  return totals;
}

/** Returns one data point for each harness and set of labels of the metric `name` in `totals`. */
export function getGenAiDataPoints(totals: MetricTotals, name: GenAiMetricName): GenAiDataPoint[] {
  const bucketCount = (GEN_AI_METRICS[name][2]?.length ?? 0) + 1;
  const pointsByLabels = new Map<string, GenAiDataPoint>();
  for (const [seriesKey, value] of Object.entries(totals)) {
    const [harness, metric, field, ...labelParts] = seriesKey.split("|");
    if (metric !== name) continue;
    const labels = labelParts.join("|");
    const point = pointsByLabels.getOrInsertComputed(`${harness}|${labels}`, () => ({
      attributes: { "constraintguard.harness": harness, ...JSON.parse(labels) },
      sum: 0,
      counts: Array(bucketCount).fill(0),
    }));
    if (field === "sum") point.sum = value;
    else point.counts[Number(field)] = value;
  }
  return [...pointsByLabels.values()];
}
