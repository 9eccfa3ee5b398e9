import type { SpanKind, SpanStatus, SpanStatusCode } from "@opentelemetry/api";
import type { Rule, ToolCall } from "../events.ts";
import { isLostVerdict } from "../events.ts";
import type { CacheMissFinding, ChatFinding, CompactionFinding, Finding, TurnFinding } from "../findings.ts";
import { findHarness } from "../harnesses/registry.ts";
import {
  budgetToSpanAttributes,
  conformanceToSpanAttributes,
  createRuleSetAttributes,
  scopeToSpanAttributes,
} from "./attributes.ts";
import {
  type ContentSettings,
  redactPath,
  sanitizeErrorType,
  truncateList,
  truncateName,
  truncateValue,
} from "./content.ts";
import { SPANS, type SpanAttributes } from "./names.ts";

export interface TelemetryContext extends ContentSettings {
  conversationId?: string;
  /** The name of the coding agent or agent SDK. */
  harness: string;
  agentName?: string;
}

export interface SpanDescription {
  name: string;
  kind: SpanKind;
  /** If `error.type` is set, the span status is `ERROR`. */
  attributes: SpanAttributes;
}

// These enum values are inlined so that a hook does not have to load `@opentelemetry/api`.
export const SPAN_KIND_INTERNAL: SpanKind.INTERNAL = 0;
const SPAN_KIND_CLIENT: SpanKind.CLIENT = 2;
const STATUS_CODE_ERROR: SpanStatusCode.ERROR = 2;

const ERROR_MESSAGES = new Map([
  ["constraint_violation", "A tool call broke a rule."],
  ["protected_write", "A protected file was changed."],
]);

/**
 * Returns an error status with a constant message for `errorType`. The original message may contain content, and the
 * Zipkin format does not flag an error that has no message.
 */
export function createErrorStatus(errorType: string): SpanStatus {
  return { code: STATUS_CODE_ERROR, message: ERROR_MESSAGES.get(errorType) ?? "It failed." };
}

function createSpanDescription(name: string, context: TelemetryContext): SpanDescription {
  const attributes: SpanAttributes = { "constraintguard.harness": context.harness };
  if (context.conversationId) attributes["gen_ai.conversation.id"] = truncateValue(context.conversationId);
  return { name, kind: SPAN_KIND_INTERNAL, attributes };
}

function describeOperationStart(
  operation: string,
  targetAttribute: "gen_ai.agent.name" | "gen_ai.request.model" | "gen_ai.tool.name",
  targetName: string | undefined,
  context: TelemetryContext,
): SpanDescription {
  const span = createSpanDescription(operation, context);
  span.attributes["gen_ai.operation.name"] = operation;
  if (targetName) {
    span.attributes[targetAttribute] = truncateName(targetName);
    span.name = `${operation} ${span.attributes[targetAttribute]}`;
  }
  return span;
}

// The following functions return the attributes that are available at span start. Samplers receive only these.

export function describeTurnStart(context: TelemetryContext): SpanDescription {
  return describeOperationStart(SPANS.turn, "gen_ai.agent.name", context.agentName, context);
}

export function describeChatStart(
  call: { model?: string; provider?: string },
  context: TelemetryContext,
): SpanDescription {
  const span = describeOperationStart(SPANS.chat, "gen_ai.request.model", call.model, context);
  span.kind = SPAN_KIND_CLIENT;
  span.attributes["gen_ai.provider.name"] = truncateValue(
    call.provider ?? findHarness(context.harness)?.providerName ?? "unknown",
  );
  return span;
}

export function describeToolStart(call: ToolCall, context: TelemetryContext): SpanDescription {
  const span = describeOperationStart(SPANS.tool, "gen_ai.tool.name", call.name, context);
  if (call.id) span.attributes["gen_ai.tool.call.id"] = truncateValue(call.id);
  if (context.content) span.attributes["gen_ai.tool.call.arguments"] = truncateValue(serializeArguments(call));
  return span;
}

