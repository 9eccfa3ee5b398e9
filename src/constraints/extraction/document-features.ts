import type { Candidate } from "./candidates.ts";
import { getSyntacticClass, isImperative } from "./clause-structure.ts";
import { classifyConstruction } from "./constructions.ts";
import type { ContextFeature, DocumentFeatureSink } from "./feature-schemas.ts";
import { MODALITY_TAGS, type Mood, SENTENCE_TAGS, type SentenceTag, TITLE_TAGS } from "./feature-values.ts";
import { findProhibitionTitle, findRequiredLeadIn } from "./lead-ins.ts";
import { getMainClauseTerms, isContactClauseSubject } from "./main-clause.ts";
import { containsTag, findVerbLemma, getLengthBucket, hasTag, type Term } from "./terms.ts";
import type { LexicalTag } from "./vocabulary.ts";

/** The number of main clause terms whose tags are features. Later terms are mostly details and reasons. */
const MAX_TAGGED_TERM_COUNT = 16;

function createTagPredicate<T extends LexicalTag>(tags: readonly T[]): (tag: LexicalTag) => tag is T {
  const tagSet = new Set<LexicalTag>(tags);
  return (tag): tag is T => tagSet.has(tag);
}

const OBLIGATION_TAGS = ["must", "mustnot", "should", "shouldnot", "cannot", "forbidden", "required"] as const;

const isSentenceTag = createTagPredicate(SENTENCE_TAGS);
const isModalityTag = createTagPredicate(MODALITY_TAGS);
const isTitleTag = createTagPredicate(TITLE_TAGS);

function collectSentenceTags(terms: readonly Term[], startIndex: number, endIndex: number): SentenceTag[] {
  const tags: SentenceTag[] = [];
  for (let index = startIndex; index < endIndex && index < terms.length; index++) {
    for (const tag of (terms[index] as Term).tags) if (isSentenceTag(tag) && !tags.includes(tag)) tags.push(tag);
  }
  return tags;
}

/** Returns the mood of the sentence. The classes are coarse, so that context weights generalize across phrasings. */
function classifyMood(candidate: Candidate): Mood {
  const { structure, terms } = candidate;
  if (terms.at(-1)?.word === "?" || structure.head === "wh") return "question";
  if (structure.head === "task" || structure.head === "conduct") return structure.head;
  if (structure.head === "verb" || structure.head === "unlisted") return "verb";
  if (
    isImperative(structure) ||
    (structure.head === "approval" && terms[structure.mainClauseIndex]?.word.startsWith("ask"))
  )
    return "directive";
  if (
    containsTag(terms, ...OBLIGATION_TAGS) &&
    containsTag([...structure.label, ...getMainClauseTerms(candidate)], ...OBLIGATION_TAGS)
  )
    return "modal";
  if (containsTag(terms, "be", "past", "will", "describes", "may", "location") || structure.head === "thirdPersonVerb")
    return "statement";
  if (containsTag(terms, "i", "we", "you", "it")) return "personal";
  return hasThirdPersonPredicate(terms, structure.mainClauseIndex) ? "statement" : "fragment";
}

/** Returns true if a short subject precedes a third-person verb and its object, as in "The worker sends a digest". */
function hasThirdPersonPredicate(terms: readonly Term[], startIndex: number): boolean {
  for (let index = startIndex + 1; index < Math.min(startIndex + 5, terms.length - 1); index++) {
    const term = terms[index] as Term;
    if (hasTag(term, "punctuation", "functionWord")) return false;
    // A plural noun looks the same, but a preposition, a limit or punctuation usually follows it.
    if (hasTag(term, "thirdPersonVerb"))
      return (
        !hasTag(terms[index + 1], "punctuation", "only", "limit", "instead", "belongs", "verb") &&
        !isPreposition(terms[index + 1])
      );
  }
  return false;
}

function isPreposition(term: Term | undefined): boolean {
  return hasTag(term, "functionWord") && !hasTag(term, "the");
}

