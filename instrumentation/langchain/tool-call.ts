import { type ToolCall, ToolMessage } from "@langchain/core/messages";
import type { CallSource } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { getContentText } from "../../src/guard/text.ts";
import { messageDialect } from "./messages.ts";

export async function runToolCall<Result>(
  guard: Guard,
  { id, name, args }: ToolCall,
  source: CallSource,
  tool: () => Result | Promise<Result>,
): Promise<Result | ToolMessage> {
  const step = await guard.beforeTool({ id, name, input: args }, source, messageDialect);
  if (step.refusal) return new ToolMessage({ content: step.refusal, tool_call_id: id ?? "", name, status: "error" });
  try {
    const result = await step.run(tool);
    const message = ToolMessage.isInstance(result) ? result : findCommandMessage(result, id);
    step.end(message ? getContentText(message.content) : result, { failed: message?.status === "error" });
    return result;
  } catch (error) {
    if (isControlFlowError(error)) step.suspend();
    else step.fail(error);
    throw error;
  }
}

/** Returns the `ToolMessage` for `callId` from the state update of `result`, for a tool that returns a `Command`. */
function findCommandMessage(result: unknown, callId: string | undefined): ToolMessage | undefined {
  const messages = (result as { update?: { messages?: unknown } } | undefined)?.update?.messages;
  return Array.isArray(messages) ? messages.find((message) => message?.tool_call_id === callId) : undefined;
}

/** Returns true if `error` is one that LangGraph throws to interrupt or redirect a run. */
export function isControlFlowError(error: unknown): boolean {
  return (error as { is_bubble_up?: boolean } | undefined)?.is_bubble_up === true;
}
