import { describe, expect, test, vi } from "vitest";
import { HookCache } from "../../src/hooks/state/hook-cache.ts";
import { Journal } from "../../src/hooks/state/journal.ts";
import { readSessionReport } from "../../src/hooks/state/sessions.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, getAdditionalContext, getDecision, RULE } from "./hook-driver.ts";

type Delivery = (sendEvent: (cache?: HookCache) => object) => object[];

const daemonCache = new HookCache(true);
const DELIVERIES: Record<string, Delivery> = {
  "in consecutive processes": (sendEvent) => [sendEvent(), sendEvent()],
  "to the daemon": (sendEvent) => [sendEvent(daemonCache), sendEvent(daemonCache)],
  // The second hook runs between the first hook's read and its append.
  "in parallel processes": (sendEvent) => {
    const responses: object[] = [];
    const appendSpy = vi.spyOn(Journal.prototype, "appendRecord").mockImplementation(function (this: Journal, record) {
      appendSpy.mockRestore();
      responses.push(sendEvent());
      return this.appendRecord(record);
    });
    responses.push(sendEvent());
    appendSpy.mockRestore();
    return responses;
  },
};

describe.each(["claude-code", "codex", "gemini-cli"] as const)("%s", (harness) => {
  function runScenario(deliverEvent: Delivery) {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const isGemini = harness === "gemini-cli";
    const [promptEvent, beforeEvent, afterEvent, stopEvent] = isGemini
      ? ["BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent"]
      : ["UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"];
    let eventCount = 0;
    const sendEvent = (event: string, fields: object = {}) => {
      const timestamp = isGemini ? new Date(++eventCount).toISOString() : undefined;
      return deliverEvent((cache) => driver.sendEvent(event, { ...fields, timestamp }, cache));
    };
    const pinCounts: number[] = [];
    for (let turn = 0; turn < 2; turn++) {
      sendEvent(promptEvent, { prompt: RULE });
      for (const response of sendEvent(beforeEvent, driver.createWriteCall("db/a.sql"))) {
        expect(getDecision(response)).toBe("deny");
      }
      for (const call of [
        driver.createWriteCall("docs/é.md"),
        driver.createShellCall("ls"),
        driver.createShellCall("ls"),
      ]) {
        sendEvent(beforeEvent, call);
        sendEvent(afterEvent, { ...call, tool_response: isGemini ? { llmContent: "ok" } : "ok" });
      }
      if (!isGemini) {
        sendEvent("PreCompact", { trigger: "auto" });
        const responses = sendEvent("SessionStart", { source: "compact" });
        pinCounts.push(responses.filter((response) => getAdditionalContext(response).includes(RULE)).length);
      }
      sendEvent(stopEvent);
    }
    vi.stubEnv("CG_HOME", driver.home);
    const report = readSessionReport("one");
    return {
      pinCounts,
      counts: [report?.operator_turns, report?.tool_calls, report?.scope?.drift_score],
      findingTypes: driver.collectFindings().map(({ type }) => type),
    };
  }

  test.each(Object.entries(DELIVERIES))("an event that is delivered twice %s counts once", (_name, deliverEvent) => {
    const expected = runScenario((sendEvent) => [sendEvent()]);
    expect(expected.counts.slice(0, 2)).toEqual([2, 8]);
    expect(runScenario(deliverEvent)).toEqual(expected);
  });
});
