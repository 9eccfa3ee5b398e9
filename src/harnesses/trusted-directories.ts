import { dirname } from "node:path";
import { listAncestorDirectories, resolveRealPath } from "../project/project-root.ts";
import type { JsonObject } from "../util/json-fields.ts";
import { readSettings } from "./hook-settings.ts";

/** Whether `file`, which maps directories to trust levels, trusts `root`. The entry of the nearest ancestor applies. */
export function isTrustedDirectory(root: string, file: string): boolean {
  const trustLevels: JsonObject = Object.fromEntries(
    Object.entries(readSettings(file, true).values).map(([directory, level]) => [
      resolveRealPath(level === "TRUST_PARENT" ? dirname(directory) : directory),
      level,
    ]),
  );
  const nearestDirectory = listAncestorDirectories(resolveRealPath(root)).find((directory) =>
    Object.hasOwn(trustLevels, directory),
  );
  return nearestDirectory !== undefined && trustLevels[nearestDirectory] !== "DO_NOT_TRUST";
}
