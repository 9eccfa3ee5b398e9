// Runs the commands that `cg install` writes, as a harness does. The benchmarks use it too, so it imports no vitest.
import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, globSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout } from "node:timers/promises";

const EXECUTABLE = resolve(import.meta.dirname, "../../dist/cg.cjs");
const DAEMON_TIMEOUT_MS = 30_000;

/** Installs the hooks of `harness` in `root`. Returns a function that runs the hook for a payload and returns its stdout. */
export function installHookCommands(harness: string, root: string, env: NodeJS.ProcessEnv, flags: string[] = []) {
  const output = execFileSync(process.execPath, [EXECUTABLE, "install", harness, ...flags], {
    cwd: root,
    env,
    encoding: "utf8",
    stdio: "pipe",
  });
  const settingsFile = resolve(root, /\S+\.json\b/.exec(output)?.[0] ?? "");
  const { hooks } = JSON.parse(readFileSync(settingsFile, "utf8"));
  return (payload: { hook_event_name: string } & Record<string, unknown>, extraEnv: NodeJS.ProcessEnv = {}) => {
    const [entry] = hooks[payload.hook_event_name];
    const { status, stdout, stderr } = spawnSync("/bin/sh", ["-c", (entry.hooks?.[0] ?? entry).command], {
      input: JSON.stringify({ cwd: root, ...payload }),
      env: { ...env, ...extraEnv },
      cwd: root,
      encoding: "utf8",
    });
    if (status !== 0 || stderr) throw new Error(`${payload.hook_event_name} exited with ${status}: ${stdout}${stderr}`);
    return stdout;
  };
}

/** Waits until each daemon directory of `home` has a daemon that is ready, and returns their process ids. */
export async function waitForDaemons(home: string) {
  for (const startTime = Date.now(); Date.now() - startTime < DAEMON_TIMEOUT_MS; await setTimeout(20)) {
    const directories = globSync("state/resident/*", { cwd: home }).map((directory) => join(home, directory));
    if (directories.every((path) => existsSync(join(path, "pid")) && !existsSync(join(path, "starting"))))
      return directories.map((directory) => Number(readFileSync(join(directory, "pid"), "utf8")));
  }
  throw new Error(`no daemon started in ${home} within ${DAEMON_TIMEOUT_MS} ms`);
}
