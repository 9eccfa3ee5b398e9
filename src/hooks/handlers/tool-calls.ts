import { createLineDigest } from "../../budget/line-digest.ts";
import type { Assessment } from "../../engine/session.ts";
import type { ToolCall } from "../../events.ts";
import type { CompletedToolCall } from "../../harnesses/hook-protocol.ts";
import type { ScopeDecision } from "../../scope/scope.ts";
import { type EvaluatedWrites, logWrites } from "../../scope-history/record.ts";
import { hashToolCall } from "../../tool-calls/identify-call.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { toJsonObject } from "../../util/json-fields.ts";
import type { ToolResultDigest, TrackedToolCall } from "../state/hook-session-state.ts";
import { minimizeToolCall } from "../state/minimize.ts";
import {
  detectBackgroundChanges,
  detectFileChanges,
  snapshotOtherProjects,
  snapshotProtectedFiles,
} from "./file-changes.ts";
import { canAddContext, type HookContext, recordEntry } from "./hook-context.ts";
import { applyTargetPolicies, findTargetProjects } from "./target-projects.ts";

type TrackedCallEntry = [callId: string, trackedCall: TrackedToolCall];

/** This limit evicts calls that never receive a result. It exceeds the number of parallel calls in any harness. */
const MAX_TRACKED_CALL_COUNT = 128;
/** Matches the result of a command that the harness left running, for example at its timeout. */
const STILL_RUNNING_PATTERN = /^.{0,200}(?:(?:running in|moved to) (?:the )?background|Process running with session)/is;
const EDIT_TOOL_PATTERN = /^(?:Write|Edit|MultiEdit|NotebookEdit|apply_patch|write_file|replace)$/;
const SHELL_TOOL_PATTERN = /^(?:Bash|run_shell_command)$/;

/** Evaluates `call`, adds the decision or reminder to `context`, and records the call. Throws if `call` is malformed. */
export function handleBeforeTool(context: HookContext, call: ToolCall): void {
  const { state, project, eventMetadata } = context;
  if (call.name === "" || call.input === undefined) throw new Error("the payload has no tool_name or no tool_input");
  if (project.scope && SHELL_TOOL_PATTERN.test(call.name) && !hasCommand(call)) {
    throw new Error(`tool_input of ${call.name} has no command`);
  }
  const { directories, ...localAssessment } = context.session.engine.assessToolCall(call, eventMetadata.time);
  const targetProjects = findTargetProjects(context, { ...localAssessment, directories });
  const otherProjects = context.initialProject ? [context.initialProject, ...targetProjects] : targetProjects;
  const assessment = applyTargetPolicies(context, call, localAssessment, otherProjects);
  if (project.scope && EDIT_TOOL_PATTERN.test(call.name) && !assessment.writes) {
    throw new Error(`tool_input of ${call.name} has no file path`);
  }
  const { decision, message = "" } = assessment;
  const reminder = decision === "record" ? message : undefined;
  if (decision === "ask" || decision === "deny") context.blockingDecision = { decision, reason: message };
  else if (reminder && canAddContext(context)) context.reminders.push(reminder);

  // The call may already be recorded, because the launcher repeats a hook in a new process if the daemon times out.
  const existingCall = state.getItem("toolCalls", call.id);
  if (existingCall?.key === hashToolCall(call) && !existingCall.done && !existingCall.result) return;
  const [callId, trackedCall] = recordToolCall(context, call, assessment);
  if (context.blockingDecision) scheduleScopeLogWrite(context, call.name, "asked", assessment.rulings);
  if (decision === "deny") {
    const { key, name } = trackedCall;
    state.setItem("toolCalls", callId, { key, name, agent: eventMetadata.agent, done: true });
    return;
  }
  const { opaque, startsBackgroundJob } = assessment;
  // A command's snapshot would hide what a background job has changed before it.
  if (opaque) detectBackgroundChanges(context);
  const snapshots = opaque && {
    snapshot: snapshotProtectedFiles(context),
    otherSnapshots: snapshotOtherProjects(context, targetProjects),
    startsBackgroundJob,
  };
  const deferredReminder = canAddContext(context) ? undefined : reminder;
  state.setItem("toolCalls", callId, { ...trackedCall, ...snapshots, reminder: deferredReminder });
}

