import { existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { createReadError, readTextFile, writeFileAtomic } from "../system/files.ts";
import { parseJson } from "../system/json.ts";
import { LOG_ACTIONS, LOG_VERSION, type LogAction, type LogEntry } from "./record.ts";

/** The permanent summary of one day's log entries, which statistics and path learning use. It is stored as JSON. */
export interface DaySummary {
  version: typeof LOG_VERSION;
  counts: Record<LogAction, number>;
  /** The number of lines that could not be parsed, such as a line truncated by a crash. */
  skipped: number;
  drifted: { file: string; count: number }[];
  /** For each task, the files that it needed outside its allowed paths. `last` is the timestamp of the latest entry. */
  tasks: { task: string; last: string; needed: { file: string; last: string }[] }[];
}

export const RETENTION_DAYS = 7;
const DAY_MS = 86_400_000;
const DAY_FILE_PATTERN = /^(\d{4}-\d\d-\d\d)\.(?:jsonl|summary\.json)$/;

/** Returns the entries in `logDirectory` that are not archived, oldest first. */
export function readLogEntries(logDirectory: string): LogEntry[] {
  return listLogDays(logDirectory).flatMap((day) => readDayLog(logDirectory, day)?.entries ?? []);
}

/** Returns a summary of every day in `logDirectory`, archived or not, oldest first. */
export function readDaySummaries(logDirectory: string): (DaySummary & { archived: boolean })[] {
  return listLogDays(logDirectory).map((day) => {
    const dayLog = readDayLog(logDirectory, day);
    if (dayLog) return { ...summarizeDayLog(dayLog), archived: false };
    return {
      ...readVersionedJson<DaySummary>(getSummaryPath(logDirectory, day), ["drifted", "tasks"]),
      archived: true,
    };
  });
}

/**
 * Replaces each day log older than `RETENTION_DAYS` with its summary, and returns the number of archived entries. No
 * lock is needed, because writers append only to the current day.
 */
export function rotateLog(logDirectory: string, now: number = Date.now()): number {
  const oldestRetainedDay = new Date(now - RETENTION_DAYS * DAY_MS).toISOString().slice(0, 10);
  let archivedCount = 0;
  for (const day of listLogDays(logDirectory)) {
    const dayLog = day < oldestRetainedDay ? readDayLog(logDirectory, day) : undefined;
    if (!dayLog) continue;
    writeFileAtomic(getSummaryPath(logDirectory, day), JSON.stringify(summarizeDayLog(dayLog)), 0o600);
    rmSync(join(logDirectory, `${day}.jsonl`), { force: true });
    archivedCount += dayLog.entries.length;
  }
  return archivedCount;
}

/** Reads the JSON object in `file`. Throws unless its version is `LOG_VERSION` and each of `arrayKeys` is an array. */
export function readVersionedJson<T>(file: string, arrayKeys: (keyof T & string)[]): T {
  const value = parseJson(readTextFile(file), file) as Record<string, unknown> | null;
  if (value?.version === LOG_VERSION && arrayKeys.every((key) => Array.isArray(value[key]))) return value as T;
  const message = `${file} is corrupt, or was written by a newer constraintguard. Upgrade, or delete the file.`;
  throw new ConstraintGuardError("invalid_config", message);
}

/** Sums `count`, which defaults to 1, for each file in `items`, and sorts by descending count. */
export function countByFile(items: readonly { file: string; count?: number }[]): { file: string; count: number }[] {
  const counts = new Map<string, number>();
  for (const { file, count = 1 } of items) counts.set(file, (counts.get(file) ?? 0) + count);
  return Array.from(counts, ([file, count]) => ({ file, count })).sort((a, b) => b.count - a.count);
}

export function countByAction(getCount: (action: LogAction) => number): Record<LogAction, number> {
  return Object.fromEntries(LOG_ACTIONS.map((action) => [action, getCount(action)])) as Record<LogAction, number>;
}

function getSummaryPath(logDirectory: string, day: string): string {
  return join(logDirectory, `${day}.summary.json`);
}

function listLogDays(logDirectory: string): string[] {
  const names = existsSync(logDirectory) ? readdirSync(logDirectory) : [];
  return [...new Set(names.flatMap((name) => DAY_FILE_PATTERN.exec(name)?.[1] ?? []))].sort();
}

function readDayLog(logDirectory: string, day: string): { entries: LogEntry[]; skipped: number } | undefined {
  const file = join(logDirectory, `${day}.jsonl`);
  let lines: string[];
  try {
    lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw createReadError(file, cause);
  }
  const entries = lines.flatMap((line) => parseLogEntry(line) ?? []);
  return { entries, skipped: lines.length - entries.length };
}

function parseLogEntry(line: string): LogEntry | undefined {
  try {
    const entry = JSON.parse(line) as LogEntry;
    const stringFields = [entry.ts, entry.file, entry.zone, entry.task ?? "", entry.session ?? ""];
    const isSupported = entry.version === LOG_VERSION && LOG_ACTIONS.includes(entry.action);
    return isSupported && stringFields.every((text) => typeof text === "string") ? entry : undefined;
  } catch {
    return undefined;
  }
}

function summarizeDayLog({ entries, skipped }: { entries: LogEntry[]; skipped: number }): DaySummary {
  const tasks = new Map<string, { last: string; needed: Map<string, string> }>();
  for (const { task, ts, action, file, zone, suspected } of entries) {
    if (task === undefined) continue;
    const needed = tasks.get(task)?.needed ?? new Map<string, string>();
    tasks.set(task, { last: ts, needed });
    // A denied or unconfirmed write does not count as needed, and a suspected write may have been made by the user.
    const isConfirmedWrite = action !== "ask" && action !== "deny" && !suspected;
    if (isConfirmedWrite && (zone === "soft" || zone === "outside")) needed.set(file, ts);
  }
  return {
    version: LOG_VERSION,
    counts: countByAction((action) => entries.filter((entry) => entry.action === action).length),
    skipped,
    drifted: countByFile(entries.filter(({ action }) => action === "drift")),
    tasks: Array.from(tasks, ([task, { last, needed }]) => ({
      task,
      last,
      needed: Array.from(needed, ([file, last]) => ({ file, last })),
    })),
  };
}
