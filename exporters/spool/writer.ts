/**
 * The producer side of the spool. It runs inside hooks, so it writes one small file, takes no lock and imports no
 * OpenTelemetry package.
 */
import { join } from "node:path";
import type { Finding } from "../../src/findings.ts";
import { writeFileAtomic } from "../../src/system/files.ts";
import { addGenAiTotals } from "../../src/telemetry/genai-totals.ts";
import { incrementCounter, type MetricTotals, recordFindingMetrics } from "../../src/telemetry/metrics.ts";
import { maskSecretsDeep } from "../../src/util/secrets.ts";
import { computeHash, createSpanRecorder, type RecordedSpan } from "../otlp/recorded-spans.ts";
import { type ExportSettings, isHookRecordingEnabled, type SamplerSettings, type Service } from "../settings.ts";

export const SPOOL_VERSION = 1;

export interface SpoolSource {
  sessionId: string;
  harness: string;
  /** The number of the current or most recent turn. `traceparent` applies to this turn. */
  turn: number;
  traceparent?: string;
  tracestate?: string;
}

export interface SpoolEntry extends SpoolSource {
  version: number;
  service: Service;
  sampler?: SamplerSettings;
  items: { key: string; span?: RecordedSpan; counts: MetricTotals }[];
}

export function getSpoolRoot(stateDirectory: string): string {
  return join(stateDirectory, "spool");
}

/**
 * Returns the spool directory for the collector URL. Each collector has a separate spool, so a span is sent only to the
 * endpoint that its session configured.
 */
export function getSpoolDirectory({ stateDirectory, traces, metrics }: ExportSettings): string {
  return join(getSpoolRoot(stateDirectory), computeHash(traces?.url ?? metrics?.url ?? "", 16));
}

let sequenceNumber = 0;

/** Returns a file name that sorts chronologically and is unique across processes. */
function createUniqueName(): string {
  return `${Date.now()}-${String(sequenceNumber++).padStart(9, "0")}-${process.pid}`;
}

/**
 * Returns `sessionId`, or its hash if it is not a simple identifier. If a payload has no session ID, hooks use a file
 * path, which is user content.
 */
function getExportedSessionId({ sessionId }: SpoolSource): string {
  return /^[\w.:@-]{1,128}$/.test(sessionId) ? sessionId : computeHash(sessionId, 32);
}

function writeSpoolEntry(items: SpoolEntry["items"], source: SpoolSource, settings: ExportSettings): void {
  if (items.length === 0 || !isHookRecordingEnabled(settings)) return;
  const sessionId = getExportedSessionId(source);
  const { service, sampler } = settings;
  const entry: SpoolEntry = { version: SPOOL_VERSION, ...source, sessionId, service, sampler, items };
  writeFileAtomic(join(getSpoolDirectory(settings), "new", `${createUniqueName()}.json`), JSON.stringify(entry), 0o600);
}

/** Writes `findings` to the spool for `flushSpool` to export. Throws if the write fails. */
export function spoolFindings(findings: readonly Finding[], source: SpoolSource, settings: ExportSettings): void {
  const { harness } = source;
  const context = { ...settings, harness, conversationId: getExportedSessionId(source) };
  const recordSpan = createSpanRecorder(context, false);
  const items = findings.map((finding) => {
    const span = recordSpan(settings.content ? maskSecretsDeep(finding) : finding);
    const counts = addGenAiTotals(finding, context, recordFindingMetrics(finding, harness));
    return { key: span.key, span: settings.traces && span, counts };
  });
  writeSpoolEntry(items, source, settings);
}

/**
 * Increments the `constraintguard.faults` counter. `component` must be a constant, because it is exported as an
 * attribute.
 */
export function spoolInternalError(component: string, source: SpoolSource, settings: ExportSettings): void {
  const counts: MetricTotals = {};
  incrementCounter(counts, source.harness, "constraintguard.faults", 1, component);
  writeSpoolEntry([{ key: createUniqueName(), counts }], source, settings);
}
