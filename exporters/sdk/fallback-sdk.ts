/** Replaces `NodeSDK` in an application on `@opentelemetry/api` 1.9. `sdk-node` cannot load without the logs API of 1.10. */
import { context, DiagConsoleLogger, diag, metrics, propagation, trace } from "@opentelemetry/api";
import type { Resource } from "@opentelemetry/resources";
import type { IMetricReader } from "@opentelemetry/sdk-metrics";
import type { Sampler, SpanProcessor } from "@opentelemetry/sdk-trace";
import { loadContextManagers, loadCore, loadMetricsSdk, loadTraceSdk } from "./otel-packages.cjs";

/** Registers a context manager, the W3C propagators, and a provider for each signal that has a processor or a reader. */
export function startFallbackSdk(
  resource: Resource,
  spanProcessors: SpanProcessor[],
  readers: IMetricReader[],
  sampler: Sampler,
): { shutdown(): Promise<void> } {
  const core = loadCore();
  const logLevel = core.diagLogLevelFromString(core.getStringFromEnv("OTEL_LOG_LEVEL"));
  if (logLevel !== undefined) diag.setLogger(new DiagConsoleLogger(), { logLevel });
  if (core.getBooleanFromEnv("OTEL_SDK_DISABLED")) return { shutdown: async () => {} };

  const { AsyncLocalStorageContextManager } = loadContextManagers();
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  const propagators = [new core.W3CTraceContextPropagator(), new core.W3CBaggagePropagator()];
  propagation.setGlobalPropagator(new core.CompositePropagator({ propagators }));

  const { TracerProvider } = loadTraceSdk();
  const { MeterProvider } = loadMetricsSdk();
  const tracerProvider = new TracerProvider({ resource, spanProcessors, sampler });
  const meterProvider = new MeterProvider({ resource, readers });
  if (spanProcessors.length > 0) trace.setGlobalTracerProvider(tracerProvider);
  if (readers.length > 0) metrics.setGlobalMeterProvider(meterProvider);
  return {
    async shutdown() {
      // A failed span export must not end the wait for the metrics. `allSettled` waits for both, and `all` then rejects.
      const shutdowns = [tracerProvider.shutdown(), meterProvider.shutdown()];
      await Promise.allSettled(shutdowns);
      await Promise.all(shutdowns);
    },
  };
}
