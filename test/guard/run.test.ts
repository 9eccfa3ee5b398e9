import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, Runner } from "@openai/agents";
import { simulateReadableStream, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { createAgent } from "langchain";
import { expect, test } from "vitest";
import { guardModel } from "../../instrumentation/ai/index.ts";
import { guardMiddleware } from "../../instrumentation/langchain/index.ts";
import { guardRunner } from "../../instrumentation/openai-agents/index.ts";
import { chatDialect } from "../../src/guard/chat-dialect.ts";
import { createGuard, type Guard } from "../../src/index.ts";
import { createProjectDirectory } from "../instrumentation/support/chats.ts";
import { createAgentsModel, createLangChainModel } from "../instrumentation/support/drivers.ts";
import { recordSpans } from "../instrumentation/support/spans.ts";
import { callModel, recordFaults, recordWarnings, sendTurn, startModelCall } from "./support/turns.ts";

const spans = recordSpans();
const POLICY_RULE = "Never reveal another customer's data.";
const USER_RULE = "Never call me at work.";
const TENANT_RULES = ["Never refund more than 50 euros.", "Never promise a delivery date."];

test.each([
  ["different conversations", ["a", "b"]],
  ["one conversation", ["a", "a"]],
  ["anonymous conversations", []],
])("concurrent runs of %s have only their own rules, checks and attributes", async (_name, ids) => {
  const guard = createGuard({ constraints: [POLICY_RULE] });
  const runTenant = (index: number) => {
    const constraints = [{ text: TENANT_RULES[index], check: { tool: `tool_${index}`, action: "deny" as const } }];
    return guard.run({ conversationId: ids[index], constraints, attributes: { "tenant.id": index } }, async () => {
      for (const name of ["tool_0", "tool_1"]) {
        await sleep(1);
        const request = callModel(guard, "Hello.");
        expect([POLICY_RULE, ...TENANT_RULES].map((rule) => request.includes(rule))).toEqual([true, !index, !!index]);
        await sleep(1);
        const result = await guard.runTool({ name, input: {} }, () => callModel(guard, "Look it up."));
        expect(result).toContain(name === `tool_${index}` ? "blocked" : TENANT_RULES[index]);
      }
      return guard.report().constraints.map(({ origin, text }) => `${origin}: ${text}`);
    });
  };
  expect(await Promise.all([0, 1].map(runTenant))).toEqual(
    TENANT_RULES.map((rule) => [`policy: ${POLICY_RULE}`, `policy: ${rule}`]),
  );
  const getTenantIds = (name: string) => spans.filterByName(name).map(({ attributes }) => attributes["tenant.id"]);
  expect(getTenantIds("chat").toSorted()).toEqual([0, 0, 0, 1, 1, 1]);
  expect(getTenantIds("constraintguard.constraint.violat")).toEqual([0, 1]);
  expect(getTenantIds("")).not.toContain(undefined);
  expect(await sendTurn(guard, "a", "Hello.")).not.toMatch(/refund|delivery/);
  expect(spans.all.at(-1).attributes).not.toHaveProperty(["tenant.id"]);
});

test("a nested run inherits settings only within the same conversation", async () => {
  const guard = createGuard();
  const [sameRequest, otherRequest] = await guard.run(
    { conversationId: "a", constraints: [TENANT_RULES[0]] },
    async () => [
      await sendTurn(guard, { conversationId: "a", agentName: "billing", constraints: [TENANT_RULES[1]] }, "Hello."),
      await sendTurn(guard, "b", "Hello."),
    ],
  );
  for (const rule of TENANT_RULES)
    expect([sameRequest.includes(rule), otherRequest.includes(rule)]).toEqual([true, false]);
  expect(spans.filterByName("chat").map(({ attributes }) => attributes["gen_ai.agent.name"])).toEqual([
    "billing",
    undefined,
  ]);
});

test("a run's rule with the text of a policy rule does not replace its check", async () => {
  const createRule = (tool: string) => ({ text: POLICY_RULE, check: { tool, action: "deny" as const } });
  const guard = createGuard({ constraints: [createRule("export_all")] });
  for (const name of ["export_all", "export_one"]) {
    const runTool = () => guard.runTool({ name, input: {} }, () => "ran");
    expect(await guard.run({ constraints: [createRule("export_one")] }, runTool)).toContain("blocked");
  }
});

test.each([{ constraints: "Never refund." }, { constraints: [{}] }, { attributes: [] }, { agentName: 5 }])(
  "guard.run rejects the options %j before it calls the callback",
  (options) => expect(createGuard().run(options as never, () => expect.unreachable())).rejects.toThrow(/^guard\.run/),
);

test("without a store, the callback starts synchronously", () => {
  let hasStarted = false;
  void createGuard().run({ conversationId: "a" }, () => {
    hasStarted = true;
  });
  expect(hasStarted).toBe(true);
});

test("an object with toString is a conversationId, and an unusable one is counted and reported once", async () => {
  const [getFaults, warnings] = [recordFaults(), recordWarnings()];
  const createObjectId = (hex: string) => Object.create({ toString: () => hex });
  const guard = createGuard();
  await sendTurn(guard, { conversationId: createObjectId("65a1") }, USER_RULE);
  expect(await sendTurn(guard, { conversationId: createObjectId("65a1") }, "Hello.")).toContain(USER_RULE);
  expect(await sendTurn(guard, { conversationId: createObjectId("65a2") }, "Hello.")).not.toContain(USER_RULE);
  expect([guard.save(createObjectId("65a1")) === undefined, await getFaults()]).toEqual([false, {}]);

  const unusableIds = [{}, Object.create(null), ["a"], new Date(0), Promise.resolve("a"), 2 ** 53, `user-${{}}`];
  for (const conversationId of unusableIds) {
    await sendTurn(guard, { conversationId }, USER_RULE);
    expect(await sendTurn(guard, { conversationId }, "Hello.")).not.toContain(USER_RULE);
  }
  expect([await getFaults(), warnings.length]).toEqual([{ conversation_id: 2 * unusableIds.length }, 3]);
  spans.diagMessages.length = 0;
});

test("a constraintguard.json that is not read is reported once, unless readProject is set", () => {
  const warnings = recordWarnings();
  const root = createProjectDirectory({ "constraintguard.json": "{}" });
  for (const readProject of [true, false]) createGuard({ root, readProject });
  createGuard({ root: createProjectDirectory() });
  expect(warnings).toEqual([]);
  for (const _attempt of [1, 2]) createGuard({ root });
  expect(warnings).toEqual([expect.stringMatching(/constraintguard\.json.*readProject: true/)]);
  spans.diagMessages.length = 0;
});

const scriptedReplies = { handleRequest: () => ({ id: "reply", text: "Done." }) } as never;

test.each<[string, (guard: Guard, name: string) => Promise<unknown>]>([
  [
    "OpenAI Agents",
    (guard, name) =>
      guardRunner(new Runner({ tracingDisabled: true }), guard).run(
        new Agent({ name, model: createAgentsModel(scriptedReplies) }),
        "Hello.",
      ),
  ],
  [
    "LangChain",
    (guard, name) =>
      createAgent({ name, model: createLangChainModel(scriptedReplies), middleware: [guardMiddleware(guard)] }).invoke({
        messages: ["Hello."],
      }),
  ],
])("%s sets gen_ai.agent.name, unless the run has an agentName", async (_sdk, runAgent) => {
  const guard = createGuard();
  await Promise.all([
    guard.run({ conversationId: "a" }, () => runAgent(guard, "triage")),
    guard.run({ conversationId: "b", agentName: "support" }, () => runAgent(guard, "triage")),
    runAgent(guard, "billing"),
  ]);
  const agentNames = ["billing", "support", "triage"];
  expect(
    spans
      .filterByName("invoke_agent")
      .map(({ name }) => name)
      .sort(),
  ).toEqual(agentNames.map((name) => `invoke_agent ${name}`));
  for (const prefix of ["invoke_agent", "chat"])
    expect(
      spans
        .filterByName(prefix)
        .map(({ attributes }) => attributes["gen_ai.agent.name"])
        .sort(),
    ).toEqual(agentNames);
});

async function* streamReply(guard: Guard, text: string, requests: string[]) {
  for (const _step of [1, 2]) {
    await sleep(1);
    requests.push(callModel(guard, text));
    yield new TextEncoder().encode("Understood.");
  }
}

function streamWithAiSdk(guard: Guard, prompt: string, requests: string[]) {
  const doStream = async (options: { prompt: unknown }) => {
    requests.push(JSON.stringify(options.prompt));
    const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };
    const chunks = [{ type: "finish", finishReason: { unified: "stop" }, usage }];
    return { stream: simulateReadableStream({ chunks, initialDelayInMs: 5 }) };
  };
  return streamText({ model: guardModel(new MockLanguageModelV4({ doStream } as never), guard), prompt });
}

