import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { readTextFile } from "../../system/files.ts";
import type { TranscriptDiscovery } from "../../transcripts/transcript-format.ts";
import { config } from "./config.ts";

export const discovery: TranscriptDiscovery = {
  sessionFileNamePattern: /^session-.*\.jsonl?(?:\.zst|\.gz)?$/i,
  findProjectTranscripts({ env, userHome, rootPaths, isInProject }, scanner) {
    const rootHashes = rootPaths.map((path) => createHash("sha256").update(path).digest("hex"));
    return scanner
      .listSubdirectories(join(config.getHomeDirectory(env, userHome), "tmp"))
      .filter((directory) => rootHashes.includes(basename(directory)) || isInProject(readProjectRoot(directory)))
      .flatMap((directory) => scanner.listTranscripts(join(directory, "chats")));
  },
  findSubagentTranscripts(file, scanner) {
    const sessionId = basename(file).startsWith("session-") ? scanner.readHeader(file)?.id : undefined;
    return sessionId && /^[\w-]+$/.test(sessionId) ? scanner.listTranscripts(join(dirname(file), sessionId)) : [];
  },
};

/** Returns the project root that is recorded in `directory`, a subdirectory of `~/.gemini/tmp`. */
export function readProjectRoot(directory: string): string | undefined {
  const markerFile = join(directory, ".project_root");
  return existsSync(markerFile) ? readTextFile(markerFile).trim() : undefined;
}
