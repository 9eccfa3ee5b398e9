import type { JSX } from "preact";
import { formatCount, truncateLine } from "../../util/format.ts";
import type { RankedSession } from "../findings/ranking.ts";
import { formatUsd, getBaseName, getSessionTitle } from "../labels.ts";
import type { Overview } from "../page-data.ts";
import { getKnownLossCount, getKnownViolationCount } from "../report-totals.ts";
import { formatCost } from "../summary.ts";
import { formatLocalTime, Paragraph, ReportSection } from "./components.tsx";
import { FindingBadge, FindingList } from "./finding-list.tsx";
import { getSessionHref } from "./navigation.ts";
import { ContextSection, CostSection, NoticeSection, SummaryCards } from "./summary-sections.tsx";
import { createNumericColumn, SortableTable, type TableColumn } from "./table.tsx";
import { useViewState } from "./view-state.ts";

export function OverviewView({ overview: { summary, findings, sessions } }: { overview: Overview }): JSX.Element {
  return (
    <>
      <h1>{formatCount(sessions.length, "session")}</h1>
      <Paragraph>{summary.ruleSentences.join(" ")}</Paragraph>
      <SummaryCards totals={summary.totals} />
      <FindingList findings={findings} sessions={sessions} initialCount={3} />
      <SessionListSection sessions={sessions} />
      <CostSection summary={summary} />
      <ContextSection summary={summary} />
      <NoticeSection summary={summary} />
    </>
  );
}

const SESSION_COLUMNS: TableColumn<RankedSession>[] = [
  {
    title: "Session",
    layout: "wide",
    renderCell: (row) => (
      <>
        <a href={getSessionHref(row.sessionIndex)}>{truncateLine(getSessionTitle(row), 80)}</a>
        <small>
          {[row.project && getBaseName(row.project), row.harness, row.parent && "subagent"].filter(Boolean).join(" · ")}{" "}
          {row.topFinding && <FindingBadge {...row.topFinding} />}
        </small>
      </>
    ),
  },
  {
    title: "Started",
    renderCell: ({ started }) => formatLocalTime(started),
    getSortValue: ({ started }) => (started ? Date.parse(started) : undefined),
  },
  createNumericColumn("Turns", ({ turns }) => turns),
  createNumericColumn("Lost", ({ totals }) => getKnownLossCount(totals)),
  createNumericColumn("Broken", ({ totals }) => getKnownViolationCount(totals)),
  createNumericColumn("Drift", ({ totals }) => totals.maxDriftScore),
  createNumericColumn("Excess", ({ totals }) => (totals.usd > 0 ? totals.excessUsd : undefined), formatUsd),
  createNumericColumn(
    "Cost",
    ({ totals }) => totals.usd,
    (usd, { totals }) => formatCost(usd, totals),
  ),
];

/** NFKC maps the no-break spaces of a formatted time to the spaces that a user types. */
const normalizeSearchText = (text: string): string => text.normalize("NFKC").replace(/\s+/g, " ").trim().toLowerCase();

function matchesFilter(row: RankedSession, filter: string): boolean {
  const { title, project, harness, id, file, started, parent, topFinding } = row;
  return [
    title,
    project,
    harness,
    id,
    file,
    started,
    formatLocalTime(started),
    parent && "subagent",
    topFinding?.headline,
  ].some((text) => text !== undefined && normalizeSearchText(text).includes(filter));
}

function SessionListSection({ sessions }: { sessions: RankedSession[] }): JSX.Element {
  const [filter, setFilter] = useViewState("filter", "");
  const normalizedFilter = normalizeSearchText(filter);
  const rows = sessions.filter((row) => matchesFilter(row, normalizedFilter));
  const filterInput = (
    <input
      type="search"
      aria-label="Filter sessions"
      placeholder="Filter by title, project, date or id"
      value={filter}
      onInput={(event) => setFilter(event.currentTarget.value)}
    />
  );
  return (
    <ReportSection
      title="Sessions"
      hint="Worst first. Excess is cache misses and waste. A dash means not known."
      control={filterInput}
    >
      {rows.length === 0 ? (
        <Paragraph>{sessions.length === 0 ? "No transcript could be read." : "No session matches."}</Paragraph>
      ) : (
        <SortableTable label="Sessions" rows={rows} columns={SESSION_COLUMNS} />
      )}
    </ReportSection>
  );
}
