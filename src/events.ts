/**
 * The input of the session engine: events, and the rules and tool calls that they carry. The property names are part of
 * the public API and of the stored formats.
 */

/** The strength of a rule: `must` is a requirement and `should` is a preference. */
export type Severity = "must" | "should";
/** The kind of source that declared a rule, in descending order of precedence. */
export type Origin = "policy" | "system" | "file" | "user";
/** The state of a rule after a compaction. It is `unknown` if the new context cannot be inspected. */
export type Verdict = "kept" | "reworded" | "weakened" | "dropped" | "unknown";
/** The state of a rule when a tool call violates it. It is `unseen` if the agent's context never contained the rule. */
export type ViolationVerdict = Verdict | "unseen";
/** The classification of a path under the scope contract and the policy. */
export type Zone = "allowed" | "soft" | "outside" | "excluded" | "protected";
/** The response to a violation: record it, ask the user for approval or deny the tool call. */
export type Action = "record" | "ask" | "deny";
/** The result of assessing a tool call. */
export type Decision = "allow" | Action;
/** The reason that a tool result is waste: all of it is already in the context (`repeat`), or some lines (`overlap`). */
export type WasteKind = "repeat" | "overlap";

/** Returns true if `verdict` is `weakened` or `dropped`. */
export const isLostVerdict = (verdict: Verdict): boolean => verdict === "weakened" || verdict === "dropped";

/** A rule as it is stored in a constraint set. */
export interface Constraint {
  id: string;
  text: string;
  severity: Severity;
}

/** A constraint that is tracked in a conversation. */
export interface Rule extends Constraint {
  origin: Origin;
  status: "active" | "lifted" | "replaced";
  /**
   * The id used in telemetry: `id` if it is explicit, and otherwise its hash, because a derived id discloses the text.
   */
  exportId: string;
  /** The probability that the text is a rule, from 0 to 1. It is 1 for a block rule or a policy rule. */
  confidence: number;
  /** The name of the rule file or system prompt that declared the rule. */
  source?: string;
  /** The 1-based line number at which the rule starts in its document or message. */
  line?: number;
  /** The 1-based number of the operator turn that declared the rule. */
  turn?: number;
}

/** The verdict for the rule with the given `id`. */
export interface RuleVerdict {
  id: string;
  verdict: Verdict;
  /** The excerpt of the compacted text that supports `verdict`, or the empty string if there is none. */
  evidence: string;
}

/** A tool call that the model requested. */
export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
  /** The base directory for relative paths. The default is the project root. */
  cwd?: string;
}

/** Matches a tool call if all specified conditions match. An array matches if any of its elements does. */
export interface Check {
  /** Globs for the tool name. */
  tool?: string | string[];
  /** Command patterns, such as `git push --force`. */
  command?: string | string[];
  /** Globs for the paths that the call writes to. */
  path?: string | string[];
  /** Globs for argument values, keyed by argument name or dotted path. */
  argument?: Record<string, string | string[]>;
  /**
   * Returns true if `call` violates the rule. It runs only if the other conditions match. If it throws or rejects, an
   * `ask` or `deny` check counts as matched. It is available only in code, not in a policy file.
   */
  predicate?: (call: ToolCall, context: CheckContext) => boolean | PromiseLike<boolean>;
  /** The action to take on a match. */
  action?: Action;
}

/** The second argument of a check's `predicate`. */
export interface CheckContext {
  conversationId: string | undefined;
  /** The `attributes` of the enclosing `guard.run`, or an empty object. */
  attributes: Readonly<Record<string, unknown>>;
}

/** The scope settings of a policy. */
export interface ScopePolicy {
  protectedPaths?: string[];
  driftThreshold?: number;
  outside?: Action;
}

/** The token usage of a model call, as reported by the provider. */
export interface Usage {
  /** The number of input tokens, excluding cached tokens. */
  input: number;
  cache_read: number;
  cache_write: number;
  output: number;
}

/** The prices of a model, in US dollars for one million tokens. */
export interface PriceOverride {
  input: number;
  output: number;
  cache_read?: number;
  cache_write?: number;
  cache_write_1h?: number;
}

