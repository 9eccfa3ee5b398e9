import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Session } from "../../src/engine/session.ts";
import { createSessionDriver, workspace } from "../engine/session-driver.ts";

const createLines = (version, start, count) =>
  Array.from(
    { length: count },
    (_, index) => `${start + index}\tconst value${start + index} = compute(${version});`,
  ).join("\n");
const path = fc.constantFrom("a.ts", "b.ts");
const version = fc.constantFrom(1, 2);
const step = fc.oneof(
  fc.tuple(path, version, fc.constantFrom(1, 21), fc.constantFrom(2, 40)).map(([file_path, ...lines]) => ({
    name: "Read",
    input: { file_path },
    text: createLines(...lines),
  })),
  fc.tuple(fc.constantFrom("ls", "git diff", "npm test", "git checkout main"), version).map(([command, version]) => ({
    name: "Bash",
    input: { command },
    text: createLines(version, 1, 10),
  })),
  path.map((file_path) => ({ name: "Edit", input: { file_path }, text: "done" })),
  fc.constantFrom({ type: "compaction", trigger: "auto" }, { type: "prompt", text: "next" }),
);

function replaySteps(steps, retainsResultText, isRestoredAtEachStep = false) {
  let session = new Session({ workspace, retainsResultText });
  for (const [time, { name, input, text, ...event }] of steps.entries()) {
    const id = `call-${time}`;
    session.handleEvent({ type: "model_call", time });
    if (name) {
      session.handleEvent({ type: "tool_call", time, call: { id, name, input } });
      session.handleEvent({ type: "tool_result", time, callId: id, text, outcome: "ok" });
    } else session.handleEvent({ ...event, text, time });
    if (isRestoredAtEachStep)
      session = new Session({ workspace, retainsResultText }, JSON.parse(JSON.stringify(session)));
  }
  return { budget: session.createReport().budget, state: JSON.parse(JSON.stringify(session)).reads };
}

test("waste and stored state do not depend on when results are hashed", () => {
  const wasteKinds = new Set();
  fc.assert(
    fc.property(fc.array(step, { minLength: 10, maxLength: 30 }), (steps) => {
      const expected = replaySteps(steps, false);
      expect(replaySteps(steps, true)).toEqual(expected);
      expect(replaySteps(steps, true, true)).toEqual(expected);
      for (const { kind, tool } of expected.budget.items) wasteKinds.add(`${kind} ${tool}`);
    }),
    { seed: 1, numRuns: 60 },
  );
  expect([...wasteKinds].sort()).toEqual(["overlap Read", "repeat Bash", "repeat Read"]);
});

test("a read is compared with one whose text was released", () => {
  const { session, callTool } = createSessionDriver({ retainsResultText: true });
  const text = createLines(1, 1, 40);
  callTool("Read", { file_path: "a.ts" }, text);
  expect(session.resultTextLength).toBeGreaterThanOrEqual(text.length);
  session.releaseResultText();
  expect(session.resultTextLength).toBe(0);
  callTool("Read", { file_path: "a.ts" }, text);
  expect(session.createReport().budget.waste.repeat.count).toBe(1);
});

test("the retained text is bounded", () => {
  const { session, callTool } = createSessionDriver({ retainsResultText: true });
  for (let index = 0; index < 30; index++) callTool("get_report", { index }, `${index}`.padEnd(100_000, "x"));
  expect(session.resultTextLength).toBeLessThanOrEqual(800_000);
});
