import { expect, test } from "vitest";
import { createSessionDriver } from "../engine/session-driver.ts";

const LINES = Array.from({ length: 200 }, (_, index) => `export const value${index + 1} = compute(${index * 7});`);
const selectLines = (first: number, last: number, lines = LINES) => lines.slice(first - 1, last);
const numberLines = (first: number, lines: string[], separator = "→") =>
  lines.map((line, index) => `${String(first + index).padStart(6)}${separator}${line}`).join("\n");

function createReader() {
  const driver = createSessionDriver();
  return {
    ...driver,
    readRange: (first: number, last: number, lines = LINES, path = "a.ts") =>
      driver.callTool(
        "Read",
        { file_path: path, offset: first, limit: last - first + 1 },
        `${numberLines(first, selectLines(first, last, lines))}\n\n<system-reminder>\nA notice.\n</system-reminder>`,
      ),
    printRange: (first: number, last: number, lines = LINES) =>
      driver.runCommand(`sed -n '${first},${last}p' a.ts`, `${selectLines(first, last, lines).join("\n")}\n`),
    editFile: (outcome?: "failed") => driver.callTool("Edit", { file_path: "a.ts" }, "done", outcome),
    getLineCounts: () => driver.collectFindings("waste").map(({ lines }) => lines),
  };
}

test("only the repeated lines count, and they are proven waste", () => {
  const reader = createReader();
  reader.readRange(1, 100);
  reader.readRange(51, 150);
  const tokens = Math.ceil((numberLines(51, selectLines(51, 100)).length + 1) / 4);
  expect(reader.collectFindings("waste")).toMatchObject([
    { kind: "overlap", proven: true, path: "a.ts", lines: 50, tokens },
  ]);
  expect(reader.session.createReport().budget).toMatchObject({
    unused_tokens: tokens,
    unused: [{ path: "a.ts", tokens }],
    waste: { overlap: { count: 1, tokens } },
  });
});

test.each([
  ["cat a.ts", LINES.join("\n"), 60],
  ["head -n 40 a.ts", selectLines(1, 40).join("\n"), 20],
  ["tail -n 150 a.ts", selectLines(51, 200).join("\n"), 30],
  ["cd . && sed -n 70,90p a.ts", selectLines(70, 90).join("\n"), 11],
  ["nl -ba a.ts | sed -n '30,49p'", numberLines(30, selectLines(30, 49), "\t"), 20],
  ["git status; sed -n 30,49p a.ts; ls", ["On branch main", ...selectLines(30, 49), "b.ts"].join("\n"), 20],
])("%s overlaps an earlier read of lines 21 to 80", (command, output, expectedCount) => {
  const reader = createReader();
  reader.readRange(21, 80);
  reader.runCommand(command, output);
  expect(reader.getLineCounts()).toEqual([expectedCount]);
});

test.each([
  ["a label in tags", (text) => `<untrusted_context>\nOutput: ${text}\n</untrusted_context>`],
  [
    "a truncation notice",
    (text) => `\nIMPORTANT: truncated.\nStatus: partial\n\n--- FILE CONTENT (truncated) ---\n${text}`,
  ],
  ["a JSON object", (text) => JSON.stringify({ exit_code: 0, output: text })],
  ["CRLF line breaks", (text) => text.replaceAll("\n", "\r\n")],
])("lines are compared in a result with %s", (_, wrapText) => {
  const reader = createReader();
  reader.callTool("read_file", { path: "a.ts" }, wrapText(selectLines(1, 60).join("\n")));
  reader.callTool("read_file", { path: "a.ts" }, wrapText(selectLines(41, 90).join("\n")));
  expect(reader.getLineCounts()).toEqual([20]);
});

test("a line that several earlier reads contain counts once", () => {
  const reader = createReader();
  reader.printRange(1, 50);
  reader.printRange(31, 80);
  reader.printRange(1, 200);
  expect(reader.getLineCounts()).toEqual([20, 80]);
});

test("consecutive pages, equal lines elsewhere in the file and equal lines in another file do not overlap", () => {
  const reader = createReader();
  const periodicLines = LINES.map((_, index) => LINES[index % 50]);
  reader.printRange(1, 50, periodicLines);
  reader.printRange(51, 100, periodicLines);
  reader.readRange(99, 150, periodicLines);
  reader.readRange(1, 50, periodicLines, "b.ts");
  expect(reader.getLineCounts()).toEqual([]);
});

test.each([0, 49, 99])("a read that shows a change in line index %i is a check", (index) => {
  const reader = createReader();
  reader.printRange(1, 100);
  reader.printRange(1, 100, LINES.with(index, "changed"));
  expect(reader.getLineCounts()).toEqual([]);
});

test("after an edit, reading the edit back is a check, and reading only moved lines is an overlap", () => {
  const reader = createReader();
  const editedLines = LINES.toSpliced(10, 0, "inserted");
  reader.readRange(1, 200);
  reader.editFile();
  reader.readRange(1, 40, editedLines);
  reader.readRange(101, 130, editedLines);
  expect(reader.getLineCounts()).toEqual([30]);
});

test("a whole file that is read again after an edit counts only the lines that are far from the edit", () => {
  const reader = createReader();
  reader.readRange(1, 200);
  reader.editFile();
  reader.readRange(1, 200, LINES.with(9, "changed"));
  expect(reader.getLineCounts()).toEqual([140]);
});

test.each(["npm run format", "git stash"])("a read of an edited file after %s is a check", (command) => {
  const reader = createReader();
  reader.readRange(1, 200);
  reader.editFile();
  reader.runCommand(command);
  reader.readRange(101, 130);
  expect(reader.getLineCounts()).toEqual([]);
});

test.each([
  ["a compaction", (reader) => reader.compactContext("Nothing.")],
  ["an eviction", (reader, id) => reader.sendEvent({ type: "eviction", callIds: [id] })],
  ["a rewind", (reader) => reader.sendEvent({ type: "rewind", promptCount: 0 })],
  ["a change of branch", (reader) => reader.runCommand("git fetch && git switch main")],
  ["a failed edit", (reader) => reader.editFile("failed")],
  ["a command that rewrites the file", (reader) => reader.runCommand("sed -i s/a/b/ a.ts")],
  ["an edit by a subagent", (reader) => reader.callTool("Edit", { file_path: "a.ts" }, "done", "ok", "child")],
])("lines that are read again after %s are not waste", (_, intervene) => {
  const reader = createReader();
  intervene(reader, reader.readRange(1, 100).id);
  reader.readRange(20, 60);
  expect(reader.getLineCounts()).toEqual([]);
});

test("the first use of the read tool on a file that a command printed is waste only if no edit follows", () => {
  for (const isEdited of [true, false]) {
    const reader = createReader();
    reader.printRange(1, 100);
    reader.readRange(1, 60);
    if (isEdited) reader.editFile();
    expect(reader.getLineCounts()).toEqual(isEdited ? [] : [60]);
    expect(reader.session.createReport().budget.unused).toHaveLength(isEdited ? 0 : 1);
  }
});
