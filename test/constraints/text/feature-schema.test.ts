import { describe, expect, test } from "vitest";
import { DOCUMENT_SCHEMA } from "../../../src/constraints/extraction/feature-schemas.ts";
import extractionWeights from "../../../src/constraints/extraction/weights.json" with { type: "json" };
import { validateModel } from "../../../src/constraints/survival/model.ts";
import survivalWeights from "../../../src/constraints/survival/weights.json" with { type: "json" };
import { assertWeightsMatchSchema } from "../../../src/constraints/text/feature-schema.ts";

describe("the extraction model", () => {
  const weights = extractionWeights.document;
  const validateWeights = (namesByWeight: Record<string, string>) =>
    assertWeightsMatchSchema(
      "document",
      Object.values(namesByWeight).flatMap((names) => names.split("\t")),
      DOCUMENT_SCHEMA,
    );
  const removeWeights = (pattern: RegExp) =>
    Object.fromEntries(
      Object.entries(weights)
        .map(([weight, names]) => [
          weight,
          names
            .split("\t")
            .filter((name) => !pattern.test(name))
            .join("\t"),
        ])
        .filter(([, names]) => names !== ""),
    );

  test("matches its feature schema", () => {
    expect(() => validateWeights(weights)).not.toThrow();
  });

  test.each(["misspelled", "construction misspelled", "with task misspelled", "word misspelled tests"])(
    "rejects the weight %j, which has no feature",
    (name) => {
      expect(() => validateWeights({ ...weights, "9.99": name })).toThrow(`weights with no feature: ["${name}"]`);
    },
  );

  test("rejects a feature with no weight", () => {
    expect(() => validateWeights(removeWeights(/^construction never$/))).toThrow(
      'features with no weight: ["construction never"]',
    );
  });

  test("rejects a sparse template with no weight", () => {
    expect(() => validateWeights(removeWeights(/^word /))).toThrow(/features with no weight: \["word /);
  });
});

describe.each(["directive", "stated", "intact"] as const)("the %s survival model", (name) => {
  test("rejects a weight with no feature", () => {
    const weights = { ...survivalWeights, [name]: { ...survivalWeights[name], misspelled: 1 } };
    expect(() => validateModel(weights)).toThrow(`model "${name}" has weights with no feature: ["misspelled"]`);
  });

  test("rejects each dense feature whose weight is removed", () => {
    for (const feature of Object.keys(survivalWeights[name]).filter((key) => !key.includes(" "))) {
      const { [feature]: _removed, ...remaining } = survivalWeights[name];
      expect(() => validateModel({ ...survivalWeights, [name]: remaining })).toThrow(
        `model "${name}" has features with no weight: ["${feature}"]`,
      );
    }
  });
});
