/** OpenCode has no command hooks. `plugin.ts` sends these payloads and applies the responses. */
import { getContentText, toJsonObject, toOptionalString, toStringArray } from "../../util/json-fields.ts";
import {
  type CompactedConversation,
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  parseCommonEvent,
  parseCompactionTrigger,
  parseToolCall,
} from "../hook-protocol.ts";

const CONTEXT_EVENT_NAME = /^(?:UserPromptSubmit|PostToolUse|PreCompact|ModelRequest)$/;

export const hookProtocol: HookProtocol = {
  preToolEventName: "PreToolUse",
  readOnlyToolNames: ["read", "grep", "glob", "webfetch", "websearch", "question", "todowrite"],
  canAskInReplay: false,
  canAsk: () => false,
  maxContextLength: 40_000,
  readConversation,
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  serializeResponse: (_payload, response) => response,
};

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "UserPromptSubmit":
      if (payload.agent_id) return { kind: "subagent_start", readsRuleFiles: true };
      return { kind: "prompt", text: unquotePrompt(getContentText(payload.prompt)) };
    case "PreToolUse":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "PostToolUse":
    case "PostToolUseFailure": {
      const outcome = payload.hook_event_name === "PostToolUse" && !payload.exit_code ? "ok" : "failed";
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text: getContentText(payload.tool_response), outcome }],
        // OpenCode prunes old results. Only the main thread can receive a pin in each request instead.
        mayBeTruncated: !payload.agent_id,
      };
    }
    case "ModelRequest": {
      const summary = toOptionalString(payload.summary) ?? "";
      if (payload.agent_id) return { kind: "after_compaction", trigger: parseCompactionTrigger(payload), summary };
      // The id distinguishes two compactions that have the same texts.
      const retained = [String(payload.summary_id), ...toStringArray(payload.retained)];
      return { kind: "summary_request", summary, retained };
    }
    default:
      return parseCommonEvent(payload);
  }
}

function readConversation(payload: HookPayload): CompactedConversation | undefined {
  const { prompts, compactedCount, summary } = toJsonObject(payload.conversation);
  if (typeof compactedCount !== "number") return undefined;
  const context = toStringArray([summary, payload.retained].flat());
  return { prompts: toStringArray(prompts).map(unquotePrompt), compactedCount, context };
}

/** Removes the quotation marks that `opencode run` adds to an argument that contains a space. */
function unquotePrompt(text: string): string {
  const isQuoted = text.startsWith('"') && text.endsWith('"') && !/(?<!\\)"/.test(text.slice(1, -1));
  return isQuoted ? text.slice(1, -1).replaceAll('\\"', '"') : text;
}
