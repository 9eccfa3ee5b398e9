/** The consumer side of the spool. It runs in a background process or a command, so it adds no latency to a hook. */
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { ConstraintGuardError } from "../../src/errors.ts";
import type { Destination } from "../destination.ts";
import { createReadableSpan, createResource, createResourceMetrics } from "../otlp/encode.ts";
import { ExportError, MAX_SPANS_PER_REQUEST, probeCollector, sendMetrics, sendSpans } from "../otlp/http-client.ts";
import type { ExportSettings } from "../settings.ts";
import { getUndeliveredTotals, ingestNewEntries } from "./ingest.ts";
import { tryAcquireLock } from "./lock.ts";
import { countSpans, type QueuedFile, type SessionRecord, type SpanBatch, SpoolStore } from "./spool-store.ts";
import type { SpoolEntry } from "./writer.ts";

export interface SpoolStatus {
  waiting: number;
  /** The total number of spans that the collector rejected or that were evicted from a full spool. */
  dropped: number;
  error?: string;
}

/** Longer than `STALE_LOCK_TIMEOUT_MS`, so that the lock of a killed process expires during the wait. */
const LOCK_TIMEOUT_MS = 7000;

export function getSpoolStatus(settings: ExportSettings): SpoolStatus {
  const store = SpoolStore.createFromSettings(settings);
  const newItems = store.listFiles("new").flatMap((name) => store.readRecord<SpoolEntry>(`new/${name}`)?.items ?? []);
  const { dropped, error } = store.readSummary();
  return { waiting: countSpans(store.listQueuedFiles()) + newItems.filter(({ span }) => span).length, dropped, error };
}

/**
 * Exports the spooled spans and metrics to the collector in `settings`. It is safe to call from concurrent processes,
 * and never rejects.
 */
export async function flushSpool(settings: ExportSettings): Promise<SpoolStatus & { sent: number }> {
  const store = SpoolStore.createFromSettings(settings);
  const progress = { sent: 0 };
  let error: string | undefined;
  try {
    if (existsSync(store.directory)) await flushWithLock(store, settings, progress);
  } catch (cause) {
    error = formatFlushError(cause);
  }
  try {
    return { ...getSpoolStatus(settings), ...progress, error };
  } catch (cause) {
    return { waiting: 0, dropped: 0, ...progress, error: formatFlushError(cause) };
  }
}

/**
 * Returns the message to store in the spool summary. The message of a system error is omitted, because it contains a
 * path.
 */
function formatFlushError(error: unknown): string {
  if (error instanceof ExportError) return error.message;
  if (error instanceof ConstraintGuardError)
    return "cannot read the certificate or key file in an OTEL_EXPORTER_OTLP_* variable";
  return `cannot use the spool (${(error as NodeJS.ErrnoException).code ?? (error as Error).name})`;
}

async function flushWithLock(store: SpoolStore, settings: ExportSettings, progress: { sent: number }): Promise<void> {
  const deadline = Date.now() + LOCK_TIMEOUT_MS;
  let releaseLock = await tryAcquireLock(store.directory);
  while (!releaseLock) {
    await sleep(100);
    if (isSpoolEmpty(store) || Date.now() > deadline) return;
    releaseLock = await tryAcquireLock(store.directory);
  }
  try {
    do await flushPendingData(store, settings, progress);
    while (store.listFiles("new").length > 0);
    if (store.readSummary().error) recordLastError(store, undefined);
  } catch (error) {
    recordLastError(store, formatFlushError(error));
    ingestNewEntries(store, Date.now());
    throw error;
  } finally {
    await releaseLock();
  }
}

function isSpoolEmpty(store: SpoolStore): boolean {
  return (["new", "waiting", "changed"] as const).every((subdirectory) => store.listFiles(subdirectory).length === 0);
}

function recordLastError(store: SpoolStore, error: string | undefined): void {
  store.updateSummary((summary) => {
    summary.error = error;
  });
}

