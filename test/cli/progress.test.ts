import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { afterEach, expect, test, vi } from "vitest";
import { printWarning } from "../../src/cli/output.ts";
import { endProgress, startProgress } from "../../src/cli/progress.ts";
import { reportReadProgress } from "../../src/transcripts/read-progress.ts";
import { openTranscript } from "../../src/transcripts/transcript.ts";
import { createTemporaryDirectory } from "../support/cli.ts";
import { createTranscript } from "../support/transcripts.ts";

const ERASE_LINE = "\x1b[1G\x1b[2K";

/** Starts the progress bar for two transcripts of equal size, with a stub stderr and a stub clock. */
function startStubbedProgress(isTTY: boolean) {
  const transcript = createTranscript("claude-code", [{ prompt: "Hello" }]);
  const directory = createTemporaryDirectory({ "a.jsonl": transcript, "b.jsonl": transcript });
  const files = ["a.jsonl", "b.jsonl"].map((name) => join(directory, name));
  const chunks: string[] = [];
  const stderr = { isTTY, columns: 80, write: (chunk: string) => chunks.push(chunk) };
  vi.spyOn(process, "stderr", "get").mockReturnValue(stderr as never);
  vi.stubEnv("TERM", "xterm");
  const clock = vi.spyOn(performance, "now").mockReturnValue(0);
  startProgress("Auditing", files);
  return { files, clock, takeOutput: () => chunks.splice(0).join("") };
}

afterEach(() => {
  endProgress();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test("a terminal shows the share of bytes read, and the bar is erased before a warning and at the end", async () => {
  const { files, clock, takeOutput } = startStubbedProgress(true);
  reportReadProgress(files[0], 1);
  expect(takeOutput()).toBe("");
  clock.mockReturnValue(2000);
  await (await openTranscript(files[0])).read(() => {});
  expect(stripVTControlCharacters(takeOutput())).toBe("Auditing 2 files ████████████░░░░░░░░░░░░ 50%, 2 s left");
  printWarning("text");
  expect(takeOutput()).toBe(`${ERASE_LINE}warning: text\n`);
  clock.mockReturnValue(3000);
  reportReadProgress(files[1], Number.MAX_SAFE_INTEGER);
  expect(takeOutput()).toContain("█ 100%");
  endProgress();
  expect(takeOutput()).toBe(ERASE_LINE);
});

test("a pipe gets no progress bar", () => {
  const { files, clock, takeOutput } = startStubbedProgress(false);
  clock.mockReturnValue(2000);
  reportReadProgress(files[0], 100);
  endProgress();
  expect(takeOutput()).toBe("");
});
