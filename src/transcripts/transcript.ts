import { statSync } from "node:fs";
import { basename } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import type { AgentEvent } from "../events.ts";
import type { TranscriptHarness } from "../harnesses/registry.ts";
import { type ByteSource, CHUNK_BYTES, createTextSource, openFileSource } from "./byte-source.ts";
import { getTranscriptFormat, identifyTranscript, tryReadHeader } from "./identify.ts";
import { reportReadProgress } from "./read-progress.ts";
import { RecordScanner } from "./record-scanner.ts";
import { type EventCallback, RulesOnlyTimeline, Timeline, type TimelineState } from "./timeline.ts";
import type {
  ReaderOptions,
  TranscriptFormat,
  TranscriptHeader,
  TranscriptPrefix,
  TranscriptReader,
} from "./transcript-format.ts";

export interface TranscriptOptions {
  /** The harness that wrote the transcript. By default it is detected from the records. */
  harness?: TranscriptHarness;
  onWarning?: (message: string) => void;
  onTitle?: ReaderOptions["onTitle"];
}

export interface Transcript extends Omit<TranscriptHeader, "findBase"> {
  file: string;
  harness: TranscriptHarness;
  id: string;
  /**
   * Streams the session's events in order.
   * @param emitEvent Called once for each event.
   * @param options With `rulesOnly`, only `prompt`, `rewind` and `instructions` events are emitted, without their
   * times or `midTurn`. This is several times faster.
   * @returns The number of unreadable records, as `skipped`.
   */
  read(emitEvent: EventCallback, options?: { rulesOnly?: boolean }): Promise<{ skipped: number }>;
}

const JSON_LINES_EXTENSION = /\.jsonl(?:\.zst|\.gz)?$/i;
const MAX_WARNING_COUNT = 5;
const MAX_ANCESTOR_COUNT = 20;
/**
 * The reader yields to the event loop after this many chunks, so that SIGINT, progress output and exports are handled.
 */
const CHUNKS_PER_BATCH = 64;

/**
 * Opens a session transcript and reads its header.
 * @param file The path of the transcript.
 * @param options `harness` overrides detection, and `onWarning` receives a message for skipped records.
 * @throws ConstraintGuardError if `file` is unreadable or is not a transcript.
 */
export async function openTranscript(file: string, options: TranscriptOptions = {}): Promise<Transcript> {
  if (/\.gz$/i.test(file)) {
    throw new ConstraintGuardError("unreadable", `${file} is compressed. Decompress it first with \`gzip -dk\`.`);
  }
  const { harness, format, header } = identifyTranscript(openFileSource(file), file, options.harness);
  const start = header.startTime ?? Math.floor(statSync(file).mtimeMs);
  const { findBase: _findBase, ...session } = header;
  return {
    ...session,
    file,
    harness,
    id: header.id ?? basename(file).replace(/\.jsonl?(?:\.zst)?$/i, ""),
    async read(emitEvent, { rulesOnly = false } = {}) {
      let skipped = 0;
      let promptCount = 0;
      const emitCountedEvent: EventCallback = (event) => {
        promptCount += getPromptCountChange(event);
        emitEvent(event);
      };
      const segments = [...(format.findEarlierSegments?.(file) ?? []), file];
      for (const [index, segment] of segments.entries()) {
        const segmentHeader = segment === file ? header : (tryReadHeader(segment) ?? {});
        const segmentStart = segmentHeader.startTime ?? start;
        if (index === 0) await drainGenerator(readAncestors(segmentHeader, format, emitCountedEvent, segmentStart));
        else {
          // A later segment continues from a prefix of the earlier ones, whose prompts have already been emitted.
          let removedCount = promptCount;
          const countPrompt: EventCallback = (event) => (removedCount -= getPromptCountChange(event));
          await drainGenerator(readAncestors(segmentHeader, format, countPrompt, segmentStart));
          if (removedCount > 0) emitCountedEvent({ type: "rewind", time: segmentStart, promptCount: removedCount });
        }
        const readOptions = { ...options, name: segment, start: segmentStart, rulesOnly };
        const emitSegmentEvent = segment === file ? emitEvent : emitCountedEvent;
        skipped += await drainGenerator(readRecords(openFileSource(segment), format, emitSegmentEvent, readOptions));
      }
      return { skipped };
    },
  };
}

