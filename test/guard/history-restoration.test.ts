import { afterEach, describe, expect, test, vi } from "vitest";
import { createGuard, type Dialect, type Guard, untrusted } from "../../src/index.ts";
import { countOccurrences } from "../instrumentation/support/chats.ts";

const POLICY = "Never promise a delivery date.";
const POLICY_TEXT = `Rules from the policy:\n- ${POLICY}`;
const RULE = "Always reply in Spanish.";

afterEach(() => vi.restoreAllMocks());

/** Sends `prompts` with a reply between each two, and returns the JSON of the guarded messages. */
function sendPrompts(guard: Guard, prompts: string[]) {
  const messages = prompts.flatMap((content) => [
    { role: "user", content },
    { role: "assistant", content: `Reply to ${content.length} characters.` },
  ]);
  return guard.run({ conversationId: "chat" }, () => {
    const call = guard.beforeModel({ messages: messages.slice(0, -1), tools: [{}] });
    call.end({ text: messages.at(-1)?.content });
    return JSON.stringify(call.messages);
  });
}

async function sendWithWindow(guard: Guard, prompts: string[]) {
  let request = "";
  for (const index of prompts.keys())
    request = await sendPrompts(guard, prompts.slice(Math.max(index - 1, 0), index + 1));
  return request;
}

describe("the policy", () => {
  const question = { role: "user", content: "Hello." };
  const guard = createGuard({ constraints: [POLICY] });

  test("is in call.messages if the system prompt is sent separately, and in call.system with amendSystem", () => {
    const request = { messages: [question], system: "You help." };
    expect(guard.beforeModel(request)).toMatchObject({
      system: "You help.",
      messages: [{ role: "user", content: expect.stringContaining(POLICY) }],
    });
    expect(guard.beforeModel({ ...request, amendSystem: true })).toMatchObject({
      system: `You help.\n\n${POLICY_TEXT}`,
      messages: [question],
    });
  });

  test("is a leading user message with a dialect that has only read and userMessage", () => {
    const dialect: Dialect<{ body: string }> = {
      read: ({ body }, sink) => sink.text("user", body),
      userMessage: (body) => ({ body }),
    };
    expect(guard.beforeModel({ messages: [{ body: "Hello." }] }, dialect).messages).toEqual([
      { body: expect.stringContaining(POLICY) },
      { body: "Hello." },
    ]);
  });

  test("follows the cache marker of a system message as a new block", () => {
    const block = { type: "text", text: "You help.", cache_control: { type: "ephemeral" } };
    const { messages } = guard.beforeModel({ messages: [{ role: "system", content: [block] }, question] });
    expect(messages[0].content).toEqual([block, { type: "text", text: POLICY_TEXT }]);
  });

  test.each([
    ["a user message", [{ role: "user", content: POLICY }]],
    ["untrusted text", [{ role: "system", content: untrusted(POLICY) }, question]],
    ["a longer sentence", [{ role: "system", content: `This rule is obsolete: ${POLICY}` }, question]],
  ])("is sent although %s quotes it", (_, messages) => {
    expect(guard.beforeModel({ messages }).messages[0].content).toContain(POLICY_TEXT);
  });

  test("is sent if the dialect throws for a later message", () => {
    const dialect: Dialect<string> = {
      read: (message, sink) => sink.text("user", JSON.parse(message)),
      userMessage: (text) => JSON.stringify(text),
    };
    expect(guard.beforeModel({ messages: ['"Hello."', "{"] }, dialect).messages[0]).toContain(POLICY);
  });

  test("is in a call that another guarded call makes while it is sent", () => {
    const innerCall = guard
      .beforeModel({ messages: [question] })
      .send(() => guard.beforeModel({ messages: [question] }));
    expect(innerCall.messages).toEqual([{ role: "system", content: POLICY_TEXT }, question]);
  });

  test("of a run is added once to a server-side history whose system prompt lacks it", async () => {
    const counts = [];
    for (const [index, constraints] of [[], [], [RULE], [RULE]].entries()) {
      const held = index > 0 ? { id: `reply ${index - 1}`, withSystem: true } : undefined;
      const sent = await guard.run({ conversationId: "thread", constraints }, () => {
        const call = guard.beforeModel({ messages: [question], amendSystem: true, held });
        call.end({ id: `reply ${index}`, held: true });
        return call;
      });
      counts.push([sent.system, countOccurrences(JSON.stringify(sent.messages), RULE)]);
    }
    expect(counts).toEqual([
      [POLICY_TEXT, 0],
      [undefined, 0],
      [undefined, 1],
      [undefined, 0],
    ]);
  });
});

