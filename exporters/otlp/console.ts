import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { loadTraceSdk } from "../sdk/otel-packages.cjs";
import type { ExportSettings } from "../settings.ts";

/** Prints `spans` with the SDK's console exporter, if `OTEL_TRACES_EXPORTER` selects it. */
export function printSpans(spans: ReadableSpan[], { exporterNames }: ExportSettings): void {
  if (exporterNames.traces.includes("console")) new (loadTraceSdk().ConsoleSpanExporter)().export(spans, () => {});
}
