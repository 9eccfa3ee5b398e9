import type { Agent, ModelProvider, Runner, Tool } from "@openai/agents";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { overrideProperty } from "../shared/override.ts";
import { instrumentModel } from "./model.ts";
import { instrumentTool } from "./tools.ts";
import { currentGuard, wrapMethodOnce } from "./wrap-method.ts";

/** The members of `Agent` that the adapter uses, independent of its context and output type parameters. */
type AnyAgent = Pick<Agent, "model" | "name"> & { handoffs: unknown[] };

const subscribedEmitters = new WeakSet<object>();

/**
 * Returns a runner that guards its agents' model calls, their function, MCP, shell and patch tools, and the targets of
 * their handoffs.
 *
 * @param runner The SDK's runner. Calls made directly on it remain unguarded.
 * @param guard The guard from `createGuard`.
 * @example
 * const runner = guardRunner(new Runner(), guard);
 * await guard.run({ conversationId }, () => runner.run(agent, input));
 */
export function guardRunner(runner: Runner, guard: Guard): Runner {
  if (!subscribedEmitters.has(runner)) {
    subscribedEmitters.add(runner);
    runner.on("agent_start", (_context, agent) => recordCurrentAgent(agent));
    runner.on("agent_handoff", (_context, _from, to) => includeAgent(to));
    runner.on("agent_tool_start", (_context, _agent, tool) => handleToolStart(tool));
  }
  const runAgent = runner.run.bind(runner) as (...parameters: unknown[]) => unknown;
  const guardedRunner: Runner = Object.create(runner);
  overrideProperty(guardedRunner, "run", (agent: AnyAgent, input: { currentAgent?: AnyAgent }, options: unknown) => {
    runAndReportErrors("openai-agents", () => {
      const { model, modelProvider } = runner.config;
      if (typeof model === "object") instrumentModel(model);
      instrumentProvider(modelProvider);
      includeAgent(input?.currentAgent ?? agent);
    });
    const startRun = (): unknown => {
      // A run that resumes from a saved state emits no "agent_start" event.
      recordCurrentAgent(input?.currentAgent ?? agent);
      return runAgent(agent, input, options);
    };
    return currentGuard.run(guard, () => guard.bind()(startRun));
  });
  return guardedRunner;
}

/**
 * Instruments an agent that is used as a tool, and returns it. The SDK runs such an agent on a separate runner that
 * `guardRunner` cannot access.
 *
 * @param agent The agent on which `asTool` is called.
 * @example
 * tools: [includeAgent(researcher).asTool({ toolName: "research", toolDescription: "Looks things up." })]
 */
export function includeAgent<AgentType extends AnyAgent>(agent: AgentType): AgentType {
  const sdkAgent = agent as unknown as Agent;
  runAndReportErrors("openai-agents", () => {
    if (typeof sdkAgent.model === "object") instrumentModel(sdkAgent.model);
    if (subscribedEmitters.has(sdkAgent)) return;
    subscribedEmitters.add(sdkAgent);
    sdkAgent.on("agent_start", () => recordCurrentAgent(sdkAgent));
    sdkAgent.on("agent_handoff", (_context, to) => includeAgent(to));
    sdkAgent.on("agent_tool_start", (_context, tool) => handleToolStart(tool));
  });
  return agent;
}

/** Each `runner.run` call and each tool call has its own run context, so concurrent agents do not share a name. */
function recordCurrentAgent(agent: Pick<AnyAgent, "name">): void {
  const runContext = currentGuard.getStore()?.runContexts.getCurrentContext();
  if (runContext) runContext.sdkAgentName = agent?.name;
}

/**
 * Instruments `tool` just before it runs. This cannot be done earlier, because MCP tools are listed again in each turn.
 */
function handleToolStart(tool: Tool): void {
  if (currentGuard.getStore()) runAndReportErrors("openai-agents", () => instrumentTool(tool));
}

function instrumentProvider(provider: ModelProvider): void {
  wrapMethodOnce(provider, "getModel", async (_guard, callOriginal, name) => {
    const model = await callOriginal(name);
    runAndReportErrors("openai-agents", () => instrumentModel(model, name));
    return model;
  });
}
