import type { ToolCall } from "../events.ts";
import { hashToolCall } from "../tool-calls/identify-call.ts";
import { runIgnoringErrors } from "../util/try.ts";
import type { ContextEntry } from "./context-entry.ts";

export interface RecentCall {
  thread: string;
  call: ToolCall;
  entry: ContextEntry;
  /** Identifies the other properties. It is computed on first use. */
  key?: string;
}

const MAX_RECENT_CALL_COUNT = 1000;

/**
 * The calls since the last event that could have changed a result. A call is hashed only if another one has the same
 * result.
 */
export class RecentCalls {
  /** The keys of the calls that were made before the state was stored. */
  #storedKeys: readonly string[];
  #calls: RecentCall[] = [];

  constructor(storedKeys: readonly string[] = []) {
    this.#storedKeys = storedKeys;
  }

  get isFull(): boolean {
    return this.#storedKeys.length + this.#calls.length >= MAX_RECENT_CALL_COUNT;
  }

  /** Returns true if the same thread made the same call with the same result. */
  hasCall(recentCall: RecentCall): boolean {
    const candidates = this.#calls.filter(({ entry }) => entry.hasSameText(recentCall.entry));
    const key = candidates.length + this.#storedKeys.length > 0 ? getKey(recentCall) : undefined;
    if (key === undefined) return false;
    return this.#storedKeys.includes(key) || candidates.some((candidate) => getKey(candidate) === key);
  }

  addCall(recentCall: RecentCall): void {
    this.#calls.push(recentCall);
  }

  clearCalls(): void {
    if (this.#storedKeys.length > 0) this.#storedKeys = [];
    if (this.#calls.length > 0) this.#calls = [];
  }

  toJSON(): string[] {
    return [...this.#storedKeys, ...this.#calls.flatMap((recentCall) => getKey(recentCall) ?? [])];
  }
}

/** Returns undefined if the arguments of the call cannot be serialized. */
function getKey(recentCall: RecentCall): string | undefined {
  const { thread, call, entry } = recentCall;
  recentCall.key ??= runIgnoringErrors(() => `${thread} ${hashToolCall(call)} ${entry.getFingerprint()}`);
  return recentCall.key;
}
