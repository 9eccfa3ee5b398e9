import { ConstraintGuardError } from "../errors.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";
import { warnOnce } from "./error-handling.ts";

/** A string, an integer, or an object whose `toString` returns the ID, such as an ObjectId. */
export type ConversationId = string | number | bigint | { toString(): string };

/** Matches the results of converting a missing value or a plain object to a string. */
const PLACEHOLDER_PATTERN = /^(?:undefined|null|NaN|)$|\[object \w+\]/;

function convertToString(id: unknown): string {
  if (typeof id === "string" || typeof id === "bigint") return String(id);
  // Above `MAX_SAFE_INTEGER`, different IDs round to the same number.
  if (typeof id === "number") return Math.abs(id) <= Number.MAX_SAFE_INTEGER ? String(id) : "";
  // The string forms of these types are lossy, so that different values would share a conversation.
  const isLossy = Array.isArray(id) || ArrayBuffer.isView(id) || id instanceof Date || id instanceof Error;
  try {
    return typeof id === "object" && !isLossy ? String(id) : "";
  } catch {
    return "";
  }
}

/**
 * Returns the string form of `id`, or undefined if there is none. An ID that unrelated users could share, such as
 * `null` or `{}`, is reported and also yields undefined.
 */
export function parseConversationId(id: unknown): string | undefined {
  if (id === undefined) return undefined;
  const text = convertToString(id);
  if (!PLACEHOLDER_PATTERN.test(text)) return text;
  const message =
    "conversationId must be a non-empty string, a safe integer or an object whose toString() returns the ID, " +
    `received ${id === null ? "null" : `an unusable ${typeof id}`}. The conversation's rules are not retained between runs.`;
  reportInternalError("conversation_id", new ConstraintGuardError("invalid_input", message));
  warnOnce("CG_INVALID_CONVERSATION_ID", message);
  return undefined;
}
