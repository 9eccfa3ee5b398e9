import type { Conversation } from "./conversation.ts";
import { getErrorType, runAndReportErrors } from "./error-handling.ts";
import { bindReturnedStream } from "./returned-stream.ts";
import type { RunContextStorage } from "./run-context.ts";
import type { RunSettings } from "./run-settings.ts";
import type { StreamStartWaiter } from "./stream-start.ts";

/** Runs `callback` as a turn of `conversation`. A stream that it returns continues the turn. */
export async function executeRun<Result>(
  runContexts: RunContextStorage,
  conversation: Conversation,
  run: RunSettings,
  streamStart: StreamStartWaiter,
  callback: () => Result,
): Promise<Awaited<Result>> {
  const runContext = { conversation, run };
  const traceContext = runAndReportErrors("run", () => conversation.enterRun(runContext));
  const runInContext = <Value>(fn: () => Value): Value => runContexts.runInContext(runContext, fn, traceContext);
  let result: Awaited<Result> | undefined;
  let errorType: string | undefined;
  try {
    // The result is awaited inside the run context, because some SDKs send a request only when it is awaited.
    const callbackResult = await runInContext(async () => await callback());
    const stream = runAndReportErrors("run", () => bindReturnedStream(callbackResult, runInContext));
    result = stream ? stream.result : callbackResult;
    if (conversation.hasId && !conversation.settings.store && !conversation.hasStartedActivity)
      await streamStart.waitForFirstCall(conversation, stream);
    return result;
  } catch (error) {
    errorType = getErrorType(error);
    throw error;
  } finally {
    runAndReportErrors("run", () => conversation.exitRun(errorType, typeof result === "object" && result !== null));
  }
}
