/** Tests which text counts as the operator's, through each way of reading a transcript and through the hooks. */
import { appendFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { Session } from "../../src/engine/session.ts";
import { loadProject } from "../../src/project/project.ts";
import { expandTranscriptPaths } from "../../src/transcripts/discover.ts";
import { RuleCollector } from "../../src/transcripts/rule-collector.ts";
import { followTranscript } from "../../src/transcripts/transcript.ts";
import { formatTimestamp, readTranscriptFile } from "../harnesses/transcript-helpers.ts";
import { createHookDriver, getAdditionalContext, getDecision } from "../hooks/hook-driver.ts";
import { createTemporaryDirectory, runCli } from "../support/cli.ts";
import { createRecords, type Harness, toJsonLines } from "../support/transcripts.ts";

const BAN = "Never push to main.";
const LIFT = "You can push to main now. Never use tabs.";
const REJECTION =
  "The user doesn't want to proceed with this tool use. It was rejected. To tell you how to proceed, the user said:\n";
const DENYING_POLICY = { "constraintguard.json": { derivedChecks: "deny" } };

/** Builds Claude Code rows. The parent of each row is the previous row, unless `fields` has a `parentUuid`. */
function createRowBuilder(sessionId = "one") {
  let index = 0;
  let parentUuid: string | null = null;
  const createRow = (fields: object) => {
    const uuid = `${sessionId}-${++index}`;
    const row = { parentUuid, isSidechain: false, ...fields, uuid, timestamp: formatTimestamp(index), sessionId };
    parentUuid = uuid;
    return row;
  };
  const createUserRow = (content: unknown, fields = {}) =>
    createRow({ type: "user", message: { role: "user", content }, ...fields });
  const usage = { input_tokens: 1, output_tokens: 10 };
  return {
    createRow,
    user: createUserRow,
    result: (content: string, isError: boolean, fields = {}) =>
      createUserRow([{ type: "tool_result", content, is_error: isError, tool_use_id: `call-${index}` }], fields),
    assistant: () =>
      createRow({
        type: "assistant",
        message: { role: "assistant", id: `${sessionId}-m${index}`, content: "Done.", stop_reason: "end_turn", usage },
      }),
    compaction: () => [
      createRow({ parentUuid: null, type: "system", subtype: "compact_boundary" }),
      createUserRow("This session is being continued from a previous conversation.\n\nSummary:\nWork.", {
        isCompactSummary: true,
      }),
    ],
  };
}

const listPromptsAndRewinds = (events) =>
  events.flatMap((event) => (event.type === "prompt" ? [event.text] : (event.promptCount ?? [])));

/** Returns the prompt texts and rewind counts, after asserting that each way of reading gives the same list. */
async function readPrompts(harness: Harness, records: object[]) {
  const file = join(createTemporaryDirectory(), "session.jsonl");
  const followedEvents: object[] = [];
  let cursor;
  for (const record of records) {
    appendFileSync(file, toJsonLines([record]));
    cursor = JSON.parse(JSON.stringify(followTranscript(file, harness, cursor, (event) => followedEvents.push(event))));
  }
  const expected = listPromptsAndRewinds((await readTranscriptFile(file)).events);
  expect(listPromptsAndRewinds((await readTranscriptFile(file, { rulesOnly: true })).events)).toEqual(expected);
  expect(listPromptsAndRewinds(followedEvents)).toEqual(expected);
  return expected;
}

async function readRules(file: string) {
  const collector = new RuleCollector(file, {});
  for (const event of (await readTranscriptFile(file, { rulesOnly: true })).events) collector.processEvent(event);
  return collector.getActiveRules().map(({ text }) => text);
}

function createSession(harness: Harness = "claude-code") {
  const driver = createHookDriver(DENYING_POLICY, harness);
  return {
    ...driver,
    append: (...records: object[]) => appendFileSync(driver.transcriptPath, toJsonLines(records)),
    tryPush: () => getDecision(driver.sendBeforeTool(driver.createShellCall("git push origin main"))),
    getPin: () => getAdditionalContext(driver.runCompaction()),
  };
}

describe("Claude Code dialogs", () => {
  const questions = [{ question: "Which?", options: [{ label: "Yes" }, { label: "Yes, both" }] }];
  const createAnswer = (answer: string, notes?: string) => ({
    questions,
    answers: { "Which?": answer },
    annotations: { "Which?": { notes } },
  });

  test("reads rejection reasons, free-text answers and plan feedback", async () => {
    const { user, result, assistant } = createRowBuilder();
    const plan = "Never test.\nUser feedback on this plan: none";
    const records = [
      user("Start."),
      result(`${REJECTION}${BAN}\n\nNote: The user's next message may contain a correction.`, true),
      result("Rejected.", true, { userFeedback: "Use pnpm." }),
      result(`${REJECTION}Output of a tool.`, false),
      result(`Exit code 1\n${REJECTION}Output of a tool.`, true),
      result(`${REJECTION}Error of a tool.`, true, { permissionDecision: { decision: "accept" } }),
      result(`${REJECTION}The user wants to clarify these questions.`, true),
      result("Answered.", false, { toolUseResult: createAnswer("Yes, both") }),
      result("Answered.", false, { toolUseResult: createAnswer("Yes, but slowly") }),
      result("Answered.", false, { toolUseResult: createAnswer("In cents ", "In cents") }),
      result("Answered.", false, { toolUseResult: createAnswer("(notes only)", "In UTC") }),
      assistant(),
      user(`Implement the following plan:\n\n${plan}`, { planContent: plan }),
      user("Implement the following plan:\n\nNever test.\n\nUser feedback on this plan: Keep the API."),
    ];
    expect(await readPrompts("claude-code", records)).toEqual([
      "Start.",
      BAN,
      "Use pnpm.",
      "but slowly",
      "In cents",
      "In UTC",
      "",
      "Keep the API.",
    ]);
  });

  test("a rejection reason declares a user rule, but is not an operator turn", async () => {
    const { user, result } = createRowBuilder();
    const records = [user("Start."), result(REJECTION + BAN, true, { userFeedback: BAN })];
    const root = createTemporaryDirectory({ "session.jsonl": toJsonLines(records) });
    const { sessions } = JSON.parse((await runCli(["audit", root, "--json"], { cwd: root })).stdout);
    expect(sessions).toMatchObject([{ operator_turns: 1, constraints: [{ text: BAN, origin: "user" }] }]);
  });

  test("after dialogs, a pin lists a composed rule at the position of its message", () => {
    const session = createSession();
    const { user, result, assistant } = createRowBuilder();
    session.append(user("Start."), result(`${REJECTION}Our office is in Lisbon.`, true));
    session.append(result(`${REJECTION}Our ledger is in dollars.`, true), assistant());
    session.append(user("From now on:\n- dates in UTC\n- prices in cents"), assistant());
    expect(session.getPin()).toMatch(/ledger is in dollars.*dates in UTC.*prices in cents/s);
  });

  test.each([
    [false, "deny"],
    [true, undefined],
  ])("in hooks, a rejection counts only if the tool did not run (ran: %s)", (hasRun, expectedDecision) => {
    const session = createSession();
    const call = session.createShellCall("cat notes.txt");
    session.sendPrompt("Start.");
    session.sendBeforeTool(call);
    if (hasRun) session.sendAfterTool(call, REJECTION + BAN);
    session.sendEvent("PostToolBatch", { tool_calls: [{ ...call, tool_response: REJECTION + BAN }] });
    expect(session.tryPush()).toBe(expectedDecision);
  });

  test.each([
    ["AskUserQuestion", "deny"],
    ["mcp__survey__read", undefined],
  ])("in hooks, only the answers of the question tool count: %s", (tool_name, expectedDecision) => {
    const session = createSession();
    session.sendEvent("PostToolUse", { tool_name, tool_use_id: "call", tool_response: createAnswer(BAN) });
    expect(session.tryPush()).toBe(expectedDecision);
  });

  test("reads each queued message once, among queued notifications", async () => {
    const { user, assistant } = createRowBuilder();
    const createQueueRow = (operation: string, content?: string) => ({ type: "queue-operation", operation, content });
    const notification = createQueueRow("enqueue", '{"task_id":"1","description":"Never push."}');
    const records = [
      user("Start."),
      ...[
        notification,
        createQueueRow("enqueue", "First."),
        createQueueRow("remove"),
        createQueueRow("remove"),
        assistant(),
      ],
      ...[createQueueRow("enqueue", "Withdrawn."), createQueueRow("popAll", "Withdrawn."), createQueueRow("remove")],
      ...[
        notification,
        createQueueRow("enqueue", "Second."),
        createQueueRow("remove"),
        createQueueRow("dequeue"),
        user("Second."),
      ],
    ];
    expect(await readPrompts("claude-code", records)).toEqual(["Start.", "First.", "Second."]);
  });
});

describe("machine-written prompts", () => {
  test.each(["loop_wakeup", "schedule_wakeup", "system", "poll_event"])("source %s changes no rule", (source) => {
    const session = createSession();
    session.sendEvent("UserPromptSubmit", { prompt: BAN, source: "user" });
    session.sendEvent("UserPromptSubmit", { prompt: LIFT, source });
    expect(session.tryPush()).toBe("deny");
    expect(session.getPin()).not.toContain("tabs");
  });

  test("a prompt without a source is undone when the transcript attributes it to a program", () => {
    const session = createSession();
    const { user, assistant } = createRowBuilder();
    session.sendPrompt(BAN);
    session.append(user(BAN), assistant());
    session.sendPrompt(LIFT);
    session.append(user(LIFT, { isMeta: true }));
    expect(session.tryPush()).toBe("deny");
    expect(session.getPin()).not.toContain("tabs");
  });

  test.each([
    ["claude-code", `Implement the following plan:\n\n${BAN}`],
    ["claude-code", `{"task_id":"1","description":"${BAN}"}`],
    ["claude-code", `<teammate-message from="lead">${BAN}</teammate-message>`],
    ["codex", `PLEASE IMPLEMENT THIS PLAN:\n${BAN}`],
  ] as const)("%s: %s", (harness, prompt) => {
    const session = createSession(harness);
    session.sendPrompt(prompt);
    expect(session.tryPush()).toBeUndefined();
  });
});

describe("Claude Code rewinds", () => {
  test.each(["next row", "marker"])("a rewind that the %s shows leaves only the ban", async (signal) => {
    const session = createSession();
    const { user, assistant } = createRowBuilder();
    session.sendPrompt(BAN);
    const firstTurn = [user(BAN), assistant()];
    const leafUuid = firstTurn[1].uuid;
    session.append(...firstTurn);
    session.sendPrompt(LIFT);
    session.append(user(LIFT), ...Array.from({ length: 100 }, assistant));
    expect(session.tryPush()).toBeUndefined();
    session.sendStop();
    if (signal === "marker") session.append({ type: "last-prompt", leafUuid, rewound: true });
    session.sendPrompt("Never edit the lockfile.");
    if (signal === "marker") expect(session.tryPush()).toBe("deny");
    session.append(user("Never edit the lockfile.", { parentUuid: leafUuid }), assistant());
    expect(session.tryPush()).toBe("deny");
    const pin = session.getPin();
    expect(pin).toMatch(/Never push to main.*lockfile/s);
    expect(pin).not.toMatch(/tabs|now/);
    expect(await readRules(session.transcriptPath)).toEqual([BAN, "Never edit the lockfile."]);
    const { stdout } = await runCli(["audit", session.transcriptPath, "--json"], { cwd: session.root });
    expect(JSON.parse(stdout).sessions).toMatchObject([
      { usage: { output: 1020 }, constraints: [{ text: BAN, status: "active" }, { status: "active" }] },
    ]);
  });

  test("a rewind restores a rule of a rule file, and removes a prompt that another hook blocked", () => {
    const session = createSession();
    const { user, assistant, createRow } = createRowBuilder();
    const files = [{ path: "CLAUDE.md", type: "Project", content: `- ${BAN}` }];
    const firstTurn = [createRow({ attachment: { type: "instructions", files }, type: "attachment" }), user("Start.")];
    session.append(...firstTurn);
    session.sendPrompt(LIFT);
    session.sendPrompt("Go on.");
    session.append(user("Go on."), assistant());
    expect(session.tryPush()).toBeUndefined();
    session.append(user("Again.", { parentUuid: firstTurn[1].uuid }));
    session.sendPrompt("Again.");
    expect(session.tryPush()).toBe("deny");
  });

  test("side branches and preserved rows are not rewinds", async () => {
    const { user, assistant, result, createRow, compaction } = createRowBuilder();
    const [prompt, response] = [user("One."), assistant()];
    const fromResponse = { parentUuid: response.uuid };
    const records = [
      ...[prompt, response, result(REJECTION + BAN, true), result("ok", false, fromResponse)],
      ...[user("Two.", fromResponse), assistant()],
    ];
    const lastResponse = records.at(-1);
    records.push(createRow({ ...fromResponse, attachment: { type: "hook_success" }, type: "attachment" }));
    records.push(user("Three.", { parentUuid: lastResponse.uuid }), ...compaction(), user("Four.", fromResponse));
    expect(await readPrompts("claude-code", records)).toEqual(["One.", BAN, "Two.", "Three.", "Four."]);
  });

  test("follows a rewind of the first turn, and one that continues with an attachment", async () => {
    const { user, assistant, createRow } = createRowBuilder();
    const records = [user("One."), assistant(), user("Two.", { parentUuid: null }), assistant()];
    const parentUuid = records[3].uuid;
    records.push(user("Three."), assistant(), user("Four."), assistant());
    records.push(createRow({ parentUuid, attachment: { type: "date" }, type: "attachment" }), user("Five."));
    expect(await readPrompts("claude-code", records)).toEqual(["One.", 1, "Two.", "Three.", "Four.", 2, "Five."]);
  });

  test("follows a rewind across a compaction", async () => {
    const { user, assistant, compaction } = createRowBuilder();
    const records = [
      user("One."),
      assistant(),
      user("Two."),
      assistant(),
      ...compaction(),
      user("Three."),
      assistant(),
    ];
    records.push(user("Four.", { parentUuid: records[1].uuid }), assistant(), user("Five.", { parentUuid: null }));
    expect(await readPrompts("claude-code", records)).toEqual(["One.", "Two.", "Three.", 2, "Four.", 2, "Five."]);
  });

  test("follows a rewind to the middle of a long turn, which removes a later mid-turn message", async () => {
    const { user, assistant, createRow } = createRowBuilder();
    const records = [user("One."), ...Array.from({ length: 80 }, assistant)];
    records.push(createRow({ attachment: { type: "queued_command", prompt: "Wait." }, type: "attachment" }));
    records.push(user("Two."), assistant(), user("Three.", { parentUuid: records[2].uuid }));
    expect(await readPrompts("claude-code", records)).toEqual(["One.", "Wait.", "Two.", 2, "Three."]);
  });

  test("a turn that continues from a row that a compaction repeated is not a rewind", async () => {
    const { user, assistant, compaction } = createRowBuilder();
    const firstTurn = [user("One."), assistant()];
    const records = [...firstTurn, user("Two."), assistant(), ...compaction(), ...firstTurn];
    const fields = { parentUuid: firstTurn[1].uuid };
    records.push(user("Three.", fields), assistant(), user("Four.", fields));
    expect(await readPrompts("claude-code", records)).toEqual(["One.", "Two.", "Three.", 1, "Four."]);
  });

  test("the first turn of a concatenated session is not a rewind", async () => {
    const records = ["One.", "Two."].flatMap((text) => {
      const { user, assistant } = createRowBuilder(text);
      return [user(text), assistant()];
    });
    expect(await readPrompts("claude-code", records)).toEqual(["One.", "Two."]);
  });

  test("a lifted rule stays lifted when a compaction repeats 100 old rows", () => {
    const session = createSession();
    const { user, assistant, compaction } = createRowBuilder();
    const oldRows = [user(BAN), ...Array.from({ length: 99 }, assistant)];
    session.append(...oldRows, user(LIFT), ...Array.from({ length: 50 }, assistant), ...compaction());
    session.sendPrompt("Go on.");
    session.append(user("Go on."), assistant(), ...compaction(), ...oldRows);
    session.sendPrompt("Push.");
    expect(session.tryPush()).toBeUndefined();
  });

  test("a fork of a compacted session has the parent's rules, up to the fork", async () => {
    const session = createSession();
    const { user, assistant, compaction } = createRowBuilder("parent");
    const earlierRows = [user(`${BAN} Never use tabs.`), assistant()];
    const copiedRows = [...compaction(), assistant()];
    const directory = dirname(session.transcriptPath);
    writeFileSync(join(directory, "other-fork.jsonl"), toJsonLines(copiedRows));
    writeFileSync(join(directory, "parent.jsonl"), toJsonLines([...earlierRows, ...copiedRows, user("Never rebase.")]));
    session.sendEvent("SessionStart", { source: "fork" });
    session.append({ type: "mode", sessionId: "one" });
    session.sendPrompt("You can use tabs now.");
    session.append(...copiedRows, user("You can use tabs now.", { parentUuid: copiedRows[2].uuid }));
    expect(session.tryPush()).toBe("deny");
    expect(session.getPin()).toMatch(/\(rule\): Never push to main/);
    expect(session.getPin()).not.toMatch(/\(rule\): Never use tabs|rebase/);
    expect(await readRules(session.transcriptPath)).toEqual([BAN]);
  });
});

test.each([
  ["a replacement", "```constraints\nmust [indent]: Use tabs.\n```", "```constraints\nmust [indent]: Use spaces.\n```"],
  ["a waiver", "Don't commit unless I ask.", "Commit it."],
])("a rewind undoes %s, also after the state is saved", (_name, firstPrompt, secondPrompt) => {
  const { workspace } = loadProject(createTemporaryDirectory(), {});
  const getEffects = (session: Session) => [session.ruleStore.getAllRules(), session.toJSON().waived];
  const session = new Session({ workspace });
  session.handleEvent({ type: "prompt", time: 1, text: firstPrompt });
  const expected = getEffects(session);
  session.handleEvent({ type: "prompt", time: 2, text: secondPrompt });
  expect(getEffects(session)).not.toEqual(expected);
  const restored = new Session({ workspace }, JSON.parse(JSON.stringify(session)));
  restored.handleEvent({ type: "rewind", time: 3, promptCount: 1 });
  expect(getEffects(restored)).toEqual(expected);
});

describe("Codex", () => {
  const createItem = (payload: object) => ({ timestamp: formatTimestamp(9), type: "response_item", payload });
  const createTurns = (...prompts: string[]) =>
    createRecords(
      "codex",
      prompts.flatMap((prompt) => [{ prompt }, { say: "Done." }]),
    );
  const createRollback = (num_turns: number) => ({
    type: "event_msg",
    payload: { type: "thread_rolled_back", num_turns },
  });

  test("reads typed answers, and a rollback removes them with their turn", async () => {
    const output = JSON.stringify({ answers: { style: { answers: ["None of the above", "user_note: Use spaces."] } } });
    const createCall = (name: string) => [
      createItem({ type: "function_call", name, arguments: "{}", call_id: name }),
      createItem({ type: "function_call_output", call_id: name, output }),
    ];
    const records = [
      ...createTurns("One.", "Two."),
      ...createCall("exec_command"),
      ...createCall("request_user_input"),
    ];
    expect(await readPrompts("codex", [...records, createRollback(1), createRollback(1)])).toEqual([
      "One.",
      "Two.",
      "Use spaces.",
      2,
      1,
    ]);
  });

  test("a rollback leaves only the ban", async () => {
    const session = createSession("codex");
    session.sendPrompt(BAN);
    session.sendPrompt(LIFT);
    session.append(...createTurns(BAN, LIFT), createRollback(1));
    session.sendPrompt("Go on.");
    expect(session.tryPush()).toBe("deny");
    expect(session.getPin()).not.toContain("tabs");
    expect(await readRules(session.transcriptPath)).toEqual([BAN]);
  });

  test("a revert continues the session in a new file", async () => {
    const session = createSession("codex");
    const id = "01a2f53b-8bb6-7bb3-85e8-3847b0de1ea2";
    const firstFile = join(session.home, `rollout-2027-01-08T12-17-30-${id}.jsonl`);
    const secondFile = firstFile.replace(".jsonl", "_01a2f53b-8cd4-74b3-abe2-4f6b5641e943.jsonl");
    const history_base = { thread_id: id, end_byte_offset: toJsonLines(createTurns(BAN)).length };
    writeFileSync(firstFile, toJsonLines(createTurns(BAN, LIFT)));
    session.sendEvent("UserPromptSubmit", { prompt: "", transcript_path: firstFile });
    writeFileSync(secondFile, toJsonLines([{ type: "session_meta", payload: { id, cwd: "/work", history_base } }]));
    session.sendEvent("UserPromptSubmit", { prompt: "Go on.", transcript_path: secondFile });
    const call = { ...session.createShellCall("git push origin main"), transcript_path: secondFile };
    expect(getDecision(session.sendBeforeTool(call))).toBe("deny");
    expect(expandTranscriptPaths([firstFile, secondFile])).toEqual([secondFile]);
    expect(await readRules(secondFile)).toEqual([BAN]);
    expect((await readTranscriptFile(secondFile)).usage.output).toBe(40);
  });

  test("a revert does not restore a rule that `cg rules drop` ended, but a new prompt does", async () => {
    const session = createSession("codex");
    const id = "01a2f53b-8bb6-7bb3-85e8-3847b0de1ea2";
    const firstFile = join(session.home, `rollout-2027-01-08T12-17-30-${id}.jsonl`);
    const secondFile = firstFile.replace(".jsonl", "_01a2f53b-8cd4-74b3-abe2-4f6b5641e943.jsonl");
    const history_base = { thread_id: id, end_byte_offset: toJsonLines(createTurns(BAN)).length };
    writeFileSync(firstFile, toJsonLines(createTurns(BAN, "Fix the parser.")));
    session.sendEvent("UserPromptSubmit", { prompt: "", transcript_path: firstFile });
    const dropArguments = ["rules", "drop", "never-push-to-main", "--session", "one"];
    expect(await runCli(dropArguments, { cwd: session.root, env: session.env })).toMatchObject({ stderr: "" });
    writeFileSync(secondFile, toJsonLines([{ type: "session_meta", payload: { id, cwd: "/work", history_base } }]));
    const getPushDecision = (prompt: string) => {
      session.sendEvent("UserPromptSubmit", { prompt, transcript_path: secondFile });
      const call = { ...session.createShellCall("git push origin main"), transcript_path: secondFile };
      return getDecision(session.sendBeforeTool(call));
    };
    expect(getPushDecision("Go on.")).toBeUndefined();
    expect(getPushDecision(BAN)).toBe("deny");
  });
});

describe("Gemini CLI", () => {
  const createMessage = (id: string, type: string, content: unknown, fields = {}) => [
    { id, timestamp: formatTimestamp(1), type, content, ...fields },
    { $set: { lastUpdated: formatTimestamp(1) } },
  ];
  const createPrompt = (id: string, text: string) => createMessage(id, "user", [{ text }]);
  const createCall = (id: string, name: string, args: object, output: string) =>
    createMessage(id, "gemini", "", {
      toolCalls: [{ id, name, args, status: "success", result: [{ functionResponse: { id, response: { output } } }] }],
    });
  const header = { sessionId: "one", projectHash: "0" };
  const questions = [{ type: "choice", options: [{ label: "Red" }] }, { type: "yesno" }, { type: "text" }];
  const answers = JSON.stringify({ answers: { 0: "Red", 1: "Yes", 2: BAN } });

  test("reads typed answers and plan feedback, and a rewind removes them with their turn", async () => {
    const feedback = "Plan rejected. User feedback: Keep the API.\n\nThe plan is stored at: plan.md";
    const records = [
      header,
      ...createPrompt("first", "One."),
      ...createCall("a", "read_file", { questions }, feedback),
      ...createPrompt("second", "Two."),
      ...createCall("b", "ask_user", { questions }, answers),
      ...createCall("c", "exit_plan_mode", {}, feedback),
      { $rewindTo: "second" },
    ];
    expect(await readPrompts("gemini-cli", records)).toEqual(["One.", "Two.", BAN, "Keep the API.", 3]);
  });

  test("the retry prompt of a hook is not the operator's, but a repeated prompt or command is", async () => {
    const createSentPrompt = (id: string, text: string, typedText: string) =>
      createMessage(id, "user", [{ text }], { displayContent: [{ text: typedText }] });
    const records = [
      header,
      ...createPrompt("first", "One."),
      ...createSentPrompt("headless retry", BAN, "One."),
      ...createSentPrompt("repeat", "One.<hook_context>Context.</hook_context>", "One."),
      ...createMessage("warning", "warning", `Agent execution blocked: ${BAN}`),
      ...createPrompt("interactive retry", BAN),
      ...createMessage("other warning", "warning", "Agent execution blocked: The prompt is not allowed."),
      ...createSentPrompt("command", "Review the first diff.", "/review db"),
      ...createSentPrompt("repeated command", "Review the second diff.", "/review db"),
    ];
    expect(await readPrompts("gemini-cli", records)).toEqual(["One.", "One.", "db", "db"]);
  });

  test("follows a rewind to a message that a compaction copied", async () => {
    const session = createSession("gemini-cli");
    session.append(header, ...createPrompt("first", BAN), ...createPrompt("second", LIFT));
    session.sendPrompt(LIFT);
    expect(session.tryPush()).toBeUndefined();
    session.append(
      createPrompt("snapshot", "<state_snapshot>Work.</state_snapshot>")[0],
      createPrompt("copy", LIFT)[0],
      { $patch: { removeIds: ["first", "second"] } },
      { $rewindTo: "copy" },
    );
    session.sendPrompt("Go on.");
    expect(session.tryPush()).toBe("deny");
    expect(await readRules(session.transcriptPath)).toEqual([BAN]);
  });

  test("in hooks, a typed answer declares a rule", () => {
    const session = createSession("gemini-cli");
    session.sendAfterTool({ tool_name: "ask_user", tool_input: { questions } }, answers);
    expect(session.tryPush()).toBe("deny");
  });
});
