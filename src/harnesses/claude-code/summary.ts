import { extractElements, sliceBetweenDelimiters } from "../../transcripts/markup.ts";

const PREAMBLE = /^This session is being continued from a previous conversation[^\n]*\n*/;
/** Matches the start of the text that Claude Code appends to a summary. Its prohibitions are not operator rules. */
const EPILOGUE =
  /\n(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversation from where (?:we|it) left)/;

export function isSummary(text: string): boolean {
  return PREAMBLE.test(text);
}

/** Returns the summary in `raw`, which is the summarizer's response or the message that inserts it into the context. */
export function extractSummary(raw: string): string {
  return splitSummary(raw).summary;
}

/**
 * Splits `raw` into the summary and the summarizer's analysis. Only older versions keep the analysis in the context.
 */
export function splitSummary(raw: string): { summary: string; analysis?: string } {
  const { rest } = extractElements(raw.replace(PREAMBLE, ""), /<(analysis|system-reminder)>/g);
  const text = (sliceBetweenDelimiters(rest, "<summary>", "</summary>") ?? rest.split(EPILOGUE, 1)[0] ?? "").trim();
  const headingIndex = text.startsWith("Analysis:") ? text.indexOf("\nSummary:") : -1;
  const summary = text.slice(headingIndex + 1).replace(/^Summary:\s*/, "");
  return headingIndex < 0 ? { summary } : { summary, analysis: text.slice(0, headingIndex) };
}
