import type { SessionAudit } from "../audit/audit-data.ts";
import type { CacheMissCause } from "../events.ts";
import type { CacheMissTotals, ContextShare } from "../reports.ts";
import { formatCount, formatInteger, formatPercent } from "../util/format.ts";
import { sumBy } from "../util/sum.ts";
import { describeAbsentData } from "./absent-data.ts";
import { compareByCost } from "./findings/cost.ts";
import { formatList, formatUsd, getBaseName } from "./labels.ts";
import { computeReportTotals, type ReportTotals } from "./report-totals.ts";

export interface ContextPart {
  label: string;
  /** The size of the part, summed over all model calls. */
  tokens: number;
  usd: number;
}

/** The totals of some sessions and the sentences about them, which the terminal report and the page share. */
export interface AuditSummary {
  totals: ReportTotals;
  ruleSentences: string[];
  costSentences: string[];
  cacheMisses: (CacheMissTotals & { cause: CacheMissCause })[];
  contextParts: ContextPart[];
  absentDataNotices: string[];
}

export function summarizeSessions(sessions: readonly SessionAudit[]): AuditSummary {
  const totals = computeReportTotals(sessions);
  return {
    totals,
    ruleSentences: [...describeRetention(totals), ...describeHistory(sessions), ...describeAppliedRuleFiles(sessions)],
    costSentences: describeCost(sessions, totals),
    cacheMisses: sumCacheMisses(sessions),
    contextParts: sumContextParts(sessions),
    absentDataNotices: describeAbsentData(sessions),
  };
}

function describeRetention(totals: ReportTotals): string[] {
  const { ruleCount, compactionCount, lostRuleCount, restoredRuleCount, unknownVerdictCount } = totals;
  const evaluatedCount = totals.evaluatedCompactionCount;
  if (evaluatedCount === 0) {
    if (ruleCount === 0)
      return ["No rules were found. `--project DIR` applies a project's rule files, and `cg rules add` adds a rule."];
    if (compactionCount === 0) return [`${formatCount(ruleCount, "rule")}, and no compaction.`];
    return [`${formatCount(ruleCount, "rule")}, of which none is known to have been in the context at a compaction.`];
  }
  const sentences = [];
  if (lostRuleCount > 0) {
    const lossCount = formatCount(lostRuleCount, "rule loss");
    sentences.push(
      `${lossCount} in ${formatCount(evaluatedCount, "compaction")}; ${formatInteger(restoredRuleCount)} pinned back.`,
    );
  }
  if (unknownVerdictCount > 0)
    sentences.push(
      `${formatCount(unknownVerdictCount, "verdict")} unknown: the summary is hidden, so a rule may be lost.`,
    );
  if (sentences.length === 0 && totals.lostVerdictCount === 0)
    sentences.push(`No rule was lost in ${formatCount(evaluatedCount, "compaction")}.`);
  if (evaluatedCount < compactionCount) {
    const otherCount = formatCount(compactionCount - evaluatedCount, "other compaction");
    sentences.push(`No rule is known to have been in the context at ${otherCount}.`);
  }
  return sentences;
}

function describeHistory(sessions: readonly SessionAudit[]): string[] {
  const histories = sessions
    .flatMap(({ compactions }) => compactions.map(({ history }) => history))
    .filter(({ count }) => count > 0);
  if (histories.length === 0) return [];
  const messages = formatCount(
    sumBy(histories, ({ count }) => count),
    "earlier message",
  );
  const tokens = formatCount(
    sumBy(histories, (history) => history.tokens),
    "token",
  );
  return [`Pins restored ${messages} (${tokens}) after ${formatCount(histories.length, "compaction")}.`];
}

function describeAppliedRuleFiles(sessions: readonly SessionAudit[]): string[] {
  const pathLists = sessions.flatMap(({ applied_rule_files: paths }) => (paths ? [paths] : []));
  if (pathLists.length === 0) return [];
  const fileList = formatList(pathLists.flat().map(getBaseName));
  const subject = sessions.length === 1 ? "the transcript" : formatCount(pathLists.length, "transcript");
  return [
    `Applied today's ${fileList}: ${subject} recorded no rule file. Those rules are checked, but get no verdict.`,
  ];
}