function getPromptCountChange(event: AgentEvent): number {
  if (event.type === "rewind") return -event.promptCount;
  return event.type === "prompt" ? 1 : 0;
}

/** Emits the instructions, prompts and rewinds that the fork with `header` inherits, at the time `start`. */
function* readAncestors(
  header: TranscriptHeader,
  format: TranscriptFormat,
  emitEvent: EventCallback,
  start: number,
): Generator<void, void> {
  const ancestors: TranscriptPrefix[] = [];
  for (
    let base = header.findBase?.();
    base && ancestors.length < MAX_ANCESTOR_COUNT;
    base = tryReadHeader(base.file)?.findBase?.()
  )
    ancestors.unshift(base);
  const emitInheritedEvent: EventCallback = (event) =>
    emitEvent(event.type === "prompt" ? { ...event, inherited: true } : event);
  for (const { file, byteLength } of ancestors) {
    const source = openFileSource(file, 0, byteLength);
    yield* readRecords(source, format, emitInheritedEvent, { name: file, start, rulesOnly: true });
  }
}

async function drainGenerator<Result>(generator: Generator<void, Result>): Promise<Result> {
  for (let chunkCount = 1; ; chunkCount++) {
    const { done, value } = generator.next();
    if (done) return value;
    if (chunkCount % CHUNKS_PER_BATCH === 0) await new Promise(setImmediate);
  }
}

/**
 * Whether `file` should be read as a transcript. A JSON Lines extension is sufficient, so that a corrupt transcript
 * causes an error when it is opened.
 */
export async function isTranscript(file: string): Promise<boolean> {
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) return false;
  if (JSON_LINES_EXTENSION.test(file)) return true;
  using source = openFileSource(file);
  const head = Buffer.allocUnsafe(CHUNK_BYTES);
  return (
    startsWithJsonObject(head.toString("latin1", 0, source.readChunk(head, 0))) &&
    detectSourceHarness(openFileSource(file)) !== undefined
  );
}

/** Returns the harness that wrote the transcript `text`, or undefined if `text` is not a transcript. */
export function detectTranscriptHarness(text: string): TranscriptHarness | undefined {
  return startsWithJsonObject(text) ? detectSourceHarness(createTextSource(text)) : undefined;
}

/** Emits the `prompt` and `instructions` events of the transcript `text`. `name` identifies it in messages. */
export function readTranscriptText(
  text: string,
  name: string,
  emitEvent: EventCallback,
  options: TranscriptOptions,
): void {
  const { format, header } = identifyTranscript(createTextSource(text), name, options.harness);
  const start = header.startTime ?? 0;
  for (const _ of readRecords(createTextSource(text), format, emitEvent, { ...options, name, start, rulesOnly: true }));
}

const CURSOR_VERSION = 1;

/** The position of an incremental read. It is stored as JSON, and may contain the session's latest text. */
export interface TranscriptCursor {
  version: typeof CURSOR_VERSION;
  harness: string;
  offset: number;
  timeline: Partial<TimelineState>;
  reader?: object;
  /** True until the first event. The record that identifies a fork may not have been written before then. */
  isAtStart?: true;
}

/**
 * Emits the events that were appended to `file` since `cursor`, and returns the new cursor. An incomplete line is
 * deferred to the next call, and so is a response without usage unless `idle` is true. A missing file has no events.
 * Reading restarts at offset 0 if the file shrank or `cursor` belongs to another harness. The first events of a fork
 * are those that it inherits. A file that continues a rewound session starts with a rewind of all prompts.
 */
