import { type SpawnSyncOptions, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { resolve } from "node:path";

export const executable = resolve(import.meta.dirname, "../dist/cg.cjs");

const sharedDataPath = resolve(import.meta.dirname, "../../shared/data");
/**
 * The directory of public data outside the project, or undefined if it is absent. Rows that need it are then omitted.
 */
export const sharedDataDirectory = existsSync(sharedDataPath) ? sharedDataPath : undefined;

export function computeMedian(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/**
 * Returns each variant's median time in milliseconds. Variants are interleaved so that system load affects all equally.
 */
export function timeInterleaved<Name extends string>(variants: Record<Name, () => unknown>, rounds: number) {
  const entries = Object.entries(variants) as [Name, () => unknown][];
  const samples = entries.map((): number[] => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, [, run]] of entries.entries()) {
      const start = performance.now();
      run();
      samples[index].push(performance.now() - start);
    }
  }
  return Object.fromEntries(entries.map(([name], index) => [name, computeMedian(samples[index])])) as Record<
    Name,
    number
  >;
}

/** Runs Node with `args` and a minimal environment. Throws on a nonzero exit code. */
export function runNode(args: string[], options: SpawnSyncOptions = {}) {
  const env = { PATH: process.env.PATH, ...options.env };
  const result = spawnSync(process.execPath, args, { maxBuffer: 2 ** 30, ...options, env, encoding: "utf8" });
  if (result.status !== 0) throw new Error(`node ${args.join(" ")} exited with ${result.status}: ${result.stderr}`);
  return result;
}

/** Calls `runNode` and returns its wall time and CPU time in milliseconds, and its peak RSS in MB. */
export function measureNodeProcess(args: string[], options: SpawnSyncOptions = {}) {
  const start = performance.now();
  const { stdout, stderr } = runNode(["--require", resolve(import.meta.dirname, "usage-probe.cjs"), ...args], options);
  const wall = performance.now() - start;
  const usage = JSON.parse(stderr.trim().split("\n").at(-1) ?? "");
  return { stdout, wall, cpu: (usage.userCPUTime + usage.systemCPUTime) / 1000, memory: usage.maxRSS / 1024 };
}
