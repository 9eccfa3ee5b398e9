import { createHash } from "node:crypto";
import { join } from "node:path";
import { zstdCompressSync } from "node:zlib";
import { expect, test } from "vitest";
import { CHUNK_BYTES, openFileSource } from "../../src/transcripts/byte-source.ts";
import { ZSTD_PREFIX_LENGTH } from "../../src/transcripts/zstd.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

const shortContent = Buffer.from("one line\n".repeat(100));
const repetitiveContent = Buffer.alloc(20_000_000, "x");
/** This content is incompressible, so its frame is longer than `ZSTD_PREFIX_LENGTH`. */
const longContent = createHash("shake256", { outputLength: 5 * ZSTD_PREFIX_LENGTH }).digest();

function writeCompressedFile(...frames: Buffer[]) {
  return join(createTemporaryDirectory({ "a.jsonl.zst": Buffer.concat(frames) }), "a.jsonl.zst");
}

function readAllBytes(file: string) {
  using source = openFileSource(file);
  const chunks: Buffer[] = [];
  for (;;) {
    const chunk = Buffer.alloc(CHUNK_BYTES);
    const byteCount = source.readChunk(chunk, 0);
    if (byteCount === 0) return Buffer.concat(chunks);
    chunks.push(chunk.subarray(0, byteCount));
  }
}

test.each([
  ["no frames", []],
  ["short concatenated frames", [shortContent, shortContent]],
  ["frames that are longer than the prefix", [shortContent, longContent, longContent]],
  ["a frame that expands beyond the output limit of the prefix", [repetitiveContent]],
])("decompresses a file with %s", (_, contents) => {
  const file = writeCompressedFile(...contents.map((content) => zstdCompressSync(content)));
  expect(readAllBytes(file).equals(Buffer.concat(contents))).toBe(true);
});

test.each([
  ["short", shortContent],
  ["long", longContent],
])("rejects a %s frame that is truncated or is followed by invalid data", (_, content) => {
  const frame = zstdCompressSync(content);
  for (const file of [writeCompressedFile(frame.subarray(0, -1)), writeCompressedFile(frame, shortContent)]) {
    expect(() => readAllBytes(file)).toThrow("a.jsonl.zst is truncated or is not Zstandard data");
  }
});
