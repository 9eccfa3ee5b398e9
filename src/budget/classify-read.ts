import { CHARACTERS_PER_TOKEN } from "../tokens.ts";
import { type ContextEntry, MIN_DISTINCTIVE_LENGTH } from "./context-entry.ts";
import type { ContextResults } from "./context-results.ts";
import { type FileCopy, findRepeatedLines } from "./overlap.ts";
import type { Classification } from "./waste-log.ts";

/** Compares the file read `entry`, whose text has `textLength`, with the earlier reads of its files in `context`. */
export function classifyFileRead(
  entry: ContextEntry,
  textLength: number,
  context: ContextResults,
): Classification | undefined {
  const earlierEntries = context.findFileReads(entry.paths);
  const copy = earlierEntries.length > 0 && entry.getCopy();
  if (!copy) return undefined;
  const earlierCopies = earlierEntries.map((earlierEntry) => earlierEntry.getCopy() as FileCopy);
  const path = copy.paths.find((readPath) => earlierCopies.some(({ paths }) => paths.includes(readPath)));
  const mayPrecedeEdit =
    (!copy.isFromCommand && earlierCopies.every(({ isFromCommand }) => isFromCommand)) || undefined;
  if (earlierEntries.some((earlierEntry) => isSameRead(entry, earlierEntry)))
    return { kind: "repeat", tokens: entry.tokens, path, mayPrecedeEdit };
  const lineIndexes = findRepeatedLines(copy, earlierCopies);
  const lengths = entry.getLineLengths();
  let length = 0;
  for (const index of lineIndexes) length += lengths[index] ?? 0;
  if (length < MIN_DISTINCTIVE_LENGTH) return undefined;
  const tokens = Math.ceil(Math.min(length, textLength) / CHARACTERS_PER_TOKEN);
  return { kind: "overlap", tokens, path, lines: lineIndexes.length, mayPrecedeEdit };
}

/** Equal text is not the same read if it is a check after an edit, or comes from another part of the file. */
function isSameRead(entry: ContextEntry, earlierEntry: ContextEntry): boolean {
  if (earlierEntry.isEdited || !entry.hasSameText(earlierEntry)) return false;
  const range = entry.getCopy()?.range;
  const earlierRange = earlierEntry.getCopy()?.range;
  return !range || !earlierRange || range[0] === earlierRange[0];
}
