/** The child process of `exportQueuedSpansSync`. */
import { json } from "node:stream/consumers";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { sendSpans } from "../../exporters/otlp/http-client.ts";
import type { ExitExport } from "./exit-export.ts";

const { destination, resource, spans } = (await json(process.stdin)) as ExitExport;
const readableSpans = spans.map(({ context, ...span }) => ({ ...span, resource, spanContext: () => context }));
await sendSpans(readableSpans as ReadableSpan[], destination);
