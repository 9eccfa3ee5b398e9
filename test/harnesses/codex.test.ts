import { join } from "node:path";
import { expect, test } from "vitest";
import { extractScriptActions } from "../../src/harnesses/codex/code-mode.ts";
import { extractOperatorText } from "../../src/harnesses/codex/operator-text.ts";
import { parseToolResult } from "../../src/harnesses/codex/tool-results.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { toJsonLines } from "../support/transcripts.ts";
import { formatTimestamp, readTranscript, readTranscriptFile } from "./transcript-helpers.ts";

const createRecord = (type, payload, seconds = 0) => ({ timestamp: formatTimestamp(seconds), type, payload });
const createSessionMeta = (fields = {}, seconds = 0) =>
  createRecord("session_meta", { id: "s", cwd: "/app", ...fields }, seconds);
const createMessage = (text, role = "user", kind?) => ({
  type: "message",
  role,
  content: [{ type: "input_text", text }],
  internal_chat_message_metadata_passthrough: kind && { content_item_kinds: [kind] },
});
const createResponseItem = (payload, seconds = 0) => createRecord("response_item", payload, seconds);
const createEvent = (type, fields = {}, seconds = 0) => createRecord("event_msg", { type, ...fields }, seconds);
const createTokenCount = (total, last, seconds = 0) =>
  createEvent(
    "token_count",
    { info: { total_token_usage: { input_tokens: total }, last_token_usage: { input_tokens: last } } },
    seconds,
  );
const createUuidAtTime = (seconds) =>
  Date.parse(formatTimestamp(seconds))
    .toString(16)
    .padStart(12, "0")
    .replace(/^(.{8})(.{4})$/, "$1-$2-7000-8000-000000000000");
const createPatch = (file) => `*** Begin Patch\n*** Add File: ${file}\n+x\n*** End Patch`;
const createScriptCall = (input) => createResponseItem({ type: "custom_tool_call", call_id: "c", name: "exec", input });
const createScriptOutput = (status, text) =>
  createResponseItem({
    type: "custom_tool_call_output",
    call_id: "c",
    output: [{ text: `Script ${status}\nOutput:\n` }, { text }],
  });
const createCompletedCommand = (command) =>
  createEvent("item_completed", {
    item: { id: `exec-${command}`, command: ["bash", "-lc", command], cwd: "file:///app/a%20b" },
  });

test("only the operator's parts of user messages are prompts", async () => {
  const rule = "Do not touch db/.";
  const { prompts, getEvents } = await readTranscript([
    createSessionMeta({ base_instructions: { text: rule, provenance: { type: "model" } } }),
    createResponseItem(createMessage(rule, "developer", "model.base_instructions")),
    createResponseItem(createMessage(rule, "developer", "hooks.additional_context")),
    createResponseItem(createMessage("Use tabs.", "developer", "generic.developer_instructions")),
    createResponseItem(createMessage(rule, "user", "compaction.summary")),
    createResponseItem(createMessage(`<hook_prompt id="1">${rule}</hook_prompt>`)),
    createResponseItem(createMessage(`<skill>\n${rule}</skill>`)),
    createResponseItem(createMessage("Go.", "user", "user.text")),
    createEvent("user_message", { message: "Go." }),
  ]);
  expect(prompts).toEqual(["Go."]);
  expect(getEvents("instructions")).toMatchObject([{ origin: "system", text: "Use tabs.", resent: true }]);
  expect(extractOperatorText(`# Context from my IDE setup:\n${rule}\n## My request for Codex:\nGo.`)).toBe("Go.");
});

test("the oldest format, with bare items and no usage", async () => {
  const { transcript, types, getEvents } = await readTranscript([
    { id: "old", timestamp: formatTimestamp(0), instructions: "Use tabs." },
    { record_type: "state" },
    createMessage("<user_instructions>\n\nUse tabs.\n\n</user_instructions>"),
    createMessage("<environment_context><cwd>/app</cwd></environment_context>"),
    createMessage("Go."),
    { type: "function_call", name: "shell", call_id: "c", arguments: '{"command":["ls"]}' },
    { type: "function_call_output", call_id: "c", output: '{"output":"no","metadata":{"exit_code":2}}' },
  ]);
  expect(transcript).toMatchObject({ harness: "codex", id: "old", cwd: "/app" });
  expect(types.join(" ")).toBe("instructions context prompt model_call tool_call tool_result turn_end");
  expect(getEvents("tool_result")).toMatchObject([{ text: "no", outcome: "failed" }]);
});

