import { getContentText, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import {
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  type HookResponse,
  parseToolCall,
  serializeCommonResponse,
} from "../hook-protocol.ts";
import { parseToolResult } from "./content-parts.ts";
import { extractDialogText } from "./dialog-text.ts";
import { extractOperatorText } from "./operator-text.ts";
import { extractSummary, isSummary } from "./summary.ts";
import { isInteractiveSession } from "./terminal.ts";

// `SessionStart` is excluded: its context is prepended to the first prompt, and a resume then discards that prompt.
const CONTEXT_EVENT_NAME = /^(?:BeforeAgent|AfterTool|BeforeModel)$/;

export const hookProtocol: HookProtocol = {
  preToolEventName: "BeforeTool",
  readOnlyToolNames: [
    "read_file",
    "read_files",
    "read_many_file",
    "read_many_files",
    "list_directory",
    "glob",
    "grep_search",
    "ask_user",
  ],
  // Gemini CLI sets this variable as an alias of `GEMINI_PROJECT_DIR`.
  projectRootVariable: "CLAUDE_PROJECT_DIR",
  hasTemporaryTranscriptAtStart: true,
  canAskInReplay: false,
  canAsk: isInteractiveSession,
  maxContextLength: 40_000,
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  serializeResponse,
};

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { kind: "start", resumed: payload.source === "resume", cleared: payload.source === "clear" };
    case "BeforeAgent":
      return { kind: "prompt", text: extractOperatorText(toOptionalString(payload.prompt) ?? "") };
    case "BeforeTool":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "AfterTool": {
      const { llmContent, error } = toJsonObject(payload.tool_response);
      const { text, outcome } = parseToolResult(error ? { error: getContentText(llmContent) } : { output: llmContent });
      const operatorText = error ? undefined : extractDialogText(payload.tool_name, payload.tool_input, text);
      const shrinks = payload.tool_name === "run_shell_command";
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text, outcome, operatorText }],
        mayBeTruncated: shrinks,
      };
    }
    // `PreCompress` fires before every request, so only a snapshot message indicates a compaction.
    case "BeforeModel": {
      const messages = getRequestMessages(payload);
      const snapshotIndex = messages.findLastIndex(isSnapshot);
      if (snapshotIndex < 0) return undefined;
      const [snapshot = "", ...retained] = messages.slice(snapshotIndex).map(({ content }) => getContentText(content));
      return { kind: "summary_request", summary: extractSummary(snapshot), retained };
    }
    case "AfterAgent":
      return { kind: "turn_end" };
    case "SessionEnd":
      return { kind: "end" };
    default:
      return undefined;
  }
}

function serializeResponse(payload: HookPayload, response: HookResponse): object {
  const { stop, context, notices } = response;
  // The approval dialog displays `systemMessage` but not `reason`.
  if (stop?.decision === "ask")
    return { ...serializeCommonResponse(payload, { notices: [...notices, stop.reason] }), ...stop };
  if (payload.hook_event_name !== "BeforeModel" || !context)
    return { ...serializeCommonResponse(payload, response), ...stop };
  // Appending the pin to the snapshot keeps its position stable across requests, and before any later instructions.
  const messages = getRequestMessages(payload);
  const snapshot = messages.findLast(isSnapshot);
  const pinnedMessages = messages.map((message) =>
    message === snapshot ? { ...message, content: `${message.content}\n\n${context}` } : message,
  );
  return serializeCommonResponse(
    payload,
    { notices },
    { llm_request: { ...toJsonObject(payload.llm_request), messages: pinnedMessages } },
  );
}

function getRequestMessages(payload: HookPayload): HookPayload[] {
  return toArray(toJsonObject(payload.llm_request).messages).map(toJsonObject);
}

function isSnapshot({ role, content }: HookPayload): boolean {
  return role !== "model" && isSummary(getContentText(content));
}
