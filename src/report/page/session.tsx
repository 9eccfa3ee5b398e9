import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { SessionAudit, SessionTimeline } from "../../audit/audit-data.ts";
import { formatCount } from "../../util/format.ts";
import type { HarnessProfile } from "../findings/finding.ts";
import { rankFindings } from "../findings/ranking.ts";
import { getSessionTitle } from "../labels.ts";
import { summarizeSessions } from "../summary.ts";
import { formatLocalTime, Paragraph, ReportSection } from "./components.tsx";
import { ContextChart } from "./context-chart.tsx";
import { FindingList } from "./finding-list.tsx";
import type { Route } from "./navigation.ts";
import { RuleList } from "./rule-list.tsx";
import { CacheMissSection, CompactionTable, DriftSection, ViolationsSection, WasteSection } from "./session-tables.tsx";
import { ContextSection, CostSection, NoticeSection, SummaryCards } from "./summary-sections.tsx";
import { SpanWaterfall } from "./waterfall.tsx";

interface SessionViewProps {
  session: SessionAudit;
  sessionIndex: number;
  timeline: SessionTimeline;
  harnesses: readonly HarnessProfile[];
  route: Route;
}

export function SessionView({ session, sessionIndex, timeline, harnesses, route }: SessionViewProps): JSX.Element {
  const summary = useMemo(() => summarizeSessions([session]), [session]);
  const findings = useMemo(
    () => rankFindings([session], harnesses).map((finding) => ({ ...finding, sessionIndex })),
    [session],
  );
  const details = [
    session.project,
    session.harness,
    session.parent && `subagent of ${session.parent}`,
    formatLocalTime(session.started),
    formatCount(session.turns, "turn"),
    formatCount(session.model_calls, "model call"),
    formatCount(session.tool_calls, "tool call"),
    session.skipped_lines > 0 && `${formatCount(session.skipped_lines, "unreadable line")} skipped`,
  ];
  const tableProps = { session, sessionIndex };
  return (
    <>
      <h1>{getSessionTitle(session)}</h1>
      <p class="hint">{details.filter(Boolean).join(" · ")}</p>
      <p class="hint">{[`Session ${session.id}`, session.file].filter(Boolean).join(" · ")}</p>
      <SummaryCards totals={summary.totals} />
      <FindingList findings={findings} initialCount={5} />
      <ReportSection
        title="Context size"
        hint="Input tokens of each model call. Dashed lines are compactions; a red one lost a rule."
      >
        {timeline.context.length === 0 ? (
          <Paragraph>This transcript records no token usage.</Paragraph>
        ) : (
          <ContextChart timeline={timeline} compactions={session.compactions} />
        )}
        <CompactionTable {...tableProps} />
      </ReportSection>
      <ReportSection title="Rules through each compaction">
        <Paragraph>{summary.ruleSentences.join(" ")}</Paragraph>
        <RuleList session={session} />
      </ReportSection>
      <ViolationsSection {...tableProps} />
      <DriftSection {...tableProps} />
      <CostSection summary={summary} />
      <CacheMissSection {...tableProps} />
      <WasteSection {...tableProps} />
      <ContextSection summary={summary} />
      <NoticeSection summary={summary} />
      <ReportSection title="Spans" hint="One trace a turn, as `cg otel trace` would send it.">
        <SpanWaterfall timeline={timeline} route={route} />
      </ReportSection>
    </>
  );
}
