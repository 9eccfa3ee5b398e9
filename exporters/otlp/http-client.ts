/**
 * The OTLP/HTTP client of all senders, on OpenTelemetry's serializers. The SDK's exporter classes are not used: they
 * hide partial success responses, and they add the headers and certificates in `process.env` to any endpoint.
 */
import type { ISerializer } from "@opentelemetry/otlp-transformer";
import type { ResourceMetrics } from "@opentelemetry/sdk-metrics";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { ConstraintGuardError } from "../../src/errors.ts";
import { formatUrlForDisplay } from "../../src/system/user-config.ts";
import { toJsonObject, toOptionalString } from "../../src/util/json-fields.ts";
import { runIgnoringErrors } from "../../src/util/try.ts";
import type { Destination, Signal } from "../destination.ts";
import { loadOtlpTransformer } from "../sdk/otel-packages.cjs";
import { decodeErrorBody, sanitizeCollectorMessage } from "./collector-message.ts";
import { getRetryTime, recordAcceptance, recordRejection } from "./collector-state.ts";
import { postWithRetries, RETRYABLE_STATUSES, type TransportResult } from "./transport.ts";

/** Limits a request to about 300 kB. Proxies commonly reject requests larger than 1 MB. */
export const MAX_SPANS_PER_REQUEST = 256;

/**
 * - `unavailable`: the collector did not take the data, and a later attempt can succeed.
 * - `misconfigured`: the response does not depend on the data, so an attempt can succeed after a change of settings.
 * - `rejected`: the collector refused this data. OTLP forbids sending it again.
 * - `unconfirmed`: the whole request was written and no response arrived, so the collector may have stored the data.
 */
export type ExportFailure = "unavailable" | "misconfigured" | "rejected" | "unconfirmed";

/** A failed export. The message contains the endpoint and the cause, but no credential. */
export class ExportError extends ConstraintGuardError {
  readonly failure: ExportFailure;
  /** The HTTP status code, if there was a response. */
  readonly status: number | undefined;

  constructor(url: string, reason: string, failure: ExportFailure, status?: number) {
    super("export_failed", `cannot export to ${formatUrlForDisplay(url)}: ${reason}`);
    this.failure = failure;
    this.status = status;
  }
}

/** The result of a request with a success status. OTLP forbids retrying the items that a partial success rejects. */
export interface ExportResponse {
  rejectedCount: number;
  /** The collector's sanitized message, or a statement that it gave none. */
  message: string;
}

const RECEIVER_URL_HINT = "Specify the base URL of an OTLP/HTTP receiver, usually on port 4318";
const CREDENTIALS_HINT =
  "Set the credentials with `cg config set headers` or OTEL_EXPORTER_OTLP_HEADERS; each applies only to the endpoint that is set with it";
const REASONS_BY_CODE: Record<string, string> = {
  ECONNREFUSED: "connection refused. Start the collector, or correct the endpoint",
  ENOTFOUND: "the host name was not found. Correct the endpoint",
  ERR_INVALID_HTTP_TOKEN: "a header name is invalid. Write headers as name=value,name=value",
  401: `HTTP 401. ${CREDENTIALS_HINT}`,
  403: `HTTP 403. ${CREDENTIALS_HINT}`,
  404: `HTTP 404. ${RECEIVER_URL_HINT}`,
  415: "HTTP 415. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf or http/json, whichever the collector supports",
};
const CONFIGURATION_ERROR_STATUSES = new Set([401, 403, 404, 405, 407, 408, 415]);

function describeNetworkError(code: string): string {
  if (code.startsWith("HPE_")) return "the response is not HTTP/1.1. Port 4317 is gRPC; use 4318";
  if (/CERT|SIGNATURE/.test(code))
    return `the server certificate is not trusted (${code}). Set OTEL_EXPORTER_OTLP_CERTIFICATE to the path of the CA certificate`;
  return REASONS_BY_CODE[code] ?? code;
}

export const describeRetryTime = (retryTime: number): string =>
  `its Retry-After header forbids requests for ${Math.ceil((retryTime - Date.now()) / 1000)} more seconds`;

