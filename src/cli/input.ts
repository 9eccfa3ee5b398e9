import { InvalidArgumentError } from "commander";
import { decodeText } from "../system/decode.ts";
import { createSizeLimitError, MAX_DOCUMENT_BYTES, readTextFile } from "../system/files.ts";
import { parseJsonc } from "../system/json.ts";

export function getInputName(file: string): string {
  return file === "-" ? "stdin" : file;
}

/** Returns the entire decoded content of `file`, or of stdin if `file` is `-`. */
export async function readInput(file: string): Promise<string> {
  if (file !== "-") return readTextFile(file);
  const chunks: Buffer[] = [];
  let byteCount = 0;
  for await (const chunk of process.stdin as AsyncIterable<Buffer>) {
    byteCount += chunk.length;
    if (byteCount > MAX_DOCUMENT_BYTES) throw createSizeLimitError("stdin");
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "stdin");
}

export async function readJsonInput(file: string): Promise<unknown> {
  return parseJsonc(await readInput(file), getInputName(file));
}

/** Returns a Commander option parser that accepts a finite number from 0 to `max`. */
export function createNumberParser(max: number = Number.MAX_VALUE): (value: string) => number {
  return (value) => {
    const number = value.trim() === "" ? Number.NaN : Number(value);
    if (number >= 0 && number <= max) return number;
    throw new InvalidArgumentError(
      `Expected a number ${max === Number.MAX_VALUE ? "of at least 0" : `from 0 to ${max}`}.`,
    );
  };
}
