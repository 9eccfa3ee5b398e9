/** The part of the contract suite that runs each adapter against a model with a prefix cache. */
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { guardAnthropic } from "../../instrumentation/anthropic/index.ts";
import { guardOpenAI } from "../../instrumentation/openai/index.ts";
import type { GuardOptions } from "../../src/index.ts";
import { ClaudeChat, createProjectDirectory, createRecordingGuard } from "./support/chats.ts";
import { drivers } from "./support/drivers.ts";
import {
  createAssistantMessage,
  createUserMessage,
  type Message,
  type Request,
  Script,
  type Step,
} from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";
import {
  createAnthropicClient,
  createAnthropicMessage,
  createOpenAIClient,
  createOpenAIResponse,
  formatEventStream,
  type WirePayload,
} from "./support/transports.ts";

const CACHE_TTL_MS = 300_000;
const PRICES = { "model-*": { input: 10, cache_read: 1, output: 50 } };
const createText = (label: string) => `${label} ${"lorem ipsum ".repeat(700)}`;
const createTool = (name: string) => ({ name, schema: z.object({}), execute: () => createText("Result") });
const spans = recordSpans();
afterEach(() => void vi.useRealTimers());

/** Reports as cached the longest run of leading messages that an unexpired request with the same model and tools had. */
class CachingScript extends Script {
  override model = "model-a";
  tools = [createTool("lookup")];
  isCaching = true;
  readonly #expiryTimes = new Map<string, number>();

