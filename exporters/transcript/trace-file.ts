import {
  appendFileSync,
  closeSync,
  createReadStream,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
} from "node:fs";
import { dirname } from "node:path";
import { text } from "node:stream/consumers";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { ConstraintGuardError } from "../../src/errors.ts";
import { makeDirectory } from "../../src/system/make-directory.ts";
import { openTranscript } from "../../src/transcripts/transcript.ts";
import { serializeOtlpJson } from "../sdk/file-exporter.ts";

const DOCUMENT_PREFIX = '{"resourceSpans":[';
const DOCUMENT_SUFFIX = "]}";

/**
 * Writes spans as one OTLP JSON document, or as one request per line if the extension is `.jsonl` or `.ndjson`. An
 * existing file is not modified until `commitFile` is called.
 */
export class TraceFile {
  readonly #outputPath: string;
  readonly #isJsonLines: boolean;
  readonly #targetPath: string;
  readonly #temporaryPath: string | undefined;
  #descriptor: number | undefined;
  #isEmpty = true;

  /**
   * Throws if `outputPath` is a transcript. In `cg otel trace --out *.jsonl`, the shell makes the first transcript the
   * value of `--out`.
   */
  static async openForWriting(outputPath: string): Promise<TraceFile> {
    // A previous export can be a single very long line, so it is recognized by its prefix instead of being parsed.
    const isForeignFile =
      statSync(outputPath, { throwIfNoEntry: false })?.isFile() && !(await hasFilePrefix(outputPath, DOCUMENT_PREFIX));
    if (isForeignFile && (await openTranscript(outputPath).catch(() => undefined))) {
      throw new ConstraintGuardError(
        "invalid_input",
        `--out must be the path of an output file, but ${outputPath} is a transcript`,
      );
    }
    return new TraceFile(outputPath);
  }

  private constructor(outputPath: string) {
    this.#outputPath = outputPath;
    this.#isJsonLines = /\.(jsonl|ndjson)$/i.test(outputPath);
    const existingStats = this.#wrapWriteErrors(() => statSync(outputPath, { throwIfNoEntry: false }));
    this.#targetPath = existingStats?.isFile() ? realpathSync(outputPath) : outputPath;
    // A pipe or a device cannot be replaced by a rename, so it is written directly.
    this.#temporaryPath =
      existingStats && !existingStats.isFile() ? undefined : `${this.#targetPath}.${process.pid}.tmp`;
    this.#wrapWriteErrors(() => {
      makeDirectory(dirname(this.#targetPath));
      this.#descriptor = openSync(this.#temporaryPath ?? this.#targetPath, "w", existingStats?.mode ?? 0o600);
    });
    if (!this.#isJsonLines) this.#appendJson(DOCUMENT_PREFIX);
  }

  writeSpans(spans: ReadableSpan[]): void {
    const request = serializeOtlpJson(spans);
    if (this.#isJsonLines) this.#appendJson(`${request}\n`);
    else this.#appendJson((this.#isEmpty ? "" : ",") + request.slice(DOCUMENT_PREFIX.length, -DOCUMENT_SUFFIX.length));
    this.#isEmpty = false;
  }

  commitFile(): void {
    if (!this.#isJsonLines) this.#appendJson(`${DOCUMENT_SUFFIX}\n`);
    this.#closeDescriptor();
    const temporaryPath = this.#temporaryPath;
    if (temporaryPath) this.#wrapWriteErrors(() => renameSync(temporaryPath, this.#targetPath));
  }

  /** Deletes the temporary file. It has no effect after `commitFile`. */
  discardFile(): void {
    this.#closeDescriptor();
    if (this.#temporaryPath) rmSync(this.#temporaryPath, { force: true });
  }

  #closeDescriptor(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }

  #appendJson(json: string): void {
    this.#wrapWriteErrors(() => appendFileSync(this.#descriptor as number, json));
  }

  #wrapWriteErrors<Result>(operation: () => Result): Result {
    try {
      return operation();
    } catch (cause) {
      const message = `cannot write ${this.#outputPath} (${(cause as NodeJS.ErrnoException).code}). Specify another path with --out.`;
      throw new ConstraintGuardError("export_failed", message, { cause });
    }
  }
}

async function hasFilePrefix(file: string, prefix: string): Promise<boolean> {
  return (await text(createReadStream(file, { end: prefix.length - 1 }))) === prefix;
}