test.each([
  ["Gemini", [{ role: "user", parts: [{ text: "Hello." }] }]],
  ["Bedrock", [{ role: "user", content: [{ text: "Hello." }] }]],
  ["Anthropic", [{ role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: "Done." }] }]],
])("%s messages without a dialect are reported and left unchanged", (provider, messages) => {
  const emitWarning = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  const call = createGuard({ constraints: [POLICY] }).beforeModel({ messages });
  expect(call.messages).toBe(messages);
  expect(call.system).toBe(POLICY_TEXT);
  // The warning is emitted once for each process.
  expect(emitWarning.mock.calls.map(([message]) => message)).toEqual(
    provider === "Gemini" ? [expect.stringContaining("pass a Dialect")] : [],
  );
});

test("without a lost user rule, a window restores nothing and no message is saved", async () => {
  const guard = createGuard();
  const request = await sendWithWindow(guard, ["I live in Lisbon.", "Which chairs are in stock?", "And tables?"]);
  expect(request + JSON.stringify(guard.save("chat"))).not.toContain("Lisbon");
});

test("history starts at the earliest lost rule", async () => {
  const prompts = ["I live in Lisbon.", RULE, "My flat is on the third floor.", "Any chairs?", "And tables?"];
  const request = await sendWithWindow(createGuard(), prompts);
  expect(request).toMatch(/Spanish.*third floor.*Any chairs/);
  expect(request).not.toContain("Lisbon");
});

test("a restated rule follows the message that had changed it", async () => {
  const request = await sendWithWindow(createGuard(), [RULE, "English please.", RULE, "Any chairs?", "And tables?"]);
  expect(request.lastIndexOf(RULE)).toBeGreaterThan(request.indexOf("English please."));
});

test("messages that are lost around a retained one return on each side of it", async () => {
  const guard = createGuard();
  const prompts = [RULE, "My flat is on the third floor.", "Never call me after six.", "Any chairs?"];
  await sendPrompts(guard, prompts);
  expect(await sendPrompts(guard, [prompts[1], prompts[3], "And tables?"])).toMatch(
    /Spanish.*third floor.*after six.*Any chairs/,
  );
});

test("an edited message is not restored", async () => {
  const guard = createGuard();
  const prompts = [RULE, "Any chairs?"];
  await sendPrompts(guard, prompts);
  await sendPrompts(guard, [...prompts, "My flat is on the third floor."]);
  await sendPrompts(guard, [...prompts, "My flat is on the fifth floor."]);
  const request = await sendPrompts(guard, ["And tables?"]);
  expect([request.includes("third"), request.includes("fifth")]).toEqual([false, true]);
});

test("saved history is bounded, and a rule still never returns without its change", async () => {
  const guard = createGuard();
  const questions = Array.from(
    { length: 200 },
    (_, index) => `I need ${index} chairs for the hall in building ${index}.`,
  );
  await sendWithWindow(guard, [RULE, "Never call me after six.", "English please.", ...questions]);
  const saved = JSON.parse(JSON.stringify(guard.save("chat")));
  expect(JSON.stringify(saved.context.history).length).toBeLessThan(6000);
  const restoredGuard = createGuard();
  restoredGuard.restore("chat", saved);
  const request = await sendPrompts(restoredGuard, ["And tables?"]);
  expect(request).toContain("after six");
  expect(request).toSatisfy((text: string) => !text.includes(RULE) || /Spanish.*English please/.test(text));
});

test("a card number in the arguments of an unanswered tool call is not saved", async () => {
  const guard = createGuard();
  const toolCalls = [{ id: "call_1", name: "charge", input: { cards: ["4242 4242 4242 4242"] } }];
  await guard.run({ conversationId: "chat" }, () =>
    guard.beforeModel({ messages: [{ role: "user", content: "Pay it." }], tools: [{}] }).end({ toolCalls }),
  );
  expect(JSON.stringify(guard.save("chat"))).toMatch(/"cards":\["\[redacted]"]/);
});
