import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";

class ManualMetricReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Creates a tracer provider and a meter provider that are not registered globally, and readers of their output. */
export function createProviders(extraProcessors = []) {
  const exporter = new InMemorySpanExporter();
  const reader = new ManualMetricReader();
  const providers = {
    tracerProvider: new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter }), ...extraProcessors] }),
    meterProvider: new MeterProvider({ readers: [reader] }),
  };
  const collectScopes = async () => (await reader.collect()).resourceMetrics.scopeMetrics;
  const getDataPoints = async (name) =>
    (await collectScopes())
      .flatMap((scope) => scope.metrics.filter(({ descriptor }) => descriptor.name === name))
      .flatMap(({ dataPoints }) => dataPoints);
  return {
    providers,
    collectScopes,
    getDataPoints,
    getSpans: (prefix = "") => exporter.getFinishedSpans().filter(({ name }) => name.startsWith(prefix)),
    getMetricTotal: async (name) => (await getDataPoints(name)).reduce((sum, { value }) => sum + value, 0),
  };
}
