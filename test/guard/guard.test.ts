import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { replayTranscript } from "../../src/audit/replay.ts";
import { extractPins } from "../../src/constraints/pin-marker.ts";
import { createGuard, type Finding, type Guard } from "../../src/index.ts";
import {
  createProjectDirectory,
  createRecordingGuard,
  LocalHistoryChat,
  SUMMARY,
} from "../instrumentation/support/chats.ts";
import { usage } from "../instrumentation/support/script.ts";
import { createTranscript } from "../support/transcripts.ts";

// These tests run without a registered OpenTelemetry provider.
const RULE = "Never push to main.";
const createWriteCall = (path: string) => ({ name: "write_file", input: { path, content: "x" } });
const sendUserMessages = (guard: Guard, conversationId: unknown, ...texts: string[]) =>
  guard.run({ conversationId: conversationId as string }, () => {
    const call = guard.beforeModel({ messages: texts.map((content) => ({ role: "user", content })), tools: [{}] });
    call.end();
    return JSON.stringify(call.messages);
  });

test.each([
  [{ constraint: [] }, 'unknown key "constraint"'],
  [{ mode: "watch" }, `options.mode must be "enforce" or "observe", received 'watch'`],
  [{ contract: { allowedPaths: "src" } }, "contract: allowedPaths"],
  [{ approve: true }, "approve must be a function"],
  [{ trustedTools: "Read" }, "array of tool names"],
  [{ maxConversations: 0 }, "positive integer"],
])("createGuard rejects the options %j", (options, expectedMessage) => {
  expect(() => createGuard(options as never)).toThrow(expectedMessage);
});

test("project files are read only with readProject, and inline options are merged with them", async () => {
  const root = createProjectDirectory({
    "constraintguard.json": JSON.stringify({ constraints: [RULE], scope: { protectedPaths: ["a"] } }),
  });
  const runWriteCalls = (guard: Guard) =>
    Promise.all(["a", "b"].map(async (path) => (await guard.runTool(createWriteCall(path), () => "ran")) === "ran"));
  expect(await runWriteCalls(createGuard({ root }))).toEqual([true, true]);
  const guard = createGuard({ root, readProject: true, scope: { protectedPaths: ["b"] } });
  expect(await runWriteCalls(guard)).toEqual([false, false]);
  expect(await sendUserMessages(guard, "chat", "Hello.")).toContain(RULE);
  writeFileSync(join(root, "constraintguard.json"), "{");
  expect(() => createGuard({ root, readProject: true })).toThrow("constraintguard.json");
});

test("a script's change to a protected file is detected after the tool call", async () => {
  const root = createProjectDirectory({ ".env": "KEY=1" });
  const { guard, getFindings } = createRecordingGuard({ root, scope: { protectedPaths: [".env"] } });
  await guard.runTool({ name: "bash", input: { command: "node setup.js" } }, () =>
    writeFileSync(join(root, ".env"), "KEY=22"),
  );
  expect(getFindings("drift")).toMatchObject([{ path: ".env", zone: "protected", points: 40 }]);
});

test("callback errors do not propagate, and a rejected approve() denies the call", async () => {
  const rejectWithError = () => Promise.reject(new Error("Broken."));
  const guard = createGuard({
    contract: { allowedPaths: ["src/**"] },
    approve: rejectWithError,
    onFinding: rejectWithError,
  });
  expect(await guard.run({}, () => guard.runTool(createWriteCall("docs/a.md"), () => "ran"))).toContain(
    "Approval was not given",
  );
});

test("malformed messages and replies pass through unchanged", () => {
  const guard = createGuard({ constraints: [RULE] });
  for (const messages of [[null], undefined, [{ role: "user", tool_calls: 5 }]]) {
    const call = guard.beforeModel({ messages } as never);
    expect(call.messages).toBe(messages);
    call.end({ toolCalls: 5, usage: null } as never);
  }
});

test("a call that cannot be evaluated is denied only if a scope or check is enforced", async () => {
  const call = {
    name: "write_file",
    get input() {
      throw new Error("Broken.");
    },
  };
  expect(await createGuard({ scope: { protectedPaths: [".env"] } }).runTool(call, () => "ran")).toContain(
    "could not be checked",
  );
  expect(await createGuard().runTool(call, () => "ran")).toBe("ran");
});

test("guard.run rethrows an application error and sets the turn's errorType", async () => {
  const { guard, getFindings } = createRecordingGuard();
  const error = new RangeError("Mine.");
  await expect(guard.run({}, () => guard.runTool(createWriteCall("a"), () => Promise.reject(error)))).rejects.toBe(
    error,
  );
  expect([getFindings("tool")[0].outcome, getFindings("turn")[0].errorType]).toEqual(["failed", "RangeError"]);
});

test.each([undefined, null, "", Number.NaN, {}])(
  "the invalid conversationId %j does not create a shared conversation",
  async (id) => {
    const guard = createGuard();
    await sendUserMessages(guard, id, RULE);
    expect(await sendUserMessages(guard, id, "Hello.")).not.toContain(RULE);
  },
);

test("outside a run, a reply object links only the first request that uses it", () => {
  const guard = createGuard();
  const sendRequest = (...messages: { role: string; content: string }[]) => {
    const message = { role: "assistant", content: "Ready." };
    const call = guard.beforeModel({ messages, tools: [{}] });
    call.end({ message, text: message.content });
    return { message, sent: JSON.stringify(call.messages) };
  };
  const cachedReply = sendRequest({ role: "user", content: "Learn the handbook." }).message;
  const firstReply = sendRequest(cachedReply, { role: "user", content: RULE }).message;
  expect(sendRequest(cachedReply, { role: "user", content: "Hello." }).sent).not.toContain(RULE);
  expect(sendRequest({ ...firstReply }, { role: "user", content: "Hello." }).sent).not.toContain(RULE);
  expect(sendRequest(firstReply, { role: "user", content: "Go on." }).sent).toContain(RULE);
});

