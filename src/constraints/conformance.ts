import { ConstraintGuardError } from "../errors.ts";
import type { Constraint, RuleVerdict, Verdict } from "../events.ts";
import { isLostVerdict } from "../events.ts";
import { findBlocks } from "./blocks.ts";
import { type FoundRule, findRules, type RuleMode } from "./extract.ts";
import { evaluateRules, isContradiction } from "./survival/evaluate.ts";
import { findLeadIn } from "./survival/match-context.ts";
import { getWordKeys } from "./survival/verbatim.ts";
import { normalizeDocument } from "./text/input-text.ts";

export const MATCH_MODES = ["auto", "exact", "id", "meaning"] as const;
export type MatchMode = (typeof MATCH_MODES)[number];

export interface ConformanceOptions {
  /** How rules are matched. `auto` (default) is `exact` for a block rule if `compacted` has a block, and `meaning` otherwise. */
  match?: MatchMode;
  /** How rules are extracted from the original document. The default is `auto`. */
  rules?: RuleMode;
  /** If true, a malformed line or an id conflict in a block throws an error instead of calling `onWarning`. */
  strict?: boolean;
  /** If true, the result includes `verdicts`. */
  explain?: boolean;
  /** Receives each warning and the name of the document that caused it. */
  onWarning?: (message: string, document: "original" | "compacted") => void;
}

export interface ConformanceResult {
  /** `survived` divided by `total`. It is 1 if `total` is 0, so a CI check must also test `total`. */
  score: number;
  total: number;
  survived: number;
  /** The rules with the verdict `weakened` or `dropped`, in the order of the original document. */
  dropped: Constraint[];
  verdicts?: RuleVerdict[];
}

/** `exportId` differs from `id` if the id was derived from the rule text. */
type DeclaredRule = Constraint & { exportId: string };

/**
 * Scores how many of the rules in `original` are preserved in `compacted`.
 * @param original The text before compaction, such as a rule file or a system prompt.
 * @param compacted The text after compaction.
 * @param options The extraction and matching options.
 * @throws ConstraintGuardError if an argument is invalid, or if `options.strict` is set and a block is malformed.
 * @example scoreConformance("- Never push to main.", "Pushing to main is not allowed.").score // 1
 */
export function scoreConformance(
  original: string,
  compacted: string,
  options: ConformanceOptions = {},
): ConformanceResult {
  if (typeof original !== "string" || typeof compacted !== "string") {
    throw new ConstraintGuardError(
      "invalid_input",
      `scoreConformance: original and compacted must be strings, received ${typeof original} and ${typeof compacted}`,
    );
  }
  const rules = findDocumentRules(original, "original", options);
  const retained = endsWithOriginal(compacted.trimEnd(), original.trim());
  const blockRuleIds = new Set(findRules(original, { kind: "document", rules: "blocks" }).map(({ id }) => id));
  return scoreRules(rules, compacted, { ...options, retained, blockRuleIds });
}

/**
 * Returns true if `compacted` ends with a verbatim copy of `original`. All rules are then kept, regardless of how the
 * headings of `original` would be interpreted in a summary.
 */
function endsWithOriginal(compacted: string, original: string): boolean {
  if (!compacted.endsWith(original)) return false;
  const start = compacted.length - original.length;
  const prefix = compacted.slice(0, start);
  // A prefix such as "Do not" or a heading such as "Lifted:" changes the meaning, so the classifier must decide.
  return prefix.trim() === "" || (/\n\r?\n$/.test(prefix) && findLeadIn(compacted, start) === "");
}

