import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { StreamObserver } from "./iterator.ts";

/**
 * Returns a stream that forwards `source` and notifies `observer`. It does not read ahead, and it forwards
 * cancellation.
 */
export function observeReadable<Item>(
  source: ReadableStream<Item>,
  observer: StreamObserver<Item>,
): ReadableStream<Item> {
  let reader: ReadableStreamDefaultReader<Item> | undefined;
  return new ReadableStream<Item>(
    {
      async pull(controller) {
        reader ??= source.getReader();
        const { done, value } = await reader.read().catch((error: unknown) => {
          observer.onError?.(error);
          throw error;
        });
        if (done) {
          observer.onEnd?.();
          controller.close();
        } else {
          runAndReportErrors("stream", () => observer.onItem?.(value));
          controller.enqueue(value);
        }
      },
      cancel(reason) {
        observer.onEnd?.();
        return (reader ?? source).cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
}
