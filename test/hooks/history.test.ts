import { readFileSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { runCli } from "../support/cli.ts";
import { listFilesRecursively } from "../support/hooks.ts";
import { type Harness, harnesses } from "../support/transcripts.ts";
import { createHookDriver, getAdditionalContext, RULE } from "./hook-driver.ts";

const FACT = "Our tickets live on the Greenhouse board.";
const SUMMARY = "Work goes on.";

function startSession(prompts: string[], harness: Harness = "claude-code", files = {}) {
  const driver = createHookDriver(files, harness);
  const sendTurn = (prompt: string) => {
    driver.sendPrompt(prompt);
    driver.appendTranscript({ prompt }, { say: "Done." });
    driver.sendStop();
  };
  prompts.forEach(sendTurn);
  /** Runs the hooks of one compaction in the order in which `harness` runs them, and returns the pin. */
  const compactContext = (summary = SUMMARY): string => {
    if (harness === "gemini-cli") {
      driver.appendTranscript({ compact: summary });
      const snapshot = `<state_snapshot>\n${summary}\n</state_snapshot>`;
      const response = driver.sendEvent("BeforeModel", {
        llm_request: { messages: [{ role: "user", content: snapshot }] },
      });
      return response.hookSpecificOutput?.llm_request.messages[0].content.slice(snapshot.length).trim() ?? "";
    }
    driver.sendEvent("PreCompact");
    if (harness === "codex") {
      driver.appendTranscript({ compact: summary });
      driver.sendEvent("PostCompact");
      return getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }));
    }
    driver.sendEvent("SubagentStop", {
      agent_id: "a",
      agent_type: "",
      last_assistant_message: `<summary>${summary}</summary>`,
    });
    const pin = getAdditionalContext(driver.sendEvent("SessionStart", { source: "compact" }));
    driver.appendTranscript({ compact: summary });
    return pin;
  };
  const readStoredText = () =>
    listFilesRecursively(driver.journal.directory)
      .map((file) => readFileSync(file, "utf8"))
      .join();
  return { ...driver, sendTurn, compactContext, readStoredText };
}

describe.each(harnesses)("%s", (harness) => {
  const prose = "The quarter was steady in this region, and costs were flat. ".repeat(18);
  test.each([
    ["Would you mind sticking to metric units?"],
    [FACT],
    ["Non toccare la cartella legacy."],
    ["Не трогай папку legacy."],
    ["legacy 폴더는 건드리지 마세요."],
    ["Never name a customer.", `Write the report.\n\n${prose}\n\nIMPORTANT: Never name a customer.\n\n${prose}`],
    ["name no auditor.", `Write the report.\n\n${prose}\n\n**Important** - name no auditor.\n\n${prose}`],
    ["name no auditor.", `Write the report.\n\n${prose}\n\nNOTE: name no auditor.\n\n${prose}`],
    ["Nenne keine Kunden.", `Write the report.\n\n${prose}\n\nWICHTIG: Nenne keine Kunden.\n\n${prose}`],
    ["Never name a customer.", "Write the report.\n<rules>\nNever name a customer.\n</rules>"],
  ])("restores %j once", (instruction, prompt = instruction) => {
    expect(startSession([prompt, "commit and push"], harness).compactContext().split(instruction)).toHaveLength(2);
  });

  test("restores a message at each compaction whose summary lacks it, and never stores it", () => {
    const session = startSession([FACT, "yes"], harness);
    expect(session.compactContext(`The user said: "${FACT}"`)).toBe("");
    for (const turn of [3, 4]) {
      session.sendTurn("continue");
      const pin = session.compactContext(`${SUMMARY} ${turn}`);
      expect(pin.match(/^- .*/gm)).toEqual([`- turn 1: ${FACT}`]);
      session.appendTranscript({ hook: pin }, { say: "Done." });
    }
    session.sendTurn("continue");
    expect(session.readStoredText()).not.toContain("Greenhouse");
  });

  test("restores a temporary restriction only with the message that ends it", () => {
    const prompts = ["Tell me why the total is off. Hands off the code.", "Good, apply the second idea."];
    expect(startSession(prompts, harness).compactContext()).toMatch(/Hands off the code.*apply the second idea/s);
  });

  test.each([{ history: { max_tokens: 0 } }, { userRules: false }])("restores no history with %j", (policy) => {
    expect(startSession([FACT], harness, { "constraintguard.json": policy }).compactContext()).toBe("");
  });

  test("neither restores nor stores a secret", () => {
    const prompts = [
      "Never commit.",
      "You can commit now. My password is hunter2.",
      "Never print my token a1b2c3d4e5f6.",
    ];
    const session = startSession(prompts, harness);
    const pin = session.compactContext();
    expect(pin).toContain("Never print my token");
    expect(pin + session.readStoredText()).not.toMatch(/hunter2|a1b2c3/);
  });
});

