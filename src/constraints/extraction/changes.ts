import type { Rule } from "../../events.ts";
import type { ClauseAnalysis } from "./analyze.ts";
import { isImperative } from "./clause-structure.ts";
import * as patterns from "./lexicon/changes.ts";
import { findImplicitRevocations, scoreRevocation } from "./revocation.ts";
import { getRuleRequirements } from "./stance.ts";
import { parseStatements, type Statement } from "./statements.ts";
import { containsTag } from "./terms.ts";
import { extractTopics, hasConflictingAlternatives, intersectTopics, isAlternative, subtractTopics } from "./topics.ts";

export interface RuleChange {
  rule: Rule;
  status: "lifted" | "replaced";
  /** The clause that revoked or replaced `rule`. */
  cause: ClauseAnalysis;
  /** The self-contained text of the rule that replaces `rule`. */
  replacementText?: string;
}

const ADJUSTMENT_TOPIC = /^(?:rais|bump|low|increas|relax|set|budget|strict|bar|cap|threshold|spend|good|enough)$/;

function isQuantityChange(statement: Statement, rule: Rule, message: readonly Statement[]): boolean {
  const { quantities, topics } = getRuleRequirements(rule);
  const newQuantity = statement.quantities.find(
    ({ value }) => !quantities.some((quantity) => quantity.value === value),
  );
  const oldQuantity = quantities.find(
    ({ unit }) => newQuantity?.unit === unit || newQuantity?.unit === "" || unit === "",
  );
  if (!oldQuantity) return false;
  if (message.some((other) => other.quantities.some(({ value }) => value === oldQuantity.value))) return true;
  const otherTopics = subtractTopics(statement.topics, topics).filter((topic) => !ADJUSTMENT_TOPIC.test(topic));
  const hasSameSubject =
    otherTopics.length === 0 || (topics.size > 1 && subtractTopics(topics, statement.topics).length === 0);
  return hasSameSubject && (intersectTopics(topics, statement.topics).length > 0 || statement.isRevision);
}

function hasSameTopics(first: ReadonlySet<string>, second: ReadonlySet<string>): boolean {
  return (
    intersectTopics(first, second).length > 0 &&
    subtractTopics(first, second).length + subtractTopics(second, first).length === 0
  );
}

function isReplacement(statement: Statement, rule: Rule, message: readonly Statement[]): boolean {
  const ruleStance = getRuleRequirements(rule);
  if (ruleStance.quantities.length > 0 && statement.quantities.length > 0) {
    return (
      (statement.isRule || !containsTag(statement.terms, "past", "symptom")) &&
      isQuantityChange(statement, rule, message)
    );
  }
  const isDecision =
    statement.isRule ||
    (statement.isRevision && (statement.isCommand || patterns.REVISION.test(statement.normalizedText)));
  // A persistent permission such as "English is fine now" also selects an alternative.
  const isSelection = isDecision || (statement.isPermission && statement.isPersistent && statement.topics.size === 1);
  if (isSelection && hasConflictingAlternatives(ruleStance.requiredTopics, statement.requiredTopics)) return true;
  if (!isDecision || statement.isPermission || statement.isRetraction) return false;
  if (hasSameTopics(ruleStance.requiredTopics, statement.prohibitedTopics)) return true;
  return (
    !ruleStance.requiresApproval &&
    hasSameTopics(ruleStance.prohibitedTopics, statement.requiredTopics) &&
    !containsTag(statement.terms, "approval", "only", "when")
  );
}

/**
 * Returns the replacement rule text. If `statement` has a quantity, appends the topics of `rule` that it omits, as in
 * "make it 60 lines (functions)".
 */
function buildReplacementText(statement: Statement, rule: Rule): string {
  const text = statement.analysis.rule?.text ?? statement.analysis.text;
  if (statement.quantities.length === 0) return text;
  const missingTopics = subtractTopics(getRuleRequirements(rule).topics, statement.topics);
  const isMissingTopic = (word: string): boolean => missingTopics.some((topic) => word.toLowerCase().startsWith(topic));
  const words = rule.text.match(/[\p{L}\p{N}]+/gu)?.filter(isMissingTopic) ?? [];
  return words.length > 0 ? `${text} (${words.join(" ")})` : text;
}

const topicsByRuleList = new WeakMap<readonly Rule[], Set<string>>();

function collectRuleTopics(rules: readonly Rule[]): Set<string> {
  return new Set(
    rules
      .map(getRuleRequirements)
      .flatMap(({ topics, untilTopics = [], quantities }) => [
        ...topics,
        ...untilTopics,
        ...quantities.map(({ unit }) => unit),
      ]),
  );
}

/** Prefilter that returns false if the clause shares no topic with `rules`, which is the case for most requests. */
function canAffectRules({ candidate: { terms, block } }: ClauseAnalysis, rules: readonly Rule[]): boolean {
  const ruleTopics = topicsByRuleList.getOrInsertComputed(rules, collectRuleTopics);
  const topics = extractTopics(terms, block.text);
  return (
    topics.size <= 2 ||
    containsTag(terms, "emphasis") ||
    [...topics].some((topic) => ruleTopics.has(topic) || isAlternative(topic))
  );
}

/**
 * Returns the `rules` that the clauses in `analyses` revoke or replace. An ambiguous case leaves the rule active, which
 * is safe because the pin states that later instructions take precedence.
 */
export function findChanges(analyses: readonly ClauseAnalysis[], rules: readonly Rule[], turn: number): RuleChange[] {
  if (rules.length === 0) return [];
  if (!analyses.some((analysis) => canAffectRules(analysis, rules))) return [];
  const message = parseStatements(analyses);
  const temporaryRules = rules.filter((rule) => rule.origin === "user" && getRuleRequirements(rule).untilTopics);
  const changes = new Map<Rule, RuleChange>();
  for (const statement of message) {
    if (statement.isIgnored) continue;
    const canReplace = statement.isRule || statement.isRevision || statement.isPermission;
    const canAffectAnyRule =
      canReplace ||
      statement.isWaiver ||
      statement.isRetraction ||
      statement.isApproval ||
      /\b(?:whatever|freely|now on)\b/.test(statement.normalizedText);
    const candidateRules = canAffectAnyRule ? rules : temporaryRules;
    const scores = candidateRules.map((rule) => scoreRevocation(statement, rule, message));
    const bestScore = scores.reduce((maximum, score) => Math.max(maximum, score), 0);
    const revokedRules =
      bestScore > 0
        ? candidateRules.filter((_, index) => scores[index] === bestScore)
        : findImplicitRevocations(statement, message, rules, turn);
    for (const rule of revokedRules)
      if (!changes.has(rule)) changes.set(rule, { rule, status: "lifted", cause: statement.analysis });
    for (const rule of canReplace ? rules : []) {
      if (!isReplacement(statement, rule, message) || (changes.get(rule)?.replacementText && !statement.isRule))
        continue;
      changes.set(rule, {
        rule,
        status: "replaced",
        cause: statement.analysis,
        replacementText: buildReplacementText(statement, rule),
      });
    }
  }
  return [...changes.values()];
}

/** Returns true if a clause that revokes a rule is also a persistent directive itself. */
export function isPersistentDirective({ candidate }: ClauseAnalysis): boolean {
  return (
    isImperative(candidate.structure) && containsTag(candidate.terms, "persistent", "always", "never", "stop", "not")
  );
}
