/** Reduces a message to the words that the operator typed. */
import { maskSecrets } from "../../util/secrets.ts";
import { blankSpans, findMarkdownRegions } from "../blocks.ts";
import { findTaggedSpans } from "../extraction/markup-tags.ts";
import { removePastedText } from "../extraction/pasted-text.ts";
import { stripPins } from "../pin-marker.ts";
import { EMPHASIS_LABEL_SOURCE, RULES_TAG_SOURCE } from "./lexicon.ts";
import { scoreSalience } from "./salience.ts";

export const MAX_EXCERPT_LENGTH = 600;
/** Marks the position of text that an excerpt omits. */
const ELLIPSIS = "…";
/** A longer message is reduced to its first and last halves of this length before it is parsed. */
const MAX_PARSED_LENGTH = 64_000;
const MAX_PASSAGE_COUNT = 20;

const RULES_TAG = new RegExp(`^${RULES_TAG_SOURCE}`, "i");
const RULES_ELEMENT = new RegExp(`${RULES_TAG_SOURCE}[^<]{1,2000}(?:<(?!/)[^<]{1,500}){0,9}</\\1>`, "gi");
const EMPHASIZED_PASSAGE = new RegExp(
  String.raw`(?<=^[^\p{L}\n]{0,8}|[.!?] \*{0,2})${EMPHASIS_LABEL_SOURCE}\s{0,4}.{1,600}(?:\n[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) .{1,300}){0,10}`,
  "gmu",
);
/** Matches the start of another author's text. An emphasized passage after it is not the operator's. */
const THIRD_PARTY_INTRODUCTION =
  /\b(?:e-?mail|ticket|article|page|readme|document|comment|review|message|wrote|says?|said|sent)\b[^\n.]{0,60}:[ \t]*$|^(?:from|subject): /im;

/**
 * Returns the operator's own words in the message `text`, with secrets masked and within `MAX_EXCERPT_LENGTH`. The
 * result is all that `selectHistory` needs, so a caller that stores messages should store it instead of `text`.
 */
export function createExcerpt(text: string): string {
  const halfLength = MAX_PARSED_LENGTH / 2;
  let message = stripPins(text).replace(/\r\n?/g, "\n");
  const { blocks, code, comments } = findMarkdownRegions(message);
  message = blankSpans(message, [...blocks, ...code, ...comments]);
  message = blankSpans(
    message,
    findTaggedSpans(message).filter(({ start }) => !RULES_TAG.test(message.slice(start, start + 20))),
  );
  if (message.length > MAX_PARSED_LENGTH) message = `${message.slice(0, halfLength)}\n\n${message.slice(-halfLength)}`;
  message = maskSecrets(message).replace(/^[ \t]{0,8}>.*$/gm, "");

  const lines = removePastedText(message).split("\n");
  const operatorText = message.slice(0, THIRD_PARTY_INTRODUCTION.exec(message)?.index);
  for (const { 0: passage, index } of [
    ...message.matchAll(RULES_ELEMENT),
    ...operatorText.matchAll(EMPHASIZED_PASSAGE),
  ].slice(0, MAX_PASSAGE_COUNT)) {
    const firstLineIndex = message.slice(0, index).split("\n").length - 1;
    for (const [offset, line] of passage.split("\n").entries()) {
      const existingLine = lines[firstLineIndex + offset] ?? "";
      if (!existingLine.includes(line.trim())) lines[firstLineIndex + offset] = `${existingLine} ${line}`;
    }
  }
  const excerpt = shortenText(lines.filter((line) => !isDataLine(line)).join("\n"), MAX_EXCERPT_LENGTH);
  // A lead-in such as "Implement this plan:" has no meaning without the pasted text.
  return /^[^.!?\n]*:$/.test(excerpt) && scoreSalience(excerpt) <= 0 ? "" : excerpt;
}

/** Returns true if `line` is a table row or a JSON member, or consists mostly of digits and symbols. */
function isDataLine(line: string): boolean {
  if (/^\s*(?:[|│┌└├{]|"[^"]{1,80}":)/.test(line)) return true;
  return line.length > 40 && line.replace(/[^\p{L}\p{M}]/gu, "").length < line.trim().length * 0.4;
}

/** Splits `text` after sentence punctuation and line breaks. Joining the result gives `text`. */
export function splitSentences(text: string): string[] {
  return text.split(/(?<=(?<!\b(?:e\.g|i\.e|etc|vs|\d))[.!?] |[。！？\n])/);
}

/** Joins `sentences`, replacing each run of undefined elements between two others with an ellipsis. */
export function joinSentences(sentences: readonly (string | undefined)[]): string {
  let text = "";
  let hasGap = false;
  for (const sentence of sentences) {
    if (sentence !== undefined) text += hasGap && text ? `${ELLIPSIS} ${sentence}` : sentence;
    hasGap = sentence === undefined;
  }
  return text.trim();
}

/**
 * Normalizes the whitespace of `text`. If it exceeds `maxLength`, keeps the most salient sentences that fit and score at
 * least `minScore`, in order. A sentence is never truncated, because its end can hold an exception.
 */
export function shortenText(text: string, maxLength: number, minScore = -1): string {
  const normalizedText = text.replace(/\s+/g, (whitespace) => (whitespace.includes("\n") ? "\n" : " ")).trim();
  if (normalizedText.length <= maxLength) return normalizedText;
  const sentences = splitSentences(normalizedText);
  let leadInScore = -1;
  const candidates = sentences.map((sentence, index) => {
    const isListItem = /^(?:[-*•]|\d+[.)]) /.test(sentence);
    // The items after a lead-in inherit its score, and the sentence after a salient one inherits part of its score.
    const score = Math.max(scoreSalience(sentence), leadInScore);
    if (/[:>]\**\s*$/.test(sentence) && !sentence.includes("</")) leadInScore = score;
    else if (!isListItem) leadInScore = score >= 4 && !sentence.endsWith("\n") ? Math.min(score / 2, 3) : -1;
    return { sentence, index, score };
  });
  const selectedSentences = new Array<string | undefined>(sentences.length).fill(undefined);
  const seenSentences = new Set<string>();
  let remainingLength = maxLength;
  for (const { sentence, index, score } of candidates.sort((a, b) => b.score - a.score)) {
    const length = sentence.length + ELLIPSIS.length + 1;
    if (score < minScore || length > remainingLength || seenSentences.has(sentence)) continue;
    seenSentences.add(sentence);
    selectedSentences[index] = sentence;
    remainingLength -= length;
  }
  return joinSentences(selectedSentences);
}