const streamingHandlers: Record<string, (...parameters: Parameters<typeof streamReply>) => object> = {
  "an async generator": streamReply,
  "a ReadableStream": (...parameters) => ReadableStream.from(streamReply(...parameters)),
  "a Response": (...parameters) => new Response(ReadableStream.from(streamReply(...parameters))),
  "a subclass of Response": (...parameters) =>
    new (class extends Response {})(ReadableStream.from(streamReply(...parameters))),
  "a Node.js stream": (...parameters) => Readable.from(streamReply(...parameters)),
  "a streamText result": streamWithAiSdk,
  "a streamText response": (...parameters) => streamWithAiSdk(...parameters).toTextStreamResponse(),
};

test.each(Object.keys(streamingHandlers))(
  "restore, a run that returns %s, and save lose no rule in another process",
  async (name) => {
    const requests: string[] = [];
    let savedJson: string | undefined;
    for (const text of [USER_RULE, "Where is my order?"]) {
      const guard = createGuard();
      if (savedJson) expect(guard.restore("chat", JSON.parse(savedJson))).toBe(true);
      const options = { conversationId: "chat", constraints: [TENANT_RULES[0]] };
      const result = await guard.run(options, () => streamingHandlers[name](guard, text, requests));
      savedJson = JSON.stringify(guard.save("chat"));
      await Array.fromAsync(result.textStream ?? result.body ?? result);
    }
    expect(requests.length).toBeGreaterThan(1);
    for (const request of requests) for (const rule of [USER_RULE, TENANT_RULES[0]]) expect(request).toContain(rule);
  },
);

