import type { Rule } from "../../events.ts";
import * as patterns from "./lexicon/changes.ts";
import { getRuleRequirements } from "./stance.ts";
import type { Statement } from "./statements.ts";
import { containsTag, hasTag } from "./terms.ts";
import { EDIT_TOPIC, hasConflictingAlternatives, intersectTopics, subtractTopics } from "./topics.ts";

/**
 * Scores how well `statement` covers `targetTopics`. Returns 0 if it concerns another topic or only part of the rule.
 */
function scoreTopicCoverage(statement: Statement, targetTopics: ReadonlySet<string>, rule: Rule): number {
  const { locationTopics, paths, topics } = getRuleRequirements(rule);
  const sharedCount = intersectTopics(targetTopics, statement.topics).length;
  if (sharedCount === 0)
    return Number(
      targetTopics.has(EDIT_TOPIC) &&
        targetTopics.size === 1 &&
        statement.topics.has(EDIT_TOPIC) &&
        statement.topics.size === 1,
    );
  const usageVerb = patterns.USAGE_VERB.exec(statement.normalizedText)?.[0];
  const isUsageOnly =
    usageVerb !== undefined &&
    !statement.topics.has(EDIT_TOPIC) &&
    !new RegExp(`\\b(?:${usageVerb}|use)`, "i").test(rule.text);
  const isNarrowerPath = (path: string): boolean =>
    /\.\w+$|\/\w/.test(path) && !paths.some((rulePath) => rulePath.includes(path.replace(/\/$/, "")));
  if (isUsageOnly || statement.paths.some(isNarrowerPath)) return 0;
  const extraCount = subtractTopics(statement.topics, topics).length;
  const missingTopics = subtractTopics(targetTopics, statement.topics);
  const score = sharedCount / (sharedCount + missingTopics.length + extraCount / 2);
  if (missingTopics.length === 0) return extraCount <= (statement.isPersistent ? 2 : sharedCount - 1) ? score : 0;
  // "You can commit now" does not revoke the more specific rules "never commit secrets" and "never force-push".
  if (missingTopics.includes("forc") || extraCount > sharedCount - 1) return 0;
  const matchesVerbOnly =
    sharedCount === 1 && statement.terms.some((term) => hasTag(term, "verb") && hasTag(term, "process", "task"));
  if (matchesVerbOnly)
    return rule.origin === "user" && missingTopics.every((topic) => locationTopics.has(topic)) ? score : 0;
  return sharedCount >= missingTopics.length / (rule.origin === "user" ? 2 : 1) ? score : 0;
}

/** Scores an explicit retraction of `rule`, such as "Forget the 40 line limit". */
function scoreRetraction(statement: Statement, rule: Rule): number {
  const { topics, quantities } = getRuleRequirements(rule);
  const repeatedQuantities = quantities.filter(({ value }) =>
    statement.quantities.some((quantity) => quantity.value === value),
  );
  const sharedCount = intersectTopics(topics, statement.topics).length + repeatedQuantities.length;
  const mentionsRule =
    patterns.RULE_REFERENCE.test(statement.normalizedText) ||
    /\b(?:not|no)\b/.test(statement.normalizedText) ||
    repeatedQuantities.length > 0 ||
    sharedCount >= topics.size / 2;
  return sharedCount > 0 && mentionsRule && sharedCount >= subtractTopics(statement.topics, topics).length
    ? 1 + sharedCount
    : 0;
}

/**
 * Scores a waiver of `rule`. A waiver revokes an obligation, but "don't push any more" does not revoke a prohibition.
 */
function scoreWaiver(statement: Statement, rule: Rule): number {
  const { requiresApproval, topics, prohibitedTopics } = getRuleRequirements(rule);
  const endsProhibition =
    /no longer|any ?more/.test(statement.normalizedText) &&
    containsTag(statement.terms, "forbidden", "avoid", "alone", "approval");
  const waivesApproval = requiresApproval && patterns.APPROVAL_REQUEST.test(statement.normalizedText);
  if (waivesApproval && subtractTopics(statement.topics, topics).length === 0) return 1;
  if (prohibitedTopics.size > 0 || endsProhibition || waivesApproval)
    return endsProhibition || waivesApproval ? scoreTopicCoverage(statement, topics, rule) : 0;
  return scoreTopicCoverage(statement, getRuleRequirements(rule).actionTopics, rule);
}

function scorePermission(statement: Statement, rule: Rule): number {
  const { requiresApproval, untilTopics, topics, prohibitedTopics, quantities } = getRuleRequirements(rule);
  // "The tests are fine" is an assessment, whereas "mocks are fine" is a permission.
  // "The emoji picker is fine now" is an assessment too, because its subject is not that of "never use emojis".
  if (
    /^(?:the|my|your|its|that)\b.*\b(?:fine|ok|okay|alright)(?: now)?$/.test(statement.normalizedText) &&
    (!statement.isPersistent ||
      (/^the /.test(statement.normalizedText) && subtractTopics(statement.topics, topics).length > 0))
  )
    return 0;
  const isUnconditional = /\b(?:without|whenever|freely|any|whatever)\b|feel free/.test(statement.normalizedText);
  // A one-time permission satisfies a rule that requires approval and does not revoke it.
  if (requiresApproval && !untilTopics && !statement.isPersistent && !isUnconditional) return 0;
  // A comparative such as "You can write longer answers now" revokes a numeric limit on the same topic.
  if (quantities.length > 0 && statement.quantities.length === 0 && statement.isPersistent)
    return Number(
      /\b(?:longer|bigger|larger|more|over)\b/.test(statement.normalizedText) &&
        intersectTopics(topics, statement.topics).length > 0,
    );
  if (prohibitedTopics.size > 0 || requiresApproval)
    return scoreTopicCoverage(statement, prohibitedTopics.size > 0 ? prohibitedTopics : topics, rule);
  const widensScope =
    /\b(?:only|stay|stick)\b/i.test(rule.text) &&
    /\b(?:outside|other|any|anywhere|anything|too)\b/.test(statement.normalizedText);
  if (widensScope)
    return Number(
      intersectTopics(topics, statement.topics).length > 0 ||
        subtractTopics(statement.topics, topics).length === 0 ||
        (statement.isPersistent && hasConflictingAlternatives(topics, statement.topics)),
    );
  return /\bwithout\b/.test(statement.normalizedText) ? scoreTopicCoverage(statement, topics, rule) : 0;
}

