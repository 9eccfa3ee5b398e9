import { appendFileSync, utimesSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { toJsonLines } from "../support/transcripts.ts";
import { createHookDriver, GUARDED_PROJECT_FILES, getAdditionalContext, RULE } from "./hook-driver.ts";

const POLICY_FILES = { "constraintguard.json": { constraints: ["Keep the public API as it is."] } };

describe("Claude Code", () => {
  test("pins a rule once after each of 11 compactions, and notifies the user of the first", () => {
    const driver = createHookDriver();
    expect(driver.sendPrompt(`Fix the parser. ${RULE}`)).toEqual({});
    for (let compaction = 0; compaction < 11; compaction++) {
      expect(getAdditionalContext(driver.runCompaction()).split(RULE)).toHaveLength(2);
      expect(driver.sendEvent("PostCompact", { compact_summary: "<summary>Work goes on.</summary>" })).toEqual(
        compaction === 0
          ? { systemMessage: expect.stringMatching(/^ConstraintGuard restored a rule .*zebra codename."$/) }
          : {},
      );
      expect(driver.sendAfterTool(driver.createShellCall("ls"))).toEqual({});
    }
  });

  test("instructs the summarizer at every compaction, unless user rules are disabled", () => {
    const driver = createHookDriver();
    expect(createHookDriver({ "constraintguard.json": { userRules: false } }).sendEvent("PreCompact")).toBe("");
    expect(driver.sendEvent("PreCompact")).toMatch(/^In the summary, quote.*previous summary/);
  });

  test.each([
    [`<analysis>notes</analysis><summary>The user said: ${RULE}</summary>`, false],
    [`<analysis>${RULE}</analysis><summary>Work goes on.</summary>`, true],
  ])("evaluates the summary element and ignores the analysis element: %s", (last_assistant_message, expectsPin) => {
    const driver = createHookDriver();
    driver.sendPrompt(RULE);
    driver.sendEvent("PreCompact");
    driver.sendEvent("SubagentStop", { agent_id: "summarizer", agent_type: "", last_assistant_message });
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" })).includes(RULE)).toBe(
      expectsPin,
    );
  });

  test("ignores a summary while two agents are compacting", () => {
    const driver = createHookDriver();
    driver.sendPrompt(RULE);
    driver.sendEvent("PreCompact");
    driver.sendEvent("PreCompact", { agent_id: "child" });
    driver.sendEvent("SubagentStop", {
      agent_id: "summarizer",
      agent_type: "",
      last_assistant_message: `<summary>${RULE}</summary>`,
    });
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }))).toContain(RULE);
  });

  test.each(["sendPrompt", "sendBeforeTool", "sendAfterTool"] as const)(
    "an undelivered pin is sent again once, by %s",
    (methodName) => {
      const driver = createHookDriver();
      const sendNextHook = () =>
        getAdditionalContext(
          methodName === "sendPrompt" ? driver.sendPrompt("Go on.") : driver[methodName](driver.createShellCall("ls")),
        );
      driver.sendPrompt(RULE);
      driver.appendTranscript({ prompt: RULE }, { say: "Yes." });
      expect(getAdditionalContext(driver.runCompaction())).toContain(RULE);
      driver.appendTranscript({ compact: "Work goes on." }, { say: "Done." });
      expect([sendNextHook().includes(RULE), sendNextHook()]).toEqual([true, ""]);
    },
  );

  test("a confirmed pin is not sent again, including on resume", () => {
    const driver = createHookDriver();
    driver.sendPrompt(RULE);
    const pin = getAdditionalContext(driver.runCompaction());
    driver.appendTranscript({ prompt: RULE }, { compact: "Work goes on." }, { hook: pin }, { say: "Done." });
    expect(getAdditionalContext(driver.sendPrompt("Go on."))).toBe("");
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "resume" }))).toBe("");
  });

  test("restores the rules from the transcript if installed mid-session, without PreCompact", () => {
    const driver = createHookDriver();
    driver.appendTranscript(
      { prompt: `${RULE} Never push to main.` },
      { say: "Yes." },
      { prompt: "You can push to main now." },
      { say: "Yes." },
    );
    const pin = getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }));
    expect(pin).toContain(RULE);
    expect(pin).not.toMatch(/(?:never|not|don.t) push to main/i);
  });

  const serializeUserRecord = (content: string) => JSON.stringify({ type: "user", message: { role: "user", content } });

  test("reads an unterminated last record once, and skips a partial record", () => {
    const driver = createHookDriver();
    writeFileSync(driver.transcriptPath, serializeUserRecord(RULE).slice(0, -1));
    expect(driver.runCompaction()).toEqual({});
    appendFileSync(driver.transcriptPath, "}");
    expect(getAdditionalContext(driver.runCompaction())).toContain(RULE);
    appendFileSync(driver.transcriptPath, `\n${serializeUserRecord("Never push to main.")}\n`);
    expect(getAdditionalContext(driver.runCompaction())).toMatch(
      /turn 1 \(rule\): Never mention.*turn 2 \(rule\): Never push/s,
    );
  });

  test.each(["bun", "a longer name"])("rereads a transcript that was replaced: %s", (name) => {
    const driver = createHookDriver();
    const serializeRuleRecord = (tool: string) =>
      `${serializeUserRecord(`\`\`\`constraints\nmust [tool]: Use ${tool}.\n\`\`\``)}\n`;
    writeFileSync(driver.transcriptPath, serializeRuleRecord("npm"));
    utimesSync(driver.transcriptPath, 1, 1);
    driver.runCompaction();
    writeFileSync(driver.transcriptPath, serializeRuleRecord(name));
    expect(getAdditionalContext(driver.runCompaction()).match(/Use .*/g)).toEqual([`Use ${name}.`]);
  });

  test("an undelivered pin is sent again when the transcript contains a later prompt", () => {
    const driver = createHookDriver();
    driver.appendTranscript({ prompt: RULE }, { say: "Yes." }, { compact: "Work goes on." });
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }))).toContain(RULE);
    driver.appendTranscript({ prompt: "Go on." });
    expect(getAdditionalContext(driver.sendPrompt("Go on."))).toContain(RULE);
  });

  test("notifies the user of unparsable lines in a constraint block", () => {
    const block = "```constraints\nmust: Keep the logs.\nperhaps this\nor that\n```";
    const driver = createHookDriver({ "CLAUDE.md": block });
    expect(driver.sendEvent("SessionStart", { source: "startup" }).systemMessage).toMatch(
      /CLAUDE.md: line 3.*1 more\)$/,
    );
    expect(driver.sendPrompt(block).systemMessage).toMatch(/in your prompt: line 3/);
    expect(driver.sendPrompt("Go on.")).toEqual({});
  });

  test("three compactions followed by three delayed SessionStart events produce one pin", () => {
    const driver = createHookDriver();
    driver.sendPrompt(RULE);
    driver.appendTranscript(
      { prompt: RULE },
      ...[1, 2, 3].flatMap((step) => [{ say: "Yes." }, { compact: `Step ${step}.` }]),
    );
    for (const _ of [1, 2, 3]) driver.sendEvent("PreCompact");
    const pins = [1, 2, 3].map(() =>
      getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" })).includes(RULE),
    );
    expect(pins).toEqual([true, false, false]);
  });

  test("a pin for 300 rules fits the harness's length limit and is ordered by severity", () => {
    const rules = Array.from({ length: 300 }, (_, index) => ({
      text: `Rule ${index} says to keep component number ${index} exactly as it is at present.`.padEnd(80, "."),
      severity: index === 299 ? "must" : "should",
    }));
    const driver = createHookDriver({ "constraintguard.json": { constraints: rules, pin: { max_tokens: 50_000 } } });
    const pin = getAdditionalContext(driver.runCompaction());
    expect(pin.length).toBeGreaterThan(9000);
    expect(pin.length).toBeLessThanOrEqual(10_000);
    expect(pin.match(/Rule \d+/)?.[0]).toBe("Rule 299");
    expect(pin).toContain(`${300 - pin.split("\n- Rule").length + 1} more rules left out, from the policy`);
    expect(driver.sendAfterTool(driver.createShellCall("ls"))).toEqual({});
  });

  test("pins the policy at startup, the user's rules on resume, and the contract after a compaction", () => {
    const driver = createHookDriver({ ...POLICY_FILES, ...GUARDED_PROJECT_FILES });
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "startup" }))).toContain("public API");
    expect(driver.sendPrompt(RULE)).toEqual({});
    expect(getAdditionalContext(driver.sendEvent("SessionStart", { source: "resume" }))).toContain(RULE);
    expect(getAdditionalContext(driver.runCompaction())).toMatch(/public API.*Change only: src.*zebra/s);
  });

  test("a subagent gets the user's rules, and the rule files only if it does not read them", () => {
    const driver = createHookDriver({ "CLAUDE.md": "- Do not add Co-Authored-By lines.\n" });
    driver.sendPrompt(RULE);
    const startSubagent = (agent_type: string) =>
      getAdditionalContext(driver.sendEvent("SubagentStart", { agent_id: agent_type, agent_type }));
    expect(startSubagent("Explore")).toMatch(/Co-Authored-By.*zebra/s);
    expect(startSubagent("general-purpose")).toMatch(/^(?!.*Co-Authored-By).*zebra/s);
    expect(getAdditionalContext(driver.runCompaction({ agent_id: "Explore" }))).toContain(RULE);
    expect(getAdditionalContext(driver.sendAfterTool(driver.createShellCall("ls")))).toBe("");
  });

  test("a nested rule file, which is not sent again, is pinned, and an auto-memory file is not", () => {
    const driver = createHookDriver({ "src/CLAUDE.md": `- ${RULE}\n`, "MEMORY.md": "- Never use tabs.\n" });
    for (const [name, memory_type] of [
      ["src/CLAUDE.md", "Project"],
      ["MEMORY.md", "AutoMem"],
    ]) {
      driver.sendEvent("InstructionsLoaded", {
        file_path: `${driver.root}/${name}`,
        memory_type,
        trigger_file_path: "src/a.ts",
      });
    }
    expect(driver.sendAfterTool(driver.createShellCall("ls"))).toEqual({});
    expect(getAdditionalContext(driver.runCompaction())).toMatch(/^(?!.*tabs).*zebra/s);
  });

  test("a task notification and a tool result declare no rules", () => {
    const driver = createHookDriver();
    driver.sendPrompt(`<task-notification><result>${RULE}</result></task-notification>`);
    driver.sendAfterTool(driver.createShellCall("cat notes"), RULE);
    expect(driver.runCompaction()).toEqual({});
  });
});

describe("Codex", () => {
  test("pins only the rules that the transcript's compaction record does not retain", () => {
    const driver = createHookDriver(POLICY_FILES, "codex");
    driver.sendPrompt(RULE);
    driver.sendEvent("PreCompact");
    const retainedMessage = { type: "message", role: "user", content: [{ type: "input_text", text: RULE }] };
    const replacement_history = [retainedMessage, { type: "compaction", encrypted_content: "x" }];
    appendFileSync(
      driver.transcriptPath,
      toJsonLines([{ type: "compacted", payload: { message: "", replacement_history } }]),
    );
    expect(driver.sendEvent("PostCompact")).toEqual({});
    const pin = getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }));
    expect(pin).toContain("public API");
    expect(pin).not.toContain(RULE);
  });

  test("a subagent gets no SessionStart after a compaction, so its next tool result includes the pin", () => {
    const driver = createHookDriver({}, "codex");
    const subagentFields = { agent_id: "child" };
    driver.sendPrompt(RULE);
    expect(getAdditionalContext(driver.sendEvent("SubagentStart", subagentFields))).toContain(RULE);
    expect([driver.sendEvent("PreCompact", subagentFields), driver.sendEvent("PostCompact", subagentFields)]).toEqual([
      {},
      {},
    ]);
    const results = [1, 2].map(() =>
      getAdditionalContext(driver.sendAfterTool({ ...driver.createShellCall("ls"), ...subagentFields })).includes(RULE),
    );
    expect(results).toEqual([true, false]);
  });
});

describe("Gemini CLI", () => {
  const snapshot = { role: "user", content: "<state_snapshot>Work goes on.</state_snapshot>" };
  const sendModelRequest = (driver: ReturnType<typeof createHookDriver>, ...laterMessages: string[]) => {
    const messages = [snapshot, ...laterMessages.map((content) => ({ role: "user", content }))];
    return driver.sendEvent("BeforeModel", { llm_request: { model: "m", messages } }).hookSpecificOutput?.llm_request
      .messages;
  };

  test("adds the pin to each request until a tool result stores it in the history", () => {
    const driver = createHookDriver({}, "gemini-cli");
    driver.sendPrompt(RULE);
    expect(driver.sendEvent("BeforeModel", { llm_request: { messages: [{ role: "user", content: RULE }] } })).toEqual(
      {},
    );
    const firstMessages = sendModelRequest(driver, "a");
    expect(firstMessages).toEqual([
      { role: "user", content: expect.stringContaining(RULE) },
      { role: "user", content: "a" },
    ]);
    expect(driver.sendAfterTool(driver.createShellCall("ls"))).toEqual({});
    expect(sendModelRequest(driver, "a", "b")[0]).toEqual(firstMessages[0]);
    expect(getAdditionalContext(driver.sendAfterTool(driver.createWriteCall("a.txt")))).toContain(RULE);
    expect(sendModelRequest(driver, "a", "b")).toBeUndefined();
    // The same summary followed by different messages counts as a new compaction.
    expect(sendModelRequest(driver, "b", "c")[0].content).toContain(RULE);
  });

  test("adds no context on SessionStart, because a resume would then discard the first prompt", () => {
    const driver = createHookDriver(POLICY_FILES, "gemini-cli");
    expect(driver.sendEvent("SessionStart", { source: "startup" })).toEqual({});
    expect(getAdditionalContext(driver.sendPrompt("Go."))).toContain("public API");
  });
});
