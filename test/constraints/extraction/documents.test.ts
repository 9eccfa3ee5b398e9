import { expect, test } from "vitest";
import { extractConstraints, findRules } from "../../../src/constraints/extract.ts";
import { buildPin } from "../../../src/constraints/pin.ts";
import { RuleStore } from "../../../src/constraints/rule-store.ts";
import { loadDocuments } from "../../../training/extraction/datasets.ts";
import { scoreDocuments } from "../../../training/extraction/evaluate.ts";

const extractRuleLines = (text: string) => findRules(text, { kind: "document" }).map(({ line, text }) => [line, text]);

const guide = `---
description: Always read this
---
# Guide

The service stores orders in Postgres.

## Commands

- \`make test\`: run the tests
- Build: \`make build\`

## Style

- Wrap errors with context
- Do not edit files in \`gen/\`, unless the
  schema changed.

\`\`\`sh
# never run this on a laptop
\`\`\`
<!-- Never use tabs. -->
`;

test("extracts rules and ignores descriptions, commands, code, comments and front matter", () => {
  expect(extractRuleLines(guide)).toEqual([
    [15, "Wrap errors with context"],
    [16, "Do not edit files in `gen/`, unless the schema changed."],
  ]);
});

test.each([
  `\uFEFF${guide}`,
  guide.replaceAll("\n", "\r\n"),
  guide.replaceAll("\n", "\r"),
  guide.replaceAll("\n- ", "\n• "),
])("a byte-order mark, line endings and bullet characters do not affect extraction (%#)", (text) =>
  expect(extractRuleLines(text)).toEqual(extractRuleLines(guide)),
);

test.each([
  ["Never:\n- push to main\n- skip hooks", ["Never: push to main", "Never: skip hooks"]],
  ["Never:\n- lie\n- guess\n\n- Keep functions short", ["Never: lie", "Never: guess", "Keep functions short"]],
  ["## Don'ts\n- Mock the database\n- Never guess", ["Don'ts: Mock the database", "Never guess"]],
  ["Do not edit these files:\n- `a.lock`", ["Do not edit these files: `a.lock`"]],
  ["## Do's and Don'ts\n- Write tests first", ["Write tests first"]],
  ["Before committing:\n- Run the linter", ["Before committing: Run the linter"]],
  ["Before committing, run:\n\n```sh\nmake check\n```", ["Before committing, run: `make check`"]],
  ["`api.json` is generated. Never edit it.", ["`api.json` is generated. Never edit it."]],
  ["Never use npm. Use pnpm instead.", ["Never use npm. Use pnpm instead."]],
  ["Keep the public API as it is. Never force-push.", ["Keep the public API as it is.", "Never force-push."]],
  ["\n    You are a bot.\n    - Never swear.\n  ", ["Never swear."]],
  ["<rules>Never lie to a customer.</rules>", ["Never lie to a customer."]],
  ["## Never commit secrets\n\n## Commit guidelines", ["Never commit secrets"]],
  ["Do not add Co-Authored-By", ["Do not add Co-Authored-By"]],
])("extracts self-contained rule text from %j", (text, expected) => {
  expect(extractConstraints(text).map((rule) => rule.text)).toEqual(expected);
});

test("a preference has severity should, and any other rule has severity must", () => {
  const rules = extractConstraints(
    "- Prefer small commits\n- Functions should be short\n- Use pnpm\n- You should never push",
  );
  expect(rules.map(({ severity }) => severity)).toEqual(["should", "should", "must", "must"]);
});

test("parses a 1 MB line, and warns with the line number when a paragraph exceeds the length limit", () => {
  const filler = `The cat sat on the ${"very ".repeat(50)}old mat. `;
  expect(extractRuleLines(`${filler.repeat(3600)}Never push to main.`)).toEqual([[1, "Never push to main."]]);
  const warnings: string[] = [];
  extractConstraints(`\n${filler.repeat(7500)}`, { onWarning: (message) => warnings.push(message) });
  expect(warnings).toEqual([expect.stringMatching(/^line 2: a paragraph of over/)]);
}, 60_000);

test("warns when lists exceed the nesting limit", () => {
  const buildNestedList = (depth: number) => `${"- ".repeat(depth)}Never push.`;
  const warnings: string[] = [];
  const extractWithWarnings = (text: string) =>
    extractConstraints(text, { onWarning: (message) => warnings.push(message) });
  expect([extractWithWarnings(buildNestedList(49)).length, warnings]).toEqual([1, []]);
  expect([extractWithWarnings(buildNestedList(50)).length, warnings]).toEqual([
    0,
    [expect.stringContaining("too deeply")],
  ]);
});

test("extracts no rule from punctuation or from a pin", () => {
  const [rule] = new RuleStore().setPolicy(["Never push to main."]);
  expect(extractRuleLines(`Rules\n- (\n\n${buildPin([rule], { maxTokens: 500 }).text}`)).toEqual([]);
});

test("the F1 score on the held-out documents is at least 0.9", () => {
  expect(scoreDocuments(loadDocuments("held-out")).computeMetrics().F1).toBeGreaterThanOrEqual(0.9);
});

test("extracts one rule from each line of a plain rule list", () => {
  const rules = [
    "Never delete a customer's records.",
    "when a total looks wrong, ask me",
    "Invoice numbers are six digits.",
    "Always round at the very end.",
  ];
  expect(extractRuleLines(["You are a bookkeeper.", ...rules].join("\n"))).toEqual(
    rules.map((text, index) => [index + 2, text]),
  );
  expect(extractRuleLines(rules.join("\n\n")).flat()).not.toContain(rules[2]);
});

test("takes the rules of an essay, and not its narrative or its lists of features", () => {
  const essay = `# Tram map

Humans should read the handbook instead.

## Background

We cache the tiles, so nobody has to wait for the server.
Opening a stop makes the app load its timetable (the old one must be stale by then).

## Security features

- Read-only database replica
- Signed cookies

The ranking combines signals from:

- Walking distance
- Transfer count

## Rules

- Never hardcode a stop id. Riders notice.
- Code that runs at startup must not use the network.
`;
  expect(findRules(essay, { kind: "document" }).map(({ text }) => text)).toEqual([
    "Never hardcode a stop id.",
    "Code that runs at startup must not use the network.",
  ]);
});
