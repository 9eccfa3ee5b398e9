import type { ModelReply, ModelRequest } from "../calls.ts";
import type { Checkpoint } from "./parts.ts";

export interface ServerHistoryState {
  counts: [string, number][];
  compaction?: { checkpoint: Checkpoint; truncated: boolean };
  policyDigest?: string;
}

const MAX_REPLY_COUNT = 32;

/** Returns the ID under which the server stores the history after `reply`, or undefined if it does not store it. */
export function getServerHistoryId({ held }: ModelRequest<unknown>, reply: ModelReply): string | undefined {
  return held?.lasting ? held.id : reply.held ? reply.id : undefined;
}

/** Tracks the server-side history of one thread, including compactions that the application's requests do not show. */
export class ServerHistory {
  /** For each recent reply ID, the number of parts in the history up to that reply, in insertion order. */
  readonly partCounts: Map<string, number>;
  /** The digest of the policy in the system prompt that the server stores with the history. */
  policyDigest: string | undefined;
  #compaction: ServerHistoryState["compaction"];
  #inputTokens = 0;

  constructor(state?: ServerHistoryState) {
    this.partCounts = new Map(state?.counts);
    this.#compaction = state?.compaction;
    this.policyDigest = state?.policyDigest;
  }

  /**
   * Returns the number of server-side parts for `id`. An unknown `id` is recorded with `currentPartCount`, so that
   * parts added later by a retry or a branch do not count as server-side.
   */
  getPartCount(id: string, currentPartCount: number): number {
    if (!this.partCounts.has(id)) this.#setPartCount(id, currentPartCount);
    return this.partCounts.get(id) ?? currentPartCount;
  }

  recordReply(request: ModelRequest<unknown>, reply: ModelReply, partCount: number): void {
    const id = getServerHistoryId(request, reply);
    if (id !== undefined) this.#setPartCount(id, partCount);

    const { usage, checkpoint } = reply;
    const inputTokens = usage ? usage.input + usage.cache_read + usage.cache_write : this.#inputTokens;
    // If `input` tokens decrease although messages were only appended, the server has truncated the history.
    const truncated = request.truncates === true && inputTokens < this.#inputTokens;
    this.#compaction = checkpoint || truncated ? { checkpoint: checkpoint ?? { id: "" }, truncated } : undefined;
    this.#inputTokens = inputTokens;
  }

  /** Discards the reply IDs after the first `commonPrefixLength` parts, where the application changed the history. */
  invalidateRepliesAfter(commonPrefixLength: number): void {
    this.#inputTokens = 0;
    for (const [id, partCount] of this.partCounts) if (partCount > commonPrefixLength) this.partCounts.delete(id);
  }

  /**
   * Returns and clears the summary of a pending compaction that the request does not show. Returns an empty string if
   * the summary is unreadable, and undefined if there is no such compaction.
   */
  consumeCompaction({ held }: ModelRequest<unknown>): string | undefined {
    const compaction = this.#compaction;
    this.#compaction = undefined;
    if (!compaction || !(held || compaction.truncated)) return undefined;
    return "summary" in compaction.checkpoint ? compaction.checkpoint.summary : "";
  }

  toJSON(): ServerHistoryState {
    return { counts: [...this.partCounts], compaction: this.#compaction, policyDigest: this.policyDigest };
  }

  #setPartCount(id: string, partCount: number): void {
    this.partCounts.set(id, partCount);
    if (this.partCounts.size > MAX_REPLY_COUNT) this.partCounts.delete(this.partCounts.keys().next().value as string);
  }
}
