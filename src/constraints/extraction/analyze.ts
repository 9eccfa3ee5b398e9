import { generateCandidates, getAuthoredText, type TextKind } from "./candidates.ts";
import type { ClauseAnalysis } from "./clause-analysis.ts";
import { createContinuationPredicate } from "./clauses.ts";
import { analyzeSection, RULE_CONFIDENCE_THRESHOLD } from "./document-analysis.ts";
import { analyzeMessage } from "./message-analysis.ts";
import { parseTextBlocks } from "./text-blocks.ts";

export { type ClauseAnalysis, RULE_CONFIDENCE_THRESHOLD };

export const MAX_DOCUMENT_LINE_COUNT = 50_000;

/**
 * Yields an analysis for each sentence or clause of `text`. `commandsByLine` maps the first line of each short
 * fenced block to its content, which completes a rule such as "Before committing, run:".
 */
export function* analyzeProse(
  text: string,
  kind: TextKind,
  commandsByLine: ReadonlyMap<number, string>,
  onWarning?: (message: string) => void,
): Generator<ClauseAnalysis> {
  const limitedText = kind === "document" ? truncateToLineLimit(text, onWarning) : text;
  const blocks = parseTextBlocks(getAuthoredText(limitedText, kind), createContinuationPredicate(kind), onWarning);
  for (const section of generateCandidates(blocks, kind, onWarning))
    yield* kind === "document" ? analyzeSection(section, commandsByLine) : analyzeMessage(section);
}

/**
 * Truncates a document to `MAX_DOCUMENT_LINE_COUNT` lines, because the parser keeps all lines in memory. A message
 * needs no limit, because its pasted text is removed before parsing.
 */
function truncateToLineLimit(text: string, onWarning?: (message: string) => void): string {
  let end = 0;
  for (let lineCount = 0; lineCount < MAX_DOCUMENT_LINE_COUNT; lineCount++) {
    end = text.indexOf("\n", end) + 1;
    if (end === 0 || end === text.length) return text;
  }
  onWarning?.("only the first 50,000 lines are parsed for natural-language rules; split the document");
  return text.slice(0, end);
}
