import { expect, test } from "vitest";
import { createSessionDriver } from "../engine/session-driver.ts";

const PRICES = { priced: { input: 10, output: 50, cache_read: 1, cache_write: 12.5 } };
const FILE_CONTENT = "x".repeat(4000);

/** Runs a prefix of 10,000 tokens, a prompt of 100, and two reads of 1,000 tokens, each after a response of 50. */
function runSession(model: string) {
  const driver = createSessionDriver({ policy: { prices: PRICES } });
  const callModel = (cache_read: number, cache_write: number) =>
    driver.sendEvent({ type: "model_call", model, usage: { input: 0, cache_read, cache_write, output: 50 } });
  const readFile = (id: string) => {
    driver.sendEvent({ type: "tool_call", call: { id, name: "Read", input: { file_path: "a.ts" } } });
    driver.sendEvent({ type: "tool_result", callId: id, text: FILE_CONTENT, outcome: "ok" });
  };
  driver.sendPrompt("y".repeat(400));
  callModel(0, 10_100);
  readFile("1");
  callModel(10_100, 1050);
  readFile("2");
  callModel(11_150, 1050);
  callModel(12_200, 50);
  return { ...driver, callModel };
}

test("each part is priced by its position in the request, and the parts add up to the input cost", () => {
  const { budget, cost, usage } = runSession("priced").session.createReport();
  expect(budget.context).toMatchObject({
    carried_tokens: usage.cache_read + usage.cache_write,
    prefix: { carried_tokens: 40_000, usd: 0.155 },
    tool_results: { tools: [{ tool: "Read", carried_tokens: 5000, usd: 0.028 }] },
    conversation: { carried_tokens: 700 },
  });
  expect(budget.context.usd).toBeCloseTo(cost.usd - usage.output * 50e-6, 9);
});

test("waste costs one cache write and a cache read for each later call, until a compaction removes it", () => {
  const driver = runSession("priced");
  driver.compactContext("Nothing.");
  driver.callModel(10_000, 300);
  expect(driver.collectFindings("waste")).toMatchObject([{ tokens: 1000, carried_tokens: 2000, usd: 0.0135 }]);
  const { waste, context } = driver.session.createReport().budget;
  expect(waste.repeat.usd).toBe(0.0135);
  expect(context).toMatchObject({ prefix: { carried_tokens: 50_000 }, tool_results: { carried_tokens: 5000 } });
});

test("an unpriced model gives tokens, and its waste has no cost", () => {
  const driver = runSession("no-such-model");
  expect(driver.collectFindings("waste")).toMatchObject([{ carried_tokens: 2000, usd: undefined }]);
  expect(driver.session.createReport().budget.context.prefix).toEqual({ carried_tokens: 40_000, usd: 0 });
});

test("estimates that exceed the provider's count are scaled down to it", () => {
  const driver = runSession("priced");
  driver.callModel(10_000, 500);
  const { budget, usage } = driver.session.createReport();
  expect(budget.context).toMatchObject({
    carried_tokens: usage.cache_read + usage.cache_write,
    tool_results: { carried_tokens: 5500 },
    conversation: { carried_tokens: 700 },
  });
});
