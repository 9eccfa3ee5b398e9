import { createParser } from "eventsource-parser";
import type { ModelCall, ModelReply } from "../../src/guard/calls.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import { observeIterator, type StreamObserver } from "./iterator.ts";
import { overrideProperty } from "./override.ts";
import { observeReadable } from "./readable.ts";

export interface ReplyFormat<Body, Response, Event> {
  parseReply(response: Response, body: Body): ModelReply;
  /** Returns true if `event` has new output, as opposed to only metadata. */
  hasOutput(event: Event): boolean;
  /** Creates an accumulator that builds a reply from the stream events of the request with `body`. */
  createAccumulator(body: Body): { addEvent(event: Event): void; getReply(): ModelReply };
}

interface ResponseProps {
  response: Response;
  controller: AbortController;
  options: { stream?: boolean };
}

export interface ApiPromise extends Promise<unknown> {
  parse?(): Promise<unknown>;
  asResponse(): Promise<unknown>;
  _responseProps?(): Promise<ResponseProps>;
  _thenUnwrap(transform: (data: unknown, props: unknown) => unknown): ApiPromise;
}

interface EventStream extends AsyncIterable<unknown> {
  iterator(): AsyncIterator<unknown>;
  controller: AbortController;
}

/**
 * Observes the reply of a model call through the SDK's `APIPromise`. The SDK parses a response body lazily and only
 * once, so this class wraps the promise's methods and never starts the parsing itself.
 */
export class ReplyObserver<Body> {
  readonly #recordError = (error: unknown): void => this.#call.fail(error);
  #isParsing = false;
  #hasResponse = false;
  readonly #call: ModelCall<unknown>;
  readonly #format: ReplyFormat<Body, unknown, unknown>;
  readonly #body: Body;

  constructor(call: ModelCall<unknown>, format: ReplyFormat<Body, unknown, unknown>, body: Body) {
    this.#call = call;
    this.#format = format;
    this.#body = body;
  }

  observePromise(promise: ApiPromise): void {
    const { parse, asResponse, _responseProps: responseProps, _thenUnwrap: thenUnwrap } = promise;
    const recordError = this.#recordError;
    const handleResponse = (data: unknown): void => this.#handleResponse(data);
    // If `parse` is missing, another instrumentation has replaced the `APIPromise` with a native promise.
    if (!parse) {
      promise.then(handleResponse, recordError);
      return;
    }
    promise.parse = () => {
      const parsed = parse.call(promise);
      this.#isParsing = true;
      parsed.then(handleResponse, recordError);
      return parsed;
    };
    promise.asResponse = () => {
      const response = asResponse.call(promise);
      response.then(() => this.#isParsing || this.#call.end(), recordError);
      return response;
    };
    promise._thenUnwrap = (transform) => {
      const derived = thenUnwrap.call(promise, (data, props) => {
        handleResponse(data);
        return transform(data, props);
      });
      this.observePromise(derived);
      return derived;
    };
    if (!responseProps) return;
    promise._responseProps = () => {
      const props = responseProps.call(promise);
      props.then(
        (resolvedProps) => runAndReportErrors("stream", () => this.#observeRawResponse(resolvedProps)),
        recordError,
      );
      return props;
    };
  }

  #handleResponse(data: unknown): void {
    if (this.#hasResponse) return;
    this.#hasResponse = true;
    const stream = data as EventStream | undefined;
    if (typeof stream?.iterator === "function") runAndReportErrors("stream", () => this.#observeStream(stream));
    else this.#call.end(() => this.#format.parseReply(data, this.#body));
  }

  #observeStream(stream: EventStream): void {
    const observer = this.#createEventObserver(stream.controller);
    let isObserving = false;
    // Iteration starts at either method, depending on the SDK version and helper, and one may call the other.
    for (const name of [Symbol.asyncIterator, "iterator"] as const) {
      const createIterator = stream[name].bind(stream);
      overrideProperty(stream, name, () => {
        if (isObserving) return createIterator();
        isObserving = true;
        return observeIterator(createIterator(), observer);
      });
    }
  }

  /**
   * Observes the server-sent events in `response.body`. Anthropic's tool runner and threads read the raw response
   * instead of the SDK's stream object.
   */
  #observeRawResponse({ response, controller, options }: ResponseProps): void {
    if (!options.stream || !response.body || this.#hasResponse) return;
    this.#hasResponse = true;
    const observer = this.#createEventObserver(controller);
    const decoder = new TextDecoder();
    const parser = createParser({
      onEvent({ event, data }) {
        if (data) observer.onItem?.(JSON.parse(data));
        if (event === "error") observer.onEnd?.();
      },
    });
    const feedParser = (bytes: Uint8Array): void => parser.feed(decoder.decode(bytes, { stream: true }));
    overrideProperty(response, "body", observeReadable(response.body, { ...observer, onItem: feedParser }));
  }

  #createEventObserver({ signal }: AbortController): StreamObserver<unknown> {
    const accumulator = this.#format.createAccumulator(this.#body);
    const endCall = (): void => this.#call.end(() => accumulator.getReply());
    // The SDK also aborts `signal` just before it throws. `setImmediate` lets that error be recorded first.
    signal.addEventListener("abort", () => setImmediate(endCall), { once: true });
    const handleEvent = (event: unknown): void => {
      if (this.#format.hasOutput(event)) this.#call.recordChunk();
      accumulator.addEvent(event);
    };
    return { onItem: handleEvent, onEnd: endCall, onError: this.#recordError };
  }
}
