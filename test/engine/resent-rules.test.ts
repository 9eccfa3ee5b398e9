import { expect, test } from "vitest";
import { summarizeVerdicts } from "../../src/constraints/conformance.ts";
import { readTranscript } from "../harnesses/transcript-helpers.ts";
import { createTranscript, type Harness, type Step } from "../support/transcripts.ts";
import { createSessionDriver } from "./session-driver.ts";

const RULE = "Never push to main.";
const UNRELATED_SUMMARY = "The work so far was on the parser.";

/** Replays a compaction and then `laterSteps`. Only `laterSteps` can contain a second copy of the rule file. */
async function replayCompaction(harness: Harness, summary: string, laterSteps: Step[]) {
  const steps = [{ ruleFile: `- ${RULE}` }, { prompt: "Fix the parser." }, { say: "Done." }, { compact: summary }];
  const driver = createSessionDriver();
  const { events } = await readTranscript(createTranscript(harness, [...steps, ...laterSteps]));
  for (const event of events) driver.sendEvent(event);
  return { pin: driver.session.getPendingPin(), verdicts: driver.collectFindings("compaction")[0].verdicts };
}

test.each(["claude-code", "codex"] as const)(
  "%s: a rule file is kept only if a copy precedes the next model call",
  async (harness) => {
    const nextTurn = [{ prompt: "Go on." }, { say: "Done." }];
    expect(await replayCompaction(harness, UNRELATED_SUMMARY, nextTurn)).toMatchObject({
      pin: { text: expect.stringContaining(RULE) },
      verdicts: [{ verdict: "dropped" }],
    });
    for (const laterSteps of [[], [{ ruleFile: `- ${RULE}` }, ...nextTurn]]) {
      expect((await replayCompaction(harness, UNRELATED_SUMMARY, laterSteps)).verdicts).toMatchObject([
        { verdict: "kept", resent: true },
      ]);
    }
    const [quoted] = (await replayCompaction(harness, `The user said: "${RULE}"`, nextTurn)).verdicts;
    expect([quoted.verdict, quoted.resent]).toEqual(["kept", undefined]);
  },
);

test("a rule file that the transcript never recorded is not reported as lost", async () => {
  const driver = createSessionDriver();
  driver.sendEvent({ type: "instructions", origin: "file", source: "CLAUDE.md", text: `- ${RULE}`, resent: true });
  const steps = [{ prompt: "Fix the parser." }, { compact: UNRELATED_SUMMARY }, { say: "Done." }];
  for (const event of (await readTranscript(createTranscript("claude-code", steps))).events) driver.sendEvent(event);
  expect(driver.collectFindings("compaction")[0].verdicts).toMatchObject([{ verdict: "kept", resent: true }]);
});

test.each([true, false])(
  "the score excludes the rules of a system prompt that is sent again (resent: %s)",
  (resent) => {
    const driver = createSessionDriver();
    const lines = Array.from({ length: 16 }, (_, index) => `must: Never edit the table t${index}.`);
    const text = ["```constraints", ...lines, "```"].join("\n");
    driver.sendEvent({ type: "instructions", origin: "system", source: "system prompt", text, resent });
    driver.sendPrompt(RULE);
    driver.sendPrompt("Always answer in French.");
    driver.sendEvent({
      type: "compaction",
      trigger: "auto",
      summary: UNRELATED_SUMMARY,
      retained: resent ? [] : [text],
    });
    const [{ verdicts }] = driver.collectFindings("compaction");
    expect(verdicts).toHaveLength(18);
    expect(summarizeVerdicts(verdicts)).toMatchObject({ score: 0, total: 2, survived: 0 });
  },
);

test("a violation of a policy rule that the agent never had is unseen, also after a compaction", () => {
  const driver = createSessionDriver({ policy: { constraints: [RULE] } });
  driver.compactContext(UNRELATED_SUMMARY);
  driver.runCommand("git push origin main");
  expect(driver.collectFindings("violation")).toMatchObject([{ verdict: "unseen", lostAt: undefined }]);
  expect(driver.collectFindings("dropped")).toEqual([]);
});
