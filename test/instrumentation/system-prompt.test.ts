import { SystemMessage } from "@langchain/core/messages";
import { generateText } from "ai";
import { createAgent, createMiddleware } from "langchain";
import { expect, test } from "vitest";
import { guardModel } from "../../instrumentation/ai/index.ts";
import { guardAnthropic } from "../../instrumentation/anthropic/index.ts";
import { guardMiddleware } from "../../instrumentation/langchain/index.ts";
import { guardOpenAI } from "../../instrumentation/openai/index.ts";
import { createGuard } from "../../src/index.ts";
import { createAiModel, createLangChainModel } from "./support/drivers.ts";
import { Script } from "./support/script.ts";
import { createAnthropicClient, createOpenAIClient, createScriptedFetch } from "./support/transports.ts";

const POLICY_TEXT = "Rules from the policy:\n- Never promise a delivery date.";
const guard = createGuard({ constraints: ["Never promise a delivery date."] });
const messages = [{ role: "user" as const, content: "Hello." }];
const cachedBlock = { type: "text" as const, text: "You help.", cache_control: { type: "ephemeral" as const } };

test("Anthropic: the policy is a block after the cache marker", async () => {
  const script = new Script();
  const client = guardAnthropic(createAnthropicClient(createScriptedFetch(script)), guard);
  await client.messages.create({ model: "scripted", max_tokens: 100, system: [cachedBlock], messages });
  expect(JSON.parse(script.lastRequest.raw).system).toEqual([cachedBlock, { type: "text", text: POLICY_TEXT }]);
});

test("Anthropic: a thread has the policy in its system prompt, and an unknown thread gets it once as user text", async () => {
  const script = new Script();
  const client = guardAnthropic(createAnthropicClient(createScriptedFetch(script)), guard);
  const continueThread = (id: string) => ({ type: "continue" as const, previous_message_id: id });
  const threads = [{ type: "create" as const }, ...["reply_1", "foreign", "reply_3"].map(continueThread)];
  for (const thread of threads)
    await client.beta.messages.create({ model: "scripted", max_tokens: 100, thread, messages });
  expect(
    script.requests.map((request) =>
      request.messages.flatMap(({ role, text }) => (text.includes(POLICY_TEXT) ? role : [])),
    ),
  ).toEqual([["system"], [], ["user"], []]);
});

test("OpenAI Responses: the policy does not replace the instructions of a stored prompt", async () => {
  const script = new Script();
  const client = guardOpenAI(createOpenAIClient(createScriptedFetch(script)), guard);
  await client.responses.create({ prompt: { id: "pmpt_1" }, input: "Hello." });
  expect(JSON.parse(script.lastRequest.raw)).toEqual({
    prompt: { id: "pmpt_1" },
    input: [{ role: "system", content: POLICY_TEXT }, ...messages],
  });
});

test("AI SDK: the policy is a system message after the one with the cache marker", async () => {
  const script = new Script();
  const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
  const instructions = { role: "system" as const, content: "You help.", providerOptions };
  await generateText({ model: guardModel(createAiModel(script), guard), instructions, messages });
  expect(JSON.parse(script.lastRequest.raw).prompt.slice(0, 2)).toEqual([
    instructions,
    { role: "system", content: POLICY_TEXT },
  ]);
});

test("LangChain: the policy is a block after the cache marker", async () => {
  let systemContent: unknown;
  const recorder = createMiddleware({
    name: "Recorder",
    wrapModelCall(request, handler) {
      systemContent = request.systemMessage.content;
      return handler(request);
    },
  });
  await createAgent({
    model: createLangChainModel(new Script()),
    systemPrompt: new SystemMessage({ content: [cachedBlock] }),
    middleware: [guardMiddleware(guard), recorder],
  }).invoke({ messages });
  expect(systemContent).toEqual([cachedBlock, { type: "text", text: POLICY_TEXT }]);
});
