import type { CallableTool, FunctionCall, GenerateContentParameters, Part } from "@google/genai";
import type { ToolStep } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { isResponseToCall, parseFunctionCall, parseFunctionResponse } from "./contents.ts";
import { CALL_SOURCE } from "./requests.ts";

const isCallableTool = (tool: unknown): tool is CallableTool =>
  typeof (tool as CallableTool | undefined)?.callTool === "function";

/** Returns a copy of `params` whose callable tools are checked, or `params` itself if it has no callable tool. */
export function guardCallableTools(params: GenerateContentParameters, guard: Guard): GenerateContentParameters {
  const tools = params?.config?.tools;
  const firstTool = Array.isArray(tools) ? tools.find(isCallableTool) : undefined;
  if (!tools || !firstTool) return params;
  // The SDK passes every call to every tool. Each call must be checked once, so only the declaring tool receives it.
  const toolsByFunctionName = new Map<string | undefined, CallableTool>();
  const guardTool = (tool: CallableTool): CallableTool => {
    const overrides: CallableTool = {
      async tool() {
        const declaration = await tool.tool();
        for (const { name } of declaration.functionDeclarations ?? []) toolsByFunctionName.set(name, tool);
        return declaration;
      },
      async callTool(calls) {
        const declaredCalls = calls.filter(({ name }) => (toolsByFunctionName.get(name) ?? firstTool) === tool);
        return executeFunctionCalls(guard, tool, declaredCalls);
      },
    };
    // The SDK detects an MCP tool with `instanceof`.
    return Object.create(tool, Object.getOwnPropertyDescriptors(overrides));
  };
  const guardedTools = tools.map((tool) => (isCallableTool(tool) ? guardTool(tool) : tool));
  return { ...params, config: { ...params.config, tools: guardedTools } };
}

/** Passes the allowed `functionCalls` to `tool` in one batch, and returns the responses in the order of the calls. */
async function executeFunctionCalls(guard: Guard, tool: CallableTool, functionCalls: FunctionCall[]): Promise<Part[]> {
  const entries: { functionCall: FunctionCall; step: ToolStep }[] = [];
  for (const functionCall of functionCalls)
    entries.push({ functionCall, step: await guard.beforeTool(parseFunctionCall(functionCall), CALL_SOURCE) });
  const allowedEntries = entries.filter(({ step }) => !step.refusal);
  try {
    const callTool = (): Promise<Part[]> => tool.callTool(allowedEntries.map(({ functionCall }) => functionCall));
    const toolParts = (await allowedEntries[0]?.step.run(callTool)) ?? [];
    const unmatchedParts = [...toolParts];
    const orderedParts = entries.flatMap(({ functionCall, step }): Part[] => {
      const { id, name } = functionCall;
      if (step.refusal) return [{ functionResponse: { ...(id && { id }), name, response: { error: step.refusal } } }];
      const call = parseFunctionCall(functionCall);
      const index = unmatchedParts.findIndex(({ functionResponse }) => isResponseToCall(functionResponse, call));
      const parts = index < 0 ? [] : unmatchedParts.splice(index, 1);
      const { text, failed } = parseFunctionResponse(parts[0]?.functionResponse ?? {});
      step.end(text, { failed });
      return parts;
    });
    return allowedEntries.length === entries.length ? toolParts : [...orderedParts, ...unmatchedParts];
  } catch (error) {
    for (const { step } of allowedEntries) step.fail(error);
    throw error;
  }
}
