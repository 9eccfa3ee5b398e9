import { globSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createTemporaryDirectory, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { registerHomeCleanup } from "../support/hooks.ts";
import { REPLAY_MODES, replayTranscript } from "./transcript-replay.ts";

test.skipIf(skipSharedDataTests).for(REPLAY_MODES)(
  "with %s, the installed hooks deny no call of the public transcripts and never ask twice about a file",
  { tags: ["integration"], timeout: 600_000 },
  async (mode) => {
    const home = createTemporaryDirectory();
    registerHomeCleanup(home);
    let [totalCallCount, promptCount] = [0, 0];
    for (const file of globSync(join(sharedDataDirectory, "public/transcripts/*/**/*.jsonl"))) {
      const { callCount, stoppedCalls, notices } = await replayTranscript(file, mode, createTemporaryDirectory(), home);
      const askedPaths = stoppedCalls.flatMap(({ reason }) => reason.match(/\S+(?= is outside the scope)/g) ?? []);
      const isBoundaryPrompt = ({ decision, reason }) => decision === "ask" && reason.includes("is outside the scope");
      expect(stoppedCalls.filter((call) => !isBoundaryPrompt(call))).toEqual([]);
      expect(askedPaths).toEqual([...new Set(askedPaths)]);
      expect(notices).toEqual([]);
      totalCallCount += callCount;
      promptCount += stoppedCalls.length;
    }
    expect(totalCallCount).toBeGreaterThan(500);
    expect(promptCount > 0).toBe(mode === "an inferred contract that asks");
  },
);
