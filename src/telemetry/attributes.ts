import { validateConstraintSet } from "../constraints/constraint-set.ts";
import type { Constraint } from "../events.ts";
import type { BudgetReport, DriftReport } from "../reports.ts";
import type { AttributesWithPrefix } from "./names.ts";

export type ConformanceAttributes = Omit<
  AttributesWithPrefix<`conformance.${string}`>,
  `${string}.${"unknown" | "resent"}.count`
>;
export type BudgetAttributes = Omit<AttributesWithPrefix<`budget.${string}`>, `${string}.suspected_tokens`>;
export type ScopeAttributes = AttributesWithPrefix<`scope.${"drift_score" | "over_threshold" | `${string}.${string}`}`>;

export function createRuleSetAttributes(
  rules: readonly Pick<Constraint, "id" | "severity">[],
): AttributesWithPrefix<`constraints.${string}`> {
  const mustRuleCount = rules.filter((rule) => rule.severity === "must").length;
  return {
    "constraintguard.constraints.count": rules.length,
    "constraintguard.constraints.ids": rules.map((rule) => rule.id),
    "constraintguard.constraints.severity.must": mustRuleCount,
    "constraintguard.constraints.severity.should": rules.length - mustRuleCount,
  };
}

/**
 * Converts a constraint set to span attributes. Ids are not hashed, so an id that was derived from the rule text
 * discloses that text.
 * @param set The rules, such as the result of `extractConstraints`.
 * @throws ConstraintGuardError with code `invalid_input` if `set` is invalid.
 * @example span.setAttributes(constraintsToSpanAttributes(extractConstraints(text)))
 */
export function constraintsToSpanAttributes(set: readonly Constraint[]): AttributesWithPrefix<`constraints.${string}`> {
  validateConstraintSet(set);
  return createRuleSetAttributes(set);
}

/**
 * Converts a conformance result to span attributes.
 * @param result The result of `scoreConformance`.
 * @example span.setAttributes(conformanceToSpanAttributes(scoreConformance(before, after)))
 */
export function conformanceToSpanAttributes(result: {
  score: number;
  total: number;
  survived: number;
  dropped: readonly Pick<Constraint, "id">[];
}): ConformanceAttributes {
  return {
    "constraintguard.conformance.score": result.score,
    "constraintguard.conformance.total": result.total,
    "constraintguard.conformance.survived": result.survived,
    "constraintguard.conformance.dropped.count": result.dropped.length,
    "constraintguard.conformance.dropped.ids": result.dropped.map((rule) => rule.id),
  };
}

/**
 * Converts a budget report to span attributes.
 * @param report The result of `budgetReport`.
 * @example span.setAttributes(budgetToSpanAttributes(budgetReport(reads, { max_tokens: 50_000 })))
 */
export function budgetToSpanAttributes(report: BudgetReport): BudgetAttributes {
  return {
    "constraintguard.budget.total_tokens": report.total_tokens,
    "constraintguard.budget.file_count": report.file_count,
    "constraintguard.budget.used_tokens": report.total_tokens - report.unused_tokens,
    "constraintguard.budget.unused_tokens": report.unused_tokens,
    "constraintguard.budget.utilization": report.utilization,
    "constraintguard.budget.waste_ratio": report.waste_ratio,
    "constraintguard.budget.over_budget": report.over_budget,
    "constraintguard.budget.unused.count": report.unused.length,
    "constraintguard.budget.unused.paths": report.unused.map((read) => read.path),
    "constraintguard.budget.overages.caps": report.overages.map((overage) => overage.cap),
  };
}

/**
 * Converts a drift report to span attributes.
 * @param report The drift report, such as the `scope` property of `guard.report()`.
 */
export function scopeToSpanAttributes(
  report: Pick<DriftReport, "drift_score" | "over_threshold" | "out_of_scope" | "blocked">,
): ScopeAttributes {
  return {
    "constraintguard.scope.drift_score": report.drift_score,
    "constraintguard.scope.over_threshold": report.over_threshold,
    "constraintguard.scope.out_of_scope.count": report.out_of_scope.length,
    "constraintguard.scope.out_of_scope.paths": report.out_of_scope,
    "constraintguard.scope.blocked.count": report.blocked,
  };
}
