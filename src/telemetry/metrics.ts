import type { Attributes, Meter } from "@opentelemetry/api";
import type { Usage } from "../events.ts";
import type { Finding } from "../findings.ts";
import { METRICS, type MetricName } from "./names.ts";

/** Cumulative counter values. Each key is the harness, the metric name and the label values, joined by `|`. */
export type MetricTotals = Record<string, number>;

/**
 * A hook metric series restarts at zero after this many days of inactivity. Dashboard queries use the same lookback.
 */
export const SERIES_RETENTION_DAYS = 7;

type LabelValues<Labels> = { [Index in keyof Labels]: string | boolean };

export function incrementCounter<Name extends MetricName>(
  totals: MetricTotals,
  harness: string,
  name: Name,
  value: number,
  ...labels: LabelValues<(typeof METRICS)[Name][2]> & readonly unknown[]
): void {
  incrementSeries(totals, createSeriesKey(harness, name, labels), value);
}

function createSeriesKey(harness: string, name: MetricName, labels: readonly unknown[]): string {
  let seriesKey = `${harness}|${name}`;
  for (const label of labels) seriesKey += `|${label}`;
  return seriesKey;
}

export function incrementSeries(totals: MetricTotals, seriesKey: string, value: number): void {
  if (value > 0) totals[seriesKey] = (totals[seriesKey] ?? 0) + value;
}

export function mergeTotals(totals: MetricTotals, increments: MetricTotals): void {
  for (const [seriesKey, value] of Object.entries(increments)) incrementSeries(totals, seriesKey, value);
}

/** Increments the counters in `totals` that correspond to `finding`, and returns `totals`. */
export function recordFindingMetrics(finding: Finding, harness: string, totals: MetricTotals = {}): MetricTotals {
  switch (finding.type) {
    case "turn":
      incrementCounter(totals, harness, "constraintguard.turns", 1);
      if (finding.budget.over_budget) incrementCounter(totals, harness, "constraintguard.budget.turns_over", 1);
      if (finding.scope?.over_threshold) incrementCounter(totals, harness, "constraintguard.scope.turns_over", 1);
      break;
    case "chat":
      countModelCall(totals, harness, finding.usage);
      for (const { model, usd } of finding.costs ?? []) {
        const name = usd === undefined ? "constraintguard.cost.unpriced_calls" : "constraintguard.cost.usd";
        incrementCounter(totals, harness, name, usd ?? 1, getModelLabel(model));
      }
      break;
    case "cache_miss":
      incrementCounter(totals, harness, "constraintguard.cache.misses", 1, finding.cause);
      incrementCounter(totals, harness, "constraintguard.cache.missed_tokens", finding.tokens, finding.cause);
      incrementCounter(totals, harness, "constraintguard.cache.cost_usd", finding.usd ?? 0, finding.cause);
      break;
    case "tool":
      incrementCounter(totals, harness, "constraintguard.tool.calls", 1, finding.outcome);
      break;
    case "compaction":
      incrementCounter(totals, harness, "constraintguard.compactions", 1, finding.trigger);
      incrementCounter(totals, harness, "constraintguard.pin.tokens", finding.pin.tokens);
      for (const { verdict } of finding.verdicts)
        incrementCounter(totals, harness, "constraintguard.constraints.judged", 1, verdict);
      break;
    case "dropped": {
      const { rule, repinned } = finding;
      incrementCounter(totals, harness, "constraintguard.constraints.dropped", 1, rule.severity, rule.origin, repinned);
      break;
    }
    case "violation":
      incrementCounter(totals, harness, "constraintguard.constraints.violations", 1, finding.verdict, finding.blocked);
      break;
    case "waste": {
      const { kind, proven } = finding;
      incrementCounter(totals, harness, "constraintguard.budget.wasted_tokens", finding.tokens, kind, proven);
      incrementCounter(totals, harness, "constraintguard.budget.carried_tokens", finding.carried_tokens, kind, proven);
      break;
    }
    case "drift":
      incrementCounter(totals, harness, "constraintguard.scope.writes", 1, finding.zone, finding.blocked);
      incrementCounter(totals, harness, "constraintguard.scope.drift_points", finding.points);
  }
  return totals;
}

const MAX_MODEL_LABEL_COUNT = 100;
const MAX_MODEL_LABEL_LENGTH = 128;
const labelsByModel = new Map<string, string>();

/** Returns the label value for `model`. Models beyond `MAX_MODEL_LABEL_COUNT` share one, which bounds the series. */
function getModelLabel(model: string): string {
  const cachedLabel = labelsByModel.get(model);
  if (cachedLabel !== undefined) return cachedLabel;
  if (labelsByModel.size >= MAX_MODEL_LABEL_COUNT) return "_OTHER";
  return labelsByModel.getOrInsert(model, model.slice(0, MAX_MODEL_LABEL_LENGTH).replaceAll("|", "_"));
}

const TOKEN_TYPES = ["input", "cache_read", "cache_write", "output"] as const;

interface ModelSeriesKeys {
  calls: string;
  tokens: { type: keyof Usage; seriesKey: string }[];
}

const modelSeriesKeysByHarness = new Map<string, ModelSeriesKeys>();

function createModelSeriesKeys(harness: string): ModelSeriesKeys {
  return {
    calls: createSeriesKey(harness, "constraintguard.model.calls", []),
    tokens: TOKEN_TYPES.map((type) => ({
      type,
      seriesKey: createSeriesKey(harness, "constraintguard.model.tokens", [type]),
    })),
  };
}

/** Counts a model call and its `usage`. The five series keys are cached because building them dominates the cost. */
function countModelCall(totals: MetricTotals, harness: string, usage: Usage | undefined): void {
  const seriesKeys = modelSeriesKeysByHarness.getOrInsertComputed(harness, createModelSeriesKeys);
  incrementSeries(totals, seriesKeys.calls, 1);
  if (usage) for (const { type, seriesKey } of seriesKeys.tokens) incrementSeries(totals, seriesKey, usage[type]);
}

/** Returns one data point for each series of the metric `name` in `totals`. */
export function getDataPoints(totals: MetricTotals, name: MetricName): { attributes: Attributes; value: number }[] {
  return Object.entries(totals).flatMap(([seriesKey, value]) => {
    const [harness, metric, ...values] = seriesKey.split("|");
    if (metric !== name) return [];
    const attributes: Attributes = { "constraintguard.harness": harness };
    for (const [index, label] of METRICS[name][2].entries()) {
      const text = values[index];
      attributes[label] = text === "true" || text === "false" ? text === "true" : text;
    }
    return [{ attributes, value }];
  });
}

export const METRIC_NAMES = Object.keys(METRICS) as MetricName[];

/**
 * Registers observable counters on `meter` that call `getTotals` at collection time, so recording a value costs only an
 * addition.
 */
export function observeTotals(meter: Meter, getTotals: () => MetricTotals): void {
  const counters = METRIC_NAMES.map((name) => {
    const [unit, description] = METRICS[name];
    return { name, counter: meter.createObservableCounter(name, { unit, description }) };
  });
  meter.addBatchObservableCallback(
    (result) => {
      const totals = getTotals();
      for (const { name, counter } of counters) {
        for (const { value, attributes } of getDataPoints(totals, name)) result.observe(counter, value, attributes);
      }
    },
    counters.map(({ counter }) => counter),
  );
}
