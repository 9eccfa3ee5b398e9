import { parseCheckSpecs } from "../constraints/checks/derive.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { Action, Check, PriceOverrides, ScopePolicy, Severity } from "../events.ts";
import type { Budget } from "../reports.ts";
import { assertMatchesSchema } from "./validate.ts";
import { policy as policySchema } from "./validators.js";

export interface PolicyRule {
  id?: string;
  text: string;
  severity?: Severity;
  check?: Check;
}

/** The content of constraintguard.json. */
export interface Policy {
  constraints?: (string | PolicyRule)[];
  derivedChecks?: Action | "off";
  userRules?: boolean;
  pin?: { max_tokens?: number };
  history?: { max_tokens?: number };
  budget?: Budget;
  prices?: PriceOverrides;
  scope?: ScopePolicy;
}

/** Returns `value` as a `Policy`, or throws an `invalid_config` error whose message starts with `sourceName`. */
export function validatePolicy(value: unknown, sourceName: string): Policy {
  // The JSON round trip removes predicate functions and undefined values, which JSON Schema cannot describe.
  assertMatchesSchema(policySchema, JSON.parse(JSON.stringify(value)), sourceName);
  const policy = value as Policy;
  const seenIds = new Set<string>();
  for (const [index, rule] of (policy.constraints ?? []).entries()) {
    if (typeof rule === "string") continue;
    const throwRuleError = (problem: string): never => {
      throw new ConstraintGuardError("invalid_config", `${sourceName}: constraints[${index}] ${problem}`);
    };
    if (rule.id !== undefined && seenIds.has(rule.id))
      throwRuleError(`repeats the id "${rule.id}"; rule ids must be unique`);
    if (rule.id !== undefined) seenIds.add(rule.id);
    const { check } = rule;
    if (!check) continue;
    const { tool, command, path, argument = {}, predicate } = check;
    const hasCondition = (tool ?? command ?? path ?? predicate) !== undefined || Object.keys(argument).length > 0;
    if (!hasCondition && parseCheckSpecs(rule.text).length === 0) {
      throwRuleError(
        "has a check with no condition, and none can be derived from its text; add tool, command, path or argument",
      );
    }
  }
  return policy;
}
