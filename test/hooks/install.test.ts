import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "@decimalturn/toml-patch";
import { describe, expect, test } from "vitest";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { findFreePort, startCollector } from "../support/collector.ts";
import { listFilesRecursively } from "../support/hooks.ts";

const SETTINGS_FILES = {
  "claude-code": ".claude/settings.local.json",
  codex: ".codex/hooks.json",
  "gemini-cli": ".gemini/settings.json",
};
const unmanagedGroup = { hooks: [{ type: "command", command: "echo theirs" }] };

function createProject(
  files: Parameters<typeof createTemporaryDirectory>[0] = {},
  homeFiles: Parameters<typeof createTemporaryDirectory>[0] = {},
) {
  const [root, home] = [
    createTemporaryDirectory({ ".git/HEAD": "", "src/a.ts": "", ...files }),
    createTemporaryDirectory(homeFiles),
  ];
  const runCommand = (...args: string[]) =>
    runCli(args, { cwd: join(root, "src"), env: { HOME: home, CG_HOME: join(home, "cg") } });
  const snapshotFiles = () =>
    Object.fromEntries(
      [root, home]
        .flatMap(listFilesRecursively)
        .filter((file) => !file.endsWith(".cache"))
        .map((file) => [file, readFileSync(file, "utf8")]),
    );
  return {
    root,
    home,
    runCommand,
    snapshotFiles,
    readProjectFile: (name: string) => readFileSync(join(root, name), "utf8"),
  };
}

