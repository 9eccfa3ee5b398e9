import { normalizeInclusiveUsage } from "../../budget/cost/usage.ts";
import type { Usage } from "../../events.ts";
import { type JsonObject, toJsonObject, toOptionalCount } from "../../util/json-fields.ts";

export interface UsageState {
  total?: Usage;
  /**
   * Whether the file has a usage record for each response. Unlike `total`, those records include compaction requests.
   */
  itemised?: boolean;
}

/**
 * Returns the usage that `payload`, a `token_usage_record` or `token_count`, adds. Returns undefined for a repeated
 * count and for the estimate that Codex writes after a compaction. Returns `"invalid"` for a response with an invalid count.
 */
export function computeUsageDelta(state: UsageState, payload: JsonObject): Usage | "invalid" | undefined {
  if (payload.type !== "token_count") {
    state.itemised = true;
    return payload.usage ? (parseUsage(payload.usage) ?? "invalid") : undefined;
  }
  const info = toJsonObject(payload.info);
  const previousTotal = state.total;
  const total = parseUsage(info.total_token_usage);
  state.total = total ?? previousTotal;
  const totalDelta = total && previousTotal ? subtractUsage(total, previousTotal) : total;
  if (state.itemised || (totalDelta && isZeroUsage(totalDelta))) return undefined;
  const usage = parseUsage(info.last_token_usage) ?? totalDelta;
  if (!usage && (info.last_token_usage ?? info.total_token_usage)) return "invalid";
  return usage && !isZeroUsage(usage) && Object.values(usage).every((count) => count >= 0) ? usage : undefined;
}

/** Returns the reasoning tokens of the one response that `payload` describes, or undefined if there are none. */
export function getReasoningTokens(payload: JsonObject): number | undefined {
  const usage = toJsonObject(payload.usage ?? toJsonObject(payload.info).last_token_usage);
  return toOptionalCount(usage.reasoning_output_tokens) || undefined;
}

function parseUsage(value: unknown): Usage | undefined {
  if (!value) return undefined;
  const usage = toJsonObject(value);
  const { input_tokens: input = 0, output_tokens: output = 0 } = usage;
  const { cached_input_tokens: cache_read, cache_write_input_tokens: cache_write } = usage;
  return normalizeInclusiveUsage({ input, cache_read, cache_write, output });
}

function subtractUsage(after: Usage, previousTotal: Usage): Usage {
  return {
    input: after.input - previousTotal.input,
    cache_read: after.cache_read - previousTotal.cache_read,
    cache_write: after.cache_write - previousTotal.cache_write,
    output: after.output - previousTotal.output,
  };
}

function isZeroUsage(usage: Usage): boolean {
  return usage.input === 0 && usage.cache_read === 0 && usage.cache_write === 0 && usage.output === 0;
}
