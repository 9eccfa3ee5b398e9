import { BedrockRuntime, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { expect, test } from "vitest";
import { createBedrockOptions, createConverseResponse } from "../../examples/support/cloud-replies.ts";
import { guardBedrock } from "../../instrumentation/bedrock/index.ts";
import { createRecordingGuard } from "./support/chats.ts";
import { freezeRecursively } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";

const POLICY = "Never email anyone outside example.com.";
const RULE = "Never push to main.";
const policyBlock = { text: expect.stringContaining(POLICY) };
const cachePoint = { cachePoint: { type: "default" } };
const createUserMessage = (text, ...blocks) => ({ role: "user", content: [{ text }, ...blocks] });
const request = freezeRecursively({ modelId: "anthropic.scripted", messages: [createUserMessage("Hello.")] });
const spans = recordSpans();

function createClient(responses = [], options = {}) {
  const bodies = [];
  const handleRequest = (body) => {
    bodies.push(JSON.parse(body));
    return responses.shift() ?? createConverseResponse({ id: "a", text: "Done." });
  };
  const recording = createRecordingGuard({ constraints: [POLICY] });
  const original = new BedrockRuntime({ ...createBedrockOptions(handleRequest), ...options });
  return { ...recording, bodies, original, client: guardBedrock(original, recording.guard) };
}

test("the original client and the command stay unguarded, also with cacheMiddleware", async () => {
  const { original, guard, bodies } = createClient([], { cacheMiddleware: true });
  const command = new ConverseCommand(request);
  await original.send(command);
  const client = guardBedrock(original, guard);
  expect(client).toBeInstanceOf(BedrockRuntime);
  expect(guardBedrock(client, guard)).toBe(client);
  for (const sender of [client, client, original]) await sender.send(command);
  expect(bodies.map(({ system }) => system)).toEqual([undefined, [policyBlock], [policyBlock], undefined]);
});

test("the aggregated methods and callbacks work, and other commands pass through", async () => {
  const { client, bodies } = createClient();
  expect(await client.converse(request)).toMatchObject({ stopReason: "end_turn", $metadata: { httpStatusCode: 200 } });
  const output = await new Promise((resolve) => client.converse(request, (_, result) => resolve(result)));
  expect(output.usage.outputTokens).toBe(20);
  await client.invokeModel({ modelId: "a", body: "{}" });
  expect(bodies.map(({ system }) => system)).toEqual([[policyBlock], [policyBlock], undefined]);
  expect(spans.filterByName("chat")).toHaveLength(2);
});

test("a retry sends the same request and is one call", async () => {
  const { client, bodies } = createClient([{ statusCode: 500, whole: {} }], { maxAttempts: 2 });
  await client.converse(request);
  expect(bodies).toEqual([bodies[1], bodies[0]]);
  expect(spans.filterByName("chat")).toMatchObject([{ attributes: { "gen_ai.provider.name": "aws.bedrock" } }]);
});

test("an early break and an error event end the span", async () => {
  const events = [{ messageStart: { role: "assistant" } }, { throttlingException: { message: "Too many requests." } }];
  const { client } = createClient([{ events }]);
  await expect(Array.fromAsync((await client.converseStream(request)).stream)).rejects.toThrow("Too many requests.");
  for await (const _ of (await client.converseStream(request)).stream) break;
  const errorTypes = spans.filterByName("chat").map(({ attributes }) => attributes["error.type"]);
  expect(errorTypes).toEqual(["ThrottlingException", undefined]);
  expect(spans.getOpenSpanNames()).toEqual([]);
});

test("the policy follows the system prompt's cache point, and moving a cache point is not a loss", async () => {
  const { client, guard, bodies, getFindings } = createClient();
  const system = [{ text: "You fix bugs." }, cachePoint];
  const reply = { role: "assistant", content: [{ text: "Done." }] };
  const histories = [
    [createUserMessage(RULE, cachePoint)],
    [createUserMessage(RULE), reply, createUserMessage("Go on.", cachePoint)],
  ];
  for (const messages of histories)
    await guard.run({ conversationId: "a" }, () => client.converse({ ...request, system, messages }));
  expect(bodies).toEqual(histories.map((messages) => ({ system: [...system, policyBlock], messages })));
  expect(getFindings("compaction")).toEqual([]);
});

test.each(["arn:aws:bedrock:us-east-1:123456789012:prompt/ABC:1", "amazon.titan-text-express-v1"])(
  "%s takes no system prompt, so the policy is in the first user message",
  async (modelId) => {
    const { client, bodies } = createClient();
    await client.converse({ ...request, modelId });
    expect(bodies).toEqual([{ messages: [{ role: "user", content: [policyBlock, { text: "Hello." }] }] }]);
  },
);

test("a managed prompt with no messages receives the policy", async () => {
  const { client, bodies } = createClient();
  await client.converse({ modelId: "arn:aws:bedrock:us-east-1:123456789012:prompt/ABC:1" });
  expect(bodies).toEqual([{ messages: [{ role: "user", content: [policyBlock] }] }]);
});

test("a model that rejects text beside a tool result receives the pin in an earlier message", async () => {
  const { client, guard, bodies } = createClient();
  const sendMessages = (...messages) =>
    guard.run({ conversationId: "a" }, () => client.converse({ modelId: "meta.scripted", messages }));
  const turns = [
    { role: "assistant", content: [{ toolUse: { toolUseId: "1", name: "search", input: {} } }] },
    { role: "user", content: [{ toolResult: { toolUseId: "1", content: [{ json: { count: 0 } }] } }] },
  ];
  await sendMessages(createUserMessage(`Fix the parser. ${RULE}`));
  await sendMessages(createUserMessage("Summary of the conversation so far:\nIt works."), ...turns);
  const [firstTurn, ...laterTurns] = bodies[1].messages;
  expect(JSON.stringify(firstTurn)).toContain(RULE);
  expect(laterTurns).toEqual(turns);
});
