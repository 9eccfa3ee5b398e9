import { deflateRawSync, inflateRawSync } from "node:zlib";
import { LRUCache } from "lru-cache";
import type { SavedConversation } from "./conversation.ts";
import type { ReplicaState } from "./persistence/replica-state.ts";
import { reduceToRules } from "./reduce-to-rules.ts";

export interface IdleConversation {
  saved: SavedConversation;
  replica?: ReplicaState;
}

/** The share of the size limit for conversations that still have their message digests. */
const COMPLETE_SHARE = 1 / 8;
/** The approximate heap size of a cache entry, apart from the characters of its key and value. */
const ENTRY_OVERHEAD_BYTES = 160;
/** DEFLATE cannot refer further back than this. */
const MAX_DICTIONARY_BYTES = 32_768;

/**
 * Holds conversations as compressed JSON, within `maxBytes` and `maxCount`. The least recently used ones are first
 * reduced to their rules, and are evicted only when the reduced conversations exceed the limit too.
 */
export class IdleConversations {
  readonly #complete: LRUCache<string, string>;
  readonly #reduced: LRUCache<string, string>;
  /** The JSON of the first conversation. Most of a conversation is keys and policy text that all of them share. */
  #dictionary: Buffer | undefined;
  readonly #maxBytes: number;
  readonly #maxCount: number;
  readonly #onRulesLost: (id: string) => void;

  constructor(maxBytes: number, maxCount: number, onRulesLost: (id: string) => void) {
    this.#maxBytes = maxBytes;
    this.#maxCount = maxCount;
    this.#onRulesLost = onRulesLost;
    // The caches only track order and size. `addConversation` evicts, because an entry moves from one to the other.
    const options = {
      maxSize: Number.MAX_SAFE_INTEGER,
      sizeCalculation: (value: string, id: string) => value.length + id.length + ENTRY_OVERHEAD_BYTES,
    };
    this.#complete = new LRUCache(options);
    this.#reduced = new LRUCache(options);
  }

  /** Removes and returns the conversation `id`. */
  takeConversation(id: string): IdleConversation | undefined {
    const value = this.#complete.peek(id) ?? this.#reduced.peek(id);
    if (value === undefined) return undefined;
    this.deleteConversation(id);
    return this.#decode(value);
  }

  deleteConversation(id: string): void {
    this.#complete.delete(id);
    this.#reduced.delete(id);
  }

  addConversation(id: string, conversation: IdleConversation): void {
    if (this.#maxCount === 0) {
      if (reduceToRules(conversation.saved)) this.#onRulesLost(id);
      return;
    }
    this.#complete.set(id, this.#encode(conversation));
    while (this.#complete.calculatedSize > this.#maxBytes * COMPLETE_SHARE) this.#reduceOldest();
    while (
      this.#complete.calculatedSize + this.#reduced.calculatedSize > this.#maxBytes ||
      this.#complete.size + this.#reduced.size > this.#maxCount
    ) {
      if (this.#reduced.size === 0) this.#reduceOldest();
      else this.#onRulesLost(removeOldest(this.#reduced)[0]);
    }
  }

  #reduceOldest(): void {
    const [id, value] = removeOldest(this.#complete);
    const { saved, replica } = this.#decode(value);
    const reducedState = reduceToRules(saved);
    // Without a revision, the next load replaces the reduced state with the complete one from the store.
    const reducedReplica = replica && { ...replica, revision: undefined };
    if (reducedState) this.#reduced.set(id, this.#encode({ saved: reducedState, replica: reducedReplica }));
  }

  /** The result is a Latin-1 string, which takes one byte for each character and has less overhead than a buffer. */
  #encode(conversation: IdleConversation): string {
    const json = Buffer.from(JSON.stringify(conversation));
    this.#dictionary ??= Buffer.from(json.subarray(0, MAX_DICTIONARY_BYTES));
    return deflateRawSync(json, { dictionary: this.#dictionary, memLevel: 5, chunkSize: 2048 }).toString("latin1");
  }

  #decode(value: string): IdleConversation {
    return JSON.parse(inflateRawSync(Buffer.from(value, "latin1"), { dictionary: this.#dictionary }).toString());
  }
}

function removeOldest(cache: LRUCache<string, string>): [id: string, value: string] {
  const id = cache.rkeys().next().value as string;
  return [id, cache.pop() as string];
}
