import { closeSync, constants, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { HARNESS_CONVENTIONS } from "../harnesses/conventions.ts";
import { listGitOutput } from "../project/git.ts";
import type { ReadFile } from "../scope/inference/imports.ts";
import { joinRelativePath } from "../scope/inference/paths.ts";
import { isGuardFile } from "../scope/zones.ts";
import { readDirectoryEntries } from "../system/directory-entries.ts";
import { runIgnoringErrors } from "../util/try.ts";

const MAX_WALKED_ENTRY_COUNT = 50_000;
const GENERATED_DIRECTORY_PATTERN = /^(?:\.git|node_modules|dist|target|__pycache__|\.?venv)$/;

/**
 * Returns the tracked files and the untracked files that git does not ignore. Outside a git repository, it traverses
 * `root`.
 */
export function listProjectFiles(root: string): string[] {
  const gitFiles = listGitOutput(["ls-files", "-z", "--cached", "--others", "--exclude-standard"], root);
  const paths = gitFiles?.length ? gitFiles : walkDirectoryTree(root);
  // Git lists a nested repository as a directory, with a trailing slash.
  return paths.filter(
    (path) => !path.endsWith("/") && !/(?:^|\/)node_modules\//.test(path) && !isGuardFile(path, HARNESS_CONVENTIONS),
  );
}

function walkDirectoryTree(root: string): string[] {
  const files: string[] = [];
  const directories = [""];
  for (const directory of directories) {
    if (files.length + directories.length > MAX_WALKED_ENTRY_COUNT) break;
    for (const entry of runIgnoringErrors(() => readDirectoryEntries(join(root, directory))) ?? []) {
      if (!GENERATED_DIRECTORY_PATTERN.test(entry.name))
        (entry.isDirectory() ? directories : files).push(joinRelativePath(directory, entry.name));
    }
  }
  return files.sort();
}

/**
 * Returns a function that reads the first `maxBytes` of a file under `root`. `O_NOFOLLOW` rejects a symlink, which
 * could point outside the project, and `O_NONBLOCK` prevents blocking on a pipe.
 */
export function createFileReader(root: string): ReadFile {
  let buffer = Buffer.alloc(0);
  return (path, maxBytes) => {
    if (buffer.length < maxBytes) buffer = Buffer.allocUnsafe(maxBytes);
    let descriptor: number | undefined;
    try {
      descriptor = openSync(`${root}/${path}`, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
      const content = buffer.subarray(0, readSync(descriptor, buffer, 0, maxBytes, 0));
      return content.includes(0) ? "" : content.toString();
    } catch {
      return "";
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  };
}
