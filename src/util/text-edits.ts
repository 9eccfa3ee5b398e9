import { findLastIndexAtOrBefore } from "./binary-search.ts";

/** A replaced range of a text. */
export interface TextEdit {
  start: number;
  /** The exclusive end offset in the old text. */
  end: number;
  /** The total change in length of this edit and all earlier ones. */
  shift: number;
}

/** Comparing slices uses `memcmp`, which is many times faster than a loop over characters. */
const STRIDES = [4096, 512, 64, 8, 1];
const PROBE_LENGTH = 48;
const MIN_PROBE_DISTANCE = 32;

/** Returns the first offset from `start` at which `oldText` differs from `newText` shifted by `shift`, or either ends. */
function findMismatch(oldText: string, newText: string, start: number, shift: number): number {
  const end = Math.min(oldText.length, newText.length - shift);
  let offset = start;
  for (const stride of STRIDES) {
    while (
      offset + stride <= end &&
      oldText.slice(offset, offset + stride) === newText.slice(offset + shift, offset + shift + stride)
    )
      offset += stride;
  }
  return offset;
}

/**
 * Returns ranges outside which `newText` equals `oldText`, or undefined if there are more than `maxCount`. They may be
 * larger than necessary. The time is linear for a fixed `maxCount`, apart from a logarithmic number of searches.
 */
export function findTextEdits(oldText: string, newText: string, maxCount: number): TextEdit[] | undefined {
  const edits: TextEdit[] = [];
  for (let end = 0, shift = 0; ;) {
    const start = findMismatch(oldText, newText, end, shift);
    if (start === oldText.length && start + shift === newText.length) return edits;
    if (edits.length === maxCount) return undefined;
    let newEnd = -1;
    for (let distance = MIN_PROBE_DISTANCE; newEnd < 0; distance *= 2) {
      end = Math.min(start + distance, oldText.length);
      if (end + PROBE_LENGTH > oldText.length) [end, newEnd] = [oldText.length, newText.length];
      else newEnd = newText.indexOf(oldText.slice(end, end + PROBE_LENGTH), start + shift);
    }
    shift = newEnd - end;
    const minEnd = Math.max(start, start + (edits.at(-1)?.shift ?? 0) - shift);
    let editEnd = end;
    while (editEnd > minEnd && oldText.charCodeAt(editEnd - 1) === newText.charCodeAt(editEnd - 1 + shift)) editEnd--;
    edits.push({ start, end: editEnd, shift });
  }
}

const MAX_EXCERPT_EDIT_COUNT = 8;

/**
 * Returns excerpts of both texts that contain each difference with `margin` characters on either side. If there are
 * many differences, returns the whole texts.
 */
export function getEditedExcerpts(oldText: string, newText: string, margin: number): string[] {
  const edits = findTextEdits(oldText, newText, MAX_EXCERPT_EDIT_COUNT);
  if (!edits) return [oldText, newText];
  return edits.flatMap(({ start, end, shift }, index) => [
    oldText.slice(Math.max(start - margin, 0), end + margin),
    newText.slice(Math.max(start + (edits[index - 1]?.shift ?? 0) - margin, 0), end + shift + margin),
  ]);
}

export interface LineEdit {
  /** The 1-based line number. */
  line: number;
  oldLine: string;
  newLine: string;
  /** The line after `oldLine`. */
  nextLine: string;
}

/**
 * Returns the lines that differ, or undefined if there are more than `maxCount` or the line counts differ. `lineStarts`
 * has the offset of each line of `oldText`.
 */
export function findLineEdits(
  oldText: string,
  lineStarts: readonly number[],
  newText: string,
  maxCount: number,
): LineEdit[] | undefined {
  const getLineEnd = (index: number): number => (lineStarts[index + 1] ?? oldText.length + 1) - 1;
  const edits: LineEdit[] = [];
  for (let end = 0, shift = 0; ;) {
    const offset = findMismatch(oldText, newText, end, shift);
    if (offset === oldText.length && offset + shift === newText.length) return edits;
    const index = findLastIndexAtOrBefore(lineStarts.length, (index) => lineStarts[index] as number, offset);
    // The same line differs again only if one of the texts has ended.
    if (edits.length === maxCount || edits.at(-1)?.line === index + 1) return undefined;
    const start = lineStarts[index] as number;
    const newlineOffset = newText.indexOf("\n", offset + shift);
    const newEnd = newlineOffset < 0 ? newText.length : newlineOffset;
    end = getLineEnd(index);
    edits.push({
      line: index + 1,
      oldLine: oldText.slice(start, end),
      newLine: newText.slice(start + shift, newEnd),
      nextLine: oldText.slice(end + 1, getLineEnd(index + 1)),
    });
    shift = newEnd - end;
  }
}
