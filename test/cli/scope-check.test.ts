import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { HOOK_HARNESSES } from "../../src/harnesses/registry.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { commitAllFiles, contract, createShopProject, runGit, writeFileTree } from "../support/scope-project.ts";

function createGitProject() {
  const { root, removeProject } = createShopProject({ git: true });
  onTestFinished(removeProject);
  return root;
}

async function runScopeCheck(cwd, ...args) {
  const { code, stdout } = await runCli(["scope", "check", "--json", ...args], { cwd });
  const { files, drift_score } = JSON.parse(stdout);
  return { code, score: drift_score, files: files.map(({ path, zone }) => `${zone} ${path}`) };
}

test("path arguments are relative to the working directory", async () => {
  expect(
    await runScopeCheck(
      join(createGitProject(), "app"),
      "pay/a.ts",
      "settings.ts",
      "main.ts",
      "../dist/a",
      "pay/secrets",
    ),
  ).toEqual({
    code: 2,
    score: 50,
    files: ["allowed app/pay/a.ts", "soft app/settings.ts", "outside app/main.ts", "excluded dist/a", "protected .env"],
  });
});

test("the diff includes staged, unstaged and untracked files, and both paths of a rename", async () => {
  const root = createGitProject();
  writeFileTree(root, { "docs/概要.md": "new", "app/pay/a b.ts": "" });
  runGit(root, "mv", "README.md", "app/pay/README.md");
  expect(await runScopeCheck(join(root, "docs"))).toEqual({
    code: 0,
    score: 10,
    files: ["outside README.md", "allowed app/pay/README.md", "allowed app/pay/a b.ts", "outside docs/概要.md"],
  });
});

test("--base counts this branch's commits and not the base's", async () => {
  const root = createGitProject();
  const commitFile = (name) => {
    writeFileTree(root, { [name]: "new" });
    runGit(root, "commit", "-qam", name);
  };
  runGit(root, "branch", "topic");
  commitFile("README.md");
  runGit(root, "checkout", "-q", "topic");
  commitFile("db/001.sql");
  expect(await runScopeCheck(root, "--base", "main")).toEqual({ code: 2, score: 40, files: ["protected db/001.sql"] });
  expect(await runCli(["scope", "check", "--base", "absent"], { cwd: root })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("absent"),
  });
});

test("the gate fails over the threshold, not at it", async () => {
  const root = createGitProject();
  expect([(await runScopeCheck(root, ..."abcdef")).code, (await runScopeCheck(root, ..."abcdefg")).code]).toEqual([
    0, 2,
  ]);
});

test("adding guard configuration files passes, and loosening a committed policy fails", async () => {
  const root = createTemporaryDirectory({
    "constraintguard.json": {},
    ".constraintguard/contract.json": contract,
    "app/pay/a.ts": "",
  });
  runGit(root, "init", "-q", "-b", "main");
  expect(await runScopeCheck(root)).toEqual({ code: 0, score: 0, files: ["allowed app/pay/a.ts"] });
  commitAllFiles(root);
  writeFileTree(root, { "constraintguard.json": '{ "derivedChecks": "off" }' });
  expect(await runScopeCheck(root)).toMatchObject({ code: 2, files: ["protected constraintguard.json"] });
});