function serializeArguments({ input }: ToolCall): string {
  try {
    return JSON.stringify(input) ?? "";
  } catch {
    return "[not JSON]";
  }
}

/** Returns the span description of `finding`. All integrations use this module, so content is redacted only here. */
export function describeFinding(finding: Finding, context: TelemetryContext): SpanDescription {
  let span: SpanDescription;
  if (finding.type === "turn") span = describeTurnStart(context);
  else if (finding.type === "chat") span = describeChatStart(finding, context);
  else if (finding.type === "tool") span = describeToolStart(finding.call, context);
  else span = createSpanDescription(SPANS[finding.type], context);
  addOutcomeAttributes(finding, context, span.attributes);
  return span;
}

/** Adds to `attributes` the values of `finding` that are available only at span end. */
export function addOutcomeAttributes(finding: Finding, context: TelemetryContext, attributes: SpanAttributes): void {
  if (finding.agent) attributes["constraintguard.agent.id"] = truncateValue(finding.agent);
  const errorType = addFindingAttributes(finding, context, attributes);
  if (errorType) attributes["error.type"] = sanitizeErrorType(errorType);
}

/**
 * Adds the attributes that are specific to `finding.type`. Returns the error type if the finding represents an error.
 */
function addFindingAttributes(
  finding: Finding,
  context: TelemetryContext,
  attributes: SpanAttributes,
): string | undefined {
  switch (finding.type) {
    case "turn":
      addTurnAttributes(finding, context, attributes);
      return finding.errorType;
    case "chat":
      addResponseAttributes(finding, attributes);
      addCostAttributes(finding, attributes);
      return finding.errorType;
    case "tool":
      attributes["constraintguard.tool.outcome"] = finding.outcome;
      attributes["constraintguard.tool.decision"] = finding.decision;
      attributes["constraintguard.tool.result_tokens"] = finding.resultTokens;
      return finding.outcome === "failed" ? "tool_error" : undefined;
    case "compaction":
      Object.assign(attributes, createCompactionAttributes(finding, context));
      return undefined;
    case "dropped":
      addRuleAttributes(finding.rule, context, attributes);
      attributes["constraintguard.constraint.verdict"] = finding.verdict;
      attributes["constraintguard.constraint.repinned"] = finding.repinned;
      attributes["constraintguard.compaction.index"] = finding.compaction.index;
      if (context.content) attributes["constraintguard.constraint.evidence"] = truncateValue(finding.evidence);
      return undefined;
    case "violation":
      addRuleAttributes(finding.rule, context, attributes);
      attributes["constraintguard.constraint.verdict"] = finding.verdict;
      attributes["constraintguard.constraint.decision"] = finding.decision;
      attributes["constraintguard.constraint.blocked"] = finding.blocked;
      attributes["gen_ai.tool.name"] = truncateName(finding.call.name);
      if (finding.call.id) attributes["gen_ai.tool.call.id"] = truncateValue(finding.call.id);
      // Some backends discard span links, so the compaction index is also set as an attribute.
      if (finding.lostAt) attributes["constraintguard.compaction.index"] = finding.lostAt.index;
      if (context.content) attributes["constraintguard.constraint.detail"] = truncateValue(finding.detail);
      return finding.blocked ? undefined : "constraint_violation";
    case "waste":
      attributes["constraintguard.waste.kind"] = finding.kind;
      attributes["constraintguard.waste.tokens"] = finding.tokens;
      attributes["constraintguard.waste.carried_tokens"] = finding.carried_tokens;
      attributes["constraintguard.waste.proven"] = finding.proven;
      attributes["gen_ai.tool.name"] = truncateName(finding.tool);
      if (finding.path) attributes["constraintguard.waste.path"] = redactPath(finding.path, context);
      if (finding.lines) attributes["constraintguard.waste.lines"] = finding.lines;
      if (finding.usd !== undefined) attributes["constraintguard.waste.cost_usd"] = finding.usd;
      if (finding.command && context.content) attributes["constraintguard.waste.command"] = finding.command;
      return undefined;
    case "cache_miss":
      addCacheMissAttributes(finding, attributes);
      return undefined;
    case "drift":
      attributes["constraintguard.scope.path"] = redactPath(finding.path, context);
      attributes["constraintguard.scope.zone"] = finding.zone;
      attributes["constraintguard.scope.decision"] = finding.decision;
      attributes["constraintguard.scope.points"] = finding.points;
      attributes["constraintguard.scope.blocked"] = finding.blocked;
      attributes["constraintguard.scope.suspected"] = finding.suspected;
      if (context.content && finding.task) attributes["constraintguard.scope.task"] = truncateValue(finding.task);
      return finding.zone === "protected" && !finding.blocked ? "protected_write" : undefined;
  }
}

