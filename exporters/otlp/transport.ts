/**
 * Posts OTLP/HTTP requests. The SDK's transport cannot serve here: it discards `Retry-After`, decodes a protobuf error
 * body as UTF-8, and does not report whether a request that timed out had been written.
 */
import type { IncomingMessage } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { readTextFile } from "../../src/system/files.ts";
import { VERSION } from "../../src/version.ts";
import type { Destination } from "../destination.ts";
import { loadCore, loadOtlpHttpExporterBase } from "../sdk/otel-packages.cjs";
import { getRetryTime, recordRetryTime } from "./collector-state.ts";

export type TransportResult =
  | { type: "response"; status: number; body: Buffer; isProtobuf: boolean; retryAfter?: string }
  | { type: "network_error"; code: string }
  /** If `isWritten` is true, the collector may have stored the data. */
  | { type: "timeout"; isWritten: boolean }
  | { type: "throttled"; retryTime: number };

export const RETRYABLE_STATUSES: ReadonlySet<number> = new Set([429, 502, 503, 504]);
/** `ECONNREFUSED` is excluded, so that a command fails immediately if no collector runs. */
const RETRYABLE_ERROR_CODES = new Set(["ECONNRESET", "EPIPE", "ETIMEDOUT", "EAI_AGAIN"]);
const INITIAL_BACKOFF_MS = 1000;
const MAX_ATTEMPT_COUNT = 5;
const MAX_RETRY_AFTER_MS = 86_400_000;
const MAX_RESPONSE_BYTES = 64 * 1024;

/**
 * Posts `body`, and retries with exponential backoff within `destination.timeoutMs`. A timeout is never retried, and
 * a redirect is never followed, because it would carry the headers to another endpoint.
 */
export async function postWithRetries(body: Uint8Array, destination: Destination): Promise<TransportResult> {
  const deadline = Date.now() + destination.timeoutMs;
  for (let attemptCount = 1; ; attemptCount++) {
    for (let retryTime = getRetryTime(destination); retryTime; retryTime = getRetryTime(destination)) {
      if (retryTime >= deadline) return { type: "throttled", retryTime };
      await sleep(retryTime - Date.now());
    }
    const result = await postRequest(body, destination);
    const isRetryable =
      result.type === "response"
        ? RETRYABLE_STATUSES.has(result.status)
        : result.type === "network_error" && RETRYABLE_ERROR_CODES.has(result.code);
    if (!isRetryable) return result;
    const retryAfterMs = result.type === "response" ? parseRetryAfter(result.retryAfter) : undefined;
    if (retryAfterMs) recordRetryTime(destination, Date.now() + retryAfterMs);
    const delayMs = retryAfterMs ?? INITIAL_BACKOFF_MS * 1.5 ** (attemptCount - 1) * (0.8 + 0.4 * Math.random());
    if (attemptCount === MAX_ATTEMPT_COUNT || Date.now() + delayMs >= deadline) return result;
    await sleep(delayMs);
  }
}

/** Parses a count of seconds or an HTTP date. Returns undefined unless it gives a positive delay in milliseconds. */
function parseRetryAfter(value = ""): number | undefined {
  const delayMs = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return delayMs > 0 ? Math.min(delayMs, MAX_RETRY_AFTER_MS) : undefined;
}

async function postRequest(body: Uint8Array, destination: Destination): Promise<TransportResult> {
  const { protocol, gzip, tls, timeoutMs, responseTimeoutMs } = destination;
  const url = new URL(destination.url);
  const [ca, cert, key] = [tls.ca, tls.cert, tls.key].map((file) => file && readTextFile(file));
  const agent = await loadOtlpHttpExporterBase().httpAgentFactoryFromOptions({ ca, cert, key })(url.protocol);
  const headers = {
    ...loadCore().parseKeyPairsIntoRecord(destination.headers),
    "Content-Type": protocol === "http/json" ? "application/json" : "application/x-protobuf",
    "User-Agent": `constraintguard/${VERSION}`,
    ...(gzip && { "Content-Encoding": "gzip" }),
  };
  const { promise, resolve } = Promise.withResolvers<TransportResult>();
  const handleError = (error: NodeJS.ErrnoException): void =>
    resolve({ type: "network_error", code: error.code ?? error.name });
  let isWritten = false;
  const handleTimeout = (): void => resolve({ type: "timeout", isWritten });
  let timer = setTimeout(handleTimeout, timeoutMs);
  try {
    // The modules are loaded at use, so that an application's HTTP instrumentation can patch them first.
    const { request } =
      url.protocol === "http:" ? process.getBuiltinModule("node:http") : process.getBuiltinModule("node:https");
    request(url, { method: "POST", headers, agent }, (response) => void readResponse(response).then(resolve))
      .on("error", handleError)
      .on("finish", () => {
        isWritten = true;
        if (responseTimeoutMs === undefined) return;
        clearTimeout(timer);
        timer = setTimeout(handleTimeout, responseTimeoutMs).unref();
      })
      .end(gzip ? process.getBuiltinModule("node:zlib").gzipSync(body) : body);
  } catch (error) {
    handleError(error as Error);
  }
  const result = await promise;
  clearTimeout(timer);
  agent.destroy();
  return result;
}

/** Reads up to `MAX_RESPONSE_BYTES` of `response`. The status is valid even if the body is truncated. */
async function readResponse(response: IncomingMessage): Promise<TransportResult> {
  const chunks: Buffer[] = [];
  let byteCount = 0;
  try {
    for await (const chunk of response) {
      chunks.push(chunk);
      byteCount += chunk.length;
      if (byteCount > MAX_RESPONSE_BYTES) break;
    }
  } catch {
    // The connection closed before the end of the body.
  }
  return {
    type: "response",
    status: response.statusCode ?? 0,
    body: Buffer.concat(chunks),
    isProtobuf: response.headers["content-type"]?.includes("protobuf") === true,
    retryAfter: response.headers["retry-after"],
  };
}
