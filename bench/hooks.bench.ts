// Times each installed hook command as a separate process, relative to an empty Node script in the same run.
import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { runHook } from "../src/hooks/run-hook.ts";
import { HookCache } from "../src/hooks/state/hook-cache.ts";
import { installHookCommands, waitForDaemons } from "../test/support/installed-hooks.ts";
import { createTranscript } from "../test/support/transcripts.ts";
import { computeMedian, executable, runNode, timeInterleaved } from "./measure.ts";

const ROUNDS = 31;
const CALLS = 5000;
const directory = realpathSync(mkdtempSync(join(tmpdir(), "cg-bench-")));
const [project, home, empty] = ["project", "home", "empty.js"].map((name) => join(directory, name));
const env = { PATH: process.env.PATH, HOME: home, CG_HOME: home, CLAUDE_PROJECT_DIR: project };
const STANDALONE_ENV = { CG_RESIDENT: "0" };

function writeProjectFile(name: string, content: string | object) {
  mkdirSync(dirname(join(project, name)), { recursive: true });
  writeFileSync(join(project, name), typeof content === "string" ? content : JSON.stringify(content));
}

writeFileSync(empty, "");
for (let file = 0; file < 1000; file++) writeProjectFile(`src/part${file % 40}/file${file}.ts`, "export {};\n");
writeProjectFile(".env", "KEY=1\n");
writeProjectFile("CLAUDE.md", "# Rules\n\n- Use pnpm, not npm.\n- Never push to main.\n- Keep functions short.\n");
writeProjectFile("constraintguard.json", {
  constraints: [
    "Keep the public API as it is.",
    { text: "Never force-push.", check: { command: "git push --force", action: "deny" } },
  ],
  scope: { protectedPaths: [".env", "*.pem", "migrations/**"] },
});
writeProjectFile(".constraintguard/contract.json", {
  taskId: "bench",
  allowedPaths: ["src/**", "test/**/*.test.ts"],
  maxFilesChanged: 2000,
});
spawnSync("git", ["init", "-q"], { cwd: project });
// A shared command finds the package in the project.
mkdirSync(join(project, "node_modules/.bin"), { recursive: true });
symlinkSync(dirname(dirname(executable)), join(project, "node_modules/constraintguard"));
symlinkSync(executable, join(project, "node_modules/.bin/cg"));
const runClaudeCodeHook = installHookCommands("claude-code", project, env);

let callCount = 0;
/** Runs the installed command for `payload`. Throws if it fails or if its output lacks `expected`. */
function runInstalledHook(
  session: string,
  payload: { hook_event_name: string } & Record<string, unknown>,
  cold = false,
  expected = "",
  runHookCommand = runClaudeCodeHook,
) {
  const common = { session_id: session, transcript_path: join(directory, `${session}.jsonl`) };
  const stdout = runHookCommand(
    { ...common, tool_use_id: `toolu_${callCount++}`, ...payload },
    cold ? STANDALONE_ENV : {},
  );
  if (!stdout.includes(expected)) throw new Error(`${payload.hook_event_name}: ${stdout}`);
}

const getSourcePath = (number: number) => join(project, `src/part${number % 40}/file${number % 1000}.ts`);
const createEditCall = (file: string) => ({
  tool_name: "Edit",
  tool_input: { file_path: file, old_string: "a", new_string: "b" },
});
const createShellCall = (command: string) => ({ tool_name: "Bash", tool_input: { command } });
const createPreToolPayload = (call: object) => ({ hook_event_name: "PreToolUse", ...call });
const prompt = {
  hook_event_name: "UserPromptSubmit",
  prompt: "Fix the parser. Don't touch legacy/, and add no new dependencies.",
};

const hookCache = new HookCache(true);
/** Writes the same journal as the installed command without spawning a process for each event. */
function runHookInProcess(session_id: string, payload: object) {
  const input = JSON.stringify({ session_id, cwd: project, ...payload });
  const { stderr } = runHook({ input, env, cwd: project, pid: process.pid }, hookCache);
  if (stderr) throw new Error(stderr);
}

function simulateSession(session: string, count: number, run: typeof runInstalledHook = runInstalledHook) {
  run(session, { hook_event_name: "SessionStart", source: "startup" });
  run(session, prompt);
  for (let number = 0; number < count; number++) {
    const read = { tool_name: "Read", tool_input: { file_path: getSourcePath(number / 2) } };
    const call = {
      ...(number % 2 ? createEditCall(getSourcePath(number)) : read),
      tool_use_id: `${session}-${number}`,
    };
    run(session, createPreToolPayload(call));
    run(session, {
      hook_event_name: "PostToolBatch",
      tool_calls: [{ ...call, tool_response: `${number} `.repeat(500) }],
    });
  }
}