test("restoring a copy that was saved before the stream's model call does not undo that call", async () => {
  const warnings = recordWarnings();
  const guard = createGuard();
  const stream = await guard.run({ conversationId: "chat" }, async function* () {
    yield "Thinking.";
    yield callModel(guard, USER_RULE);
  });
  const saved = guard.save("chat");
  await Array.fromAsync(stream);
  expect(guard.restore("chat", saved)).toBe(true);
  expect(await sendTurn(guard, "chat", "Hello.")).toContain(USER_RULE);
  expect(warnings).toEqual([expect.stringContaining("guard.save was called before")]);
  spans.diagMessages.length = 0;
});

test("save includes the rule of a stream whose model call follows a slow retrieval", async () => {
  const guard = createGuard();
  const stream = await guard.run({ conversationId: "chat" }, async function* () {
    await sleep(300);
    yield callModel(guard, USER_RULE);
  });
  expect(JSON.stringify(guard.save("chat"))).toContain(USER_RULE);
  expect(await Array.fromAsync(stream)).toHaveLength(1);
});

async function* streamWithStatus(guard: Guard, log: string[] = []) {
  yield* ["Searching.", "Reading."];
  await sleep(20);
  log.push(callModel(guard, USER_RULE));
  yield "Done.";
}

test.each([
  ["a ReadableStream", (generator) => ReadableStream.from(generator), false],
  ["an async generator after a restore", (generator) => generator, true],
])("%s that starts with status items is read up to its model call", async (_, createStream, restores) => {
  const guard = createGuard();
  if (restores) {
    const otherGuard = createGuard();
    await sendTurn(otherGuard, "first", "Hello.");
    await sleep(1);
    guard.restore("first", otherGuard.save("first"));
  }
  for (const conversationId of ["first", "second"]) {
    const stream = await guard.run({ conversationId }, () => createStream(streamWithStatus(guard)));
    expect(JSON.stringify(guard.save(conversationId))).toContain(USER_RULE);
    expect(await Array.fromAsync(stream)).toEqual(["Searching.", "Reading.", "Done."]);
  }
});

