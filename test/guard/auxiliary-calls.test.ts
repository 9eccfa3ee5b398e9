import { describe, expect, test } from "vitest";
import { createGuard, type Guard } from "../../src/index.ts";
import { countOccurrences, createRecordingGuard } from "../instrumentation/support/chats.ts";

const RULE = "Always reply in Spanish.";
const PASSAGES = [
  "Sofas ship in four weeks.",
  "Covers are washable linen.",
  "Ottomans come in three sizes.",
  "Lamps use LEDs.",
];
type Request = { system?: string; prompt: string; tools?: object[] };

function callModel(guard: Guard, { system, prompt, tools }: Request) {
  const messages = [...(system ? [{ role: "system", content: system }] : []), { role: "user", content: prompt }];
  const call = guard.beforeModel({ messages, tools });
  call.end({ text: "Fine." });
  return JSON.stringify(call.messages);
}

/** Sends `requests` in one run, and returns the last one as the model receives it. */
async function sendTurn(guard: Guard, ...requests: Request[]) {
  return await guard.run(
    { conversationId: "chat" },
    () => requests.map((request) => callModel(guard, request)).at(-1) ?? "",
  );
}

const getActiveRules = (guard: Guard) =>
  guard
    .report("chat")
    ?.constraints.flatMap(({ status, origin, text }) => (status === "active" && origin === "user" ? text : []));

describe("with a system prompt of retrieved text and no history", () => {
  test.each([0, 1, 2])("a rule from turn %i is in each later request", async (ruleIndex) => {
    const guard = createGuard();
    for (const [index, system] of PASSAGES.entries()) {
      const sent = await sendTurn(guard, {
        system,
        prompt: `What about item ${index}? ${index === ruleIndex ? RULE : ""}`,
      });
      expect(countOccurrences(sent, RULE)).toBe(index < ruleIndex ? 0 : 1);
    }
  });

  test("a rule is restored with the later message that changes it", async () => {
    const guard = createGuard();
    let sent = "";
    for (const [index, prompt] of ["Hello.", RULE, "English please.", "And the lamps?"].entries())
      sent = await sendTurn(guard, { system: PASSAGES[index], prompt });
    expect(sent).toMatch(/Spanish.*English please.*And the lamps/);
  });

  test("a copy that is saved before the turn ends has the rule", async () => {
    const [guard, replica] = [createGuard(), createGuard()];
    await sendTurn(guard, { system: PASSAGES[0], prompt: "Hello." });
    const saved = await guard.run({ conversationId: "chat" }, () => {
      callModel(guard, { system: PASSAGES[1], prompt: RULE });
      return guard.save();
    });
    expect(saved && replica.restore("chat", saved)).toBe(true);
    expect(await sendTurn(replica, { system: PASSAGES[2], prompt: "And the lamps?" })).toContain(RULE);
  });

  test("observe mode adds no pin", async () => {
    const guard = createGuard({ mode: "observe" });
    await sendTurn(guard, { system: PASSAGES[0], prompt: RULE });
    expect(await sendTurn(guard, { system: PASSAGES[1], prompt: "And the lamps?" })).not.toContain(RULE);
  });
});

describe.each([undefined, "You are a support agent."])("with the system prompt %s", (system) => {
  test.each([
    "Summarize my order history.",
    "Give me a recap of the messages from the courier.",
    "Write a title for my review.",
  ])("a user's request '%s' declares rules and receives them", async (request) => {
    const guard = createGuard();
    await sendTurn(guard, { system, prompt: `${request} ${RULE}` });
    await sendTurn(guard, { system, prompt: `${request} Never use emojis.` });
    const sent = await sendTurn(guard, { system, prompt: request });
    expect([sent.includes(RULE), sent.includes("Never use emojis.")]).toEqual([true, true]);
  });

  test.each([{ tools: [] }, { tools: [{}] }])(
    "a classifier's template declares no rules before a call with the tools $tools",
    async ({ tools }) => {
      const guard = createGuard();
      let sent = "";
      for (const prompt of [`${RULE} Where is my sofa?`, "And the lamps?", "Thanks, and the rug?"]) {
        const template = `Classify the message. Never use punctuation.\n\nMessage: ${prompt}`;
        sent = await sendTurn(guard, { prompt: template }, { system, prompt, tools });
      }
      expect(getActiveRules(guard)).toEqual([RULE]);
      expect([sent.includes(RULE), sent.includes("punctuation")]).toEqual([true, false]);
    },
  );
});

test("a second step with other instructions receives the user's rule, and declares none", async () => {
  const { guard, getFindings } = createRecordingGuard();
  const sent = await sendTurn(
    guard,
    { system: "You research orders.", prompt: `${RULE} Where is order 12?`, tools: [{}] },
    { system: "Write an email to the customer.", prompt: "Order 12 is late. Never name the supplier." },
  );
  expect(sent).toContain(RULE);
  expect([getActiveRules(guard), getFindings("compaction")]).toEqual([[RULE], []]);
});

test("a summarizer that is the only call of its run declares no rules", async () => {
  const guard = createGuard();
  await sendTurn(guard, { system: "You are a support agent.", prompt: RULE });
  await sendTurn(guard, {
    system: "You write briefs.",
    prompt: "Summarize the conversation. Never use lists.\nUser: hello",
  });
  expect(getActiveRules(guard)).toEqual([RULE]);
});
