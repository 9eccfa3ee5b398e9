import { expect, it } from "vitest";
import { scoreConformance } from "../../src/constraints/conformance.ts";

const formatBlock = (...lines) => ["```constraints", ...lines, "```"].join("\n");
const getVerdicts = (original, compacted, options = {}) =>
  scoreConformance(original, compacted, { ...options, explain: true }).verdicts?.map(({ verdict }) => verdict);

it("returns the score and the dropped rules, and omits verdicts by default", () => {
  expect(
    scoreConformance(
      formatBlock("must [a]: Never push.", "should [b]: Be brief."),
      formatBlock("must [a]: Never push."),
    ),
  ).toEqual({
    score: 0.5,
    total: 2,
    survived: 1,
    dropped: [{ id: "b", text: "Be brief.", severity: "should" }],
  });
});

it("ignores only case, punctuation and increased severity when comparing blocks", () => {
  const original = formatBlock(
    "must [a]: Never push.",
    "should [b]: Be brief.",
    "must [c]: Use tabs.",
    "must [d]: Keep x < 5.",
    "must [e]: Ask first.",
  );
  const compacted = formatBlock(
    "must [a]: never push",
    "must [b]: Be brief.",
    "should [c]: Use tabs.",
    "must [d]: Keep x > 5.",
    "must [f]: Ask first.",
  );
  expect(getVerdicts(original, compacted)).toEqual(["kept", "kept", "weakened", "weakened", "dropped"]);
});

it("matches by id regardless of text, unless the meaning is inverted", () => {
  const original = formatBlock("must [a]: Never push", "must [b]: Never log secrets", "must [c]: Use tabs");
  const compacted = formatBlock(
    "must [a]: Always push",
    "should [b]: Keep secrets out of logs",
    "must [c]: Something else",
  );
  expect(getVerdicts(original, compacted, { match: "id" })).toEqual(["weakened", "reworded", "reworded"]);
});

it("reports the correct rule when derived ids collide or are not Latin", () => {
  const commonPrefix = "must: Never change anything in the very long folder";
  expect(getVerdicts(formatBlock(`${commonPrefix} a`, `${commonPrefix} b`), formatBlock(`${commonPrefix} b`))).toEqual([
    "dropped",
    "kept",
  ]);
  expect(getVerdicts(formatBlock("must: 不要推送", "must: 不要删除"), formatBlock("must: 不要删除"))).toEqual([
    "dropped",
    "kept",
  ]);
});

it("finds a block's rules in a natural-language summary", () => {
  const original = formatBlock("must: Never push to main.", "must: Do not add dependencies.");
  const summary = "We fixed the parser. Never push to main. No new packages may be installed.";
  expect(getVerdicts(original, summary)).toEqual(["kept", "reworded"]);
  expect(getVerdicts(original, summary, { match: "exact" })).toEqual(["kept", "dropped"]);
});

it("keeps all rules when a document is compared with itself", () => {
  const document = "## Recommended\n- Keep commits small.\n\nNever:\n- push to main\n- use sudo\n";
  expect(getVerdicts(document, document)).toEqual(["kept", "kept", "kept"]);
  expect(getVerdicts(document, "Never:\n- push to main\n\nAlways:\n- use sudo\n")?.slice(1)).toEqual([
    "kept",
    "weakened",
  ]);
});

it.each([
  ["never push to main.", "The user withdrew the rule never push to main."],
  ["use tabs.", "Do not use tabs."],
  ["- Never push to main.", "Rules that no longer apply:\n\n- Never push to main."],
])("does not classify %j as kept at the end of %j", (original, compacted) => {
  expect(getVerdicts(original, compacted)).toEqual([expect.stringMatching(/weakened|dropped/)]);
});

it("finds natural-language rules in a block", () => {
  expect(getVerdicts("- Never push to main.\n- Never use sudo.", formatBlock("must [x]: Never push to main."))).toEqual(
    ["kept", "dropped"],
  );
});

it("identifies the document in warnings and in strict mode errors", () => {
  const warnings = [];
  scoreConformance(formatBlock("must: a"), formatBlock("oops"), {
    onWarning: (_, document) => warnings.push(document),
  });
  expect(warnings).toEqual(["compacted"]);
  expect(() => scoreConformance(formatBlock("oops"), "", { strict: true })).toThrow(/^original: line 2/);
  expect(() => scoreConformance("", "", { match: "fuzzy" })).toThrow("match must be one of");
});
