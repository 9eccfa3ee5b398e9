import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as tempo from "@grafana/grafana-foundation-sdk/tempo";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";
import { type AnyCounterSelector, buildIncreaseQuery, toPrometheusLabel } from "./queries.ts";
import { FILTER_MATCHERS, PROMETHEUS, TEMPO } from "./variables.ts";

export const DASHBOARD_UID = "constraintguard";
export const TRACE_PANEL_ID = 100;
export const USD = "currencyUSD";

export interface PanelLabel {
  title: string;
  description: string;
  /** The color of values above zero. */
  color?: string;
  /** A Grafana unit id. Defaults to `short`. */
  unit?: string;
}

function buildPrometheusQuery(expression: string): prometheus.DataqueryBuilder {
  return new prometheus.DataqueryBuilder().refId("A").datasource(PROMETHEUS).expr(expression);
}

export function buildTempoQuery(query: string): tempo.DataqueryBuilder {
  return new tempo.DataqueryBuilder().refId("A").datasource(TEMPO).queryType("traceql").query(query);
}

export function buildInstantTempoQuery(query: string): tempo.DataqueryBuilder {
  return buildTempoQuery(query).metricsQueryType(tempo.MetricsQueryType.Instant);
}

function buildThresholds(color = "orange"): dashboard.ThresholdsConfigBuilder {
  return new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps([
    { value: null, color: "text" },
    { value: 0.01, color },
  ]);
}

function buildStatPanel({ title, description, color, unit = "short" }: PanelLabel): stat.PanelBuilder {
  return new stat.PanelBuilder()
    .title(title)
    .description(description)
    .unit(unit)
    .noValue("0")
    .graphMode(common.BigValueGraphMode.None)
    .thresholds(buildThresholds(color))
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]).values(false))
    .span(4)
    .height(3);
}

export function buildMetricStatPanel(label: PanelLabel, count: AnyCounterSelector): stat.PanelBuilder {
  const query = buildPrometheusQuery(buildIncreaseQuery(count, "$__range", { matchers: FILTER_MATCHERS })).instant();
  return buildStatPanel(label).datasource(PROMETHEUS).withTarget(query);
}

export function buildTraceStatPanel(label: PanelLabel, query: string): stat.PanelBuilder {
  return buildStatPanel(label).datasource(TEMPO).withTarget(buildInstantTempoQuery(query));
}

export function buildTimeSeriesPanel(
  { title, description, unit = "short" }: PanelLabel,
  count: AnyCounterSelector,
  prefix = "",
): timeseries.PanelBuilder {
  const query = buildPrometheusQuery(buildIncreaseQuery(count, "$__interval", { matchers: FILTER_MATCHERS })).range();
  return new timeseries.PanelBuilder()
    .title(title)
    .description(description)
    .unit(unit)
    .min(0)
    .drawStyle(common.GraphDrawStyle.Bars)
    .fillOpacity(80)
    .stacking(new common.StackingConfigBuilder().mode(common.StackingMode.Normal))
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .interval("1m")
    .maxDataPoints(48)
    .span(8)
    .height(7)
    .datasource(PROMETHEUS)
    .withTarget(query.legendFormat(count.by ? `${prefix}{{${toPrometheusLabel(count.by)}}}` : title));
}

/** Builds the panel that shows the trace in the `trace` variable. The links of the span tables open it. */
export function buildTracePanel({ title, description }: PanelLabel): dashboard.PanelBuilder {
  return new dashboard.PanelBuilder()
    .id(TRACE_PANEL_ID)
    .type("traces")
    .title(title)
    .description(description)
    .span(24)
    .height(16)
    .datasource(TEMPO)
    .withTarget(buildTempoQuery("$trace"));
}
