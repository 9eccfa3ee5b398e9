/** Runs a panel's transformations and field overrides with Grafana's own library. `.ci/setup/grafana.sh` installs it. */
import { createRequire } from "node:module";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";

export const packagesDirectory = process.env.CG_TEST_GRAFANA_PACKAGES;
export const shouldSkipGrafanaTests = !packagesDirectory && !process.env.CI;

const requirePackage = (name: string) => createRequire(join(packagesDirectory, "index.js"))(name);

type Attributes = Record<string, string | number | boolean>;

/** Builds the frames that the Tempo data source returns for an instant metrics query: one for each series. */
export function createSeriesFrames(series: [labels: Attributes, value: number][]) {
  return series.map(([attributes, value]) => {
    const entries = Object.entries(attributes).map(([name, label]) => [
      name,
      typeof label === "string" ? `"${label}"` : String(label),
    ]);
    const name =
      entries.length === 1 ? String(Object.values(attributes)[0]) : `{${entries.map((entry) => entry.join("="))}}`;
    const fields = [
      { name: "time", type: "time", config: {}, values: [0] },
      {
        name: "value",
        type: "number",
        config: { displayName: name },
        labels: Object.fromEntries(entries),
        values: [value],
      },
    ];
    return { name, refId: name, length: 1, fields };
  });
}

/** Builds the frame that the Tempo data source returns for a search whose `tableType` is `spans`. */
export function createSpanFrames(spans: { traceId: string; time: number; attributes: Attributes }[]) {
  const createField = (name: string, type: string, config: object, getValue: (span) => unknown) => ({
    name,
    type,
    config,
    values: spans.map(getValue),
  });
  const exploreLink = { title: "Span", url: "", internal: { datasourceUid: "tempo", query: {} } };
  const names = [...new Set(spans.flatMap(({ attributes }) => Object.keys(attributes)))].sort();
  const fields = [
    createField("traceIdHidden", "string", { custom: { hideFrom: { viz: true } } }, ({ traceId }) => traceId),
    createField("traceService", "string", { displayNameFromDS: "Trace Service" }, () => "shop"),
    createField("traceName", "string", { displayNameFromDS: "Trace Name" }, () => "invoke_agent"),
    createField("spanID", "string", { displayNameFromDS: "Span ID", links: [exploreLink] }, () => "00f067aa0ba902b7"),
    createField("time", "time", { displayNameFromDS: "Start time" }, ({ time }) => time),
    createField("name", "string", { displayNameFromDS: "Name" }, () => "span"),
    ...names.map((name) => {
      const type = typeof spans.find(({ attributes }) => name in attributes).attributes[name];
      return createField(name, type, { displayNameFromDS: name }, ({ attributes }) => attributes[name] ?? null);
    }),
    createField("duration", "number", { displayNameFromDS: "Duration", unit: "ns" }, () => 0),
  ];
  return [{ name: "Spans", length: spans.length, fields }];
}

/** The Grafana application registers the field properties, so the library's registry is empty without it. */
function createFieldConfigRegistry({ FieldConfigOptionsRegistry }) {
  const ids = ["unit", "min", "noValue", "color", "mappings", "links", "custom.cellOptions"];
  return new FieldConfigOptionsRegistry(() =>
    ids.map((id) => ({
      id,
      name: id,
      path: id.replace("custom.", ""),
      isCustom: id.startsWith("custom."),
      process: (value) => value,
      shouldApply: () => true,
    })),
  );
}

/** Returns the headers, the displayed rows and the visible fields of the table `panel` for `frames`. */
export async function evaluateTable(panel, frames: object[]) {
  const grafana = requirePackage("@grafana/data");
  // `transformDataFrame` reads this browser global, which is set while a dashboard is open.
  vi.stubGlobal("window", { __grafanaSceneContext: {} });
  onTestFinished(() => void vi.unstubAllGlobals());
  const registry = grafana.standardTransformersRegistry;
  for (const transformer of new Set<{ id: string }>(Object.values(grafana.standardTransformers))) {
    if (!registry.getIfExists(transformer.id)) {
      registry.register({ id: transformer.id, name: transformer.id, transformation: async () => transformer });
    }
  }
  const data = await requirePackage("rxjs").lastValueFrom(grafana.transformDataFrame(panel.transformations, frames));
  const tables = grafana.applyFieldOverrides({
    data,
    fieldConfig: structuredClone(panel.fieldConfig),
    fieldConfigRegistry: createFieldConfigRegistry(grafana),
    theme: grafana.createTheme(),
    timeZone: "utc",
    replaceVariables: (text: string) => text,
  });
  const fields = tables.flatMap((table) => table.fields).filter(({ config }) => !config.custom?.hideFrom?.viz);
  const rowIndexes = Array.from({ length: tables[0]?.length ?? 0 }, (_, index) => index);
  return {
    headers: fields.map((field) => grafana.getFieldDisplayName(field, tables[0])),
    rows: rowIndexes.map((row) =>
      fields.map((field) => grafana.formattedValueToString(field.display(field.values[row]))),
    ),
    fields,
  };
}
