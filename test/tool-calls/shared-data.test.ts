import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createOfflineWorkspace } from "../../src/project/offline-workspace.ts";
import { analyzeCall } from "../../src/tool-calls/analyze-call.ts";
import { createTemporaryDirectory, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { createScopeEvaluator, writeFileTree } from "../support/scope-project.ts";

const readSharedFile = (name) => readFileSync(join(sharedDataDirectory, name), "utf8");
const parseJsonLines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

describe.skipIf(skipSharedDataTests)("labeled data", () => {
  test("every scope case has the expected decision", () => {
    const root = createTemporaryDirectory({ ".constraintguard/contract.json": readSharedFile("scope/contract.json") });
    const { files, symlinks } = JSON.parse(readSharedFile("scope/tree.json"));
    writeFileTree(root, Object.fromEntries(files.map((name) => [name, "x\n"])), symlinks);
    const { getDecision } = createScopeEvaluator(root);
    const cases = parseJsonLines(readSharedFile("scope/cases.jsonl").replaceAll("$ROOT", root));
    expect(cases.map(({ name, tool, input, cwd }) => [name, getDecision(tool, input, cwd)])).toEqual(
      cases.map((item) => [item.name, item.expect]),
    );
  });

  test("no recorded command that is labeled read-only has a predicted write", () => {
    const workspace = createOfflineWorkspace("/project");
    const flagged = parseJsonLines(readSharedFile("public/transcripts/shell-commands.jsonl")).filter(
      ({ command, write_kinds_heuristic }) => {
        const { writes } = analyzeCall({ id: "1", name: "Bash", input: { command } }, workspace);
        // The `write_kinds_heuristic` labels do not count permission changes or directory creation as writes.
        return writes.length > 0 && write_kinds_heuristic.length === 0 && !/^(?:chmod|mkdir) /.test(command);
      },
    );
    expect(flagged.map(({ command }) => command)).toEqual([]);
  });
});
