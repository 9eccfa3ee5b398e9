/**
 * Stores the results of each group in one file. The file name identifies the first transcript and the options, and the
 * content is a CRC-32 followed by a V8-serialized `StoredEntry`.
 */
import { existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { deserialize, serialize } from "node:v8";
import { crc32 } from "node:zlib";
import type { RecordedInput } from "../../system/input-recorder.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { BatchSettings, CacheLocation, FileResult } from "./batch-data.ts";

export interface CacheEntry {
  results: FileResult[];
  inputs: RecordedInput[];
  /** Each subagent that was looked up among the files of the run, and the file that was found. */
  agentFiles: Map<string, string | undefined>;
}

interface StoredEntry extends CacheEntry {
  version: typeof FORMAT_VERSION;
  fingerprint: string;
  absolutePaths: string[];
}

const FORMAT_VERSION = 1;
const CHECKSUM_LENGTH = 4;
const MAX_CACHE_BYTES = 256 * 2 ** 20;

export class ResultCache {
  readonly #location: CacheLocation;
  readonly #optionsJson: string;

  constructor(location: CacheLocation, { files, harness, project, timeline }: BatchSettings) {
    this.#location = location;
    this.#optionsJson = JSON.stringify([files.length > 1, harness, project, timeline]);
  }

  /** Returns the entries of this build whose first transcript is one of `files`. Their inputs can have changed. */
  readEntries(files: readonly string[]): CacheEntry[] {
    const { directory, fingerprint } = this.#location;
    const storedNames = new Set(listNames(directory));
    return files.flatMap((file) => {
      const name = this.#getEntryName(file);
      const entry = storedNames.has(name) ? readStoredEntry(join(directory, name)) : undefined;
      return entry?.fingerprint === fingerprint ? entry : [];
    });
  }

  /** Errors are ignored, because the cache is optional. */
  writeEntry(entry: CacheEntry): void {
    const { directory, fingerprint } = this.#location;
    const files = entry.results.map(({ file }) => file);
    const path = join(directory, this.#getEntryName(files[0] ?? ""));
    // Threads of one process write different entries, so the process id makes the name unique.
    const temporaryPath = `${path}.${process.pid}`;
    const absolutePaths = files.map((file) => resolve(file));
    try {
      const payload = serialize({
        ...entry,
        version: FORMAT_VERSION,
        fingerprint,
        absolutePaths,
      } satisfies StoredEntry);
      const checksum = Buffer.alloc(CHECKSUM_LENGTH);
      checksum.writeUInt32BE(crc32(payload));
      writeFileSync(temporaryPath, Buffer.concat([checksum, payload]), { mode: 0o600 });
      renameSync(temporaryPath, path);
    } catch {
      removeFile(temporaryPath);
    }
  }

  /** Deletes the entries of transcripts that are no longer in the directories of `files`, without reading any entry. */
  removeOrphanedEntries(files: readonly string[]): void {
    const directories = [...new Set(files.map((file) => resolve(dirname(file))))];
    const directoriesByHash = new Map(directories.map((directory) => [hashToHex64(directory), directory]));
    const nameHashesByDirectory = new Map<string, Set<string>>();
    const listNameHashes = (directory: string): Set<string> => new Set(listNames(directory).map(hashToHex64));
    for (const name of listNames(this.#location.directory)) {
      const [directoryHash = "", nameHash = ""] = name.split("-");
      const directory = directoriesByHash.get(directoryHash);
      if (directory && !nameHashesByDirectory.getOrInsertComputed(directory, listNameHashes).has(nameHash))
        removeFile(join(this.#location.directory, name));
    }
  }

  #getEntryName(file: string): string {
    // A result contains the path as it was given.
    return [resolve(dirname(file)), basename(file), this.#optionsJson + file].map(hashToHex64).join("-");
  }
}

/** Deletes the oldest files in the cache `directory` until the rest take at most `maxByteCount` bytes. */
export function limitCacheSize(directory: string, maxByteCount: number = MAX_CACHE_BYTES): void {
  let byteCount = 0;
  for (const { path, size } of listCacheFiles(directory).sort((a, b) => b.mtimeMs - a.mtimeMs)) {
    byteCount += size;
    if (byteCount > maxByteCount) removeFile(path);
  }
}

/** Deletes the entries in `directory` that were written before `cutoffTime`, are damaged, or have a deleted transcript. */
export function removeExpiredEntries(directory: string, cutoffTime: number): void {
  for (const { path, mtimeMs } of listCacheFiles(directory)) {
    if (mtimeMs < cutoffTime || !readStoredEntry(path)?.absolutePaths.every((file) => existsSync(file)))
      removeFile(path);
  }
}

function readStoredEntry(path: string): StoredEntry | undefined {
  return runIgnoringErrors(() => {
    const bytes = readFileSync(path);
    const payload = bytes.subarray(CHECKSUM_LENGTH);
    const entry: StoredEntry | undefined = bytes.readUInt32BE() === crc32(payload) ? deserialize(payload) : undefined;
    return entry?.version === FORMAT_VERSION ? entry : undefined;
  });
}

function listCacheFiles(directory: string): { path: string; size: number; mtimeMs: number }[] {
  return listNames(directory).flatMap((name) => {
    const path = join(directory, name);
    const stats = runIgnoringErrors(() => statSync(path));
    return stats ? { path, size: stats.size, mtimeMs: stats.mtimeMs } : [];
  });
}

const listNames = (directory: string): string[] => runIgnoringErrors(() => readdirSync(directory)) ?? [];
const removeFile = (path: string): void => runIgnoringErrors(() => rmSync(path, { force: true, recursive: true }));
