import { parseMessageBilling, parseMessageDiagnosis, parseMessageUsage } from "../../budget/cost/messages-api.ts";
import type { ModelCallEvent } from "../../events.ts";
import type { Timeline } from "../../transcripts/timeline.ts";
import {
  getContentText,
  type JsonObject,
  parseTimestamp,
  toContentParts,
  toJsonObject,
  toOptionalCount,
  toOptionalString,
} from "../../util/json-fields.ts";
import { extractProposedPaths, PLAN_TOOL_NAME } from "./plan.ts";
import type { SubagentState } from "./subagents.ts";

/** The keys of this state are stored in transcript cursors. */
export interface ResponseState extends SubagentState {
  /** The time of the latest main-thread response. */
  respondedAt?: number;
  /** Whether a result in the main thread has loaded a deferred tool since the latest response. */
  hasLoadedTool?: true;
  /** The latest call of the plan tool in the main thread. */
  proposedPlan?: { callId: string; paths: string[] };
}

/** Claude Code writes errors and placeholders as assistant messages of this model. */
const SYNTHETIC_MODEL = "<synthetic>";

/** Appends the response and the tool calls in the assistant `row` of `agent`. Returns the text of the row. */
export function readAssistantRow(
  timeline: Timeline,
  state: ResponseState,
  row: JsonObject,
  agent?: string,
): string | undefined {
  const message = toJsonObject(row.message);
  if (message.model === SYNTHETIC_MODEL) {
    if (row.isApiErrorMessage === true && !agent) timeline.recordTurnError(sanitizeErrorType(row.error));
    return undefined;
  }
  if (!agent) state.respondedAt = timeline.now;
  const id = toOptionalString(message.id);
  const isNewResponse = !id || timeline.seenIds.addId(id);
  const response = isNewResponse
    ? timeline.startResponse({ id, agent, model: toOptionalString(message.model), provider: "anthropic" })
    : timeline.findResponse(id);
  const text = getContentText(message.content);
  if (response) {
    if (!agent && isNewResponse && state.hasLoadedTool) {
      response.cache = { change: { cause: "tools_changed" } };
      state.hasLoadedTool = undefined;
    }
    updateResponseUsage(response, message);
    response.time = Math.max(response.time, timeline.now);
    timeline.extendResponse(response, text, typeof message.stop_reason === "string");
  }
  for (const block of toContentParts(message.content)) {
    if (block.type !== "tool_use") continue;
    const name = toOptionalString(block.name) ?? "unknown";
    const call = { id: toOptionalString(block.id) ?? "", name, input: block.input, cwd: toOptionalString(row.cwd) };
    // Some writers repeat the earlier blocks of a response in each of its rows.
    if (call.id && !timeline.seenIds.addId(`${id} ${call.id}`)) continue;
    timeline.appendEvent({ type: "tool_call", time: timeline.now, agent, call });
    if (name === PLAN_TOOL_NAME && !agent && !state.ownFile)
      state.proposedPlan = { callId: call.id, paths: extractProposedPaths(call.input) };
  }
  return text;
}

/** Returns `error` only if it is a short identifier, because error types are exported without content opt-in. */
function sanitizeErrorType(error: unknown): string {
  return typeof error === "string" && /^[a-z_]{1,40}$/.test(error) ? error : "api_error";
}

/** Copies the usage and the response details of `message` to `response`, unless an earlier row of the response had a later state of it. */
function updateResponseUsage(response: ModelCallEvent, message: JsonObject): void {
  const diagnosis = parseMessageDiagnosis(message.diagnostics);
  if (diagnosis) response.cache = { diagnosis };
  response.responseModel = response.model;
  if (typeof message.stop_reason === "string") response.finishReasons = [message.stop_reason];
  if (!message.usage) return;
  const rawUsage = toJsonObject(message.usage);
  const usage = parseMessageUsage(rawUsage);
  if (!usage || usage.output < (response.usage?.output ?? 0)) return;
  response.usage = usage;
  response.reasoningTokens = toOptionalCount(toJsonObject(rawUsage.output_tokens_details).thinking_tokens);
  const billing = parseMessageBilling(rawUsage);
  if (billing) response.billing = billing;
}

/**
 * Appends the subagent's response that the `progress` row quotes, if there is one. Only its usage is read, because the
 * rows omit other parts of the subagent's context.
 */
export function readProgressResponse(timeline: Timeline, row: JsonObject): void {
  const data = toJsonObject(row.data);
  const quotedRow = toJsonObject(data.message);
  const message = toJsonObject(quotedRow.message);
  const id = toOptionalString(message.id);
  if (!id || !message.usage || message.model === SYNTHETIC_MODEL) return;
  const agent = toOptionalString(data.agentId) ?? toOptionalString(row.parentToolUseID) ?? "subagent";
  const time = parseTimestamp(quotedRow.timestamp ?? row.timestamp) ?? timeline.now;
  const model = toOptionalString(message.model);
  if (timeline.seenIds.addId(id))
    timeline.appendEvent({ type: "model_call", time, id, agent, model, provider: "anthropic" });
  const response = timeline.findResponse(id);
  if (response?.agent === agent) updateResponseUsage(response, message);
}
