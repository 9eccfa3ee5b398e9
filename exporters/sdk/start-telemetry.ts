import { randomUUID } from "node:crypto";
import * as api from "@opentelemetry/api";
import type { IMetricReader, PushMetricExporter } from "@opentelemetry/sdk-metrics";
import type { Sampler, SpanExporter, SpanProcessor } from "@opentelemetry/sdk-trace";
import { ConstraintGuardError } from "../../src/errors.ts";
import type { Destination } from "../destination.ts";
import { createResource } from "../otlp/encode.ts";
import { createSampler } from "../otlp/sampling.ts";
import { DEFAULT_ENDPOINT, resolveExportSettings, type Service } from "../settings.ts";
import { getPrometheusAddress } from "../spool/prometheus.ts";
import { startFallbackSdk } from "./fallback-sdk.ts";
import { OtlpFileExporter } from "./file-exporter.ts";
import {
  loadCore,
  loadMetricsSdk,
  loadNodeSdk,
  loadPrometheusExporter,
  loadResources,
  loadTraceSdk,
} from "./otel-packages.cjs";
import { createOtlpMetricExporter, createOtlpSpanExporter } from "./otlp-exporters.ts";
import type { QueuedSpans } from "./queued-spans.ts";

export interface TelemetryOptions {
  /** The `service.name` resource attribute. Defaults to `OTEL_SERVICE_NAME`. */
  serviceName?: string;
  /** The base URL of an OTLP/HTTP collector. Defaults to the endpoint in the environment, then to the one in `cg config`. */
  endpoint?: string;
  /** The path of a file to which spans are appended as OTLP JSON Lines. */
  file?: string;
  /** If `true`, metrics are served at http://127.0.0.1:9464/metrics. A number selects another port. */
  prometheus?: boolean | number;
  /** Additional span processors to register with the tracer provider. */
  spanProcessors?: SpanProcessor[];
}

export interface Telemetry {
  /** Exports the buffered spans and metrics. Never rejects: errors are reported through `diag`. */
  flush(): Promise<void>;
  /** Exports the buffered spans and metrics, and shuts down the providers. Never rejects. */
  shutdown(): Promise<void>;
}

interface Flushable {
  forceFlush?(): Promise<void>;
}

interface SdkOptions {
  service: Service;
  serviceName: string | undefined;
  sampler: Sampler;
  /** If undefined, `NodeSDK` creates the processors from the environment. */
  spanProcessors: SpanProcessor[] | undefined;
  /** If undefined, `NodeSDK` creates the readers from the environment. */
  metricReaders: IMetricReader[] | undefined;
}

interface Pipeline {
  sdkOptions: SdkOptions;
  batchProcessors: SpanProcessor[];
}

/**
 * Configures OpenTelemetry for an application that does not configure it itself. If neither `options`, the environment
 * nor `cg config` specifies a destination, it exports to http://localhost:4318. Buffered data is exported on the
 * `beforeExit` event, which `process.exit` does not emit, so await `shutdown` before calling `process.exit`.
 *
 * @param options The service name and the export destinations.
 * @example
 * const telemetry = startTelemetry({ serviceName: "support-agent" });
 * await guard.run({ conversationId }, agentLoop);
 * await telemetry.shutdown();
 */
export function startTelemetry(options: TelemetryOptions = {}): Telemetry {
  return registerPipeline(createPipeline(options), options);
}

function registerPipeline({ sdkOptions, batchProcessors }: Pipeline, options: TelemetryOptions): Telemetry {
  const sdk = runWithLowerCaseEnums(() => startSdk(sdkOptions));
  // `NodeSDK` does not expose its providers, and the provider types of the API do not declare `forceFlush`.
  const tracerProvider = (api.trace.getTracerProvider() as api.ProxyTracerProvider).getDelegate() as Flushable;
  const meterProvider = api.metrics.getMeterProvider() as Flushable;
  // A provider's `shutdown` rejects as soon as one processor fails, so the processors are awaited separately.
  // `batchProcessors` shut down concurrently with the metrics, so an unreachable collector costs only one timeout.
  const externalProcessors: Flushable[] = sdkOptions.spanProcessors ? (options.spanProcessors ?? []) : [tracerProvider];
  return createTelemetryHandle([tracerProvider, meterProvider], async () => {
    await awaitAndLogErrors(externalProcessors.map(async (processor) => processor.forceFlush?.()));
    await awaitAndLogErrors([sdk.shutdown(), ...batchProcessors.map((processor) => processor.shutdown())]);
  });
}

/**
 * Creates providers that export as `startTelemetry()` does, without registering them. Only `NodeSDK` creates the gRPC
 * and Zipkin exporters, so for those the providers are global and are not returned.
 *
 * @param queuedSpans Receives the spans that wait for export over OTLP/HTTP.
 */
