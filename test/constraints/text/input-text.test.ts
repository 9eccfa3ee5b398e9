import { describe, expect, test } from "vitest";
import { scoreConformance } from "../../../src/constraints/conformance.ts";
import { findRules } from "../../../src/constraints/extract.ts";
import { findVerbatimRules } from "../../../src/constraints/survival/evaluate.ts";

const prose =
  "# Rules\n\n- Don't force-push to main.\n- **Never** edit the lockfile.\n\nBefore committing, run:\n\n```sh\nnpm test\n```\n";
const block = "# Notes\n\n```constraints\nmust: Don't force-push to main.\nshould [small]: Keep commits small.\n```\n";
const findDocumentRules = (text) => findRules(text, { kind: "document" });

describe.each([
  ["colored lines", (text) => text.replace(/^.+$/gm, "\x1b[32m$&\x1b[0m")],
  ["highlighted words", (text) => text.replace(/push|edit/g, "\x1b[01;31m\x1b[K$&\x1b[m\x1b[K")],
  ["terminal hyperlinks", (text) => text.replace("main", "\x1b]8;;https://example.com\x07main\x1b]8;;\x07")],
  ["no-break spaces", (text) => text.replaceAll(" ", "\u00a0")],
  ["narrow no-break spaces", (text) => text.replaceAll(" ", "\u202f")],
  ["zero-width spaces", (text) => text.replace(/^(?=.)/gm, "\u200b")],
  ["soft and no-break hyphens", (text) => text.replace("force-push", "for\u00adce\u2011push")],
  ["an acute accent as the apostrophe", (text) => text.replace("'", "´")],
  ["CR line endings", (text) => text.replaceAll("\n", "\r")],
  ["Unicode line separators", (text) => text.replaceAll("\n", "\u2028")],
  ["UTF-16 with no byte-order mark", (text) => Buffer.from(text.replaceAll("\n", "\r\n"), "utf16le").toString()],
])("text with %s", (_, transformText) => {
  test("declares the same rules", () => {
    expect(findDocumentRules(prose)).toHaveLength(3);
    for (const text of [prose, block]) expect(findDocumentRules(transformText(text))).toEqual(findDocumentRules(text));
  });

  test("gives the same verdicts", () => {
    const summary = "Constraints:\n- Don't force-push to main.\n- The lockfile must not be edited.\n";
    const options = { explain: true };
    expect(scoreConformance(prose, transformText(summary), options)).toEqual(scoreConformance(prose, summary, options));
    expect(scoreConformance(block, `Summary.\n${transformText(block)}Done.`).score).toBe(1);
  });

  test("contains the rule that it declared", () => {
    const message = transformText("Don't force-push to main.");
    expect(findVerbatimRules(findRules(message, { kind: "message" }), message)).toHaveLength(1);
  });
});

test("reads Markdown that an editor escaped", () => {
  expect(findDocumentRules(prose.replace(/^[#-]|\*/gm, "\\$&"))).toEqual(findDocumentRules(prose));
});

test("reads a document inside a Markdown fence, but not an example at its start", () => {
  const getTexts = (text) => findDocumentRules(text).map((rule) => rule.text);
  expect(getTexts(`\`\`\`markdown\n${prose}\`\`\`\n`)).toEqual(getTexts(prose));
  expect(getTexts("```markdown\nNever push.\n```\n\nAn example follows.\n\n```sh\nls\n```\n")).toEqual([]);
});
