import { LRUCache } from "lru-cache";
import { type ExtractOptions, type FindOptions, type FoundRule, findRules } from "./extract.ts";
import type { ClauseAnalysis } from "./extraction/analyze.ts";
import { analyzeDocumentCached } from "./extraction/incremental/document-cache.ts";

export interface ExtractionResult {
  rules: readonly FoundRule[];
  /** The analysis of each clause. It is empty unless the text is a message. */
  analyses: readonly ClauseAnalysis[];
}

interface CacheEntry extends ExtractionResult {
  text: string;
  optionsKey: string;
  warnings: string[];
}

/**
 * The maximum entry count and the maximum combined text length of each cache. A `version` is a document with the same
 * rules as an earlier one. Versions that differ in a time or a name would otherwise evict every document.
 */
const CACHE_LIMITS_BY_KIND = { document: [64, 2_000_000], version: [16, 1_000_000], message: [128, 100_000] } as const;

type CacheKind = keyof typeof CACHE_LIMITS_BY_KIND;

/** Creates the cache for texts of `kind`, keyed by `createKey`. */
function createCache(kind: CacheKind): LRUCache<string, CacheEntry> {
  const [maxEntryCount, maxTotalLength] = CACHE_LIMITS_BY_KIND[kind];
  // `lru-cache` requires a positive size, and the text may be empty.
  return new LRUCache({ max: maxEntryCount, maxSize: maxTotalLength, sizeCalculation: ({ text }) => text.length || 1 });
}

const KEY_SAMPLE_LENGTH = 48;

/** V8 hashes a string about a hundred times slower than it compares two, so a long text is represented by samples. */
function createKey(text: string): string {
  if (text.length <= 4 * KEY_SAMPLE_LENGTH) return text;
  const samples = [0, text.length >> 1, text.length - KEY_SAMPLE_LENGTH].map((start) =>
    text.slice(start, start + KEY_SAMPLE_LENGTH),
  );
  return [text.length, ...samples].join();
}

/** Caches are created on first use, so that a process that parses no text does not load `lru-cache`. */
const cacheByKind = new Map<CacheKind, LRUCache<string, CacheEntry>>();
const cachedRuleArrays = new WeakSet<readonly FoundRule[]>();

/**
 * Memoizes `findRules`, because conversations share system prompts and agents in a loop repeat their prompts.
 * `options.onWarning` also receives the warnings on a cache hit.
 */
export function findRulesCached(text: string, kind: FindOptions["kind"], options: ExtractOptions): ExtractionResult {
  const { rules: mode, strict } = options;
  const optionsKey = `${mode} ${strict}`;
  const cache = cacheByKind.getOrInsertComputed(kind, createCache);
  const key = createKey(text);
  const versionCache = kind === "document" ? cacheByKind.getOrInsertComputed("version", createCache) : undefined;
  let entry = [cache.get(key), versionCache?.get(key)].find(
    (candidate) => candidate?.optionsKey === optionsKey && candidate.text === text,
  );
  if (!entry) {
    const warnings: string[] = [];
    const analyses: ClauseAnalysis[] = [];
    const rules = findRules(text, {
      kind,
      rules: mode,
      strict,
      onClauseAnalyzed: kind === "message" ? (analysis) => analyses.push(analysis) : undefined,
      analyzeDocument: kind === "document" ? analyzeDocumentCached : undefined,
      onWarning: (message) => warnings.push(message),
    });
    entry = { rules, analyses, text, optionsKey, warnings };
    if (versionCache && cachedRuleArrays.has(rules)) versionCache.set(key, entry);
    else cache.set(key, entry);
    if (versionCache) cachedRuleArrays.add(rules);
  }
  for (const warning of entry.warnings) options.onWarning?.(warning);
  return entry;
}
