/**
 * An error that the user can correct. `message` states the cause, the location and the correction, and the CLI prints
 * it without a stack trace.
 */
export class ConstraintGuardError extends Error {
  override readonly name = "ConstraintGuardError";
  readonly code: "invalid_input" | "invalid_json" | "invalid_config" | "unreadable" | "limit" | "export_failed";

  /**
   * @param code The machine-readable error category.
   * @param message The description for the user.
   * @param options The standard `Error` options, such as `cause`.
   */
  constructor(code: ConstraintGuardError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
