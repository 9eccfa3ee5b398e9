/**
 * Processes the entries that hooks wrote: removes duplicates, sums the metric totals, assigns span IDs and enqueues the
 * spans.
 */
import type { Sampler } from "@opentelemetry/sdk-trace";
import { type MetricTotals, mergeTotals, SERIES_RETENTION_DAYS } from "../../src/telemetry/metrics.ts";
import { MAX_SPANS_PER_REQUEST } from "../otlp/http-client.ts";
import { assignSpanIds, type IdentifiedSpan, type RecordedSpan } from "../otlp/recorded-spans.ts";
import { createSampler, isTraceSampled, parseRemoteParent } from "../otlp/sampling.ts";
import { DAY_MS, getSessionFileName, type SessionRecord, type SpoolStore } from "./spool-store.ts";
import type { SpoolEntry } from "./writer.ts";

const MAX_RECENT_KEY_COUNT = 1000;
const MAX_REMOTE_PARENT_COUNT = 1000;

/**
 * Moves the entries in `new/` to the queue. It can be rerun after a crash without duplicating a span, because it writes
 * the spans first, then the session's `recentKeys`, and deletes the entries last.
 */
export function ingestNewEntries(store: SpoolStore, now: number): void {
  const entriesBySession = new Map<string, { name: string; entry: SpoolEntry }[]>();
  for (const name of store.listFiles("new")) {
    const entry = store.readRecord<SpoolEntry>(`new/${name}`);
    if (!entry) store.removeFile(`new/${name}`);
    else entriesBySession.getOrInsert(entry.sessionId, []).push({ name, entry });
  }

  for (const [sessionId, entries] of entriesBySession) {
    const fileName = getSessionFileName(sessionId);
    const savedSession = store.readRecord<SessionRecord>(`sessions/${fileName}`);
    if (!savedSession) store.removeExpiredFiles(now);
    const session = savedSession ?? {
      id: sessionId,
      service: {},
      recentKeys: [],
      settledTurn: 0,
      parents: {},
      totals: {},
      since: now,
    };
    resetExpiredSeries(session, now);

    const keys = new Set(session.recentKeys);
    const newTotals: MetricTotals = {};
    let newKeyCount = 0;
    for (const { name, entry } of entries) {
      const spans: IdentifiedSpan[] = [];
      const sampler = createSampler(entry.sampler);
      newKeyCount += entry.items.length;
      for (const { key, span, counts } of entry.items) {
        if (keys.has(key)) continue;
        keys.add(key);
        mergeTotals(newTotals, counts);
        const sampledSpan = span && assignSpanToTrace(span, entry, session, sampler);
        if (sampledSpan) spans.push(sampledSpan);
      }
      session.service = entry.service;
      for (let startIndex = 0; startIndex < spans.length; startIndex += MAX_SPANS_PER_REQUEST) {
        const batch = { service: entry.service, spans: spans.slice(startIndex, startIndex + MAX_SPANS_PER_REQUEST) };
        store.enqueueBatch(`${name.replace(".json", "")}-${startIndex}`, batch);
      }
    }
    mergeTotals(session.totals, newTotals);
    session.recentKeys = [...keys].slice(-Math.max(MAX_RECENT_KEY_COUNT, newKeyCount));
    store.writeRecord(`changed/${fileName}`, {});
    store.writeRecord(`sessions/${fileName}`, session);
    store.updateSummary((summary) => mergeTotals(summary.totals, newTotals));
    for (const { name } of entries) store.removeFile(`new/${name}`);
  }
  if (entriesBySession.size > 0) store.evictOldestBatches();
}

/**
 * Subtracts the delivered totals if they were delivered at least `SERIES_RETENTION_DAYS` ago. Dashboard queries search
 * only that range for the previous value of a series, and would count older totals twice.
 */
function resetExpiredSeries(session: SessionRecord, now: number): void {
  const { delivered } = session;
  if (!delivered || now - delivered.time < SERIES_RETENTION_DAYS * DAY_MS) return;
  session.totals = getUndeliveredTotals(session);
  session.since = delivered.time;
  session.delivered = undefined;
}

export function getUndeliveredTotals({ totals, delivered }: SessionRecord): MetricTotals {
  const deltas = Object.entries(totals).map(([series, value]) => [series, value - (delivered?.totals[series] ?? 0)]);
  return Object.fromEntries(deltas.filter(([, delta]) => delta !== 0));
}

/**
 * Assigns the IDs of `span` and updates `session`. The first span of a turn determines the turn's trace ID, because not
 * every hook receives `TRACEPARENT`. Returns undefined if `sampler` does not select that trace.
 */
function assignSpanToTrace(
  span: RecordedSpan,
  entry: SpoolEntry,
  session: SessionRecord,
  sampler: Sampler,
): IdentifiedSpan | undefined {
  if (span.turn > session.settledTurn) {
    session.settledTurn = span.turn;
    const parent = span.turn === entry.turn && parseRemoteParent(entry);
    if (parent) session.parents[span.turn] = parent;
    delete session.parents[span.turn - MAX_REMOTE_PARENT_COUNT];
  }
  const identifiedSpan = assignSpanIds(span, `hooks ${session.id}`, session.parents);
  if (!isTraceSampled(sampler, identifiedSpan.traceId, session.parents[span.turn])) return undefined;
  const [coveredStartTime, coveredEndTime] = session.covered ?? [span.startTime, span.time];
  session.covered = [Math.min(coveredStartTime, span.startTime), Math.max(coveredEndTime, span.time)];
  return identifiedSpan;
}
