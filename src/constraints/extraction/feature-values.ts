/** The closed sets of values that occur in feature names. */
import { ENGLISH } from "./lexicon/english.ts";
import { type LexicalTag, SHAPE_TAGS } from "./vocabulary.ts";

export const DIRECTIVE_TAGS = [
  "not",
  "never",
  "always",
  "avoid",
  "nomore",
  "ensure",
  "stop",
  "prefer",
  "wantyou",
] as const;
export const MODAL_VERB_TAGS = ["must", "mustnot", "should", "shouldnot", "cannot", "may", "needs"] as const;

/** The tags that can be the syntactic class of a term, in order of precedence. */
export const SYNTACTIC_TAGS = [
  "idiom",
  "not",
  "mustnot",
  "shouldnot",
  "cannot",
  "never",
  "always",
  "nomore",
  "must",
  "should",
  "prefer",
  "avoid",
  "stop",
  "ensure",
  "wantyou",
  "unwanted",
  "want",
  "persistent",
  "each",
  "projectScope",
  "request",
  "wh",
  "only",
  "no",
  "negation",
  "approval",
  "until",
  "when",
  "softener",
  "hedge",
  "i",
  "we",
  "you",
  "it",
  "the",
  "every",
  "may",
  "will",
  "be",
  "past",
  "aux",
  "belongs",
  "forbidden",
  "limit",
  "instead",
  "conduct",
  "task",
  "verb",
  "needs",
  "describes",
  "thirdPersonVerb",
  "pastVerb",
  "gerund",
  "adverb",
  "oneTime",
  "agent",
  "code",
  "path",
  "quote",
  "number",
] as const satisfies LexicalTag[];

/** The tags that express an obligation, a prohibition or a preference. */
export const MODALITY_TAGS = [
  ...DIRECTIVE_TAGS,
  ...MODAL_VERB_TAGS,
  "forbidden",
  "required",
  "no",
  "only",
  "unwanted",
  "want",
] as const;

/** The tags that are features when they occur in a heading or a lead-in. */
export const TITLE_TAGS = [
  ...MODALITY_TAGS,
  ...([
    "rulesHeading",
    "prohibitionHeading",
    "referenceHeading",
    "practice",
    "process",
    "emphasis",
    "when",
    "crossReference",
    "describes",
  ] as const),
] as const;

const NON_FEATURE_TAGS = [
  "punctuation",
  "functionWord",
  "filler",
  "pasted",
  "aux",
  "referenceHeading",
  "verb",
  "the",
  "nonEnglish",
] as const;
export type SentenceTag = Exclude<LexicalTag, (typeof NON_FEATURE_TAGS)[number]>;

/** The tags that are features when they occur in a sentence of a document. */
export const SENTENCE_TAGS = [...Object.keys(ENGLISH), ...SHAPE_TAGS].filter(
  (tag): tag is SentenceTag => !isListedValue(tag, NON_FEATURE_TAGS),
);

/** The tags that determine the construction of a non-English sentence, in order of precedence. */
export const NON_ENGLISH_MODALITY_TAGS = [
  "forbidden",
  "mustnot",
  "not",
  "never",
  "nomore",
  "avoid",
  "stop",
  "must",
  "always",
  "no",
  "only",
  "prefer",
  "ensure",
  "alone",
] as const;

/** The grammatical patterns that express a directive. */
export const CONSTRUCTIONS = [
  ...([
    "always",
    "ask-first",
    "avoid",
    "prohibition",
    "cannot",
    "choice",
    "ensure",
    "essential",
    "forbidden",
    "fragment",
    "habit",
    "do-not-modify",
    "keep",
    "must",
    "needs",
    "never",
    "no",
    "nomore",
    "only",
    "imperative",
    "prefer",
    "should",
    "stays",
    "stop",
    "communication",
    "unwanted",
    "use",
    "want",
    "wantyou",
    "non-english-negated",
  ] as const),
  ...addPrefix("you-", ["should", "must", "may-not", "habit"]),
  ...addPrefix("we-", ["should", "must", "may-not", "habit"]),
  ...addPrefix(
    "non-english-",
    NON_ENGLISH_MODALITY_TAGS.filter((tag) => tag !== "stop"),
  ),
] as const;
export type Construction = (typeof CONSTRUCTIONS)[number];

export const MOODS = [
  "question",
  "task",
  "conduct",
  "verb",
  "directive",
  "modal",
  "statement",
  "personal",
  "fragment",
] as const;
export type Mood = (typeof MOODS)[number];

/** The types of adverbial phrase that can precede a main clause. */
export const ADVERBIAL_TYPES = [
  "to",
  "for",
  "when",
  "each",
  "until",
  "persistent",
  "projectScope",
  "softener",
] as const;
export type AdverbialType = (typeof ADVERBIAL_TYPES)[number];

export const LENGTH_BUCKETS = ["1", "2", "4", "8", "16", "long"] as const;
export type LengthBucket = (typeof LENGTH_BUCKETS)[number];
function addPrefix<const Prefix extends string, const Value extends string>(
  prefix: Prefix,
  values: readonly Value[],
): `${Prefix}${Value}`[] {
  return values.map((value) => `${prefix}${value}` as const);
}

function isListedValue<Value extends string>(value: string, values: readonly Value[]): value is Value {
  return values.includes(value as Value);
}
