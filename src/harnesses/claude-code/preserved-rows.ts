import type { CompactionEvent } from "../../events.ts";
import { type JsonObject, toJsonObject, toStringArray } from "../../util/json-fields.ts";

/** The context content of one row. It is cached because a compaction references preserved rows by `uuid` only. */
export interface RecentRow {
  uuid: string;
  text?: string;
  results?: string[];
  startsTurn?: true;
  /** Whether a turn that continues from this row is a rewind. */
  isRewindTarget?: true;
}

export function findPreservedContent(
  metadata: JsonObject,
  recentRows: readonly RecentRow[],
): Pick<CompactionEvent, "retained" | "retainedCalls"> {
  const uuids = new Set(toStringArray(toJsonObject(metadata.preservedMessages).uuids));
  let rows = recentRows.filter((row) => uuids.has(row.uuid));
  if (uuids.size === 0) {
    const { headUuid, tailUuid } = toJsonObject(metadata.preservedSegment);
    const headIndex = recentRows.findIndex((row) => row.uuid === headUuid);
    const tailIndex = recentRows.findIndex((row) => row.uuid === tailUuid);
    if (headIndex >= 0) rows = recentRows.slice(headIndex, tailIndex < 0 ? undefined : tailIndex + 1);
  }
  return { retained: rows.flatMap((row) => row.text || []), retainedCalls: rows.flatMap((row) => row.results ?? []) };
}
