import { existsSync } from "node:fs";
import { join } from "node:path";
import { Agent, OpenAIChatCompletionsModel, Runner, tool } from "@openai/agents";
import { InMemorySpanExporter, SimpleSpanProcessor, TracerProvider } from "@opentelemetry/sdk-trace";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { SDK_PATCHES } from "../../instrumentation/zero-code/sdk-patches.ts";
import manifest from "../../package.json" with { type: "json" };
import { createGuard } from "../../src/index.ts";
import { allChats, createProjectDirectory } from "./support/chats.ts";
import { enableInstrumentation } from "./support/instrumentation.ts";
import { Script } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";
import { createChatCompletion, createOpenAIClient, createScriptedFetch } from "./support/transports.ts";

const RULE = "Never push to main.";
const POLICY = "Never email anyone outside example.com.";
const spans = recordSpans();
const getOutputTokenCounts = () =>
  spans.all.flatMap(({ attributes }) => attributes["gen_ai.usage.output_tokens"] ?? []);
const createUserMessage = (content: string) => ({ role: "user", content });
const createReadCall = (root: string) => ({ tool: "Read", input: { file_path: join(root, "a.ts") } });
const clientChats = allChats.filter(({ name }) => /^(OpenAI (Chat|Resp)|Anthropic|Google|Bedrock)/.test(name));

/** Returns a function that sends messages with an OpenAI client that is not wrapped, and resolves to the reply's text. */
function createFixture() {
  const script = new Script();
  const { completions } = createOpenAIClient(createScriptedFetch(script)).chat;
  const sendMessages = async (messages, text = "OK") => {
    script.steps.push({ text });
    return (await completions.create({ model: "scripted", messages })).choices[0].message.content;
  };
  return { script, completions, sendMessages, getLastRequest: () => script.requests.at(-1)?.raw };
}

function spyOnWarnings() {
  const spy = vi.spyOn(process, "emitWarning").mockImplementation(() => {});
  onTestFinished(() => spy.mockRestore());
  return () => {
    spans.diagMessages.length = 0;
    return spy.mock.calls.map(([message, options]) => `${options.code} ${message}`);
  };
}

