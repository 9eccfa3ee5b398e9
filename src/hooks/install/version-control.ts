/** Keeps hook commands that contain machine-specific paths out of version control. */
import { existsSync } from "node:fs";
import { basename, dirname, relative, resolve, sep } from "node:path";
import type { FileChange } from "../../harnesses/installer.ts";
import { runGit } from "../../project/git.ts";
import { findCheckoutRoot, resolveRealPath } from "../../project/project-root.ts";
import { readTextFile } from "../../system/files.ts";

const EXCLUDE_COMMENT = "# ConstraintGuard hooks with paths of this machine";

/** Returns true if git tracks `file`, or the file that it links to, such as one in a dotfiles repository. */
export function isTrackedFile(file: string): boolean {
  const realFile = resolveRealPath(file);
  const checkoutRoot = findCheckoutRoot(dirname(realFile));
  if (!checkoutRoot) return false;
  return Boolean(runGit(["--literal-pathspecs", "ls-files", "--", relative(checkoutRoot, realFile)], checkoutRoot));
}

/**
 * Returns the change to `.git/info/exclude` that adds the entry for `file` if `shouldExclude` is true and git does not
 * ignore it yet, or that removes that entry if `shouldExclude` is false.
 */
export function planExcludeChange(file: string, shouldExclude: boolean): FileChange | undefined {
  const checkoutRoot = findCheckoutRoot(dirname(file));
  const gitPath = checkoutRoot && runGit(["rev-parse", "--git-path", "info/exclude"], checkoutRoot)?.trim();
  if (!checkoutRoot || !gitPath) return undefined;
  const excludeFile = resolve(checkoutRoot, gitPath);
  const text = existsSync(excludeFile) ? readTextFile(excludeFile) : "";
  const path = relative(checkoutRoot, file).replaceAll(sep, "/");
  const entry = `${EXCLUDE_COMMENT}\n/${path.replace(/[*?[\\]/g, "\\$&")}\n`;
  if (!shouldExclude) {
    const summary = `git no longer ignores ${basename(file)}`;
    return text.includes(entry) ? { file: excludeFile, text: text.replace(entry, ""), summary } : undefined;
  }
  if (text.includes(entry) || runGit(["check-ignore", "--", path], checkoutRoot)) return undefined;
  const separator = text === "" || text.endsWith("\n") ? "" : "\n";
  return { file: excludeFile, text: text + separator + entry, summary: `git ignores ${path}` };
}
