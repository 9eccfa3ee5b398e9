/** The types and helpers that all hook protocols share. A protocol translates payloads and responses. */
import type { ToolCall, ToolResultEvent } from "../events.ts";
import { type JsonObject, toOptionalString } from "../util/json-fields.ts";

export type HookPayload = JsonObject;

export interface CompletedToolCall {
  call: ToolCall;
  text: string;
  outcome: ToolResultEvent["outcome"];
  /**
   * The text that the operator typed in the call's dialog. If `outcome` is "blocked", it is valid only if no earlier
   * hook reported a result, because a tool's output can imitate a rejection.
   */
  operatorText?: string;
  /** The paths of the plan that the operator approved in this call. */
  planPaths?: string[];
  /** True if an earlier hook reports each call that ran, and `outcome` is only inferred from `text`. */
  isOutcomeInferred?: boolean;
}

/** The harness-independent form of the event that triggered a hook. */
export type HookEvent =
  | { kind: "start"; resumed: boolean; cleared?: boolean }
  /** `text` is the part of the prompt that the operator wrote. It is empty if the harness generated the prompt. */
  | { kind: "prompt"; text: string; planPaths?: string[] }
  /** `call.id` is empty if the harness does not provide an id. If `cannotAsk`, this event has no approval dialog. */
  | { kind: "before_tool"; call: ToolCall; cannotAsk?: true }
  /**
   * If `isProvisional`, a later hook may provide the text that the model actually receives. If `mayBeTruncated`, the
   * harness may later truncate the result, including any context that a hook appended.
   */
  | { kind: "after_tool"; results: CompletedToolCall[]; isProvisional?: boolean; mayBeTruncated?: boolean }
  | { kind: "before_compaction"; trigger: "auto" | "manual" }
  /** The model produced `summary`, which belongs to the compaction in progress if there is one. */
  | { kind: "summarized"; summary: string }
  /** The harness is building the post-compaction context. A pin returned now is included in the next request. */
  | { kind: "new_context" }
  | { kind: "after_compaction"; trigger: "auto" | "manual"; summary?: string }
  /** A model request contains `summary`, followed by the `retained` messages. A pin applies to this request only. */
  | { kind: "summary_request"; summary: string; retained: string[] }
  /** The harness loaded the rule file `file`. `resent` is true if it reloads the file after each compaction. */
  | { kind: "rule_file"; file: string; resent: boolean }
  | { kind: "subagent_start"; readsRuleFiles: boolean }
  | { kind: "turn_end"; errorType?: string }
  | { kind: "end" };

export interface HookResponse {
  /** `decision` is never "allow", because that would bypass the harness's permission check. */
  stop?: { decision: "ask" | "deny"; reason: string };
  /** Text for the model, or for the summarizer before a compaction. */
  context?: string;
  /** Messages that are displayed to the user. */
  notices: string[];
}

/** The operator's messages in a session that has been compacted. */
export interface CompactedConversation {
  /** The text of every message, oldest first. */
  prompts: string[];
  /** The number of `prompts` that precede the last compaction. */
  compactedCount: number;
  /** The texts that the last compaction left in the context. */
  context: string[];
}

