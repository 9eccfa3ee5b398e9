import { expect, test } from "vitest";
import committedWeights from "../../../src/constraints/survival/weights.json" with { type: "json" };
import { trainSurvivalModel } from "../../../training/survival/train.ts";

test("training reproduces the committed survival weights", { tags: ["stress"] }, () => {
  expect(trainSurvivalModel().model).toEqual(committedWeights);
});
