/**
 * The registry of all emitted span, attribute and metric names. The code is type-checked against it, and the attribute
 * reference and the dashboard are generated from it. Renaming an entry is a breaking change.
 */

interface ValueTypes {
  string: string;
  int: number;
  double: number;
  boolean: boolean;
  "string[]": string[];
  /** A structured value, or its JSON text if the SDK supports only primitive values. */
  any: string;
}

/** If `requiredSetting` is set, the attribute is exported only when that content setting is enabled. */
type AttributeEntry = readonly [type: keyof ValueTypes, description: string, requiredSetting?: "content" | "ruleText"];

// biome-ignore format: one entry a line
export const ATTRIBUTES = {
  "gen_ai.operation.name": ["string", "`invoke_agent`, `chat` or `execute_tool`."],
  "gen_ai.conversation.id": ["string", "The session's id, or the one that the application supplied. Never generated."],
  "gen_ai.conversation.compacted": ["boolean", "True on every model call whose context has been compacted; otherwise unset."],
  "gen_ai.agent.name": ["string", "The name that the application gave its agent."],
  "gen_ai.provider.name": ["string", "The model's provider."],
  "gen_ai.request.model": ["string", "The model."],
  "gen_ai.request.max_tokens": ["int", "The request's limit on output tokens."],
  "gen_ai.request.choice.count": ["int", "The number of requested choices, unless it is 1."],
  "gen_ai.request.temperature": ["double", "As in the request."],
  "gen_ai.request.top_p": ["double", "As in the request."],
  "gen_ai.request.top_k": ["int", "As in the request."],
  "gen_ai.request.frequency_penalty": ["double", "As in the request."],
  "gen_ai.request.presence_penalty": ["double", "As in the request."],
  "gen_ai.request.seed": ["int", "As in the request."],
  "gen_ai.request.stop_sequences": ["string[]", "As in the request."],
  "gen_ai.request.stream": ["boolean", "True for a streaming request; otherwise unset."],
  "gen_ai.request.reasoning.level": ["string", "The requested reasoning effort."],
  "gen_ai.request.previous_response.id": ["string", "The stored response that the request continues."],
  "gen_ai.output.type": ["string", "The requested output format, such as `json`."],
  "gen_ai.response.id": ["string", "The provider's id for the response."],
  "gen_ai.response.model": ["string", "The model that responded."],
  "gen_ai.response.finish_reasons": ["string[]", "The provider's reason for each choice, or `error` if the response ended without one."],
  "gen_ai.response.time_to_first_chunk": ["double", "Seconds until the first output of a stream."],
  "gen_ai.usage.input_tokens": ["int", "Input tokens, cached ones included."],
  "gen_ai.usage.output_tokens": ["int", "Output tokens."],
  "gen_ai.usage.reasoning.output_tokens": ["int", "The output tokens that were spent on reasoning."],
  "gen_ai.usage.cache_read.input_tokens": ["int", "Input tokens read from the provider's cache."],
  "gen_ai.usage.cache_write.input_tokens": ["int", "Input tokens written to the provider's cache."],
  "gen_ai.tool.name": ["string", "The tool."],
  "gen_ai.tool.call.id": ["string", "The id of the tool call."],
  "gen_ai.tool.call.arguments": ["string", "The call's input as JSON.", "content"],
  "gen_ai.system_instructions": ["any", "The system prompt, if the API takes it apart from the messages.", "content"],
  "gen_ai.input.messages": ["any", "The newest messages of the request, pins included.", "content"],
  "gen_ai.output.messages": ["any", "The text and tool calls of the first choice.", "content"],
  "gen_ai.token.modality": ["string", "On the token counters: always `unknown`."],
  "gen_ai.evaluation.name": ["string", "`constraintguard.conformance` or `constraintguard.violation`."],
  "gen_ai.evaluation.score.value": ["double", "The conformance score, or 0 for a violation."],
  "gen_ai.evaluation.score.label": ["string", "`pass`, `fail`, or `unknown` if there is no score."],
  "gen_ai.evaluation.explanation": ["string", "The result as a sentence, without rule text."],
  "server.address": ["string", "The host of the model API."],
  "server.port": ["int", "Its port."],
  "error.type": ["string", "The kind of failure, never its message."],

  "constraintguard.harness": ["string", "The coding agent or agent SDK."],
  "constraintguard.agent.id": ["string", "The subagent in which this happened."],
  "constraintguard.turn": ["int", "The turn of the conversation, from 1."],
  "constraintguard.tool.outcome": ["string", "`ok`, `failed`, `blocked` or `unfinished`."],
  "constraintguard.tool.decision": ["string", "The guard's decision: `allow`, `record`, `ask` or `deny`."],
  "constraintguard.tool.result_tokens": ["int", "Estimated size of the repeated part of the result."],
  "constraintguard.waste.lines": ["int", "The number of repeated lines of an overlap."],
  "constraintguard.waste.cost_usd": ["double", "US dollars for caching it and carrying it until its turn ended. Absent for an unpriced model."],

  "constraintguard.constraints.count": ["int", "Active rules."],
  "constraintguard.constraints.ids": ["string[]", "Their ids."],
  "constraintguard.constraints.severity.must": ["int", "Active `must` rules."],
  "constraintguard.constraints.severity.should": ["int", "Active `should` rules."],

  "constraintguard.compaction.index": ["int", "Which compaction of the conversation, from 1."],
  "constraintguard.compaction.trigger": ["string", "`auto`, `manual`, or `window` when messages were removed without a summary."],
  "constraintguard.compaction.tokens_before": ["int", "Size of the context before."],
  "constraintguard.compaction.tokens_after": ["int", "Size of the context after."],
  "constraintguard.conformance.score": ["double", "Survived divided by total, of the rules at risk: those that were not sent again. Omitted when every verdict is `unknown`."],
  "constraintguard.conformance.total": ["int", "Rules that could be evaluated."],
  "constraintguard.conformance.survived": ["int", "Rules `kept` or `reworded`."],
  "constraintguard.conformance.dropped.count": ["int", "Rules `weakened` or `dropped`."],
  "constraintguard.conformance.dropped.ids": ["string[]", "Their ids."],
  "constraintguard.conformance.resent.count": ["int", "Rules that were sent again, and so were not at risk. Omitted when 0."],
  "constraintguard.conformance.unknown.count": ["int", "Rules that could not be evaluated, because the context is hidden."],
  "constraintguard.pin.count": ["int", "Rules pinned back."],
  "constraintguard.pin.tokens": ["int", "Estimated size of the pin."],
  "constraintguard.history.count": ["int", "The user's earlier messages that the pin quotes."],
  "constraintguard.history.tokens": ["int", "Estimated size of those messages, which is part of the pin's size."],

  "constraintguard.constraint.id": ["string", "The id that the operator wrote, else a hash that `cg rules ID` resolves."],
  "constraintguard.constraint.severity": ["string", "`must` or `should`."],
  "constraintguard.constraint.origin": ["string", "`policy`, `system`, `file` or `user`."],
  "constraintguard.constraint.verdict": ["string", "`kept`, `reworded`, `weakened`, `dropped` or `unknown`, at that time. On a violation, `unseen` if the agent never had the rule."],
  "constraintguard.constraint.repinned": ["boolean", "Whether the rule was pinned back."],
  "constraintguard.constraint.decision": ["string", "`record`, `ask` or `deny`."],
  "constraintguard.constraint.blocked": ["boolean", "Whether the call was blocked."],
  "constraintguard.constraint.text": ["string", "The rule.", "ruleText"],
  "constraintguard.constraint.evidence": ["string", "The excerpt of the summary that supports the verdict.", "content"],
  "constraintguard.constraint.detail": ["string", "The command or path that broke the rule.", "content"],

  "constraintguard.budget.total_tokens": ["int", "Estimated tokens of tool results in the conversation so far."],
  "constraintguard.budget.file_count": ["int", "Files read."],
  "constraintguard.budget.used_tokens": ["int", "Total minus unused."],
  "constraintguard.budget.unused_tokens": ["int", "Proven waste."],
  "constraintguard.budget.suspected_tokens": ["int", "Always 0: only proven waste is reported."],
  "constraintguard.budget.utilization": ["double", "Used divided by total."],
  "constraintguard.budget.waste_ratio": ["double", "Unused divided by total."],
  "constraintguard.budget.over_budget": ["boolean", "Whether a cap is exceeded."],
  "constraintguard.budget.unused.count": ["int", "Unused reads."],
  "constraintguard.budget.unused.paths": ["string[]", "Their paths."],
  "constraintguard.budget.overages.caps": ["string[]", "The caps that are exceeded."],
  "constraintguard.waste.kind": ["string", "`repeat` or `overlap`."],
  "constraintguard.waste.tokens": ["int", "Estimated size of the result."],
  "constraintguard.waste.carried_tokens": ["int", "Its size times the model calls that carried it until its turn ended."],
  "constraintguard.waste.proven": ["boolean", "Always true: the text was still in the context."],
  "constraintguard.waste.path": ["string", "The file that was read."],
  "constraintguard.waste.command": ["string", "The command or the arguments, if no file was read.", "content"],

  "constraintguard.cost.usd": ["double", "Cost of the model call in US dollars, over every model that worked on it. Unset if it is unpriced."],
  "constraintguard.cost.unpriced_models": ["string[]", "The models of the call that have no price."],
  "constraintguard.cache.cause": ["string", "`expired`, `model_changed`, `system_changed`, `tools_changed`, `history_changed` or `unknown`."],
  "constraintguard.cache.missed_tokens": ["int", "Tokens that were in the provider's cache and were paid for again."],
  "constraintguard.cache.cost_usd": ["double", "Cost of the miss over that of a hit, in US dollars. Unset if the model is unpriced."],
  "constraintguard.cache.message_index": ["int", "The first message of the request that changed, from 0."],
  "constraintguard.cache.idle_seconds": ["int", "For `expired`, the time since the previous call started."],

  "constraintguard.scope.source": ["string", "What set the boundary: `plan` or `contract`. With `policy` there is none."],
  "constraintguard.scope.drift_score": ["int", "Drift points of the task so far."],
  "constraintguard.scope.over_threshold": ["boolean", "Whether the score is over the threshold."],
  "constraintguard.scope.out_of_scope.count": ["int", "Changed files that are outside, excluded or protected."],
  "constraintguard.scope.out_of_scope.paths": ["string[]", "Their paths."],
  "constraintguard.scope.blocked.count": ["int", "Writes that were blocked."],
  "constraintguard.scope.path": ["string", "The file written."],
  "constraintguard.scope.zone": ["string", "`outside`, `excluded` or `protected`."],
  "constraintguard.scope.decision": ["string", "`record`, `ask` or `deny`."],
  "constraintguard.scope.points": ["int", "Drift points that this write added."],
  "constraintguard.scope.blocked": ["boolean", "Whether the write was blocked."],
  "constraintguard.scope.suspected": ["boolean", "The change was detected only after the call, so the user may have made it."],
  "constraintguard.scope.task": ["string", "The contract's `taskId`, which `cg scope init` derives from the task's text.", "content"],

  "constraintguard.token.type": ["string", "`input` (not cached), `cache_read`, `cache_write` or `output`."],
  "constraintguard.fault.component": ["string", "The component of ConstraintGuard that failed."],
} as const satisfies Record<string, AttributeEntry>;

