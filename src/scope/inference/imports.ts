import { getDisplayName, getNameWords, isCodeFile } from "./paths.ts";
import type { FileNode, Repository } from "./repository.ts";

/** Returns at most the first `maxBytes` of the file at `path`, or "" if it cannot be read. */
export type ReadFile = (path: string, maxBytes: number) => string;

export interface ImportLink {
  /**
   * A weight in (0, 1] that decreases as the link count grows, because few importers of a widely used module change
   * with it.
   */
  strength: number;
  reason: string;
}

const HEAD_BYTES = 4096;
const MAX_READ_FILE_COUNT = 1000;
const FULL_STRENGTH_LINK_COUNT = 4;
// Matches the import statements of common languages, and the quoted paths in a Go import block.
const IMPORT_LINE_PATTERN =
  /^.{0,80}?\b(?:import|from|require|require_relative|include|use|using|mod)\b(.{1,200})|^\t"(.+)"$/gm;

/**
 * Returns the files that import `seeds` or are imported by them. Modules are matched by name, so no language-specific
 * resolver is needed.
 */
export function findImportLinks(
  repository: Repository,
  seeds: readonly FileNode[],
  readFile: ReadFile,
): Map<FileNode, ImportLink> {
  const links = new Map<FileNode, ImportLink>();
  const codeFiles = repository.files.filter(({ path }) => isCodeFile(path));
  const headTextByFile = new Map<FileNode, string>();
  const readFileHead = (file: FileNode): string =>
    headTextByFile.getOrInsertComputed(file, ({ path }) => readFile(path, HEAD_BYTES));
  const addLinks = (files: FileNode[], reason: string): void => {
    const strength = Math.min(1, Math.sqrt(FULL_STRENGTH_LINK_COUNT / files.length));
    for (const file of files) if (strength > (links.get(file)?.strength ?? 0)) links.set(file, { strength, reason });
  };
  for (const seed of seeds.filter(({ path }) => isCodeFile(path))) {
    const packageFiles = codeFiles.filter(
      (file) => file !== seed && file.directory.packageRoot === seed.directory.packageRoot,
    );
    const importedModuleNames = parseImportedNames(readFileHead(seed));
    addLinks(
      packageFiles.filter((file) => file.kind === "source" && importedModuleNames.has(file.canonicalName)),
      `imported by ${getDisplayName(seed.path)}`,
    );
    // Prefilter with `namePattern`, because parsing imports is expensive and few files contain the name.
    const namePattern = new RegExp([...seed.canonicalName].slice(0, 10).join("s?[-_]?"), "iu");
    const getProximityRank = (file: FileNode): number =>
      Number(file.directory.path.startsWith(seed.directory.parent?.path ?? ""));
    const importers = packageFiles
      .sort((a, b) => getProximityRank(b) - getProximityRank(a))
      .filter((file) => {
        if (headTextByFile.size >= MAX_READ_FILE_COUNT && !headTextByFile.has(file)) return false;
        return (
          namePattern.test(readFileHead(file)) &&
          parseImportedNames(readFileHead(file), namePattern).has(seed.canonicalName)
        );
      });
    addLinks(importers, `imports ${getDisplayName(seed.path)}`);
  }
  return links;
}

function parseImportedNames(text: string, namePattern: RegExp = /./): Set<string> {
  const names = new Set<string>();
  for (const [, statement, goImportPath] of text.matchAll(IMPORT_LINE_PATTERN)) {
    for (const name of (statement ?? goImportPath)?.match(/[\p{L}\d_-]+/gu) ?? []) {
      if (namePattern.test(name)) names.add(getNameWords(name).join("") + name.replace(/\D/g, ""));
    }
  }
  return names;
}
