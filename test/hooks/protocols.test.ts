import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { readConversation } from "../../src/harnesses/qwen-code/conversation.ts";
import { detectHookHarness, type HarnessName } from "../../src/harnesses/registry.ts";
import { getRuleFileLocations } from "../../src/harnesses/rule-files.ts";
import { runHook } from "../../src/hooks/run-hook.ts";
import { HookCache } from "../../src/hooks/state/hook-cache.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { listFilesRecursively } from "../support/hooks.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, getDecision, RULE } from "./hook-driver.ts";

const timestamp = "2026-01-01T00:00:00Z";

test.each([
  [{ hook_event_name: "PreToolUse", timestamp }, "claude-code", "copilot-cli"],
  [{ hook_event_name: "SessionStart", timestamp }, undefined, "copilot-cli"],
  [{ hook_event_name: "SessionStart", timestamp, transcript_path: "" }, undefined, "gemini-cli"],
  [{ hook_event_name: "BeforeTool", timestamp }, "claude-code", undefined],
  [{ hook_event_name: "PreToolUse", timestamp, permission_mode: "yolo" }, undefined, "qwen-code"],
  [{ hook_event_name: "preToolUse", cursor_version: "2" }, "claude-code", "cursor"],
  [{ hook_event_name: "PreToolUse", permission_mode: "default" }, undefined, "claude-code"],
])("%o in a hook for %s comes from %s", (payload, harnessName, expectedName) => {
  expect(detectHookHarness(payload, harnessName)?.name).toBe(expectedName);
});

test("copilot selects the rule files of copilot-cli", () => {
  expect(getRuleFileLocations("copilot")).toContain(".github/copilot-instructions.md");
});

const patch = "*** Begin Patch\n*** Add File: db/a.sql\n+x\n*** End Patch\n";

test.each([
  [{ tool_name: "Edit", tool_input: { path: "db/a.sql", old_str: "a", new_str: "b" } }, "deny"],
  [{ tool_name: "Edit", tool_input: patch }, "deny"],
  [{ tool_name: "Edit", tool_input: { input: patch } }, "deny"],
  [{ tool_name: "Edit", tool_input: { command: "view", path: "db/a.sql" } }, undefined],
  [{ hook_event_name: undefined, sessionId: "one", toolName: "create", toolArgs: '{"path":"db/a.sql"}' }, "deny"],
])("the Copilot CLI call %o gets the decision %s", (fields, decision) => {
  const response = createHookDriver(GUARDED_PROJECT_FILES).sendEvent("PreToolUse", { timestamp, ...fields });
  expect(response.permissionDecision).toBe(decision);
  if (decision) expect(response.permissionDecisionReason).toContain("db/a.sql is protected");
});

test.each([
  ".github/hooks/constraintguard.json",
  ".cursor/hooks.json",
  ".qwen/settings.json",
  ".opencode/plugins/constraintguard.ts",
  ".opencode/constraintguard-hooks.json",
])("%s is guarded like the settings of Claude Code", (file) => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  const getRemovalDecision = (path) => getDecision(driver.sendBeforeTool(driver.createShellCall(`rm ${path}`)));
  expect(getRemovalDecision(file)).toBe(getRemovalDecision(".claude/settings.local.json"));
  expect(getRemovalDecision(file)).toBeDefined();
});

