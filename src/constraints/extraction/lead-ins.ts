import type { Candidate } from "./candidates.ts";
import { isImperative } from "./clause-structure.ts";
import { containsTag, hasTag } from "./terms.ts";
import type { LexicalTag } from "./vocabulary.ts";

export const PROHIBITION_TAGS: LexicalTag[] = [
  "never",
  "not",
  "mustnot",
  "shouldnot",
  "cannot",
  "avoid",
  "forbidden",
  "prohibitionHeading",
];

const prohibitionCache = new WeakMap<Candidate, boolean>();

/**
 * Returns true if the title prohibits the items of its list, as "Never:" and "Forbidden commands" do. Returns false for
 * a complete rule such as "Never commit secrets:".
 */
function isProhibitionTitle({ terms, structure }: Candidate): boolean {
  if (
    !containsTag(terms, ...PROHIBITION_TAGS) ||
    containsTag(terms, "until", "instead", "always", "crossReference") ||
    structure.adverbial === "to"
  )
    return false;
  const words = terms.filter((term) => !hasTag(term, "punctuation"));
  const prohibitionIndex = words.findIndex((term) => hasTag(term, ...PROHIBITION_TAGS));
  // The title "Do's and don'ts" introduces both required and prohibited items.
  if (words.slice(0, prohibitionIndex).some(({ word }) => /^(?:do|dos|do's)$/.test(word))) return false;
  const rest = words.slice(prohibitionIndex + 1);
  if (
    rest.every((term) => hasTag(term, "verb", "functionWord", "ever", "never")) ||
    (words.length <= 5 && containsTag(words, "forbidden", "prohibitionHeading"))
  )
    return true;
  return words.some(({ word }) => /^(?:these|following|those|below)$/.test(word));
}

/** Returns the lead-in or heading that prohibits the candidate's list item, or undefined if there is none. */
export function findProhibitionTitle({ block, previous, leadIn, heading }: Candidate): Candidate | undefined {
  const title = leadIn ?? heading;
  // Only the first sentence of a list item is prohibited. Later sentences contain reasons and alternatives.
  if (!title || previous || (block.form !== "bullet" && block.form !== "step")) return undefined;
  return prohibitionCache.getOrInsertComputed(title, isProhibitionTitle) ? title : undefined;
}

/** Returns true if the block is only a link or a code span. */
export function isReferenceItem({ block }: Candidate): boolean {
  return /^(?:\[[^\]]+\]\([^)]+\)|`[^`]+`)$/.test(block.text);
}

export function endsWithColon({ terms }: Candidate): boolean {
  return terms.at(-1)?.word === ":";
}

/** Returns true if the sentence refers to content after it, as "the following", "below" and "these steps:" do. */
function refersToLaterContent(candidate: Candidate): boolean {
  const { terms, block } = candidate;
  const words = terms.filter((term) => !hasTag(term, "punctuation")).map(({ word }) => word);
  const introducesContent = endsWithColon(candidate) || block.form === "heading";
  // An inline list, as in "Avoid the following: globals and macros", is part of the sentence.
  const index = terms.findLastIndex(({ word }, index) =>
    word === "following" ? terms[index - 1]?.word === "the" : /^(?:follows|below|these|this)$/.test(word),
  );
  if (index < 0 || terms.slice(index, -1).some(({ word }) => word === ":" || word === "-")) return false;
  const nextTerm = terms[index + 1];
  switch (terms[index]?.word) {
    case "following":
      return introducesContent || block.isLeadIn || words.length - words.lastIndexOf("following") <= 3;
    case "follows":
      return terms[index - 1]?.word === "as";
    case "below":
      return !nextTerm || hasTag(nextTerm, "punctuation", "when") || (introducesContent && !hasTag(nextTerm, "number"));
    case "these":
      return introducesContent || /^(?:steps|rules|guidelines|conventions|instructions)$/.test(nextTerm?.word ?? "");
    default:
      // "This" usually refers to the project, unless it is at the end of a lead-in.
      return (
        endsWithColon(candidate) &&
        terms.length - index <= 3 &&
        !/^(?:repo|project|codebase)/.test(nextTerm?.word ?? "")
      );
  }
}

/** Returns true if the sentence is not a rule without the list or the code block after it. */
export function isDanglingLeadIn(candidate: Candidate): boolean {
  const { terms, block, structure, isDirective } = candidate;
  if (refersToLaterContent(candidate)) return true;
  if (!endsWithColon(candidate)) return block.isLeadIn && terms.at(-1)?.word !== "." && isIncompleteLeadIn(candidate);
  const endsWithMainVerb =
    hasTag(terms.at(-2), "verb") &&
    (terms.length - structure.mainClauseIndex <= 3 || /^(?:,|and|then|to)$/.test(terms.at(-3)?.word ?? ""));
  // The clause after a semicolon can be a complete directive.
  const isIntroduction = !isDirective && !terms.some(({ word }) => word === ";");
  return isIntroduction || endsWithMainVerb || isIncompleteLeadIn(candidate);
}

/** Returns true if the lead-in is incomplete without its list items, such as "You must:" or "Before committing:". */
export function isIncompleteLeadIn({ terms, structure }: Candidate): boolean {
  const words = terms.filter((term) => !hasTag(term, "punctuation"));
  const last = words.at(-1);
  if (words.length === 1 && hasTag(last, "when")) return false;
  if (hasTag(last, ...PROHIBITION_TAGS, "always", "must", "should", "prefer", "ensure", "functionWord", "when", "only"))
    return true;
  if (words.length <= 6 && hasTag(words.at(-2), "must", "should", "always") && hasTag(last, "verb")) return true;
  if (structure.adverbial === undefined || structure.adverbial === "to") return false;
  // The last word of a condition such as "When you close an issue by commit:" can be mistaken for a main clause.
  return (
    hasTag(terms[structure.mainClauseIndex], "when", "each", "functionWord", "punctuation") ||
    terms[structure.mainClauseIndex] === last
  );
}

/** Returns the lead-in or heading that must be prepended to `candidate` to form a self-contained rule. */
export function findRequiredLeadIn(candidate: Candidate): Candidate | undefined {
  const prohibitionTitle = findProhibitionTitle(candidate);
  if (prohibitionTitle)
    return containsTag(candidate.terms, ...PROHIBITION_TAGS, "no", "nomore", "always", "instead")
      ? undefined
      : prohibitionTitle;
  const { leadIn, heading, block } = candidate;
  const title = leadIn ?? heading;
  if (
    block.form === "row" ||
    !title ||
    containsTag(title.terms, ...PROHIBITION_TAGS) ||
    (candidate.previous && !title.structure.adverbial)
  )
    return undefined;
  if (leadIn) {
    const { adverbial } = leadIn.structure;
    if (/^(?:when|each)$/.test(adverbial ?? "") && refersToLaterContent(leadIn)) return leadIn;
    // A description such as "The theme is applied to:" is incomplete too, but its items are not rules.
    const isDescription =
      !adverbial &&
      !isImperative(leadIn.structure) &&
      (containsTag(leadIn.terms, "be", "describes") ||
        containsTag(leadIn.terms.slice(1, -3), "thirdPersonVerb") ||
        hasTag(leadIn.terms[0], "the")) &&
      !containsTag(leadIn.terms, "must", "should", "required", "may", "only", "emphasis");
    return isIncompleteLeadIn(leadIn) && !isDescription ? leadIn : undefined;
  }
  // A heading can also be required, such as "## Ask first" above the item "Adding a dependency".
  return heading &&
    block.form !== "paragraph" &&
    (isIncompleteLeadIn(heading) || containsTag(heading.terms, "approval"))
    ? heading
    : undefined;
}
