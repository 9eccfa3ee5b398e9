import { expect, test } from "vitest";
import { insertPolicyRule, removePolicyRule } from "../../src/project/policy-edits.ts";
import { parseJson, parseJsonc } from "../../src/system/json.ts";
import { formatJsonFile } from "../../src/system/json-edits.ts";

test.each([
  '// title\n{"a": ["http://x/*,]*/", 1]}',
  '{"a": ["http://x/*,]*/", /* "note */ 1, // last\r\n],\n}',
  '\x1b[1;39m{"a": [\x1b[0;32m"http://x/*,]*/"\x1b[0m, 1]}',
  '{\u00a0"a":\u00a0["http://x/*,]*/",\u200b1]}',
])("parseJsonc accepts %j, which parseJson rejects", (text) => {
  expect(parseJsonc(text, "a.json")).toEqual({ a: ["http://x/*,]*/", 1] });
  expect(() => parseJson(text, "a.json")).toThrow("a.json:1:");
});

test.each(["[,]", "[1,,]", "{,}", "[1] /* open"])("parseJsonc rejects %j", (text) => {
  expect(() => parseJsonc(text, "a.json")).toThrow("invalid JSON");
});

test.each([
  '{"constraints": [\n  // first\n  "A", // second\n  "B" // third\n]}',
  '{"constraints": [/* first */ "A" /* second */, "B", // third\n],}',
])("adding and removing policy rules preserves the comments of %j", (text) => {
  const assertRules = (editedText, constraints) => {
    expect(parseJsonc(editedText, "a.json")).toEqual({ constraints });
    expect(editedText).toMatch(/first.*second.*third/s);
  };
  assertRules(insertPolicyRule(text, "C"), ["A", "B", "C"]);
  assertRules(removePolicyRule(text, 0), ["B"]);
  assertRules(removePolicyRule(text, 1), ["A"]);
  const emptyPolicy = removePolicyRule(removePolicyRule(text, 1), 0);
  assertRules(emptyPolicy, []);
  assertRules(insertPolicyRule(emptyPolicy, "C"), ["C"]);
});

test("formatJsonFile preserves comments", () => {
  const value = { paths: ["a", "b"], limit: 2, isNew: true };
  const text = formatJsonFile(value, '// title\n{\n  "paths": [\n    // why\n    "a"\n  ],\n  "limit": 1,\n}\n');
  expect(parseJsonc(text, "a.json")).toEqual(value);
  expect(text).toMatch(/title.*why/s);
});
