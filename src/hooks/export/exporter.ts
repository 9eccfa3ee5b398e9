/** The entry point of the exporter process, which exports the spans of one session until its journal stops growing. */
import { existsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { getRetryTime } from "../../../exporters/otlp/collector-state.ts";
import { resolveExportSettings } from "../../../exporters/settings.ts";
import { flushSpool } from "../../../exporters/spool/flush.ts";
import { tryAcquireLock } from "../../../exporters/spool/lock.ts";
import { spoolFindings, spoolInternalError } from "../../../exporters/spool/writer.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { Journal } from "../state/journal.ts";
import { Recorder } from "./recorder.ts";

/** The maximum expected delay between a hook and the corresponding write to the transcript. */
const TRANSCRIPT_LAG_MS = 700;
/** The delays between export attempts. After the last one the process exits, and a later hook starts a new exporter. */
const RETRY_DELAYS_MS = [1000, 2000, 4000, 8000, 16_000, 32_000];
/** No user waits for this process, so it waits for a slow collector's response instead of sending the spans again. */
const MIN_RESPONSE_TIMEOUT_MS = 120_000;
/** The maximum `Retry-After` delay that the process waits for. After a longer one, a later hook sends the spans. */
const MAX_RETRY_AFTER_WAIT_MS = 600_000;

async function exportSession(journal: Journal, env: NodeJS.ProcessEnv): Promise<void> {
  const settings = resolveExportSettings(env);
  for (const destination of [settings.traces, settings.metrics]) {
    if (destination) destination.responseTimeoutMs = Math.max(destination.timeoutMs, MIN_RESPONSE_TIMEOUT_MS);
  }
  const getJournalSize = (): number | undefined => statSync(journal.file, { throwIfNoEntry: false })?.size;
  const retryDelaysMs = env.CG_RESIDENT === "0" ? [] : [...RETRY_DELAYS_MS];
  let recordedSize: number | undefined;
  // The size is checked again after the lock is released, because a hook starts no exporter while the lock is held.
  while (getJournalSize() !== undefined && getJournalSize() !== recordedSize) {
    const releaseLock = await tryAcquireLock(journal.directory);
    if (!releaseLock) return;
    let retryTime: number | undefined;
    while (existsSync(journal.file) && (getJournalSize() !== recordedSize || retryTime !== undefined)) {
      const flushedBeforeTime = Date.now();
      const journalSize = getJournalSize();
      await sleep(TRANSCRIPT_LAG_MS);
      const hasGrown = journalSize !== recordedSize;
      if (!existsSync(journal.file) || (!hasGrown && Date.now() < (retryTime ?? 0))) continue;
      if (hasGrown) {
        try {
          const recorder = new Recorder(journal, ({ findings, ...source }) =>
            spoolFindings(findings, source, settings),
          );
          recorder.recordFindings(flushedBeforeTime, env);
        } catch {
          runIgnoringErrors(() =>
            spoolInternalError("recorder", { sessionId: journal.directory, harness: "unknown", turn: 0 }, settings),
          );
        }
        recordedSize = journalSize;
      }
      const { waiting: pendingCount } = await flushSpool(settings);
      const delayMs = pendingCount === 0 ? undefined : hasGrown ? retryDelaysMs[0] : retryDelaysMs.shift();
      const retryAfterTime = (settings.traces && getRetryTime(settings.traces)) ?? 0;
      const shouldRetry = delayMs !== undefined && retryAfterTime <= Date.now() + MAX_RETRY_AFTER_WAIT_MS;
      retryTime = shouldRetry ? Math.max(Date.now() + delayMs, retryAfterTime) : undefined;
    }
    await releaseLock();
  }
}

void exportSession(new Journal(process.argv[2] ?? ""), process.env);
