import type { ToolCall } from "../../events.ts";
import { toOptionalString } from "../../util/json-fields.ts";
import {
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  parseCommonEvent,
  parseCompactionTrigger,
  parseToolCall,
  serializePermissionResponse,
} from "../hook-protocol.ts";
import { extractAnswers, QUESTION_TOOL_NAME } from "./answers.ts";
import { extractOperatorText } from "./operator-text.ts";
import { extractApprovedPaths } from "./plan.ts";
import { parseToolResult } from "./tool-results.ts";

const CONTEXT_EVENT_NAME = /^(?:SessionStart|UserPromptSubmit|PreToolUse|PostToolUse|SubagentStart)$/;

export const hookProtocol: HookProtocol = {
  preToolEventName: "PreToolUse",
  readOnlyToolNames: [],
  hasAmbiguousSessionPayloads: true,
  canAskInReplay: false,
  canAsk: () => false,
  // By default, Codex removes the middle of any context longer than 2,500 tokens.
  maxContextLength: 9000,
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  serializeResponse: serializePermissionResponse,
};

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "UserPromptSubmit": {
      const prompt = toOptionalString(payload.prompt) ?? "";
      return { kind: "prompt", text: extractOperatorText(prompt), planPaths: extractApprovedPaths(prompt) };
    }
    case "PreToolUse":
      return { kind: "before_tool", call: parseOuterToolCall(payload) };
    case "PostToolUse": {
      // `PostToolUse` fires only for an executed call, so the outcome is never "blocked", regardless of the output.
      const { text, outcome } = parseToolResult(payload.tool_response);
      const operatorText = payload.tool_name === QUESTION_TOOL_NAME ? extractAnswers(payload.tool_response) : undefined;
      return {
        kind: "after_tool",
        results: [
          { call: parseOuterToolCall(payload), text, outcome: outcome === "blocked" ? "ok" : outcome, operatorText },
        ],
      };
    }
    case "PostCompact":
      return { kind: "after_compaction", trigger: parseCompactionTrigger(payload) };
    case "SubagentStart":
      return { kind: "subagent_start", readsRuleFiles: true };
    default:
      return parseCommonEvent(payload);
  }
}

/** Prefers `parent_tool_use_id`, because Codex reports a patch inside a shell command as a second call. */
function parseOuterToolCall(payload: HookPayload): ToolCall {
  return parseToolCall({ ...payload, tool_use_id: payload.parent_tool_use_id ?? payload.tool_use_id });
}
