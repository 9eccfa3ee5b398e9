import type { Usage } from "../../src/events.ts";

type TokenCount = number | null | undefined;

/** Creates a `Usage` from the counts of an API whose `input` count includes `cacheRead` and `cacheWrite`. */
export function createUsageFromTotals(
  input: TokenCount,
  output: TokenCount,
  cacheRead?: TokenCount,
  cacheWrite?: TokenCount,
): Usage | undefined {
  if (typeof input !== "number" && typeof output !== "number") return undefined;
  const cache_read = cacheRead ?? 0;
  const cache_write = cacheWrite ?? 0;
  return { input: Math.max((input ?? 0) - cache_read - cache_write, 0), cache_read, cache_write, output: output ?? 0 };
}
