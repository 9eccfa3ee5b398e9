import { type JsonObject, parseTimestamp } from "../../util/json-fields.ts";

export interface ForkState {
  /** The time at which the first prompt of the file was enqueued. */
  queued?: number;
  /** Whether a message that was not copied from a parent session has been read. */
  begun?: boolean;
}

/** The maximum interval by which a row's timestamp can precede its `queue-operation` row. */
const TIMESTAMP_TOLERANCE_MS = 200;

/**
 * Whether a fork copied `row` from its parent session. `/branch` sets `forkedFrom` on copies. A headless fork does not,
 * but writes them with their original timestamps after its first prompt is enqueued. An interactive `--fork-session`
 * does neither.
 */
export function isCopiedRow(state: ForkState, row: JsonObject): boolean {
  if (row.forkedFrom) return true;
  if (state.begun) return false;
  const time = parseTimestamp(row.timestamp);
  if (row.type === "queue-operation") state.queued ??= time;
  const isCopy =
    state.queued === undefined
      ? isFromOtherSession(row, state.begun === false)
      : time !== undefined && time < state.queued - TIMESTAMP_TOLERANCE_MS;
  if (row.type === "user" || row.type === "assistant") state.begun = !isCopy;
  // Startup hooks also predate the first prompt, but their rows are not copies.
  return isCopy && state.begun === false;
}

/**
 * Whether the ids of `row` show that another session wrote it. A copy gets the fork's `sessionId` and `promptId`, and
 * retains its other ids. Only a prompt or a summary can be the first copy.
 */
function isFromOtherSession(row: JsonObject, followsCopy: boolean): boolean {
  const { type, promptId, turnPromptId } = row;
  if (row.isSidechain) return false;
  if (typeof promptId === "string" && typeof turnPromptId === "string") return promptId !== turnPromptId;
  if (!followsCopy && !row.isCompactSummary) return false;
  const originalSessionId = row.requestSessionId ?? row.session_id;
  if (originalSessionId !== undefined) return row.sessionId !== undefined && originalSessionId !== row.sessionId;
  // An interactive session sets `session_id` on its own messages, and a headless parent does not.
  return followsCopy && (type === "user" || type === "assistant");
}
