import { type JSX, render } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { SessionAudit, SessionTimeline } from "../../audit/audit-data.ts";
import { formatCount } from "../../util/format.ts";
import { getSessionTitle } from "../labels.ts";
import type { Overview } from "../page-data.ts";
import { OVERVIEW_HREF, useRoute } from "./navigation.ts";
import { OverviewView } from "./overview.tsx";
import { SessionView } from "./session.tsx";
import { SkippedFilesSection } from "./summary-sections.tsx";
import { getViewName, loadViewState, ViewNameContext } from "./view-state.ts";

const readEmbeddedJson = <Value,>(id: string): Value | undefined =>
  JSON.parse(document.getElementById(id)?.textContent ?? "null") ?? undefined;

function ReportPage({ overview }: { overview: Overview }): JSX.Element {
  const { sessions, skipped, harnesses, redacted, version } = overview;
  const route = useRoute();
  const isSingleSession = sessions.length === 1;
  const sessionIndex = isSingleSession ? 0 : route.sessionIndex;
  const [session, timeline] = useMemo(
    () => readEmbeddedJson<[SessionAudit, SessionTimeline]>(`data-${sessionIndex}`) ?? [],
    [sessionIndex],
  );
  const sessionCount = formatCount(sessions.length, "session");
  useLayoutEffect(() => {
    document.title = `${session ? getSessionTitle(session) : sessionCount} · ConstraintGuard`;
  }, [session]);

  return (
    <ViewNameContext.Provider value={getViewName(sessionIndex)}>
      <header>
        <strong>ConstraintGuard</strong>
        {session && !isSingleSession && <a href={OVERVIEW_HREF}>← All {sessionCount}</a>}
        {skipped.length > 0 && <span class="bad">{formatCount(skipped.length, "unreadable file")} skipped</span>}
        <span class="privacy">
          {redacted ? (
            "Redacted: contains no rule text, commands or paths."
          ) : (
            <>
              Contains content from your transcripts. Use <code>--redact</code> for a report to share.
            </>
          )}
        </span>
      </header>
      <main tabIndex={-1}>
        {session && timeline && sessionIndex !== undefined ? (
          <SessionView key={sessionIndex} {...{ session, sessionIndex, timeline, harnesses, route }} />
        ) : (
          <OverviewView overview={overview} />
        )}
        {(!session || isSingleSession) && <SkippedFilesSection skipped={skipped} />}
      </main>
      <footer>Made by constraintguard {version}. Tool-result tokens are estimates.</footer>
    </ViewNameContext.Provider>
  );
}

const overview = readEmbeddedJson<Overview>("overview");
const root = document.getElementById("report");
if (overview && root) {
  loadViewState(overview.reportId);
  render(<ReportPage overview={overview} />, root);
}