export type AttributeName = keyof typeof ATTRIBUTES;

export type SpanAttributes = { [Name in AttributeName]?: ValueTypes[(typeof ATTRIBUTES)[Name][0]] };

/** The attributes whose names match `constraintguard.${Prefix}`, as required properties. */
export type AttributesWithPrefix<Prefix extends string> = Required<
  Pick<SpanAttributes, Extract<AttributeName, `constraintguard.${Prefix}`>>
>;

export const INSTRUMENTATION_SCOPE = "constraintguard";

/** Span names by finding type. The first three are suffixed with the agent, model or tool name. */
export const SPANS = {
  turn: "invoke_agent",
  chat: "chat",
  tool: "execute_tool",
  compaction: "constraintguard.compaction",
  dropped: "constraintguard.constraint.dropped",
  violation: "constraintguard.constraint.violation",
  waste: "constraintguard.budget.waste",
  cache_miss: "constraintguard.budget.cache_miss",
  drift: "constraintguard.scope.drift",
} as const;

/** The name of the event that reports the score of a compaction, or a violation. */
export const EVALUATION_EVENT = "gen_ai.evaluation.result";

/** The name of the span that `cg otel NAME --export` sends, keyed by `NAME`. */
export const REPORT_SPANS = {
  constraints: "constraintguard.constraints",
  conformance: "constraintguard.conformance",
  budget: "constraintguard.budget",
  scope: "constraintguard.scope",
} as const;

