import type { SkippedFile } from "../audit/audit-data.ts";
import type { HarnessProfile, ReportFinding } from "./findings/finding.ts";
import type { RankedSession } from "./findings/ranking.ts";
import type { AuditSummary } from "./summary.ts";

/** The data of the overview page. The JSON of an individual session is parsed only when that session is opened. */
export interface Overview {
  /** A hash of the sessions, under which the page stores its view state. */
  reportId: string;
  version: string;
  redacted: boolean;
  harnesses: HarnessProfile[];
  summary: AuditSummary;
  findings: ReportFinding[];
  sessions: RankedSession[];
  skipped: SkippedFile[];
}
