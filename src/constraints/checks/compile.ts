import type { Action, Check, Rule, ToolCall } from "../../events.ts";
import type { CallEffects } from "../../tool-calls/types.ts";
import type { Workspace } from "../../tool-calls/workspace.ts";
import { buildChecks, type CheckSpec, type DerivedCheck, parseCheckSpecs } from "./derive.ts";
import { compileExplicitCheck } from "./explicit.ts";
import { MatchContext, type Matcher, type PredicateEvaluator } from "./matchers.ts";
import { createRequestPredicate } from "./waivers.ts";

export interface Violation {
  rule: Rule;
  action: Action;
  /** The command, path or tool name that matched the check. */
  detail: string;
}

export interface CheckSet {
  /** True if at least one check has the action `ask` or `deny`. */
  isEnforcing: boolean;
  /** Returns at most one violation per rule. `waivedKeys` is the result of `findWaivedKeys` for the latest prompt. */
  findViolations(
    call: ToolCall,
    effects: CallEffects,
    waivedKeys?: readonly string[],
    evaluatePredicate?: PredicateEvaluator,
  ): Violation[];
  /** Returns the keys of the derived checks that `prompt` waives by requesting the action, as in "now commit it". */
  findWaivedKeys(prompt: string): string[];
}

interface CompiledCheck {
  rule: Rule;
  action: Action;
  matcher: Matcher;
  /** Set if an operator message can waive the check. */
  waiver?: { key: string; check: DerivedCheck };
}

// Checks are recompiled whenever any rule changes, so the results for unchanged rules are cached.
const derivedCheckCache = new WeakMap<Rule, { specs: CheckSpec[]; derivedChecks: DerivedCheck[] }>();

/** Returns the checks that the policy `entries` state, keyed by the id of the rule at the same index of `rules`. */
export function indexExplicitChecks(
  rules: readonly Rule[],
  entries: readonly (string | { check?: Check })[],
): Map<string, Check> {
  return new Map(
    rules.flatMap((rule, index) => {
      const entry = entries[index];
      return typeof entry === "object" && entry.check ? [[rule.id, entry.check] as const] : [];
    }),
  );
}

function compileRuleChecks(
  rule: Rule,
  check: Check | undefined,
  derivedAction: Action | "off",
  specsByRuleText: Map<string, CheckSpec[]>,
): CompiledCheck[] {
  const matcher = check && compileExplicitCheck(check);
  if (matcher) return [{ rule, action: check.action ?? "record", matcher }];
  // A `should` rule only produces a reminder, unless `check.action` is set explicitly.
  const action = check?.action ?? (rule.severity === "should" && derivedAction !== "off" ? "record" : derivedAction);
  if (action === "off") return [];
  const cached = derivedCheckCache.get(rule);
  const specs = cached?.specs ?? specsByRuleText.get(rule.text) ?? parseCheckSpecs(rule.text);
  const derivedChecks = cached?.derivedChecks ?? buildChecks(specs);
  derivedCheckCache.set(rule, { specs, derivedChecks });
  specsByRuleText.set(rule.text, specs);
  // A user message cannot waive a policy or system rule unless the rule text allows it (`onRequest`).
  const isUserWaivable = rule.origin === "user" || rule.origin === "file";
  return derivedChecks.map((derivedCheck, index) => ({
    rule,
    action,
    matcher: derivedCheck.matcher,
    waiver: isUserWaivable || derivedCheck.onRequest ? { key: `${rule.id} ${index}`, check: derivedCheck } : undefined,
  }));
}

/** Returns the action for a call that violates `rule`, or undefined if the rule has no explicit or derived check. */
export function getCheckAction(
  rule: Rule,
  check: Check | undefined,
  derivedAction: Action | "off" = "record",
): Action | undefined {
  return compileRuleChecks(rule, check, derivedAction, new Map())[0]?.action;
}

/**
 * Compiles the checks of `entries`. A rule with an explicit `check` uses it. Any other rule gets the checks derived
 * from its text, with `derivedAction` as their action. `specsByRuleText` is a cache that this function reads and
 * updates.
 */
export function compileChecks(
  entries: readonly { rule: Rule; check?: Check }[],
  derivedAction: Action | "off",
  workspace: Workspace,
  specsByRuleText: Map<string, CheckSpec[]> = new Map(),
): CheckSet {
  const checks = entries.flatMap(({ rule, check }) => compileRuleChecks(rule, check, derivedAction, specsByRuleText));

  return {
    isEnforcing: checks.some(({ action }) => action !== "record"),
    findViolations(call, effects, waivedKeys = [], evaluatePredicate): Violation[] {
      if (checks.length === 0) return [];
      const context = new MatchContext(call, effects, workspace, evaluatePredicate);
      const violations: Violation[] = [];
      for (const { rule, action, matcher, waiver } of checks) {
        if (violations.at(-1)?.rule === rule || (waiver && waivedKeys.includes(waiver.key))) continue;
        const detail = matcher(context);
        if (detail !== undefined) violations.push({ rule, action, detail });
      }
      return violations;
    },
    findWaivedKeys(prompt): string[] {
      const waivers = checks.flatMap(({ waiver }) => waiver ?? []);
      if (waivers.length === 0) return [];
      const isRequested = createRequestPredicate(prompt);
      return waivers.filter(({ check }) => isRequested(check)).map(({ key }) => key);
    },
  };
}