type MetricEntry = readonly [unit: `{${string}}`, description: string, labels: readonly AttributeName[]];

/**
 * Every metric is a counter with a unit in braces, the only instrument type that gets the same Prometheus name through
 * scraping and through OTLP. Every label but the model has a fixed set of values, and every series also has
 * `constraintguard.harness`.
 */
// biome-ignore format: one entry a line
export const METRICS = {
  "constraintguard.turns": ["{turn}", "Finished turns.", []],
  "constraintguard.model.calls": ["{call}", "Model calls.", []],
  "constraintguard.model.tokens": ["{token}", "Tokens, as the provider counted them.", ["constraintguard.token.type"]],
  "constraintguard.cost.usd": ["{USD}", "Cost of model calls in US dollars.", ["gen_ai.request.model"]],
  "constraintguard.cost.unpriced_calls": ["{call}", "Model calls that the cost omits, because the model has no price.", ["gen_ai.request.model"]],
  "constraintguard.cache.misses": ["{miss}", "Prompt cache misses.", ["constraintguard.cache.cause"]],
  "constraintguard.cache.missed_tokens": ["{token}", "Tokens that were in the provider's cache and were paid for again.", ["constraintguard.cache.cause"]],
  "constraintguard.cache.cost_usd": ["{USD}", "Cost of cache misses over that of hits, in US dollars.", ["constraintguard.cache.cause"]],
  "constraintguard.tool.calls": ["{call}", "Tool calls.", ["constraintguard.tool.outcome"]],
  "constraintguard.compactions": ["{compaction}", "Compactions.", ["constraintguard.compaction.trigger"]],
  "constraintguard.constraints.judged": ["{constraint}", "Rules evaluated at a compaction.", ["constraintguard.constraint.verdict"]],
  "constraintguard.constraints.dropped": ["{constraint}", "Rules weakened or dropped by a compaction.", ["constraintguard.constraint.severity", "constraintguard.constraint.origin", "constraintguard.constraint.repinned"]],
  "constraintguard.constraints.violations": ["{violation}", "Tool calls that broke a rule, or tried to.", ["constraintguard.constraint.verdict", "constraintguard.constraint.blocked"]],
  "constraintguard.pin.tokens": ["{token}", "Estimated tokens spent on pins.", []],
  "constraintguard.budget.wasted_tokens": ["{token}", "Estimated tokens of wasted tool results.", ["constraintguard.waste.kind", "constraintguard.waste.proven"]],
  "constraintguard.budget.carried_tokens": ["{token}", "Wasted tokens times the model calls that carried them.", ["constraintguard.waste.kind", "constraintguard.waste.proven"]],
  "constraintguard.budget.turns_over": ["{turn}", "Turns that ended over a budget cap.", []],
  "constraintguard.scope.writes": ["{write}", "Writes outside the scope, blocked ones too.", ["constraintguard.scope.zone", "constraintguard.scope.blocked"]],
  "constraintguard.scope.drift_points": ["{point}", "Drift points.", []],
  "constraintguard.scope.turns_over": ["{turn}", "Turns that ended over the drift threshold.", []],
  "constraintguard.faults": ["{fault}", "Internal errors that ConstraintGuard did not propagate to the agent.", ["constraintguard.fault.component"]],
} as const satisfies Record<string, MetricEntry>;

export type MetricName = keyof typeof METRICS;
