import type { SessionAudit } from "../../audit/audit-data.ts";
import { sumBy } from "../../util/sum.ts";
import { computeReportTotals, type ReportTotals } from "../report-totals.ts";
import { collectCostFindings, compareByCost } from "./cost.ts";
import { HARM_BY_KIND, type HarnessProfile, type ReportFinding, type SessionContext } from "./finding.ts";
import { collectRuleFindings } from "./rules.ts";
import { collectScopeFindings } from "./scope.ts";

const getSeverityRank = ({ kind }: ReportFinding): number => HARM_BY_KIND[kind];
const isHandled = ({ kind }: ReportFinding): boolean => kind === "handled";

/** Returns the findings of `sessions` by descending harm, then by descending dollars. Handled ones are last. */
export function rankFindings(sessions: readonly SessionAudit[], harnesses: readonly HarnessProfile[]): ReportFinding[] {
  const contexts = createContexts(sessions, harnesses);
  return sortFindings([
    ...collectScopeFindings(contexts),
    ...collectRuleFindings(contexts),
    ...collectCostFindings(contexts),
  ]);
}

function createContexts(sessions: readonly SessionAudit[], harnesses: readonly HarnessProfile[]): SessionContext[] {
  return sessions.map((session, sessionIndex) => ({
    session,
    sessionIndex,
    harness: harnesses.find(({ name }) => name === session.harness),
  }));
}

function sortFindings(findings: ReportFinding[]): ReportFinding[] {
  return findings.sort(
    (a, b) =>
      getSeverityRank(b) - getSeverityRank(a) ||
      Number(isHandled(a)) - Number(isHandled(b)) ||
      (b.driftScore ?? 0) - (a.driftScore ?? 0) ||
      compareByCost(a, b) ||
      b.sessionCount - a.sessionCount,
  );
}

export interface RankedSession
  extends Pick<SessionAudit, "id" | "file" | "title" | "project" | "harness" | "parent" | "started" | "turns"> {
  sessionIndex: number;
  totals: ReportTotals;
  /** The worst finding, unless the session has only costs. */
  topFinding?: Pick<ReportFinding, "kind" | "headline">;
}

/**
 * Returns `sessions` by descending harm, then by descending excess cost. Blocked calls and restored rules decide
 * only between sessions whose excess costs have the same number of whole dollars.
 */
export function rankSessions(sessions: readonly SessionAudit[]): RankedSession[] {
  return sessions
    .map((session, sessionIndex) => {
      const { id, file, title, project, harness, parent, started, turns } = session;
      const contexts = createContexts([session], []);
      const findings = sortFindings([...collectScopeFindings(contexts), ...collectRuleFindings(contexts)]);
      const topFinding = findings[0] && { kind: findings[0].kind, headline: findings[0].headline };
      const totals = computeReportTotals([session]);
      const sortKeys = [
        findings[0] ? getSeverityRank(findings[0]) : 0,
        sumBy(findings, getSeverityRank),
        sumBy(findings, ({ driftScore = 0 }) => driftScore),
        Math.floor(totals.excessUsd),
        findings.filter(isHandled).length,
        totals.excessUsd,
        totals.provenTokens + totals.cacheMissTokens,
        totals.usd,
      ];
      return {
        sortKeys,
        row: { id, file, title, project, harness, parent, started, turns, sessionIndex, totals, topFinding },
      };
    })
    .sort((a, b) => b.sortKeys.map((key, index) => key - (a.sortKeys[index] ?? 0)).find(Boolean) ?? 0)
    .map(({ row }) => row);
}