test.each<HarnessName[][]>([[["cursor"]], [["claude-code"]], [["cursor", "claude-code"]]])(
  "Cursor is guarded, gets one pin and counts each call once with the hooks of %o",
  (harnesses) => {
    const { root, home, env, transcriptPath, collectFindings } = createHookDriver(GUARDED_PROJECT_FILES);
    writeFileSync(transcriptPath, "{}\n");
    const commonFields = { conversation_id: "one", generation_id: "turn", workspace_roots: [root] };
    const sendEvent = (hook_event_name: string, fields: object = {}) => {
      const input = JSON.stringify({ ...commonFields, transcript_path: transcriptPath, hook_event_name, ...fields });
      return harnesses.map((harness) =>
        JSON.parse(runHook({ input, harness, env, cwd: home, pid: 0 }, new HookCache(false)).stdout),
      );
    };
    const createCall = (tool_use_id, tool_name, tool_input) => ({ tool_use_id, tool_name, tool_input });

    expect(sendEvent("sessionStart")[0]).toEqual({});
    expect(sendEvent("beforeSubmitPrompt", { prompt: RULE })[0]).toEqual({ continue: true });
    for (const response of [
      ...sendEvent("preToolUse", createCall("1", "Write", { file_path: join(root, "db/a.sql") })),
      ...sendEvent("preToolUse", createCall("2", "Shell", { command: "rm .env" })),
      ...sendEvent("preToolUse", createCall("3", "Delete", { file_path: ".env" })),
    ]) {
      expect(response).toMatchObject({ permission: "deny", agent_message: expect.stringContaining("is protected") });
    }
    sendEvent("preCompact", { trigger: "auto" });
    const call = createCall("4", "Shell", { command: "ls" });
    expect(sendEvent("preToolUse", call)[0]).toEqual({});
    const responses = sendEvent("postToolUse", { ...call, tool_output: '{"exitCode":0}' });
    expect(responses.filter((response) => response.additional_context?.includes(RULE))).toHaveLength(1);
    sendEvent("stop", { status: "completed" });

    const findings = collectFindings();
    const countFindings = (expectedType) => findings.filter(({ type }) => type === expectedType).length;
    expect(["tool", "compaction", "turn"].map(countFindings)).toEqual([4, 1, 1]);
  },
);

test("the history of Qwen Code omits generated and rewound messages", () => {
  const createPrompt = (text) => ({ type: "user", provenance: "real_user", message: { parts: [{ text }] } });
  const compressedHistory = [{ parts: [{ text: "summary" }] }];
  const records = [
    { uuid: "1", parentUuid: null, ...createPrompt("first") },
    { uuid: "2", parentUuid: "1", ...createPrompt("rewound") },
    { uuid: "3", parentUuid: "1", ...createPrompt("scheduled"), subtype: "cron" },
    { uuid: "4", parentUuid: "3", type: "system", subtype: "chat_compression", systemPayload: { compressedHistory } },
    { uuid: "5", parentUuid: "4", ...createPrompt("last") },
  ];
  const directory = createTemporaryDirectory({ chat: records.map((record) => `${JSON.stringify(record)}\n`).join("") });
  expect(readConversation(join(directory, "chat"))).toEqual({
    prompts: ["first", "last"],
    compactedCount: 1,
    context: ["summary"],
  });
});

describe.each(["copilot-cli", "opencode", "qwen-code", "cursor"])("cg install %s", (harness) => {
  test("is idempotent, passes cg doctor, and is undone by cg uninstall", async () => {
    const [root, home] = [createTemporaryDirectory({ ".git/HEAD": "" }), createTemporaryDirectory()];
    const options = { cwd: root, env: { HOME: home, XDG_CONFIG_HOME: undefined, CG_HOME: createTemporaryDirectory() } };
    expect(await runCli(["install", harness, "--user"], options)).toMatchObject({ code: 0 });
    expect((await runCli(["install", harness, "--user"], options)).stdout).toContain("already");
    expect(await runCli(["doctor"], options)).toMatchObject({ code: 0 });
    expect(await runCli(["uninstall", harness, "--user"], options)).toMatchObject({ code: 0 });
    expect(listFilesRecursively(home)).toEqual([]);
  });
});

test("a flat settings file keeps its other hooks", async () => {
  const settings = { version: 1, hooks: { preToolUse: [{ command: "echo other" }] } };
  const root = createTemporaryDirectory({ ".git/HEAD": "", ".cursor/hooks.json": settings });
  const options = { cwd: root, env: { HOME: createTemporaryDirectory() } };
  const readHooksFile = () => JSON.parse(readFileSync(join(root, ".cursor/hooks.json"), "utf8"));
  await runCli(["install", "cursor"], options);
  expect(readHooksFile().hooks.preToolUse).toEqual([
    { command: "echo other" },
    { command: expect.stringContaining("cursor"), timeout: 60 },
  ]);
  await runCli(["uninstall", "cursor"], options);
  expect(readHooksFile()).toEqual(settings);
});
