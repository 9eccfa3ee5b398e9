import type { Guard } from "../../src/guard/guard.ts";
import { overrideProperty } from "./override.ts";

export type Method = (...args: unknown[]) => unknown;

/** Describes how to guard one method of one SDK object. Manual wrapping and class patching both apply it. */
export interface Interceptor {
  /** The SDK object. It is undefined if the installed version of the SDK lacks it. */
  target: object | undefined;
  method: string;
  /** Handles a call. `callOriginal` is the SDK's method, bound to `target`. */
  intercept(callOriginal: never, ...args: never[]): unknown;
}

/** The guards of each manually wrapped client, innermost first. */
export const guardsByClient = new WeakMap<object, Guard[]>();

/** Overrides the method of each interceptor on its `target`. */
export function installInterceptors(interceptors: readonly Interceptor[]): void {
  for (const { target, method, intercept } of interceptors) {
    if (!target || !(method in target)) continue;
    const ownMethod: Method | undefined = Object.hasOwn(target, method) ? Reflect.get(target, method) : undefined;
    // The prototype is read at each call, so that an instrumentation that patches the class later still runs.
    const callOriginal: Method = (...args) => (ownMethod ?? Object.getPrototypeOf(target)[method]).apply(target, args);
    overrideProperty(target, method, (...args: never[]) => intercept(callOriginal as never, ...args));
  }
}
