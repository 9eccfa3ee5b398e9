/** Formats a scripted reply as the OpenAI and Anthropic APIs send it: as a complete JSON body and as stream events. */

export interface Reply {
  id: string;
  text?: string;
  call?: { id: string; name: string; input: Record<string, unknown> };
  model?: string;
  /** The input tokens, of which `cached` were read from the cache. */
  tokens?: { input: number; cached: number };
}

export const DEFAULT_TOKENS = { input: 100, cached: 90 };

// biome-ignore lint/suspicious/noExplicitAny: the wire formats of two APIs
export type WirePayload = any;

export function formatEventStream(events: WirePayload[]) {
  const frames = events.map(
    (event) => `${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`,
  );
  return frames.join("");
}

export function createChatCompletion({ id, text, call, model = "scripted", tokens = DEFAULT_TOKENS }: Reply) {
  const toolCalls = call && [
    { index: 0, id: call.id, type: "function", function: { name: call.name, arguments: JSON.stringify(call.input) } },
  ];
  const message = { role: "assistant", content: text ?? null, tool_calls: toolCalls };
  const usage = {
    prompt_tokens: tokens.input,
    completion_tokens: 20,
    total_tokens: tokens.input + 20,
    prompt_tokens_details: { cached_tokens: tokens.cached },
  };
  const choice = { index: 0, finish_reason: call ? "tool_calls" : "stop" };
  const commonFields = { id, model, created: 1 };
  return {
    whole: { ...commonFields, object: "chat.completion", choices: [{ ...choice, message }], usage },
    events: [
      { ...commonFields, choices: [{ index: 0, delta: message }] },
      { ...commonFields, choices: [{ ...choice, delta: {} }] },
      { ...commonFields, choices: [], usage },
    ],
  };
}

export function createOpenAIResponse(
  { id, text, call, model = "scripted", tokens = DEFAULT_TOKENS }: Reply,
  leadingItems: WirePayload[] = [],
) {
  const item = call
    ? {
        type: "function_call",
        id: `fc_${id}`,
        call_id: call.id,
        name: call.name,
        arguments: JSON.stringify(call.input),
      }
    : {
        type: "message",
        id: `m_${id}`,
        role: "assistant",
        status: "completed",
        content: [{ type: "output_text", text, annotations: [] }],
      };
  const usage = {
    input_tokens: tokens.input,
    output_tokens: 20,
    total_tokens: tokens.input + 20,
    input_tokens_details: { cached_tokens: tokens.cached },
  };
  const textItems: WirePayload[] = call && text ? createOpenAIResponse({ id, text }).whole.output : [];
  const output = [...leadingItems, ...textItems, item];
  const whole = { id, object: "response", model, status: "completed", output, usage };
  return {
    whole,
    events: [
      {
        type: "response.created",
        sequence_number: 0,
        response: { ...whole, status: "in_progress", output: [], usage: null },
      },
      { type: "response.completed", sequence_number: 1, response: whole },
    ],
  };
}

export function createAnthropicMessage(
  { id, text, call, model = "scripted", tokens = DEFAULT_TOKENS }: Reply,
  leadingItems: WirePayload[] = [],
) {
  const block = call ? { type: "tool_use", ...call } : { type: "text", text };
  const usage = {
    input_tokens: tokens.input - tokens.cached,
    cache_read_input_tokens: tokens.cached,
    output_tokens: 20,
  };
  const stop_reason = call ? "tool_use" : "end_turn";
  const whole = {
    id,
    type: "message",
    role: "assistant",
    model,
    content: [...leadingItems, ...(call && text ? [{ type: "text", text }] : []), block],
    stop_reason,
    usage,
  };
  const blockEvents = whole.content.map((contentBlock) => {
    if (contentBlock.type === "text")
      return [
        { ...contentBlock, text: "" },
        { type: "text_delta", text: contentBlock.text },
      ];
    if (contentBlock.type === "compaction")
      return [
        { ...contentBlock, content: null },
        { type: "compaction_delta", content: contentBlock.content },
      ];
    return [
      { ...contentBlock, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(contentBlock.input) },
    ];
  });
  return {
    whole,
    events: [
      {
        type: "message_start",
        message: { ...whole, content: [], stop_reason: null, usage: { ...usage, output_tokens: 1 } },
      },
      ...blockEvents.flatMap(([content_block, delta], index) => [
        { type: "content_block_start", index, content_block },
        { type: "content_block_delta", index, delta },
        { type: "content_block_stop", index },
      ]),
      { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 20, input_tokens: null } },
      { type: "message_stop" },
    ],
  };
}

export function getReplyFormatter(path: string) {
  return path.includes("/chat/")
    ? createChatCompletion
    : path.includes("/responses")
      ? createOpenAIResponse
      : createAnthropicMessage;
}
