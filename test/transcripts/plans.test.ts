import { join } from "node:path";
import { expect, test } from "vitest";
import { replayTranscript } from "../../src/audit/replay.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createRecords, createTranscript, type Harness, type Step, toJsonLines } from "../support/transcripts.ts";

const PLAN = "Change `src/tax.ts`.";
const EDITS: Step[] = [{ write: "src/tax.ts" }, { write: "src/rate.ts" }];
const EXPECTED_SCOPE = { source: "plan", out_of_scope: ["src/rate.ts"] };

async function replayScope(transcript: string, options = {}) {
  const file = join(createTemporaryDirectory({ "session.jsonl": transcript }), "session.jsonl");
  return (await replayTranscript(file, options)).report.scope;
}

/** Returns a transcript whose first call is to the tool `name`, with `result`. */
function createPlanToolTranscript(name: string, result: object) {
  const records = createRecords("claude-code", [{ prompt: "Fix it." }, { shell: "true" }, ...EDITS]);
  const blocks = records.flatMap(({ message }) => message?.content ?? []);
  Object.assign(
    blocks.find(({ type }) => type === "tool_use"),
    { name, input: { plan: PLAN } },
  );
  Object.assign(
    blocks.find(({ type }) => type === "tool_result"),
    result,
  );
  return toJsonLines(records);
}

test.each<[Harness, Step[]]>([
  ["claude-code", [{ prompt: `Implement the following plan:\n\n${PLAN}` }]],
  ["codex", [{ prompt: `PLEASE IMPLEMENT THIS PLAN:\n${PLAN}` }]],
  [
    "codex",
    [{ prompt: "Plan it." }, { say: `<proposed_plan>${PLAN}</proposed_plan>` }, { prompt: "Implement the plan." }],
  ],
])("%s: the order in %j is the scope until the next request", async (harness, steps) => {
  const laterSteps = [{ say: "Done." }, { prompt: "Now the mail." }, { write: "src/mail.ts" }];
  expect(await replayScope(createTranscript(harness, [...steps, ...EDITS, ...laterSteps]))).toMatchObject(
    EXPECTED_SCOPE,
  );
});

test("a slash command is a request, but a background task's notification is not", async () => {
  const transcript = createTranscript("claude-code", [
    { prompt: `Implement the following plan:\n\n${PLAN}` },
    EDITS[0],
    { prompt: "<task-notification>done</task-notification>" },
    EDITS[1],
    { prompt: "<command-message>release</command-message>\n<command-name>/release</command-name>" },
    { write: "CHANGELOG.md" },
  ]);
  expect(await replayScope(transcript)).toMatchObject(EXPECTED_SCOPE);
});

test("Claude Code's plan tool sets the scope only if it is accepted, and as the operator edited it", async () => {
  const content = "User has approved your plan.";
  const rejection = { content: "The user doesn't want to proceed with this tool use.", is_error: true };
  const editedPlan = { content: `${content}\n\n## Approved Plan (edited by user):\nChange src/rate.ts.` };
  expect(await replayScope(createPlanToolTranscript("ExitPlanMode", { content }))).toMatchObject(EXPECTED_SCOPE);
  expect((await replayScope(createPlanToolTranscript("ExitPlanMode", editedPlan)))?.out_of_scope).toEqual([
    "src/tax.ts",
  ]);
  expect(await replayScope(createPlanToolTranscript("ExitPlanMode", rejection))).toBeNull();
  expect(await replayScope(createPlanToolTranscript("WebFetch", editedPlan))).toBeNull();
});

test("Gemini CLI's plan tool approves the plan file that the model wrote", async () => {
  const approval =
    "Plan approved. Switching to Default mode.\n\nThe approved implementation plan is stored at: /p/plans/tax.md";
  const steps = [{ prompt: "Fix it." }, { write: "plans/tax.md", content: PLAN }, { shell: "true", result: approval }];
  const transcript = createTranscript("gemini-cli", [...steps, ...EDITS]).replaceAll(
    "run_shell_command",
    "exit_plan_mode",
  );
  expect(await replayScope(transcript)).toMatchObject(EXPECTED_SCOPE);
});

test("a contract does not apply to a transcript that starts with /clear", async () => {
  const contract = { allowedPaths: ["src/tax.ts"], generatedAt: 1 };
  const project = createTemporaryDirectory({ ".constraintguard/contract.json": contract });
  const clearStep = { prompt: "<command-name>/clear</command-name>" };
  const steps = [{ prompt: "Fix it." }, ...EDITS];
  expect(await replayScope(createTranscript("claude-code", steps), { project })).toMatchObject({ drift_score: 5 });
  expect(await replayScope(createTranscript("claude-code", [clearStep, ...steps]), { project })).toMatchObject({
    drift_score: 0,
  });
});
