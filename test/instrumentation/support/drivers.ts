/** Each driver runs one turn through the tool loop of the real SDK package, with a scripted model. */
import { betaZodTool } from "@anthropic-ai/sdk/helpers/beta/zod";
import { AIMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import * as agents from "@openai/agents";
import { assistantMessage, functionCall, modelResponder, ScriptedModel } from "@openai/agents/testing";
import * as ai from "ai";
import { MockLanguageModelV4 } from "ai/test";
import * as langchain from "langchain";
import { zodFunction } from "openai/helpers/zod";
import { z } from "zod";
import { guardModel, guardTools } from "../../../instrumentation/ai/index.ts";
import { guardAnthropic } from "../../../instrumentation/anthropic/index.ts";
import { guardMiddleware } from "../../../instrumentation/langchain/index.ts";
import { guardOpenAI } from "../../../instrumentation/openai/index.ts";
import { guardRunner } from "../../../instrumentation/openai-agents/index.ts";
import type { Guard } from "../../../src/index.ts";
import { runBedrockTurn, runGeminiTurn } from "./cloud-drivers.ts";
import { extractText, freezeRecursively, type Message, type Reply, type Script } from "./script.ts";
import {
  createAnthropicClient,
  createChatCompletion,
  createOpenAIClient,
  createScriptedFetch,
  DEFAULT_TOKENS,
  type WirePayload,
} from "./transports.ts";

agents.setTracingDisabled(true);

export interface Tool {
  name: string;
  schema: z.ZodObject;
  execute(input: WirePayload): string | Promise<string>;
}

export interface Turn {
  guard: Guard | undefined;
  script: Script;
  system: string | undefined;
  history: Message[];
  tools: Tool[];
  stream: boolean;
}

async function drainStream(stream: AsyncIterable<unknown>) {
  for await (const _ of stream);
}

function createChatMessages({ system, history }: Turn): WirePayload[] {
  const messages = history.map((message) => {
    if (message.role === "result") return { role: "tool", tool_call_id: message.id, content: message.text };
    if (message.role === "call") return createChatCompletion({ id: "", call: message.call }).whole.choices[0].message;
    return { role: message.role, content: message.text };
  });
  return [...(system ? [{ role: "system", content: system }] : []), ...messages];
}

async function runCustomLoopTurn(turn: Turn) {
  const { guard, script, tools } = turn;
  const messages = createChatMessages(turn);
  for (;;) {
    const request = { messages: freezeRecursively([...messages]), tools, model: script.model ?? "scripted" };
    const call = guard?.beforeModel(request);
    const sentMessages = call?.messages ?? request.messages;
    let reply: Reply;
    try {
      reply = script.handleRequest(
        JSON.stringify(sentMessages),
        sentMessages.map((entry) => ({ role: entry.role, text: extractText(entry) })),
      );
    } catch (error) {
      call?.fail(error);
      throw error;
    }
    const { message } = createChatCompletion(reply).whole.choices[0];
    const { input: inputTokens, cached } = reply.tokens ?? DEFAULT_TOKENS;
    const usage = { input: inputTokens - cached, cache_read: cached, cache_write: 0, output: 20 };
    call?.end({ text: reply.text, toolCalls: reply.call ? [reply.call] : [], usage, message });
    if (!reply.call) return;
    const { id, name, input } = reply.call;
    const executeTool = () => tools.find((tool) => tool.name === name)?.execute(input);
    messages.push(message, {
      role: "tool",
      tool_call_id: id,
      content: await (guard ? guard.runTool(reply.call, executeTool) : executeTool()),
    });
  }
}

async function runChatCompletionsTurn(turn: Turn) {
  const { guard, script, tools, stream } = turn;
  const unguardedClient = createOpenAIClient(createScriptedFetch(script));
  const { completions } = (guard ? guardOpenAI(unguardedClient, guard) : unguardedClient).chat;
  const body: WirePayload = {
    model: script.model ?? "scripted",
    messages: freezeRecursively(createChatMessages(turn)),
    stream,
  };
  if (tools.length === 0) {
    const result: WirePayload = await completions.create(body);
    return stream ? drainStream(result) : undefined;
  }
  const functions = tools.map(({ name, schema, execute }) =>
    zodFunction({ name, parameters: schema, function: execute }),
  );
  await completions.runTools({ ...body, tools: functions }).done();
}

async function runResponsesTurn({ guard, script, system, history, tools, stream }: Turn) {
  const unguardedClient = createOpenAIClient(createScriptedFetch(script));
  const { responses } = guard ? guardOpenAI(unguardedClient, guard) : unguardedClient;
  const input: WirePayload[] = history.map((message) => {
    if (message.role === "result") return { type: "function_call_output", call_id: message.id, output: message.text };
    if (message.role !== "call") return { role: message.role, content: message.text };
    const { id, name, input } = message.call;
    return { type: "function_call", call_id: id, name, arguments: JSON.stringify(input) };
  });
  const toolDefinitions = tools.map(({ name, schema }) => ({
    type: "function",
    name,
    parameters: z.toJSONSchema(schema),
  }));
  for (;;) {
    const body: WirePayload = freezeRecursively({
      model: script.model ?? "scripted",
      instructions: system,
      input: [...input],
      tools: toolDefinitions,
    });
    const { output } = await (stream ? responses.stream(body).finalResponse() : responses.create(body));
    const [item] = output;
    if (item.type !== "function_call") return;
    const executeTool = () => tools.find(({ name }) => name === item.name)?.execute(JSON.parse(item.arguments));
    const result = await (guard
      ? guard.runTool({ id: item.call_id, name: item.name, input: item.arguments }, executeTool)
      : executeTool());
    input.push(item, { type: "function_call_output", call_id: item.call_id, output: result });
  }
}

async function runAnthropicTurn({ guard, script, system, history, tools, stream }: Turn) {
  const unguardedClient = createAnthropicClient(createScriptedFetch(script), { openTelemetry: false });
  const client = guard ? guardAnthropic(unguardedClient, guard) : unguardedClient;
  const messages = history.map((message) => {
    if (message.role === "call") return { role: "assistant", content: [{ type: "tool_use", ...message.call }] };
    if (message.role !== "result") return { role: message.role, content: message.text };
    return { role: "user", content: [{ type: "tool_result", tool_use_id: message.id, content: message.text }] };
  });
  const body: WirePayload = {
    model: script.model ?? "scripted",
    max_tokens: 100,
    system,
    messages: freezeRecursively(messages),
    stream,
  };
  if (tools.length === 0) return stream ? client.messages.stream(body).done() : client.messages.create(body);
  const runnable = tools.map(({ name, schema, execute }) =>
    betaZodTool({ name, description: name, inputSchema: schema, run: execute }),
  );
  await client.beta.messages.toolRunner({ ...body, tools: runnable, thread: false });
}

export function createAiModel(script: Script) {
  const generateReply = ({ prompt, tools }: WirePayload) => {
    const normalizedMessages = prompt.map((entry: WirePayload) => ({ role: entry.role, text: extractText(entry) }));
    const {
      text = "",
      call,
      tokens = DEFAULT_TOKENS,
    } = script.handleRequest(JSON.stringify({ prompt, tools }), normalizedMessages);
    const part = call && {
      type: "tool-call",
      toolCallId: call.id,
      toolName: call.name,
      input: JSON.stringify(call.input),
    };
    const finishFields = {
      finishReason: { unified: call ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: tokens.input, noCache: tokens.input - tokens.cached, cacheRead: tokens.cached },
        outputTokens: { total: 20 },
      },
    };
    return { text, part, finishFields };
  };
  return new MockLanguageModelV4({
    modelId: script.model ?? "scripted",
    async doGenerate(options): Promise<WirePayload> {
      const { text, part, finishFields } = generateReply(options);
      return { content: [part ?? { type: "text", text }], ...finishFields, warnings: [] };
    },
    async doStream(options): Promise<WirePayload> {
      const { text, part, finishFields } = generateReply(options);
      const textParts = [
        { type: "text-start", id: "t" },
        { type: "text-delta", id: "t", delta: text },
        { type: "text-end", id: "t" },
      ];
      return { stream: ReadableStream.from([...(part ? [part] : textParts), { type: "finish", ...finishFields }]) };
    },
  });
}

