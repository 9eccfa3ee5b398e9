/**
 * Finds the boundaries of values in JSON text without decoding them, several times faster than `JSON.parse`. It does
 * not validate the values that it skips. Each function reads no value beyond the index `end`.
 */

export interface TextRange {
  start: number;
  /** The exclusive end index. */
  end: number;
}

/** The index that indicates unexpected text, or that a visitor stopped the walk. */
export const ABORT = -1;

/** Returns the end of the member's value if it has read that value, undefined to skip it, or `ABORT`. */
export type MemberVisitor = (key: string, valueStart: number) => number | undefined;

const SPACE = 32;
const QUOTE = 34;
const COMMA = 44;
const COLON = 58;
const OPENING_BRACKET = 91;
const BACKSLASH = 92;
const CLOSING_BRACKET = 93;
const OPENING_BRACE = 123;
const CLOSING_BRACE = 125;

/**
 * Calls `visitMember` for each member of the object at `start`. Returns the index after the object. Returns `ABORT` if
 * there is no object, or if a key contains an escape sequence.
 */
export function walkObject(text: string, start: number, end: number, visitMember: MemberVisitor): number {
  if (text.charCodeAt(start) !== OPENING_BRACE) return ABORT;
  let index = skipWhitespace(text, start + 1, end);
  if (text.charCodeAt(index) === CLOSING_BRACE) return index + 1;
  while (index < end && text.charCodeAt(index) === QUOTE) {
    const keyStart = ++index;
    for (; index < end && text.charCodeAt(index) !== QUOTE; index++)
      if (text.charCodeAt(index) === BACKSLASH) return ABORT;
    const key = text.slice(keyStart, index);
    index = skipWhitespace(text, index + 1, end);
    if (text.charCodeAt(index) !== COLON) return ABORT;
    index = skipWhitespace(text, index + 1, end);
    index = visitMember(key, index) ?? skipValue(text, index, end);
    if (index === ABORT) return ABORT;
    index = skipWhitespace(text, index, end);
    if (text.charCodeAt(index) === CLOSING_BRACE) return index + 1;
    if (text.charCodeAt(index) !== COMMA) return ABORT;
    index = skipWhitespace(text, index + 1, end);
  }
  return ABORT;
}

/** Returns the index of the comma or closing delimiter that follows the value at `start`, or `ABORT` if there is none. */
export function skipValue(text: string, start: number, end: number): number {
  let depth = 0;
  for (let index = start; index < end; index++) {
    const code = text.charCodeAt(index);
    if (code === QUOTE) index = findClosingQuote(text, index, end);
    else if (code === OPENING_BRACE || code === OPENING_BRACKET) depth++;
    else if (code === CLOSING_BRACE || code === CLOSING_BRACKET ? depth-- === 0 : code === COMMA && depth === 0)
      return index;
  }
  return ABORT;
}

/** Returns the index of the quote that closes the string at `start`, or `end` if there is none. */
function findClosingQuote(text: string, start: number, end: number): number {
  for (let index = text.indexOf('"', start + 1); index >= 0 && index < end; index = text.indexOf('"', index + 1)) {
    let backslashCount = 0;
    while (text.charCodeAt(index - 1 - backslashCount) === BACKSLASH) backslashCount++;
    if (backslashCount % 2 === 0) return index;
  }
  return end;
}

function skipWhitespace(text: string, start: number, end: number): number {
  let index = start;
  while (index < end && text.charCodeAt(index) <= SPACE) index++;
  return index;
}
