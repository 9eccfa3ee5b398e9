import { findLastIndexAtOrBefore } from "../../util/binary-search.ts";
import { blankSpans } from "../blocks.ts";
import { type ClauseStructure, isImperative, parseClauseStructure } from "./clause-structure.ts";
import { splitClauses, splitSentences } from "./clauses.ts";
import { removePastedText } from "./pasted-text.ts";
import { containsTag, type Term } from "./terms.ts";
import type { TextBlock } from "./text-blocks.ts";

export type TextKind = "document" | "message";

/** The unit that the classifier scores: a sentence of a document or a clause of a message. */
export interface Candidate {
  block: TextBlock;
  terms: readonly Term[];
  sentence: readonly Term[];
  structure: ClauseStructure;
  /** True if the candidate starts with an imperative or contains a modal word such as "must". */
  isDirective: boolean;
  /** The preceding candidate in the same `block`. */
  previous?: Candidate;
  /**
   * `leadIn` is the last sentence of the block that introduces the list, and `heading` is that of the nearest heading.
   */
  leadIn?: Candidate;
  heading?: Candidate;
  /** The number of blocks in the same list or section, and the number of those that contain a directive. */
  siblings: { count: number; directiveCount: number };
}

/** A sentence with more terms than this is skipped, because it is not a rule. */
const MAX_SENTENCE_TERM_COUNT = 300;
/** Limits memory use, because all terms of a block are in memory at the same time. */
const MAX_BLOCK_LENGTH = 2_000_000;

const FRONT_MATTER = /^---\n(?=[\w-]{1,60}:)(?:(?:[\w-]{1,60}:|[ \t#-]).*\n|\n){1,200}?---[ \t]*(?=\n|$)/;

function hasDirectiveForm(terms: readonly Term[], structure: ClauseStructure): boolean {
  return (
    (isImperative(structure) && structure.label.length === 0) ||
    containsTag(terms, "never", "always", "not", "must", "mustnot", "should", "shouldnot")
  );
}

/** Returns `text`, a result of `normalizeInputText`, without a document's front matter or a message's pasted text. */
export function getAuthoredText(text: string, kind: TextKind): string {
  if (kind === "message") return removePastedText(text);
  return blankSpans(text, [{ start: 0, end: FRONT_MATTER.exec(text)?.[0].length ?? 0 }]);
}

/** The properties of a candidate that do not depend on its context. */
export type ParsedClause = Pick<Candidate, "terms" | "sentence" | "structure" | "isDirective">;

/** Returns the sentences of a document's block, or the clauses of a message's block. */
export function parseClauses(blockText: string, kind: TextKind): ParsedClause[] {
  const clauses: ParsedClause[] = [];
  for (const sentence of splitSentences(blockText)) {
    if (sentence.length > MAX_SENTENCE_TERM_COUNT) continue;
    for (const terms of kind === "message" ? splitClauses(sentence) : [sentence]) {
      const structure = parseClauseStructure(terms);
      clauses.push({ terms, sentence, structure, isDirective: hasDirectiveForm(terms, structure) });
    }
  }
  return clauses;
}

/** Yields the candidates of `blocks` one section at a time, which bounds memory use for a large document. */
export function* generateCandidates(
  blocks: readonly TextBlock[],
  kind: TextKind,
  onWarning?: (message: string) => void,
  getClauses: (blockText: string, kind: TextKind) => readonly ParsedClause[] = parseClauses,
): Generator<Candidate[]> {
  const lastCandidateByBlock = new Map<TextBlock | undefined, Candidate>();
  const siblingsByLeadIn = new Map<TextBlock | undefined, Candidate["siblings"]>();
  let section: Candidate[] = [];
  for (const block of blocks) {
    if (kind === "message" && block.isQuoted) continue;
    if (block.text.length > MAX_BLOCK_LENGTH) {
      onWarning?.(`line ${block.line}: a paragraph of over 2,000,000 characters is not parsed for rules; split it`);
      continue;
    }
    if (kind === "document" && (block.form === "heading" || (section.length > 2000 && !block.leadIn))) {
      yield section;
      section = [];
      siblingsByLeadIn.clear();
    }
    const siblings = siblingsByLeadIn.getOrInsert(block.leadIn, { count: 0, directiveCount: 0 });
    const [leadIn, heading] = [lastCandidateByBlock.get(block.leadIn), lastCandidateByBlock.get(block.heading)];
    let previous: Candidate | undefined;
    let hasDirective = false;
    for (const { terms, sentence, structure, isDirective } of getClauses(block.text, kind)) {
      previous = { block, terms, sentence, structure, isDirective, previous, leadIn, heading, siblings };
      hasDirective ||= isDirective;
      section.push(previous);
    }
    if (previous && (block.isLeadIn || block.form === "heading")) lastCandidateByBlock.set(block, previous);
    if (block.form === "heading") continue;
    siblings.count++;
    if (hasDirective) siblings.directiveCount++;
  }
  yield section;
}

export function getLineNumber({ block, terms }: Candidate): number {
  const { line, lineOffsets } = block;
  // `lineOffsets` omits the first line.
  const getLineStart = (index: number): number => lineOffsets[index - 1] ?? 0;
  return line + findLastIndexAtOrBefore(lineOffsets.length + 1, getLineStart, terms[0]?.start ?? 0);
}
