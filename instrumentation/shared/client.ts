// The OpenAI and Anthropic clients are produced by the same code generator and have the same promise and stream
// classes.
import { type Span, trace } from "@opentelemetry/api";
import type { ModelCall } from "../../src/guard/calls.ts";
import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { findThirdPartySpan } from "../../src/telemetry/third-party.ts";
import { type ApiPromise, type ReplyFormat, ReplyObserver } from "./api-promise.ts";
import { guardsByClient, type Interceptor, installInterceptors } from "./interceptor.ts";
import { overrideProperty } from "./override.ts";

/** Adapts the request and reply formats of one API endpoint. */
export interface Endpoint<Body, Response, Event> extends ReplyFormat<Body, Response, Event> {
  /** Starts the guarded call. The returned `body` is the same object as the argument unless a message was injected. */
  startCall(body: Body, serverUrl: string | undefined): { call: ModelCall<unknown>; body: Body };
}

interface Client {
  baseURL?: string;
  withOptions(options: never): unknown;
  post(path: string, options?: never): unknown;
}

/** Returns the interceptor that guards the calls of `resource[method]` as described by `endpoint`. */
export type CallInterceptorFactory = <Body, Response, Event>(
  resource: object | undefined,
  method: string,
  endpoint: Endpoint<Body, Response, Event>,
) => Interceptor;

/**
 * Returns a copy of `client` on which the result of `createInterceptors` is installed. Copies made from it with
 * `withOptions` are guarded too. `client` is not modified.
 */
export function guardClient<C extends Client>(
  client: C,
  guard: Guard,
  createInterceptors: (copy: C, guard: Guard) => Interceptor[],
): C {
  if (guardsByClient.get(client)?.includes(guard)) return client;
  const guardCopy = (copy: C): C => {
    const createCopy = copy.withOptions.bind(copy);
    overrideProperty(copy, "withOptions", (options: never) => guardCopy(createCopy(options) as C));
    guardsByClient.set(copy, [...(guardsByClient.get(copy) ?? []), guard]);
    installInterceptors(createInterceptors(copy, guard));
    return copy;
  };
  return guardCopy(client.withOptions({} as never) as C);
}

/** Overrides `client.post`, and returns the factory for the interceptors of the model calls of `client`. */
export function createCallInterceptorFactory(client: Client): CallInterceptorFactory {
  // The SDK or another instrumentation may start the call's span between the resource method and `post`, so the guard
  // starts its span only in `post`.
  let pendingCall: { call: ModelCall<unknown>; outerSpan?: Span; enclosingChatSpan?: Span } | undefined;
  const originalPost = client.post.bind(client);
  overrideProperty(client, "post", (path: string, options?: { __span?: { span?: Span } }) => {
    if (!pendingCall) return originalPost(path, options as never);
    const { call, outerSpan, enclosingChatSpan } = pendingCall;
    pendingCall = undefined;
    const activeSpan = trace.getActiveSpan();
    const existingSpan = options?.__span?.span ?? (activeSpan === outerSpan ? enclosingChatSpan : activeSpan);
    return call.send(
      () => originalPost(path, options as never),
      existingSpan?.isRecording() ? existingSpan : undefined,
    );
  });

  return (resource, method, endpoint) => ({
    target: resource,
    method,
    intercept(
      callOriginal: (body: unknown, options: unknown) => ApiPromise,
      requestBody: never,
      options?: { body?: unknown },
    ) {
      const started = options?.body
        ? undefined
        : runAndReportErrors("request", () => endpoint.startCall(requestBody, client.baseURL));
      if (!started) return callOriginal(requestBody, options);
      const { call, body } = started;
      // `prepare` activates the span of the turn, which hides the span of an instrumentation that wraps this method.
      const enclosingChatSpan = findThirdPartySpan("chat");
      try {
        const promise = call.prepare(() => {
          pendingCall = { call, outerSpan: trace.getActiveSpan(), enclosingChatSpan };
          return callOriginal(body, options);
        });
        runAndReportErrors("reply", () => new ReplyObserver(call, endpoint, requestBody).observePromise(promise));
        return promise;
      } catch (error) {
        call.fail(error);
        throw error;
      } finally {
        pendingCall = undefined;
      }
    },
  });
}
