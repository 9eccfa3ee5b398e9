import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { ConstraintGuardError } from "../errors.ts";

/** The length in bytes of the longest byte-order mark (BOM), which is that of UTF-8. */
export const MAX_BOM_LENGTH = 3;

export interface StreamDecoder {
  /** The encoding that the BOM of the stream declares, or null if the stream has no BOM and is therefore UTF-8. */
  bomEncoding: ReturnType<typeof getBOMEncoding>;
  /** Decodes the next `chunk`. A leading BOM is removed, and an invalid byte sequence becomes U+FFFD. */
  decodeChunk(chunk: Uint8Array): string;
}

/**
 * Returns a `TextDecoder` for the encoding that `getBOMEncoding` reports for `prefix`. The library's
 * `legacyHookDecode` is equivalent, but it can neither reject invalid input nor decode a stream.
 */
function createTextDecoder(prefix: Uint8Array, fatal: boolean) {
  return new TextDecoder(getBOMEncoding(prefix) ?? undefined, { fatal });
}

/** Decodes `bytes` and removes a leading BOM. Throws an error that names `sourceName` if a byte sequence is invalid. */
export function decodeText(bytes: Uint8Array, sourceName: string): string {
  try {
    return createTextDecoder(bytes, true).decode(bytes);
  } catch (cause) {
    const message = `${sourceName} is not UTF-8 text, or UTF-16 with a byte-order mark. Save it as UTF-8.`;
    throw new ConstraintGuardError("unreadable", message, { cause });
  }
}

/** Returns a decoder for the stream whose first `MAX_BOM_LENGTH` bytes are `prefix`. It does not consume `prefix`. */
export function createStreamDecoder(prefix: Uint8Array): StreamDecoder {
  const decoder = createTextDecoder(prefix, false);
  return { bomEncoding: getBOMEncoding(prefix), decodeChunk: (chunk) => decoder.decode(chunk, { stream: true }) };
}
