import type { ModelInfo, ModelPrice } from "@pydantic/genai-prices";
import type { PriceOverride, PriceOverrides } from "../../events.ts";
import { loadPriceTable } from "./price-table.cjs";

/** The prices of one request, in US dollars for one token or one search. */
export interface Rates {
  input: number;
  cacheRead: number;
  cacheWrite: number;
  cacheWrite1h: number;
  output: number;
  webSearch: number;
}

export interface RateQuery {
  model: string;
  /** A `gen_ai.provider.name`. */
  provider?: string;
  /** The time of the request in epoch milliseconds, because prices change. */
  time: number;
  /** All input tokens of the request, which select the long-context tier. */
  contextTokens: number;
  serviceTier?: string;
}

/** A price that depends on the time of day changes only at a multiple of this interval. */
const PRICE_INTERVAL_MS = 1_800_000;
const MAX_CACHED_MODEL_COUNT = 500;
const MAX_CACHED_VARIANT_COUNT = 8;
const TOKENS_PER_PRICE_UNIT = 1_000_000;
const SEARCHES_PER_PRICE_UNIT = 1000;
/** The price table's ids for the providers whose `gen_ai.provider.name` it does not resolve to them. */
const PROVIDER_IDS = new Map([
  ["azure.ai.openai", "azure"],
  ["gcp.vertex_ai", "google"],
  ["mistral_ai", "mistral"],
  ["x_ai", "x-ai"],
]);
/** This tier costs several times the standard one, so it is unpriced if it has no price of its own. */
const FAST_TIER = "fast";
/** The price of a one-hour cache write as a multiple of the input price, for an entry that does not state it. */
const CACHE_WRITE_1H_FACTOR = 2;

/** A range of epoch milliseconds. `endTime` is exclusive. */
interface Period {
  startTime: number;
  endTime: number;
}

/** The list rates of a model for one provider, service tier and period. */
interface CachedRates extends Pick<RateQuery, "provider" | "serviceTier">, Period {
  /** In descending order of `start`. It is empty if the model is unpriced. */
  tiers: { start: number; rates: Rates }[];
}

/** A look-up in the price table takes about 100 µs. */
const cachedRatesByModel = new Map<string, CachedRates[]>();

/** Returns the name under which `model` is reported and overridden. The fast tier is a suffix. */
export function getBilledModelName(model: string, serviceTier: string | undefined): string {
  return serviceTier === FAST_TIER ? `${model}-${serviceTier}` : model;
}

/** Returns the rates for `query`, or undefined if neither `overrides` nor the price table has the model. */
export function findRates(query: RateQuery, overrides?: PriceOverrides): Rates | undefined {
  const listRates = findListRates(query);
  const override = overrides && findOverride(overrides, getBilledModelName(query.model, query.serviceTier));
  return override ? applyOverride(override, listRates) : listRates;
}

function findListRates(query: RateQuery): Rates | undefined {
  const { model, provider, serviceTier, time, contextTokens } = query;
  const variants = cachedRatesByModel.get(model) ?? [];
  let cached = variants.find(
    (variant) =>
      variant.provider === provider &&
      variant.serviceTier === serviceTier &&
      time >= variant.startTime &&
      time < variant.endTime,
  );
  if (!cached) {
    const period = { startTime: -Infinity, endTime: Infinity };
    const tiers = listTiers(lookUpPrice(query, period));
    cached = { provider, serviceTier, ...period, tiers };
    if (cachedRatesByModel.size >= MAX_CACHED_MODEL_COUNT) cachedRatesByModel.clear();
    cachedRatesByModel.set(model, [cached, ...variants].slice(0, MAX_CACHED_VARIANT_COUNT));
  }
  return cached.tiers.find(({ start }) => contextTokens > start)?.rates;
}

/** Returns the price for the query, and narrows `period` to the times around `time` that have the same price. */
function lookUpPrice({ model, provider, time, serviceTier }: RateQuery, period: Period): ModelPrice | undefined {
  const date = new Date(time);
  const timestamp = Number.isNaN(date.getTime()) ? new Date(0) : date;
  const findMatch = (modelId: string, providerId?: string, priceContext?: Record<string, string>) => {
    const match = loadPriceTable().calcPrice({}, modelId, { providerId, timestamp, priceContext });
    if (match) narrowPeriod(period, match.model, timestamp.getTime());
    return match;
  };
  const isFast = serviceTier === FAST_TIER;
  for (const [modelId, providerId] of listCandidates(model, provider)) {
    const match = findMatch(modelId, providerId, createPriceContext(serviceTier));
    // An entry without a token price is a model whose price is not published, or one that is billed by another unit.
    if (match?.model_price.input_mtok === undefined) continue;
    if (!isFast || match.model.price_variants?.some(({ when }) => when.service_tier === FAST_TIER))
      return match.model_price;
    // The table has the price of Anthropic's fast mode only under a gateway's name for it.
    const fastModelId = `${match.provider.id}/${match.model.id.replace(/(\d)-(\d)$/, "$1.$2")}-${FAST_TIER}`;
    const fastMatch = findMatch(fastModelId, "openrouter");
    return fastMatch?.model.id === fastModelId ? fastMatch.model_price : undefined;
  }
  return undefined;
}