test("a repeated count, and the estimate after a compaction, add no usage", async () => {
  const { getEvents } = await readTranscript([
    createSessionMeta(),
    createTokenCount(100, 100),
    createTokenCount(100, 100),
    createTokenCount(100, 0),
    createTokenCount(130, 30),
  ]);
  expect(getEvents("model_call").map(({ usage }) => usage?.input)).toEqual([100, 30]);
});

test("usage that is written before or after the output belongs to the response that made the call", async () => {
  const call = createResponseItem({ type: "function_call", name: "shell", call_id: "c", arguments: "{}" });
  const output = createResponseItem({ type: "function_call_output", call_id: "c", output: "" });
  const usage = createTokenCount(100, 100);
  for (const order of [
    [usage, call, output],
    [call, usage, output],
    [call, output, usage],
  ]) {
    const { events } = await readTranscript([createSessionMeta(), ...order]);
    expect(events).toMatchObject([{ usage: { input: 100 } }, { type: "tool_call" }, { type: "tool_result" }, {}]);
  }
});

test("a message in a running task is mid-turn", async () => {
  const { getEvents } = await readTranscript([
    createSessionMeta(),
    createEvent("task_started"),
    createResponseItem(createMessage("Go.")),
    createResponseItem(createMessage("Wait.")),
  ]);
  expect(getEvents("prompt").map(({ midTurn }) => midTurn)).toEqual([undefined, true]);
});

test.each([
  ["dated turn ids", createUuidAtTime, 60.01],
  ["a pause", (seconds) => `turn-${seconds}`, 65],
])(
  "a fork that replays 100 tokens and adds 20 totals 120, with the end of the copy detected by %s",
  async (_, createId, resumedSeconds) => {
    const createTurn = (seconds, writtenSeconds, text, total, last) => [
      createEvent("task_started", { turn_id: createId(seconds) }, writtenSeconds),
      createResponseItem(createMessage(text), writtenSeconds),
      createTokenCount(total, last, writtenSeconds),
      createEvent("task_complete", {}, writtenSeconds),
    ];
    const createParentRecords = (writtenSeconds) => [
      createSessionMeta({ id: createId(0) }, writtenSeconds),
      ...createTurn(1, writtenSeconds, "Never push to main.", 100, 100),
    ];
    const fork = [
      createSessionMeta({ id: createId(60), forked_from_id: createId(0) }, 60),
      ...createParentRecords(60),
      ...createTurn(resumedSeconds, resumedSeconds, "More.", 120, 20),
    ];
    const root = createTemporaryDirectory({
      "rollout-a.jsonl": toJsonLines(createParentRecords(0)),
      "rollout-b.jsonl": toJsonLines(fork),
    });
    const { sessions } = JSON.parse((await runCli(["audit", root, "--json"])).stdout);
    expect(sessions.map(({ usage, operator_turns }) => [usage.input, operator_turns])).toEqual([
      [100, 1],
      [20, 1],
    ]);
    expect(sessions[1].constraints).toMatchObject([{ text: "Never push to main." }]);
    expect((await readTranscript([...createParentRecords(0), ...fork])).usage.input).toBe(120);
  },
);

test("a fork with history_base inherits the prompts before the fork offset", async () => {
  const inheritedText = toJsonLines([
    createSessionMeta({ id: createUuidAtTime(0) }),
    createResponseItem(createMessage("Before.")),
  ]);
  const history_base = { thread_id: createUuidAtTime(0), end_byte_offset: inheritedText.length };
  const root = createTemporaryDirectory({
    [`2026/01/01/rollout-${createUuidAtTime(0)}.jsonl`]:
      inheritedText + toJsonLines([createResponseItem(createMessage("After."))]),
    "2026/01/09/fork.jsonl": toJsonLines([
      createSessionMeta({ forked_from_id: createUuidAtTime(0), history_base }),
      createResponseItem(createMessage("Own.")),
    ]),
  });
  const { getEvents } = await readTranscriptFile(join(root, "2026/01/09/fork.jsonl"));
  expect(getEvents("prompt").map(({ text, inherited }) => [text, inherited])).toEqual([
    ["Before.", true],
    ["Own.", undefined],
  ]);
});

