/** Resolves the tracer, meter and logger of the application's providers, which are global unless it passes its own. */
import * as api from "@opentelemetry/api";
import {
  createNoopMeter,
  type LoggerProvider,
  type Meter,
  type MeterProvider,
  metrics,
  type Tracer,
  type TracerProvider,
  trace,
  ValueType,
} from "@opentelemetry/api";
import { VERSION } from "../version.ts";
import { GEN_AI_METRICS, type GenAiMetricName, SCHEMA_URL } from "./conventions.ts";
import type { MeasurementRecorder } from "./genai-metrics.ts";
import { type MetricTotals, observeTotals } from "./metrics.ts";
import { INSTRUMENTATION_SCOPE } from "./names.ts";

export interface Providers {
  /** The provider that receives the spans. Default: the global one at the time of each call. */
  tracerProvider?: TracerProvider;
  /** The provider that receives the metrics. Default: the global one at the time of each call. */
  meterProvider?: MeterProvider;
}

let getFallbackProviders: (() => Providers | undefined) | undefined;

/** Makes every guard without providers of its own use the result of `getProviders`, if any, instead of the global ones. */
export function setFallbackProviders(getProviders: () => Providers | undefined): void {
  getFallbackProviders = getProviders;
}

const getDefaultTracerProvider = (): TracerProvider =>
  getFallbackProviders?.()?.tracerProvider ?? trace.getTracerProvider();
const getDefaultMeterProvider = (): MeterProvider =>
  getFallbackProviders?.()?.meterProvider ?? metrics.getMeterProvider();

const SCOPE_OPTIONS = { schemaUrl: SCHEMA_URL };

const tracersByProvider = new WeakMap<TracerProvider, Tracer>();
const createTracer = (provider: TracerProvider): Tracer =>
  provider.getTracer(INSTRUMENTATION_SCOPE, VERSION, SCOPE_OPTIONS);

export function getTracer(provider: TracerProvider = getDefaultTracerProvider()): Tracer {
  return tracersByProvider.getOrInsertComputed(provider, createTracer);
}

const totalsByProvider = new WeakMap<MeterProvider, MetricTotals>();

function createTotals(provider: MeterProvider): MetricTotals {
  const totals: MetricTotals = {};
  observeTotals(provider.getMeter(INSTRUMENTATION_SCOPE, VERSION, SCOPE_OPTIONS), () => totals);
  return totals;
}

/** Returns the counter values that `provider` observes. */
export function getTotals(provider: MeterProvider = getDefaultMeterProvider()): MetricTotals {
  return totalsByProvider.getOrInsertComputed(provider, createTotals);
}

const recordersByProvider = new WeakMap<MeterProvider, MeasurementRecorder | undefined>();

function createInstrument(meter: Meter, name: GenAiMetricName): api.Histogram["record"] {
  const [unit, description, explicitBucketBoundaries] = GEN_AI_METRICS[name];
  const options = { unit, description, valueType: unit === "s" ? ValueType.DOUBLE : ValueType.INT };
  if (!explicitBucketBoundaries) {
    const counter = meter.createCounter(name, options);
    return counter.add.bind(counter);
  }
  const histogram = meter.createHistogram(name, { ...options, advice: { explicitBucketBoundaries } });
  return histogram.record.bind(histogram);
}

function createRecorder(provider: MeterProvider): MeasurementRecorder | undefined {
  const meter = provider.getMeter(INSTRUMENTATION_SCOPE, VERSION, SCOPE_OPTIONS);
  if (meter === createNoopMeter()) return undefined;
  const instruments: Partial<Record<GenAiMetricName, api.Histogram["record"]>> = {};
  return (name, value, labels) => {
    instruments[name] ??= createInstrument(meter, name);
    instruments[name](value, labels);
  };
}

/** Returns the function that records GenAI metrics in `provider`, or undefined if `provider` discards them. */
export function getMeasurementRecorder(
  provider: MeterProvider = getDefaultMeterProvider(),
): MeasurementRecorder | undefined {
  return recordersByProvider.getOrInsertComputed(provider, createRecorder);
}

/** API 1.9 has no `logs` export, so a named import would fail to link. */
const logsApi: Pick<LoggerProvider, "getLogger"> | undefined = Reflect.get(api, "logs");

/** Objects as attribute values need SDK 3, which is the only SDK for the API versions that export `logs`. */
export const SUPPORTS_STRUCTURED_VALUES: boolean = logsApi !== undefined;

/** The global key under which `@opentelemetry/api-logs`, which SDK 2 uses, stores a getter for the logger provider. */
const LEGACY_LOGS_KEY = Symbol.for("io.opentelemetry.js.api.logs");
const LEGACY_LOGS_VERSION = 1;

export function getLogger(): api.Logger | undefined {
  const provider: typeof logsApi = Reflect.get(globalThis, LEGACY_LOGS_KEY)?.(LEGACY_LOGS_VERSION) ?? logsApi;
  return provider?.getLogger(INSTRUMENTATION_SCOPE, VERSION, SCOPE_OPTIONS);
}

let errorMeterProvider: WeakRef<MeterProvider> | undefined;

/** Counts internal errors in `provider` from now on. They belong to the process, not to one guard. */
export function setErrorMeterProvider(provider: MeterProvider): void {
  errorMeterProvider = new WeakRef(provider);
}

export function getErrorTotals(): MetricTotals {
  return getTotals(errorMeterProvider?.deref());
}
