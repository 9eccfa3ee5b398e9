import { extractElements, sliceBetweenDelimiters } from "../../transcripts/markup.ts";

/**
 * Whether `text` is a snapshot that replaced older history. It returns false for a prompt that only mentions the tag.
 */
export function isSummary(text: string): boolean {
  if (!text.includes("<state_snapshot>")) return false;
  return /^\s*<(?:state_snapshot|scratchpad)>/.test(text) || /<\/state_snapshot>[\s`]*$/.test(text.slice(-60));
}

/** Returns the content of the `state_snapshot` element in `text`, without the summarizer's `scratchpad`. */
export function extractSummary(text: string): string {
  const { rest } = extractElements(text, /<(scratchpad)>/g);
  return (sliceBetweenDelimiters(rest, "<state_snapshot>", "</state_snapshot>") ?? rest).trim();
}
