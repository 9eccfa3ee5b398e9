// biome-ignore-all lint/suspicious/noControlCharactersInRegex: This module removes control characters.
// Removes the artifacts that terminals, word processors and web pages add to text. Rule extraction and rule matching
// both apply it, so that a rule is found in the text that declared it.

/** Matches any character that `normalizeInputText` changes. Most texts have none, and are scanned only once. */
const ARTIFACT_CHARACTER =
  /[\0-\b\v-\x1f\x7f-\xa0\xad\xb4\u02bc\u2000-\u200b\u200e-\u2011\u2028-\u202f\u205f\u2060\ufeff]/;
/** Matches a control sequence such as a color code, an operating system command such as a hyperlink, or a charset reset. */
const TERMINAL_ESCAPE = /\x1b(?:\[[0-?]{0,100}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\(B)/g;
/** Zero-width joiners are excluded, because emoji and some scripts need them. */
const INVISIBLE_CHARACTER = /[\0-\b\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]/g;
/** CR CR LF results from converting the line endings of a CRLF file a second time. */
const LINE_BREAK = /\r{1,2}\n|[\r\v\x85\u2028\u2029]/g;

/** Returns `text` with LF line endings, ASCII spaces and hyphens, and no escape sequences or invisible characters. */
export function normalizeInputText(text: string): string {
  if (!ARTIFACT_CHARACTER.test(text)) return text;
  return text
    .replace(TERMINAL_ESCAPE, "")
    .replace(INVISIBLE_CHARACTER, "")
    .replace(LINE_BREAK, "\n")
    .replace(/[\f\xa0\u2000-\u200a\u202f\u205f]/g, " ")
    .replace(/[\u2010\u2011]/g, "-")
    .replace(/(?<=[a-z])[\xb4\u02bc](?=[a-z])/gi, "'");
}

/** A rich-text editor escapes the Markdown that is pasted into it. An escaped heading or bullet identifies its output. */
const ESCAPED_LINE_MARKER = /^\\(?:#{1,6}|[-*]) /m;

function unescapeMarkdown(document: string): string {
  if (!document.includes("\\") || !ESCAPED_LINE_MARKER.test(document)) return document;
  return document.replace(/\\([-#*+.>_`~[\]&])/g, "$1").replace(/&(?:nbsp|#x20);/g, " ");
}

const OPENING_DOCUMENT_FENCE = /^\s*(`{3,20})(?:markdown|md|mdc|instructions)[ \t]*(?=\n)/i;

/**
 * Removes a fence that encloses all of `document`, as in a file that was copied from a model's reply. If the content
 * has a `constraints` block, the fence marks it as an example and is not removed.
 */
function unwrapDocumentFence(document: string): string {
  const [opening, fence = ""] = OPENING_DOCUMENT_FENCE.exec(document) ?? [];
  if (opening === undefined || !document.trimEnd().endsWith(`\n${fence}`)) return document;
  const content = document.slice(opening.length, document.lastIndexOf(fence));
  // A fence with no info string closes the opening fence, unless it belongs to a nested block that has one.
  const isClosedEarly = new RegExp(`^${fence}(.*)`, "m").exec(content)?.[1]?.trim() === "";
  return isClosedEarly || /[`~]{3} *constraints/i.test(content) ? document : opening.replace(/[^\n]/g, "") + content;
}

/** Applies `normalizeInputText`, and restores Markdown that was escaped or fenced as a whole. Line numbers are preserved. */
export function normalizeDocument(document: string): string {
  return unwrapDocumentFence(unescapeMarkdown(normalizeInputText(document)));
}
