import { appendFileSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { replayTranscript } from "../../src/audit/replay.ts";
import type { Finding } from "../../src/findings.ts";
import { createRecords, harnesses, type Step, toJsonLines } from "../support/transcripts.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, RULE } from "./hook-driver.ts";

const getFindingTypes = (findings: Finding[]) => findings.map(({ type }) => type);
const NOTES = "A line of notes.\n".repeat(40);

describe.each(harnesses)("%s", (harness) => {
  test("without a transcript, each finding is produced once from the journal", () => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    driver.sendPrompt(RULE);
    driver.sendBeforeTool(driver.createWriteCall("db/a.sql"));
    expect(driver.collectFindings()).toMatchObject([
      { type: "tool", outcome: "blocked" },
      { type: "drift", path: "db/a.sql", blocked: true },
    ]);
    for (const call of [driver.createShellCall("cat notes.txt"), driver.createShellCall("cat notes.txt")]) {
      driver.sendBeforeTool(call);
      driver.sendAfterTool(call, NOTES);
    }
    driver.sendStop();
    expect(driver.collectFindings()).toMatchObject([
      { type: "tool", resultTokens: NOTES.length / 4 },
      { type: "tool" },
      { type: "waste", kind: "repeat", path: "notes.txt" },
      { type: "turn", turn: 1, rules: [{ text: RULE }], scope: { blocked: 1 } },
    ]);
    expect(driver.collectFindings()).toEqual([]);
  });

  test("the journal gives the same overlap as an audit, and stores none of the lines", async () => {
    const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
    const lines = Array.from({ length: 90 }, (_, index) => `confidential line ${index + 1}`);
    const steps = [
      { shell: "head -60 a.txt", result: lines.slice(0, 60).join("\n") },
      { shell: "sed -n 41,90p a.txt", result: lines.slice(40).join("\n") },
    ];
    driver.sendPrompt("Go.");
    for (const { shell, result } of steps) {
      const call = driver.createShellCall(shell);
      driver.sendBeforeTool(call);
      driver.sendAfterTool(call, result);
    }
    driver.sendStop();
    const expected = [{ kind: "overlap", path: "a.txt", lines: 20, tokens: 105 }];
    expect(driver.collectFindings().filter(({ type }) => type === "waste")).toMatchObject(expected);
    expect(readFileSync(driver.journal.file, "utf8")).not.toContain("confidential");

    driver.appendTranscript({ prompt: "Go." }, ...steps, { say: "Done." });
    expect((await replayTranscript(driver.transcriptPath)).report.budget.items).toMatchObject(expected);
  });

  test.each([1, 3, 1000])(
    "a transcript read after every %i records produces the same findings as an audit",
    async (batchSize) => {
      const driver = createHookDriver(GUARDED_PROJECT_FILES, harness);
      const scenario: Step[] = [
        ...[{ prompt: RULE }, { read: "a.txt", result: NOTES }, { read: "a.txt", result: NOTES }, { say: "Read." }],
        ...[
          { prompt: "Go on." },
          { write: "db/a.sql", outcome: "blocked" as const },
          { shell: "ls", result: "a" },
          { say: "Done." },
        ],
      ];
      const liveFindings: Finding[] = [];
      driver.sendEvent("SessionStart", { source: "startup" });
      driver.sendPrompt(RULE);
      const records = createRecords(harness, scenario, { cwd: driver.root, start: Date.now() - 60_000 });
      for (let start = 0; start < records.length; start += batchSize) {
        appendFileSync(driver.transcriptPath, toJsonLines(records.slice(start, start + batchSize)));
        liveFindings.push(...driver.collectFindings());
      }
      driver.sendStop();
      liveFindings.push(...driver.collectFindings());

      const auditFindings: Finding[] = [];
      await replayTranscript(driver.transcriptPath, { onFinding: (finding) => auditFindings.push(finding) });
      const omitTimestamps = (findings: Finding[]) => findings.map(({ time, startTime, ...rest }) => rest);
      expect(getFindingTypes(auditFindings)).toEqual(
        expect.arrayContaining(["chat", "tool", "waste", "drift", "turn"]),
      );
      expect(omitTimestamps(liveFindings)).toEqual(omitTimestamps(auditFindings));
    },
  );
});