async function runAiSdkTurn({ guard, script, system, history, tools, stream }: Turn) {
  const messages = history.map((message) => {
    if (message.role === "call") {
      const { id, name, input } = message.call;
      return { role: "assistant", content: [{ type: "tool-call", toolCallId: id, toolName: name, input }] };
    }
    if (message.role !== "result") return { role: message.role, content: message.text };
    const output = { type: "text", value: message.text };
    return { role: "tool", content: [{ type: "tool-result", toolCallId: message.id, toolName: "Read", output }] };
  });
  const toolSet = Object.fromEntries(
    tools.map(({ name, schema, execute }) => [name, ai.tool({ inputSchema: schema, execute })]),
  );
  const settings = {
    model: guard ? guardModel(createAiModel(script), guard) : createAiModel(script),
    tools: guard ? guardTools(toolSet, guard) : toolSet,
    instructions: system,
    messages: freezeRecursively(messages) as WirePayload,
    stopWhen: ai.isStepCount(50),
    maxRetries: 0,
  };
  if (!stream) return ai.generateText(settings);
  for await (const part of ai.streamText({ ...settings, onError() {} }).stream)
    if (part.type === "error") throw part.error;
}

export function createLangChainModel(script: Script) {
  const model = fakeModel();
  const generateReply = (messages: WirePayload[]) => {
    const normalizedMessages = messages.map(({ type, text }) => ({
      role: { human: "user", ai: "assistant" }[type as "ai"] ?? type,
      text,
    }));
    const {
      text = "",
      call,
      tokens = DEFAULT_TOKENS,
    } = script.handleRequest(JSON.stringify(normalizedMessages), normalizedMessages);
    const usage_metadata = {
      input_tokens: tokens.input,
      output_tokens: 20,
      total_tokens: tokens.input + 20,
      input_token_details: { cache_read: tokens.cached },
    };
    return new AIMessage({
      content: text,
      tool_calls: call && [{ id: call.id, name: call.name, args: call.input }],
      usage_metadata,
    });
  };
  for (let count = 0; count < 60; count++) model.respond(generateReply);
  return Object.assign(model, { model: script.model });
}