export interface HookProtocol {
  /** The `hook_event_name` of the event before a tool call. */
  preToolEventName: string;
  /** The event before a shell command that the harness runs outside a tool call. Only these two events can block. */
  preCommandEventName?: string;
  /** Names of built-in tools that never write. They are allowed even if the check throws. */
  readOnlyToolNames: readonly string[];
  /** The environment variable from which a hook process reads the project root. */
  projectRootVariable?: string;
  /** Whether the session start and end payloads can match another harness. If so, the journal's harness is used. */
  hasAmbiguousSessionPayloads?: boolean;
  /** Whether `transcript_path` in the session start payload can name a file that the harness then discards. */
  hasTemporaryTranscriptAtStart?: boolean;
  /** Whether the harness removes the `OTEL_*` variables from the environment of its hooks. */
  removesOtelVariables?: boolean;
  /** Whether a replay of a transcript assumes that the harness could ask the user to approve a call. */
  canAskInReplay: boolean;
  /** Whether the harness that started the hook process `pid` can ask the user to approve a call. */
  canAsk(pid: number, env: NodeJS.ProcessEnv): boolean;
  /** Whether `payload` comes from a different harness that runs the hooks in this harness's settings file. */
  isForeignPayload?(payload: HookPayload): boolean;
  /** Whether this harness also runs the hooks in other harnesses' settings. Its payloads then override their name. */
  runsForeignHooks?: boolean;
  /** Returns `payload` with the field names and values that all protocols share, such as `session_id` and `cwd`. */
  normalizePayload?(payload: HookPayload): HookPayload;
  /** The source of history for a harness without a `TranscriptFormat`. Returns undefined before the first compaction. */
  readConversation?(payload: HookPayload): CompactedConversation | undefined;
  /** The maximum length of `HookResponse.context` that the harness delivers unmodified. */
  maxContextLength: number;
  /** Returns the event that `payload` describes, or undefined if ConstraintGuard does not handle it. */
  parsePayload(payload: HookPayload): HookEvent | undefined;
  /** Whether the model receives `HookResponse.context` from the hook that got `payload`. */
  canDeliverContext(payload: HookPayload): boolean;
  /** Returns the hook's output: an object to print as JSON, or a string if the harness expects plain text. */
  serializeResponse(payload: HookPayload, response: HookResponse): object | string;
}

/** Whether `payload` has `timestamp` but no `permission_mode`. This distinguishes otherwise identical payloads. */
export function hasTimestampWithoutPermissionMode(payload: HookPayload): boolean {
  return "timestamp" in payload && !("permission_mode" in payload);
}

export function parseToolCall(payload: HookPayload, cwd: unknown = payload.cwd): ToolCall {
  return {
    id: toOptionalString(payload.tool_use_id) ?? "",
    name: toOptionalString(payload.tool_name) ?? "",
    input: payload.tool_input,
    cwd: toOptionalString(cwd),
  };
}

export function parseCompactionTrigger(payload: HookPayload): "auto" | "manual" {
  return payload.trigger === "manual" ? "manual" : "auto";
}

/** Parses the lifecycle events whose payloads are identical in several harnesses. */
export function parseCommonEvent(payload: HookPayload): HookEvent | undefined {
  switch (payload.hook_event_name) {
    case "SessionStart":
      if (payload.source === "compact") return { kind: "new_context" };
      return {
        kind: "start",
        resumed: payload.source === "resume" || payload.source === "fork",
        cleared: payload.source === "clear",
      };
    case "PreCompact":
      return { kind: "before_compaction", trigger: parseCompactionTrigger(payload) };
    case "SubagentStop":
      return toOptionalString(payload.agent_id) ? { kind: "turn_end" } : undefined;
    case "Stop":
    case "Interrupt":
      return { kind: "turn_end" };
    case "SessionEnd":
      return { kind: "end" };
    default:
      return undefined;
  }
}

/** Returns the output format that all protocols share. `hookSpecificFields` is merged into `hookSpecificOutput`. */
export function serializeCommonResponse(
  payload: HookPayload,
  { context, notices }: HookResponse,
  hookSpecificFields?: object,
): HookPayload {
  const fields = { ...hookSpecificFields, ...(context ? { additionalContext: context } : {}) };
  return {
    ...(notices.length > 0 ? { systemMessage: notices.join("\n") } : {}),
    ...(hookSpecificFields || context
      ? { hookSpecificOutput: { hookEventName: payload.hook_event_name, ...fields } }
      : {}),
  };
}

/** Returns the shared output format, with `response.stop` as `permissionDecision` and `permissionDecisionReason`. */
export function serializePermissionResponse(payload: HookPayload, response: HookResponse): HookPayload {
  const { stop } = response;
  return serializeCommonResponse(
    payload,
    response,
    stop && { permissionDecision: stop.decision, permissionDecisionReason: stop.reason },
  );
}
