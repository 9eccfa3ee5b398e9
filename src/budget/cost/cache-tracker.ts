import type { CacheMissCause, ModelCallEvent } from "../../events.ts";
import type { CacheMissItem } from "../../reports.ts";
import type { PricedCall } from "./price-call.ts";
import { countInputTokens, roundUsd } from "./usage.ts";

/** What the last call of a thread left in the provider's cache. The property names are part of the stored format. */
interface CachedPrefix {
  tokens: number;
  model: string | undefined;
  /** The start of the call, from which the lifetime of the entry is measured. */
  time: number;
  ttlMs: number;
  /** True if the provider reports its cache writes, so that `tokens` is known to be cached. */
  isExplicit: boolean;
  /** True if a call of the thread has read from the cache. */
  hasHit: boolean;
  /** True if tool results were removed from the context after the call. */
  isPruned?: true;
}

export type CacheTrackerState = [thread: string, prefix: CachedPrefix][];
export type CacheMiss = Omit<CacheMissItem, "turn">;

const DEFAULT_TTL_MS = 300_000;
const EXTENDED_TTL_MS = 3_600_000;
/** A smaller shortfall is within the block size of a provider's cache, or is the uncached end of a prompt. */
const MIN_MISSED_TOKENS = 1024;
/** The smallest prefix that a provider caches without a request to do so, and the block size of that cache. */
const IMPLICIT_CACHE_LIMITS = {
  gemini: { minTokens: 4096, blockTokens: 4096 },
  default: { minTokens: 1024, blockTokens: 128 },
};
/** A context that shrinks below this share without a recorded reason was compacted or rewound. */
const MIN_CONTINUED_SHARE = 0.7;
const MAX_THREAD_COUNT = 100;

/** Finds the calls that read less from the provider's prompt cache than the previous call of their thread left in it. */
export class CacheTracker {
  readonly #prefixes: Map<string, CachedPrefix>;

  constructor(state?: CacheTrackerState) {
    this.#prefixes = new Map(state);
  }

  /** Makes the next call of `thread` a first call, because its context was replaced on purpose. */
  resetThread(thread: string): void {
    for (const key of this.#prefixes.keys())
      if (key === thread || key.startsWith(`${thread}\n`)) this.#prefixes.delete(key);
  }

  recordEviction(thread: string): void {
    const prefix = this.#prefixes.get(thread);
    if (prefix) prefix.isPruned = true;
  }

  /** Records `call`, whose cost is `pricedCall`, and returns its cache miss if it has one. */
  recordCall(thread: string, call: ModelCallEvent, pricedCall: PricedCall): CacheMiss | undefined {
    if (call.cache?.isStandalone || countInputTokens(pricedCall.lastUsage) === 0) return undefined;
    const key = call.cache?.contextId === undefined ? thread : `${thread}\n${call.cache.contextId}`;
    const previous = this.#prefixes.get(key);
    // Without iterations, the usage of a call with server-side tools is a sum, which is not the size of any prefix.
    const isSum = call.billing?.webSearchCount && !call.billing.iterations;
    // The deletion keeps the keys in order of use.
    if (isSum || this.#prefixes.size > 1) this.#prefixes.delete(key);
    if (isSum) return undefined;
    this.#prefixes.set(key, describePrefix(call, pricedCall, previous));
    if (this.#prefixes.size > MAX_THREAD_COUNT) this.#prefixes.delete(this.#prefixes.keys().next().value ?? "");
    return previous && !call.cache?.isNewBranch ? findMiss(previous, call, pricedCall) : undefined;
  }

  toJSON(): CacheTrackerState {
    return [...this.#prefixes];
  }
}

function describePrefix(call: ModelCallEvent, { lastUsage: usage }: PricedCall, previous?: CachedPrefix): CachedPrefix {
  const { model, billing } = call;
  const isExplicit = usage.cache_write > 0 || requiresCacheMarkers(model);
  const writeTtlMs = billing?.cacheWrite1h ? EXTENDED_TTL_MS : DEFAULT_TTL_MS;
  const { minTokens, blockTokens } = IMPLICIT_CACHE_LIMITS[model?.includes("gemini") ? "gemini" : "default"];
  const inputTokens = countInputTokens(usage);
  const implicitTokens = inputTokens < minTokens ? 0 : inputTokens - (inputTokens % blockTokens);
  return {
    tokens: isExplicit ? usage.cache_read + usage.cache_write : Math.max(implicitTokens, usage.cache_read),
    model,
    time: call.startTime ?? call.time,
    ttlMs: call.cache?.ttlMs ?? (usage.cache_write > 0 ? writeTtlMs : (previous?.ttlMs ?? DEFAULT_TTL_MS)),
    isExplicit,
    hasHit: usage.cache_read > 0 || previous?.hasHit === true,
  };
}

/** Returns true if `model` caches only the prefixes that a request marks. */
function requiresCacheMarkers(model: string | undefined): boolean {
  return model !== undefined && /claude|nova/.test(model);
}

function findMiss(previous: CachedPrefix, call: ModelCallEvent, pricedCall: PricedCall): CacheMiss | undefined {
  const { firstUsage: usage, rates } = pricedCall;
  const isExplicit = usage.cache_write > 0 || requiresCacheMarkers(call.model);
  const cacheableTokens = isExplicit ? usage.cache_read + usage.cache_write : countInputTokens(usage);
  const tokens = Math.min(previous.tokens, cacheableTokens) - usage.cache_read;
  if (tokens < MIN_MISSED_TOKENS) return undefined;
  const isExplained = previous.isPruned ?? call.cache?.change ?? call.cache?.diagnosis;
  if (!isExplained && countInputTokens(usage) < previous.tokens * MIN_CONTINUED_SHARE) return undefined;
  const cause = findCause(previous, call);
  if (!isExplicit) {
    const hasCacheDiscount = rates !== undefined && rates.cacheRead < rates.input;
    const hasHit = usage.cache_read > 0 || (previous.hasHit && cause !== "model_changed");
    // Without a hit, only a changed request to a model with a cache discount shows that a hit was possible.
    const wasHitPossible = hasCacheDiscount && (previous.hasHit || call.cache?.change !== undefined);
    if (!hasHit && !wasHitPossible && !(previous.hasHit && rates === undefined)) return undefined;
  }
  const miss: CacheMiss = { cause, tokens };
  if (rates) miss.usd = roundUsd(tokens * Math.max((isExplicit ? rates.cacheWrite : rates.input) - rates.cacheRead, 0));
  const change = call.cache?.change;
  if (cause === change?.cause && change.messageIndex !== undefined) miss.message_index = change.messageIndex;
  if (cause === "expired") miss.idle_seconds = Math.round(getIdleMs(previous, call) / 1000);
  return miss;
}

function getIdleMs(previous: CachedPrefix, call: ModelCallEvent): number {
  return (call.startTime ?? call.time) - previous.time;
}

function findCause(previous: CachedPrefix, call: ModelCallEvent): CacheMissCause {
  const { model, cache } = call;
  if (cache?.diagnosis) return cache.diagnosis;
  if (model !== undefined && previous.model !== undefined && model !== previous.model) return "model_changed";
  if (cache?.change) return cache.change.cause;
  if (getIdleMs(previous, call) > previous.ttlMs) return "expired";
  return previous.isPruned ? "history_changed" : "unknown";
}
