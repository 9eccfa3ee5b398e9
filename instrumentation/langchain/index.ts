import type { BaseMessage, SystemMessage } from "@langchain/core/messages";
import { AsyncLocalStorageProviderSingleton } from "@langchain/core/singletons";
import { type AgentMiddleware, createMiddleware, ToolInvocationError } from "langchain";
import type { CallSource } from "../../src/guard/calls.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { executeModelCall } from "../shared/execute-call.ts";
import { describeModel, messageDialect, parseReply } from "./messages.ts";
import { isControlFlowError, runToolCall } from "./tool-call.ts";

export { guardModel, guardTools } from "./graph.ts";

interface MiddlewareRequest {
  state: { messages: BaseMessage[] };
  runtime: { configurable?: { thread_id?: string } };
}

function getCallSource({ state, runtime }: MiddlewareRequest): CallSource {
  // The middleware runtime omits the metadata, in which `createAgent` stores its `name` option.
  const agentName = AsyncLocalStorageProviderSingleton.getRunnableConfig()?.metadata?.lc_agent_name;
  return {
    sdk: "langchain",
    loops: true,
    agentName,
    conversationId: runtime.configurable?.thread_id,
    history: state.messages,
  };
}

/**
 * Creates middleware for `createAgent` that pins lost rules and blocks denied tool calls. List it last, so that it
 * receives each request after other middleware has changed it. Outside `guard.run`, `thread_id` identifies the
 * conversation.
 *
 * @param guard The guard from `createGuard`.
 * @example
 * createAgent({ model, tools, middleware: [summarizationMiddleware({ model }), guardMiddleware(guard)] });
 */
export function guardMiddleware(guard: Guard): AgentMiddleware {
  return createMiddleware({
    name: "ConstraintGuardMiddleware",

    wrapModelCall(request, handler) {
      const { messages, tools, systemPrompt: system } = request;
      const modelInfo = runAndReportErrors("langchain", () => describeModel(request.model));
      const call = guard.beforeModel(
        { messages, tools, system, amendSystem: true, ...modelInfo },
        messageDialect,
        getCallSource(request),
      );
      // `systemMessage` is amended instead of `systemPrompt`, because only its blocks have the cache markers.
      const systemMessage = call.systemSuffix
        ? (messageDialect.addText?.(request.systemMessage, call.systemSuffix, "end") as SystemMessage)
        : request.systemMessage;
      const guardedRequest = { ...request, messages: call.messages, systemMessage };
      return executeModelCall(call, () => handler(guardedRequest), parseReply);
    },

    async wrapToolCall(request, handler) {
      try {
        return await runToolCall(guard, request.toolCall, getCallSource(request), () => handler(request));
      } catch (error) {
        throw request.runtime.signal?.aborted ? error : wrapToolError(error);
      }
    },
  });
}

/**
 * Wraps a tool's error so that the agent still passes it to the model. If any middleware defines `wrapToolCall`,
 * LangChain ends the run on a tool error, unless the error is a "MiddlewareError" whose `cause` chain leads to a
 * "ToolInvocationError". The result is such a chain with LangChain's default message. It inherits from the original
 * error, so that an outer retry middleware still recognizes it.
 */
function wrapToolError(thrown: unknown): unknown {
  if (isControlFlowError(thrown) || ToolInvocationError.isInstance(thrown)) return thrown;
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  const cause = Object.assign(new Error(`${thrown}\n Please fix your mistakes.`), { "~brand": "ToolInvocationError" });
  const fields = { name: error.name, message: error.message, "~brand": "MiddlewareError", cause };
  return Object.create(error, Object.getOwnPropertyDescriptors(fields));
}
