import { expect, test } from "vitest";
import { validateConstraintSet } from "../../src/constraints/constraint-set.ts";
import { extractConstraints, findRules } from "../../src/constraints/extract.ts";
import { createBlockRuleId, getExportId } from "../../src/constraints/ids.ts";
import { hashToHex48 } from "../../src/util/hashes.ts";

const getIdsByText = (text: string) => Object.fromEntries(extractConstraints(text).map((rule) => [rule.text, rule.id]));

test("derived ids drop Latin diacritics and preserve other scripts", () => {
  expect(["Évite ça", "不要推送", "Не пушь в main", "プッシュしないで"].map(createBlockRuleId)).toEqual([
    "evite-ca",
    "不要推送",
    "не-пушь-в-main",
    "プッシュしないで",
  ]);
  expect(createBlockRuleId("Évite".normalize("NFD"))).toBe("evite");
});

test("an id depends on no other rule", () => {
  const lines = ["must: 不要推送", "must: 不要提交", "must: 🚫", "must: ⛔"];
  const allIds = getIdsByText(`~~~constraints\n${lines.join("\n")}\n~~~`);
  expect(new Set(Object.values(allIds)).size).toBe(4);
  expect(allIds).toMatchObject(getIdsByText(`~~~constraints\n${lines[3]}\n${lines[1]}\n~~~`));

  const [first, second] = ["staging", "production"].map(
    (environment) => `- Never run a database migration by hand against ${environment}.`,
  );
  expect(getIdsByText(`${first}\n${second}`)).toEqual(getIdsByText(`${second}\n${first}`));
});

test("only explicit ids are exported unhashed", () => {
  const text =
    "~~~constraints\nmust [push]: Never push.\nmust: Use C++\nmust: Use C#\n~~~\n- Never mention Project Falcon.";
  const rules = findRules(text, { kind: "document", rules: "all" });
  expect(rules.map(({ exportId }) => exportId)).toEqual(["push", ...rules.slice(1).map(({ id }) => hashToHex48(id))]);
  expect(rules.map(getExportId)).toEqual(rules.map(({ exportId }) => exportId));
});

test("similar ids have distinct hashes", () => {
  const hashes = Array.from({ length: 50_000 }, (_, index) => hashToHex48(`rule-${index}`));
  expect(new Set(hashes).size).toBe(hashes.length);
  expect(hashes[0]).toMatch(/^[0-9a-f]{12}$/);
});

test("a valid set is returned unchanged", () => {
  const set = [{ id: "a", text: "", severity: "should", note: 1 }];
  expect(validateConstraintSet(set)).toBe(set);
});

const validRule = { id: "a", text: "A", severity: "must" };
test.each([
  [{}, /array/],
  [[null], /\[0\] must be an object/],
  [[{ ...validRule, id: "" }], /\[0\]\.id/],
  [[{ ...validRule, text: 1 }], /\[0\]\.text/],
  [[{ ...validRule, severity: "may" }], /\[0\]\.severity/],
  [[validRule, validRule], /\[1\]\.id is a duplicate/],
])("%j is rejected", (value, message) => {
  expect(() => validateConstraintSet(value)).toThrow(message);
});

test("a block id that is truncated at a hyphen has no trailing hyphen, and neither form is exported", () => {
  const text = "Reply in three sentences or fewer, thank you.";
  expect(createBlockRuleId(text)).toBe("reply-in-three-sentences-or-fewer-thank");
  for (let length = 30; length < 45; length++)
    expect(createBlockRuleId(`${"a".repeat(length)} ${text}`)).not.toMatch(/-$/);
  const storedId = `${"a".repeat(39)}-`;
  expect(getExportId({ id: storedId, text: `${"a".repeat(39)} b` })).toBe(hashToHex48(storedId));
});

test.each(["document", "message"] as const)("a rule in a %s keeps a final decomposed accent", (kind) => {
  const text = "Never push to the branch café".normalize("NFD");
  expect(findRules(text, { kind })).toMatchObject([{ id: "never-push-to-the-branch-cafe", text }]);
});