async function flushPendingData(
  store: SpoolStore,
  settings: ExportSettings,
  progress: { sent: number },
): Promise<void> {
  ingestNewEntries(store, Date.now());
  const { traces } = settings;
  try {
    if (traces)
      for (const files of groupFilesByRequest(store.listQueuedFiles()))
        progress.sent += await sendQueuedSpans(store, files, traces);
  } catch (error) {
    // These failures show that the collector is reachable, so it may still accept metrics.
    if (error instanceof ExportError && (error.failure === "rejected" || error.failure === "misconfigured"))
      await sendChangedTotals(store, settings);
    throw error;
  }
  await sendChangedTotals(store, settings);
}

function* groupFilesByRequest(queuedFiles: QueuedFile[]): Generator<QueuedFile[]> {
  let files: QueuedFile[] = [];
  for (const file of queuedFiles) {
    if (files.length > 0 && countSpans(files) + file.spanCount > MAX_SPANS_PER_REQUEST) {
      yield files;
      files = [];
    }
    files.push(file);
  }
  if (files.length > 0) yield files;
}

/**
 * After a request with no response, rejects until the collector responds to an empty request in time. A collector that
 * is only slow would otherwise store the same spans at each attempt.
 */
async function assertCollectorResponds(store: SpoolStore, traces: Destination): Promise<void> {
  if (!store.readSummary().unconfirmed) return;
  await probeCollector(traces).catch((error: unknown) => {
    if (!(error instanceof ExportError && error.failure === "rejected")) throw error;
  });
  store.updateSummary((summary) => {
    summary.unconfirmed = undefined;
  });
}

/** Sends the spans in `files` in one request, and resolves to the number that the collector accepted. */
async function sendQueuedSpans(store: SpoolStore, files: QueuedFile[], traces: Destination): Promise<number> {
  const resources = new Map<string, ReturnType<typeof createResource>>();
  const spans = files.flatMap(({ name }) => {
    const { service = {}, spans: queuedSpans = [] } = store.readRecord<SpanBatch>(name) ?? {};
    const resource = resources.getOrInsertComputed(JSON.stringify(service), () => createResource(service));
    return queuedSpans.map((span) => createReadableSpan(span, resource));
  });
  await assertCollectorResponds(store, traces);
  try {
    const acceptedCount = spans.length - (await sendSpans(spans, traces)).rejectedCount;
    store.dequeueFiles(files, countSpans(files) - acceptedCount);
    return acceptedCount;
  } catch (error) {
    const failure = error instanceof ExportError ? error.failure : undefined;
    if (failure === "rejected") store.dequeueFiles(files, countSpans(files));
    if (failure === "unconfirmed") {
      store.updateSummary((summary) => {
        summary.unconfirmed = true;
      });
    }
    throw error;
  }
}

async function sendChangedTotals(
  store: SpoolStore,
  { metrics, deltaTemporality: delta }: ExportSettings,
): Promise<void> {
  for (const fileName of store.listFiles("changed")) {
    const session = store.readRecord<SessionRecord>(`sessions/${fileName}`);
    if (session && metrics) {
      const until = Date.now();
      const since = (delta && session.delivered?.time) || session.since;
      const resource = createResource(session.service, session.id);
      try {
        const totals = delta ? getUndeliveredTotals(session) : session.totals;
        await sendMetrics(createResourceMetrics(totals, resource, { since, until, delta }), metrics);
        store.writeRecord(`sessions/${fileName}`, { ...session, delivered: { totals: session.totals, time: until } });
      } catch (error) {
        // The client records a rejection for `cg status`, and the next export includes the undelivered totals.
        if (!(error instanceof ExportError)) throw error;
        if (
          error.failure !== "rejected" &&
          (error.failure !== "misconfigured" || error.status === 401 || error.status === 403)
        )
          return;
      }
    }
    store.removeFile(`changed/${fileName}`);
  }
}
