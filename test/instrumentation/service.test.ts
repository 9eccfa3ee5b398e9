import { describe, expect, test } from "vitest";
import { createGuard } from "../../src/index.ts";
import { ClaudeChat, localHistoryChats } from "./support/chats.ts";
import { recordSpans } from "./support/spans.ts";

const spans = recordSpans();
const TENANT_RULES = ["Never refund more than 50 euros.", "Never promise a delivery date."];
const USER_RULES = ["Never call me at work.", "Never mention the invoice."];

describe.each(localHistoryChats)("$name", ({ createChat }) => {
  test("concurrent tenants have only their own rules and attributes, on a new replica for each turn", async () => {
    const store = new Map();
    const runTenant = async (index: number) => {
      const options = {
        conversationId: { toString: () => `object-id-${index}` },
        constraints: [TENANT_RULES[index]],
        attributes: { "tenant.id": `object-id-${index}` },
      };
      let context = "";
      for (const prompt of [USER_RULES[index], "Where is my order?"]) {
        const guard = createGuard({ store });
        const chat = createChat({ guard, id: null, system: "You are a support agent." });
        await guard.run(options, () => chat.sendPrompt(prompt));
        expect(await guard.flush()).toBe(true);
        context = chat.contexts.at(-1);
      }
      return [...TENANT_RULES, ...USER_RULES].filter((rule) => context.includes(rule));
    };
    expect(await Promise.all([0, 1].map(runTenant))).toEqual(
      [0, 1].map((index) => [TENANT_RULES[index], USER_RULES[index]]),
    );
    const guardedSpans = spans.all.filter(({ attributes }) => "constraintguard.harness" in attributes);
    expect(guardedSpans.length).toBeGreaterThanOrEqual(8);
    for (const { attributes } of guardedSpans)
      expect(attributes["tenant.id"]).toBe(attributes["gen_ai.conversation.id"]);
  });
});

test("the Claude Agent SDK sends a run's rules and sets gen_ai.agent.name", async () => {
  const guard = createGuard();
  const agents = { triage: { description: "Sorts tickets.", prompt: "You sort tickets." } };
  const chat = new ClaudeChat({ guard, id: null }, { agent: "triage", agents });
  await guard.run({ conversationId: "chat", constraints: [TENANT_RULES[0]] }, () => chat.sendPrompt("Hello."));
  expect(chat.contexts.at(-1)).toContain(TENANT_RULES[0]);
  expect(spans.filterByName("invoke_agent").map(({ name }) => name)).toEqual(["invoke_agent triage"]);
});
