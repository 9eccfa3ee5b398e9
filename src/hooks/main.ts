/** The entry point of the `hook-main` bundle, which `loader.ts` loads. */
import { writeSync } from "node:fs";
import type { HarnessName } from "../harnesses/registry.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { startExporter } from "./export/start-exporter.ts";
import { runHook } from "./run-hook.ts";
import { HookCache } from "./state/hook-cache.ts";

export { startDaemon } from "./daemon/server.ts";

const STDOUT_DESCRIPTOR = 1;
const STDERR_DESCRIPTOR = 2;

export interface HookInvocation {
  harness?: HarnessName;
  /** The event of a hook that constraintguard 0.3 configured. These hooks print nothing for an empty response. */
  event?: "PreCompact" | "SessionStart";
}

/** Handles the hook payload `input` in this process, without the daemon, and writes the response to stdout. */
export function runStandaloneHook(distDirectory: string, input: string, { harness, event }: HookInvocation): void {
  const { env, pid } = process;
  const cwd = runIgnoringErrors(() => process.cwd()) ?? "/";
  const result = runHook({ input, harness, event, env, cwd, pid }, new HookCache(false));
  if (event !== "PreCompact" && !(event && result.stdout === "{}")) writeToDescriptor(STDOUT_DESCRIPTOR, result.stdout);
  writeToDescriptor(STDERR_DESCRIPTOR, result.stderr);
  if (result.sessionDirectoryToExport) startExporter(distDirectory, result.sessionDirectoryToExport, env);
}

/**
 * Writes `text` with `writeSync`, because initializing `process.stdout` takes longer than evaluating a tool call.
 * Retries on `EAGAIN` and ignores other errors, such as `EPIPE` after the reader has exited.
 */
function writeToDescriptor(descriptor: number, text: string): void {
  for (let bytes = Buffer.from(text); bytes.length > 0;) {
    try {
      bytes = bytes.subarray(writeSync(descriptor, bytes));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") return;
    }
  }
}
