import type { GateFinding } from "./path-rules.ts";

const COMMAND_NAMES: Readonly<Record<GateFinding["level"], string>> = {
  error: "error",
  warning: "warning",
  accepted: "notice",
};

/**
 * Returns the GitHub workflow command that annotates `finding`. `pathPrefix` is the project's directory in the
 * repository. File names and rule text are escaped, so that they cannot end the command or start another.
 */
export function formatAnnotation({ path, level, message }: GateFinding, pathPrefix: string): string {
  const file = (pathPrefix + path).replace(/[%\r\n:,]/g, encodeURIComponent);
  const text = `${path} ${message}${level === "accepted" ? " (accepted)" : ""}`.replace(/[%\r\n]/g, encodeURIComponent);
  return `::${COMMAND_NAMES[level]} file=${file},title=ConstraintGuard::${text}`;
}
