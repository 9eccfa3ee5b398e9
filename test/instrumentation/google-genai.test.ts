import { GoogleGenAI } from "@google/genai";
import { describe, expect, test, vi } from "vitest";
import { createGeminiOptions, createGeminiResponse } from "../../examples/support/cloud-replies.ts";
import { guardGoogleGenAI } from "../../instrumentation/google-genai/index.ts";
import { createGuard } from "../../src/index.ts";
import { countOccurrences, createRecordingGuard } from "./support/chats.ts";
import { createCallableTool, createGeminiResponder } from "./support/cloud-drivers.ts";
import { freezeRecursively, Script } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";

const POLICY = "Never email anyone outside example.com.";
const RULE = "Never push to main.";
const model = "scripted";
const spans = recordSpans();
const check = { argument: { to: "!*@example.com" }, action: "deny" };

function createClient(respond?) {
  const script = new Script();
  const recording = createRecordingGuard({ constraints: [{ text: POLICY, check }] });
  const original = new GoogleGenAI(createGeminiOptions(respond ?? createGeminiResponder(script)));
  const getLastBody = () => JSON.parse(script.lastRequest.raw);
  return { ...recording, script, original, client: guardGoogleGenAI(original, recording.guard), getLastBody };
}

test("the original client stays unguarded, the copy keeps its modules, and wrapping is idempotent", async () => {
  const { client, original, guard, script } = createClient();
  expect(client).toBeInstanceOf(GoogleGenAI);
  expect(client.files).toBe(original.files);
  expect(guardGoogleGenAI(client, guard)).toBe(client);
  await original.models.generateContent({ model, contents: "Hello." });
  expect(script.lastRequest.raw).not.toContain(POLICY);
  await guardGoogleGenAI(client, createGuard()).models.generateContent({ model, contents: "Hello." });
  expect(script.lastRequest.raw).toContain(POLICY);
  expect(() => guardGoogleGenAI({ models: {} }, guard)).toThrow("client must be a GoogleGenAI");
});

test.each([
  ["You fix bugs."],
  [["You fix bugs."]],
  [{ text: "You fix bugs." }],
  [{ role: "system", parts: [{ text: "You fix bugs." }] }],
])("the policy follows the systemInstruction %j", async (systemInstruction) => {
  const { client, getLastBody } = createClient();
  const params = freezeRecursively({ model, contents: ["Hello.", { text: "Hi." }], config: { systemInstruction } });
  expect((await client.models.generateContent(params)).text).toBe("Done with request 1.");
  expect(getLastBody()).toMatchObject({
    contents: [{ role: "user", parts: [{ text: "Hello." }, { text: "Hi." }] }],
    systemInstruction: { parts: [{ text: "You fix bugs." }, { text: expect.stringContaining(POLICY) }] },
  });
});

test("with cached content, the policy is at the start of the first user message", async () => {
  const { client, getLastBody } = createClient();
  await client.models.generateContent({ model, contents: "Hello.", config: { cachedContent: "cachedContents/a" } });
  expect(getLastBody().contents).toEqual([
    { role: "user", parts: [{ text: expect.stringContaining(POLICY) }, { text: "Hello." }] },
  ]);
});

test("a rule that may be in cached content is pinned with the verdict unknown", async () => {
  const { client, guard, script, getFindings } = createClient();
  const generateContent = (conversationId, contents, cachedContent?) =>
    guard.run({ conversationId }, () => client.models.generateContent({ model, contents, config: { cachedContent } }));
  await generateContent("a", "Hello.", "cachedContents/a");
  expect(getFindings("compaction")).toEqual([]);
  await generateContent("b", `Fix the parser. ${RULE}`);
  await generateContent("b", "Go on.", "cachedContents/b");
  expect([POLICY, RULE].map((text) => countOccurrences(script.lastRequest.raw, text))).toEqual([1, 1]);
  expect(getFindings("compaction")).toMatchObject([
    { verdicts: expect.arrayContaining([expect.objectContaining({ verdict: "unknown" })]) },
  ]);
  expect(getFindings("dropped")).toEqual([]);
});

