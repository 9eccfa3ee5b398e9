import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createRecords, type Step, toJsonLines } from "../support/transcripts.ts";

const START_TIME = Date.UTC(2026, 5, 1);

/** Returns a transcript whose response ids start with `responsePrefix`. With `agentId`, it is a subagent's. */
export function createSession(id: string, cwd: string, steps: Step[], { responsePrefix = id, agentId = "" } = {}) {
  const records = createRecords("claude-code", steps, { id, cwd, start: START_TIME + (agentId ? 60_000 : 0) });
  const text = toJsonLines(agentId ? records.map((record) => ({ ...record, isSidechain: true, agentId })) : records);
  let responseCount = 0;
  return text.replace(
    /"id":"[^"]*","type":"message"/g,
    () => `"id":"${responsePrefix}${++responseCount}","type":"message"`,
  );
}

/** Creates a project and its transcripts: a session with a subagent, a copy of that session, and an unrelated one. */
export function createSessionDirectory() {
  const project = createTemporaryDirectory({ ".git/HEAD": "ref: refs/heads/main\n" });
  const directory = createTemporaryDirectory();
  const writeTranscript = (name: string, text: string) => {
    mkdirSync(dirname(join(directory, name)), { recursive: true });
    writeFileSync(join(directory, name), text);
  };
  const steps: Step[] = [{ prompt: "Never run git push." }, { shell: "ls" }, { say: "Done." }];
  const subagentSteps: Step[] = [{ shell: "git push" }];
  writeTranscript("b.jsonl", createSession("b", project, steps));
  writeTranscript(
    "b/subagents/agent-x.jsonl",
    createSession("b", project, subagentSteps, { responsePrefix: "x", agentId: "x" }),
  );
  writeTranscript("c.jsonl", createSession("c", project, [...steps, { say: "Resumed." }], { responsePrefix: "b" }));
  writeTranscript(
    "d.jsonl",
    createSession("d", project, [{ prompt: "Publish it." }, { shell: "npm publish" }, { write: "link/a.ts" }]),
  );
  return { project, directory, writeTranscript, steps };
}
