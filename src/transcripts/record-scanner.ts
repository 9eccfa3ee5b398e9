import { parseJsonObject } from "../util/json-fields.ts";
import { type ByteSource, CHUNK_BYTES } from "./byte-source.ts";
import type { TranscriptReader } from "./transcript-format.ts";

/** The size limit of one record. It is well above the size of a record with 12 screenshots. */
export const MAX_RECORD_BYTES: number = 64 * 1024 * 1024;

export type RecordSink = Pick<TranscriptReader, "canSkipRecord" | "findUnusedRange" | "readRecord">;
/** Reports an unreadable record. `location` has the form "line 7", or "message 7" in a JSON document. */
export type RejectCallback = (location: string, reason: string) => void;

const LINE_FEED = 10;
const CARRIAGE_RETURN = 13;
const SPACE = 32;
const CLOSING_BRACE = 125;

const MIN_IMAGE_RECORD_BYTES = 50_000;
/** Matches the base64 signatures of PNG, JPEG, GIF and WebP, and the start of an image data URL. */
const IMAGE_DATA_PREFIX = /"(?:data|base64)":"(?:iVBORw0K|\/9j\/|R0lGOD|UklGR)|"image_url":"data:image\//g;

/**
 * Matches the start of a transcript that is one JSON document with a `messages` array, indented by two spaces. JSON
 * strings contain no raw line breaks, so such a document can be split at `MESSAGE_END`.
 */