test("new hook settings pass only if they install the hooks and do not disable them", async () => {
  const root = createTemporaryDirectory({ "constraintguard.json": {} });
  commitAllFiles(root);
  for (const { name } of HOOK_HARNESSES) await runCli(["install", name, "--shared"], { cwd: root });
  expect(await runScopeCheck(root)).toMatchObject({ code: 0 });

  const amendSettings = (file: string, fields: object) =>
    [file, JSON.stringify({ ...JSON.parse(readFileSync(join(root, file), "utf8")), ...fields })] as const;
  const disablingFiles = Object.fromEntries([
    [
      ".claude/settings.json",
      amendSettings(".claude/settings.json", { KEY: true })[1].replace("KEY", "\\u0064isableAllHooks"),
    ],
    [".codex/config.toml", "# constraintguard\n[features]\nhooks = false\n"],
    amendSettings(".cursor/hooks.json", { hooks: {}, note: "constraintguard" }),
    amendSettings(".gemini/settings.json", { hooksConfig: { disabled: ["constraintguard"] } }),
    amendSettings(".github/hooks/constraintguard.json", { disableAllHooks: true }),
    [".opencode/plugins/constraintguard.ts", "// ConstraintGuard\n"],
    amendSettings(".qwen/settings.json", { disableAllHooks: true }),
  ]);
  writeFileTree(root, disablingFiles);
  const files = Object.keys(disablingFiles).map((file) => `protected ${file}`);
  expect(await runScopeCheck(root)).toMatchObject({ code: 2, files });
});

test.each([
  [{}, /no contract or policy/],
  [{ "constraintguard.json": "{" }, /constraintguard\.json:1:2/],
  [{ "constraintguard.json": {} }, /^error: git cannot list[^\n]*\n$/],
])("exits with code 1 if the scope cannot be checked: %j", async (files, message) => {
  const { code, stderr } = await runCli(["scope", "check"], { cwd: createTemporaryDirectory(files) });
  expect(code).toBe(1);
  expect(stderr).toMatch(message);
});

test("explain prints the decision and the pattern, for a path or a command", async () => {
  const cwd = createGitProject();
  expect((await runCli(["scope", "explain", "app/pay/a.ts"], { cwd })).stdout).toMatch(
    /allow[\s\S]*matches app\/pay\/\*\*/,
  );
  const { stdout } = await runCli(["scope", "explain", "--json", "make | tee /tmp/a && rm -r keys"], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({
    decision: "deny",
    files: [{ path: "keys/site.pem", pattern: "*.pem" }],
    scratch: [expect.stringMatching(/\/tmp\/a$/)],
    opaque: true,
  });
});

test.each([
  ["git push -f", "ask", ["Never force-push."]],
  ["legacy/a.ts", "record", ["Never touch legacy/."]],
  ["git push -f && rm .env", "deny", ["Never force-push."]],
  ["git push", "allow", []],
])("explain applies the checks of the policy to %s", async (target, decision, ruleTexts) => {
  const constraints = [
    { text: "Never force-push.", check: { command: "git push --force", action: "ask" } },
    "Never touch legacy/.",
  ];
  const cwd = createTemporaryDirectory({
    "constraintguard.json": { constraints, scope: { protectedPaths: [".env"] } },
  });
  const { stdout } = await runCli(["scope", "explain", "--json", target], { cwd });
  expect(JSON.parse(stdout)).toMatchObject({ decision, violations: ruleTexts.map((text) => ({ text })) });
  expect((await runCli(["scope", "explain", target], { cwd })).stdout).toContain(
    [`Decision: ${decision}`, ...ruleTexts.map((text) => `  breaks    "${text}"`)].join("\n"),
  );
});

test("a directory argument expands to its files", async () => {
  const cwd = createGitProject();
  expect(await runScopeCheck(cwd, "services")).toMatchObject({
    code: 2,
    files: ["protected services/mail/.env", "outside services/mail/send.ts"],
  });
  expect((await runCli(["scope", "explain", "app/web"], { cwd })).stdout).toMatch(
    /^Decision: ask\n.*app\/web\/page\.ts/,
  );
});

test("a worktree inside the project is not reported as a change", async () => {
  const root = createGitProject();
  runGit(root, "worktree", "add", "-q", "trees/one");
  expect((await runScopeCheck(root)).files).toEqual([]);
});

test("explain accepts a command as separate arguments", async () => {
  const cwd = createGitProject();
  const { stdout } = await runCli(["scope", "explain", "--json", "rm", "-f", "docs/road map.md"], { cwd });
  expect(JSON.parse(stdout).files).toMatchObject([{ path: "docs/road map.md" }]);
  expect((await runCli(["scope", "explain", "--jsno", "a"], { cwd })).code).toBe(1);
});