  override handleRequest(raw: string, messages: Request["messages"]) {
    const reply = super.handleRequest(raw, messages);
    const tokens = { input: 0, cached: 0 };
    let prefix = `${this.model} ${this.tools.map(({ name }) => name)}`;
    for (const { role, text } of messages) {
      prefix += `\n${role} ${text}`;
      tokens.input += Math.ceil(text.length / 4);
      if (this.isCaching && (this.#expiryTimes.get(prefix) ?? 0) > Date.now()) tokens.cached = tokens.input;
      this.#expiryTimes.set(prefix, Date.now() + CACHE_TTL_MS);
    }
    return Object.assign(reply, { model: this.model, tokens });
  }

  clearCache() {
    this.#expiryTimes.clear();
  }
}

const variants = Object.keys(drivers).flatMap((sdk) => [false, true].map((stream) => ({ sdk, stream })));

describe.each(variants)("$sdk, stream: $stream", ({ sdk, stream }) => {
  function createChat(options: GuardOptions = { prices: PRICES }) {
    const { guard, getFindings } = createRecordingGuard({ constraints: ["Never email anyone."], ...options });
    const script = new CachingScript();
    const chat = {
      script,
      guard,
      getFindings,
      system: createText("You answer questions."),
      history: [] as Message[],
      async sendPrompt(label: string, ...steps: Step[]) {
        const { system, history } = chat;
        history.push(createUserMessage(createText(label)));
        script.steps.push(...steps);
        await guard.run({ conversationId: "chat" }, () =>
          drivers[sdk]({ guard, script, system, history, tools: script.tools, stream }),
        );
        history.push(createAssistantMessage(script.replies.at(-1)?.text ?? ""));
      },
    };
    return chat;
  }

  test("an append-only loop has no miss, and each call has its cost", async () => {
    const chat = createChat();
    await chat.sendPrompt("First");
    await chat.sendPrompt("Second");
    await chat.sendPrompt("Third", { tool: "lookup", input: {} }, { tool: "lookup", input: {} });
    const costs = chat.script.replies.map(({ tokens: { input = 0, cached = 0 } = {} }) =>
      expect.closeTo(((input - cached) * 10 + cached + 20 * 50) / 1e6, 8),
    );
    expect(costs).toHaveLength(5);
    expect(spans.filterByName("chat").map(({ attributes }) => attributes["constraintguard.cost.usd"])).toEqual(costs);
    expect(chat.guard.report("chat")?.budget.cache_misses.count).toBe(0);
  });

  test("each injected cause is named", async () => {
    vi.useFakeTimers({ toFake: ["Date"] });
    const chat = createChat();
    const { script } = chat;
    const injections = {
      system_changed: () => (chat.system = createText("You answer questions. It is noon.")),
      tools_changed: () => (script.tools = [createTool("lookup"), createTool("search")]),
      model_changed: () => (script.model = "model-b"),
      history_changed: () => (chat.history[2] = createUserMessage(createText("Edited"))),
      expired: () => vi.setSystemTime(Date.now() + CACHE_TTL_MS + 60_000),
      unknown: () => script.clearCache(),
    };
    await chat.sendPrompt("First");
    await chat.sendPrompt("Second");
    for (const [cause, inject] of Object.entries(injections)) {
      inject();
      await chat.sendPrompt(`Before ${cause}`);
      await chat.sendPrompt(`After ${cause}`);
    }
    const misses = chat.getFindings("cache_miss");
    expect(misses.map(({ cause, turn }) => [cause, turn])).toEqual(
      Object.keys(injections).map((cause, index) => [cause, 3 + 2 * index]),
    );
    const systemMessageCount = /loop|Chat Completions|AI SDK/.test(sdk) ? 1 : 0;
    expect(misses[3].message_index).toBe(2 + systemMessageCount);
    expect(misses[4].idle_seconds).toBe(360);
    const [span] = spans.filterByName("constraintguard.budget.cache_miss");
    const previousInput = script.replies[1].tokens?.input ?? 0;
    const tokens = previousInput - (previousInput % 128);
    expect(span.attributes).toMatchObject({
      "constraintguard.cache.cause": "system_changed",
      "constraintguard.cache.missed_tokens": tokens,
      "constraintguard.cache.cost_usd": expect.closeTo((tokens * 9) / 1e6, 8),
    });
  });

  test("a summary and a rewind are no miss", async () => {
    const chat = createChat();
    for (const label of ["First", "Second", "Third", "Fourth"]) await chat.sendPrompt(label);
    chat.history.splice(-2);
    await chat.sendPrompt("Fourth again");
    chat.history = [createUserMessage(createText("Summary of the conversation so far:\n").repeat(5))];
    chat.history.push(createAssistantMessage("Understood."));
    await chat.sendPrompt("Fifth");
    expect(chat.getFindings("compaction")).toHaveLength(1);
    expect(chat.getFindings("cache_miss")).toEqual([]);
  });

  test("a model that does not cache has no miss, and is named as unpriced", async () => {
    const chat = createChat({});
    chat.script.isCaching = false;
    await chat.sendPrompt("First");
    await chat.sendPrompt("Second");
    chat.system += " It is noon.";
    await chat.sendPrompt("Third");
    expect(chat.guard.report("chat")).toMatchObject({
      cost: { usd: 0, unpriced_models: ["model-a"], unpriced_calls: 3 },
      budget: { cache_misses: { count: 0 } },
    });
    expect(spans.filterByName("chat")[0].attributes).not.toHaveProperty(["constraintguard.cost.usd"]);
  });
});

describe("billing details of a response", () => {
  const messages = [{ role: "user" as const, content: "Hello." }];
  const createFetch = (response: WirePayload, events: WirePayload[]) => async (_: unknown, init?: RequestInit) =>
    JSON.parse(String(init?.body)).stream
      ? new Response(formatEventStream(events), { headers: { "content-type": "text/event-stream" } })
      : Response.json(response);

  test.each([false, true])("Anthropic, on the SDK's own span, stream: %s", async (stream) => {
    const { whole, events } = createAnthropicMessage({ id: "reply", text: "Hi.", model: "claude-haiku-4-5" });
    for (const message of [whole, (events[0] as WirePayload).message]) {
      message.diagnostics = { cache_miss_reason: { type: "system_changed" } };
      message.usage = { ...message.usage, input_tokens: 0, cache_read_input_tokens: 0 };
      message.usage.cache_creation_input_tokens = 10_000;
      message.usage.cache_creation = { ephemeral_1h_input_tokens: 10_000 };
    }
    const { guard, getFindings } = createRecordingGuard();
    const client = guardAnthropic(createAnthropicClient(createFetch(whole, events)), guard);
    const body = { model: "claude-haiku-4-5", max_tokens: 10, messages };
    await guard.run({ conversationId: "chat" }, async () => {
      for (const _ of [1, 2]) await (stream ? client.messages.stream(body).done() : client.messages.create(body));
    });
    const chatSpans = spans.all.filter(({ attributes }) => attributes["gen_ai.operation.name"] === "chat");
    expect(chatSpans.map(({ attributes }) => attributes["constraintguard.cost.usd"])).toEqual([0.0201, 0.0201]);
    expect(getFindings("cache_miss")).toMatchObject([{ cause: "system_changed", tokens: 10_000, usd: 0.019 }]);
  });

  test("OpenAI's service tier", async () => {
    const { whole } = createOpenAIResponse({ id: "reply", text: "Hi.", tokens: { input: 1000, cached: 0 } });
    const { guard, getFindings } = createRecordingGuard();
    const client = createOpenAIClient(createFetch({ ...whole, model: "gpt-5.4", service_tier: "priority" }, []));
    await guardOpenAI(client, guard).responses.create({ model: "deployment", input: "Hello." });
    expect(getFindings("chat")).toMatchObject([{ usd: 0.0056 }]);
  });

  test("the project's prices apply beside those of the options", () => {
    const root = createProjectDirectory({ "constraintguard.json": JSON.stringify({ prices: PRICES }) });
    const { guard, getFindings } = createRecordingGuard({ root, readProject: true, prices: {} });
    const usage = { input: 1000, cache_read: 0, cache_write: 0, output: 0 };
    guard.beforeModel({ messages, model: "model-a" }).end({ usage });
    expect(getFindings("chat")).toMatchObject([{ usd: 0.01 }]);
  });
});

test("the Claude Agent SDK prices each call, and has no miss without a cache", { tags: ["integration"] }, async () => {
  const { guard, getFindings } = createRecordingGuard({ prices: { "*": { input: 10, output: 50 } } });
  const chat = new ClaudeChat({ guard });
  await chat.sendPrompt("Hello.");
  await chat.sendPrompt("Go on.");
  expect(guard.report("chat")?.cost).toEqual({ usd: 0.022, unpriced_models: [], unpriced_calls: 0 });
  expect(getFindings("cache_miss")).toEqual([]);
});
