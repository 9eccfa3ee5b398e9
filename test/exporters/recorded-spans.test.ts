import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createSpanRecorder } from "../../exporters/otlp/recorded-spans.ts";
import { replayTranscript } from "../../src/audit/replay.ts";
import { expandTranscriptPaths } from "../../src/transcripts/discover.ts";
import { createTemporaryDirectory, sharedDataDirectory, skipSharedDataTests } from "../support/cli.ts";
import { createScenarioProject } from "../support/findings.ts";
import { harnesses } from "../support/transcripts.ts";

/**
 * Replays `prefixCount` prefixes of the transcript `text`, and returns the spans whose keys the full replay does not
 * produce. Such a span would be exported under two IDs.
 */
async function findUnstableSpans(text: string, prefixCount: number) {
  const file = join(createTemporaryDirectory(), "growing.jsonl");
  async function recordSpans(lines: string[]) {
    const recordSpan = createSpanRecorder({ harness: "any", content: false, ruleText: false }, true);
    const spans = [];
    writeFileSync(file, lines.join("\n"));
    await replayTranscript(file, { onFinding: (finding) => spans.push(recordSpan(finding)) });
    return spans;
  }
  const lines = text.split("\n");
  const allSpans = await recordSpans(lines);
  const keys = new Set(allSpans.map(({ key, turn }) => `${turn} ${key}`));
  expect(keys.size).toBe(allSpans.length);
  const unstableSpans = [];
  for (let lineCount = lines.length - 1; lineCount > 5; lineCount -= Math.ceil(lines.length / prefixCount)) {
    const spans = await recordSpans(lines.slice(0, lineCount));
    unstableSpans.push(
      ...spans.flatMap(({ key, turn, name }) => (keys.has(`${turn} ${key}`) ? [] : `${name} at line ${lineCount}`)),
    );
  }
  return unstableSpans;
}

test.each(harnesses)("span keys are the same for every prefix of a %s transcript", async (harness) => {
  expect(await findUnstableSpans(createScenarioProject(harness).text, 100)).toEqual([]);
});

test.skipIf(skipSharedDataTests)(
  "span keys are the same for prefixes of the public transcripts",
  { tags: ["integration"] },
  async () => {
    for (const file of expandTranscriptPaths([join(sharedDataDirectory, "public/transcripts")])) {
      if (file.endsWith(".jsonl"))
        expect.soft(await findUnstableSpans(readFileSync(file, "utf8"), 4), file).toEqual([]);
    }
  },
);
