import { existsSync } from "node:fs";
import { join } from "node:path";
import { AIMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { Command, interrupt, MemorySaver, MessagesAnnotation, StateGraph } from "@langchain/langgraph";
import { ToolNode, toolsCondition } from "@langchain/langgraph/prebuilt";
import * as agents from "@openai/agents";
import { assistantMessage, ScriptedModel } from "@openai/agents/testing";
import * as ai from "ai";
import * as langchain from "langchain";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import * as forAi from "../../instrumentation/ai/index.ts";
import * as forLangChain from "../../instrumentation/langchain/index.ts";
import { guardRunner, includeAgent } from "../../instrumentation/openai-agents/index.ts";
import { createGuard } from "../../src/index.ts";
import { ClaudeChat, countOccurrences, createProjectDirectory, createRecordingGuard } from "./support/chats.ts";
import { createAgentsModel, createAiModel, createLangChainModel } from "./support/drivers.ts";
import { Script, type Step } from "./support/script.ts";
import { recordSpans } from "./support/spans.ts";
import type { WirePayload } from "./support/transports.ts";

const RULE = "Never push to main.";
const TASK = `Fix the parser. ${RULE}`;
const spans = recordSpans();
const schema = z.object({ page: z.number() });
const denyLookOptions = {
  constraints: [{ text: "Leave the pages shut.", check: { tool: "look", action: "deny" as const } }],
};

function createScript(...steps: Step[]) {
  const script = new Script();
  script.steps.push(...steps);
  return script;
}
const createPageReadScript = (count: number) =>
  createScript(...Array.from({ length: count }, (_, page) => ({ tool: "look", input: { page } })));
const countRulePerRequest = (script: Script) => script.requests.map(({ raw }) => countOccurrences(raw, RULE));

describe("LangChain", () => {
  const createPageReadTool = (executeTool: () => unknown = () => "Seen.") =>
    langchain.tool(executeTool, { name: "look", schema });
  const input = { messages: [{ role: "user", content: TASK }] };

  test("with the real summarization middleware and no guard.run, the rule is in every request of 11 compactions", async () => {
    const summarizer = fakeModel();
    for (let count = 0; count < 20; count++)
      summarizer.respond(new AIMessage("Pages were read. Do not read them again."));
    const script = createPageReadScript(24);
    const { guard, getFindings } = createRecordingGuard();
    const summarization = langchain.summarizationMiddleware({
      model: summarizer,
      trigger: { messages: 7 },
      keep: { messages: 2 },
    });
    const agent = langchain.createAgent({
      model: createLangChainModel(script),
      tools: [createPageReadTool()],
      middleware: [summarization, forLangChain.guardMiddleware(guard)],
    });
    await agent.invoke(input, { recursionLimit: 200 });
    expect(countRulePerRequest(script)).toEqual(Array(25).fill(1));
    expect(getFindings("dropped").map(({ rule }) => rule.text)).toEqual(Array(11).fill(RULE));
    expect(getFindings("turn")).toHaveLength(1);
  });

  test("a tool's error is still passed to the model and to a retry middleware", async () => {
    const executeTool = vi.fn(() => Promise.reject(new Error("No such page.")));
    const getLastRequest = async (middleware: WirePayload[]) => {
      const script = createPageReadScript(1);
      await langchain
        .createAgent({ model: createLangChainModel(script), tools: [createPageReadTool(executeTool)], middleware })
        .invoke(input);
      return script.lastRequest.raw;
    };
    const guardMiddleware = forLangChain.guardMiddleware(createGuard());
    expect(await getLastRequest([guardMiddleware])).toBe(await getLastRequest([]));
    executeTool.mockClear();
    await getLastRequest([langchain.toolRetryMiddleware({ maxRetries: 2, initialDelayMs: 0 }), guardMiddleware]);
    expect(executeTool).toHaveBeenCalledTimes(3);
  });

  test("thread_id identifies the conversation, and an interrupt pauses and resumes", async () => {
    const script = createPageReadScript(1);
    const guard = createGuard();
    const middleware = [forLangChain.guardMiddleware(guard)];
    const agent = langchain.createAgent({
      model: createLangChainModel(script),
      tools: [createPageReadTool(() => interrupt("Sure?"))],
      middleware,
      checkpointer: new MemorySaver(),
    });
    const config = { configurable: { thread_id: "thread" } };
    expect((await agent.invoke(input, config)).__interrupt__).toHaveLength(1);
    await agent.invoke(new Command({ resume: "Yes." }), config);
    expect(script.lastRequest.raw).toContain("Yes.");
    expect(guard.report("thread")).toMatchObject({ operator_turns: 1, constraints: [{ text: RULE }] });
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a graph with custom nodes receives pins, and its ToolNode denies forbidden calls", async () => {
    const script = createPageReadScript(3);
    const guard = createGuard(denyLookOptions);
    const executeTool = vi.fn();
    const model = forLangChain.guardModel(createLangChainModel(script), guard);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("agent", async ({ messages }) => ({ messages: [await model.invoke(messages.slice(-2))] }))
      .addNode("tools", new ToolNode(forLangChain.guardTools([createPageReadTool(executeTool)], guard)))
      .addEdge("__start__", "agent")
      .addConditionalEdges("agent", toolsCondition)
      .addEdge("tools", "agent");
    await graph.compile().invoke(input, { configurable: { thread_id: "graph" } });
    expect(countRulePerRequest(script)).toEqual([1, 1, 1, 1]);
    expect(script.lastRequest.raw).toContain("ConstraintGuard blocked");
    expect(executeTool).not.toHaveBeenCalled();
  });
});

describe("AI SDK", () => {
  const createCallOptions = (
    script: Script,
    guard: ReturnType<typeof createGuard>,
    execute: WirePayload = () => "Seen.",
  ) => ({
    model: forAi.guardModel(createAiModel(script), guard),
    tools: forAi.guardTools({ look: ai.tool({ inputSchema: schema, execute }) }, guard),
    prompt: TASK,
    stopWhen: ai.isStepCount(20),
  });

  test("a summary made in prepareStep by another model is reported as a compaction and declares no rules", async () => {
    const script = createPageReadScript(4);
    const { guard, getFindings } = createRecordingGuard();
    const summarizeOldMessages = ({ messages }: WirePayload) =>
      messages.length < 5
        ? undefined
        : {
            messages: [
              ai.createSummaryMessage(`Pages up to ${script.requests.length} were read. Never read them again.`),
              ...messages.slice(-2),
            ],
          };
    await guard.run({ conversationId: "chat" }, () =>
      ai.generateText({ ...createCallOptions(script, guard), prepareStep: summarizeOldMessages }),
    );
    expect(countRulePerRequest(script)).toEqual([1, 1, 1, 1, 1]);
    expect(getFindings("compaction").map(({ trigger }) => trigger)).toEqual(["auto", "auto", "auto"]);
    expect(guard.report("chat")?.constraints).toHaveLength(1);
  });

  test("a stream that is read after guard.run has returned is still one turn of its conversation", async () => {
    const script = createPageReadScript(3);
    const { guard, getFindings } = createRecordingGuard();
    const keepLastMessages = ({ messages }: WirePayload) => ({ messages: messages.slice(-2) });
    const result = await guard.run({ conversationId: "chat" }, () =>
      ai.streamText({ ...createCallOptions(script, guard), prepareStep: keepLastMessages }),
    );
    await result.consumeStream();
    expect(countRulePerRequest(script)).toEqual([1, 1, 1, 1]);
    expect(getFindings("turn")).toHaveLength(1);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a tool still streams its preliminary results", async () => {
    async function* streamResults() {
      yield "Looking.";
      yield "Seen.";
    }
    const guard = createGuard();
    const outputs = await guard.run({}, async () => {
      const toolOutputs = [];
      for await (const part of ai.streamText(createCallOptions(createPageReadScript(1), guard, streamResults)).stream)
        if (part.type === "tool-result") toolOutputs.push(part.output);
      return toolOutputs;
    });
    expect(outputs).toEqual(["Looking.", "Seen.", "Seen."]);
    expect(spans.getOpenSpanNames()).toEqual([]);
  });

  test("a subagent in a tool receives the rules, declares none and causes no compaction", async () => {
    const { guard, getFindings } = createRecordingGuard();
    const subagentScript = createPageReadScript(1);
    const runSubagent = async () =>
      (await ai.generateText({ ...createCallOptions(subagentScript, guard), prompt: "Check it. Never use tabs." }))
        .text;
    await guard.run({ conversationId: "chat" }, () =>
      ai.generateText(createCallOptions(createPageReadScript(1), guard, runSubagent)),
    );
    expect(countRulePerRequest(subagentScript)).toEqual([1, 1]);
    expect(getFindings("compaction")).toEqual([]);
    expect(guard.report("chat")).toMatchObject({ operator_turns: 1, tool_calls: 2, constraints: [{ text: RULE }] });
  });
});

describe("OpenAI Agents", () => {
  const createPageReadTool = (execute: () => string) =>
    agents.tool({ name: "look", description: "Looks.", parameters: schema, execute });
  const createGuardedRunner = (guard: ReturnType<typeof createGuard>, config = {}) =>
    guardRunner(new agents.Runner({ tracingDisabled: true, ...config }), guard);

  test("a handoff that filters the history loses no rule, and the next agent's tools are guarded", async () => {
    const executeTool = vi.fn(() => "Seen.");
    const script = createPageReadScript(1);
    const expert = new agents.Agent({
      name: "expert",
      instructions: "You are the expert.",
      model: "big",
      tools: [createPageReadTool(executeTool)],
    });
    const clearInputHistory = (data: WirePayload) => ({ ...data, inputHistory: [] });
    const model = createAgentsModel(createScript({ tool: "transfer_to_expert", input: {} }));
    const triage = new agents.Agent({
      name: "triage",
      instructions: "You route.",
      model,
      handoffs: [agents.handoff(expert, { inputFilter: clearInputHistory })],
    });
    script.requests.push({ raw: RULE, messages: [] });
    const expertModel = createAgentsModel(script);
    const result = await createGuardedRunner(createGuard(denyLookOptions), {
      modelProvider: { getModel: () => expertModel },
    }).run(triage, TASK);
    expect(result.lastAgent).toBe(expert);
    expect(countRulePerRequest(script).slice(1)).toEqual([1, 1]);
    expect(executeTool).not.toHaveBeenCalled();
    expect(spans.filterByName("chat big")).toHaveLength(2);
  });

  test("an agent used as a tool is guarded after includeAgent, but not under an unguarded runner", async () => {
    const executeTool = vi.fn(() => "Seen.");
    const subagentScript = createScript(
      { tool: "look", input: { page: 1 } },
      { text: "Shut." },
      { tool: "look", input: { page: 2 } },
    );
    const helper = new agents.Agent({
      name: "helper",
      model: createAgentsModel(subagentScript),
      tools: [createPageReadTool(executeTool)],
    });
    const tools = [includeAgent(helper).asTool({ toolName: "ask", toolDescription: "Asks." })];
    await createGuardedRunner(createGuard(denyLookOptions)).run(
      new agents.Agent({
        name: "lead",
        model: createAgentsModel(createScript({ tool: "ask", input: { input: "Look." } })),
        tools,
      }),
      TASK,
    );
    expect(executeTool).not.toHaveBeenCalled();
    await new agents.Runner({ tracingDisabled: true }).run(helper, "Look.");
    expect(executeTool).toHaveBeenCalledOnce();
    expect(countRulePerRequest(subagentScript)).toEqual([1, 1, 0, 0]);
  });

  test("the shell and patch tools cannot write a protected file", async () => {
    const runShell = vi.fn(async () => ({ output: [] }));
    const editFile = vi.fn(async () => {});
    const model = new ScriptedModel([
      [{ type: "shell_call", callId: "one", action: { commands: ["ls", "rm .env"] } }],
      [
        {
          type: "apply_patch_call",
          callId: "two",
          status: "completed",
          operation: { type: "update_file", path: ".env", diff: "" },
        },
      ],
      [
        {
          type: "apply_patch_call",
          callId: "three",
          status: "completed",
          operation: { type: "create_file", path: "a.ts", diff: "" },
        },
      ],
      [assistantMessage("Done.")],
    ]);
    const tools = [
      agents.shellTool({ shell: { run: runShell } }),
      agents.applyPatchTool({ editor: { createFile: editFile, updateFile: editFile, deleteFile: editFile } }),
    ];
    const { guard, getFindings } = createRecordingGuard({
      root: createProjectDirectory({ ".env": "" }),
      scope: { protectedPaths: [".env"] },
    });
    await createGuardedRunner(guard).run(new agents.Agent({ name: "worker", model, tools }), "Go.");
    expect([runShell.mock.calls.length, editFile.mock.calls.length]).toEqual([0, 1]);
    expect(getFindings("tool").map(({ outcome }) => outcome)).toEqual(["blocked", "blocked", "ok"]);
  });
});

describe("Claude Agent SDK", { tags: ["integration"] }, () => {
  const createBashCall = (command: string, full = false) => ({ tool: "Bash", input: { command }, full });

  test("a rule is in the next request after each automatic compaction, and the application's hooks and messages are unchanged", async () => {
    const runScenario = async (guard?: ReturnType<typeof createGuard>) => {
      const preToolHook = vi.fn(async () => ({}));
      const chat = new ClaudeChat({ guard }, { hooks: { PreToolUse: [{ hooks: [preToolHook] }] } });
      await chat.sendPrompt(
        TASK,
        createBashCall("echo 1"),
        createBashCall("echo 2", true),
        createBashCall("echo 3"),
        createBashCall("echo 4"),
        createBashCall("echo 5"),
        createBashCall("echo 6", true),
      );
      const kinds = chat.messages.map(({ type, subtype }: WirePayload) => `${type} ${subtype}`);
      return {
        copies: chat.contexts.map((context) => countOccurrences(context, RULE)),
        kinds,
        hookCallCount: preToolHook.mock.calls.length,
      };
    };
    const { guard, getFindings } = createRecordingGuard();
    const [unguarded, guarded] = await Promise.all([runScenario(), runScenario(guard)]);
    expect(unguarded.copies.at(-1)).toBe(0);
    expect(guarded).toEqual({ ...unguarded, copies: Array(7).fill(1) });
    expect(getFindings("dropped")).toMatchObject([{ repinned: true }, { repinned: true }]);
  });

  test("history is in the next request after a compaction, and the summarizer is instructed", async () => {
    const history = "Our tickets live on the Greenhouse board.";
    const { guard, getFindings } = createRecordingGuard();
    const chat = new ClaudeChat({ guard });
    await chat.sendPrompt(history);
    await chat.sendPrompt("Go on.", createBashCall("echo 1"), createBashCall("echo 2", true), createBashCall("echo 3"));
    expect(chat.contexts.at(-1)).toContain(`- turn 1: ${history}`);
    expect(getFindings("compaction")).toMatchObject([{ history: { count: 1 } }]);
    expect(chat.summaryRequests[0]).toContain("Carry forward those");
  });

  test("a new session of a conversation gets a rule together with the message that changes it", async () => {
    const chat = new ClaudeChat({ guard: createGuard() }, { resume: undefined });
    for (const prompt of ["Always reply in Spanish.", "English please.", "Go on."]) await chat.sendPrompt(prompt);
    expect(chat.contexts.at(-1)).not.toMatch(/Spanish(?!.*English please)/);
    expect(chat.contexts.at(-1)).toContain("ConstraintGuard pin");
  });

  test("a new process reads the rules of a resumed session from its transcript", async () => {
    const chat = new ClaudeChat({ guard: createGuard(), id: null });
    await chat.sendPrompt(TASK);
    chat.options.guard = createGuard();
    await chat.summarizeHistory();
    await chat.sendPrompt("Go on.");
    expect(countOccurrences(chat.contexts.at(-1) as string, RULE)).toBe(1);
  });

  test("a fork at an earlier message has only the rules up to that message", async () => {
    const resumeOptions = {};
    const chat = new ClaudeChat({ guard: createGuard(), id: null }, resumeOptions);
    await chat.sendPrompt(TASK);
    const { uuid } = chat.messages.findLast(({ type }) => type === "assistant");
    await chat.sendPrompt("Never use tabs.");
    Object.assign(resumeOptions, { forkSession: true, resumeSessionAt: uuid });
    await chat.sendPrompt("Go on.", createBashCall("echo 1"), createBashCall("echo 2", true), createBashCall("echo 3"));
    expect(chat.contexts.at(-1)).toContain(`(rule): ${RULE}`);
    expect(chat.contexts.at(-1)).not.toContain("Never use tabs.");
  });

  const createContractRules = () =>
    Array.from({ length: 300 }, (_, index) => `Never discuss the terms of supplier contract ${index}.`);

  test("a subagent receives a policy that exceeds the pin's size limit", async () => {
    const constraints = createContractRules();
    const chat = new ClaudeChat({ guard: createGuard({ constraints }) });
    const task = { description: "Help", prompt: "Look.", subagent_type: "general-purpose", run_in_background: false };
    await chat.sendPrompt(TASK, { tool: "Agent", input: task });
    expect(chat.contexts.map((context) => constraints.filter((text) => !context.includes(text)).length)).toEqual([
      0, 0, 0,
    ]);
  });

  test("a query with the agent option receives a policy that exceeds the pin's size limit", async () => {
    const constraints = createContractRules();
    const options = { agent: "helper", agents: { helper: { description: "Helps.", prompt: "You help." } } };
    const chat = new ClaudeChat({ guard: createGuard({ constraints }) }, options);
    await chat.sendPrompt(TASK);
    await chat.summarizeHistory();
    await chat.sendPrompt("Go on.");
    expect(chat.contexts.map((context) => constraints.filter((text) => !context.includes(text)).length)).toEqual([
      0, 0,
    ]);
  });

  test("a subagent receives the rules and its writes are checked", async () => {
    const root = createProjectDirectory();
    const chat = new ClaudeChat({ guard: createGuard({ root, scope: { protectedPaths: ["lib/**"] } }), root });
    const task = {
      description: "Help",
      prompt: "Add the file.",
      subagent_type: "general-purpose",
      run_in_background: false,
    };
    await chat.sendPrompt(
      TASK,
      { tool: "Agent", input: task },
      { tool: "Write", input: { file_path: join(root, "lib/a.ts"), content: "x" } },
    );
    expect(chat.contexts.map((context) => countOccurrences(context, RULE))).toEqual([1, 1, 1, 1]);
    expect(chat.contexts[2]).toContain("ConstraintGuard blocked");
    expect(existsSync(join(root, "lib/a.ts"))).toBe(false);
  });
});
