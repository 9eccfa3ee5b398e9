import { ConstraintGuardError } from "../../src/errors.ts";
import type { MetricTotals } from "../../src/telemetry/metrics.ts";
import { createResource, createResourceMetrics } from "../otlp/encode.ts";
import { loadMetricsSdk, loadPrometheusExporter } from "../sdk/otel-packages.cjs";
import type { Service } from "../settings.ts";

/**
 * Returns the listen address. The default host is 127.0.0.1, whereas `PrometheusExporter` would bind to all interfaces.
 */
export function getPrometheusAddress(port?: number): { host: string; port: number } {
  const { PrometheusExporter } = loadPrometheusExporter();
  return {
    host: process.env.OTEL_EXPORTER_PROMETHEUS_HOST || "127.0.0.1",
    port: port || Number(process.env.OTEL_EXPORTER_PROMETHEUS_PORT) || PrometheusExporter.DEFAULT_OPTIONS.port,
  };
}

/**
 * Serves the result of `readTotals` in Prometheus format, and resolves to the URL. The server does not keep the event
 * loop alive.
 */
export async function startPrometheusServer(
  readTotals: () => MetricTotals,
  service: Service,
  port?: number,
): Promise<string> {
  const { PrometheusExporter } = loadPrometheusExporter();
  const { MeterProvider } = loadMetricsSdk();
  const address = getPrometheusAddress(port);
  const resource = createResource(service);
  const since = Date.now();
  // A producer is used instead of instruments, because there is no observable histogram.
  const collectMetrics = async () => ({
    resourceMetrics: createResourceMetrics(readTotals(), resource, { since, until: Date.now(), delta: false }),
    errors: [],
  });
  const exporter = new PrometheusExporter({
    ...address,
    preventServerStart: true,
    metricProducers: [{ collect: collectMetrics }],
  });
  // The exporter collects only after a provider has registered it.
  new MeterProvider({ resource, readers: [exporter] });
  const hostAndPort = `${address.host}:${address.port}`;
  await exporter.startServer().catch((cause: NodeJS.ErrnoException) => {
    const message = `cannot listen on ${hostAndPort} (${cause.code}). Specify another port with --port.`;
    throw new ConstraintGuardError("invalid_config", message, { cause });
  });
  return `http://${hostAndPort}/metrics`;
}
