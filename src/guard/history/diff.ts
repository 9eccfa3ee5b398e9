import { getDigest, isModelOutput, isSamePart, type Part } from "./parts.ts";

/** The difference between the parts of a request and those of the previous request. */
export interface HistoryDiff {
  /** The new history. Each retained part is the same object as in the previous history. */
  parts: Part[];
  /** The length of the prefix that both histories share. */
  commonPrefixLength: number;
  /** For each part after the common prefix, its index in the previous history, or -1 if it was added. */
  previousIndexes: number[];
  added: Part[];
  removed: Part[];
}

/**
 * Compares `parts` with `previousParts` by content, because frameworks rebuild message objects and applications mutate
 * them. `parts` is modified in place and becomes the `parts` of the result.
 */
export function diffParts(previousParts: readonly Part[], parts: Part[], verifiedPrefixLength = 0): HistoryDiff {
  let commonPrefixLength = verifiedPrefixLength;
  for (
    ;
    commonPrefixLength < parts.length && isSamePart(previousParts[commonPrefixLength], parts[commonPrefixLength]);
    commonPrefixLength++
  )
    parts[commonPrefixLength] = previousParts[commonPrefixLength] as Part;
  const previousIndexes = new Array<number>(parts.length - commonPrefixLength).fill(-1);
  if (commonPrefixLength === previousParts.length)
    return { parts, commonPrefixLength, previousIndexes, added: parts.slice(commonPrefixLength), removed: [] };

  const retainedFlags = new Uint8Array(previousParts.length).fill(1, 0, commonPrefixLength);
  let partIndex: PartIndex | undefined;
  let scanCount = 0;
  let nextPreviousIndex = commonPrefixLength;
  // Every part after the last previous part counts as added, even if its text occurred earlier.
  for (
    let position = commonPrefixLength;
    position < parts.length && nextPreviousIndex < previousParts.length;
    position++
  ) {
    const part = parts[position] as Part;
    let previousIndex =
      !retainedFlags[nextPreviousIndex] && isSamePart(previousParts[nextPreviousIndex], part) ? nextPreviousIndex : -1;
    if (previousIndex < 0 && scanCount++ < MAX_SCAN_COUNT)
      previousIndex = scanParts(previousParts, retainedFlags, part, nextPreviousIndex);
    else if (previousIndex < 0) {
      partIndex ??= new PartIndex(previousParts, retainedFlags);
      previousIndex = partIndex.findIndex(part, nextPreviousIndex);
    }
    if (previousIndex < 0) continue;
    retainedFlags[previousIndex] = 1;
    previousIndexes[position - commonPrefixLength] = previousIndex;
    parts[position] = previousParts[previousIndex] as Part;
    nextPreviousIndex = previousIndex + 1;
  }
  const added = parts.slice(commonPrefixLength).filter((_, offset) => previousIndexes[offset] === -1);
  return {
    parts,
    commonPrefixLength,
    previousIndexes,
    added,
    removed: previousParts.filter((_, previousIndex) => !retainedFlags[previousIndex]),
  };
}

/** A window or a changed system prompt needs one search, for which hashing every text would be much slower. */
const MAX_SCAN_COUNT = 4;

/** Returns the first unmatched index of `part` at or after `startIndex`, and otherwise the last one, or -1. */
function scanParts(parts: readonly Part[], retainedFlags: Uint8Array, part: Part, startIndex: number): number {
  const isMatch = (candidate: Part, index: number): boolean => !retainedFlags[index] && isSamePart(candidate, part);
  const laterIndex = parts.findIndex((candidate, index) => index >= startIndex && isMatch(candidate, index));
  return laterIndex >= 0 ? laterIndex : parts.slice(0, startIndex).findLastIndex(isMatch);
}

const MAX_CANDIDATE_COUNT = 64;

class PartIndex {
  readonly #indexesByKey = new Map<string, number[]>();
  readonly #usesDigestKeys: boolean;
  readonly #parts: readonly Part[];
  readonly #retainedFlags: Uint8Array;

  constructor(parts: readonly Part[], retainedFlags: Uint8Array) {
    this.#parts = parts;
    this.#retainedFlags = retainedFlags;
    this.#usesDigestKeys = parts.some(({ text }) => text === undefined);
    // Indexes are stored in descending order, so that `findIndex` can pop those that it has passed.
    for (let index = parts.length - 1; index >= 0; index--) {
      if (retainedFlags[index]) continue;
      this.#indexesByKey.getOrInsert(this.#getKey(parts[index] as Part), []).push(index);
    }
  }

  /**
   * Returns the first unmatched index of `part` at or after `startIndex`, or -1. An earlier index is returned only if
   * it is the last candidate.
   */
  findIndex(part: Part, startIndex: number): number {
    const indexes = this.#indexesByKey.get(this.#getKey(part)) ?? [];
    while (indexes.length > 1 && (indexes.at(-1) as number) < startIndex) indexes.pop();
    const candidates = indexes.slice(-MAX_CANDIDATE_COUNT);
    return candidates.findLast((index) => !this.#retainedFlags[index] && isSamePart(this.#parts[index], part)) ?? -1;
  }

  #getKey(part: Part): string {
    return part.id ?? (this.#usesDigestKeys ? getDigest(part) : (part.text ?? ""));
  }
}

/** Returns the index in the previous history of the part at `position`, or -1 if that part was added. */
export function getPreviousIndex({ commonPrefixLength, previousIndexes }: HistoryDiff, position: number): number {
  return position < commonPrefixLength ? position : (previousIndexes[position - commonPrefixLength] ?? -1);
}

/** Returns the number of added parts that precede a retained model output or tool result. */
export function countBackfilledParts({ parts, commonPrefixLength, previousIndexes }: HistoryDiff): number {
  const lastRetainedOffset = previousIndexes.findLastIndex((previousIndex, offset) => {
    const part = parts[commonPrefixLength + offset] as Part;
    return previousIndex >= 0 && (isModelOutput(part) || part.kind === "result");
  });
  return previousIndexes.slice(0, lastRetainedOffset + 1).filter((previousIndex) => previousIndex < 0).length;
}
