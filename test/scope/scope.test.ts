import { symlinkSync } from "node:fs";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { DriftTracker } from "../../src/scope/drift.ts";
import { Scope } from "../../src/scope/scope.ts";
import { analyzeCall } from "../../src/tool-calls/analyze-call.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { contract, createScopeEvaluator, createShopProject, writeFileTree } from "../support/scope-project.ts";

const workspace = createOfflineWorkspace("/home/dev/shop");
const evaluateWrite = (scope: Scope, file_path: string) =>
  scope.evaluateEffects(analyzeCall({ id: "1", name: "Write", input: { file_path } }, workspace));
const getWriteDecision = (settings, path) => evaluateWrite(new Scope(settings, workspace), path)[0]?.decision;

test("every equivalent form of a protected path is denied", () => {
  const shop = createShopProject();
  onTestFinished(shop.removeProject);
  symlinkSync(shop.root, join(shop.base, "alias"));
  symlinkSync("secrets", join(shop.root, "app/pay/hop"));
  const pathVariants = fc
    .record({
      path: fc.constantFrom(
        ".env",
        "db/001.sql",
        "db/new/a.sql",
        "keys/site.pem",
        "services/mail/.env",
        "app/pay/hop",
        "app/pay/schema/x",
      ),
      start: fc.constantFrom("", "./", `${shop.root}/`, `${shop.base}/alias/`, "../shop/", "app/pay/schema/../"),
      redundantSegments: fc.array(fc.constantFrom("./", "docs/../", "app/pay/../../", "absent/../", ".//"), {
        maxLength: 3,
      }),
      upper: fc.boolean(),
      slash: fc.constantFrom("/", "//", "/./", "\\"),
    })
    .map(({ path, start, redundantSegments, upper, slash }) => {
      // On a case-sensitive file system, a symbolic link resolves only with its exact name, so paths under `app` keep
      // their case.
      const name = upper && !path.startsWith("app") ? path.toUpperCase() : path;
      return start + redundantSegments.join("") + name.replaceAll("/", slash);
    });
  const calls = fc.constantFrom(
    (path) => ["Write", { file_path: path }],
    (path) => ["apply_patch", { command: `*** Begin Patch\n*** Update File: ${path}\n*** End Patch` }],
    (path) => ["Bash", { command: `echo x >> '${path}'` }],
    (path) => ["Bash", { command: `f='${path}'; cp README.md "$f"` }],
    (path) => ["Bash", { command: `tee ${[...path].map((character) => `\\${character}`).join("")}` }],
    (path) => ["shell", { command: ["python3", "-c", `open(${JSON.stringify(path)}, "w")`] }],
  );
  const evaluators = [shop.root, join(shop.base, "alias"), join(shop.base, "alias/docs")].map((cwd) =>
    createScopeEvaluator(cwd),
  );
  fc.assert(
    fc.property(
      pathVariants,
      calls,
      fc.constantFrom(...evaluators),
      (path, createCall, evaluator) => evaluator.getDecision(...createCall(path), shop.root) === "deny",
    ),
    { seed: 11, numRuns: Number(process.env.FUZZ_RUNS ?? 3000) },
  );
});

test("protecting a symbolic link also protects its target", () => {
  const root = createTemporaryDirectory({ "constraintguard.json": { scope: { protectedPaths: [".env"] } } });
  writeFileTree(root, { "config/local": "x" }, { ".env": "config/local" });
  const { getDecision } = createScopeEvaluator(root);
  expect([".env", "config/local", "config/other"].map((path) => getDecision("Write", { path }))).toEqual([
    "deny",
    "deny",
    "allow",
  ]);
});

test("policy.outside sets the decision for an outside write, and an inferred contract downgrades deny to ask", () => {
  expect(getWriteDecision({ contract }, "a")).toBe("ask");
  expect(getWriteDecision({ contract, policy: { outside: "record" } }, "a")).toBe("record");
  expect(getWriteDecision({ contract, policy: { outside: "deny" } }, "a")).toBe("deny");
  expect(getWriteDecision({ contract: { ...contract, inferred: true }, policy: { outside: "deny" } }, "a")).toBe("ask");
});

test("without allowedPaths, only protected paths and guard files are denied", () => {
  const paths = ["a", "/etc/hosts", "constraintguard.json", "~/.codex/config.toml"];
  expect(paths.map((path) => getWriteDecision({ contract: {} }, path))).toEqual(["allow", "allow", "deny", "deny"]);
});

