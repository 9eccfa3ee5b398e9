import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findRules } from "../../../src/constraints/extract.ts";
import { findRulesCached } from "../../../src/constraints/rule-cache.ts";
import { findTextEdits } from "../../../src/util/text-edits.ts";
import { loadDocuments } from "../../../training/extraction/datasets.ts";

const RUN_COUNT = Number(process.env.CG_PROPERTY_RUNS ?? 300);

const findCachedRules = (text: string) => findRulesCached(text, "document", { rules: "all" }).rules;
const findUncachedRules = (text: string) => findRules(text, { kind: "document", rules: "all" });

const SENTENCES = Array.from({ length: 40 }, (_, index) =>
  index % 2 ? `Never close ticket ${index} without approval.` : `Queue ${index} is checked (by "ops") every hour.`,
);
const LIST = SENTENCES.map((sentence) => `- ${sentence}`);

test.each<[string, (value: string) => string]>([
  ["its own paragraph", (value) => `The user is ${value}.\n\n## Rules\n\n${LIST.join("\n")}`],
  ["the paragraph before a list", (value) => `Current user: ${value}\n${LIST.join("\n")}`],
  ["an element", (value) => `${LIST.join("\n")}\n\n<user>${value}</user>`],
  ["a bold label", (value) => `**User:** ${value}\n\n${LIST.join("\n")}`],
  ["a list item", (value) => `Follow these rules:\n${LIST.toSpliced(20, 0, `- The user is ${value}.`).join("\n")}`],
  ["a long line", (value) => SENTENCES.toSpliced(20, 0, `The user is ${value}.`).join(" ")],
  ["a wrapped paragraph", (value) => SENTENCES.toSpliced(20, 0, `The user is ${value}.`).join("\n")],
  ["both ends of a long line", (value) => `The user is ${value}. ${SENTENCES.join(" ")} The owner is ${value}.`],
  ["a code block", (value) => `${LIST.join("\n")}\n\nContext\n\n\`\`\`json\n{"user": "${value}"}\n\`\`\``],
  [
    "a prompt with a constraints block",
    (value) => `The user is ${value}.\n\n\`\`\`constraints\nmust: Use tabs.\n\`\`\``,
  ],
])("a changing value in %s reuses the rules", (_, formatPrompt) => {
  const rules = findCachedRules(formatPrompt("Ada at 2027-01-08T10:00:00Z"));
  const prompt = formatPrompt("Grace Hopper at 2027-01-09T09:15:42Z");
  expect(rules.length).toBeGreaterThan(0);
  expect(findCachedRules(prompt)).toBe(rules);
  expect(rules).toEqual(findUncachedRules(prompt));
});

test("a changing value inside a rule changes that rule", () => {
  const formatPrompt = (name: string) => `${LIST.join("\n")}\n- Always address the user as ${name}.`;
  findCachedRules(formatPrompt("Ada"));
  expect(findCachedRules(formatPrompt("Grace")).at(-1)?.text).toBe("Always address the user as Grace.");
});

const FRAGMENTS = [
  ..."Ada 2027-01-08 10:42 7 never Never must always it them instead following below when If not Use the is e.g.".split(
    " ",
  ),
  ..."\" ' ` ``` ( ) * ** _ | < > <b> </b> [x] # - 1. , : ? . 。 \\ --- https://a.b “".split(" "),
  ...[
    "",
    " ",
    ". ",
    ". Never push. ",
    "\n",
    "\n\n",
    "\n- ",
    "The time is 12. ",
    "Do not edit it. ",
    "word ".repeat(45),
  ],
];
const editArbitrary = fc.record({
  position: fc.noBias(fc.nat(100_000)),
  unit: fc.constantFrom("word", "word", "line start", "line end", "character"),
  fragments: fc.array(fc.noBias(fc.constantFrom(...FRAGMENTS)), { minLength: 1, maxLength: 2 }),
});
const PATTERNS_BY_UNIT = { word: /\w+/g, "line start": /^/gm, "line end": /.?$/gm, character: /[^\n]/g };

test("each version of a document has the rules of a whole analysis", { tags: ["stress"], timeout: 600_000 }, () => {
  const documents = loadDocuments("train").map(({ text }) => text.slice(0, 1500));
  const layoutArbitrary = fc.constantFrom(
    (text: string) => text,
    (text: string) => text.replace(/\n\W*/g, " "),
    (text: string) => text.replace(/^#.*\n/gm, "").replace(/\n\W*/g, "\n"),
  );
  let reuseCount = 0;
  fc.assert(
    fc.property(
      fc.noBias(fc.constantFrom(...documents)),
      layoutArbitrary,
      fc.array(fc.array(editArbitrary, { minLength: 1, maxLength: 2 }), { minLength: 3, maxLength: 3 }),
      (document, applyLayout, versions) => {
        let text = applyLayout(document);
        let previousRules = findCachedRules(text);
        for (const edits of versions) {
          for (const { position, unit, fragments } of edits) {
            const matches = [...text.matchAll(PATTERNS_BY_UNIT[unit])];
            const { 0: match = "", index = 0 } = matches[position % matches.length] ?? {};
            text = text.slice(0, index) + fragments.join(" ") + text.slice(index + match.length);
          }
          const rules = findCachedRules(text);
          expect(rules).toEqual(findUncachedRules(text));
          if (rules === previousRules) reuseCount++;
          previousRules = rules;
        }
      },
    ),
    { seed: 1, numRuns: RUN_COUNT },
  );
  expect(reuseCount).toBeGreaterThan(RUN_COUNT / 5);
});

test("the text outside the edits is equal", () => {
  const textArbitrary = fc.array(fc.constantFrom(...SENTENCES.slice(0, 4), "a", "b"), { maxLength: 12 });
  fc.assert(
    fc.property(textArbitrary, textArbitrary, (oldParts, newParts) => {
      const [oldText, newText] = [oldParts.join(""), newParts.join("")];
      let [offset, shift] = [0, 0];
      for (const edit of findTextEdits(oldText, newText, Infinity) ?? []) {
        expect(newText.slice(offset + shift, edit.start + shift)).toBe(oldText.slice(offset, edit.start));
        [offset, shift] = [edit.end, edit.shift];
      }
      expect(newText.slice(offset + shift)).toBe(oldText.slice(offset));
    }),
    { seed: 1, numRuns: 500 },
  );
});
