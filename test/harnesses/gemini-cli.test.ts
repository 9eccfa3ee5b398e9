import { expect, test } from "vitest";
import { parseToolResult } from "../../src/harnesses/gemini-cli/content-parts.ts";
import { extractOperatorText } from "../../src/harnesses/gemini-cli/operator-text.ts";
import { formatTimestamp, readTranscript } from "./transcript-helpers.ts";

const header = { sessionId: "s", projectHash: "h", startTime: formatTimestamp(0) };
const timestampUpdate = { $set: { lastUpdated: formatTimestamp(0) } };
const createUserMessage = (id, ...texts) => ({
  id,
  timestamp: formatTimestamp(1),
  type: "user",
  content: texts.map((text) => ({ text })),
});
const createModelMessage = (id, extraFields = {}) => ({
  id,
  timestamp: formatTimestamp(2),
  type: "gemini",
  content: "Sure.",
  tokens: { input: 100, cached: 60, output: 5, thoughts: 2 },
  ...extraFields,
});
const createFunctionResponse = (output) => [{ functionResponse: { id: "c", response: { output } } }];
const toolCalls = [
  { id: "c", name: "read_file", args: { file_path: "a" }, status: "success", result: createFunctionResponse("text") },
];
const createSnapshot = (id) =>
  createUserMessage(id, "<scratchpad>Hm.</scratchpad>\n<state_snapshot>All well.</state_snapshot>");
const leadingRecords = [
  header,
  createUserMessage("1", "Go."),
  timestampUpdate,
  createModelMessage("2"),
  timestampUpdate,
];

test("a message that is written three times counts once", async () => {
  const { types, usage } = await readTranscript([
    header,
    createModelMessage("1", { tokens: null }),
    createModelMessage("1"),
    createModelMessage("1", { toolCalls }),
    { ...createUserMessage("2"), content: createFunctionResponse("text") },
  ]);
  expect(types).toEqual(["model_call", "tool_call", "tool_result", "turn_end"]);
  expect(usage).toEqual({ input: 40, cache_read: 60, cache_write: 0, output: 7 });
});

const copies = [
  createSnapshot("3"),
  { id: "4", type: "gemini", content: [{ text: "Got it." }] },
  createUserMessage("5", "Go."),
];
test.each([
  ["appended copies", [...copies, { $patch: { removeIds: ["1", "2"] } }]],
  ["a whole new history", [{ $set: { messages: copies } }]],
])("a compaction by %s repeats no prompt", async (_, records) => {
  const allRecords = [...leadingRecords, ...records, createUserMessage("6", "Next.")];
  const { getEvents, prompts } = await readTranscript(allRecords);
  expect(getEvents("compaction")).toMatchObject([{ summary: "All well.", retained: ["Got it.", "Go."] }]);
  expect([prompts, getEvents("model_call").length]).toEqual([["Go.", "Next."], 1]);
  expect((await readTranscript(allRecords, { rulesOnly: true })).prompts).toEqual(prompts);
});

test("a history that is rewritten with the same snapshot produces no second compaction", async () => {
  const createHistoryRewrite = (id) => [
    createSnapshot(`${id}a`),
    createUserMessage(`${id}b`, "Go."),
    { $patch: { removeIds: ["x", "y"] } },
  ];
  const { getEvents, prompts } = await readTranscript([
    ...leadingRecords,
    ...createHistoryRewrite(3),
    ...createHistoryRewrite(4),
  ]);
  expect([getEvents("compaction").length, prompts]).toEqual([1, ["Go."]]);
});

test("an equal snapshot is a new compaction once the history has been without one", async () => {
  const createHistoryUpdate = (...messages) => ({ $set: { messages } });
  const { getEvents } = await readTranscript([
    ...leadingRecords,
    createHistoryUpdate(createSnapshot("3")),
    createHistoryUpdate(createUserMessage("4", "Go.")),
    createHistoryUpdate(createSnapshot("5")),
  ]);
  expect(getEvents("compaction")).toHaveLength(2);
});

const document = {
  ...header,
  messages: [
    { ...createUserMessage("1"), content: "Go é." },
    createModelMessage("2", { toolCalls }),
    { id: "3", timestamp: formatTimestamp(3), type: "info", content: "" },
    { ...createUserMessage("4"), content: "Next." },
  ],
  memory: { nested: { deep: true } },
};
test.each([
  ["as Gemini CLI indents it", JSON.stringify(document, null, 2)],
  ["with CRLF", JSON.stringify(document, null, 2).replaceAll("\n", "\r\n")],
  ["indented otherwise", JSON.stringify(document, null, "\t")],
  ["on one line", JSON.stringify(document)],
])("the older JSON document, %s", async (_, text) => {
  const { transcript, types, prompts, skipped, getEvents } = await readTranscript(text);
  expect([transcript.id, prompts, skipped]).toEqual(["s", ["Go é.", "Next."], 0]);
  expect(types.join(" ")).toBe("prompt model_call tool_call tool_result compaction turn_end prompt turn_end");
  expect(getEvents("compaction")[0].hidden).toBe(true);
});

test("a truncated document yields its complete messages", async () => {
  const text = JSON.stringify(document, null, 2);
  const { prompts, warnings } = await readTranscript(text.slice(0, text.indexOf("Next.")));
  expect([prompts, warnings]).toEqual([["Go é."], [expect.stringContaining("skipped message 4")]]);
});

test("hook text, referenced files and tool results are not operator text, but steering messages are", async () => {
  const rule = "Do not touch db/.";
  const nested = `--- Newly Discovered Project Context ---\n--- Context from: GEMINI.md ---\n${rule}`;
  const { getEvents } = await readTranscript([
    header,
    createUserMessage("1", "See @a", "\n--- Content from referenced files ---", rule),
    createUserMessage("2", `<hook_context>${rule}</hook_context>`),
    createModelMessage("3", { toolCalls: [{ ...toolCalls[0], result: createFunctionResponse(nested) }] }),
    {
      ...createUserMessage("4"),
      content: [
        { text: "User steering update:\n<user_input>\nWait.\n</user_input>\nDo not skip." },
        ...createFunctionResponse(""),
      ],
    },
  ]);
  expect(getEvents("prompt")).toMatchObject([{ text: "See @a" }, { text: "Wait.", midTurn: true }]);
  expect(getEvents("instructions")).toEqual([]);
  expect(extractOperatorText("What is a <state_snapshot>?")).toBe("What is a <state_snapshot>?");
});

test("the process group id and hook context are removed from a result", () => {
  const output = "Output: no\nExit Code: 2\nProcess Group PGID: 51\n\n<hook_context>A pin.</hook_context>";
  expect(parseToolResult({ output })).toEqual({
    text: "Output: no\nExit Code: 2",
    outcome: "failed",
    context: ["A pin."],
  });
});
