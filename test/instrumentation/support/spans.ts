import { context, DiagLogLevel, diag, trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";

/**
 * Registers an OpenTelemetry SDK that records the spans of each test. A test fails if it leaves a `diag` warning or
 * error in `diagMessages`.
 */
export function recordSpans() {
  const startedSpans: ReadableSpan[] = [];
  const diagMessages: string[] = [];
  const processor = {
    onStart: (span: ReadableSpan) => startedSpans.push(span),
    onEnd() {},
    async forceFlush() {},
    async shutdown() {},
  };
  beforeAll(() => {
    new NodeSDK({
      spanProcessors: [processor],
      metricReaders: [],
      logRecordProcessors: [],
      autoDetectResources: false,
    }).start();
    const recordDiagMessage = (message: string, detail: unknown) => diagMessages.push(`${message} ${detail}`);
    diag.setLogger(
      { error: recordDiagMessage, warn: recordDiagMessage, info() {}, debug() {}, verbose() {} },
      DiagLogLevel.WARN,
    );
  });
  beforeEach(() => {
    startedSpans.length = 0;
  });
  afterEach(() => expect(diagMessages.splice(0)).toEqual([]));
  afterAll(() => {
    for (const api of [trace, context, diag]) api.disable();
  });
  return {
    diagMessages,
    all: startedSpans,
    filterByName: (prefix: string) => startedSpans.filter(({ name }) => name.startsWith(prefix)),
    getOpenSpanNames: () => startedSpans.filter(({ ended }) => !ended).map(({ name }) => name),
    getParentSpan: (span: ReadableSpan) =>
      startedSpans.find((candidate) => candidate.spanContext().spanId === span.parentSpanContext?.spanId),
  };
}
