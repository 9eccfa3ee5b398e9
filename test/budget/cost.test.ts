import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { Session } from "../../src/engine/session.ts";
import type { ModelCallEvent } from "../../src/events.ts";
import { validatePolicy } from "../../src/project/policy.ts";
import { recordFindingMetrics } from "../../src/telemetry/metrics.ts";
import { createSessionDriver, workspace } from "../engine/session-driver.ts";
import { repositoryRoot } from "../support/cli.ts";

const TIME = Date.UTC(2026, 11, 1);
const SONNET = "claude-sonnet-4-5-20250929";
const createUsage = (input: number, cache_read = 0, cache_write = 0, output = 0) => ({
  input,
  cache_read,
  cache_write,
  output,
});
const createCall = (fields: Partial<ModelCallEvent>): ModelCallEvent => ({
  type: "model_call",
  time: TIME,
  model: SONNET,
  provider: "anthropic",
  ...fields,
});

function getCost(fields: Partial<ModelCallEvent>, policy = {}) {
  const session = new Session({ workspace, policy });
  session.handleEvent(createCall(fields));
  return session.createReport().cost;
}

describe("a usage object from an untyped caller", () => {
  test("has 0 for the cache counts that it omits", () => {
    expect(getCost({ usage: { input: 1000, output: 100 } })).toMatchObject({ usd: 0.0045, unpriced_calls: 0 });
  });

  test.each([Number.NaN, Infinity, -1, "many", undefined])(
    "with the count %s makes only that call unpriced",
    (output) => {
      const session = new Session({ workspace });
      const [finding] = session.handleEvent(createCall({ usage: { ...createUsage(1000), output } })).findings;
      session.handleEvent(createCall({ usage: createUsage(1000) }));
      expect(finding).toMatchObject({ type: "chat", usage: undefined, usd: undefined });
      expect(session.createReport()).toMatchObject({
        usage: createUsage(1000),
        cost: { usd: 0.003, unpriced_calls: 1 },
      });
    },
  );
});

describe("prices", () => {
  const usage = createUsage(1000, 10_000, 2000, 100);
  test.each<[string, Partial<ModelCallEvent>, number]>([
    ["each token type", { usage }, 0.003 + 0.003 + 0.0075 + 0.0015],
    ["one-hour writes", { usage, billing: { cacheWrite1h: 1000 } }, 0.003 + 0.003 + 0.00375 + 0.006 + 0.0015],
    ["the last request of the base tier", { usage: createUsage(1000, 199_000) }, 0.003 + 0.0597],
    ["all tokens of a long request", { usage: createUsage(1000, 200_000, 0, 1000) }, 0.006 + 0.12 + 0.0225],
    ["web searches", { usage: createUsage(1000), billing: { webSearchCount: 2 } }, 0.023],
    ["fast mode", { model: "claude-opus-4-6", usage: createUsage(1000), billing: { serviceTier: "fast" } }, 0.03],
    ["a price before it changed", { model: "claude-opus-4-6", usage: createUsage(3e5), time: Date.UTC(2026, 1) }, 3],
    ["a price after it changed", { model: "claude-opus-4-6", usage: createUsage(3e5) }, 1.5],
    ["another provider's client", { provider: "openai", usage: createUsage(1000) }, 0.003],
    [
      "a gateway's name",
      { model: "anthropic/claude-sonnet-4.5", provider: "gateway", usage: createUsage(1000) },
      0.003,
    ],
    ["Bedrock", { model: `us.anthropic.${SONNET}-v1:0`, provider: "aws.bedrock", usage: createUsage(1000) }, 0.0033],
    ["Vertex AI", { model: "gemini-2.5-pro", provider: "gcp.vertex_ai", usage: createUsage(1000) }, 0.00125],
    [
      "a deployment, by the model that responded",
      { model: "prod", provider: "azure.ai.openai", usage: createUsage(1000), responseModel: "gpt-4o-2024-08-06" },
      0.0025,
    ],
    [
      "the flex tier",
      { model: "gpt-5.4", provider: "openai", usage: createUsage(1000), billing: { serviceTier: "flex" } },
      0.00125,
    ],
  ])("%s", (_, fields, expectedUsd) => {
    expect(getCost(fields)).toEqual({ usd: expect.closeTo(expectedUsd, 9), unpriced_models: [], unpriced_calls: 0 });
  });

  test("an unknown model, a fast mode without a price and a call without usage are not free", () => {
    expect(getCost({ model: "in-house", usage })).toEqual({ usd: 0, unpriced_models: ["in-house"], unpriced_calls: 1 });
    expect(getCost({ usage, billing: { serviceTier: "fast" } }).unpriced_models).toEqual([`${SONNET}-fast`]);
    expect(getCost({}).unpriced_calls).toBe(1);
    expect(getCost({ errorType: "APIError" }).unpriced_calls).toBe(0);
  });

  test("the most specific override applies, and keeps the list price's cache discount", () => {
    const prices = {
      "*": { input: 9, output: 9 },
      "claude-*": { input: 1, output: 0 },
      local: { input: 0, output: 0 },
    };
    expect(getCost({ usage }, { prices }).usd).toBeCloseTo(0.001 + 0.001 + 0.0025, 9);
    expect(getCost({ model: "local", usage }, { prices })).toEqual({ usd: 0, unpriced_models: [], unpriced_calls: 0 });
    expect(() => validatePolicy({ prices: { local: { input: -1, output: 0 } } }, "policy")).toThrow(/prices/);
  });

  test("a session that was stored without a cost does not present its later calls as the whole", () => {
    const session = new Session({ workspace });
    session.handleEvent(createCall({ usage }));
    const { costs: _costs, cachedPrefixes: _prefixes, ...releasedState } = session.toJSON();
    const resumed = new Session({ workspace }, releasedState);
    resumed.handleEvent(createCall({ usage }));
    const { cost } = new Session({ workspace }, resumed.toJSON()).createReport();
    expect(cost).toEqual({ usd: 0.015, unpriced_models: ["unknown"], unpriced_calls: 1 });
  });

  test("the counter has a series for each model of a call", () => {
    const iterations = [{ usage }, { model: "in-house", usage, isAuxiliary: true }];
    const [finding] = new Session({ workspace }).handleEvent(createCall({ usage, billing: { iterations } })).findings;
    expect(finding).toMatchObject({ usd: undefined, contextTokens: 13_000 });
    expect(recordFindingMetrics(finding, "sdk")).toMatchObject({
      [`sdk|constraintguard.cost.usd|${SONNET}`]: 0.015,
      "sdk|constraintguard.cost.unpriced_calls|in-house": 1,
    });
  });

  test("a cached price applies only between the dates on which it changes", () => {
    const getUsd = (month) =>
      getCost({ model: "claude-opus-4-6", usage: createUsage(3e5), time: Date.UTC(2026, month) }).usd;
    expect([1, 11, 0, 10, 1].map(getUsd)).toEqual([3, 1.5, 3, 1.5, 3]);
  });

  test("importing the library does not load the price table", () => {
    const script = `await import(${JSON.stringify(join(repositoryRoot, "dist/index.js"))});
      const { cache } = (await import("node:module")).createRequire(process.cwd() + "/");
      console.log(Object.keys(cache).filter((path) => path.includes("genai-prices")).length);`;
    expect(execFileSync(process.execPath, ["--input-type=module", "-e", script], { encoding: "utf8" })).toBe("0\n");
  });
});

