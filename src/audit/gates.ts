import { ConstraintGuardError } from "../errors.ts";
import type { SessionAudit } from "./audit-data.ts";
import { computeTotals } from "./totals.ts";

export interface GateThresholds {
  minRetention?: number;
  maxViolations?: number;
  maxWaste?: number;
  maxDrift?: number;
}

/**
 * Returns one message for each threshold in `gates` that `sessions` violate. Throws if a gate has no data to evaluate,
 * so that it cannot pass vacuously.
 */
export function getGateFailures(sessions: readonly SessionAudit[], gates: GateThresholds): string[] {
  const {
    ruleCount,
    survivedVerdictCount,
    lostVerdictCount,
    unknownVerdictCount,
    violationCount,
    resultTokens,
    provenTokens,
    maxDriftScore,
  } = computeTotals(sessions);
  const { minRetention, maxViolations, maxWaste, maxDrift } = gates;
  const evaluatedCount = survivedVerdictCount + lostVerdictCount;
  const failures: string[] = [];

  if (minRetention !== undefined) {
    if (ruleCount === 0) throw createNoDataError("--min-retention", "no rules were found");
    if (evaluatedCount === 0 && unknownVerdictCount > 0)
      throw createNoDataError("--min-retention", "every summary is hidden");
    const retention = evaluatedCount === 0 ? 1 : survivedVerdictCount / evaluatedCount;
    if (retention < minRetention) failures.push(`retention is ${retention.toFixed(3)}, below ${minRetention}`);
  }
  if (maxViolations !== undefined) {
    if (ruleCount === 0) throw createNoDataError("--max-violations", "no rules were found");
    if (violationCount > maxViolations) failures.push(`violations: ${violationCount}, more than ${maxViolations}`);
  }
  const wasteRatio = resultTokens === 0 ? 0 : provenTokens / resultTokens;
  if (maxWaste !== undefined && wasteRatio > maxWaste)
    failures.push(`proven waste is ${wasteRatio.toFixed(3)}, above ${maxWaste}`);
  if (maxDrift !== undefined) {
    if (maxDriftScore === undefined)
      throw createNoDataError("--max-drift", "no contract or protected path applies to these sessions");
    if (maxDriftScore > maxDrift) failures.push(`drift is ${maxDriftScore}, above ${maxDrift}`);
  }
  return failures;
}

function createNoDataError(flag: string, reason: string): ConstraintGuardError {
  return new ConstraintGuardError("invalid_input", `${flag} has no data to evaluate: ${reason}`);
}
