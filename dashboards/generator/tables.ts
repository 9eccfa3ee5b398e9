/** Table panels of Tempo results, with the transformations that shape the data source's frames. */
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as tempo from "@grafana/grafana-foundation-sdk/tempo";
import { ATTRIBUTES, type AttributeName } from "../../src/telemetry/names.ts";
import { buildInstantTempoQuery, buildTempoQuery, DASHBOARD_UID, type PanelLabel, TRACE_PANEL_ID } from "./panels.ts";
import {
  buildSpanTableQuery,
  buildSpanTotalQuery,
  type QueryAttribute,
  type SpanSelector,
  toScopedAttribute,
} from "./queries.ts";
import { TEMPO } from "./variables.ts";

export interface Column {
  header: string;
  attribute: QueryAttribute;
  /** Defaults to `string`, which stops Grafana from formatting a hash such as `12e4` as a number. */
  unit?: string;
  /** The text and optional color to display for each value. */
  labels?: Record<string, { text: string; color?: string }>;
}

/** The value that orders a ranking: the sum of the attribute `sum`, or else the span count. */
interface Measure {
  header: string;
  sum?: AttributeName;
  unit?: string;
}

/** Field names in the output of the `reduce` transformation and in the data source's span frame. */
const REDUCED_FIELD = "Last *";
const TIME_FIELD = "Start time";
const TRACE_ID_FIELD = "traceIdHidden";

/** The data source's own span link opens Explore, which the Viewer role cannot access. */
const TRACE_LINK = {
  title: "Open the trace of this turn",
  url: [
    `/d/${DASHBOARD_UID}?viewPanel=${TRACE_PANEL_ID}`,
    `var-trace=\${__data.fields.${TRACE_ID_FIELD}}`,
    `\${__url_time_range}`,
    ...["prometheus", "tempo", "service", "harness"].map((name) => `\${${name}:queryparam}`),
  ].join("&"),
};

function buildRegexMapping(pattern: string, result: dashboard.ValueMappingResult): dashboard.ValueMapping {
  return { type: dashboard.MappingType.RegexToText, options: { pattern, result } };
}

/** Builds the value mappings of `column`. The data source wraps the string labels of a metric series in quotes. */
function buildMappings({ attribute, labels = {} }: Column, isQuoted: boolean): dashboard.ValueMapping[] {
  const isBoolean = attribute !== "service.name" && ATTRIBUTES[attribute][0] === "boolean";
  const results = isBoolean ? { true: { text: "Yes" }, false: { text: "No" } } : labels;
  const hasQuotes = isQuoted && !isBoolean;
  const entries = Object.entries(results).map(([value, result]) => [hasQuotes ? `"${value}"` : value, result]);
  const mappings: dashboard.ValueMapping[] = [];
  if (entries.length > 0)
    mappings.push({ type: dashboard.MappingType.ValueToText, options: Object.fromEntries(entries) });
  if (hasQuotes) mappings.push(buildRegexMapping('/^"([\\s\\S]*)"$/', { text: "$1" }));
  return mappings;
}

function buildColumnProperties(column: Column, isQuoted: boolean): dashboard.DynamicConfigValue[] {
  const mappings = buildMappings(column, isQuoted);
  const hasColors = Object.values(column.labels ?? {}).some(({ color }) => color);
  return [
    { id: "noValue", value: "-" },
    ...(column.unit ? [{ id: "unit", value: column.unit }] : []),
    ...(mappings.length > 0 ? [{ id: "mappings", value: mappings }] : []),
    ...(hasColors ? [{ id: "custom.cellOptions", value: { type: "color-text" } }] : []),
  ];
}

/** Builds a table that has only the fields in `headersByField`, in that order, sorted by `sortField` descending. */
function buildTablePanel(
  { title, description }: PanelLabel,
  headersByField: Record<string, string>,
  sortField: string,
  firstTransformations: dashboard.DataTransformerConfig[] = [],
): table.PanelBuilder {
  const fields = Object.keys(headersByField);
  const organizeOptions = {
    includeByName: Object.fromEntries(fields.map((field) => [field, true])),
    indexByName: Object.fromEntries(fields.map((field, index) => [field, index])),
    renameByName: headersByField,
  };
  return new table.PanelBuilder()
    .title(title)
    .description(description)
    .unit("string")
    .noValue("None in this time range")
    .colorScheme(new dashboard.FieldColorBuilder().mode(dashboard.FieldColorModeId.Fixed).fixedColor("text"))
    .minWidth(70)
    .inspect(true)
    .span(12)
    .height(8)
    .datasource(TEMPO)
    .transformations([
      ...firstTransformations,
      { id: "sortBy", options: { sort: [{ field: sortField, desc: true }] } },
      { id: "organize", options: organizeOptions },
    ]);
}

/**
 * Builds a table of the ten largest groups of `spans` by `columns`. Tempo returns one unsorted frame for each group and
 * omits the labels that a group lacks. `reduce` turns each frame into a row, whereas `merge` would join two groups that
 * have equal values and differ only in such a label.
 */
export function buildRankingPanel(
  label: PanelLabel,
  spans: SpanSelector,
  columns: Column[],
  { header, sum, unit = "short" }: Measure,
): table.PanelBuilder {
  const headers = Object.fromEntries(columns.map((column) => [toScopedAttribute(column.attribute), column.header]));
  const query = buildSpanTotalQuery(spans, { sum, by: columns.map(({ attribute }) => attribute) });
  const panel = buildTablePanel(label, { ...headers, [REDUCED_FIELD]: header }, REDUCED_FIELD, [
    { id: "reduce", options: { mode: "seriesToRows", reducers: ["lastNotNull"], labelsToFields: true } },
  ]);
  for (const column of columns) panel.overrideByName(column.header, buildColumnProperties(column, true));
  return panel.withTarget(buildInstantTempoQuery(query)).overrideByName(header, [
    { id: "unit", value: unit },
    { id: "min", value: 0 },
    { id: "color", value: { mode: "fixed", fixedColor: label.color ?? "orange" } },
    { id: "custom.cellOptions", value: { type: "gauge", mode: "basic", valueDisplayMode: "text" } },
  ]);
}

/** Builds a table of the latest `spans`, newest first. The first of `columns` links to the span's trace. */
export function buildSpanTablePanel(label: PanelLabel, spans: SpanSelector, columns: Column[]): table.PanelBuilder {
  const headers = Object.fromEntries(columns.map(({ attribute, header }) => [attribute, header]));
  const query = buildSpanTableQuery(
    spans,
    columns.map(({ attribute }) => attribute),
  );
  // The data source hides the trace id field. It stays in the frame because the link reads it.
  const panel = buildTablePanel(label, { ...headers, [TIME_FIELD]: "Time", [TRACE_ID_FIELD]: "" }, TIME_FIELD);
  for (const [index, column] of columns.entries()) {
    const links = index === 0 ? [{ id: "links", value: [TRACE_LINK] }] : [];
    panel.overrideByName(column.header, [...buildColumnProperties(column, false), ...links]);
  }
  return panel.withTarget(buildTempoQuery(query).tableType(tempo.SearchTableType.Spans).limit(20).spss(10));
}
