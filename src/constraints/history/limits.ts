export const DEFAULT_HISTORY_TOKENS = 600;

/** Returns the history budget of `policy` in tokens, which is 0 if history is disabled. */
export function getHistoryTokenLimit(policy: { userRules?: boolean; history?: { max_tokens?: number } } = {}): number {
  return policy.userRules === false ? 0 : (policy.history?.max_tokens ?? DEFAULT_HISTORY_TOKENS);
}