const DOCUMENT_HEADER = /^(\s*\{ ?\n(?: {2}"\w+": [^\n]*\n)*? {2}"messages": \[) ?\n(?= {4}\{ ?\n {6}")/;
const MESSAGE_END = "\n    }";
/** Matches a multi-line document with any other formatting, which is parsed as one record. */
const OTHER_DOCUMENT = /^\s*\{(?: *\n|[^\n]*[,[] *\n\s+["{])/;

/** Splits JSON Lines, or a JSON document of messages, into records. It buffers one chunk or one record at a time. */
export class RecordScanner {
  /** The file offset after the last complete record. */
  offset: number;
  /** The file offset of the JSON Lines record that the sink is processing. */
  recordOffset = 0;
  readonly #source: ByteSource;
  readonly #sink: RecordSink;
  readonly #onReject: RejectCallback;
  #buffer = Buffer.allocUnsafe(2 * CHUNK_BYTES);
  #bufferedLength = 0;
  #layout: "lines" | "messages" | "whole" | undefined;
  #recordCount = 0;
  #isOversized = false;

  constructor(source: ByteSource, sink: RecordSink, onReject: RejectCallback) {
    this.#onReject = onReject;
    this.#source = source;
    this.#sink = sink;
    this.offset = source.startOffset;
  }

  /** Reads one more chunk. Returns false at the end of the input. */
  scanChunk(): boolean {
    this.#ensureCapacity();
    const previousLength = this.#bufferedLength;
    this.#bufferedLength += this.#source.readChunk(this.#buffer, previousLength);
    if (this.#bufferedLength === previousLength) return false;
    // The scan overlaps the previous chunk to find a delimiter that spans the chunk boundary.
    const scanStart = Math.max(0, previousLength - MESSAGE_END.length);
    const newBytes = this.#buffer.subarray(scanStart, this.#bufferedLength);
    normalizeLineEndings(newBytes);
    this.#layout ??= this.#detectLayout();
    if (this.#layout === "lines" && newBytes.includes(LINE_FEED)) this.#splitLines();
    else if (this.#layout === "messages" && newBytes.includes(MESSAGE_END)) this.#splitMessages();
    return true;
  }

  /** Parses the bytes after the last delimiter. For a file that is still being written, use `scanCompleteRemainder`. */
  scanRemainder(): void {
    const remainder = this.#decodeRange(0, this.#bufferedLength);
    if (this.#layout === "messages" && /^\s*\]/.test(remainder)) return;
    this.#parseRecord(remainder, this.#layout === "whole" ? "it is not valid JSON" : "it is truncated or is not JSON");
  }

  /**
   * Parses a last record that lacks only its line ending. This is safe because no proper prefix of a JSON object is
   * valid.
   */
  scanCompleteRemainder(): void {
    const record =
      this.#layout === "lines" && !this.#isOversized && parseJsonObject(this.#decodeRange(0, this.#bufferedLength));
    if (!record) return;
    this.recordOffset = this.offset;
    this.#sink.readRecord(record);
    this.#discardBytes(this.#bufferedLength);
  }

  #detectLayout(): "lines" | "messages" | "whole" {
    const text = this.#buffer.toString("latin1", 0, Math.min(this.#bufferedLength, 4096));
    const head = DOCUMENT_HEADER.exec(text);
    if (!head?.[1]) return OTHER_DOCUMENT.test(text) ? "whole" : "lines";
    this.#sink.readRecord(parseJsonObject(`${this.#decodeRange(0, head[1].length)}]}`) ?? {});
    this.#discardBytes(head[0].length);
    return "messages";
  }

  #splitLines(): void {
    const text = this.#buffer.toString("latin1", 0, this.#buffer.lastIndexOf(LINE_FEED, this.#bufferedLength - 1) + 1);
    for (let start = 0; start < text.length;) {
      const end = text.indexOf("\n", start);
      this.recordOffset = this.offset + start;
      this.#processRecord(text, start, end);
      start = end + 1;
    }
    this.#discardBytes(text.length);
  }

  #splitMessages(): void {
    const text = this.#buffer.toString("latin1", 0, this.#bufferedLength);
    let start = 0;
    for (let end = text.indexOf(MESSAGE_END); end >= 0; end = text.indexOf(MESSAGE_END, start)) {
      const openingBraceIndex = text.indexOf("{", start);
      // A `]` ends the `messages` array, and the remaining keys of the document are not records.
      if (!this.#isOversized && text.slice(start, openingBraceIndex).includes("]")) break;
      this.#processRecord(text, openingBraceIndex, end + MESSAGE_END.length);
      start = end + MESSAGE_END.length;
    }
    this.#discardBytes(start);
  }

  #processRecord(text: string, start: number, end: number): void {
    const endsWithBrace = text.charCodeAt(text.charCodeAt(end - 1) === SPACE ? end - 2 : end - 1) === CLOSING_BRACE;
    const isComplete = endsWithBrace && !this.#isOversized;
    if (isComplete && this.#sink.canSkipRecord(text, start, end)) {
      this.#recordCount++;
      return;
    }
    const unusedRange = isComplete ? this.#sink.findUnusedRange?.(text, start, end) : undefined;
    const json = unusedRange
      ? `${this.#decodeWithoutImages(text, start, unusedRange.start)}null${this.#decodeRange(unusedRange.end, end)}`
      : this.#decodeWithoutImages(text, start, end);
    this.#parseRecord(json, "it is not a JSON object");
  }

  /** Decodes `text[start..end)` without image data, which is unused and can make up most of a file. */
  #decodeWithoutImages(text: string, start: number, end: number): string {
    if (end - start < MIN_IMAGE_RECORD_BYTES) return this.#decodeRange(start, end);
    const record = text.slice(start, end);
    let json = "";
    let position = 0;
    IMAGE_DATA_PREFIX.lastIndex = 0;
    while (IMAGE_DATA_PREFIX.test(record)) {
      const closingQuoteIndex = record.indexOf('"', IMAGE_DATA_PREFIX.lastIndex);
      if (closingQuoteIndex < 0 || record[closingQuoteIndex - 1] === "\\") break;
      json += this.#decodeRange(start + position, start + IMAGE_DATA_PREFIX.lastIndex);
      position = IMAGE_DATA_PREFIX.lastIndex = closingQuoteIndex;
    }
    return json + this.#decodeRange(start + position, end);
  }

  /** Decodes from the buffer, because a slice of the chunk's string would keep the whole chunk in memory. */
  #decodeRange(start: number, end: number): string {
    return this.#buffer.toString("utf8", start, end);
  }

  #parseRecord(json: string, failureReason: string): void {
    this.#recordCount++;
    // Concatenated files have a byte-order mark at the start of each part, which `trim` removes.
    const text = json.trim();
    if (text === "" && !this.#isOversized) return;
    const record = this.#isOversized || !text.startsWith("{") ? undefined : parseJsonObject(text);
    if (record) this.#sink.readRecord(record);
    else {
      const reason = this.#isOversized
        ? `it exceeds the limit of ${MAX_RECORD_BYTES / 2 ** 20} MiB for a record`
        : text.startsWith("[")
          ? "it starts a JSON array, and a transcript has one object on each line"
          : failureReason;
      this.#onReject(`${this.#layout === "messages" ? "message" : "line"} ${this.#recordCount}`, reason);
    }
    this.#isOversized = false;
  }

  #discardBytes(length: number): void {
    this.#buffer.copyWithin(0, length, this.#bufferedLength);
    this.#bufferedLength -= length;
    this.offset += length;
  }

  #ensureCapacity(): void {
    if (this.#bufferedLength > MAX_RECORD_BYTES || (this.#isOversized && this.#bufferedLength > CHUNK_BYTES)) {
      this.#isOversized = true;
      this.#discardBytes(this.#bufferedLength - MESSAGE_END.length);
    }
    if (this.#buffer.length - this.#bufferedLength >= CHUNK_BYTES) return;
    const largerBuffer = Buffer.allocUnsafe(Math.min(this.#buffer.length * 4, MAX_RECORD_BYTES + CHUNK_BYTES));
    this.#buffer.copy(largerBuffer, 0, 0, this.#bufferedLength);
    this.#buffer = largerBuffer;
  }
}

/** Converts CRLF and CR to LF in place, preserving offsets. A trailing CR is left until the next byte is available. */
function normalizeLineEndings(bytes: Buffer): void {
  for (let index = bytes.indexOf(CARRIAGE_RETURN); index >= 0 && index < bytes.length - 1;) {
    bytes[index] = bytes[index + 1] === LINE_FEED ? SPACE : LINE_FEED;
    index = bytes.indexOf(CARRIAGE_RETURN, index + 1);
  }
}
