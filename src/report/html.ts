import { hash } from "node:crypto";
import type { SessionAudit, SkippedFile } from "../audit/audit-data.ts";
import { VERSION } from "../version.ts";
import { rankFindings, rankSessions } from "./findings/ranking.ts";
import { getHarnessProfiles } from "./harness-profiles.ts";
import { script, style } from "./page-assets.js";
import type { Overview } from "./page-data.ts";
import { renderStandalonePage } from "./standalone-page.ts";
import { summarizeSessions } from "./summary.ts";

export interface PageContent {
  sessions: readonly SessionAudit[];
  /** The serialized `SessionTimeline` of each element of `sessions`. */
  timelines: readonly string[];
  skipped: SkippedFile[];
  redacted: boolean;
}

/** The overview omits the costs that rank lower. The page of each session has all of its own. */
const MAX_COST_FINDING_RANK = 100;

/** Returns the report as one HTML document. Transcript text is embedded only as JSON with `<` escaped. */
export function renderPage({ sessions, timelines, skipped, redacted }: PageContent): string {
  const harnesses = getHarnessProfiles();
  const rankedSessions = rankSessions(sessions);
  const overview: Overview = {
    reportId: hash("sha256", JSON.stringify(rankedSessions)),
    version: VERSION,
    redacted,
    harnesses,
    summary: summarizeSessions(sessions),
    findings: rankFindings(sessions, harnesses).filter(
      ({ kind }, index) => kind !== "cost" || index < MAX_COST_FINDING_RANK,
    ),
    sessions: rankedSessions,
    skipped,
  };
  const renderJsonScript = (id: string, json: string): string =>
    `<script type="application/json" id="${id}">${json.replaceAll("<", "\\u003c")}</script>`;
  return renderStandalonePage({
    title: "ConstraintGuard report",
    style,
    script,
    body: [
      '<div id="report"></div><noscript>This report needs JavaScript. <code>cg audit</code> prints the same findings.</noscript>',
      renderJsonScript("overview", JSON.stringify(overview)),
      ...sessions.map((session, index) =>
        renderJsonScript(`data-${index}`, `[${JSON.stringify(session)},${timelines[index]}]`),
      ),
    ],
  });
}