/** Maps a model's name, or a prefix of it followed by `*`, to its prices. */
export type PriceOverrides = Record<string, PriceOverride>;

/** One of the separately billed inference passes that produced a response. */
export interface Iteration {
  /** The default is the model of the call. */
  model?: string;
  usage: Usage;
  cacheWrite1h?: number;
  /** True for a pass that does not continue the conversation, such as that of an advisor or of a compaction. */
  isAuxiliary?: boolean;
}

/** The properties of a response, other than its usage, that determine its cost. */
export interface Billing {
  /** The part of `usage.cache_write` that is cached for one hour. */
  cacheWrite1h?: number;
  /** The provider's name for the class of service, such as `flex`, `priority`, `batch` or `fast`. */
  serviceTier?: string;
  webSearchCount?: number;
  /** All passes, if there were several. They are billed instead of the call's usage. */
  iterations?: Iteration[];
}

/** The reason that a call did not read from the provider's cache what the previous call had left in it. */
export type CacheMissCause =
  "expired" | "model_changed" | "system_changed" | "tools_changed" | "history_changed" | "unknown";

/** What an integration knows about the cached prefix of a call. */
export interface CacheEvidence {
  /** The first difference from the previous request of the thread. `messageIndex` is 0-based. */
  change?: { cause: CacheMissCause; messageIndex?: number };
  /** The cause that the provider reported. */
  diagnosis?: CacheMissCause;
  /** The lifetime that the request asked for. */
  ttlMs?: number;
  /** Distinguishes contexts that have the same `agent`. */
  contextId?: string;
  /** True if the call does not continue the previous call of the thread, so that it cannot be a miss. */
  isNewBranch?: boolean;
  /** True if the call is not part of the thread's sequence of calls at all. */
  isStandalone?: boolean;
}

interface BaseEvent {
  /** The event time in epoch milliseconds. For an operation with a duration, it is the end time. */
  time: number;
  /** The id of the subagent in which the event occurred. It is undefined for the main thread. */
  agent?: string;
}

/** A system prompt or rule file was loaded. Its rules replace those that the same `source` declared earlier. */
export interface InstructionsEvent extends BaseEvent {
  type: "instructions";
  origin: "system" | "file";
  source: string;
  text: string;
  /** True if the harness resends the text after each compaction. */
  resent: boolean;
}

/** The model was called after a compaction, and the transcript has no new copy of the rule files `sources`. */
export interface RuleFilesMissingEvent extends BaseEvent {
  type: "rule_files_missing";
  sources: string[];
}

/** A message written by the operator. It starts a new turn unless `midTurn` is true. */
export interface PromptEvent extends BaseEvent {
  type: "prompt";
  text: string;
  midTurn?: boolean;
  /**
   * True if the text was typed in a tool call's dialog, as a rejection reason or an answer. It is `midTurn`, and does
   * not count as an operator turn.
   */
  inDialog?: boolean;
  /** True if the prompt was copied from a parent session. It declares rules but does not count as a turn. */
  inherited?: boolean;
}

/**
 * The operator returned the main thread to an earlier state. The last `promptCount` prompts that no earlier rewind
 * removed, including mid-turn and inherited ones, no longer apply. Their turns, calls and usage still count.
 */
export interface RewindEvent extends BaseEvent {
  type: "rewind";
  promptCount: number;
}

/** Text added to the context by a hook, a skill, a subagent task or a pin. It cannot declare rules. */
export interface ContextEvent extends BaseEvent {
  type: "context";
  text: string;
}

/** The properties of a response that telemetry exports. */
export interface ResponseDetails {
  /** The model that responded. */
  responseModel?: string;
  /** The provider's finish reason for each choice. It is empty if a stream ended before its finish reason. */
  finishReasons?: string[];
  /** The part of `usage.output` that was spent on reasoning. */
  reasoningTokens?: number;
}

