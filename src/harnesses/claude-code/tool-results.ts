import type { ToolResultEvent } from "../../events.ts";
import { type JsonObject, toArray, toJsonObject } from "../../util/json-fields.ts";

/** Matches a denial by the user, a hook or a permission rule. Older versions have no field that indicates a denial. */
const DENIAL_MESSAGE =
  /^(?:<tool_use_error>)?(?:Error: )?(?:The user doesn't want to (?:proceed|take this action)|PreToolUse:\S+ hook|Hook PreToolUse:|\S+ operation blocked by hook|Blocked by hook|Permission (?:to|for) [\s\S]{0,2000}(?:has been|was) (?:auto-)?denied|Claude requested permissions to|File is (?:in a directory that is denied|covered by a \w+ deny rule)|This command requires approval)/;

/** Returns the outcome of the tool result `text`. `row` is the transcript row that contains it, if available. */
export function classifyOutcome(text: string, isError: boolean, row: JsonObject = {}): ToolResultEvent["outcome"] {
  if (!isError) return "ok";
  const hasDenialField = row.toolDenialKind !== undefined || toJsonObject(row.permissionDecision).decision === "reject";
  return hasDenialField || DENIAL_MESSAGE.test(text) ? "blocked" : "failed";
}

/** Returns true if the `tool_result` block `result` adds the definition of a deferred tool to the next request. */
export function loadsDeferredTool(result: JsonObject): boolean {
  return toArray(result.content).some((part) => toJsonObject(part).type === "tool_reference");
}
