import * as grafana from "@grafana/grafana-foundation-sdk/dashboard";
import { metricPanels } from "./metric-panels.ts";
import { buildTracePanel, DASHBOARD_UID } from "./panels.ts";
import { causePanels, costPanels, driftPanels, recentFindingPanels, rulePanels, totalPanels } from "./span-panels.ts";
import { buildVariables } from "./variables.ts";

const PANELS_BY_ROW = {
  "Which rule is lost or broken most, in which agent?": rulePanels,
  "Did a loss cause the violation?": causePanels,
  "What did waste and cache misses cost, and why?": costPanels,
  "Which tasks drift?": driftPanels,
  "Recent findings": recentFindingPanels,
  "Live metrics, without imported sessions": metricPanels,
};

export function buildDashboard(): grafana.Dashboard {
  const builder = new grafana.DashboardBuilder("ConstraintGuard")
    .uid(DASHBOARD_UID)
    .description("The rules that agents lose and break, the cost of waste and cache misses, and scope drift.")
    .tags(["constraintguard", "opentelemetry", "genai"])
    // By default Tempo refuses a metrics query of more than 24 hours.
    .time({ from: "now-12h", to: "now" })
    .refresh("1m")
    .tooltip(grafana.DashboardCursorSync.Crosshair)
    .variables(buildVariables());
  let id = 0;
  for (const panel of totalPanels) builder.withPanel(panel.id(++id));
  for (const [title, panels] of Object.entries(PANELS_BY_ROW)) {
    builder.withRow(new grafana.RowBuilder(title).id(++id));
    for (const panel of panels) builder.withPanel(panel.id(++id));
  }
  // A collapsed row runs no query, and `trace` is empty until a link sets it.
  const tracePanel = buildTracePanel({
    title: "Trace",
    description: "The turn that a table of recent findings links to.",
  });
  return builder
    .withRow(new grafana.RowBuilder("Selected trace").id(++id).collapsed(true).withPanel(tracePanel))
    .build();
}
