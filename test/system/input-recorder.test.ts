import { execFileSync } from "node:child_process";
import { accessSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { runGit } from "../../src/project/git.ts";
import { createInputValidator, recordInputs } from "../../src/system/input-recorder.ts";
import { createTemporaryDirectory } from "../support/cli.ts";

async function expectChangeIsDetected(readInput: () => unknown, applyChange: () => void) {
  const { inputs = [] } = await recordInputs(async () => readInput());
  expect(createInputValidator()(inputs)).toBe(true);
  applyChange();
  expect(createInputValidator()(inputs)).toBe(false);
}

test("an environment variable is an input", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  await expectChangeIsDetected(
    () => process.env.CG_TEST_VARIABLE,
    () => vi.stubEnv("CG_TEST_VARIABLE", ""),
  );
});

test("the entries of a directory are an input", async () => {
  const directory = createTemporaryDirectory();
  await expectChangeIsDetected(
    () => readdirSync(directory),
    () => writeFileSync(join(directory, "new"), ""),
  );
});

test("the output of git is an input", async () => {
  const cwd = createTemporaryDirectory();
  execFileSync("git", ["init", "-q", "-b", "main"], { cwd });
  await expectChangeIsDetected(
    () => runGit(["branch", "--show-current"], cwd),
    () => execFileSync("git", ["switch", "-q", "-c", "topic"], { cwd }),
  );
});

test("a file that was just written, or an unknown kind of access, leaves the inputs undefined", async () => {
  const file = join(createTemporaryDirectory({ "a.txt": "text" }), "a.txt");
  vi.setSystemTime(statSync(file).ctimeMs);
  onTestFinished(() => void vi.useRealTimers());
  expect(await recordInputs(async () => readFileSync(file, "utf8"))).toEqual({ result: "text", inputs: undefined });
  expect((await recordInputs(async () => accessSync(file))).inputs).toBeUndefined();
});
