import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { ConstraintGuardError } from "../../src/errors.ts";
import { makeDirectory } from "../../src/system/make-directory.ts";
import { computeHash } from "../otlp/recorded-spans.ts";
import { tryAcquireLock } from "../spool/lock.ts";

const FORMAT_VERSION = "v1";
const SPAN_ID_BYTES = 8;

/**
 * Records the spans that a collector has accepted, in one file of 8-byte span IDs for each conversation. Backends do
 * not deduplicate spans.
 */
export class SentLog {
  readonly #directory: string;
  readonly releaseLock: () => Promise<void>;

  private constructor(directory: string, releaseLock: () => Promise<void>) {
    this.#directory = directory;
    this.releaseLock = releaseLock;
  }

  static async openForEndpoint(stateDirectory: string, url: string): Promise<SentLog> {
    const directory = join(stateDirectory, "exported", FORMAT_VERSION, computeHash(url, 16));
    let releaseLock: Awaited<ReturnType<typeof tryAcquireLock>>;
    try {
      makeDirectory(directory, 0o700);
      releaseLock = await tryAcquireLock(directory);
    } catch (cause) {
      throw createWriteError(directory, cause);
    }
    if (releaseLock) return new SentLog(directory, releaseLock);
    throw new ConstraintGuardError(
      "export_failed",
      "another `cg otel trace` is sending to this endpoint. Retry after it exits.",
    );
  }

  /**
   * Returns a predicate that tests whether a span ID was sent. A sorted `BigUint64Array` uses a tenth of the memory of
   * a `Set` of strings.
   */
  createSpanLookup(conversationId: string): (spanId: string) => boolean {
    const file = this.#getLogPath(conversationId);
    const bytes = existsSync(file) ? readFileSync(file) : Buffer.alloc(0);
    const trailingByteCount = bytes.length % SPAN_ID_BYTES;
    if (trailingByteCount > 0) this.#appendBytes(conversationId, Buffer.alloc(SPAN_ID_BYTES - trailingByteCount));
    const sortedIds = BigUint64Array.from({ length: Math.floor(bytes.length / SPAN_ID_BYTES) }, (_, index) =>
      bytes.readBigUInt64BE(index * SPAN_ID_BYTES),
    ).sort();
    return (spanId) => {
      const targetId = BigInt(`0x${spanId}`);
      let low = 0;
      for (let high = sortedIds.length; low < high;) {
        const middle = (low + high) >>> 1;
        if ((sortedIds[middle] as bigint) < targetId) low = middle + 1;
        else high = middle;
      }
      return sortedIds[low] === targetId;
    };
  }

  recordSpanIds(conversationId: string, spanIds: readonly string[]): void {
    this.#appendBytes(conversationId, Buffer.from(spanIds.join(""), "hex"));
  }

  #appendBytes(conversationId: string, bytes: Buffer): void {
    try {
      appendFileSync(this.#getLogPath(conversationId), bytes, { mode: 0o600 });
    } catch (cause) {
      throw createWriteError(this.#directory, cause);
    }
  }

  #getLogPath(conversationId: string): string {
    return join(this.#directory, computeHash(conversationId, 24));
  }
}

function createWriteError(directory: string, cause: unknown): ConstraintGuardError {
  const { code } = cause as NodeJS.ErrnoException;
  const message = `cannot write the log of sent spans in ${directory} (${code}). Set CG_HOME to a writable directory.`;
  return new ConstraintGuardError("export_failed", message, { cause });
}