/** Records the terms adjacent to each modal word such as "never" or "must", which indicate its subject and its verb. */
function recordModalityFeatures({ terms, structure }: Candidate, recordFeature: DocumentFeatureSink): void {
  let count = 0;
  for (let index = 0; index < terms.length && count < 4; index++) {
    const term = terms[index] as Term;
    const [previous, next] = [terms[index - 1]?.word, terms[index + 1]];
    const startsLaterClause =
      index > structure.mainClauseIndex && (previous === ";" || previous === "-" || previous === "so");
    const hasObject = hasTag(next, "the", "it", "every");
    const followsColon = index > structure.mainClauseIndex && previous === ":";
    if (
      startsLaterClause
        ? hasTag(term, "conduct", "task") || (hasObject && hasTag(term, "verb"))
        : followsColon && hasObject && hasTag(term, "verb")
    )
      recordFeature("later-imperative");
    else if (previous === "," && index > structure.mainClauseIndex && /^(?:use|keep|follow)$/.test(term.word))
      recordFeature("later-imperative");
    else if (previous === "just" && terms[index - 2]?.word === "," && hasTag(term, "verb"))
      recordFeature("later-imperative");
    const modalityTag = term.tags.find(isModalityTag);
    if (!modalityTag) continue;
    count++;
    const followsClauseBoundary =
      startsLaterClause || (index > structure.mainClauseIndex && (previous === "," || previous === ":"));
    const obligesAgent =
      index > structure.mainClauseIndex + 1 &&
      previous === "you" &&
      hasTag(term, "must", "mustnot") &&
      !isContactClauseSubject(terms, index - 1);
    if (
      obligesAgent ||
      (followsClauseBoundary &&
        (hasTag(next, "verb", "functionWord") || /^(?:through|via|directly|inside|outside)$/.test(next?.word ?? "")))
    )
      recordFeature("later-directive");
    recordFeature(
      "with",
      modalityTag,
      "after",
      index > structure.mainClauseIndex ? getSyntacticClass(terms[index - 1]) : "start",
    );
    recordFeature("with", modalityTag, "before", getSyntacticClass(next));
    const verb = terms
      .slice(index + 1, index + 4)
      .find((other) => hasTag(other, "verb", "gerund", "pastVerb") && other.word !== "be");
    if (verb) recordFeature("word", "modal-verb", findVerbLemma(verb.word) ?? verb.word);
  }
}

const NAMING_STYLE_PATTERN = /\b(?:camel|pascal|snake|kebab)[ _-]?case\b|_SNAKE_CASE/i;

/** Records the kind of value in an entry such as "Hooks → `src/hooks`", which has no verb that shows its purpose. */
function recordValueFeatures({ block, terms, structure }: Candidate, recordFeature: DocumentFeatureSink): void {
  const { label, mainClauseIndex } = structure;
  if (NAMING_STYLE_PATTERN.test(block.text.slice(terms[0]?.start, terms.at(-1)?.end))) recordFeature("naming-style");
  if (label.length === 0 || !hasTag(terms[mainClauseIndex], "code", "path")) return;
  const isPlacement = terms[mainClauseIndex - 1]?.word === "→" && !containsTag(label, "code", "path");
  recordFeature(isPlacement ? "placement" : "code-value");
}

interface TitleFeatures {
  tags: (typeof TITLE_TAGS)[number][];
  mood: Mood;
}

const titleFeatureCache = new WeakMap<Candidate, TitleFeatures>();

/** Returns the features that `title` contributes to the sentences that follow it. */
export function getTitleFeatures(title: Candidate): TitleFeatures {
  let features = titleFeatureCache.get(title);
  if (!features) {
    const tags = new Set(title.terms.flatMap((term) => term.tags).filter(isTitleTag));
    features = { tags: [...tags], mood: classifyMood(title) };
    titleFeatureCache.set(title, features);
  }
  return features;
}

