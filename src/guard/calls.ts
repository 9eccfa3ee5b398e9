import type { Span } from "@opentelemetry/api";
import type { Billing, CacheEvidence, ToolCall, Usage } from "../events.ts";
import type { RequestParameters } from "../telemetry/request-attributes.ts";
import type { Checkpoint } from "./history/parts.ts";

/** A model request, as passed to `guard.beforeModel` before it is sent. */
export interface ModelRequest<Message> {
  messages: readonly Message[];
  /** The system prompt, for APIs that take it as a parameter separate from `messages`. */
  system?: string;
  /**
   * True if the caller sends `call.system` as the system prompt, or appends `call.systemSuffix` to it. Otherwise the
   * policy is added to `call.messages`.
   */
  amendSystem?: boolean;
  /** The tool definitions. A summarizer has none, and a change of them explains a cache miss. */
  tools?: readonly unknown[];
  model?: string;
  /** A `gen_ai.provider.name`, such as `openai`. */
  provider?: string;
  parameters?: RequestParameters;
  /** The URL of the API, whose host and port are exported. A function is called after the request has been sent. */
  serverUrl?: string | (() => string | undefined);
  /** The server-side history that the provider prepends to `messages`. */
  held?: {
    /** The `id` of the last reply in that history, or the provider's conversation ID. */
    id: string;
    /** True if `id` is a conversation ID that stays the same across calls. */
    lasting?: boolean;
    /** True if the server-side history includes the system prompt. */
    withSystem?: boolean;
  };
  /**
   * True if the checkpoint that starts `messages` stands for content that the application cached on the server. It is a
   * compaction only if it replaces earlier messages.
   */
  startsWithCache?: boolean;
  /** True if the server may truncate old history without reporting it. */
  truncates?: boolean;
  /**
   * True if the request asks the server to compact `messages`. Rules are still extracted from such a request, but no
   * pin is injected and the tracked system prompt is not updated.
   */
  compacts?: boolean;
}

/** The result of a model call, as passed to `ModelCall.end`. */
export interface ModelReply {
  id?: string;
  model?: string;
  text?: string;
  toolCalls?: ToolCall[];
  usage?: Usage;
  /**
   * The provider's finish reason for each choice. It is empty if a stream ended before its finish reason. A reason that
   * reports a failure, such as `error`, makes the span an error.
   */
  finishReasons?: string[];
  /** The part of `usage.output` that was spent on reasoning. */
  reasoningTokens?: number;
  /** The provider's error code, if the response reports a failure although the HTTP request succeeded. */
  errorType?: string;
  /** The details other than `usage` that determine the cost. */
  billing?: Billing;
  /** What the response says about the provider's prompt cache. */
  cache?: Pick<CacheEvidence, "diagnosis" | "ttlMs" | "isNewBranch">;
  /** Set if the server compacted the history during this call. */
  checkpoint?: Checkpoint;
  /** The number of tool results that the server cleared, counted from the oldest. */
  clearedResults?: number;
  /** True if the server stores the history under `id`. */
  held?: boolean;
  /**
   * The message object that the application will append to its history. Outside `guard.run`, its object identity links
   * the next call to this conversation.
   */
  message?: object;
}

/** Metadata about the origin of a call, supplied by an adapter. */
export interface CallSource {
  /** The SDK name, exported as the `constraintguard.harness` attribute. */
  sdk: string;
  /** The SDK's conversation ID. It is used only outside `guard.run`. */
  conversationId?: string;
  /** The name that the SDK has for the agent, exported as `gen_ai.agent.name`. */
  agentName?: string;
  /** The messages to search for the previous reply object. Defaults to the request's `messages`. */
  history?: readonly unknown[];
  /** True if the SDK runs the tool loop itself, so that a reply with tool calls does not end the turn. */
  loops?: boolean;
}

/** A model call in progress, returned by `guard.beforeModel`. */
export interface ModelCall<Message> {
  /** The messages to send. This is the request's `messages` array itself, unless the guard added text. */
  readonly messages: Message[];
  /** The system prompt to send: the request's `system`, followed by `systemSuffix`. */
  readonly system: string | undefined;
  /**
   * The policy text to append to a system prompt that consists of blocks. It is undefined if the system prompt or
   * `messages` already contains the policy.
   */
  readonly systemSuffix: string | undefined;
  /**
   * Runs `request` with the call's span active, and returns its result.
   * @param request The function that sends the request.
   * @param existingSpan A span that the SDK or another instrumentation already started for this call.
   */
  send<Result>(request: () => Result, existingSpan?: Span): Result;
  /**
   * Runs `callback` in the trace context of the turn, and returns its result.
   * @param callback SDK code that may start its own span before it sends the request.
   */
  prepare<Result>(callback: () => Result): Result;
  /** Records the arrival of a stream event with new output, such as text, for the chunk latency metrics. */
  recordChunk(): void;
  /**
   * Records the reply and ends the span. Only the first call to `end` or `fail` has an effect.
   * @param reply The reply, or a function that returns it. An error thrown by that function is reported, not rethrown.
   */
  end(reply?: ModelReply | (() => ModelReply)): void;
  /**
   * Records a failure and ends the span.
   * @param error The thrown value. Its class name becomes the `error.type` attribute.
   */
  fail(error: unknown): void;
}

/** A tool call to check. If `id` is omitted, it is matched to the model's next pending call with the same `name`. */
export type ToolRequest = Omit<ToolCall, "id"> & { id?: string };

/** A checked tool call, returned by `guard.beforeTool`. */
export interface ToolStep {
  /** The denial reason. If it is set, do not run the tool, and return this text to the model as the tool result. */
  readonly refusal: string | undefined;
  /**
   * Runs `tool` with the step's span active, and returns its result.
   * @param tool The function that executes the tool. Model calls that it makes are attributed to a subagent.
   */
  run<Result>(tool: () => Result): Result;
  /**
   * Records the tool result and ends the span. Only the first call to `end` or `fail` has an effect.
   * @param result The value that the model receives.
   * @param options Set `failed` if `result` describes an error.
   */
  end(result: unknown, options?: { failed?: boolean }): void;
  /**
   * Records a tool failure and ends the span.
   * @param error The value that the tool threw.
   */
  fail(error: unknown): void;
  /** Ends the span without an outcome. Call this when the run is paused before the tool finishes. */
  suspend(): void;
}
