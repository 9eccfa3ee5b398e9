import type { PromptEvent } from "../../events.ts";
import type { HookEvent } from "../../harnesses/hook-protocol.ts";
import { rotateLog } from "../../scope-history/log.ts";
import { getScopeLogDirectory } from "../../scope-history/record.ts";
import { getStaleContractNotices } from "../../scope-history/stale.ts";
import { toOptionalString } from "../../util/json-fields.ts";
import { hashPrompt } from "../state/digest.ts";
import { applyPinDeliveryEvent, getPinDeliveryState } from "../state/pin-delivery.ts";
import { removeExpiredSessions } from "../state/sessions.ts";
import {
  handleAfterCompaction,
  handleBeforeCompaction,
  handleNewContext,
  handleSummary,
  handleSummaryRequest,
} from "./compactions.ts";
import { prepareSnapshots } from "./file-changes.ts";
import { type HookContext, recordEntry, updateCompactionTracker } from "./hook-context.ts";
import { deliverPin } from "./pins.ts";
import { getDialogTexts, recordHookPrompt, schedulePromptSync, takePromptSyncAttempt } from "./prompts.ts";
import { loadRuleFile, loadRuleFiles, validateRuleFiles } from "./rule-files.ts";
import { recordClear, recordPlan, resolveApprovals } from "./task.ts";
import { closeToolCalls, finalizeProvisionalResults, handleAfterTool, handleBeforeTool } from "./tool-calls.ts";
import { syncTranscript } from "./transcript-sync.ts";

/** Calls the handlers for `hookEvent`, which update the session and add their output to `context`. */
export function dispatchHookEvent(context: HookContext, hookEvent: HookEvent): void {
  const { state, eventMetadata } = context;
  switch (hookEvent.kind) {
    case "start":
      if (hookEvent.cleared) recordClear(context);
      handleSessionStart(context, hookEvent.resumed);
      break;
    case "prompt":
      handlePrompt(context, hookEvent.text);
      recordPlan(context, hookEvent.planPaths);
      break;
    case "before_tool":
      recordAgentActivity(context);
      if (!state.getValue("hasBatchResults")) finalizeProvisionalResults(context);
      handleBeforeTool(context, hookEvent.call);
      if (eventMetadata.agent !== undefined || context.blockingDecision) return;
      if (getPinDeliveryState(state).status === "pending") deliverPin(context);
      break;
    case "after_tool": {
      const dialogTexts = getDialogTexts(context, hookEvent.results);
      if (dialogTexts.length > 0) applyOperatorTexts(context, dialogTexts, { midTurn: true, inDialog: true });
      recordAgentActivity(context);
      handleAfterTool(context, resolveApprovals(context, hookEvent.results), hookEvent.isProvisional === true);
      for (const { planPaths } of hookEvent.results) recordPlan(context, planPaths);
      // If the harness may truncate this result, the pin stays pending and is added to each model request instead.
      if (!(hookEvent.mayBeTruncated && state.getValue("lastSummaryRequest"))) deliverPin(context);
      break;
    }
    case "before_compaction":
      finalizeProvisionalResults(context);
      handleBeforeCompaction(context, hookEvent.trigger);
      break;
    case "summarized":
      handleSummary(context, hookEvent.summary);
      break;
    case "new_context":
      handleNewContext(context);
      break;
    case "after_compaction":
      handleAfterCompaction(context, hookEvent.trigger, hookEvent.summary);
      break;
    case "summary_request":
      handleSummaryRequest(context, hookEvent.summary, hookEvent.retained);
      break;
    case "rule_file":
      loadRuleFile(context, hookEvent.file, hookEvent.resent);
      break;
    case "subagent_start":
      if (eventMetadata.agent === undefined) return;
      if (hookEvent.readsRuleFiles) loadRuleFiles(context, eventMetadata.agent);
      deliverPin(context);
      break;
    case "turn_end":
      handleTurnEnd(context, hookEvent.errorType);
      break;
    case "end":
      // The harness sends no `turn_end` event for a subagent that was interrupted.
      for (const [agent] of state.listItems("activeSubagents")) {
        handleTurnEnd({ ...context, eventMetadata: { ...eventMetadata, agent } });
      }
      handleTurnEnd(context);
      break;
  }
}

