import { diag } from "@opentelemetry/api";
import { reportInternalError } from "../telemetry/internal-errors.ts";

/**
 * Returns the result of `callback`. If it throws, reports the error under `component` and returns undefined, so that an
 * internal error never propagates to the application.
 */
export function runAndReportErrors<Result>(component: string, callback: () => Result): Result | undefined {
  try {
    return callback();
  } catch (error) {
    reportInternalError(component, error);
    return undefined;
  }
}

/**
 * Returns the `error.type` attribute for `error`. It falls back to the class name, because SDKs leave `name` as
 * "Error".
 */
export function getErrorType(error: unknown): string {
  if (!(error instanceof Error)) return "_OTHER";
  return error.name === "Error" ? error.constructor.name : error.name;
}

const emittedWarnings = new Set<string>();

/**
 * Emits `message` as a process warning, once for each distinct `message`. It also goes to `diag`, which alone would not
 * reach the developer, because it has no logger by default.
 */
export function warnOnce(code: `CG_${string}`, message: string): void {
  if (emittedWarnings.has(message)) return;
  emittedWarnings.add(message);
  runAndReportErrors("warning", () => {
    diag.warn(`constraintguard: ${message}`);
    process.emitWarning(message, { type: "ConstraintGuardWarning", code });
  });
}
