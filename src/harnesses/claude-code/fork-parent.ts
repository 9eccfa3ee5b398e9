/** Finds the parent of a fork of a compacted session. Such a fork copies only the rows from the last compaction on. */
import { statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readDirectoryEntries } from "../../system/directory-entries.ts";
import { openFileSource } from "../../transcripts/byte-source.ts";
import { RecordScanner } from "../../transcripts/record-scanner.ts";
import type { TranscriptPrefix } from "../../transcripts/transcript-format.ts";
import { type JsonObject, parseTimestamp, toJsonObject } from "../../util/json-fields.ts";
import { runIgnoringErrors } from "../../util/try.ts";

/** Allows for file systems that round modification times. */
const MTIME_TOLERANCE_MS = 2000;

/**
 * Returns the part of the parent session that precedes `boundary`, the `compact_boundary` row at the start of `file`. A
 * headless fork does not name its parent, so the directory is searched for the file that has messages before that row.
 */
export function findForkParent(boundary: JsonObject, file: string): TranscriptPrefix | undefined {
  const { uuid } = boundary;
  const time = parseTimestamp(boundary.timestamp);
  if (typeof uuid !== "string" || time === undefined) return undefined;
  const namedParent = `${toJsonObject(boundary.forkedFrom).sessionId}.jsonl`;
  const names = readDirectoryEntries(dirname(file))
    .filter((entry) => entry.isFile() && entry.name.endsWith(".jsonl") && entry.name !== basename(file))
    .map(({ name }) => name);
  for (const name of names.includes(namedParent) ? [namedParent, ...names] : names) {
    const candidate = join(dirname(file), name);
    const byteLength = runIgnoringErrors(() =>
      statSync(candidate).mtimeMs < time - MTIME_TOLERANCE_MS ? undefined : findRowOffset(candidate, uuid, time),
    );
    if (byteLength) return { file: candidate, byteLength };
  }
  return undefined;
}

/** Returns the offset of the row `uuid` in `file`, if the first row of `file` is another one that predates `time`. */
function findRowOffset(file: string, uuid: string, time: number): number | undefined {
  let hasEarlierRow = false;
  let isDone = false;
  let offset: number | undefined;
  using source = openFileSource(file);
  const scanner: RecordScanner = new RecordScanner(
    source,
    {
      canSkipRecord: (text, start, end) => isDone || (hasEarlierRow && !text.slice(start, end).includes(uuid)),
      readRecord(row) {
        if (isDone || row.uuid === undefined) return;
        if (!hasEarlierRow) {
          hasEarlierRow = true;
          isDone = row.uuid === uuid || (parseTimestamp(row.timestamp) ?? 0) > time;
        } else if (row.uuid === uuid) {
          offset = scanner.recordOffset;
          isDone = true;
        }
      },
    },
    () => {},
  );
  while (!isDone && scanner.scanChunk());
  return offset;
}
