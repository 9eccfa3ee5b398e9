import Anthropic from "@anthropic-ai/sdk";
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage } from "@langchain/core/messages";
import * as agents from "@openai/agents";
import * as ai from "ai";
import { guardModel, guardTools } from "constraintguard/ai";
import { guardAnthropic } from "constraintguard/anthropic";
import { guardQuery } from "constraintguard/claude-agent-sdk";
import { guardMiddleware } from "constraintguard/langchain";
import { guardOpenAI } from "constraintguard/openai";
import { guardRunner } from "constraintguard/openai-agents";
import * as langchain from "langchain";
import OpenAI from "openai";
import { createAnthropicMessage, createOpenAIResponse, type WirePayload } from "../../examples/support/replies.ts";
import type { Guard } from "../../src/index.ts";
import { runBedrockLoop, runGeminiLoop } from "./cloud-loops.ts";
import { waitForLockstep } from "./lockstep.ts";
import {
  CALLS,
  createClientOptions,
  createReplyGenerator,
  parameters,
  readFile,
  schema,
  system,
  task,
} from "./workload.ts";

async function runResponsesLoop(guard?: Guard) {
  const bare = new OpenAI(createClientOptions(createOpenAIResponse));
  const openai = guard ? guardOpenAI(bare, guard) : bare;
  const tools: WirePayload = [{ type: "function", name: "read_file", parameters }];
  const input: WirePayload[] = [{ role: "user", content: task }];
  for (;;) {
    const { output } = await openai.responses.create({ model: "scripted", instructions: system, input, tools });
    const item = output[output.length - 1];
    if (item.type !== "function_call") return;
    const call = { id: item.call_id, name: item.name, input: JSON.parse(item.arguments) };
    const runTool = async () => readFile(call.input);
    input.push(...output, {
      type: "function_call_output",
      call_id: call.id,
      output: await (guard ? guard.runTool(call, runTool) : runTool()),
    });
  }
}

async function runAnthropicLoop(guard?: Guard) {
  const bare = new Anthropic(createClientOptions(createAnthropicMessage));
  const tool: WirePayload = {
    name: "read_file",
    input_schema: parameters,
    parse: (input: unknown) => input,
    run: readFile,
  };
  const messages = [{ role: "user" as const, content: task }];
  const { beta } = guard ? guardAnthropic(bare, guard) : bare;
  await beta.messages.toolRunner({
    model: "scripted",
    max_tokens: 100,
    system,
    messages,
    tools: [tool],
    thread: false,
  });
}

async function runAiSdkLoop(guard?: Guard) {
  const next = createReplyGenerator();
  const model: WirePayload = {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    supportedUrls: {},
    async doGenerate() {
      await waitForLockstep();
      const { text, call } = next();
      const part = call && {
        type: "tool-call",
        toolCallId: call.id,
        toolName: call.name,
        input: JSON.stringify(call.input),
      };
      const usage = { inputTokens: { total: 100 }, outputTokens: { total: 20 } };
      return {
        content: [text && { type: "text", text }, part].filter(Boolean),
        finishReason: { unified: call ? "tool-calls" : "stop" },
        usage,
        warnings: [],
      };
    },
  };
  const tools = { read_file: ai.tool({ inputSchema: schema, execute: readFile }) };
  const parts = guard ? { model: guardModel(model, guard), tools: guardTools(tools, guard) } : { model, tools };
  await ai.generateText({ ...parts, instructions: system, prompt: task, stopWhen: ai.isStepCount(CALLS) });
}

class ScriptedChatModel extends BaseChatModel {
  readonly #next = createReplyGenerator();

  _llmType() {
    return "scripted";
  }

  override bindTools() {
    return this;
  }

  async _generate() {
    await waitForLockstep();
    const { text = "", call } = this.#next();
    const reply = new AIMessage({ content: text, tool_calls: call && [{ ...call, args: call.input }] });
    return { generations: [{ text, message: reply }] };
  }
}

async function runLangChainLoop(guard?: Guard) {
  const agent = langchain.createAgent({
    model: new ScriptedChatModel({}),
    systemPrompt: system,
    tools: [langchain.tool(readFile, { name: "read_file", schema })],
    middleware: guard ? [guardMiddleware(guard)] : [],
  });
  await agent.invoke({ messages: [{ role: "user", content: task }] }, { recursionLimit: 3 * CALLS });
}

agents.setTracingDisabled(true);

async function runOpenAIAgentsLoop(guard?: Guard) {
  const model = new agents.OpenAIResponsesModel(
    new OpenAI(createClientOptions(createOpenAIResponse)) as WirePayload,
    "scripted",
  );
  const tools = [agents.tool({ name: "read_file", description: "Reads.", parameters: schema, execute: readFile })];
  const runner = new agents.Runner({ tracingDisabled: true });
  const agent = new agents.Agent({ name: "worker", instructions: system, model, tools });
  await (guard ? guardRunner(runner, guard) : runner).run(agent, task, { maxTurns: CALLS });
}

/** Replaces the SDK's `query`, so that the timing excludes the Claude Code subprocess and its pipe. */
async function* replayQuery({ options }: WirePayload) {
  const next = createReplyGenerator();
  const callHook = (hook_event_name: string, fields: object) =>
    options.hooks?.[hook_event_name]
      .at(-1)
      .hooks[0]({ hook_event_name, session_id: "bench", cwd: process.cwd(), ...fields });
  await callHook("UserPromptSubmit", { prompt: task });
  for (;;) {
    await waitForLockstep();
    const reply = next();
    for (const event of createAnthropicMessage(reply).events)
      yield { type: "stream_event", event, parent_tool_use_id: null };
    if (!reply.call) break;
    const call = { tool_use_id: reply.call.id, tool_name: "Read", tool_input: { file_path: reply.call.input.path } };
    await callHook("PreToolUse", call);
    await callHook("PostToolBatch", { tool_calls: [{ ...call, tool_response: readFile(reply.call.input) }] });
  }
  yield { type: "result", subtype: "success" };
}

async function runClaudeAgentLoop(guard?: Guard) {
  const query: WirePayload = guard ? guardQuery(replayQuery as WirePayload, guard) : replayQuery;
  for await (const _ of query({ prompt: task, options: { systemPrompt: system } }));
}

export const otherLoops = {
  "OpenAI Responses": runResponsesLoop,
  "Anthropic tool runner": runAnthropicLoop,
  "AI SDK": runAiSdkLoop,
  LangChain: runLangChainLoop,
  "OpenAI Agents": runOpenAIAgentsLoop,
  "Google Gen AI": runGeminiLoop,
  "Bedrock Converse": runBedrockLoop,
  "Claude Agent SDK (hooks replayed)": runClaudeAgentLoop,
};
