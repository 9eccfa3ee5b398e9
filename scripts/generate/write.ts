import { writeFileSync } from "node:fs";
import { generateFiles } from "../../dashboards/generator/files.ts";
import { buildCliReference, CLI_REFERENCE_PATH } from "./cli-reference.ts";

for (const [path, content] of Object.entries({ ...generateFiles(), [CLI_REFERENCE_PATH]: await buildCliReference() })) {
  writeFileSync(new URL(`../../${path}`, import.meta.url), content);
}
