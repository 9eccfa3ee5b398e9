import { setImmediate } from "node:timers/promises";
import type { Conversation } from "./conversation.ts";
import { runAndReportErrors } from "./error-handling.ts";
import type { ReturnedStream, StreamItems } from "./returned-stream.ts";
import { raceWithTimeout } from "./timeout.ts";

/** The timeout for a stream that has started, in an application that is known to save before it reads the stream. */
const SAVED_STREAM_TIMEOUT_MS = 30_000;
/** The timeout for a stream that is known to have started. */
const STARTED_STREAM_TIMEOUT_MS = 5000;
/** The timeout for a stream that may not start until the application reads it. */
const LAZY_STREAM_TIMEOUT_MS = 250;
const MAX_PREFETCHED_ITEM_COUNT = 64;

/**
 * Delays the end of a run until its stream has made a model call. Without a store, the application may call `guard.save`
 * next, which must include the rules of this turn's prompt. The first stream shows whether the application does that.
 */
export class StreamStartWaiter {
  /** True once the application has saved a conversation before the end of its turn. */
  #savesEarly = false;
  #hasRestored = false;
  #hasReturnedStream = false;
  /** True after a timeout, which suggests that the application's streams start only after `guard.run` has returned. */
  #hasTimedOut = false;
  /** The conversations whose run has returned a stream in the current turn of the event loop. */
  readonly #justReturned = new Set<Conversation>();

  recordSave(conversation: Conversation): void {
    this.#savesEarly ||= conversation.isTurnUnfinished || this.#justReturned.has(conversation);
  }

  recordRestore(isTurnUnfinished: boolean): void {
    this.#hasRestored = true;
    this.#savesEarly ||= isTurnUnfinished;
  }

  async waitForFirstCall(conversation: Conversation, stream: ReturnedStream<unknown> | undefined): Promise<void> {
    // A callback that pipes a stream to its response returns none, and its model call starts within one event loop turn.
    if (!stream) return await setImmediate();
    const { promise, resolve } = Promise.withResolvers<void>();
    conversation.onActivity = resolve;
    const items = runAndReportErrors("run", () => stream.getItems?.());
    // Reading ahead would discard the argument of a generator's `next`, so a generator needs evidence of saving.
    const maySaveEarly =
      this.#savesEarly || (!this.#hasReturnedStream && (this.#hasRestored || items?.acceptsInput === false));
    let isWaiting = true;
    // An item could already be sent, so it is delayed only if the rules could otherwise be missing from a saved copy.
    const prefetchItems = async ({ firstItem, prefetchNextItem }: StreamItems): Promise<void> => {
      let item = await firstItem;
      for (let count = 1; count < MAX_PREFETCHED_ITEM_COUNT && !item.done && isWaiting && maySaveEarly; count++)
        item = await prefetchNextItem();
      await setImmediate();
    };
    const hasStarted = items !== undefined || (stream.startsItself === true && maySaveEarly);
    const startedTimeoutMs = items && this.#savesEarly ? SAVED_STREAM_TIMEOUT_MS : STARTED_STREAM_TIMEOUT_MS;
    const isSettled = await raceWithTimeout(
      items ? Promise.race([promise, prefetchItems(items)]) : promise,
      hasStarted && !this.#hasTimedOut ? startedTimeoutMs : LAZY_STREAM_TIMEOUT_MS,
    );
    isWaiting = false;
    items?.stopPrefetching?.();
    if (hasStarted) this.#hasTimedOut = !isSettled && !(items && this.#savesEarly);
    if (conversation.onActivity === resolve) conversation.onActivity = undefined;
    this.#hasReturnedStream = true;
    this.#justReturned.add(conversation);
    void setImmediate().then(() => this.#justReturned.delete(conversation));
  }
}
