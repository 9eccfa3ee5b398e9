import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { loadProject } from "../../src/project/project.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { commitAllFiles, contract, createScopeEvaluator, runGit, writeFileTree } from "../support/scope-project.ts";

const CONTRACT_PATH = ".constraintguard/contract.json";
const contractText = JSON.stringify(contract, null, 2);

test("the scope is undefined without a policy or contract", () => {
  expect(loadProject(createTemporaryDirectory()).scope).toBeUndefined();
});

test("the root is found from a subdirectory, even inside a nested repository", () => {
  const root = createTemporaryDirectory({ [CONTRACT_PATH]: contract, "vendor/a/.git/HEAD": "" });
  expect(loadProject(join(root, "vendor/a/absent"))).toMatchObject({ root, contract });
});

test.each([
  ["a byte-order mark", `\ufeff${contractText}`],
  ["UTF-16", Buffer.from(`\ufeff${contractText}`, "utf16le")],
  ["CRLF", contractText.replaceAll("\n", "\r\n")],
])("a contract saved with %s is parsed identically", (_, content) => {
  expect(loadProject(createTemporaryDirectory({ [CONTRACT_PATH]: content }))).toMatchObject({
    contract,
    loadError: undefined,
  });
});

test.each([
  [CONTRACT_PATH, '{\n"allowedPaths": ["a"]\n"x": 1}', /contract\.json:3:1: .*missing comma/],
  [CONTRACT_PATH, '// mine\n{"allowedPaths": [,]}', /contract\.json:2:19: .*expected a value/],
  [CONTRACT_PATH, "```json\n{}\n```", /contract\.json:1:1: .*Markdown fence/],
  [CONTRACT_PATH, '{"protected_paths": ["a"]}', /"protected_paths" is unknown; write "protectedPaths"/],
  [CONTRACT_PATH, '{"protectedPaths": ["a"],\n"protectedPaths": []}', /contract\.json:2:1: .*duplicate key/],
  ["constraintguard.json", '{"scope": {"protectedPaths": ["a"]}, "scope": {}}', /json:1:38: .*duplicate key/],
  [CONTRACT_PATH, "", /is empty/],
  [CONTRACT_PATH, '{"allowedPaths": "a"}', /allowedPaths must be a list in square brackets/],
  [CONTRACT_PATH, JSON.stringify({ protectedPaths: ["*a".repeat(20)] }), /over the limit/],
  [`${CONTRACT_PATH}/a`, "", /cannot read .*contract\.json/],
  ["constraintguard.json", '{"scope": {"protected": []}}', /constraintguard\.json: .*unknown key "protected"/],
  ["constraintguard.json", "null", /constraintguard\.json: .*must be an object/],
])("an invalid %s denies writes and allows reads: %j", (name, content, message) => {
  const { evaluateToolCall } = createScopeEvaluator(createTemporaryDirectory({ [name]: content }));
  expect(evaluateToolCall("Write", { file_path: "a" })).toMatchObject([
    { decision: "deny", reason: expect.stringMatching(message) },
  ]);
  expect(evaluateToolCall("Bash", { command: "cat a" })).toEqual([]);
});

test("a contract may contain unknown keys, and the same key in two objects", () => {
  const content = '{"notes": {"taskId": "\\u0022"}, "taskId": "a", "allowedTools": [], "protocol": 1}';
  expect(loadProject(createTemporaryDirectory({ [CONTRACT_PATH]: content })).loadError).toBeUndefined();
});

test("a generatedAt value in seconds is not interpreted as milliseconds", () => {
  const { scope } = loadProject(
    createTemporaryDirectory({ [CONTRACT_PATH]: { ...contract, generatedAt: 1_800_000_000 } }),
  );
  expect([scope.getScopeAt(1_700_000_000_000), scope.getScopeAt(1_800_000_000_000)]).toEqual([undefined, scope]);
});