test("a call in both the journal and the transcript is recorded once, with the hook's decision", () => {
  const driver = createHookDriver({ ...GUARDED_PROJECT_FILES, "db/a.sql": "" });
  const command = "rm db/*.sql";
  driver.sendPrompt("Go.");
  driver.sendBeforeTool(driver.createShellCall(command));
  rmSync(join(driver.root, "db"), { recursive: true });
  driver.appendTranscript({ prompt: "Go." }, { shell: command, outcome: "blocked" }, { say: "No." });
  driver.sendStop();
  const findings = driver.collectFindings();
  expect(getFindingTypes(findings)).toEqual(["chat", "tool", "drift", "chat", "turn"]);
  expect(findings[2]).toMatchObject({ path: "db/a.sql", decision: "deny" });
});

test("the journal is replayed if the transcript has stopped growing", () => {
  const driver = createHookDriver(GUARDED_PROJECT_FILES);
  driver.appendTranscript({ prompt: RULE });
  driver.sendPrompt(RULE);
  driver.runCompaction();
  driver.sendEvent("PostCompact", { compact_summary: "Work goes on." });
  driver.sendBeforeTool(driver.createWriteCall("db/a.sql"));
  driver.sendStop();
  const findings = driver.collectFindings();
  expect(getFindingTypes(findings)).toEqual(["compaction", "dropped", "tool", "drift", "turn"]);
  expect(findings[1]).toMatchObject({ verdict: "dropped", repinned: true });
});

test("the journal adds the calls and compactions of a turn in which the transcript has none", () => {
  const driver = createHookDriver();
  driver.sendPrompt(RULE);
  driver.appendTranscript({ prompt: RULE }, { say: "Yes." });
  for (const call of [driver.createShellCall("cat notes.txt"), driver.createShellCall("cat notes.txt")])
    driver.sendAfterTool(call, NOTES);
  driver.sendBeforeTool(driver.createShellCall("true"));
  driver.runCompaction();
  driver.sendEvent("PostCompact", { compact_summary: "Work goes on." });
  driver.sendStop();
  expect(getFindingTypes(driver.collectFindings())).toEqual(
    expect.arrayContaining(["chat", "tool", "waste", "compaction", "dropped"]),
  );
});

test("rules from a transcript without timestamps are evaluated", () => {
  const driver = createHookDriver();
  appendFileSync(driver.transcriptPath, toJsonLines([{ type: "user", message: { role: "user", content: RULE } }]));
  driver.runCompaction();
  driver.sendEvent("PostCompact", { compact_summary: "Work goes on." });
  driver.sendStop();
  expect(getFindingTypes(driver.collectFindings())).toEqual(["compaction", "dropped", "turn"]);
});

test.each([true, false])(
  "events in a transcript that is ahead of the hooks are recorded once, read early: %s",
  (readsEarly) => {
    const driver = createHookDriver();
    const scenario: Step[] = [
      { prompt: RULE },
      { say: "Yes." },
      { prompt: "Go on." },
      { compact: "Work." },
      { say: "Done." },
    ];
    appendFileSync(
      driver.transcriptPath,
      toJsonLines(createRecords("claude-code", scenario, { start: Date.now() - 60_000 })),
    );
    driver.sendEvent("SessionStart", { source: "startup" });
    const findings = readsEarly ? driver.collectFindings() : [];
    driver.sendPrompt(RULE);
    driver.sendStop();
    driver.sendPrompt("Go on.");
    driver.runCompaction();
    driver.sendStop();
    findings.push(...driver.collectFindings());
    expect(getFindingTypes(findings).filter((type) => type === "turn" || type === "compaction")).toEqual([
      "turn",
      "compaction",
      "turn",
    ]);
  },
);

test("an interrupted subagent is replayed from the journal", () => {
  const driver = createHookDriver({}, "codex");
  const subagentFields = { agent_id: "child" };
  driver.sendPrompt("Never push to main.");
  driver.sendEvent("SubagentStart", subagentFields);
  driver.sendEvent("PreCompact", subagentFields);
  driver.sendEvent("PostCompact", subagentFields);
  const call = { ...driver.createShellCall("git push origin main"), ...subagentFields };
  driver.sendBeforeTool(call);
  driver.sendAfterTool(call);
  driver.sendEvent("SessionEnd");
  expect(driver.collectFindings()).toMatchObject([
    { type: "compaction", agent: "child", turn: 1 },
    { type: "tool" },
    { type: "violation", verdict: "unknown", agent: "child" },
    { type: "turn", turn: 1 },
  ]);
});
