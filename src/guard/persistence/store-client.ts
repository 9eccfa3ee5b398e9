import { ConstraintGuardError } from "../../errors.ts";
import { raceWithTimeout } from "../timeout.ts";

/** The subset of Keyv's interface that the guard uses. A `Map` and most Redis clients also implement it. */
export interface GuardStore {
  /** Returns the value that was last set for `key`, or undefined or null if there is none. It may be async. */
  get(key: string): unknown;
  /** Stores `value`, which is JSON text. It may be async. A result of `false` is a failure. */
  set(key: string, value: string): unknown;
}

/** The result of `StoreClient.get` for a value that is not JSON. */
const INVALID_VALUE = Symbol("invalid value");

/** The number of `error` events of each store, and the last one. One listener serves all guards of a store. */
const errorsByStore = new WeakMap<GuardStore, { count: number; last?: unknown }>();

function observeErrors(store: GuardStore & { on?: unknown }): { count: number; last?: unknown } {
  const errors = { count: 0, last: undefined as unknown };
  if (typeof store.on !== "function") return errors;
  store.on("error", (error: unknown) => {
    errors.count++;
    errors.last = error;
  });
  return errors;
}

/** Reads and writes JSON values in a `GuardStore`, and converts each kind of failure to a rejection. */
export class StoreClient {
  readonly #store: GuardStore;
  readonly #errors: { count: number; last?: unknown };
  readonly #timeoutMs: number;

  constructor(store: GuardStore, timeoutMs: number) {
    this.#store = store;
    this.#errors = errorsByStore.getOrInsertComputed(store, observeErrors);
    this.#timeoutMs = timeoutMs;
  }

  /** Returns the parsed value of `key`, or undefined if there is none. The caller must validate the value. */
  async get(key: string): Promise<unknown> {
    const errorCount = this.#errors.count;
    const value = await this.#awaitResult("get", this.#store.get(key));
    // Keyv reports a failed read as an `error` event, and then resolves as if the key were absent.
    if (value == null && this.#errors.count > errorCount) throw this.#errors.last;
    try {
      return typeof value === "string" ? JSON.parse(value) : (value ?? undefined);
    } catch {
      return INVALID_VALUE;
    }
  }

  async set(key: string, value: object): Promise<void> {
    if ((await this.#awaitResult("set", this.#store.set(key, JSON.stringify(value)))) !== false) return;
    throw new ConstraintGuardError("unreadable", "store.set returned false", { cause: this.#errors.last });
  }

  async #awaitResult(methodName: string, result: unknown): Promise<unknown> {
    const promise = Promise.resolve(result);
    if (await raceWithTimeout(promise, this.#timeoutMs, { ref: false })) return promise;
    throw new ConstraintGuardError("limit", `store.${methodName} did not settle within ${this.#timeoutMs} ms`);
  }
}
