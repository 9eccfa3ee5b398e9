import { getContentText, parseJsonObject, toJsonObject, toStringArray } from "../../util/json-fields.ts";

export const QUESTION_TOOL_NAME = "request_user_input";
/** Precedes the text that the operator typed. An answer without it is the label of an option that the model wrote. */
const NOTE_PREFIX = "user_note: ";

/** Returns the text that the operator typed in `output`, the result of `QUESTION_TOOL_NAME`, or "" if there is none. */
export function extractAnswers(output: unknown): string {
  const answersById = toJsonObject(toJsonObject(parseJsonObject(getContentText(output)) ?? output).answers);
  return Object.values(answersById)
    .flatMap((item) => toStringArray(toJsonObject(item).answers))
    .flatMap((answer) => (answer.startsWith(NOTE_PREFIX) && answer.slice(NOTE_PREFIX.length).trim()) || [])
    .join("\n\n");
}
