import { readFileSync } from "node:fs";
import { join } from "node:path";
import { repositoryRoot } from "./cli.ts";

export const dashboard = JSON.parse(readFileSync(join(repositoryRoot, "dashboards/constraintguard.json"), "utf8"));

/** Every panel but the rows, including the panels of collapsed rows. */
export const panels = dashboard.panels.flatMap((panel) => (panel.type === "row" ? (panel.panels ?? []) : panel));

export function getPanel(title: string) {
  return panels.find((panel) => panel.title === title);
}

export function getVariable(name: string) {
  return dashboard.templating.list.find((variable) => variable.name === name);
}

/** Replaces `$name` and `${name:format}` in `template` with the already formatted `values`. */
export function interpolateVariables(template: string, values: Record<string, string>) {
  return template.replace(/\$(?:{(\w+):\w+}|(\w+))/g, (_, formatted, bare) => values[formatted ?? bare]);
}

/** Returns the queries for the data source `type`, keyed by panel title. It omits the lookup of a trace by its id. */
export function getPanelQueries(type: "prometheus" | "tempo", variables: Record<string, string> = {}) {
  const values = { service: ".*", harness: ".*", __range: "1h", __interval: "1m", ...variables };
  return Object.fromEntries<string>(
    panels
      .filter((panel) => panel.datasource.type === type && panel.type !== "traces")
      .map(({ title, targets: [{ expr, query }] }) => [title, interpolateVariables(expr ?? query, values)]),
  );
}
