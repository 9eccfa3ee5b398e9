import { statSync } from "node:fs";
import { basename, join } from "node:path";
import type { TranscriptDiscovery } from "../../transcripts/transcript-format.ts";
import { config } from "./config.ts";

const MAX_DIRECTORY_NAME_LENGTH = 200;

export const discovery: TranscriptDiscovery = {
  sessionFileNamePattern: /^(?:agent-[^.]*|[\da-f]{8}-[\da-f-]{27})\.jsonl?(?:\.zst|\.gz)?$/i,
  ignoredDirectoryNames: ["tool-results"],
  findProjectTranscripts({ env, userHome, rootPaths, isInProject }, scanner) {
    // Claude Code replaces punctuation in directory names and truncates them, so the header's `cwd` takes precedence.
    const names = rootPaths.map((path) => path.replace(/[^a-zA-Z0-9]/g, "-").slice(0, MAX_DIRECTORY_NAME_LENGTH));
    return scanner
      .listSubdirectories(join(config.getHomeDirectory(env, userHome), "projects"))
      .filter((directory) => names.some((name) => basename(directory).startsWith(name)))
      .flatMap((directory) => {
        const isExactMatch = names.includes(basename(directory));
        return scanner.listTranscripts(directory).filter((file) => {
          const header = scanner.readHeader(file);
          return header ? isInProject(header.cwd) : isExactMatch && statSync(file).size > 0;
        });
      });
  },
  findSubagentTranscripts: (file, scanner) => scanner.listTranscripts(join(file.replace(/\.jsonl$/i, ""), "subagents")),
};
