import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { buildCliReference, CLI_REFERENCE_PATH } from "../../scripts/generate/cli-reference.ts";
import { repositoryRoot } from "../support/cli.ts";

test("the CLI reference is current; if not, run `npm run generate`", async () => {
  expect(readFileSync(join(repositoryRoot, CLI_REFERENCE_PATH), "utf8")).toBe(await buildCliReference());
});
