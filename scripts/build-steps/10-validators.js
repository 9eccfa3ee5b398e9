import { readFileSync, writeFileSync } from "node:fs";
import Ajv from "ajv";
import standaloneCode from "ajv/dist/standalone/index.js";

/** Compiles the JSON schemas to JavaScript. Compiling them at run time would add about 35 ms to every hook. */
export default function compileValidators() {
  const schemaNames = ["policy", "contract"];
  const ajv = new Ajv({ allErrors: true, allowUnionTypes: true, code: { source: true, esm: true } });
  for (const name of schemaNames) ajv.addSchema(JSON.parse(readFileSync(`schemas/${name}.schema.json`, "utf8")), name);
  writeFileSync(
    "src/project/validators.js",
    standaloneCode(ajv, Object.fromEntries(schemaNames.map((name) => [name, name]))),
  );
  return [];
}
