import { runAndReportErrors } from "../../src/guard/error-handling.ts";

export interface StreamObserver<Item> {
  onItem?(item: Item): void;
  /** Called when the source is exhausted or the consumer stops early. */
  onEnd?(): void;
  onError?(error: unknown): void;
  /** Wraps each call to the source iterator, for a source that must run inside a span or conversation. */
  runInContext?<Result>(callback: () => Result): Result;
}

/**
 * Returns an iterator that forwards to `source` and notifies `observer`. Unlike an async generator, it forwards
 * `return` immediately, so that `break` still aborts the request.
 */
export function observeIterator<Item>(
  source: AsyncIterator<Item>,
  observer: StreamObserver<Item>,
): AsyncIterableIterator<Item> {
  const observeStep = async (advanceSource: () => Promise<IteratorResult<Item>>): Promise<IteratorResult<Item>> => {
    try {
      const result = await (observer.runInContext ? observer.runInContext(advanceSource) : advanceSource());
      if (result.done) observer.onEnd?.();
      else runAndReportErrors("stream", () => observer.onItem?.(result.value));
      return result;
    } catch (error) {
      observer.onError?.(error);
      throw error;
    }
  };
  return {
    next: () => observeStep(() => source.next()),
    return: (value) => observeStep(() => source.return?.(value) ?? Promise.resolve({ done: true, value })),
    throw: (error) => observeStep(() => source.throw?.(error) ?? Promise.reject(error)),
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
