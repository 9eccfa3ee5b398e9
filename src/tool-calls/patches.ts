import type { FileSystemView } from "./file-system-view.ts";
import { isStatic } from "./sentinels.ts";

const APPLY_PATCH_HEADER_PATTERN = /^([ \t]*)\*\*\* (Add File|Update File|Delete File|Move to): (.+)$/gm;
const DIFF_HEADER_PATTERN =
  /^--- (.+)\r?\n\+\+\+ (.+)\r?\n@@|^(rename from|rename to|copy to) (.+)$|^diff --git (.+)$/gm;
const REMOVAL_OPTIONS = { removes: true, noFollow: true };

/**
 * Records the writes of `text`, which is parsed in the `apply_patch` format if it has such a header and as a unified
 * diff otherwise.
 */
export function analyzePatch(text: string, files: FileSystemView): void {
  let pendingUpdatePath: string | undefined;
  let hasHeader = false;
  const flushPendingUpdate = (isMoved: boolean): void => {
    if (pendingUpdatePath !== undefined) files.recordWrite(pendingUpdatePath, isMoved ? REMOVAL_OPTIONS : {});
    pendingUpdatePath = undefined;
  };
  let baseIndent: string | undefined;
  for (const [, indent = "", action, name = ""] of text.matchAll(APPLY_PATCH_HEADER_PATTERN)) {
    baseIndent ??= indent;
    // In an `Update File` section, a line indented beyond `baseIndent` is a context line, not a header.
    if (pendingUpdatePath !== undefined && indent.length > baseIndent.length) continue;
    hasHeader = true;
    flushPendingUpdate(action === "Move to");
    if (action === "Update File") pendingUpdatePath = name.trim();
    else files.recordWrite(name.trim(), action === "Delete File" ? REMOVAL_OPTIONS : {});
  }
  flushPendingUpdate(false);
  if (!hasHeader) analyzeUnifiedDiff(text, files);
  else if (!isStatic(text)) files.markOpaque();
}

/**
 * Records the writes of the unified diff `text`. `stripCount` is the number of leading path segments to remove, as in
 * `patch -p`.
 */
export function analyzeUnifiedDiff(text: string | undefined, files: FileSystemView, stripCount?: number): void {
  const isRemovedByPath = new Map<string, boolean>();
  const parseHeaderPath = (header: string): string => {
    const name = unquoteGitPath(header.split("\t")[0]?.trim() ?? "");
    if (name === "/dev/null") return "";
    return stripCount === undefined ? name.replace(/^[ab]\//, "") : name.split("/").slice(stripCount).join("/");
  };
  for (const [, oldHeader, newHeader, action, movedPath, pathPair] of text?.matchAll(DIFF_HEADER_PATTERN) ?? []) {
    if (oldHeader !== undefined && newHeader !== undefined)
      isRemovedByPath.set(parseHeaderPath(newHeader) || parseHeaderPath(oldHeader), parseHeaderPath(newHeader) === "");
    else if (movedPath !== undefined) isRemovedByPath.set(unquoteGitPath(movedPath.trim()), action === "rename from");
    else if (pathPair !== undefined) {
      // The two halves of `pathPair` are the same path unless the file is renamed. The `rename` headers cover that
      // case.
      const midpoint = pathPair.trim().length >> 1;
      const [oldPath, newPath] = [
        parseHeaderPath(pathPair.slice(0, midpoint)),
        parseHeaderPath(pathPair.slice(midpoint + 1)),
      ];
      if (oldPath === newPath) isRemovedByPath.set(oldPath, false);
    }
  }
  for (const [name, isRemoved] of isRemovedByPath) files.recordWrite(name, isRemoved ? REMOVAL_OPTIONS : {});
  if (isRemovedByPath.size === 0 || !isStatic(text ?? "")) files.markOpaque();
}

/**
 * Decodes `name` if git quoted it. Git quotes paths that contain special characters and escapes their bytes in octal.
 */
function unquoteGitPath(name: string): string {
  if (!name.startsWith('"')) return name;
  return name.slice(1, -1).replace(/(?:\\[0-7]{3})+|\\(.)/g, (escapeSequence, character?: string) => {
    const bytes = escapeSequence.split("\\").slice(1);
    return character ?? new TextDecoder().decode(Uint8Array.from(bytes, (byte) => Number.parseInt(byte, 8)));
  });
}
