import { blankSpans, type Span } from "../blocks.ts";
import { containsTag, hasTag, startsWithLowercase, tokenizeTerms } from "./terms.ts";

/** A message with more characters than this is assumed to contain pasted text. */
const MAX_TYPED_LENGTH = 2000;
/** In a long message of up to this length, a list with a heading such as "Rules" or "Constraints" is still parsed. */
const MAX_SCANNED_LENGTH = 8000;
const MAX_TYPED_PARAGRAPH_LENGTH = 500;

const QUOTED_LINES = /"""[^"]{1,8000}"""|(?<![^\s:(])"(?=\S|\n)[^"]{1,8000}"|“[^“”]{1,8000}”/g;
const MAIL_HEADER =
  /^(?:-{2,40} ?(?:forwarded|original) message|begin forwarded message|from: .{0,200}\n(?:to|sent|date|subject): |subject: )/im;
/** Matches the severity line with which a review bot starts a comment. */
const REVIEW_HEADER = /^[^\p{L}\n]{1,8}(?:Potential issue|Nitpick|Refactor suggestion)\b/mu;
const DIVIDER = /^(?:-{3,}|={3,}|_{3,})(?:[ A-Z]{1,40}[-=_]{3,})?[ \t]*$/gm;
const RULES_SECTION =
  /^[#* ]{0,8}(?:[\w-]{1,20} ){0,2}(?:rules|constraints|restrictions|guardrails)[*:]{0,3}[ \t]*\n{1,2}(?:[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) .*(?:\n|$)){1,100}/gim;

/** Matches an uppercase label such as "IMPORTANT:" that starts an unquoted sentence, with its list or its line. */
const EMPHASIZED_SECTION =
  /[#*]{0,4} ?(?:IMPORTANT|CRITICAL)(?<=(?:^|^[^>"“\n][^"“\n]{0,8000}[.!?] )[#* ]{0,8}[A-Z]{8,9})[*]{0,2}:[*]{0,2}[ \t]*(?:\n{1,2}(?:[ \t]{0,8}(?:[-*•]|\d{1,2}[.)]) .*(?:\n|$)){1,100}|\n{0,2}.{1,500}?(?:[.!?](?= )|$))/gm;
const RULES_ELEMENT = /<(rules|constraints)>[^<]{1,4000}<\/\1>/gi;

/** Matches a line of a log, a stack trace, a diff, a review comment, source code or a shell session. */
const PROGRAM_OUTPUT_LINE = new RegExp(
  [
    '^[\\s│⎿]{0,40}(?:\\$ |\\(use "git |>>> |//|/\\*|@@ |diff --git|at \\S+ \\(|\\[[\\w:/. ~-]{1,80}\\](?!\\()|[✕✗×●➜❯]|(?:FAIL|PASS|INFO|DEBUG|WARN|ERROR|npm (?:ERR|WARN|error|warn))\\b)',
    "^\\s{0,40}(?:[\\w.]{0,60}(?:[Ee]rror|Exception|Warning)|warning|fatal|hint|panic|remote)(?:\\[\\w{1,20}\\])?: ",
    "^[\\s-]{0,8}(?:In \\S{1,300} (?:around|at)|Around) lines? \\d",
    "^\\S{1,300}\\.\\w{1,5}[:(]\\d+|^\\s{0,20}\\d{1,6}:\\d{1,4}\\s|^\\d{4}-\\d\\d-\\d\\d[T ]\\d|git:\\(|\\S(?:\\);| \\{)$|^\\s{0,40}[)}\\]]|^#+ [a-z].*generated",
  ].join("|"),
);

/** Returns the spans of unfenced program output, including other lines between two output lines of one paragraph. */
function findProgramOutputSpans(text: string): Span[] {
  const spans: Span[] = [];
  let currentSpan: Span | undefined;
  for (const { 0: line, index } of text.matchAll(/.+/g)) {
    if (text[index - 2] === "\n" || line.trim() === "") currentSpan = undefined;
    if (PROGRAM_OUTPUT_LINE.test(line.slice(0, 400)) || (currentSpan?.end === index - 1 && /^\s/.test(line))) {
      currentSpan ??= { start: index, end: index };
      if (spans.at(-1) !== currentSpan) spans.push(currentSpan);
      currentSpan.end = index + line.length;
    }
  }
  return spans;
}

/** Returns true if `line` introduces pasted text, such as "Here is the email:" or "implement the following plan:". */
export function isPasteIntroduction(line: string): boolean {
  const terms = tokenizeTerms(line.slice(-200));
  const sentence = terms.slice(terms.findLastIndex(({ word }) => word === "." || word === "!") + 1);
  if (containsTag(sentence, "not", "never", "always", "persistent", "each", "must", "when")) return false;
  if (
    sentence.some(
      ({ word }, index) => word === "my" && /^(?:feedback|comments|review)$/.test(sentence[index + 1]?.word ?? ""),
    )
  )
    return false;
  if (containsTag(sentence, "emphasis", "rulesHeading") && !containsTag(sentence, "reported")) return false;
  return (
    containsTag(sentence.slice(-6), "pasted", "reported") ||
    (hasTag(sentence[0], "verb") && /^(?:this|these|below)$/.test(sentence.at(-2)?.word ?? ""))
  );
}

/** Returns true if `paragraph`, which follows pasted text, is short and conversational and so was typed by the user. */
function isAuthoredParagraph(paragraph: string): boolean {
  const terms = tokenizeTerms(paragraph);
  const isConversational = startsWithLowercase(paragraph) || hasTag(terms[0], "filler", "request", "wh", "task", "i");
  return isConversational && paragraph.length <= MAX_TYPED_PARAGRAPH_LENGTH;
}

function findLastParagraphStart(text: string): number {
  const end = text.trimEnd().length;
  const start = text.lastIndexOf("\n\n", end - 1);
  return start < 0 ? 0 : start + 2;
}

/** Returns the span from the line that introduces pasted text to the user's closing paragraph or the end of `text`. */
function findIntroducedSpans(text: string): Span[] {
  const prefix = text.slice(0, MAX_SCANNED_LENGTH);
  let start = (MAIL_HEADER.exec(prefix) ?? REVIEW_HEADER.exec(prefix))?.index;
  for (const { index } of prefix.slice(0, start).matchAll(/[:：?.][*_]{0,2}[ \t]*(?=\n)/g)) {
    const line = prefix.slice(prefix.lastIndexOf("\n", index) + 1, index + 1);
    const refersForward =
      /[:：]$/.test(line) || /\b(?:below|following)\b|^(?:here|summari[sz]e|translate)/i.test(line.slice(-200));
    // Four newlines indicate that the line introduced fenced or tagged text, which was already removed.
    if (!refersForward || /^.{0,4}\n{4}/.test(prefix.slice(index, index + 12)) || !isPasteIntroduction(line)) continue;
    start = index + 1;
    break;
  }
  if (start === undefined) return [];
  const lastLine = text.trimEnd().lastIndexOf("\n") + 1;
  const hasPostscript = /^(?:also|btw|and also|oh and|ps)\b/.test(text.slice(lastLine, lastLine + 10));
  const trailerStart = hasPostscript ? Math.max(findLastParagraphStart(text), lastLine) : findLastParagraphStart(text);
  const hasAuthoredTrailer =
    text.slice(start, Math.max(start, trailerStart)).trim() !== "" &&
    isAuthoredParagraph(text.slice(trailerStart).trim());
  return [{ start, end: hasAuthoredTrailer ? trailerStart : text.length }];
}

/** Returns spans that cover all of `text` except its short first and last paragraphs and its sections of rules. */
function findMiddleSpans(text: string): Span[] {
  const contentStart = text.length - text.trimStart().length;
  const prefix = text.slice(contentStart, contentStart + MAX_TYPED_PARAGRAPH_LENGTH);
  const paragraphEnd = prefix.indexOf("\n\n");
  let start = contentStart + (paragraphEnd >= 0 ? paragraphEnd : Math.max(0, prefix.search(/\n|(?<=[.!?]) /)));
  const lastParagraphStart = findLastParagraphStart(text);
  const lastParagraph = text.slice(lastParagraphStart).trim();
  const end =
    lastParagraph.length <= MAX_TYPED_PARAGRAPH_LENGTH && !/^(?:[-*#|]|\d+[.)])/.test(lastParagraph)
      ? lastParagraphStart
      : text.length;
  const spans: Span[] = [];
  const sections =
    text.length <= MAX_SCANNED_LENGTH
      ? [RULES_SECTION, EMPHASIZED_SECTION, RULES_ELEMENT].flatMap((pattern) => [...text.matchAll(pattern)])
      : [];
  for (const { 0: section, index } of sections.sort((a, b) => a.index - b.index)) {
    spans.push({ start, end: Math.max(start, index) });
    start = Math.max(start, index + section.length);
  }
  return [...spans, { start, end: Math.max(start, end) }];
}

function exceedsTypedLength(text: string): boolean {
  if (text.length < MAX_TYPED_LENGTH) return false;
  let typedLength = 0;
  for (const { 0: word } of text.matchAll(/\S+/g)) {
    typedLength += word.length + 1;
    if (typedLength > MAX_TYPED_LENGTH) return true;
  }
  return false;
}

function findDelimitedSpans(text: string): Span[] {
  const spans: Span[] = [];
  for (const { 0: quotation, index } of text.matchAll(QUOTED_LINES)) {
    if (quotation.includes("\n") || quotation.length > 600) spans.push({ start: index, end: index + quotation.length });
  }
  const dividers = [...text.matchAll(DIVIDER)];
  const [first, last] = [dividers[0], dividers.at(-1)];
  if (first && last && first !== last) spans.push({ start: first.index, end: last.index + last[0].length });
  return spans;
}

/** Removes pasted text from the message `text`, which must have LF line endings. Line numbers are preserved. */
export function removePastedText(text: string): string {
  let authoredText = text;
  if (text.length > MAX_TYPED_PARAGRAPH_LENGTH || text.includes("\n")) {
    authoredText = blankSpans(text, [
      ...(exceedsTypedLength(text) ? findMiddleSpans(text) : []),
      ...findIntroducedSpans(text),
      ...findDelimitedSpans(text),
    ]);
  }
  return blankSpans(authoredText, findProgramOutputSpans(authoredText));
}
