/**
 * Analyzes documents that are versions of one another, such as a system prompt with a time or a user name in it. An edit
 * that provably changes no rule costs only the sentences near it. After any other, the unchanged blocks are reused.
 */
import { LRUCache } from "lru-cache";
import { findLineEdits, findTextEdits } from "../../../util/text-edits.ts";
import { analyzeProse, MAX_DOCUMENT_LINE_COUNT } from "../analyze.ts";
import { type Candidate, generateCandidates, getAuthoredText, type ParsedClause, parseClauses } from "../candidates.ts";
import type { ClauseAnalysis } from "../clause-analysis.ts";
import { createContinuationPredicate } from "../clauses.ts";
import { analyzeSection, computeConfidence } from "../document-analysis.ts";
import type { Term } from "../terms.ts";
import { type ParagraphLine, parseTextBlocks, type TextBlock } from "../text-blocks.ts";
import { findEditedBlocks } from "./block-edits.ts";
import { isNeutralEdit } from "./sentence-edits.ts";

interface AnalyzedDocument {
  text: string;
  lineStarts: number[];
  linesByNumber: Map<number, ParagraphLine>;
  sentencesByBlock: Map<TextBlock, ClauseAnalysis[]>;
  /** The entries of `commandsByLine` that the analysis read. */
  readCommands: Map<number, string | undefined>;
  ruleAnalyses: ClauseAnalysis[];
}

/** A cached character takes about 25 bytes, most of them for terms. */
const MAX_CACHED_LENGTH = 500_000;
const MAX_CACHED_DOCUMENT_COUNT = 64;
const MAX_COMPARED_DOCUMENT_COUNT = 2;
const MAX_EDIT_COUNT = 64;
const MAX_RANKED_EDIT_COUNT = 8;
const MAX_LENGTH_DIFFERENCE = 1000;

function createCaches() {
  return {
    documents: new LRUCache<AnalyzedDocument, AnalyzedDocument>({
      max: MAX_CACHED_DOCUMENT_COUNT,
      maxSize: MAX_CACHED_LENGTH,
      sizeCalculation: ({ text }) => text.length + 1,
    }),
    clausesByBlockText: new LRUCache<string, ParsedClause[]>({
      maxSize: MAX_CACHED_LENGTH,
      sizeCalculation: (_, text) => text.length + 32,
    }),
  };
}

/** Created at first use, so that a process that parses no text does not load `lru-cache`. */
let caches: ReturnType<typeof createCaches> | undefined;
const confidenceCache = new WeakMap<readonly Term[], { context: unknown[]; confidence: number }>();

function getCachedClauses(blockText: string): ParsedClause[] {
  caches ??= createCaches();
  let clauses = caches.clausesByBlockText.get(blockText);
  if (!clauses) {
    // `blockText` is a slice, which would retain its whole document.
    const text = structuredClone(blockText);
    clauses = parseClauses(text, "document");
    caches.clausesByBlockText.set(text, clauses);
  }
  return clauses;
}

/** The identity of `terms` stands for the text of a block and the position of a sentence in it. */
function getCachedConfidence(candidate: Candidate): number {
  const { block, heading, leadIn, siblings, terms } = candidate;
  const context = [
    block.form,
    block.isLeadIn,
    heading?.terms,
    heading?.heading?.terms,
    leadIn?.terms,
    leadIn?.block.form,
    siblings.count,
    siblings.directiveCount,
  ];
  const cached = confidenceCache.get(terms);
  if (cached?.context.every((value, index) => value === context[index])) return cached.confidence;
  const confidence = computeConfidence(candidate);
  confidenceCache.set(terms, { context, confidence });
  return confidence;
}

function analyzeDocument(
  text: string,
  lineStarts: number[],
  commandsByLine: ReadonlyMap<number, string>,
  onWarning: (message: string) => void,
): AnalyzedDocument {
  const linesByNumber = new Map<number, ParagraphLine>();
  const readCommands = new Map<number, string | undefined>();
  const commands = { get: (line: number) => readCommands.getOrInsert(line, commandsByLine.get(line)) };
  const blocks = parseTextBlocks(text, createContinuationPredicate("document"), onWarning, linesByNumber);
  const analyses = [...generateCandidates(blocks, "document", onWarning, getCachedClauses)].flatMap((section) =>
    analyzeSection(section, commands, getCachedConfidence),
  );
  const sentencesByBlock = Map.groupBy(analyses, ({ candidate }) => candidate.block);
  const ruleAnalyses = analyses.filter(({ rule }) => rule);
  return { text, lineStarts, linesByNumber, sentencesByBlock, readCommands, ruleAnalyses };
}

/** Yields the most recent of `documents` that has about the length of `text`, and then those that differ least from it. */
function* findSimilarDocuments(documents: AnalyzedDocument[], text: string): Generator<AnalyzedDocument> {
  const [mostRecent, ...others] = documents.filter(
    (document) => Math.abs(document.text.length - text.length) <= MAX_LENGTH_DIFFERENCE,
  );
  if (mostRecent) yield mostRecent;
  const measureDistance = (document: AnalyzedDocument): number =>
    findTextEdits(document.text, text, MAX_RANKED_EDIT_COUNT)?.reduce((sum, { start, end }) => sum + end - start, 0) ??
    Number.MAX_VALUE;
  yield* others
    .map((document) => ({ document, distance: measureDistance(document) }))
    .sort((a, b) => a.distance - b.distance)
    .slice(0, MAX_COMPARED_DOCUMENT_COUNT)
    .map(({ document }) => document);
}

function hasSameRules(document: AnalyzedDocument, text: string, commandsByLine: ReadonlyMap<number, string>): boolean {
  for (const [line, command] of document.readCommands) if (commandsByLine.get(line) !== command) return false;
  const edits = findLineEdits(document.text, document.lineStarts, text, MAX_EDIT_COUNT);
  const editedBlocks = edits && findEditedBlocks(edits, document.linesByNumber);
  if (!editedBlocks) return false;
  return editedBlocks
    .entries()
    .every(([oldBlock, newBlock]) => isNeutralEdit(document.sentencesByBlock.get(oldBlock) ?? [], newBlock));
}

/**
 * Returns the analyses of `analyzeProse` for the document `rawText` that have a rule. Versions of a document that have
 * the same rules usually get the same array.
 */
export function analyzeDocumentCached(
  rawText: string,
  commandsByLine: ReadonlyMap<number, string>,
  onWarning?: (message: string) => void,
): readonly ClauseAnalysis[] {
  const analyzeWithoutCache = (): ClauseAnalysis[] => [
    ...analyzeProse(rawText, "document", commandsByLine, onWarning).filter(({ rule }) => rule),
  ];
  if (rawText.length >= MAX_CACHED_LENGTH) return analyzeWithoutCache();
  const text = getAuthoredText(rawText, "document");
  caches ??= createCaches();
  const { documents } = caches;
  const cachedDocument = findSimilarDocuments([...documents.keys()], text).find((document) =>
    hasSameRules(document, text, commandsByLine),
  );
  if (cachedDocument) return (documents.get(cachedDocument) as AnalyzedDocument).ruleAnalyses;

  const lineStarts = [0, ...text.matchAll(/\n/g).map(({ index }) => index + 1)];
  if (lineStarts.length >= MAX_DOCUMENT_LINE_COUNT) return analyzeWithoutCache();
  let hasWarning = false;
  const document = analyzeDocument(text, lineStarts, commandsByLine, (message) => {
    hasWarning = true;
    onWarning?.(message);
  });
  if (!hasWarning) documents.set(document, document);
  return document.ruleAnalyses;
}
