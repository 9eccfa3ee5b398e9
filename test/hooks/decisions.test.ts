import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { detectHookHarness } from "../../src/harnesses/registry.ts";
import { runHook } from "../../src/hooks/run-hook.ts";
import { HookCache } from "../../src/hooks/state/hook-cache.ts";
import { createTemporaryDirectory, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { harnesses } from "../support/transcripts.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, getAdditionalContext, getDecision } from "./hook-driver.ts";

describe.each(harnesses)("%s", (harness) => {
  test("denies a protected write in the harness's format without a prior event, and allows calls in scope", () => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const reason = expect.stringContaining("db/a.sql is protected");
    const denial =
      harness === "gemini-cli"
        ? { decision: "deny", reason }
        : {
            hookSpecificOutput: {
              hookEventName: "PreToolUse",
              permissionDecision: "deny",
              permissionDecisionReason: reason,
            },
          };
    expect(driver.sendBeforeTool(driver.createWriteCall("db/a.sql"))).toEqual(denial);
    expect(driver.sendBeforeTool(driver.createShellCall("echo x > db/a.sql"))).toEqual(denial);
    expect(driver.sendBeforeTool(driver.createWriteCall("src/a.ts"))).toEqual({});
    expect(driver.sendBeforeTool(driver.createShellCall("cat db/a.sql"))).toEqual({});
  });

  test("an out-of-scope write asks for approval if the harness supports it, and otherwise adds one reminder", () => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const call = driver.createWriteCall("docs/a.md");
    const responses = [driver.sendBeforeTool(call), driver.sendAfterTool(call)];
    expect(getDecision(responses[0])).toBe(harness === "claude-code" ? "ask" : undefined);
    expect(responses.filter((response) => getAdditionalContext(response).includes("docs/a.md"))).toHaveLength(
      harness === "claude-code" ? 0 : 1,
    );
  });

  test("an ask that the policy states is denied if the harness cannot ask", () => {
    const constraints = [{ text: "Never force-push.", check: { action: "ask" } }];
    const policy = { constraints, scope: { outside: "ask" } };
    const driver = createHookDriver({ ...GUARDED_PROJECT_FILES, "constraintguard.json": policy }, harness);
    for (const call of [driver.createWriteCall("docs/a.md"), driver.createShellCall("git push -f")])
      expect(getDecision(driver.sendBeforeTool(call))).toBe(harness === "claude-code" ? "ask" : "deny");
  });

  test("warns when drift reaches the threshold", () => {
    const driver = createHookDriver(
      { ...GUARDED_PROJECT_FILES, "constraintguard.json": { scope: { driftThreshold: 10 } } },
      harness,
    );
    const warnings = ["a", "a", "b"].map((name) => {
      const call = driver.createWriteCall(`docs/${name}.md`);
      driver.sendBeforeTool(call);
      return driver.sendAfterTool(call).systemMessage;
    });
    expect(warnings).toEqual([undefined, undefined, expect.stringContaining("scope drift is 10")]);
  });

  test("detects a protected file that a script modified", async () => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const call = driver.createShellCall("node scripts/set-up.js");
    expect(driver.sendBeforeTool(call)).toEqual({});
    await sleep(20);
    writeFileSync(join(driver.root, ".env"), "KEY=2\n");
    const response = driver.sendAfterTool(call);
    expect(response.systemMessage).toMatch(/drift is 40.*protected files changed.*\.env/s);
    expect(getAdditionalContext(response)).toContain(".env");
  });

  test("detects a protected file that a script deleted, and ignores an earlier edit by the user", async () => {
    const driver = createHookDriver({ ...GUARDED_PROJECT_FILES, "db/a.sql": "" }, harness);
    driver.sendPrompt("Go.");
    writeFileSync(join(driver.root, "db/a.sql"), "edited by the user");
    await sleep(20);
    const call = driver.createShellCall("node scripts/clean.js");
    driver.sendBeforeTool(call);
    rmSync(join(driver.root, ".env"));
    expect(getAdditionalContext(driver.sendAfterTool(call))).toContain("ran: .env.");
  });

  test("an invalid contract denies writes with the error location, and blocks no other event", () => {
    const driver = createHookDriver(
      { ".constraintguard/contract.json": '{"allowedPaths": ["src/**" "lib/**"]}' },
      harness,
    );
    expect(JSON.stringify(driver.sendBeforeTool(driver.createWriteCall("src/a.ts")))).toMatch(
      /"deny".*contract\.json:1:\d+/,
    );
    expect(driver.sendEvent("SessionStart", { source: "startup" }).systemMessage).toContain("contract.json");
    expect([driver.sendPrompt("Go."), driver.sendBeforeTool(driver.createShellCall("ls")), driver.sendStop()]).toEqual([
      {},
      {},
      {},
    ]);
  });
});

