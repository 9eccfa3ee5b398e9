import * as fc from "fast-check";
import { expect, test } from "vitest";
import { extractConstraints } from "../../../src/constraints/extract.ts";

const extractRuleTexts = (text: string) => extractConstraints(text).map((rule) => rule.text);

test.each([
  ["Before committing:", []],
  ["Never do the following", []],
  ["Always follow the steps below.", []],
  ["## Never do the following\n\nThe service is old.", []],
  ["Follow these guidelines:\n- Never guess", ["Never guess"]],
  [
    "Always refresh the manual when:\n- a flag is added\n- a default changes",
    ["Always refresh the manual when: a flag is added; a default changes"],
  ],
  ["Before merging, follow these steps:\n- Always squash", ["Before merging, follow these steps: Always squash"]],
  ["Never log a request body:\n- Use the request id", ["Never log a request body", "Use the request id"]],
  ["Always run:\n```sh\nmake lint\nmake test\n```", ["Always run: `make lint`; `make test`"]],
  ["Always run the following.\n```sh\nmake\n```", ["Always run the following: `make`"]],
  ["Always wrap an error:\n```go\nif err != nil {\n}\n```", ["Always wrap an error"]],
  ["Avoid the following: globals and macros.", ["Avoid the following: globals and macros."]],
  ["Keep functions below 40 lines.", ["Keep functions below 40 lines."]],
  ["## Rules\n- **Measure first.** Never optimize on a guess.", ["**Measure first.** Never optimize on a guess."]],
])("the lead-in of %j has its items or is not a rule", (text, expected) => {
  expect(extractRuleTexts(text)).toEqual(expected);
});

test("no rule is a lead-in alone, whatever follows it", () => {
  const leadIns = [
    ...["Before committing:", "Follow these steps:", "Never do the following", "You must:", "Always run:", "Never:"],
    ...["Do not edit these files:", "Always obey the rules below.", "When you finish a task, make sure to:"],
    ...["You must format dates as follows:", "Always use this format:", "After each change, run:", "Avoid these:"],
  ];
  const items = [
    "Run the linter",
    "`dist/`",
    "never guess",
    "a failing build",
    "The cache is shared.",
    "x ".repeat(400),
  ];
  const itemLists = fc.array(fc.constantFrom(...items), { maxLength: 4 });
  const bodies = fc.oneof(
    fc
      .tuple(fc.constantFrom("- ", "1. ", "  - ", ""), itemLists)
      .map(([marker, list]) => list.map((item) => marker + item).join("\n")),
    itemLists.map((list) => ["```", ...list, "```"].join("\n")),
    fc.constant("| Name | Use |\n| --- | --- |\n| `a` | first |"),
  );
  const normalizeText = (text: string) => text.replace(/\*\*|[:.]/g, "").trim();
  fc.assert(
    fc.property(
      fc.constantFrom("", "## Rules\n\n"),
      fc.constantFrom("%", "- %", "**%**", "### %"),
      fc.constantFrom(...leadIns),
      fc.constantFrom("\n", "\n\n"),
      bodies,
      (heading, template, leadIn, separator, body) => {
        for (const text of extractRuleTexts(heading + template.replace("%", leadIn) + separator + body)) {
          expect(normalizeText(text)).not.toBe(normalizeText(leadIn));
          expect(text).not.toMatch(/:\**$/);
        }
      },
    ),
    { seed: 1, numRuns: 1500 },
  );
});