/** Records `results`. If `isProvisional` is true, a later hook may replace their text with what the model received. */
export function handleAfterTool(
  context: HookContext,
  results: readonly CompletedToolCall[],
  isProvisional: boolean,
): void {
  const { state, session, eventMetadata } = context;
  for (const { call, text, outcome } of results) {
    const [callId, trackedCall] =
      findTrackedCall(context, call) ??
      recordToolCall(
        context,
        call,
        session.engine.assessToolCall(call, eventMetadata.time, { alreadyExecuted: outcome !== "blocked" }),
      );
    if (!trackedCall.done) {
      if (trackedCall.reminder) context.reminders.push(trackedCall.reminder);
      const result = {
        key: hashToHex64(text),
        length: text.length,
        lines: trackedCall.readsFiles && createLineDigest(text),
        outcome: trackedCall.result?.outcome ?? outcome,
      };
      // A call with scope decisions is recorded immediately to report drift. Other calls wait for their final text.
      const isDeferred = isProvisional && !trackedCall.rulings?.length;
      if (!isDeferred) recordToolResult(context, callId, trackedCall, result);
      const startsBackgroundJob = trackedCall.startsBackgroundJob || STILL_RUNNING_PATTERN.test(text) || undefined;
      recordFileChanges(context, callId, { ...trackedCall, startsBackgroundJob });
      const { key, name, agent, readsFiles } = trackedCall;
      if (isProvisional) {
        state.setItem("toolCalls", callId, {
          key,
          name,
          agent,
          readsFiles,
          ...(isDeferred ? { result } : { done: true }),
        });
      }
    }
    if (isProvisional) continue;
    if (trackedCall.result) state.setValue("hasBatchResults", true);
    state.deleteItem("toolCalls", callId);
  }
  detectBackgroundChanges(context);
}

/** Records the provisional results of the current agent as final. Call this when no batch hook will replace them. */
export function finalizeProvisionalResults(context: HookContext): void {
  for (const [callId, trackedCall] of context.state.listItems("toolCalls")) {
    if (!trackedCall.result || trackedCall.agent !== context.eventMetadata.agent) continue;
    recordToolResult(context, callId, trackedCall, trackedCall.result);
    context.state.setItem("toolCalls", callId, { ...trackedCall, result: undefined, done: true });
  }
}

/** Stops tracking the current agent's calls at the end of a turn, after checking if an unfinished one changed files. */
export function closeToolCalls(context: HookContext): void {
  finalizeProvisionalResults(context);
  const agentCalls = context.state
    .listItems("toolCalls")
    .filter(([, { agent }]) => agent === context.eventMetadata.agent);
  const unfinishedCall = agentCalls.find(([, { snapshot, otherSnapshots }]) => snapshot ?? otherSnapshots);
  if (unfinishedCall) recordFileChanges(context, ...unfinishedCall);
  for (const [callId] of agentCalls) context.state.deleteItem("toolCalls", callId);
  if (context.eventMetadata.agent === undefined) detectBackgroundChanges(context, { scansTree: true });
}

function hasCommand({ input }: ToolCall): boolean {
  const { command = input } = toJsonObject(input);
  return typeof command === "string" || Array.isArray(command);
}

/** Records a `tool_call` event, generating an id if `call.id` is empty. The caller stores the returned entry. */
function recordToolCall(context: HookContext, call: ToolCall, assessment: Assessment): TrackedCallEntry {
  const { state, eventMetadata, capturesContent } = context;
  const id = call.id || `call-${eventMetadata.time}-${Math.random().toString(36).slice(2, 8)}`;
  const event = { type: "tool_call", ...eventMetadata, call: { ...call, id } } as const;
  const entry = minimizeToolCall(event, { ...assessment, directories: undefined }, capturesContent);
  recordEntry(context, entry);
  for (const [evictedId] of state.listItems("toolCalls").slice(0, -MAX_TRACKED_CALL_COUNT)) {
    state.deleteItem("toolCalls", evictedId);
  }
  return [
    id,
    {
      key: entry.key ?? "",
      name: call.name,
      agent: eventMetadata.agent,
      rulings: entry.assessment?.rulings,
      readsFiles: assessment.reads.length > 0 || undefined,
    },
  ];
}

/** Looks up `call` by its id or, if the id is empty, returns the latest call that has the same hash and no result. */
export function findTrackedCall({ state }: HookContext, call: ToolCall): TrackedCallEntry | undefined {
  if (call.id) {
    const trackedCall = state.getItem("toolCalls", call.id);
    return trackedCall && [call.id, trackedCall];
  }
  const callKey = hashToolCall(call);
  return state.listItems("toolCalls").findLast(([, { key, done, result }]) => key === callKey && !done && !result);
}

function recordToolResult(
  context: HookContext,
  callId: string,
  trackedCall: TrackedToolCall,
  { key, length, lines, outcome }: ToolResultDigest,
): void {
  const event = { type: "tool_result", ...context.eventMetadata, callId, text: "", lines, outcome } as const;
  recordEntry(context, { event, key, length });
  if (outcome === "ok") scheduleScopeLogWrite(context, trackedCall.name, "written", trackedCall.rulings ?? []);
}

function recordFileChanges(context: HookContext, callId: string, trackedCall: TrackedToolCall): void {
  const scopeDecisions = detectFileChanges(context, callId, trackedCall);
  if (scopeDecisions.length > 0) scheduleScopeLogWrite(context, trackedCall.name, "suspected", scopeDecisions);
}

function scheduleScopeLogWrite(
  { stateDirectory, project, state, postCommitActions }: HookContext,
  tool: string,
  stage: EvaluatedWrites["stage"],
  scopeDecisions: ScopeDecision[],
): void {
  postCommitActions.push(() =>
    logWrites(stateDirectory, project, {
      session: state.getValue("session")?.id,
      tool,
      stage,
      rulings: scopeDecisions,
    }),
  );
}
