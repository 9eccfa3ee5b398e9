import { execFile } from "node:child_process";
import { globSync } from "node:fs";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { createTemporaryDirectory, executable } from "../support/cli.ts";
import { createScenarioProject } from "../support/findings.ts";

test("an audit caches the compiled price table, and the next audit gives the same report", async () => {
  const { file } = createScenarioProject();
  const home = createTemporaryDirectory();
  const runAudit = async () =>
    (await promisify(execFile)(process.execPath, [executable, "audit", file], { env: { CG_HOME: home } })).stdout;
  const firstReport = await runAudit();
  expect(globSync("**/compiled/packages/*/*", { cwd: home })).not.toEqual([]);
  expect(await runAudit()).toBe(firstReport);
});
