import picomatch from "picomatch";

export interface PatternOptions {
  ignoreCase?: boolean;
  /**
   * If true, a wildcard that matches a directory also matches its descendants, as a literal directory name always does.
   */
  deep?: boolean;
}

/**
 * Consecutive patterns with the same `negated` value. Literal names are stored in maps, so lookup time is independent
 * of their count.
 */
interface PatternGroup {
  isNegated: boolean;
  anchoredNames: Map<string, string>;
  unanchoredNames: Map<string, string>;
  globs: { pattern: string; glob: string; nameOnly: boolean; matchesDescendants: boolean; regex?: RegExp }[];
}

const MAX_PATTERN_LENGTH = 1024;
const MAX_WILDCARD_COUNT = 8;
const WILDCARD_PATTERN = /[*?[{\\]|[+@!]\(/;

/**
 * Returns a predicate that tests a project path against `globs`. A glob without a slash matches at any depth, a
 * directory matches its descendants, and a leading `!` negates earlier matches.
 */
export function compilePatterns(globs: readonly string[], options?: PatternOptions): (path: string) => boolean {
  const findPattern = createPatternFinder(globs, options);
  return (path) => findPattern(path) !== undefined;
}

/**
 * Returns a function that finds the entry of `patterns` that matches a path. The syntax is that of `compilePatterns`.
 */
export function createPatternFinder(
  patterns: readonly string[],
  { ignoreCase = false, deep = false }: PatternOptions = {},
): (path: string) => string | undefined {
  const normalizeText = (text: string): string => (ignoreCase ? text.normalize().toLowerCase() : text.normalize());
  const groups: PatternGroup[] = [];
  for (const pattern of patterns) {
    const isNegated = /^\s*!(?!\()/.test(pattern);
    let group = groups[0];
    if (group?.isNegated !== isNegated) {
      group = { isNegated, anchoredNames: new Map(), unanchoredNames: new Map(), globs: [] };
      groups.unshift(group);
    }
    addPattern(group, pattern, normalizeText(pattern.trim().slice(isNegated ? 1 : 0)), deep);
  }
  return (path) => {
    if (groups.length === 0) return undefined;
    const normalizedPath = normalizeText(path);
    for (const group of groups) {
      const matchedPattern = findPatternInGroup(group, normalizedPath);
      if (matchedPattern !== undefined) return group.isNegated ? undefined : matchedPattern;
    }
    return undefined;
  };
}

/** Returns a pattern that matches only the project path `path` and its descendants. */
export function createLiteralPattern(path: string): string {
  const escapedPath = path.replace(/[*?[\]{}()!]/g, "\\$&");
  return path.includes("/") ? escapedPath : `./${escapedPath}`;
}

/**
 * Compiles `glob` to a regular expression that matches a whole path. Parentheses are literal, as in
 * `app/(shop)/page.tsx`, unless `glob` contains an extglob.
 */
export function compileGlob(glob: string, options: picomatch.PicomatchOptions = {}): RegExp {
  const escapedGlob = /[?*+@!]\(/.test(glob) ? glob : glob.replace(/(?<!\\)[()|]/g, "\\$&");
  return picomatch.makeRe(escapedGlob, { dot: true, nonegate: true, posix: true, windows: false, ...options });
}

/**
 * Returns an error message if `pattern` exceeds `MAX_PATTERN_LENGTH` or `MAX_WILDCARD_COUNT`. Matching time increases
 * rapidly with the wildcard count.
 */
export function getPatternError(pattern: string): string | undefined {
  if (pattern.length <= MAX_PATTERN_LENGTH && pattern.split(/\*+/).length <= MAX_WILDCARD_COUNT + 1) return undefined;
  const limit = `${MAX_PATTERN_LENGTH} characters and ${MAX_WILDCARD_COUNT} wildcards`;
  return `the pattern "${pattern.slice(0, 40)}…" is over the limit of ${limit}; shorten it`;
}

function addPattern(group: PatternGroup, pattern: string, text: string, deep: boolean): void {
  // A backslash is a Windows separator unless it escapes a bracket or `!`. If `text` contains `/`, it can also escape
  // `*` and `?`.
  const normalizedPattern = text.replace(text.includes("/") ? /\\(?![*?[\]{}()!])/g : /\\(?![[\]{}()!])/g, "/");
  const nameOnly = !normalizedPattern.includes("/") && normalizedPattern !== ".";
  const body = normalizedPattern.replace(/^(?:\.\/)+/, "");
  const stem = body.replace(/\/(?:\*\*(?:\/\*)?)?$/, "");
  // A leading slash denotes the project root, or the file system root for a path outside the project.
  for (const glob of stem.startsWith("/") ? [stem, stem.slice(1)] : [stem === "" || stem === "." ? "**" : stem]) {
    (nameOnly ? group.unanchoredNames : group.anchoredNames).set(glob, pattern);
    if (!WILDCARD_PATTERN.test(glob)) continue;
    const matchesDescendants = deep || stem !== body || !/[*?]/.test(glob.slice(glob.lastIndexOf("/") + 1));
    group.globs.push({ pattern, glob, nameOnly, matchesDescendants });
  }
}

function findPatternInGroup({ anchoredNames, unanchoredNames, globs }: PatternGroup, path: string): string | undefined {
  for (let end = path.length; end > 0;) {
    const start = path.lastIndexOf("/", end - 1);
    const prefix = path.slice(0, end);
    const name = path.slice(start + 1, end);
    const literalMatch = anchoredNames.get(prefix) ?? unanchoredNames.get(name);
    if (literalMatch !== undefined) return literalMatch;
    for (const entry of globs) {
      if (end < path.length && !entry.matchesDescendants) continue;
      entry.regex ??= compileGlob(entry.glob);
      if (entry.regex.test(entry.nameOnly ? name : prefix)) return entry.pattern;
    }
    end = start;
  }
  return undefined;
}
