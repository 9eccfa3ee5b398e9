import { SUMMARIZER_INSTRUCTION } from "../../constraints/history/summarizer.ts";
import type { PendingCompaction } from "../../engine/compaction-tracker.ts";
import type { CompactionEvent } from "../../events.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { maskSecrets } from "../../util/secrets.ts";
import { minimizeCompaction } from "../state/minimize.ts";
import { applyPinDeliveryEvent, getPinDeliveryState } from "../state/pin-delivery.ts";
import { recordQuotedTurns } from "./history.ts";
import { canAddContext, type HookContext, recordEntry, updateCompactionTracker } from "./hook-context.ts";
import { buildPin, deliverPin } from "./pins.ts";
import { loadRuleFiles } from "./rule-files.ts";
import { syncTranscript } from "./transcript-sync.ts";

export function handleBeforeCompaction(context: HookContext, trigger: PendingCompaction["trigger"]): void {
  syncTranscript(context);
  updateCompactionTracker(context, (tracker) => tracker.startCompaction(context.eventMetadata.agent, trigger));
  if (context.eventMetadata.agent === undefined) context.state.setValue("quotedTurns", undefined);
  if (context.session.engine.acceptsUserRules && canAddContext(context)) context.reminders.push(SUMMARIZER_INSTRUCTION);
}

/** Stores `summary` for the pending compaction. It is kept out of the journal if no rule is active. */
export function handleSummary(context: HookContext, summary: string): void {
  if (hasActiveRules(context))
    updateCompactionTracker(context, (tracker) => tracker.recordSummary(maskSecrets(summary)));
  if (updateCompactionTracker(context, (tracker) => tracker.isOnlyMainThreadPending()))
    recordQuotedTurns(context, [summary]);
}

export function handleNewContext(context: HookContext): void {
  const { state, eventMetadata } = context;
  syncTranscript(context);
  const { startEvent, endEvent } = updateCompactionTracker(context, (tracker) =>
    tracker.recordNewContext(eventMetadata),
  );
  if (startEvent) recordCompaction(context, startEvent);
  const ruleIds = deliverPin(context);
  if (ruleIds && eventMetadata.agent === undefined) {
    applyPinDeliveryEvent(state, { type: "compaction_pin_sent", ruleIds });
  }
  if (endEvent) recordEntry(context, { event: endEvent });
}

/** Records the compaction if this hook is the first to report it. Otherwise completes it, if `summary` is defined. */
export function handleAfterCompaction(
  context: HookContext,
  trigger: PendingCompaction["trigger"],
  summary: string | undefined,
): void {
  const { eventMetadata } = context;
  syncTranscript(context);
  const startEvent = updateCompactionTracker(context, (tracker) =>
    tracker.recordReplacement(eventMetadata, { summary, trigger }),
  );
  if (startEvent) recordCompaction(context, startEvent);
  if (startEvent || summary === undefined) return;
  const storedSummary = hasActiveRules(context) ? maskSecrets(summary) : undefined;
  const events = updateCompactionTracker(context, (tracker) =>
    tracker.completeCompaction(eventMetadata, storedSummary),
  );
  for (const event of events) recordEntry(context, { event });
}

/**
 * Handles a model request that contains `summary` followed by the `retained` messages. The harness does not store a pin
 * that is added to a request, so the pin is repeated in each request until another hook adds it to the history.
 */
export function handleSummaryRequest(context: HookContext, summary: string, retained: string[]): void {
  const { state, eventMetadata } = context;
  // Two compactions can produce the same summary, so the hash includes the messages. If the previous history is a
  // prefix of this one, no compaction has occurred.
  const hashHistory = (messageCount: number): string =>
    hashToHex64([summary, ...retained.slice(0, messageCount)].join());
  const previousRequest = state.getValue("lastSummaryRequest");
  state.setValue("lastSummaryRequest", { key: hashHistory(retained.length), messages: retained.length });
  if (previousRequest && previousRequest.key === hashHistory(previousRequest.messages)) {
    const { pendingRuleIds } = getPinDeliveryState(state);
    context.pinText = pendingRuleIds && buildPin(context, pendingRuleIds)?.text;
    return;
  }
  updateCompactionTracker(context, (tracker) => tracker.clearReplacementTime(undefined));
  syncTranscript(context);
  const startEvent = updateCompactionTracker(context, (tracker) =>
    tracker.recordReplacement(eventMetadata, { summary, retained }),
  );
  if (startEvent) recordCompaction(context, startEvent);
  recordQuotedTurns(context, [summary, ...retained]);
  const ruleIds = deliverPin(context, { unrecorded: true });
  if (ruleIds) applyPinDeliveryEvent(state, { type: "request_pin_sent", ruleIds });
  recordEntry(context, { event: { type: "compaction_end", ...eventMetadata } });
}

/** Records `event`. On the main thread, also increments `unreadCompactionCount` and reloads the rule files. */
function recordCompaction(context: HookContext, event: CompactionEvent): void {
  const { state, session } = context;
  recordEntry(context, minimizeCompaction(session.engine, event));
  if (event.agent !== undefined) return;
  state.setValue("unreadCompactionCount", (state.getValue("unreadCompactionCount") ?? 0) + 1);
  loadRuleFiles(context);
}

function hasActiveRules({ session }: HookContext): boolean {
  return session.engine.ruleStore.getActiveRules().length > 0;
}
