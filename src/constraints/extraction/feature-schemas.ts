/**
 * Declares the features of the document classifier. The compiler checks the feature extractors against this
 * schema, and the trainer and a test check `weights.json` against it. Lexical features start with
 * "word", and feature crosses start with "with".
 */
import { ANY_WORD, type FeatureSchema, type FeatureWords } from "../text/feature-schema.ts";
import {
  ADVERBIAL_TYPES,
  CONSTRUCTIONS,
  LENGTH_BUCKETS,
  MODALITY_TAGS,
  MOODS,
  SENTENCE_TAGS,
  SYNTACTIC_TAGS,
  TITLE_TAGS,
} from "./feature-values.ts";
import { ENGLISH } from "./lexicon/english.ts";

/** A function word or a punctuation mark is its own syntactic class. */
const LITERAL_CLASSES = `${ENGLISH.functionWord} .. ... . , ; : ! ? ¿ ( ) | = > { } → % & + ❌ ✅ -`.split(" ");
const TAG_CLASSES: readonly string[] = [...SYNTACTIC_TAGS, "word", "unlisted"];
const SYNTACTIC_CLASSES = [...TAG_CLASSES, "start", "end", ...LITERAL_CLASSES];

/** The features of a sentence's context. Each one is also crossed with the mood of the sentence. */
const CONTEXT_TEMPLATES = [
  ["form", ["heading", "paragraph", "bullet", "step", "row", "later", "lead-in"]],
  ["heading", TITLE_TAGS],
  ["section", "rulesHeading"],
  ["lead-in-mood", MOODS],
  ["lead-in", TITLE_TAGS],
  ["siblings", ["most", "some", "few"]],
] as const;
export type ContextFeature = FeatureWords<{ dense: typeof CONTEXT_TEMPLATES; sparse: [] }>;

const LABEL_TYPES = ["name", "words"] as const;

export const DOCUMENT_SCHEMA = {
  dense: [
    [
      [
        "bias",
        "later-imperative",
        "later-directive",
        "prohibited-item",
        "required-item",
        "needs-lead-in",
        "directive-label",
        "enumeration",
      ],
    ],
    [["naming-style", "placement", "code-value"]],
    ["mood", MOODS],
    ["construction", [...CONSTRUCTIONS, "none"]],
    ["head", TAG_CLASSES],
    ["adverbial", ADVERBIAL_TYPES],
    ["label", LABEL_TYPES],
    ["label", SENTENCE_TAGS],
    ["tag", SENTENCE_TAGS],
    ...CONTEXT_TEMPLATES,
  ],
  sparse: [
    ["word", ["any", "first", "heading", "label", "modal-verb"], ANY_WORD],
    ["with", MOODS, "tag", SENTENCE_TAGS],
    ["with", SYNTACTIC_CLASSES, "then", SYNTACTIC_CLASSES],
    ["with", MODALITY_TAGS, ["before", "after"], SYNTACTIC_CLASSES],
    ["with", MOODS, "last", SYNTACTIC_CLASSES],
    ["with", MOODS, "size", LENGTH_BUCKETS],
    ["with", MOODS, "adverbial", ADVERBIAL_TYPES],
    ["with", MOODS, "label", LABEL_TYPES],
    ["with", MOODS, "after", MOODS],
    ...CONTEXT_TEMPLATES.map(([group, values]) => ["with", MOODS, group, values] as const),
    ["head", LITERAL_CLASSES],
  ],
} as const satisfies FeatureSchema;

/** Receives one feature of a sentence, as the words of its name. */
export type DocumentFeatureSink = (...words: FeatureWords<typeof DOCUMENT_SCHEMA>) => void;
