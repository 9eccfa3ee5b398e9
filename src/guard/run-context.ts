import { AsyncLocalStorage } from "node:async_hooks";
import { type Context, context } from "@opentelemetry/api";
import type { Conversation } from "./conversation.ts";
import type { RunScope } from "./run-settings.ts";

/** The guard state that is propagated along an asynchronous call chain. */
export interface RunContext extends RunScope {
  conversation?: Conversation;
  bypass?: boolean;
  inTool?: boolean;
  /** True in an SDK's tool loop outside `guard.run`. Its first request may replace `conversation` with a linked one. */
  isUnidentifiedLoop?: boolean;
  /** The enclosing model call. Until it ends, nested adapters do not guard the same request again. */
  modelCall?: { readonly ended: boolean };
}

// All guards share one `AsyncLocalStorage`, because each enabled instance adds overhead to every promise in the
// process.
const sharedStorage = new AsyncLocalStorage<{ owner: RunContextStorage; runContext: RunContext; outer: unknown }>();

/** Stores the current `RunContext` of one guard. */
export class RunContextStorage {
  getCurrentContext(): RunContext | undefined {
    let entry = sharedStorage.getStore();
    while (entry && entry.owner !== this) entry = entry.outer as typeof entry;
    return entry?.runContext;
  }

  /** Returns true inside a model call that another guard is recording. */
  isInOtherGuardsCall(): boolean {
    for (let entry = sharedStorage.getStore(); entry; entry = entry.outer as typeof entry)
      if (entry.owner !== this && entry.runContext.modelCall?.ended === false) return true;
    return false;
  }

  runInContext<Result>(runContext: RunContext, callback: () => Result, traceContext?: Context): Result {
    const entry = sharedStorage.getStore();
    const nextEntry = { owner: this, runContext, outer: entry?.owner === this ? entry.outer : entry };
    return sharedStorage.run(nextEntry, traceContext ? () => context.with(traceContext, callback) : callback);
  }
}
