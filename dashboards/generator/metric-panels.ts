/** The panels that query Prometheus. They cover live sessions only, because Prometheus rejects old samples. */
import { buildMetricStatPanel, buildTimeSeriesPanel, USD } from "./panels.ts";

export const metricPanels = [
  buildMetricStatPanel(
    { title: "Live rules lost", description: "Rules that a compaction weakened or dropped." },
    { metric: "constraintguard.constraints.dropped" },
  ),
  buildMetricStatPanel(
    { title: "Rules restored", description: "Lost rules that were pinned back.", color: "green" },
    { metric: "constraintguard.constraints.dropped", where: { "constraintguard.constraint.repinned": "true" } },
  ),
  buildMetricStatPanel(
    { title: "Live violations", description: "Tool calls that broke a rule, or tried to.", color: "red" },
    { metric: "constraintguard.constraints.violations" },
  ),
  buildMetricStatPanel(
    { title: "Wasted tokens", description: "Results read again while still in context. Estimated." },
    { metric: "constraintguard.budget.wasted_tokens", where: { "constraintguard.waste.proven": "true" } },
  ),
  buildMetricStatPanel(
    { title: "Drift points", description: "Points for files changed outside the scope of the task." },
    { metric: "constraintguard.scope.drift_points" },
  ),
  buildMetricStatPanel(
    { title: "Blocked writes", description: "Writes outside the scope that were stopped.", color: "blue" },
    { metric: "constraintguard.scope.writes", where: { "constraintguard.scope.blocked": "true" } },
  ),
  buildTimeSeriesPanel(
    { title: "Rules lost, and whether restored", description: "A rule that was not restored is out of the context." },
    { metric: "constraintguard.constraints.dropped", by: "constraintguard.constraint.repinned" },
    "restored: ",
  ),
  buildTimeSeriesPanel(
    {
      title: "Violations over time, by verdict",
      description: "Kept: the rule was in context. Dropped: it had been lost. Unseen: the agent never had it.",
    },
    { metric: "constraintguard.constraints.violations", by: "constraintguard.constraint.verdict" },
  ),
  buildTimeSeriesPanel(
    { title: "Writes outside the scope, by zone", description: "Blocked writes are included." },
    { metric: "constraintguard.scope.writes", by: "constraintguard.scope.zone" },
  ),
  buildTimeSeriesPanel(
    { title: "Cost over time, by model", description: "Unpriced models are omitted.", unit: USD },
    { metric: "constraintguard.cost.usd", by: "gen_ai.request.model" },
  ),
  buildTimeSeriesPanel(
    { title: "Cache miss cost over time, by cause", description: "The cost over that of cache hits.", unit: USD },
    { metric: "constraintguard.cache.cost_usd", by: "constraintguard.cache.cause" },
  ),
  buildTimeSeriesPanel(
    { title: "Wasted tokens, by kind", description: "Repeat: a whole result again. Overlap: some of its lines again." },
    { metric: "constraintguard.budget.wasted_tokens", by: "constraintguard.waste.kind" },
  ),
];
