import { execFile, execFileSync } from "node:child_process";
import { appendFileSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildSync } from "esbuild";
import { afterEach, describe, expect, test, vi } from "vitest";
import { loadProject } from "../../src/project/project.ts";
import { draftContract } from "../../src/scope-history/draft.ts";
import { getLearnedPaths } from "../../src/scope-history/learning.ts";
import { rotateLog } from "../../src/scope-history/log.ts";
import { getScopeLogDirectory, logWrites } from "../../src/scope-history/record.ts";
import { getLogStatistics } from "../../src/scope-history/reports.ts";
import { getStaleContractNotices } from "../../src/scope-history/stale.ts";
import { createTemporaryDirectory, repositoryRoot, runCli } from "../support/cli.ts";

const CONTRACT_PATH = ".constraintguard/contract.json";
const DAY_MS = 86_400_000;
const SOURCE_FILES = {
  "src/jobs/queue.ts": "export const concurrency = 1;",
  "src/mail/send.ts": "export const smtp = 25;",
  "test/queue.test.ts": "",
  "ops/limits.yml": "",
};

function createFixture(files = {}) {
  const root = createTemporaryDirectory({ ...SOURCE_FILES, ...files });
  const home = createTemporaryDirectory();
  const state = join(home, "state");
  const runGit = (...args) =>
    execFileSync("git", ["-c", "user.name=A", "-c", "user.email=a@example.com", ...args], {
      cwd: root,
      encoding: "utf8",
    });
  runGit("init", "--quiet", "--initial-branch=main");
  runGit("add", ...Object.keys(SOURCE_FILES));
  runGit("commit", "--quiet", "--message=Start");
  const runScope = (args, cwd = root) => runCli(["scope", ...args], { cwd, env: { CG_HOME: home } });
  let taskCount = 0;
  return {
    root,
    runGit,
    state,
    runScope,
    logDirectory: getScopeLogDirectory(state, root),
    runScopeJson: async (...args) => JSON.parse((await runScope([...args, "--json"])).stdout),
    readContract: () => JSON.parse(readFileSync(join(root, CONTRACT_PATH), "utf8")),
    startTask(taskId, overrides = {}) {
      const contract = {
        taskId,
        allowedPaths: ["src/jobs/**", "docs/**"],
        protectedPaths: [".env"],
        generatedAt: Date.now() + taskCount++,
        ...overrides,
      };
      writeFileSync(join(root, CONTRACT_PATH), JSON.stringify(contract));
    },
    recordWrites(paths, { session = "one", stage = "written" } = {}) {
      const project = loadProject(root);
      const scopeDecisions = project.scope.evaluateChangedFiles(paths.map((path) => join(root, path)));
      return logWrites(state, project, { session, tool: "Write", stage, rulings: scopeDecisions });
    },
  };
}

const createFixtureWithContractDirectory = (files = {}) =>
  createFixture({ ".constraintguard/.gitignore": "*\n", ...files });

afterEach(() => vi.useRealTimers());

describe("cg scope init", () => {
  test("from a subdirectory, it writes a git-ignored contract with reasons, which check then uses", async () => {
    const { root, runGit, runScope, runScopeJson, readContract } = createFixture({
      "constraintguard.json": { scope: { outside: "deny" } },
    });
    for (const round of [1, 2, 3]) {
      for (const path of ["src/jobs/queue.ts", "ops/limits.yml"]) appendFileSync(join(root, path), `${round}`);
      runGit("commit", "--quiet", "--all", "--message=Raise the limit");
    }
    const { code, stdout } = await runScope(["init", "--files", "jobs/queue.ts", "jobs/new.ts"], join(root, "src"));
    expect(code).toBe(0);
    expect(stdout).toMatch(/test\/queue.test.ts +the test of queue.ts/);
    expect(readContract()).toMatchObject({ version: 1, inferred: true, branch: "main" });
    expect(runGit("status", "--porcelain")).toBe("?? constraintguard.json\n");
    const { files } = await runScopeJson("check", "src/jobs/new.ts", "ops/limits.yml", "src/mail/send.ts", ".env");
    expect(files.map(({ zone }) => zone)).toEqual(["allowed", "soft", "outside", "protected"]);
    expect((await runScopeJson("explain", "src/mail/send.ts")).decision).toBe("ask");
  });

  test("it infers the scope from --task or from the branch name, with or without git", async () => {
    const { root, runGit, runScopeJson } = createFixture();
    runGit("checkout", "--quiet", "-b", "feat/smtp-timeout");
    expect(await runScopeJson("init", "--dry-run")).toMatchObject({
      taskId: "feat-smtp-timeout",
      allowedPaths: expect.arrayContaining(["src/mail/**"]),
    });
    expect(existsSync(join(root, CONTRACT_PATH))).toBe(false);
    rmSync(join(root, ".git"), { recursive: true });
    expect((await runScopeJson("init", "--task", "Fix concurrency")).allowedPaths).toEqual([
      "src/jobs/queue.ts",
      "test/queue.test.ts",
    ]);
  });

  test.each([
    [[], "pass --files"],
    [["--task", "xylophone"], "no file in the project matches"],
    [["--files", "../elsewhere.ts"], "outside the project"],
    [["--files", ".env"], "none of the specified paths is writable"],
  ])("%j is rejected, and the previous contract is unchanged", async (args, message) => {
    const { runScope, readContract } = createFixture({ [CONTRACT_PATH]: { taskId: "earlier" } });
    expect(await runScope(["init", ...args])).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
    expect(readContract().taskId).toBe("earlier");
  });

  test("it replaces an invalid contract, and does not follow a symlink", async () => {
    const { root, runScope, readContract } = createFixtureWithContractDirectory({ "notes.txt": "mine" });
    symlinkSync("../notes.txt", join(root, CONTRACT_PATH));
    expect(await runScope(["init", "--files", "src/jobs/"])).toMatchObject({ code: 0, stderr: "" });
    expect(readContract().allowedPaths).toEqual(["src/jobs/**", "test/queue.test.ts"]);
    expect(readFileSync(join(root, "notes.txt"), "utf8")).toBe("mine");
  });
});

