import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface ProcessResult {
  stdout: string;
  stderr: string;
  code: number | null;
}

/** Writes `input` to the stdin of `child`, and resolves when `child` has exited. */
export async function collectOutput(
  child: ChildProcessWithoutNullStreams,
  input?: string | Uint8Array,
): Promise<ProcessResult> {
  // Ignore EPIPE: a command that fails early closes its stdin.
  child.stdin.on("error", () => {}).end(input);
  const [stdout, stderr, [code]] = await Promise.all([
    buffer(child.stdout),
    buffer(child.stderr),
    once(child, "close"),
  ]);
  return { stdout: stdout.toString(), stderr: stderr.toString(), code };
}

export interface CliInvocation {
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
  input?: string | Uint8Array;
}

const END_MARKER = "<end of cg run>";
const END_PATTERN = new RegExp(`${END_MARKER}(\\d+)\\n$`);

/** Runs one `cg` command at a time in cli-host.ts, and starts that process again after it exits. */
export class CliHost {
  readonly #executable: string;
  readonly #hostEnv: NodeJS.ProcessEnv;
  #child: ChildProcess | undefined;
  isBusy = false;

  constructor(executable: string, hostEnv: NodeJS.ProcessEnv) {
    this.#executable = executable;
    this.#hostEnv = hostEnv;
  }

  async runCommand(invocation: CliInvocation): Promise<ProcessResult> {
    if (!this.#child?.connected) this.#child = this.#spawnHost();
    const child = this.#child;
    const output = { stdout: "", stderr: "" };
    const { promise, resolve } = Promise.withResolvers<number | null>();
    for (const name of ["stdout", "stderr"] as const) {
      child[name].on("data", (chunk) => {
        output[name] += chunk;
        const exitCode = END_PATTERN.exec(output.stderr)?.[1];
        if (exitCode && output.stdout.endsWith(`${END_MARKER}${exitCode}\n`)) resolve(Number(exitCode));
      });
    }
    child.on("close", resolve);
    let isRunning = true;
    // A command that outlives its test would keep the host busy.
    onTestFinished(() => void (isRunning && child.kill("SIGKILL")));
    this.isBusy = true;
    child.send(invocation);
    const code = await promise;
    isRunning = this.isBusy = false;
    child.off("close", resolve);
    for (const stream of [child.stdout, child.stderr]) stream.removeAllListeners("data");
    return { stdout: output.stdout.replace(END_PATTERN, ""), stderr: output.stderr.replace(END_PATTERN, ""), code };
  }

  #spawnHost() {
    const args = [join(import.meta.dirname, "cli-host.ts"), this.#executable, END_MARKER];
    const child = spawn(process.execPath, args, {
      env: this.#hostEnv,
      stdio: ["ignore", "pipe", "pipe", "ipc"],
      serialization: "advanced",
    });
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8");
    return child;
  }
}
