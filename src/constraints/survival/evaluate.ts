import type { Constraint, RuleVerdict } from "../../events.ts";
import { maskPrefix, maskSecrets, SECRET_PLACEHOLDER } from "../../util/secrets.ts";
import { stripPins } from "../pin-marker.ts";
import { normalizeDocument, normalizeInputText } from "../text/input-text.ts";
import { parseRuleStatement } from "./candidates.ts";
import { classifyRestatements } from "./classify.ts";
import { computeDifferenceFeatures, computeOverlapFeatures } from "./compare.ts";
import { loadModel } from "./load-model.ts";
import { isValidMatchInMessage } from "./match-context.ts";
import { isValidMatchInSummary } from "./summary-context.ts";
import { findListedRules, findPinnedRules, findRuleOccurrences } from "./verbatim.ts";

export interface SurvivingContext {
  /** The summary that replaced the earlier messages. */
  summary?: string;
  /** The texts that remain in the context verbatim. */
  retained?: readonly string[];
  /** True if part of the context is unreadable. A rule that is not found then gets the verdict `unknown`. */
  hidden?: boolean;
}

const MAX_EVIDENCE_LENGTH = 400;
/** The separator is a full sentence, so that the start of one message cannot qualify the end of the previous one. */
const MESSAGE_SEPARATOR = "\n\nNext message.\n\n";

/**
 * Returns the `rules` that `text` states verbatim, inside or outside a pin. Excludes a rule whose occurrence is
 * negated, narrowed, given an exception or described as revoked.
 */
export function findVerbatimRules<T extends Constraint>(rules: readonly T[], text: string): T[] {
  const found = findQuotedRules(rules, text);
  const maskedRules = rules.filter((rule) => !found.has(rule) && isMaskedRule(rule));
  if (maskedRules.length > 0) for (const rule of findQuotedRules(maskedRules, maskSecrets(text))) found.add(rule);
  return rules.filter((rule) => found.has(rule));
}

/** A user rule that contains a secret is stored masked, so it matches only text that is masked too. */
function isMaskedRule({ text }: Constraint): boolean {
  return text.includes(SECRET_PLACEHOLDER);
}

function findQuotedRules<T extends Constraint>(rules: readonly T[], text: string): Set<T> {
  const found = new Set(findPinnedRules(rules, text));
  const textWithoutPins = normalizeInputText(stripPins(text));
  const unpinnedRules = rules.filter((rule) => !found.has(rule));
  for (const [rule, range] of findRuleOccurrences(unpinnedRules, textWithoutPins)) {
    if (!found.has(rule) && isValidMatchInMessage(textWithoutPins, range)) found.add(rule);
  }
  for (const rule of findListedRules(unpinnedRules, textWithoutPins)) found.add(rule);
  return found;
}

/** Returns the `rules` that one of the messages `retained` states verbatim. */
export function findRetainedRules<T extends Constraint>(rules: readonly T[], retained: readonly string[]): T[] {
  return rules.length === 0 ? [] : findVerbatimRules(rules, retained.join(MESSAGE_SEPARATOR));
}

/** Returns one verdict for each of `rules`, in order. Only a verbatim match gives `kept`; the classifiers never do. */
export function evaluateRules(rules: readonly Constraint[], context: SurvivingContext): RuleVerdict[] {
  const { summary = "", retained = [], hidden } = context;
  const presentRules = new Set([...findPinnedRules(rules, summary), ...findRetainedRules(rules, retained)]);
  const remainingRules = rules.filter((rule) => !presentRules.has(rule));
  const summaryWithoutPins = normalizeDocument(stripPins(rules.some(isMaskedRule) ? maskSecrets(summary) : summary));
  const quotationByRule = new Map(findListedRules(remainingRules, summaryWithoutPins).map((rule) => [rule, rule.text]));
  for (const [rule, range] of findRuleOccurrences(remainingRules, summaryWithoutPins)) {
    if (!quotationByRule.has(rule) && isValidMatchInSummary(summaryWithoutPins, range))
      quotationByRule.set(rule, summaryWithoutPins.slice(range.start, range.end));
  }
  const restatements =
    remainingRules.length > 0 && /\S/.test(summaryWithoutPins)
      ? classifyRestatements(
          remainingRules.map(({ text }) => text),
          summaryWithoutPins,
          loadModel(),
        )
      : [];
  const restatementByRule = new Map(remainingRules.map((rule, index) => [rule, restatements[index]]));

  return rules.map((rule): RuleVerdict => {
    const { verdict = "dropped", evidence = "", isRetracted } = restatementByRule.get(rule) ?? {};
    const quotation = presentRules.has(rule) ? rule.text : isRetracted ? undefined : quotationByRule.get(rule);
    if (quotation !== undefined) return { id: rule.id, verdict: "kept", evidence: truncateEvidence(quotation) };
    return {
      id: rule.id,
      verdict: hidden && verdict === "dropped" ? "unknown" : verdict,
      evidence: truncateEvidence(evidence),
    };
  });
}

function truncateEvidence(text: string): string {
  return text.length > MAX_EVIDENCE_LENGTH ? `${maskPrefix(text).slice(0, MAX_EVIDENCE_LENGTH)}…` : text;
}

/**
 * Returns true if `otherText` has the topic of `ruleText` and the opposite polarity: "always push" and "never push".
 */
export function isContradiction(ruleText: string, otherText: string): boolean {
  const [rule, other] = [parseRuleStatement(ruleText), parseRuleStatement(otherText)];
  const { prohibitionLost, polarityFlipped, contrastInverted, permissionAdded } = computeDifferenceFeatures(
    rule,
    other,
  );
  return (
    computeOverlapFeatures(rule, other).recall >= 0.6 &&
    Boolean(prohibitionLost || polarityFlipped || contrastInverted || permissionAdded)
  );
}
