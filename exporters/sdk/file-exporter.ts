import { appendFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { ExportResult } from "@opentelemetry/core";
import type { ReadableSpan, SpanExporter } from "@opentelemetry/sdk-trace";
import { makeDirectory } from "../../src/system/make-directory.ts";
import { loadCore, loadOtlpTransformer } from "./otel-packages.cjs";

/** Serializes `spans` as one OTLP JSON export request, without line breaks. */
export function serializeOtlpJson(spans: ReadableSpan[]): string {
  return new TextDecoder().decode(loadOtlpTransformer().JsonTraceSerializer.serializeRequest(spans));
}

/**
 * Appends spans to a file as OTLP JSON Lines, the format of the Collector's file exporter.
 *
 * @example new BatchSpanProcessor({ exporter: new OtlpFileExporter("traces.jsonl") })
 */
export class OtlpFileExporter implements SpanExporter {
  readonly #filePath: string;

  /**
   * Creates the file if it is missing. Throws if it is not writable, so that the error occurs before any span is lost.
   * @param file The path of the output file. Missing parent directories are created.
   */
  constructor(file: string) {
    this.#filePath = resolve(file);
    makeDirectory(dirname(this.#filePath));
    appendFileSync(this.#filePath, "", { mode: 0o600 });
  }

  export(spans: ReadableSpan[], resultCallback: (result: ExportResult) => void): void {
    const { ExportResultCode } = loadCore();
    let result: ExportResult = { code: ExportResultCode.SUCCESS };
    try {
      appendFileSync(this.#filePath, `${serializeOtlpJson(spans)}\n`, { mode: 0o600 });
    } catch (error) {
      result = { code: ExportResultCode.FAILED, error: error as Error };
    }
    resultCallback(result);
  }

  async shutdown(): Promise<void> {}
}
