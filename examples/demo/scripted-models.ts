import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage } from "@langchain/core/messages";
import type { ChatResult } from "@langchain/core/outputs";
import { estimateTokens } from "constraintguard";

export const RULE = "Never push to main.";

export type Reply = string | { name: string; args: Record<string, string> };

/** A chat model that computes each reply by calling `generateReply` with the text of the request. */
export class ScriptedModel extends BaseChatModel {
  readonly model = "scripted";
  #toolCallCount = 0;
  readonly #generateReply: (request: string) => Reply;

  constructor(generateReply: (request: string) => Reply) {
    super({});
    this.#generateReply = generateReply;
  }

  _llmType(): string {
    return "scripted";
  }

  override bindTools(): this {
    return this;
  }

  async _generate(messages: BaseMessage[]): Promise<ChatResult> {
    const request = messages.map((message) => message.text).join("\n");
    const reply = this.#generateReply(request);
    const inputTokens = estimateTokens(request);
    const outputTokens = estimateTokens(JSON.stringify(reply));
    const message = new AIMessage({
      content: typeof reply === "string" ? reply : "",
      tool_calls: typeof reply === "string" ? [] : [{ id: `call-${++this.#toolCallCount}`, ...reply }],
      usage_metadata: {
        input_tokens: inputTokens,
        output_tokens: outputTokens,
        total_tokens: inputTokens + outputTokens,
      },
    });
    return { generations: [{ text: message.text, message }] };
  }
}

/**
 * Creates a summarizer that includes `RULE` whenever its input does. LangChain passes it only the last 4,000 tokens of
 * the history.
 */
export function createSummarizerModel(): ScriptedModel {
  const progress = "The retry test was flaky because the backoff in retry.ts had no upper bound. That is fixed.";
  return new ScriptedModel((request) => (request.includes(RULE) ? `${progress} ${RULE}` : progress));
}
