/** Streams the spans of an OTLP JSON or JSON Lines file. Only one span is in memory at a time. */
import type { SpanAttributes } from "../../telemetry/names.ts";
import { ATTRIBUTES, type AttributeName } from "../../telemetry/names.ts";
import { CHUNK_BYTES, openFileSource } from "../../transcripts/byte-source.ts";
import { parseJsonObject, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import { findFirstRequest } from "./detect.ts";

export interface FileSpan {
  name: string;
  traceId: string;
  spanId: string | undefined;
  parentSpanId: string | undefined;
  /** The start and the end, in epoch milliseconds. */
  startTime: number;
  time: number;
  /** The attributes that are in the registry and have the type that it states. */
  attributes: SpanAttributes;
}

/** The nesting depth of a span: `{"resourceSpans":[{"scopeSpans":[{"spans":[{`. */
const SPAN_DEPTH = 7;
const MAX_SPAN_LENGTH = 16 * 1024 * 1024;
const [NEWLINE, QUOTE, OPEN_BRACKET, BACKSLASH, CLOSE_BRACKET, OPEN_BRACE, CLOSE_BRACE] = Buffer.from('\n"[\\]{}');

/**
 * Calls `onSpan` for each span of `file` whose JSON contains `requiredText`. Returns the number of requests and spans
 * that are truncated or malformed. A document is one line of any length, so spans are delimited by nesting depth.
 */
export function readSpans(file: string, requiredText: string, onSpan: (span: FileSpan) => void): number {
  using source = openFileSource(file);
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let [depth, errorCount, spanLength] = [0, 0, 0];
  let [isInString, isEscaped, isLineStart] = [false, false, true];
  /** The bytes of the current span in earlier chunks. */
  let fragments: Buffer[] = [];
  const processSpan = (bytes: Buffer): void => {
    if (spanLength > MAX_SPAN_LENGTH) errorCount++;
    else if (bytes.includes(requiredText)) {
      const json = parseJsonObject(bytes.toString());
      if (!json) errorCount++;
      else if (typeof json.traceId === "string") onSpan(decodeSpan(json));
    }
  };
  let byteCount = source.readChunk(chunk, 0);
  // A title can contain brackets and quotes, so it is replaced with whitespace.
  chunk.fill(" ", 0, findFirstRequest(chunk.subarray(0, byteCount)) ?? 0);
  for (; byteCount > 0; byteCount = source.readChunk(chunk, 0)) {
    let spanOffset = 0;
    for (let offset = 0; offset < byteCount; offset++) {
      const byte = chunk[offset];
      // An unindented brace starts a request, so a line that a crash truncated does not hide the lines after it.
      if (isLineStart && byte === OPEN_BRACE && depth > 0) [depth, errorCount] = [0, errorCount + 1];
      isLineStart = byte === NEWLINE;
      if (isLineStart) isInString = isEscaped = false;
      else if (isEscaped) isEscaped = false;
      else if (byte === QUOTE) isInString = !isInString;
      else if (isInString) isEscaped = byte === BACKSLASH;
      else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) {
        if (++depth === SPAN_DEPTH) [spanOffset, spanLength, fragments] = [offset, 0, []];
      } else if ((byte === CLOSE_BRACE || byte === CLOSE_BRACKET) && depth > 0 && depth-- === SPAN_DEPTH) {
        const lastFragment = chunk.subarray(spanOffset, offset + 1);
        if (byte === CLOSE_BRACE)
          processSpan(fragments.length > 0 ? Buffer.concat([...fragments, lastFragment]) : lastFragment);
      }
    }
    if (depth < SPAN_DEPTH) continue;
    spanLength += byteCount - spanOffset;
    if (spanLength <= MAX_SPAN_LENGTH) fragments.push(Buffer.from(chunk.subarray(spanOffset, byteCount)));
  }
  return errorCount + Number(depth > 0);
}

function decodeSpan(json: Readonly<Record<string, unknown>>): FileSpan {
  const attributes: Record<string, unknown> = {};
  for (const { key, value } of toArray(json.attributes).map(toJsonObject)) {
    if (typeof key === "string" && Object.hasOwn(ATTRIBUTES, key))
      attributes[key] = decodeValue(value, ATTRIBUTES[key as AttributeName][0]);
  }
  const [startTime = 0, time = 0] = [json.startTimeUnixNano, json.endTimeUnixNano].map((nanoseconds) =>
    Math.round((decodeNumber(nanoseconds) ?? 0) / 1e6),
  );
  return {
    name: toOptionalString(json.name) ?? "",
    traceId: String(json.traceId),
    spanId: toOptionalString(json.spanId),
    parentSpanId: toOptionalString(json.parentSpanId),
    startTime,
    time,
    attributes,
  };
}

/** OTLP JSON encodes a 64-bit integer as a string or as a number. */
function decodeNumber(value: unknown): number | undefined {
  const number = typeof value === "string" ? Number(value) : value;
  return typeof number === "number" && Number.isFinite(number) && number >= 0 ? number : undefined;
}

function decodeValue(anyValue: unknown, type: string): unknown {
  const { stringValue, boolValue, intValue, doubleValue, arrayValue } = toJsonObject(anyValue);
  if (type === "string") return toOptionalString(stringValue);
  if (type === "boolean") return boolValue === true;
  if (type !== "string[]") return decodeNumber(intValue ?? doubleValue);
  return toArray(toJsonObject(arrayValue).values).flatMap(
    (item) => toOptionalString(toJsonObject(item).stringValue) ?? [],
  );
}
