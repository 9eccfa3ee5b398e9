export { OtlpFileExporter } from "./sdk/file-exporter.ts";
export { startTelemetry, type Telemetry, type TelemetryOptions } from "./sdk/start-telemetry.ts";
