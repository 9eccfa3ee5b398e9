import { getContentText, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import {
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  parseCommonEvent,
  parseCompactionTrigger,
  parseToolCall,
  serializePermissionResponse,
} from "../hook-protocol.ts";
import { readConversation } from "./conversation.ts";

/**
 * `SessionStart` is excluded: its context joins the system prompt, which would raise the authority of the user's words,
 * and after a compaction the next request does not wait for it.
 */
const CONTEXT_EVENT_NAME = /^(?:UserPromptSubmit|PostToolUse|PostToolUseFailure|SubagentStart|PreCompact)$/;
/** Matches the text that Qwen Code adds to a prompt: reminders, and the content of the files that it references. */
const GENERATED_TEXT = /<system-reminder>.*?(?:<\/system-reminder>|$)|--- Content from referenced files ---.*/gs;

export const hookProtocol: HookProtocol = {
  preToolEventName: "PreToolUse",
  readOnlyToolNames: ["read_file", "list_directory", "glob", "grep_search", "tool_search", "ask_user_question"],
  // Qwen Code sets this variable as an alias of `QWEN_PROJECT_DIR`.
  projectRootVariable: "CLAUDE_PROJECT_DIR",
  canAskInReplay: true,
  canAsk: () => true,
  maxContextLength: 10_000,
  // `agent_transcript_path` names the transcript of the main thread.
  normalizePayload: (payload) => ({ ...payload, agent_transcript_path: undefined }),
  readConversation: (payload) => readConversation(String(payload.transcript_path)),
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  serializeResponse: serializePermissionResponse,
};

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    // The session's history stores every pin, so a resumed session needs no new one.
    case "SessionStart":
      return payload.source === "compact"
        ? undefined
        : { kind: "start", resumed: false, cleared: payload.source === "clear" };
    case "UserPromptSubmit": {
      const text = toOptionalString(payload.submitted_prompt ?? payload.prompt) ?? "";
      // A prompt has a `source` only if another session sent it.
      return { kind: "prompt", text: payload.source ? "" : text.replace(GENERATED_TEXT, "").trim() };
    }
    case "PreToolUse":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "PostToolUse": {
      const text = getContentText(toJsonObject(payload.tool_response).llmContent);
      return { kind: "after_tool", results: [{ call: parseToolCall(payload), text, outcome: "ok" }] };
    }
    case "PostToolUseFailure":
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text: getContentText(payload.error), outcome: "failed" }],
      };
    case "PostCompact":
      return {
        kind: "after_compaction",
        trigger: parseCompactionTrigger(payload),
        summary: toOptionalString(payload.compact_summary),
      };
    case "SubagentStart":
      return { kind: "subagent_start", readsRuleFiles: true };
    case "StopFailure":
      return { kind: "turn_end", errorType: toOptionalString(payload.error)?.match(/^\w{1,40}$/)?.[0] ?? "unknown" };
    default:
      return parseCommonEvent(payload);
  }
}