function printTimingRow(name: string, run: (cold: boolean) => void) {
  for (const cold of [true, false]) run(cold);
  const {
    runEmptyScript: node,
    runWithDaemon: warm,
    runWithoutDaemon: cold,
  } = timeInterleaved(
    { runEmptyScript: () => runNode([empty]), runWithDaemon: () => run(false), runWithoutDaemon: () => run(true) },
    ROUNDS,
  );
  const formatCell = (time: number) => `${time.toFixed(1)} ms (${(time / node).toFixed(2)})`;
  console.log(`| ${name} | ${formatCell(warm)} | ${formatCell(cold)} | ${node.toFixed(1)} ms |`);
}

/** Prints one row. The daemon path and the single-process path each use a separate session. */
function measureHook(name: string, prepare: (session: string) => void, run: (session: string, cold: boolean) => void) {
  const id = name.replace(/\W+/g, "-");
  for (const path of ["warm", "cold"]) prepare(`${id}-${path}`);
  printTimingRow(name, (cold) => run(`${id}-${cold ? "cold" : "warm"}`, cold));
}

const DEFAULT_EVENT_NAMES = ["SessionStart", "UserPromptSubmit", "PreToolUse"];
const PATCH = `*** Begin Patch\n*** Update File: ${getSourcePath(1)}\n@@\n-a\n+b\n*** End Patch\n`;
const createFileCall = (tool_name: string, pathKey = "file_path") => ({
  tool_name,
  tool_input: { [pathKey]: getSourcePath(1), content: "b" },
});
/** Each harness's call that writes a file, its shell tool, and its events for a start, a prompt and a call. */
const HARNESS_PAYLOADS: Record<string, [writeCall: object, shellToolName: string, eventNames?: string[]]> = {
  "claude-code": [createFileCall("Write"), "Bash"],
  codex: [{ tool_name: "apply_patch", tool_input: { command: PATCH } }, "Bash"],
  "gemini-cli": [createFileCall("write_file"), "run_shell_command", ["SessionStart", "BeforeAgent", "BeforeTool"]],
  "copilot-cli": [createFileCall("Write", "path"), "Bash"],
  opencode: [createFileCall("write", "filePath"), "bash"],
  "qwen-code": [createFileCall("write_file"), "run_shell_command"],
  cursor: [createFileCall("Write"), "Shell", ["sessionStart", "beforeSubmitPrompt", "preToolUse"]],
};

/** Prints the rows for a write and for a command in `harness`, with the hooks that `cg install` writes for `flags`. */
async function measureHarness(harness: string, flags: string[]) {
  const [writeCall, shellToolName, [startEvent, promptEvent, toolEvent] = DEFAULT_EVENT_NAMES] =
    HARNESS_PAYLOADS[harness];
  const runHookCommand = installHookCommands(harness, project, env, flags);
  const sendEvent = (session: string, hook_event_name: string, fields: object, cold = false, expected = "") =>
    runInstalledHook(
      session,
      { ...fields, hook_event_name, timestamp: String(callCount) },
      cold,
      expected,
      runHookCommand,
    );
  const createCommandCall = (command: string) => ({ tool_name: shellToolName, tool_input: { command } });
  sendEvent(`${harness}${flags}`, startEvent, { source: "startup" });
  sendEvent(`${harness}${flags}`, toolEvent, createCommandCall("rm .env"), false, ".env is protected");
  await waitForDaemons(home);
  for (const [label, call] of Object.entries({ write: writeCall, command: createCommandCall("pnpm test") })) {
    measureHook(
      `${[harness, ...flags].join(" ")}, ${label}`,
      (session) => {
        sendEvent(session, startEvent, { source: "startup" });
        sendEvent(session, promptEvent, prompt);
      },
      (session, cold) => sendEvent(session, toolEvent, call, cold),
    );
  }
}

const printTableHeader = (title: string) =>
  console.log(
    `\n| ${title} (time, and as a share of an empty Node script) | Daemon | No daemon | Node |\n| --- | --- | --- | --- |`,
  );
const readDaemonPid = async () => (await waitForDaemons(home))[0];

