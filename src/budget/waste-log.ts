import type { WasteKind } from "../events.ts";
import type { BudgetReport, SessionBudget, WasteItem, WasteTotals } from "../reports.ts";
import type { PositionRates } from "./context-breakdown.ts";
import { roundUsd } from "./cost/usage.ts";

/** The part of a tool result that is waste. The property names are part of the stored format. */
export interface Classification extends Pick<WasteItem, "kind" | "tokens" | "path" | "command" | "lines"> {
  /** True if the harness may require this read before an edit. An edit in the same turn then retracts the record. */
  mayPrecedeEdit?: true;
}

/**
 * A tool result that is classified as waste. Its tokens are sent with every model call until it is evicted from the
 * context. The property names are part of the stored format.
 */
interface WasteRecord extends Classification {
  id: number;
  tool: string;
  turn: number;
  time: number;
  thread: string;
  /** The model call count of the thread when the result was added to the context. */
  entered: number;
  /** The model call count of the thread when the result was evicted. It is undefined until then. */
  left?: number;
  /** The cost of one token is the thread's `rateSum` minus this. It is set by the first priced call that carries it. */
  rateOffset?: number;
  /** The final cost. It is set on eviction. */
  usd?: number;
  reported?: true;
}

export interface WasteLogState {
  nextId: number;
  totals: Partial<Record<WasteKind, Partial<WasteTotals>>>;
  modelCalls: [string, number][];
  rateSums?: [string, number][];
  items: WasteRecord[];
}

const WASTE_KINDS: readonly WasteKind[] = ["repeat", "overlap"];
/** The maximum length of the item list in a report. Totals include all records. */
const MAX_LISTED_ITEM_COUNT = 100;

export const createWasteTotals = (saved?: Partial<WasteTotals>): WasteTotals => ({
  count: 0,
  tokens: 0,
  carried_tokens: 0,
  usd: 0,
  ...saved,
});

interface ThreadWaste {
  modelCalls: number;
  /** The cost of carrying one token through all model calls so far. */
  rateSum: number;
  tokensInContext: Record<WasteKind, number>;
  /** The records in the context that have no `rateOffset`. */
  unpricedRecords: Set<WasteRecord>;
}

const createThreadWaste = (): ThreadWaste => ({
  modelCalls: 0,
  rateSum: 0,
  tokensInContext: { repeat: 0, overlap: 0 },
  unpricedRecords: new Set(),
});

/**
 * Records wasted tool results, and the tokens and dollars that model calls spend on carrying them. It maintains running
 * totals, so the time for a call is independent of the session's length.
 */
export class WasteLog {
  /** The wasted tokens of each file, and of each tool, in parentheses, for results that have no file. */
  readonly tokensBySource: Map<string, number>;
  #nextId: number;
  readonly #totals: Record<WasteKind, WasteTotals>;
  readonly #threads = new Map<string, ThreadWaste>();
  readonly #recordsInContext = new Map<number, WasteRecord>();
  readonly #unreportedRecords = new Set<WasteRecord>();
  readonly #retractableRecords = new Set<WasteRecord>();
  #evictedRecords: WasteRecord[] = [];
  #sortedSources: BudgetReport["unused"] | undefined;

  constructor(state?: WasteLogState, tokensBySource?: [string, number][]) {
    this.tokensBySource = new Map(tokensBySource);
    this.#nextId = state?.nextId ?? 0;
    // Stored state may have kinds that are not reported. Their totals are kept, and their records are discarded.
    const { repeat, overlap } = state?.totals ?? {};
    this.#totals = { ...state?.totals, repeat: createWasteTotals(repeat), overlap: createWasteTotals(overlap) };
    for (const [name, modelCalls] of state?.modelCalls ?? []) this.#getOrCreateThread(name).modelCalls = modelCalls;
    for (const [name, rateSum] of state?.rateSums ?? []) this.#getOrCreateThread(name).rateSum = rateSum;
    for (const waste of state?.items ?? []) if (WASTE_KINDS.includes(waste.kind)) this.#indexRecord(waste);
  }

