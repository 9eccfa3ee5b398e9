import type {
  HookEvent,
  HookInput,
  HookJSONOutput,
  Options,
  Query,
  query,
  SDKMessage,
} from "@anthropic-ai/claude-agent-sdk";
import { getErrorType, runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { claudeCodeHookProtocol } from "../../src/harnesses/claude-code/hook-protocol.ts";
import { MessageAccumulator, parseMessage } from "../anthropic/messages.ts";
import { observeIterator } from "../shared/iterator.ts";
import { createSharedCallbacks, formatPolicyPins } from "./policy-pins.ts";
import { QuerySession } from "./query-session.ts";
import { appendToSystemPrompt, getSystemPromptText } from "./system-prompt.ts";

const HOOK_EVENT_NAMES: HookEvent[] = [
  "UserPromptSubmit",
  "PreToolUse",
  "PreSkillShellCommand",
  "PostToolUseFailure",
  "PostToolBatch",
  "PreCompact",
  "SessionStart",
  "PostCompact",
  "SubagentStart",
  "SubagentStop",
  "Stop",
];
const PIN_EVENT_NAMES = new Set<HookEvent>(["UserPromptSubmit", "SessionStart", "SubagentStart"]);
/** The `PreToolUse` hook can wait for the user's approval, so its timeout is 24 hours. The SDK takes seconds. */
const APPROVAL_TIMEOUT_SECONDS = 86_400;

/**
 * Wraps the SDK's `query` function so that `guard` monitors each query through the SDK's hooks. Hooks in
 * `options.hooks` still run. Outside `guard.run`, the SDK session id identifies the conversation.
 *
 * @param originalQuery - The `query` function of `@anthropic-ai/claude-agent-sdk`.
 * @param guard - The guard that pins rules and evaluates tool calls.
 * @returns A function with the same signature as `originalQuery`.
 * @example
 * for await (const message of guardQuery(query, guard)({ prompt, options })) console.log(message);
 */
export function guardQuery(originalQuery: typeof query, guard: Guard): typeof query {
  return (parameters) => {
    const options = parameters.options ?? {};
    const systemPrompt = getSystemPromptText(options.systemPrompt);
    const currentPolicy = runAndReportErrors("policy", () => guard.getCurrentPolicy());
    // The prompt of the `agent` option can replace `systemPrompt`, so the policy is then delivered by a hook.
    const policy = options.agent ? undefined : currentPolicy;
    const policyText = policy?.getMissingText(systemPrompt);
    const session = new QuerySession(guard, {
      systemPrompt,
      policyRules: policy?.rules ?? [],
      isResumed: !!(options.resume ?? options.continue),
      forkedSessionId: options.forkSession ? options.resume : undefined,
      resumeSessionAt: options.resumeSessionAt,
    });
    // `includePartialMessages` is always enabled, because only stream events contain a response's final token counts.
    const activeQuery = originalQuery({
      ...parameters,
      options: {
        ...options,
        ...(policyText && { systemPrompt: appendToSystemPrompt(options.systemPrompt, policyText) }),
        hooks: mergeGuardHooks(options, session, formatPolicyPins(currentPolicy?.rules ?? []).length),
        includePartialMessages: true,
      },
    });
    return observeQuery(activeQuery, session, options.includePartialMessages === true);
  };
}

function mergeGuardHooks(
  { hooks: userHooks }: Options,
  session: QuerySession,
  policyPinCount: number,
): Options["hooks"] {
  const handleEvent = async (payload: HookInput): Promise<HookJSONOutput[]> => {
    const { policyPins = [], ...firstResponse } = await session.handleHook(payload);
    return [firstResponse, ...policyPins.map((context) => ({ context }))].map((response) => {
      const output = claudeCodeHookProtocol.serializeResponse(payload, { ...response, notices: [] });
      // The `systemMessage` of a callback takes the role of a command's stdout, which `PreCompact` passes to the summarizer.
      return typeof output === "string" ? { systemMessage: output || undefined } : output;
    });
  };
  const hooks = { ...userHooks };
  for (const event of HOOK_EVENT_NAMES) {
    const timeout = event === "PreToolUse" || event === "PreSkillShellCommand" ? APPROVAL_TIMEOUT_SECONDS : undefined;
    const callbackCount = 1 + (PIN_EVENT_NAMES.has(event) ? policyPinCount : 0);
    hooks[event] = [...(hooks[event] ?? []), { hooks: createSharedCallbacks(callbackCount, handleEvent), timeout }];
  }
  return hooks;
}

function observeQuery(activeQuery: Query, session: QuerySession, includesPartialMessages: boolean): Query {
  const handleMessage = createMessageHandler(session);
  const endTurn = (errorType?: string): void =>
    runAndReportErrors("claude-agent-sdk", () => session.endTurn(errorType));
  const observeMessages = (source: AsyncIterator<SDKMessage>): AsyncIterableIterator<SDKMessage> => {
    const observedIterator = observeIterator(source, {
      onItem: handleMessage,
      onEnd: endTurn,
      onError: (error) => endTurn(getErrorType(error)),
    });
    const { next: readNextMessage } = observedIterator;
    observedIterator.next = async () => {
      let result = await readNextMessage();
      while (!includesPartialMessages && !result.done && isPartialMessage(result.value))
        result = await readNextMessage();
      return result;
    };
    return observedIterator;
  };
  const overrides: Record<PropertyKey, unknown> = {
    ...observeMessages(activeQuery),
    [Symbol.asyncIterator]: () => observeMessages(activeQuery[Symbol.asyncIterator]()),
    [Symbol.asyncDispose]: () => observeMessages(activeQuery).return?.(undefined),
    close() {
      activeQuery.close();
      endTurn();
    },
  };
  return new Proxy(activeQuery, {
    get(target, name) {
      const value: unknown = Object.hasOwn(overrides, name) ? overrides[name] : Reflect.get(target, name);
      return typeof value === "function" && name !== "constructor" ? value.bind(target) : value;
    },
  });
}

/** Returns true if the SDK emits `message` only when `includePartialMessages` is enabled. */
function isPartialMessage(message: SDKMessage): boolean {
  return (
    message.type === "stream_event" ||
    (message.type === "system" && message.subtype === "status" && message.status === "requesting")
  );
}

/**
 * Returns a callback that reports each model response to `session` once. The SDK emits a response both as stream events
 * and as one `assistant` message per content block, but may omit the stream events for a subagent.
 */
function createMessageHandler(session: QuerySession): (message: SDKMessage) => void {
  const streams = new Map<string | null, { accumulator: MessageAccumulator; startTime: number }>();
  const recordedMessageIds = new Set<string>();
  return (message) => {
    if (message.type === "result") {
      recordedMessageIds.clear();
      session.endTurn(message.is_error ? (message.subtype === "success" ? "api_error" : message.subtype) : undefined);
    } else if (message.type === "stream_event") {
      const { event, parent_tool_use_id: parentToolUseId } = message;
      if (event.type === "message_start") {
        streams.set(parentToolUseId, { accumulator: new MessageAccumulator(), startTime: Date.now() });
        recordedMessageIds.add(event.message.id);
      }
      const stream = streams.get(parentToolUseId);
      stream?.accumulator.addEvent(event);
      if (!stream || event.type !== "message_stop") return;
      streams.delete(parentToolUseId);
      session.recordModelReply(stream.accumulator.getReply(), stream.startTime, message);
    } else if (
      message.type === "assistant" &&
      !message.error &&
      !recordedMessageIds.has(message.message.id) &&
      message.message.model !== "<synthetic>"
    ) {
      recordedMessageIds.add(message.message.id);
      session.recordModelReply(parseMessage(message.message), Date.now(), message);
    }
  };
}