test("allow extends the current contract, rejects protected paths and leaves an unbounded contract unchanged", async () => {
  const { runScope, startTask, readContract } = createFixtureWithContractDirectory();
  startTask("fix-queue");
  const before = readContract();
  await runScope(["allow", "ops/limits.yml", "src/mail"]);
  expect(readContract()).toMatchObject({
    ...before,
    allowedPaths: [...before.allowedPaths, "ops/limits.yml", "src/mail/**"],
  });
  expect(await runScope(["allow", "a.ts", ".env"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(".env is protected"),
  });
  expect(readContract().allowedPaths).toHaveLength(4);
  startTask("fix-anything", { allowedPaths: [] });
  await runScope(["allow", "src/mail"]);
  expect(readContract().allowedPaths).toEqual([]);
});

test("clear removes every contract file, including an invalid one", async () => {
  const { root, runScopeJson } = createFixture({ [CONTRACT_PATH]: "{", ".salacia/contract.json": {} });
  expect((await runScopeJson("clear")).removed).toEqual([CONTRACT_PATH, ".salacia/contract.json"]);
  expect(loadProject(root).scope).toBeUndefined();
});

test("status and refine report each session of the current task", async () => {
  const { startTask, recordWrites, runScopeJson, runScope } = createFixtureWithContractDirectory();
  startTask("fix-earlier");
  recordWrites(["old.ts"]);
  startTask("fix-queue");
  recordWrites(["src/jobs/queue.ts", "ops/limits.yml", "ops/limits.yml", "a", "b", "c", "d"]);
  recordWrites([".env"], { session: "two", stage: "asked" });
  const { sessions } = await runScopeJson("status");
  expect(Object.fromEntries(sessions.map((entry) => [entry.session, [entry.drift_score, entry.blocked]]))).toEqual({
    one: [25, 0],
    two: [0, 1],
  });
  expect((await runScope(["status"])).stdout).toContain("drift 25 of 30, near the threshold");
  expect(await runScopeJson("gc", "refine")).toMatchObject([
    { type: "overScoped", paths: ["docs/**"] },
    { type: "underScoped", files: [{ file: "ops/limits.yml", count: 2 }] },
  ]);
});

describe("learning", () => {
  test("a path needed by two tasks is listed, applied to that task type, and can be reset", async () => {
    const { startTask, recordWrites, runScopeJson, runScope } = createFixtureWithContractDirectory();
    startTask("fix-one");
    recordWrites(["ops/limits.yml", "ops/limits.yml"]);
    const firstResult = await runScopeJson("gc", "learn");
    expect(firstResult).toEqual([{ path: "ops/limits.yml", type: "fix", weight: 0.3, tasks: 1, active: false }]);
    expect(await runScopeJson("gc", "learn")).toEqual(firstResult);
    startTask("fix-two");
    await runScope(["allow", "ops/limits.yml"]);
    const getInclusionReason = async (type) =>
      (await runScopeJson("init", "--dry-run", "--type", type, "--files", "src/mail/send.ts")).reasons[
        "ops/limits.yml"
      ];
    expect(await getInclusionReason("fix")).toBe("learned: 2 earlier fix tasks needed it");
    expect(await getInclusionReason("feat")).toBeUndefined();
    expect((await runScopeJson("forget", "ops")).forgotten).toEqual(["ops/limits.yml"]);
    expect(await getInclusionReason("fix")).toBeUndefined();
  });

  test("weights decay, and exclude protected, unconfirmed and suspected writes", () => {
    const { root, startTask, recordWrites, logDirectory } = createFixtureWithContractDirectory();
    for (const task of ["fix-one", "fix-two"]) {
      startTask(task);
      recordWrites(["ops/limits.yml", ".env", "tls.key", "db/1.sql"]);
      recordWrites(["asked.ts"], { stage: "asked" });
      recordWrites(["suspected.ts"], { stage: "suspected" });
    }
    writeFileSync(join(root, "constraintguard.json"), JSON.stringify({ scope: { protectedPaths: ["db/**"] } }));
    expect(getLearnedPaths(logDirectory, loadProject(root))).toMatchObject([{ path: "ops/limits.yml", active: true }]);
    for (const task of ["fix-three", "fix-four"]) {
      startTask(task);
      recordWrites(["src/jobs/queue.ts"]);
    }
    expect(getLearnedPaths(logDirectory, loadProject(root))).toMatchObject([{ weight: 0.46, active: false }]);
  });
});

describe("the log", () => {
  test("no entry is lost with 50 concurrent writers", { tags: ["stress"] }, async () => {
    const state = createTemporaryDirectory();
    const writer = join(state, "record.cjs");
    buildSync({
      entryPoints: [join(repositoryRoot, "src/scope-history/record.ts")],
      bundle: true,
      platform: "node",
      outfile: writer,
    });
    const script = `const [, writer, state, id] = process.argv;
      const rulings = Array.from({ length: 100 }, (_, n) => ({ path: id + "/" + n, zone: "outside" }));
      require(writer).logWrites(state, { root: "/project" }, { session: id, stage: "written", rulings });`;
    const runWriter = (_, id) =>
      promisify(execFile)(process.execPath, ["-e", script, writer, state, `${id}`], { env: {} });
    await Promise.all(Array.from({ length: 50 }, runWriter));
    expect(getLogStatistics(getScopeLogDirectory(state, "/project"))).toMatchObject({ events: 5000, skipped: 0 });
  });

  test("a large truncated line is skipped, and a write failure returns false", () => {
    const { startTask, recordWrites, logDirectory, state } = createFixtureWithContractDirectory();
    startTask("fix-queue");
    recordWrites(["a.ts"]);
    appendFileSync(join(logDirectory, readdirSync(logDirectory)[0]), `\n{"file":"${"x".repeat(2 ** 21)}`);
    recordWrites([".env"], { stage: "asked" });
    expect(getLogStatistics(logDirectory)).toMatchObject({ counts: { drift: 1, deny: 1 }, skipped: 1 });
    rmSync(state, { recursive: true });
    writeFileSync(state, "");
    expect(recordWrites(["a.ts"])).toBe(false);
  });

  test("rotation archives old days once, and changes neither the statistics nor the learned paths", () => {
    const { root, startTask, recordWrites, logDirectory } = createFixtureWithContractDirectory();
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 9 * DAY_MS });
    startTask("fix-one");
    recordWrites(["a.ts", "src/jobs/queue.ts"]);
    vi.useRealTimers();
    startTask("fix-two");
    recordWrites(["a.ts"]);
    const [stats, learned] = [getLogStatistics(logDirectory), getLearnedPaths(logDirectory, loadProject(root))];
    expect([rotateLog(logDirectory), rotateLog(logDirectory)]).toEqual([2, 0]);
    expect(getLogStatistics(logDirectory)).toEqual({
      ...stats,
      archived: 2,
      most_drifted: [{ file: "a.ts", count: 2 }],
    });
    expect(getLearnedPaths(logDirectory, loadProject(root))).toEqual(learned);
  });
});

