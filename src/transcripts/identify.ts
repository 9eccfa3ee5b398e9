import { ConstraintGuardError } from "../errors.ts";
import {
  findHarness,
  TRANSCRIPT_HARNESSES,
  type TranscriptHarness,
  type TranscriptHarnessDefinition,
} from "../harnesses/registry.ts";
import { type ByteSource, openFileSource } from "./byte-source.ts";
import { RecordScanner, type RecordSink } from "./record-scanner.ts";
import type { TranscriptFormat, TranscriptHeader } from "./transcript-format.ts";

/** Returns the transcript format of the harness named `harnessName`. Throws if it has none. */
export function getTranscriptFormat(harnessName: string): TranscriptFormat {
  const format = findHarness(harnessName)?.getTranscriptFormat?.();
  if (format) return format;
  throw new ConstraintGuardError("invalid_config", `harness "${harnessName}" has no transcript format`);
}

/** Returns the titles of the harnesses whose transcripts can be read, in the form "A, B or C". */
export function formatTranscriptHarnessTitles(): string {
  const titles = TRANSCRIPT_HARNESSES.map(({ title }) => title);
  return `${titles.slice(0, -1).join(", ")} or ${titles.at(-1)}`;
}

export function isTranscriptHarness(name: string): name is TranscriptHarness {
  return TRANSCRIPT_HARNESSES.some((harness) => harness.name === name);
}

/** Harnesses write the session header first, so a file with no header in this many records is not a transcript. */
const MAX_HEADER_RECORD_COUNT = 200;

/** Thrown for a file that contains valid JSON but no session records. */
export class NotATranscriptError extends ConstraintGuardError {}

export interface TranscriptIdentity {
  harness: TranscriptHarness;
  format: TranscriptFormat;
  header: TranscriptHeader;
}

/**
 * Detects the harness and reads the header from the first records of `source`, then disposes of `source`. Throws
 * `invalid_input` with the cause if it is not a transcript, or not one of `harness`.
 */
export function identifyTranscript(source: ByteSource, name: string, harness?: TranscriptHarness): TranscriptIdentity {
  using ownedSource = source;
  const header: TranscriptHeader = {};
  let detectedHarness: TranscriptHarnessDefinition | undefined;
  let otherHarness: typeof detectedHarness;
  let isHeaderComplete = false;
  let recordCount = 0;
  let rejectedCount = 0;
  let firstError: string | undefined;
  const isScanComplete = (): boolean => isHeaderComplete || recordCount + rejectedCount >= MAX_HEADER_RECORD_COUNT;
  const sink: RecordSink = {
    canSkipRecord: isScanComplete,
    readRecord(record) {
      if (isScanComplete()) return;
      recordCount++;
      if (!detectedHarness) {
        const matchingHarness = TRANSCRIPT_HARNESSES.find((candidate) =>
          candidate.getTranscriptFormat().matchesRecord(record),
        );
        if (harness === undefined || matchingHarness?.name === harness) detectedHarness = matchingHarness;
        else otherHarness ??= matchingHarness;
      }
      isHeaderComplete = detectedHarness?.getTranscriptFormat().updateHeader(record, header, name) ?? false;
    },
  };
  const scanner = new RecordScanner(ownedSource, sink, (location, reason) => {
    rejectedCount++;
    firstError ??= `${location} cannot be read: ${reason}`;
  });
  while (!isScanComplete() && scanner.scanChunk());
  if (!isScanComplete()) scanner.scanRemainder();
  if (detectedHarness) return { harness: detectedHarness.name, format: detectedHarness.getTranscriptFormat(), header };
  const expectedTitle = findHarness(harness)?.title ?? formatTranscriptHarnessTitles();
  let cause = firstError ?? "it is empty";
  if (otherHarness) cause = `its records are ${otherHarness.title}'s; use the harness ${otherHarness.name}`;
  else if (recordCount > 0) cause = "it contains JSON but no session record";
  const ErrorClass = recordCount > 0 ? NotATranscriptError : ConstraintGuardError;
  throw new ErrorClass("invalid_input", `${name} is not a ${expectedTitle} transcript: ${cause}.`);
}

/** Returns the header of `file`, or undefined if `file` is not a readable transcript. */
export function tryReadHeader(file: string): TranscriptHeader | undefined {
  try {
    return identifyTranscript(openFileSource(file), file).header;
  } catch {
    return undefined;
  }
}