function recordContextFeatures(candidate: Candidate, mood: Mood, recordFeature: DocumentFeatureSink): void {
  const { block, heading, leadIn, previous, siblings } = candidate;
  const recordWithMoodCross = (...feature: ContextFeature): void => {
    recordFeature(...feature);
    recordFeature("with", mood, ...feature);
  };
  // A non-initial sentence gets its own form. Otherwise the heading features would classify a rationale as a rule.
  recordWithMoodCross("form", previous ? "later" : block.form);
  if (previous) recordFeature("with", mood, "after", classifyMood(previous));
  // A short fragment after a rule, such as "Parents too.", is a remark on that rule.
  const isRemark = mood === "fragment" && candidate.terms.length <= 5 && candidate.structure.head !== "belongs";
  if (previous && (mood === "statement" || mood === "personal" || isRemark)) return;
  if (block.isLeadIn) recordWithMoodCross("form", "lead-in");
  if (heading) {
    for (const tag of getTitleFeatures(heading).tags) recordWithMoodCross("heading", tag);
    for (const { word } of heading.terms) recordFeature("word", "heading", word);
    if (heading.heading && getTitleFeatures(heading.heading).tags.includes("rulesHeading"))
      recordWithMoodCross("section", "rulesHeading");
  }
  if (leadIn) {
    recordWithMoodCross("lead-in-mood", getTitleFeatures(leadIn).mood);
    for (const tag of getTitleFeatures(leadIn).tags) recordWithMoodCross("lead-in", tag);
  }
  if (findProhibitionTitle(candidate)) recordFeature("prohibited-item");
  else {
    const requiredLeadIn = findRequiredLeadIn(candidate);
    if (requiredLeadIn) recordFeature("needs-lead-in");
    // Each item under "Must have" or "Always:" is required, even if it is only a noun phrase.
    if (requiredLeadIn && containsTag(requiredLeadIn.terms, "must", "always")) recordFeature("required-item");
  }
  if (siblings.count > 1) {
    const directiveRatio = (siblings.directiveCount - Number(candidate.isDirective)) / (siblings.count - 1);
    recordWithMoodCross("siblings", directiveRatio > 0.6 ? "most" : directiveRatio > 0.25 ? "some" : "few");
  }
}

export function recordSentenceFeatures(candidate: Candidate, recordFeature: DocumentFeatureSink): void {
  const { terms, structure } = candidate;
  const { head, mainClauseIndex, adverbial, label } = structure;
  const mood = classifyMood(candidate);
  const second = getSyntacticClass(terms[mainClauseIndex + 1]);
  const last = terms.at(-1);
  recordFeature("bias");
  recordFeature("mood", mood);
  recordFeature("construction", classifyConstruction(candidate) ?? "none");
  recordFeature("head", head);
  recordFeature("with", head, "then", second);
  recordFeature("word", "first", terms[mainClauseIndex]?.word ?? "");
  recordFeature("with", mood, "size", getLengthBucket(terms, mainClauseIndex));
  recordFeature("with", mood, "last", getSyntacticClass(last?.word === "." ? terms.at(-2) : last));
  if (adverbial) {
    recordFeature("adverbial", adverbial);
    recordFeature("with", mood, "adverbial", adverbial);
  }
  if (label.length > 0) {
    const labelType = containsTag(label, "code", "path") ? "name" : "words";
    // In "Include the ticket id in each title: `AB-1 …`", the label is the directive and the rest is its example.
    if (hasTag(label[0], "only", "no") || (label.length > 2 && hasTag(label[0], "conduct")))
      recordFeature("directive-label");
    else recordFeature("label", labelType);
    recordFeature("with", mood, "label", labelType);
    for (const tag of collectSentenceTags(label, 0, label.length)) recordFeature("label", tag);
    for (const { word } of label) recordFeature("word", "label", word);
  }
  for (const tag of collectSentenceTags(terms, label.length, mainClauseIndex + MAX_TAGGED_TERM_COUNT)) {
    recordFeature("tag", tag);
    recordFeature("with", mood, "tag", tag);
  }
  for (const term of terms.slice(mainClauseIndex + 1, mainClauseIndex + 8))
    if (!hasTag(term, "the", "functionWord", "punctuation")) recordFeature("word", "any", term.word);
  if (!isImperative(structure) && terms.filter(({ word }) => word === ",").length > terms.length / 4)
    recordFeature("enumeration");
  recordValueFeatures(candidate, recordFeature);
  recordModalityFeatures(candidate, recordFeature);
  recordContextFeatures(candidate, mood, recordFeature);
}
