import * as fc from "fast-check";
import { expect, it } from "vitest";
import { extractConstraints } from "../../src/constraints/extract.ts";
import { pinConstraints } from "../../src/constraints/pin-block.ts";
import { normalizeInputText } from "../../src/constraints/text/input-text.ts";

const set = [{ id: "no-push", text: "Never push.", severity: "must" as const }];
const block = "```constraints\nmust [no-push]: Never push.\n```\n";

it("prepends one block, removes existing blocks and warns about each removed rule", () => {
  const warnings = [];
  const context = "Intro\n```constraints\nmust [old]: Be old.\nmust: Never push.\n```\nOutro\n";
  expect(pinConstraints(set, context, { onWarning: (message) => warnings.push(message) })).toBe(
    `${block}\nIntro\nOutro\n`,
  );
  expect(warnings).toEqual([expect.stringContaining('line 3: rule "old"')]);
});

it.each([
  ["an example in a longer fence", "````md\n```constraints\nmust: Example.\n```\n````\n"],
  ["a block in a comment", "<!--\n```constraints\nmust: Off.\n```\n-->\n"],
  ["an unclosed block", "```constraints\nmust: Open.\n\nProse.\n"],
  ["an unclosed block that runs into code", "```constraints\nmust: Open.\n\nProse.\n```js\ncode();\n```\n"],
  ["an indented first line", "    code\n"],
])("preserves %s", (_, context) => {
  expect(pinConstraints(set, context)).toBe(`${block}\n${context}`);
});

it("ends a block at an indented fence", () => {
  const remainingText = "Prose.\n```js\ncode();\n```\n";
  expect(pinConstraints(set, `\`\`\`constraints\nmust: Old.\n  \`\`\`\n${remainingText}`)).toBe(
    `${block}\n${remainingText}`,
  );
});

it("keeps CRLF and drops a byte-order mark", () => {
  expect(pinConstraints(set, "\uFEFFa\r\nb\r\n")).toBe(`${block}\na\nb\n`.replaceAll("\n", "\r\n"));
});

it.each([
  [{ id: "a]", text: "x" }, "id must not contain"],
  [{ id: "a", text: "x\ny" }, "line break"],
  [{ id: "a", text: " " }, "text must not be blank"],
  [{ id: " ", text: "x" }, "id must not be blank"],
])("rejects %j, which would not round-trip", (entry, message) => {
  expect(() => pinConstraints([{ ...entry, severity: "must" }], "")).toThrow(message);
});

const lineArbitrary = fc
  .array(
    fc.oneof(
      fc.string({ unit: "binary", maxLength: 6 }),
      fc.string(),
      fc.constantFrom("```", "<!--", "-->", "must:", "# ", "**"),
    ),
  )
  .map((parts) => normalizeInputText(parts.join("")).replaceAll("\n", "").trim())
  .filter((text) => text !== "");
const constraintSetArbitrary = fc.uniqueArray(
  fc.record({
    id: lineArbitrary.filter((id) => !id.includes("]")),
    text: lineArbitrary,
    severity: fc.constantFrom("must" as const, "should" as const),
  }),
  { selector: ({ id }) => id, maxLength: 5 },
);

it("round-trips arbitrary ids and texts", () => {
  fc.assert(
    fc.property(constraintSetArbitrary, (rules) => {
      expect(extractConstraints(pinConstraints(rules, "Prose."), { strict: true })).toEqual(rules);
    }),
    { seed: 5, numRuns: 300 },
  );
});

it("is idempotent and loses no prose", () => {
  const fragmentArbitrary = fc.constantFrom(
    "```constraints",
    "```",
    "  ```",
    "~~~",
    "````",
    "> ```constraints",
    "> ```",
    "> must: q",
    "must: a",
    "<!--",
    "-->",
    "",
    "PROSE",
    "```js",
  );
  fc.assert(
    fc.property(
      constraintSetArbitrary,
      fc.array(fragmentArbitrary, { maxLength: 14 }),
      fc.constantFrom("\n", "\r\n", "\r"),
      (rules, lines, newline) => {
        const context = lines.join(newline);
        const pinnedContext = pinConstraints(rules, context);
        expect(pinConstraints(rules, pinnedContext)).toBe(pinnedContext);
        expect(pinnedContext.split("PROSE").length).toBe(context.split("PROSE").length);
      },
    ),
    { seed: 6, numRuns: 1000 },
  );
});
