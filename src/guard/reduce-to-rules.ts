import type { RuleStoreState } from "../constraints/rule-store.ts";
import type { SavedConversation } from "./conversation.ts";

/** Returns true if `ruleState` has a rule or a revocation that the next request would not declare again. */
export function hasConversationRules({ said, ended, sources }: RuleStoreState): boolean {
  return said.length > 0 || ended.length > 0 || sources.some(([, rules]) => rules[0]?.origin === "file");
}

/**
 * Returns `saved` without its message digests, read log and rules that every request declares again. The next request
 * is then read like a history that the guard sees for the first time. Returns undefined if no rule would remain.
 */
export function reduceToRules(saved: SavedConversation): SavedConversation | undefined {
  const { session, context } = saved;
  const { ledger } = session;
  if (!hasConversationRules(ledger)) return undefined;
  // A revocation is valid only while the source of its rule is declared.
  const sources = ledger.sources.filter(([, rules]) => ledger.ended.length > 0 || rules[0]?.origin === "file");
  return {
    ...saved,
    session: { ...session, ledger: { ...ledger, sources }, threads: [], recipes: undefined, reads: undefined },
    context: { ...context, parts: [], system: undefined, notes: [], awaited: [] },
  };
}
