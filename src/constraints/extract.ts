import { ConstraintGuardError } from "../errors.ts";
import type { Constraint } from "../events.ts";
import { hashToHex48 } from "../util/hashes.ts";
import { type BlockOptions, parseBlockRules } from "./block-parser.ts";
import { type Block, blankSpans, findMarkdownRegions } from "./blocks.ts";
import { analyzeProse, type ClauseAnalysis } from "./extraction/analyze.ts";
import { findTaggedSpans, unwrapInlineRules } from "./extraction/markup-tags.ts";
import { createDistinctId, createRuleId, getExportId, normalizeRuleText } from "./ids.ts";
import { stripPins } from "./pin-marker.ts";
import { normalizeDocument, normalizeInputText } from "./text/input-text.ts";

export const RULE_MODES = ["auto", "blocks", "prose", "all"] as const;
export type RuleMode = (typeof RULE_MODES)[number];

export interface ExtractOptions extends BlockOptions {
  /** Where rules are extracted from. `auto` (default) uses natural language only if the text contains no block. */
  rules?: RuleMode;
}

export interface FindOptions extends ExtractOptions {
  /** `document` is a rule file or a system prompt, and `message` is a user message. */
  kind: "document" | "message";
  /**
   * Called for each natural-language sentence or clause that is classified, whether or not it becomes a rule.
   * @internal
   */
  onClauseAnalyzed?: (analysis: ClauseAnalysis) => void;
  /**
   * Replaces `analyzeProse` for a document. If it returns an array again, the result is the same array of rules too.
   * @internal
   */
  analyzeDocument?: (
    prose: string,
    commandsByLine: ReadonlyMap<number, string>,
    onWarning?: (message: string) => void,
  ) => readonly ClauseAnalysis[];
}

export interface FoundRule extends Constraint {
  /** The 1-based line number at which the rule starts. */
  line: number;
  /** The probability that the text is a rule, from 0 to 1. It is 1 for a rule in a block or a message. */
  confidence: number;
  /** The id used in telemetry: `id` if it is explicit, and otherwise its hash. */
  exportId: string;
}

const MAX_COMMAND_COUNT = 6;

/** Returns true if `line` has the form of a complete shell command, as opposed to a line of a code example. */
function isCommandLine(line: string): boolean {
  return line.length <= 120 && /^\s*(?:\$ )?[a-z.][\w./-]*(?: |$)/.test(line) && !/ = |[\\{}(),;:]\s*$/.test(line);
}

/**
 * Maps the line number of each code block that has one line or a few commands to its content as inline code. Such a
 * block can complete a rule such as "Before committing, run:".
 */
function getCommandsByLine(codeBlocks: readonly Block[]): Map<number, string> {
  return new Map(
    codeBlocks
      .filter(
        ({ body }) =>
          body.length === 1 || (body.length <= MAX_COMMAND_COUNT && body.length > 0 && body.every(isCommandLine)),
      )
      .map(({ line, body }) => [line, body.map((command) => `\`${command.trim()}\``).join("; ")]),
  );
}

/**
 * Extracts the rules from a document or a user message, with their line numbers and confidence. Pins are ignored.
 * @param text The document or message.
 * @param options The kind of `text` and the extraction options.
 * @throws ConstraintGuardError if an argument is invalid, or if `options.strict` is set and a block is malformed.
 */
export function findRules(text: string, options: FindOptions): FoundRule[] {
  if (typeof text !== "string")
    throw new ConstraintGuardError("invalid_input", `findRules: text must be a string, received ${typeof text}`);
  if (options?.kind !== "document" && options?.kind !== "message") {
    throw new ConstraintGuardError(
      "invalid_config",
      `findRules: options.kind must be "document" or "message", received ${JSON.stringify(options?.kind)}`,
    );
  }
  const { kind, rules: mode = "auto" } = options;
  if (!RULE_MODES.includes(mode)) {
    throw new ConstraintGuardError(
      "invalid_config",
      `rules must be one of ${RULE_MODES.join(", ")}, received ${JSON.stringify(mode)}`,
    );
  }
  let authoredText = stripPins(kind === "document" ? normalizeDocument(text) : normalizeInputText(text));
  if (kind === "message") authoredText = unwrapInlineRules(blankSpans(authoredText, findTaggedSpans(authoredText)));
  const { blocks, code, comments } = findMarkdownRegions(authoredText);
  const declaringBlocks = blocks.filter(({ quoted, line }) => {
    if (quoted && kind === "message") options.onWarning?.(`line ${line}: a quoted constraints block declares nothing`);
    return !quoted || kind === "document";
  });
  const rules: FoundRule[] = parseBlockRules(mode === "prose" ? [] : declaringBlocks, options).map(
    ({ hasExplicitId, ...rule }) => ({
      ...rule,
      confidence: 1,
      exportId: hasExplicitId ? getExportId(rule) : hashToHex48(rule.id),
    }),
  );
  if (mode === "blocks" || (mode === "auto" && declaringBlocks.length > 0)) return rules;

  const prose = blankSpans(authoredText, [...blocks, ...code, ...comments]);
  const commandsByLine = getCommandsByLine(kind === "document" ? code : []);
  if (!options.analyzeDocument)
    return addProseRules(rules, analyzeProse(prose, kind, commandsByLine, options.onWarning), options);
  const analyses = options.analyzeDocument(prose, commandsByLine, options.onWarning);
  const blockRulesKey = JSON.stringify(rules);
  let cached = rulesByAnalyses.get(analyses);
  if (cached?.blockRulesKey !== blockRulesKey) {
    cached = { blockRulesKey, rules: addProseRules(rules, analyses, options) };
    rulesByAnalyses.set(analyses, cached);
  }
  return cached.rules;
}

const rulesByAnalyses = new WeakMap<readonly ClauseAnalysis[], { blockRulesKey: string; rules: FoundRule[] }>();

/** Adds to `rules` those of `analyses` that it lacks, and returns it sorted by line. */
function addProseRules(rules: FoundRule[], analyses: Iterable<ClauseAnalysis>, options: FindOptions): FoundRule[] {
  const ids = new Set(rules.map((rule) => rule.id));
  const normalizedTexts = new Set(rules.map((rule) => normalizeRuleText(rule.text)));
  for (const analysis of analyses) {
    options.onClauseAnalyzed?.(analysis);
    const { rule, line, confidence } = analysis;
    if (!rule) continue;
    const normalizedText = normalizeRuleText(rule.text);
    if (normalizedTexts.has(normalizedText)) continue;
    let id = createRuleId(rule.text);
    if (ids.has(id)) id = createDistinctId({ id, ...rule });
    normalizedTexts.add(normalizedText);
    ids.add(id);
    rules.push({ id, ...rule, line, confidence, exportId: hashToHex48(id) });
  }
  return rules.sort((a, b) => a.line - b.line);
}

/**
 * Extracts the rules that a document declares in `constraints` blocks or in natural language.
 * @param text The document, such as a rule file or a system prompt.
 * @param options The extraction options.
 * @throws ConstraintGuardError if an argument is invalid, or if `options.strict` is set and a block is malformed.
 * @example
 * extractConstraints("- Never push to main.")
 * // [{ id: "never-push-to-main", text: "Never push to main.", severity: "must" }]
 */
export function extractConstraints(text: string, options: ExtractOptions = {}): Constraint[] {
  if (typeof text !== "string")
    throw new ConstraintGuardError(
      "invalid_input",
      `extractConstraints: text must be a string, received ${typeof text}`,
    );
  return findRules(text, { ...options, kind: "document" }).map(({ id, text, severity }) => ({ id, text, severity }));
}