describe.each(Object.entries(SETTINGS_FILES))("%s", (harness, file) => {
  test("merges, is idempotent, and is undone by uninstall", async () => {
    const original = `${JSON.stringify({ model: "theirs", hooks: { SessionStart: [unmanagedGroup] } }, null, "\t")}\n`;
    const { runCommand, readProjectFile, snapshotFiles } = createProject({ [file]: original });
    const initialFiles = snapshotFiles();
    expect((await runCommand("install", harness, "--dry-run", "--endpoint", "http://127.0.0.1:1")).stdout).toContain(
      "Would write",
    );
    expect(snapshotFiles()).toEqual(initialFiles);

    expect((await runCommand("install", harness)).code).toBe(0);
    expect(JSON.parse(readProjectFile(file))).toMatchObject({
      model: "theirs",
      hooks: { SessionStart: [unmanagedGroup, {}] },
    });
    expect(readProjectFile(file)).not.toMatch(/npx|^ /m);
    const installedFiles = snapshotFiles();
    expect((await runCommand("install", harness)).stdout).toContain("already");
    expect(snapshotFiles()).toEqual(installedFiles);

    await runCommand("uninstall", harness);
    expect(readProjectFile(file)).toBe(original);
  });

  test.each([
    `/usr/bin/perl '/old/dist/hook.pl' '/old/node' ${harness} '/state/resident/1f' || true`,
    `node "C:/old/dist/hook.cjs" ${harness} "C:/state/resident/1f"`,
  ])("recognizes the command of release 1.0.0: %s", async (command) => {
    const files = { [file]: { hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] } } };
    const upgraded = createProject(files);
    expect((await upgraded.runCommand("doctor")).stdout).toContain(`${harness} hooks: There is no hook for`);
    await upgraded.runCommand("install", harness);
    expect(upgraded.readProjectFile(file)).not.toContain("/old/");

    const { runCommand, root } = createProject(files);
    await runCommand("uninstall");
    expect(existsSync(join(root, file))).toBe(false);
  });

  test("rejects settings that it cannot parse", async () => {
    const { runCommand, snapshotFiles } = createProject({ [file]: '{"a": 1,}' });
    const initialFiles = snapshotFiles();
    expect(await runCommand("install", harness)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${file}:1:9`),
    });
    expect(snapshotFiles()).toEqual(initialFiles);
  });
});

test("preserves comments and line endings, reads UTF-16, and rejects malformed hooks", async () => {
  const text = '\ufeff{\r\n  // mine\r\n  "theme": "dark"\r\n}\r\n';
  const { runCommand, readProjectFile } = createProject({
    [SETTINGS_FILES["gemini-cli"]]: Buffer.from(text, "utf16le"),
    [SETTINGS_FILES["claude-code"]]: { hooks: { Stop: {} } },
  });
  await runCommand("install", "gemini-cli");
  expect(readProjectFile(SETTINGS_FILES["gemini-cli"])).toMatch(
    /^\{\r\n {2}\/\/ mine\r\n {2}"theme"[^\n]*(?:\r\n[^\n]*)*$/,
  );
  expect((await runCommand("install", "claude-code")).stderr).toContain('"hooks.Stop" must be an array');
});

test("--user writes the user-level settings, which uninstall removes only with --user", async () => {
  const { runCommand, root, home } = createProject();
  await runCommand("install", "claude-code", "--user");
  const file = join(home, ".claude/settings.json");
  expect([existsSync(file), existsSync(join(root, ".claude"))]).toEqual([true, false]);
  expect((await runCommand("uninstall")).stderr).toContain("with --user");
  await runCommand("uninstall", "--user");
  expect(existsSync(file)).toBe(false);
});

test("only managed Codex hooks become trusted, and the trust entry of another hook follows its index", async () => {
  const { runCommand, readProjectFile, root, home } = createProject(
    {},
    { ".codex/config.toml": '# mine\nmodel = "m"\n' },
  );
  const config = join(home, ".codex/config.toml");
  const getTrustKey = (group: number) => `${join(root, SETTINGS_FILES.codex)}:stop:${group}:0`;
  const { stdout, stderr } = await runCommand("install", "codex");
  expect(stdout).toContain(`${config}: these 11 hooks, and no others, marked as trusted`);
  expect(stderr).toContain("trust the project");

  const settings = JSON.parse(readProjectFile(SETTINGS_FILES.codex));
  settings.hooks.Stop.push(unmanagedGroup, unmanagedGroup);
  settings.hooks.PreToolUse[0].hooks[0].timeout++;
  writeFileSync(join(root, SETTINGS_FILES.codex), JSON.stringify(settings));
  writeFileSync(config, `\n[hooks.state."${getTrustKey(1)}"]\ntrusted_hash = "sha256:theirs"\n`, { flag: "a" });
  expect((await runCommand("doctor")).stdout).toContain(
    "does not trust the hooks for PreToolUse. Run `cg install codex`",
  );

  await runCommand("uninstall", "codex");
  expect(readFileSync(config, "utf8")).toMatch(/^# mine\n/);
  expect(parse(readFileSync(config, "utf8"))).toEqual({
    model: "m",
    hooks: { state: { [getTrustKey(0)]: { trusted_hash: "sha256:theirs" } } },
  });
});

test("a Codex config that cannot be parsed is reported without its content, and no file is written", async () => {
  const { runCommand, root } = createProject({}, { ".codex/config.toml": "key = SECRET oops\n" });
  const { code, stderr } = await runCommand("install", "codex");
  expect([code, stderr.includes("config.toml"), stderr.includes("SECRET"), existsSync(join(root, ".codex"))]).toEqual([
    1,
    true,
    false,
    false,
  ]);
});

test("doctor tests the installation and reports a fix for each failure", async () => {
  const { runCommand, readProjectFile, root } = createProject();
  const getDoctorFailures = async () =>
    JSON.parse((await runCommand("doctor", "--json")).stdout).checks.flatMap(({ ok, detail }) => (ok ? [] : detail));
  expect(await runCommand("doctor")).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("cg install claude-code"),
  });
  const mockCollector = await startCollector();
  await runCommand("install", "claude-code", "--endpoint", mockCollector.url);
  expect((await runCommand("doctor")).code).toBe(0);
  expect(mockCollector.spans).toEqual([]);

  writeFileSync(
    join(root, SETTINGS_FILES["claude-code"]),
    readProjectFile(SETTINGS_FILES["claude-code"]).replaceAll("/dist/", "/moved/"),
  );
  writeFileSync(join(root, ".claude/settings.json"), '{"disableAllHooks": true}');
  writeFileSync(join(root, "constraintguard.json"), "{,}");
  const port = await findFreePort();
  await runCommand("config", "set", "endpoint", `http://127.0.0.1:${port}`);
  expect(await getDoctorFailures()).toEqual(
    [/not stopped.*cg install/, /disableAllHooks/, /constraintguard.json:1:2/, new RegExp(`:${port}`)].map((pattern) =>
      expect.stringMatching(pattern),
    ),
  );
  await runCommand("install", "claude-code");
  expect(await getDoctorFailures()).toHaveLength(3);
});

test("init writes a policy that works and is never overwritten, and status shows it", async () => {
  const { runCommand, root, home } = createProject();
  expect((await runCommand("init")).code).toBe(0);
  expect((await runCommand("init")).stderr).toContain("--force");
  const runWriteHook = (file_path: string) => {
    const input = JSON.stringify({
      session_id: "s",
      hook_event_name: "PreToolUse",
      tool_name: "Write",
      tool_input: { file_path },
    });
    return runCli(["hook"], { cwd: root, input, env: { CG_HOME: join(home, "cg") } });
  };
  expect((await runWriteHook(".env.local")).stdout).toContain("deny");
  expect((await runWriteHook(".env.example")).stdout).toBe("{}");
  expect(JSON.parse((await runCommand("status", "--json")).stdout)).toMatchObject({
    ...{ root, hooks: [], policy: { rules: 1 }, contract: null, export: null },
    sessions: [{ id: "s", harness: "claude-code", tool_calls: 2, blocked: 1 }],
  });
  expect((await runCommand("status")).stdout).toContain("blocked writes: 1");
});
