/** Decides whether an edit of a block changes any rule of its document, by parsing only the sentences near the edit. */

import { findLastIndexAtOrBefore } from "../../../util/binary-search.ts";
import { findTextEdits } from "../../../util/text-edits.ts";
import { type Candidate, getLineNumber, parseClauses } from "../candidates.ts";
import type { ClauseAnalysis } from "../clause-analysis.ts";
import { computeConfidence, RULE_CONFIDENCE_THRESHOLD } from "../document-analysis.ts";
import { getTitleFeatures } from "../document-features.ts";
import { isBoldText } from "../features.ts";
import { findRequiredLeadIn } from "../lead-ins.ts";
import { isInformative } from "../plain-rule-list.ts";
import { canBeAntecedent, getSourceText, shouldMergeWithRule } from "../rule-text.ts";
import type { Term } from "../terms.ts";
import type { TextBlock } from "../text-blocks.ts";

/** Matches the start of a quotation, a code span, a URL or a parenthesis, which can extend over several sentences. */
const OPENING_DELIMITER = /[`"“„«「『(]|(?<![a-z\d])['‘]|:\/\//i;
/** The longest quotation of the tokenizer and the longest parenthesis of the sentence splitter, with a margin. */
const MAX_DELIMITED_LENGTH = 610;
const MAX_DELIMITED_TERM_COUNT = 32;
const MAX_EDIT_COUNT = 64;

/** Consecutive sentences of the old block, and the shift of the text before and after them in the new block. */
interface SentenceRange {
  firstIndex: number;
  lastIndex: number;
  startShift: number;
  endShift: number;
}

const getStart = ({ terms }: Candidate): number => (terms[0] as Term).start;
const getEnd = ({ terms }: Candidate): number => (terms.at(-1) as Term).end;

/** Returns the index of the last of `sentences` that starts before `offset`, or 0. */
function findSentenceIndex(sentences: readonly ClauseAnalysis[], offset: number): number {
  const getOffset = (index: number): number => getStart((sentences[index] as ClauseAnalysis).candidate);
  return findLastIndexAtOrBefore(sentences.length, getOffset, offset - 1);
}

/** Returns the index of the furthest sentence in `direction` that a delimiter can connect with the one at `index`. */
function extendOverDelimiters(sentences: readonly ClauseAnalysis[], index: number, direction: 1 | -1): number {
  let [length, termCount, lastIndex] = [0, 0, index];
  while (length < MAX_DELIMITED_LENGTH || termCount < MAX_DELIMITED_TERM_COUNT) {
    const candidate = sentences[lastIndex + direction]?.candidate;
    if (!candidate) break;
    length += getEnd(candidate) - getStart(candidate);
    termCount += candidate.terms.length;
    lastIndex += direction;
  }
  return lastIndex;
}

/** Returns the offsets in the old block of the text of `range`, including the space around it. */
function getBounds(sentences: readonly ClauseAnalysis[], range: SentenceRange, oldText: string): [number, number] {
  const [previous, next] = [sentences[range.firstIndex - 1], sentences[range.lastIndex + 1]];
  return [previous ? getEnd(previous.candidate) : 0, next ? getStart(next.candidate) : oldText.length];
}

/** Returns disjoint ranges that contain every sentence whose terms can differ in `newText`. */
function findAffectedRanges(
  sentences: readonly ClauseAnalysis[],
  oldText: string,
  newText: string,
): SentenceRange[] | undefined {
  const edits = findTextEdits(oldText, newText, MAX_EDIT_COUNT);
  if (!edits) return undefined;
  const ranges: SentenceRange[] = [];
  for (const [editIndex, { start, end, shift }] of edits.entries()) {
    const [firstIndex, lastIndex] = [findSentenceIndex(sentences, start), findSentenceIndex(sentences, end + 1)];
    const range = {
      firstIndex: extendOverDelimiters(sentences, firstIndex, -1),
      lastIndex: extendOverDelimiters(sentences, lastIndex, 1),
      startShift: edits[editIndex - 1]?.shift ?? 0,
      endShift: shift,
    };
    const [textStart, textEnd] = getBounds(sentences, range, oldText);
    const nearbyTexts = [
      oldText.slice(textStart, textEnd),
      newText.slice(Math.max(textStart + range.startShift, 0), textEnd + shift),
    ];
    if (!nearbyTexts.some((text) => OPENING_DELIMITER.test(text))) {
      range.firstIndex = Math.max(firstIndex - 1, 0);
      range.lastIndex = Math.min(lastIndex + 1, sentences.length - 1);
    }
    while ((ranges.at(-1)?.lastIndex ?? -1) >= range.firstIndex) {
      const previousRange = ranges.pop() as SentenceRange;
      range.firstIndex = Math.min(range.firstIndex, previousRange.firstIndex);
      range.lastIndex = Math.max(range.lastIndex, previousRange.lastIndex);
      range.startShift = previousRange.startShift;
    }
    ranges.push(range);
  }
  return ranges;
}

/** Returns true if the sentences have the same terms, and the same text from the end of their predecessors. */
function isSameSentence(oldSentence: Candidate, newSentence: Candidate, previousShift: number): boolean {
  const start = oldSentence.previous ? getEnd(oldSentence.previous) : 0;
  const isSameTerm = ({ start, end }: Term, index: number): boolean =>
    newSentence.terms[index]?.start === start + previousShift && newSentence.terms[index].end === end + previousShift;
  return (
    oldSentence.terms.length === newSentence.terms.length &&
    oldSentence.terms.every(isSameTerm) &&
    oldSentence.block.text.slice(start, getEnd(oldSentence)) ===
      newSentence.block.text.slice(start + previousShift, getEnd(newSentence)) &&
    getSourceText([oldSentence]) === getSourceText([newSentence])
  );
}

function describePosition(sentence: Candidate): string {
  const { line, lineOffsets } = sentence.block;
  const lineNumber = getLineNumber(sentence);
  return `${lineNumber} ${lineOffsets[lineNumber - line - 1] === getStart(sentence)}`;
}

/**
 * Returns all that the analysis of other sentences reads from `sentence`, given that it is no part of a rule. Returns
 * undefined if its text can become part of one.
 */
function describeInfluence(sentence: Candidate): string | undefined {
  const { block, previous, isDirective } = sentence;
  if (previous && shouldMergeWithRule(sentence, previous, false)) return undefined;
  const { mood, tags } = getTitleFeatures(sentence);
  if (block.isLeadIn) {
    const emptyItem = { ...sentence, block: { ...block, form: "bullet" as const }, terms: [], previous: undefined };
    if (findRequiredLeadIn({ ...emptyItem, leadIn: sentence })) return undefined;
  }
  return [mood, isDirective, isInformative(sentence), canBeAntecedent(sentence), block.isLeadIn && tags].join();
}

const influenceCache = new WeakMap<Candidate, string | undefined>();

function isNeutralRange(sentences: readonly ClauseAnalysis[], range: SentenceRange, block: TextBlock): boolean {
  const { firstIndex, lastIndex, startShift, endShift } = range;
  const firstSentence = (sentences[firstIndex] as ClauseAnalysis).candidate;
  const [start, end] = getBounds(sentences, range, firstSentence.block.text);
  const clauses = parseClauses(block.text.slice(start + startShift, end + endShift), "document");
  if (clauses.length !== lastIndex - firstIndex + 1) return false;
  let { previous } = firstSentence;
  let previousShift = startShift;
  for (const [offset, clause] of clauses.entries()) {
    for (const term of clause.terms) {
      term.start += start + startShift;
      term.end += start + startShift;
    }
    const index = firstIndex + offset;
    const { candidate: oldSentence, isRuleInput } = sentences[index] as ClauseAnalysis;
    const sentence: Candidate = { ...oldSentence, ...clause, block, previous };
    if (describePosition(sentence) !== describePosition(oldSentence)) return false;
    if (!isSameSentence(oldSentence, sentence, previousShift)) {
      // A change at the edge of the range can continue beyond it.
      const isAtEdge = (index === firstIndex && index > 0) || (index === lastIndex && index < sentences.length - 1);
      if (isAtEdge || isRuleInput || (sentences[index] as ClauseAnalysis).confidence >= RULE_CONFIDENCE_THRESHOLD)
        return false;
      const influence = describeInfluence(sentence);
      if (influence === undefined || influence !== influenceCache.getOrInsertComputed(oldSentence, describeInfluence))
        return false;
      if (computeConfidence(sentence) >= RULE_CONFIDENCE_THRESHOLD) return false;
    }
    previous = sentence;
    previousShift = getEnd(sentence) - getEnd(oldSentence);
  }
  return true;
}

/** Returns true only if the document has the same rules when `block` replaces the block of `sentences`. */
export function isNeutralEdit(sentences: readonly ClauseAnalysis[], block: TextBlock): boolean {
  const oldText = sentences[0]?.candidate.block.text;
  if (oldText === undefined) return false;
  if (oldText.startsWith("**") !== block.text.startsWith("**") || isBoldText(oldText) !== isBoldText(block.text))
    return false;
  const ranges = findAffectedRanges(sentences, oldText, block.text);
  return ranges?.every((range) => isNeutralRange(sentences, range, block)) ?? false;
}
