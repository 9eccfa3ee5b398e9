import { expect, test } from "vitest";
import { getFeatureCategory } from "../../../src/constraints/extraction/feature-categories.ts";

test.each([
  ["word any network", "its wording"],
  ["word first resize", "its wording"],
  ["word label section", "its wording"],
  ["word heading network", "its heading"],
  ["with task heading rulesHeading", "its heading"],
  ["with task tag belongs", "its wording"],
  ["tag be", "words that describe or report"],
  ["with modal size short", "its length"],
  ["construction never", "its form"],
])("the feature %j is in the category %j", (name, expected) => {
  expect(getFeatureCategory(name)).toBe(expected);
});
