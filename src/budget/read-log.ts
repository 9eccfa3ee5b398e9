import type { Budget, BudgetReport, SessionBudget } from "../reports.ts";
import { describeCall } from "../tool-calls/identify-call.ts";
import { classifyFileRead } from "./classify-read.ts";
import { BreakdownLog, type BreakdownState } from "./context-breakdown.ts";
import { ContextEntry, type ContextEntryState, type ToolResult } from "./context-entry.ts";
import { ContextResults } from "./context-results.ts";
import type { PricedCall } from "./cost/price-call.ts";
import { RecentCalls } from "./recent-calls.ts";
import { createReportFromTotals, findOverages, type ReadTotals } from "./report.ts";
import { type Classification, WasteLog, type WasteLogState } from "./waste-log.ts";

/** The serialized form of `ReadLog`. The property names are part of the stored format. */
export interface ReadLogState {
  tokens: number;
  largest?: ReadTotals["largest"];
  files: string[];
  repeated: [string, number][];
  refetched: SessionBudget["refetched"];
  /** The tool results that are in the context of each thread. */
  held: [string, ContextEntryState[]][];
  /** The fingerprints of results that were evicted from a context. */
  departed: string[];
  recentCalls?: string[];
  waste: WasteLogState;
  breakdown?: BreakdownState;
}

const EVICTED_FINGERPRINT_CACHE_SIZE = 2000;

/** Tracks the tool results in the context of each thread and classifies waste. It uses only events, with no I/O. */
export class ReadLog {
  readonly waste: WasteLog;
  readonly breakdown: BreakdownLog;
  #totalTokens: number;
  #largestRead: ReadTotals["largest"];
  readonly #filePaths: Set<string>;
  readonly #refetched: SessionBudget["refetched"];
  readonly #contextsByThread = new Map<string, ContextResults>();
  #evictedFingerprints: Set<string>;
  readonly #recentCalls: RecentCalls;

  constructor(state?: ReadLogState) {
    this.waste = new WasteLog(state?.waste, state?.repeated);
    this.breakdown = new BreakdownLog(state?.breakdown);
    this.#totalTokens = state?.tokens ?? 0;
    this.#largestRead = state?.largest;
    this.#filePaths = new Set(state?.files);
    this.#refetched = state?.refetched ?? { count: 0, tokens: 0 };
    this.#evictedFingerprints = new Set(state?.departed);
    this.#recentCalls = new RecentCalls(state?.recentCalls);
    for (const [thread, entries] of state?.held ?? [])
      this.#contextsByThread.set(thread, new ContextResults(entries.map(ContextEntry.fromState)));
  }

  /** The tokens of the results whose text is retained. */
  get textTokens(): number {
    return this.#contextsByThread.values().reduce((sum, { textTokens }) => sum + textTokens, 0);
  }

