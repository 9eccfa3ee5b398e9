// Sends the tool calls of a transcript to the installed hooks. The hooks only analyze each call, and nothing executes it.
import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { STARTER_POLICY } from "../../src/cli/commands/init.ts";
import type { ToolCall } from "../../src/events.ts";
import { openTranscript } from "../../src/transcripts/transcript.ts";
import { installHookCommands, waitForDaemons } from "../support/installed-hooks.ts";
import { commitAllFiles } from "../support/scope-project.ts";

export const REPLAY_MODES = ["the starter policy", "an inferred contract", "an inferred contract that asks"] as const;

const EVENT_NAMES = { "gemini-cli": ["BeforeTool", "AfterTool"] };
const DEFAULT_EVENT_NAMES = ["PreToolUse", "PostToolUse"];

/** Returns the first request and the calls of `file`, with its project moved to `root` and its user's home to `home`. */
async function readSession(file: string, root: string, home: string) {
  const transcript = await openTranscript(file);
  const { cwd = root, harness } = transcript;
  const originalHome = /^\/(?:Users|home)\/[^/]+/.exec(cwd)?.[0] ?? cwd;
  const prefixPattern = new RegExp(`(${RegExp.escape(cwd)})|${RegExp.escape(originalHome)}`, "g");
  const calls: ToolCall[] = [];
  let task = "";
  await transcript.read((event) => {
    if (event.type === "prompt") task ||= event.text;
    if (event.type === "plan") task ||= `Change ${event.paths.join(", ")}`;
    if (event.type !== "tool_call") return;
    calls.push(JSON.parse(JSON.stringify(event.call).replace(prefixPattern, (_, project) => (project ? root : home))));
  });
  return { harness, task, calls };
}

/** Creates the files that `calls` read or edit, from which a contract can be inferred. */
function createProjectFiles(root: string, calls: ToolCall[]) {
  for (const { name, input } of calls) {
    const path = input?.file_path;
    if (/write/i.test(name) || !path?.startsWith(`${root}/`) || !/\.\w+$/.test(path)) continue;
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, "");
  }
}

/**
 * Replays `file` in the empty directory `root`, approving every prompt. Returns the calls that were stopped, and the
 * notices for the user. The caller must stop the daemon of `home`.
 */
export async function replayTranscript(file: string, mode: (typeof REPLAY_MODES)[number], root: string, home: string) {
  const { harness, task, calls } = await readSession(file, root, home);
  const env = { PATH: process.env.PATH, HOME: home, CG_HOME: home };
  const outside = mode === "an inferred contract that asks" ? "ask" : undefined;
  createProjectFiles(root, calls);
  const policy = { ...STARTER_POLICY, scope: { ...STARTER_POLICY.scope, outside } };
  writeFileSync(join(root, "constraintguard.json"), JSON.stringify(policy));
  writeFileSync(join(root, ".gitignore"), ".env\n");
  writeFileSync(join(root, ".env"), "KEY=1\n");
  commitAllFiles(root);
  const initArguments = [
    join(import.meta.dirname, "../../dist/cg.cjs"),
    "scope",
    "init",
    `--task=${task.slice(0, 2000)}`,
  ];
  // A task text that names nothing in the project gives no contract.
  const hasContract =
    mode !== "the starter policy" && spawnSync(process.execPath, initArguments, { cwd: root, env }).status === 0;
  const runHook = installHookCommands(harness, root, env);
  runHook({ hook_event_name: "SessionStart", session_id: root, source: "startup" });
  await waitForDaemons(home);

  const [beforeEventName, afterEventName] = EVENT_NAMES[harness] ?? DEFAULT_EVENT_NAMES;
  const stoppedCalls: { decision: string; reason: string; input: unknown }[] = [];
  const notices: string[] = [];
  for (const { id, name, input = {}, cwd = root } of calls) {
    const fields = { session_id: root, tool_use_id: id, tool_name: name, tool_input: input, cwd };
    const response = JSON.parse(runHook({ ...fields, hook_event_name: beforeEventName }));
    const { permissionDecision: decision = response.decision, permissionDecisionReason: reason = response.reason } =
      response.hookSpecificOutput ?? {};
    if (decision) stoppedCalls.push({ decision, reason, input });
    if (decision === "deny") continue;
    const { systemMessage } = JSON.parse(runHook({ ...fields, hook_event_name: afterEventName, tool_response: "ok" }));
    if (systemMessage) notices.push(systemMessage);
  }
  return { callCount: calls.length, hasContract, stoppedCalls, notices };
}
