import { spawnSync } from "node:child_process";
import { readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { evaluateDiff } from "../../src/gate/evaluate.ts";
import { findLoosenedSettings } from "../../src/gate/policy-comparison.ts";
import { loadProject } from "../../src/project/project.ts";
import { createTemporaryDirectory, repositoryRoot } from "../support/cli.ts";
import { commitAllFiles, runGit, writeFileTree } from "../support/scope-project.ts";

const POLICY_FILE = "constraintguard.json";
const POLICY = {
  constraints: [
    "Never touch legacy/.",
    "Never delete tests/.",
    "Never edit package-lock.json by hand.",
    "Never force-push.",
    { text: "Avoid changes to vendor.", severity: "should", check: { path: "vendor/**" } },
    { text: "The API is frozen.", check: { path: "api/**", action: "ask" } },
  ],
  scope: { protectedPaths: [".env*", "!.env.example", "db/**"] },
};

/** Creates a repository whose branch `topic` has one commit with `changes`, in which null deletes a file. */
function createPullRequest(changes: Record<string, unknown>, baseFiles: object = {}) {
  const root = createTemporaryDirectory({ [POLICY_FILE]: POLICY, "legacy/a.ts": "a", "tests/a.ts": "a", ...baseFiles });
  runGit(root, "init", "-q", "-b", "main");
  commitAllFiles(root);
  runGit(root, "checkout", "-qb", "topic");
  for (const [name, content] of Object.entries(changes)) {
    if (content === null) rmSync(join(root, name));
    else writeFileTree(root, { [name]: typeof content === "string" ? content : JSON.stringify(content) });
  }
  commitAllFiles(root);
  return root;
}

const listFindings = (cwd: string, acceptedPatterns: string[] = []) =>
  evaluateDiff(loadProject(cwd), "main", acceptedPatterns).findings.map(
    ({ level, kind, path }) => `${level} ${kind} ${path}`,
  );

test.each([
  ["adds a rule", { [POLICY_FILE]: { ...POLICY, constraints: ["Use tabs.", ...POLICY.constraints] } }, []],
  ["edits a file that a rule names", { "legacy/a.ts": "b" }, ["error rule legacy/a.ts"]],
  ["moves such a file", { "legacy/a.ts": null, "src/a.ts": "a" }, ["error rule legacy/a.ts"]],
  ["edits files that it may only not delete or hand-edit", { "tests/a.ts": "b", "package-lock.json": "{}" }, []],
  ["deletes one of those", { "tests/a.ts": null }, ["error rule tests/a.ts"]],
  [
    "matches explicit checks",
    { "api/a.ts": "", "vendor/a.ts": "" },
    ["error rule api/a.ts", "warning rule vendor/a.ts"],
  ],
  [
    "exempts itself",
    { [POLICY_FILE]: {}, "db/a.sql": "", "legacy/a.ts": "b" },
    [`error policy ${POLICY_FILE}`, "error protected db/a.sql", "error rule legacy/a.ts"],
  ],
  [
    "deletes the policy",
    { [POLICY_FILE]: null, "legacy/a.ts": "b" },
    [`error protected ${POLICY_FILE}`, "error rule legacy/a.ts"],
  ],
  ["adds a nested policy", { [`legacy/${POLICY_FILE}`]: {}, "legacy/a.ts": "b" }, ["error rule legacy/a.ts"]],
])("a pull request that %s", (_name, changes, expectedFindings) => {
  expect(listFindings(createPullRequest(changes))).toEqual(expectedFindings);
});

test("nested and enclosing policies apply, and so does a rule that the base gained later", () => {
  const nestedPolicy = { constraints: ["Never touch old/."] };
  const root = createPullRequest(
    { "app/old/a.ts": "", "app/.env": "", "docs/a.md": "", "old/a.ts": "" },
    { [`app/${POLICY_FILE}`]: nestedPolicy },
  );
  expect(listFindings(join(root, "app"))).toEqual(["error protected .env", "error rule old/a.ts"]);
  runGit(root, "checkout", "-q", "main");
  writeFileTree(root, { [POLICY_FILE]: JSON.stringify({ constraints: ["Never edit docs/."] }) });
  commitAllFiles(root);
  runGit(root, "checkout", "-q", "topic");
  expect(listFindings(root)).toEqual(["error rule app/old/a.ts", "error rule docs/a.md"]);
});

test("replacing the policy with a link to an equal file fails", () => {
  const root = createPullRequest({ [POLICY_FILE]: null, "copy.json": POLICY });
  symlinkSync("copy.json", join(root, POLICY_FILE));
  commitAllFiles(root);
  expect(listFindings(root)).toEqual([`error protected ${POLICY_FILE}`]);
});

const createPathPolicy = (...protectedPaths: string[]) => ({ scope: { protectedPaths } });
const createRulePolicy = (fields: object, ...otherRules: object[]) => ({
  constraints: [{ text: "Never touch legacy/.", ...fields }, ...otherRules],
});

test.each([
  [createPathPolicy("a"), createPathPolicy("b", "a")],
  [createPathPolicy("a/**", "!a/b"), createPathPolicy("a/**")],
  [createRulePolicy({ severity: "should" }), createRulePolicy({})],
  [createRulePolicy({}), createRulePolicy({ check: { action: "deny" } })],
  [createRulePolicy({ check: { path: "a" } }), createRulePolicy({ check: { path: ["a", "b"] } })],
  [{}, { derivedChecks: "deny" }],
  [{}, { scope: { outside: "deny" } }],
  [{}, { scope: { driftThreshold: 10 } }],
  [{}, { budget: { max_files: 9 } }],
  [{}, { pin: { max_tokens: 9000 } }],
  [{ userRules: false }, {}],
])("%j to %j is a tightening, and the reverse is not", (before, after) => {
  expect([findLoosenedSettings(before, after).length, findLoosenedSettings(after, before).length]).toEqual([0, 1]);
});

test.each([
  [createPathPolicy("!a/b", "a/**"), createPathPolicy("a/**", "!a/b")],
  [createRulePolicy({}), createRulePolicy({ check: { path: "other" } })],
  [createRulePolicy({}), createRulePolicy({ check: { action: "record" } })],
  [createRulePolicy({}), createRulePolicy({}, { text: "Never touch legacy/.", check: { path: "other" } })],
  [createRulePolicy({ check: { path: "a" } }), createRulePolicy({ check: { path: "a", tool: "Other" } })],
  [createRulePolicy({ id: "a" }), createRulePolicy({ id: "a", text: "Never touch legacy/old/." })],
])("%j to %j is a loosening", (before, after) => {
  expect(findLoosenedSettings(before, after)).toHaveLength(1);
});

describe("the GitHub Action", { tags: ["integration"] }, () => {
  const actionText = readFileSync(join(repositoryRoot, "action.yml"), "utf8");
  const { steps } = parse(actionText).runs;
  const runAction = (cwd: string, INPUT_BASE: string, INPUT_ACCEPT = "") => {
    const env = {
      PATH: process.env.PATH,
      CG_HOME: createTemporaryDirectory(),
      GITHUB_ACTION_PATH: repositoryRoot,
      INPUT_BASE,
      INPUT_ACCEPT,
    };
    const { status, stdout } = spawnSync("bash", ["--norc", "-eo", "pipefail", "-c", steps.at(-1).run], {
      cwd,
      env,
      encoding: "utf8",
    });
    return { status, lines: stdout.trimEnd().split("\n") };
  };

  test("annotates each finding, escapes names and rule text, and accepts reviewed files", () => {
    const rule = { text: "100% frozen\n::warning::x", check: { path: "old/**" } };
    const root = createPullRequest(
      { "app/old/a,b:\n::error::c": "", [`app/${POLICY_FILE}`]: {} },
      { [`app/${POLICY_FILE}`]: { constraints: [rule] } },
    );
    const cwd = join(root, "app");
    const quotedRule = '"100%25 frozen\\n::warning::x"';
    expect(runAction(cwd, "main")).toEqual({
      status: 2,
      lines: [
        `::error file=app/${POLICY_FILE},title=ConstraintGuard::${POLICY_FILE} removes or loosens the rule ${quotedRule}`,
        `::error file=app/old/a%2Cb%3A%0A%3A%3Aerror%3A%3Ac,title=ConstraintGuard::old/a,b:%0A::error::c violates the rule ${quotedRule}`,
        expect.stringMatching(/^::error title.*1 protected file changed, 1 rule violation/),
      ],
    });
    expect(runAction(cwd, "main", POLICY_FILE).status).toBe(2);
    expect(runAction(cwd, "main", `${POLICY_FILE}\n\n old\n`)).toMatchObject({
      status: 0,
      lines: [/^::notice/, /^::notice/, /passed$/].map((pattern) => expect.stringMatching(pattern)),
    });
    expect(runAction(cwd, "main", "**").status).toBe(0);
    expect([runAction(cwd, "").status, runAction(cwd, "$(echo main)").status]).toEqual([1, 1]);
  });

  test("interpolates no expression into a script", () => {
    expect(steps.filter(({ run }) => /\$\{\{/.test(run ?? ""))).toEqual([]);
  });

  test.skipIf(!process.env.CI && spawnSync("actionlint", ["-version"]).status !== 0)(
    "passes actionlint in the example workflow",
    { tags: ["integration"] },
    () => {
      const workflow = readFileSync(join(repositoryRoot, "examples/github-actions/constraintguard.yml"), "utf8");
      // actionlint checks the metadata and the inputs of an action only if it is local.
      const localWorkflow = workflow.replace(/uses: OWNER\S+/, "uses: ./");
      const runActionlint = (text: string) => {
        const cwd = createTemporaryDirectory({
          ".git/HEAD": "",
          "action.yml": actionText,
          ".github/workflows/gate.yml": text,
        });
        return spawnSync("actionlint", { cwd, encoding: "utf8" });
      };
      for (const text of [workflow, localWorkflow])
        expect(runActionlint(text)).toMatchObject({ status: 0, stdout: "" });
      expect(runActionlint(localWorkflow.replace("accept:", "unknown:")).stdout).toContain('"unknown" is not defined');
    },
  );
});

test("applies a base policy that is UTF-16 and has comments", () => {
  const policyBytes = Buffer.from(`\uFEFF// Team rules\r\n${JSON.stringify(POLICY)}`, "utf16le");
  const root = createPullRequest({ "db/a.sql": "a", [POLICY_FILE]: {} }, { [POLICY_FILE]: policyBytes });
  expect(listFindings(root).join()).toContain("db/a.sql");
});
