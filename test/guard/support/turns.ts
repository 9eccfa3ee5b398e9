import { metrics } from "@opentelemetry/api";
import { MeterProvider, MetricReader } from "@opentelemetry/sdk-metrics";
import { onTestFinished, vi } from "vitest";
import type { Guard, RunOptions } from "../../../src/index.ts";

/** Starts a model call whose history has only the user messages `texts`. The caller must end it. */
export function startModelCall(guard: Guard, ...texts: string[]) {
  const messages = [{ role: "system", content: "You are a support agent." }];
  messages.push(...texts.map((content) => ({ role: "user", content })));
  return guard.beforeModel({ messages, tools: [{}] });
}

/** Makes a model call in the current run, and returns the request as JSON. */
export function callModel(guard: Guard, ...texts: string[]) {
  const call = startModelCall(guard, ...texts);
  call.end({ text: "Understood." });
  return JSON.stringify(call.messages);
}

export function sendTurn(guard: Guard, options: string | RunOptions, ...texts: string[]) {
  return guard.run(typeof options === "string" ? { conversationId: options } : options, () =>
    callModel(guard, ...texts),
  );
}

class ManualMetricReader extends MetricReader {
  async onForceFlush() {}
  async onShutdown() {}
}

/** Returns a function that reads `constraintguard.faults` by component, counted from now until the test ends. */
export function recordFaults() {
  const reader = new ManualMetricReader();
  metrics.disable();
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }));
  onTestFinished(() => metrics.disable());
  return async (): Promise<Record<string, number>> => {
    const points = (await reader.collect()).resourceMetrics.scopeMetrics
      .flatMap((scope) => scope.metrics.filter(({ descriptor }) => descriptor.name === "constraintguard.faults"))
      .flatMap(({ dataPoints }) => dataPoints);
    return Object.fromEntries(
      points.map(({ attributes, value }) => [attributes["constraintguard.fault.component"], value]),
    );
  };
}

/** Returns the messages of the process warnings that are emitted until the test ends. */
export function recordWarnings() {
  const messages: string[] = [];
  const spy = vi.spyOn(process, "emitWarning").mockImplementation((message) => void messages.push(String(message)));
  onTestFinished(() => spy.mockRestore());
  return messages;
}
