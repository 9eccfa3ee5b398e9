import { CHUNK_BYTES, openFileSource } from "../../transcripts/byte-source.ts";
import { runIgnoringErrors } from "../../util/try.ts";

/** Matches the start of an OTLP JSON export request in the first line that starts a JSON object. */
const FIRST_REQUEST =
  /^(?:[ \t]*[^\s{][^\r\n]*[\r\n]|[ \t]*[\r\n])*[ \t]*(?=\{\s*"resource(?:Spans|Metrics|Logs)"\s*:)/;
const MAX_PREFIX_LENGTH = 4096;

/**
 * Returns the length in bytes of the text that precedes the first export request in `prefix`, such as a title or a
 * comment. Returns undefined if `prefix` is not the start of a span file.
 */
export function findFirstRequest(prefix: Buffer): number | undefined {
  return FIRST_REQUEST.exec(prefix.toString("latin1", 0, MAX_PREFIX_LENGTH))?.[0].length;
}

/** Returns whether `file` has OTLP JSON export requests. Returns false if it cannot be read. */
export function isSpanFile(file: string): boolean {
  const offset = runIgnoringErrors(() => {
    using source = openFileSource(file, 0, MAX_PREFIX_LENGTH);
    const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
    return findFirstRequest(chunk.subarray(0, source.readChunk(chunk, 0)));
  });
  return offset !== undefined;
}