describe("cache misses", () => {
  const firstUsage = createUsage(5, 0, 50_000);
  const missUsage = createUsage(5, 10_000, 41_000);
  const MINUTE_MS = 60_000;

  function findMisses(first: Partial<ModelCallEvent>, second: Partial<ModelCallEvent>, ...events: object[]) {
    const session = new Session({ workspace });
    session.handleEvent(createCall({ usage: firstUsage, ...first }));
    for (const event of events) session.handleEvent({ time: TIME, ...event } as ModelCallEvent);
    const resumed = new Session({ workspace }, JSON.parse(JSON.stringify(session)));
    resumed.handleEvent(createCall({ usage: missUsage, ...second }));
    return resumed.createReport().budget.cache_misses.items;
  }

  test("a miss costs the write price less the read price of the tokens that were cached", () => {
    expect(findMisses({}, {})).toEqual([{ turn: 1, cause: "unknown", tokens: 40_000, usd: 0.138 }]);
    expect(findMisses({}, { billing: { cacheWrite1h: 41_000 } })[0].usd).toBe(0.228);
  });

  test.each<[string, Partial<ModelCallEvent>, Partial<ModelCallEvent>]>([
    ["expired", {}, { time: TIME + 6 * MINUTE_MS }],
    ["unknown", { billing: { cacheWrite1h: 50_000 } }, { time: TIME + 59 * MINUTE_MS }],
    ["expired", { billing: { cacheWrite1h: 50_000 } }, { time: TIME + 61 * MINUTE_MS }],
    ["model_changed", {}, { model: "claude-haiku-4-5" }],
    ["tools_changed", {}, { cache: { diagnosis: "tools_changed", change: { cause: "history_changed" } } }],
  ])("%s: %j, then %j", (cause, first, second) => {
    expect(findMisses(first, second)).toMatchObject([{ cause }]);
  });

  test("cleared tool results change the history", () => {
    expect(findMisses({}, {}, { type: "eviction", callIds: ["a"] })).toMatchObject([{ cause: "history_changed" }]);
  });

  test.each<[string, Partial<ModelCallEvent>, Partial<ModelCallEvent>, ...object[]]>([
    ["a compaction", {}, {}, { type: "compaction", trigger: "auto" }],
    ["a compaction that is not recorded", {}, { usage: createUsage(5, 10_000, 8000) }],
    ["a rewind", {}, {}, { type: "rewind", promptCount: 1 }],
    ["a subagent's first call", {}, { agent: "explorer" }],
    ["another context of one agent", { cache: { contextId: "a" } }, { cache: { contextId: "b" } }],
    ["a request that does not cache", {}, { usage: createUsage(51_000) }],
    ["a request after one that did not cache", { usage: createUsage(50_000) }, {}],
    ["a short prefix", { usage: createUsage(5, 0, 900) }, { usage: createUsage(5, 0, 1100) }],
    ["a call after server-side searches", { billing: { webSearchCount: 1 } }, {}],
    [
      "a model that has never had a hit",
      { model: "gpt-4o", usage: createUsage(50_000) },
      { model: "gpt-4o", usage: createUsage(51_000) },
    ],
  ])("%s is no miss", (_, first, second, ...events) => {
    expect(findMisses(first, second, ...events)).toEqual([]);
  });

  test("the totals cover the misses that the list omits", () => {
    const { session, sendEvent } = createSessionDriver();
    for (let index = 0; index <= 150; index++) sendEvent(createCall({ usage: createUsage(0, 0, 2000 + index) }));
    const { count, items, by_cause } = session.createReport().budget.cache_misses;
    expect([count, by_cause.unknown?.count, items.length, items[0].tokens]).toEqual([150, 150, 100, 2050]);
  });
});
