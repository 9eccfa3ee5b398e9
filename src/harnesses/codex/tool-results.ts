import type { ToolResultEvent } from "../../events.ts";
import {
  getContentTexts,
  isJsonObject,
  parseJsonObject,
  toJsonObject,
  toOptionalString,
} from "../../util/json-fields.ts";

export type ToolResult = Pick<ToolResultEvent, "text" | "outcome">;

/** Matches the metadata lines before an output. They differ on each run, which would prevent duplicate detection. */
const OUTPUT_HEADER =
  /^(?:Command: [\s\S]{0,20000}?\n(?=Chunk ID|Wall time))?(?:(?:Chunk ID|Wall time|Exit code|Process |Original token count|Total output lines|Script )[^\n]*\n){1,8}Output:\n?/;
/** Matches the same metadata in a command result that a script printed as JSON. */
const PRINTED_HEADER = /\{"chunk_id":"\w+","wall_time_seconds":[\d.e-]+,/g;
const FAILED_HEADER = /^(?:(?:Exit code:|Process exited with code) -?[1-9]|Script (?:failed|terminated))/m;
const FAILURE_MESSAGE =
  /^(?:apply_patch verification failed|failed (?:to|in sandbox)|execution error|\w+ failed(?::| for)|unsupported call|aborted|unable to locate)/;
const DENIAL_MESSAGE =
  /^(?:Script error:\s*)?(?:(?:Command|Tool call) blocked by \w+ hook|(?:exec command |patch )?rejected\b|approval policy is|This action was rejected|\w+ failed(?::| for)[\s\S]{0,2000}Rejected\()/;

/** Parses the `output` of a tool call: a string, an array of parts, or a JSON string in old versions. */
export function parseToolResult(output: unknown): ToolResult {
  const fullText = isJsonObject(output) ? (toOptionalString(output.content) ?? "") : getContentTexts(output).join("");
  const legacyResult = fullText.startsWith('{"output":') ? parseJsonObject(fullText) : undefined;
  const header = OUTPUT_HEADER.exec(fullText)?.[0] ?? "";
  const text = toOptionalString(legacyResult?.output) ?? fullText.slice(header.length).replace(PRINTED_HEADER, "{");
  const wasExecuted = legacyResult !== undefined || (header !== "" && !header.startsWith("Script failed"));
  if (!wasExecuted && DENIAL_MESSAGE.test(header ? text.slice(Math.max(0, text.lastIndexOf("Script error:"))) : text)) {
    return { text, outcome: "blocked" };
  }
  const hasFailed = legacyResult
    ? Boolean(toJsonObject(legacyResult.metadata).exit_code)
    : header
      ? FAILED_HEADER.test(header)
      : FAILURE_MESSAGE.test(text);
  return { text, outcome: hasFailed || toJsonObject(output).success === false ? "failed" : "ok" };
}
