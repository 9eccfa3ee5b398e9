/** Reads the usage and the cache diagnosis of a response of Anthropic's Messages API, from a transcript or an SDK. */
import type { Billing, CacheMissCause, Iteration, Usage } from "../../events.ts";
import { type JsonObject, toArray, toJsonObject, toOptionalCount, toOptionalString } from "../../util/json-fields.ts";
import { addUsage, countInputTokens, createEmptyUsage, normalizeUsage } from "./usage.ts";

const CAUSES_BY_REASON = new Map<unknown, CacheMissCause>([
  ["model_changed", "model_changed"],
  ["system_changed", "system_changed"],
  ["tools_changed", "tools_changed"],
  ["messages_changed", "history_changed"],
]);

/** Returns undefined if a count of `usage` or of one of its iterations is invalid, so that the call is unpriced. */
export function parseMessageUsage(usage: JsonObject): Usage | undefined {
  return toArray(usage.iterations).every((entry) => parseCounts(toJsonObject(entry))) ? parseCounts(usage) : undefined;
}

function parseCounts(usage: JsonObject): Usage | undefined {
  const { input_tokens: input = 0, output_tokens: output = 0 } = usage;
  const { cache_read_input_tokens: cache_read, cache_creation_input_tokens: cache_write } = usage;
  return normalizeUsage({ input, cache_read, cache_write, output });
}

/** Returns the billing details in the `usage` object of a response, or undefined if all have their default values. */
export function parseMessageBilling(usage: JsonObject): Billing | undefined {
  const cacheWrite1h = parseCacheWrite1h(usage);
  const serviceTier = usage.speed === "fast" ? "fast" : usage.service_tier === "batch" ? "batch" : undefined;
  const webSearchCount = toOptionalCount(toJsonObject(usage.server_tool_use).web_search_requests) || undefined;
  const iterations = parseIterations(usage);
  const hasDetails = cacheWrite1h ?? serviceTier ?? webSearchCount ?? iterations;
  return hasDetails === undefined ? undefined : { cacheWrite1h, serviceTier, webSearchCount, iterations };
}

/** Returns the cause in the `diagnostics` object of a response, if it names one. */
export function parseMessageDiagnosis(diagnostics: unknown): CacheMissCause | undefined {
  return diagnostics ? CAUSES_BY_REASON.get(toJsonObject(toJsonObject(diagnostics).cache_miss_reason).type) : undefined;
}

function parseCacheWrite1h(usage: JsonObject): number | undefined {
  return toOptionalCount(toJsonObject(usage.cache_creation).ephemeral_1h_input_tokens) || undefined;
}

function parseIteration(entry: JsonObject): Iteration {
  const { type = "message" } = entry;
  return {
    model: toOptionalString(entry.model),
    usage: parseCounts(entry) ?? createEmptyUsage(),
    cacheWrite1h: parseCacheWrite1h(entry),
    isAuxiliary: type !== "message" && type !== "fallback_message",
  };
}

/**
 * Returns the iterations of `usage`, or undefined if the top-level counts describe the response completely. Those counts
 * omit advisor and compaction iterations, and they replace the other iterations if the list lacks some of those.
 */
function parseIterations(usage: JsonObject): Iteration[] | undefined {
  const entries = toArray(usage.iterations);
  if (entries.length === 0) return undefined;
  const iterations = entries.map((entry) => parseIteration(toJsonObject(entry)));
  const auxiliaryIterations = iterations.filter(({ isAuxiliary }) => isAuxiliary);
  if (iterations.length === 1 && auxiliaryIterations.length === 0) return undefined;
  const listedUsage = createEmptyUsage();
  for (const iteration of iterations) if (!iteration.isAuxiliary) addUsage(listedUsage, iteration.usage);
  const topLevel = parseIteration(usage);
  const isComplete =
    countInputTokens(listedUsage) >= countInputTokens(topLevel.usage) && listedUsage.output >= topLevel.usage.output;
  if (isComplete) return iterations;
  return auxiliaryIterations.length === 0 ? undefined : [topLevel, ...auxiliaryIterations];
}
