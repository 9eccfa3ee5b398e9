import { getErrorMessage } from "../../src/errors.ts";
import { warnOnce } from "../../src/guard/error-handling.ts";
import { createGuard, type Guard } from "../../src/guard/guard.ts";
import type { GuardOptions } from "../../src/guard/settings.ts";

/**
 * Creates the guard of an instrumentation, which reads constraintguard.json and observes by default. An invalid file
 * or option causes a warning and is ignored, because an instrumentation must not stop its application.
 */
export function createInstrumentationGuard(options: GuardOptions): Guard {
  const { tracerProvider, meterProvider, readProject = true, mode = readModeFromEnv() } = options;
  try {
    return createGuard({ ...options, mode, readProject });
  } catch (error) {
    const message = getErrorMessage(error).replace(/^createGuard: /, "");
    try {
      const guard = createGuard({ ...options, mode, readProject: false });
      warnOnce("CG_INVALID_CONFIG", `The project's policy is not applied: ${message}`);
      return guard;
    } catch {
      warnOnce("CG_INVALID_CONFIG", `Calls are only observed, with no policy: ${message}`);
      return createGuard({ tracerProvider, meterProvider, mode: "observe", readProject: false });
    }
  }
}

function readModeFromEnv(): GuardOptions["mode"] {
  const mode = process.env.CG_MODE?.trim().toLowerCase() || "observe";
  if (mode === "enforce" || mode === "observe") return mode;
  warnOnce("CG_INVALID_CONFIG", `Calls are only observed: CG_MODE must be "enforce" or "observe", received "${mode}".`);
  return "observe";
}
