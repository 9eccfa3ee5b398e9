import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Session } from "../../src/engine/session.ts";
import type { AgentEvent } from "../../src/events.ts";
import { createScope, type UntimedEvent, workspace } from "./session-driver.ts";

const options = {
  workspace,
  policy: { constraints: ["Never push to main."], budget: { max_files: 1 } },
  scope: createScope({ contract: { allowedPaths: ["src/**"], protectedPaths: [".env"] } }),
};
const callIdArbitrary = fc.constantFrom("1", "2", "3");
const eventArbitrary: fc.Arbitrary<UntimedEvent> = fc.oneof(
  fc.constantFrom<UntimedEvent>(
    { type: "prompt", text: "Don't commit. Never touch db/." },
    { type: "prompt", text: "You can commit now.", midTurn: true },
    { type: "context", text: "Never push to main." },
    { type: "model_call", text: "a.ts is fine" },
    { type: "model_call" },
    { type: "compaction", trigger: "auto", summary: "Don't commit.", retainedCalls: ["1"] },
    { type: "compaction", trigger: "manual", hidden: true },
    { type: "summary", text: "Nothing." },
    { type: "eviction", callIds: ["2"] },
    { type: "turn_start" },
    { type: "turn_end" },
  ),
  fc
    .tuple(
      callIdArbitrary,
      fc.constantFrom("cat a.ts", "cat b.ts", "git commit", "git push origin main", "touch .env", "touch x"),
    )
    .map(([id, command]): UntimedEvent => ({ type: "tool_call", call: { id, name: "Bash", input: { command } } })),
  fc.record({
    type: fc.constant("tool_result" as const),
    callId: callIdArbitrary,
    text: fc.constantFrom("one", "two ".repeat(80)),
    outcome: fc.constantFrom(...(["ok", "ok", "failed", "blocked"] as const)),
  }),
);
const eventSequenceArbitrary = fc
  .array(fc.tuple(eventArbitrary, fc.constantFrom(undefined, undefined, undefined, "helper")), {
    maxLength: 60,
    size: "max",
  })
  .map((steps) => steps.map(([event, agent], index) => ({ ...event, agent, time: 1000 + index }) as AgentEvent));
const cloneAsJson = (value: unknown) => JSON.parse(JSON.stringify(value));

test("saving and restoring after every event does not change the results", () => {
  fc.assert(
    fc.property(eventSequenceArbitrary, (eventSequence) => {
      const uninterrupted = new Session(options);
      let restored = new Session(options);
      for (const event of eventSequence) {
        expect(cloneAsJson(restored.handleEvent(event))).toEqual(cloneAsJson(uninterrupted.handleEvent(event)));
        restored = new Session(options, cloneAsJson(restored));
        expect(restored.getPendingPin()?.text).toEqual(uninterrupted.getPendingPin()?.text);
      }
      expect(cloneAsJson(restored.finalizeSession())).toEqual(cloneAsJson(uninterrupted.finalizeSession()));
      expect(cloneAsJson(restored.createReport())).toEqual(cloneAsJson(uninterrupted.createReport()));
    }),
    { seed: 7, numRuns: 100 },
  );
});

test("every finding has a unique seq and a completed turn, and waste items sum to the totals", () => {
  fc.assert(
    fc.property(eventSequenceArbitrary, (eventSequence) => {
      const session = new Session(options);
      const findings = [
        ...eventSequence.flatMap((event) => session.handleEvent(event).findings),
        ...session.finalizeSession().findings,
      ];
      const turns = new Set(findings.flatMap(({ type, turn }) => (type === "turn" ? turn : [])));
      expect(new Set(findings.map(({ seq }) => seq)).size).toBe(findings.length);
      expect(findings.filter(({ turn, startTime, time }) => !turns.has(turn) || startTime > time)).toEqual([]);
      expect(findings.filter(({ type }) => type === "tool")).toHaveLength(session.createReport().tool_calls);
      const { items, waste } = session.createReport().budget;
      const sumCarriedTokens = (list: { carried_tokens: number }[]) =>
        list.reduce((sum, item) => sum + item.carried_tokens, 0);
      expect(sumCarriedTokens(items)).toBe(sumCarriedTokens(Object.values(waste)));
    }),
    { seed: 11, numRuns: 200 },
  );
});

test("state with an unsupported version is rejected, and the error includes the version", () => {
  expect(() => new Session(options, { ...cloneAsJson(new Session(options)), version: 99 })).toThrow(/version 99/);
});
