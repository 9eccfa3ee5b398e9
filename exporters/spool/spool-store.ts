/**
 * The files of one spool. Hooks write to `new/` without locking. All other writes require the spool's lock.
 * - `new/`: entries written by hooks.
 * - `waiting/`: batches of spans with assigned IDs that the collector has not accepted yet.
 * - `sessions/`: the metric totals and recent span keys of each session.
 * - `changed/`: one marker file for each session whose totals have not been exported.
 */
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writeFileAtomic } from "../../src/system/files.ts";
import { type MetricTotals, mergeTotals } from "../../src/telemetry/metrics.ts";
import { computeHash, type IdentifiedSpan, type RemoteParent } from "../otlp/recorded-spans.ts";
import type { ExportSettings, Service } from "../settings.ts";
import { getSpoolDirectory, getSpoolRoot, SPOOL_VERSION } from "./writer.ts";

export interface SpanBatch {
  service: Service;
  spans: IdentifiedSpan[];
}

export interface SessionRecord {
  id: string;
  service: Service;
  recentKeys: string[];
  /** The last turn for which it has been decided whether its spans use the trace ID of the harness. */
  settledTurn: number;
  parents: Record<number, RemoteParent>;
  /** The time range from the first span to the last. `cg otel trace` skips the turns that overlap it. */
  covered?: [number, number];
  totals: MetricTotals;
  since: number;
  delivered?: { totals: MetricTotals; time: number };
}

export interface SpoolSummary {
  /** The metric totals of all sessions, which `cg otel serve` exposes. */
  totals: MetricTotals;
  /** The total number of spans that the collector rejected or that were evicted from a full spool. */
  dropped: number;
  /** The error message of the last flush, if it failed. */
  error?: string;
  /** True if the last request with spans got no response, so that the collector may have stored them. */
  unconfirmed?: boolean;
}

export interface QueuedFile {
  name: string;
  spanCount: number;
  byteCount: number;
}

const MAX_QUEUE_BYTES = 32 * 1024 * 1024;
const MAX_QUEUED_FILE_COUNT = 20_000;
export const DAY_MS = 86_400_000;
const SESSION_RETENTION_DAYS = 90;

export class SpoolStore {
  readonly directory: string;

  constructor(directory: string) {
    this.directory = directory;
  }

  static createFromSettings(settings: ExportSettings): SpoolStore {
    return new SpoolStore(getSpoolDirectory(settings));
  }

  /**
   * Returns the JSON file names in `subdirectory`, oldest first. Incomplete files have a `.tmp` extension and are
   * excluded.
   */
  listFiles(subdirectory: "new" | "waiting" | "changed"): string[] {
    return this.#readFileNames(subdirectory).filter((name) => name.endsWith(".json"));
  }

  /**
   * Parses the file at `path`. Returns undefined if it is missing, is truncated, or has a `version` other than
   * `SPOOL_VERSION`.
   */
  readRecord<Value>(path: string): Value | undefined {
    try {
      const value = JSON.parse(readFileSync(join(this.directory, path), "utf8"));
      return value?.version === SPOOL_VERSION ? value : undefined;
    } catch (error) {
      if (error instanceof SyntaxError || (error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
      throw error;
    }
  }

  writeRecord(path: string, value: object): void {
    writeFileAtomic(join(this.directory, path), JSON.stringify({ version: SPOOL_VERSION, ...value }), 0o600);
  }

  removeFile(path: string): void {
    rmSync(join(this.directory, path), { force: true });
  }

  readSummary(): SpoolSummary {
    return this.readRecord("summary.json") ?? { totals: {}, dropped: 0 };
  }

  updateSummary(mutateSummary: (summary: SpoolSummary) => void): void {
    const summary = this.readSummary();
    mutateSummary(summary);
    this.writeRecord("summary.json", summary);
  }

  /**
   * Writes `batch` to `waiting/`. The file name contains the span and byte counts, so that the size limit is enforced
   * without reading files.
   */
  enqueueBatch(name: string, batch: SpanBatch): void {
    this.writeRecord(`waiting/${name}_${batch.spans.length}_${Buffer.byteLength(JSON.stringify(batch))}.json`, batch);
  }

  listQueuedFiles(): QueuedFile[] {
    return this.listFiles("waiting").map((name) => {
      const [, spanCount, byteCount] = name.split(/[_.]/);
      return { name: `waiting/${name}`, spanCount: Number(spanCount) || 0, byteCount: Number(byteCount) || 0 };
    });
  }

  /** Drops the oldest batches until the queue is within `MAX_QUEUE_BYTES` and `MAX_QUEUED_FILE_COUNT`. */
  evictOldestBatches(): void {
    let totalBytes = 0;
    const evictedFiles = this.listQueuedFiles()
      .reverse()
      .filter((file, index) => {
        totalBytes += file.byteCount;
        return totalBytes > MAX_QUEUE_BYTES || index >= MAX_QUEUED_FILE_COUNT;
      });
    this.dequeueFiles(evictedFiles, countSpans(evictedFiles));
  }

  dequeueFiles(files: QueuedFile[], droppedSpanCount: number): void {
    for (const { name } of files) this.removeFile(name);
    if (droppedSpanCount === 0) return;
    this.updateSummary((summary) => {
      summary.dropped += droppedSpanCount;
    });
  }

  /** Deletes session records older than `SESSION_RETENTION_DAYS`, and temporary files older than one day. */
  removeExpiredFiles(now: number): void {
    for (const subdirectory of ["new", "waiting", "sessions", "changed"]) {
      for (const name of this.#readFileNames(subdirectory)) {
        const retentionDays = name.endsWith(".tmp")
          ? 1
          : subdirectory === "sessions"
            ? SESSION_RETENTION_DAYS
            : undefined;
        const stats = retentionDays && statSync(join(this.directory, subdirectory, name), { throwIfNoEntry: false });
        if (stats && now - stats.mtimeMs > retentionDays * DAY_MS) this.removeFile(`${subdirectory}/${name}`);
      }
    }
  }

  #readFileNames(subdirectory: string): string[] {
    const directory = join(this.directory, subdirectory);
    return existsSync(directory) ? readdirSync(directory).sort() : [];
  }
}

export function countSpans(files: readonly QueuedFile[]): number {
  return files.reduce((sum, file) => sum + file.spanCount, 0);
}

/** Returns the file name for `sessionId`. It is a hash, so an ID from a hook payload cannot cause path traversal. */
export function getSessionFileName(sessionId: string): string {
  return `${computeHash(sessionId, 24)}.json`;
}

/** Returns the sum of the metric totals of all spools in `stateDirectory`, regardless of their collector. */
export function readHookTotals(stateDirectory: string): MetricTotals {
  const root = getSpoolRoot(stateDirectory);
  const totals: MetricTotals = {};
  for (const entry of existsSync(root) ? readdirSync(root, { withFileTypes: true }) : []) {
    if (entry.isDirectory()) mergeTotals(totals, new SpoolStore(join(root, entry.name)).readSummary().totals);
  }
  return totals;
}
