import type { ToolSet } from "ai";
import type { ToolStep } from "../../src/guard/calls.ts";
import type { Guard } from "../../src/guard/guard.ts";
import { observeIterator } from "../shared/iterator.ts";
import { ToolRefusedError } from "../shared/tool-refused-error.ts";
import { promptDialect } from "./messages.ts";

type ExecuteFunction = NonNullable<ToolSet[string]["execute"]>;

/**
 * Returns copies of `tools` whose calls are checked before they run. A denied call throws `ToolRefusedError`. A tool
 * without `execute` is returned unchanged: run it with `guard.runTool`.
 *
 * @param tools The tool set for `generateText`, `streamText` or `ToolLoopAgent`.
 * @param guard The guard from `createGuard`.
 */
export function guardTools<Tools extends ToolSet>(tools: Tools, guard: Guard): Tools {
  const guardedEntries = Object.entries(tools).map(([name, tool]) => {
    const { execute } = tool;
    if (!execute) return [name, tool];
    const executeGuardedTool: ExecuteFunction = (input, options) => {
      const source = { sdk: "ai", history: options.messages };
      const step = guard.beforeTool({ id: options.toolCallId, name, input }, source, promptDialect);
      const runDecidedStep = (decidedStep: ToolStep): unknown =>
        runStep(decidedStep, () => execute.call(tool, input, options));
      return step instanceof Promise
        ? step.then((decidedStep) => getFinalResult(runDecidedStep(decidedStep)))
        : runDecidedStep(step);
    };
    return [name, { ...tool, execute: executeGuardedTool }];
  });
  return Object.fromEntries(guardedEntries) as Tools;
}

function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof (value as AsyncIterable<unknown> | undefined)?.[Symbol.asyncIterator] === "function";
}

/** Runs `executeTool` in `step`. If the tool streams preliminary results, the last one is recorded as its result. */
function runStep(step: ToolStep, executeTool: () => unknown): unknown {
  if (step.refusal) throw new ToolRefusedError(step.refusal);
  const failStep = (error: unknown): never => {
    step.fail(error);
    throw error;
  };
  try {
    const output = step.run(executeTool);
    let lastResult: unknown;
    const storeResult = (result: unknown): void => {
      lastResult = result;
    };
    const endStep = (): void => step.end(lastResult);
    if (isAsyncIterable(output)) {
      return observeIterator(output[Symbol.asyncIterator](), {
        onItem: storeResult,
        onEnd: endStep,
        onError: (error) => step.fail(error),
        runInContext: (callback) => step.run(callback),
      });
    }
    return Promise.resolve(output).then((result) => {
      step.end(result);
      return result;
    }, failStep);
  } catch (error) {
    return failStep(error);
  }
}

/**
 * Returns the last item of `output` if it is a stream. After an approval the SDK has already received a promise, so
 * preliminary results cannot be forwarded.
 */
async function getFinalResult(output: unknown): Promise<unknown> {
  if (!isAsyncIterable(output)) return output;
  let lastResult: unknown;
  for await (const result of output) lastResult = result;
  return lastResult;
}
