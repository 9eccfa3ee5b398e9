/** The entry point for `node --import constraintguard/register`. */
import { createRequire } from "node:module";
import { setFallbackProviders } from "../../src/telemetry/providers.ts";
import { ClientInstrumentation } from "./instrumentation-base.ts";
import type * as RegisterRuntime from "./register-runtime.ts";

let runtime: typeof RegisterRuntime | undefined;

function loadRuntime(): typeof RegisterRuntime {
  // `import` is asynchronous, and the SDKs' methods must return their own promise objects at once.
  runtime ??= createRequire(import.meta.url)("./register-runtime.js") as typeof RegisterRuntime;
  return runtime;
}

class RegisteredInstrumentation extends ClientInstrumentation {
  protected override loadRuntime(): typeof RegisterRuntime {
    return loadRuntime();
  }
}

// The providers are also used by the application's own guards, whose calls the instrumentation does not record.
setFallbackProviders(() => loadRuntime().getLocalProviders());

/** The instrumentation that this module has enabled. */
export const instrumentation: ClientInstrumentation = new RegisteredInstrumentation();

/** Exports what this module's own providers have buffered. It never rejects. */
export async function flush(): Promise<void> {
  await runtime?.flushLocalTelemetry();
}
