import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { collectOutput } from "./processes.ts";

export function listFilesRecursively(directory: string) {
  const names = existsSync(directory) ? readdirSync(directory, { recursive: true, encoding: "utf8" }) : [];
  return names
    .map((name) => join(directory, name))
    .filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile());
}

export function readDaemonPid(home: string) {
  const file = listFilesRecursively(home).find((name) => /resident\/\w+\/pid$/.test(name));
  return file ? Number(readFileSync(file, "utf8")) || undefined : undefined;
}

export function isProcessRunning(pid: number) {
  try {
    // If no init process reaps orphans, an exited process remains as a zombie, so its state is also checked.
    process.kill(pid, 0);
    return !existsSync("/proc/self") || !/^State:\s*Z/m.test(readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** Waits until `home` contains no exporter lock and no daemon startup lock. */
export function waitForBackgroundProcesses(home: string) {
  return vi.waitFor(
    () => {
      const names = readdirSync(home, { recursive: true, encoding: "utf8" });
      // An agent CLI can keep a lock file of its own in `home`.
      if (names.some((name) => /(?:^|\/)(?:lock|starting)$/.test(name) && !name.startsWith(".qwen/")))
        throw new Error("an exporter lock or a daemon startup lock still exists");
    },
    { timeout: 30_000, interval: 100 },
  );
}

/** Registers a test teardown that waits for the exporters, kills the daemon and deletes `home`. */
export function registerHomeCleanup(home: string) {
  onTestFinished(async () => {
    await waitForBackgroundProcesses(home).catch(() => {});
    const pid = readDaemonPid(home);
    if (pid && isProcessRunning(pid)) process.kill(pid, "SIGKILL");
    // Under load a second daemon may still be starting, so deletion is retried. It exits once its directory is deleted.
    await vi.waitFor(() => rmSync(home, { recursive: true, force: true }), { timeout: 5000 });
  }, 40_000);
}

/** Runs `command` with `/bin/sh` and writes `input` to its stdin, as a harness runs a hook. */
export function runShellCommand(command: string, input: string, cwd: string, env: object) {
  return collectOutput(spawn("/bin/sh", ["-c", command], { cwd, env: env as NodeJS.ProcessEnv }), input);
}