runInstalledHook("first", prompt);
await waitForDaemons(home);
try {
  const simulateShortSession = (session: string) => simulateSession(session, 1);
  const timeEdit = (session: string, cold: boolean) =>
    runInstalledHook(session, createPreToolPayload(createEditCall(getSourcePath(1))), cold, "{}");
  printTableHeader("Hook in Claude Code");
  measureHook("PreToolUse, edit", simulateShortSession, timeEdit);
  measureHook("PreToolUse, denied edit", simulateShortSession, (session, cold) =>
    runInstalledHook(session, createPreToolPayload(createEditCall(join(project, ".env"))), cold, "deny"),
  );
  measureHook("PreToolUse, command", simulateShortSession, (session, cold) =>
    runInstalledHook(
      session,
      createPreToolPayload(createShellCall("git status --short && grep -rn TODO src | head -20 > src/todo.txt")),
      cold,
      "{}",
    ),
  );
  measureHook("PreToolUse, command with unknown targets", simulateShortSession, (session, cold) =>
    runInstalledHook(session, createPreToolPayload(createShellCall("pnpm test && node scripts/build.js")), cold, "{}"),
  );
  measureHook("PreToolUse, 100 kB write", simulateShortSession, (session, cold) =>
    runInstalledHook(
      session,
      createPreToolPayload({
        tool_name: "Write",
        tool_input: { file_path: getSourcePath(1), content: "let a;\n".repeat(15_000) },
      }),
      cold,
      "{}",
    ),
  );
  measureHook(
    `PreToolUse, after ${CALLS} calls`,
    (session) => simulateSession(session, CALLS, runHookInProcess),
    timeEdit,
  );
  const simulateSessionWithLargeTranscript = (session: string) => {
    simulateShortSession(session);
    const turn = [{ prompt: "Go on." }, { read: "a.ts", result: "let a;\n".repeat(150_000) }, { say: "Done." }];
    for (let megabytes = 0; megabytes < 100; megabytes++) {
      appendFileSync(
        join(directory, `${session}.jsonl`),
        createTranscript("claude-code", turn, { id: `t${megabytes}` }),
      );
    }
  };
  measureHook("PreToolUse, beside a 100 MB transcript", simulateSessionWithLargeTranscript, timeEdit);
  measureHook("PostToolBatch", simulateShortSession, (session, cold) => {
    const call = { tool_name: "Read", tool_input: { file_path: getSourcePath(1) }, tool_use_id: `read-${callCount}` };
    runInstalledHook(
      session,
      { hook_event_name: "PostToolBatch", tool_calls: [{ ...call, tool_response: "line\n".repeat(2000) }] },
      cold,
    );
  });
  measureHook("UserPromptSubmit", simulateShortSession, (session, cold) =>
    runInstalledHook(session, { ...prompt, prompt: `${prompt.prompt} Ticket ${callCount}.` }, cold),
  );
  measureHook("PreCompact and SessionStart, two hooks", simulateShortSession, (session, cold) => {
    runInstalledHook(session, { hook_event_name: "PreCompact", trigger: "auto" }, cold);
    runInstalledHook(session, { hook_event_name: "SessionStart", source: "compact" }, cold, "legacy/");
  });
  measureHook("SessionStart", simulateShortSession, (session, cold) =>
    runInstalledHook(session, { hook_event_name: "SessionStart", source: "startup" }, cold),
  );
  measureHook("Stop", simulateShortSession, (session, cold) =>
    runInstalledHook(session, { hook_event_name: "Stop" }, cold),
  );

  for (let session = 0; session < 20; session++) simulateSession(`busy-${session}`, 50);
  const { stdout } = spawnSync("ps", ["-o", "rss=", "-p", String(await readDaemonPid())], { encoding: "utf8" });
  console.log(`\nThe daemon after all this and 20 more sessions of 50 calls: ${Math.round(Number(stdout) / 1024)} MB.`);

  const ratios: number[] = [];
  for (let round = 0; round < 11; round++) {
    process.kill(await readDaemonPid(), "SIGKILL");
    const { runEmptyScript: node, runFirstHook: first } = timeInterleaved(
      { runEmptyScript: () => runNode([empty]), runFirstHook: () => timeEdit("first", false) },
      1,
    );
    ratios.push(first / node);
  }
  console.log(`A PreToolUse that finds no daemon and starts one: ${computeMedian(ratios).toFixed(2)}.`);

  printTableHeader("Hook before a tool");
  for (const flags of [[], ["--shared"]])
    for (const harness of Object.keys(HARNESS_PAYLOADS)) await measureHarness(harness, flags);
} finally {
  for (const pid of await waitForDaemons(home)) process.kill(pid);
  rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
}
