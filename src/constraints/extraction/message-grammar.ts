import { isConductDirective } from "./agent-conduct.ts";
import type { Candidate } from "./candidates.ts";
import type { ClauseReason } from "./clause-reasons.ts";
import { type Directive, joinWords, parseDirective } from "./directives.ts";
import * as lexicon from "./lexicon/conduct.ts";
import { findExclusion, isEmphasized, isRuleListItem } from "./message-context.ts";
import { classifyNonEnglishClause, isNonEnglish } from "./non-english-grammar.ts";
import {
  findPersistenceReason,
  isDeclaredConvention,
  isOneTimeRequest,
  isStandingReviewRequest,
  isTemporaryProhibition,
} from "./persistence.ts";
import { describesProduct } from "./specification.ts";
import { containsTag } from "./terms.ts";

/** Returns true if the verb of `directive` is "do that", or lacks an object that it needs, as in "never read". */
function isFragment(
  { form, content, isAbsolute }: Directive,
  { previous, structure, terms, sentence }: Candidate,
): boolean {
  if (form !== "prohibition" && form !== "command") return false;
  if (
    content.startsWith("do ") &&
    /^do (?:it|that|this|so)(?: again| anymore)?$/.test(content.replace(lexicon.PERSISTENCE_MARKER, ""))
  )
    return true;
  if (/\b(?:option|approach) (?:<number>|[a-d])$/.test(content)) return true;
  // "The other one" has a referent that only the surrounding conversation identifies.
  if (/^\S+ the (?:\S+ )?(?:ones?|others?|former|latter)(?: (?:i|you|we|that|which)\b|$)/.test(content)) return true;
  const [verb = "", ...object] = content.split(" ");
  const endsAtComma = terms[terms.findIndex(({ word }) => word === verb) + 1]?.word === "," && !object.includes("or");
  if ((object.length > 0 && !endsAtComma) || structure.adverbial) return false;
  if (
    isAbsolute &&
    terms.length === sentence.length &&
    !lexicon.GENERAL_VERB.test(content) &&
    !lexicon.MODIFICATION_VERB.test(content)
  )
    return false;
  const isIntransitive = lexicon.RELEASE_VERB.test(content) || lexicon.CONDUCT_VERB.test(content) || verb === "ask";
  return !isIntransitive && !containsTag(previous?.terms ?? [], "path", "code");
}

/**
 * Returns why the chat clause `candidate` is or is not a rule. A rule is a directive to the agent that has an explicit
 * persistence marker, or that bans or selects something in the agent's own conduct. `next` is the following clause.
 */
export function classifyClause(candidate: Candidate, next: Candidate | undefined): ClauseReason {
  const exclusion = findExclusion(candidate);
  if (exclusion) return exclusion;
  const words = joinWords(candidate.terms);
  if (isOneTimeRequest(words)) return "hold";
  if (isRuleListItem(candidate)) return "listed";
  if (isNonEnglish(candidate, words)) return classifyNonEnglishClause(candidate);
  if (isStandingReviewRequest(words)) return "approval";
  const directive = parseDirective(candidate, words);
  if (!directive) return isDeclaredConvention(candidate, words) ? "persistent" : "statement";
  const { form, content } = directive;
  if (isFragment(directive, candidate)) return "fragment";

  const persistenceReason = findPersistenceReason(directive, candidate, words);
  if (persistenceReason === "approval") return persistenceReason;
  if (describesProduct(directive, candidate) && !(form === "protection" && persistenceReason)) return "specification";
  if (persistenceReason) return persistenceReason;
  const isBan = form !== "command" && form !== "obligation" && form !== "phrase";
  if (isBan && isTemporaryProhibition(directive, candidate, next)) return "hold";
  if (isConductDirective(directive)) return isBan ? "ban" : "preference";
  if (
    isEmphasized(candidate) &&
    (isBan ||
      /^(?:use|keep|only|stick) | only$/.test(content) ||
      (form === "obligation" && /\b(?:must|always|never)\b/.test(content)))
  )
    return "emphasized";
  if (form === "obligation") return "obligation";
  return form === "phrase" ? "statement" : "unmarked";
}
