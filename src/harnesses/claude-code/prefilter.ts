/** Finds the rows and values that need no parsing. A row in a layout that it does not recognize is parsed whole. */
import { ABORT, skipValue, type TextRange, walkObject } from "../../transcripts/json-text.ts";
import { matchesPatternAt, type ReaderOptions } from "../../transcripts/transcript-format.ts";
import { ROOT_UUID } from "./rewind-tracker.ts";

/**
 * Returns false if the row at `text[start..end)` must be parsed. Otherwise returns its `parentUuid`, or true if it is
 * not a row of the main thread.
 */
export type Prefilter = (text: string, start: number, end: number) => string | boolean;

const UNLINKED_ROW = /\{"type":"(?:file-history-[a-z]+|api-request[a-z-]*|call-started)"/y;
const PARENT_UUID_START = '{"parentUuid":"'.length;
const PARENT_UUID = /\{"parentUuid":(?:"[\w-]+"|null)(?=,"isSidechain":)/y;
const MAIN_THREAD_FLAG = ',"isSidechain":false';
/** Matches the keys with primitive values that every version writes before a row's `type`, `message` or `attachment`. */
const LEADING_KEYS = /,(?:"(?!type")\w+":(?:"[^"]*"|\w+),){0,30}/y;

const PROGRESS_TYPE = /"type":"progress"/y;
/** Matches a `progress` row whose start shows that it has no response of a subagent. */
const STATUS_PROGRESS_TYPE =
  /"type":"progress","data":\{(?:"type":"(?:hook|bash|mcp)_progress"|"message":\{"type":"user")/y;
const RULE_FREE_TYPE = new RegExp(
  [
    `"type":"(?:progress|assistant)"`,
    String.raw`"type":"system","subtype":"(?!compact_boundary")\w+"`,
    String.raw`"message":\{(?:"\w+":"[^"]*",){0,4}"role":"assistant"`,
    String.raw`"attachment":\{"type":"(?!(?:instructions|nested_memory|queued_command|prompt_snapshot)")\w+"`,
  ].join("|"),
  "y",
);
const USER_TYPE = /"type":"user"/y;

/** In a shorter row, finding an unused value takes as long as parsing it. */
const MIN_PRUNED_ROW_LENGTH = 2000;

export function createPrefilter({
  rulesOnly,
  readsQuotedResponses,
}: Pick<ReaderOptions, "rulesOnly" | "readsQuotedResponses">): Prefilter {
  const unusedType = rulesOnly ? RULE_FREE_TYPE : readsQuotedResponses ? STATUS_PROGRESS_TYPE : PROGRESS_TYPE;
  return (text, start, end) => {
    if (!matchesPatternAt(PARENT_UUID, text, start)) return matchesPatternAt(UNLINKED_ROW, text, start);
    const parentUuidEnd = PARENT_UUID.lastIndex;
    matchesPatternAt(LEADING_KEYS, text, parentUuidEnd);
    const typeStart = LEADING_KEYS.lastIndex;
    const isUnused =
      matchesPatternAt(unusedType, text, typeStart) ||
      (rulesOnly && matchesPatternAt(USER_TYPE, text, typeStart) && isPlainResultRow(text, start, end));
    if (!isUnused) return false;
    if (!text.startsWith(MAIN_THREAD_FLAG, parentUuidEnd)) return text.startsWith(',"isSidechain":true', parentUuidEnd);
    return text[parentUuidEnd - 1] === '"' ? text.slice(start + PARENT_UUID_START, parentUuidEnd - 1) : ROOT_UUID;
  };
}

/**
 * Returns the range of `toolUseResult`, a structured copy of a result that is often twice its size, or of the
 * `normalizedMessages` of a `progress` row, which repeat a subagent's conversation.
 */
export function findUnusedRange(text: string, start: number, end: number): TextRange | undefined {
  if (end - start < MIN_PRUNED_ROW_LENGTH) return undefined;
  let range: TextRange | undefined;
  const selectValue = (valueStart: number, valueEnd: number): number => {
    if (valueEnd !== ABORT) range = { start: valueStart, end: valueEnd };
    return ABORT;
  };
  walkObject(text, start, end, (key, valueStart) => {
    if (key === "toolUseResult") return selectValue(valueStart, skipResultCopy(text, valueStart, end));
    if (key !== "data") return undefined;
    return walkObject(text, valueStart, end, (dataKey, index) =>
      dataKey === "normalizedMessages" ? selectValue(index, skipValue(text, index, end)) : undefined,
    );
  });
  return range;
}

/** Returns the end of the `toolUseResult` value at `start`, or `ABORT` if it contains the operator's answers. */
function skipResultCopy(text: string, start: number, end: number): number {
  if (text[start] !== "{") return skipValue(text, start, end);
  return walkObject(text, start, end, (key) => (key === "questions" ? ABORT : undefined));
}

/** Whether the user row at `start` is one successful tool result without answers, and so has no operator text. */
function isPlainResultRow(text: string, start: number, end: number): boolean {
  let isResult = false;
  const skipContent = (contentStart: number): number => {
    if (text[contentStart] !== "[") return ABORT;
    const blockEnd = walkObject(text, contentStart + 1, end, (key, valueStart) => {
      if (key === "type") isResult = text.startsWith('"tool_result"', valueStart);
      return key === "is_error" && text[valueStart] === "t" ? ABORT : undefined;
    });
    // Text that the operator enters while approving a call follows the result as a second block.
    return isResult && text[blockEnd] === "]" ? blockEnd + 1 : ABORT;
  };
  const rowEnd = walkObject(text, start, end, (key, valueStart) => {
    if (key === "toolUseResult") return skipResultCopy(text, valueStart, end);
    if (key !== "message") return undefined;
    return walkObject(text, valueStart, end, (name, index) => (name === "content" ? skipContent(index) : undefined));
  });
  return isResult && rowEnd !== ABORT;
}
