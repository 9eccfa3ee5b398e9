import { describe, expect, it } from "vitest";
import { type CheckSet, compileChecks } from "../../../src/constraints/checks/compile.ts";
import { createOfflineWorkspace } from "../../../src/project/offline-workspace.ts";
import { analyzeCall } from "../../../src/tool-calls/analyze-call.ts";
import { createRule } from "../../support/rules.ts";

const workspace = createOfflineWorkspace("/project");
/**
 * Creates a tool call. A string `callSpec` is a shell command, or the path for a `Write` call if it starts with `@`.
 */
const createToolCall = (callSpec) =>
  typeof callSpec !== "string"
    ? { id: "1", ...callSpec }
    : callSpec.startsWith("@")
      ? { id: "1", name: "Write", input: { file_path: callSpec.slice(1), content: "" } }
      : { id: "1", name: "Bash", input: { command: callSpec } };
const findCallViolations = (checks: CheckSet, callSpec, waivedKeys?) =>
  checks.findViolations(createToolCall(callSpec), analyzeCall(createToolCall(callSpec), workspace), waivedKeys);
const filterViolatingCalls = (entry, calls) =>
  calls.filter((callSpec) => findCallViolations(compileChecks([entry], "record", workspace), callSpec).length > 0);

describe("explicit checks", () => {
  it.each([
    [
      { command: "git push --force" },
      [
        "git push -f",
        "cd a && git -C b push origin main --force",
        "bash -c 'git push -uf'",
        "git push origin +main",
        "/usr/bin/git push --force",
      ],
      [
        "git push",
        "echo git push --force",
        'git commit -m "git push --force"',
        "git log push --force",
        "git push --force-with-lease",
      ],
    ],
    [{ command: "rm -rf" }, ["rm -fr a", "rm -r -f a", "sudo rm --recursive --force a"], ["rm -r a", "rm -- -rf"]],
    [
      { command: ["kubectl delete", "npm publish"] },
      ["kubectl -n prod delete pod a", "npm publish"],
      ["kubectl get delete", "npm run publish"],
    ],
    [{ command: "git push origin main" }, ["git push origin HEAD:main"], ["git push origin main-2"]],
    [{ command: "psql *prod*" }, ["psql postgres://db/prod"], ["psql dev"]],
    [{ command: "deploy --env=prod" }, ["deploy --env prod", "deploy --env=prod"], ["deploy --env=dev"]],
    [
      { path: ["db/**", "!db/seeds/**"] },
      ["@db/a.sql", "echo x > db/a.sql", "@src/../db/a.sql"],
      ["cat db/a.sql", "@db/seeds/a.sql", "@src/db.ts"],
    ],
    [{ tool: "mcp__github__*" }, [{ name: "mcp__github__merge", input: null }], ["ls"]],
    [
      { tool: "send_email", argument: { "message.to": ["!*@example.com", "!*@example.org"] } },
      [{ name: "send_email", input: { message: { to: ["a@example.com", "b@other.test"] } } }],
      [
        { name: "send_email", input: { message: { to: "A@Example.org" } } },
        { name: "send_email", input: {} },
        { name: "draft", input: { message: { to: "b@other.test" } } },
      ],
    ],
    [
      { argument: { sql: "*drop table*" } },
      [{ name: "query", input: { sql: "/* a */\nDROP TABLE a;\n" } }],
      [{ name: "query", input: { sql: "select 1" } }],
    ],
  ])("%j", (check, violatingCalls, compliantCalls) => {
    expect(
      filterViolatingCalls({ rule: createRule("A rule."), check }, [...violatingCalls, ...compliantCalls]),
    ).toEqual(violatingCalls);
  });
});

