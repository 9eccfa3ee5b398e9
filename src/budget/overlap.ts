import type { LineRange } from "../events.ts";

/** The lines of a file read that is in a context. The property names are part of the stored format. */
export interface FileCopy {
  paths: readonly string[];
  /** The `hashes` of a `LineDigest`. */
  hashes: string;
  range?: LineRange;
  /** True if the result may contain other text than one range of one file, such as the output of another command. */
  isCompound?: true;
  /** True if a command printed the lines. A harness can still require its read tool before an edit. */
  isFromCommand?: true;
  /** True if the agent has edited one of `paths` since the read. */
  isEdited?: true;
}

/** Shorter runs of equal lines occur by chance, and at the boundary of two consecutive pages. */
const MIN_RUN_LENGTH = 5;
/** Without a boundary to align, a run must be longer than the boilerplate that files commonly share. */
const MIN_UNALIGNED_RUN_LENGTH = 10;
/** Bounds the time for a file that consists of identical blocks. */
const MAX_CANDIDATE_COUNT = 8;
/** The lines within this distance of a change are the context that a check of the change needs. */
const CHECK_MARGIN = 50;
/** With fewer repeated lines beyond that margin, the whole read is a check. */
const MIN_DISTANT_LINE_COUNT = 100;

/** The bit flags of one line of a read. */
const IN_ANY_COPY = 1;
const IN_UNEDITED_COPY = 2;
const DISTANT_FROM_EDIT = 4;

/** A run of lines that two copies share. It has a boundary if it starts or ends where one of the copies does. */
interface SharedRun {
  start: number;
  end: number;
  hasStartBoundary: boolean;
  hasEndBoundary: boolean;
}

/**
 * Returns the indexes of the lines of `copy` that one of `earlierCopies` contains unchanged. Two reads of an unchanged
 * file are equal up to a boundary of one of them, so a run that ends elsewhere indicates a change or a similar block.
 * A read that shows the agent's edit is a check, except for a large part that is far from the edit.
 */
export function findRepeatedLines(copy: FileCopy, earlierCopies: readonly FileCopy[]): number[] {
  const lineCount = copy.hashes.length;
  if (lineCount < MIN_RUN_LENGTH) return [];
  const flags = new Uint8Array(lineCount);
  const setFlag = (flag: number, start: number, end: number): void => {
    for (let index = start; index < end; index++) flags[index] = (flags[index] ?? 0) | flag;
  };
  // A copy that contains the whole read is common, and a substring search finds it much faster than an index of runs.
  const isContained = earlierCopies.some(
    (earlierCopy) =>
      !earlierCopy.isEdited &&
      countSharedLineNumbers(copy, earlierCopy) >= lineCount &&
      earlierCopy.hashes.includes(copy.hashes),
  );
  if (isContained) setFlag(IN_ANY_COPY, 0, lineCount);
  let runIndex: RunIndex | undefined;
  for (const earlierCopy of isContained ? [] : earlierCopies) {
    const { hashes, isEdited, isCompound } = earlierCopy;
    // A second read of the same range after an edit verifies that the edit had no effect on it.
    if (isEdited && hashes === copy.hashes) continue;
    const maxLineCount = countSharedLineNumbers(copy, earlierCopy);
    if (maxLineCount < MIN_RUN_LENGTH) continue;
    runIndex ??= indexRuns(copy.hashes);
    for (const { start, end, hasStartBoundary, hasEndBoundary } of findSharedRuns(copy.hashes, hashes, runIndex)) {
      if (isEdited)
        setFlag(
          DISTANT_FROM_EDIT,
          start + (hasStartBoundary ? 0 : CHECK_MARGIN),
          end - (hasEndBoundary ? 0 : CHECK_MARGIN),
        );
      const isAligned = hasStartBoundary && hasEndBoundary;
      if (!isAligned && !((isCompound || copy.isCompound) && end - start >= MIN_UNALIGNED_RUN_LENGTH)) continue;
      setFlag(isEdited ? IN_ANY_COPY : IN_ANY_COPY | IN_UNEDITED_COPY, start, Math.min(end, start + maxLineCount));
    }
  }
  const repeatedLines = listFlaggedLines(flags, IN_ANY_COPY);
  if (repeatedLines.length === lineCount) return repeatedLines;
  const hasDistantPart = listFlaggedLines(flags, DISTANT_FROM_EDIT).length >= MIN_DISTANT_LINE_COUNT;
  return listFlaggedLines(flags, hasDistantPart ? IN_UNEDITED_COPY | DISTANT_FROM_EDIT : IN_UNEDITED_COPY);
}

