import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { GoogleGenAI } from "@google/genai";
import { guardBedrock } from "constraintguard/bedrock";
import { guardGoogleGenAI } from "constraintguard/google-genai";
import {
  createBedrockOptions,
  createConverseResponse,
  createGeminiOptions,
  createGeminiResponse,
} from "../../examples/support/cloud-replies.ts";
import type { Reply, WirePayload } from "../../examples/support/replies.ts";
import type { Guard } from "../../src/index.ts";
import { waitForLockstep } from "./lockstep.ts";
import { CALLS, createReplyGenerator, parameters, readFile, system, task } from "./workload.ts";

function createResponder(formatReply: (reply: Reply) => unknown) {
  const generateReply = createReplyGenerator();
  return async () => {
    await waitForLockstep();
    return formatReply(generateReply());
  };
}

export async function runGeminiLoop(guard?: Guard) {
  const bare = new GoogleGenAI(createGeminiOptions(createResponder(createGeminiResponse)));
  const tool = {
    tool: async () => ({ functionDeclarations: [{ name: "read_file", parametersJsonSchema: parameters }] }),
    callTool: async (calls: WirePayload[]) =>
      calls.map(({ name, args }) => ({ functionResponse: { name, response: { output: readFile(args) } } })),
  };
  await (guard ? guardGoogleGenAI(bare, guard) : bare).models.generateContent({
    model: "scripted",
    contents: task,
    config: { systemInstruction: system, tools: [tool], automaticFunctionCalling: { maximumRemoteCalls: CALLS } },
  });
}

export async function runBedrockLoop(guard?: Guard) {
  const bare = new BedrockRuntimeClient(createBedrockOptions(createResponder(createConverseResponse)));
  const client = guard ? guardBedrock(bare, guard) : bare;
  const toolConfig: WirePayload = { tools: [{ toolSpec: { name: "read_file", inputSchema: { json: parameters } } }] };
  const messages: WirePayload[] = [{ role: "user", content: [{ text: task }] }];
  for (;;) {
    const command = new ConverseCommand({ modelId: "scripted", system: [{ text: system }], messages, toolConfig });
    const message: WirePayload = (await client.send(command)).output?.message;
    const { toolUseId, name, input } = message.content.at(-1).toolUse ?? {};
    if (!toolUseId) return;
    const runTool = async () => readFile(input);
    const text = await (guard ? guard.runTool({ id: toolUseId, name, input }, runTool) : runTool());
    messages.push(message, { role: "user", content: [{ toolResult: { toolUseId, content: [{ text }] } }] });
  }
}
