import { expect, test } from "vitest";
import { hashToHex48, hashToHex64, hashToInt53 } from "../../src/util/hashes.ts";

// The expected values were computed by version 1.0.0. They appear in exported ids and stored files,
// so they must not change.
test.each([
  ["", "4ad9f1c6fcb3", 4542716548970937, "811c9dc500000000"],
  ["a", "432d5b075714", 8023711160871351, "e40c292c16e19a0c"],
  ["never-push-to-main", "f6e2366fa2d6", 6704371238224980, "be8cbce8cc9f9a84"],
  ["/work/app/src/index.ts", "de38a6ff000d", 4646943070135763, "8412f440684d5575"],
  ["不要推送 🚫", "c08f97f3779c", 2408830274378524, "44768e6cd6f8ed4b"],
])("the hashes of %j equal the released values", (text, expectedHex48, expectedInt53, expectedHex64) => {
  expect(hashToHex48(text)).toBe(expectedHex48);
  expect(hashToInt53(text)).toBe(expectedInt53);
  expect(hashToHex64(text)).toBe(expectedHex64);
});
