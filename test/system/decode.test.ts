import { expect, test } from "vitest";
import { createStreamDecoder, decodeText, MAX_BOM_LENGTH } from "../../src/system/decode.ts";

const text = "é→😀";

test.each([
  [null, Buffer.from(text)],
  ["utf-8", Buffer.from(`\uFEFF${text}`)],
  ["utf-16le", Buffer.from(`\uFEFF${text}`, "utf16le")],
  ["utf-16be", Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
])("decodes input with the BOM encoding %s, in one call and byte by byte", (bomEncoding, bytes) => {
  expect(decodeText(bytes, "a.md")).toBe(text);
  const decoder = createStreamDecoder(bytes.subarray(0, MAX_BOM_LENGTH));
  expect(decoder.bomEncoding).toBe(bomEncoding);
  expect(Array.from(bytes, (byte) => decoder.decodeChunk(Uint8Array.of(byte))).join("")).toBe(text);
});

test("rejects invalid UTF-8 in a document and replaces it in a stream", () => {
  const bytes = Buffer.from("café au lait", "latin1");
  expect(() => decodeText(bytes, "a.md")).toThrow("a.md is not UTF-8 text");
  expect(createStreamDecoder(bytes).decodeChunk(bytes)).toBe("caf\uFFFD au lait");
});
