import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { findDisablingSetting, listAdminSettingsFiles } from "../../src/harnesses/claude-code/admin-settings.ts";
import { findAdminProblems } from "../../src/harnesses/codex/installer.ts";
import { buildHookCommand, buildPortableCommand } from "../../src/hooks/install/command.ts";
import { agents, runAgent, shouldSkipAgentTests } from "../support/agents.ts";
import { createTemporaryDirectory, executable, runCli } from "../support/cli.ts";
import { readDaemonPid, registerHomeCleanup, runShellCommand } from "../support/hooks.ts";
import { commitAllFiles, runGit } from "../support/scope-project.ts";
import { startScriptedModel } from "../support/scripted-model.ts";

const POLICY_FILES = { "constraintguard.json": { scope: { protectedPaths: ["db/**"] } }, "src/a.ts": "" };
const SHARED_FILES = {
  "claude-code": ".claude/settings.json",
  codex: ".codex/hooks.json",
  "gemini-cli": ".gemini/settings.json",
};

/** Returns a directory of links to the programs that a hook needs, without `cg` unless `hasPackage` is true. */
function createBinDirectory(hasPackage: boolean) {
  const directory = createTemporaryDirectory();
  for (const name of ["cat", "grep", "readlink", "git", "sh", "bash", "env"]) {
    symlinkSync(execFileSync("sh", ["-c", `command -v ${name}`], { encoding: "utf8" }).trim(), join(directory, name));
  }
  symlinkSync(process.execPath, join(directory, "node"));
  if (hasPackage) symlinkSync(executable, join(directory, "cg"));
  return directory;
}

function linkProjectPackage(root: string) {
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  symlinkSync(executable, join(root, "node_modules/.bin/cg"));
}

function createRepository(files = {}) {
  const [root, home] = [createTemporaryDirectory({ ...POLICY_FILES, ...files }), createTemporaryDirectory()];
  runGit(root, "init", "-q", "-b", "main");
  commitAllFiles(root);
  const runCommand = (args: string[], cwd = root, env = {}) =>
    runCli(args, { cwd, env: { HOME: home, CG_HOME: undefined, ...env } });
  const addWorktree = () => {
    const worktree = join(createTemporaryDirectory(), "worktree");
    runGit(root, "worktree", "add", "-q", worktree);
    return worktree;
  };
  const getGitStatus = () => execFileSync("git", ["status", "--porcelain"], { cwd: root, encoding: "utf8" });
  return { root, home, runCommand, addWorktree, getGitStatus };
}

function sendWrite(command: string, cwd: string, env: object) {
  const payload = {
    session_id: "s",
    cwd,
    hook_event_name: "PreToolUse",
    tool_name: "Write",
    tool_input: { file_path: join(cwd, "db/a.sql") },
  };
  return runShellCommand(command, JSON.stringify(payload), cwd, {
    HOME: createTemporaryDirectory(),
    CG_RESIDENT: "0",
    ...env,
  });
}

test.each([
  ["a project's package with a script as its executable", "node_modules/.bin", "node_modules"],
  ["a global package", "prefix/bin", "prefix/lib/node_modules"],
])("the shared command finds the launcher of %s without readlink", async (_name, binDirectory, packagesDirectory) => {
  const root = createTemporaryDirectory({ ...POLICY_FILES, [`${packagesDirectory}/.bin/cg`]: "#!/bin/sh\nexit 1\n" });
  chmodSync(join(root, packagesDirectory, ".bin/cg"), 0o755);
  symlinkSync(dirname(dirname(executable)), join(root, packagesDirectory, "constraintguard"));
  if (!existsSync(join(root, binDirectory))) {
    mkdirSync(join(root, binDirectory));
    symlinkSync(executable, join(root, binDirectory, "cg"));
  }
  const logFile = join(root, "readlink.log");
  const spyDirectory = createTemporaryDirectory({ readlink: `#!/bin/sh\n: > ${logFile}\n` });
  chmodSync(join(spyDirectory, "readlink"), 0o755);
  const env = { PATH: `${spyDirectory}:${join(root, "prefix/bin")}:${createBinDirectory(false)}` };
  const { stdout } = await sendWrite(buildPortableCommand("claude-code", "PreToolUse", true, false), root, env);
  expect([stdout.includes("db/a.sql is protected"), existsSync(logFile)]).toEqual([true, false]);
});

