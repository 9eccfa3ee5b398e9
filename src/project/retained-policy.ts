import { isDeepStrictEqual } from "node:util";
import type { Action } from "../events.ts";
import type { Policy, PolicyRule } from "./policy.ts";

/** A policy that stays in effect for a session after its file was removed or weakened. It is stored in the journal. */
export interface RetainedPolicy {
  root: string;
  policy: Policy;
}

const ACTIONS_BY_STRICTNESS: readonly (Action | "off")[] = ["off", "record", "ask", "deny"];

/** Returns `current` with the rules, protected paths and stricter actions of `retained`, or `current` if it has them. */
export function mergePolicies(current: Policy, retained: Policy): Policy {
  const getRuleKey = (rule: string | PolicyRule): string => (typeof rule === "string" ? rule : (rule.id ?? rule.text));
  const [currentRules, retainedRules] = [current.constraints ?? [], retained.constraints ?? []];
  const lostRules = retainedRules.filter((rule) => !currentRules.some((other) => isDeepStrictEqual(rule, other)));
  const lostKeys = new Set(lostRules.map(getRuleKey));
  const [currentPaths, retainedPaths] = [current.scope?.protectedPaths ?? [], retained.scope?.protectedPaths ?? []];
  const hasLostPaths =
    retainedPaths.some((pattern) => !pattern.startsWith("!") && !currentPaths.includes(pattern)) ||
    currentPaths.some((pattern) => pattern.startsWith("!") && !retainedPaths.includes(pattern));
  const isStricter = (action?: Action | "off", other: Action | "off" = "record"): boolean =>
    action !== undefined && ACTIONS_BY_STRICTNESS.indexOf(action) > ACTIONS_BY_STRICTNESS.indexOf(other);

  const merged = structuredClone(current);
  if (lostRules.length > 0)
    merged.constraints = [...currentRules.filter((rule) => !lostKeys.has(getRuleKey(rule))), ...lostRules];
  // A later pattern overrides an earlier one, so the retained patterns come last.
  if (hasLostPaths) {
    const addedPaths = currentPaths.filter((pattern) => !retainedPaths.includes(pattern));
    merged.scope = { ...merged.scope, protectedPaths: [...addedPaths, ...retainedPaths] };
  }
  if (isStricter(retained.scope?.outside, current.scope?.outside))
    merged.scope = { ...merged.scope, outside: retained.scope?.outside };
  if (isStricter(retained.derivedChecks, current.derivedChecks)) merged.derivedChecks = retained.derivedChecks;
  return isDeepStrictEqual(merged, current) ? current : merged;
}
