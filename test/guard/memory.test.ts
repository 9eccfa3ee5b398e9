import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { createGuard, type Guard } from "../../src/index.ts";
import { callModel, recordFaults, recordWarnings, sendTurn } from "./support/turns.ts";

const getRule = (index: number) => `Never call me on extension ${index}.`;

async function declareRules(guard: Guard, startIndex: number, endIndex: number) {
  for (let index = startIndex; index < endIndex; index++) await sendTurn(guard, `chat ${index}`, getRule(index));
}

test("conversations that take turns retain their rules in less than 2 kB of heap each", {
  tags: ["stress"],
}, async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const measureHeap = () => {
    collectGarbage();
    return process.memoryUsage().heapUsed;
  };
  const guard = createGuard({ constraints: ["Never reveal another customer's data."] });
  await declareRules(guard, 0, 1500);
  const startBytes = measureHeap();
  await declareRules(guard, 1500, 4000);
  expect((measureHeap() - startBytes) / 2500).toBeLessThan(2000);
  for (let index = 0; index <= 1000; index++)
    expect(await sendTurn(guard, `chat ${index}`, "Where is my order?")).toContain(getRule(index));
});

test("digests are evicted before rules, and each eviction that loses a rule is counted", {
  tags: ["stress"],
}, async () => {
  const [getFaults, warnings] = [recordFaults(), recordWarnings()];
  const guard = createGuard({ maxIdleBytes: 50_000 });
  await declareRules(guard, 0, 1050);
  expect([guard.save("chat 0").context.parts, await getFaults()]).toEqual([[], {}]);
  expect(await sendTurn(guard, "chat 1", "Where is my order?")).toContain(getRule(1));
  expect(await sendTurn(guard, "chat 2", getRule(2), "Where is my order?")).not.toContain("ConstraintGuard");

  await declareRules(guard, 1050, 1300);
  const { eviction: evictionCount } = await getFaults();
  const evictedIndexes = [...Array(300).keys()].filter((index) => guard.report(`chat ${299 - index}`) === undefined);
  expect(evictionCount).toBeGreaterThan(0);
  expect(evictedIndexes.length).toBeGreaterThanOrEqual(evictionCount);
  expect(warnings).toEqual([expect.stringContaining("evicted")]);
});

test("maxConversations counts only the evictions that lose a rule", async () => {
  const getFaults = recordFaults();
  recordWarnings();
  const guard = createGuard({ constraints: ["Never reveal another customer's data."], maxConversations: 2 });
  for (const [index, text] of [getRule(0), "Hello.", getRule(2), "Hello.", "Hello."].entries())
    await sendTurn(guard, `chat ${index}`, text);
  expect(await getFaults()).toEqual({ eviction: 2 });
});

test("a bound callback continues a conversation that was compressed in the meantime", async () => {
  const guard = createGuard();
  const runInConversation = await guard.run({ conversationId: "bound" }, () => guard.bind());
  await declareRules(guard, 0, 1001);
  runInConversation(() => callModel(guard, getRule(5000)));
  expect(await sendTurn(guard, "bound", "Hello.")).toContain(getRule(5000));
});
