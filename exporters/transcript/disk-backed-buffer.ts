import { appendFileSync, closeSync, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ConstraintGuardError } from "../../src/errors.ts";

/** Much larger than the largest serialized span, whose attribute values all have length limits. */
const BUFFER_BYTES = 512 * 1024;
const NEWLINE_BYTE = 10;

/**
 * An append-only list that is written to a temporary file when it exceeds `BUFFER_BYTES`. Spans must be buffered
 * because a replay cannot pause for a slow collector, and because `--shift-to-now` needs the end time of the session.
 */
export class DiskBackedBuffer<Item> {
  /**
   * Items are stored as bytes, because buffered strings would be promoted to the old generation and increase the heap
   * size.
   */
  readonly #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  #bufferedByteCount = 0;
  /** The size in bytes of each chunk in the temporary file. */
  readonly #chunkSizes: number[] = [];
  #descriptor: number | undefined;

  appendItem(item: Item): void {
    const line = `${JSON.stringify(item)}\n`;
    if (this.#bufferedByteCount + 3 * line.length > BUFFER_BYTES) this.#flushToDisk();
    this.#bufferedByteCount += this.#buffer.write(line, this.#bufferedByteCount);
  }

  /** Yields the items in insertion order. It can be called only once, because it overwrites the buffer. */
  *readItems(): Generator<Item> {
    if (this.#descriptor === undefined) return yield* this.#parseItems(this.#bufferedByteCount);
    this.#flushToDisk();
    let position = 0;
    for (const byteCount of this.#chunkSizes) {
      position += readSync(this.#descriptor, this.#buffer, 0, byteCount, position);
      yield* this.#parseItems(byteCount);
    }
  }

  closeFile(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
  }

  #flushToDisk(): void {
    try {
      this.#descriptor ??= openUnlinkedFile();
      appendFileSync(this.#descriptor, this.#buffer.subarray(0, this.#bufferedByteCount));
    } catch (cause) {
      const message = `cannot write to ${tmpdir()} (${(cause as NodeJS.ErrnoException).code}). Free disk space, or set TMPDIR.`;
      throw new ConstraintGuardError("export_failed", message, { cause });
    }
    this.#chunkSizes.push(this.#bufferedByteCount);
    this.#bufferedByteCount = 0;
  }

  *#parseItems(byteCount: number): Generator<Item> {
    for (let startOffset = 0; startOffset < byteCount;) {
      const endOffset = this.#buffer.indexOf(NEWLINE_BYTE, startOffset);
      yield JSON.parse(this.#buffer.toString("utf8", startOffset, endOffset));
      startOffset = endOffset + 1;
    }
  }
}

/** Opens a temporary file and unlinks it immediately, so that no file remains if the process is killed. */
function openUnlinkedFile(): number {
  const directory = mkdtempSync(join(tmpdir(), "cg-"));
  const descriptor = openSync(join(directory, "spans"), "w+");
  rmSync(directory, { recursive: true });
  return descriptor;
}