  releaseTexts(): void {
    for (const context of this.#contextsByThread.values()) context.releaseTexts();
  }

  /** If `retainsText` is false, the text of `result` is hashed and released immediately. */
  recordResult(result: ToolResult, retainsText: boolean): void {
    const { call, access, thread, turn, time, text, failed } = result;
    const entry = ContextEntry.fromResult(result);
    const { tokens } = entry;
    this.#totalTokens += tokens;
    if (!failed && access.reads.length > 0) this.#recordFileReads(access.reads, tokens);
    this.#recordWrites(result);

    const context = this.#getOrCreateContext(thread);
    const repeatedCall = this.#classifyCall(result, entry);
    const waste = entry.paths.length > 0 ? classifyFileRead(entry, text.length, context) : repeatedCall;
    if (tokens === 0) return;

    const mayBeRefetched = waste?.kind !== "repeat" && this.#evictedFingerprints.size > 0;
    if (mayBeRefetched && this.#evictedFingerprints.has(entry.getFingerprint())) {
      this.#refetched.count++;
      this.#refetched.tokens += tokens;
    }
    entry.wasteId = waste && this.waste.addRecord({ ...waste, tool: call.name, turn, time, thread });
    context.addEntry(entry);
    if (!retainsText) context.releaseTexts();
    this.breakdown.recordResult(thread, call.name, tokens);
    if (!context.isOverCapacity) return;
    let remainingEvictionCount = context.entries.length / 2;
    this.evictResults(thread, () => remainingEvictionCount-- > 0);
  }

  recordModelCall(thread: string, call: PricedCall | undefined): void {
    const { tokensByTool } = this.#getOrCreateContext(thread);
    this.waste.recordModelCall(thread, call && this.breakdown.recordModelCall(thread, call, tokensByTool));
  }

  /** Records that time has passed or that the operator has acted, after which any call may have a new result. */
  clearRecentCalls(): void {
    this.#recentCalls.clearCalls();
  }

  evictResults(thread: string, shouldEvict: (callId: string) => boolean): void {
    const retainedEntries: ContextEntry[] = [];
    for (const entry of this.#contextsByThread.get(thread)?.entries ?? []) {
      if (!shouldEvict(entry.callId)) retainedEntries.push(entry);
      else {
        this.clearRecentCalls();
        if (entry.isComparable) this.#evictedFingerprints.add(entry.getFingerprint());
        if (entry.wasteId !== undefined) this.waste.evictRecord(entry.wasteId);
      }
    }
    if (retainedEntries.length === 0) this.#contextsByThread.delete(thread);
    else this.#contextsByThread.set(thread, new ContextResults(retainedEntries));
    if (this.#evictedFingerprints.size > 2 * EVICTED_FINGERPRINT_CACHE_SIZE) {
      this.#evictedFingerprints = new Set([...this.#evictedFingerprints].slice(-EVICTED_FINGERPRINT_CACHE_SIZE));
    }
  }

  getOverages(budget: Budget): BudgetReport["overages"] {
    return findOverages({ tokens: this.#totalTokens, files: this.#filePaths.size, largest: this.#largestRead }, budget);
  }

  createReport(budget: Budget = {}): SessionBudget {
    const waste = this.waste.getTotalsByKind();
    const totals = {
      tokens: this.#totalTokens,
      files: this.#filePaths.size,
      largest: this.#largestRead,
      unused: this.waste.getTokensBySource(),
      unusedTokens: waste.repeat.tokens + waste.overlap.tokens,
    };
    // This method runs on every turn, and object spread is several times slower than `Object.assign`.
    return Object.assign(createReportFromTotals(totals, budget), {
      estimated: true as const,
      suspected_tokens: 0,
      waste,
      refetched: { count: this.#refetched.count, tokens: this.#refetched.tokens },
    });
  }

  toJSON(): ReadLogState {
    return {
      tokens: this.#totalTokens,
      largest: this.#largestRead,
      files: [...this.#filePaths],
      repeated: [...this.waste.tokensBySource],
      refetched: this.#refetched,
      held: [...this.#contextsByThread].map(([thread, { entries }]) => [
        thread,
        entries.map((entry) => entry.toJSON()),
      ]),
      departed: [...this.#evictedFingerprints],
      recentCalls: this.#recentCalls.toJSON(),
      waste: this.waste.toJSON(),
      breakdown: this.breakdown.toJSON(),
    };
  }

  /**
   * Classifies a call as a repeat if the same call had the same result and nothing since could have changed it. After
   * any other action, the same call is a check.
   */
  #classifyCall({ call, access, thread }: ToolResult, entry: ContextEntry): Classification | undefined {
    const isComparable = entry.isComparable && access.reads.length === 0 && access.purpose !== "poll";
    const recentCall = isComparable ? { thread, call, entry } : undefined;
    const isRepeat = recentCall !== undefined && this.#recentCalls.hasCall(recentCall);
    const endsSequence = access.purpose !== "query" || this.#recentCalls.isFull;
    if (endsSequence) this.clearRecentCalls();
    if (recentCall && (endsSequence || !isRepeat)) this.#recentCalls.addCall(recentCall);
    return isRepeat ? { kind: "repeat", tokens: entry.tokens, command: describeCall(call) } : undefined;
  }

  #recordWrites({ access, thread, failed }: ToolResult): void {
    if (access.purpose === "checkout")
      for (const context of this.#contextsByThread.values()) context.discardAllCopies();
    for (const path of access.writtenPaths ?? []) {
      if (!access.runsCommands) this.waste.retractReadsBeforeEdit(thread, path);
      // The agent knows the effect of only its own successful edit. After a failed one, it must read the file again.
      for (const [name, context] of this.#contextsByThread) {
        if (name === thread && !failed && !access.runsCommands) context.recordEdit(path);
        else context.discardCopies(path);
      }
    }
    if (access.opaque || (access.writes && access.runsCommands))
      this.#contextsByThread.get(thread)?.discardEditedCopies();
  }

  #recordFileReads(reads: readonly string[], tokens: number): void {
    for (const path of reads) this.#filePaths.add(path);
    const [path] = reads;
    // If one result covers several files, the mean token count is the only known lower bound for the largest file.
    const meanTokensPerFile = Math.ceil(tokens / reads.length);
    if (path !== undefined && meanTokensPerFile > (this.#largestRead?.tokens ?? 0))
      this.#largestRead = { path, tokens: meanTokensPerFile };
  }

  #getOrCreateContext(thread: string): ContextResults {
    // This runs on every model call, and `get` is measurably faster than `getOrInsertComputed` for an existing key.
    return (
      this.#contextsByThread.get(thread) ??
      this.#contextsByThread.getOrInsertComputed(thread, () => new ContextResults())
    );
  }
}
