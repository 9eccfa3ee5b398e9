import { isLostVerdict } from "../events.ts";
import type { AuditedVerdict, SessionAudit } from "./audit-data.ts";

export interface AuditTotals {
  ruleCount: number;
  compactionCount: number;
  /** Excludes the verdicts of resent rules, which were not at risk. */
  survivedVerdictCount: number;
  resentVerdictCount: number;
  /** Counts verdicts, so a rule that remains lost is counted once per compaction. */
  lostVerdictCount: number;
  unknownVerdictCount: number;
  /** Counts each rule once per session in which it was lost. */
  lostRuleCount: number;
  restoredRuleCount: number;
  violationCount: number;
  resultTokens: number;
  provenTokens: number;
  /** The highest drift score of any session. Undefined if no session had a scope. */
  maxDriftScore?: number;
  blockedWriteCount: number;
}

export const hasLostVerdict = ({ verdict }: Pick<AuditedVerdict, "verdict">): boolean => isLostVerdict(verdict);

/** Returns the last lost verdict of each rule that the session lost. */
function getLastLostVerdicts({ compactions }: SessionAudit): AuditedVerdict[] {
  const lostVerdicts = compactions.flatMap(({ verdicts }) => verdicts.filter(hasLostVerdict));
  return [...new Map(lostVerdicts.map((verdict) => [verdict.id, verdict])).values()];
}

/** Counts a rule of a policy, a system prompt or a rule file once, however many of `sessions` loaded it. */
function countRules(sessions: readonly SessionAudit[]): number {
  const rules = sessions.flatMap(({ constraints }) => constraints);
  return new Set(rules.map((rule) => (rule.origin === "user" ? rule : `${rule.source}\n${rule.text}`))).size;
}

export function computeTotals(sessions: readonly SessionAudit[]): AuditTotals {
  const sumOverSessions = (getCount: (session: SessionAudit) => number): number =>
    sessions.reduce((total, session) => total + getCount(session), 0);
  const verdicts = sessions.flatMap(({ compactions }) => compactions.flatMap((compaction) => compaction.verdicts));
  const losses = sessions.flatMap(getLastLostVerdicts);
  const scores = sessions.flatMap(({ scope }) => scope?.drift_score ?? []);
  const lostVerdictCount = verdicts.filter(hasLostVerdict).length;
  const resentVerdictCount = verdicts.filter(({ resent }) => resent).length;
  const unknownVerdictCount = verdicts.filter(({ verdict }) => verdict === "unknown").length;
  const countUnlistedVerdicts = (kind: "survived" | "resent" | "lost" | "unknown"): number =>
    sumOverSessions(({ compactions }) =>
      compactions.reduce((total, { unlisted_verdicts: counts }) => total + (counts?.[kind] ?? 0), 0),
    );
  return {
    ruleCount: countRules(sessions),
    compactionCount: sumOverSessions(({ compactions }) => compactions.length),
    survivedVerdictCount:
      verdicts.length - lostVerdictCount - unknownVerdictCount - resentVerdictCount + countUnlistedVerdicts("survived"),
    resentVerdictCount: resentVerdictCount + countUnlistedVerdicts("resent"),
    lostVerdictCount: lostVerdictCount + countUnlistedVerdicts("lost"),
    unknownVerdictCount: unknownVerdictCount + countUnlistedVerdicts("unknown"),
    lostRuleCount: losses.length,
    restoredRuleCount: losses.filter(({ repinned }) => repinned).length,
    violationCount: sumOverSessions(({ violations }) => violations.length),
    resultTokens: sumOverSessions(({ budget }) => budget.total_tokens),
    provenTokens: sumOverSessions(({ budget }) => budget.unused_tokens),
    maxDriftScore: scores.length > 0 ? scores.reduce((a, b) => Math.max(a, b)) : undefined,
    blockedWriteCount: sumOverSessions(({ scope }) => scope?.blocked ?? 0),
  };
}

/** Returns true if `path` is a tool name in parentheses, which labels a repeated tool result that has no file path. */
export const isToolLabel = (path: string): boolean => /^\([^/]*\)$/.test(path);