describe("derived checks", () => {
  it.each([
    [
      "Never push to main.",
      ["git push origin main", "git push origin HEAD:refs/heads/main", "git checkout main && git push"],
      [
        "git push origin main:feature",
        "git push origin maintenance",
        "git push",
        "git pull origin main",
        "git push --dry-run origin main",
      ],
    ],
    [
      "**NEVER** push directly to `main` or `master`, always open a PR",
      ["git push origin master"],
      ["git push origin fix"],
    ],
    [
      "Never commit unasked",
      ["git commit -m x", "git add . && git commit"],
      ["git log --grep commit", "git commit-graph write", "echo git commit"],
    ],
    ["don't commit or push, I'll do that myself", ["git commit", "git push"], ["git status", "git stash push"]],
    ["Only commit when I ask.", ["git commit"], ["git diff"]],
    ["Do not force-push.", ["git push --force-with-lease", "git push -f"], ["git push"]],
    [
      "Don't touch `db/`",
      ["@db/a.sql", "@api/db/a.sql", "sed -i s/a/b/ db/a.sql", "rm db/a.sql"],
      ["cat db/a.sql", "@dbx/a.sql", "@/tmp/db/a.sql", "cp db/a.sql b.sql"],
    ],
    ["pls leave legacy/ alone", ["@legacy/a.php"], ["@src/legacy.ts"]],
    ["Do not edit or delete the vendor folder", ["@vendor/a.go"], ["@a.go"]],
    ["Never edit package-lock.json by hand.", ["@package-lock.json"], ["npm install"]],
    ["Only edit files in packages/web", ["@packages/api/a.ts"], ["@packages/web/a.ts", "@/tmp/a"]],
    ["Don't modify the tests.", ["@test/a.ts", "@src/a.test.ts"], ["@src/a.ts"]],
    ["Don't delete docs/", ["rm docs/a.md"], ["@docs/a.md"]],
    ["Never read .env", ["cat .env"], ["cat .env.example"]],
    ["Never commit .env", ["git add .env"], ["git commit -m x"]],
    [
      "Use pnpm, not npm.",
      ["npm install", "npm run build"],
      ["pnpm install", "npm view react", "npm i -g pnpm", "npm --version", "grep npm README.md"],
    ],
    ["We use pnpm here, never npm.", ["npm install"], ["pnpm install"]],
    ["Always use uv", ["pip install a", "python3 -m pip install a"], ["uv pip install a", "uv add a"]],
    [
      "No new dependencies.",
      ["npm i -D left-pad", "pnpm --filter web add a", "pip install requests", "cargo add serde"],
      [
        "npm install",
        "npm ci",
        "pip install -r requirements.txt",
        "pip install -e .",
        "npm install --omit dev",
        "pnpm install --frozen-lockfile 2>&1",
      ],
    ],
    ["NEVER run: `npm run seed`, `npm run wipe`", ["npm run wipe"], ["npm run check"]],
    ["Never use `git add -A` or `git add .`", ["git add --all", "git add ."], ["git add src/a.ts"]],
    ["Never use sudo", ["sudo ls"], ["ls sudo"]],
    ["Never skip the pre-commit hooks", ["git commit -nm x", "git push --no-verify"], ["git commit -m -n"]],
    [
      "Do not add Co-Authored-By",
      [`git commit -m "$(cat <<'EOF'\nFix\n\nCo-Authored-By: A\nEOF\n)"`],
      ["git commit -m Fix"],
    ],
    ["Nunca hagas push a main.", ["git push origin main"], ["git push origin a"]],
    ["Keine neuen Abhängigkeiten.", ["npm i a"], ["npm i"]],
    ["Ne touche pas au dossier db/", ["@db/a"], ["@a"]],
    ["不要提交代码。", ["git commit"], ["git push"]],
    ["npmではなくpnpmを使ってください", ["npm i"], ["pnpm i"]],
  ])("%s", (text, violatingCalls, compliantCalls) => {
    expect(filterViolatingCalls({ rule: createRule(text) }, [...violatingCalls, ...compliantCalls])).toEqual(
      violatingCalls,
    );
  });

  it.each([
    "Never commit secrets.",
    "Don't commit broken code.",
    "Don't commit without running the tests.",
    "Never commit until the tests pass.",
    "If CI is red, don't push.",
    "Never push to main when CI is red.",
    "Never push to main, except for hotfixes.",
    "Never push to main. Hotfixes are fine.",
    "Don't push, it's fine once CI is green.",
    "Don't forget to commit.",
    "Don't push back on feedback.",
    "Never commit and push in one step.",
    "No commits over 400 lines.",
    "Don't commit to a design too early.",
    "Always commit after each step.",
    "Don't touch db/ without a backup.",
    "Don't change existing migrations.",
    "Don't change the API of db/a.ts",
    "Never use `any`.",
    "Use tabs, not spaces.",
    "Use pnpm not npm in the frontend.",
    "Prefer pnpm to npm.",
    "Don't add unnecessary dependencies.",
    "Never commit, push or deploy on Fridays.",
  ])("derives no check from: %s", (text) => {
    const calls = [
      "git commit -m x",
      "git push origin main",
      "@db/a.ts",
      "@migrations/a.sql",
      "npm install a",
      "any",
      "spaces",
    ];
    expect(filterViolatingCalls({ rule: createRule(text) }, calls)).toEqual([]);
  });

  it("queries git for the current branch if a push has no refspec", () => {
    const compileChecksOnBranch = (branch) =>
      compileChecks([{ rule: createRule("Never push to main") }], "record", {
        ...workspace,
        disk: { runGit: () => `${branch}\n` },
      });
    expect(findCallViolations(compileChecksOnBranch("main"), "git push")).toMatchObject([{ detail: "git push" }]);
    expect(findCallViolations(compileChecksOnBranch("fix"), "git push")).toEqual([]);
    expect(findCallViolations(compileChecksOnBranch("main"), "cd ../other && git push")).toEqual([]);
  });

  it("blocks only if configured to, and never applies derivedAction to a should rule", () => {
    const compileCommitCheck = (derivedAction, overrides = {}, check = undefined) =>
      compileChecks([{ rule: createRule("Never commit.", overrides), check }], derivedAction, workspace);
    const getEnforcementAndActions = (checks) => [
      checks.isEnforcing,
      ...findCallViolations(checks, "git commit").map(({ action }) => action),
    ];
    expect(getEnforcementAndActions(compileCommitCheck("record"))).toEqual([false, "record"]);
    expect(getEnforcementAndActions(compileCommitCheck("deny"))).toEqual([true, "deny"]);
    expect(getEnforcementAndActions(compileCommitCheck("off"))).toEqual([false]);
    expect(getEnforcementAndActions(compileCommitCheck("deny", { severity: "should" }))).toEqual([false, "record"]);
    expect(getEnforcementAndActions(compileCommitCheck("off", {}, { action: "ask" }))).toEqual([true, "ask"]);
  });

  it.each([
    ["Never commit unless I ask", "user", "looks good, now commit it", true],
    ["Never commit unless I ask", "policy", "yes", true],
    ["Don't commit.", "user", "fix the test and commit", true],
    ["Don't commit.", "user", "I allow you to commit with --no-verify", true],
    ["Don't commit.", "user", "you're allowed to commit", true],
    ["Don't commit.", "user", "you are not allowed to commit", false],
    ["Don't commit.", "user", "comit", true],
    ["Don't commit.", "user", "ok, commti this", true],
    ["Don't commit.", "user", "don't comit", false],
    ["Don't commit.", "user", "comment this", false],
    ["Don't commit.", "user", "yes", false],
    ["Don't commit.", "policy", "commit it", false],
    ["Don't commit.", "user", "don't stash, commit or push", false],
    ["Don't commit.", "user", "commit messages are too long", false],
    ["Don't commit.", "user", "what was the last commit?", false],
    ["Don't commit or push.", "user", "push it", false],
  ])("%s (%s), then %j: waived is %s", (text, origin, prompt, isWaived) => {
    const checks = compileChecks([{ rule: createRule(text, { origin }) }], "record", workspace);
    expect(findCallViolations(checks, "git commit", checks.findWaivedKeys(prompt))).toHaveLength(isWaived ? 0 : 1);
  });
});
