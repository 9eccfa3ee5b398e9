import type { Constraint } from "../../events.ts";
import { extractPins, PIN_START, parsePinEntries } from "../pin-marker.ts";
import { normalizeInputText } from "../text/input-text.ts";
import { foldText } from "../text/normalize.ts";
import { findLeadIn, isValidMatchInMessage, type TextRange } from "./match-context.ts";

/**
 * Matches a word with its symbols (`src/*.ts`, `--force`, `c++`), an angle bracket, or one Chinese or Japanese
 * character. Quotes, brackets and sentence punctuation are separators.
 */
const WORD =
  /&[lg]t;|[<>\u3040-\u30ff\u3400-\u9fff]|(?:[^\s\u0085"`“”„«»‘()[\]{},;:!?|<>&—–…¿¡\u3000-\u30ff\u3400-\u9fff！？，；：（）]|!(?=[\w=])|&(?![lg]t;)){1,200}/g;

/** Calls `visitWord` with the normalized form and the offsets of each word. `visitWord` must not call this function. */
function visitWords(text: string, visitWord: (key: string, start: number, end: number) => void): void {
  WORD.lastIndex = 0;
  for (let match = WORD.exec(text); match; match = WORD.exec(text)) {
    const { 0: rawWord, index } = match;
    if (/^[A-Za-z\d]+$/.test(rawWord)) {
      visitWord(rawWord.toLowerCase(), index, index + rawWord.length);
      continue;
    }
    // Strips emphasis markers and a trailing period from the word, but retains the `*` of a glob.
    const [, prefix = "", word = ""] = /^((?:\*{1,3}|_{1,2}|['’])(?=[\p{L}\p{N}]))?(.*)$/su.exec(rawWord) ?? [];
    const trimmedWord = /[*_.'’]$/.test(word) ? word.slice(0, word.search(/(?<![/.])[*_.'’]*$|[.'’]*$/)) : word;
    const key = rawWord === "&lt;" ? "<" : rawWord === "&gt;" ? ">" : foldText(trimmedWord);
    if (key !== "" && key !== "-") visitWord(key, index + prefix.length, index + prefix.length + trimmedWord.length);
  }
}

/** Returns the normalized words of `text`, which do not depend on case, whitespace, emphasis or punctuation. */
export function getWordKeys(text: string): string[] {
  const keys: string[] = [];
  visitWords(normalizeInputText(text), (key) => keys.push(key));
  return keys;
}

/**
 * Decodes the entities that a pin or a harness adds and collapses whitespace. Callers apply it to both the rule and the
 * pin entry, so that a rule that contains an entity still matches.
 */
function normalizePinEntry(text: string): string {
  return text
    .replace(
      /&(?:amp;)*(?:(lt)|(gt)|(quot)|(#39|#x27|apos)|(#91));|&(?:amp;)+/g,
      (_, lt, gt, quote, apostrophe, openingBracket) =>
        lt ? "<" : gt ? ">" : quote ? '"' : apostrophe ? "'" : openingBracket ? "[" : "&",
    )
    .replace(/[\s\u0085]+/g, " ")
    .trim();
}

interface TrieNode<T> {
  children: Map<string, TrieNode<T>>;
  rules: T[];
  matchCount: number;
}

interface RulePattern {
  keys: string[];
  /** The longest ASCII words of the rule. The prefilter rejects a text that lacks any of them. */
  anchors: string[];
}

const rulePatternCache = new WeakMap<Constraint, RulePattern>();

function getRulePattern(rule: Constraint): RulePattern {
  let pattern = rulePatternCache.get(rule);
  if (!pattern) {
    const asciiWords = rule.text.toLowerCase().match(/(?<![\p{L}\p{M}'’&])[a-z]{3,40}(?![\p{L}\p{M}'’])/gu) ?? [];
    // Words that end in "nt" are not anchors, because "dont" must also match "don't".
    const anchors = asciiWords.filter((word) => !word.endsWith("nt")).sort((a, b) => b.length - a.length);
    pattern = { keys: getWordKeys(rule.text), anchors: anchors.slice(0, 4) };
    rulePatternCache.set(rule, pattern);
  }
  return pattern;
}

/** Above this rule count, one trie pass over the text is faster than a substring search for each rule. */
const MAX_PREFILTER_RULE_COUNT = 300;

function prefilterRules<T extends Constraint>(rules: readonly T[], text: string): readonly T[] {
  if (rules.length === 0 || rules.length > MAX_PREFILTER_RULE_COUNT) return rules;
  const lowercaseText = text.toLowerCase();
  return rules.filter((rule) => getRulePattern(rule).anchors.every((word) => lowercaseText.includes(word)));
}

function createTrieNode<T>(): TrieNode<T> {
  return { children: new Map(), rules: [], matchCount: 0 };
}

function buildTrie<T extends Constraint>(rules: readonly T[]): TrieNode<T> {
  const root = createTrieNode<T>();
  for (const rule of rules) {
    let node = root;
    for (const key of getRulePattern(rule).keys) {
      node = node.children.getOrInsertComputed(key, createTrieNode<T>);
    }
    node.rules.push(rule);
  }
  return root;
}

/** Limits the concurrent partial matches. Only text that repeats one word exceeds this limit. */
const MAX_PARTIAL_MATCH_COUNT = 16;
/** Limits the occurrences that are reported for each rule. Later occurrences are ignored. */
const MAX_MATCH_COUNT = 50;

/** Returns each range of `text` that contains the words of a rule in order, regardless of context, in a single pass. */
export function findRuleOccurrences<T extends Constraint>(rules: readonly T[], text: string): [T, TextRange][] {
  const candidateRules = prefilterRules(rules, text);
  if (candidateRules.length === 0) return [];
  const root = buildTrie(candidateRules);
  const occurrences: [T, TextRange][] = [];
  let partialMatches: { node: TrieNode<T>; start: number }[] = [];
  visitWords(text, (key, wordStart, end) => {
    if (partialMatches.length === 0 && !root.children.has(key)) return;
    const previousMatches = partialMatches.slice(0, MAX_PARTIAL_MATCH_COUNT);
    previousMatches.push({ node: root, start: wordStart });
    partialMatches = [];
    for (const { node: parent, start } of previousMatches) {
      const node = parent.children.get(key);
      if (!node) continue;
      partialMatches.push({ node, start });
      if (node.rules.length === 0 || node.matchCount++ >= MAX_MATCH_COUNT) continue;
      for (const rule of node.rules) occurrences.push([rule, { start, end }]);
    }
  });
  return occurrences;
}

export function findPinnedRules<T extends Constraint>(rules: readonly T[], text: string): T[] {
  if (!text.includes(PIN_START)) return [];
  const entries = new Set(extractPins(text).flatMap(parsePinEntries).map(normalizePinEntry));
  return rules.filter((rule) => entries.has(normalizePinEntry(rule.text)));
}

/** The part of a rule after its lead-in. */
interface ListItem<T> extends Constraint {
  rule: T;
  leadInText: string;
}

const listItemCache = new WeakMap<Constraint, ListItem<Constraint> | false>();

/** Returns false if `rule` has no lead-in. */
function parseListItem(rule: Constraint): ListItem<Constraint> | false {
  const { id, severity, text } = rule;
  const colonIndex = text.search(/[:：]\**\s/);
  if (colonIndex < 0) return false;
  return {
    id,
    severity,
    rule,
    leadInText: text.slice(0, colonIndex),
    text: text.slice(colonIndex + 1).replace(/^\**\s/, ""),
  };
}

/** Returns the `rules` of the form "Never: push to main" that `text` contains as a list item under the same lead-in. */
export function findListedRules<T extends Constraint>(rules: readonly T[], text: string): T[] {
  const items = rules
    .map(
      (rule) =>
        (listItemCache.get(rule) ?? listItemCache.getOrInsert(rule, parseListItem(rule))) as ListItem<T> | false,
    )
    .filter((item) => item !== false);
  const found = new Set<T>();
  for (const [{ rule, leadInText }, range] of findRuleOccurrences(items, text)) {
    const startsListItem =
      !found.has(rule) && /\n[^\p{L}\n]*$/u.test(text.slice(Math.max(0, range.start - 40), range.start));
    if (
      startsListItem &&
      getWordKeys(findLeadIn(text, range.start))
        .join(" ")
        .replace(/^#+ |^\d+ /, "") === getWordKeys(leadInText).join(" ") &&
      isValidMatchInMessage(text, range)
    )
      found.add(rule);
  }
  return [...found];
}
