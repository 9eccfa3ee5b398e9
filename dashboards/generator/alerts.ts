import { type AnyCounterSelector, buildIncreaseQuery, toPrometheusLabel } from "./queries.ts";

const groupLabels = ["job", toPrometheusLabel("constraintguard.harness")];
const sourceTemplate = `{{ $labels.job }} ({{ $labels.${groupLabels[1]} }})`;

function buildAlert(
  name: string,
  severity: "warning" | "critical",
  expr: string,
  summary: string,
  description: string,
): object {
  const annotations = { summary: `${sourceTemplate}: ${summary}`, description };
  return { alert: `ConstraintGuard${name}`, expr, labels: { severity }, annotations };
}

function buildIncreaseCondition(count: AnyCounterSelector): string {
  return `${buildIncreaseQuery(count, "15m", { by: groupLabels })} > 0`;
}

const provenWaste = buildIncreaseQuery(
  { metric: "constraintguard.budget.wasted_tokens", where: { "constraintguard.waste.proven": "true" } },
  "1h",
  { by: groupLabels },
);

export function buildAlerts(): object {
  const rules = [
    buildAlert(
      "RuleNotRestored",
      "warning",
      buildIncreaseCondition({
        metric: "constraintguard.constraints.dropped",
        where: { "constraintguard.constraint.severity": "must", "constraintguard.constraint.repinned": "false" },
      }),
      "a must rule was lost and not pinned back",
      "The guard only observes, or its pin had no room. Raise pin.max_tokens, or leave observe mode.",
    ),
    buildAlert(
      "RuleBroken",
      "warning",
      buildIncreaseCondition({
        metric: "constraintguard.constraints.violations",
        where: { "constraintguard.constraint.blocked": "false" },
      }),
      "a tool call broke a rule",
      "Find its constraintguard.constraint.violation span. A check with the action deny stops the next one.",
    ),
    buildAlert(
      "ProtectedFileChanged",
      "critical",
      buildIncreaseCondition({
        metric: "constraintguard.scope.writes",
        where: { "constraintguard.scope.zone": "protected", "constraintguard.scope.blocked": "false" },
      }),
      "a protected file was changed",
      "Its constraintguard.scope.drift span names the file.",
    ),
    buildAlert(
      "DriftOverThreshold",
      "warning",
      buildIncreaseCondition({ metric: "constraintguard.scope.turns_over" }),
      "a task has drifted past its threshold",
      "Run cg scope status in the project.",
    ),
    buildAlert(
      "OverBudget",
      "warning",
      buildIncreaseCondition({ metric: "constraintguard.budget.turns_over" }),
      "a session is over its context budget",
      "Its invoke_agent span names the caps that are exceeded.",
    ),
    buildAlert(
      "HighWaste",
      "warning",
      `${provenWaste} > 100000`,
      "over 100,000 tokens were read again in an hour",
      "The dashboard ranks the sources of waste.",
    ),
    buildAlert(
      "CacheMissCost",
      "warning",
      `${buildIncreaseQuery({ metric: "constraintguard.cache.cost_usd" }, "1h", { by: groupLabels })} > 5`,
      'cache misses cost {{ $value | printf "%.2f" }} USD in an hour',
      "The dashboard ranks their causes. Keep the system prompt, tools and earlier messages stable between calls.",
    ),
    buildAlert(
      "Fault",
      "warning",
      buildIncreaseCondition({ metric: "constraintguard.faults" }),
      "ConstraintGuard itself failed",
      "The agent ran on, perhaps unguarded. Set OTEL_LOG_LEVEL=error in an application, or run cg doctor for hooks.",
    ),
  ];
  return { groups: [{ name: "constraintguard", rules }] };
}
