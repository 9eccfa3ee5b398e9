// Separates what a sentence of a document asserts from its asides and subordinate clauses.
import type { Candidate } from "./candidates.ts";
import { hasTag, type Term } from "./terms.ts";

const SUBORDINATOR = /^(?:so|so_that|because|since|where|if|when|while|once|how|what|why)$/;
const FINITE_VERB_TAGS = ["be", "past", "will", "describes", "location", "thirdPersonVerb"] as const;
const CLAUSE_BOUNDARY = /^[,;:|-]$/;
/** The words that forbid something only as a predicate: "the schema is frozen", but not "a read-only replica". */
const STATE_ADJECTIVE = /^(?:locked|frozen|read.?only|append.only)$/;

/** Returns true if the term at `index` starts a clause that does not address the agent, such as "so nobody has to wait". */
function startsSubordinateClause(terms: readonly Term[], index: number): boolean {
  const { word } = terms[index] as Term;
  if (!SUBORDINATOR.test(word)) return isContactClauseSubject(terms, index);
  // A consequence can be the directive: "the API does not check this, so you must".
  return word !== "so" || hasTag(terms[index + 1], "no", "it") || terms[index - 1]?.word !== ",";
}

/** Returns true for the subject of a relative clause with no relative pronoun, as in "the rules you must keep". */
export function isContactClauseSubject(terms: readonly Term[], index: number): boolean {
  return (
    terms[index]?.word === "you" &&
    !hasTag(terms[index - 1], "punctuation", "functionWord", "filler") &&
    /^(?:the|which|what)$/.test(terms[index - (terms[index - 1]?.word === "what" ? 1 : 2)]?.word ?? "")
  );
}

/** Returns the terms of `candidate` from its main clause onward, without parentheses and subordinate clauses. */
export function getMainClauseTerms({ terms, structure }: Candidate): Term[] {
  const mainTerms: Term[] = [];
  let parenthesisDepth = 0;
  let isSubordinate = false;
  // A clause inside the subject is retained, because its end is not marked: "code that runs here must not block".
  let hasPredicate = false;
  for (let index = structure.mainClauseIndex; index < terms.length; index++) {
    const term = terms[index] as Term;
    if (term.word === "(") parenthesisDepth++;
    else if (parenthesisDepth > 0) parenthesisDepth -= Number(term.word === ")");
    else {
      if (CLAUSE_BOUNDARY.test(term.word)) isSubordinate = false;
      else isSubordinate ||= hasPredicate && startsSubordinateClause(terms, index);
      hasPredicate ||= term.word === "," || (mainTerms.length > 0 && hasTag(term, ...FINITE_VERB_TAGS));
      const isAttributive =
        STATE_ADJECTIVE.test(term.word) && !terms.slice(Math.max(0, index - 2), index).some(isCopula);
      if (!isSubordinate && !isAttributive) mainTerms.push(term);
    }
  }
  return mainTerms;
}

function isCopula(term: Term): boolean {
  return hasTag(term, "be", "alone") || /^(?:be|as|[:|-])$/.test(term.word);
}