function listFlaggedLines(flags: Uint8Array, mask: number): number[] {
  const indexes: number[] = [];
  for (let index = 0; index < flags.length; index++) if ((flags[index] ?? 0) & mask) indexes.push(index);
  return indexes;
}

/** Returns the size of the intersection of the two ranges, or Infinity if their line numbers are not comparable. */
function countSharedLineNumbers({ range }: FileCopy, { range: earlierRange, isEdited }: FileCopy): number {
  if (!range || !earlierRange || isEdited) return Infinity;
  return Math.min(range[1], earlierRange[1]) - Math.max(range[0], earlierRange[0]) + 1;
}

/** A chained hash table of the runs of `MIN_RUN_LENGTH` lines. Each chain is in ascending order and ends with -1. */
interface RunIndex {
  firstStartByBucket: number[];
  nextStarts: number[];
}

function getBucket(hashes: string, start: number, bucketCount: number): number {
  let hash = 0;
  for (let index = start; index < start + MIN_RUN_LENGTH; index++) hash = (hash * 31 + hashes.charCodeAt(index)) | 0;
  return (hash >>> 1) % bucketCount;
}

function indexRuns(hashes: string): RunIndex {
  const firstStartByBucket = new Array<number>(2 * hashes.length + 1).fill(-1);
  const nextStarts = new Array<number>(hashes.length).fill(-1);
  for (let start = hashes.length - MIN_RUN_LENGTH; start >= 0; start--) {
    const bucket = getBucket(hashes, start, firstStartByBucket.length);
    nextStarts[start] = firstStartByBucket[bucket] ?? -1;
    firstStartByBucket[bucket] = start;
  }
  return { firstStartByBucket, nextStarts };
}

/** Returns the runs of `hashes` that `earlierHashes` also contains, as indexes into `hashes`. */
function findSharedRuns(
  hashes: string,
  earlierHashes: string,
  { firstStartByBucket, nextStarts }: RunIndex,
): SharedRun[] {
  const runs: SharedRun[] = [];
  for (let earlierStart = 0; earlierStart + MIN_RUN_LENGTH <= earlierHashes.length;) {
    let start = 0;
    let length = 0;
    let candidate = firstStartByBucket[getBucket(earlierHashes, earlierStart, firstStartByBucket.length)] ?? -1;
    for (
      let matchCount = 0;
      candidate >= 0 && matchCount < MAX_CANDIDATE_COUNT;
      candidate = nextStarts[candidate] ?? -1
    ) {
      const maxCount = Math.min(hashes.length - candidate, earlierHashes.length - earlierStart);
      let count = 0;
      while (
        count < maxCount &&
        hashes.charCodeAt(candidate + count) === earlierHashes.charCodeAt(earlierStart + count)
      )
        count++;
      if (count < MIN_RUN_LENGTH) continue;
      matchCount++;
      if (count <= length) continue;
      start = candidate;
      length = count;
    }
    if (length > 0) {
      runs.push({
        start,
        end: start + length,
        hasStartBoundary: start === 0 || earlierStart === 0,
        hasEndBoundary: start + length === hashes.length || earlierStart + length === earlierHashes.length,
      });
    }
    // A short match with a similar block may hide the start of a longer run.
    earlierStart += length < MIN_UNALIGNED_RUN_LENGTH ? 1 : length;
  }
  return runs;
}
