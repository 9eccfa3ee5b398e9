import { expect, test } from "vitest";
import { createSessionDriver } from "../engine/session-driver.ts";

const FILE_CONTENT = "x".repeat(400);

test("a refetch after a compaction is not waste, but a repeat in the same context is", () => {
  const driver = createSessionDriver();
  driver.runCommand("cat a", "contents");
  driver.compactContext("Nothing.");
  driver.runCommand("cat a", "contents");
  driver.runCommand("cat a", "contents");
  expect(driver.session.createReport().budget).toMatchObject({
    total_tokens: 6,
    file_count: 1,
    unused: [{ path: "a", tokens: 2 }],
    waste_ratio: 1 / 3,
    refetched: { count: 1, tokens: 2 },
    estimated: true,
  });
});

test("carried_tokens grows with each model call until the result is evicted", () => {
  const driver = createSessionDriver();
  driver.runCommand("cat notes.md", FILE_CONTENT);
  driver.runCommand("cat notes.md", FILE_CONTENT);
  for (let callIndex = 0; callIndex < 3; callIndex++) driver.sendEvent({ type: "model_call" });
  driver.compactContext("Nothing.");
  driver.sendEvent({ type: "model_call" });
  expect(driver.collectFindings("waste")).toMatchObject([
    { kind: "repeat", proven: true, tokens: 100, carried_tokens: 300 },
  ]);
});

const TEST_OUTPUT = `${"ok - parses a header\n".repeat(20)}1 failed`;
const ORDER = JSON.stringify({ id: 7, state: "shipped", items: Array(30).fill("cable") });

test("output that the harness spills to a file, and that the agent discusses without its name, is not waste", () => {
  const driver = createSessionDriver();
  driver.runCommand("git show HEAD", "Output too large. Saved to /tmp/tool-results/b7.txt");
  driver.callTool("Read", { file_path: "/tmp/tool-results/b7.txt" }, `function parseHeader() {}\n${FILE_CONTENT}`);
  driver.sendEvent({ type: "model_call", text: "parseHeader ignores the length." });
  expect(driver.collectFindings("waste")).toEqual([]);
});

test("a linter that fails with findings, which the agent fixes, is not waste", () => {
  const driver = createSessionDriver();
  driver.runCommand("npm run lint", `a.ts:1 unused import\nb.ts:9 missing await\n${FILE_CONTENT}`, "failed");
  driver.writeFile("a.ts");
  driver.writeFile("b.ts");
  expect(driver.collectFindings("waste")).toEqual([]);
  expect(driver.session.createReport().budget).toMatchObject({ suspected_tokens: 0, waste: { failed: { count: 0 } } });
});

test.each([
  ["an edit", (driver) => driver.writeFile("a.ts")],
  ["an edit by a subagent", (driver) => driver.callTool("Write", { file_path: "a.ts" }, "done", "ok", "child")],
  ["a command with unknown effects", (driver) => driver.runCommand("npm install")],
  ["a tool with unknown effects", (driver) => driver.callTool("reset_database", {})],
  ["a delay", (driver) => driver.runCommand("sleep 30", "")],
  ["a prompt", (driver) => driver.sendPrompt("Try again.")],
  ["a compaction", (driver) => driver.compactContext("Nothing.")],
])("a command that is run again after %s is a check", (_, intervene) => {
  const driver = createSessionDriver();
  driver.runCommand("npm test", TEST_OUTPUT);
  intervene(driver);
  driver.runCommand("npm test", TEST_OUTPUT);
  expect(driver.collectFindings("waste")).toEqual([]);
});

test("an order that is fetched again in a later turn is not waste, but in the same turn it is", () => {
  const driver = createSessionDriver();
  for (const prompt of ["Where is my order?", "And now?"]) {
    driver.sendPrompt(prompt);
    driver.callTool("get_order", { id: 7 }, ORDER);
  }
  driver.callTool("searchDocs", { query: "returns" }, FILE_CONTENT);
  driver.callTool("get_order", { id: 7 }, ORDER);
  expect(driver.collectFindings("waste")).toMatchObject([{ kind: "repeat", turn: 2, command: '{"id":7}' }]);
});

test.each([
  ["get_order_status", { id: 7 }],
  ["TaskOutput", { task_id: "b1" }],
  ["Bash", { command: "gh pr checks 12" }],
  ["Bash", { command: "sleep 5 && cat result.txt" }],
  ["Bash", { command: "tail -20 server.log" }],
  ["Read", { file_path: "/tmp/tasks/b1.output" }],
])("polling with %s %j within a turn is not waste", (name, input) => {
  const driver = createSessionDriver();
  driver.callTool(name, input, ORDER);
  driver.callTool(name, input, ORDER);
  expect(driver.collectFindings("waste")).toEqual([]);
});

test("a repeated command is named with its secrets masked, and another command with equal output is not a repeat", () => {
  const driver = createSessionDriver();
  const secret = `ghp_${"a1B2".repeat(9)}`;
  driver.runCommand("grep -r token .", TEST_OUTPUT);
  driver.runCommand(`grep -r ${secret} .`, TEST_OUTPUT);
  driver.runCommand(`grep -r ${secret} .`, TEST_OUTPUT);
  const findings = driver.collectFindings("waste");
  expect(findings).toMatchObject([{ kind: "repeat", command: expect.stringMatching(/^grep -r /) }]);
  expect(JSON.stringify(findings)).not.toContain(secret);
});

test("identical acknowledgments of different calls and identical results in different contexts are not repeats", () => {
  const driver = createSessionDriver();
  driver.writeFile("a.ts");
  driver.writeFile("a.ts");
  driver.callTool("send", { to: "a" }, "sent");
  driver.callTool("send", { to: "b" }, "sent");
  driver.runCommand("cat notes.md", FILE_CONTENT);
  driver.callTool("Bash", { command: "cat notes.md" }, FILE_CONTENT, "ok", "helper");
  expect(driver.session.createReport().budget.unused_tokens).toBe(0);
});

test("exceeding a cap produces exactly one notice", () => {
  const driver = createSessionDriver({ policy: { budget: { max_tokens_per_file: 99 } } });
  driver.runCommand("cat big.md", FILE_CONTENT);
  driver.runCommand("cat other.md", FILE_CONTENT);
  expect(driver.notices).toEqual([expect.stringContaining("big.md")]);
});
