import type { AuditedCompaction, SessionAudit } from "../audit/audit-data.ts";
import { type AuditTotals, computeTotals } from "../audit/totals.ts";
import { sumBy } from "../util/sum.ts";

export interface ReportTotals extends AuditTotals {
  /** The number of compactions at which a rule was in the context. */
  evaluatedCompactionCount: number;
  blockedViolationCount: number;
  /** A lower bound if `unpricedCallCount` is not 0. */
  usd: number;
  unpricedCallCount: number;
  cacheMissCount: number;
  cacheMissTokens: number;
  cacheMissUsd: number;
  wasteUsd: number;
  /** The sum of `cacheMissUsd` and `wasteUsd`. */
  excessUsd: number;
}

/**
 * Whether the drift score of `session` is informative. Any policy file creates a scope, but without a task its score is
 * 0 whatever the agent edits, unless the path is protected.
 */
export function hasDriftScore({ scope, absent }: SessionAudit): boolean {
  if (!scope) return false;
  if (scope.source === "plan" || scope.source === "contract") return true;
  // The spans of version 1.0.0 have no source.
  return (absent !== undefined && scope.source === undefined) || scope.drift_score + scope.blocked > 0;
}

const hasVerdicts = ({ verdicts, unlisted_verdicts: counts }: AuditedCompaction): boolean =>
  verdicts.length > 0 || Object.values(counts ?? {}).some(Boolean);

/** Returns the number of violations that were not blocked, or undefined if no rule is known to have been checked. */
export const getKnownViolationCount = ({
  ruleCount,
  violationCount,
  blockedViolationCount,
}: ReportTotals): number | undefined =>
  ruleCount + violationCount === 0 ? undefined : violationCount - blockedViolationCount;

export function computeReportTotals(sessions: readonly SessionAudit[]): ReportTotals {
  const totals = computeTotals(sessions);
  const cacheMissUsd = sumBy(sessions, ({ budget }) => budget.cache_misses.usd);
  const wasteUsd = sumBy(sessions, ({ budget }) => sumBy(Object.values(budget.waste), ({ usd }) => usd));
  return {
    ...totals,
    maxDriftScore: sessions.some(hasDriftScore) ? totals.maxDriftScore : undefined,
    evaluatedCompactionCount: sumBy(sessions, ({ compactions }) => compactions.filter(hasVerdicts).length),
    blockedViolationCount: sumBy(sessions, ({ violations }) => violations.filter(({ blocked }) => blocked).length),
    usd: sumBy(sessions, ({ cost }) => cost.usd),
    unpricedCallCount: sumBy(sessions, ({ cost }) => cost.unpriced_calls),
    cacheMissCount: sumBy(sessions, ({ budget }) => budget.cache_misses.count),
    cacheMissTokens: sumBy(sessions, ({ budget }) => budget.cache_misses.tokens),
    cacheMissUsd,
    wasteUsd,
    excessUsd: cacheMissUsd + wasteUsd,
  };
}

/** Returns the number of lost rules, or undefined if no rule was evaluated or a hidden summary may conceal a loss. */
export function getKnownLossCount(totals: AuditTotals): number | undefined {
  if (totals.lostRuleCount > 0) return totals.lostRuleCount;
  const isKnown = totals.survivedVerdictCount + totals.resentVerdictCount > 0;
  return isKnown && totals.unknownVerdictCount + totals.lostVerdictCount === 0 ? 0 : undefined;
}