test("a natural-language rule adds a reminder, and denies the call only if derivedChecks is deny", () => {
  for (const [files, decision] of [
    [{}, undefined],
    [{ "constraintguard.json": { derivedChecks: "deny" } }, "deny"],
  ] as const) {
    const driver = createHookDriver(files);
    driver.sendPrompt("Never push to main.");
    driver.sendStop();
    const response = driver.sendBeforeTool(driver.createShellCall("git push origin main"));
    expect(getDecision(response)).toBe(decision);
    expect(JSON.stringify(response)).toContain("Never push to main.");
  }
});

test("a prompt waives a rule for one turn, including after a journal replay", () => {
  const driver = createHookDriver({ "constraintguard.json": { derivedChecks: "deny" } });
  const getCommitDecision = () => getDecision(driver.sendBeforeTool(driver.createShellCall("git commit -m x")));
  driver.sendPrompt("Don't commit unless I ask.");
  driver.sendPrompt("Looks good, now commit it.");
  for (const name of ["checkpoint.json", "checkpoint-brief.json"])
    writeFileSync(join(driver.journal.directory, name), "");
  expect(getCommitDecision()).toBeUndefined();
  driver.sendPrompt("Now fix the tests.");
  expect(getCommitDecision()).toBe("deny");
});

test("protected paths remain enforced when cwd is outside the project", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  driver.sendPrompt("Go.");
  for (const cwd of [createTemporaryDirectory(), createTemporaryDirectory({ "constraintguard.json": {} })]) {
    expect(getDecision(driver.sendBeforeTool({ ...driver.createWriteCall("db/a.sql"), cwd }))).toBe("deny");
  }
});

test("the daemon applies a policy change on the next request", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  const daemonCache = new HookCache(true);
  const getWriteDecision = () => getDecision(driver.sendBeforeTool(driver.createWriteCall("src/a.ts"), daemonCache));
  expect([getWriteDecision(), getWriteDecision(), getWriteDecision()]).toEqual([undefined, undefined, undefined]);
  writeFileSync(join(driver.root, "constraintguard.json"), '{"scope":{"protectedPaths":["src/a.ts"]}}');
  expect(getWriteDecision()).toBe("deny");
});

test("the budget counts the final tool result, not the provisional one", () => {
  const driver = createHookDriver({ "constraintguard.json": { budget: { max_tokens: 1000 } } });
  const sendToolHooks = (provisionalText: string, finalText: string) => {
    const call = driver.createShellCall("cat log");
    driver.sendBeforeTool(call);
    const provisionalResponse = driver.sendEvent("PostToolUse", {
      ...call,
      tool_response: { stdout: provisionalText },
    });
    return [
      provisionalResponse,
      driver.sendEvent("PostToolBatch", { tool_calls: [{ ...call, tool_response: finalText }] }),
    ];
  };
  expect(sendToolHooks("x".repeat(30_000), "x".repeat(2000))).toEqual([{}, {}]);
  expect(sendToolHooks("y", "y".repeat(2400))).toEqual([
    {},
    { systemMessage: expect.stringContaining("over the context budget") },
  ]);
});

