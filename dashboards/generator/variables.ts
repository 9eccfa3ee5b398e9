import type * as common from "@grafana/grafana-foundation-sdk/common";
import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import { toPrometheusLabel, toPrometheusMetric } from "./queries.ts";

export const PROMETHEUS: common.DataSourceRef = { type: "prometheus", uid: `\${prometheus}` };
export const TEMPO: common.DataSourceRef = { type: "tempo", uid: `\${tempo}` };

const ALL_OPTION = { text: "All", value: "$__all" };
/** `TempoVariableQueryType.LabelValues` in the Tempo data source. */
const TEMPO_LABEL_VALUES = 1;
/** Prometheus's OTLP receiver sets `job` to `service.namespace/service.name` if the resource has a namespace. */
const NAMESPACE_PREFIX = "(.*/)?";
const HARNESS_LABEL = toPrometheusLabel("constraintguard.harness");

/** The PromQL matchers that apply the Service and Harness filters. */
export const FILTER_MATCHERS = [`job=~"${NAMESPACE_PREFIX}($service)"`, `${HARNESS_LABEL}=~"$harness"`];

/** Builds a hidden variable that has no `allValue`, so that it interpolates as the list of its options. */
function buildOptionSource(name: string, datasource: common.DataSourceRef): grafana.QueryVariableBuilder {
  return new grafana.QueryVariableBuilder(name)
    .datasource(datasource)
    .hide(grafana.VariableHide.HideVariable)
    .refresh(grafana.VariableRefresh.OnTimeRangeChanged)
    .sort(grafana.VariableSort.AlphabeticalAsc)
    .multi(true)
    .includeAll(true)
    .current(ALL_OPTION);
}

/**
 * Builds a filter whose options are the union of the values in both data sources: imported sessions have only spans,
 * and a scrape target may have only metrics. A query variable has one data source, so a custom variable concatenates
 * two of them. Grafana does not deduplicate custom options, so the Prometheus query excludes the values from Tempo.
 */
function buildFilterVariables(
  name: string,
  label: string,
  tempoTag: string,
  prometheusLabel: string,
): (grafana.QueryVariableBuilder | grafana.CustomVariableBuilder)[] {
  const [inTraces, onlyInMetrics] = [`${name}_in_traces`, `${name}_only_in_metrics`];
  const metrics = (["constraintguard.turns", "constraintguard.model.calls"] as const).map(toPrometheusMetric);
  const selector = `{__name__=~"${metrics.join("|")}", ${prometheusLabel}!~"${NAMESPACE_PREFIX}($${inTraces})"}`;
  return [
    buildOptionSource(inTraces, TEMPO).query({ refId: "A", type: TEMPO_LABEL_VALUES, label: tempoTag }),
    buildOptionSource(onlyInMetrics, PROMETHEUS)
      .query(`label_values(${selector}, ${prometheusLabel})`)
      .regex("/([^/]+)$/"),
    new grafana.CustomVariableBuilder(name)
      .label(label)
      .values(`\${${inTraces}:csv},\${${onlyInMetrics}:csv}`)
      .multi(true)
      .includeAll(true)
      .allValue(".*")
      .allowCustomValue(true)
      .current(ALL_OPTION),
  ];
}

export function buildVariables(): { build(): grafana.VariableModel }[] {
  return [
    new grafana.DatasourceVariableBuilder("prometheus").label("Metrics").type("prometheus"),
    new grafana.DatasourceVariableBuilder("tempo").label("Traces").type("tempo"),
    ...buildFilterVariables("service", "Service", "service.name", "job"),
    ...buildFilterVariables("harness", "Harness", "constraintguard.harness", HARNESS_LABEL),
    new grafana.TextBoxVariableBuilder("trace").defaultValue("").hide(grafana.VariableHide.HideVariable),
  ];
}
