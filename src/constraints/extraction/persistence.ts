// Decides whether a directive in a message lasts beyond the present step.

import { getObject, isAgentConduct, namesWorkObject } from "./agent-conduct.ts";
import type { Candidate } from "./candidates.ts";
import type { ClauseReason } from "./clause-reasons.ts";
import { skipFillers } from "./clauses.ts";
import { type Directive, joinWords } from "./directives.ts";
import * as lexicon from "./lexicon/conduct.ts";
import { getEarlierClauses } from "./message-context.ts";
import { containsTag, hasTag } from "./terms.ts";

const APPROVAL_REQUIREMENT =
  lexicon.matchWords(`without_(?:first_)?(?:asking|checking_with|telling_me|confirming|(?:my_)?(?:explicit_)?(?:permission|approval|consent|confirmation))
  without_my_(?:ok|okay|go-ahead|sign.?off|say) (?:needs?|requires?)_my_(?:approval|permission|ok|sign.?off)
  (?:until|unless)_(?:i|i'?ve|asked|told|explicitly|further_notice) i_(?:didnt|did_not|havent)_ask(?:ed)?_for on_my_behalf`);
const APPROVAL_REQUEST =
  /^(?:ask(?= me| before| first| (?:for )?permission before)|(?:double.)?check (?:in )?with me|confirm with me|(?:get|wait for) my \w+|wait for me|warn me)\b.*\b(?:before|first)\b|^(?:tell me|let me know|confirm|show me the \w+) before (?:\w+ing|you \w+ any\w*)\b|^(?:get|ask for) my (?:approval|permission|ok) for (?:any|every|all) |^only \w+ (?:when|if|after) i (?:ask|say|tell)/;