/** A model call has completed. */
export interface ModelCallEvent extends BaseEvent, ResponseDetails {
  type: "model_call";
  startTime?: number;
  id?: string;
  model?: string;
  provider?: string;
  usage?: Usage;
  billing?: Billing;
  cache?: CacheEvidence;
  /** True if another session has already counted the response, of which this is a copy. */
  isCopy?: boolean;
  /** The response text, excluding tool calls. */
  text?: string;
  errorType?: string;
}

/** A tool call is about to run. */
export interface ToolCallEvent extends BaseEvent {
  type: "tool_call";
  call: ToolCall;
  /** True for an additional command of the same script. It is assessed but not counted in `tool_calls`. */
  nested?: boolean;
}

/** The first and last line number of a part of a file. */
export type LineRange = [first: number, last: number];

/** The lines of a tool result, without their content. */
export interface LineDigest {
  /** One character for each line, which is a 12-bit hash of it. */
  hashes: string;
  lengths: number[];
  /** Set if the result numbers its lines. */
  range?: LineRange;
}

/** The tool call with the id `callId` has completed. */
export interface ToolResultEvent extends BaseEvent {
  type: "tool_result";
  callId: string;
  /** The result text that the model received. */
  text: string;
  /** For a file read, it stands in for the lines of `text` if the integration does not keep them. */
  lines?: LineDigest;
  /** `blocked` means that a hook, a permission rule or the user prevented the call from running. */
  outcome: "ok" | "failed" | "blocked";
}

/** File changes were detected after a call whose write targets could not be determined. `paths` are absolute. */
export interface FilesChangedEvent extends BaseEvent {
  type: "files_changed";
  callId?: string;
  paths: string[];
  /** The protected files that git took from an existing commit, as in a pull. They are reported and add no drift. */
  checkedOutPaths?: string[];
}

/**
 * The context was compacted. The compaction accepts a `summary` event and pins until `compaction_end` or the next model
 * call, tool call, compaction or end of turn.
 */
export interface CompactionEvent extends BaseEvent {
  type: "compaction";
  trigger: "auto" | "manual" | "window";
  summary?: string;
  /** The texts other than `summary` that remain verbatim in the context. */
  retained?: string[];
  /** The ids of the tool calls whose results remain in the context. */
  retainedCalls?: string[];
  /** True if part of the new context cannot be inspected. A rule that is not found then has the verdict `unknown`. */
  hidden?: boolean;
  tokensBefore?: number;
  tokensAfter?: number;
}

/** Provides the summary of the open compaction after the `compaction` event. It overrides `hidden`. */
export interface SummaryEvent extends BaseEvent {
  type: "summary";
  text: string;
}

/** Tool results were removed from the context without a compaction, by pruning or by a sliding window. */
export interface EvictionEvent extends BaseEvent {
  type: "eviction";
  callIds: string[];
}

/** The operator revoked the rule `id` through the API or `cg rules`. */
export interface ForgetEvent extends BaseEvent {
  type: "forget";
  id: string;
}

/** The operator approved a plan, which replaces any earlier one. */
export interface PlanEvent extends BaseEvent {
  type: "plan";
  /** The files, directories and globs that the plan names. If it is empty, the plan gives no scope. */
  paths: string[];
}

/**
 * With `clear`, the operator cleared the conversation, which ends the contract and the plan for this session. With
 * `request`, the operator made a request that has no text of theirs, such as a slash command.
 */
export interface TaskBoundaryEvent extends BaseEvent {
  type: "clear" | "request";
}

/** Marks the end of a compaction, or the start or end of a turn. */
export interface BoundaryEvent extends BaseEvent {
  type: "compaction_end" | "turn_start" | "turn_end";
  errorType?: string;
}

/** An input event of the session engine. */
export type AgentEvent =
  | InstructionsEvent
  | RuleFilesMissingEvent
  | PromptEvent
  | RewindEvent
  | ContextEvent
  | ModelCallEvent
  | ToolCallEvent
  | ToolResultEvent
  | FilesChangedEvent
  | CompactionEvent
  | SummaryEvent
  | EvictionEvent
  | ForgetEvent
  | PlanEvent
  | TaskBoundaryEvent
  | BoundaryEvent;
