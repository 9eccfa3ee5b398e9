import { getContentTexts, type JsonObject } from "../../util/json-fields.ts";
import { extractOperatorText } from "./operator-text.ts";

/** The messages that the operator entered while the agent was running. The keys are stored in cursors. */
export interface PromptQueue {
  /** A message with no operator text is "", because a `dequeue` row identifies it only by position. */
  waiting: string[];
  /** The messages that were delivered to the running turn. Some versions record them again as an attachment. */
  absorbed: string[];
  /** The last absorbed message, if a `dequeue` row suggests that its `remove` row belonged to a notification. */
  redelivered?: string;
}

const MAX_QUEUE_LENGTH = 100;

export function joinOperatorTexts(content: unknown): string {
  return getContentTexts(content).map(extractOperatorText).filter(Boolean).join("\n\n");
}

/**
 * Applies the `queue-operation` `row` to `queue`. Returns the message that it delivered to the running turn, if any.
 */
export function applyQueueOperation(queue: PromptQueue, row: JsonObject): string | undefined {
  const text = joinOperatorTexts(row.content);
  if (row.operation === "enqueue") appendToBoundedList(queue.waiting, text);
  else if (row.operation === "dequeue") {
    queue.redelivered = queue.waiting.some(Boolean) ? undefined : queue.absorbed.at(-1);
    queue.waiting.shift();
  } else if (row.operation === "popAll") queue.waiting = [];
  else if (row.operation === "remove") {
    // A notification can leave the queue without a row, so the operator's messages are removed first.
    const removed = removeItem(queue.waiting, row.content === undefined ? (queue.waiting.find(Boolean) ?? "") : text);
    // Versions that write `reason` also write an attachment. In older versions, this row may be the only record.
    if (!removed || row.reason !== undefined) return undefined;
    appendToBoundedList(queue.absorbed, removed);
    return removed;
  }
  return undefined;
}

/** Removes the waiting messages that `prompt` contains. Claude Code can join several of them in one user row. */
export function removeDeliveredPrompts(queue: PromptQueue, prompt: string): void {
  if (queue.waiting.length === 0 || !prompt || removeItem(queue.waiting, prompt)) return;
  const lines = `\n${prompt.trim()}\n`;
  queue.waiting = queue.waiting.filter((text) => !text || !lines.includes(`\n${text.trim()}\n`));
}

/** Removes the first occurrence of `text` from `list`. Returns it, or undefined if it was not found. */
export function removeItem(list: string[], text: string): string | undefined {
  const index = list.indexOf(text);
  return index < 0 ? undefined : list.splice(index, 1)[0];
}

function appendToBoundedList(list: string[], text: string): void {
  if (list.push(text) > MAX_QUEUE_LENGTH) list.shift();
}
