import type { Iteration, ModelCallEvent, PriceOverrides, Usage } from "../../events.ts";
import type { ModelCost } from "../../reports.ts";
import { toOptionalCount } from "../../util/json-fields.ts";
import { findRates, getBilledModelName, type Rates } from "./prices.ts";
import { addUsage, countInputTokens, createEmptyUsage, normalizeUsage, roundUsd } from "./usage.ts";

/** The name that is reported for a call whose model is not recorded. */
export const UNKNOWN_MODEL = "unknown";

export interface PricedCall {
  /** The tokens of all iterations. */
  usage: Usage;
  /** The cost of each iteration. */
  costs: ModelCost[];
  /** The sum of `costs`. It is undefined if any of them is unpriced. */
  usd: number | undefined;
  /** The cost of the input tokens of the priced iterations. */
  inputUsd: number;
  /** The usage of the first and of the last iteration that had the conversation as its input. */
  firstUsage: Usage;
  lastUsage: Usage;
  /** The rates of `lastUsage`, in which `cacheWrite` is the average over this call's writes. Undefined if unpriced. */
  rates: Rates | undefined;
}

/** Returns the cost of `call`, or undefined if it has no valid usage. */
export function priceCall(call: ModelCallEvent, overrides: PriceOverrides | undefined): PricedCall | undefined {
  const { provider, time, billing } = call;
  const callUsage = normalizeUsage(call.usage);
  if (!callUsage) return undefined;
  const serviceTier = billing?.serviceTier;
  const iterations: Iteration[] = billing?.iterations ?? [{ usage: callUsage, cacheWrite1h: billing?.cacheWrite1h }];
  const usage = createEmptyUsage();
  const costs: ModelCost[] = [];
  let totalUsd: number | undefined = 0;
  let inputUsd = 0;
  let firstUsage: Usage | undefined;
  let lastUsage = callUsage;
  let lastRates: Rates | undefined;
  for (const iteration of iterations) {
    const contextTokens = countInputTokens(iteration.usage);
    let model = iteration.model ?? call.responseModel ?? call.model ?? UNKNOWN_MODEL;
    const tier = iteration.isAuxiliary && iteration.model ? undefined : serviceTier;
    let listRates = findRates({ model, provider, time, contextTokens, serviceTier: tier }, overrides);
    // The policy may name the requested model, such as a deployment, instead of the one in the response.
    if (!iteration.model && call.model && call.model !== model && (!listRates || overrides?.[call.model])) {
      listRates = findRates({ model: call.model, provider, time, contextTokens, serviceTier: tier }, overrides);
      if (listRates) model = call.model;
    }
    const rates = listRates && applyMeanWriteRate(listRates, iteration);
    const searchCount = costs.length === 0 ? (toOptionalCount(billing?.webSearchCount) ?? 0) : 0;
    const usd = rates && roundUsd(computeUsd(iteration.usage, rates) + searchCount * rates.webSearch);
    costs.push({ model: getBilledModelName(model, tier), usd });
    totalUsd = totalUsd === undefined || usd === undefined ? undefined : roundUsd(totalUsd + usd);
    if (rates) inputUsd += computeUsd(iteration.usage, rates) - iteration.usage.output * rates.output;
    addUsage(usage, iteration.usage);
    if (iteration.isAuxiliary) continue;
    firstUsage ??= iteration.usage;
    lastUsage = iteration.usage;
    lastRates = rates;
  }
  return { usage, costs, usd: totalUsd, inputUsd, firstUsage: firstUsage ?? lastUsage, lastUsage, rates: lastRates };
}

function applyMeanWriteRate(rates: Rates, { usage, cacheWrite1h }: Iteration): Rates {
  if (!cacheWrite1h || usage.cache_write === 0) return rates;
  const share = Math.min(cacheWrite1h / usage.cache_write, 1);
  return { ...rates, cacheWrite: share * rates.cacheWrite1h + (1 - share) * rates.cacheWrite };
}

function computeUsd({ input, cache_read, cache_write, output }: Usage, rates: Rates): number {
  return input * rates.input + cache_read * rates.cacheRead + cache_write * rates.cacheWrite + output * rates.output;
}
