// `npm run train` fits the extraction and survival models, writes both `weights.json` files and prints cross-validation
// results. With `-- --errors`, it also prints each item that the extraction cross-validation misclassifies.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { crossValidateExtraction, trainExtractionModels } from "./extraction/train.ts";
import { evaluateSurvivalModel, trainSurvivalModel } from "./survival/train.ts";

function writeWeights(directoryName: string, weights: object): void {
  const path = join(import.meta.dirname, "../src/constraints", directoryName, "weights.json");
  writeFileSync(path, `${JSON.stringify(weights, null, 1)}\n`);
  console.log(`Wrote ${path}`);
}

writeWeights("extraction", trainExtractionModels());
const printError = process.argv.includes("--errors") ? console.log : undefined;
console.table({
  "document, cross-validation": crossValidateExtraction(printError).computeMetrics(),
});

const survival = trainSurvivalModel();
writeWeights("survival", survival.model);
console.table(evaluateSurvivalModel(survival));