const REVIEW_REQUEST = /^i(?: always)?(?: want| need|'?d like) to (?:see|review|approve|check) .+ before you /;
const RECURRING_CONDITION =
  lexicon.matchWords(`(?:whenever|(?:every|each|any)_?time)_(?:you|i_(?:ask|say|paste|send|give)|\\w+ing) (?:every|each)_time$
  (?:before|after|in|with|at)_(?:each|every|any)_(?:\\w+_){0,2}(?:commit|push|merge|pr|change|edit|fix|step|phase|task|reply|answer|test_run)(?!_of|_in|_to)
  in_(?:all_|any_of_)?your_(?:answers|replies|responses|messages|summaries)
  ^(?:commit|push|keep|update)_(?:\\S+_){0,5}as_you_(?:go|work)
  (?:when|if)_(?:in_doubt|unsure|(?:something|anything)(?:'s|_is)_unclear|you(?:'?re|_are)_(?:ever_)?(?:not_sure|unsure)) (?:when|if)_you_(?:add|change|create|write|edit|touch|modify|find|make)_(?:an?|any|anything|new)
  (?:every|any|all)_(?:new|future)_(?:code|files?|functions?|endpoints?|components?|tests?|migrations?)
  (?:everything|anything)_you_(?:add|write|change|create)`);
/**
 * A leading condition on one kind of the agent's work. "When you edit the file" and "before you write code" are one step,
 * and "when deleting a task" can describe the product.
 */
const GENERIC_OCCASION = new RegExp(
  `^(?:when|(?:after|before)(?= you \\w+ an? )) you ${lexicon.WORK_VERBS} (?!(?:the|this|that|these|those|it|them|my|our|your|up|to|on|with)\\b)(?<object>.+)`,
);
/** The failure of any check. A command after it can specify a pipeline, so only a ban is a rule. */
const CHECK_FAILURE = /^(?:if|when) (?:an?|any) (?:test|check|build|hook) (?:fails|breaks) /;
const GENERAL_SCOPE = lexicon.matchWords(
  "anywhere$ everywhere$ ever for_everything in_this_(?:repo|repository|project|codebase)",
);
/** An object that stands for all the work. A ban on changing it asks for analysis only, and ends at the next request. */
const WHOLE_WORK =
  /^(?:(?:any|the|my) )?(?:source )?(?:anything|everything|source|code|codebase|files?|changes?|edits?|coding|implementation|things?)?(?: else| changes| edits)?(?: please| though)?$/;
const ANALYSIS_REQUEST =
  /^(?:just|only) (?:tell|show|explain|list|answer|give|describe|report|look|check|plan|review|read)\b/;
const EDIT_VERB = lexicon.matchFirstWords(
  "touch modify edit change alter write make do start implement fix update add create run",
);

/** Returns true if a ban with no persistence marker only delimits the step that its message requests. */
export function isTemporaryProhibition(
  { form, content }: Directive,
  candidate: Candidate,
  next: Candidate | undefined,
): boolean {
  const isRelease = form === "prohibition" && lexicon.RELEASE_VERB.test(content);
  const object = form === "prohibition" ? getObject(content) : content;
  if (next && ANALYSIS_REQUEST.test(joinWords(next.terms))) return true;
  // A ban on one thing with an alternative corrects one step: "don't delete the file, rename it".
  const isContinued = next?.sentence === candidate.sentence;
  const hasAlternative =
    isContinued && /^(?:task|conduct|verb)$/.test(next.structure.head) && next.terms[0]?.word !== "and";
  const hasInlineAlternative = candidate.terms.some(
    ({ word }, index, terms) =>
      word === "," && index > candidate.structure.mainClauseIndex && hasTag(terms[skipFillers(terms, index)], "verb"),
  );
  const isCorrection = (hasAlternative || hasInlineAlternative) && /^(?:the|an?|me$)\b/.test(object);
  if (form === "prohibition" && isCorrection && !lexicon.MODIFICATION_VERB.test(content)) return true;
  if (
    form === "prohibition" &&
    isContinued &&
    !content.includes(" ") &&
    !containsTag(next.terms, "not", "never", "always")
  )
    return true;
  if (/\b(?:here|there|now|today|first)$/.test(content) && !containsTag(candidate.terms, "we")) return true;
  if (!WHOLE_WORK.test(object)) return false;
  // "Commit, but don't push" describes one step.
  if (isRelease)
    return getEarlierClauses(candidate).some(({ structure }) => /^(?:task|conduct|verb)$/.test(structure.head));
  return form !== "prohibition" || EDIT_VERB.test(content);
}

/** Returns true for a convention in the present tense, such as "from now on all dates are in UTC". */
export function isDeclaredConvention({ terms }: Candidate, words: string): boolean {
  return (
    /^(?:from now on|going forward) (?:all|every|\w+s (?:is|are)) /.test(words) &&
    !containsTag(terms, "will", "past") &&
    !lexicon.PRODUCT_NOUN.test(words)
  );
}

/** Returns true for a recurring request to review, such as "I want to see the plan before you start, every time". */
export function isStandingReviewRequest(words: string): boolean {
  return REVIEW_REQUEST.test(words) && (/^i always /.test(words) || RECURRING_CONDITION.test(words));
}

/** Returns true for a trailing adverb, as in "apply the changes yourself, always". */
function endsWithAlways({ terms }: Candidate): boolean {
  const index = terms.findLastIndex((term) => !hasTag(term, "punctuation"));
  return /^(?:always|ever)$/.test(terms[index]?.word ?? "") && /^[,-]$/.test(terms[index - 1]?.word ?? "");
}

function requiresApproval({ form, content }: Directive, words: string): boolean {
  if (form === "command") return APPROVAL_REQUEST.test(content);
  if (!APPROVAL_REQUIREMENT.test(words)) return false;
  // "No errors until I click save" and "the PR needs my approval" are reports.
  if (form === "absence") return namesWorkObject(content) || /\bwithout\b/.test(content);
  return (form !== "obligation" && form !== "phrase") || /^(?!the ).* my /.test(content);
}

/** Returns true if `candidate` starts with an occasion that recurs, such as "when you open a PR". */
function hasGenericOccasion({ terms, structure }: Candidate): boolean {
  const condition = joinWords(terms.slice(skipFillers(terms), structure.mainClauseIndex));
  const object = GENERIC_OCCASION.exec(condition)?.groups?.object;
  return object !== undefined && (namesWorkObject(object) || lexicon.WORK_PRODUCT.test(object));
}

/** Returns true if a phrase such as "for now" limits the clause `words` to the present step. */
export function isOneTimeRequest(words: string): boolean {
  return lexicon.ONE_TIME_MARKER.test(words) && !APPROVAL_REQUIREMENT.test(words);
}

/** Returns the reason to accept `directive` because of an explicit marker, or undefined if it has none. */
export function findPersistenceReason(
  directive: Directive,
  candidate: Candidate,
  words: string,
): ClauseReason | undefined {
  const { form, content, isAbsolute } = directive;
  const isAddressed = form !== "obligation" && form !== "phrase";
  const isBan = isAddressed && form !== "command";
  const startsTask =
    form === "command" && !/^(?:use|keep|ask|tell|be|answer|reply|respond|stay|stick|skip|only) /.test(content);
  const hasMarker =
    lexicon.PERSISTENCE_MARKER.test(words) ||
    lexicon.DURATION_PHRASE.test(startsTask || !isAddressed ? words.slice(0, -content.length).trim() : words);
  if (hasMarker && (isAddressed || content.replace(lexicon.PERSISTENCE_MARKER, "").trim().includes(" ")))
    return "persistent";
  if (isAddressed && (isAbsolute || endsWithAlways(candidate))) return "absolute";
  if (requiresApproval(directive, words)) return "approval";
  if (
    isBan &&
    /\buntil\b/.test(words) &&
    (form === "protection" || (form === "prohibition" ? isAgentConduct(content) : namesWorkObject(content)))
  )
    return "persistent";
  if (
    (form === "command" || form === "prohibition") &&
    (RECURRING_CONDITION.test(words) || hasGenericOccasion(candidate))
  )
    return "recurring";
  if (form === "prohibition" && CHECK_FAILURE.test(words) && namesWorkObject(content)) return "recurring";
  if (form === "command" && /^run .* before (?:committing|pushing|merging|you \w+ anything)/.test(content))
    return "recurring";
  if ((isBan || /^(?:use|prefer) /.test(content)) && GENERAL_SCOPE.test(words)) return "persistent";
  return undefined;
}
