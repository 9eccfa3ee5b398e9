import { styleText } from "node:util";
import type { SessionAudit, SkippedFile } from "../audit/audit-data.ts";
import { stripControlCharacters } from "../util/control-characters.ts";
import { formatCount, formatInteger, formatPercent, truncateLine } from "../util/format.ts";
import { sumBy } from "../util/sum.ts";
import { HARM_BY_KIND, type ReportFinding } from "./findings/finding.ts";
import { rankFindings, rankSessions } from "./findings/ranking.ts";
import { getHarnessProfiles } from "./harness-profiles.ts";
import { CACHE_MISS_LABELS, formatUsd, getBaseName, getSessionTitle, SCOPE_SOURCE_LABELS } from "./labels.ts";
import { hasDriftScore } from "./report-totals.ts";
import { type AuditSummary, formatCost, summarizeSessions } from "./summary.ts";

type StyleFunction = (style: Parameters<typeof styleText>[0], text: string) => string;

const MAX_HARMFUL_FINDING_COUNT = 15;
const MAX_ROW_COUNT = 5;

/** Returns the terminal report for `sessions`. Findings precede the totals, in the order of `rankFindings`. */
export function formatAudit(
  sessions: readonly SessionAudit[],
  skipped: readonly SkippedFile[],
  useColor: boolean,
): string {
  const applyStyle: StyleFunction = (style, text) =>
    useColor ? styleText(style, text, { validateStream: false }) : text;
  const findings = rankFindings(sessions, getHarnessProfiles());
  const summary = summarizeSessions(sessions);
  const formatSection = (isIncluded: (finding: ReportFinding) => boolean, maxCount: number): string[] =>
    formatFindings(findings.filter(isIncluded), maxCount, sessions, applyStyle);
  const sections: [title: string, lines: string[]][] = [
    ["Needs attention", formatSection(({ kind }) => HARM_BY_KIND[kind] > 0, MAX_HARMFUL_FINDING_COUNT)],
    ["Excess cost", formatSection(({ kind }) => kind === "cost", MAX_ROW_COUNT)],
    ["Blocked or restored", formatSection(({ kind }) => kind === "handled", MAX_ROW_COUNT)],
    ["Rules and scope", [...summary.ruleSentences.map((text) => sanitizeLine(text)), describeScope(summary, sessions)]],
    ["Cost", formatCostSummary(summary)],
    ["Where the context goes", formatContextParts(summary)],
    ["Sessions to look at first", sessions.length > 1 ? formatTopSessions(sessions, applyStyle) : []],
    [sessions.length === 1 ? "Session" : "Totals", formatTotals(sessions, skipped, summary)],
    ["Not in the spans", summary.absentDataNotices],
  ];
  return sections
    .filter(([, lines]) => lines.length > 0)
    .map(([title, lines]) => [applyStyle("bold", title), ...lines.map((line) => `  ${line}`)].join("\n"))
    .join("\n\n");
}

const sanitizeLine = (text: string, maxLength = 300): string => truncateLine(stripControlCharacters(text), maxLength);

function describeSession(session: Pick<SessionAudit, "id" | "title" | "project" | "parent">): string {
  const project = session.project ? ` in ${sanitizeLine(getBaseName(session.project), 30)}` : "";
  return `${session.parent ? "subagent " : ""}"${sanitizeLine(getSessionTitle(session), 60)}"${project}`;
}

function formatFindings(
  findings: readonly ReportFinding[],
  maxCount: number,
  sessions: readonly SessionAudit[],
  applyStyle: StyleFunction,
): string[] {
  const lines = findings.slice(0, maxCount).flatMap((finding, index) => {
    const { kind, headline, subject, details, nextStep } = finding;
    const subjectText = subject && sanitizeLine(subject.text, 110);
    const subjectSuffix = subject ? `: ${subject.style === "quote" ? `"${subjectText}"` : subjectText}` : "";
    const location = describeLocation(finding, sessions);
    const advice = nextStep === findings[index - 1]?.nextStep ? "As above." : nextStep;
    return [
      `${formatMarker(finding, applyStyle)}${headline}${subjectSuffix}`,
      ...details.map((detail) => `  ${sanitizeLine(detail)}`),
      ...(location ? [`  ${applyStyle("dim", location)}`] : []),
      ...(kind === "handled" ? [] : [`  ${applyStyle("cyan", "Next:")} ${advice}`]),
    ];
  });
  const omittedCount = findings.length - maxCount;
  return omittedCount > 0 ? [...lines, `and ${formatInteger(omittedCount)} more; see --open or --json`] : lines;
}

function formatMarker({ kind, usd }: ReportFinding, applyStyle: StyleFunction): string {
  if (kind === "cost") return `- ${usd === undefined ? "" : `${applyStyle("bold", formatUsd(usd))} `}`;
  if (kind === "handled") return applyStyle("green", "✓ ");
  return kind === "unknown_verdict" ? applyStyle("yellow", "? ") : applyStyle("red", "✗ ");
}

