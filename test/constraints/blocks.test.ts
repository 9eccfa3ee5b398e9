import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { findBlocks } from "../../src/constraints/blocks.ts";
import { extractConstraints, findRules } from "../../src/constraints/extract.ts";

const formatBlock = (...lines: string[]) => ["```constraints", ...lines, "```"].join("\n");
const extractRuleTexts = (text: string) => extractConstraints(text, { rules: "blocks" }).map((rule) => rule.text);
const extractRuleIds = (text: string) => extractConstraints(text).map((rule) => rule.id);

function extractWithWarnings(text: string) {
  const warnings: string[] = [];
  return { rules: extractConstraints(text, { onWarning: (message) => warnings.push(message) }), warnings };
}

describe("the grammar", () => {
  test("reads severities, ids and comments, and merges blocks in order", () => {
    const text = `${formatBlock("# team", "MUST: Never push.", "", "should [ style ]:  Use tabs ")}\nprose\n~~~~Constraints\nmust: a: b\n~~~~~`;
    expect(extractWithWarnings(text)).toEqual({
      warnings: [],
      rules: [
        { id: "never-push", text: "Never push.", severity: "must" },
        { id: "style", text: "Use tabs", severity: "should" },
        { id: "a-b", text: "a: b", severity: "must" },
      ],
    });
  });

  test.each(["maybe: later", "must:", "must []: text", "just words"])(
    "%j is skipped with its line, or fails in strict mode",
    (line) => {
      const text = formatBlock("must: One.", line);
      expect(extractWithWarnings(text).warnings).toEqual([expect.stringMatching(/^line 3: malformed/)]);
      expect(extractRuleTexts(text)).toEqual(["One."]);
      expect(() => extractConstraints(text, { strict: true })).toThrow(/line 3/);
    },
  );

  test("a warning never quotes the line", () => {
    expect(extractWithWarnings(formatBlock("token=hunter2")).warnings.join()).not.toContain("hunter2");
  });

  test("duplicates are dropped without a warning, and the first rule with a conflicting id is kept", () => {
    expect(extractWithWarnings(formatBlock("must: A", "must: A", "must [x]: B", "must [x]: B"))).toMatchObject({
      rules: { length: 2 },
      warnings: [],
    });
    const conflict = formatBlock("must [x]: A", "must [x]: B");
    expect(extractWithWarnings(conflict)).toMatchObject({
      rules: [{ text: "A" }],
      warnings: [expect.stringContaining('"x"')],
    });
    expect(() => extractConstraints(conflict, { strict: true })).toThrow(/duplicate id/);
  });

  test("derived ids are truncated to 40 characters and suffixed on collision with a derived or explicit id", () => {
    expect(extractRuleIds(formatBlock(`must: ${"ab ".repeat(30)}`))).toEqual(["ab-".repeat(14).slice(0, 40)]);
    expect(extractRuleIds(formatBlock("must: Use C++", "must: Use C#", "should: use c"))).toEqual([
      "use-c",
      "use-c-2",
      "use-c-3",
    ]);
    expect(extractRuleIds(formatBlock("must: tabs", "must [tabs]: Use tabs"))).toEqual(["tabs-2", "tabs"]);
  });

  test("an unclosed block runs to the end, with only a warning in strict mode", () => {
    const warnings: string[] = [];
    const rules = extractConstraints("```constraints\nmust: A\n", {
      strict: true,
      onWarning: (message) => warnings.push(message),
    });
    expect([rules.length, warnings]).toEqual([1, [expect.stringContaining("unclosed")]]);
  });
});