describe("notices at the start of a session", () => {
  test.each([
    [{ generatedAt: undefined }, "main", undefined],
    [{}, "fix/scheduler", undefined],
    [{ branch: "main" }, "my-branch", undefined],
    [{ allowedPaths: ["src/still-to-come.ts"] }, "main", undefined],
    [{ generatedAt: new Date(Date.now() - 5.5 * DAY_MS).toISOString() }, "main", "5 days old"],
    [{}, "feat/mail", "this is branch feat/mail"],
    [{ branch: "fix/scheduler" }, "main", "written on branch fix/scheduler"],
    [{ allowedPaths: ["ops/limits.yml"] }, "main", "allows ops/limits.yml, since moved or deleted"],
  ])("%j on %s", (overrides, branch, notice) => {
    const { root, runGit, startTask } = createFixtureWithContractDirectory();
    runGit("checkout", "--quiet", "-B", branch);
    runGit("rm", "--quiet", "ops/limits.yml");
    startTask("fix-scheduler", overrides);
    expect(getStaleContractNotices(loadProject(root))).toEqual(notice ? [expect.stringContaining(notice)] : []);
  });

  test("reports a contract that is not git-ignored", () => {
    const { root } = createFixture({ ".salacia/contract.json": {} });
    expect(getStaleContractNotices(loadProject(root))).toEqual([expect.stringContaining("is not ignored by git")]);
  });
});

test("a task text that says nothing gives no contract", async () => {
  const { root } = createFixture({ "src/history.ts": "// hello, continue with the hidden things", "src/db.ts": "" });
  const draftTaskContract = (description) =>
    draftContract(loadProject(root), { named: [], learned: [], description }, vi.fn());
  for (const description of ["hi", "Hello!", "ok, continue", "fix it please", "do the thing", "wip"])
    expect(() => draftTaskContract(description), description).toThrow(/does not say what changes.*--files/);
  expect(draftTaskContract("fix db").allowedPaths).toContain("src/db.ts");
  expect(await runCli(["scope", "init", "--task", "hi"], { cwd: root })).toMatchObject({ code: 1 });
  expect(existsSync(join(root, CONTRACT_PATH))).toBe(false);
});
