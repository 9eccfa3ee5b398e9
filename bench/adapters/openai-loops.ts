import OpenAI from "openai";
import { createChatCompletion, type WirePayload } from "../../examples/support/replies.ts";
import type { ToolCall } from "../../src/index.ts";
import { CALLS, createClientOptions, createTexts, parameters, system, task } from "./workload.ts";

/** The instrumentation of a variant, and its wrappers around each turn, model call and tool call. */
export interface Hooks {
  wrapClient?: (client: OpenAI) => OpenAI;
  wrapTurn?: (callback: () => WirePayload) => WirePayload;
  wrapModelCall?: (callback: () => WirePayload) => WirePayload;
  wrapToolCall?: (callback: () => WirePayload, call: ToolCall) => WirePayload;
}

/** Creates the input of a loop outside the timed section, and returns the loop. No two loops have equal input. */
export type Workload = (hooks: Hooks) => () => Promise<void>;

const runUnwrapped = (callback: () => WirePayload) => callback();

function createModelCaller(hooks: Hooks, next?: () => unknown) {
  const { wrapClient = (client) => client, wrapTurn = runUnwrapped, wrapModelCall = runUnwrapped } = hooks;
  const { completions } = wrapClient(new OpenAI(createClientOptions(createChatCompletion, next))).chat;
  return async (messages: WirePayload[], tools?: WirePayload[]): Promise<WirePayload> => {
    const { choices } = await wrapTurn(() =>
      wrapModelCall(() => completions.create({ model: "scripted", messages, tools })),
    );
    return choices[0].message;
  };
}

interface ChatOptions {
  /** If true, the user writes half of the text. */
  hasLongMessages?: boolean;
  /** The number of latest messages that are sent. The first message then states a rule, which the window loses. */
  windowSize?: number;
}

/** Alternates user and assistant messages. */
export const createChatWorkload =
  ({ hasLongMessages, windowSize }: ChatOptions): Workload =>
  (hooks) => {
    const texts = createTexts();
    const userTexts = hasLongMessages ? texts.longMessages : texts.requests;
    if (windowSize) userTexts[0] = "From now on, never quote an amount without its currency.";
    let count = 0;
    const callModel = createModelCaller(hooks, () => ({
      id: `reply_${count}`,
      text: texts.replies[count].slice(userTexts[count].length),
    }));
    const messages: WirePayload[] = [{ role: "system", content: system }];
    return async () => {
      for (; count < CALLS; count++) {
        messages.push({ role: "user", content: userTexts[count] });
        if (windowSize) messages.splice(1, Math.max(messages.length - 1 - windowSize, 0));
        messages.push(await callModel(messages));
      }
    };
  };

export const toolWorkload: Workload = ({ wrapToolCall = runUnwrapped, ...hooks }) => {
  const { files } = createTexts();
  const callModel = createModelCaller(hooks);
  const tools = [{ type: "function", function: { name: "read_file", parameters } }];
  const messages: WirePayload[] = [
    { role: "system", content: system },
    { role: "user", content: task },
  ];
  return async () => {
    for (let count = 1; ; count++) {
      const reply = await callModel(messages, tools);
      const toolCall = reply.tool_calls?.[0];
      if (!toolCall) return;
      const input = JSON.parse(toolCall.function.arguments);
      const content = await wrapToolCall(async () => files[count], { id: toolCall.id, name: "read_file", input });
      messages.push(reply, { role: "tool", tool_call_id: toolCall.id, content });
    }
  };
};

/** Chats with short replies under the result of `createSystemPrompt`. Each conversation has `turnCount` turns. */
export const createSystemPromptWorkload =
  (createSystemPrompt: () => string, turnCount: number): Workload =>
  (hooks) => {
    const { requests } = createTexts();
    let count = 0;
    const callModel = createModelCaller(hooks, () => ({ id: `reply_${count}`, text: `See row ${count}.` }));
    let history: WirePayload[] = [];
    return async () => {
      for (; count < CALLS; count++) {
        if (count % turnCount === 0) history = [];
        history.push({ role: "user", content: requests[count] });
        history.push(await callModel([{ role: "system", content: createSystemPrompt() }, ...history]));
      }
    };
  };
