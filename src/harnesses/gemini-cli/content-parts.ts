import type { ToolResultEvent } from "../../events.ts";
import { extractElements, sliceBetweenDelimiters } from "../../transcripts/markup.ts";
import {
  getContentText,
  isJsonObject,
  type JsonObject,
  toContentParts,
  toOptionalString,
} from "../../util/json-fields.ts";
import { HOOK_CONTEXT } from "./operator-text.ts";

const DENIAL_MESSAGE =
  /^(?:Tool execution (?:blocked|denied|for "[^"\n]*" (?:denied|requires user confirmation))|Agent execution stopped by hook|\[Operation Cancelled\] Reason: User (?:did not allow|denied|cancelled)|User denied)/;
/** Matches the process group id in a shell result. It differs on each run, which would prevent duplicate detection. */
const PROCESS_GROUP = /\nProcess Group PGID: \d+/;
const EXIT_CODE = /\nExit Code: -?[1-9]\d*(?:\n[^\n]*){0,4}$/;

/** Parses the `response` of a tool call. The returned `context` is the text that hooks appended to it. */
export function parseToolResult(
  response: JsonObject,
): Pick<ToolResultEvent, "text" | "outcome"> & { context: string[] } {
  const error = toOptionalString(response.error);
  const { rest, elements } = extractElements(
    error ?? getContentText(response.output ?? response.content),
    HOOK_CONTEXT,
  );
  const output = elements.length > 0 ? rest.replace(/\n\n$/, "") : rest;
  const text = output.replace(PROCESS_GROUP, "");
  const hasFailed = error !== undefined || (text !== output && EXIT_CODE.test(text.slice(-500)));
  return {
    text,
    outcome: error && DENIAL_MESSAGE.test(error) ? "blocked" : hasFailed ? "failed" : "ok",
    context: elements,
  };
}

export function getFunctionResponses(content: unknown): JsonObject[] {
  return toContentParts(content)
    .map((part) => part.functionResponse)
    .filter(isJsonObject);
}

export function isSessionContext(text: string): boolean {
  return text.startsWith("<session_context>");
}

/** Returns the GEMINI.md files that are embedded in `sessionContext`, the first message of a session. */
export function extractRuleFiles(sessionContext: string): { source: string; text: string }[] {
  const projectContext =
    sliceBetweenDelimiters(sessionContext, "<project_context>", "</project_context>") ?? sessionContext;
  const [, ...segments] = projectContext.split(/^--- Context from: (.+) ---\n/m);
  return segments.flatMap((source, index) =>
    index % 2 === 0 ? { source, text: segments[index + 1]?.split("\n--- End of Context from: ", 1)[0] ?? "" } : [],
  );
}

export function extractWorkspaceDirectory(sessionContext: string): string | undefined {
  return /(?:Workspace Directories:\*\*\n +- |working in the directory: )(.+)/.exec(sessionContext)?.[1];
}
