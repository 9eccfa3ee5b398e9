/** Decides whether a change to a policy only tightens it. A change whose effect is uncertain counts as a loosening. */
import { isDeepStrictEqual } from "node:util";
import { parseCheckSpecs } from "../constraints/checks/derive.ts";
import { getHistoryTokenLimit } from "../constraints/history/limits.ts";
import { DEFAULT_PIN_TOKENS } from "../engine/pending-pin.ts";
import type { Action, Check } from "../events.ts";
import type { Policy, PolicyRule } from "../project/policy.ts";
import { DEFAULT_DRIFT_THRESHOLD } from "../scope/contract.ts";

const ACTION_RANKS: Readonly<Record<Action | "off", number>> = { off: 0, record: 1, ask: 2, deny: 3 };

/** Returns a description of each setting that is less strict in `after` than in `before`. */
export function findLoosenedSettings(before: Policy, after: Policy): string[] {
  const [settingsBefore, settingsAfter] = [flattenSettings(before), flattenSettings(after)];
  const loosenedKeys = [...new Set([...settingsBefore.keys(), ...settingsAfter.keys()])].filter(
    (key) => !isSettingAsStrict(key, settingsBefore.get(key), settingsAfter.get(key)),
  );
  const rulesAfter = Map.groupBy(listRules(after), ({ text }) => text);
  const loosenedRules = listRules(before).filter((rule) => {
    // Rules with equal text share an id, so an added copy can replace the check of the original.
    const copies = rulesAfter.get(rule.text) ?? [];
    return copies.length === 0 || !copies.every((copy) => isRuleAsStrict(rule, copy, before));
  });
  return [
    ...loosenedRules.map(({ text }) => `the rule ${JSON.stringify(text)}`),
    ...findLoosenedPatterns(before.scope?.protectedPaths, after.scope?.protectedPaths).map(
      (pattern) => `the protected path ${pattern}`,
    ),
    ...loosenedKeys,
  ];
}

/** Returns the scalar settings by dotted key. `$schema` and `prices` restrict nothing. */
function flattenSettings({ constraints, prices, ...settings }: Policy): Map<string, unknown> {
  const entries = Object.entries(settings).flatMap(([key, value]): [string, unknown][] =>
    typeof value === "object" ? Object.entries(value).map(([name, item]) => [`${key}.${name}`, item]) : [[key, value]],
  );
  return new Map(entries.filter(([key]) => key !== "$schema" && key !== "scope.protectedPaths"));
}

function isSettingAsStrict(key: string, before: unknown, after: unknown): boolean {
  if (isDeepStrictEqual(before, after)) return true;
  const getRank = (action: unknown, defaultRank: number): number => ACTION_RANKS[action as Action] ?? defaultRank;
  if (key === "derivedChecks") return getRank(after, ACTION_RANKS.record) >= getRank(before, ACTION_RANKS.record);
  // The default asks in fewer cases than an explicit "ask" does.
  if (key === "scope.outside") return getRank(after, ACTION_RANKS.ask - 0.5) >= getRank(before, ACTION_RANKS.ask - 0.5);
  if (key === "userRules") return after !== false;
  if (key.startsWith("budget.")) return Number(after ?? Infinity) <= Number(before ?? Infinity);
  if (key === "scope.driftThreshold")
    return Number(after ?? DEFAULT_DRIFT_THRESHOLD) <= Number(before ?? DEFAULT_DRIFT_THRESHOLD);
  if (key === "pin.max_tokens") return Number(after ?? DEFAULT_PIN_TOKENS) >= Number(before ?? DEFAULT_PIN_TOKENS);
  const getHistoryLimit = (value: unknown): number =>
    getHistoryTokenLimit({ history: { max_tokens: value as number } });
  return key === "history.max_tokens" && getHistoryLimit(after) >= getHistoryLimit(before);
}

function listRules({ constraints = [] }: Policy): PolicyRule[] {
  return constraints.map((rule) =>
    typeof rule === "string" ? { text: rule.trim() } : { ...rule, text: rule.text.trim() },
  );
}

function isRuleAsStrict(before: PolicyRule, after: PolicyRule, { derivedChecks = "record" }: Policy): boolean {
  if (after.severity === "should" && before.severity !== "should") return false;
  if (isDeepStrictEqual(before.check, after.check)) return true;
  const { action: actionBefore, ...conditionsBefore } = before.check ?? {};
  const { action: actionAfter, ...conditionsAfter } = after.check ?? {};
  const defaultAction = Object.keys(conditionsBefore).length > 0 ? "record" : derivedChecks;
  // An explicit "record" also makes a violation in the gate a warning.
  if (actionAfter === "record" && actionBefore !== "record") return false;
  if (ACTION_RANKS[actionAfter ?? defaultAction] < ACTION_RANKS[actionBefore ?? defaultAction]) return false;
  // Conditions replace the checks that are derived from the text, so a rule that has none may gain some.
  if (Object.keys(conditionsBefore).length === 0) {
    return Object.keys(conditionsAfter).length === 0 || parseCheckSpecs(before.text).length === 0;
  }
  const keys = Object.keys({ ...conditionsBefore, ...conditionsAfter }) as Exclude<keyof Check, "action">[];
  return keys.every((key) => {
    const [valueBefore, valueAfter] = [conditionsBefore[key], conditionsAfter[key]];
    if (key === "argument" || !valueBefore || !valueAfter) return isDeepStrictEqual(valueBefore, valueAfter);
    return findLoosenedPatterns([valueBefore].flat() as string[], [valueAfter].flat() as string[]).length === 0;
  });
}

/** Returns the patterns of `before` that `after` lacks, or follows with a negation that did not follow them before. */
function findLoosenedPatterns(before: readonly string[] = [], after: readonly string[] = []): string[] {
  const listLaterNegations = (patterns: readonly string[]): Map<string, ReadonlySet<string>> => {
    const negationsByPattern = new Map<string, ReadonlySet<string>>();
    let negations = new Set<string>();
    for (const pattern of patterns.toReversed()) {
      if (/^\s*!(?!\()/.test(pattern)) negations = new Set(negations).add(pattern);
      else negationsByPattern.getOrInsert(pattern, negations);
    }
    return negationsByPattern;
  };
  const negationsAfter = listLaterNegations(after);
  return [...listLaterNegations(before)]
    .filter(([pattern, negations]) => !negationsAfter.get(pattern)?.isSubsetOf(negations))
    .map(([pattern]) => pattern)
    .reverse();
}
