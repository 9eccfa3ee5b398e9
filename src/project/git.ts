import { spawnSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { runIgnoringErrors } from "../util/try.ts";

/**
 * Runs git with `args` in `cwd` and returns its stdout, or undefined if git fails or is not installed. Optional locks
 * and the file system monitor are disabled.
 */
export function runGit(
  args: string[],
  cwd: string,
  { timeoutMs, encoding = "utf8" }: { timeoutMs?: number; encoding?: BufferEncoding } = {},
): string | undefined {
  const globalOptions = ["--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "core.quotePath=false"];
  const { status, stdout } = spawnSync("git", [...globalOptions, ...args], {
    cwd,
    timeout: timeoutMs,
    encoding,
    maxBuffer: 2 ** 29,
    stdio: ["ignore", "pipe", "ignore"],
    windowsHide: true,
  });
  return status === 0 ? stdout : undefined;
}

/** Runs git and returns the NUL-separated fields of its stdout. `args` must include `-z`. */
export function listGitOutput(args: string[], cwd: string): string[] | undefined {
  return runGit(args, cwd)?.split("\0").filter(Boolean);
}

/**
 * Returns the root of the main checkout if `directory` is the root of a linked worktree. It reads git's metadata files,
 * because spawning git is too slow for a hook.
 */
export function findMainCheckout(directory: string): string | undefined {
  const commonDirectory = findGitCommonDirectory(directory);
  return commonDirectory && basename(commonDirectory) === ".git" ? dirname(commonDirectory) : undefined;
}

/** Returns the root directories of all checkouts of the repository except `checkoutRoot`. */
export function listOtherCheckouts(checkoutRoot: string): string[] {
  const worktreesDirectory = join(findGitCommonDirectory(checkoutRoot) ?? join(checkoutRoot, ".git"), "worktrees");
  const names = existsSync(worktreesDirectory) && runIgnoringErrors(() => readdirSync(worktreesDirectory));
  if (!names) return [];
  const linkedWorktrees = names
    .map((name) => readGitPathFile(join(worktreesDirectory, name, "gitdir")))
    .map((file) => file && dirname(file));
  return [findMainCheckout(checkoutRoot), ...linkedWorktrees].flatMap((directory) =>
    directory && directory !== checkoutRoot ? [directory] : [],
  );
}

/** Returns the commit that `HEAD` names in the checkout at `checkoutRoot`. It spawns git only for a reftable. */
export function readHeadCommit(checkoutRoot: string): string | undefined {
  const readLine = (file: string): string => runIgnoringErrors(() => readFileSync(file, "utf8").trim()) ?? "";
  const gitDirectory = findGitDirectory(checkoutRoot);
  const head = readLine(join(gitDirectory, "HEAD"));
  const commonDirectory = findGitCommonDirectory(checkoutRoot) ?? gitDirectory;
  const refName = /^ref: (.+)/.exec(head)?.[1];
  const commit = refName === undefined ? head : readLine(join(commonDirectory, refName));
  if (/^[\da-f]{40,64}$/.test(commit)) return commit;
  const packedRefs = refName === undefined ? "" : `${readLine(join(commonDirectory, "packed-refs"))}\n`;
  const refIndex = packedRefs.indexOf(` ${refName}\n`);
  if (refIndex >= 0) return packedRefs.slice(packedRefs.lastIndexOf("\n", refIndex) + 1, refIndex);
  return existsSync(join(commonDirectory, "reftable"))
    ? runGit(["rev-parse", "HEAD"], checkoutRoot)?.trim()
    : undefined;
}

/** Returns the `.git` directory of `checkoutRoot`, or the directory that its `.git` file names. */
export function findGitDirectory(checkoutRoot: string): string {
  const dotGitPath = join(checkoutRoot, ".git");
  return readGitPathFile(dotGitPath) ?? dotGitPath;
}

function findGitCommonDirectory(checkoutRoot: string): string | undefined {
  return readGitPathFile(join(findGitDirectory(checkoutRoot), "commondir"));
}

function readGitPathFile(file: string): string | undefined {
  try {
    // The usual cases are tested first, because creating an error is slow.
    if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return undefined;
    return resolve(dirname(file), readFileSync(file, "utf8").replace("gitdir:", "").trim());
  } catch {
    return undefined;
  }
}
