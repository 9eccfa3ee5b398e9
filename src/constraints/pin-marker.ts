import { CHARACTERS_PER_TOKEN } from "../tokens.ts";

// The markers use square brackets because some harnesses escape angle brackets.
export const PIN_START = "[ConstraintGuard pin]";
export const PIN_END = "[/ConstraintGuard pin]";

/**
 * Yields the offsets of each pin in `text`, including its markers. Markers in rule text are escaped, so pins never
 * nest.
 */
function* findPinSpans(text: string): Generator<[start: number, end: number]> {
  let offset = text.indexOf(PIN_START);
  while (offset >= 0) {
    const endMarkerIndex = text.indexOf(PIN_END, offset);
    if (endMarkerIndex < 0) return;
    const end = endMarkerIndex + PIN_END.length;
    // The last start marker is used so that text after an unmatched start marker is not treated as part of the pin.
    yield [text.lastIndexOf(PIN_START, endMarkerIndex), end];
    offset = text.indexOf(PIN_START, end);
  }
}

/** Returns true if `text` contains a start marker followed by an end marker. */
export function containsPin(text: string): boolean {
  return !findPinSpans(text).next().done;
}

export function extractPins(text: string): string[] {
  return Array.from(findPinSpans(text), ([start, end]) => text.slice(start, end));
}

export function stripPins(text: string): string {
  let remainingText = "";
  let offset = 0;
  for (const [start, end] of findPinSpans(text)) {
    remainingText += text.slice(offset, start);
    offset = end;
  }
  return remainingText + text.slice(offset);
}

/** Matches the opening bracket of a pin marker, a chat template token or a tag that a harness wraps messages in. */
const DELIMITER_PATTERN =
  /\[(?=\/?constraintguard pin\])|<(?=\||\/?(?:system|assistant|user|human|developer|instructions|hook_context)\b|\/[a-z]+[_-])/gi;

/**
 * Escapes `text` for inclusion in a pin. Continuation lines are indented and delimiters become HTML entities, so `text`
 * cannot terminate the pin or an enclosing tag.
 */
export function escapePinText(text: string): string {
  return text
    .replace(/\r\n|[\n\v\f\r\u0085\u2028\u2029]/g, "$&  ")
    .replace(DELIMITER_PATTERN, (bracket) => (bracket === "<" ? "&lt;" : "&#91;"));
}

/** The start of the heading of the user's list. Only the entries after it have a label. */
export const USER_HEADING_PREFIX = "Earlier messages from the user";
const HISTORY_LABEL = /^- turn \d+: /;
const RULE_LABEL = /^- (?:turn \d+ )?\(rule(?:, should)?\): /;

/** The number of history entries in a pin, and their estimated token count. */
export interface HistorySize {
  count: number;
  tokens: number;
}

export function formatHistoryEntry(turn: number, text: string): string {
  return `- turn ${turn}: ${escapePinText(text)}`;
}

/** Splits `pin`, which may be JSON-escaped or have CRLF line terminators, into its headings and entries. */
function splitPinLines(pin: string): { line: string; isUserEntry: boolean }[] {
  const unescapedPin = pin.includes("\n") ? pin : pin.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, unescapeJson);
  const lines = unescapedPin.split(/\n(?! {2})/);
  const headingIndex = lines.findIndex((line) => line.startsWith(USER_HEADING_PREFIX));
  return lines.map((line, index) => ({ line, isUserEntry: headingIndex >= 0 && index > headingIndex }));
}

/** Returns the texts of the rules in `pin`. History entries are excluded. */
export function parsePinEntries(pin: string): string[] {
  return splitPinLines(pin).flatMap(({ line, isUserEntry }) => {
    const label = (isUserEntry ? RULE_LABEL : /^- /).exec(line)?.[0];
    return label ? line.slice(label.length) : [];
  });
}

/** Counts an escaped angle bracket as one character, because a harness may escape a pin before it stores it. */
function getUnescapedLength(text: string): number {
  return text.replace(/&[lg]t;/g, "<").length;
}

/** Measures the history entries of the pins in `text`. */
export function measurePinHistory(text: string): HistorySize {
  const entries = extractPins(text)
    .flatMap(splitPinLines)
    .filter(({ line, isUserEntry }) => isUserEntry && HISTORY_LABEL.test(line));
  const length = entries.reduce((sum, { line }) => sum + getUnescapedLength(line) + 1, 0);
  return { count: entries.length, tokens: Math.ceil(length / CHARACTERS_PER_TOKEN) };
}

/** Overwrites the text of each history entry in `text`, so that it can be stored. `measurePinHistory` is unaffected. */
export function redactPinHistory(text: string): string {
  const redactLine = ({ line, isUserEntry }: { line: string; isUserEntry: boolean }): string => {
    const label = isUserEntry && HISTORY_LABEL.exec(line)?.[0];
    return label ? label.padEnd(getUnescapedLength(line), "*") : line;
  };
  return extractPins(text)
    .filter((pin) => pin.includes(USER_HEADING_PREFIX))
    .reduce((result, pin) => result.replace(pin, () => splitPinLines(pin).map(redactLine).join("\n")), text);
}

function unescapeJson(sequence: string): string {
  return JSON.parse(`"${sequence}"`) as string;
}