test("a pin leaves thought signatures and function responses unchanged", async () => {
  const { client, guard, getLastBody } = createClient();
  const generateContent = (contents) =>
    guard.run({ conversationId: "a" }, () => client.models.generateContent({ model, contents }));
  const turns = [
    { role: "model", parts: [{ functionCall: { name: "search", args: {} }, thoughtSignature: "c2ln" }] },
    { role: "user", parts: [{ functionResponse: { name: "search", response: { output: "Nothing." } } }] },
  ];
  await generateContent(`Fix the parser. ${RULE}`);
  await generateContent([
    { role: "user", parts: [{ text: "Summary of the conversation so far:\nIt works." }] },
    ...turns,
  ]);
  const [firstTurn, ...laterTurns] = getLastBody().contents;
  expect(JSON.stringify(firstTurn)).toContain(RULE);
  expect(laterTurns).toEqual(turns);
});

describe.each([false, true])("stream: %s", (stream) => {
  const sendMessage = async (chat, message) =>
    stream ? Array.fromAsync(await chat.sendMessageStream({ message })) : chat.sendMessage({ message });

  test("a chat outside a run is one conversation, and its history has no injected text", async () => {
    const { client, script, getFindings } = createClient();
    const execute = vi.fn(() => "Sent.");
    const chat = client.chats.create({ model, config: { tools: [createCallableTool({ name: "mail", execute })] } });
    await sendMessage(chat, "Hello.");
    script.steps.push({ tool: "mail", input: { to: "x@other.test" } });
    await sendMessage(chat, "Tell them.");
    await sendMessage(chat, "Thanks.");
    expect(execute).not.toHaveBeenCalled();
    expect(script.requests.map(({ messages }) => countOccurrences(messages[0].text, POLICY))).toEqual([1, 1, 1, 1]);
    expect(JSON.stringify(chat.getHistory())).not.toContain("Rules from the policy");
    expect(getFindings("chat").map(({ turn }) => turn)).toEqual([1, 2, 2, 3]);
    expect(getFindings("tool")).toMatchObject([{ outcome: "blocked" }]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("parallel calls to several tools are checked once each and answered in order", async () => {
    const calls = [
      { id: "1", name: "mail", args: { to: "bob@example.com" } },
      { id: "2", name: "mail", args: { to: "x@other.test" } },
      { id: "3", name: "search", args: {} },
    ];
    const bodies = [];
    const { client, getFindings } = createClient((body) => {
      const { whole } = createGeminiResponse({ id: "a", text: "Done." });
      if (bodies.push(JSON.parse(body)) === 1)
        whole.candidates[0].content.parts = calls.map((functionCall) => ({ functionCall }));
      return { whole, events: [whole] };
    });
    const tools = ["mail", "search"].map((name) => createCallableTool({ name, execute: () => `Ran ${name}.` }));
    await sendMessage(client.chats.create({ model, config: { tools } }), "Tell them.");
    expect(bodies[1].contents.at(-1).parts.map(({ functionResponse }) => functionResponse.response)).toEqual([
      { output: "Ran mail." },
      { error: expect.stringContaining("blocked") },
      { output: "Ran search." },
    ]);
    expect(
      getFindings("tool")
        .map(({ call, outcome }) => `${call.id} ${outcome}`)
        .sort(),
    ).toEqual(["1 ok", "2 blocked", "3 ok"]);
  });

  test("a tool's error reaches the caller and ends the tool's span", async () => {
    const { client, script, getFindings } = createClient();
    script.steps.push({ tool: "search", input: {} });
    const tools = [createCallableTool({ name: "search", execute: () => Promise.reject(new Error("No index.")) })];
    await expect(sendMessage(client.chats.create({ model, config: { tools } }), "Look.")).rejects.toThrow("No index.");
    expect(getFindings("tool")).toMatchObject([{ outcome: "failed" }]);
    expect(spans.filterByName("execute_tool")).toHaveLength(1);
  });
});

test("a stream that is read after its run belongs to that run, and an early break ends its span", async () => {
  const { client, guard, script } = createClient();
  const stream = await guard.run({ conversationId: "a", constraints: ["Never quote prices."] }, () =>
    client.models.generateContentStream({ model, contents: RULE }),
  );
  for await (const _ of stream) break;
  expect(script.lastRequest.raw).toContain("Never quote prices.");
  expect(guard.report("a")).toMatchObject({ model_calls: 1 });
  expect(spans.filterByName("chat")).toMatchObject([{ attributes: { "gen_ai.provider.name": "gcp.gemini" } }]);
  expect(spans.getOpenSpanNames()).toEqual([]);
});
