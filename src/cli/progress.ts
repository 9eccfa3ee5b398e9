import { statSync } from "node:fs";
import { clearLine, cursorTo } from "node:readline";
import { setReadProgressListener } from "../transcripts/read-progress.ts";
import { formatCount } from "../util/format.ts";
import { runIgnoringErrors } from "../util/try.ts";

/** Work that ends within this time shows no progress bar. */
const INITIAL_DELAY_MS = 300;
const UPDATE_INTERVAL_MS = 100;
const BAR_WIDTH = 24;

let isVisible = false;

/**
 * Shows on stderr how much of the transcripts `files` has been read, until `endProgress` is called. It does nothing
 * unless stderr is a terminal.
 * @param activity The first word of the label, such as "Auditing".
 */
export function startProgress(activity: string, files: readonly string[]): void {
  const { stderr } = process;
  if (!stderr.isTTY || process.env.TERM === "dumb") return;
  const reads = new Map(files.map((file) => [file, { offset: 0, size: getFileSize(file) }]));
  const totalBytes = reads.values().reduce((sum, { size }) => sum + size, 0);
  const label = `${activity} ${formatCount(files.length, "file")}`;
  const startTime = performance.now();
  let nextUpdateTime = startTime + INITIAL_DELAY_MS;
  let readBytes = 0;
  setReadProgressListener((file, offset) => {
    const read = reads.get(file);
    if (!read) return;
    // A fork reads its parent again, and the offset in a compressed file exceeds the size of that file.
    const byteCount = Math.max(0, Math.min(offset, read.size) - read.offset);
    read.offset += byteCount;
    readBytes += byteCount;
    const time = performance.now();
    if (time < nextUpdateTime || readBytes === 0) return;
    nextUpdateTime = time + UPDATE_INTERVAL_MS;
    const line = formatProgress(label, readBytes / totalBytes, time - startTime);
    cursorTo(stderr, 0);
    stderr.write(line.slice(0, (stderr.columns || 80) - 1));
    clearLine(stderr, 1);
    isVisible = true;
  });
}

export function endProgress(): void {
  setReadProgressListener(undefined);
  eraseProgress();
}

/** Makes room for a message. The next update draws the progress bar again. */
export function eraseProgress(): void {
  if (!isVisible) return;
  cursorTo(process.stderr, 0);
  clearLine(process.stderr, 0);
  isVisible = false;
}

function getFileSize(file: string): number {
  return runIgnoringErrors(() => statSync(file).size) ?? 0;
}

function formatProgress(label: string, fraction: number, elapsedMs: number): string {
  const bar = "█".repeat(Math.floor(fraction * BAR_WIDTH)).padEnd(BAR_WIDTH, "░");
  const remainingSeconds = Math.ceil((elapsedMs / fraction - elapsedMs) / 1000);
  // The first second is mostly compilation, so it gives no usable estimate.
  const estimate = elapsedMs > 1000 && remainingSeconds > 0 ? `, ${remainingSeconds} s left` : "";
  return `${label} ${bar} ${Math.floor(fraction * 100)}%${estimate}`;
}
