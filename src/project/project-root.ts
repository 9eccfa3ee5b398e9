import { existsSync, realpathSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { findMainCheckout } from "./git.ts";

export const POLICY_FILE = "constraintguard.json";
export const CONTRACT_FILES: readonly string[] = [".constraintguard/contract.json", ".salacia/contract.json"];

/**
 * Returns the nearest ancestor of `startDirectory` (inclusive) with a policy or a contract, otherwise the nearest git
 * root, otherwise `startDirectory`. The search stops at the root of a linked worktree.
 */
export function findProjectRoot(startDirectory: string): string {
  let gitRoot: string | undefined;
  const directories = listAncestorDirectories(startDirectory);
  for (const directory of directories) {
    if (hasPolicyOrContract(directory)) return directory;
    if (!existsSync(join(directory, ".git"))) continue;
    gitRoot ??= directory;
    const mainCheckoutRoot = findMainCheckout(directory);
    if (mainCheckoutRoot) {
      const descendants = directories.slice(0, directories.indexOf(directory));
      return (
        descendants.find((descendant) =>
          hasPolicyOrContract(join(mainCheckoutRoot, relative(directory, descendant))),
        ) ?? directory
      );
    }
  }
  // If `startDirectory` is a symlink into a project, only its real path has the project root as an ancestor.
  const realDirectory = resolveRealPath(startDirectory);
  return listAncestorDirectories(realDirectory).find(hasPolicyOrContract) ?? gitRoot ?? resolve(startDirectory);
}

/** Returns the ancestors of `root` that can be the root of an enclosing project, up to and including `checkoutRoot`. */
export function listEnclosingDirectories(root: string, checkoutRoot: string | undefined): string[] {
  return listAncestorDirectories(root)
    .slice(1)
    .filter((directory) => directory.length >= (checkoutRoot?.length ?? 0));
}

/** Returns the root of the git checkout that contains `directory`, or undefined if there is none. */
export function findCheckoutRoot(directory: string): string | undefined {
  return listAncestorDirectories(directory).find((candidate) => existsSync(join(candidate, ".git")));
}

/** Returns the path that corresponds to `directory` in the main checkout, or undefined unless it is in a linked worktree. */
export function findMainCheckoutPath(directory: string): string | undefined {
  const checkoutRoot = findCheckoutRoot(directory);
  const mainCheckoutRoot = checkoutRoot && findMainCheckout(checkoutRoot);
  return checkoutRoot && mainCheckoutRoot ? join(mainCheckoutRoot, relative(checkoutRoot, directory)) : undefined;
}

/** Returns the absolute form of `path`, with symlinks resolved if `path` exists. */
export function resolveRealPath(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    return resolve(path);
  }
}

/** Returns `startDirectory` and all its ancestors, nearest first. */
export function listAncestorDirectories(startDirectory: string): string[] {
  const directories = [resolve(startDirectory)];
  for (let directory = resolve(startDirectory); directory !== dirname(directory); directory = dirname(directory))
    directories.push(dirname(directory));
  return directories;
}

export function hasPolicyOrContract(directory: string): boolean {
  return [POLICY_FILE, ...CONTRACT_FILES].some((name) => existsSync(join(directory, name)));
}
