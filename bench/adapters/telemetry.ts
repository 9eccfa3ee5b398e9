/** Registers the tracer and meter providers of the adapter benchmarks. Spans are batched and then discarded. */
import { diag } from "@opentelemetry/api";
import * as metricsSdk from "@opentelemetry/sdk-metrics";
import { NodeSDK } from "@opentelemetry/sdk-node";
import * as tracing from "@opentelemetry/sdk-trace";

export let spanCount = 0;
const exporter: tracing.SpanExporter = { export: (_, done) => done({ code: 0 }), async shutdown() {} };
const countingProcessor: tracing.SpanProcessor = {
  onStart() {},
  onEnd: () => spanCount++,
  async forceFlush() {},
  async shutdown() {},
};
export const batchProcessor = new tracing.BatchSpanProcessor({ exporter, maxQueueSize: 100_000 });
const reader = new metricsSdk.PeriodicExportingMetricReader({
  exporter: new metricsSdk.InMemoryMetricExporter(metricsSdk.AggregationTemporality.CUMULATIVE),
  exportIntervalMillis: 3_600_000,
});
new NodeSDK({
  spanProcessors: [batchProcessor, countingProcessor],
  metricReaders: [reader],
  logRecordProcessors: [],
  autoDetectResources: false,
}).start();
export const exitWithError = (message: string) => {
  console.error(message);
  process.exit(1);
};
diag.setLogger({ error: exitWithError, warn() {}, info() {}, debug() {}, verbose() {} });
