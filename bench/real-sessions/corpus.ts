// Reads the real sessions listed in SOURCES.md from local clones, at pinned commits.
// Usage: node bench/real-sessions/corpus.ts OUTPUT_DIRECTORY writes the Claude Code transcripts there.
import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join, posix } from "node:path";
import { type ParsedMessage, parseClaudeCodeMessages, parseSpecStoryMessages } from "./operator-messages.ts";

export type Part = "development" | "test";

export interface Source {
  owner: string;
  repository: string;
  commit: string;
  format: "claude-code" | "specstory";
  part: Part;
}

export interface Message extends ParsedMessage {
  repository: string;
  path: string;
}

export interface Session extends Source {
  /** The Claude Code session id, or the name of the Markdown file without its extension. */
  id: string;
  path: string;
  messages: Message[];
}

export interface CorpusOptions {
  /** Holds each clone as NAME or OWNER+NAME/repo. Default: CG_BENCH_REPOSITORIES_DIRECTORY. */
  repositoriesDirectory?: string;
  /** The corpus partition to load. If `part` is undefined, both partitions are loaded. */
  part?: Part;
}

interface SessionFile {
  id: string;
  path: string;
  objectId: string;
  byteCount: number;
}

export const SOURCES: readonly Source[] = [
  {
    owner: "edobry",
    repository: "minsky",
    commit: "3e54e1f18bbc413643d84619716da64629822a07",
    format: "specstory",
    part: "development",
  },
  {
    owner: "PackmindHub",
    repository: "context-evaluator",
    commit: "63679d4764ce74bb41f8e5794f6183d43ea9ee88",
    format: "claude-code",
    part: "development",
  },
  {
    owner: "FSM1",
    repository: "cipher-box",
    commit: "3f26135b28569e23aaa93cbea1d6193c2c0834a7",
    format: "claude-code",
    part: "test",
  },
  {
    owner: "hpm27",
    repository: "agente-bsc-rag",
    commit: "e1ac36698c40e34932aa7681e393462d57a28ac1",
    format: "specstory",
    part: "test",
  },
];

function findClone({ owner, repository }: Source, options: CorpusOptions): string {
  const directory = options.repositoriesDirectory ?? process.env.CG_BENCH_REPOSITORIES_DIRECTORY;
  if (!directory) throw new Error("Set CG_BENCH_REPOSITORIES_DIRECTORY to the directory that holds the clones");
  const candidates = [join(directory, repository), join(directory, `${owner}+${repository}`, "repo")];
  const clone = candidates.find((candidate) => existsSync(candidate));
  if (!clone) throw new Error(`No clone of ${owner}/${repository} at ${candidates.join(" or ")}`);
  return clone;
}

function runGit(clone: string, gitArguments: string[], input?: string): Buffer {
  return execFileSync("git", ["-C", clone, ...gitArguments], { input, maxBuffer: 2 ** 30 });
}

function readBlob(clone: string, file: SessionFile): Buffer {
  return runGit(clone, ["cat-file", "blob", file.objectId]);
}

/** Reads `session_id` from the metadata.json beside each checkpoint's transcript, in one git process. */
function readSessionIds(clone: string, commit: string, paths: string[]): string[] {
  const input = paths.map((path) => `${commit}:${posix.dirname(path)}/metadata.json\n`).join("");
  const output = runGit(clone, ["cat-file", "--batch"], input);
  let offset = 0;
  return paths.map(() => {
    const start = output.indexOf("\n", offset) + 1;
    const end = start + Number(output.toString("utf8", offset, start).split(" ")[2]);
    offset = end + 1;
    return JSON.parse(output.toString("utf8", start, end)).session_id;
  });
}