async function runLangChainTurn({ guard, script, system, history, tools, stream }: Turn) {
  const messages = history.map((message) => {
    if (message.role === "result") return new ToolMessage({ tool_call_id: message.id, content: message.text });
    if (message.role === "call")
      return new AIMessage({ content: "", tool_calls: [{ ...message.call, args: message.call.input }] });
    return new { user: HumanMessage, assistant: AIMessage, system: SystemMessage }[message.role](message.text);
  });
  const agent = langchain.createAgent({
    model: createLangChainModel(script),
    systemPrompt: system,
    tools: tools.map(({ name, schema, execute }) => langchain.tool(execute, { name, schema })),
    middleware: guard ? [guardMiddleware(guard)] : [],
  });
  await (stream
    ? drainStream(await agent.stream({ messages }, { streamMode: "messages" }))
    : agent.invoke({ messages }));
}

export function createAgentsModel(script: Script) {
  const responder = modelResponder(({ request: { input, systemInstructions } }) => {
    const items = [
      ...(systemInstructions ? [{ role: "system", content: systemInstructions }] : []),
      ...(input as WirePayload[]),
    ];
    const normalizedMessages = items.map((item) => ({
      role: item.role ?? ("output" in item ? "tool" : "assistant"),
      text: extractText(item),
    }));
    const {
      id,
      text = "",
      call,
      tokens = DEFAULT_TOKENS,
    } = script.handleRequest(JSON.stringify(items), normalizedMessages);
    return {
      responseId: id,
      output: [call ? functionCall(call.name, call.input, { callId: call.id }) : assistantMessage(text)],
      usage: new agents.Usage({
        inputTokens: tokens.input,
        outputTokens: 20,
        totalTokens: tokens.input + 20,
        inputTokensDetails: { cached_tokens: tokens.cached },
      }),
    };
  });
  return Object.assign(new ScriptedModel(Array.from({ length: 60 }, () => responder)), { _model: script.model });
}

async function runAgentsTurn({ guard, script, system, history, tools, stream }: Turn) {
  const input: WirePayload[] = history.map((message) => {
    if (message.role === "call")
      return functionCall(message.call.name, message.call.input, { callId: message.call.id });
    if (message.role === "assistant") return assistantMessage(message.text);
    if (message.role !== "result") return { role: message.role, content: message.text };
    return {
      type: "function_call_result",
      name: "Read",
      callId: message.id,
      status: "completed",
      output: { type: "text", text: message.text },
    };
  });
  const agent = new agents.Agent({
    name: "worker",
    instructions: system,
    model: createAgentsModel(script),
    tools: tools.map(({ name, schema, execute }) =>
      agents.tool({ name, description: name, parameters: schema, execute }),
    ),
  });
  const unguardedRunner = new agents.Runner({ tracingDisabled: true });
  const runner = guard ? guardRunner(unguardedRunner, guard) : unguardedRunner;
  await (stream
    ? drainStream(await runner.run(agent, input, { stream, maxTurns: 50 }))
    : runner.run(agent, input, { maxTurns: 50 }));
}

export const drivers: Record<string, (turn: Turn) => Promise<unknown>> = {
  "a hand-written loop": runCustomLoopTurn,
  "OpenAI Chat Completions": runChatCompletionsTurn,
  "OpenAI Responses": runResponsesTurn,
  Anthropic: runAnthropicTurn,
  "AI SDK": runAiSdkTurn,
  LangChain: runLangChainTurn,
  "OpenAI Agents": runAgentsTurn,
  "Google Gen AI": runGeminiTurn,
  Bedrock: runBedrockTurn,
};