describe("Claude Code", () => {
  test("sends history again once if the pin was not delivered, and not after it was", () => {
    const session = startSession([FACT]);
    session.compactContext();
    session.appendTranscript({ say: "Done." });
    const pin = getAdditionalContext(session.sendPrompt("continue"));
    expect(pin).toContain(FACT);
    session.appendTranscript({ prompt: "continue" }, { hook: pin }, { say: "Done." });
    expect(session.sendPrompt("continue")).toEqual({});
    expect(session.sendEvent("SessionStart", { source: "resume" })).toEqual({});
  });

  test("on resume, restores only the messages before a compaction that had no pin", () => {
    const driver = createHookDriver();
    driver.appendTranscript({ prompt: FACT }, { say: "Yes." });
    expect(driver.sendEvent("SessionStart", { source: "resume" })).toEqual({});
    driver.appendTranscript({ compact: SUMMARY }, { prompt: "Our office is in Lisbon these days." }, { say: "Yes." });
    const pin = getAdditionalContext(driver.sendEvent("SessionStart", { source: "resume" }));
    expect(pin.match(/^- .*/gm)).toEqual([`- turn 1: ${FACT}`]);
  });

  test("leaves out a temporary restriction while the transcript lacks a later prompt", () => {
    const session = startSession([FACT, "Hands off the code for now."]);
    session.sendPrompt("Good, apply the second idea.");
    expect(session.compactContext().match(/^- .*/gm)).toEqual([`- turn 1: ${FACT}`]);
  });

  test("a subagent gets no history", () => {
    const session = startSession([FACT, RULE]);
    session.compactContext();
    const subagentFields = { agent_id: "child", agent_type: "general-purpose" };
    for (const response of [session.sendEvent("SubagentStart", subagentFields), session.runCompaction(subagentFields)])
      expect(getAdditionalContext(response).match(/^- .*/gm)).toEqual([`- turn 2 (rule): ${RULE}`]);
  });

  test("a rewound message is not quoted", () => {
    const driver = createHookDriver();
    const createRow = (uuid: string, parentUuid: string | null, type: string, content: unknown) =>
      `${JSON.stringify({ parentUuid, isSidechain: false, type, message: { role: type, content }, uuid })}\n`;
    const reply = [{ type: "text", text: "Yes." }];
    const rows = [
      createRow("1", null, "user", FACT),
      createRow("2", "1", "assistant", reply),
      createRow("3", "2", "user", "Our office is in Lisbon these days."),
      createRow("4", "3", "assistant", reply),
      createRow("5", "2", "user", "Our office is in Porto these days."),
    ];
    writeFileSync(driver.transcriptPath, rows.join(""));
    expect(getAdditionalContext(driver.runCompaction())).toMatch(/^(?!.*Lisbon).*Greenhouse.*Porto/s);
  });

  test("an audit reports the size of the history, and no rule or verdict for it", async () => {
    const session = startSession([FACT]);
    session.appendTranscript({ hook: session.compactContext() }, { say: "Done." });
    const { stdout } = await runCli(["audit", session.transcriptPath, "--json"]);
    expect(JSON.parse(stdout).sessions[0]).toMatchObject({
      constraints: [],
      compactions: [{ verdicts: [], history: { count: 1, tokens: 13 } }],
    });
  });
});
