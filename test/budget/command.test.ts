import { expect, test } from "vitest";
import { budgetReport, validateBudget, validateReadLog } from "../../src/index.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";

const reads = [
  { path: "a.ts", tokens: 300, used: true },
  { path: "b.ts", tokens: 100, used: false },
];

test("a value equal to a cap is within budget, and a per-file overage includes the path", () => {
  expect(budgetReport(reads, { max_tokens: 400, max_files: 1, max_tokens_per_file: 299 })).toEqual({
    total_tokens: 400,
    file_count: 2,
    over_budget: true,
    overages: [
      { cap: "max_files", limit: 1, actual: 2 },
      { cap: "max_tokens_per_file", limit: 299, actual: 300, path: "a.ts" },
    ],
    unused: [{ path: "b.ts", tokens: 100 }],
    unused_tokens: 100,
    utilization: 0.75,
    waste_ratio: 0.25,
  });
  expect(budgetReport([{ path: "a", tokens: Number.NaN }])).toMatchObject({
    total_tokens: 0,
    utilization: 1,
    waste_ratio: 0,
  });
});

test("a repeated read counts as one file, and as waste unless its size changed", () => {
  const repeatedReads = [50, 50, 70].map((tokens) => ({ path: "a.ts", tokens }));
  expect(budgetReport(repeatedReads)).toMatchObject({ file_count: 1, unused_tokens: 50 });
});

test("validation returns all errors", () => {
  expect(validateBudget({ max_tokens: -1, max_files: "2", other: 1 }).errors).toHaveLength(2);
  expect(validateReadLog([null, { path: "", tokens: 1, used: 0 }]).errors).toHaveLength(3);
  expect(validateReadLog(reads)).toEqual({ valid: true, errors: [] });
});

test("--budget reads a policy's caps, and reports a misspelled cap", async () => {
  const runWithBudgetFile = (caps) =>
    runCli(["budget", "-", "--budget", "caps.json"], {
      cwd: createTemporaryDirectory({ "caps.json": caps }),
      input: JSON.stringify(reads),
    });
  expect((await runWithBudgetFile({ budget: { max_tokens: 10 } })).code).toBe(2);
  expect(await runWithBudgetFile({ maxTokens: 10 })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("sets no cap"),
  });
  expect((await runWithBudgetFile({ maxTokens: 10, max_files: 9 })).stderr).toContain('"maxTokens" is ignored');
});

test("cg budget takes caps from a file and from flags, and exits 2 without truncating its output", async () => {
  const manyReads = Array.from({ length: 5000 }, (_, index) => ({ path: `file-${index}`, tokens: 1, used: false }));
  const cwd = createTemporaryDirectory({ "caps.json": { max_tokens: 10, max_files: 1 } });
  const jsonResult = await runCli(["budget", "-", "--budget", "caps.json", "--max-files=5000", "--json"], {
    cwd,
    input: JSON.stringify(manyReads),
  });
  expect(jsonResult.code).toBe(2);
  expect(JSON.parse(jsonResult.stdout)).toMatchObject({ overages: [{ cap: "max_tokens" }], unused_tokens: 5000 });
  const textResult = await runCli(["budget", "-"], { input: JSON.stringify(reads) });
  expect(textResult).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^Budget: 400 tokens.*25%.*\nUnused \(1\):/),
  });
  expect((await runCli(["budget", "-", "--max-tokens", ""], { input: "[]" })).code).toBe(1);
});

test("a read log in JSON Lines gives the same report as an array", async () => {
  const runBudget = (input) => runCli(["budget", "-", "--json"], { input });
  const { stdout } = await runBudget(reads.map((read) => `${JSON.stringify(read)}\r\n`).join(""));
  expect(JSON.parse(stdout)).toEqual(budgetReport(reads));
});
