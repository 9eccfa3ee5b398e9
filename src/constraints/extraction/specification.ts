// Decides whether a directive in a message specifies the product instead of the agent's conduct.
import { getObject, isAgentConduct, namesWorkObject } from "./agent-conduct.ts";
import type { Candidate } from "./candidates.ts";
import { skipFillers } from "./clauses.ts";
import { type Directive, joinWords } from "./directives.ts";
import * as lexicon from "./lexicon/conduct.ts";
import { hasThirdPersonSubject } from "./message-context.ts";
import { containsTag } from "./terms.ts";

/** A verb for what the agent does to the code while it builds a feature. */
const DEVELOPMENT_VERB = lexicon.matchFirstWords(
  "use follow prefer rename change remove delete break skip disable ask",
);
const BUILD_REQUEST =
  /^(?:(?:can|could) you )?(?:(?:add|create|build|implement) |(?:write|make) an? (?:\S+ )?(?:function|script|class|endpoint|service|job|tool) |(?:fix|update|change) the (?:\S+ )?(?:\w+[eo]r|job|endpoint|function|logic)\b)/;
/** A condition on a state of the running program, such as "when the queue is full" or "if a token has expired". */
const STATE_CONDITION =
  /(?:^| )(?:if|when) (?:the|an?) (?<subject>(?:\S+ ){1,2})(?:is|are|has|have) (?!unclear|ambiguous)/;
/** The maximum number of earlier clauses in which `followsBuildRequest` looks for the request. */
const MAX_REQUEST_DISTANCE = 3;

/** Returns true if `candidate` has a label, or closely follows a clause, that requests a feature. */
function followsBuildRequest(candidate: Candidate): boolean {
  if (BUILD_REQUEST.test(joinWords(candidate.structure.label))) return true;
  // These words start a new topic.
  if (candidate.terms.slice(0, 2).some(({ word }) => /^(?:also|btw|please|remember|oh_and)$/.test(word))) return false;
  let clause = candidate.previous;
  for (let distance = 0; clause && distance < MAX_REQUEST_DISTANCE; distance++, clause = clause.previous)
    if (BUILD_REQUEST.test(joinWords(clause.terms.slice(skipFillers(clause.terms))))) return true;
  return false;
}

/**
 * Returns true if a directive with "always" or "never" says what a program does at run time. The adverb is as common in
 * a specification as in a rule, so the evidence is the directive's verb, its occasion or the request before it.
 */
function describesRuntimeBehavior({ form, content }: Directive, candidate: Candidate): boolean {
  const { terms, structure } = candidate;
  if (form === "obligation") return lexicon.BEHAVIOR_VERB.test(content.replace(/^.*? (?:always|never) /, ""));
  if (form !== "command" && form !== "prohibition") return false;
  const words = joinWords(terms.slice(structure.label.length));
  if (/\b(?:i|me|my|you|your)\b/.test(words) || lexicon.PERSISTENCE_MARKER.test(words)) return false;
  const sourceText = candidate.block.text.slice(terms[0]?.start, terms.at(-1)?.end);
  if (lexicon.RUNTIME_EVENT.test(words) || lexicon.HTTP_STATUS.test(sourceText)) return true;
  if (namesWorkObject(content.replaceAll("<path>", "")) || containsTag(terms, "practice", "process")) return false;
  if (lexicon.RUNTIME_VERB.test(content) || lexicon.RUNTIME_SCHEDULE.test(words)) return true;
  if (isAgentConduct(content) || containsTag(terms, "communication", "approval")) return false;
  const subject = STATE_CONDITION.exec(words)?.groups?.subject;
  if (subject !== undefined && lexicon.RUNTIME_NOUN.test(subject)) return true;
  return !DEVELOPMENT_VERB.test(content) && followsBuildRequest(candidate);
}

/** Returns true if `directive` says what the product does, and does not refer to the agent's work or to the operator. */
export function describesProduct(directive: Directive, candidate: Candidate): boolean {
  const { form, content, isAbsolute } = directive;
  const { terms, structure, previous } = candidate;
  if (/\b(?:me|my|you|your)\b/.test(content) || lexicon.AGENT_OUTPUT.test(content)) return false;
  // Verbs such as "merge", "push" and "overwrite" also name operations on a program's data.
  if (lexicon.RUNTIME_NOUN.test(content) && !namesWorkObject(content) && lexicon.DATA_VERB.test(content)) return true;
  if (lexicon.RELEASE_VERB.test(content) || /^(?:touch|edit) /.test(content)) return false;
  const condition = joinWords(terms.slice(0, structure.mainClauseIndex));
  if (/^(?:when|if) (?:it|its|it's|that's|this is)\b/.test(condition) && !/ing\b/.test(condition)) return true;
  if (lexicon.PRODUCT_NOUN.test(condition) && !/\byou\b/.test(condition)) return true;
  if (isAbsolute && describesRuntimeBehavior(directive, candidate)) return true;
  if (isAbsolute && form !== "obligation") {
    // "Always show prices in euros" is a practice, whereas "always show the total" refers to one feature.
    const refersToFeature =
      lexicon.BEHAVIOR_VERB.test(content) &&
      (/\b(?:the|null|undefined)\b/.test(content) || (previous !== undefined && hasThirdPersonSubject(previous)));
    return (
      (refersToFeature ||
        lexicon.INTERFACE_NOUN.test(content) ||
        / (?:if|when) (?:it|its|it's|they)\b/.test(content)) &&
      !namesWorkObject(getObject(content).replace(/^the \w+$/, ""))
    );
  }
  // The content of the other forms starts with a noun phrase, such as "default exports".
  if ((form === "command" || form === "prohibition") && lexicon.BEHAVIOR_VERB.test(content))
    return !namesWorkObject(getObject(content));

  return lexicon.PRODUCT_NOUN.test(content) && !namesWorkObject(content);
}
