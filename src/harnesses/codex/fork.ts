/**
 * Detects the records that a fork or subagent copied from its parent. They provide context but are not counted as
 * usage.
 */
import { dirname, join, resolve } from "node:path";
import { readDirectoryEntries } from "../../system/directory-entries.ts";
import type { TranscriptPrefix } from "../../transcripts/transcript-format.ts";
import {
  type JsonObject,
  parseTimestamp,
  toJsonObject,
  toOptionalCount,
  toOptionalString,
} from "../../util/json-fields.ts";

export interface ReplayState {
  /** The ordinal of the first record that is not a copy, if Codex recorded it. */
  ordinal?: number;
  /** The time at which the fork was created. */
  created: number;
  /** The time at which the latest copied record was written. */
  written: number;
  /** Whether the turn that is being copied is known to predate the fork. */
  olderTurn?: boolean;
}

/**
 * Copied records are written consecutively with new timestamps. If turns have no start time, an interval of
 * `REPLAY_GAP_MS` between two records marks the end of the copied records.
 */
const REPLAY_GAP_MS = 1000;
const DAY_MS = 86_400_000;
const MAX_DAY_COUNT = 1000;
/** Captures the thread id and, in a file that a revert created, the segment id. */
const SEGMENT_FILE_NAME = /-([\da-f-]{36})(?:_([\da-f-]{36}))?\.jsonl$/;

export function startReplay(meta: JsonObject, record: JsonObject): ReplayState {
  const now = parseTimestamp(record.timestamp) ?? 0;
  const created = parseUuidTimestamp(meta.id) ?? parseTimestamp(meta.timestamp) ?? now;
  return { ordinal: toOptionalCount(meta.subagent_history_start_ordinal), created, written: now };
}

export function isReplayedRecord(replay: ReplayState, record: JsonObject, payload: JsonObject): boolean {
  const now = parseTimestamp(record.timestamp) ?? replay.written;
  const ordinal = toOptionalCount(record.ordinal);
  if (replay.ordinal !== undefined && ordinal !== undefined) return ordinal < replay.ordinal;
  if (record.type === "session_meta") return true;
  if (record.type === "turn_context" || payload.type === "task_started") {
    const turnStartTime = parseUuidTimestamp(payload.turn_id);
    if (turnStartTime !== undefined && turnStartTime >= replay.created) return false;
    const seconds = toOptionalCount(payload.started_at);
    const isOlderTurn =
      turnStartTime !== undefined || (seconds !== undefined && (seconds + 1) * 1000 <= replay.created);
    if (isOlderTurn || payload.type === "task_started") replay.olderTurn = isOlderTurn;
  }
  if (!replay.olderTurn && now - replay.written >= REPLAY_GAP_MS) return false;
  if (payload.type === "task_complete" || payload.type === "turn_aborted") replay.olderTurn = false;
  replay.written = Math.max(replay.written, now);
  return true;
}

/**
 * Returns the parent transcript that `meta.history_base` references. Newer forks use it instead of copying records. The
 * parent is in the directory of `file` or in the directory for its creation date.
 */
export function findBaseTranscript(meta: JsonObject, file: string): TranscriptPrefix | undefined {
  const { thread_id: id, end_byte_offset: end } = toJsonObject(meta.history_base);
  const byteLength = toOptionalCount(end);
  const created = parseUuidTimestamp(id);
  if (created === undefined || byteLength === undefined) return undefined;
  const parent = listSessionFiles(file, created, created).find((path) => path.endsWith(`${id}.jsonl`));
  return parent ? { file: parent, byteLength } : undefined;
}

/** Returns the earlier files of the thread in `file`, oldest first. A revert continues a thread in a new file. */
export function findEarlierSegments(file: string): string[] {
  const [, threadId, segmentId] = SEGMENT_FILE_NAME.exec(file) ?? [];
  const [threadTime, segmentTime] = [parseUuidTimestamp(threadId), parseUuidTimestamp(segmentId)];
  if (segmentId === undefined || threadTime === undefined || segmentTime === undefined) return [];
  const pathsBySegmentId = new Map<string, string>();
  for (const path of listSessionFiles(file, threadTime, segmentTime)) {
    const [, pathThreadId, pathSegmentId = ""] = SEGMENT_FILE_NAME.exec(path) ?? [];
    if (pathThreadId === threadId && pathSegmentId < segmentId) pathsBySegmentId.set(pathSegmentId, path);
  }
  return [...pathsBySegmentId].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => path);
}

/** Lists the files in the directory of `file` and in the directories for the dates from `startTime` to `endTime`. */
function listSessionFiles(file: string, startTime: number, endTime: number): string[] {
  const directories = new Set([dirname(file)]);
  if (/\d{4}[\\/]\d\d[\\/]\d\d$/.test(dirname(resolve(file)))) {
    // Directory names use the local date, so the days before and after the UTC dates are also searched.
    for (let time = startTime - DAY_MS; time < endTime + 2 * DAY_MS && directories.size < MAX_DAY_COUNT; time += DAY_MS)
      directories.add(join(dirname(file), "../../..", ...new Date(time).toISOString().slice(0, 10).split("-")));
  }
  return [...directories].flatMap((directory) =>
    readDirectoryEntries(directory).flatMap((entry) => (entry.isFile() ? join(directory, entry.name) : [])),
  );
}

/** Returns the creation time in the first 48 bits of `id`, or undefined if `id` is not a version 7 UUID. */
function parseUuidTimestamp(id: unknown): number | undefined {
  const match = /^([\da-f]{8})-([\da-f]{4})-7/.exec(toOptionalString(id) ?? "");
  return match ? Number.parseInt(`${match[1]}${match[2]}`, 16) : undefined;
}
