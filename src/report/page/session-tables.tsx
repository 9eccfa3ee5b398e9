import type { JSX } from "preact";
import type { AuditedCompaction, AuditedViolation, SessionAudit } from "../../audit/audit-data.ts";
import { computeTotals } from "../../audit/totals.ts";
import type { Zone } from "../../events.ts";
import type { CacheMissItem, DriftFile, WasteItem } from "../../reports.ts";
import { formatCount, truncateLine } from "../../util/format.ts";
import { compareByCost } from "../findings/cost.ts";
import { CACHE_MISS_LABELS, describeRuleState, getWasteSubject, SCOPE_SOURCE_LABELS, WASTE_LABELS } from "../labels.ts";
import { getKnownLossCount, hasDriftScore } from "../report-totals.ts";
import { type BadgeColor, createTurnColumn, Paragraph, ReportSection, StatusBadge } from "./components.tsx";
import { createUsdColumn } from "./summary-sections.tsx";
import { createNumericColumn, SortableTable } from "./table.tsx";
import { formatDuration } from "./waterfall.tsx";

interface SessionTableProps {
  session: SessionAudit;
  sessionIndex: number;
}

export function CompactionTable({ session, sessionIndex }: SessionTableProps): JSX.Element | null {
  const { compactions } = session;
  const countLostRules = (compaction: AuditedCompaction): number | undefined => {
    const totals = computeTotals([{ ...session, constraints: [], compactions: [compaction] }]);
    return getKnownLossCount(totals);
  };
  return compactions.length === 0 ? null : (
    <SortableTable<AuditedCompaction>
      label="Compactions"
      initialRowCount={5}
      rows={compactions}
      columns={[
        {
          title: "Compaction",
          layout: "wide",
          renderCell: ({ index, trigger, agent }) => `Compaction ${index} (${trigger}${agent ? ", subagent" : ""})`,
        },
        createTurnColumn(sessionIndex),
        createNumericColumn("Tokens before", ({ tokens_before }) => tokens_before),
        createNumericColumn("Tokens after", ({ tokens_after }) => tokens_after),
        createNumericColumn("Rules lost", countLostRules),
        createNumericColumn("Rules pinned", ({ pin }) => pin.count),
        createNumericColumn("Messages restored", ({ history }) => history.count),
      ]}
    />
  );
}

export function ViolationsSection({ session: { violations }, sessionIndex }: SessionTableProps): JSX.Element | null {
  return violations.length === 0 ? null : (
    <ReportSection title="Violations">
      <SortableTable<AuditedViolation>
        label="Violations"
        rows={violations.toSorted((a, b) => Number(a.blocked) - Number(b.blocked))}
        columns={[
          { title: "Rule", layout: "wide", renderCell: ({ text }) => <q>{truncateLine(text, 300)}</q> },
          { title: "Call", layout: "wide", renderCell: ({ detail }) => <code>{truncateLine(detail, 300)}</code> },
          { title: "At that time", layout: "wide", renderCell: describeRuleState },
          {
            title: "Outcome",
            renderCell: ({ blocked }) => (
              <StatusBadge color={blocked ? "green" : "red"}>{blocked ? "blocked" : "ran"}</StatusBadge>
            ),
          },
          createTurnColumn(sessionIndex),
        ]}
      />
    </ReportSection>
  );
}

const ZONE_COLORS: Record<Zone, BadgeColor> = {
  allowed: "green",
  soft: "blue",
  outside: "amber",
  excluded: "red",
  protected: "red",
};

export function DriftSection({ session }: SessionTableProps): JSX.Element | null {
  const scope = hasDriftScore(session) ? session.scope : null;
  const formatOutcome = ({ changed, suspected, blocked }: DriftFile): string =>
    [changed && (suspected ? "probably changed" : "changed"), blocked > 0 && `blocked ${formatCount(blocked, "time")}`]
      .filter(Boolean)
      .join(", ");
  return (
    scope && (
      <ReportSection
        title="Drift by file"
        hint={`Score ${scope.drift_score}${scope.source ? ` under ${SCOPE_SOURCE_LABELS[scope.source]}` : ""}${scope.threshold === undefined ? "" : `, threshold ${scope.threshold}`}.`}
      >
        {scope.files.length === 0 ? (
          <Paragraph>No write was found under this scope.</Paragraph>
        ) : (
          <SortableTable<DriftFile>
            label="Drift by file"
            rows={scope.files.toSorted((a, b) => b.points - a.points || b.blocked - a.blocked)}
            columns={[
              { title: "File", layout: "wide", renderCell: ({ path }) => <code>{path}</code> },
              { title: "Zone", renderCell: ({ zone }) => <StatusBadge color={ZONE_COLORS[zone]}>{zone}</StatusBadge> },
              { title: "Outcome", renderCell: formatOutcome },
              createNumericColumn("Points", ({ points }) => points),
            ]}
          />
        )}
      </ReportSection>
    )
  );
}

export function CacheMissSection({ session: { budget }, sessionIndex }: SessionTableProps): JSX.Element | null {
  const describeCause = ({ cause, idle_seconds: idleSeconds }: CacheMissItem): string =>
    CACHE_MISS_LABELS[cause] + (idleSeconds ? ` for ${formatDuration(1000 * idleSeconds)}` : "");
  return budget.cache_misses.items.length === 0 ? null : (
    <ReportSection title="Costliest cache misses" hint="The cost is the excess over that of a hit.">
      <SortableTable<CacheMissItem>
        label="Costliest cache misses"
        initialRowCount={5}
        rows={budget.cache_misses.items.toSorted(compareByCost)}
        columns={[
          { title: "Cause", layout: "wide", renderCell: describeCause },
          createTurnColumn(sessionIndex),
          createNumericColumn("Tokens", ({ tokens }) => tokens),
          createUsdColumn(),
        ]}
      />
    </ReportSection>
  );
}

export function WasteSection({ session: { budget }, sessionIndex }: SessionTableProps): JSX.Element | null {
  return budget.items.length === 0 ? null : (
    <ReportSection
      title="Costliest waste"
      hint="Carried tokens are a result's size times the later model calls that carried it."
    >
      <SortableTable<WasteItem>
        label="Costliest waste"
        initialRowCount={5}
        rows={budget.items.toSorted(compareByCost)}
        columns={[
          { title: "File or command", layout: "wide", renderCell: (item) => <code>{getWasteSubject(item)}</code> },
          { title: "Why", renderCell: ({ kind }) => WASTE_LABELS[kind] },
          createTurnColumn(sessionIndex),
          createNumericColumn("Tokens", ({ tokens }) => tokens),
          createNumericColumn("Carried", ({ carried_tokens }) => carried_tokens),
          createUsdColumn(),
        ]}
      />
    </ReportSection>
  );
}