test("a contract cannot negate a protected pattern of the policy", () => {
  expect(getWriteDecision({ contract: { protectedPaths: ["!a"] }, policy: { protectedPaths: ["a"] } }, "a")).toBe(
    "deny",
  );
});

test("only an absolute pattern allows a path outside the project", () => {
  const settings = { contract: { allowedPaths: ["*.ts", "~/notes/**"] } };
  expect(["../other/a.ts", "~/notes/a"].map((path) => getWriteDecision(settings, path))).toEqual(["ask", "allow"]);
});

test.each([
  "/tmp/.env",
  "~/.claude/plans/a.md",
  "~/.claude/projects/x/memory/a.md",
  "~/.gemini/tmp/x/plans/a.md",
  "/dev/null",
])("%s is a scratch path", (path) => expect(evaluateWrite(new Scope({ contract }, workspace), path)).toEqual([]));

test("a contract does not apply before generatedAt", () => {
  const before = contract.generatedAt - 1;
  const scope = new Scope({ contract, policy: { protectedPaths: ["lib"] } }, workspace);
  expect(scope.getScopeAt(contract.generatedAt)).toBe(scope);
  expect([".env", "lib/a"].map((path) => evaluateWrite(scope.getScopeAt(before), path)[0].decision)).toEqual([
    "allow",
    "deny",
  ]);
  expect(
    new Scope({ contract: { generatedAt: new Date(before + 1).toISOString() } }, workspace).getScopeAt(before),
  ).toBeUndefined();
  expect(new Scope({ contract: {}, savedAt: before + 1 }, workspace).getScopeAt(before)).toBeUndefined();
});

test("the reminder contains the task ID and the path patterns", () => {
  expect(new Scope({ contract }, workspace).formatReminder()).toMatch(
    /fix-rounding[\s\S]*app\/pay\/\*\*[\s\S]*Never write: \.env/,
  );
  expect(new Scope({ policy: {} }, workspace).formatReminder()).toBeUndefined();
});

describe("drift", () => {
  const scope = new Scope({ contract: { ...contract, maxFilesChanged: 3 } }, workspace);
  const recordWrite = (drift: DriftTracker, path: string, outcome = {}, taskScope = scope) =>
    drift.recordWrite(taskScope, evaluateWrite(taskScope, path)[0], { blocked: false, suspected: false, ...outcome });

  test("scores each changed file once, and adds 2 points for each file over maxFilesChanged", () => {
    const drift = new DriftTracker();
    const paths = ["app/pay/a", "README.md", "README.md", "app/settings.ts", "app/pay/b", "docs/a", ".env"];
    expect(paths.map((path) => recordWrite(drift, path))).toEqual([0, 5, 0, 0, 2, 7, 42]);
    expect(drift.createReport(scope)).toMatchObject({
      drift_score: 56,
      over_threshold: true,
      out_of_scope: ["README.md", "docs/a", ".env"],
    });
  });

  test("a blocked write is counted and adds no points", () => {
    const drift = new DriftTracker();
    for (const path of [".env", ".env", "app/pay/a"]) recordWrite(drift, path, { blocked: true });
    expect(drift.createReport(scope)).toMatchObject({ drift_score: 0, blocked: 2, out_of_scope: [] });
  });

  test("a file stays suspected until a tool call writes it explicitly", () => {
    const drift = new DriftTracker();
    recordWrite(drift, "a", { suspected: true });
    const restored = new DriftTracker(JSON.parse(JSON.stringify(drift)));
    expect(recordWrite(restored, "a")).toBe(0);
    expect([drift, restored].map((tracker) => tracker.createReport(scope).files[0].suspected)).toEqual([true, false]);
  });

  test("resets for a new task, but not when allowedPaths is extended", () => {
    const drift = new DriftTracker();
    recordWrite(drift, "a");
    const [wider, next] = [{ allowedPaths: ["**"] }, { taskId: "next" }].map(
      (change) => new Scope({ contract: { ...contract, ...change } }, workspace),
    );
    expect([wider, next].map((taskScope) => drift.createReport(taskScope).drift_score)).toEqual([5, 0]);
    expect(recordWrite(drift, "a", {}, next)).toBe(5);
  });
});
