/**
 * The state machine that tracks whether a pin reached the context of the main thread. The engine assumes that every pin
 * does, but a harness can discard a hook's output or apply it to a single model request.
 *
 * - Any state becomes `unconfirmed` on `compaction_pin_sent`.
 * - Any state becomes `pending` on `request_pin_sent`, and on `session_resumed` unless a pin in the transcript
 *   contains every required rule.
 * - `unconfirmed` becomes `idle` on `transcript_synced` if the transcript contains a pin, or `pending` if the
 *   transcript has advanced without one.
 * - `pending` becomes `idle` on `pin_sent`, or `unconfirmed` if it interrupted that state.
 */
import type { HookSessionState } from "./hook-session-state.ts";

type DeliveryPhase =
  /** No pin needs to be confirmed or sent again. */
  | { status: "idle"; unconfirmedRuleIds?: undefined; pendingRuleIds?: undefined }
  /** A pin with `unconfirmedRuleIds` was sent after a compaction and has not been read from the transcript yet. */
  | { status: "unconfirmed"; unconfirmedRuleIds: string[]; pendingRuleIds?: undefined }
  /**
   * The next pin must include `pendingRuleIds`, even if the engine considers them present. The list can be empty.
   * `unconfirmedRuleIds` is defined if this state interrupted `unconfirmed`, for example when the session was resumed.
   */
  | { status: "pending"; unconfirmedRuleIds?: string[]; pendingRuleIds: string[] };

export type PinDeliveryState = DeliveryPhase & {
  /** The rules in the pins that follow the last compaction in the transcript. Undefined if there is no such pin. */
  confirmedRuleIds?: string[];
};

export type PinDeliveryEvent =
  /** A hook that can add context has sent the pending rules. */
  | { type: "pin_sent" }
  /** A hook has sent `ruleIds` for the context that a compaction created. */
  | { type: "compaction_pin_sent"; ruleIds: string[] }
  /** A hook has added `ruleIds` to one model request. The harness does not store them in the history. */
  | { type: "request_pin_sent"; ruleIds: string[] }
  /** The session was resumed, and its context must contain `requiredRuleIds`. */
  | { type: "session_resumed"; requiredRuleIds: string[] }
  | { type: "transcript_compaction_read" }
  | { type: "transcript_pin_read"; ruleIds: string[] }
  /**
   * The transcript was read to its end and contains every compaction that the hooks recorded. `hasAdvanced` is true if
   * the new records include a prompt, a model call or a compaction.
   */
  | { type: "transcript_synced"; hasAdvanced: boolean };

/** Returns the state that follows `state` after `event`. Neither argument is modified. */
export function getNextPinDeliveryState(state: PinDeliveryState, event: PinDeliveryEvent): PinDeliveryState {
  const { unconfirmedRuleIds, confirmedRuleIds } = state;
  switch (event.type) {
    case "pin_sent":
      return createState({ unconfirmedRuleIds, confirmedRuleIds });
    case "compaction_pin_sent":
      return { status: "unconfirmed", unconfirmedRuleIds: event.ruleIds };
    case "request_pin_sent":
      return { ...state, status: "pending", pendingRuleIds: event.ruleIds };
    case "session_resumed": {
      const pendingRuleIds = event.requiredRuleIds.filter((id) => !confirmedRuleIds?.includes(id));
      return confirmedRuleIds && pendingRuleIds.length === 0 ? state : { ...state, status: "pending", pendingRuleIds };
    }
    case "transcript_compaction_read":
      return { ...state, confirmedRuleIds: undefined };
    case "transcript_pin_read":
      return { ...state, confirmedRuleIds: [...new Set([...(confirmedRuleIds ?? []), ...event.ruleIds])] };
    case "transcript_synced":
      if (!unconfirmedRuleIds) return state;
      if (confirmedRuleIds) return createState({ pendingRuleIds: state.pendingRuleIds, confirmedRuleIds });
      return event.hasAdvanced ? { status: "pending", pendingRuleIds: unconfirmedRuleIds } : state;
  }
}

/** Deserializes the state machine. `status` is not stored, because the stored lists determine it. */
export function getPinDeliveryState(sessionState: HookSessionState): PinDeliveryState {
  return createState({
    unconfirmedRuleIds: sessionState.getValue("unconfirmedRuleIds"),
    pendingRuleIds: sessionState.getValue("pendingRuleIds"),
    confirmedRuleIds: sessionState.getValue("confirmedRuleIds"),
  });
}

/** Applies `event` to the state machine that is stored in `sessionState`. */
export function applyPinDeliveryEvent(sessionState: HookSessionState, event: PinDeliveryEvent): void {
  const nextState = getNextPinDeliveryState(getPinDeliveryState(sessionState), event);
  sessionState.setValue("unconfirmedRuleIds", nextState.unconfirmedRuleIds);
  sessionState.setValue("pendingRuleIds", nextState.pendingRuleIds);
  sessionState.setValue("confirmedRuleIds", nextState.confirmedRuleIds);
}

function createState(ruleIdLists: Omit<PinDeliveryState, "status">): PinDeliveryState {
  const { unconfirmedRuleIds, pendingRuleIds, confirmedRuleIds } = ruleIdLists;
  if (pendingRuleIds) return { status: "pending", pendingRuleIds, unconfirmedRuleIds, confirmedRuleIds };
  if (unconfirmedRuleIds) return { status: "unconfirmed", unconfirmedRuleIds, confirmedRuleIds };
  return { status: "idle", confirmedRuleIds };
}
