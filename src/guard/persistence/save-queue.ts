import { reportInternalError } from "../../telemetry/internal-errors.ts";
import { raceWithTimeout } from "../timeout.ts";

const MIN_RETRY_DELAY_MS = 100;
const MAX_RETRY_DELAY_MS = 5000;
const FLUSH_RETRY_DELAY_MS = 100;
const RETRY_CONCURRENCY = 16;

/**
 * Runs at most one save for each conversation at a time, and retries failed saves with backoff. It holds only IDs, so
 * an outage does not keep conversations in memory.
 */
export class SaveQueue {
  /** The conversations with changes that no save has read yet, or whose save failed. */
  readonly #changedIds = new Set<string>();
  readonly #runningSaves = new Map<string, Promise<boolean>>();
  #retryTimer: NodeJS.Timeout | undefined;
  #retryDelayMs = MIN_RETRY_DELAY_MS;
  readonly #saveConversation: (id: string, markRead: () => void) => Promise<void>;

  /** `saveConversation` calls `markRead` when it reads the local state. Later changes cause another save. */
  constructor(saveConversation: (id: string, markRead: () => void) => Promise<void>) {
    this.#saveConversation = saveConversation;
  }

  hasChanges(id: string): boolean {
    return this.#changedIds.has(id);
  }

  isPending(id: string): boolean {
    return this.#changedIds.has(id) || this.#runningSaves.has(id);
  }

  getRunningSave(id: string): Promise<boolean> | undefined {
    return this.#runningSaves.get(id);
  }

  /** Saves the conversation `id`, and resolves to false if that fails. */
  requestSave(id: string): Promise<boolean> {
    this.#changedIds.add(id);
    return this.#runningSaves.getOrInsertComputed(id, () => this.#saveUntilUnchanged(id));
  }

  /** Stops retrying the save of a conversation that is no longer in memory. */
  cancelSave(id: string): void {
    this.#changedIds.delete(id);
  }

  /** Resolves to true when no save is pending, or to false after `timeoutMs`. */
  async flush(timeoutMs: number): Promise<boolean> {
    let hasTimedOut = false;
    const drainQueue = async (): Promise<void> => {
      while (!hasTimedOut && this.#changedIds.size + this.#runningSaves.size > 0) {
        const results = await Promise.all([this.#retrySaves(), ...this.#runningSaves.values()]);
        if (results.includes(false) && !hasTimedOut)
          await new Promise((resolve) => setTimeout(resolve, FLUSH_RETRY_DELAY_MS));
      }
    };
    hasTimedOut = !(await raceWithTimeout(drainQueue(), timeoutMs));
    return !hasTimedOut;
  }

  async #saveUntilUnchanged(id: string): Promise<boolean> {
    try {
      // The caller may be in the middle of a state change, and must register this promise before it settles.
      await undefined;
      while (this.#changedIds.has(id)) await this.#saveConversation(id, () => this.#changedIds.delete(id));
      this.#retryDelayMs = MIN_RETRY_DELAY_MS;
      return true;
    } catch (error) {
      reportInternalError("store_save", error);
      // The ID moves to the end, so that a conversation whose save always fails does not block the others.
      this.#changedIds.delete(id);
      this.#changedIds.add(id);
      this.#scheduleRetry();
      return false;
    } finally {
      this.#runningSaves.delete(id);
    }
  }

  #scheduleRetry(): void {
    if (this.#retryTimer) return;
    const delayMs = this.#retryDelayMs * (0.5 + Math.random() / 2);
    this.#retryDelayMs = Math.min(this.#retryDelayMs * 2, MAX_RETRY_DELAY_MS);
    this.#retryTimer = setTimeout(() => {
      this.#retryTimer = undefined;
      void this.#retrySaves();
    }, delayMs);
    this.#retryTimer.unref?.();
  }

  /** Saves the changed conversations in batches. It stops at a batch that fails entirely, as the store is still down. */
  async #retrySaves(): Promise<boolean> {
    const ids = [...this.#changedIds];
    let hasFailure = false;
    for (let index = 0; index < ids.length; index += RETRY_CONCURRENCY) {
      const batch = ids.slice(index, index + RETRY_CONCURRENCY).filter((id) => this.#changedIds.has(id));
      const results = await Promise.all(batch.map((id) => this.#runningSaves.get(id) ?? this.requestSave(id)));
      hasFailure ||= results.includes(false);
      if (results.length > 0 && !results.includes(true)) break;
    }
    return !hasFailure;
  }
}
