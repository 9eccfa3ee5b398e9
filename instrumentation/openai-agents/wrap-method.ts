import { AsyncLocalStorage } from "node:async_hooks";
import type { Guard } from "../../src/guard/guard.ts";
import { overrideProperty } from "../shared/override.ts";

/**
 * The guard of the current `runner.run` call. The SDK compares agents, tools and models by identity (in `RunState` and
 * `lastAgent`), so their methods are wrapped in place. A wrapper calls the original method directly if this store is
 * empty.
 */
export const currentGuard = new AsyncLocalStorage<Guard>();

const wrappedMethodNames = new WeakMap<object, Set<string>>();

type Method = (...parameters: never[]) => unknown;

/** Wraps `target[name]` at most once, so that `callGuarded` handles the calls that are made under a guarded runner. */
export function wrapMethodOnce<Name extends string, Target extends Record<Name, Method>>(
  target: Target,
  name: Name,
  callGuarded: (
    guard: Guard,
    callOriginal: Target[Name],
    ...parameters: Parameters<Target[Name]>
  ) => ReturnType<Target[Name]>,
): void {
  const names = wrappedMethodNames.getOrInsertComputed(target, () => new Set());
  if (names.has(name)) return;
  const callOriginal = target[name].bind(target) as Target[Name];
  overrideProperty(target, name, (...parameters: Parameters<Target[Name]>) => {
    const guard = currentGuard.getStore();
    return guard ? callGuarded(guard, callOriginal, ...parameters) : callOriginal(...parameters);
  });
  names.add(name);
}
