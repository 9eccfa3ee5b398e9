// Vitest runs this before each test file. Test files share a worker process, so that it loads the SDKs in node_modules
// only once, but each file gets new instances of the project's modules and no global OpenTelemetry provider.
import { context, diag, logs, metrics, propagation, trace } from "@opentelemetry/api";
import { vi } from "vitest";

for (const api of [diag, context, logs, metrics, propagation, trace]) api.disable();
vi.resetModules();
