/**
 * Synchronous Zstandard decompression with bounded memory. `node:zlib` has no synchronous streaming API, so the start
 * of a file is decompressed with one bounded call, and any remainder is streamed from a worker thread. Small files
 * and header reads therefore start no thread.
 */
import { ConstraintGuardError } from "../errors.ts";
import { runIgnoringErrors } from "../util/try.ts";

/** The number of compressed bytes that are decompressed on the calling thread. */
export const ZSTD_PREFIX_LENGTH: number = 512 * 1024;
const MAX_PREFIX_OUTPUT_LENGTH = 8 * 1024 * 1024;
const SHARED_BUFFER_LENGTH = 1024 * 1024;
const WORKER_TIMEOUT_MS = 60_000;

/** Values of the shared status word. A positive value is the number of unread bytes in the shared buffer. */
const STATUS = { empty: 0, ended: -1, failed: -2 } as const;

/** The worker's script. It is a string so that it needs no file of its own in any bundle. */
const WORKER_SOURCE = `
const { file, skipLength, status, sharedBytes } = process.getBuiltinModule("node:worker_threads").workerData;
const input = process.getBuiltinModule("node:fs").createReadStream(file);
const decompressor = process.getBuiltinModule("node:zlib").createZstdDecompress({ chunkSize: sharedBytes.length });
function publishStatus(value) {
  Atomics.store(status, 0, value);
  Atomics.notify(status, 0);
  while (Atomics.load(status, 0) === value) Atomics.wait(status, 0, value);
}
let position = 0;
decompressor.on("data", (chunk) => {
  const unreadBytes = chunk.subarray(Math.max(0, skipLength - position));
  position += chunk.length;
  if (unreadBytes.length === 0) return;
  sharedBytes.set(unreadBytes);
  publishStatus(unreadBytes.length);
});
decompressor.on("end", () => {
  const isComplete = decompressor.bytesWritten === process.getBuiltinModule("node:fs").statSync(file).size;
  publishStatus(isComplete ? ${STATUS.ended} : ${STATUS.failed});
});
for (const stream of [input, decompressor]) stream.on("error", () => publishStatus(${STATUS.failed}));
input.pipe(decompressor);
`;

/**
 * Yields the decompressed content of `file` in chunks. A chunk is valid only until the next one is requested. `prefix`
 * is the first `ZSTD_PREFIX_LENGTH` bytes of the file. Throws `unreadable` on reaching truncated or invalid data.
 */
export function* decompressZstdFile(file: string, prefix: Uint8Array): Generator<Uint8Array, void> {
  if (prefix.length === 0) return;
  const content = prefix.length < ZSTD_PREFIX_LENGTH ? decompressPrefix(prefix, "ZSTD_e_end") : undefined;
  if (content) {
    if (content.length > 0) yield content;
    return;
  }
  const head = decompressPrefix(prefix, "ZSTD_e_flush");
  if (head?.length) yield head;
  yield* decompressInWorker(file, head?.length ?? 0);
}

/**
 * Returns undefined if `input` is invalid or expands beyond `MAX_PREFIX_OUTPUT_LENGTH`. The mode `ZSTD_e_flush`
 * accepts an incomplete last frame, and `ZSTD_e_end` rejects it.
 */
function decompressPrefix(input: Uint8Array, finishMode: "ZSTD_e_end" | "ZSTD_e_flush"): Buffer | undefined {
  const { constants, zstdDecompressSync } = process.getBuiltinModule("node:zlib");
  const options = { finishFlush: constants[finishMode], maxOutputLength: MAX_PREFIX_OUTPUT_LENGTH, info: true };
  const result = runIgnoringErrors(() => zstdDecompressSync(input, options)) as
    | { buffer: Buffer; engine: { bytesWritten: number } }
    | undefined;
  // `node:zlib` reports no error for invalid data after a complete frame, but it leaves that data unconsumed.
  const hasTrailingData = finishMode === "ZSTD_e_end" && result?.engine.bytesWritten !== input.length;
  return hasTrailingData ? undefined : result?.buffer;
}

/** Yields the decompressed content of `file` after its first `skipLength` bytes. */
function* decompressInWorker(file: string, skipLength: number): Generator<Uint8Array, void> {
  const status = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT));
  const sharedBytes = new Uint8Array(new SharedArrayBuffer(SHARED_BUFFER_LENGTH));
  const { Worker } = process.getBuiltinModule("node:worker_threads");
  // The empty `execArgv` and `env` keep the application's preloaded modules out of the worker.
  const workerData = { file, skipLength, status, sharedBytes };
  const worker = new Worker(WORKER_SOURCE, { eval: true, execArgv: [], env: {}, workerData });
  // A blocked thread cannot receive `error` events, so a crashed worker is reported as a timeout.
  worker.on("error", () => {}).unref();
  try {
    for (;;) {
      if (Atomics.wait(status, 0, STATUS.empty, WORKER_TIMEOUT_MS) === "timed-out") {
        throw new ConstraintGuardError(
          "unreadable",
          `decompression of ${file} timed out after ${WORKER_TIMEOUT_MS} ms.`,
        );
      }
      const value = Atomics.load(status, 0);
      if (value === STATUS.ended) return;
      if (value === STATUS.failed) {
        throw new ConstraintGuardError("unreadable", `${file} is truncated or is not Zstandard data.`);
      }
      // The notification for the previous chunk can arrive late and end the wait before the next chunk is ready.
      if (value === STATUS.empty) continue;
      yield sharedBytes.subarray(0, value);
      Atomics.store(status, 0, STATUS.empty);
      Atomics.notify(status, 0);
    }
  } finally {
    void worker.terminate();
  }
}