/** Implements `scoreConformance` for `rules` that have already been extracted. `blockRuleIds` identifies those that a block declared. */
export function scoreRules(
  rules: readonly DeclaredRule[],
  compacted: string,
  options: ConformanceOptions & { blockRuleIds?: ReadonlySet<string>; retained?: boolean },
): ConformanceResult {
  const { match = "auto", blockRuleIds, retained, explain } = options;
  if (!MATCH_MODES.includes(match)) {
    throw new ConstraintGuardError(
      "invalid_config",
      `match must be one of ${MATCH_MODES.join(", ")}, received ${JSON.stringify(match)}`,
    );
  }
  const hasBlock = findBlocks(normalizeDocument(compacted)).length > 0;
  const compareWithBlocks = createBlockComparer(
    findDocumentRules(compacted, "compacted", { ...options, rules: "blocks" }),
  );
  // If both documents have a block, only that block can preserve a block rule.
  const requiresBlock = ({ id }: Constraint): boolean =>
    hasBlock && match !== "meaning" && (blockRuleIds?.has(id) ?? match !== "auto");
  const proseRules = rules.filter((rule) => !requiresBlock(rule));
  const proseVerdicts = evaluateRules(proseRules, { summary: compacted });
  const proseVerdictByRule = new Map(proseRules.map((rule, index) => [rule, proseVerdicts[index]]));
  const verdicts = rules.map((rule): RuleVerdict => {
    if (retained && !requiresBlock(rule)) return { id: rule.id, verdict: "kept", evidence: rule.text };
    const mode = match !== "auto" ? match : requiresBlock(rule) ? "exact" : "meaning";
    const proseVerdict = proseVerdictByRule.get(rule);
    const acceptsProseVerdict = mode === "meaning" || proseVerdict?.verdict === "kept";
    return (
      compareWithBlocks(rule, mode) ??
      (proseVerdict && acceptsProseVerdict ? proseVerdict : { id: rule.id, verdict: "dropped", evidence: "" })
    );
  });
  const result = summarizeVerdicts(
    rules.map((rule, index) => ({ rule, verdict: verdicts[index]?.verdict ?? "dropped" })),
  );
  return explain ? { ...result, verdicts } : result;
}

/** Computes the score of `ruleVerdicts`. `unknown` verdicts and resent rules count in neither `total` nor `survived`. */
export function summarizeVerdicts(
  ruleVerdicts: readonly { rule: Constraint; verdict: Verdict; resent?: true }[],
): ConformanceResult {
  const total = ruleVerdicts.filter(({ verdict, resent }) => verdict !== "unknown" && !resent).length;
  const dropped = ruleVerdicts
    .filter(({ verdict }) => isLostVerdict(verdict))
    .map(({ rule: { id, text, severity } }) => ({ id, text, severity }));
  const survived = total - dropped.length;
  return { score: total === 0 ? 1 : survived / total, total, survived, dropped };
}

function findDocumentRules(text: string, document: "original" | "compacted", options: ConformanceOptions): FoundRule[] {
  const { rules, strict, onWarning } = options;
  try {
    return findRules(text, { kind: "document", rules, strict, onWarning: (message) => onWarning?.(message, document) });
  } catch (error) {
    if (!(error instanceof ConstraintGuardError)) throw error;
    throw new ConstraintGuardError(error.code, `${document}: ${error.message}`, { cause: error });
  }
}

/**
 * Returns a function that compares a rule with `blockRules`, the block rules of the compacted document. That function
 * returns undefined if no block rule matches.
 */
function createBlockComparer(
  blockRules: DeclaredRule[],
): (rule: DeclaredRule, mode: MatchMode) => RuleVerdict | undefined {
  const getTextKey = ({ text }: Constraint): string => getWordKeys(text).join(" ") || text;
  const rulesById = new Map(blockRules.map((rule) => [rule.id, rule]));
  // If two rules have the same text key, the `must` rule is inserted last and overwrites the `should` rule.
  const rulesByAscendingSeverity = blockRules.toSorted(
    (a, b) => Number(a.severity === "must") - Number(b.severity === "must"),
  );
  const rulesByTextKey = new Map(rulesByAscendingSeverity.map((rule) => [getTextKey(rule), rule]));
  const hasDerivedId = ({ id, exportId }: DeclaredRule): boolean => id !== exportId;

  return (rule, mode) => {
    const textMatch = rulesByTextKey.get(getTextKey(rule));
    // Derived ids get a numeric suffix on collision, so they can change when an earlier rule is dropped.
    const idMatch = rulesById.get(rule.id);
    const idMayHaveShifted = hasDerivedId(rule) && [textMatch, idMatch].every((match) => !match || hasDerivedId(match));
    const matchedRule =
      mode === "meaning" || (idMayHaveShifted && (textMatch || mode === "exact")) ? textMatch : idMatch;
    if (!matchedRule) return undefined;
    const isEquivalent =
      getTextKey(matchedRule) === getTextKey(rule) && (matchedRule.severity === "must" || rule.severity === "should");
    const isReworded = mode === "id" && !isContradiction(rule.text, matchedRule.text);
    return {
      id: rule.id,
      verdict: isEquivalent ? "kept" : isReworded ? "reworded" : "weakened",
      evidence: `${matchedRule.severity}: ${matchedRule.text}`,
    };
  };
}
