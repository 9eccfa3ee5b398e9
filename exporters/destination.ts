/** Resolves the OTLP endpoint of a signal, and the credentials that belong to that endpoint. */
import { getCollectorId, parseEndpoint, type UserConfig } from "../src/system/user-config.ts";

export type Signal = "traces" | "metrics";

export interface Destination {
  url: string;
  /** Comma-separated `name=value` pairs. A later pair overrides an earlier one. Never written to the spool. */
  headers: string;
  protocol: "http/json" | "http/protobuf" | "grpc";
  gzip: boolean;
  timeoutMs: number;
  /** If set, it replaces `timeoutMs` once the whole request is written. */
  responseTimeoutMs?: number;
  /** The paths of PEM files. */
  tls: { ca?: string; cert?: string; key?: string };
  /** The directory in which all senders record the `Retry-After` time and the rejections of each collector. */
  stateDirectory: string;
}

export interface EndpointFlags {
  endpoint?: string;
  fallback?: string;
}

/** The default of the OpenTelemetry specification. */
const DEFAULT_TIMEOUT_MS = 10_000;
const MAX_TIMEOUT_MS = 600_000;

/**
 * Returns the OTLP URL of `signal` under `baseUrl`. A `/v1/traces` or `/v1/metrics` suffix on `baseUrl` is removed
 * first.
 */
export function createSignalUrl(baseUrl: string, signal: Signal, settingName: string): string {
  const url = parseEndpoint(baseUrl, settingName);
  url.pathname = `${url.pathname.replace(/(\/v1\/(traces|metrics))?\/?$/, "")}/v1/${signal}`;
  return url.href;
}

/**
 * Returns the destination of `signal`, or undefined if it has no endpoint. In order of precedence, the endpoint comes
 * from `flags.endpoint`, `env`, `config` and `flags.fallback`.
 */
export function resolveDestination(
  signal: Signal,
  env: NodeJS.ProcessEnv,
  flags: EndpointFlags,
  config: UserConfig,
  stateDirectory: string,
): Destination | undefined {
  const signalPrefix = `${signal.toUpperCase()}_`;
  const getVariable = (name: string): string | undefined => env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
  const getOption = (name: string): string | undefined => getVariable(signalPrefix + name) ?? getVariable(name);
  const resolveBaseUrl = (baseUrl: string | undefined, settingName: string): string | undefined =>
    baseUrl ? createSignalUrl(baseUrl, signal, settingName) : undefined;

  const signalEndpoint = getVariable(`${signalPrefix}ENDPOINT`);
  const configUrl = resolveBaseUrl(config.endpoint, "endpoint");
  const explicitUrl =
    flags.endpoint !== undefined
      ? createSignalUrl(flags.endpoint, signal, "--endpoint")
      : resolveBaseUrl(env.CG_OTLP_ENDPOINT, "CG_OTLP_ENDPOINT");
  const url =
    explicitUrl ??
    (signalEndpoint && parseEndpoint(signalEndpoint, `OTEL_EXPORTER_OTLP_${signalPrefix}ENDPOINT`).href) ??
    resolveBaseUrl(getVariable("ENDPOINT"), "OTEL_EXPORTER_OTLP_ENDPOINT") ??
    configUrl ??
    resolveBaseUrl(flags.fallback, "the default endpoint");
  if (!url) return undefined;

  // A credential belongs to the endpoints of the first group that has any. If no group has one, it was set for `url`.
  const isCredentialOwner = (...endpointGroups: (string | undefined)[][]): boolean =>
    endpointGroups
      .find((endpoints) => endpoints.some(Boolean))
      ?.some((endpoint) => endpoint && getCollectorId(endpoint) === getCollectorId(url)) ?? true;
  const otelEndpoints = ["", "TRACES_", "METRICS_", "LOGS_"].map((prefix) => getVariable(`${prefix}ENDPOINT`));
  const [cgEndpoints, configEndpoints] = [[env.CG_OTLP_ENDPOINT], [config.endpoint]];
  const ownedPrefixes = [
    ...(isCredentialOwner(otelEndpoints, cgEndpoints, configEndpoints) ? [""] : []),
    ...(isCredentialOwner([getOption("ENDPOINT")], cgEndpoints, configEndpoints) ? [signalPrefix] : []),
  ];
  const getOwnedValues = (name: string): string[] =>
    ownedPrefixes.flatMap((prefix) => getVariable(prefix + name) ?? []);
  const headers = [
    url === configUrl && config.headers,
    ...getOwnedValues("HEADERS"),
    isCredentialOwner(cgEndpoints, otelEndpoints, configEndpoints) && env.CG_OTLP_HEADERS,
  ];
  const [ca, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map((name) =>
    getOwnedValues(name).at(-1),
  );

  // The flag, `CG_OTLP_ENDPOINT` and the stored endpoint are always OTLP/HTTP URLs, so `grpc` does not apply to them.
  const isHttpEndpoint = explicitUrl !== undefined || (configUrl !== undefined && !getOption("ENDPOINT"));
  const protocol = getOption("PROTOCOL")?.toLowerCase();
  const timeoutMs = Number(getOption("TIMEOUT"));
  return {
    url,
    headers: headers.filter(Boolean).join(),
    protocol: protocol === "http/protobuf" || (protocol === "grpc" && !isHttpEndpoint) ? protocol : "http/json",
    gzip: getOption("COMPRESSION")?.toLowerCase() === "gzip",
    // The specification defines 0 as no limit.
    timeoutMs: timeoutMs >= 0 ? Math.min(timeoutMs || MAX_TIMEOUT_MS, MAX_TIMEOUT_MS) : DEFAULT_TIMEOUT_MS,
    tls: { ca, cert, key },
    stateDirectory,
  };
}
