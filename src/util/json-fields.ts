/**
 * Lenient accessors for parsed JSON. Transcript formats are undocumented, so a field of an unexpected type is treated
 * as missing.
 */

export type JsonObject = Readonly<Record<string, unknown>>;

const EMPTY_OBJECT: JsonObject = Object.freeze({});
const DECIMAL_NUMBER = /^\s*\d+(?:\.\d+)?\s*$/;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

export function toJsonObject(value: unknown): JsonObject {
  return isJsonObject(value) ? value : EMPTY_OBJECT;
}

export function toArray(value: unknown): readonly unknown[] {
  return Array.isArray(value) ? value : [];
}

export function toOptionalString(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function toStringArray(value: unknown): string[] {
  return toArray(value).filter((item) => typeof item === "string");
}

/** Returns `value` if it is a non-negative number. Some gateways and export tools write a count as a decimal string. */
export function toOptionalCount(value: unknown): number | undefined {
  const count = typeof value === "string" && DECIMAL_NUMBER.test(value) ? Number(value) : value;
  return typeof count === "number" && count >= 0 && count <= Number.MAX_SAFE_INTEGER ? count : undefined;
}

/** Parses an ISO 8601 date string to epoch milliseconds. Returns undefined if `value` is not a valid date. */
export function parseTimestamp(value: unknown): number | undefined {
  return typeof value === "string" ? toOptionalCount(Date.parse(value)) : undefined;
}

/** Normalizes message `content` (a string, a part object or an array of either) to an array of part objects. */
export function toContentParts(content: unknown): JsonObject[] {
  return (Array.isArray(content) ? content : [content]).map((part) =>
    typeof part === "string" ? { text: part } : toJsonObject(part),
  );
}

export function getContentTexts(content: unknown): string[] {
  const texts: string[] = [];
  for (const part of Array.isArray(content) ? content : [content]) {
    if (typeof part === "string") texts.push(part);
    else if (isJsonObject(part) && typeof part.text === "string" && !part.thought) texts.push(part.text);
  }
  return texts;
}

export function getContentText(content: unknown): string {
  if (typeof content === "string") return content;
  const texts = getContentTexts(content);
  return texts.length > 1 ? texts.join("\n") : (texts[0] ?? "");
}

export function parseJsonObject(json: string): JsonObject | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return isJsonObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
