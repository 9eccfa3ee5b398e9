import type { Usage } from "../../events.ts";
import { toOptionalCount } from "../../util/json-fields.ts";

export function createEmptyUsage(): Usage {
  return { input: 0, cache_read: 0, cache_write: 0, output: 0 };
}

/**
 * Returns `usage` with 0 for each omitted cache count, or undefined if a count is not a non-negative number. A custom
 * adapter or a provider's response can supply such a value, which would make every later total of the session NaN.
 */
export function normalizeUsage(usage: Record<keyof Usage, unknown> | undefined): Usage | undefined {
  if (!usage) return undefined;
  const input = toOptionalCount(usage.input);
  const cache_read = toOptionalCount(usage.cache_read ?? 0);
  const cache_write = toOptionalCount(usage.cache_write ?? 0);
  const output = toOptionalCount(usage.output);
  if (input === undefined || cache_read === undefined || cache_write === undefined || output === undefined)
    return undefined;
  return { input, cache_read, cache_write, output };
}

/** Like `normalizeUsage`, for a format whose `input` count includes the cached tokens. */
export function normalizeInclusiveUsage(counts: Record<keyof Usage, unknown>): Usage | undefined {
  const usage = normalizeUsage(counts);
  if (usage) usage.input = Math.max(0, usage.input - usage.cache_read - usage.cache_write);
  return usage;
}

/** Adds `usage` to `total`, and returns `total`. */
export function addUsage(total: Usage, usage: Usage): Usage {
  total.input += usage.input;
  total.cache_read += usage.cache_read;
  total.cache_write += usage.cache_write;
  total.output += usage.output;
  return total;
}

/** Returns all input tokens of `usage`, cached ones included. */
export function countInputTokens({ input, cache_read, cache_write }: Usage): number {
  return input + cache_read + cache_write;
}

/** Rounds `usd` to a billionth of a dollar, which removes the noise of floating-point sums. */
export function roundUsd(usd: number): number {
  return Math.round(usd * 1e9) / 1e9;
}
