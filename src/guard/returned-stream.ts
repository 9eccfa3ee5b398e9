// A generator body and a stream's `pull` run in the asynchronous context of their consumer, which is outside the run
// that returned them. Their model calls would then belong to no conversation and lack the run's rules.
import { Readable } from "node:stream";

type RunInContext = <Result>(callback: () => Result) => Result;

export interface ReturnedStream<Result> {
  /** The value for `guard.run` to return. */
  result: Result;
  /** Undefined if the stream cannot be observed. */
  getItems?: () => StreamItems;
  /** True if the stream is known to make its model call without being read. */
  startsItself?: boolean;
}

/** Reads a stream ahead of its consumer, which still receives every item. */
export interface StreamItems {
  firstItem: Promise<{ done?: boolean }>;
  prefetchNextItem(): Promise<{ done?: boolean }>;
  /** True if the consumer can pass a value with each read. */
  acceptsInput: boolean;
  stopPrefetching?(): void;
}

/** Matches the stream properties of an SDK's result object, such as that of the AI SDK's `streamText`. */
const STREAM_PROPERTY_NAMES = [Symbol.asyncIterator, "textStream", "fullStream", "stream"];

/**
 * If `result` is a stream or a `Response`, starts it and makes it produce every item through `runInContext`. Returns
 * undefined if `result` is not a stream.
 */
export function bindReturnedStream<Result>(
  result: Result,
  runInContext: RunInContext,
): ReturnedStream<Result> | undefined {
  if (typeof result !== "object" || result === null) return undefined;
  const tag = (result as { [Symbol.toStringTag]?: string })[Symbol.toStringTag];
  if (tag === "AsyncGenerator") {
    const items = { ...bindGenerator(result as unknown as AsyncGenerator, runInContext), acceptsInput: true };
    return { result, getItems: () => items };
  }
  if (result instanceof Readable) {
    const read = result._read.bind(result);
    result._read = (size) => runInContext(() => read(size));
    result.read(0);
    return { result };
  }
  // A subclass, or a stream with additional members, cannot be replaced without losing them.
  if (tag === "ReadableStream" && hasPrototype(result, ReadableStream) && !result.locked) {
    if (Object.keys(result).length > 0) return { result };
    const { stream, items } = bindReadableStream(result, runInContext);
    return { result: stream as Result, getItems: () => items };
  }
  // A response with a URL comes from `fetch`, so no application code produces its body.
  if (tag === "Response" && result instanceof Response && result.body && !result.body.locked && result.url === "") {
    if (result.bodyUsed) return { result };
    if (!hasPrototype(result, Response)) return { result, getItems: () => readClone(result, runInContext) };
    const { stream, items } = bindReadableStream((result as Response).body as ReadableStream, runInContext);
    return { result: new Response(stream, result) as Result, getItems: () => items };
  }
  return STREAM_PROPERTY_NAMES.some((name) => name in result)
    ? { result, startsItself: "fullStream" in result }
    : undefined;
}

/** Reads the body of `response`, such as a `NextResponse`, through a clone. The original buffers the same chunks. */
function readClone(response: Response, runInContext: RunInContext): StreamItems {
  const reader = (runInContext(() => response.clone()).body as ReadableStream).getReader();
  const { items } = prefetchItems(() => runInContext(() => reader.read()));
  return { ...items, stopPrefetching: () => void reader.cancel().catch(() => {}) };
}

function hasPrototype<Instance>(value: unknown, { prototype }: { prototype: Instance }): value is Instance {
  return Object.getPrototypeOf(value) === prototype;
}

/** Requests the first item at once. `readItem` returns the prefetched items in order, and then calls `readNext`. */
function prefetchItems<Item extends { done?: boolean }, Parameters extends unknown[]>(
  readNext: (...parameters: Parameters | []) => Promise<Item>,
): { items: StreamItems; readItem: (...parameters: Parameters) => Promise<Item>; discardItems(): void } {
  const bufferedItems: Promise<Item>[] = [];
  const prefetchNextItem = (): Promise<Item> => {
    const item = readNext();
    // The consumer receives a rejection when it reads, which may be much later or never.
    item.catch(() => {});
    bufferedItems.push(item);
    return item;
  };
  return {
    items: { firstItem: prefetchNextItem(), prefetchNextItem, acceptsInput: false },
    readItem: (...parameters) => bufferedItems.shift() ?? readNext(...parameters),
    discardItems() {
      bufferedItems.length = 0;
    },
  };
}

function bindGenerator(generator: AsyncGenerator, runInContext: RunInContext): StreamItems {
  const next = generator.next.bind(generator);
  const { items, readItem, discardItems } = prefetchItems((value?: unknown) => runInContext(() => next(value)));
  generator.next = readItem;
  for (const name of ["return", "throw"] as const) {
    const stopGenerator = generator[name].bind(generator);
    generator[name] = (value) => {
      discardItems();
      return runInContext(() => stopGenerator(value));
    };
  }
  return items;
}

function bindReadableStream(
  source: ReadableStream,
  runInContext: RunInContext,
): { stream: ReadableStream; items: StreamItems } {
  const reader = source.getReader();
  const { items, readItem } = prefetchItems(() => runInContext(() => reader.read()));
  const stream = new ReadableStream(
    {
      async pull(controller) {
        const { done, value } = await readItem();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: (reason) => runInContext(() => reader.cancel(reason)),
    },
    { highWaterMark: 0 },
  );
  return { stream, items };
}
