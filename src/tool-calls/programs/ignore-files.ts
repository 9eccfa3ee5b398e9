import type { FileSystemView } from "../file-system-view.ts";
import { createPatternFinder, getPatternError } from "../path-patterns.ts";
import { getPathWithin } from "../workspace.ts";

/** Returns a predicate for the paths that the gitignore-style files `fileNames` in the working directory match. */
export function createIgnorePredicate(files: FileSystemView, fileNames: readonly string[]): (name: string) => boolean {
  const patternFinders = fileNames.flatMap((fileName) => {
    const patterns = (files.readText(fileName) ?? "")
      .split(/\r?\n/)
      .map((line) => line.trim().replace(/^(!?)\//, "$1./"))
      .filter((line) => line !== "" && !line.startsWith("#") && !getPatternError(line));
    files.log.consumeSteps(patterns.length);
    return patterns.length > 0 ? createPatternFinder(patterns, { deep: true }) : [];
  });
  if (patternFinders.length === 0) return () => false;
  const directory = files.getRealPath(".");
  return (name) => {
    const relativePath = getPathWithin(files.getRealPath(name), directory, files.log.workspace);
    return relativePath !== undefined && patternFinders.some((findPattern) => findPattern(relativePath) !== undefined);
  };
}
