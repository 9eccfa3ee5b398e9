/** Reads the details that determine the cost of a call from the responses of providers. */
import { parseMessageBilling, parseMessageDiagnosis } from "../../src/budget/cost/messages-api.ts";
import type { CacheMissCause } from "../../src/events.ts";
import type { ModelReply } from "../../src/guard/calls.ts";
import { toArray, toJsonObject, toOptionalCount, toOptionalString } from "../../src/util/json-fields.ts";

type BillingDetails = Pick<ModelReply, "billing" | "cache">;

const DAY_MS = 86_400_000;
const CAUSES_BY_OPENAI_REASON = new Map<unknown, CacheMissCause>([
  ["model_changed", "model_changed"],
  ["tools_changed", "tools_changed"],
]);

/** Reads a response of the Messages API, or an object that has its `usage` and `diagnostics`. */
export function parseAnthropicBilling(response: unknown): BillingDetails {
  const { usage, diagnostics } = toJsonObject(response);
  const diagnosis = parseMessageDiagnosis(diagnostics);
  return { billing: parseMessageBilling(toJsonObject(usage)), cache: diagnosis && { diagnosis } };
}

/** Reads a response of the Responses or Chat Completions API, or an object that has its top-level properties. */
export function parseOpenAIBilling(response: unknown): BillingDetails {
  const { service_tier, prompt_cache_diagnostics, prompt_cache_retention } = toJsonObject(response);
  const serviceTier = toOptionalString(service_tier);
  const billing = serviceTier === undefined ? undefined : { serviceTier };
  if (!prompt_cache_diagnostics && prompt_cache_retention !== "24h") return { billing };
  const { reason } = toJsonObject(prompt_cache_diagnostics);
  return {
    billing,
    cache: {
      // `input_changed` covers both the instructions and the history, which only the requests distinguish.
      diagnosis: CAUSES_BY_OPENAI_REASON.get(reason),
      isNewBranch: reason === "context_compacted",
      ttlMs: prompt_cache_retention === "24h" ? DAY_MS : undefined,
    },
  };
}

/** Reads a response of Converse, or the `metadata` event of ConverseStream. */
export function parseBedrockBilling(response: unknown): BillingDetails {
  const { usage, serviceTier } = toJsonObject(response);
  const details = toArray(toJsonObject(usage).cacheDetails).map(toJsonObject);
  const cacheWrite1h = toOptionalCount(details.find(({ ttl }) => ttl === "1h")?.inputTokens);
  const tier = toOptionalString(toJsonObject(serviceTier).type);
  return { billing: cacheWrite1h || tier ? { cacheWrite1h, serviceTier: tier } : undefined };
}

/** Reads the part of a provider's `response` that a framework passes on, whose provider is not known. */
export function parseProviderBilling(response: unknown): BillingDetails {
  const [anthropic, openai] = [parseAnthropicBilling(response), parseOpenAIBilling(response)];
  return {
    billing: anthropic.billing ?? openai.billing ?? parseBedrockBilling(response).billing,
    cache: anthropic.cache ?? openai.cache,
  };
}