describe.each(Object.entries(SHARED_FILES))("%s", (harness, file) => {
  test("--shared writes no machine path, and a teammate without cg gets one line and no block", {
    tags: ["integration"],
  }, async () => {
    const { root, home, runCommand, getGitStatus } = createRepository();
    await runCommand(["install", harness]);
    expect(getGitStatus()).toBe("");
    expect((await runCommand(["install", harness, "--shared"])).code).toBe(0);
    expect(getGitStatus()).toContain(dirname(file));
    const text = readFileSync(join(root, file), "utf8");
    for (const path of [home, root, process.execPath, dirname(executable)]) expect(text).not.toContain(path);

    const { hooks } = JSON.parse(text);
    const env = { PATH: createBinDirectory(false) };
    const outputs: string[] = [];
    for (const [event, source] of [
      ...Object.keys(hooks).map((event) => [event, "startup"]),
      ["SessionStart", "compact"],
    ]) {
      const { code, stdout, stderr } = await runShellCommand(
        hooks[event][0].hooks[0].command,
        JSON.stringify({ source }),
        root,
        env,
      );
      expect([code, stderr]).toEqual([0, ""]);
      if (stdout) outputs.push(JSON.parse(stdout).systemMessage);
    }
    expect(outputs).toEqual([expect.stringMatching(/^ConstraintGuard is not installed[^\n]*$/)]);
    expect((await runCommand(["doctor"], root, env)).stdout).toContain("The hook needs `cg` on PATH");
    linkProjectPackage(root);
    expect((await runCommand(["doctor"], root, env)).stdout).not.toContain("was not stopped");

    // Claude Code is the only harness whose shared file differs from its default file.
    if (harness === "claude-code") {
      expect((await runCommand(["uninstall"])).stderr).toContain("with --shared");
      expect(existsSync(join(root, file))).toBe(true);
    }
    await runCommand(["uninstall", "--shared"]);
    expect(existsSync(join(root, file))).toBe(false);
    expect(readFileSync(join(root, ".git/info/exclude"), "utf8")).not.toContain("ConstraintGuard");
  });

  test("a default install into a tracked file writes the portable command", async () => {
    const defaultFile = harness === "claude-code" ? ".claude/settings.local.json" : file;
    const { root, runCommand } = createRepository({ [defaultFile]: { hooks: {} } });
    runGit(root, "add", "--force", defaultFile);
    await runCommand(["install", harness]);
    const text = readFileSync(join(root, defaultFile), "utf8");
    expect([text.includes(`hook --harness ${harness}`), text.includes(dirname(executable))]).toEqual([true, false]);
  });
});

test("--user writes no machine path into settings that link to a dotfiles repository", async () => {
  const { root, home, runCommand } = createRepository({ "claude.json": { model: "mine" } });
  mkdirSync(join(home, ".claude"));
  symlinkSync(join(root, "claude.json"), join(home, ".claude/settings.json"));
  await runCommand(["install", "claude-code", "--user"]);
  const text = readFileSync(join(root, "claude.json"), "utf8");
  expect([text.includes("hook --harness"), text.includes("node_modules/.bin")]).toEqual([true, false]);
});

test.skipIf(!existsSync("/usr/bin/perl"))("the portable command uses the daemon", async () => {
  const [root, home] = [createTemporaryDirectory(POLICY_FILES), createTemporaryDirectory()];
  registerHomeCleanup(home);
  const command = buildPortableCommand("claude-code", "PreToolUse", true, false);
  const env = { PATH: createBinDirectory(true), HOME: home, CG_RESIDENT: undefined };
  expect((await sendWrite(command, root, env)).stdout).toContain('"deny"');
  await vi.waitUntil(() => readDaemonPid(home), { timeout: 30_000 });
  expect((await sendWrite(command, root, env)).stdout).toContain('"deny"');
});

test("hooks survive the removal of Node.js and a move of the package", { tags: ["integration"] }, async () => {
  const root = createTemporaryDirectory(POLICY_FILES);
  const buildCommand = (distDirectory: string, isUserLevel = false) =>
    buildHookCommand(distDirectory, "claude-code", true, {
      env: { CG_HOME: createTemporaryDirectory() },
      isUserLevel,
    }).replace(process.execPath, "/removed/node");
  const runCommand = async (command: string, PATH: string) => {
    const { code, stdout } = await sendWrite(command, root, { PATH });
    return stdout.includes("db/a.sql is protected") ? "checked" : code;
  };
  const [pathWithoutPackage, pathWithPackage] = [createBinDirectory(false), createBinDirectory(true)];
  expect(await runCommand(buildCommand(dirname(executable)), pathWithoutPackage)).toBe("checked");
  expect(await runCommand(buildCommand("/removed/dist"), pathWithPackage)).toBe("checked");
  expect(await runCommand(buildCommand("/removed/dist"), pathWithoutPackage)).toBe(2);

  writeFileSync(join(pathWithoutPackage, "cg"), `#!/bin/sh\nexec node '${executable}' "$@"\n`, { mode: 0o755 });
  expect(await runCommand(buildCommand("/removed/dist"), pathWithoutPackage)).toBe("checked");

  linkProjectPackage(root);
  expect(await runCommand(buildCommand("/removed/dist"), createBinDirectory(false))).toBe("checked");
  // A user-level hook never runs a program from the repository.
  expect(await runCommand(buildCommand("/removed/dist", true), createBinDirectory(false))).toBe(2);
});