/** Formats `usd`, which is a part of `totals.usd`. The cost of an unpriced model is never shown as zero. */
export function formatCost(usd: number, totals: Pick<ReportTotals, "usd" | "unpricedCallCount">): string {
  if (totals.unpricedCallCount === 0) return formatUsd(usd);
  return totals.usd === 0 ? "unpriced" : `≥ ${formatUsd(usd)}`;
}

function describeCost(sessions: readonly SessionAudit[], totals: ReportTotals): string[] {
  const { usd, unpricedCallCount, cacheMissCount, cacheMissUsd, wasteUsd, provenTokens, resultTokens } = totals;
  const describeShare = (part: number): string =>
    part > 0 ? `, ${formatUsd(part)} (${formatPercent(part, usd)} of the cost)` : "";
  const sentences = [];
  if (usd > 0) sentences.push(`${unpricedCallCount > 0 ? "At least " : ""}${formatUsd(usd)} at API prices.`);
  if (unpricedCallCount > 0) {
    const models = formatList(sessions.flatMap(({ cost }) => cost.unpriced_models));
    const reason = models
      ? `: no price for ${models}. Set \`prices\` in \`constraintguard.json\`.`
      : ": no usage was recorded.";
    sentences.push(`${formatCount(unpricedCallCount, "model call")} unpriced${reason}`);
  }
  if (cacheMissCount > 0)
    sentences.push(`Cache misses: ${formatCount(cacheMissCount, "model call")}${describeShare(cacheMissUsd)}.`);
  if (provenTokens > 0) {
    const share = `${formatInteger(provenTokens)} of ${formatCount(resultTokens, "tool-result token")}`;
    sentences.push(`Waste: ${share}${describeShare(wasteUsd)}.`);
  } else if (resultTokens > 0)
    sentences.push(`No waste was found in ${formatCount(resultTokens, "tool-result token")}.`);
  return sentences;
}

function sumCacheMisses(sessions: readonly SessionAudit[]): AuditSummary["cacheMisses"] {
  const entries = sessions.flatMap(({ budget }) => Object.entries(budget.cache_misses.by_cause));
  return [...Map.groupBy(entries, ([cause]) => cause as CacheMissCause)]
    .map(([cause, group]) => {
      const sumField = (field: keyof CacheMissTotals): number => sumBy(group, ([, totals]) => totals[field]);
      return { cause, count: sumField("count"), tokens: sumField("tokens"), usd: sumField("usd") };
    })
    .sort(compareByCost);
}

const MAX_TOOL_COUNT = 4;

/** Returns the parts of the context that are not empty. Tools after the first MAX_TOOL_COUNT form one part. */
function sumContextParts(sessions: readonly SessionAudit[]): ContextPart[] {
  const breakdowns = sessions.flatMap(({ budget }) => budget.context ?? []);
  const createPart = (label: string, shares: readonly ContextShare[]): ContextPart => ({
    label,
    tokens: sumBy(shares, (share) => share.carried_tokens),
    usd: sumBy(shares, (share) => share.usd),
  });
  const toolShares = breakdowns.flatMap(({ tool_results }) => tool_results.tools);
  const toolParts = [...Map.groupBy(toolShares, ({ tool }) => tool)]
    .map(([tool, shares]) => createPart(`Results of ${tool}`, shares))
    .sort(compareByCost);
  const otherShares = toolParts.splice(MAX_TOOL_COUNT).map(({ tokens, usd }) => ({ carried_tokens: tokens, usd }));
  return [
    createPart(
      "System prompt, tools and rule files",
      breakdowns.map(({ prefix }) => prefix),
    ),
    createPart(
      "Messages, tool calls and reasoning",
      breakdowns.map(({ conversation }) => conversation),
    ),
    ...toolParts,
    createPart(`Results of ${formatCount(otherShares.length, "other tool")}`, otherShares),
  ].filter(({ tokens }) => tokens > 0);
}
