import { execFile } from "node:child_process";
import { mkdtempDisposableSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { afterAll } from "vitest";
import { repositoryRoot } from "../support/cli.ts";

/** Returns the environment without the variables and `PATH` entries that `npm run` and Vitest add. */
export function createUserEnvironment() {
  const inheritedEnv = Object.entries(process.env).filter(([name]) => !/^(npm_|INIT_CWD|NODE_ENV|VITEST)/.test(name));
  const pathEntries = (process.env.PATH ?? "").split(delimiter).filter((entry) => !entry.includes("node_modules"));
  return { ...Object.fromEntries(inheritedEnv), PATH: pathEntries.join(delimiter) };
}

/**
 * Runs `program` in the environment of `createUserEnvironment`. Resolves to its stdout and stderr, and rejects if the
 * exit code is not 0.
 *
 * @param options `env` is merged into the environment.
 */
export async function runProgram(program: string, args: string[], cwd: string, options: { env?: object } = {}) {
  const env = { ...createUserEnvironment(), ...options.env };
  try {
    return await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 });
  } catch (error) {
    throw new Error(`${(error as Error).message}\n${(error as { stdout?: string }).stdout}`);
  }
}

/** Creates a temporary directory outside the repository. It is deleted after the last test of the calling file. */
export function createSuiteDirectory() {
  const directory = mkdtempDisposableSync(join(tmpdir(), "cg package "));
  afterAll(() => directory.remove());
  return realpathSync(directory.path);
}

/** Runs `npm pack` and resolves to the path of the tarball in `outputDirectory`. */
export async function createTarball(outputDirectory: string) {
  const { stdout } = await runProgram("npm", ["pack", "--json", "--pack-destination", outputDirectory], repositoryRoot);
  return join(outputDirectory, JSON.parse(stdout)[0].filename);
}
