import { createNoopMeter, metrics, type ProxyTracerProvider, trace } from "@opentelemetry/api";
import { QueuedSpans } from "../../exporters/sdk/queued-spans.ts";
import { createLocalTelemetry } from "../../exporters/sdk/start-telemetry.ts";
import { getErrorMessage } from "../../src/errors.ts";
import { runAndReportErrors, warnOnce } from "../../src/guard/error-handling.ts";
import { raceWithTimeout } from "../../src/guard/timeout.ts";
import { INSTRUMENTATION_SCOPE } from "../../src/telemetry/names.ts";
import type { Providers } from "../../src/telemetry/providers.ts";
import { exportQueuedSpansSync } from "./exit-export.ts";

const SIGNAL_FLUSH_TIMEOUT_MS = 2000;

let telemetry: ReturnType<typeof createLocalTelemetry> | undefined;
let localProviders: Providers | undefined;
let hasStartedTelemetry = false;

function hasGlobalProvider(): boolean {
  const provider: Partial<ProxyTracerProvider> = trace.getTracerProvider();
  const hasTracerProvider =
    !provider.getDelegateTracer || provider.getDelegateTracer(INSTRUMENTATION_SCOPE) !== undefined;
  return hasTracerProvider || metrics.getMeterProvider().getMeter(INSTRUMENTATION_SCOPE) !== createNoopMeter();
}

function startLocalTelemetry(): Providers | undefined {
  const queuedSpans = new QueuedSpans();
  try {
    telemetry = createLocalTelemetry(queuedSpans);
  } catch (error) {
    warnOnce("CG_INVALID_CONFIG", `Telemetry is not exported: ${getErrorMessage(error)}`);
    return undefined;
  }
  process.once("exit", () => runAndReportErrors("export", () => exportQueuedSpansSync(queuedSpans)));
  for (const signal of ["SIGINT", "SIGTERM"] as const) process.prependOnceListener(signal, () => flushOnSignal(signal));
  const { tracerProvider, meterProvider } = telemetry;
  return tracerProvider && { tracerProvider, meterProvider };
}

/** A listener disables the default action of `signal`, so it is raised again unless the application handles it. */
function flushOnSignal(signal: NodeJS.Signals): void {
  const isHandledByApplication = process.listenerCount(signal) > 0;
  void raceWithTimeout(flushLocalTelemetry(), SIGNAL_FLUSH_TIMEOUT_MS).then(
    () => isHandledByApplication || process.kill(process.pid, signal),
  );
}

/**
 * Returns providers of our own, or undefined if there are global ones. They are created at the first call and are not
 * registered, so the application can register its own at any time, and no SDK starts to send trace headers.
 */
export function getLocalProviders(): Providers | undefined {
  if (hasGlobalProvider()) return undefined;
  if (!hasStartedTelemetry) localProviders = startLocalTelemetry();
  hasStartedTelemetry = true;
  return localProviders;
}

export async function flushLocalTelemetry(): Promise<void> {
  await telemetry?.flush();
}
