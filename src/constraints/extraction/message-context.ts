// Tests on the text around a chat clause: its sentence, its label and the title of its list.
import type { Candidate } from "./candidates.ts";
import type { ClauseReason } from "./clause-reasons.ts";
import { skipFillers } from "./clauses.ts";
import { joinWords } from "./directives.ts";
import { DIRECTIVE_TAGS } from "./feature-values.ts";
import { findProhibitionTitle } from "./lead-ins.ts";
import { DURATION_PHRASE, listAlternatives, matchWords, PERSISTENCE_MARKER, PRODUCT_NOUN } from "./lexicon/conduct.ts";
import { containsTag, hasTag, type Term } from "./terms.ts";

/** Matches "Ground rules" and "a few rules for this session", but not "validation rules" or "rules for the discount". */
const RULES_TITLE = new RegExp(
  `^(?:${listAlternatives(`here are here's a an the some few couple of one two three four five <number> more my our your these follow new
    ground house hard standing general important strict session project working coding`)} )*` +
    `${listAlternatives("rules? constraints? restrictions guardrails conventions reglas regeln regles 规则 ルール")}` +
    `(?: ${listAlternatives("are is here to_follow for_you before_we_\\w+ (?:for|in)_(?:this|the)_(?:session|repo|project|task|work|chat) for_today")})?$`,
);
const CONTENT_REQUEST = matchWords(`to_(?:say|mention|state|specify|read) saying that_(?:says|states|specifies) so_that
  (?:task|ticket|issue)_(?:to|for) (?:rule|note|readme|guide|check|hook|doc|test)_that`);

/** A word of a label or a list title that introduces wording or alternatives, which the operator has not adopted. */
const QUOTING_LABEL = matchWords(
  "review reviewer comment nit nitpick suggestions? options? ideas? examples? alternatives title tagline slogan subject the_message translate ^[a-d]$",
);

const PROPOSAL = matchWords("i_think (?:i'?m|i_was)_thinking i_wonder maybe perhaps what_if");

/** Returns the clauses that precede `candidate` in its sentence, nearest first. */
export function getEarlierClauses({ previous, sentence }: Candidate): Candidate[] {
  const clauses: Candidate[] = [];
  for (let clause = previous; clause?.sentence === sentence; clause = clause.previous) clauses.push(clause);
  return clauses;
}

function getFirstWord({ terms }: Candidate): Term | undefined {
  return terms[skipFillers(terms)];
}

function isQuestion(candidate: Candidate): boolean {
  const { terms, sentence } = candidate;
  const isRequest = ({ terms }: Candidate): boolean => /\b(?:can|could|would|will) you\b/.test(joinWords(terms));
  // A tag such as ", ok?" asks for agreement and does not make its sentence a question.
  if (
    sentence.at(-1)?.word === "?" &&
    sentence.at(-3)?.word === "," &&
    /^(?:ok|okay|understood|got_it)$/.test(sentence.at(-2)?.word ?? "")
  )
    return false;
  if (terms.at(-1)?.word === "?") return ![candidate, ...getEarlierClauses(candidate)].some(isRequest);
  return (
    sentence.at(-1)?.word === "?" &&
    getEarlierClauses(candidate).some((clause) => hasTag(getFirstWord(clause), "wh", "aux"))
  );
}

function isReported(candidate: Candidate): boolean {
  const { terms, structure } = candidate;
  const verbIndex = terms.findIndex((term) => hasTag(term, "reported"));
  if (
    verbIndex >= 0 &&
    !containsTag(terms.slice(0, verbIndex), "i", "not", "never", "stop") &&
    containsTag(terms.slice(verbIndex + 1, verbIndex + 4), ...DIRECTIVE_TAGS, "you", "we", "quote", "punctuation")
  )
    return true;
  if (
    containsTag(terms.slice(structure.mainClauseIndex, structure.mainClauseIndex + 2), "task", "request") &&
    CONTENT_REQUEST.test(joinWords(terms))
  )
    return true;
  if (structure.label.length === 0) return false;
  return containsTag(structure.label, "log", "reported") || QUOTING_LABEL.test(joinWords(structure.label));
}

/** Returns true if `clause` states what something other than the agent must do, as "the job should retry" does. */
export function hasThirdPersonSubject(clause: Candidate): boolean {
  const { terms } = clause;
  if (hasTag(getFirstWord(clause), "you", "we", "i", ...DIRECTIVE_TAGS)) return false;
  if (
    /^make (?:the|it) /.test(joinWords(terms.slice(skipFillers(terms)))) &&
    containsTag(terms.slice(3), "verb", "stop")
  )
    return true;
  return containsTag(terms, "must", "should", "mustnot", "shouldnot") && !containsTag(terms, "you");
}

