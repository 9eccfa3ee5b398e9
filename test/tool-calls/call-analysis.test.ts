import { expect, test } from "vitest";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { getCallAnalysis } from "../../src/tool-calls/call-analysis.ts";

const CALLS = [
  { name: "Read", input: { file_path: "a.ts" } },
  { name: "Read", input: { file_path: "a.ts", offset: 10, limit: 5 } },
  { name: "Read", input: { file_path: "a.ts", offset: "10", limit: "5" } },
  { name: "Read", input: { file_path: "a.ts" }, cwd: "/project/src" },
  { name: "Write", input: { file_path: "a.ts", content: "a" } },
  { name: "Write", input: { files: { "a.ts": "a" } } },
  { name: "Write", input: { files: { "b.ts": "a" } } },
  { name: "Bash", input: { command: "cat a.ts" } },
  { name: "Bash", input: { command: "cat a.ts", run_in_background: true } },
  { name: "Bash", input: { command: ["cat", "a.ts"] } },
  { name: "Bash", input: { command: ["cat a.ts"] } },
  { name: "Bash", input: "rm a.ts" },
  { name: "Bash", input: ["rm", "b.ts"] },
  { name: "get_order", input: { id: 1 } },
  { name: "get_status", input: { id: 1 } },
].map((call) => ({ id: "1", ...call }));

test("calls that share a workspace have the analyses that they have alone", () => {
  const workspace = createOfflineWorkspace("/project");
  for (const call of [...CALLS, ...CALLS])
    expect(getCallAnalysis(call, workspace)).toEqual(getCallAnalysis(call, createOfflineWorkspace("/project")));
});

test("edits of one file with different text are analyzed once", () => {
  const workspace = createOfflineWorkspace("/project");
  const analyzeEdit = (new_string) =>
    getCallAnalysis({ id: "1", name: "Edit", input: { file_path: "a.ts", old_string: "a", new_string } }, workspace);
  expect(analyzeEdit("b")).toBe(analyzeEdit("c"));
});