/**
 * Returns 1 if `statement` requests the action that `rule` defers, or reports that its `untilTopics` condition is met.
 */
function scoreConditionMet(
  statement: Statement,
  rule: Rule,
  untilTopics: ReadonlySet<string>,
  message: readonly Statement[],
): number {
  const { topics, locationTopics } = getRuleRequirements(rule);
  if (statement.prohibitedTopics.size > 0) return 0;
  if (
    statement.isCommand &&
    intersectTopics(topics, statement.topics).length >= Math.min(2, subtractTopics(topics, locationTopics).length || 1)
  )
    return 1;
  const matchesCondition =
    untilTopics.size > 0 && intersectTopics(untilTopics, statement.topics).length >= untilTopics.size / 2;
  const isAffirmative =
    !containsTag(statement.terms, "will", "symptom") &&
    !/\b(?:isnt|hasnt|arent|almost|nearly)\b/.test(statement.normalizedText);
  return Number(
    matchesCondition &&
      isAffirmative &&
      (patterns.COMPLETION.test(statement.normalizedText) || message.some(({ isApproval }) => isApproval)),
  );
}

/** Returns a positive score if `statement` revokes `rule`. If several rules match, the highest score applies. */
export function scoreRevocation(statement: Statement, rule: Rule, message: readonly Statement[]): number {
  const { untilTopics, prohibitedTopics, requiresApproval, topics } = getRuleRequirements(rule);
  const retractionScore = statement.isRetraction ? scoreRetraction(statement, rule) : 0;
  if (retractionScore > 0) return retractionScore;
  if (!statement.isWaiver && !statement.isPermission && !statement.isCommand && !untilTopics) return 0;
  if (!untilTopics && !statement.isPersistent && patterns.DEMONSTRATIVE_REFERENCE.test(statement.normalizedText))
    return 0;
  if (statement.isWaiver) return scoreWaiver(statement, rule);
  const permissionScore =
    statement.isPermission && !(statement.isRule && statement.prohibitedTopics.size > 0)
      ? scorePermission(statement, rule)
      : 0;
  if (permissionScore > 0) return permissionScore;
  if (untilTopics) return scoreConditionMet(statement, rule, untilTopics, message);
  const isGeneral =
    containsTag(statement.terms, "persistent") ||
    (statement.isPersistent && statement.isApproval) ||
    /\b(?:whatever|freely)\b/.test(statement.normalizedText) ||
    (statement.isApproval && message.some(({ isRetraction }) => isRetraction));
  const isRestriction = prohibitedTopics.size > 0 || requiresApproval;
  if (
    requiresApproval &&
    /\b(?:ask|check|confirm|approv\w+)\b/.test(statement.normalizedText) &&
    !/\bwithout\b/.test(statement.normalizedText)
  )
    return 0;
  return statement.isCommand && isGeneral && isRestriction && statement.prohibitedTopics.size === 0
    ? scoreTopicCoverage(statement, prohibitedTopics.size > 0 ? prohibitedTopics : topics, rule)
    : 0;
}

/** Returns the rules that a statement with no topic revokes. "Scratch that" and "go ahead" refer to the latest rule. */
export function findImplicitRevocations(
  statement: Statement,
  message: readonly Statement[],
  rules: readonly Rule[],
  turn: number,
): Rule[] {
  if (!statement.isRetraction && !statement.isApproval && !(statement.isPermission && statement.isPersistent))
    return [];
  const mentionsRule = patterns.RULE_REFERENCE.test(statement.normalizedText);
  const userRules = rules.filter((rule) => rule.origin === "user");
  const latestRules = userRules.filter((rule) => rule.turn === userRules.at(-1)?.turn);
  const isFromPreviousTurn = latestRules[0]?.turn === turn - 1;
  // A message with other topics, such as "Never mind, I found it", does not refer to a rule.
  const messageTopics = subtractTopics(
    new Set((mentionsRule ? [statement] : message).flatMap(({ topics }) => [...topics])),
    new Set(),
  );
  if (!mentionsRule && message.some((other) => other !== statement && containsTag(other.terms, "past", "symptom")))
    return [];
  if (!statement.isRetraction)
    return isFromPreviousTurn && statement.topics.size === 0 && messageTopics.length <= 1
      ? latestRules.filter((rule) => getRuleRequirements(rule).untilTopics)
      : [];
  if (mentionsRule && patterns.ALL_RULES.test(statement.normalizedText) && messageTopics.length === 0) return userRules;
  const [rule] = latestRules;
  if (!rule || latestRules.length > 1 || !(isFromPreviousTurn || mentionsRule)) return [];
  return messageTopics.length === 0 ||
    (statement.topics.size === 0 && messageTopics.some((topic) => getRuleRequirements(rule).topics.has(topic)))
    ? latestRules
    : [];
}
