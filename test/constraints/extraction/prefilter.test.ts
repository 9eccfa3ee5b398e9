import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findRules } from "../../../src/constraints/extract.ts";
import { canDeclareRule } from "../../../src/constraints/extraction/prefilter.ts";
import { getVocabulary } from "../../../src/constraints/extraction/vocabulary.ts";
import { loadMessages } from "../../../training/extraction/datasets.ts";

const containsRule = (text: string) => findRules(text, { kind: "message", rules: "all" }).length > 0;

test.each(["Why is the build red?", "Fix the login page.", "Thanks, that helps."])(
  "the prefilter rejects %j",
  (text) => {
    expect(canDeclareRule(text)).toBe(false);
  },
);

test.each(["NEVER push", "don't", "From\nnow  on", "nevr push", "off-limits", "不要提交", "```constraints"])(
  "the prefilter accepts %j",
  (text) => {
    expect(canDeclareRule(text)).toBe(true);
  },
);

test("the prefilter rejects no training message or sentence that declares a rule", () => {
  const texts = loadMessages("train").flatMap(({ text }) => [text, ...text.split(/(?<=[.,!?\n])\s/)]);
  const rejectedTexts = texts.filter((text) => !canDeclareRule(text));
  expect(rejectedTexts.length).toBeGreaterThan(10);
  expect(rejectedTexts.filter(containsRule)).toEqual([]);
});

test("no combination of words that the prefilter rejects declares a rule", () => {
  const entries = [...getVocabulary().entries].filter(([word]) => !canDeclareRule(word));
  const verbs = entries.flatMap(([word, { tags }]) => (tags.includes("verb") ? word : []));
  const nonVerbs = entries.flatMap(([word, { tags }]) => (tags.includes("verb") ? [] : word));
  const verbArbitrary = fc.constantFrom(...verbs);
  const wordArbitrary = fc.oneof(
    fc.constantFrom(...nonVerbs),
    fc.constantFrom("widgets", "src/db/", "12", "your", "new", ",", ".", ":", "\n- "),
    fc.tuple(verbArbitrary, fc.constantFrom("", "s", "ed", "ing")).map((parts) => parts.join("")),
  );
  const textArbitrary = fc
    .tuple(fc.oneof(verbArbitrary, wordArbitrary), fc.array(wordArbitrary, { maxLength: 6 }))
    .map((parts) => parts.flat().join(" "));
  fc.assert(
    fc.property(textArbitrary, (text) => canDeclareRule(text) || !containsRule(text)),
    { seed: 1, numRuns: 5000 },
  );
});