test("status items are not delayed once the application has read a stream without saving", async () => {
  const guard = createGuard();
  const requests: string[] = [];
  const startStream = () =>
    guard.run({ conversationId: "chat" }, () => ReadableStream.from(streamWithStatus(guard, requests)));
  await Array.fromAsync(await startStream());
  const stream = await startStream();
  expect(requests).toHaveLength(1);
  expect(await Array.fromAsync(stream)).toHaveLength(3);
});

test("a window that starts at a turn which the saved copy lacks still declares that turn's rule", async () => {
  const firstGuard = createGuard();
  await firstGuard.run({ conversationId: "chat" }, () => {
    const messages = ["Hello.", "Hi.", "Are you there?"].map((content, index) => ({
      role: index % 2 ? "assistant" : "user",
      content,
    }));
    firstGuard.beforeModel({ messages }).end({ text: "Yes." });
  });
  await firstGuard.run({ conversationId: "chat" }, async function* () {
    yield "Thinking.";
  });
  const guard = createGuard();
  guard.restore("chat", firstGuard.save("chat"));
  const messages = [
    { role: "user", content: `I work night shifts this month. ${USER_RULE}` },
    { role: "assistant", content: "Understood." },
    { role: "user", content: "Where is my order?" },
  ];
  await guard.run({ conversationId: "chat" }, () => guard.beforeModel({ messages }).end());
  expect(guard.report("chat").constraints.map(({ text }) => text)).toEqual([USER_RULE]);
});

test("a manual call that an instrumented client sends without call.send is counted once", async () => {
  const guard = createGuard();
  await guard.run({ conversationId: "chat" }, () => {
    const call = startModelCall(guard, "Hello.");
    createGuard()
      .beforeModel({ messages: call.messages.slice(1) }, chatDialect, { sdk: "anthropic" })
      .end();
    call.end();
    guard.beforeModel({ messages: call.messages }, chatDialect, { sdk: "openai" }).end();
  });
  expect(spans.filterByName("chat").map(({ attributes }) => attributes["constraintguard.harness"])).toEqual([
    "custom",
    "openai",
  ]);
});

test("a returned stream retains its status, headers, errors and cancellation", async () => {
  const guard = createGuard();
  const cancelReasons: unknown[] = [];
  const body = new ReadableStream({ cancel: (reason) => void cancelReasons.push(reason) });
  const response = await guard.run({}, () => new Response(body, { status: 201, headers: { "x-id": "1" } }));
  await response.body.cancel("disconnected");
  expect([response.status, response.headers.get("x-id"), cancelReasons]).toEqual([201, "1", ["disconnected"]]);
  const generator = await guard.run({}, async function* () {
    yield await Promise.reject(new RangeError("Mine."));
  });
  await sleep(1);
  await expect(generator.next()).rejects.toThrow(RangeError);
});

test("save includes the rule of a streamText call that the callback starts and does not return", async () => {
  const guard = createGuard();
  let completion: PromiseLike<void> | undefined;
  await guard.run({ conversationId: "chat" }, () => {
    completion = streamWithAiSdk(guard, USER_RULE, []).consumeStream();
  });
  expect(JSON.stringify(guard.save("chat"))).toContain(USER_RULE);
  await completion;
});
