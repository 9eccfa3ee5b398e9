import { existsSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runIgnoringErrors } from "../../util/try.ts";

/** The modification time of this file is the time of the last run of `enforceRetention`. */
const MARKER_FILE = "retention";
const RETENTION_INTERVAL_MS = 24 * 60 * 60 * 1000;
export const AUDIT_CACHE_DIRECTORY = "audits";
const RECORD_ENTRIES = ["sessions", "scope", "spool", "exported", "collectors", "report.html", AUDIT_CACHE_DIRECTORY];
const CACHE_ENTRIES = ["compiled", "resident", MARKER_FILE];

/**
 * Deletes expired sessions and cached audits, and archives old scope logs, unless that was done within `RETENTION_INTERVAL_MS`. Errors are
 * ignored, because a read-only state directory must not fail a command.
 */
export function enforceRetention(stateDirectory: string): void {
  runIgnoringErrors(() => {
    const markerFile = join(stateDirectory, MARKER_FILE);
    const lastRunTime = statSync(markerFile, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (Math.abs(Date.now() - lastRunTime) < RETENTION_INTERVAL_MS || !hasStoredRecords(stateDirectory)) return;
    writeFileSync(markerFile, "", { mode: 0o600 });
    // These modules are evaluated only when a run is due, so that they do not slow the start of every command.
    const { listChildPaths, RETENTION_MS, removeExpiredSessions } =
      require("./sessions.ts") as typeof import("./sessions.ts");
    const { rotateLog } = require("../../scope-history/log.ts") as typeof import("../../scope-history/log.ts");
    const { removeExpiredEntries } =
      require("../../audit/batch/result-cache.ts") as typeof import("../../audit/batch/result-cache.ts");
    removeExpiredSessions(stateDirectory);
    removeExpiredEntries(join(stateDirectory, AUDIT_CACHE_DIRECTORY), Date.now() - RETENTION_MS);
    for (const directory of listChildPaths(join(stateDirectory, "scope")))
      runIgnoringErrors(() => rotateLog(directory));
  });
}

export function hasStoredRecords(stateDirectory: string): boolean {
  return RECORD_ENTRIES.some((name) => existsSync(join(stateDirectory, name)));
}

/**
 * Deletes the entries that ConstraintGuard creates in `stateDirectory`. Others remain, because `CG_HOME` can name a
 * directory whose `state` has other uses. A daemon exits when its socket is deleted.
 */
export function deleteStoredState(stateDirectory: string): void {
  for (const name of [...RECORD_ENTRIES, ...CACHE_ENTRIES]) {
    rmSync(join(stateDirectory, name), { recursive: true, force: true, maxRetries: 3 });
  }
  runIgnoringErrors(() => rmdirSync(stateDirectory));
}
