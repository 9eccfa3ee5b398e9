import { runAndReportErrors } from "../../src/guard/error-handling.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { guardsByClient, type Interceptor, type Method } from "../shared/interceptor.ts";
import { overrideProperty } from "../shared/override.ts";
import type * as runtime from "./runtime.ts";

export type Runtime = typeof runtime;

interface GuardSelection {
  guard: Guard;
  runtime: Runtime;
}

/**
 * A function for each enabled instrumentation, which returns its guard. Only the last one is used, so a call is
 * recorded once. Patches are never removed, because another instrumentation may have wrapped them. They pass calls
 * through while this set is empty.
 */
export const guardProviders = new Set<() => GuardSelection>();

/** Returns the guard for a call on `client`, or undefined if there is none or a guard of the application has the call. */
export function selectGuard(client: object): GuardSelection | undefined {
  if (guardsByClient.has(client)) return undefined;
  const selection = runAndReportErrors("instrumentation", () => [...guardProviders].at(-1)?.());
  return selection?.guard.runContexts.isInOtherGuardsCall() ? undefined : selection;
}

/** Connects the methods of an SDK class to the adapter of that SDK. */
export interface Adapter {
  /** Returns the object to create interceptors for, given the `this` of a call. */
  getClient(target: { _client?: object }): object | undefined;
  factoryName: Extract<keyof Runtime, `create${string}Interceptors`>;
}

const interceptorsByClient = new WeakMap<object, { guard: Guard; interceptors: Interceptor[] }>();

function findInterceptor(adapter: Adapter, target: object, method: string): Interceptor | undefined {
  const client = adapter.getClient(target);
  const selection = client && selectGuard(client);
  if (!selection) return undefined;
  const { guard, runtime } = selection;
  let entry = interceptorsByClient.get(client);
  if (entry?.guard !== guard) {
    entry = { guard, interceptors: runtime[adapter.factoryName](client as never, guard) };
    interceptorsByClient.set(client, entry);
  }
  return entry.interceptors.find((interceptor) => interceptor.target === target && interceptor.method === method);
}

function wrapMethod(adapter: Adapter, method: string, original: Method, boundTarget?: object): Method {
  return function (this: object, ...args) {
    const target = boundTarget ?? this;
    const interceptor = runAndReportErrors("instrumentation", () => findInterceptor(adapter, target, method));
    if (!interceptor) return original.apply(target, args);
    return interceptor.intercept(original.bind(target) as never, ...(args as never[]));
  };
}

/** Routes the calls of `methods` through `adapter`. A method that this version of the SDK lacks is skipped. */
export function patchMethods(prototype: object | undefined, methods: readonly string[], adapter: Adapter): void {
  for (const method of methods) {
    const original: Method | undefined = prototype && Reflect.get(prototype, method);
    if (prototype && original) overrideProperty(prototype, method, wrapMethod(adapter, method, original));
  }
}

/** Like `patchMethods`, for arrow functions that the constructor assigns to each instance. */
export function patchInstanceMethods(prototype: object, methods: readonly string[], adapter: Adapter): void {
  for (const method of methods) {
    Object.defineProperty(prototype, method, {
      configurable: true,
      set(this: object, original: Method) {
        const value = wrapMethod(adapter, method, original, this);
        Object.defineProperty(this, method, { value, writable: true, enumerable: true, configurable: true });
      },
    });
  }
}
