/** Classifies the rows of a transcript by their author and their role in a turn. */
import { type JsonObject, toJsonObject } from "../../util/json-fields.ts";

export function isOperatorRow(row: JsonObject): boolean {
  if (row.isMeta || row.isSidechain || row.isSynthetic || row.parent_tool_use_id) return false;
  return row.promptSource !== "system" && (toJsonObject(row.origin).kind ?? "human") === "human";
}

/** Whether `row` is a main-thread user message that is neither a tool result nor injected context. */
export function isTurnStart(row: JsonObject): boolean {
  if (row.type !== "user" || row.isMeta || row.isSidechain) return false;
  const { content } = toJsonObject(row.message);
  return !Array.isArray(content) || !content.some((block) => toJsonObject(block).type === "tool_result");
}

export function getQueuedPrompt(attachment: JsonObject): unknown {
  const isPrompt = attachment.type === "queued_command" && (attachment.commandMode ?? "prompt") === "prompt";
  return isPrompt && isOperatorRow(attachment) ? attachment.prompt : undefined;
}

/** Whether `row` is part of the conversation, as opposed to an attachment, a status or injected context. */
export function isMessageRow(row: JsonObject): boolean {
  return row.type === "assistant" || (row.type === "user" && !row.isMeta);
}
