import { join } from "node:path";
import type { TranscriptDiscovery } from "../../transcripts/transcript-format.ts";
import { config } from "./config.ts";

export const discovery: TranscriptDiscovery = {
  sessionFileNamePattern: /^rollout-.*\.jsonl?(?:\.zst|\.gz)?$/i,
  findProjectTranscripts: ({ env, userHome, isInProject }, scanner) =>
    ["sessions", "archived_sessions"]
      .flatMap((name) => scanner.listTranscripts(join(config.getHomeDirectory(env, userHome), name)))
      .filter((file) => {
        const header = scanner.readHeader(file);
        // A file that cannot be decompressed has no `cwd`. It is included so that the caller reports an error for it.
        return header ? isInProject(header.cwd) : !/\.jsonl$/.test(file);
      }),
};
