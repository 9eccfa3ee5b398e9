/** Tests that skipping records and values without parsing them never changes the events. */
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { createTextSource } from "../../src/transcripts/byte-source.ts";
import { getTranscriptFormat } from "../../src/transcripts/identify.ts";
import { ABORT, skipValue, walkObject } from "../../src/transcripts/json-text.ts";
import { RecordScanner } from "../../src/transcripts/record-scanner.ts";
import { RulesOnlyTimeline, Timeline } from "../../src/transcripts/timeline.ts";
import { formatTimestamp, sampleScenario } from "../harnesses/transcript-helpers.ts";
import { createRecords, type Harness, harnesses, toJsonLines } from "../support/transcripts.ts";

/** Exceeds the minimum length for pruning, and contains JSON delimiters and a trailing backslash. */
const LONG_TEXT = `${'é→ "toolUseResult":{"a":[1]}},\n'.repeat(70)}\\`;

function createClaudeCodeRows() {
  const rows: object[] = [];
  const appendRow = (fields: object, trailingFields = {}) => {
    const index = rows.length;
    const identity = { uuid: `row-${index}`, timestamp: formatTimestamp(index) };
    const parentUuid = index === 0 ? null : `row-${index - 1}`;
    rows.push({ parentUuid, isSidechain: false, cwd: "C:\\app\\", ...fields, ...identity, ...trailingFields });
    return identity.uuid;
  };
  const appendUserRow = (content: unknown, trailingFields = {}) =>
    appendRow({ type: "user", message: { role: "user", content } }, trailingFields);
  const createMessage = (content: object[]) => ({
    id: `message-${rows.length}`,
    role: "assistant",
    content,
    usage: { output_tokens: 5 },
  });
  const appendCall = (result: object, trailingFields: object, ...blocks: object[]) => {
    const id = `call-${rows.length}`;
    const input = { toolUseResult: LONG_TEXT, data: { normalizedMessages: [1] } };
    appendRow({ message: createMessage([{ type: "tool_use", id, name: "Tool", input }]), type: "assistant" });
    appendRow({ type: "progress", data: { type: "hook_progress" } });
    const block = { tool_use_id: id, type: "tool_result", content: LONG_TEXT, ...result };
    return appendUserRow([block, ...blocks], trailingFields);
  };
  const toolUseResult = { file: { content: LONG_TEXT }, patches: [{ lines: ["]"] }, { lines: [] }] };
  appendUserRow("Copied.", { forkedFrom: { sessionId: "parent" } });
  appendCall({}, { toolUseResult, forkedFrom: { sessionId: "parent" } });
  appendUserRow("One.");
  appendRow({ attachment: { type: "instructions", files: [{ content: "Use tabs." }] }, type: "attachment" });
  const firstLeaf = appendCall({}, { toolUseResult });
  appendUserRow("Two.");
  appendCall({}, { toolUseResult }, { type: "text", text: "Typed beside a result." });
  appendCall({}, { toolUseResult: { questions: [{ question: "Which?" }], answers: { "Which?": "An answer." } } });
  appendCall({ is_error: true }, { toolUseResult: LONG_TEXT, toolDenialKind: "user", userFeedback: "Feedback." });
  const message = { type: "assistant", message: createMessage([]) };
  appendRow({ type: "progress", data: { message, normalizedMessages: [LONG_TEXT], agentId: "child" } });
  const secondLeaf = appendRow({ attachment: { type: "queued_command", prompt: "Queued." }, type: "attachment" });
  appendUserRow("Three.");
  appendRow({ type: "system", subtype: "compact_boundary" }, { parentUuid: null });
  appendUserRow([{ type: "text", text: "Go on." }], { parentUuid: firstLeaf });
  appendRow({ type: "system", subtype: "turn_duration" });
  appendRow({ attachment: { type: "date" }, type: "attachment" }, { parentUuid: secondLeaf });
  appendUserRow("Four.");
  return [...rows, { type: "file-history-snapshot" }, { type: "last-prompt", leafUuid: firstLeaf, rewound: true }];
}

function createCodexRecords() {
  const timestamp = formatTimestamp(60);
  const createItem = (payload: object) => ({ timestamp, type: "response_item", payload });
  const createEvent = (payload: object) => ({ timestamp, type: "event_msg", payload });
  const output = JSON.stringify({ answers: { style: { answers: ["user_note: An answer."] } } });
  const metadata = { content_item_kinds: ["user.developer_instructions"] };
  return [
    ...createRecords("codex", sampleScenario),
    createItem({ type: "function_call", name: "request_user_input", arguments: "{}", call_id: "question" }),
    createItem({ type: "function_call_output", call_id: "question", output }),
    createEvent({ type: "agent_message", message: "Done." }),
    createItem({
      type: "message",
      role: "developer",
      content: [{ text: "Use tabs." }],
      internal_chat_message_metadata_passthrough: metadata,
    }),
    createEvent({ type: "thread_rolled_back", num_turns: 1 }),
    { timestamp, type: "session_meta", payload: { id: "fork", forked_from_id: "story" } },
    createItem({ type: "message", role: "user", content: [{ text: "Copied." }] }),
  ];
}

