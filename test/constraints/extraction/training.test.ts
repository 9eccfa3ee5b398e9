import { expect, test } from "vitest";
import committedWeights from "../../../src/constraints/extraction/weights.json" with { type: "json" };
import { trainExtractionModels } from "../../../training/extraction/train.ts";

test("training reproduces the committed extraction weights", () => {
  expect(trainExtractionModels()).toEqual(committedWeights);
}, 180_000);
