import { hashToInt53 } from "../util/hashes.ts";

const MAX_SAVED_HASH_COUNT = 64;

/** A set of ids that stores only their 53-bit hashes, so that one million ids use 16 MB and no strings are retained. */
export class IdHashSet {
  #slots = new Float64Array(1024);
  #size = 0;
  readonly #recentHashes: number[] = [];

  constructor(hashes: readonly number[] = []) {
    for (const hash of hashes) this.addHash(hash);
  }

  /** Adds `id`. Returns true if it was not already in the set. */
  addId(id: string): boolean {
    return this.addHash(hashToInt53(id));
  }

  /**
   * Returns the last `MAX_SAVED_HASH_COUNT` hashes, so that the size of a saved cursor does not grow with the session.
   */
  getRecentHashes(): number[] {
    return this.#recentHashes.slice(-MAX_SAVED_HASH_COUNT);
  }

  /** Like `addId`, for the result of `hashToInt53`. */
  addHash(hash: number): boolean {
    if (!insertHash(this.#slots, hash)) return false;
    if (this.#recentHashes.push(hash) > 2 * MAX_SAVED_HASH_COUNT) this.#recentHashes.splice(0, MAX_SAVED_HASH_COUNT);
    if (++this.#size > this.#slots.length * 0.7) {
      const largerSlots = new Float64Array(this.#slots.length * 2);
      for (const existingHash of this.#slots) if (existingHash !== 0) insertHash(largerSlots, existingHash);
      this.#slots = largerSlots;
    }
    return true;
  }
}

function insertHash(slots: Float64Array, hash: number): boolean {
  const mask = slots.length - 1;
  let index = hash & mask;
  for (; slots[index] !== 0; index = (index + 1) & mask) if (slots[index] === hash) return false;
  slots[index] = hash;
  return true;
}
