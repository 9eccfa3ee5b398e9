import type { InstructionsEvent } from "../../events.ts";
import {
  getContentText,
  type JsonObject,
  toArray,
  toJsonObject,
  toOptionalString,
  toStringArray,
} from "../../util/json-fields.ts";

type InstructionsDocument = Pick<InstructionsEvent, "origin" | "source" | "text" | "resent">;

/** These memory types are loaded like CLAUDE.md, but the model writes them, not the operator. */
const MODEL_MEMORY_TYPES = new Set<unknown>(["AutoMem", "TeamMem"]);
const HOOK_OUTPUT_TYPES = new Set<unknown>(["hook_additional_context", "hook_success", "hook_blocking_error"]);
const BLOCK_FENCE = /(?:```|~~~)[ \t]?constraints/i;

/** Returns the operator's rule files and system prompt sections in `attachment`. */
export function extractInstructions(attachment: JsonObject): InstructionsDocument[] {
  const { type } = attachment;
  if (type === "instructions")
    return toArray(attachment.files).flatMap((file) => parseRuleFile(toJsonObject(file), true));
  if (type === "nested_memory") return parseRuleFile(toJsonObject(attachment.content), false);
  if (type !== "prompt_snapshot") return [];
  // The vendor's prompt has no end delimiter, so only sections with a `constraints` block are attributed to the
  // operator.
  const text = toStringArray(attachment.systemPrompt)
    .filter((section) => BLOCK_FENCE.test(section))
    .join("\n\n");
  return text ? [{ origin: "system", source: "system prompt", text, resent: true }] : [];
}

function parseRuleFile(file: JsonObject, resent: boolean): InstructionsDocument[] {
  const text = toOptionalString(file.content);
  if (text === undefined || MODEL_MEMORY_TYPES.has(file.type)) return [];
  return [{ origin: "file", source: toOptionalString(file.path) ?? "CLAUDE.md", text, resent }];
}

/** Returns the text that a hook added to the context, or "" if `attachment` is not hook output. */
export function extractHookContext(row: JsonObject, attachment: JsonObject): string {
  if (!HOOK_OUTPUT_TYPES.has(attachment.type)) return "";
  if (row.rendered !== undefined)
    return getContentText(toArray(row.rendered).map((part) => getContentText(toJsonObject(part).content)));
  // A hook's plain stdout is sent to the model only for `SessionStart` and `UserPromptSubmit`.
  const { type, hookEvent, content } = attachment;
  return type !== "hook_success" || hookEvent === "SessionStart" || hookEvent === "UserPromptSubmit"
    ? getContentText(content)
    : "";
}
