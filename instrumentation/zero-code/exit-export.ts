import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { SpanContext } from "@opentelemetry/api";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import type { Destination } from "../../exporters/destination.ts";
import type { QueuedSpans } from "../../exporters/sdk/queued-spans.ts";

const EXIT_EXPORT_TIMEOUT_MS = 3000;
const SPAN_FIELDS = [
  "name",
  "kind",
  "parentSpanContext",
  "startTime",
  "endTime",
  "status",
  "attributes",
  "links",
  "events",
  "instrumentationScope",
] as const;

/** The standard input of exit-sender.ts. */
export interface ExitExport {
  destination: Destination;
  resource: Pick<ReadableSpan["resource"], "attributes" | "schemaUrl">;
  spans: (Partial<ReadableSpan> & { context: SpanContext })[];
}

/**
 * Sends the queued spans from a child process, and waits for it. After `process.exit` or an uncaught exception, the
 * event loop of this process does not run again, so it cannot send them itself.
 */
export function exportQueuedSpansSync({ spans, destination }: QueuedSpans): void {
  const [firstSpan] = spans;
  if (!firstSpan || !destination) return;
  const input: ExitExport = {
    destination,
    resource: { attributes: firstSpan.resource.attributes, schemaUrl: firstSpan.resource.schemaUrl },
    spans: [...spans].map((span) => ({
      ...Object.fromEntries(SPAN_FIELDS.map((field) => [field, span[field]])),
      context: span.spanContext(),
    })),
  };
  spawnSync(process.execPath, [join(import.meta.dirname, "exit-sender.js")], {
    input: JSON.stringify(input),
    // `NODE_OPTIONS` would load the application's instrumentations again.
    env: { ...process.env, NODE_OPTIONS: "" },
    stdio: ["pipe", "ignore", "ignore"],
    timeout: EXIT_EXPORT_TIMEOUT_MS,
    windowsHide: true,
  });
}
