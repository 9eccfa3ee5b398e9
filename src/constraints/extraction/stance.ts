import { containsTag, hasTag, type Term, tokenizeTerms } from "./terms.ts";
import { extractTopics } from "./topics.ts";
import type { LexicalTag } from "./vocabulary.ts";

/** The topics that a rule or a clause requires and prohibits. */
export interface Stance {
  requiredTopics: Set<string>;
  prohibitedTopics: Set<string>;
  topics: Set<string>;
  /** The topics that precede "before" or "when", which describe the action without its condition. */
  actionTopics: Set<string>;
  /** The topics that follow a preposition such as "to" or "into", which describe the target location of the action. */
  locationTopics: Set<string>;
  /** The topics of the "until" condition, if there is one. */
  untilTopics?: Set<string>;
  /** True if the action is allowed after the operator approves it. */
  requiresApproval: boolean;
  paths: string[];
  quantities: { value: string; unit: string }[];
}

const NEGATION_TAGS: LexicalTag[] = [
  "not",
  "never",
  "no",
  "nomore",
  "negation",
  "mustnot",
  "shouldnot",
  "cannot",
  "avoid",
  "stop",
  "unwanted",
];

function parseQuantities(terms: readonly Term[], text: string): Stance["quantities"] {
  return terms.flatMap((term, index) => {
    if (!hasTag(term, "number")) return [];
    const [, currencySymbol = "", value = "", suffix = ""] =
      /^(\$?)([\d.]+)(.*)/.exec(text.slice(term.start, term.end)) ?? [];
    const next = terms[index + 1];
    const word = next?.word === "%" ? "%" : ([...extractTopics(terms.slice(index + 1, index + 2), text)][0] ?? "");
    return { value, unit: currencySymbol || suffix.toLowerCase() || word };
  });
}

export function parseRequirements(terms: readonly Term[], text: string): Stance {
  const untilIndex = terms.findIndex(({ word }) => /^(?:until|hasta_que|bis|bis_ich|jusqu'|tant_que|直到)$/.test(word));
  const subordinateIndex = terms.findIndex(
    (term, index) =>
      index > 1 &&
      (hasTag(term, "until", "reason") || (hasTag(term, "approval") && /^(?:without|sin|ohne|sans)/.test(term.word))),
  );
  const commaIndex = terms.findIndex(({ word }) => word === ",");
  const postpositionIndex = terms.findIndex(({ word }) => word === "まで");
  let mainClause = subordinateIndex < 0 ? terms : terms.slice(0, subordinateIndex);
  let condition = untilIndex < 0 ? undefined : terms.slice(untilIndex + 1);
  if (untilIndex === 0 && commaIndex > 0)
    [condition, mainClause] = [terms.slice(1, commaIndex), terms.slice(commaIndex + 1)];
  if (postpositionIndex > 0)
    [condition, mainClause] = [terms.slice(0, postpositionIndex), terms.slice(postpositionIndex + 1)];
  if (!condition && containsTag(mainClause, "oneTime") && mainClause.some(({ word }) => /^(?:yet|for_now)$/.test(word)))
    condition = [];

  // A trailing negation, as in "X is forbidden" or in Japanese and German, applies to the whole clause.
  const trailingNegationIndex = mainClause.findIndex(
    (term) => hasTag(term, "nonEnglish") && hasTag(term, "not", "mustnot", "negation"),
  );
  const isFullyNegated =
    containsTag(mainClause, "forbidden", "alone") ||
    (trailingNegationIndex > 0 &&
      mainClause.slice(trailingNegationIndex + 1).every((term) => hasTag(term, "punctuation", "nonEnglish")));
  const negationIndex = mainClause.findIndex(
    (term) =>
      hasTag(term, ...NEGATION_TAGS) || term.word === "forget" || (hasTag(term, "instead") && term.word !== "instead"),
  );
  const affirmationIndex = mainClause.findIndex(
    (term, index) =>
      index > negationIndex + 1 &&
      /^[,;.]$/.test(mainClause[index - 1]?.word ?? "") &&
      hasTag(term, "conduct", "always"),
  );
  const negatedStart = isFullyNegated ? 0 : negationIndex < 0 ? mainClause.length : negationIndex;
  const negatedEnd = affirmationIndex < 0 || negationIndex < 0 ? mainClause.length : affirmationIndex;
  const locationIndex = mainClause.findIndex(
    ({ word }, index) => index > 0 && /^(?:to|into|a|auf|sur)$/.test(word) && !hasTag(mainClause[index + 1], "verb"),
  );
  const conditionIndex = mainClause.findIndex((term, index) => index > 1 && hasTag(term, "when", "each"));
  return {
    requiredTopics: extractTopics([...mainClause.slice(0, negatedStart), ...mainClause.slice(negatedEnd)], text),
    prohibitedTopics: extractTopics(mainClause.slice(negatedStart, negatedEnd), text),
    topics: extractTopics(mainClause, text),
    actionTopics: extractTopics(conditionIndex < 0 ? mainClause : mainClause.slice(0, conditionIndex), text),
    locationTopics: extractTopics(locationIndex < 0 ? [] : mainClause.slice(locationIndex), text),
    untilTopics: condition && extractTopics(condition, text),
    requiresApproval:
      containsTag(terms, "approval") ||
      terms.some(
        ({ word }, index) =>
          /^(?:ask|confirm)$/.test(word) && terms.slice(index, index + 4).some((term) => term.word === "before"),
      ),
    paths: mainClause
      .filter((term) => hasTag(term, "path", "code"))
      .map(({ start, end }) => text.slice(start, end).replaceAll("`", "")),
    quantities: parseQuantities(mainClause, text),
  };
}

const stanceCache = new WeakMap<{ readonly text: string }, Stance>();

export function getRuleRequirements(rule: { readonly text: string }): Stance {
  return stanceCache.getOrInsertComputed(rule, ({ text }) =>
    parseRequirements(tokenizeTerms(text.slice(0, 2000)), text),
  );
}
