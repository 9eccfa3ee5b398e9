/** Adapts the shared OTLP/HTTP client to the exporter interfaces of the SDK. */
import { diag } from "@opentelemetry/api";
import type { ExportResult } from "@opentelemetry/core";
import type { PushMetricExporter } from "@opentelemetry/sdk-metrics";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import type { Destination } from "../destination.ts";
import { getRetryTime } from "../otlp/collector-state.ts";
import { ExportError, type ExportResponse, sendMetrics, sendSpans } from "../otlp/http-client.ts";
import { loadCore, loadJsonMetricExporter } from "./otel-packages.cjs";

/** The default queue size of the SDK's `BatchSpanProcessor`. */
const MAX_DEFERRED_SPAN_COUNT = 2048;

/** Tracks the requests of one exporter, and converts their outcomes to the SDK's `ExportResult`. */
class RequestTracker {
  readonly #pendingRequests = new Set<Promise<void>>();

  trackRequest(request: Promise<ExportResponse>, resultCallback: (result: ExportResult) => void): void {
    const { ExportResultCode } = loadCore();
    const pendingRequest = request
      .then(
        ({ rejectedCount, message }) => {
          if (rejectedCount > 0)
            diag.warn(`constraintguard: the collector rejected ${rejectedCount} items: ${message}`);
          resultCallback({ code: ExportResultCode.SUCCESS });
        },
        (error: Error) => resultCallback({ code: ExportResultCode.FAILED, error }),
      )
      .finally(() => this.#pendingRequests.delete(pendingRequest));
    this.#pendingRequests.add(pendingRequest);
  }

  readonly waitForRequests = async (): Promise<void> => {
    await Promise.allSettled(this.#pendingRequests);
  };
}

/** Returns a span exporter that retains the batches which a `Retry-After` defers, and sends them when it has passed. */
export function createOtlpSpanExporter(destination: Destination): SpanExporter {
  const tracker = new RequestTracker();
  const deferredBatches: ReadableSpan[][] = [];
  let retryTimer: NodeJS.Timeout | undefined;
  const sendOrDeferSpans = (spans: ReadableSpan[]): Promise<ExportResponse> =>
    sendSpans(spans, destination).catch((error: unknown) => {
      const retryTime = error instanceof ExportError && error.failure === "unavailable" && getRetryTime(destination);
      if (retryTime && deferredBatches.flat().length + spans.length <= MAX_DEFERRED_SPAN_COUNT) {
        deferredBatches.push(spans);
        clearTimeout(retryTimer);
        retryTimer = setTimeout(sendDeferredBatches, retryTime - Date.now()).unref();
      }
      throw error;
    });
  const sendDeferredBatches = (): void => {
    for (const spans of deferredBatches.splice(0)) {
      tracker.trackRequest(sendOrDeferSpans(spans), ({ error }) => {
        if (error) diag.error("constraintguard: deferred spans were not exported", error);
      });
    }
  };
  const flushSpans = (): Promise<void> => {
    sendDeferredBatches();
    return tracker.waitForRequests();
  };
  return {
    export: (spans, resultCallback) => tracker.trackRequest(sendOrDeferSpans(spans), resultCallback),
    forceFlush: flushSpans,
    shutdown: () => flushSpans().finally(() => clearTimeout(retryTimer)),
  };
}

/** Returns the SDK's metric exporter, which selects the temporality, with the shared client as its delegate. */
export function createOtlpMetricExporter(destination: Destination): PushMetricExporter {
  const tracker = new RequestTracker();
  return new (loadJsonMetricExporter().OTLPMetricExporterBase)({
    export: (metrics, resultCallback) => tracker.trackRequest(sendMetrics(metrics, destination), resultCallback),
    forceFlush: tracker.waitForRequests,
    shutdown: tracker.waitForRequests,
    setMetrics: () => {},
  });
}
