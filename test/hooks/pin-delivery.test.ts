import { describe, expect, test } from "vitest";
import { HookSessionState } from "../../src/hooks/state/hook-session-state.ts";
import {
  applyPinDeliveryEvent,
  getNextPinDeliveryState,
  getPinDeliveryState,
  type PinDeliveryEvent,
} from "../../src/hooks/state/pin-delivery.ts";

const PIN_SENT = { type: "pin_sent" };
const COMPACTION_PIN_SENT = { type: "compaction_pin_sent", ruleIds: ["a"] };
const REQUEST_PIN_SENT = { type: "request_pin_sent", ruleIds: ["a"] };
const COMPACTION_READ = { type: "transcript_compaction_read" };
const PIN_READ = { type: "transcript_pin_read", ruleIds: ["a"] };
const SYNCED = { type: "transcript_synced", hasAdvanced: false };
const ADVANCED = { type: "transcript_synced", hasAdvanced: true };
const createResumeEvent = (...requiredRuleIds: string[]) => ({ type: "session_resumed", requiredRuleIds });

const IDLE = { status: "idle" };
const CONFIRMED = { status: "idle", confirmedRuleIds: ["a"] };
const UNCONFIRMED = { status: "unconfirmed", unconfirmedRuleIds: ["a"] };
const PENDING = { status: "pending", pendingRuleIds: ["a"] };

test.each([
  ["a pin after a compaction is unconfirmed", [COMPACTION_PIN_SENT], UNCONFIRMED],
  ["a pin stays unconfirmed until the transcript advances", [COMPACTION_PIN_SENT, SYNCED], UNCONFIRMED],
  ["a pin in the transcript confirms the delivery", [COMPACTION_PIN_SENT, PIN_READ, SYNCED], CONFIRMED],
  ["a pin becomes pending if the transcript advances without it", [COMPACTION_PIN_SENT, ADVANCED], PENDING],
  ["an earlier pin does not confirm a later one", [PIN_READ, COMPACTION_PIN_SENT, ADVANCED], PENDING],
  ["a compaction clears the confirmed rules", [COMPACTION_PIN_SENT, PIN_READ, COMPACTION_READ, ADVANCED], PENDING],
  ["a pending pin is sent only once", [COMPACTION_PIN_SENT, ADVANCED, PIN_SENT, ADVANCED], IDLE],
  ["a pin in a request stays pending", [REQUEST_PIN_SENT, ADVANCED], PENDING],
  ["a resume does not repeat confirmed rules", [PIN_READ, createResumeEvent("a")], CONFIRMED],
  [
    "a resume makes the other required rules pending",
    [PIN_READ, createResumeEvent("a", "b")],
    { status: "pending", pendingRuleIds: ["b"], confirmedRuleIds: ["a"] },
  ],
  [
    "a resume without a confirmed pin is pending even if no rule is required",
    [createResumeEvent()],
    { status: "pending", pendingRuleIds: [] },
  ],
  ["a resume preserves an unconfirmed pin", [COMPACTION_PIN_SENT, createResumeEvent("b"), PIN_SENT], UNCONFIRMED],
])("%s", (_title, events: PinDeliveryEvent[], expectedState) => {
  expect(events.reduce(getNextPinDeliveryState, IDLE)).toEqual(expectedState);
});

describe("the journal keys of version 1.0.0", () => {
  test.each([
    [{}, IDLE],
    [{ confirmed: ["a"] }, CONFIRMED],
    [{ unconfirmed: ["a"] }, UNCONFIRMED],
    [{ owed: ["a"] }, PENDING],
    [
      { owed: ["a"], unconfirmed: ["b"] },
      { ...PENDING, unconfirmedRuleIds: ["b"] },
    ],
  ])("determine the state: %j", (storedValues, expectedState) => {
    const sessionState = new HookSessionState();
    sessionState.applyPatch(storedValues);
    expect(getPinDeliveryState(sessionState)).toEqual(expectedState);
  });

  test("are written only when their values change", () => {
    const sessionState = new HookSessionState();
    const patches = [COMPACTION_PIN_SENT, SYNCED, ADVANCED, PIN_READ, PIN_SENT].map((event) => {
      applyPinDeliveryEvent(sessionState, event);
      return sessionState.takePatch();
    });
    expect(patches).toEqual([
      { unconfirmed: ["a"] },
      {},
      { unconfirmed: null, owed: ["a"] },
      { confirmed: ["a"] },
      { owed: null },
    ]);
  });
});