  addRecord(details: Omit<WasteRecord, "id" | "entered">): number {
    const waste = { ...details, id: this.#nextId++, entered: this.#getOrCreateThread(details.thread).modelCalls };
    this.#addToTotals(waste, 1);
    this.#indexRecord(waste);
    return waste.id;
  }

  /** `rates` is undefined if the call is unpriced. */
  recordModelCall(threadName: string, rates: PositionRates | undefined): void {
    const thread = this.#getOrCreateThread(threadName);
    for (const kind of WASTE_KINDS) {
      this.#totals[kind].carried_tokens += thread.tokensInContext[kind];
      this.#totals[kind].usd += thread.tokensInContext[kind] * (rates?.carried ?? 0);
    }
    if (rates) {
      for (const waste of thread.unpricedRecords) {
        const surcharge = waste.entered === thread.modelCalls ? rates.added - rates.carried : 0;
        waste.rateOffset = thread.rateSum - surcharge;
        this.#totals[waste.kind].usd += waste.tokens * surcharge;
      }
      if (thread.unpricedRecords.size > 0) thread.unpricedRecords.clear();
      thread.rateSum += rates.carried;
    }
    thread.modelCalls++;
  }

  /** Removes the unreported records of the reads that the harness may have required before this edit of `path`. */
  retractReadsBeforeEdit(thread: string, path: string): void {
    for (const waste of this.#retractableRecords) {
      if (waste.thread !== thread || waste.path !== path) continue;
      this.#addToTotals(waste, -1);
      this.#unreportedRecords.delete(waste);
      this.#removeFromContext(waste);
    }
  }

  evictRecord(id: number): void {
    const waste = this.#recordsInContext.get(id);
    if (!waste) return;
    this.#removeFromContext(waste);
    waste.usd = this.#computeUsd(waste);
    waste.left = this.#getOrCreateThread(waste.thread).modelCalls;
    this.#evictedRecords.push(waste);
  }

  drainUnreportedItems(): { item: WasteItem; thread: string; time: number }[] {
    if (this.#unreportedRecords.size === 0) return [];
    const unreportedRecords = [...this.#unreportedRecords];
    this.#unreportedRecords.clear();
    this.#retractableRecords.clear();
    for (const waste of unreportedRecords) waste.reported = true;
    if (this.#evictedRecords.length > 2 * MAX_LISTED_ITEM_COUNT)
      this.#evictedRecords = this.#selectCostliestRecords(this.#evictedRecords);
    return unreportedRecords.map((waste) => ({
      item: this.#toWasteItem(waste),
      thread: waste.thread,
      time: waste.time,
    }));
  }

  getTotalsByKind(): SessionBudget["waste"] {
    const { repeat, overlap } = this.#totals;
    const roundTotals = (totals: WasteTotals): WasteTotals => ({ ...totals, usd: Math.max(0, roundUsd(totals.usd)) });
    return {
      repeat: roundTotals(repeat),
      overlap: roundTotals(overlap),
      failed: createWasteTotals(),
      unreferenced: createWasteTotals(),
    };
  }

  /** Returns `tokensBySource` in descending order of tokens. */
  getTokensBySource(): BudgetReport["unused"] {
    this.#sortedSources ??= [...this.tokensBySource]
      .map(([path, tokens]) => ({ path, tokens }))
      .sort((a, b) => b.tokens - a.tokens);
    return this.#sortedSources;
  }

  getCostliestItems(): WasteItem[] {
    return this.#selectCostliestRecords([...this.#evictedRecords, ...this.#recordsInContext.values()]).map((waste) =>
      this.#toWasteItem(waste),
    );
  }

  toJSON(): WasteLogState {
    return {
      nextId: this.#nextId,
      totals: this.#totals,
      modelCalls: [...this.#threads].map(([name, { modelCalls }]) => [name, modelCalls]),
      rateSums: [...this.#threads].map(([name, { rateSum }]) => [name, rateSum]),
      items: [...this.#evictedRecords, ...this.#recordsInContext.values()].sort((a, b) => a.id - b.id),
    };
  }

  #addToTotals(waste: WasteRecord, sign: 1 | -1): void {
    const totals = this.#totals[waste.kind];
    totals.count += sign;
    totals.tokens += sign * waste.tokens;
    totals.carried_tokens += sign * this.#countCarriedTokens(waste);
    totals.usd += sign * (this.#computeUsd(waste) ?? 0);
    const source = waste.path ?? `(${waste.tool})`;
    const sourceTokens = (this.tokensBySource.get(source) ?? 0) + sign * waste.tokens;
    if (sourceTokens > 0) this.tokensBySource.set(source, sourceTokens);
    else this.tokensBySource.delete(source);
    this.#sortedSources = undefined;
  }

  #indexRecord(waste: WasteRecord): void {
    if (waste.left === undefined) {
      this.#recordsInContext.set(waste.id, waste);
      const thread = this.#getOrCreateThread(waste.thread);
      thread.tokensInContext[waste.kind] += waste.tokens;
      if (waste.rateOffset === undefined) thread.unpricedRecords.add(waste);
      if (waste.mayPrecedeEdit && !waste.reported) this.#retractableRecords.add(waste);
    } else this.#evictedRecords.push(waste);
    if (!waste.reported) this.#unreportedRecords.add(waste);
  }

  #removeFromContext(waste: WasteRecord): void {
    this.#recordsInContext.delete(waste.id);
    this.#retractableRecords.delete(waste);
    const thread = this.#getOrCreateThread(waste.thread);
    thread.tokensInContext[waste.kind] -= waste.tokens;
    thread.unpricedRecords.delete(waste);
  }

  #getOrCreateThread(name: string): ThreadWaste {
    // This runs on every model call, and `get` is measurably faster than `getOrInsertComputed` for an existing key.
    return this.#threads.get(name) ?? this.#threads.getOrInsertComputed(name, createThreadWaste);
  }

  #countCarriedTokens(waste: WasteRecord): number {
    return waste.tokens * ((waste.left ?? this.#getOrCreateThread(waste.thread).modelCalls) - waste.entered);
  }

  #computeUsd({ left, usd, rateOffset, tokens, thread }: WasteRecord): number | undefined {
    if (left !== undefined || rateOffset === undefined) return usd;
    return roundUsd(tokens * (this.#getOrCreateThread(thread).rateSum - rateOffset));
  }

  #selectCostliestRecords(items: WasteRecord[]): WasteRecord[] {
    return items
      .map((waste) => ({ waste, usd: this.#computeUsd(waste) ?? 0, carried: this.#countCarriedTokens(waste) }))
      .sort(
        (a, b) => b.usd - a.usd || b.carried - a.carried || b.waste.tokens - a.waste.tokens || a.waste.id - b.waste.id,
      )
      .slice(0, MAX_LISTED_ITEM_COUNT)
      .map(({ waste }) => waste);
  }

  #toWasteItem(waste: WasteRecord): WasteItem {
    const { kind, tool, path, command, lines, tokens, turn } = waste;
    return {
      kind,
      proven: true,
      tool,
      path,
      command,
      lines,
      tokens,
      carried_tokens: this.#countCarriedTokens(waste),
      usd: this.#computeUsd(waste),
      turn,
    };
  }
}
