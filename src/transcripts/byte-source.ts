import { closeSync, openSync, readSync } from "node:fs";
import { createStreamDecoder, MAX_BOM_LENGTH } from "../system/decode.ts";
import { createReadError } from "../system/files.ts";
import { stripByteOrderMark } from "../util/text.ts";
import { decompressZstdFile, ZSTD_PREFIX_LENGTH } from "./zstd.ts";

/** Provides text as chunks of UTF-8 bytes. */
export interface ByteSource extends Disposable {
  /** The file offset of the first byte that `readChunk` returns. */
  startOffset: number;
  /** Writes up to `CHUNK_BYTES` bytes to `target` at `offset`. Returns the byte count, which is 0 at the end. */
  readChunk(target: Buffer, offset: number): number;
}

/** This size keeps the string of a chunk in V8's young generation, where it is collected quickly. */
export const CHUNK_BYTES: number = 96 * 1024;

/**
 * Opens the byte range `[startOffset, endOffset)` of `file`. UTF-16 is transcoded to UTF-8. A `.zst` file is
 * decompressed in full, regardless of the range.
 */
export function openFileSource(file: string, startOffset = 0, endOffset = Number.POSITIVE_INFINITY): ByteSource {
  const wrapReadErrors = <Result>(operation: () => Result): Result => {
    try {
      return operation();
    } catch (cause) {
      throw createReadError(file, cause);
    }
  };
  const descriptor = wrapReadErrors(() => openSync(file, "r"));
  const closeFile = (): void => closeSync(descriptor);
  let position = 0;
  const readRawBytes = (target: Buffer, offset: number, length: number): number => {
    const byteCount = wrapReadErrors(() =>
      readSync(descriptor, target, offset, Math.max(0, Math.min(length, endOffset - position)), position),
    );
    position += byteCount;
    return byteCount;
  };
  const readIntoBuffer = (buffer: Buffer): Buffer => buffer.subarray(0, readRawBytes(buffer, 0, buffer.length));

  const isCompressed = /\.zst$/i.test(file);
  let prefix: Buffer;
  try {
    prefix = readIntoBuffer(Buffer.allocUnsafe(isCompressed ? ZSTD_PREFIX_LENGTH : MAX_BOM_LENGTH));
  } catch (error) {
    closeFile();
    throw error;
  }
  if (isCompressed) {
    closeFile();
    return createIteratorSource(decompressZstdFile(file, prefix));
  }

  const { bomEncoding, decodeChunk } = createStreamDecoder(prefix);
  position = Math.max(startOffset, bomEncoding === "utf-8" ? MAX_BOM_LENGTH : 0);
  const source = { startOffset: position, [Symbol.dispose]: closeFile };
  if (!bomEncoding || bomEncoding === "utf-8") {
    return { ...source, readChunk: (target, offset) => readRawBytes(target, offset, CHUNK_BYTES) };
  }
  const utf16Buffer = Buffer.allocUnsafe(CHUNK_BYTES / 2);
  return { ...source, readChunk: (target, offset) => target.write(decodeChunk(readIntoBuffer(utf16Buffer)), offset) };
}

/** Returns a source for `text` without its byte-order mark. */
export function createTextSource(text: string): ByteSource {
  return createIteratorSource([Buffer.from(stripByteOrderMark(text))].values());
}

/** Returns a source for the concatenation of `buffers`. Only the last buffer may be empty. */
function createIteratorSource(buffers: Iterator<Uint8Array, void>): ByteSource {
  let unreadBytes: Uint8Array = new Uint8Array();
  return {
    startOffset: 0,
    readChunk(target, offset) {
      if (unreadBytes.length === 0) unreadBytes = buffers.next().value ?? unreadBytes;
      const chunk = unreadBytes.subarray(0, CHUNK_BYTES);
      target.set(chunk, offset);
      unreadBytes = unreadBytes.subarray(chunk.length);
      return chunk.length;
    },
    [Symbol.dispose]: () => void buffers.return?.(),
  };
}
