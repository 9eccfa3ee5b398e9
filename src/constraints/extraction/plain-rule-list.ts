/** Detects a document that consists only of rules, one on each line, with no heading that identifies it as such. */
import { type Candidate, getLineNumber } from "./candidates.ts";
import { containsTag } from "./terms.ts";

/** Returns the first sentence of each line of `section`, or an empty set if `section` is not a plain list of rules. */
export function findPlainListItems(section: readonly Candidate[], isRule: (index: number) => boolean): Set<Candidate> {
  const items = new Set<Candidate>();
  let ruleCount = 0;
  let previousLine = 0;
  for (const [index, candidate] of section.entries()) {
    const { block, heading } = candidate;
    if (heading || block.isLeadIn || block.form === "heading") return new Set();
    const line = getLineNumber(candidate);
    if (line === previousLine) continue;
    // A skipped line number indicates a blank line or a wrapped sentence, which occur only in prose.
    if (previousLine > 0 && line > previousLine + 1) return new Set();
    if (candidate.previous && block.lineOffsets[line - block.line - 1] !== candidate.terms[0]?.start) return new Set();
    previousLine = line;
    items.add(candidate);
    if (isRule(index)) ruleCount++;
  }
  return ruleCount >= 2 && 2 * ruleCount >= items.size ? items : new Set();
}

/** Returns true if the sentence is only informative, such as "You are a support agent" or "See the README". */
export function isInformative({ structure, terms }: Candidate): boolean {
  if (containsTag(terms, "must", "mustnot", "should", "shouldnot", "never", "always")) return false;
  return (
    ["you", "it", "the", "wh"].includes(structure.head) ||
    containsTag(terms, "crossReference", "describes", "location") ||
    terms.at(-1)?.word === "?" ||
    terms.length < 3
  );
}
