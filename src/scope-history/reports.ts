import { isAbsolute } from "node:path";
import type { DriftReport } from "../reports.ts";
import { DriftTracker } from "../scope/drift.ts";
import type { Scope } from "../scope/scope.ts";
import { compilePatterns } from "../tool-calls/path-patterns.ts";
import { countByAction, countByFile, readDaySummaries, readLogEntries } from "./log.ts";
import type { LogAction, LogEntry } from "./record.ts";

export interface SessionDrift extends DriftReport {
  session?: string;
  /** The timestamp of the latest log entry of the session. */
  last: string;
}

export interface LogStatistics {
  events: number;
  archived: number;
  skipped: number;
  tasks: number;
  counts: Record<LogAction, number>;
  most_drifted: { file: string; count: number }[];
}

export type Suggestion = { hint: string } & (
  | { type: "overScoped"; paths: string[] }
  | { type: "underScoped" | "shouldPromote"; files: { file: string; count: number }[] }
);

const MAX_DRIFTED_FILE_COUNT = 5;
const MIN_REPEATED_WRITE_COUNT = 2;
const MIN_REPEATED_SESSION_COUNT = 3;

function readTaskEntries(logDirectory: string, scope: Scope): LogEntry[] {
  return readLogEntries(logDirectory).filter(({ task = "", action }) => task === scope.taskKey && action !== "widen");
}

function isCompletedWrite({ action }: LogEntry): boolean {
  return action !== "ask" && action !== "deny";
}

/** Returns the drift report of each session of the current task, most recent first. */
export function getSessionDrifts(logDirectory: string, scope: Scope): SessionDrift[] {
  const sessions = new Map<string | undefined, { drift: DriftTracker; last: string }>();
  for (const { session, ts: timestamp, action, file, zone, suspected = false } of readTaskEntries(
    logDirectory,
    scope,
  )) {
    const drift = sessions.get(session)?.drift ?? new DriftTracker();
    sessions.set(session, { drift, last: timestamp });
    if (action === "ask") continue;
    drift.recordWrite(scope, { path: file, zone, decision: "record" }, { blocked: action === "deny", suspected });
  }
  const reports = Array.from(sessions, ([session, { drift, last }]) => ({
    session,
    last,
    ...drift.createReport(scope),
  }));
  return reports.sort((a, b) => b.last.localeCompare(a.last));
}

export function getLogStatistics(logDirectory: string): LogStatistics {
  const days = readDaySummaries(logDirectory);
  const sumValues = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const countEvents = (summaries: typeof days): number =>
    sumValues(summaries.flatMap(({ counts }) => Object.values(counts)));
  return {
    events: countEvents(days),
    archived: countEvents(days.filter(({ archived }) => archived)),
    skipped: sumValues(days.map(({ skipped }) => skipped)),
    tasks: new Set(days.flatMap(({ tasks }) => tasks.map(({ task }) => task))).size,
    counts: countByAction((action) => sumValues(days.map(({ counts }) => counts[action]))),
    most_drifted: countByFile(days.flatMap(({ drifted }) => drifted)).slice(0, MAX_DRIFTED_FILE_COUNT),
  };
}

/** Returns suggested contract changes, from the differences between the contract of `scope` and the logged writes. */
export function getContractSuggestions(logDirectory: string, scope: Scope): Suggestion[] {
  const written = readTaskEntries(logDirectory, scope).filter(isCompletedWrite);
  if (written.length === 0) return [];
  const files = [...new Set(written.map(({ file }) => file))];
  const paths = (scope.contract?.allowedPaths ?? []).filter(
    (pattern) => !pattern.startsWith("!") && !files.some(compilePatterns([pattern])),
  );
  const { zones, workspace } = scope;
  const outsideFiles = new Set(
    files.filter((file) => !isAbsolute(file) && zones.classifyPath(`${workspace.root}/${file}`)?.zone === "outside"),
  );
  const drifts = written.filter(({ file, suspected }) => !suspected && outsideFiles.has(file));
  const oncePerSession = [...new Map(drifts.map((entry) => [`${entry.session} ${entry.file}`, entry])).values()];
  const candidates: Suggestion[] = [
    {
      type: "overScoped",
      paths,
      hint: "Nothing has been written here. Remove them from allowedPaths if the task is done with them.",
    },
    {
      type: "underScoped",
      files: countByFile(drifts).filter(({ count }) => count >= MIN_REPEATED_WRITE_COUNT),
      hint: "Written more than once outside the scope. If they belong to the task, run `cg scope allow PATH`.",
    },
    {
      type: "shouldPromote",
      files: countByFile(oncePerSession).filter(({ count }) => count >= MIN_REPEATED_SESSION_COUNT),
      hint: "Written outside the scope in session after session. Run `cg scope allow --soft PATH`.",
    },
  ];
  return candidates.filter((suggestion) => ("paths" in suggestion ? suggestion.paths : suggestion.files).length > 0);
}
