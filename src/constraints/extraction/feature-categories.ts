import type { LexicalTag } from "./vocabulary.ts";

const HEADING = "its heading";
const LEAD_IN = "what introduces its list";
const CONTEXT = "the text around it";
const PERSISTENCE = "words that make it last";
const FORM = "its form";
const WORDING = "its wording";

const CATEGORY_BY_GROUP: Record<string, string> = {
  heading: HEADING,
  section: HEADING,
  "lead-in": LEAD_IN,
  "lead-in-mood": LEAD_IN,
  "prohibited-item": LEAD_IN,
  "required-item": LEAD_IN,
  "needs-lead-in": LEAD_IN,
  siblings: CONTEXT,
  form: CONTEXT,
  adverbial: PERSISTENCE,
  size: "its length",
};

const TAGS_BY_CATEGORY: [category: string, tags: LexicalTag[]][] = [
  [PERSISTENCE, ["persistent", "each", "ever", "always", "never", "approval", "future", "emphasis"]],
  ["words about one occasion", ["oneTime"]],
  ["its subject", ["product", "behavior", "process", "practice", "communication"]],
  ["words that describe or report", ["past", "will", "be", "symptom", "describes", "hedge", "log"]],
];

/**
 * Returns the category under which an explanation shows the feature `name`. It depends on the position of each word in
 * `name`, because a lexical feature ends in an arbitrary word of the text.
 */
export function getFeatureCategory(name: string): string {
  const words = name.split(" ");
  if (words[0] === "word") return words[1] === "heading" ? HEADING : WORDING;
  const [group = "", value] = words[0] === "with" ? words.slice(2) : words;
  if (group === "tag") return TAGS_BY_CATEGORY.find(([, tags]) => tags.some((tag) => tag === value))?.[0] ?? WORDING;
  return CATEGORY_BY_GROUP[group] ?? FORM;
}
