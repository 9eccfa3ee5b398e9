import { expect, test } from "vitest";
import { extractOperatorText } from "../../src/harnesses/claude-code/operator-text.ts";
import { extractSummary } from "../../src/harnesses/claude-code/summary.ts";
import { createConstraintsBlock, formatTimestamp, readTranscript } from "./transcript-helpers.ts";

const createUserRow = (content, extraFields = {}) => ({
  type: "user",
  message: { role: "user", content },
  ...extraFields,
});
const createAssistantRow = (id, content, output_tokens = 1, extraFields = {}) => ({
  type: "assistant",
  message: { id, content, usage: { input_tokens: 100, output_tokens } },
  ...extraFields,
});
const createToolUse = (id) => [{ type: "tool_use", id, name: "Bash", input: { command: "ls" } }];
const createToolResult = (id, content = "", extraFields = {}) => [
  { tool_use_id: id, type: "tool_result", content, ...extraFields },
];
const createQueueRow = (operation, content?, extraFields = {}) => ({
  type: "queue-operation",
  operation,
  content,
  ...extraFields,
});
const createAttachmentRow = (attachment, extraFields = {}) => ({ attachment, type: "attachment", ...extraFields });
const createBoundaryRow = (compactMetadata) => ({ type: "system", subtype: "compact_boundary", compactMetadata });
const SUMMARY_PREAMBLE = "This session is being continued from a previous conversation that ran out of context.";

test("rows of one message with output counts 9, 9 and 159 produce one model call of 159 tokens, before its tool calls", async () => {
  const rows = [
    createAssistantRow("m", createToolUse("a"), 9),
    createUserRow(createToolResult("a")),
    createAssistantRow("m", createToolUse("b"), 9),
    createAssistantRow("m", [], 159),
  ];
  const { types, usage } = await readTranscript(rows);
  expect(types).toEqual(["model_call", "tool_call", "tool_result", "tool_call", "turn_end"]);
  expect(usage).toMatchObject({ input: 100, output: 159 });
});

test("rows that a resume duplicated are counted once", async () => {
  const rows = [createUserRow("Go.", { uuid: "1" }), createAssistantRow("m", createToolUse("a"), 5, { uuid: "2" })];
  const { prompts, getEvents } = await readTranscript([...rows, ...rows]);
  expect([prompts.length, getEvents("model_call").length, getEvents("tool_call").length]).toEqual([1, 1, 1]);
});

test("only operator messages produce prompt events", async () => {
  const rule = "Do not touch db/.";
  const { prompts, getEvents } = await readTranscript([
    createUserRow("Start."),
    createUserRow(rule, { isMeta: true }),
    createUserRow(rule, { isSidechain: true }),
    createUserRow(rule, { isCompactSummary: true }),
    createUserRow(rule, { origin: { kind: "task-notification" } }),
    createUserRow(createToolResult("a", rule)),
    createUserRow(`<bash-stdout>${rule}</bash-stdout>`),
    createUserRow(`<task-notification></task-notification>\n${rule}`),
    createUserRow([...createToolResult("b"), { type: "text", text: `<system-reminder>${rule}</system-reminder>` }]),
    createAttachmentRow({ type: "queued_command", commandMode: "task-notification", prompt: rule }),
    createAttachmentRow({ type: "hook_additional_context", content: [rule] }),
    createAttachmentRow({ type: "instructions", files: [{ path: "MEMORY.md", type: "AutoMem", content: rule }] }),
    createAttachmentRow({ type: "prompt_snapshot", systemPrompt: [rule] }),
    { type: "progress", data: { message: createUserRow(rule) } },
  ]);
  expect([prompts, getEvents("instructions")]).toEqual([["Start."], []]);
});

test.each([
  [
    "<command-message>fix</command-message>\n<command-name>/fix</command-name>\n<command-args>keep db/</command-args>",
    "keep db/",
  ],
  ["<command-name>/model</command-name><command-args>opus</command-args>", ""],
  ["/fix keep db/", "keep db/"],
  ["/src/a.ts is broken", "/src/a.ts is broken"],
  ['See <pasted_content id="1">Never test.</pasted_content>this.', "See this."],
  ["<ide_selection>// never call this</ide_selection>Why?", "Why?"],
  ["What is a <system-reminder> for?", "What is a <system-reminder> for?"],
  ["[Request interrupted by user]", ""],
])("extracts the operator text of %j", (prompt, expectedText) =>
  expect(extractOperatorText(prompt)).toBe(expectedText),
);