/** Narrows `period` to the changes of the price of a model that are nearest to `time`. */
function narrowPeriod(period: Period, { prices, price_variants: variants }: ModelInfo, time: number): void {
  const intervalStart = time - (time % PRICE_INTERVAL_MS);
  const changeTimes = [...(Array.isArray(prices) ? prices : []), ...(variants ?? [])].flatMap(({ constraint }) => {
    if (!constraint) return [];
    return constraint.type === "start_date"
      ? Date.parse(constraint.start_date)
      : [intervalStart, intervalStart + PRICE_INTERVAL_MS];
  });
  period.startTime = Math.max(period.startTime, ...changeTimes.filter((changeTime) => changeTime <= time));
  period.endTime = Math.min(period.endTime, ...changeTimes.filter((changeTime) => changeTime > time));
}

/** Returns the rates of `price` for each context size at which one of them changes. */
function listTiers(price: ModelPrice | undefined): CachedRates["tiers"] {
  if (!price) return [];
  const starts = Object.values(price).flatMap((value) =>
    typeof value === "object" ? value.tiers.map(({ start }) => start) : [],
  );
  return [...new Set([-1, ...starts])]
    .sort((a, b) => b - a)
    .map((start) => ({ start, rates: toRates(price, start + 1) }));
}

function createPriceContext(serviceTier: string | undefined): Record<string, string> | undefined {
  if (serviceTier === undefined) return undefined;
  return serviceTier === "batch" ? { processing: "batch" } : { service_tier: serviceTier };
}

/**
 * Lists the ids to look up, most specific first. A client of one provider's API often calls another provider, so the
 * model's name alone is the fallback. A gateway writes that name as `vendor/model`.
 */
function listCandidates(model: string, provider: string | undefined): [modelId: string, providerId?: string][] {
  const candidates: [string, string?][] = provider ? [[model, PROVIDER_IDS.get(provider) ?? provider]] : [];
  const baseName = model.slice(model.lastIndexOf("/") + 1);
  candidates.push([baseName]);
  if (/^[a-z-]+\.[a-z]/.test(baseName)) candidates.push([baseName, "aws"]);
  return candidates;
}

function toRates(price: ModelPrice, contextTokens: number): Rates {
  // A long-context price applies to every token of a request whose input exceeds the start of the tier.
  const getRate = (key: string, unitSize = TOKENS_PER_PRICE_UNIT): number | undefined => {
    const value = price[key];
    if (typeof value !== "object") return value === undefined ? undefined : value / unitSize;
    return (value.tiers.findLast(({ start }) => contextTokens > start)?.price ?? value.base) / unitSize;
  };
  const input = getRate("input_mtok") ?? 0;
  return {
    input,
    cacheRead: getRate("cache_read_mtok") ?? input,
    cacheWrite: getRate("cache_write_mtok") ?? input,
    cacheWrite1h: getRate("cache_write_1h_mtok") ?? input * CACHE_WRITE_1H_FACTOR,
    output: getRate("output_mtok") ?? 0,
    webSearch: getRate("web_searches_kcount", SEARCHES_PER_PRICE_UNIT) ?? 0,
  };
}

/** Returns the override with the key `model`, or else the one with the longest `prefix*` key that matches it. */
function findOverride(overrides: PriceOverrides, model: string): PriceOverride | undefined {
  if (Object.hasOwn(overrides, model)) return overrides[model];
  const [longestKey] = Object.keys(overrides)
    .filter((key) => key.endsWith("*") && model.startsWith(key.slice(0, -1)))
    .sort((a, b) => b.length - a.length);
  return longestKey === undefined ? undefined : overrides[longestKey];
}

/** A cache price that `override` omits keeps its ratio to the input price in `listRates`, or equals the input price. */
function applyOverride(override: PriceOverride, listRates: Rates | undefined): Rates {
  const getRate = (price: number | undefined, key: keyof Rates): number =>
    (price ?? override.input * (listRates?.input ? listRates[key] / listRates.input : 1)) / TOKENS_PER_PRICE_UNIT;
  return {
    input: getRate(override.input, "input"),
    cacheRead: getRate(override.cache_read, "cacheRead"),
    cacheWrite: getRate(override.cache_write, "cacheWrite"),
    cacheWrite1h: getRate(override.cache_write_1h ?? override.input * CACHE_WRITE_1H_FACTOR, "cacheWrite1h"),
    output: getRate(override.output, "output"),
    webSearch: listRates?.webSearch ?? 0,
  };
}
