import type { CacheMisses, CacheMissItem, SessionCost } from "../../reports.ts";
import { type PricedCall, UNKNOWN_MODEL } from "./price-call.ts";
import { roundUsd } from "./usage.ts";

/** The serialized form of `CostLog`. The property names are part of the stored format. */
export interface CostLogState {
  cost: SessionCost;
  cacheMisses: CacheMisses;
}

const MAX_MODEL_COUNT = 50;
const MAX_MISS_ITEM_COUNT = 100;

/** The cost and the cache misses of one session. */
export class CostLog {
  readonly state: CostLogState;

  /** Without `state`, the cost of `earlierCallCount` calls that a stored session has already made is unknown. */
  constructor(state: CostLogState | undefined, earlierCallCount: number) {
    const unpriced_models = earlierCallCount > 0 ? [UNKNOWN_MODEL] : [];
    this.state = state ?? {
      cost: { usd: 0, unpriced_models, unpriced_calls: earlierCallCount },
      cacheMisses: { count: 0, tokens: 0, usd: 0, by_cause: {}, items: [] },
    };
  }

  /** Records a model call. `call` is undefined if the provider reported no usage. */
  recordCall(call: PricedCall | undefined): void {
    const { cost } = this.state;
    if (call?.usd === undefined) cost.unpriced_calls++;
    for (const { model, usd } of call?.costs ?? []) {
      if (usd !== undefined) cost.usd = roundUsd(cost.usd + usd);
      else if (cost.unpriced_models.length < MAX_MODEL_COUNT && !cost.unpriced_models.includes(model))
        cost.unpriced_models.push(model);
    }
  }

  recordCacheMiss(item: CacheMissItem): void {
    const { cacheMisses } = this.state;
    const { by_cause, items } = cacheMisses;
    const causeTotals = by_cause[item.cause] ?? { count: 0, tokens: 0, usd: 0 };
    by_cause[item.cause] = causeTotals;
    for (const totals of [cacheMisses, causeTotals]) {
      totals.count++;
      totals.tokens += item.tokens;
      totals.usd = roundUsd(totals.usd + (item.usd ?? 0));
    }
    if (items.push(item) <= MAX_MISS_ITEM_COUNT) return;
    const cheapestItem = items.reduce((a, b) => (((b.usd ?? 0) - (a.usd ?? 0) || b.tokens - a.tokens) <= 0 ? b : a));
    items.splice(items.indexOf(cheapestItem), 1);
  }
}
