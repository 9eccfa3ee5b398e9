import { expect, test } from "vitest";
import { stripByteOrderMark } from "../../src/util/text.ts";

test.each([
  ["", ""],
  ["\uFEFFtext", "text"],
  ["\uFEFF\uFEFFtext", "\uFEFFtext"],
  ["text\uFEFF", "text\uFEFF"],
])("stripByteOrderMark removes only one leading byte-order mark (case %#)", (text, expected) => {
  expect(stripByteOrderMark(text)).toBe(expected);
});