/** Returns the reason and the kind of the failure that `result` represents. */
function classifyFailure(result: TransportResult, destination: Destination): [reason: string, failure: ExportFailure] {
  if (result.type === "network_error") return [describeNetworkError(result.code), "unavailable"];
  if (result.type === "throttled") return [describeRetryTime(result.retryTime), "unavailable"];
  if (result.type === "timeout") {
    const timeoutMs = (result.isWritten && destination.responseTimeoutMs) || destination.timeoutMs;
    const reason = `no response within ${timeoutMs} ms. OTEL_EXPORTER_OTLP_TIMEOUT sets the limit`;
    return [reason, result.isWritten ? "unconfirmed" : "unavailable"];
  }
  const { status, body, isProtobuf } = result;
  if (status < 300) return [`the response is an HTML page. ${RECEIVER_URL_HINT}`, "misconfigured"];
  if (status < 400) return [`HTTP ${status}. Redirects are not followed; specify the final URL`, "misconfigured"];
  const message = sanitizeCollectorMessage(decodeErrorBody(body, isProtobuf), destination);
  // The body of an authentication error can quote a credential in a form that cannot be redacted.
  const reason = REASONS_BY_CODE[status] ?? `HTTP ${status}${message && `: ${message}`}`;
  if (!RETRYABLE_STATUSES.has(status))
    return [reason, CONFIGURATION_ERROR_STATUSES.has(status) ? "misconfigured" : "rejected"];
  const retryTime = getRetryTime(destination);
  const advice = retryTime ? describeRetryTime(retryTime) : "try again later";
  return [`the collector is busy or unavailable (${reason}); ${advice}`, "unavailable"];
}

/** The web interfaces of Jaeger and Grafana respond with status 200 and HTML on every path. */
const isHtmlPage = (body: Buffer): boolean => /^\s*<(!doctype|html)/i.test(body.toString("utf8", 0, 100));

/** Sends `request`, and records the outcome for `cg status` unless `itemCount` is 0. */
async function sendRequest<Request>(
  signal: Signal,
  request: Request,
  itemCount: number,
  serializers: Record<"json" | "protobuf", ISerializer<Request, unknown>>,
  destination: Destination,
): Promise<ExportResponse> {
  const { url, protocol } = destination;
  if (protocol === "grpc") {
    const reason = "only OTLP/HTTP is supported. Set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf";
    throw new ExportError(url, reason, "unavailable");
  }
  const serializer = protocol === "http/json" ? serializers.json : serializers.protobuf;
  const result = await postWithRetries(serializer.serializeRequest(request) ?? new Uint8Array(), destination);
  if (result.type !== "response" || result.status >= 300 || isHtmlPage(result.body)) {
    const [reason, failure] = classifyFailure(result, destination);
    const status = result.type === "response" ? result.status : undefined;
    // A backend with no metrics pipeline, such as Jaeger, responds with 404, which is not recorded as a rejection.
    const isUnsupportedSignal = signal === "metrics" && status === 404;
    if (itemCount > 0 && (failure === "rejected" || (failure === "misconfigured" && !isUnsupportedSignal)))
      recordRejection(destination, signal, failure === "rejected" ? itemCount : 0, reason);
    throw new ExportError(url, reason, failure, status);
  }
  // The status indicates that the data was accepted, so a malformed response body is ignored.
  const { partialSuccess } = toJsonObject(runIgnoringErrors(() => serializer.deserializeResponse(result.body)));
  const { rejectedSpans, rejectedDataPoints, errorMessage } = toJsonObject(partialSuccess);
  // OTLP JSON encodes 64-bit integers as strings.
  const rejectedCount = Math.min(itemCount, Math.max(0, Number(rejectedSpans ?? rejectedDataPoints) || 0));
  const message = sanitizeCollectorMessage(toOptionalString(errorMessage) ?? "", destination) || "it gave no reason";
  if (rejectedCount > 0) recordRejection(destination, signal, rejectedCount, message);
  else if (itemCount > 0) recordAcceptance(destination, signal);
  return { rejectedCount, message };
}

export function sendSpans(spans: ReadableSpan[], destination: Destination): Promise<ExportResponse> {
  const { JsonTraceSerializer: json, ProtobufTraceSerializer: protobuf } = loadOtlpTransformer();
  return sendRequest("traces", spans, spans.length, { json, protobuf }, destination);
}

export function sendMetrics(metrics: ResourceMetrics, destination: Destination): Promise<ExportResponse> {
  const { JsonMetricsSerializer: json, ProtobufMetricsSerializer: protobuf } = loadOtlpTransformer();
  const dataPointCount = metrics.scopeMetrics
    .flatMap((scope) => scope.metrics)
    .reduce((count, { dataPoints }) => count + dataPoints.length, 0);
  return sendRequest("metrics", metrics, dataPointCount, { json, protobuf }, destination);
}

/** Tests the connection by sending a request with no spans, which a receiver accepts without storing anything. */
export async function probeCollector(destination: Destination): Promise<void> {
  await sendSpans([], destination);
}
