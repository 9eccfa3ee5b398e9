/** Copilot CLI sends this format to hooks with PascalCase event names, including those in Claude Code's settings. */
import { getContentText, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import {
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  type HookResponse,
  parseCompactionTrigger,
  parseToolCall,
} from "../hook-protocol.ts";

/** The session's history stores the context of these events, so a resumed session still contains its pins. */
const CONTEXT_EVENT_NAME = /^(?:UserPromptSubmit|PostToolUse|PostToolUseFailure)$/;
/** The last line of a shell result. It has a different `shellId` for each call. */
const SHELL_STATUS = /\n?<shellId: \S+ completed with exit code (\d+)>$/;

export const hookProtocol: HookProtocol = {
  preToolEventName: "PreToolUse",
  readOnlyToolNames: ["Read", "Grep", "Glob", "WebFetch", "WebSearch", "AskUserQuestion", "TodoWrite"],
  // Copilot CLI sets this variable as an alias of `COPILOT_PROJECT_DIR`.
  projectRootVariable: "CLAUDE_PROJECT_DIR",
  runsForeignHooks: true,
  canAskInReplay: true,
  canAsk: () => true,
  // The limit is 10 KB for all hooks of an event together.
  maxContextLength: 9000,
  normalizePayload,
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  serializeResponse,
};

function normalizePayload(payload: HookPayload): HookPayload {
  // A hook with a camelCase event name receives camelCase fields and no `hook_event_name`.
  const isCamelCaseCall = "toolName" in payload && !("toolResult" in payload || "error" in payload);
  const toolInput = payload.tool_input ?? payload.toolArgs;
  return {
    ...payload,
    hook_event_name: payload.hook_event_name || (isCamelCaseCall && "PreToolUse"),
    // A subagent reports its own id as `session_id`.
    session_id: payload.parent_agent_id ?? payload.session_id ?? payload.sessionId,
    tool_name: resolveToolName(payload.tool_name ?? payload.toolName, toolInput),
    tool_input: toolInput,
  };
}

/** Distinguishes the tools that the payload reports under one `name`, because their inputs differ. */
function resolveToolName(name: unknown, input: unknown): unknown {
  if (name === "Bash" && process.platform === "win32") return "powershell";
  if (name !== "Edit") return name;
  const { path, file_path, command } = toJsonObject(input);
  if ((path ?? file_path) === undefined) return "apply_patch";
  return command === undefined ? name : "str_replace_editor";
}

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "SessionStart":
      return { kind: "start", resumed: false };
    case "UserPromptSubmit": {
      // Unlike `SubagentStart` and `SubagentStop`, this event and `Stop` fire for every type of subagent.
      if (payload.agent_id) return { kind: "subagent_start", readsRuleFiles: false };
      const text = toOptionalString(payload.prompt) ?? "";
      return { kind: "prompt", text: /^\s*<(?:system_\w+|skill-context)\b/.test(text) ? "" : text };
    }
    case "PreToolUse":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "PostToolUse": {
      const output = getContentText(toJsonObject(payload.tool_result).text_result_for_llm);
      const status = payload.tool_name === "Bash" ? SHELL_STATUS.exec(output) : null;
      const outcome = status && status[1] !== "0" ? "failed" : "ok";
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text: output.slice(0, status?.index), outcome }],
      };
    }
    case "PostToolUseFailure":
      return {
        kind: "after_tool",
        results: [{ call: parseToolCall(payload), text: getContentText(payload.error), outcome: "failed" }],
      };
    // No event follows a compaction. It runs in the background and retains every message after this event.
    case "PreCompact":
      return { kind: "after_compaction", trigger: parseCompactionTrigger(payload) };
    case "Stop":
      return { kind: "turn_end" };
    case "SessionEnd":
      return { kind: "end" };
    default:
      return undefined;
  }
}

/** Returns one progress line for each notice, which Copilot CLI displays and removes, followed by the response. */
function serializeResponse(_payload: HookPayload, { stop, context, notices }: HookResponse): string {
  const response = {
    permissionDecision: stop?.decision,
    permissionDecisionReason: stop?.reason,
    additionalContext: context || undefined,
  };
  return [...notices.map((message) => ({ type: "progress", message })), response]
    .map((line) => JSON.stringify(line))
    .join("\n");
}
