import { join } from "node:path";
import { expect, test } from "vitest";
import { auditTranscript } from "../../src/audit/audit.ts";
import type { SessionAudit } from "../../src/audit/audit-data.ts";
import { createTemporaryDirectory, runCli, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { createTranscript, defaultUsage, harnesses, toJsonLines } from "../support/transcripts.ts";

const MODEL = "claude-sonnet-4-5-20250929";
const timestamp = "2026-06-01T00:00:00.000Z";
const SUBAGENT = { isSidechain: true, agentId: "a1" };
const createPromptRow = (fields = {}) => ({
  type: "user",
  message: { role: "user", content: "Fix the parser." },
  sessionId: "main",
  timestamp,
  ...fields,
});
const createMessage = (id: string, usage: object, fields = {}) => ({
  id,
  model: MODEL,
  role: "assistant",
  content: [],
  usage,
  ...fields,
});
const createResponseRow = (message: object, fields = {}) => createPromptRow({ type: "assistant", message, ...fields });
const createProgressRow = (message: object) => ({
  type: "progress",
  data: { message: { type: "assistant", timestamp, message }, type: "agent_progress", agentId: "a1" },
  sessionId: "main",
});

async function auditPaths(paths: string[]): Promise<SessionAudit[]> {
  const { stdout, stderr } = await runCli(["audit", "--json", ...paths]);
  expect(stderr).toBe("");
  return JSON.parse(stdout).sessions;
}

function auditRows(rowsByFile: Record<string, object[]>) {
  const files = Object.entries(rowsByFile).map(([name, rows]) => [name, toJsonLines(rows)]);
  return auditPaths([createTemporaryDirectory(Object.fromEntries(files))]);
}

const getInputTokens = (sessions: SessionAudit[]) =>
  Object.fromEntries(sessions.map(({ id, usage }) => [id, usage.input]));

test("a response that a sidechain or a resumed session repeats is counted once", async () => {
  const shared = createMessage("msg_1", { input_tokens: 1000 });
  const sessions = await auditRows({
    "main.jsonl": [createPromptRow(), createResponseRow(shared)],
    "resumed.jsonl": [createPromptRow({ sessionId: "resumed" }), createResponseRow(shared, { sessionId: "resumed" })],
    "agent-a1.jsonl": [
      createResponseRow(shared, SUBAGENT),
      createResponseRow(createMessage("msg_2", { input_tokens: 20 }), SUBAGENT),
    ],
  });
  expect(getInputTokens(sessions)).toEqual({ main: 1000, resumed: 0, a1: 20 });
  expect(sessions.map(({ cost }) => cost.usd)).toEqual([0.003, 0, 0.00006]);
});

test("unrelated sessions that reuse a response id are both counted", async () => {
  const sessions = await auditRows({
    "a.jsonl": [createResponseRow(createMessage("1", { input_tokens: 10 }), { sessionId: "a" })],
    "b.jsonl": [createResponseRow(createMessage("1", { input_tokens: 20 }), { sessionId: "b" })],
  });
  expect(getInputTokens(sessions)).toEqual({ a: 10, b: 20 });
});

test("a subagent's response in a progress record counts unless the subagent's transcript has it", async () => {
  const [first, second] = [createMessage("msg_1", { input_tokens: 100 }), createMessage("msg_2", { input_tokens: 7 })];
  const mainRows = [createPromptRow(), ...[first, first, second].map(createProgressRow)];
  expect(getInputTokens(await auditRows({ "main.jsonl": mainRows }))).toEqual({ main: 107 });
  const sessions = await auditRows({ "main.jsonl": mainRows, "agent-a1.jsonl": [createResponseRow(first, SUBAGENT)] });
  expect(getInputTokens(sessions)).toEqual({ main: 7, a1: 100 });
});

const ADVISOR = { type: "advisor_message", model: "claude-opus-4-6", input_tokens: 10_000, output_tokens: 1000 };
const ITERATION = { type: "message", input_tokens: 500, output_tokens: 50 };

test.each([
  ["between two passes of the model", [ITERATION, ADVISOR, ITERATION], 0.075],
  ["alone", [ADVISOR], 0.075],
  ["of compaction", [{ ...ADVISOR, type: "compaction", model: undefined }, ITERATION, ITERATION], 0.045],
])("an iteration that the top-level usage omits is counted at its model's price: %s", async (_, iterations, usd) => {
  const message = createMessage("msg_1", { input_tokens: 1000, output_tokens: 100, iterations });
  const [{ usage, cost }] = await auditRows({ "main.jsonl": [createPromptRow(), createResponseRow(message)] });
  expect(usage).toMatchObject({ input: 11_000, output: 1100 });
  expect(cost.usd).toBeCloseTo(0.0045 + usd, 9);
});

test("a cache miss has the cause that the provider diagnosed", async () => {
  const usage = { cache_creation_input_tokens: 10_000, cache_creation: { ephemeral_1h_input_tokens: 10_000 } };
  const diagnostics = { cache_miss_reason: { type: "messages_changed", cache_missed_input_tokens: 10_000 } };
  const messages = [createMessage("msg_1", usage), createMessage("msg_2", usage, { diagnostics })];
  const [{ budget }] = await auditRows({ "main.jsonl": messages.map((message) => createResponseRow(message)) });
  expect(budget.cache_misses.items).toEqual([{ turn: 1, cause: "history_changed", tokens: 10_000, usd: 0.057 }]);
});

test("only the miss directly after a deferred tool was loaded has the cause tools_changed", async () => {
  const createMissRow = (id: string) => createResponseRow(createMessage(id, { cache_creation_input_tokens: 10_000 }));
  const createResultRow = (part: object) =>
    createPromptRow({
      message: { role: "user", content: [{ type: "tool_result", tool_use_id: "a", content: [part] }] },
    });
  const [{ budget }] = await auditRows({
    "main.jsonl": [
      createMissRow("msg_1"),
      createResultRow({ type: "tool_reference", tool_name: "WebFetch" }),
      // A later row of the same response can follow a result.
      createMissRow("msg_1"),
      createMissRow("msg_2"),
      createResultRow({ type: "text", text: "No matching deferred tools found" }),
      createMissRow("msg_3"),
    ],
  });
  expect(budget.cache_misses.items.map(({ cause }) => cause)).toEqual(["tools_changed", "unknown"]);
});

test.skipIf(skipSharedDataTests)(
  "real sessions have the tokens that ccusage 19.0.3 counts",
  { tags: ["integration"] },
  async () => {
    const directory = join(sharedDataDirectory, "public/transcripts");
    const sessions = await auditPaths(["claude-code-log", "irrlicht", "spotter"].map((name) => join(directory, name)));
    const sumSessions = (getValue: (session: SessionAudit) => number) =>
      sessions.reduce((sum, session) => sum + (session.harness === "claude-code" ? getValue(session) : 0), 0);
    const tokenTypes = ["input", "cache_read", "cache_write", "output"] as const;
    expect(tokenTypes.map((type) => sumSessions(({ usage }) => usage[type]))).toEqual([
      13_997, 101_672_477, 2_698_313, 351_206,
    ]);
    // ccusage gives $67.527, because it prices one-hour cache writes as five-minute ones, which is $3.527 less.
    expect(sumSessions(({ cost }) => cost.usd)).toBeCloseTo(67.527 + 3.527, 2);
  },
);

test.each(harnesses)("a call with an invalid token count is unpriced in a %s transcript", async (harness) => {
  const steps = [{ prompt: "Go." }, { shell: "ls" }, { shell: "pwd", usage: { ...defaultUsage, output: 7777 } }];
  const text = createTranscript(harness, [...steps, { say: "Done." }]);
  const project = createTemporaryDirectory({ "constraintguard.json": { prices: { "*": { input: 1, output: 1 } } } });
  const auditText = (content: string) =>
    auditTranscript(join(createTemporaryDirectory({ "a.jsonl": content }), "a.jsonl"), { project });
  expect(await auditText(text)).toMatchObject({ model_calls: 3, cost: { unpriced_calls: 0 } });
  for (const count of ["null", '"n/a"', "-1"]) {
    // The second value is Codex's running total.
    const audit = await auditText(text.replace(/(?<="output(?:_tokens)?":)(?:7777|7797)\b/g, count));
    expect(audit).toMatchObject({ model_calls: 3, usage: { output: 40 }, cost: { unpriced_calls: 1 } });
  }
});

test("a null cache count, which the Messages API permits, is 0", async () => {
  const message = createMessage("m1", { input_tokens: 1000, cache_read_input_tokens: null, output_tokens: 0 });
  const [session] = await auditRows({ "main.jsonl": [createPromptRow(), createResponseRow(message)] });
  expect(session?.cost).toMatchObject({ usd: 0.003, unpriced_calls: 0 });
});
