import { openFileSource } from "../../transcripts/byte-source.ts";
import { RecordScanner } from "../../transcripts/record-scanner.ts";
import { RulesOnlyTimeline } from "../../transcripts/timeline.ts";
import { ClaudeCodeReader } from "./reader.ts";

/** Returns the number of prompts that are removed if the session in `file` resumes at the row `leafUuid`. */
export function countRewoundPrompts(file: string, leafUuid: string): number {
  let promptCount = 0;
  const timeline = new RulesOnlyTimeline((event) => {
    if (event.type === "rewind") promptCount = event.promptCount;
  }, {});
  const reader = new ClaudeCodeReader(timeline, { rulesOnly: true });
  using source = openFileSource(file);
  const scanner = new RecordScanner(source, reader, () => {});
  while (scanner.scanChunk());
  promptCount = 0;
  reader.readRecord({ type: "last-prompt", rewound: true, leafUuid });
  return promptCount;
}
