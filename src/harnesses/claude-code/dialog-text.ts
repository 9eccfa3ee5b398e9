/** Extracts the text that the operator typed in a dialog, which Claude Code stores in a tool result. */
import { removeOptionLabels } from "../../transcripts/markup.ts";
import { getContentText, type JsonObject, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import { extractOperatorText } from "./operator-text.ts";

const REJECTION_PREFIX = /^The user doesn't want to proceed with this tool use\.[^\n]{0,300}?the user said:\s*/;
/** Claude Code appends this note for the model if automatic memory is enabled. */
const MEMORY_NOTE = "\n\nNote: The user's next message may contain";
/** The answer that Claude Code writes if the operator entered notes but selected no option. */
const ANSWER_PLACEHOLDER = /^\((?:notes only|no option selected)\)$/;

/** Returns the reason in the rejection message `text`, or "". The caller must verify that the tool did not run. */
export function extractRejectionReason(text: string): string {
  const prefix = REJECTION_PREFIX.exec(text)?.[0];
  return prefix ? extractOperatorText(text.slice(prefix.length).split(MEMORY_NOTE, 1)[0] ?? "").trim() : "";
}

/** Returns the free text and notes in `result`, the structured result of `AskUserQuestion`, or "" if there are none. */
export function extractAnswers(result: unknown): string {
  const { questions, answers, annotations } = toJsonObject(result);
  const texts = toArray(questions).flatMap((item) => {
    const { question, options } = toJsonObject(item);
    if (typeof question !== "string") return [];
    const answer = toOptionalString(toJsonObject(answers)[question]) ?? "";
    const freeText = ANSWER_PLACEHOLDER.test(answer) ? "" : removeOptionLabels(answer, options);
    const notes = toOptionalString(toJsonObject(toJsonObject(annotations)[question]).notes)?.trim() ?? "";
    return notes.includes(freeText) ? [notes] : [freeText, notes];
  });
  return texts.map(extractOperatorText).filter(Boolean).join("\n\n");
}

/** Returns the operator's text in the `tool_result` `block` of `row`, or "" if there is none. */
export function extractDialogText(row: JsonObject, block: JsonObject): string {
  if (block.is_error !== true) return extractAnswers(row.toolUseResult);
  // A tool that was allowed to run wrote the error itself.
  if (toJsonObject(row.permissionDecision).decision === "accept") return "";
  return (
    extractRejectionReason(getContentText(block.content)) ||
    extractOperatorText(toOptionalString(row.userFeedback) ?? "").trim()
  );
}
