/** Drivers for the Gemini and Bedrock APIs. Their stubs reject a request with an invalid order of roles. */
import { BedrockRuntimeClient, ConverseCommand, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import {
  createBedrockOptions,
  createConverseResponse,
  createGeminiOptions,
  createGeminiResponse,
} from "../../../examples/support/cloud-replies.ts";
import type { WirePayload } from "../../../examples/support/replies.ts";
import { guardBedrock } from "../../../instrumentation/bedrock/index.ts";
import { guardGoogleGenAI } from "../../../instrumentation/google-genai/index.ts";
import type { Tool, Turn } from "./drivers.ts";
import { extractText, freezeRecursively, type Request, type Script } from "./script.ts";

/** Merges adjacent messages of one role, as an application must for these APIs. */
function mergeAdjacentRoles(messages: WirePayload[], key: string) {
  const merged: WirePayload[] = [];
  for (const message of messages) {
    if (merged.at(-1)?.role === message.role) merged.at(-1)[key].push(...message[key]);
    else merged.push(message);
  }
  return merged;
}

/** Returns one entry for each turn, with the role of its first block. Throws if two adjacent turns have the same role. */
function normalizeTurns(system: unknown, turns: { role: string; blocks: Request["messages"] }[]) {
  for (const [index, { role, blocks }] of turns.entries()) {
    if (role === turns[index - 1]?.role) throw new Error("The roles must alternate.");
    if (blocks.some((block, blockIndex) => block.role === "tool" && blocks[blockIndex - 1]?.role === "user"))
      throw new Error("A tool result must precede any text.");
  }
  const entries = turns.flatMap(({ blocks }) =>
    blocks.length === 0 ? [] : { role: blocks[0].role, text: extractText(blocks) },
  );
  return [...(system ? [{ role: "system", text: extractText(system) }] : []), ...entries];
}

export const createGeminiResponder = (script: Script) => (body: string) => {
  const { contents, systemInstruction, cachedContent } = JSON.parse(body);
  try {
    if (cachedContent && systemInstruction) throw new Error("cachedContent excludes systemInstruction.");
    const turns = contents.map(({ role, parts }: WirePayload) => ({
      role,
      blocks: parts.map(({ text = "", functionResponse }: WirePayload) =>
        functionResponse
          ? { role: "tool", text: extractText(Object.values(functionResponse.response)) }
          : { role: role === "model" ? "assistant" : role, text },
      ),
    }));
    return createGeminiResponse(script.handleRequest(body, normalizeTurns(systemInstruction?.parts, turns)));
  } catch (error) {
    return { statusCode: 400, whole: { error: { message: String(error) } } };
  }
};

export const createBedrockResponder = (script: Script) => (body: string) => {
  const { messages, system } = JSON.parse(body);
  try {
    const turns = messages.map(({ role, content }: WirePayload) => ({
      role,
      blocks: content.map(({ text = "", toolResult }: WirePayload) =>
        toolResult ? { role: "tool", text: extractText(toolResult) } : { role, text },
      ),
    }));
    return createConverseResponse(script.handleRequest(body, normalizeTurns(system, turns)));
  } catch (error) {
    return { statusCode: 400, whole: { __type: "ValidationException", message: String(error) } };
  }
};

export const createCallableTool = ({ name, execute }: Pick<Tool, "name" | "execute">) => ({
  tool: async () => ({ functionDeclarations: [{ name }] }),
  callTool: (calls: WirePayload[]) =>
    Array.fromAsync(
      calls.filter((call) => call.name === name),
      async ({ args }) => ({ functionResponse: { name, response: { output: await execute(args) } } }),
    ),
});

export async function runGeminiTurn({ guard, script, system, history, tools, stream }: Turn) {
  const unguardedClient = new GoogleGenAI(createGeminiOptions(createGeminiResponder(script)));
  const { models } = guard ? guardGoogleGenAI(unguardedClient, guard) : unguardedClient;
  const contents = history.map((message, index) => {
    if (message.role === "call")
      return { role: "model", parts: [{ functionCall: { name: message.call.name, args: message.call.input } }] };
    if (message.role !== "result")
      return { role: message.role === "assistant" ? "model" : "user", parts: [{ text: message.text }] };
    const name = (history[index - 1] as WirePayload)?.call?.name ?? "Read";
    return { role: "user", parts: [{ functionResponse: { name, response: { output: message.text } } }] };
  });
  const params = {
    model: script.model ?? "scripted",
    contents: freezeRecursively(mergeAdjacentRoles(contents, "parts")),
    config: { systemInstruction: system, tools: tools.length > 0 ? tools.map(createCallableTool) : undefined },
  };
  await (stream ? Array.fromAsync(await models.generateContentStream(params)) : models.generateContent(params));
}

async function readStreamedToolUse(stream: WirePayload) {
  const events: WirePayload[] = await Array.fromAsync(stream);
  const toolUse = events.find((event) => event.contentBlockStart)?.contentBlockStart.start.toolUse;
  const input = events.map((event) => event.contentBlockDelta?.delta.toolUse?.input ?? "").join("");
  return toolUse && { ...toolUse, input: JSON.parse(input) };
}

export async function runBedrockTurn({ guard, script, system, history, tools, stream }: Turn) {
  const unguardedClient = new BedrockRuntimeClient(createBedrockOptions(createBedrockResponder(script)));
  const client = guard ? guardBedrock(unguardedClient, guard) : unguardedClient;
  const createResultMessage = (toolUseId: string, text: unknown) => ({
    role: "user",
    content: [{ toolResult: { toolUseId, content: [{ text }] } }],
  });
  const unmergedMessages = history.map((message) => {
    if (message.role === "result") return createResultMessage(message.id, message.text);
    if (message.role !== "call")
      return { role: message.role === "assistant" ? "assistant" : "user", content: [{ text: message.text }] };
    const { id, name, input } = message.call;
    return { role: "assistant", content: [{ toolUse: { toolUseId: id, name, input } }] };
  });
  const messages = mergeAdjacentRoles(unmergedMessages, "content");
  const toolSpecs = tools.map(({ name }) => ({ toolSpec: { name, inputSchema: { json: {} } } }));
  for (;;) {
    const input = freezeRecursively({
      modelId: script.model ?? "anthropic.scripted",
      system: system ? [{ text: system }] : undefined,
      messages: [...messages],
      toolConfig: tools.length > 0 ? { tools: toolSpecs } : undefined,
    });
    const toolUse = stream
      ? await readStreamedToolUse((await client.send(new ConverseStreamCommand(input))).stream)
      : (await client.send(new ConverseCommand(input))).output?.message?.content?.[0].toolUse;
    if (!toolUse) return;
    const call = { id: toolUse.toolUseId, name: toolUse.name, input: toolUse.input };
    const executeTool = () => tools.find(({ name }) => name === call.name)?.execute(call.input);
    const result = await (guard ? guard.runTool(call, executeTool) : executeTool());
    messages.push({ role: "assistant", content: [{ toolUse }] }, createResultMessage(call.id, result));
  }
}
