import { cpSync, existsSync, readFileSync, rmSync, statSync, symlinkSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { readSessionReport } from "../../src/hooks/state/sessions.ts";
import { createTemporaryDirectory, repositoryRoot, runCli } from "../support/cli.ts";
import { delayResponses, startCollector } from "../support/collector.ts";
import {
  isProcessRunning,
  listFilesRecursively,
  readDaemonPid,
  registerHomeCleanup,
  runShellCommand,
  waitForBackgroundProcesses,
} from "../support/hooks.ts";
import { createTranscript } from "../support/transcripts.ts";
import { GUARDED_PROJECT_FILES, getAdditionalContext, getDecision, RULE } from "./hook-driver.ts";

const WAIT_OPTIONS = { timeout: 30_000, interval: 50 };

/**
 * Installs the hooks from a copy of the package whose path contains shell metacharacters. The path of `home` exceeds
 * the length limit of a socket path.
 */
async function installHooks(files: Parameters<typeof createTemporaryDirectory>[0] = GUARDED_PROJECT_FILES) {
  const [root, packageParentDirectory] = [createTemporaryDirectory(files), createTemporaryDirectory()];
  const dist = join(packageParentDirectory, "it's $my package/dist");
  cpSync(join(repositoryRoot, "dist"), dist, { recursive: true });
  cpSync(join(repositoryRoot, "package.json"), join(dirname(dist), "package.json"));
  symlinkSync(join(repositoryRoot, "node_modules"), join(dirname(dist), "node_modules"));
  const homeParentDirectory = createTemporaryDirectory();
  const home = join(homeParentDirectory, "long name ".repeat(15).trim());
  const env = { PATH: process.env.PATH, HOME: home, CG_HOME: home };
  const installResult = await runShellCommand('"$NODE" "$CG" install claude-code', "", root, {
    ...env,
    NODE: process.execPath,
    CG: join(dist, "cg.cjs"),
  });
  expect(installResult.code).toBe(0);
  registerHomeCleanup(homeParentDirectory);
  const { hooks } = JSON.parse(readFileSync(join(root, ".claude/settings.local.json"), "utf8"));
  const runHookCommand = (hook_event_name: string, fields: object = {}, extraEnv: object = {}) => {
    const payload = { session_id: "one", cwd: root, hook_event_name, ...fields };
    return runShellCommand(hooks[hook_event_name][0].hooks[0].command, JSON.stringify(payload), root, {
      ...env,
      ...extraEnv,
    });
  };
  const sendEvent = async (...args: Parameters<typeof runHookCommand>) => {
    const { code, stdout, stderr } = await runHookCommand(...args);
    expect([code, stderr]).toEqual([0, ""]);
    return JSON.parse(stdout);
  };
  const createWriteCall = (file: string, content = "") => ({
    tool_name: "Write",
    tool_use_id: file,
    tool_input: { file_path: join(root, file), content },
  });
  const waitForDaemon = (previousPid?: number) =>
    vi.waitUntil(
      () =>
        readDaemonPid(home) !== previousPid &&
        !listFilesRecursively(home).some((file) => file.endsWith("starting")) &&
        readDaemonPid(home),
      WAIT_OPTIONS,
    );
  const getWriterPids = () =>
    listFilesRecursively(home)
      .filter((file) => file.endsWith("journal.jsonl"))
      .flatMap((file) => readFileSync(file, "utf8").split("\n").filter(Boolean))
      .map((line) => JSON.parse(line).writer);
  return { root, home, dist, runHookCommand, sendEvent, createWriteCall, waitForDaemon, getWriterPids };
}

describe.skipIf(!existsSync("/usr/bin/perl"))("the daemon", () => {
  test("starts on demand, and hooks still respond if it is killed or suspended mid-session", async () => {
    const { home, sendEvent, createWriteCall, waitForDaemon, getWriterPids } = await installHooks();
    await sendEvent("UserPromptSubmit", { prompt: "Go." });
    const firstPid = await waitForDaemon();
    await sendEvent("UserPromptSubmit", { prompt: RULE });
    const denial = await sendEvent("PreToolUse", createWriteCall("db/é.sql", "x".repeat(2_000_000)));
    expect(getDecision(denial)).toBe("deny");
    expect(getWriterPids().slice(1)).toEqual([firstPid, firstPid]);
    expect(await sendEvent("PreToolUse", createWriteCall("db/é.sql"), { PERL_UNICODE: "SD" })).toEqual(denial);
    expect(statSync(dirname(listFilesRecursively(home).find((file) => file.endsWith("/pid")) ?? "")).mode & 0o077).toBe(
      0,
    );

    process.kill(firstPid, "SIGKILL");
    expect(await sendEvent("PreToolUse", createWriteCall("db/é.sql"))).toEqual(denial);
    const secondPid = await waitForDaemon(firstPid);

    process.kill(secondPid, "SIGSTOP");
    try {
      expect(getAdditionalContext(await sendEvent("SessionStart", { source: "compact" }))).toContain(RULE);
      await waitForDaemon(secondPid);
    } finally {
      process.kill(secondPid, "SIGCONT");
    }
    await vi.waitUntil(() => !isProcessRunning(secondPid), WAIT_OPTIONS);
    expect(getWriterPids()).not.toContain(secondPid);
  });

  test("starts once if 50 hooks arrive together, also after a crash", { tags: ["stress"] }, async () => {
    const { root, home, dist, createWriteCall, waitForDaemon } = await installHooks();
    const logFile = join(root, "node.log");
    writeFileSync(join(root, "node"), `#!/bin/sh\necho "$*" >>'${logFile}'\nexec '${process.execPath}' "$@"\n`, {
      mode: 0o755,
    });
    const env = { PATH: process.env.PATH, HOME: home, CG_HOME: home, LAUNCHER: join(dist, "hook.pl") };
    let pid: number | undefined;
    for (const expectedCount of [1, 2]) {
      if (pid) process.kill(pid, "SIGKILL");
      const results = await Promise.all(
        Array.from({ length: 50 }, (_, index) => {
          const payload = {
            session_id: "one",
            cwd: root,
            hook_event_name: "PreToolUse",
            ...createWriteCall(`db/${index}.sql`),
          };
          const command = `/usr/bin/perl "$LAUNCHER" ${root}/node claude-code "$CG_HOME/state/resident/one"`;
          return runShellCommand(command, JSON.stringify(payload), root, env);
        }),
      );
      expect(results.map(({ stdout }) => getDecision(JSON.parse(stdout)))).toEqual(Array(50).fill("deny"));
      pid = await waitForDaemon(pid);
      expect(readFileSync(logFile, "utf8").match(/--resident/g)).toHaveLength(expectedCount);
    }
  });

  test("exits when hook.cjs changes", async () => {
    const { dist, sendEvent, createWriteCall, waitForDaemon, getWriterPids } = await installHooks();
    await sendEvent("Stop");
    const oldPid = await waitForDaemon();
    utimesSync(join(dist, "hook.cjs"), new Date(), new Date());
    expect(getDecision(await sendEvent("PreToolUse", createWriteCall("db/a.sql")))).toBe("deny");
    expect(getWriterPids()).not.toContain(oldPid);
    await waitForDaemon(oldPid);
    expect(isProcessRunning(oldPid)).toBe(false);
  });

  test("does not inherit settings from the session that started it", async () => {
    const { home, sendEvent, waitForDaemon } = await installHooks();
    const [firstCollector, secondCollector] = [await startCollector(), await startCollector()];
    const runTurn = async (session_id: string, env: object) => {
      await sendEvent("UserPromptSubmit", { session_id, prompt: RULE }, env);
      await waitForDaemon();
      await sendEvent("PostToolUse", { session_id, tool_name: "Bash", tool_input: { command: "echo zebra" } }, env);
      await sendEvent("Stop", { session_id }, env);
    };
    await runTurn("open", {
      CG_OTLP_ENDPOINT: firstCollector.url,
      OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true",
    });
    await runTurn("silent", {});
    await runTurn("private", { CG_OTLP_ENDPOINT: secondCollector.url });
    await vi.waitUntil(() => firstCollector.spans.length > 1 && secondCollector.spans.length > 1, WAIT_OPTIONS);
    await waitForBackgroundProcesses(home);
    const ids = [firstCollector, secondCollector].map(({ spans }) =>
      spans.map(({ attributes }) => attributes["gen_ai.conversation.id"]),
    );
    expect(ids).toEqual([
      ["open", "open"],
      ["private", "private"],
    ]);
    expect([firstCollector, secondCollector].map(({ bodies }) => bodies.join().includes("zebra"))).toEqual([
      true,
      false,
    ]);
  });
});

test("50 parallel daemon and standalone hooks record every call and deliver one pin", {
  tags: ["stress"],
}, async () => {
  const { home, sendEvent, createWriteCall, waitForDaemon } = await installHooks();
  await sendEvent("UserPromptSubmit", { prompt: RULE });
  await waitForDaemon();
  await sendEvent("PostCompact");
  const responses = await Promise.all(
    Array.from({ length: 50 }, (_, index) =>
      sendEvent("PostToolUse", createWriteCall(`docs/${index}.md`), { CG_RESIDENT: String(index % 2) }),
    ),
  );
  expect(responses.filter((response) => getAdditionalContext(response).includes(RULE))).toHaveLength(1);
  vi.stubEnv("CG_HOME", home);
  expect(readSessionReport("one")?.scope?.drift_score).toBe(50 * 5 + 30 * 2);
});

test("hooks pass on TRACESTATE, and wait for a collector that responds after the timeout", async () => {
  const { home, sendEvent, createWriteCall } = await installHooks();
  const otlpCollector = await startCollector();
  const env = {
    CG_RESIDENT: "0",
    CG_OTLP_ENDPOINT: otlpCollector.url,
    OTEL_EXPORTER_OTLP_TIMEOUT: "1000",
    OTEL_METRICS_EXPORTER: "none",
    TRACEPARENT: `00-${"a".repeat(32)}-${"b".repeat(16)}-01`,
    TRACESTATE: "vendor=1",
  };
  delayResponses(otlpCollector, 1500);
  await sendEvent("PreToolUse", createWriteCall("db/a.sql"), env);
  await vi.waitUntil(() => otlpCollector.requests.length > 0, WAIT_OPTIONS);
  await waitForBackgroundProcesses(home);
  otlpCollector.interceptRequest = undefined;
  await sendEvent("Stop", {}, env);
  await vi.waitUntil(() => otlpCollector.spans.length >= 3, WAIT_OPTIONS);
  await waitForBackgroundProcesses(home);
  expect(otlpCollector.spans.map(({ traceState }) => traceState)).toEqual(Array(3).fill("vendor=1"));
});

test("spans are spooled while the collector is unavailable, and a later hook exports them once", async () => {
  const { home, sendEvent, createWriteCall } = await installHooks();
  const otlpCollector = await startCollector();
  const env = { CG_RESIDENT: "0", CG_OTLP_ENDPOINT: otlpCollector.url };
  otlpCollector.interceptRequest = (response) => Boolean(response.writeHead(503).end());
  await sendEvent("PreToolUse", createWriteCall("db/a.sql"), env);
  await vi.waitUntil(() => otlpCollector.requests.length > 0, WAIT_OPTIONS);
  await waitForBackgroundProcesses(home);
  otlpCollector.interceptRequest = undefined;
  await sendEvent("Stop", {}, env);
  await vi.waitUntil(() => otlpCollector.spans.length >= 3, WAIT_OPTIONS);
  await waitForBackgroundProcesses(home);
  expect(otlpCollector.spans.map(({ name }) => name.split(" ")[0]).sort()).toEqual([
    "constraintguard.scope.drift",
    "execute_tool",
    "invoke_agent",
  ]);
  expect(readDaemonPid(home)).toBeUndefined();
});

test.each([
  [GUARDED_PROJECT_FILES, 2],
  [{}, 0],
])("after the package is deleted, tool calls are blocked only in a project with a contract", async (files, code) => {
  const { dist, runHookCommand, createWriteCall } = await installHooks(files);
  rmSync(dist, { recursive: true });
  const preToolResult = await runHookCommand("PreToolUse", createWriteCall("db/a.sql"));
  expect([preToolResult.code, preToolResult.stderr.includes("cg install claude-code")]).toEqual([code, code === 2]);
  expect(await runHookCommand("UserPromptSubmit", { prompt: "Go." })).toMatchObject({ code: 0, stdout: "" });
});

test("the bundles parse rules in non-Latin scripts", async () => {
  const { sendEvent } = await installHooks({ "constraintguard.json": { derivedChecks: "deny" } });
  const standaloneEnv = { CG_RESIDENT: "0" };
  await sendEvent("UserPromptSubmit", { prompt: "不要推送到 main。" }, standaloneEnv);
  const response = await sendEvent(
    "PreToolUse",
    { tool_name: "Bash", tool_input: { command: "git push origin main" } },
    standaloneEnv,
  );
  expect(response.hookSpecificOutput.permissionDecisionReason).toContain("不要推送到 main");
});

describe("the hooks of constraintguard 0.3", () => {
  test("pin the newest text of a rule, and print nothing otherwise", async () => {
    const createBlockPrompt = (text: string) => ({ prompt: `\`\`\`constraints\nmust [limit]: ${text}\n\`\`\`` });
    const home = createTemporaryDirectory({
      "t.jsonl": createTranscript("claude-code", [
        createBlockPrompt("At most 3 retries."),
        { say: "Yes." },
        createBlockPrompt("At most 5 retries."),
        { say: "Yes." },
      ]),
    });
    const runLegacyHook = (event: string, payload: object) =>
      runCli(["hook", event], { input: JSON.stringify({ session_id: "s", ...payload }), env: { CG_HOME: home } });
    const emptyResult = { code: 0, stdout: "", stderr: "" };
    expect(await runLegacyHook("session-start", { source: "startup" })).toEqual(emptyResult);
    expect(await runLegacyHook("pre-compact", { transcript_path: join(home, "t.jsonl") })).toEqual(emptyResult);
    const response = JSON.parse((await runLegacyHook("session-start", { source: "compact" })).stdout);
    expect(response).toEqual({
      hookSpecificOutput: { hookEventName: "SessionStart", additionalContext: expect.stringContaining("5 retries") },
    });
    expect(getAdditionalContext(response)).not.toContain("3 retries");
  });

  test("exit 0 on invalid input, and 1 on an unknown event", async () => {
    expect(await runCli(["hook", "pre-compact"], { input: "{" })).toMatchObject({
      code: 0,
      stdout: "",
      stderr: expect.stringContaining("JSON"),
    });
    expect((await runCli(["hook", "post-compact"], { input: "{}" })).code).toBe(1);
  });
});