describe("a package with its own policy or contract", () => {
  const packageFiles = { "api/constraintguard.json": {} };
  const policy = { "constraintguard.json": { scope: { protectedPaths: [".env", "db/**", "api/keys/**"] } } };

  test.each([packageFiles, { "api/.salacia/contract.json": { protectedPaths: ["!.env"] } }])(
    "keeps the repository's protected paths: %j",
    (packageConfig) => {
      const { getDecision, project } = createScopeEvaluator(
        join(createTemporaryDirectory({ ...policy, ...packageConfig }), "api"),
      );
      const decisions = [".env", "keys/a", "../db/a", "db/a", "a"].map((path) => getDecision("Write", { path }));
      expect(decisions).toEqual(["deny", "deny", "deny", "allow", "allow"]);
      expect(project.scope.zones.isProtectedPath("keys/a")).toBe(true);
    },
  );

  test("is subject to the repository's contract only from its generatedAt time", () => {
    const { scope } = loadProject(
      join(createTemporaryDirectory({ [CONTRACT_PATH]: contract, ...packageFiles }), "api"),
    );
    const isEnvProtectedAt = (time) => scope.getScopeAt(time)?.zones.isProtectedPath(".env") ?? false;
    expect([isEnvProtectedAt(contract.generatedAt - 1), isEnvProtectedAt(contract.generatedAt)]).toEqual([false, true]);
  });

  test("has a load error if the repository's policy is invalid", () => {
    expect(
      loadProject(join(createTemporaryDirectory({ "constraintguard.json": "{", ...packageFiles }), "api")).loadError,
    ).toMatch(/json:1:2/);
  });

  test("ignores the enclosing policy if it is a separate repository", () => {
    const root = createTemporaryDirectory({ ...policy, ...packageFiles, "api/.git/HEAD": "" });
    expect(createScopeEvaluator(join(root, "api")).getDecision("Write", { path: ".env" })).toBe("allow");
  });
});

test("salacia-guard's contract and config files are supported", () => {
  const loadWithSalaciaConfig = (config) =>
    loadProject(createTemporaryDirectory({ ".salacia/contract.json": contract, ".salacia/config.json": config }));
  expect(loadWithSalaciaConfig({ driftThreshold: 12 }).scope.threshold).toBe(12);
  expect(loadWithSalaciaConfig({ enabled: true, driftThreshold: 0 }).scope.threshold).toBe(30);
  expect(loadWithSalaciaConfig({ enabled: false }).scope).toBeUndefined();
  expect(loadWithSalaciaConfig({ enabled: "no" }).loadError).toMatch(/config\.json: enabled must be true or false/);
});

describe.each(["../tree", ".claude/worktrees/tree"])("a worktree at %s", (worktreePath) => {
  function createCheckouts() {
    const main = join(createTemporaryDirectory({ "main/app/pay/a.ts": "" }), "main");
    commitAllFiles(main);
    runGit(main, "worktree", "add", "-q", worktreePath);
    writeFileTree(main, { [CONTRACT_PATH]: contractText });
    return { main, worktree: join(main, worktreePath) };
  }

  test("uses the main checkout's contract", () => {
    const { worktree } = createCheckouts();
    const { project, getDecision } = createScopeEvaluator(join(worktree, "app"));
    expect(project.root).toBe(worktree);
    expect(["app/pay/a.ts", "a", "db/a"].map((path) => getDecision("Write", { path }, worktree))).toEqual([
      "allow",
      "ask",
      "deny",
    ]);
  });

  test("is included in the reason if the agent writes to the main checkout", () => {
    const { main, worktree } = createCheckouts();
    const scopeDecisions = ["app/pay/a.ts", "db/a"].flatMap((path) =>
      createScopeEvaluator(worktree).evaluateToolCall("Write", { path: join(main, path) }),
    );
    const reason = expect.stringContaining(worktree);
    expect(scopeDecisions).toMatchObject([
      { decision: "ask", reason },
      { decision: "deny", reason },
    ]);
  });

  test("denies writes to its protected files by an agent in the main checkout", () => {
    const { main, worktree } = createCheckouts();
    expect(createScopeEvaluator(main).getDecision("Write", { path: join(worktree, "db/a") })).toBe("deny");
  });
});