test.each([
  [
    "a removal alone",
    [createQueueRow("enqueue", "Wait."), createQueueRow("enqueue", "<task-notification>x"), createQueueRow("remove")],
  ],
  [
    "a removal and an attachment",
    [
      createQueueRow("enqueue", "Wait."),
      createQueueRow("remove"),
      createAttachmentRow({ type: "queued_command", prompt: "Wait." }),
    ],
  ],
  ["an attachment alone", [createAttachmentRow({ type: "queued_command", prompt: [{ type: "text", text: "Wait." }] })]],
  ["text beside a result", [createUserRow([...createToolResult("a"), { type: "text", text: "Wait." }])]],
])("a message typed mid-turn produces one prompt event from %s", async (_, rows) => {
  const allRows = [createUserRow("Go."), ...rows];
  expect((await readTranscript(allRows)).getEvents("prompt")).toMatchObject([
    { text: "Go." },
    { text: "Wait.", midTurn: true },
  ]);
  expect((await readTranscript(allRows, { rulesOnly: true })).prompts).toEqual(["Go.", "Wait."]);
});

test("a queued message that was withdrawn produces no prompt event", async () => {
  const rows = [
    createUserRow("Go."),
    createQueueRow("enqueue", "No."),
    createQueueRow("popAll"),
    createQueueRow("remove"),
  ];
  expect((await readTranscript(rows)).prompts).toEqual(["Go."]);
});

test("interleaved inline subagents are assigned separate agent ids", async () => {
  const createSidechainFields = (uuid, parentUuid) => ({ isSidechain: true, uuid, parentUuid });
  const { getEvents, transcript } = await readTranscript([
    createUserRow("Go."),
    createUserRow("Task one.", createSidechainFields("a1", null)),
    createUserRow("Task two.", createSidechainFields("b1", null)),
    createAssistantRow("x", [], 1, createSidechainFields("a2", "a1")),
    createAssistantRow("y", [], 1, createSidechainFields("b2", "b1")),
    createAssistantRow("x", [], 7, createSidechainFields("a3", "a2")),
  ]);
  expect(getEvents("model_call").map(({ agent, usage }) => [agent, usage?.output])).toEqual([
    ["a1", 7],
    ["b1", 1],
  ]);
  expect(transcript.parent).toBeUndefined();
});

test("a subagent transcript has a parent id and no prompt events", async () => {
  const ownFields = { isSidechain: true, agentId: "child", sessionId: "main" };
  const { transcript, prompts, getEvents } = await readTranscript([
    createUserRow("Never stop.", ownFields),
    createAssistantRow("m", [], 1, ownFields),
  ]);
  expect(transcript).toMatchObject({ id: "child", parent: "main" });
  expect([prompts, getEvents("model_call")[0].agent]).toEqual([[], undefined]);
});

test.each([
  ["marked", [], { forkedFrom: { sessionId: "parent" } }],
  [
    "older than its first prompt",
    [createQueueRow("enqueue", "Mine.", { timestamp: formatTimestamp(60) }), createQueueRow("dequeue")],
    { timestamp: formatTimestamp(1) },
  ],
])("a fork's copied rows, %s, contribute rules but no usage", async (_, leadingRows, copyFields) => {
  const ownFields = { timestamp: formatTimestamp(61) };
  const rows = [
    createUserRow("Theirs.", copyFields),
    createAssistantRow("a", [], 100, copyFields),
    createUserRow("Mine.", ownFields),
    createAssistantRow("b", [], 20, ownFields),
  ];
  const { getEvents, usage } = await readTranscript([...leadingRows, ...rows]);
  expect(getEvents("prompt").map(({ inherited }) => inherited)).toEqual([true, undefined]);
  expect(usage.output).toBe(20);
});

test.each([
  ["an interactive parent", { session_id: "parent" }, true],
  ["a headless parent", {}, false],
])("an interactive fork of %s counts no copied turn, call or compaction", async (_, parentFields, isCompacted) => {
  const copyFields = { sessionId: "fork", ...parentFields };
  const ownFields = { sessionId: "fork", session_id: "fork" };
  const compactionRows = [
    createBoundaryRow({}),
    createUserRow(SUMMARY_PREAMBLE, { ...copyFields, isCompactSummary: true }),
  ];
  const { getEvents, usage, types } = await readTranscript([
    ...(isCompacted ? compactionRows : []),
    createUserRow("Theirs.", { sessionId: "fork", promptId: "second", turnPromptId: "first" }),
    createAssistantRow("a", createToolUse("a"), 100, { ...copyFields, requestSessionId: "parent" }),
    createUserRow(createToolResult("a"), { ...copyFields, promptId: "second" }),
    createAttachmentRow({ type: "hook_additional_context", content: ["A pin."] }, ownFields),
    createUserRow("Mine.", { sessionId: "fork", promptId: "second", turnPromptId: "second" }),
    createAssistantRow("b", [], 20, ownFields),
    createUserRow("Queued.", { sessionId: "fork", promptId: "third", turnPromptId: "second" }),
  ]);
  expect(types.join(" ")).toBe("prompt context prompt model_call turn_end prompt turn_end");
  expect(getEvents("prompt").map(({ inherited }) => inherited)).toEqual([true, undefined, undefined]);
  expect(usage.output).toBe(20);
});

