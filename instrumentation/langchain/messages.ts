import { AIMessage, type BaseMessage, HumanMessage, SystemMessage, ToolMessage } from "@langchain/core/messages";
import type { ModelReply, ModelRequest } from "../../src/guard/calls.ts";
import { getTextKind, readContent } from "../../src/guard/chat-dialect.ts";
import type { Dialect } from "../../src/guard/history/parts.ts";
import { addContentText, getContentText } from "../../src/guard/text.ts";
import { parseProviderBilling } from "../shared/billing.ts";
import { parseOutcome } from "../shared/outcome.ts";
import { parseParameters } from "../shared/parameters.ts";
import { normalizeProviderName } from "../shared/provider.ts";
import { createUsageFromTotals } from "../shared/usage.ts";

const ROLES: Record<string, string | undefined> = { human: "user", ai: "assistant", system: "system" };

export const messageDialect: Dialect<BaseMessage> = {
  read(message, sink) {
    const { type, content } = message;
    if (type === "tool") {
      const { tool_call_id: id, status } = message as ToolMessage;
      sink.result(id, getContentText(content), status === "error");
      return;
    }
    const isSummary = message.additional_kwargs?.lc_source === "summarization";
    const role = ROLES[type] ?? (message as { role?: string }).role;
    if (type === "ai" && Array.isArray(content)) {
      for (const block of content) {
        if (block.type === "thinking") sink.text("thinking", "");
        else if (block.type === "compaction" && typeof block.content === "string")
          sink.checkpoint({ summary: block.content });
      }
    }
    readContent(isSummary ? "summary" : getTextKind(role), content, sink);
    for (const { id = "", name, args } of (message as AIMessage).tool_calls ?? []) sink.call(id, name, args);
  },
  userMessage: (text) => new HumanMessage(text),
  systemMessage: (text) => new SystemMessage(text),
  addText(message, text, position) {
    const { type, content, id, name, additional_kwargs, response_metadata } = message;
    const fields = { content: addContentText(content, text, position), id, name, additional_kwargs, response_metadata };
    if (type === "human") return new HumanMessage(fields);
    if (type === "system") return new SystemMessage(fields);
    const { tool_call_id, status } = message as ToolMessage;
    return type === "tool" ? new ToolMessage({ ...fields, tool_call_id, status }) : undefined;
  },
};

/**
 * Converts a model `response` to a `ModelReply`. A structured response wraps the message in `messages` and ends the
 * run, so its tool calls are omitted.
 */
export function parseReply(response: unknown): ModelReply {
  const wrappedMessage = (response as { messages?: unknown[] }).messages?.[0];
  const message = wrappedMessage ?? response;
  if (!AIMessage.isInstance(message)) return {};
  const { input_tokens, output_tokens, input_token_details: details } = message.usage_metadata ?? {};
  return {
    id: message.id,
    model: message.response_metadata?.model_name,
    text: getContentText(message.content),
    toolCalls: wrappedMessage ? [] : message.tool_calls?.map(({ id = "", name, args }) => ({ id, name, input: args })),
    usage: createUsageFromTotals(input_tokens, output_tokens, details?.cache_read, details?.cache_creation),
    ...parseProviderBilling(message.response_metadata),
    reasoningTokens: message.usage_metadata?.output_token_details?.reasoning,
    // Some provider packages store the finish reason in `additional_kwargs`.
    ...parseOutcome({ ...message.additional_kwargs, ...message.response_metadata }),
    message,
  };
}

interface Model {
  model?: unknown;
  modelName?: unknown;
  _llmType?(): string;
  /** Set on a model that was created from a model name string. */
  _defaultConfig?: { model?: string; modelProvider?: string };
}

export function describeModel(
  chatModel: unknown,
): Pick<ModelRequest<BaseMessage>, "model" | "provider" | "parameters"> {
  const model = chatModel as Model;
  const name = model._defaultConfig?.model ?? model.model ?? model.modelName;
  return {
    model: typeof name === "string" ? name : undefined,
    provider: normalizeProviderName(model._defaultConfig?.modelProvider ?? model._llmType?.()),
    parameters: parseParameters(model._defaultConfig ?? model),
  };
}
