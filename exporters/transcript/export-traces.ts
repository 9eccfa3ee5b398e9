import { setImmediate } from "node:timers/promises";
import type { Resource } from "@opentelemetry/resources";
import type { Sampler } from "@opentelemetry/sdk-trace";
import { ConstraintGuardError } from "../../src/errors.ts";
import { formatCount } from "../../src/util/format.ts";
import type { Destination } from "../destination.ts";
import { printSpans } from "../otlp/console.ts";
import { createReadableSpan, createResource } from "../otlp/encode.ts";
import { ExportError, MAX_SPANS_PER_REQUEST, sendSpans } from "../otlp/http-client.ts";
import { assignSpanIds, computeHash, type IdentifiedSpan } from "../otlp/recorded-spans.ts";
import { createSampler, isTraceSampled } from "../otlp/sampling.ts";
import { assertTraceExportEnabled, type ExportSettings } from "../settings.ts";
import { DAY_MS, getSessionFileName, type SessionRecord, SpoolStore } from "../spool/spool-store.ts";
import { type Conversation, ConversationSpans, type ReplayCallbacks } from "./conversation-spans.ts";
import { SentLog } from "./sent-log.ts";
import { TraceFile } from "./trace-file.ts";

export interface TraceOptions {
  out?: string;
  send: boolean;
  shiftToNow?: boolean;
  resend?: boolean;
}

export interface TraceCounts {
  sessions: number;
  spans: number;
  sent: number;
  already_sent: number;
  rejected: number;
  /** The number of spans that the sampler did not select. They are not in `spans`. */
  unsampled: number;
  /** The number of spans, sent now or before, whose turn is older than `STACK_RETENTION_DAYS`. */
  too_old: number;
}

/** The retention and the longest query range in dashboards/stack/tempo.yaml. */
export const STACK_RETENTION_DAYS = 90;

interface PreparedSpan {
  span: IdentifiedSpan;
  /** The IDs to record in the sent log. It is undefined if the span must not be sent. */
  logIds?: string[];
}

/** Exports the spans of conversations to a collector, to a file, or to both. */
export class TraceExport {
  readonly counts: TraceCounts = {
    sessions: 0,
    spans: 0,
    sent: 0,
    already_sent: 0,
    rejected: 0,
    unsampled: 0,
    too_old: 0,
  };
  /** The message of the last partial success. */
  rejectionMessage = "";
  readonly #sampler: Sampler;
  readonly #resource: Resource;
  #file: TraceFile | undefined;
  #collector: { destination: Destination; log: SentLog } | undefined;
  #pendingRequest: Promise<void> | undefined;
  readonly #settings: ExportSettings;
  readonly #options: TraceOptions;

  constructor(settings: ExportSettings, options: TraceOptions) {
    this.#settings = settings;
    this.#options = options;
    this.#sampler = createSampler(settings.sampler);
    this.#resource = createResource(settings.service);
  }