function handleSessionStart(context: HookContext, isResumed: boolean): void {
  const { project, state, session, notices, stateDirectory } = context;
  if (session.engine.scope?.contract) for (const notice of getStaleContractNotices(project)) notices.add(notice);
  if (project.loadError) notices.add(`ConstraintGuard refuses writes until this is repaired: ${project.loadError}`);
  validateRuleFiles(context);
  context.postCommitActions.push(
    () => removeExpiredSessions(stateDirectory),
    () => rotateLog(getScopeLogDirectory(stateDirectory, project.root)),
  );
  if (isResumed) {
    // Only the transcript can confirm which pins a resumed context contains. The harness reloads rule files itself.
    syncTranscript(context);
    // A fork's transcript is written only after its first prompt.
    schedulePromptSync(context);
    const requiredRules = session.engine.ruleStore.getActiveRules().filter(({ origin }) => origin !== "file");
    applyPinDeliveryEvent(state, { type: "session_resumed", requiredRuleIds: requiredRules.map(({ id }) => id) });
  }
  deliverPin(context);
}

function handlePrompt(context: HookContext, text: string): void {
  const { state, session, eventMetadata, payload } = context;
  if (eventMetadata.agent !== undefined) return;
  const turnId = toOptionalString(payload.prompt_id ?? payload.turn_id);
  const midTurn = turnId !== undefined && turnId === state.getValue("turnId");
  if (!midTurn) closeToolCalls(context);
  state.setValue("turnId", turnId);
  applyOperatorTexts(context, [text], { midTurn });
  // A rewind that precedes this prompt may not be in the transcript yet. It matters only if it can change a rule.
  if (session.engine.hasUndoableChanges) schedulePromptSync(context);
  updateCompactionTracker(context, (tracker) => tracker.clearReplacementTime(undefined));
  prepareSnapshots(context);
  deliverPin(context);
}

/** Reads the transcript, then applies those of `texts` that are not empty and that the transcript did not contain. */
function applyOperatorTexts(
  context: HookContext,
  texts: readonly string[],
  flags: Pick<PromptEvent, "midTurn" | "inDialog">,
): void {
  const unansweredKey = syncTranscript(context);
  const lastReadIndex = texts.findLastIndex((text) => hashPrompt(text) === unansweredKey);
  for (const text of texts.slice(lastReadIndex + 1)) if (text !== "") recordHookPrompt(context, { text, ...flags });
}

/** Marks the agent as active, checks the transcript after a compaction, and resets the agent's compaction state. */
function recordAgentActivity(context: HookContext): void {
  const { state, eventMetadata } = context;
  if (eventMetadata.agent !== undefined) state.setItem("activeSubagents", eventMetadata.agent, true);
  if (
    takePromptSyncAttempt(context) ||
    getPinDeliveryState(state).unconfirmedRuleIds ||
    state.getValue("unreadCompactionCount")
  )
    syncTranscript(context);
  updateCompactionTracker(context, (tracker) => tracker.resetThread(eventMetadata.agent));
}

function handleTurnEnd(context: HookContext, errorType?: string): void {
  const { state, eventMetadata, payload } = context;
  recordAgentActivity(context);
  closeToolCalls(context);
  if (eventMetadata.agent === undefined) state.setValue("turnId", undefined);
  else state.deleteItem("activeSubagents", eventMetadata.agent);
  recordEntry(context, {
    event: { type: "turn_end", ...eventMetadata, errorType },
    transcript: toOptionalString(payload.agent_transcript_path),
  });
}