describe("a malformed payload", () => {
  const createTruncatedPayload = (event: string) =>
    `{"hook_event_name":"${event}","tool_name":"Write","tool_input":{"file_pa`;

  test("denies a write only if the project has a scope", () => {
    expect(createHookDriver(GUARDED_PROJECT_FILES).sendRawInput(createTruncatedPayload("PreToolUse")).stdout).toMatch(
      /"deny".*could not check/,
    );
    expect(createHookDriver().sendRawInput(createTruncatedPayload("PreToolUse")).stdout).toBe("{}");
    for (const fields of [
      {},
      { tool_name: "Bash" },
      { tool_name: "Bash", tool_input: { command: 1 } },
      { tool_name: "Write", tool_input: { file_path: 1 } },
    ]) {
      expect(
        [GUARDED_PROJECT_FILES, {}].map((files) => getDecision(createHookDriver(files).sendBeforeTool(fields))),
      ).toEqual(["deny", undefined]);
    }
    expect(
      createHookDriver(GUARDED_PROJECT_FILES).sendRawInput('{"tool_name":"Write","tool_input":{"file_path":".env"}}')
        .stdout,
    ).toContain("is protected");
  });

  test.each(["", "null", "[]", createTruncatedPayload("UserPromptSubmit"), createTruncatedPayload("SessionStart")])(
    "does not block other events: %s",
    (input) => {
      expect(createHookDriver(GUARDED_PROJECT_FILES).sendRawInput(input)).toMatchObject({
        stdout: "{}",
        stderr: expect.stringContaining("not a JSON object"),
      });
    },
  );

  test.each(harnesses)("with arbitrary field values gets a valid %s response", (harness) => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const events =
      "SessionStart UserPromptSubmit PostToolUse PostToolBatch PostCompact SubagentStart SubagentStop Stop BeforeAgent BeforeModel AfterTool";
    const fieldNames =
      "session_id source prompt tool_name tool_input tool_use_id tool_response tool_calls agent_id agent_type llm_request compact_summary";
    const fields = fc.dictionary(fc.constantFrom(...fieldNames.split(" ")), fc.jsonValue({ maxDepth: 3 }));
    fc.assert(
      fc.property(fc.constantFrom(...events.split(" ")), fields, (hook_event_name, payloadFields) => {
        const { stdout, stderr } = driver.sendRawInput(JSON.stringify({ hook_event_name, ...payloadFields }));
        expect([stderr, getDecision(JSON.parse(stdout))]).toEqual(["", undefined]);
      }),
      { seed: 5, numRuns: 150 },
    );
  });
});

test("a Codex session with an ambiguous SessionStart payload never gets an ask decision", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES, "codex");
  const sendEventWithoutHarness = (hook_event_name: string, fields: object) => {
    const input = JSON.stringify({ session_id: "one", transcript_path: null, hook_event_name, ...fields });
    return JSON.parse(runHook({ input, env: driver.env, cwd: driver.root, pid: 0 }, new HookCache(false)).stdout);
  };
  for (const source of ["startup", "resume"]) {
    sendEventWithoutHarness("SessionStart", { source });
    const response = sendEventWithoutHarness("PreToolUse", { turn_id: "turn", ...driver.createWriteCall("docs/a.md") });
    expect([getDecision(response), getAdditionalContext(response)]).toEqual([
      undefined,
      expect.stringContaining("outside the scope"),
    ]);
  }
});

test.skipIf(skipSharedDataTests).each([
  ["claude-code", "hooks.jsonl"],
  ["codex", "codex-hooks.jsonl"],
  ["codex", "codex-hooks-subagent.jsonl"],
  ["codex", "codex-hooks-shell-cases.jsonl"],
  ["gemini-cli", "gemini-hooks.jsonl"],
] as const)("recorded payloads of %s are detected and handled without errors: %s", (harness, name) => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
  const lines = readFileSync(join(sharedDataDirectory, "recordings", harness, name), "utf8")
    .trim()
    .split("\n");
  for (const line of lines) {
    expect(detectHookHarness(JSON.parse(line))?.name).toBe(harness);
    expect(driver.sendRawInput(line.replaceAll("/home/dev/app", driver.root)).stderr).toBe("");
  }
});
