import type { JSX } from "preact";
import type { SkippedFile } from "../../audit/audit-data.ts";
import { formatCount, formatInteger, formatPercent } from "../../util/format.ts";
import { sumBy } from "../../util/sum.ts";
import { CACHE_MISS_LABELS, formatUsd } from "../labels.ts";
import { getKnownLossCount, getKnownViolationCount, type ReportTotals } from "../report-totals.ts";
import { type AuditSummary, type ContextPart, formatCost } from "../summary.ts";
import { Paragraph, ReportSection } from "./components.tsx";
import { createNumericColumn, SortableTable, type TableColumn } from "./table.tsx";

interface SummaryCard {
  label: string;
  value: string;
  caption: string;
  isWarning?: boolean;
}

function createLossCard(totals: ReportTotals): SummaryCard {
  const { lostRuleCount, restoredRuleCount, unknownVerdictCount, compactionCount } = totals;
  const label = "Rules lost";
  const unknownCaption = `${formatCount(unknownVerdictCount, "verdict")} unknown`;
  if (lostRuleCount > 0) {
    const caption = `${formatInteger(restoredRuleCount)} pinned back${unknownVerdictCount > 0 ? `, ${unknownCaption}` : ""}`;
    return { label, value: formatInteger(lostRuleCount), caption, isWarning: lostRuleCount > restoredRuleCount };
  }
  if (unknownVerdictCount > 0) return { label, value: "?", caption: unknownCaption };
  if (getKnownLossCount(totals) === 0)
    return {
      label,
      value: "0",
      caption: `in ${formatCount(totals.evaluatedCompactionCount, "compaction")} with rules`,
    };
  return { label, value: "–", caption: compactionCount === 0 ? "no compaction" : "no rule was evaluated" };
}

export function SummaryCards({ totals }: { totals: ReportTotals }): JSX.Element {
  const { blockedViolationCount, maxDriftScore, blockedWriteCount, usd } = totals;
  const brokenCount = getKnownViolationCount(totals);
  const cards: SummaryCard[] = [
    createLossCard(totals),
    {
      label: "Rules broken",
      value: brokenCount === undefined ? "–" : formatInteger(brokenCount),
      caption:
        brokenCount === undefined ? "no rules found" : `${formatCount(blockedViolationCount, "attempt")} blocked`,
      isWarning: (brokenCount ?? 0) > 0,
    },
    {
      label: "Scope drift",
      value: maxDriftScore === undefined ? "–" : formatInteger(maxDriftScore),
      caption:
        maxDriftScore === undefined ? "no task scope applied" : `${formatCount(blockedWriteCount, "write")} blocked`,
      isWarning: (maxDriftScore ?? 0) > 0,
    },
    {
      label: "Cost at API prices",
      value: formatCost(usd, totals),
      caption:
        usd > 0
          ? `${formatUsd(totals.excessUsd)} cache misses and waste`
          : `${formatCount(totals.provenTokens, "token")} wasted`,
    },
  ];
  return (
    <dl class="cards">
      {cards.map(({ label, value, caption, isWarning }) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd class={isWarning ? "value bad" : "value"}>{value}</dd>
          <dd class="hint">{caption}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Returns a column of dollars. An amount of 0 belongs to an unpriced model, and is shown as a dash. */
export const createUsdColumn = <Row extends { usd?: number }>(): TableColumn<Row> =>
  createNumericColumn<Row>("Cost", ({ usd }) => usd || undefined, formatUsd);

export function CostSection({
  summary: { costSentences, cacheMisses },
}: {
  summary: AuditSummary;
}): JSX.Element | null {
  return costSentences.length === 0 ? null : (
    <ReportSection title="Cost">
      <Paragraph>{costSentences.join(" ")}</Paragraph>
      {cacheMisses.length > 1 && (
        <SortableTable<AuditSummary["cacheMisses"][number]>
          label="Cache misses by cause"
          rows={cacheMisses}
          columns={[
            { title: "Cache misses by cause", layout: "wide", renderCell: ({ cause }) => CACHE_MISS_LABELS[cause] },
            createNumericColumn("Calls", ({ count }) => count),
            createNumericColumn("Tokens", ({ tokens }) => tokens),
            createUsdColumn(),
          ]}
        />
      )}
    </ReportSection>
  );
}

export function ContextSection({ summary: { contextParts } }: { summary: AuditSummary }): JSX.Element | null {
  const totalTokens = sumBy(contextParts, ({ tokens }) => tokens);
  return contextParts.length === 0 ? null : (
    <ReportSection
      title="Where the context goes"
      hint="All input tokens of all model calls. This is a breakdown, not waste."
    >
      <SortableTable<ContextPart>
        label="Where the context goes"
        rows={contextParts}
        columns={[
          { title: "Part", layout: "wide", renderCell: ({ label }) => label },
          {
            title: "Share",
            renderCell: ({ tokens }) => (
              <>
                <meter value={tokens} max={totalTokens} aria-hidden /> {formatPercent(tokens, totalTokens)}
              </>
            ),
          },
          createNumericColumn("Tokens carried", ({ tokens }) => tokens),
          createUsdColumn(),
        ]}
      />
    </ReportSection>
  );
}

export function NoticeSection({ summary: { absentDataNotices } }: { summary: AuditSummary }): JSX.Element | null {
  return absentDataNotices.length === 0 ? null : (
    <ReportSection title="Not in the spans">
      <Paragraph>{absentDataNotices.join(" ")}</Paragraph>
    </ReportSection>
  );
}

export function SkippedFilesSection({ skipped }: { skipped: SkippedFile[] }): JSX.Element | null {
  return skipped.length === 0 ? null : (
    <ReportSection title="Files skipped" hint="They are in none of the figures.">
      <SortableTable<SkippedFile>
        label="Files skipped"
        rows={skipped}
        columns={[
          { title: "File", layout: "wide", renderCell: ({ file }) => <code>{file}</code> },
          { title: "Why", layout: "wide", renderCell: ({ error }) => error },
        ]}
      />
    </ReportSection>
  );
}
