import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve, sep } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import { TRANSCRIPT_HARNESSES } from "../harnesses/registry.ts";
import { resolveRealPath } from "../project/project-root.ts";
import { readDirectoryEntries } from "../system/directory-entries.ts";
import { openFileSource } from "./byte-source.ts";
import { formatTranscriptHarnessTitles, identifyTranscript, NotATranscriptError, tryReadHeader } from "./identify.ts";
import type { ProjectQuery, TranscriptDiscovery, TranscriptScanner } from "./transcript-format.ts";

const TRANSCRIPT_EXTENSION = /\.(?:jsonl(?:\.zst|\.gz)?|json)$/i;
const IGNORED_DIRECTORY_NAMES = new Set(["node_modules", ".git"]);

const scanner: TranscriptScanner = {
  listSubdirectories,
  listTranscripts,
  readHeader: tryReadHeader,
};

function getDiscoveryStrategies(): TranscriptDiscovery[] {
  return TRANSCRIPT_HARNESSES.map((harness) => harness.getTranscriptFormat().discovery);
}

function isIgnoredDirectory(name: string): boolean {
  return (
    IGNORED_DIRECTORY_NAMES.has(name) ||
    getDiscoveryStrategies().some(({ ignoredDirectoryNames }) => ignoredDirectoryNames?.includes(name))
  );
}

function isSessionFileName(name: string): boolean {
  return getDiscoveryStrategies().some(({ sessionFileNamePattern }) => sessionFileNamePattern.test(name));
}

/**
 * Expands each directory in `paths` to the transcripts it contains, and each file to itself and its subagents'
 * transcripts. The result has no duplicates.
 */
export function expandTranscriptPaths(paths: readonly string[]): string[] {
  const files = paths.flatMap((path) => {
    if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return [path, ...findSubagentTranscripts(path)];
    const transcripts = listTranscripts(path);
    if (transcripts.length > 0) return transcripts;
    throw new ConstraintGuardError(
      "invalid_input",
      `${path} contains no ${formatTranscriptHarnessTitles()} transcript.`,
    );
  });
  return deduplicateFiles(files);
}

/** Returns the transcripts of the sessions that ran in `root` or one of its subdirectories, oldest first. */
export function findProjectTranscripts(root: string, env: NodeJS.ProcessEnv = process.env): string[] {
  const rootPaths = [...new Set([resolve(root), resolveRealPath(root)])];
  const project: ProjectQuery = {
    env,
    userHome: env.HOME ?? homedir(),
    rootPaths,
    isInProject: (cwd) => rootPaths.some((path) => cwd === path || cwd?.startsWith(path + sep)),
  };
  return deduplicateFiles(
    getDiscoveryStrategies().flatMap((discovery) => discovery.findProjectTranscripts(project, scanner)),
  )
    .map((file) => ({ file, time: statSync(file).mtimeMs }))
    .sort((a, b) => a.time - b.time)
    .map(({ file }) => file);
}

function findSubagentTranscripts(file: string): string[] {
  return getDiscoveryStrategies().flatMap((discovery) => discovery.findSubagentTranscripts?.(file, scanner) ?? []);
}

function listTranscripts(directory: string): string[] {
  return readDirectoryEntries(directory).flatMap((entry) => {
    const path = join(directory, entry.name);
    if (entry.isDirectory()) return isIgnoredDirectory(entry.name) ? [] : listTranscripts(path);
    if (!TRANSCRIPT_EXTENSION.test(entry.name)) return [];
    if (!entry.isFile() && !statSync(path, { throwIfNoEntry: false })?.isFile()) return [];
    // A harness that migrates a session from `NAME.json` to `NAME.jsonl` leaves the obsolete file in place.
    if (/\.json$/i.test(entry.name) && existsSync(`${path}l`)) return [];
    return isSessionFileName(entry.name) || !isNonTranscriptData(path) ? path : [];
  });
}

/**
 * Whether `file` contains other JSON data, such as a manifest or a log. Returns false for a corrupt JSON Lines file,
 * which may be a transcript.
 */
function isNonTranscriptData(file: string): boolean {
  try {
    identifyTranscript(openFileSource(file), file);
    return false;
  } catch (error) {
    return /\.json$/i.test(file) || error instanceof NotATranscriptError;
  }
}

/**
 * Removes paths that resolve to the same file, compressed files whose uncompressed copy is also in `files`, and files
 * that are read as earlier segments of another one.
 */
function deduplicateFiles(files: readonly string[]): string[] {
  const filesByRealPath = new Map<string, string>();
  for (const file of files) {
    const realPath = resolveRealPath(file);
    if (!filesByRealPath.has(realPath)) filesByRealPath.set(realPath, file);
  }
  const earlierSegments = TRANSCRIPT_HARNESSES.flatMap((harness) =>
    files.flatMap((file) => harness.getTranscriptFormat().findEarlierSegments?.(file) ?? []),
  );
  for (const segment of earlierSegments) filesByRealPath.delete(resolveRealPath(segment));
  const hasUncompressedCopy = (realPath: string): boolean =>
    /\.(?:zst|gz)$/.test(realPath) && filesByRealPath.has(realPath.replace(/\.\w+$/, ""));
  return [...filesByRealPath].flatMap(([realPath, file]) => (hasUncompressedCopy(realPath) ? [] : file));
}

function listSubdirectories(directory: string): string[] {
  return readDirectoryEntries(directory).flatMap((entry) => (entry.isFile() ? [] : join(directory, entry.name)));
}
