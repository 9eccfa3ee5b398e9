import { closeSync, fstatSync, openSync, readFileSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { Assessment } from "../../engine/session.ts";
import type { AgentEvent } from "../../events.ts";
import { writeFileAtomic } from "../../system/files.ts";
import { makeDirectory } from "../../system/make-directory.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { maskSecretsDeep } from "../../util/secrets.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { HookIdentity } from "./hook-identity.ts";
import type { StatePatch } from "./hook-session-state.ts";

const JOURNAL_VERSION = 1;

/** One engine event in the journal. The property names are part of the stored format. */
export interface JournalEntry {
  event: AgentEvent;
  assessment?: Assessment;
  /** The hash of the prompt, tool call or tool result, whose text is omitted from `event`. */
  key?: string;
  /** The length of the omitted text of a tool result. */
  length?: number;
  /** True if the event was read from the transcript and not reported by a hook. */
  fromTranscript?: true;
  /** True for a pin that the harness does not write to its transcript. */
  unrecorded?: true;
  /** The path of the subagent's transcript, if `event` is the `turn_end` of a subagent. */
  transcript?: string;
}

/** All changes from one hook invocation. A record is one line and one `write` call, so it is applied atomically. */
export interface JournalRecord {
  entries: JournalEntry[];
  /** The changes to `HookSessionState`. */
  notes: StatePatch;
  hook?: HookIdentity;
  /** The offset up to which the writer had read. A record with the same `hook.key` after it supersedes this one. */
  readOffset?: number;
}

const LINE_FEED = 10;
const READ_CHUNK_BYTES = 1 << 20;
const MAX_CONCURRENT_BYTES = 16 << 20;

export function getSessionsDirectory(stateDirectory: string): string {
  return join(stateDirectory, "sessions");
}

/**
 * Returns the directory for `sessionId`, which is untrusted and is therefore sanitized. The hash suffix keeps distinct
 * ids separate after sanitizing and on case-insensitive file systems.
 */
export function getSessionDirectory(stateDirectory: string, sessionId: string): string {
  const sanitizedId = sessionId.slice(0, 64).replace(/[^\w-]/g, "_");
  return join(getSessionsDirectory(stateDirectory), `${sanitizedId}-${hashToHex64(sessionId)}`);
}

/**
 * Converts a journal entry to an engine event. The omitted text of a tool result is replaced with `key` padded to
 * `length`, which preserves its size and its equality with identical results.
 */
export function toEngineEvent({ event, key = "", length }: JournalEntry): AgentEvent {
  if (event.type !== "tool_result" || length === undefined) return event;
  return { ...event, text: key.padEnd(length).slice(0, length) };
}

/** Reads and writes the files of one session. The journal is append-only, so parallel hooks need no lock. */
export class Journal {
  readonly file: string;
  readonly directory: string;

  constructor(directory: string) {
    this.directory = directory;
    this.file = join(directory, "journal.jsonl");
  }

  /**
   * Calls `onRecord` for each complete record from byte `offset` onward, except concurrent duplicates. Returns the
   * offset for the next read, or undefined if the file is shorter than `offset` because it was truncated or replaced.
   */
  readRecords(offset: number, onRecord: (record: JournalRecord, line: string) => void): number | undefined {
    let descriptor: number;
    try {
      descriptor = openSync(this.file, "r");
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (code === "ENOENT" || code === "ENOTDIR") return offset === 0 ? 0 : undefined;
      throw error;
    }
    try {
      const { size } = fstatSync(descriptor);
      if (size < offset) return undefined;
      let position = offset;
      for (let chunkSize = READ_CHUNK_BYTES; position < size;) {
        const chunk = Buffer.allocUnsafe(Math.min(chunkSize, size - position));
        const bytesRead = readSync(descriptor, chunk, 0, chunk.length, position);
        const lastLineEnd = chunk.subarray(0, bytesRead).lastIndexOf(LINE_FEED) + 1;
        if (lastLineEnd === 0 && bytesRead < chunkSize) break;
        if (lastLineEnd === 0) chunkSize *= 2;
        for (let lineStart = 0; lineStart < lastLineEnd;) {
          const lineEnd = chunk.indexOf(LINE_FEED, lineStart);
          const line = chunk.toString("utf8", lineStart, lineEnd);
          const record = parseVersionedJson<JournalRecord>(line);
          const isValid = Array.isArray(record?.entries) && record.notes;
          if (isValid && !isConcurrentDuplicate(descriptor, record, position + lineStart)) onRecord(record, line);
          lineStart = lineEnd + (chunk[lineEnd + 1] === LINE_FEED ? 2 : 1);
        }
        position += lastLineEnd;
      }
      return position;
    } finally {
      closeSync(descriptor);
    }
  }

  /** Appends `record` and returns its line. The offsets are exact only if no other process appended concurrently. */
  appendRecord(record: JournalRecord): { line: string; startOffset: number; endOffset: number } {
    const line = JSON.stringify({ version: JOURNAL_VERSION, writer: process.pid, ...record });
    // The leading line feed terminates a partial line that a killed process or a full disk may have left.
    const bytes = Buffer.from(`\n${line}\n`);
    makeDirectory(this.directory, 0o700);
    const descriptor = openSync(this.file, "a", 0o600);
    try {
      const bytesWritten = writeSync(descriptor, bytes);
      if (bytesWritten < bytes.length) {
        throw new Error(`the disk is full: wrote ${bytesWritten} of ${bytes.length} bytes`);
      }
      const { size } = fstatSync(descriptor);
      return { line, startOffset: size - bytes.length, endOffset: size };
    } finally {
      closeSync(descriptor);
    }
  }

  /** Reads `fileName` from the session directory. Returns undefined if it is missing, corrupt or of another version. */
  readStateFile<Value>(fileName: string): Value | undefined {
    return parseVersionedJson<Value>(
      runIgnoringErrors(() => readFileSync(join(this.directory, fileName), "utf8")) ?? "",
    );
  }

  /** Writes `value` with its secrets masked. */
  writeStateFile(fileName: string, value: object): void {
    this.writeMaskedStateFile(fileName, maskSecretsDeep(value));
  }

  /** Writes `value` unchanged. It must be derived only from masked input, such as the records of the journal. */
  writeMaskedStateFile(fileName: string, value: object): void {
    writeFileAtomic(join(this.directory, fileName), JSON.stringify({ version: JOURNAL_VERSION, ...value }), 0o600);
  }
}

/**
 * Returns true if a record for the same event was appended between the writer's read and `record`, which starts at
 * `recordOffset`. Every reader reaches the same result, so two hooks that run in parallel need no lock.
 */
function isConcurrentDuplicate(descriptor: number, { hook, readOffset }: JournalRecord, recordOffset: number): boolean {
  // One byte is the line feed that precedes each record.
  if (!hook || readOffset === undefined || !(readOffset >= 0 && recordOffset - readOffset > 1)) return false;
  const bytes = Buffer.alloc(Math.min(recordOffset - readOffset, MAX_CONCURRENT_BYTES));
  readSync(descriptor, bytes, 0, bytes.length, readOffset);
  return bytes.includes(`"hook":{"key":"${hook.key}"`);
}

function parseVersionedJson<Value>(text: string): Value | undefined {
  const value =
    text === "" ? undefined : runIgnoringErrors(() => JSON.parse(text) as (Value & { version?: unknown }) | null);
  return value?.version === JOURNAL_VERSION ? value : undefined;
}
