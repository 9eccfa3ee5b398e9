import {
  discardBlankText,
  extractElements,
  sliceBetweenDelimiters,
  stripSlashCommand,
} from "../../transcripts/markup.ts";
import { isSummary } from "./summary.ts";

export const HOOK_CONTEXT: RegExp = /<(hook_context)>/g;

const HARNESS_MESSAGE =
  /^\s*(?:<session_context>|Background execution update:|This is the Gemini CLI\. We are setting up|System: |\[Function Response: |Please continue\.$|I ran the following shell command:|Here is (?:the user's editor context|a summary of changes in the user's editor)|\[System\b)/;
/** This line precedes the content of the files that the operator referenced with `@`. */
const REFERENCED_FILES_DELIMITER = "--- Content from referenced files ---";

/** Returns the part of `prompt` that the operator wrote, or "" if there is none. */
export function extractOperatorText(prompt: string): string {
  const { rest } = extractElements(
    prompt.split(REFERENCED_FILES_DELIMITER, 1)[0] ?? "",
    /<(hook_context|system_note)>/g,
  );
  if (HARNESS_MESSAGE.test(rest) || isSummary(rest)) return "";
  return discardBlankText(extractSteeringText(rest) ?? stripSlashCommand(rest.trimEnd()));
}

/** Returns the operator's input if `text` is a steering message, which is entered while the agent is running. */
export function extractSteeringText(text: string): string | undefined {
  return /^User (?:steering update|hints):\n/.test(text)
    ? sliceBetweenDelimiters(text, "<user_input>", "</user_input>")?.trim()
    : undefined;
}
