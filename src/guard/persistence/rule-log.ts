// An append-only log of rule changes that needs only `get` and `set`. Reading, merging and writing one key cannot be
// made safe without compare-and-swap, because a delayed write erases all writes since its read. Instead, each slot of
// the log is written at most once, by the writer that wins the slot's splitter (the fast path of Lamport's mutual
// exclusion algorithm). A writer that loses takes the next slot, so no writer waits for another or holds a lock.
import { randomUUID } from "node:crypto";
import { ConstraintGuardError } from "../../errors.ts";
import { reportInternalError } from "../../telemetry/internal-errors.ts";
import { isEntryList, mergeEntries, type RuleEntry } from "./rule-entries.ts";
import type { StoreClient } from "./store-client.ts";

/** The merged content of a prefix of the log. The property names are part of the stored format. */
export interface LogPrefix {
  /** The index of the first slot that was not closed. */
  length: number;
  /** The indexes of closed slots that had no entries. Their writer may still be running, so they are read again. */
  gaps: number[];
  entries: RuleEntry[];
}

export const EMPTY_LOG: LogPrefix = { length: 0, gaps: [], entries: [] };

const MAX_GAP_COUNT = 32;
const MAX_BATCH_SIZE = 32;
const MAX_APPEND_ATTEMPT_COUNT = 64;

export function isLogPrefix(log: LogPrefix | undefined): log is LogPrefix {
  return (
    Array.isArray(log?.gaps) &&
    log.gaps.length <= MAX_GAP_COUNT &&
    [log.length, ...log.gaps].every((index) => Number.isSafeInteger(index) && index >= 0) &&
    isEntryList(log.entries)
  );
}

export function createInvalidValueError(key: string): ConstraintGuardError {
  return new ConstraintGuardError("invalid_input", `store.get returned an invalid value for the key ${key}`);
}

/** The log of one conversation. Slot `i` consists of the keys `PREFIX:i:claim`, `PREFIX:i:closed` and `PREFIX:i:rules`. */
export class RuleLog {
  readonly #client: StoreClient;
  readonly #keyPrefix: string;

  constructor(client: StoreClient, keyPrefix: string) {
    this.#client = client;
    this.#keyPrefix = keyPrefix;
  }

  /** Returns `prefix` extended to the end of the log. */
  async readAfter(prefix: LogPrefix): Promise<LogPrefix> {
    const entryLists = [prefix.entries];
    const gaps: number[] = [];
    const addSlot = (index: number, entries: RuleEntry[] | undefined): void => {
      if (entries) entryLists.push(entries);
      else gaps.push(index);
    };
    const readTail = async (): Promise<number> => {
      for (let length = prefix.length, batchSize = 1; ; batchSize = Math.min(batchSize * 2, MAX_BATCH_SIZE)) {
        const slots = await Promise.all(
          Array.from({ length: batchSize }, (_, offset) => this.#readSlot(length + offset)),
        );
        for (const [isClosed, entries] of slots) {
          if (!isClosed && !entries) return length;
          addSlot(length++, entries);
        }
      }
    };
    const readGap = async (index: number): Promise<void> => addSlot(index, await this.#readEntries(index));
    const [length] = await Promise.all([readTail(), ...prefix.gaps.map(readGap)]);
    return { length, gaps: gaps.sort((a, b) => a - b).slice(-MAX_GAP_COUNT), entries: mergeEntries(...entryLists) };
  }

  /** Writes `entries` to the first slot from `startIndex` that this call wins. */
  async appendEntries(entries: readonly RuleEntry[], startIndex: number): Promise<void> {
    for (let index = startIndex; index < startIndex + MAX_APPEND_ATTEMPT_COUNT; index++) {
      if (await this.#claimSlot(index)) return this.#client.set(this.#getKey(index, "rules"), entries);
    }
    throw new ConstraintGuardError("limit", `other writers took ${MAX_APPEND_ATTEMPT_COUNT} consecutive log slots`);
  }

  /** Closes the slot at `index`. Returns true for at most one caller, whatever the interleaving. */
  async #claimSlot(index: number): Promise<boolean> {
    const claimKey = this.#getKey(index, "claim");
    const token = randomUUID();
    await this.#client.set(claimKey, { token });
    if (await this.#isClosed(index)) return false;
    await this.#client.set(this.#getKey(index, "closed"), { closed: true });
    // The entries are read too, in case the store reported a failed read of the `closed` key as an absent key.
    const [claim, entries] = await Promise.all([this.#client.get(claimKey), this.#readEntries(index)]);
    const lastToken = (claim as { token?: unknown } | undefined)?.token;
    if (typeof lastToken !== "string") throw createInvalidValueError(claimKey);
    return lastToken === token && !entries;
  }

  #readSlot(index: number): Promise<[isClosed: boolean, entries: RuleEntry[] | undefined]> {
    return Promise.all([this.#isClosed(index), this.#readEntries(index)]);
  }

  async #isClosed(index: number): Promise<boolean> {
    const key = this.#getKey(index, "closed");
    const value = await this.#client.get(key);
    if (value !== undefined && (value as { closed?: unknown } | null)?.closed !== true)
      throw createInvalidValueError(key);
    return value !== undefined;
  }

  /** An invalid value is reported and then treated as a gap, so that one corrupt slot does not block the log. */
  async #readEntries(index: number): Promise<RuleEntry[] | undefined> {
    const key = this.#getKey(index, "rules");
    const value = await this.#client.get(key);
    if (isEntryList(value)) return value;
    if (value !== undefined) reportInternalError("store_load", createInvalidValueError(key));
    return undefined;
  }

  #getKey(index: number, name: "claim" | "closed" | "rules"): string {
    return `${this.#keyPrefix}:${index}:${name}`;
  }
}
