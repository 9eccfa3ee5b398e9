/** Builds queries from the registry of telemetry names, so that a name that is never emitted is a type error. */
import { SERIES_RETENTION_DAYS } from "../../src/telemetry/metrics.ts";
import {
  type AttributeName,
  type METRICS,
  type MetricName,
  SPANS,
  type SpanAttributes,
} from "../../src/telemetry/names.ts";

type MetricLabel<Name extends MetricName> = (typeof METRICS)[Name][2][number] | "constraintguard.harness";

export function toPrometheusLabel(name: AttributeName): string {
  return name.replaceAll(".", "_");
}

export function toPrometheusMetric(name: MetricName): string {
  return `${name.replaceAll(".", "_")}_total`;
}

export interface CounterSelector<Name extends MetricName = MetricName> {
  metric: Name;
  /** A regular expression for each label that must match. */
  where?: { [Label in MetricLabel<Name>]?: string };
  by?: MetricLabel<Name>;
}

export type AnyCounterSelector = { [Name in MetricName]: CounterSelector<Name> }[MetricName];

/**
 * Builds a PromQL query for a counter's increase over `window`. `increase()` ignores the first sample of a series,
 * which is most of a short session's total. The query therefore subtracts the last value before the window, or uses the
 * whole value of a series that started inside it. It uses `increase()` only for a series that was reset.
 */
export function buildIncreaseQuery(
  selector: AnyCounterSelector,
  window: string,
  options: { matchers?: string[]; by?: string[] } = {},
): string {
  const matchers = Object.entries(selector.where ?? {}).map(
    ([label, pattern]) => `${toPrometheusLabel(label as AttributeName)}=~"${pattern}"`,
  );
  const all = [...(options.matchers ?? []), ...matchers];
  const series = toPrometheusMetric(selector.metric) + (all.length > 0 ? `{${all.join(", ")}}` : "");
  const groups = [...(options.by ?? []), ...(selector.by ? [toPrometheusLabel(selector.by)] : [])];
  return [
    `sum${groups.length > 0 ? ` by (${groups.join(", ")})` : ""} (`,
    `  (increase(${series}[${window}]) and resets(${series}[${window}]) > 0)`,
    `  or (last_over_time(${series}[${window}]) - last_over_time(${series}[${SERIES_RETENTION_DAYS}d] offset ${window}) >= 0)`,
    `  or last_over_time(${series}[${window}])`,
    ")",
  ].join("\n");
}

export type QueryAttribute = AttributeName | "service.name";

export function toScopedAttribute(name: QueryAttribute): string {
  return `${name === "service.name" ? "resource" : "span"}.${name}`;
}

export interface SpanSelector {
  /** Omit it for a model call: its span name varies, and another instrumentation may own the span. */
  finding?: Exclude<keyof typeof SPANS, "turn" | "chat" | "tool">;
  where?: SpanAttributes;
  /** A regular expression for each attribute that must match. */
  matching?: { [Name in AttributeName]?: string };
  /** The attributes that the span must have. */
  having?: AttributeName[];
}

/** Builds a TraceQL span filter. The `regex` format escapes with backslashes, so the variables are in raw strings. */
function buildSpanFilter({ finding, where = {}, matching = {}, having = [] }: SpanSelector): string {
  const conditions = [
    ...(finding ? [`name = "${SPANS[finding]}"`] : []),
    ...Object.entries(where).map(([name, value]) => `span.${name} = ${JSON.stringify(value)}`),
    ...Object.entries(matching).map(([name, pattern]) => `span.${name} =~ "${pattern}"`),
    ...having.map((name) => `span.${name} != nil`),
    `resource.service.name =~ \`\${service:regex}\``,
    `span.constraintguard.harness =~ \`\${harness:regex}\``,
  ];
  return `{ ${conditions.join(" && ")} }`;
}

/**
 * Builds a TraceQL query that counts spans, or sums the attribute `sum`, optionally grouped by `by`. A span without
 * `sum` blanks the total, so it is filtered out with `!= nil`. Tempo does not compare doubles with `> 0`.
 */
export function buildSpanTotalQuery(
  spans: SpanSelector,
  { sum, by }: { sum?: AttributeName; by?: QueryAttribute[] } = {},
): string {
  const filter = buildSpanFilter({ ...spans, having: [...(spans.having ?? []), ...(sum ? [sum] : [])] });
  const aggregate = sum ? `sum_over_time(span.${sum})` : "count_over_time()";
  return `${filter} | ${aggregate}${by ? ` by (${by.map(toScopedAttribute).join(", ")}) | topk(10)` : ""}`;
}

export function buildSpanTableQuery(spans: SpanSelector, columns: QueryAttribute[]): string {
  return `${buildSpanFilter(spans)} | select(${columns.map(toScopedAttribute).join(", ")}) with (most_recent=true)`;
}
