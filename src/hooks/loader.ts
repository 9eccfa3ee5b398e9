/**
 * The source of dist/hook.cjs. `hook.cjs HARNESS CACHE_DIRECTORY` handles one hook event, and `hook.cjs --resident`
 * starts the daemon in the working directory.
 */
import { readSync } from "node:fs";
import type { TranscriptHarness } from "../harnesses/registry.ts";
import { BundleLoader, ensurePrivateDirectory } from "../system/code-cache.ts";
import type * as Main from "./main.ts";

/**
 * The first call of a kind, such as a read or `ls`, compiles few of the functions that later calls use. A sample of the
 * calls adds theirs, because serializing the code costs about as much as compiling those functions once.
 */
const CACHE_EXTENSION_PROBABILITY = 1 / 12;

function loadHookBundle(loader: BundleLoader): typeof Main {
  return loader.loadBundle("hook-main") as typeof Main;
}

function readStdin(): string {
  const chunks: Buffer[] = [];
  for (;;) {
    const chunk = Buffer.allocUnsafe(65_536);
    try {
      const byteCount = readSync(0, chunk);
      if (byteCount === 0) break;
      chunks.push(chunk.subarray(0, byteCount));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") break;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
  // `trimStart` removes the byte order mark that PowerShell prepends to piped text.
  return Buffer.concat(chunks).toString().trimStart();
}

/** Handles the hook payload on stdin. `cacheDirectory` contains one V8 code cache file for each kind of event. */
export function handleHookInput(invocation: Main.HookInvocation, cacheDirectory: string): void {
  const input = readStdin();
  const eventName = /"hook_event_name"\s*:\s*"(\w{1,30})"/.exec(input)?.[1];
  const invocationKind = `${eventName}${/"command"\s*:/.test(input) ? "-shell" : ""}`;
  const loader = new BundleLoader(cacheDirectory, invocationKind);
  loadHookBundle(loader).runStandaloneHook(__dirname, input, invocation);
  loader.saveCodeCache(Math.random() < CACHE_EXTENSION_PROBABILITY);
}

if (require.main === module) {
  const [firstArgument, cacheDirectory = ""] = process.argv.slice(2);
  if (firstArgument === "--resident") {
    if (!ensurePrivateDirectory(".")) process.exit(1);
    loadHookBundle(new BundleLoader()).startDaemon(__dirname);
  } else {
    handleHookInput({ harness: firstArgument as TranscriptHarness }, cacheDirectory);
    // All output was written synchronously, and `process.exit` is faster than a normal shutdown.
    process.exit();
  }
}
