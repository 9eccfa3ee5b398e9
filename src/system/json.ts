import { type ParseError, parse, printParseErrorCode, stripComments, visit } from "jsonc-parser";
import { ConstraintGuardError } from "../errors.ts";

const PARSE_ERROR_HINTS: Record<string, string> = {
  PropertyNameExpected: "expected a key in double quotes; remove an extra comma or quote the key",
  ValueExpected: "expected a value; remove an extra comma or add the value",
  CommaExpected: "add the missing comma",
  ColonExpected: "add the missing colon",
  CloseBraceExpected: "add the missing }",
  CloseBracketExpected: "add the missing ]",
  EndOfFileExpected: "remove the text after the JSON value",
  InvalidCommentToken: "remove the comment",
  InvalidEscapeCharacter: "write a backslash as \\\\",
  UnexpectedEndOfString: "close the string with a double quote",
  InvalidSymbol: "remove this text, or put it in straight double quotes",
};

const MAX_NESTING_DEPTH = 100;

/** The closing delimiters in these patterns are optional, so that malformed input is also scanned in linear time. */
const STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?/.source;
const STRING_OR_COMMENT = new RegExp(
  String.raw`${STRING}|(//.*|/\*[^]*?\*/|[^\S\t\n\r ]|\u200b|\x1b\[[\d;]*m)|/\*[^]*`,
  "g",
);
const STRING_OR_TRAILING_COMMA = new RegExp(String.raw`${STRING}|(,)(?=\s*[\]}])(?<=[^\s,[{]\s*,)`, "g");

interface JsonOptions {
  comments?: boolean;
  /** Rejects an object with a duplicate key. `JSON.parse` would silently keep the last value. */
  uniqueKeys?: boolean;
}

/**
 * Parses `text` as JSON. An error message contains `sourceName`, the line, the column and a suggested fix. It never
 * quotes `text`, which may contain secrets.
 */
export function parseJson(text: string, sourceName: string, options: JsonOptions = {}): unknown {
  let value: unknown;
  try {
    value = JSON.parse(options.comments ? stripComments(text, " ") : text);
  } catch {
    throw new ConstraintGuardError("invalid_json", formatSyntaxError(text, sourceName, options.comments === true));
  }
  if (exceedsDepth(value, MAX_NESTING_DEPTH)) {
    throw new ConstraintGuardError(
      "limit",
      `${sourceName} is nested over the limit of ${MAX_NESTING_DEPTH} levels; check the brackets`,
    );
  }
  // Dropping a duplicate key reduces the number of quote characters, so the second parse runs only if the counts
  // differ.
  if (options.uniqueKeys && text.split('"').length !== JSON.stringify(value).split('"').length) {
    assertUniqueKeys(text, sourceName);
  }
  return value;
}

/**
 * Like `parseJson`, but accepts the syntax that `blankJsonExtensions` removes. It is for this product's own formats,
 * whereas a harness's settings must be valid for that harness.
 */
export function parseJsonc(text: string, sourceName: string, options: Pick<JsonOptions, "uniqueKeys"> = {}): unknown {
  try {
    return parseJson(text, sourceName, options);
  } catch {
    return parseJson(blankJsonExtensions(text), sourceName, options);
  }
}

/** Replaces comments, trailing commas, color codes and non-ASCII whitespace with spaces, so that all offsets are preserved. */
export function blankJsonExtensions(text: string): string {
  const blankGroup = (match: string, group?: string): string => group?.replace(/[^\r\n]/g, " ") ?? match;
  return text.replace(STRING_OR_COMMENT, blankGroup).replace(STRING_OR_TRAILING_COMMA, blankGroup);
}

function exceedsDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return maxDepth === 0 || Object.values(value).some((child) => exceedsDepth(child, maxDepth - 1));
}

function assertUniqueKeys(text: string, sourceName: string): void {
  const keySetStack: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void keySetStack.push(new Set()),
    onObjectEnd: () => void keySetStack.pop(),
    onObjectProperty(key, _offset, _length, line, column) {
      if (keySetStack.at(-1)?.has(key)) {
        const message = `${sourceName}:${line + 1}:${column + 1}: duplicate key; merge the two values`;
        throw new ConstraintGuardError("invalid_json", message);
      }
      keySetStack.at(-1)?.add(key);
    },
  });
}

function formatSyntaxError(text: string, sourceName: string, allowComments: boolean): string {
  if (text.trim() === "") return `${sourceName}:1:1: invalid JSON: it is empty; write a JSON value or delete it`;
  const errors: ParseError[] = [];
  try {
    parse(text, errors, { disallowComments: !allowComments });
  } catch {
    return `${sourceName}: invalid JSON: it is nested too deeply; check the brackets`;
  }
  const [firstError] = errors;
  const lines = text.slice(0, firstError?.offset).split(/\r\n?|\n/);
  const isFenced = firstError !== undefined && text.startsWith("```", firstError.offset);
  const hint = isFenced
    ? "remove the Markdown fence around it"
    : ((firstError && PARSE_ERROR_HINTS[printParseErrorCode(firstError.error)]) ?? "correct the value here");
  return `${sourceName}:${lines.length}:${(lines.at(-1)?.length ?? 0) + 1}: invalid JSON: ${hint}`;
}
