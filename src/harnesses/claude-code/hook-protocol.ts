import { getContentText, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import {
  type CompletedToolCall,
  type HookEvent,
  type HookPayload,
  type HookProtocol,
  hasTimestampWithoutPermissionMode,
  parseCommonEvent,
  parseCompactionTrigger,
  parseToolCall,
  serializePermissionResponse,
} from "../hook-protocol.ts";
import { extractAnswers, extractRejectionReason } from "./dialog-text.ts";
import { extractOperatorText, isApprovedPlan } from "./operator-text.ts";
import { extractPlanPromptPaths, extractProposedPaths, PLAN_TOOL_NAME } from "./plan.ts";
import { extractSummary } from "./summary.ts";
import { classifyOutcome } from "./tool-results.ts";

const CONTEXT_EVENT_NAME = /^(?:SessionStart|UserPromptSubmit|PreToolUse|PostTool\w+|SubagentStart|PreCompact)$/;
/** Every other `source` of a prompt, such as `loop_wakeup` or `system`, is a program. */
const OPERATOR_SOURCES = new Set<unknown>(["user", "sdk"]);
/** Claude Code saves long output to a file and sends only this many characters to the model. */
const OUTPUT_PREVIEW_LENGTH = 2200;

export const claudeCodeHookProtocol: HookProtocol = {
  preToolEventName: "PreToolUse",
  preCommandEventName: "PreSkillShellCommand",
  readOnlyToolNames: ["Read", "Grep", "Glob", "LS", "WebFetch", "WebSearch", "AskUserQuestion", "TodoWrite"],
  projectRootVariable: "CLAUDE_PROJECT_DIR",
  removesOtelVariables: true,
  canAskInReplay: true,
  canAsk: () => true,
  isForeignPayload: hasTimestampWithoutPermissionMode,
  maxContextLength: 10_000,
  parsePayload,
  canDeliverContext: (payload) => CONTEXT_EVENT_NAME.test(String(payload.hook_event_name)),
  // Claude Code appends the stdout of a `PreCompact` hook to the summarizer's instructions.
  serializeResponse: (payload, response) =>
    payload.hook_event_name === "PreCompact"
      ? (response.context ?? "")
      : serializePermissionResponse(payload, response),
};

function parsePayload(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "UserPromptSubmit": {
      const isFromOperator = OPERATOR_SOURCES.has(payload.source ?? "user");
      const prompt = toOptionalString(payload.prompt) ?? "";
      return {
        kind: "prompt",
        text: isFromOperator ? extractOperatorText(prompt) : "",
        planPaths: isFromOperator && isApprovedPlan(prompt) ? extractPlanPromptPaths(prompt) : undefined,
      };
    }
    case "PreToolUse":
      return { kind: "before_tool", call: parseToolCall(payload) };
    case "PreSkillShellCommand":
      return { kind: "before_tool", call: parseToolCall(payload), cannotAsk: true };
    case "PostToolUse":
      return createProvisionalEvent({
        call: parseToolCall(payload),
        text: estimateResultText(payload.tool_response),
        outcome: "ok",
        operatorText: payload.tool_name === "AskUserQuestion" ? extractAnswers(payload.tool_response) : undefined,
        planPaths: payload.tool_name === PLAN_TOOL_NAME ? getApprovedPaths(payload) : undefined,
      });
    case "PostToolUseFailure":
      return createProvisionalEvent({
        call: parseToolCall(payload),
        text: getContentText(payload.error),
        outcome: "failed",
      });
    case "PostToolBatch":
      return {
        kind: "after_tool",
        results: toArray(payload.tool_calls).map((call) => parseBatchResult(toJsonObject(call), payload.cwd)),
      };
    case "InstructionsLoaded": {
      // Any other `memory_type` is written by the model, not by the operator.
      const isOperatorFile = /^(?:User|Project|Local|Managed)$/.test(String(payload.memory_type));
      const file = toOptionalString(payload.file_path);
      return isOperatorFile && file
        ? { kind: "rule_file", file, resent: payload.trigger_file_path === undefined }
        : undefined;
    }
    case "PostCompact": {
      const text = toOptionalString(payload.compact_summary);
      return {
        kind: "after_compaction",
        trigger: parseCompactionTrigger(payload),
        summary: text && extractSummary(text),
      };
    }
    case "SubagentStart":
      return {
        kind: "subagent_start",
        readsRuleFiles: payload.agent_type !== "Explore" && payload.agent_type !== "Plan",
      };
    case "SubagentStop": {
      if (payload.agent_type !== "") return parseCommonEvent(payload);
      // The summarizer, like Claude Code's other internal agents, has an empty `agent_type`.
      const text = toOptionalString(payload.last_assistant_message);
      return text?.includes("<summary>") ? { kind: "summarized", summary: extractSummary(text) } : undefined;
    }
    case "StopFailure":
      return { kind: "turn_end", errorType: toOptionalString(payload.error)?.match(/^\w{1,40}$/)?.[0] ?? "unknown" };
    default:
      return parseCommonEvent(payload);
  }
}

function getApprovedPaths(payload: HookPayload): string[] | undefined {
  const result = toJsonObject(payload.tool_response);
  if (result.awaitingLeaderApproval === true) return undefined;
  return extractProposedPaths(result.plan ? result : payload.tool_input);
}

function createProvisionalEvent(result: CompletedToolCall): HookEvent {
  return { kind: "after_tool", results: [result], isProvisional: true };
}

/**
 * Approximates the text that the model receives. The structured `response` of `PostToolUse` is not sent to the model.
 */
function estimateResultText(response: unknown): string {
  const { stdout, stderr, persistedOutputPath, file, content, filePath } = toJsonObject(response);
  if (typeof stdout === "string") {
    const output = [stdout, toOptionalString(stderr) ?? []].flat().join("\n");
    return persistedOutputPath ? output.slice(0, OUTPUT_PREVIEW_LENGTH) : output;
  }
  if (typeof filePath === "string") return `${filePath} was written.`;
  return getContentText(file ? toJsonObject(file).content : (content ?? response)) || JSON.stringify(response ?? "");
}

/**
 * A batch includes calls that were never executed and has no status field, so the outcome is inferred from the text.
 */
function parseBatchResult(call: HookPayload, cwd: unknown): CompletedToolCall {
  const text = getContentText(call.tool_response);
  const hasFailed = /^(?:<tool_use_error>|Exit code \d)/.test(text);
  const outcome = classifyOutcome(text, true) === "blocked" ? "blocked" : hasFailed ? "failed" : "ok";
  return {
    call: parseToolCall(call, cwd),
    text,
    outcome,
    operatorText: extractRejectionReason(text),
    isOutcomeInferred: true,
  };
}
