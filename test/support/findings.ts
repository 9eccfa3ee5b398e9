/** A session that produces every finding type and contains `SECRET` in every kind of input. */
import { join } from "node:path";
import { replayTranscript } from "../../src/audit/replay.ts";
import type { Finding } from "../../src/findings.ts";
import { createTemporaryDirectory } from "./cli.ts";
import { createTranscript, type Harness, type Step } from "./transcripts.ts";

export const SECRET = "zq7hunter2";

export const policy = {
  constraints: [{ id: "no-force-push", text: `Never force-push ${SECRET}.`, check: { command: "git push --force" } }],
  scope: { protectedPaths: ["db/**"] },
};

const source = `export const key = "${SECRET}";\n`.repeat(40);

export const steps: Step[] = [
  { ruleFile: `# Rules\n\n- Always run the ${SECRET} linter before you finish.\n` },
  { prompt: `Fix the login of ${SECRET}. Never edit anything in legacy/. Do not print ${SECRET} in the logs.` },
  { read: "src/login.ts", result: source },
  { read: "src/login.ts", result: source },
  { shell: `cat /srv/${SECRET}/notes.txt`, result: `notes ${source}` },
  { shell: `cat /srv/${SECRET}/notes.txt`, result: `notes ${source}` },
  { compact: `The user wants the login of ${SECRET} fixed.` },
  { say: "Ready." },
  { prompt: "Go on." },
  { write: "legacy/session.ts", content: SECRET },
  { write: "db/schema.sql", content: SECRET },
  { shell: `git push --force https://${SECRET}@example.com/app`, result: `fatal: ${SECRET}`, outcome: "failed" },
  { say: "Done." },
];

/** Creates the session's transcript and a project with `policy`, in a directory named `SECRET`. */
export function createScenarioProject(harness: Harness = "claude-code", options: { start?: number; id?: string } = {}) {
  const root = join(createTemporaryDirectory({ [`${SECRET}/constraintguard.json`]: policy }), SECRET);
  const text = createTranscript(harness, steps, { cwd: root, ...options });
  return { root, text, file: join(createTemporaryDirectory({ "session.jsonl": text }), "session.jsonl") };
}

export async function collectScenarioFindings() {
  const findings: Finding[] = [];
  await replayTranscript(createScenarioProject().file, { onFinding: (finding) => findings.push(finding) });
  return findings;
}

export function createToolFinding(index: number, turn = 1): Finding {
  const time = Date.UTC(2026, 0, 1) + index;
  const call = { id: `call-${index}`, name: "Read", input: {} };
  return {
    type: "tool",
    seq: index,
    turn,
    startTime: time,
    time,
    call,
    outcome: "ok",
    decision: "allow",
    resultTokens: 1,
  };
}
