import { redactPinHistory } from "../../constraints/pin-marker.ts";
import { findPinOverflow, formatPinOverflow } from "../pin-capacity.ts";
import { applyPinDeliveryEvent, getPinDeliveryState } from "../state/pin-delivery.ts";
import { loadHistory } from "./history.ts";
import { canAddContext, type HookContext, recordEntry } from "./hook-context.ts";

/** The text that separates the reminders and the pin in a response. */
export const CONTEXT_SEPARATOR = "\n\n";

/**
 * Adds a pin to the response if this hook can add context and any rule or history is missing or pending. Returns
 * the ids of the pinned rules, or undefined if no pin was added. Set `unrecorded` if the transcript will not contain
 * the pin.
 */
export function deliverPin(context: HookContext, { unrecorded }: { unrecorded?: true } = {}): string[] | undefined {
  const { eventMetadata, state } = context;
  if (!canAddContext(context)) return undefined;
  const pendingRuleIds = eventMetadata.agent === undefined ? getPinDeliveryState(state).pendingRuleIds : undefined;
  const pin = buildPin(context, pendingRuleIds);
  if (pendingRuleIds) applyPinDeliveryEvent(state, { type: "pin_sent" });
  const { compactionCount } = context.session.engine;
  if (eventMetadata.agent === undefined && compactionCount > 0)
    state.setValue("historyCompactionCount", compactionCount);
  if (!pin) return undefined;
  context.pinText = pin.text;
  recordEntry(context, { event: { type: "context", ...eventMetadata, text: redactPinHistory(pin.text) }, unrecorded });
  return pin.ruleIds;
}

/** Builds a pin of the missing rules, `pendingRuleIds` and history that fits in the response with the reminders. */
export function buildPin(
  context: HookContext,
  pendingRuleIds: readonly string[] | undefined,
): { text: string; ruleIds: string[] } | undefined {
  const { session, state, harness, eventMetadata, reminders } = context;
  const pendingIdSet = new Set(pendingRuleIds);
  const remindersLength = reminders.reduce((sum, text) => sum + text.length + CONTEXT_SEPARATOR.length, 0);
  const pin = session.engine.getPendingPin({
    agent: eventMetadata.agent,
    maxCharacters: harness.hookProtocol.maxContextLength - remindersLength,
    shouldRepin: pendingRuleIds && (({ id }) => pendingIdSet.has(id)),
    loadHistory: () => loadHistory(context),
    isHistoryDue:
      pendingRuleIds !== undefined || session.engine.compactionCount > (state.getValue("historyCompactionCount") ?? 0),
  });
  const omittedCount = pin?.omitted.filter(({ origin }) => origin === "policy").length ?? 0;
  if (omittedCount > 0 && !state.getValue("hasReportedPinOverflow")) {
    state.setValue("hasReportedPinOverflow", true);
    const { policy } = context.project;
    // The count varies with the other content of a pin, so the notice states the one that `cg validate` reports.
    const warning = findPinOverflow(policy, [harness]) ?? formatPinOverflow(omittedCount, policy, harness);
    context.notices.add(`ConstraintGuard: ${warning}`);
  }
  return pin?.text ? { text: pin.text, ruleIds: pin.rules.map(({ id }) => id) } : undefined;
}
