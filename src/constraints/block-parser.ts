import { ConstraintGuardError } from "../errors.ts";
import type { Constraint, Severity } from "../events.ts";
import type { Block } from "./blocks.ts";
import { createBlockRuleId } from "./ids.ts";

export interface BlockOptions {
  /** If true, a malformed line or an id conflict throws an error instead of calling `onWarning`. */
  strict?: boolean;
  /** Receives each warning message. */
  onWarning?: (message: string) => void;
}

export interface BlockRule extends Constraint {
  line: number;
  /** True if the id was written in the block, and false if it was derived from `text`. */
  hasExplicitId: boolean;
}

interface BlockEntry {
  id?: string;
  text: string;
  severity: Severity;
  line: number;
}

const BULLET_PATTERN = /^(?:[-*+•]|\d{1,9}[.)])\s+/;
const SEVERITY_PREFIX_PATTERN =
  /^(?:\*\*)?(must\s+not|should\s+not|must|should|never|always)(?:\*\*)?\s*(?:\[([^\]]*)\]\s*)?[:：](?:\*\*(?=\s))?/i;
const POSSIBLE_PREFIX_PATTERN =
  /^(?:[\p{L}*]{1,20}\s{0,4}(?:\[[^\]]{0,200}\]\s{0,4})?[:：](?:\s|$)|(?:must|should)\b)/iu;

function parseEntry(content: string, line: number): BlockEntry | undefined {
  const [prefix, keyword, id] = SEVERITY_PREFIX_PATTERN.exec(content) ?? [];
  if (prefix === undefined || keyword === undefined) return undefined;
  const text = content.slice(prefix.length).trim();
  if (text === "" || id?.trim() === "") return undefined;
  // Keywords other than "must" and "should" are part of the meaning, so "never: push" becomes "never push".
  const modalityPrefix = /^(?:must|should)$/i.test(keyword) ? "" : `${keyword.replace(/\s+/, " ")} `;
  return { id: id?.trim(), text: modalityPrefix + text, severity: /^should/i.test(keyword) ? "should" : "must", line };
}

function parseEntries(block: Block, reportError: (line: number, message: string) => void): BlockEntry[] {
  const entries: BlockEntry[] = [];
  let previous: { entry: BlockEntry; indent: number; mayContinue: boolean } | undefined;
  for (const [offset, rawLine] of block.body.entries()) {
    const line = block.line + 1 + offset;
    const content = rawLine.trim();
    const indent = rawLine.length - rawLine.trimStart().length;
    // Editors hard-wrap a long line in the middle of a sentence without indenting the continuation line.
    const mayContinue = content.length >= 60 && !/[.!?。！]$/.test(content);
    const entry = parseEntry(content.replace(BULLET_PATTERN, ""), line);
    if (entry) {
      entries.push(entry);
      previous = { entry, indent, mayContinue };
    } else if (content === "" || content.startsWith("#")) {
      previous = undefined;
    } else if (
      previous &&
      (indent > previous.indent ||
        (previous.mayContinue && !BULLET_PATTERN.test(content) && !POSSIBLE_PREFIX_PATTERN.test(content)))
    ) {
      previous.entry.text += ` ${content}`;
      previous.mayContinue = mayContinue;
    } else {
      previous = undefined;
      reportError(line, 'malformed constraint; write "must: TEXT" or "should [ID]: TEXT"');
    }
  }
  return entries;
}

/**
 * Parses the rules of `blocks` in document order and assigns unique ids. Warnings and errors never include the content
 * of a line, because it may contain a secret.
 */
export function parseBlockRules(blocks: readonly Block[], { strict, onWarning }: BlockOptions): BlockRule[] {
  const reportError = (line: number, message: string): void => {
    if (strict) throw new ConstraintGuardError("invalid_input", `line ${line}: ${message}`);
    onWarning?.(`line ${line}: ${message} (skipped)`);
  };
  const entries = blocks.flatMap((block) => {
    if (!block.closed) onWarning?.(`line ${block.line}: unclosed constraints block; add the closing fence`);
    return parseEntries(block, reportError);
  });

  const explicitIds = new Set(entries.map((entry) => entry.id));
  const rulesById = new Map<string, BlockRule>();
  const seenContentKeys = new Set<string>();
  const suffixBySlug = new Map<string, number>();
  for (const { id: explicitId, text, severity, line } of entries) {
    const contentKey = `${severity}:${text}`;
    let id = explicitId ?? createBlockRuleId(text);
    const existingRule = rulesById.get(id);
    const isDuplicate = existingRule?.text === text && existingRule.severity === severity;
    if (isDuplicate || (explicitId === undefined && seenContentKeys.has(contentKey))) continue;
    if (explicitId === undefined) {
      seenContentKeys.add(contentKey);
      const slug = id;
      let suffix = suffixBySlug.get(slug) ?? 1;
      while (rulesById.has(id) || explicitIds.has(id)) id = `${slug}-${++suffix}`;
      suffixBySlug.set(slug, suffix);
    } else if (existingRule) {
      reportError(
        line,
        `duplicate id "${id}" conflicts with the rule on line ${existingRule.line}; ids must be unique`,
      );
      continue;
    }
    rulesById.set(id, { id, text, severity, line, hasExplicitId: explicitId !== undefined });
  }
  return [...rulesById.values()];
}
