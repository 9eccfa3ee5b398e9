import { CacheTracker } from "../budget/cost/cache-tracker.ts";
import { CostLog } from "../budget/cost/cost-log.ts";
import { priceCall } from "../budget/cost/price-call.ts";
import { addUsage, countInputTokens } from "../budget/cost/usage.ts";
import type { ReadLog } from "../budget/read-log.ts";
import type { ModelCallEvent, PriceOverrides } from "../events.ts";
import { MAIN_THREAD, type SessionCounts, type SessionState } from "./session-types.ts";
import type { ThreadContext } from "./thread-context.ts";
import type { Timeline } from "./timeline.ts";

/** Accounts for the usage, the cost and the cache misses of a session's model calls, and emits their findings. */
export class ModelCalls {
  readonly costLog: CostLog;
  readonly cacheTracker: CacheTracker;
  readonly #timeline: Timeline;
  readonly #readLog: ReadLog;
  readonly #counts: SessionCounts;

  constructor(timeline: Timeline, readLog: ReadLog, counts: SessionCounts, state?: SessionState) {
    this.#timeline = timeline;
    this.#readLog = readLog;
    this.#counts = counts;
    this.costLog = new CostLog(state?.costs, counts.model_calls);
    this.cacheTracker = new CacheTracker(state?.cachedPrefixes);
  }

  recordCall(event: ModelCallEvent, thread: ThreadContext, prices: PriceOverrides | undefined): void {
    const { time, startTime, agent, id, model, provider, errorType } = event;
    const pricedCall = priceCall(event, prices);
    const cacheMiss = pricedCall && this.cacheTracker.recordCall(agent ?? MAIN_THREAD, event, pricedCall);
    if (event.isCopy) return;
    this.#counts.model_calls++;
    if (pricedCall) addUsage(this.#counts.usage, pricedCall.usage);
    // A failed call that reports no usage is not billed.
    if (pricedCall || errorType === undefined) this.costLog.recordCall(pricedCall);
    this.#readLog.recordModelCall(agent ?? MAIN_THREAD, pricedCall);
    // The properties are listed explicitly because object spread would double the run time of this method.
    const { seq, turn, startTime: clampedStartTime } = this.#timeline.createFindingHeader(time, agent, startTime);
    this.#timeline.findings.push({
      type: "chat",
      seq,
      turn,
      startTime: clampedStartTime,
      time,
      agent,
      id,
      model,
      provider,
      usage: pricedCall?.usage,
      contextTokens: pricedCall && countInputTokens(pricedCall.lastUsage),
      usd: pricedCall?.usd,
      costs: pricedCall?.costs,
      responseModel: event.responseModel,
      finishReasons: event.finishReasons,
      reasoningTokens: event.reasoningTokens,
      compacted: thread.justCompacted,
      hasCompactedContext: thread.isCompacted,
      errorType,
    });
    if (cacheMiss) {
      this.costLog.recordCacheMiss({ turn, ...cacheMiss });
      const header = this.#timeline.createFindingHeader(time, agent);
      this.#timeline.findings.push({ type: "cache_miss", model, ...cacheMiss, ...header });
    }
    thread.justCompacted = false;
  }
}
