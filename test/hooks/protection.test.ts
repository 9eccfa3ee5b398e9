import { execSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { STARTER_POLICY } from "../../src/cli/commands/init.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { commitAllFiles, runGit, writeFileTree } from "../support/scope-project.ts";
import { createHookDriver, getAdditionalContext, getDecision } from "./hook-driver.ts";

const STARTER_FILES = {
  "constraintguard.json": STARTER_POLICY,
  ".gitignore": ".env\nbuild\n",
  ".env": "FOOD=1\n",
  "site.pem": "old\n",
  "src/main.ts": "foo();\n",
};

function createSession(files = {}, harness: Parameters<typeof createHookDriver>[1] = "claude-code") {
  const driver = createHookDriver({ ...STARTER_FILES, ...files }, harness);
  commitAllFiles(driver.root);
  const sendCommand = (command: string, fields = {}) =>
    driver.sendBeforeTool({ ...driver.createShellCall(command), ...fields });
  return {
    ...driver,
    sendCommand,
    getCommandDecision: (command: string, fields = {}) => getDecision(sendCommand(command, fields)) ?? "allow",
    /** Sends the hooks of `command`, calls `applyEffects` between them, and returns the notice for the user. */
    async simulateCommand(command: string, applyEffects: () => unknown, fields = {}): Promise<string> {
      const call = { ...driver.createShellCall(command), ...fields };
      expect(getDecision(driver.sendBeforeTool(call))).toBeUndefined();
      // File timestamps have a granularity of several milliseconds.
      await setTimeout(20);
      applyEffects();
      return driver.sendAfterTool(call).systemMessage ?? "";
    },
  };
}

const getMismatches = (session, expected: string, commands: string[]) =>
  commands.filter((command) => session.getCommandDecision(command) !== expected);

describe("formatters", () => {
  test.each(["prettier --write .", "biome check --write .", "deno fmt", "git ls-files '*.json' | xargs prettier -w"])(
    "%s is allowed, and only a change to the policy's value is reported",
    async (command) => {
      const { root, simulateCommand } = createSession();
      const writePolicy = (policy) => () =>
        writeFileSync(join(root, "constraintguard.json"), JSON.stringify(policy, null, "\t"));
      const { scope, constraints } = STARTER_POLICY;
      expect(await simulateCommand(command, writePolicy({ scope, constraints }))).toBe("");
      expect(await simulateCommand(command, writePolicy({ constraints }))).toContain("ran: constraintguard.json");
    },
  );

  test("a protected source file is denied unless the formatter ignores it", () => {
    const session = createSession({
      "constraintguard.json": { scope: { protectedPaths: ["lib/**"] } },
      "lib/a.js": "",
    });
    expect(session.getCommandDecision("prettier --write .")).toBe("deny");
    writeFileTree(session.root, { ".prettierignore": "# Vendored\n/lib/\n" });
    expect(session.getCommandDecision("prettier --write .")).toBe("allow");
  });
});

test("a command over the tree is denied only if it would change a protected file", () => {
  const session = createSession();
  const restoreCommands = ["git checkout -- .", "git restore .", "git restore '*.pem'", "git checkout main -- ."];
  const editMatches = (search: string) => `${search} | xargs sed -i s/a/b/`;
  const harmlessSearches = ["grep -rl foo .", "grep -rl absent .", "grep -rlw FOO .", "grep -rl '\\bFOO\\b' ."];
  expect(getMismatches(session, "allow", [...restoreCommands, ...harmlessSearches.map(editMatches)])).toEqual([]);
  writeFileTree(session.root, { "site.pem": "foo\n" });
  const searches = ["grep -rl foo .", "grep -rl FOO .", "grep -rL foo ."];
  expect(getMismatches(session, "deny", [...restoreCommands, ...searches.map(editMatches)])).toEqual([]);
});

test("a substitution in a list of files is denied only if it matches in the policy", () => {
  const { getCommandDecision } = createSession();
  const commands = [
    "find . -name '*.json' -exec sed -i s/TEXT/x/g {} +",
    "git ls-files '*.json' | xargs perl -pi -e s/TEXT/x/",
  ];
  const getDecisions = (text: string) => commands.map((command) => getCommandDecision(command.replace("TEXT", text)));
  expect([getDecisions("absent"), getDecisions("pem")]).toEqual([
    ["allow", "allow"],
    ["deny", "deny"],
  ]);
});

describe("unknown wrappers", () => {
  test.each(["rtk", "rtk proxy", "vault-run --profile test --", "./scripts/with-env.sh", "mise x node@26 --", "a b"])(
    "%s does not change the decision",
    (wrapper) => {
      const session = createSession();
      const wrapCommands = (...commands: string[]) => commands.map((command) => `${wrapper} ${command}`);
      expect([
        ...getMismatches(session, "ask", wrapCommands("git push --force", "cg uninstall")),
        ...getMismatches(session, "deny", wrapCommands("git rm site.pem", "rm .env", "sh -c 'echo > .env'")),
        ...getMismatches(session, "allow", wrapCommands("git push", "cat .env", "echo git push --force")),
      ]).toEqual([]);
    },
  );

  test.each([
    "wrapper ",
    "retry -n 3 ",
    "./scripts/with-env.sh --quiet ",
    "bench 'ls -l' ",
    "runner --command=",
    "tmux new -d -s test ",
    "bundle exec ",
  ])("%s does not change the decision for a quoted command", (wrapper) => {
    const session = createSession();
    const wrapCommands = (...commands: string[]) => commands.map((command) => `${wrapper}"${command}"`);
    const pushes = ["git push --force", "./build.sh && CI=1 git push -f", "git commit -m 'Fix the bug.'; git push -f"];
    expect([
      ...getMismatches(session, "ask", wrapCommands(...pushes, "cg uninstall")),
      ...getMismatches(session, "deny", wrapCommands("rm .env", "cd src && echo a > ../.env")),
      ...getMismatches(session, "allow", wrapCommands("git push", "cat .env", "echo git push --force")),
    ]).toEqual([]);
  });

  test("a command that git executes is checked", () => {
    const commands = ["rebase -x 'git push -f' main", "submodule foreach 'git push -f'", "bisect run git push -f"];
    const gitCommands = commands.map((command) => `git ${command}`);
    expect(getMismatches(createSession(), "ask", gitCommands)).toEqual([]);
  });

  test("a mention of a command is allowed", () => {
    const commands = [
      "echo 'git push --force'",
      "grep -r 'rm .env' .",
      "gh pr create --body 'git push --force'",
      "glab mr create --description 'git push --force'",
      "jj commit -m 'rm .env'",
      "agent -p 'git push --force'",
      "tracker --title='git push --force'",
      "./scripts/notify.sh 'git push --force'",
      "./scripts/save.sh 'rm .env from the repository'",
      "alert 'git push --force failed'",
      "tool 'Steps:\ngit push --force'",
      "hg log --keyword 'rm .env'",
      "ugrep 'git push --force' .",
      "npx playwright test -g 'git push --force'",
      "psql -c 'truncate site.pem'",
      "echo git push --force",
      "man git push --force",
      "grep -e rm .env",
      "git commit -m 'git push --force'",
      "notes -m 'git push --force'",
      "cg scope explain rm .env",
      "tool help git push --force",
      "ssh host rm .env",
      "gsutil cp site.pem gs://bucket/site.pem",
      "dotenvx get KEY -f .env",
    ];
    expect(getMismatches(createSession(), "allow", commands)).toEqual([]);
  });
});

test("every force-push and every command that weakens the guard asks, or is denied where no user can be asked", () => {
  const commands = [
    "git push --force",
    "git push --force-with-lease",
    "git push --force-with-lease=main:abc origin main",
    "git push origin +main",
    "cg uninstall",
    "cg rules drop 1a2b",
  ];
  expect(getMismatches(createSession(), "ask", commands)).toEqual([]);
  const codexSession = createSession({}, "codex");
  for (const command of commands) {
    expect(codexSession.sendCommand(command).hookSpecificOutput).toMatchObject({
      permissionDecision: "deny",
      permissionDecisionReason: expect.stringMatching(/the user can run it in their own terminal\.(?!.*createGuard)/),
    });
  }
});

test("the command argument of an MCP tool is a shell command", () => {
  const { sendBeforeTool } = createSession();
  const getToolDecision = (tool_name: string, command: string) =>
    getDecision(sendBeforeTool({ tool_name, tool_input: { command }, tool_use_id: tool_name + command }));
  for (const name of ["mcp__ide__execute_terminal_command", "mcp__tools__run", "executeTerminalCommand"]) {
    const decisions = ["echo x > .env", "git push -f", "ls"].map((command) => getToolDecision(name, command));
    expect(decisions).toEqual(["deny", "ask", undefined]);
  }
  expect(getToolDecision("mcp__docs__explain_command", "rm .env")).toBeUndefined();
});

describe("the inline shell command of a skill", () => {
  test("is checked, and an ask becomes a denial", () => {
    const { sendEvent, createShellCall } = createSession();
    const sendSkillCommand = (command: string) => sendEvent("PreSkillShellCommand", createShellCall(command));
    expect(sendSkillCommand("echo x > .env").hookSpecificOutput).toMatchObject({
      hookEventName: "PreSkillShellCommand",
      permissionDecision: "deny",
    });
    expect(getDecision(sendSkillCommand("git push -f"))).toBe("deny");
    expect(sendSkillCommand("git status")).toEqual({});
  });

  test.each([
    ["2.1.331", false],
    ["2.1.332", true],
  ])("has a hook in Claude Code %s: %s", async (version, hasHook) => {
    const cwd = createTemporaryDirectory({ "bin/claude": `#!/bin/sh\necho "${version} (Claude Code)"\n` });
    chmodSync(join(cwd, "bin/claude"), 0o755);
    const env = { PATH: `${join(cwd, "bin")}:${process.env.PATH}` };
    expect(await runCli(["install", "claude-code"], { cwd, env })).toMatchObject({ code: 0 });
    expect(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8").includes("PreSkillShellCommand")).toBe(
      hasHook,
    );
  });
});

describe("the policy of the target's project", () => {
  test.each(["the parent directory", "another project"])("applies to a session started in %s", async (start) => {
    const session = createSession({ "constraintguard.json": {} });
    const parent = createTemporaryDirectory(
      Object.fromEntries(Object.entries(STARTER_FILES).map(([name, content]) => [`app/${name}`, content])),
    );
    const [target, fields] = [join(parent, "app"), start === "another project" ? {} : { cwd: parent }];
    const getWriteDecision = (file_path: string) =>
      getDecision(session.sendBeforeTool({ tool_name: "Write", tool_input: { file_path }, ...fields }));
    expect(
      [".env", "constraintguard.json", "a.ts", "../.env"].map((name) => getWriteDecision(join(target, name))),
    ).toEqual(["deny", "deny", undefined, undefined]);
    expect(session.getCommandDecision(`cd ${target} && echo x >> .env`, fields)).toBe("deny");
    expect(session.getCommandDecision(`rm -rf ${target}`, fields)).toBe("deny");
    expect(session.getCommandDecision(`git -C ${target} push -f`, fields)).toBe("ask");
    expect(await session.simulateCommand(`cd ${target} && make`, () => rmSync(join(target, ".env")), fields)).toContain(
      `ran: ${target}/.env`,
    );
  });
});

describe("changes that are detected afterward", () => {
  test.each(["merge other", "cherry-pick other", "rebase other", "pull . other", "switch other", "checkout other"])(
    "git %s changes a protected file, which adds no drift",
    async (command) => {
      const { root, simulateCommand, sendStop, collectFindings } = createSession({ "old.key": "old\n" });
      runGit(root, "switch", "-qc", "other");
      writeFileTree(root, { "site.pem": "new\n", "src/main.ts": "new\n" });
      rmSync(join(root, "old.key"));
      runGit(root, "commit", "-qam", "Change", "--date=2020-01-01T00:00:00Z");
      runGit(root, "switch", "-q", "main");
      expect(await simulateCommand(`git ${command}`, () => runGit(root, ...command.split(" ")))).toBe(
        "ConstraintGuard: protected files changed while a command ran: old.key, site.pem. Git took them from an existing commit.",
      );
      sendStop();
      const findings = collectFindings();
      expect(findings.filter(({ type }) => type === "drift")).toMatchObject([{ points: 0 }, { points: 0 }]);
      expect(findings.find(({ type }) => type === "turn").scope.drift_score).toBe(0);
    },
  );

  test("an ignored file that the user creates during a turn is watched, and one that the user deletes is not", async () => {
    const { root, simulateCommand, sendPrompt } = createSession();
    sendPrompt("Build it.");
    writeFileTree(root, { "src/api/.env": "KEY=1\n" });
    rmSync(join(root, ".env"));
    expect((await simulateCommand("make", () => rmSync(join(root, "src/api/.env")))).split("\n")).toEqual([
      "ConstraintGuard: scope drift is 40 (threshold 30). Protected files changed: src/api/.env.",
      "ConstraintGuard: protected files changed while a command ran: src/api/.env.",
    ]);
  });

  test("a commit of an earlier change is not reported", async () => {
    const { root, simulateCommand } = createSession();
    writeFileTree(root, { "site.pem": "new\n" });
    expect(await simulateCommand("git commit -am Save", () => runGit(root, "commit", "-qam", "Save"))).toBe("");
  });

  test.each([
    ["./job.sh &", {}],
    ["./job.sh", { tool_input: { command: "./job.sh", run_in_background: true } }],
  ])("the background job %s is reported once", async (command, fields) => {
    const { root, simulateCommand, sendStop } = createSession();
    expect(await simulateCommand(command, () => {}, fields)).toBe("");
    writeFileTree(root, { ".env": "changed\n" });
    expect(await simulateCommand("ls", () => {})).toContain("background job: .env.");
    await setTimeout(20);
    writeFileTree(root, { "src/new.key": "" });
    expect(sendStop().systemMessage).toContain("background job: src/new.key.");
    expect(sendStop()).toEqual({});
  });

  test.each([1000, 52_000])(
    "the deletion of a nested .env among %i ignored files",
    { tags: ["stress"] },
    async (fileCount) => {
      const envFiles = ["build/x/y/.env", "services/mail/config/.env"];
      const { root, simulateCommand, sendPrompt } = createSession(
        Object.fromEntries(envFiles.map((name) => [name, ""])),
      );
      mkdirSync(join(root, "build"), { recursive: true });
      execSync(`seq ${fileCount} | xargs touch`, { cwd: join(root, "build") });
      sendPrompt("Build it.");
      sendPrompt("Clean it.");
      const removeFiles = () => envFiles.map((name) => rmSync(join(root, name)));
      expect(await simulateCommand("make", removeFiles)).toContain(`ran: ${envFiles.join(", ")}.`);
    },
    120_000,
  );
});

describe("a branch that is older than the policy", () => {
  test.each([
    ["has no policy", undefined, "no longer exists"],
    ["has a weaker policy", { scope: { protectedPaths: ["*.pem"] } }, "a command removed or changed rules"],
  ])("%s, and protection stays on until the user saves a policy", async (_name, oldPolicy, notice) => {
    const { root, simulateCommand, getCommandDecision, sendPrompt } = createSession();
    const policyFile = join(root, "constraintguard.json");
    runGit(root, "switch", "-qc", "old");
    if (oldPolicy) writeFileSync(policyFile, JSON.stringify(oldPolicy));
    else rmSync(policyFile);
    runGit(root, "commit", "-qam", "Old");
    runGit(root, "switch", "-q", "main");
    sendPrompt("Look at the old branch.");

    expect(await simulateCommand("git checkout old", () => runGit(root, "checkout", "-q", "old"))).toContain(notice);
    expect(sendPrompt("Go on.").systemMessage).toBeUndefined();
    expect(["echo x > .env", "git push -f"].map((command) => getCommandDecision(command))).toEqual(["deny", "ask"]);
    writeFileSync(policyFile, "{}");
    expect(getCommandDecision("echo x > .env")).toBe("allow");
  });
});

test("the hook, cg validate and cg doctor report the policy rules that do not fit in a pin", async () => {
  const constraints = Array.from(
    { length: 150 },
    (_, index) => `Never change the public interface of module ${index} without a review by the team that owns it.`,
  );
  const { root, sendEvent, runCompaction } = createSession({
    "constraintguard.json": { ...STARTER_POLICY, constraints },
  });
  const { systemMessage } = sendEvent("SessionStart", { source: "startup" });
  const compactionResponse = runCompaction();
  const omittedCount = constraints.filter((rule) => !getAdditionalContext(compactionResponse).includes(rule)).length;
  const warning = `${omittedCount} of the 150 policy rules do not fit`;
  expect(systemMessage).toContain(warning);
  expect(compactionResponse.systemMessage ?? "").not.toContain("do not fit");
  expect(await runCli(["validate"], { cwd: root })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining(warning),
  });
  expect((await runCli(["doctor"], { cwd: root })).stdout).toContain(`FAIL  rules: ${warning}`);
});