describe.each(clientChats)("$name", ({ createChat }) => {
  test("by default a tool loop sends the same bytes, and each call is recorded once until disable", async () => {
    const policy = JSON.stringify({ constraints: [POLICY] });
    const root = createProjectDirectory({ "a.ts": "", "constraintguard.json": policy });
    const collectRequests = async () => {
      const chat = createChat({ guard: undefined, root, system: "You fix bugs." });
      await chat.sendPrompt(`Fix the parser. ${RULE}`, createReadCall(root));
      return chat.script.requests.map(({ raw }) => raw);
    };
    const instrumentation = enableInstrumentation({ root });
    const observedRequests = await collectRequests();
    instrumentation.disable();
    expect(observedRequests).toEqual(await collectRequests());
    expect(getOutputTokenCounts()).toEqual([20, 20]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a client that is also wrapped by hand is recorded once, by its own guard", async () => {
    const root = createProjectDirectory({ "a.ts": "" });
    const onFinding = vi.fn();
    enableInstrumentation({ root, onFinding, mode: "enforce", constraints: [POLICY] });
    const guard = createGuard({ root });
    const chat = createChat({ guard, root });
    await chat.sendPrompt("Fix the parser.", createReadCall(root));
    expect(getOutputTokenCounts()).toEqual([20, 20]);
    expect(spans.filterByName("execute_tool")).toHaveLength(1);
    expect(guard.report("chat")?.model_calls).toBe(2);
    expect(onFinding).not.toHaveBeenCalled();
    expect(chat.contexts.join()).not.toContain(POLICY);
  });
});

test.each(clientChats.filter(({ name }) => !/Resp|Bedrock/.test(name)))(
  "in enforce mode, the tool loop of $name does not run a denied call",
  async ({ createChat }) => {
    const root = createProjectDirectory({
      "constraintguard.json": '{ "scope": { "protectedPaths": ["lib/**"] } }',
      "lib/keep.ts": "",
    });
    enableInstrumentation({ root, mode: "enforce" });
    const chat = createChat({ guard: undefined, root });
    await chat.sendPrompt("Add it.", { tool: "Write", input: { file_path: join(root, "lib/a.ts"), content: "x" } });
    expect(existsSync(join(root, "lib/a.ts"))).toBe(false);
    expect(chat.contexts[1]).toContain("ConstraintGuard blocked this call");
  },
);

test("a call inside another guard's model call is recorded once", async () => {
  enableInstrumentation();
  const messages = [createUserMessage("Hello.")];
  const call = createGuard().beforeModel({ messages });
  await call.send(() => createFixture().sendMessages(messages));
  call.end();
  expect(spans.filterByName("chat")).toHaveLength(1);
});

test("spans go to the provider that the instrumentation is given", async () => {
  const exporter = new InMemorySpanExporter();
  enableInstrumentation().setTracerProvider(
    new TracerProvider({ spanProcessors: [new SimpleSpanProcessor({ exporter })] }),
  );
  await createFixture().sendMessages([createUserMessage("Hello.")]);
  expect(exporter.getFinishedSpans().map(({ name }) => name)).toEqual(["chat scripted", "invoke_agent"]);
  expect(spans.all).toEqual([]);
});

test("with the guard option, guard.run names the conversation", async () => {
  const guard = createGuard({ mode: "observe" });
  enableInstrumentation({ guard });
  await guard.run({ conversationId: "ticket" }, () => createFixture().sendMessages([createUserMessage(RULE)]));
  expect(guard.report("ticket")?.constraints).toMatchObject([{ text: RULE }]);
});

test("an invalid policy file is reported at once, and calls are still recorded", async () => {
  const getWarnings = spyOnWarnings();
  enableInstrumentation({ root: createProjectDirectory({ "constraintguard.json": "{ broken" }) });
  expect(getWarnings()).toEqual([expect.stringMatching(/^CG_INVALID_CONFIG .*constraintguard\.json/)]);
  await createFixture().sendMessages([createUserMessage("Hello.")]);
  expect(getOutputTokenCounts()).toEqual([20]);
});

test("an SDK without a required method is reported", () => {
  const getWarnings = spyOnWarnings();
  enableInstrumentation().instrumentModule("@google/genai", { Models: class {} });
  expect(getWarnings()).toEqual([expect.stringMatching(/^CG_UNSUPPORTED_SDK .*generateContentInternal/)]);
});

test("the minimum versions are those of the peer dependencies", () => {
  for (const { packageName, minVersion } of SDK_PATCHES)
    expect(manifest.peerDependencies[packageName]).toBe(`>=${minVersion}`);
});

describe("without guard.run", () => {
  const SYSTEM = { role: "system", content: "You fix bugs." };

  /** Returns a function that sends the next message of one user. It copies only the text of each reply. */
  function createUser(sendMessages, windowLength = 3) {
    const history: object[] = [];
    return async (message: string | object) => {
      history.push(typeof message === "string" ? createUserMessage(message) : message);
      const content = await sendMessages([SYSTEM, ...history.slice(-windowLength)]);
      history.push({ role: "assistant", content });
    };
  }

  test("users with the same system object, opening text and replies each keep their own rule", async () => {
    enableInstrumentation({ mode: "enforce" });
    const { sendMessages, getLastRequest } = createFixture();
    const rules = [RULE, "Never bump the version."];
    const users = rules.map(() => createUser(sendMessages));
    for (const getPrompt of [() => "Hello.", (index: number) => rules[index], () => "Go on.", () => "Go on."])
      for (const [index, sendPrompt] of users.entries()) await sendPrompt(getPrompt(index));
    for (const [index, sendPrompt] of users.entries()) {
      await sendPrompt("Go on.");
      expect(rules.filter((rule) => getLastRequest()?.includes(rule))).toEqual([rules[index]]);
    }
  });

  test("a user message object that two users send never joins them, in any order", async () => {
    enableInstrumentation({ mode: "enforce" });
    for (let order = 0; order < 64; order++) {
      const { sendMessages, getLastRequest } = createFixture();
      const sharedMessage = createUserMessage("Continue.");
      const users = [createUser(sendMessages), createUser(sendMessages)];
      const prompts = [RULE, "Hello."].map((opening) => [
        opening,
        sharedMessage,
        "Next.",
        sharedMessage,
        "More.",
        "Last.",
      ]);
      for (let step = 0; step < 6; step++) {
        const index = (order >> step) & 1;
        await users[index](prompts[index].shift());
        if (index === 1) expect(getLastRequest()).not.toContain(RULE);
      }
    }
  });

  test("a stored history that has another user's message object and an equal reply is not joined", async () => {
    enableInstrumentation({ mode: "enforce" });
    const { sendMessages, getLastRequest } = createFixture();
    const sharedMessage = createUserMessage("Confirm.");
    await sendMessages([SYSTEM, createUserMessage(RULE), sharedMessage]);
    const reply = { role: "assistant", content: "OK" };
    await sendMessages([SYSTEM, createUserMessage("Hello."), sharedMessage, reply, createUserMessage("Go on.")]);
    expect(getLastRequest()).not.toContain(RULE);
  });

  test("a classifier call on the same message object, and a retry, do not end the conversation", async () => {
    enableInstrumentation({ mode: "enforce" });
    const { script, completions, sendMessages, getLastRequest } = createFixture();
    const sendPrompt = createUser(async ([, ...history]) => {
      await sendMessages([{ role: "system", content: "Label the request." }, history.at(-1)], "bug");
      script.steps.push({ error: true });
      await expect(completions.create({ model: "scripted", messages: [{ ...SYSTEM }, ...history] })).rejects.toThrow();
      return sendMessages([{ ...SYSTEM }, ...history]);
    });
    for (const prompt of [RULE, "Go on.", "Next.", "More."]) await sendPrompt(prompt);
    expect(getLastRequest()).toContain(RULE);
  });

  test.each([
    ["random", (count: number) => `call_Ab3dEf6hIj9kLm2nOp5qRs${count}Z`, true],
    ["sequential", (count: number) => `call_${count}`, false],
  ])("a framework that rebuilds its messages, with %s tool call IDs", async (_kind, createCallId, isLinked) => {
    enableInstrumentation({ mode: "enforce" });
    const bodies: string[] = [];
    const client = createOpenAIClient(async (_url: unknown, { body }: RequestInit) => {
      const count = bodies.push(String(body));
      const call = count < 4 ? { id: createCallId(count), name: "look", input: {} } : undefined;
      return Response.json(
        createChatCompletion({ id: `reply_${count}`, call, text: call ? undefined : "Done." }).whole,
      );
    });
    const look = tool({ name: "look", description: "Looks.", parameters: z.object({}), execute: () => "Nothing." });
    const agent = new Agent({
      name: "worker",
      model: new OpenAIChatCompletionsModel(client, "scripted"),
      tools: [look],
    });
    await new Runner({ tracingDisabled: true }).run(agent, `Fix the parser. ${RULE}`, {
      callModelInputFilter: ({ modelData }) => ({ ...modelData, input: modelData.input.slice(-2) }),
    });
    expect(bodies.map((body) => body.includes(RULE))).toEqual([true, isLinked, isLinked, isLinked]);
    expect(getOutputTokenCounts()).toEqual([20, 20, 20, 20]);
  });

  describe("an application that rebuilds every message", () => {
    const createLongReply = (label: string) =>
      `Reply ${label}: the parser now accepts nested lists, reports each error with its line, and skips comments.`;

    /** Returns a function that sends one user's next prompt, or with `isCached` only appends it and `reply`. */
    function createRebuildingUser(sendMessages, windowLength = 4) {
      const history: object[] = [];
      return async (prompt: string, reply: string, isCached = false) => {
        history.push(createUserMessage(prompt));
        if (!isCached) await sendMessages(structuredClone([SYSTEM, ...history.slice(-windowLength)]), reply);
        history.push({ role: "assistant", content: reply });
      };
    }

    test.each([4, 7])("interleaved users each keep their own rule in a window of %i", async (windowLength) => {
      enableInstrumentation({ mode: "enforce" });
      const { sendMessages, getLastRequest } = createFixture();
      const rules = [RULE, "Never bump the version."];
      const users = rules.map(() => createRebuildingUser(sendMessages, windowLength));
      for (let turn = 0; turn < 7; turn++)
        for (const [index, sendPrompt] of users.entries()) {
          const reply = windowLength > 4 && turn === 3 ? "Done." : createLongReply(`${index}.${turn}`);
          await sendPrompt(turn === 0 ? rules[index] : "Go on.", reply);
          expect(rules.filter((rule) => getLastRequest()?.includes(rule))).toEqual([rules[index]]);
        }
    });

    test.each([
      ["one reply from the application's cache", ["Hello.", createLongReply("b")], [false, true]],
      ["short replies from the application's cache", ["Hello.", "Yes."], [true, true]],
      ["long replies that the model repeats", ["a", "b"].map(createLongReply), [false, false]],
    ])("users who share %s are not joined", async (_kind, replies, cacheHits) => {
      enableInstrumentation({ mode: "enforce" });
      const { sendMessages, getLastRequest } = createFixture();
      const [sendFirst, sendSecond] = [createRebuildingUser(sendMessages), createRebuildingUser(sendMessages)];
      await sendSecond("Hi.", replies[0], cacheHits[0]);
      await sendFirst(RULE, replies[0]);
      if (!cacheHits[1]) await sendSecond("What changed?", replies[1]);
      await sendFirst("What changed?", replies[1]);
      if (cacheHits[1]) await sendSecond("What changed?", replies[1], true);
      await sendSecond("Go on.", "OK");
      expect(getLastRequest()).not.toContain(RULE);
    });
  });

  test("a tool call ID that a cache gives to two users links neither", async () => {
    enableInstrumentation({ mode: "enforce" });
    const call = { id: "call_Ab3dEf6hIj9kLm2nOp5qRs8Z", name: "look", input: {} };
    const { whole } = createChatCompletion({ id: "reply", call });
    const bodies: string[] = [];
    const { completions } = createOpenAIClient(async (_url: unknown, { body }: RequestInit) => {
      bodies.push(String(body));
      return Response.json(whole);
    }).chat;
    for (const prompt of [RULE, "Hello.", RULE])
      await completions.create({ model: "scripted", messages: [createUserMessage(prompt)] });
    const result = { role: "tool", tool_call_id: call.id, content: "Nothing." };
    await completions.create({ model: "scripted", messages: [whole.choices[0].message, result] });
    expect(bodies.at(-1)).not.toContain(RULE);
  });

  test("runTools continues a conversation that retains only prompts and final replies", async () => {
    enableInstrumentation({ mode: "enforce" });
    const { script, completions, getLastRequest } = createFixture();
    const tools = [{ type: "function", function: { name: "look", parameters: {}, function: () => "Nothing." } }];
    const sendPrompt = createUser((messages) => {
      script.steps.push({ tool: "look", input: {} }, { text: "Done." });
      return completions.runTools({ model: "scripted", messages, tools }).finalContent();
    });
    for (const prompt of [RULE, "Go on.", "Next.", "More."]) await sendPrompt(prompt);
    expect(script.requests).toHaveLength(8);
    expect(getLastRequest()).toContain(RULE);
  });
});
