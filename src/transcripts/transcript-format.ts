import type { JsonObject } from "../util/json-fields.ts";
import type { TextRange } from "./json-text.ts";
import type { Timeline } from "./timeline.ts";

/** The first `byteLength` bytes of the transcript `file`. */
export interface TranscriptPrefix {
  file: string;
  byteLength: number;
}

export interface TranscriptHeader {
  id?: string;
  /** For a subagent, the id of the parent session. */
  parent?: string;
  cwd?: string;
  startTime?: number;
  /** For a fork that lacks records of its parent, locates the inherited part. It can search several files. */
  findBase?: () => TranscriptPrefix | undefined;
}

/** Converts the records of one transcript to events. */
export interface TranscriptReader {
  /**
   * Whether the record at `text[start..end)` can be skipped without parsing. `text` is Latin-1, so indexes are byte
   * offsets. It must return true only if parsing would have no effect, and false for any unknown layout.
   */
  canSkipRecord(text: string, start: number, end: number): boolean;
  /** Returns the range of a large value in the record that `readRecord` does not use. It is replaced by null. */
  findUnusedRange?(text: string, start: number, end: number): TextRange | undefined;
  readRecord(record: JsonObject): void;
  /** Emits any pending events. It is called at the end of the transcript. */
  flushPending?(): void;
  /** Returns JSON-serializable state from which a new reader can resume. Its keys are stored in cursors. */
  saveState(): object;
}

export interface ReaderOptions {
  /** Receives a title for the session that no prompt contains, such as the heading of its plan. It can be "". */
  onTitle?: (title: string) => void;
  /** Whether the caller uses only the text and order of `prompt`, `rewind` and `instructions` events. */
  rulesOnly: boolean;
  /**
   * Whether to emit the responses of subagents that the transcript quotes. A caller that follows the subagents' own
   * transcripts leaves it unset.
   */
  readsQuotedResponses?: boolean;
  /** A value that `saveState` returned. */
  savedState?: object;
  /**
   * Returns a second reader that has read every record before the current one without emitting events. It is defined
   * if the read starts at a cursor, whose state covers only the latest records.
   */
  readEarlierRecords?: () => TranscriptReader;
}

/** The project whose transcripts are searched for. */
export interface ProjectQuery {
  env: NodeJS.ProcessEnv;
  userHome: string;
  /** The absolute path of the project root and, if it differs, its real path. */
  rootPaths: readonly string[];
  /** Whether `cwd` is the project root or one of its subdirectories. */
  isInProject(cwd: string | undefined): boolean;
}

/** File system operations for `TranscriptDiscovery`. They are injected because they depend on the registry. */
export interface TranscriptScanner {
  listSubdirectories(directory: string): string[];
  /** Lists the transcript files in `directory` recursively. */
  listTranscripts(directory: string): string[];
  /** Returns the header of `file`, or undefined if it is not a readable transcript. */
  readHeader(file: string): TranscriptHeader | undefined;
}

/** Describes where one harness stores its transcripts. */
export interface TranscriptDiscovery {
  /** Matches the harness's session file names. A matching file is listed even if it is unreadable. */
  sessionFileNamePattern: RegExp;
  /** Names of directories that the harness creates next to its transcripts for other data. */
  ignoredDirectoryNames?: readonly string[];
  findProjectTranscripts(project: ProjectQuery, scanner: TranscriptScanner): string[];
  /** Returns the transcripts of the subagents of the session in `file`, which may belong to any harness. */
  findSubagentTranscripts?(file: string, scanner: TranscriptScanner): string[];
}

/** Describes how to find, detect and read the transcripts of one harness. */
export interface TranscriptFormat {
  matchesRecord(record: JsonObject): boolean;
  /** Copies session metadata from `record` to `header`. Returns true if `header` is complete. */
  updateHeader(record: JsonObject, header: TranscriptHeader, file: string): boolean;
  discovery: TranscriptDiscovery;
  /** For a harness that continues a rewound session in a new file, returns the files before `file`, oldest first. */
  findEarlierSegments?(file: string): string[];
  createReader(timeline: Timeline, options: ReaderOptions): TranscriptReader;
}

/** Whether the sticky `pattern` matches `text` at `index`. */
export function matchesPatternAt(pattern: RegExp, text: string, index: number): boolean {
  pattern.lastIndex = index;
  return pattern.test(text);
}

/**
 * Returns a pattern that matches any JSON text that has one of the ASCII `substrings` in a key or string. It also
 * matches the escape sequence of any printable character, because some writers escape `<`, `>` and others.
 */
export function createSubstringPattern(...substrings: string[]): RegExp {
  return new RegExp([...substrings.map(RegExp.escape), String.raw`\\u00[2-7]`].join("|"));
}