function createGeminiCliRecords() {
  const timestamp = formatTimestamp(60);
  const response = { output: JSON.stringify({ answers: { 0: "An answer." } }) };
  const result = [{ functionResponse: { id: "call", response } }];
  const call = { id: "call", name: "ask_user", args: { questions: [{ type: "text" }] }, status: "success", result };
  const steeringPart = { text: "User steering update:\n<user_input>Steering.</user_input>" };
  const contextPart = { text: "<session_context>\n--- Context from: GEMINI.md ---\nUse tabs." };
  return [
    ...createRecords("gemini-cli", sampleScenario),
    { id: "question", timestamp, type: "gemini", content: "", toolCalls: [call] },
    { id: "steering", timestamp, type: "user", content: [...result, steeringPart] },
    { $set: { lastUpdated: timestamp } },
    { $set: { messages: [{ id: "context", timestamp, type: "user", content: [contextPart] }] } },
    { $rewindTo: "unknown" },
  ];
}

/** Serializes `value` as JSON. With probability `rate`, each object is reordered and each token is respaced or escaped. */
function serializeVariant(value: unknown, rate: number, seed: number) {
  let state = seed;
  const getRandom = () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
  const addSpace = (json: string) => `${getRandom() < rate ? " " : ""}${json}${getRandom() < rate ? "\t " : ""}`;
  const escapeCharacter = (character: string) =>
    getRandom() < 0.2 ? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}` : character;
  const serialize = (item): string => {
    if (typeof item === "string" && getRandom() < rate)
      return JSON.stringify(item).replace(/\\u.{4}|\\.|([^"])/g, (match, plain) =>
        plain ? escapeCharacter(plain) : match,
      );
    if (typeof item !== "object" || item === null) return JSON.stringify(item);
    if (Array.isArray(item)) return `[${item.map((element) => addSpace(serialize(element)))}]`;
    const members = Object.keys(item).map((key) => `${addSpace(serialize(key))}:${addSpace(serialize(item[key]))}`);
    if (getRandom() < 4 * rate) members.sort(() => getRandom() - 0.5);
    return `{${members}}`;
  };
  return serialize(value);
}

/** Returns the events of `input`, which is either text for the scanner or parsed records that bypass it. */
function readEvents(harness: Harness, input: string | object[], rulesOnly: boolean) {
  const events: { type: string; text?: string }[] = [];
  const timeline = new (rulesOnly ? RulesOnlyTimeline : Timeline)((event) => events.push(event), {});
  const reader = getTranscriptFormat(harness).createReader(timeline, { rulesOnly, readsQuotedResponses: !rulesOnly });
  let parsedLength = 0;
  const readRecord = reader.readRecord.bind(reader);
  reader.readRecord = (record) => {
    parsedLength += JSON.stringify(record).length;
    readRecord(record);
  };
  if (typeof input === "string") {
    const scanner = new RecordScanner(createTextSource(input), reader, (location) => expect.unreachable(location));
    while (scanner.scanChunk());
  } else for (const record of input) reader.readRecord(record as never);
  reader.flushPending?.();
  timeline.flushEvents();
  // With `rulesOnly`, `midTurn` is unspecified.
  return { events: rulesOnly ? events.map((event) => ({ ...event, midTurn: undefined })) : events, parsedLength };
}

const recordsByHarness = {
  "claude-code": createClaudeCodeRows(),
  codex: createCodexRecords(),
  "gemini-cli": createGeminiCliRecords(),
};

describe.each(harnesses)("%s", (harness) => {
  const records = recordsByHarness[harness];

  test.each([false, true])(
    "any serialization gives the events of a plain parse (rulesOnly: %s)",
    (rulesOnly) => {
      const expected = readEvents(harness, records, rulesOnly);
      expect(expected.events.map(({ text }) => text)).toEqual(expect.arrayContaining(["An answer.", "Use tabs."]));
      const compact = readEvents(harness, toJsonLines(records), rulesOnly);
      expect(compact.events).toEqual(expected.events);
      expect(compact.parsedLength).toBeLessThan(expected.parsedLength);
      fc.assert(
        fc.property(fc.constantFrom(0.01, 0.03, 0.1, 0.5), fc.noBias(fc.nat()), (rate, seed) => {
          const lines = records.map((record, index) => `${serializeVariant(record, rate, seed + index * 7919)}\n`);
          expect(readEvents(harness, lines.join(""), rulesOnly).events).toEqual(expected.events);
        }),
        { seed: Number(process.env.FUZZ_SEED ?? 3), numRuns: Number(process.env.FUZZ_RUNS ?? 50) },
      );
    },
    600_000,
  );
});

test("walkObject finds the value of each member, and rejects a truncated object", () => {
  const objects = fc.dictionary(fc.stringMatching(/^[a-z]{1,5}$/), fc.jsonValue({ maxDepth: 3 }));
  fc.assert(
    fc.property(objects, fc.constantFrom(0, 1), (object, indentation) => {
      const text = JSON.stringify(object, null, indentation);
      const members = {};
      const endIndex = walkObject(text, 0, text.length, (key, start) => {
        members[key] = JSON.parse(text.slice(start, skipValue(text, start, text.length)));
        return undefined;
      });
      expect([endIndex, members]).toEqual([text.length, JSON.parse(text)]);
      expect(walkObject(text.slice(0, -1), 0, text.length - 1, () => undefined)).toBe(ABORT);
    }),
    { seed: 4 },
  );
});
