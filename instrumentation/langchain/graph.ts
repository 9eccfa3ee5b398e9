// Wrappers for a LangGraph graph with custom nodes, which does not support middleware.
import {
  type BaseMessage,
  type BaseMessageLike,
  coerceMessageLikeToMessage,
  type ToolCall,
} from "@langchain/core/messages";
import { type Runnable, type RunnableConfig, RunnableLambda } from "@langchain/core/runnables";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { overrideProperty } from "../shared/override.ts";
import { describeModel, messageDialect, parseReply } from "./messages.ts";
import { runToolCall } from "./tool-call.ts";

/** The properties in which the provider packages store the arguments of `bindTools`. */
interface ToolBinding {
  bound?: unknown;
  config?: { tools?: unknown[] };
  kwargs?: { tools?: unknown[] };
  defaultOptions?: { tools?: unknown[] };
}

/**
 * Wraps a chat model for a custom LangGraph node, so that the guard reads each request and pins lost rules.
 *
 * @param model The chat model, after `bindTools` has been applied.
 * @param guard The guard from `createGuard`.
 * @example
 * const guarded = guardModel(model.bindTools(tools), guard);
 * graph.addNode("agent", async ({ messages }) => ({ messages: [await guarded.invoke(messages)] }));
 */
export function guardModel<Output>(
  model: Runnable<BaseMessage[], Output>,
  guard: Guard,
): Runnable<BaseMessageLike[], Output> {
  const { bound = model, config, kwargs, defaultOptions } = model as ToolBinding;
  const tools = config?.tools ?? kwargs?.tools ?? defaultOptions?.tools;
  const modelInfo = runAndReportErrors("langchain", () => describeModel(bound));
  return RunnableLambda.from((input: BaseMessageLike[], options: RunnableConfig) => {
    const messages = input.map(coerceMessageLikeToMessage);
    const source = { sdk: "langchain", loops: true, conversationId: options?.configurable?.thread_id };
    const call = guard.beforeModel({ messages, tools, ...modelInfo }, messageDialect, source);
    return executeModelCall(call, () => model.invoke(call.messages, options), parseReply);
  });
}

/**
 * Wraps tools for a `ToolNode`. A denied call returns an error `ToolMessage` that contains the denial reason.
 *
 * @param tools The tools to wrap. They are not modified.
 * @param guard The guard from `createGuard`.
 */
export function guardTools<Tool extends StructuredToolInterface>(tools: readonly Tool[], guard: Guard): Tool[] {
  return tools.map((tool) => {
    const guardedTool: Tool = Object.create(tool);
    overrideProperty(
      guardedTool,
      "invoke",
      (input: ToolCall, options?: RunnableConfig & { state?: { messages?: unknown[] } }) => {
        const call = input?.type === "tool_call" ? input : { name: tool.name, args: input };
        const source = {
          sdk: "langchain",
          conversationId: options?.configurable?.thread_id,
          history: options?.state?.messages,
        };
        return runToolCall(guard, call, source, () => tool.invoke(input, options));
      },
    );
    return guardedTool;
  });
}
