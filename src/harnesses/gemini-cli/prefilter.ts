import { createSubstringPattern, matchesPatternAt } from "../../transcripts/transcript-format.ts";

const TIMESTAMP_UPDATE_RECORD = /\{"\$set":\{"lastUpdated":"[^"\n]*"\}\}/y;
const MODEL_RECORD = /\{\s*"id": ?"[^"\n]*",\s*"timestamp": ?"[^"\n]*",\s*"type": ?"gemini"/y;
const TOOL_RESULTS_RECORD = /\{"id":"[^"\n]*","timestamp":"[^"\n]*","type":"user","content":\[\{"functionResponse"/y;
const DIALOG_TOOL_CALL = createSubstringPattern("ask_user", "exit_plan_mode");
const STEERING_MESSAGE = createSubstringPattern("<user_input>");
const RULE_FILE_OR_SNAPSHOT = createSubstringPattern("Context from: ", "<state_snapshot>");
const HISTORY_REWRITE_RECORD = /\{"\$(?:set":\{"messages"|patch":\{"updates")/y;

/** Whether the record at `start` only sets `lastUpdated`. Such a record follows each new message. */
export function isTimestampUpdate(text: string, start: number): boolean {
  return matchesPatternAt(TIMESTAMP_UPDATE_RECORD, text, start);
}

/** Whether the record at `text[start..end)` duplicates the latest tool results and has no steering message. */
export function isToolResultsRecord(text: string, start: number, end: number): boolean {
  return matchesPatternAt(TOOL_RESULTS_RECORD, text, start) && !STEERING_MESSAGE.test(text.slice(start, end));
}

/** Whether the next record is a more complete version of the response at `text[start..end)`. */
export function isSuperseded(text: string, start: number, end: number): boolean {
  if (!matchesPatternAt(MODEL_RECORD, text, start)) return false;
  const recordPrefix = text.slice(start, MODEL_RECORD.lastIndex);
  const nextStart = isTimestampUpdate(text, end + 1) ? TIMESTAMP_UPDATE_RECORD.lastIndex + 1 : end + 1;
  return (
    text.slice(nextStart, nextStart + recordPrefix.length) === recordPrefix &&
    text[text.indexOf("\n", nextStart) - 1] === "}"
  );
}

export function containsNoRules(text: string, start: number, end: number): boolean {
  if (matchesPatternAt(MODEL_RECORD, text, start)) return !DIALOG_TOOL_CALL.test(text.slice(start, end));
  if (isToolResultsRecord(text, start, end)) return true;
  // A history rewrite duplicates earlier prompts. It is relevant if it reloads the rule files or changes their ids.
  return matchesPatternAt(HISTORY_REWRITE_RECORD, text, start) && !RULE_FILE_OR_SNAPSHOT.test(text.slice(start, end));
}