/** Lists one file per session, sorted by path. Of several checkpoints of a session, it keeps the longest. */
function listSessionFiles(clone: string, { commit, format }: Source): SessionFile[] {
  const pathPattern = format === "specstory" ? /^\.specstory\/history\/.*\.md$/ : /\/full\.jsonl$/;
  const files = runGit(clone, ["ls-tree", "-r", "-z", commit])
    .toString()
    .split("\0")
    .flatMap((entry) => {
      const [, objectId = "", path = ""] = /^\d+ blob (\w+)\t(.*)$/.exec(entry) ?? [];
      return pathPattern.test(path) ? [{ objectId, path }] : [];
    });
  const paths = files.map(({ path }) => path);
  const ids =
    format === "specstory" ? paths.map((path) => posix.basename(path, ".md")) : readSessionIds(clone, commit, paths);
  const byteCounts = runGit(
    clone,
    ["cat-file", "--batch-check=%(objectsize)"],
    files.map(({ objectId }) => `${objectId}\n`).join(""),
  )
    .toString()
    .split("\n");
  const longestFiles = new Map<string, SessionFile>();
  for (const [index, file] of files.entries()) {
    const id = ids[index];
    const byteCount = Number(byteCounts[index]);
    if (!id || /[/\\]/.test(id)) throw new Error(`Invalid session id ${id} for ${file.path} in ${clone}`);
    if (Number.isNaN(byteCount)) throw new Error(`Blob ${file.objectId} of ${file.path} is missing from ${clone}`);
    if (byteCount > (longestFiles.get(id)?.byteCount ?? 0)) longestFiles.set(id, { ...file, id, byteCount });
  }
  return [...longestFiles.values()].sort((left, right) => (left.path < right.path ? -1 : 1));
}

function selectSources({ part }: CorpusOptions): Source[] {
  return SOURCES.filter((source) => part === undefined || source.part === part);
}

function loadSourceSessions(source: Source, options: CorpusOptions): Session[] {
  const clone = findClone(source, options);
  const parseMessages = source.format === "specstory" ? parseSpecStoryMessages : parseClaudeCodeMessages;
  const sessions = listSessionFiles(clone, source).map((file): Session => {
    const messages = parseMessages(readBlob(clone, file).toString()).map((message) => ({
      repository: source.repository,
      path: file.path,
      ...message,
    }));
    return { ...source, id: file.id, path: file.path, messages };
  });
  // A resumed, forked or renamed session repeats records. The session with the most messages keeps them.
  const seenKeys = new Set<string>();
  for (const session of sessions.toSorted((left, right) => right.messages.length - left.messages.length)) {
    // Markdown has no record ids, so a message is a repeat if the session's start time and the text up to it match.
    let markdownPrefix = /^[\d_-]*/.exec(session.id)?.[0] ?? "";
    session.messages = session.messages.filter(({ recordId, text }) => {
      markdownPrefix += `\0${text}`;
      const key = source.format === "specstory" ? markdownPrefix : recordId;
      const isRepeat = seenKeys.has(key);
      seenKeys.add(key);
      return !isRepeat;
    });
  }
  return sessions.filter(({ messages }) => messages.length > 0);
}

/** Returns the sessions that have an operator message. Each record appears in one session only. */
export function loadSessions(options: CorpusOptions = {}): Session[] {
  return selectSources(options).flatMap((source) => loadSourceSessions(source, options));
}

/** Yields the text of each distinct Claude Code transcript. */
export function* readTranscripts(options: CorpusOptions = {}): Generator<string> {
  for (const source of selectSources(options).filter(({ format }) => format === "claude-code")) {
    const clone = findClone(source, options);
    for (const file of listSessionFiles(clone, source)) yield readBlob(clone, file).toString();
  }
}

/** Writes each distinct Claude Code transcript to `outputDirectory`/REPOSITORY/SESSION_ID.jsonl. Returns the paths. */
export function writeTranscripts(outputDirectory: string, options: CorpusOptions = {}): string[] {
  return selectSources(options)
    .filter(({ format }) => format === "claude-code")
    .flatMap((source) => {
      const clone = findClone(source, options);
      mkdirSync(join(outputDirectory, source.repository), { recursive: true });
      return listSessionFiles(clone, source).map((file) => {
        const outputPath = join(outputDirectory, source.repository, `${file.id}.jsonl`);
        writeFileSync(outputPath, readBlob(clone, file));
        return outputPath;
      });
    });
}

if (import.meta.main) {
  const outputDirectory = process.argv[2];
  if (!outputDirectory) throw new Error("Usage: node bench/real-sessions/corpus.ts OUTPUT_DIRECTORY");
  console.log(`Wrote ${writeTranscripts(outputDirectory).length} transcripts to ${outputDirectory}`);
}