export function createLocalTelemetry(queuedSpans?: QueuedSpans): Telemetry & {
  tracerProvider?: api.TracerProvider;
  meterProvider?: api.MeterProvider;
} {
  const pipeline = createPipeline({}, queuedSpans);
  const { service, sampler, spanProcessors, metricReaders } = pipeline.sdkOptions;
  if (!spanProcessors || !metricReaders) return registerPipeline(pipeline, {});
  const resource = createResource(service, randomUUID());
  const tracerProvider = new (loadTraceSdk().TracerProvider)({ resource, spanProcessors, sampler });
  const meterProvider = new (loadMetricsSdk().MeterProvider)({ resource, readers: metricReaders });
  const shutDownProviders = (): Promise<void> =>
    awaitAndLogErrors([tracerProvider.shutdown(), meterProvider.shutdown()]);
  return {
    tracerProvider,
    meterProvider,
    ...createTelemetryHandle([tracerProvider, meterProvider], shutDownProviders),
  };
}

/** Returns a handle that calls `shutDownProviders` at most once, and at the latest on `beforeExit`. */
function createTelemetryHandle(providers: Flushable[], shutDownProviders: () => Promise<void>): Telemetry {
  let shutdownPromise: Promise<void> | undefined;
  const shutDownOnce = (): Promise<void> => {
    process.off("beforeExit", shutDownOnce);
    shutdownPromise ??= shutDownProviders();
    return shutdownPromise;
  };
  process.once("beforeExit", shutDownOnce);
  return {
    flush: () => awaitAndLogErrors(providers.map((provider) => provider.forceFlush?.())),
    shutdown: shutDownOnce,
  };
}

/** Creates the processors and readers that `options` and the environment select. */
function createPipeline(options: TelemetryOptions, queuedSpans?: QueuedSpans): Pipeline {
  const { endpoint, file, spanProcessors = [] } = options;
  const hasEndpointOption = endpoint !== undefined;
  const hasLocalOutput = file !== undefined || spanProcessors.length > 0;
  const settings = resolveExportSettings(process.env, {
    endpoint,
    fallback: hasLocalOutput ? undefined : DEFAULT_ENDPOINT,
  });
  const { exporterNames } = settings;
  const prometheus = options.prometheus || exporterNames.metrics.includes("prometheus");
  // The Prometheus endpoint disables OTLP metrics, because a server that received both would count each value twice.
  const metrics = prometheus ? undefined : settings.metrics;
  const delegatesTraces = isDelegatedToSdk(exporterNames.traces, settings.traces, hasEndpointOption || hasLocalOutput);
  const delegatesMetrics = !prometheus && isDelegatedToSdk(exporterNames.metrics, metrics, hasEndpointOption);

  const spanExporters: SpanExporter[] = file === undefined ? [] : [new OtlpFileExporter(file)];
  if (settings.traces && !delegatesTraces) {
    const exporter = createOtlpSpanExporter(settings.traces);
    spanExporters.push(queuedSpans?.trackExporter(exporter, settings.traces) ?? exporter);
  }
  if (exporterNames.traces.includes("console") && !delegatesTraces)
    spanExporters.push(new (loadTraceSdk().ConsoleSpanExporter)());
  const batchProcessors = spanExporters.map(createBatchProcessor);
  const metricReaders = metrics && !delegatesMetrics ? [createPeriodicReader(createOtlpMetricExporter(metrics))] : [];
  if (exporterNames.metrics.includes("console") && !delegatesMetrics)
    metricReaders.push(createPeriodicReader(new (loadMetricsSdk().ConsoleMetricExporter)()));
  if (prometheus && !settings.disabled) {
    metricReaders.push(createPrometheusReader(prometheus === true ? undefined : prometheus));
  }
  const sdkOptions: SdkOptions = {
    sampler: createSampler(settings.sampler),
    service: settings.service,
    serviceName: options.serviceName,
    spanProcessors: delegatesTraces
      ? undefined
      : [...(queuedSpans ? [queuedSpans] : []), ...spanProcessors, ...batchProcessors],
    metricReaders: delegatesMetrics ? undefined : metricReaders,
  };
  return { sdkOptions, batchProcessors };
}

const ENUM_VARIABLE_PATTERN =
  /^OTEL_(?:[A-Z]+_EXPORTER|EXPORTER_OTLP_\w*(?:PROTOCOL|COMPRESSION)|PROPAGATORS|NODE_RESOURCE_DETECTORS)$/;

/** The specification makes enum values case-insensitive, but `NodeSDK` recognizes them only in lower case. */
function runWithLowerCaseEnums<Result>(callback: () => Result): Result {
  const variables = Object.entries(process.env).filter(([name]) => ENUM_VARIABLE_PATTERN.test(name));
  for (const [name, value] of variables) process.env[name] = value?.toLowerCase();
  try {
    return callback();
  } finally {
    Object.assign(process.env, Object.fromEntries(variables));
  }
}