export function followTranscript(
  file: string,
  harness: string,
  cursor: TranscriptCursor | undefined,
  emitEvent: EventCallback,
  { idle = false }: { idle?: boolean } = {},
): TranscriptCursor {
  const initialCursor: TranscriptCursor = {
    version: CURSOR_VERSION,
    harness,
    offset: 0,
    timeline: {},
    isAtStart: true,
  };
  const savedCursor = cursor?.version === CURSOR_VERSION && cursor.harness === harness ? cursor : initialCursor;
  const size = statSync(file, { throwIfNoEntry: false })?.size;
  if (size === undefined || (size === savedCursor.offset && !(idle && savedCursor.timeline.held?.length)))
    return savedCursor;
  const startCursor = structuredClone(size < savedCursor.offset ? initialCursor : savedCursor);
  const format = getTranscriptFormat(harness);
  let { isAtStart } = startCursor;
  const emitFollowedEvent: EventCallback = (event) => {
    isAtStart = undefined;
    emitEvent(event);
  };
  const header = isAtStart && tryReadHeader(file);
  if (header) {
    const time = header.startTime ?? 0;
    if (format.findEarlierSegments?.(file).length)
      emitFollowedEvent({ type: "rewind", time, promptCount: Number.MAX_SAFE_INTEGER });
    for (const _ of readAncestors(header, format, emitFollowedEvent, time));
  }
  const timeline = new Timeline(emitFollowedEvent, startCursor.timeline);
  const reader = format.createReader(timeline, {
    rulesOnly: false,
    savedState: startCursor.reader,
    readEarlierRecords: startCursor.offset > 0 ? () => readPrefix(file, scanner.recordOffset, format) : undefined,
  });
  using source = openFileSource(file, startCursor.offset);
  const scanner: RecordScanner = new RecordScanner(source, reader, () => {});
  while (scanner.scanChunk());
  scanner.scanCompleteRemainder();
  return {
    version: CURSOR_VERSION,
    harness,
    offset: scanner.offset,
    reader: reader.saveState(),
    timeline: timeline.flushAndSaveState(idle),
    ...(isAtStart && { isAtStart }),
  };
}

/** Returns a reader that has read the first `byteLength` bytes of `file` and has discarded their events. */
function readPrefix(file: string, byteLength: number, format: TranscriptFormat): TranscriptReader {
  const reader = format.createReader(new RulesOnlyTimeline(() => {}, {}), { rulesOnly: false });
  using source = openFileSource(file, 0, byteLength);
  const scanner = new RecordScanner(source, reader, () => {});
  while (scanner.scanChunk());
  return reader;
}

function startsWithJsonObject(text: string): boolean {
  return /^\s*\{/.test(text);
}

function detectSourceHarness(source: ByteSource): TranscriptHarness | undefined {
  try {
    return identifyTranscript(source, "").harness;
  } catch (error) {
    if (error instanceof ConstraintGuardError && error.code === "invalid_input") return undefined;
    throw error;
  }
}

/** Reads and disposes of `source`, yielding after each chunk. Returns the number of skipped records. */
function* readRecords(
  source: ByteSource,
  format: TranscriptFormat,
  emitEvent: EventCallback,
  {
    name,
    start,
    rulesOnly,
    onWarning,
    onTitle,
  }: TranscriptOptions & { name: string; start: number; rulesOnly: boolean },
): Generator<void, number> {
  using ownedSource = source;
  const timeline = new (rulesOnly ? RulesOnlyTimeline : Timeline)(emitEvent, { now: start });
  const reader = format.createReader(timeline, { rulesOnly, onTitle, readsQuotedResponses: !rulesOnly });
  let skippedCount = 0;
  const scanner = new RecordScanner(ownedSource, reader, (location, reason) => {
    if (++skippedCount <= MAX_WARNING_COUNT) onWarning?.(`${name}: skipped ${location}: ${reason}`);
  });
  while (scanner.scanChunk()) yield reportReadProgress(name, scanner.offset);
  scanner.scanRemainder();
  reader.flushPending?.();
  timeline.endTurn();
  timeline.flushEvents();
  if (skippedCount > MAX_WARNING_COUNT) onWarning?.(`${name}: skipped ${skippedCount} unreadable records in total`);
  return skippedCount;
}
