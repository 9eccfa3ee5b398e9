import type { FileSystemView } from "./file-system-view.ts";
import { decodeSentinels, isLiteral, UNKNOWN } from "./sentinels.ts";
import { getBaseName, getPathWithin } from "./workspace.ts";

export interface TransferOptions {
  /** True if the sources are removed, as in a move. */
  removes?: boolean;
  recursive?: boolean;
  /**
   * True if the target is the directory that receives the sources. By default it is inferred from the operands and the
   * disk.
   */
  isTargetDirectory?: boolean;
  /** Returns true if the file at `relativePath` in a source directory is not transferred. */
  isExcluded?: (relativePath: string) => boolean;
}

/** Records the writes of copying or moving the paths that `words` expand to into `target`. */
export function recordTransfer(files: FileSystemView, words: string[], target: string, options: TransferOptions): void {
  const sources = words.flatMap((word) => files.expandGlob(word));
  const isTargetDirectory = options.isTargetDirectory ?? (sources.length > 1 || isDirectory(files, target));
  const writeOptions = { noFollow: options.removes };
  for (const source of sources) {
    const isSourceDirectory = files.getEntryKind(source, options.removes) === "directory";
    if (isSourceDirectory && !options.recursive) continue;
    if (options.removes) files.recordWrite(source, { recursive: true, removes: true, noFollow: true });
    const name = getBaseName(source);
    // A glob that matches nothing during analysis may match at run time, so its wildcards become `UNKNOWN`.
    const destination = isTargetDirectory
      ? `${target}/${isLiteral(name) ? name : decodeSentinels(name, UNKNOWN).replace(/\*+/g, UNKNOWN)}`
      : target;
    if (!isSourceDirectory) {
      if (name === ".") files.recordWritesInDirectory(target);
      else files.recordWrite(destination, writeOptions);
      continue;
    }
    const entries = overlapsProject(files, destination) ? files.listFilesRecursively(source) : [];
    for (const { path } of entries) {
      const relativePath = path.slice(source.length).replace(/^\//, "");
      if (!options.isExcluded?.(relativePath)) files.recordWrite(`${destination}/${relativePath}`, writeOptions);
    }
    if (entries.length === 0) files.recordWritesInDirectory(destination);
    files.setPlannedEntry(destination, { kind: "directory" });
  }
}

export function isDirectory(files: FileSystemView, name: string): boolean {
  return /(?:^|\/)\.{0,2}$/.test(name) || files.getEntryKind(name) === "directory";
}

/**
 * Returns true if `name` is inside a project root or contains one. The individual files of a copy are listed only for
 * such a destination.
 */
export function overlapsProject(files: FileSystemView, name: string): boolean {
  const { workspace } = files.log;
  const path = files.getRealPath(name);
  return [workspace.root, ...workspace.worktreeRoots].some(
    (root) => getPathWithin(path, root, workspace) ?? getPathWithin(root, path, workspace),
  );
}
