/** The parts of `cg audit` that depend on the installed executable: its cache and its worker threads. */
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import type { BatchSettings, CacheLocation } from "../audit/batch/batch-data.ts";
import { AUDIT_CACHE_DIRECTORY } from "../hooks/state/retention.ts";
import { ensurePrivateDirectory } from "../system/code-cache.ts";
import { getFileSignature } from "../system/file-signature.ts";
import { getUserDirectories } from "../system/user-directories.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { getDistDirectory } from "./dist-directory.ts";

/** Returns undefined if the cache directory cannot be created, or if another user can access it. */
export function openCacheLocation(): CacheLocation | undefined {
  const userDirectories = getUserDirectories();
  const directory = join(userDirectories.state, AUDIT_CACHE_DIRECTORY);
  if (!ensurePrivateDirectory(directory)) return undefined;
  // These are the inputs that `recordInputs` cannot see, because they are read once per process or by native code.
  const codeFiles = [
    join(getDistDirectory(), "cg-main.cjs"),
    runIgnoringErrors(() => require.resolve("@pydantic/genai-prices")) ?? "",
  ];
  const fingerprint = JSON.stringify([
    codeFiles.map((file) => [file, getFileSignature(file, { followSymlinks: true })]),
    process.version,
    runIgnoringErrors(() => Temporal.Now.timeZoneId()) ?? process.env.TZ,
    runIgnoringErrors(homedir),
    tmpdir(),
    userDirectories,
  ]);
  return { directory, fingerprint };
}

/** Starts the executable on a worker thread, where it shares the V8 code cache of `cg audit`. */
export function createAuditWorker(settings: BatchSettings): Worker {
  return new Worker(join(getDistDirectory(), "cg.cjs"), { argv: ["audit"], workerData: settings });
}