test("managed settings that restrict hooks are reported, unless they contain the hooks", () => {
  const findProblem = (files: Record<string, object>, env = {}) => {
    const directory = createTemporaryDirectory(files);
    return findDisablingSetting(
      listAdminSettingsFiles({ CLAUDE_CONFIG_DIR: join(directory, "user"), ...env }, directory),
      [],
    );
  };
  const restriction = { allowManagedHooksOnly: true };
  const hooks = { Stop: [{ hooks: [{ command: buildPortableCommand("claude-code", "Stop", false, false) }] }] };
  for (const file of ["managed-settings.json", "managed-settings.d/10-hooks.json", "user/remote-settings.json"]) {
    expect(findProblem({ [file]: restriction })).toContain(`${file} sets "allowManagedHooksOnly"`);
  }
  expect(findProblem({ "managed-settings.json": { disableAllHooks: true } })).toContain("disableAllHooks");
  expect([
    findProblem({ "user/settings.json": restriction }),
    findProblem({ "user/remote-settings.json": restriction }, { CLAUDE_CODE_USE_BEDROCK: "1" }),
    findProblem({ "managed-settings.json": { ...restriction, hooks } }),
    findProblem({
      "managed-settings.json": restriction,
      "managed-settings.d/a.json": { allowManagedHooksOnly: false },
    }),
  ]).toEqual(Array(4).fill(undefined));

  const directory = createTemporaryDirectory({ "requirements.toml": "allow_managed_hooks_only = true\n" });
  expect(findAdminProblems(join(directory, "requirements.toml"))).toEqual([
    expect.stringContaining("allow_managed_hooks_only"),
  ]);
  expect(findAdminProblems(join(directory, "absent.toml"))).toEqual([]);
});

describe.skipIf(shouldSkipAgentTests).each(["Claude Code", "Codex", "Gemini CLI"] as const)(
  "the real %s",
  { tags: ["integration"] },
  (name) => {
    const agent = agents[name];

    async function prepareAgent(home: string, trustedRoot: string) {
      const model = await startScriptedModel(agent.protocol);
      const env = { ...agent.prepareEnvironment(home, trustedRoot, model.url), CG_RESIDENT: "0" };
      /** Returns true if a write to a protected file is stopped. */
      return async (cwd: string) => {
        const file = join(cwd, `db/${model.requests.length}.sql`);
        model.steps.push(agent.createWriteStep(file, "changed"), { text: "Done." });
        await runAgent(agent.buildCommand("Go.", false), cwd, env);
        return !existsSync(file);
      };
    }

    test("doctor predicts whether hooks run in a worktree", async () => {
      const { root, home, runCommand, addWorktree } = createRepository();
      const worktree = addWorktree();
      const isWriteStopped = await prepareAgent(home, agent.harness === "codex" ? root : worktree);
      const getResults = async () => [
        (await runCommand(["doctor"], worktree)).code === 0,
        await isWriteStopped(worktree),
      ];
      await runCommand(["install", agent.harness]);
      expect(await getResults()).toEqual(Array(2).fill(agent.harness === "claude-code"));
      if (agent.harness === "claude-code") return;
      await runCommand(["install", agent.harness], worktree);
      if (agent.harness === "codex") mkdirSync(join(worktree, ".codex"));
      expect(await getResults()).toEqual([true, true]);
    }, 120_000);

    test("shared hooks block nobody without cg, and count each call once beside user-level hooks", async () => {
      const { root, home, runCommand } = createRepository();
      const isWriteStopped = await prepareAgent(home, root);
      await runCommand(["install", agent.harness, "--shared"]);
      expect(await isWriteStopped(root)).toBe(false);
      linkProjectPackage(root);
      expect(await isWriteStopped(root)).toBe(true);
      await runCommand(["install", agent.harness, "--user"]);
      expect(await isWriteStopped(root)).toBe(true);
      const { sessions } = JSON.parse((await runCommand(["status", "--json"])).stdout);
      expect(sessions).toMatchObject(Array(2).fill({ tool_calls: 1, blocked: 1 }));
    }, 120_000);
  },
);