/** Registers the global providers, with `NodeSDK` if the installed version of the API supports it. */
function startSdk({ service, serviceName, sampler, spanProcessors, metricReaders }: SdkOptions): {
  shutdown(): Promise<void>;
} {
  if (!("logs" in api)) {
    if (spanProcessors && metricReaders) {
      const resource = createResource({ ...service, name: serviceName ?? service.name }, randomUUID());
      return startFallbackSdk(resource, spanProcessors, metricReaders, sampler);
    }
    throw new ConstraintGuardError(
      "invalid_config",
      "the exporter that OTEL_TRACES_EXPORTER, OTEL_METRICS_EXPORTER or OTEL_EXPORTER_OTLP_PROTOCOL selects requires " +
        "@opentelemetry/api 1.10 or later. Upgrade that package, or export over OTLP/HTTP.",
    );
  }
  const { NodeSDK } = loadNodeSdk();
  const sdk = new NodeSDK({
    serviceName,
    sampler,
    resource: createResource(service, randomUUID()),
    // The default detectors would export the command line and absolute paths.
    resourceDetectors: process.env.OTEL_NODE_RESOURCE_DETECTORS ? undefined : [loadResources().envDetector],
    spanProcessors,
    metricReaders,
    logRecordProcessors: process.env.OTEL_LOGS_EXPORTER ? undefined : [],
  });
  // The ES module and CommonJS builds of the API have separate proxy providers, and `NodeSDK` sets the delegate of the
  // CommonJS proxy. Tracers that ES modules obtained before this call belong to `esmProxy`.
  const esmProxy = api.trace.getTracerProvider() as api.ProxyTracerProvider;
  sdk.start();
  const globalProxy = api.trace.getTracerProvider() as api.ProxyTracerProvider;
  if (globalProxy !== esmProxy) esmProxy.setDelegate(globalProxy.getDelegate());
  return sdk;
}

/**
 * Returns whether `NodeSDK` must create the exporters of a signal from the environment, as for gRPC and Zipkin.
 *
 * @param hasExplicitDestination Whether the options of `startTelemetry` specify a destination for the signal.
 */
function isDelegatedToSdk(
  exporterNames: readonly string[],
  destination: Destination | undefined,
  hasExplicitDestination: boolean,
): boolean {
  if (destination?.protocol !== "grpc") return !hasExplicitDestination && exporterNames.includes("zipkin");
  if (!hasExplicitDestination) return true;
  throw new ConstraintGuardError(
    "invalid_config",
    'OTEL_EXPORTER_OTLP_PROTOCOL is "grpc", which can be configured only through OTEL_* variables. Unset it, or ' +
      "remove the file and spanProcessors options.",
  );
}

function createBatchProcessor(exporter: SpanExporter): SpanProcessor {
  const { getNumberFromEnv } = loadCore();
  const { BatchSpanProcessor } = loadTraceSdk();
  return new BatchSpanProcessor({
    exporter,
    scheduledDelayMillis: getNumberFromEnv("OTEL_BSP_SCHEDULE_DELAY"),
    exportTimeoutMillis: getNumberFromEnv("OTEL_BSP_EXPORT_TIMEOUT"),
    maxQueueSize: getNumberFromEnv("OTEL_BSP_MAX_QUEUE_SIZE"),
    maxExportBatchSize: getNumberFromEnv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE"),
  });
}

function createPeriodicReader(exporter: PushMetricExporter): IMetricReader {
  const { getNumberFromEnv } = loadCore();
  const { PeriodicExportingMetricReader } = loadMetricsSdk();
  const exportIntervalMs = getNumberFromEnv("OTEL_METRIC_EXPORT_INTERVAL") || 60_000;
  return new PeriodicExportingMetricReader({
    exporter,
    exportIntervalMillis: exportIntervalMs,
    exportTimeoutMillis: Math.min(getNumberFromEnv("OTEL_METRIC_EXPORT_TIMEOUT") || 30_000, exportIntervalMs),
  });
}

function createPrometheusReader(port: number | undefined): IMetricReader {
  const { PrometheusExporter } = loadPrometheusExporter();
  // The `service.instance.id` label gives each process its own series, as over OTLP. In a shared series, Prometheus
  // would miss a counter reset if the value is the same before and after a restart.
  return new PrometheusExporter({
    ...getPrometheusAddress(port),
    withResourceConstantLabels: /^service\.instance\.id$/,
  });
}

/** Waits until all `promises` have settled, and reports each rejection through `diag`. */
async function awaitAndLogErrors(promises: (Promise<void> | undefined)[]): Promise<void> {
  for (const result of await Promise.allSettled(promises)) {
    if (result.status === "rejected") api.diag.error("constraintguard: telemetry was not exported", result.reason);
  }
}
