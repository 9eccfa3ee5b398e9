/** The build writes this module to dist/register-runtime.js, which `register` loads at the first model call. */
export { flushLocalTelemetry, getLocalProviders } from "./local-telemetry.ts";
export * from "./runtime.ts";
