/** This protocol follows Cursor's documentation. It has not been run against Cursor. */
import { getContentText, parseJsonObject, toOptionalString, toStringArray } from "../../util/json-fields.ts";
import {
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  type HookResponse,
  parseCompactionTrigger,
  parseToolCall,
} from "../hook-protocol.ts";

export const hookProtocol: HookProtocol = {
  preToolEventName: "preToolUse",
  readOnlyToolNames: ["Read", "Grep", "Glob"],
  // Cursor sets this variable as an alias of `CURSOR_PROJECT_DIR`.
  projectRootVariable: "CLAUDE_PROJECT_DIR",
  runsForeignHooks: true,
  // Cursor accepts "ask" for `preToolUse` but runs the call.
  canAskInReplay: false,
  canAsk: () => false,
  maxContextLength: 9000,
  normalizePayload,
  parsePayload,
  canDeliverContext: ({ hook_event_name: eventName }) => eventName === "sessionStart" || eventName === "postToolUse",
  serializeResponse,
};

function normalizePayload(payload: HookPayload): HookPayload {
  // A hook in Claude Code's settings is registered under the PascalCase name of its event.
  const eventName = String(payload.hook_event_name).replace(/^[A-Z]/, (letter) => letter.toLowerCase());
  // A workspace root is the path of a URI, which on Windows has a slash before the drive letter.
  const workspaceRoot = toStringArray(payload.workspace_roots)[0]?.replace(/^\/(?=[a-z]:)/i, "");
  return {
    ...payload,
    hook_event_name: eventName === "userPromptSubmit" ? "beforeSubmitPrompt" : eventName,
    session_id: payload.conversation_id ?? payload.session_id,
    turn_id: payload.generation_id,
    // User-level hooks run in the configuration directory, and only tool events have `cwd`.
    cwd: payload.cwd || workspaceRoot,
    tool_name: toOptionalString(payload.tool_name)?.replace(/^MCP:/, "mcp__"),
  };
}

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "sessionStart":
      return { kind: "start", resumed: false };
    case "beforeSubmitPrompt":
      return { kind: "prompt", text: toOptionalString(payload.prompt) ?? "" };
    case "preToolUse":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "postToolUse": {
      const text = toOptionalString(payload.tool_output) ?? JSON.stringify(payload.tool_output ?? "");
      const hasFailed = payload.tool_name === "Shell" && Boolean(parseJsonObject(text)?.exitCode);
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text, outcome: hasFailed ? "failed" : "ok" }],
      };
    }
    case "postToolUseFailure": {
      const outcome = payload.failure_type === "permission_denied" ? "blocked" : "failed";
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text: getContentText(payload.error_message), outcome }],
      };
    }
    // No event follows a compaction, so the next `postToolUse` delivers the pin.
    case "preCompact":
      return { kind: "after_compaction", trigger: parseCompactionTrigger(payload) };
    case "stop":
      return { kind: "turn_end", errorType: payload.status === "error" ? "unknown" : undefined };
    case "sessionEnd":
      return { kind: "end" };
    default:
      return undefined;
  }
}

/** Notices are omitted, because Cursor displays `user_message` only with a denial. */
function serializeResponse(payload: HookPayload, { stop, context }: HookResponse): object {
  if (stop) return { permission: "deny", agent_message: stop.reason, user_message: stop.reason };
  if (payload.hook_event_name === "beforeSubmitPrompt") return { continue: true };
  return context ? { additional_context: context } : {};
}