/** Returns the reason for which the context of `candidate` prevents it from being a rule, if there is one. */
export function findExclusion(candidate: Candidate): ClauseReason | undefined {
  const { terms, leadIn, block } = candidate;
  if (isQuestion(candidate)) return "question";

  if (isReported(candidate)) return "reported";
  if ((block.isLeadIn || block.form === "heading") && announcesRules(terms)) return "title";
  if (terms.every((term) => hasTag(term, "punctuation", "filler", "persistent"))) return "fragment";
  if (leadIn && QUOTING_LABEL.test(joinWords(leadIn.terms.slice(-4))) && !containsTag(leadIn.terms, "i"))
    return "reported";
  if (leadIn && hasThirdPersonSubject(leadIn) && !announcesRules(leadIn.terms)) return "specification";
  if (terms.slice(0, 2).some(({ word }) => /^(?:also|btw|please|then|so)$/.test(word))) return undefined;
  const earlierClauses = getEarlierClauses(candidate);
  if (earlierClauses.some(isReported)) return "reported";
  if (terms[0]?.word === "and" && earlierClauses.some(({ terms }) => PROPOSAL.test(joinWords(terms))))
    return "statement";
  // In "the job should retry and never drop a message", the second verb has the subject of the first.
  const [previous] = earlierClauses;
  const sharesSubject =
    previous && /^(?:and|but|never|always|only)$/.test(terms[0]?.word ?? "") && hasThirdPersonSubject(previous);
  return sharesSubject ? "specification" : undefined;
}

/** Returns true if `title` says that rules follow, as "Ground rules" and "Two things from now on" do. */
function announcesRules(title: readonly Term[]): boolean {
  const words = joinWords(title.filter((term) => !hasTag(term, "filler")));
  if (RULES_TITLE.test(words) || /^(?:always|never|you must(?: always| never| not)?)$/.test(words)) return true;
  return (
    (PERSISTENCE_MARKER.test(words) ||
      (DURATION_PHRASE.test(words) && !containsTag(title, "verb")) ||
      /\b(?:things|rules)\b.* from here$/.test(words)) &&
    !PRODUCT_NOUN.test(words) &&
    !/\b(?:plan|goals?|tasks?|steps|ideas?|todos?|notes?|options)\b/.test(words) &&
    !containsTag(title, "task", "wh", "i", "never", "not")
  );
}

/** Returns true if `candidate` starts a sentence such as "Two rules: prices in cents, and dates in UTC." */
function startsInlineRuleList({ terms, sentence, block }: Candidate): boolean {
  const colonIndex = terms.findIndex(({ word }) => word === ":");
  if (colonIndex <= 0 || !announcesRules(terms.slice(0, colonIndex))) return false;
  // "rules: [a, b]" is code, and "rule: no-unused-vars" is a linter's output.
  const items = block.text.slice(terms[colonIndex]?.end, sentence.at(-1)?.end).trim();
  return !/^(?:[[{]|[!-~]*$)/.test(items);
}

/** Returns true if `candidate` starts an item of a list whose title announces rules. */
export function isRuleListItem(candidate: Candidate): boolean {
  if (startsInlineRuleList(candidate)) return true;
  if (candidate.previous || (candidate.block.form !== "bullet" && candidate.block.form !== "step")) return false;
  const title = candidate.leadIn ?? candidate.heading;
  if (!title) return false;
  // In a `<rules>` element, a list can follow a sentence that does not introduce it.
  if (candidate.heading && title.terms.at(-1)?.word !== ":" && announcesRules(candidate.heading.terms)) return true;
  return (
    announcesRules(title.terms) ||
    (findProhibitionTitle(candidate) !== undefined &&
      /^(?:(?:things )?you|never|dont|do not)\b/.test(joinWords(title.terms)))
  );
}

/** Returns true if a label such as "IMPORTANT:" or a rules title applies to `candidate`. */
export function isEmphasized({ terms, structure, leadIn, heading }: Candidate): boolean {
  const isEmphasis = (label: readonly Term[]): boolean =>
    /^(?:very )?(?:important|critical|remember|reminder)$/.test(
      joinWords(label.filter((term) => !hasTag(term, "filler"))),
    );
  const title = leadIn ?? heading;
  return (
    isEmphasis(terms.slice(0, structure.mainClauseIndex)) ||
    (title !== undefined && (isEmphasis(title.terms) || announcesRules(title.terms)))
  );
}