  async exportConversations(conversations: readonly Conversation[], replayCallbacks: ReplayCallbacks): Promise<void> {
    const settings = this.#settings;
    const options = this.#options;
    // Before exiting, wait until the pending request is recorded in the sent log. Otherwise the next run would send its
    // spans again.
    const handleSignal = (signal: NodeJS.Signals): void => {
      const exitProcess = (): void => {
        this.#file?.discardFile();
        process.exit(signal === "SIGINT" ? 130 : 143);
      };
      if (this.#pendingRequest) this.#pendingRequest.then(exitProcess, exitProcess);
      else exitProcess();
    };
    process.once("SIGINT", handleSignal).once("SIGTERM", handleSignal);
    try {
      if (options.send) assertTraceExportEnabled(settings);
      const destination = settings.traces;
      if (options.send && destination) {
        this.#collector = { destination, log: await SentLog.openForEndpoint(settings.stateDirectory, destination.url) };
      }
      if (options.out !== undefined) this.#file = await TraceFile.openForWriting(options.out);
      for (const conversation of conversations) await this.#exportConversation(conversation, replayCallbacks);
      this.#file?.commitFile();
    } finally {
      process.off("SIGINT", handleSignal).off("SIGTERM", handleSignal);
      this.#file?.discardFile();
      await this.#collector?.log.releaseLock();
    }
  }

  async #exportConversation(conversation: Conversation, replayCallbacks: ReplayCallbacks): Promise<void> {
    const conversationSpans = new ConversationSpans();
    try {
      await conversationSpans.replayConversation(conversation, this.#settings, replayCallbacks);
      let batch: PreparedSpan[] = [];
      const previousSpanCount = this.counts.spans;
      for (const preparedSpan of this.#prepareSpans(conversation.id, conversationSpans)) {
        if (batch.push(preparedSpan) < MAX_SPANS_PER_REQUEST) continue;
        await this.#exportBatch(conversation.id, batch);
        batch = [];
      }
      if (batch.length > 0) await this.#exportBatch(conversation.id, batch);
      if (this.counts.spans > previousSpanCount) this.counts.sessions++;
    } finally {
      conversationSpans.closeBuffer();
    }
  }

  *#prepareSpans(conversationId: string, conversationSpans: ConversationSpans): Generator<PreparedSpan> {
    const { shiftToNow, resend } = this.#options;
    const timeOffsetMs = shiftToNow ? Date.now() - conversationSpans.endTime : 0;
    const skipsDuplicates = this.#collector && !resend;
    const wasSpanSent = this.#collector?.log.createSpanLookup(conversationId);
    const hookTimeRange = skipsDuplicates
      ? SpoolStore.createFromSettings(this.#settings).readRecord<SessionRecord>(
          `sessions/${getSessionFileName(conversationId)}`,
        )?.covered
      : undefined;
    const oldestVisibleTime = Date.now() - STACK_RETENTION_DAYS * DAY_MS;
    // A time-shifted copy needs different IDs. Otherwise a backend would merge it with the original into one trace.
    const copySuffix = resend ? timeOffsetMs : conversationSpans.startTime < oldestVisibleTime && "shifted";
    for (const { span: recordedSpan, identity, turnTimes } of conversationSpans.readSpans()) {
      const originalSpan = assignSpanIds(recordedSpan, identity);
      if (!isTraceSampled(this.#sampler, originalSpan.traceId)) {
        this.counts.unsampled++;
        continue;
      }
      const turnStartTime = turnTimes?.[0] ?? recordedSpan.startTime;
      const span = shiftToNow && copySuffix ? assignSpanIds(recordedSpan, `${identity} ${copySuffix}`) : originalSpan;
      span.startTime += timeOffsetMs;
      span.time += timeOffsetMs;
      if (this.#collector && turnStartTime + timeOffsetMs < oldestVisibleTime) this.counts.too_old++;
      const sentByHooks =
        hookTimeRange && turnTimes && turnTimes[0] <= hookTimeRange[1] && turnTimes[1] >= hookTimeRange[0];
      // The backend does not show an old turn that was sent unshifted, so only a shifted copy counts as a duplicate.
      const shiftedLogId = shiftToNow ? computeHash(`${originalSpan.spanId} shifted`, 16) : undefined;
      const wasSent =
        shiftedLogId && turnStartTime < oldestVisibleTime
          ? wasSpanSent?.(shiftedLogId)
          : sentByHooks || wasSpanSent?.(originalSpan.spanId);
      const isDuplicate = skipsDuplicates && wasSent;
      if (isDuplicate) this.counts.already_sent++;
      yield { span, logIds: isDuplicate ? undefined : [originalSpan.spanId, ...(shiftedLogId ? [shiftedLogId] : [])] };
    }
  }

  async #exportBatch(conversationId: string, batch: PreparedSpan[]): Promise<void> {
    this.counts.spans += batch.length;
    const spans = batch.map(({ span }) => createReadableSpan(span, this.#resource));
    this.#file?.writeSpans(spans);
    if (this.#options.send) printSpans(spans, this.#settings);
    const unsentSpans = spans.filter((_, index) => batch[index]?.logIds);
    const collector = this.#collector;
    // `setImmediate` yields to the event loop, so that signal handlers can run.
    if (!collector || unsentSpans.length === 0) return setImmediate();
    const logBatch = (): void =>
      collector.log.recordSpanIds(
        conversationId,
        batch.flatMap(({ logIds = [] }) => logIds),
      );
    this.#pendingRequest = sendSpans(unsentSpans, collector.destination).then(
      ({ rejectedCount, message }) => {
        logBatch();
        this.counts.sent += unsentSpans.length - rejectedCount;
        this.counts.rejected += rejectedCount;
        if (rejectedCount > 0) this.rejectionMessage = message;
      },
      (error: unknown) => {
        if (!(error instanceof ExportError && error.failure === "unconfirmed")) throw error;
        // A duplicate cannot be removed from a backend, whereas the transcript can always be sent again.
        logBatch();
        const message = `${error.message}. The collector may have stored ${formatCount(unsentSpans.length, "span")} of that request, so only --resend sends them again`;
        throw new ConstraintGuardError("export_failed", message, { cause: error });
      },
    );
    await this.#pendingRequest;
  }
}