function addResponseAttributes(finding: ChatFinding, attributes: SpanAttributes): void {
  const { id, usage, responseModel, finishReasons, reasoningTokens, errorType } = finding;
  if (id) attributes["gen_ai.response.id"] = truncateValue(id);
  if (responseModel) attributes["gen_ai.response.model"] = truncateName(responseModel);
  if (finishReasons?.length) attributes["gen_ai.response.finish_reasons"] = truncateList(finishReasons);
  else if (finishReasons || errorType) attributes["gen_ai.response.finish_reasons"] = ["error"];
  if (finding.hasCompactedContext) attributes["gen_ai.conversation.compacted"] = true;
  if (!usage) return;
  attributes["gen_ai.usage.input_tokens"] = usage.input + usage.cache_read + usage.cache_write;
  attributes["gen_ai.usage.output_tokens"] = usage.output;
  if (reasoningTokens) attributes["gen_ai.usage.reasoning.output_tokens"] = reasoningTokens;
  if (usage.cache_read) attributes["gen_ai.usage.cache_read.input_tokens"] = usage.cache_read;
  if (usage.cache_write) attributes["gen_ai.usage.cache_write.input_tokens"] = usage.cache_write;
}

function addCostAttributes({ usd, costs }: ChatFinding, attributes: SpanAttributes): void {
  if (usd !== undefined) attributes["constraintguard.cost.usd"] = usd;
  else if (costs) {
    const models = new Set(costs.flatMap((cost) => (cost.usd === undefined ? cost.model : [])));
    attributes["constraintguard.cost.unpriced_models"] = truncateList([...models]);
  }
}

function addCacheMissAttributes(finding: CacheMissFinding, attributes: SpanAttributes): void {
  const { model, usd, message_index: messageIndex, idle_seconds: idleSeconds } = finding;
  attributes["constraintguard.cache.cause"] = finding.cause;
  attributes["constraintguard.cache.missed_tokens"] = finding.tokens;
  if (model) attributes["gen_ai.request.model"] = truncateName(model);
  if (usd !== undefined) attributes["constraintguard.cache.cost_usd"] = usd;
  if (messageIndex !== undefined) attributes["constraintguard.cache.message_index"] = messageIndex;
  if (idleSeconds !== undefined) attributes["constraintguard.cache.idle_seconds"] = idleSeconds;
}

function addRuleAttributes(rule: Rule, context: TelemetryContext, attributes: SpanAttributes): void {
  attributes["constraintguard.constraint.id"] = truncateValue(rule.exportId);
  attributes["constraintguard.constraint.severity"] = rule.severity;
  attributes["constraintguard.constraint.origin"] = rule.origin;
  if (context.ruleText || context.content) attributes["constraintguard.constraint.text"] = truncateValue(rule.text);
}

function addTurnAttributes(
  { turn, rules, budget, scope }: TurnFinding,
  context: TelemetryContext,
  attributes: SpanAttributes,
): void {
  attributes["constraintguard.turn"] = turn;
  attributes["constraintguard.budget.suspected_tokens"] = budget.suspected_tokens;
  Object.assign(
    attributes,
    getCachedRuleSetAttributes(rules),
    budgetToSpanAttributes(budget),
    scope && scopeToSpanAttributes(scope),
  );
  if (scope) attributes["constraintguard.scope.source"] = scope.source;
  sanitizePathAttributes(attributes, context);
}

