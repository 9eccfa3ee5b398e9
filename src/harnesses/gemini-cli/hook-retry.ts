/** Detects the retry prompt of an `AfterAgent` hook, which Gemini CLI records as a user message. */
import { hashToInt53 } from "../../util/hashes.ts";
import { getContentText, type JsonObject } from "../../util/json-fields.ts";
import { extractOperatorText } from "./operator-text.ts";

/** The keys of this state are stored in transcript cursors. */
export interface HookRetryState {
  /** The hash of the text that the operator last typed. */
  typedTextHash?: number;
  /** The hash of the reason in the latest warning, if no user message has followed it. */
  blockReasonHash?: number;
}

const BLOCK_WARNING_PREFIX = "Agent execution blocked: ";

export function recordWarning(state: HookRetryState, text: string): void {
  if (text.startsWith(BLOCK_WARNING_PREFIX))
    state.blockReasonHash = hashToInt53(text.slice(BLOCK_WARNING_PREFIX.length).trim());
}

/**
 * Whether the user `message` is a retry prompt. In an interactive session, a warning with the same text precedes it.
 * It also repeats the `displayContent` of the request that the hook rejected, which its own text does not contain.
 */
export function isHookRetry(state: HookRetryState, message: JsonObject): boolean {
  const { typedTextHash, blockReasonHash } = state;
  const text = getContentText(message.content);
  const sentText = extractOperatorText(text).trim();
  const displayedText = getContentText(message.displayContent).trim();
  state.blockReasonHash = undefined;
  if (blockReasonHash !== undefined && blockReasonHash === hashToInt53(sentText)) return true;
  state.typedTextHash = hashToInt53(displayedText || sentText);
  // Gemini CLI expands a slash command and the paths of `@` references, so their text also differs from what was typed.
  const isExpanded = /^\/|@/.test(displayedText);
  return state.typedTextHash === typedTextHash && !isExpanded && !text.includes(displayedText);
}
