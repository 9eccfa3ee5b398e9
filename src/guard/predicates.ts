import type { PredicateEvaluator } from "../constraints/checks/matchers.ts";
import type { Check, CheckContext, ToolCall } from "../events.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";

/**
 * Calls each predicate at most once for one tool call. The engine is synchronous, so a call with an asynchronous
 * predicate is assessed again after `pendingResults` have settled.
 */
export class PredicateResults {
  readonly pendingResults: Promise<unknown>[] = [];
  readonly #results = new Map<Check["predicate"], boolean | undefined>();
  readonly #call: ToolCall;
  readonly #context: CheckContext;

  constructor(call: ToolCall, context: CheckContext) {
    this.#call = call;
    this.#context = context;
  }

  readonly evaluatePredicate: PredicateEvaluator = (predicate) => {
    if (this.#results.has(predicate)) return this.#results.get(predicate);
    this.#results.set(predicate, undefined);
    const setResult = (result: unknown): unknown => this.#results.set(predicate, Boolean(result));
    const reportError = (error: unknown): void => reportInternalError("predicate", error);
    try {
      const result = predicate(this.#call, this.#context);
      if (typeof result !== "object") setResult(result);
      else this.pendingResults.push(Promise.resolve(result).then(setResult, reportError));
    } catch (error) {
      reportError(error);
    }
    return this.#results.get(predicate);
  };
}
