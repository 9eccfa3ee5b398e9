import type { ContextBreakdown, ContextShare } from "../reports.ts";
import type { PricedCall } from "./cost/price-call.ts";
import { countInputTokens, roundUsd } from "./cost/usage.ts";

/** The prices of one model call, in US dollars for each input token. */
export interface PositionRates {
  /** For tokens that were added since the previous call of the thread. */
  added: number;
  /** For tokens after the prefix that the previous call also had. */
  carried: number;
}

interface ThreadState {
  /** Undefined until the first model call with usage. */
  prefixTokens?: number;
  /** The estimated size of the messages before that call. */
  messageTokens: number;
  previousInputTokens: number;
  /** The tokens of the results since the previous model call. */
  addedTokensByTool: [string, number][];
}

/** The property names are part of the stored format. */
export interface BreakdownState {
  prefix: ContextShare;
  conversation: ContextShare;
  tools: [string, ContextShare][];
  threads: [string, ThreadState][];
}

const createShare = (): ContextShare => ({ carried_tokens: 0, usd: 0 });

const createThreadState = (): ThreadState => ({ messageTokens: 0, previousInputTokens: 0, addedTokensByTool: [] });

const roundShare = ({ carried_tokens, usd }: ContextShare): ContextShare => ({
  carried_tokens,
  usd: Math.max(0, roundUsd(usd)),
});

function addToShare(share: ContextShare, tokens: number, usd: number): void {
  share.carried_tokens += tokens;
  share.usd += usd;
}

/**
 * Divides the input tokens and the input cost of each model call among the prefix, the tool results and the
 * conversation. A cache covers the start of a request, so the price of a token depends on its position.
 */
export class BreakdownLog {
  readonly #prefix: ContextShare;
  readonly #conversation: ContextShare;
  readonly #sharesByTool: Map<string, ContextShare>;
  readonly #threads: Map<string, ThreadState>;

  constructor(state?: BreakdownState) {
    this.#prefix = state?.prefix ?? createShare();
    this.#conversation = state?.conversation ?? createShare();
    this.#sharesByTool = new Map(state?.tools);
    this.#threads = new Map(state?.threads);
  }

  recordMessage(threadName: string, tokens: number): void {
    const thread = this.#getOrCreateThread(threadName);
    if (thread.prefixTokens === undefined) thread.messageTokens += tokens;
  }

  recordResult(threadName: string, tool: string, tokens: number): void {
    const { addedTokensByTool } = this.#getOrCreateThread(threadName);
    const entry = addedTokensByTool.find(([name]) => name === tool);
    if (entry) entry[1] += tokens;
    else addedTokensByTool.push([tool, tokens]);
  }

  removeThread(threadName: string): void {
    this.#threads.delete(threadName);
  }

  /** `tokensByTool` describes the results in the request. Returns undefined if `call` is unpriced. */
  recordModelCall(
    threadName: string,
    call: PricedCall,
    tokensByTool: ReadonlyMap<string, number>,
  ): PositionRates | undefined {
    const { lastUsage: usage, rates } = call;
    const inputTokens = countInputTokens(usage);
    if (inputTokens === 0) return undefined;
    const thread = this.#getOrCreateThread(threadName);
    let resultTokens = 0;
    for (const tokens of tokensByTool.values()) resultTokens += tokens;
    thread.prefixTokens ??= Math.max(0, inputTokens - thread.messageTokens - resultTokens);
    const prefixEnd = Math.min(thread.prefixTokens, inputTokens);
    // A request that is smaller than the previous one was compacted, so all of its messages are new.
    const carriedEnd =
      inputTokens < thread.previousInputTokens ? prefixEnd : Math.max(prefixEnd, thread.previousInputTokens);

    const { input = 0, cacheRead: cached = 0, cacheWrite = 0 } = rates ?? {};
    const uncachedUsd = usage.input * input + usage.cache_write * cacheWrite;
    const uncached = uncachedUsd / (usage.input + usage.cache_write || 1);
    const getMeanRate = (start: number, end: number): number => {
      if (end <= start) return start < usage.cache_read ? cached : uncached;
      const cachedFraction = Math.min(1, Math.max(0, (usage.cache_read - start) / (end - start)));
      return cachedFraction * cached + (1 - cachedFraction) * uncached;
    };
    const added = getMeanRate(carriedEnd, inputTokens);
    const carried = carriedEnd > prefixEnd ? getMeanRate(prefixEnd, carriedEnd) : added;
    addToShare(this.#prefix, prefixEnd, prefixEnd * getMeanRate(0, prefixEnd));

    // The results are estimates, so they are scaled down if they exceed the provider's count.
    let remainingTokens = inputTokens - prefixEnd;
    let remainingUsd = (carriedEnd - prefixEnd) * carried + (inputTokens - carriedEnd) * added;
    const scale = resultTokens > remainingTokens ? remainingTokens / resultTokens : 1;
    for (const [tool, estimatedTokens] of tokensByTool) {
      const tokens = Math.floor(estimatedTokens * scale);
      const addedTokens = Math.min(tokens, thread.addedTokensByTool.find(([name]) => name === tool)?.[1] ?? 0);
      const usd = Math.min(remainingUsd, addedTokens * added + (tokens - addedTokens) * carried);
      addToShare(
        this.#sharesByTool.get(tool) ?? this.#sharesByTool.getOrInsertComputed(tool, createShare),
        tokens,
        usd,
      );
      remainingTokens -= tokens;
      remainingUsd -= usd;
    }
    addToShare(this.#conversation, remainingTokens, remainingUsd);
    // The other passes of a call, such as an advisor's, have inputs that no event describes.
    const lastPassUsd = uncachedUsd + usage.cache_read * cached;
    addToShare(this.#conversation, countInputTokens(call.usage) - inputTokens, call.inputUsd - lastPassUsd);
    thread.previousInputTokens = inputTokens;
    thread.addedTokensByTool = [];
    return rates && { added, carried };
  }

  createReport(): ContextBreakdown {
    const tools = [...this.#sharesByTool]
      .map(([tool, share]) => ({ tool, ...roundShare(share) }))
      .sort((a, b) => b.usd - a.usd || b.carried_tokens - a.carried_tokens);
    const sumShares = (shares: readonly ContextShare[]): ContextShare => {
      const total = createShare();
      for (const { carried_tokens, usd } of shares) addToShare(total, carried_tokens, usd);
      return roundShare(total);
    };
    return {
      ...sumShares([this.#prefix, ...tools, this.#conversation]),
      prefix: roundShare(this.#prefix),
      tool_results: { ...sumShares(tools), tools },
      conversation: roundShare(this.#conversation),
    };
  }

  toJSON(): BreakdownState {
    return {
      prefix: this.#prefix,
      conversation: this.#conversation,
      tools: [...this.#sharesByTool],
      threads: [...this.#threads],
    };
  }

  #getOrCreateThread(name: string): ThreadState {
    // This runs on every model call, and `get` is measurably faster than `getOrInsertComputed` for an existing key.
    return this.#threads.get(name) ?? this.#threads.getOrInsertComputed(name, createThreadState);
  }
}
