/** Redaction and size limits for exported attribute values. */

export interface ContentSettings {
  /** If true, rule text, commands, tool arguments, summary excerpts and paths outside the project are exported. */
  content: boolean;
  /** If true, rule text is exported even if `content` is false. */
  ruleText: boolean;
}

type Environment = Record<string, string | undefined>;

function parseBooleanVariable(value: string | undefined): boolean | undefined {
  return value?.trim() ? /^(true|1|span_only|span_and_event)$/i.test(value.trim()) : undefined;
}

/**
 * Resolves the content settings. `captureMessageContent` overrides a variable that is set in `env`, which overrides
 * `storedSettings`, even if they are false.
 */
export function resolveContentSettings(
  env: Environment,
  storedSettings: Partial<ContentSettings> = {},
  captureMessageContent?: boolean,
): ContentSettings {
  const content =
    captureMessageContent ??
    parseBooleanVariable(env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT) ??
    storedSettings.content ??
    false;
  return {
    content,
    ruleText: content || (parseBooleanVariable(env.CG_EXPORT_RULE_TEXT) ?? storedSettings.ruleText ?? false),
  };
}

/** Grafana Tempo silently truncates attribute values at 2,048 bytes. */
const MAX_VALUE_BYTES = 2000;
const MAX_NAME_BYTES = 256;
const MAX_LIST_LENGTH = 64;

export function truncateValue(text: string, maxBytes: number = MAX_VALUE_BYTES): string {
  // A lone surrogate is invalid in OTLP, and a receiver may reject the entire batch because of it.
  if (text.length * 3 <= maxBytes && text.isWellFormed()) return text;
  const bytes = new Uint8Array(maxBytes - 3);
  const { read, written } = new TextEncoder().encodeInto(text, bytes);
  return new TextDecoder().decode(bytes.subarray(0, written)) + (read < text.length ? "…" : "");
}

/** Truncates a name or an identifier, which can become part of a span name or a metric label. */
export function truncateName(name: string): string {
  return truncateValue(name, MAX_NAME_BYTES);
}

/**
 * Returns the leading `items` that fit within `MAX_VALUE_BYTES`, each passed through `redactItem`. The limit applies to
 * the total size because some backends join an array into one string.
 */
export function truncateList(items: readonly string[], redactItem: (item: string) => string = String): string[] {
  const retainedItems: string[] = [];
  let byteCount = 0;
  for (const item of items.slice(0, MAX_LIST_LENGTH)) {
    const text = truncateValue(redactItem(item), MAX_VALUE_BYTES / 2);
    byteCount += Buffer.byteLength(text) + 3;
    if (byteCount > MAX_VALUE_BYTES) break;
    retainedItems.push(text);
  }
  return retainedItems;
}

export const OUTSIDE_PROJECT = "[outside the project]";

/** Matches an absolute path, a home directory path, a drive letter, a URL or a `..` segment. */
const EXTERNAL_PATH_PATTERN = /^\s*(?:[/\\~]|[a-z][\w+.-]*:)|(?:^|[/\\])\.\.(?:[/\\]|$)|\s[/\\~]|:\/\//i;

export function redactPath(path: string, { content }: ContentSettings): string {
  return content || !EXTERNAL_PATH_PATTERN.test(path) ? truncateValue(path) : OUTSIDE_PROJECT;
}

/** Returns `errorType` if it has the form of a class name or an error code, and `_OTHER` if it may be a message. */
export function sanitizeErrorType(errorType: string): string {
  return /^[\w.-]{1,64}$/.test(errorType) ? errorType : "_OTHER";
}