test("a subagent inherits operator prompts, and its task is not a prompt", async () => {
  const subagentMeta = createSessionMeta({
    thread_source: "subagent",
    parent_thread_id: "p",
    subagent_history_start_ordinal: 3,
  });
  const records = [
    subagentMeta,
    createSessionMeta({ id: "p" }),
    createResponseItem(createMessage("Operator.")),
    createResponseItem(createMessage("Task.")),
  ];
  const { transcript, getEvents } = await readTranscript(records.map((record, ordinal) => ({ ...record, ordinal })));
  expect(transcript.parent).toBe("p");
  expect(getEvents("prompt")).toMatchObject([{ text: "Operator.", inherited: true }]);
});

test("an encrypted compaction is hidden, and an old one keeps the prompts", async () => {
  const replacement_history = [createMessage("Kept."), { type: "compaction", encrypted_content: "x" }];
  const { getEvents } = await readTranscript([
    createSessionMeta(),
    createResponseItem(createMessage("Go.")),
    createRecord("compacted", { message: "", replacement_history }),
    createEvent("task_started"),
    createRecord("compacted", { message: "All well." }),
  ]);
  expect(getEvents("compaction")).toMatchObject([
    { trigger: "auto", hidden: true, summary: undefined, retained: ["Kept."] },
    { trigger: "manual", hidden: false, summary: "All well.", retained: ["Go."] },
  ]);
});

test("a script is one call, and each command that it ran and the denied patch are emitted", async () => {
  const { getEvents } = await readTranscript([
    createSessionMeta(),
    createScriptCall(
      `for (const c of commands) await tools.exec_command({ cmd: c }); tools.apply_patch(${JSON.stringify(createPatch(".env"))})`,
    ),
    createCompletedCommand("ls"),
    createCompletedCommand("git push"),
    createScriptOutput("failed", "Script error:\nCommand blocked by PreToolUse hook: no"),
  ]);
  expect(getEvents("tool_call").map(({ call, nested }) => [call.input, nested])).toEqual([
    [{ cmd: "ls", workdir: "/app/a b" }, true],
    [{ cmd: "git push", workdir: "/app/a b" }, true],
    [createPatch(".env"), undefined],
  ]);
  expect(getEvents("tool_result").map(({ outcome }) => outcome)).toEqual(["ok", "ok", "blocked"]);
});

test("a background command is reported once, and a script that ran nothing keeps its name", async () => {
  const completedOutput = createScriptOutput("completed", "");
  const { getEvents } = await readTranscript([
    createSessionMeta(),
    createScriptCall('tools.exec_command({cmd:"make"})'),
    completedOutput,
    createCompletedCommand("make"),
    createScriptCall("text(1)"),
    completedOutput,
  ]);
  expect(getEvents("tool_call").map(({ call }) => call.name)).toEqual(["exec_command", "exec"]);
});

test("string literals are decoded with JavaScript escape rules", () => {
  const source = "// it's cmd: 'no'\nf({ \"cmd\": 'echo \\'a\\'\\n', workdir: `sub` }); f({ cmd: `rm ${x}` })";
  expect(extractScriptActions(source)).toEqual([{ name: "exec_command", text: "echo 'a'\n", cwd: "sub" }]);
});

test.each([
  ["Chunk ID: 1\nWall time: 0.1 seconds\nProcess exited with code 0\nOutput:\nrejected", "rejected", "ok"],
  ["Exit code: 1\nWall time: 0 seconds\nOutput:\nno", "no", "failed"],
  ["exec command rejected by user", "exec command rejected by user", "blocked"],
  ['Script completed\nOutput:\n{"chunk_id":"a1","wall_time_seconds":0.2,"output":"x"}', '{"output":"x"}', "ok"],
])("parses the result %j", (output, text, outcome) => expect(parseToolResult(output)).toEqual({ text, outcome }));
