/**
 * Finds the paths that a plan excludes from its work, as in "Do not touch X". A false exclusion causes a false drift
 * finding, so only unconditional statements about whole files count, and quoted text does not.
 */

export type OffsetRange = [start: number, end: number];

const MAX_LINE_LENGTH = 1000;

/** A code span without a line number, or a word with an inner dot or a slash. */
const PATH = String.raw`(?:\x60(?:[a-z]:)?[^\x60\s:]+\x60|(?=[\w@-]*(?:\.\w|/))[\w.@/*-]*[\w/*])`;
const PATH_LIST = String.raw`(${PATH}(?:(?:\s*,\s+(?:(?:and|or)\s+)?|\s+(?:and|or|nor)\s+)${PATH})*)`;
const LIST_MARKER = String.raw`(?:[-*+]|\d+[.)])\s+`;
const SENTENCE_START = String.raw`(?:^\s*(?:${LIST_MARKER}|#+\s+|\|\s*)?(?:(?:note|important):\s+)?|[.;!]\s+)`;
const CLAUSE_END = String.raw`(?=\s*(?:$|[.;!:](?:\s|$)|[|(—–])|\s+-+\s|,?\s+(?:because|since)\s)`;
const EDIT_VERB = "(?:touch|modify|change|edit)";
const EDIT_PARTICIPLE = "(?:touched|modified|changed|edited)";
const NEGATED_AUXILIARY = "(?:(?:do|must|should|will) not|(?:do|wo)n['’]t|never|no need to)";
const NO_CHANGES = "no (?:code )?(?:changes?|modifications?|edits?)(?: (?:is |are )?(?:needed|required|necessary))?";
const UNCHANGED = "(?:unchanged|untouched)";
const OUT_OF_SCOPE = "(?:out[ -]of|not in)[ -]scope";
const EXCLUDING_PREDICATE = `(?:${[
  `(?:needs?|requires?) ${NO_CHANGES}`,
  `(?:stays?|remains?|is|are)(?: left)? ${UNCHANGED}`,
  `(?:is|are) ${OUT_OF_SCOPE}`,
  `(?:must|should|will) not (?:change|be ${EDIT_PARTICIPLE})`,
  `do(?:es)?(?: not|n['’]t) need (?:(?:any )?changes|to change|to be ${EDIT_PARTICIPLE})`,
].join("|")})`;
const EXCLUDING_LABEL = `(?:${[
  OUT_OF_SCOPE,
  "non-goals",
  `${NO_CHANGES}(?: (?:to|in))?`,
  `${NEGATED_AUXILIARY} ${EDIT_VERB}`,
  `(?:files )?not (?:to ${EDIT_VERB}|(?:to be )?${EDIT_PARTICIPLE})`,
  `(?:what stays |files )?${UNCHANGED}(?: files)?`,
].join("|")})`;

/** In each pattern, the only capture group is the list of excluded paths. */
const STATEMENTS = [
  String.raw`(?:(?:we|I) )?${NEGATED_AUXILIARY}\s+${EDIT_VERB}\s+${PATH_LIST}`,
  String.raw`(?:leave|keep)\s+${PATH_LIST}\s+(?:${UNCHANGED}|alone|as[ -]is)`,
  String.raw`${NO_CHANGES} (?:to|in)\s+${PATH_LIST}`,
  String.raw`${EXCLUDING_LABEL}\s*:\s+${PATH_LIST}`,
  String.raw`${PATH_LIST}\s+${EXCLUDING_PREDICATE}`,
  String.raw`${PATH_LIST}\s*(?:[:|—–]|\s-+)\s*${EXCLUDING_LABEL}`,
];
const PREFILTER = /\b(?:no|not|non|never|scope|unchanged|untouched|leave|keep)\b|n['’]t/i;
/** Matches a word that can restrict an exclusion, or that introduces text for the agent to write. */
const QUALIFIER = /\b(?:except|unless|until|but|only|if|when|yet|beyond|besides|other than|apart|aside)\b|["“]/i;
const LIST_CONTENT_PATTERN = new RegExp(String.raw`^(?:\s|${LIST_MARKER})`);

function compilePatterns() {
  return {
    statement: new RegExp(`${SENTENCE_START}(?:${STATEMENTS.join("|")})${CLAUSE_END}`, "dgi"),
    sectionTitle: new RegExp(String.raw`^(?:#+\s+(?:\d+\.\s+)?)?${EXCLUDING_LABEL}\s*:?$`, "i"),
    sectionItem: new RegExp(`^${LIST_MARKER}${PATH_LIST}${CLAUSE_END}`, "di"),
  };
}

/** Compiled at first use, because most processes read no plan. */
let patterns: ReturnType<typeof compilePatterns> | undefined;

/** Returns the ranges of the lists of excluded paths in `plan`, in ascending order. */
export function findExcludedRanges(plan: string): OffsetRange[] {
  const ranges: OffsetRange[] = [];
  let openFence: string | undefined;
  let isInExcludingSection = false;
  for (const { 0: rawLine, index: lineStart } of plan.matchAll(/.+/g)) {
    const fence = /^\s*(`{3,}(?!.*`)|~{3,})/.exec(rawLine.slice(0, MAX_LINE_LENGTH))?.[1];
    if (openFence !== undefined || fence !== undefined) {
      openFence = openFence !== undefined && fence?.startsWith(openFence) ? undefined : (openFence ?? fence);
      continue;
    }
    // Spaces replace the emphasis markers, so that offsets are preserved.
    const line = rawLine.replace(/(?<!\/)\*\*(?!\/)/g, "  ");
    if (!LIST_CONTENT_PATTERN.test(rawLine)) isInExcludingSection = false;
    if (!isInExcludingSection && !PREFILTER.test(line)) continue;
    if (line.length > MAX_LINE_LENGTH || /^\s*>/.test(line) || QUALIFIER.test(line)) continue;

    patterns ??= compilePatterns();
    isInExcludingSection ||= patterns.sectionTitle.test(line.trim());
    const itemMatch = isInExcludingSection && patterns.sectionItem.exec(line);
    for (const { indices } of itemMatch ? [itemMatch] : line.matchAll(patterns.statement)) {
      const [start = 0, end = 0] = indices?.findLast(Boolean) ?? [];
      ranges.push([lineStart + start, lineStart + end]);
    }
  }
  return ranges;
}
