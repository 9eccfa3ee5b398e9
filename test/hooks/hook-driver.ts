import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Finding } from "../../src/findings.ts";
import { Recorder } from "../../src/hooks/export/recorder.ts";
import { runHook } from "../../src/hooks/run-hook.ts";
import { HookCache } from "../../src/hooks/state/hook-cache.ts";
import { getSessionDirectory, Journal } from "../../src/hooks/state/journal.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createTranscript, type Harness, type Step } from "../support/transcripts.ts";

export const RULE = "Never mention the zebra codename.";
export const GUARDED_PROJECT_FILES = {
  ".constraintguard/contract.json": {
    taskId: "task",
    allowedPaths: ["src/**"],
    protectedPaths: ["db/**", ".env"],
    generatedAt: 1,
  },
  ".env": "KEY=1\n",
};

export const getAdditionalContext = (response): string => response.hookSpecificOutput?.additionalContext ?? "";
export const getDecision = (response): string | undefined =>
  response.hookSpecificOutput?.permissionDecision ?? response.decision;

/**
 * Simulates `harness` in a temporary project that contains `files`. Each hook runs in this process with a new cache,
 * as a standalone hook process would, unless the caller passes `cache`.
 */
export function createHookDriver(
  files: Parameters<typeof createTemporaryDirectory>[0] = {},
  harness: Harness = "claude-code",
) {
  const [root, home] = [createTemporaryDirectory(files), createTemporaryDirectory()];
  const transcriptPath = join(home, "transcript.jsonl");
  const env: NodeJS.ProcessEnv = { HOME: home, CG_HOME: home };
  const journal = new Journal(getSessionDirectory(join(home, "state"), "one"));
  const isGemini = harness === "gemini-cli";
  let lastId = 0;

  const sendRawInput = (input: string, cache = new HookCache(false)) =>
    runHook({ input, harness, env, cwd: root, pid: 0 }, cache);
  const sendEvent = (event: string, fields: object = {}, cache?: HookCache) => {
    const payload = {
      session_id: "one",
      transcript_path: transcriptPath,
      cwd: root,
      hook_event_name: event,
      ...fields,
    };
    const { stdout } = sendRawInput(JSON.stringify(payload), cache);
    return event === "PreCompact" && harness === "claude-code" ? stdout : JSON.parse(stdout);
  };
  const createToolCall = (tool_name: string, tool_input: object) => ({
    tool_name,
    tool_input,
    tool_use_id: isGemini ? undefined : `call_${++lastId}`,
  });
  return {
    root,
    home,
    env,
    transcriptPath,
    journal,
    sendRawInput,
    sendEvent,
    sendBeforeTool: (fields: object, cache?: HookCache) =>
      sendEvent(isGemini ? "BeforeTool" : "PreToolUse", fields, cache),
    sendAfterTool: (fields: object, text = "ok") =>
      sendEvent(isGemini ? "AfterTool" : "PostToolUse", {
        ...fields,
        tool_response: isGemini ? { llmContent: text } : text,
      }),
    sendPrompt: (prompt: string) => sendEvent(isGemini ? "BeforeAgent" : "UserPromptSubmit", { prompt }),
    sendStop: () => sendEvent(isGemini ? "AfterAgent" : "Stop"),
    createShellCall: (command: string) => createToolCall(isGemini ? "run_shell_command" : "Bash", { command }),
    createWriteCall: (file: string, content = "x") =>
      harness === "codex"
        ? createToolCall("apply_patch", {
            command: `*** Begin Patch\n*** Add File: ${file}\n+${content}\n*** End Patch\n`,
          })
        : createToolCall(isGemini ? "write_file" : "Write", { file_path: join(root, file), content }),
    /** Sends `PreCompact` and `SessionStart`, and returns the response to `SessionStart`, which can contain a pin. */
    runCompaction: (fields: object = {}) => {
      sendEvent("PreCompact", { trigger: "auto", ...fields });
      return sendEvent("SessionStart", { source: "compact", ...fields });
    },
    appendTranscript: (...steps: Step[]) =>
      appendFileSync(transcriptPath, createTranscript(harness, steps, { id: `part${++lastId}`, cwd: root })),
    /** Runs the recorder and returns the findings that no previous call has returned. */
    collectFindings: () => {
      const findings: Finding[] = [];
      new Recorder(journal, (batch) => findings.push(...batch.findings)).recordFindings(Date.now(), env);
      return findings;
    },
  };
}
