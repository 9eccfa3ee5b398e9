import type { Disk, EntryKind } from "./workspace.ts";

export interface DirectoryEntry {
  path: string;
  name: string;
  kind: EntryKind;
  depth: number;
}

/**
 * Matches the names of tool-managed directories. They are large, and formatters and search tools skip them by default.
 */
export const TOOL_DIRECTORY_PATTERN: RegExp =
  /^(?:\.git|node_modules|\.?venv|__pycache__|\.(?:tox|next|nuxt|turbo|cache|gradle|(?:mypy|pytest|ruff)_cache))$/;

/**
 * Traverses `directory` breadth-first without following symbolic links, visiting tool-managed directories last.
 * `visitEntry` returns whether to descend into a directory. Returns the directories that are still unvisited after
 * `maxEntryCount` entries.
 */
export function walkDirectory(
  disk: Disk,
  directory: string,
  maxEntryCount: number,
  visitEntry: (entry: DirectoryEntry) => boolean,
): string[] {
  const queue = [{ path: directory, depth: 0 }];
  const deferredQueue: typeof queue = [];
  let entryCount = 0;
  for (let index = 0; ; index++) {
    if (index === queue.length) for (const deferredEntry of deferredQueue.splice(0)) queue.push(deferredEntry);
    const parent = queue[index];
    if (!parent || entryCount >= maxEntryCount)
      return queue
        .slice(index)
        .concat(deferredQueue)
        .map(({ path }) => path);
    for (const { name, kind } of disk.listDirectory(parent.path)) {
      entryCount++;
      const entry = { path: `${parent.path === "/" ? "" : parent.path}/${name}`, name, kind, depth: parent.depth + 1 };
      if (visitEntry(entry) && kind === "directory")
        (TOOL_DIRECTORY_PATTERN.test(name) ? deferredQueue : queue).push(entry);
    }
  }
}