function describeLocation(
  { sessionIndex, turn, sessionCount }: ReportFinding,
  sessions: readonly SessionAudit[],
): string {
  const session = sessions.length > 1 ? sessions[sessionIndex] : undefined;
  const location = [turn && `turn ${turn}`, session && describeSession(session)].filter(Boolean).join(" of ");
  return (
    location && `See ${location}${sessionCount > 1 ? `, the worst of ${formatInteger(sessionCount)} sessions` : ""}`
  );
}

function describeScope(
  { totals: { maxDriftScore, blockedWriteCount } }: AuditSummary,
  sessions: readonly SessionAudit[],
): string {
  if (maxDriftScore === undefined) return "No task scope applied, so drift was not measured.";
  const sourceCounts = Object.entries(SCOPE_SOURCE_LABELS).flatMap(([source, label]) => {
    const sessionCount = sessions.filter(
      (session) => hasDriftScore(session) && session.scope?.source === source,
    ).length;
    return sessionCount === 0
      ? []
      : sessions.length === 1
        ? label
        : `${label} in ${formatCount(sessionCount, "session")}`;
  });
  const sourceSentence = sourceCounts.length > 0 ? `Scope: ${sourceCounts.join(", ")}. ` : "";
  return `${sourceSentence}Highest drift score: ${maxDriftScore}; ${formatCount(blockedWriteCount, "write")} blocked.`;
}

/** Pads the cells of `rows` to equal widths. The first column is aligned left, and the others right. */
function alignColumns(rows: readonly string[][]): string[] {
  const getWidth = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row
      .map((cell, column) => (column === 0 ? cell.padEnd(getWidth(column)) : cell.padStart(getWidth(column))))
      .join("  ")
      .trimEnd(),
  );
}

function formatCostSummary({ costSentences, cacheMisses }: AuditSummary): string[] {
  const causeRows = cacheMisses.map(({ cause, count, tokens, usd }) => [
    `  ${CACHE_MISS_LABELS[cause]}`,
    formatCount(count, "call"),
    formatCount(tokens, "token"),
    usd > 0 ? formatUsd(usd) : "",
  ]);
  const causeLines = causeRows.length > 0 ? ["Cache misses by cause:", ...alignColumns(causeRows)] : [];
  return [...costSentences.map((text) => sanitizeLine(text)), ...causeLines];
}

function formatContextParts({ contextParts }: AuditSummary): string[] {
  const totalTokens = sumBy(contextParts, ({ tokens }) => tokens);
  return alignColumns(
    contextParts.map(({ label, tokens, usd }) => [
      sanitizeLine(label, 60),
      formatPercent(tokens, totalTokens),
      `${formatInteger(tokens)} tokens carried`,
      usd > 0 ? formatUsd(usd) : "",
    ]),
  );
}

function formatTopSessions(sessions: readonly SessionAudit[], applyStyle: StyleFunction): string[] {
  return rankSessions(sessions)
    .filter(({ topFinding, totals }) => topFinding || totals.provenTokens + totals.cacheMissTokens > 0)
    .slice(0, MAX_ROW_COUNT)
    .flatMap((row) => {
      const { topFinding, totals, file } = row;
      const cost =
        totals.excessUsd > 0
          ? `${formatUsd(totals.excessUsd)} excess of ${formatCost(totals.usd, totals)}`
          : formatCost(totals.usd, totals);
      return [
        `${describeSession(row)}: ${topFinding ? `${topFinding.headline.toLowerCase()}; ` : ""}${cost}`,
        `  ${applyStyle("dim", sanitizeLine(file, 1000))}`,
      ];
    });
}

function formatTotals(
  sessions: readonly SessionAudit[],
  skipped: readonly SkippedFile[],
  { totals }: AuditSummary,
): string[] {
  const formatSum = (field: "turns" | "model_calls" | "tool_calls" | "skipped_lines", noun: string): string =>
    formatCount(
      sumBy(sessions, (session) => session[field]),
      noun,
    );
  const [firstSession] = sessions;
  const usage = (["input", "cache_read", "cache_write", "output"] as const).map(
    (kind) => `${formatInteger(sumBy(sessions, (session) => session.usage[kind]))} ${kind.replace("_", " ")}`,
  );
  const counts = [
    formatSum("turns", "turn"),
    formatSum("model_calls", "model call"),
    formatSum("tool_calls", "tool call"),
    formatCount(totals.compactionCount, "compaction"),
    formatCount(totals.ruleCount, "rule"),
  ];
  return [
    firstSession && sessions.length === 1
      ? `${describeSession(firstSession)} (${sanitizeLine(`${firstSession.harness}, ${firstSession.id}`)})`
      : formatCount(sessions.length, "transcript"),
    counts.join(", "),
    `Tokens: ${usage.join(", ")}`,
    ...(sessions.some((session) => session.skipped_lines > 0)
      ? [`${formatSum("skipped_lines", "unreadable line")} skipped`]
      : []),
    ...(skipped.length > 0 ? [`${formatCount(skipped.length, "unreadable file")} skipped`] : []),
  ];
}
