import { spawn } from "node:child_process";
import { statSync } from "node:fs";
import { join } from "node:path";
import { runIgnoringErrors } from "../../util/try.ts";

/** A running exporter updates the modification time of its lock every second, so an older lock is stale. */
const LOCK_STALE_MS = 5000;

/** Spawns the exporter for `sessionDirectory` with the session's `env`, unless an exporter already holds the lock. */
export function startExporter(distDirectory: string, sessionDirectory: string, env: NodeJS.ProcessEnv): void {
  const lockStats = runIgnoringErrors(() => statSync(join(sessionDirectory, "lock"), { throwIfNoEntry: false }));
  if (lockStats && Date.now() - lockStats.mtimeMs < LOCK_STALE_MS) return;
  // The exporter is detached and inherits no pipes, so the harness does not wait for it after the hook exits.
  const options = { cwd: distDirectory, env, detached: true, stdio: "ignore", windowsHide: true } as const;
  runIgnoringErrors(() =>
    spawn(process.execPath, [join(distDirectory, "hook-exporter.cjs"), sessionDirectory], options)
      .on("error", () => {})
      .unref(),
  );
}
