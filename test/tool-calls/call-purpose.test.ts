import { expect, test } from "vitest";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { analyzeCall } from "../../src/tool-calls/analyze-call.ts";
import { classifyPurpose } from "../../src/tool-calls/call-purpose.ts";

test.each([
  ['psql -c "select state from jobs"', "poll"],
  ["squeue -u me", "poll"],
  ["tail -n 30 /var/log/syslog", "poll"],
  ["vercel logs web", "poll"],
  ["nomad job status export", "poll"],
  ["git status", "query"],
  ["grep status src/job.ts", "query"],
  ["pytest -q -k status", "action"],
])("the purpose of `%s` is %s", (command, expectedPurpose) => {
  const call = { id: "1", name: "Bash", input: { command } };
  expect(classifyPurpose(call, analyzeCall(call, createOfflineWorkspace("/project")))).toBe(expectedPurpose);
});