const PATH_LIST_ATTRIBUTES = [
  "constraintguard.budget.unused.paths",
  "constraintguard.scope.out_of_scope.paths",
] as const;
const ID_LIST_ATTRIBUTES = ["constraintguard.constraints.ids", "constraintguard.conformance.dropped.ids"] as const;

const ruleSetAttributeCache = new WeakMap<Rule, { rules: readonly Rule[]; attributes: SpanAttributes }>();

/** Returns the attributes of `rules`. They are cached because rules are immutable and rarely differ between turns. */
function getCachedRuleSetAttributes(rules: readonly Rule[]): SpanAttributes {
  const lastRule = rules.at(-1);
  const cached = lastRule && ruleSetAttributeCache.get(lastRule);
  if (cached?.rules.length === rules.length && cached.rules.every((rule, index) => rule === rules[index])) {
    return cached.attributes;
  }
  const attributes = createRuleSetAttributes(rules.map(({ exportId, severity }) => ({ id: exportId, severity })));
  attributes["constraintguard.constraints.ids"] = truncateList(attributes["constraintguard.constraints.ids"]);
  if (lastRule) ruleSetAttributeCache.set(lastRule, { rules, attributes });
  return attributes;
}

function createCompactionAttributes(finding: CompactionFinding, context: TelemetryContext): SpanAttributes {
  const verdictsAtRisk = finding.verdicts.filter(({ resent }) => !resent);
  const knownVerdicts = verdictsAtRisk.filter(({ verdict }) => verdict !== "unknown");
  const unknownCount = verdictsAtRisk.length - knownVerdicts.length;
  const dropped = knownVerdicts
    .filter(({ verdict }) => isLostVerdict(verdict))
    .map(({ rule }) => ({ id: rule.exportId }));
  const total = knownVerdicts.length;
  const survived = total - dropped.length;
  const attributes: SpanAttributes = {
    ...conformanceToSpanAttributes({ score: total ? survived / total : 1, total, survived, dropped }),
    "constraintguard.conformance.unknown.count": unknownCount,
    "constraintguard.compaction.index": finding.index,
    "constraintguard.compaction.trigger": finding.trigger,
    "constraintguard.pin.count": finding.pin.count,
    "constraintguard.pin.tokens": finding.pin.tokens,
    "constraintguard.history.count": finding.history.count,
    "constraintguard.history.tokens": finding.history.tokens,
  };
  if (total === 0 && unknownCount > 0) delete attributes["constraintguard.conformance.score"];
  const resentCount = finding.verdicts.length - verdictsAtRisk.length;
  if (resentCount > 0) attributes["constraintguard.conformance.resent.count"] = resentCount;
  if (finding.tokensBefore) attributes["constraintguard.compaction.tokens_before"] = finding.tokensBefore;
  if (finding.tokensAfter) attributes["constraintguard.compaction.tokens_after"] = finding.tokensAfter;
  return sanitizeListAttributes(attributes, context);
}

/** Truncates the array values in `attributes` and redacts external paths. Rule ids must already be export ids. */
export function sanitizeListAttributes(attributes: SpanAttributes, settings: ContentSettings): SpanAttributes {
  for (const name of ID_LIST_ATTRIBUTES) {
    const ids = attributes[name];
    if (ids) attributes[name] = truncateList(ids);
  }
  sanitizePathAttributes(attributes, settings);
  return attributes;
}

function sanitizePathAttributes(attributes: SpanAttributes, settings: ContentSettings): void {
  for (const name of PATH_LIST_ATTRIBUTES) {
    const paths = attributes[name];
    if (paths?.length) attributes[name] = truncateList(paths, (path) => redactPath(path, settings));
  }
}
