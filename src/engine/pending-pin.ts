import { getHistoryTokenLimit } from "../constraints/history/limits.ts";
import { buildPin, type Pin } from "../constraints/pin.ts";
import type { RuleStore } from "../constraints/rule-store.ts";
import type { Origin } from "../events.ts";
import type { Policy } from "../project/policy.ts";
import type { Scope } from "../scope/scope.ts";
import { CHARACTERS_PER_TOKEN } from "../tokens.ts";
import type { PinRequest } from "./session-types.ts";
import type { ThreadContext } from "./thread-context.ts";

export const DEFAULT_PIN_TOKENS = 2000;

/** Returns a pin of the rules, the scope reminder and the history that `thread` lacks, or undefined if it lacks none. */
export function buildPendingPin(
  { agent, origins, maxCharacters, shouldRepin, loadHistory, isHistoryDue }: PinRequest,
  thread: ThreadContext,
  ruleStore: RuleStore,
  policy: Policy | undefined,
  scope: Scope | undefined,
): Pin | undefined {
  const isRequestedOrigin = (origin: Origin): boolean => origins?.includes(origin) ?? true;
  const activeRules = ruleStore.getActiveRules();
  const rules = (shouldRepin ? activeRules : thread.getMissingRules(activeRules)).filter(
    (rule) => isRequestedOrigin(rule.origin) && (thread.needsPin(rule) || shouldRepin?.(rule)),
  );
  const scopeReminder =
    (thread.scopeMissing || shouldRepin) && isRequestedOrigin("policy") ? scope?.formatReminder() : undefined;
  const needsHistory = agent === undefined && (isHistoryDue || rules.some(({ origin }) => origin === "user"));
  const history = needsHistory && getHistoryTokenLimit(policy) > 0 ? loadHistory?.() : undefined;
  if (rules.length === 0 && scopeReminder === undefined && !history) return undefined;
  const pin = buildPin(rules, {
    maxTokens: policy?.pin?.max_tokens ?? DEFAULT_PIN_TOKENS,
    // An explicit `pin.max_tokens` also limits history, whereas the default limits only the rules.
    maxCharacters: Math.min(maxCharacters ?? Infinity, (policy?.pin?.max_tokens ?? Infinity) * CHARACTERS_PER_TOKEN),
    scope: scopeReminder,
    history: history && { ...history, maxTokens: getHistoryTokenLimit(policy), rules: ruleStore.getAllRules() },
  });
  return pin.text === "" ? undefined : pin;
}
