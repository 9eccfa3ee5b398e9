import { diag } from "@opentelemetry/api";
import { resolveContentSettings, sanitizeErrorType } from "./content.ts";
import { incrementCounter } from "./metrics.ts";
import { getErrorTotals } from "./providers.ts";

/**
 * Increments `constraintguard.faults` and logs `error` through `diag`. `component` is a metric label, so it must be a
 * constant. This function never throws.
 */
export function reportInternalError(component: string, error: unknown, harness = "none"): void {
  try {
    incrementCounter(getErrorTotals(), harness, "constraintguard.faults", 1, component);
    // An error message can include the text being processed, so it is logged only if content export is enabled.
    const errorType = error instanceof Error ? sanitizeErrorType(error.name) : "_OTHER";
    diag.error(
      `constraintguard: fault in ${component}`,
      resolveContentSettings(process.env).content ? error : errorType,
    );
  } catch {
    // The application's logger or meter threw, so the error cannot be reported.
  }
}
