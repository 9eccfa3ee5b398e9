import { ConstraintGuardError } from "../src/errors.ts";
import { readUserConfig } from "../src/system/user-config.ts";
import { getUserDirectories } from "../src/system/user-directories.ts";
import { type ContentSettings, resolveContentSettings } from "../src/telemetry/content.ts";
import {
  createSignalUrl,
  type Destination,
  type EndpointFlags,
  resolveDestination,
  type Signal,
} from "./destination.ts";

/** The values of `OTEL_TRACES_SAMPLER`, in lower case, and of `OTEL_TRACES_SAMPLER_ARG`. */
export interface SamplerSettings {
  name?: string;
  ratio?: number;
}

/** The resource attributes of the exporting service. `attributes` has the format of `OTEL_RESOURCE_ATTRIBUTES`. */
export interface Service {
  name?: string;
  attributes?: string;
}

/** The resolved, JSON-serializable export configuration. Code that exports with it does not read `process.env`. */
export interface ExportSettings extends ContentSettings {
  traces?: Destination;
  metrics?: Destination;
  /** Whether `OTEL_SDK_DISABLED` is set. If it is, `traces` and `metrics` are undefined. */
  disabled: boolean;
  /** The exporters that `OTEL_TRACES_EXPORTER` and `OTEL_METRICS_EXPORTER` select. Empty for `none`. */
  exporterNames: Record<Signal, string[]>;
  sampler: SamplerSettings;
  deltaTemporality: boolean;
  prometheus: boolean;
  service: Service;
  stateDirectory: string;
}

export const DEFAULT_ENDPOINT = "http://localhost:4318";
const EXPORTER_NAMES: Record<Signal, string[]> = {
  traces: ["otlp", "console", "zipkin"],
  metrics: ["otlp", "console", "prometheus"],
};

/** Returns the exporters that `env` selects for `signal`. As the specification requires, unknown names are ignored. */
function resolveExporterNames(signal: Signal, env: NodeJS.ProcessEnv): string[] {
  const names = (env[`OTEL_${signal.toUpperCase()}_EXPORTER`] ?? "")
    .split(",")
    .map((name) => name.trim().toLowerCase());
  if (names.includes("none")) return [];
  const knownNames = EXPORTER_NAMES[signal].filter((name) => names.includes(name));
  return knownNames.length > 0 ? knownNames : ["otlp"];
}

/**
 * Resolves the export settings. In order of precedence, the endpoint comes from `flags.endpoint`, `env`, the user
 * configuration and `flags.fallback`. Project files are never read. Without an endpoint, `traces` and `metrics` are
 * undefined and nothing is exported.
 */
export function resolveExportSettings(env: NodeJS.ProcessEnv, flags: EndpointFlags = {}): ExportSettings {
  const config = readUserConfig(env);
  const disabled = env.OTEL_SDK_DISABLED?.trim().toLowerCase() === "true";
  const stateDirectory = getUserDirectories(env).state;
  const exporterNames = {
    traces: disabled ? [] : resolveExporterNames("traces", env),
    metrics: disabled ? [] : resolveExporterNames("metrics", env),
  };
  const resolveOtlpDestination = (signal: Signal): Destination | undefined =>
    exporterNames[signal].some((name) => name === "otlp" || flags.endpoint !== undefined)
      ? resolveDestination(signal, env, flags, config, stateDirectory)
      : undefined;
  const traces = resolveOtlpDestination("traces");
  const ratio = Number(env.OTEL_TRACES_SAMPLER_ARG?.trim() || 1);
  const attributes = env.OTEL_RESOURCE_ATTRIBUTES;
  // A harness can pass project-defined variables to hooks. If they override the configured endpoint, the content
  // capture settings of the user configuration do not apply.
  const isRedirected =
    flags.endpoint === undefined &&
    config.endpoint &&
    traces?.url !== createSignalUrl(config.endpoint, "traces", "endpoint");
  return {
    ...resolveContentSettings(env, isRedirected ? {} : config),
    traces,
    metrics: resolveOtlpDestination("metrics"),
    disabled,
    exporterNames,
    sampler: { name: env.OTEL_TRACES_SAMPLER?.trim().toLowerCase(), ratio: ratio >= 0 && ratio <= 1 ? ratio : 1 },
    deltaTemporality: env.OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE?.trim().toLowerCase() === "delta",
    prometheus: !disabled && config.prometheus === true,
    service: {
      name: env.OTEL_SERVICE_NAME || (hasServiceNameAttribute(attributes) ? undefined : config.serviceName),
      attributes,
    },
    stateDirectory,
  };
}

/** Returns whether `attributes`, in the format of `OTEL_RESOURCE_ATTRIBUTES`, has a value for `service.name`. */
export function hasServiceNameAttribute(attributes = ""): boolean {
  return /(?:^|,)\s*service\.name\s*=\s*[^\s,]/.test(attributes);
}

/** Returns whether hooks must record findings, which is the case if an OTLP destination or Prometheus is configured. */
export function isHookRecordingEnabled({ traces, metrics, prometheus }: ExportSettings): boolean {
  return traces !== undefined || metrics !== undefined || prometheus;
}

/** Throws an `invalid_config` error unless a command can export spans, over OTLP or to the console. */
export function assertTraceExportEnabled({ traces, exporterNames }: ExportSettings): void {
  if (traces || exporterNames.traces.includes("console")) return;
  const message =
    exporterNames.traces.length > 0
      ? `OTEL_TRACES_EXPORTER is ${exporterNames.traces.join()}, but commands support only otlp and console; unset the variable`
      : "trace export is disabled by OTEL_SDK_DISABLED=true or OTEL_TRACES_EXPORTER=none; unset the variable";
  throw new ConstraintGuardError("invalid_config", message);
}
