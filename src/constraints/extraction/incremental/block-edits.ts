/** Applies changed lines to the blocks of a parsed document, if the Markdown structure provably stays the same. */

import type { LineEdit } from "../../../util/text-edits.ts";
import { createContinuationPredicate } from "../clauses.ts";
import { type ParagraphLine, parseLine, type TextBlock } from "../text-blocks.ts";

/** Matches the start of a line that can contain Markdown markers: everything before the first word or number. */
const MARKERS = /^(?:[^a-z\d\u00c0-\uffff]|\s|\d+[.)])*/i;
/** Matches a line that can make its predecessor a heading or a table header. */
const UNDERLINE = /^[\s>]*[|:=-][\s|:=-]*$/;

const isContinuation = createContinuationPredicate("document");

/** Returns the `rawLine` of the source line `newLine`, which replaces `oldLine`, or undefined if their markers differ. */
function replaceRawLine(rawLine: string, oldLine: string, newLine: string): string | undefined {
  const markers = MARKERS.exec(oldLine)?.[0] ?? "";
  const start = oldLine.trimEnd().length - rawLine.trimEnd().length;
  const getTrailingSpace = (line: string): string => line.slice(line.trimEnd().length);
  const hasSameMarkers =
    start >= 0 &&
    start <= markers.length &&
    oldLine.slice(start, start + rawLine.length) === rawLine &&
    markers.length < Math.min(oldLine.length, newLine.length) &&
    markers === MARKERS.exec(newLine)?.[0] &&
    getTrailingSpace(oldLine) === getTrailingSpace(newLine);
  return hasSameMarkers ? newLine.slice(start, start + rawLine.length + newLine.length - oldLine.length) : undefined;
}

/** Returns the new version of each block that `edits` change, or undefined if more than its text may differ. */
export function findEditedBlocks(
  edits: readonly LineEdit[],
  linesByNumber: ReadonlyMap<number, ParagraphLine>,
): Map<TextBlock, TextBlock> | undefined {
  const editedBlocks = new Map<TextBlock, TextBlock>();
  const newTextsByNumber = new Map<number, string>();
  for (const { line, oldLine, newLine, nextLine } of edits) {
    const paragraphLine = linesByNumber.get(line);
    if (!paragraphLine) return undefined;
    const { block, rawLine, parsedLine } = paragraphLine;
    const newRawLine = replaceRawLine(rawLine, oldLine, newLine);
    if (newRawLine === undefined || UNDERLINE.test(nextLine)) return undefined;
    const { text: oldText, ...oldForm } = parsedLine;
    const { text: newText, ...newForm } = parseLine(newRawLine);
    if (JSON.stringify(oldForm) !== JSON.stringify(newForm)) return undefined;
    newTextsByNumber.set(line, newText);

    const editedBlock = editedBlocks.get(block) ?? block;
    const { text, lineOffsets } = editedBlock;
    const position = line - block.line;
    const start = lineOffsets[position - 1] ?? 0;
    const end = (lineOffsets[position] ?? text.length + 1) - 1;
    // The block has the line without its bullet or checkbox.
    const content = newText.slice(oldText.length - (end - start));
    const shift = content.length - (end - start);
    editedBlocks.set(block, {
      ...editedBlock,
      text: text.slice(0, start) + content + text.slice(end),
      lineOffsets: lineOffsets.map((offset) => (offset > start ? offset + shift : offset)),
    });
  }

  const getText = (line: number): string =>
    newTextsByNumber.get(line) ?? linesByNumber.get(line)?.parsedLine.text ?? "";
  const hasSameContinuation = (line: number): boolean => {
    const { inList = false, isContinued } = linesByNumber.get(line)?.continuation ?? {};
    return isContinued === undefined || isContinuation(getText(line - 1), getText(line), inList) === isContinued;
  };
  const hasSameBlocks = newTextsByNumber
    .keys()
    .every((line) => hasSameContinuation(line) && hasSameContinuation(line + 1));
  return hasSameBlocks ? editedBlocks : undefined;
}