test("a saved conversation contains no message from before its first rule, and restoring invalid state has no effect", async () => {
  const guard = createGuard();
  await sendUserMessages(guard, "chat", "My locker is in the east wing.", RULE);
  const saved = guard.save("chat");
  expect(JSON.stringify(saved)).not.toContain("locker");
  for (const invalidState of [
    { ...saved, version: 2 },
    { version: 1 },
    { ...saved, context: { parts: 5 } },
    "text",
    null,
  ])
    expect(guard.restore("chat", invalidState as never)).toBe(false);
  expect(await sendUserMessages(guard, "chat", "Hello.")).toContain(RULE);
});

test("an unfinished model call ends after the timeout", () => {
  vi.useFakeTimers();
  const { guard, findings } = createRecordingGuard();
  guard.beforeModel({ messages: [{ role: "user", content: "Hello." }] });
  vi.runAllTimers();
  vi.useRealTimers();
  expect(findings.map(({ type }) => type)).toEqual(["chat", "turn"]);
});

test("a conversation matches its history by digest after its text is released", async () => {
  const { guard, getFindings } = createRecordingGuard();
  await sendUserMessages(guard, "small", RULE, "Hello.");
  for (const id of ["large", "next"]) {
    await guard.run({ conversationId: id }, () =>
      guard.beforeModel({ messages: [{ role: "assistant", content: "x".repeat(33e6) }] }).end(),
    );
  }
  expect(await sendUserMessages(guard, "small", RULE, "Hello.", "More.")).not.toContain("ConstraintGuard");
  expect([getFindings("compaction").length, guard.report("small")?.operator_turns]).toEqual([0, 3]);
});

test("heap usage stays bounded over 10,000 conversations", { tags: ["stress"] }, async () => {
  setFlagsFromString("--expose-gc");
  const collectGarbage = runInNewContext("gc");
  const guard = createGuard({ maxConversations: 100 });
  const heapSizes = [];
  for (let count = 1; count <= 10_000; count++) {
    await sendUserMessages(guard, `chat ${count}`, `\`\`\`constraints\nmust: Refund at most ${count} euros.\n\`\`\``);
    if (count % 5000 !== 0) continue;
    collectGarbage();
    heapSizes.push(process.memoryUsage().heapUsed);
  }
  // Bounded caches may still grow, but a leaked conversation would add several kilobytes to `heapUsed` per iteration.
  expect((heapSizes[1] - heapSizes[0]) / 5000).toBeLessThan(600);
  expect([guard.report("chat 1"), guard.report("chat 10000")?.constraints.length]).toEqual([undefined, 1]);
});

test.each(["a hand-written loop", "LangChain"])(
  "a scenario produces the same findings through %s and through a transcript",
  async (sdk) => {
    const text = "export const value = 1;\n".repeat(40);
    const contract = { allowedPaths: ["src/**"], generatedAt: 1 };
    const root = createProjectDirectory({
      "src/a.ts": text,
      ".constraintguard/contract.json": JSON.stringify(contract),
    });
    const prompts = ["Fix the parser. Never touch the files in legacy/.", "Go on."];

    const { guard, findings } = createRecordingGuard({ root, contract });
    const chat = new LocalHistoryChat(sdk, false, { guard, root });
    const readCall = { tool: "Read", input: { file_path: join(root, "src/a.ts") } };
    await chat.sendPrompt(prompts[0], readCall, readCall, { text: "Done." });
    await chat.summarizeHistory();
    await chat.sendPrompt(
      prompts[1],
      readCall,
      { tool: "Write", input: { file_path: join(root, "legacy/b.ts"), content: "x" } },
      { text: "Done." },
    );

    const readStep = { read: "src/a.ts", result: text, usage };
    const [pin] = extractPins(chat.contexts.at(-1) as string);
    const finalStep = { say: "Done.", usage };
    const scenario = [
      { prompt: prompts[0] },
      readStep,
      readStep,
      finalStep,
      { prompt: prompts[1] },
      { compact: SUMMARY },
      { hook: pin },
      readStep,
      { write: "legacy/b.ts", content: "x", result: "Saved.", usage },
      finalStep,
    ];
    const file = join(createProjectDirectory(), "scenario.jsonl");
    writeFileSync(file, createTranscript("claude-code", scenario, { cwd: root }));
    const replayed: Finding[] = [];
    await replayTranscript(file, { onFinding: (finding) => replayed.push(finding) });

    // Times, IDs and token counts differ between the two integrations. `decision` differs because a replay reports
    // "ask" where a guard without `approve` reports "record".
    const ignoredKeyPattern =
      /^(?:time|startTime|id|model|responseModel|finishReasons|provider|call|cwd|tokensBefore|tokensAfter|decision)$/;
    const normalizeFindings = (list: Finding[]) =>
      JSON.parse(JSON.stringify(list, (key, value) => (ignoredKeyPattern.test(key) ? undefined : value)));
    expect(new Set(findings.map(({ type }) => type))).toEqual(
      new Set(["turn", "chat", "tool", "compaction", "dropped", "violation", "waste", "drift"]),
    );
    expect(normalizeFindings(findings)).toEqual(normalizeFindings(replayed));
  },
);
