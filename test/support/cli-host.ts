/**
 * A child process that runs `cg` once for each IPC message, so that Node.js starts and loads packages only once. Each
 * run evaluates the built executable again, and therefore has new module state.
 *
 * Usage: node cli-host.ts EXECUTABLE END_MARKER. After a run, END_MARKER and the exit code are written to stdout and to
 * stderr. An uncaught exception ends this process, as it would end `cg`.
 */
import { createRequire } from "node:module";
import { Readable } from "node:stream";
import type { CliInvocation } from "./processes.ts";

const [executable, endMarker] = process.argv.slice(2);
const require = createRequire(executable);
const exitProcess = process.exit;
const outputStreams = [process.stdout, process.stderr];

/** Returns a function that removes the listeners that are added to `emitter` after this call. */
function snapshotListeners(emitter: NodeJS.EventEmitter) {
  const listenersByEvent = new Map(emitter.eventNames().map((event) => [event, emitter.rawListeners(event)]));
  return () => {
    for (const event of emitter.eventNames()) {
      for (const listener of emitter.rawListeners(event))
        if (!listenersByEvent.get(event)?.includes(listener)) emitter.off(event, listener);
    }
  };
}

process.on("message", ({ args, cwd, env, input = "" }: CliInvocation) => {
  const listenerRestorers = [process, ...outputStreams].map(snapshotListeners);
  // The dependencies of proper-lockfile wrap all of these methods but `exit`, each time that they are evaluated.
  const originalMethods = Object.fromEntries(
    ["chdir", "cwd", "emit", "exit", "reallyExit"].map((name) => [name, process[name]]),
  );
  for (const name of Object.keys(process.env)) delete process.env[name];
  for (const [name, value] of Object.entries(env)) if (value !== undefined) process.env[name] = value;
  process.chdir(cwd);
  process.argv = [process.execPath, executable, ...args];
  Object.defineProperty(process, "stdin", { value: Readable.from([Buffer.from(input)], { objectMode: false }) });

  // Commander calls `process.exit` after help and usage errors. The exception stops the command, and the report of that
  // exception is discarded.
  let explicitExitCode: typeof process.exitCode;
  process.exit = (code) => {
    explicitExitCode ??= code ?? process.exitCode ?? 0;
    for (const stream of outputStreams) stream.write = () => true;
    throw new Error(`process.exit(${explicitExitCode}) was called`);
  };

  // A run ends when the event loop is empty, which is when a process would exit.
  process.channel.unref();
  process.once("beforeExit", () => {
    for (const stream of outputStreams) delete stream.write;
    process.exitCode = explicitExitCode ?? process.exitCode ?? 0;
    process.emit("exit", process.exitCode);
    for (const stream of outputStreams) stream.write(`${endMarker}${process.exitCode}\n`);
    for (const restoreListeners of listenerRestorers) restoreListeners();
    Object.assign(process, originalMethods, { exitCode: undefined });
    process.channel?.ref();
  });
  delete require.cache[executable];
  require(executable);
});
process.on("disconnect", () => exitProcess());
