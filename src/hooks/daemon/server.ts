import { chmodSync, existsSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import type { HarnessName } from "../../harnesses/registry.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { startExporter } from "../export/start-exporter.ts";
import { type HookRequest, runHook } from "../run-hook.ts";
import { HookCache } from "../state/hook-cache.ts";

/** The file names are relative to the daemon directory, because a socket path is limited to about 100 bytes. */
const SOCKET_FILE = "socket";
const PID_FILE = "pid";
/** `launcher.pl` locks this file to start a daemon, and the daemon inherits the lock. Deleting the file releases it. */
const STARTUP_LOCK_FILE = "starting";

const IDLE_TIMEOUT_MS = 10 * 60_000;
const POLL_INTERVAL_MS = 2000;
/** This is shorter than the 3-second timeout of `launcher.pl`, whose timestamp is rounded down to whole seconds. */
const RESPONSE_TIMEOUT_MS = 2900;
/** The default directories are computed from these variables once per process, so each request must match them. */
const HOME_VARIABLES = ["HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];

/**
 * Serves requests from `launcher.pl` on a Unix socket in the working directory, which must be private to the user.
 * The process exits after `IDLE_TIMEOUT_MS` without a request, when another daemon replaces the socket, or when
 * `hook.cjs` in `distDirectory` changes or Node.js is removed. After an exit without a response, the launcher runs the
 * hook in a new process.
 */
export function startDaemon(distDirectory: string): void {
  const { createServer } = process.getBuiltinModule("node:net");
  const cache = new HookCache(true);
  const getBuildTime = (): number | undefined =>
    runIgnoringErrors(() => statSync(join(distDirectory, "hook.cjs")).ctimeMs);
  const initialBuildTime = getBuildTime();
  let initialSocketSignature: string | undefined;
  let lastRequestTime = Date.now();
  const isBuildOutdated = (): boolean => getBuildTime() !== initialBuildTime;
  const isSocketReplaced = (): boolean => getSocketSignature() !== initialSocketSignature;
  const exitDaemon = (): never => {
    if (!isSocketReplaced()) for (const file of [SOCKET_FILE, PID_FILE]) rmSync(file, { force: true });
    process.exit();
  };

  const server = createServer({ allowHalfOpen: true }, (connection) => {
    const chunks: Buffer[] = [];
    connection.on("error", () => {});
    connection.on("data", (chunk: Buffer) => chunks.push(chunk));
    connection.on("end", () => {
      if (isBuildOutdated()) exitDaemon();
      // An empty request is the launcher's liveness probe.
      if (chunks.length === 0) {
        connection.end("\0\0");
        return;
      }
      lastRequestTime = Date.now();
      const request = parseRequest(Buffer.concat(chunks).toString());
      if (HOME_VARIABLES.some((name) => request.env[name] !== process.env[name])) exitDaemon();
      // The `git` executable must be resolved with the `PATH` of the requesting session.
      process.env.PATH = request.env.PATH ?? "";
      const { stdout, stderr, sessionDirectoryToExport, deadlineExceeded } = runHook(request, cache);
      if (deadlineExceeded) {
        connection.destroy();
        return;
      }
      connection.end(`${stdout}\0${stderr}\0`, () => {
        if (sessionDirectoryToExport) startExporter(distDirectory, sessionDirectoryToExport, request.env);
      });
    });
  });
  // The socket is renamed after `listen`, so that a launcher never connects to a socket that is not listening.
  const temporarySocketFile = `${SOCKET_FILE}-${process.pid}`;
  server.listen(temporarySocketFile, () => {
    chmodSync(temporarySocketFile, 0o600);
    renameSync(temporarySocketFile, SOCKET_FILE);
    initialSocketSignature = getSocketSignature();
    writeFileSync(PID_FILE, `${process.pid}\n`);
    rmSync(STARTUP_LOCK_FILE, { force: true });
  });
  setInterval(() => {
    const isIdle = Date.now() - lastRequestTime > IDLE_TIMEOUT_MS;
    // The exporter runs with `process.execPath`.
    if (isIdle || isSocketReplaced() || isBuildOutdated() || !existsSync(process.execPath)) exitDaemon();
  }, POLL_INTERVAL_MS);
  process.on("SIGTERM", exitDaemon);
}

function getSocketSignature(): string | undefined {
  const stats = runIgnoringErrors(() => statSync(SOCKET_FILE));
  return stats && `${stats.ino} ${stats.mtimeMs}`;
}

/**
 * Parses the NUL-separated fields of a request: the harness name, the process id, the time in epoch seconds, one
 * `NAME=value` field per environment variable, an empty field, and the payload.
 */
function parseRequest(text: string): HookRequest {
  const headerEnd = text.indexOf("\0\0");
  const [harness, pid, sendTimeSeconds, ...variables] = text.slice(0, headerEnd).split("\0");
  const env = Object.fromEntries(variables.map((assignment) => assignment.split(/=(.*)/s, 2)));
  return {
    input: text.slice(headerEnd + 2),
    harness: harness as HarnessName,
    env: env.CG_HOME ? { ...env, CG_HOME: resolve(env.PWD ?? "/", env.CG_HOME) } : env,
    cwd: env.PWD ?? "/",
    pid: Number(pid),
    deadline: Number(sendTimeSeconds) * 1000 + RESPONSE_TIMEOUT_MS,
  };
}
