import type { CacheMisses, CacheMissItem, SessionCost } from "../../reports.ts";
import type { SpanAttributes } from "../../telemetry/names.ts";
import { parseEnumValue } from "./rule-table.ts";

const MAX_CACHE_MISS_ITEM_COUNT = 100;
const KNOWN_CAUSES = ["expired", "model_changed", "system_changed", "tools_changed", "history_changed"] as const;

/** Sums the costs that the spans of one session state. A call whose span states none is unpriced. */
export class CostTable {
  readonly #unpricedModels = new Set<string>();
  readonly #cacheMisses: CacheMisses = { count: 0, tokens: 0, usd: 0, by_cause: {}, items: [] };
  #usd = 0;
  #unpricedCallCount = 0;

  recordModelCall(attributes: SpanAttributes): void {
    const usd = attributes["constraintguard.cost.usd"];
    if (usd === undefined) this.#unpricedCallCount++;
    else this.#usd += usd;
    for (const model of attributes["constraintguard.cost.unpriced_models"] ?? []) this.#unpricedModels.add(model);
  }

  recordCacheMiss(attributes: SpanAttributes, turn: number): CacheMissItem {
    const misses = this.#cacheMisses;
    const item: CacheMissItem = {
      turn,
      cause: parseEnumValue(attributes["constraintguard.cache.cause"], KNOWN_CAUSES) ?? "unknown",
      tokens: attributes["constraintguard.cache.missed_tokens"] ?? 0,
      usd: attributes["constraintguard.cache.cost_usd"],
      message_index: attributes["constraintguard.cache.message_index"],
      idle_seconds: attributes["constraintguard.cache.idle_seconds"],
    };
    const causeTotals = misses.by_cause[item.cause] ?? { count: 0, tokens: 0, usd: 0 };
    misses.by_cause[item.cause] = causeTotals;
    for (const totals of [misses, causeTotals]) {
      totals.count++;
      totals.tokens += item.tokens;
      totals.usd += item.usd ?? 0;
    }
    if (misses.items.push(item) > MAX_CACHE_MISS_ITEM_COUNT) {
      const [cheapestItem] = misses.items.toSorted((a, b) => (a.usd ?? 0) - (b.usd ?? 0) || a.tokens - b.tokens);
      misses.items = misses.items.filter((candidate) => candidate !== cheapestItem);
    }
    return item;
  }

  getCost(): SessionCost {
    return { usd: this.#usd, unpriced_models: [...this.#unpricedModels], unpriced_calls: this.#unpricedCallCount };
  }

  getCacheMisses(): CacheMisses {
    return this.#cacheMisses;
  }
}