describe("formatting variations", () => {
  const canonicalBlock = formatBlock("must: Never push.", "should [s]: Use tabs");
  test.each(
    Object.entries({
      "a byte-order mark": `\uFEFF${canonicalBlock}`,
      CRLF: canonicalBlock.replaceAll("\n", "\r\n"),
      CR: canonicalBlock.replaceAll("\n", "\r"),
      indented: canonicalBlock.replace(/^/gm, "      "),
      "in a list": `1. ${canonicalBlock.replaceAll("\n", "\n   ")}`,
      "in a quote": canonicalBlock.replace(/^/gm, "> "),
      "a longer info string": canonicalBlock.replace("constraints", " constraints title=team"),
      "an indented closing fence": `${canonicalBlock.replace(/```$/, "      ```")}\nshould: not in it`,
      bullets: formatBlock("- must: Never push.", "2. should [s]: Use tabs"),
      "a full-width colon and a no-break space": formatBlock("must： Never push.", "should\u00a0[s]：Use tabs"),
      "a wrapped rule": formatBlock("must: Never", "  push.", "should [s]: Use tabs"),
    }),
  )("%s", (_, text) => {
    expect(extractWithWarnings(text)).toEqual(extractWithWarnings(canonicalBlock));
  });

  test("a negative severity stays in the text", () => {
    expect(extractConstraints(formatBlock("must not: push", "never: lie", "should not [x]: guess"))).toMatchObject([
      { text: "must not push", severity: "must" },
      { text: "never lie", severity: "must" },
      { id: "x", text: "should not guess", severity: "should" },
    ]);
  });

  test("a long line that an editor wrapped is one rule", () => {
    const firstLine = "Never change the billing tables, the invoices or their indexes without";
    expect(extractRuleTexts(formatBlock(`must: ${firstLine}`, "asking first."))).toEqual([
      `${firstLine} asking first.`,
    ]);
  });
});

describe("nested and commented-out blocks declare no rules", () => {
  const example = formatBlock("must: Never push.");
  test.each([
    `\`\`\`\`md\n${example}\n\`\`\`\``,
    `~~~\n${example}\n~~~`,
    `<!--\n${example}\n-->`,
    `text <!-- old\n${example}\n-->`,
  ])("%j", (text) => {
    expect(extractConstraints(text)).toEqual([]);
    expect(extractRuleTexts(`${text}\n${formatBlock("must: Live")}`)).toEqual(["Live"]);
  });

  test("a comment delimiter in inline code does not start a comment", () => {
    expect(extractRuleTexts(`Write \`<!--\` first.\n${example}\nThen -->`)).toEqual(["Never push."]);
  });
});

test("a block's span covers complete lines", () => {
  const text = `before\r\n${formatBlock("must: A")}\r\nafter`;
  const [{ start, end }] = findBlocks(text);
  expect(text.slice(0, start) + text.slice(end)).toBe("before\r\nafter");
});

test("the rules option selects blocks, prose or both, and auto prefers blocks", () => {
  const text = `- Never push to main.\n\n${formatBlock("must: A")}`;
  const findRuleLines = (rules) => findRules(text, { kind: "document", rules }).map(({ line }) => line);
  expect(["auto", "blocks", "prose", "all"].map(findRuleLines)).toEqual([[4], [4], [1], [1, 4]]);
  expect(() => findRuleLines("some")).toThrow(/auto, blocks/);
});

test("arbitrary text yields unique ids, non-empty texts and valid line numbers", () => {
  const fragments = [
    "```",
    "~~~",
    "constraints",
    "\n",
    "\r",
    "> ",
    "- ",
    "must",
    "[x]",
    ":",
    " ",
    "<!--",
    "-->",
    "never ",
    "push",
    "|",
    "#",
    '"',
    "不要",
    "<a>",
    "</a>",
    "\ud83d",
    "(",
    ".",
  ];
  const textArbitrary = fc
    .array(fc.constantFrom(...fragments), { maxLength: 60, size: "max" })
    .map((parts) => parts.join(""));
  fc.assert(
    fc.property(textArbitrary, fc.constantFrom("document", "message"), (text, kind) => {
      const rules = findRules(text, { kind, rules: "all" });
      expect(new Set(rules.map(({ id }) => id)).size).toBe(rules.length);
      for (const rule of rules) {
        expect(rule.text.trim()).not.toBe("");
        expect(rule.line).toBeLessThanOrEqual(text.split(/\r\n?|\n/).length);
      }
    }),
    {
      seed: Number(process.env.FUZZ_SEED ?? 7),
      numRuns: Number(process.env.FUZZ_RUNS ?? 500),
      examples: [["push\rmust-->\n<!--", "document"]],
    },
  );
}, 600_000);