test("a compaction has its summary, the rows it preserved, and no end of turn before its pins", async () => {
  const { getEvents, types } = await readTranscript([
    createUserRow("Go."),
    createAssistantRow("m", [{ type: "text", text: "Looking." }, ...createToolUse("a")], 1, { uuid: "1" }),
    createUserRow(createToolResult("a"), { uuid: "2" }),
    createBoundaryRow({ trigger: "manual", preTokens: 900, preservedMessages: { uuids: ["1", "2"] } }),
    createAttachmentRow({ type: "nested_memory", content: { path: "src/CLAUDE.md", content: "Use tabs." } }),
    createUserRow(
      `${SUMMARY_PREAMBLE}\n\nSummary:\nAll well.\nContinue the conversation from where it left off. Do not ask.`,
    ),
    createUserRow("<command-name>/compact</command-name>"),
    createAttachmentRow({ type: "hook_additional_context", content: ["A pin."] }),
  ]);
  expect(getEvents("compaction")).toMatchObject([
    { trigger: "manual", summary: "All well.", retained: ["Looking."], retainedCalls: ["a"], hidden: false },
  ]);
  expect(getEvents("instructions")).toMatchObject([{ source: "src/CLAUDE.md", resent: false }]);
  expect(types.lastIndexOf("turn_end")).toBeLessThan(types.indexOf("compaction"));
});

test("a boundary with no summary is hidden, and a summary with no boundary is a compaction", async () => {
  expect((await readTranscript([createUserRow("Go."), createBoundaryRow({})])).getEvents("compaction")).toMatchObject([
    { hidden: true },
  ]);
  const legacySummaryRow = createUserRow(`${SUMMARY_PREAMBLE}\nAnalysis:\nThinking.\n\nSummary:\nAll well.`, {
    isCompactSummary: true,
  });
  expect((await readTranscript([legacySummaryRow])).getEvents("compaction")).toMatchObject([
    { summary: "All well.", hidden: false },
  ]);
  expect(extractSummary("<analysis>Never push.</analysis>\n<summary>All well.</summary>")).toBe("All well.");
});

test("a section of the system prompt that contains a constraints block produces an instructions event", async () => {
  const snapshot = createAttachmentRow({
    type: "prompt_snapshot",
    systemPrompt: ["Never guess URLs.", createConstraintsBlock("must: Use tabs")],
  });
  const { getEvents } = await readTranscript([createUserRow("Go."), snapshot], { rulesOnly: true });
  expect(getEvents("instructions")).toMatchObject([
    { origin: "system", text: createConstraintsBlock("must: Use tabs") },
  ]);
});

test("denied calls are distinguished from failed calls", async () => {
  const createErrorRow = (text, row = {}) => createUserRow(createToolResult("a", text, { is_error: true }), row);
  const { getEvents } = await readTranscript([
    createErrorRow("The user doesn't want to proceed with this tool use."),
    createErrorRow("Permission to use Bash with command rm a has been denied."),
    createErrorRow("Needs approval", { toolDenialKind: "user-rejected" }),
    createErrorRow("Exit code 1\nPermission denied"),
  ]);
  expect(getEvents("tool_result").map(({ outcome }) => outcome)).toEqual(["blocked", "blocked", "blocked", "failed"]);
});

test("a turn ends at its last activity, and an API error produces no model call", async () => {
  const failure = {
    type: "assistant",
    message: { model: "<synthetic>" },
    isApiErrorMessage: true,
    error: "rate_limit",
  };
  const { getEvents } = await readTranscript([
    createUserRow("One.", { timestamp: formatTimestamp(0) }),
    createAssistantRow("m", [], 1, { timestamp: formatTimestamp(5) }),
    createUserRow("Two.", { timestamp: formatTimestamp(3600) }),
    failure,
  ]);
  expect(getEvents("turn_end")).toMatchObject([{ time: Date.parse(formatTimestamp(5)) }, { errorType: "rate_limit" }]);
  expect(getEvents("model_call")).toMatchObject([{ startTime: Date.parse(formatTimestamp(0)) }]);
});

test("the structured copy of a long result does not affect the events", async () => {
  const row = {
    parentUuid: "p",
    isSidechain: false,
    ...createUserRow(createToolResult("a", "x".repeat(3000))),
    uuid: "u",
    timestamp: formatTimestamp(1),
  };
  const { events } = await readTranscript([{ ...row, toolUseResult: { stdout: "y".repeat(3000) } }]);
  expect(events).toEqual((await readTranscript([row])).events);
});

test("a prompt with screenshots is read completely", async () => {
  const image = { type: "image", source: { type: "base64", data: `iVBORw0K${"A".repeat(100_000)}` } };
  const { prompts } = await readTranscript([
    createUserRow([{ type: "text", text: "Sé →" }, image, image, { type: "text", text: "this." }]),
  ]);
  expect(prompts).toEqual(["Sé →\n\nthis."]);
});
