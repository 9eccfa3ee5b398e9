import { spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { onTestFinished } from "vitest";
import { CliHost, collectOutput } from "./processes.ts";

export const repositoryRoot = resolve(import.meta.dirname, "../..");
export const executable = join(repositoryRoot, "dist/cg.cjs");

/** Public data outside the project. A test that needs it is skipped when it is absent, except in CI, where it fails. */
export const sharedDataDirectory = resolve(repositoryRoot, "../shared/data");
export const skipSharedDataTests = !process.env.CI && !existsSync(sharedDataDirectory);

/** Creates a temporary directory that contains `files` and is removed when the test ends. */
export function createTemporaryDirectory(files: Record<string, string | Uint8Array | object> = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cg-")));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    const raw = typeof content === "string" || content instanceof Uint8Array;
    writeFileSync(join(root, name), raw ? content : JSON.stringify(content));
  }
  return root;
}

const sharedCodeCacheDirectory = join(repositoryRoot, ".cache/test-code-cache");

/** Makes a Node.js child process reuse the type-stripped and compiled modules of earlier ones. */
export const compileCacheEnv = { NODE_COMPILE_CACHE: join(repositoryRoot, ".cache/test-compile-cache") };

/**
 * Links the V8 code cache directory of `home` to one that all tests share, and returns a function that removes the link.
 * With an empty cache, `cg` spends most of a short run compiling its bundle and serializing the result.
 */
function linkSharedCodeCache(home: string) {
  const link = join(home, "state/compiled");
  try {
    mkdirSync(sharedCodeCacheDirectory, { recursive: true, mode: 0o700 });
    if (!existsSync(dirname(link))) mkdirSync(dirname(link), { mode: 0o700 });
    symlinkSync(sharedCodeCacheDirectory, link, "junction");
    return () => rmSync(link, { force: true });
  } catch {
    // `home` already has a cache, or the test made it unwritable.
    return () => {};
  }
}

const STARTUP_VARIABLE_PATTERN = /^(NODE_|UV_|LC_|LANG$|TZ$)/;

// The host is stored in a global, because this module is evaluated again for each test file.
globalThis.cliHost ??= new CliHost(executable, compileCacheEnv);
const cliHost: CliHost = globalThis.cliHost;

interface CliOptions {
  cwd?: string;
  input?: string | Uint8Array;
  env?: object;
}

/**
 * Runs the built `cg` with `args`, a new home directory and a minimal environment. The process of an earlier call is
 * reused, unless it is busy or `options.env` has a variable that Node.js reads only at startup.
 */
export async function runCli(args: string[], options: CliOptions = {}) {
  const home = createTemporaryDirectory();
  const { cwd = home, input } = options;
  const env = { PATH: process.env.PATH, HOME: home, CG_HOME: home, CG_RESIDENT: "0", ...options.env };
  // `--dry-run` uses no code cache, and its tests assert that `CG_HOME` is unchanged.
  const usesCodeCache = env.CG_HOME && !args.includes("--dry-run");
  const unlinkCodeCache = usesCodeCache ? linkSharedCodeCache(resolve(cwd, env.CG_HOME)) : undefined;
  // `cg hook` reads file descriptor 0 instead of `process.stdin`.
  const requiresNewProcess =
    cliHost.isBusy || args[0] === "hook" || Object.keys(env).some((name) => STARTUP_VARIABLE_PATTERN.test(name));
  try {
    if (!requiresNewProcess) return await cliHost.runCommand({ args, cwd, env, input });
    return await collectOutput(spawn(process.execPath, [executable, ...args], { cwd, env }), input);
  } finally {
    unlinkCodeCache?.();
  }
}
