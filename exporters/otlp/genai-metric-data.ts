import { type HrTime, ValueType } from "@opentelemetry/api";
import type { AggregationTemporality, MetricData } from "@opentelemetry/sdk-metrics";
import { GEN_AI_METRICS, type GenAiMetricName } from "../../src/telemetry/conventions.ts";
import { getGenAiDataPoints } from "../../src/telemetry/genai-totals.ts";
import type { MetricTotals } from "../../src/telemetry/metrics.ts";
import { loadMetricsSdk } from "../sdk/otel-packages.cjs";

/** Converts the GenAI series of `totals` to the SDK's counters and histograms. */
export function createGenAiMetricData(
  totals: MetricTotals,
  aggregationTemporality: AggregationTemporality,
  timestamps: { startTime: HrTime; endTime: HrTime },
): MetricData[] {
  const { DataPointType } = loadMetricsSdk();
  return Object.entries(GEN_AI_METRICS).map(([name, [unit, description, boundaries]]): MetricData => {
    const descriptor = { name, unit, description, valueType: unit === "s" ? ValueType.DOUBLE : ValueType.INT };
    const points = getGenAiDataPoints(totals, name as GenAiMetricName);
    if (!boundaries) {
      const dataPoints = points.map(({ attributes, sum }) => ({ attributes, value: sum, ...timestamps }));
      return { descriptor, aggregationTemporality, dataPointType: DataPointType.SUM, isMonotonic: true, dataPoints };
    }
    const dataPoints = points.map(({ attributes, sum, counts }) => ({
      attributes,
      value: { buckets: { boundaries, counts }, sum, count: counts.reduce((total, count) => total + count) },
      ...timestamps,
    }));
    return { descriptor, aggregationTemporality, dataPointType: DataPointType.HISTOGRAM, dataPoints };
  });
}
