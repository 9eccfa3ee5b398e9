import type { LineDigest } from "../events.ts";
import { parseJsonObject } from "../util/json-fields.ts";

/** Lines after this count are not compared, which bounds the size of a digest. */
const MAX_LINE_COUNT = 5000;
/** A hash of 12 bits is too short to identify a line, and a run of several hashes is long enough to identify a match. */
const HASH_VALUE_COUNT = 4096;
/** The code units from here on are printable and are not surrogates, so JSON stores them unescaped. */
const FIRST_HASH_CODE_UNIT = 0x4e00;
/** Matches the line number that a read tool, `nl` or `cat -n` puts before a line. */
const LINE_NUMBER_PREFIX = /(?: *|L)\d{1,8}(?:[→\t]|[:|] ?| *(?![^\n]))/y;
/** Match the tag, label or truncation notice that a harness puts around the output of a tool. */
const ENVELOPE_START = /^(?:<untrusted_context>\n)?(?:Output: |(?:.*\n){0,6}--- FILE CONTENT \(truncated\) ---\n)?/;
const ENVELOPE_END = "</untrusted_context>";

/** Offsets into the text of a result. `contentStart` is after the line number, and `contentEnd` before trailing spaces. */
interface Line {
  start: number;
  contentStart: number;
  contentEnd: number;
  end: number;
  lineNumber: number | undefined;
}

/** Reduces the result of a file read to a hash and a length for each line. Line numbers do not affect the hashes. */
export function createLineDigest(text: string): LineDigest {
  const body = removeEnvelope(text);
  const allLines = splitLines(body);
  const isNumbered = isMostlyNumbered(allLines);
  // The notices around numbered lines are not part of the file.
  const fileLines = isNumbered ? allLines.filter(({ lineNumber }) => lineNumber !== undefined) : allLines;
  // Harnesses differ in whether they trim the blank lines around a result.
  const hasContent = (line: Line): boolean => line.contentEnd > (isNumbered ? line.contentStart : line.start);
  const lines = fileLines.slice(fileLines.findIndex(hasContent), fileLines.findLastIndex(hasContent) + 1);
  const codeUnits = lines.map((line) => hashLine(body, isNumbered ? line.contentStart : line.start, line.contentEnd));
  const firstLineNumber = isNumbered ? lines[0]?.lineNumber : undefined;
  const isContiguous = firstLineNumber !== undefined && lines.at(-1)?.lineNumber === firstLineNumber + lines.length - 1;
  return {
    hashes: String.fromCharCode(...codeUnits),
    lengths: lines.map(({ start, end }) => end - start + 1),
    range: isContiguous ? [firstLineNumber, firstLineNumber + lines.length - 1] : undefined,
  };
}

/** Returns the file's text within `text`. In a one-line JSON object, that is the longest multiline string. */
function removeEnvelope(text: string): string {
  if (text.startsWith("{") && !text.trimEnd().includes("\n")) {
    const values = Object.values(parseJsonObject(text) ?? {});
    const multilineTexts = values.filter((value) => typeof value === "string").filter((value) => value.includes("\n"));
    return multilineTexts.sort((a, b) => b.length - a.length)[0] ?? text;
  }
  const body = text.replace(ENVELOPE_START, "");
  return body.endsWith(ENVELOPE_END) ? body.slice(0, -ENVELOPE_END.length) : body;
}

function splitLines(text: string): Line[] {
  const lines: Line[] = [];
  for (let start = 0; start <= text.length && lines.length < MAX_LINE_COUNT;) {
    const breakIndex = text.indexOf("\n", start);
    const end = breakIndex < 0 ? text.length : breakIndex;
    let contentEnd = end;
    while (contentEnd > start && isWhitespace(text.charCodeAt(contentEnd - 1))) contentEnd--;
    LINE_NUMBER_PREFIX.lastIndex = start;
    const contentStart = LINE_NUMBER_PREFIX.test(text) ? LINE_NUMBER_PREFIX.lastIndex : start;
    const lineNumber = contentStart > start ? parseDigits(text, start, contentStart) : undefined;
    lines.push({ start, contentStart, contentEnd, end, lineNumber });
    start = end + 1;
  }
  return lines;
}

function isWhitespace(code: number): boolean {
  return code < 0x80 ? code === 0x20 || (code >= 0x09 && code <= 0x0d) : /\s/.test(String.fromCharCode(code));
}

/** Returns the number that the digits of `text` between `start` and `end` form. */
function parseDigits(text: string, start: number, end: number): number {
  let value = 0;
  for (let index = start; index < end; index++) {
    const digit = text.charCodeAt(index) - 0x30;
    if (digit >= 0 && digit <= 9) value = value * 10 + digit;
  }
  return value;
}

/** Returns true if more than a third of `lines` continue the numbering of the previous numbered line. */
function isMostlyNumbered(lines: readonly Line[]): boolean {
  let consecutiveCount = 0;
  let previousNumber: number | undefined;
  for (const { lineNumber } of lines) {
    if (lineNumber === undefined) continue;
    if (previousNumber === lineNumber - 1) consecutiveCount++;
    previousNumber = lineNumber;
  }
  return consecutiveCount * 3 > lines.length;
}

/** Returns the code unit that represents the range of `text`. The function is part of the stored format. */
function hashLine(text: string, start: number, end: number): number {
  let hash = 0x9e3779b9 | 0;
  for (let index = start; index < end; index++) {
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x5bd1e995);
    hash ^= hash >>> 15;
  }
  return FIRST_HASH_CODE_UNIT + (hash & (HASH_VALUE_COUNT - 1));
}
