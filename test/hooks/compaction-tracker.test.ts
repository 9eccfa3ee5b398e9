import { expect, test } from "vitest";
import { CompactionTracker } from "../../src/engine/compaction-tracker.ts";

const MAIN_THREAD = { time: 1_000_000 };
const SUBAGENT = { time: 1_000_000, agent: "child" };

test("a summary that precedes the new context is part of the compaction, which ends immediately", () => {
  const tracker = new CompactionTracker();
  tracker.startCompaction(undefined, "manual");
  tracker.recordSummary("Summary.");
  expect(tracker.recordNewContext(MAIN_THREAD)).toEqual({
    startEvent: { type: "compaction", ...MAIN_THREAD, trigger: "manual", hidden: false, summary: "Summary." },
    endEvent: { type: "compaction_end", ...MAIN_THREAD },
  });
});

test("a compaction without a summary is hidden and stays open until it is completed", () => {
  const tracker = new CompactionTracker();
  expect(tracker.recordNewContext(MAIN_THREAD)).toEqual({
    startEvent: { type: "compaction", ...MAIN_THREAD, trigger: "auto", hidden: true },
  });
  expect(tracker.hasOpenCompaction()).toBe(true);
  expect(tracker.completeCompaction(MAIN_THREAD, "Summary.")).toEqual([
    { type: "summary", ...MAIN_THREAD, text: "Summary." },
    { type: "compaction_end", ...MAIN_THREAD },
  ]);
  expect(tracker.hasOpenCompaction()).toBe(false);
});

test("a summary is ignored while two compactions are pending", () => {
  const tracker = new CompactionTracker();
  tracker.startCompaction(undefined, "auto");
  tracker.startCompaction(SUBAGENT.agent, "auto");
  tracker.recordSummary("Summary.");
  expect(tracker.recordNewContext(MAIN_THREAD).startEvent?.hidden).toBe(true);
  expect(tracker.recordNewContext(SUBAGENT).startEvent?.hidden).toBe(true);
});

test("replacements of one thread are deduplicated for 60 seconds, or until the thread is reset", () => {
  const tracker = new CompactionTracker();
  const isNewCompactionAfterDelay = (delayMs: number) =>
    !!tracker.recordReplacement({ time: MAIN_THREAD.time + delayMs }, {});
  tracker.setReplacementTime(MAIN_THREAD);
  expect(tracker.recordReplacement(SUBAGENT, {})).toBeDefined();
  expect([
    isNewCompactionAfterDelay(59_999),
    isNewCompactionAfterDelay(60_000),
    isNewCompactionAfterDelay(60_001),
  ]).toEqual([false, true, false]);
  tracker.resetThread(undefined);
  expect(isNewCompactionAfterDelay(60_002)).toBe(true);
  tracker.startCompaction(undefined, "auto");
  expect(isNewCompactionAfterDelay(60_003)).toBe(true);
});

test("the state survives a JSON round trip, for any subagent id", () => {
  const tracker = new CompactionTracker();
  tracker.setReplacementTime(MAIN_THREAD);
  tracker.startCompaction("__proto__", "manual");
  const restoredTracker = new CompactionTracker(JSON.parse(JSON.stringify(tracker)));
  expect(restoredTracker.recordReplacement(MAIN_THREAD, {})).toBeUndefined();
  expect(restoredTracker.recordReplacement({ ...SUBAGENT, agent: "__proto__" }, {})?.trigger).toBe("manual");
});
