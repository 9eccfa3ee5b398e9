import { type Dirent, readdirSync } from "node:fs";
import { createReadError } from "./files.ts";

/**
 * Returns the entries of `directory`, sorted by name in locale-independent order, or an empty array if it does not
 * exist.
 */
export function readDirectoryEntries(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (cause) {
    const { code } = cause as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ENOTDIR") return [];
    throw createReadError(directory, cause);
  }
}
