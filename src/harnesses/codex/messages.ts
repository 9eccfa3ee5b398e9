import type { CompactionEvent, InstructionsEvent } from "../../events.ts";
import {
  getContentText,
  type JsonObject,
  toArray,
  toContentParts,
  toJsonObject,
  toOptionalString,
} from "../../util/json-fields.ts";
import { extractOperatorText, extractRuleFile, isSubmittedText, stripSummaryPreamble } from "./operator-text.ts";

export interface ParsedMessage {
  /** The text that the operator wrote, if the session has an operator. */
  operatorText: string;
  /** Whether a rollback counts the message as a turn, which it can do without any `operatorText`. */
  startsTurn: boolean;
  instructions: Pick<InstructionsEvent, "origin" | "source" | "text">[];
  context: string[];
}

/** Distinguishes Codex's built-in developer messages from hook output in parts that have no `kind`. */
const BUILT_IN_INSTRUCTIONS = /^\s*(?:<[a-z_ ]+>|You are `?\/root|You are Codex)/;

/** Groups the parts of the user or developer message `item` by author. Codex's built-in instructions are omitted. */
export function parseMessage(item: JsonObject): ParsedMessage {
  const kinds = toArray(toJsonObject(item.internal_chat_message_metadata_passthrough).content_item_kinds);
  const message: ParsedMessage = { operatorText: "", startsTurn: false, instructions: [], context: [] };
  for (const [index, { text }] of toContentParts(item.content).entries()) {
    if (typeof text !== "string") continue;
    const kind = kinds[index] === "unknown" ? undefined : toOptionalString(kinds[index]);
    if (item.role !== "user") {
      if (kind?.endsWith(".developer_instructions")) {
        message.instructions.push({ origin: "system", source: "developer_instructions", text });
      } else if (kind ? kind.startsWith("hooks.") : !BUILT_IN_INSTRUCTIONS.test(text)) message.context.push(text);
      continue;
    }
    const file = !kind || kind.startsWith("agents_md.") ? extractRuleFile(text) : undefined;
    const operatorText = !kind || kind === "user.text" ? extractOperatorText(text) : "";
    message.startsTurn ||= kind ? kind === "user.text" : !file && isSubmittedText(text);
    if (file) message.instructions.push({ origin: "file", ...file });
    else if (operatorText) message.operatorText += message.operatorText ? `\n\n${operatorText}` : operatorText;
    else message.context.push(text);
  }
  return message;
}

/** The total length of the prompts that a compaction retains, which is about 20,000 tokens. */
const MAX_RETAINED_PROMPT_LENGTH = 80_000;
export const MAX_RETAINED_PROMPT_COUNT = 500;

/** Returns the latest `prompts` that fit within `MAX_RETAINED_PROMPT_LENGTH` and `MAX_RETAINED_PROMPT_COUNT`. */
export function selectRetainedPrompts(prompts: readonly string[]): string[] {
  let remainingLength = MAX_RETAINED_PROMPT_LENGTH;
  const lastDroppedIndex = prompts.findLastIndex((prompt) => {
    remainingLength -= prompt.length;
    return remainingLength < 0;
  });
  return prompts.slice(lastDroppedIndex + 1).slice(-MAX_RETAINED_PROMPT_COUNT);
}

/**
 * Returns the context after the `compacted` record `payload`. Old versions omit `replacement_history` and retain the
 * latest `prompts`.
 */
export function parseCompactedContext(
  payload: JsonObject,
  prompts: readonly string[],
): Pick<CompactionEvent, "summary" | "retained" | "hidden"> {
  const message = toOptionalString(payload.message);
  const summary = message ? stripSummaryPreamble(message) : undefined;
  if (!Array.isArray(payload.replacement_history))
    return { summary, retained: selectRetainedPrompts(prompts), hidden: !summary };
  const retained: string[] = [];
  let hidden = false;
  for (const item of payload.replacement_history.map(toJsonObject)) {
    if (item.type !== "reasoning" && item.encrypted_content !== undefined) hidden = true;
    else if (item.role === "assistant") retained.push(getContentText(item.content));
    else {
      const { operatorText, context } = parseMessage(item);
      for (const text of [operatorText, ...context]) if (text && text !== message) retained.push(text);
    }
  }
  return { summary, retained, hidden };
}

/** Returns true if the `compacted` record `payload` has a replacement history that contains no rule file. */
export function isRuleFileRemoved({ replacement_history: history }: JsonObject): boolean {
  return (
    Array.isArray(history) &&
    !history.some((item) => parseMessage(toJsonObject(item)).instructions.some(({ origin }) => origin === "file"))
  );
}
