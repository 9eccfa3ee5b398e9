import { lstatSync, statSync } from "node:fs";
import { runIgnoringErrors } from "../util/try.ts";

const STAT_OPTIONS = { throwIfNoEntry: false };

/**
 * Returns a string that changes when the file at `path` is modified, or "" if the file is missing or inaccessible.
 * File snapshots in the journal store these strings, so the default format must remain stable.
 * @param followSymlinks Whether to describe the target of a symlink, if it exists. The signature then includes the
 * inode number, so that it also changes when the symlink is redirected.
 */
export function getFileSignature(path: string, { followSymlinks = false }: { followSymlinks?: boolean } = {}): string {
  const stats = runIgnoringErrors(
    () => (followSymlinks && statSync(path, STAT_OPTIONS)) || lstatSync(path, STAT_OPTIONS),
  );
  if (!stats) return "";
  const signature = `${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}`;
  return followSymlinks ? `${stats.ino} ${signature}` : signature;
}

/** The kernel updates the clock for file timestamps at intervals of up to 16 ms. */
const TIMESTAMP_RESOLUTION_MS = 20;
/** The resolution on file systems that store whole seconds, such as FAT. */
const COARSE_TIMESTAMP_RESOLUTION_MS = 2000;

/** Returns true if one of a file's `timestamps` is so recent that a further change could leave it the same. */
export function hasRecentTimestamp(...timestamps: number[]): boolean {
  const isCoarse = timestamps.some((time) => time % 1000 === 0);
  const resolutionMs = isCoarse ? COARSE_TIMESTAMP_RESOLUTION_MS : TIMESTAMP_RESOLUTION_MS;
  return timestamps.some((time) => Math.abs(Date.now() - time) <= resolutionMs);
}
