import { basename, dirname, resolve } from "node:path";
import type { TranscriptFormat } from "../../transcripts/transcript-format.ts";
import {
  getContentText,
  parseTimestamp,
  toArray,
  toJsonObject,
  toOptionalString,
  toStringArray,
} from "../../util/json-fields.ts";
import { extractWorkspaceDirectory, isSessionContext } from "./content-parts.ts";
import { discovery, readProjectRoot } from "./discovery.ts";
import { GeminiReader } from "./reader.ts";

export const transcriptFormat: TranscriptFormat = {
  matchesRecord: (record) =>
    record.type === undefined
      ? typeof record.projectHash === "string" ||
        (typeof record.sessionId === "string" && ("startTime" in record || Array.isArray(record.messages))) ||
        toArray(record.messages).some((message) =>
          transcriptFormat.matchesRecord({ type: null, ...toJsonObject(message) }),
        )
      : record.type === "gemini" || (record.type === "user" && "content" in record && "id" in record),
  updateHeader(record, header, file) {
    header.startTime ??= parseTimestamp(record.startTime ?? record.timestamp);
    if (header.id === undefined && typeof record.sessionId === "string") {
      header.id = record.sessionId;
      // A subagent's transcript is in a directory that is named after the parent session's id.
      const directory = dirname(resolve(file));
      const isNested = record.kind === "subagent" && basename(directory) !== "chats";
      if (isNested) header.parent = basename(directory);
      header.cwd =
        readProjectRoot(resolve(directory, isNested ? "../.." : "..")) ?? toStringArray(record.directories)[0];
    }
    const firstMessage = toJsonObject(toArray(record.messages ?? toJsonObject(record.$set).messages)[0] ?? record);
    const text = getContentText(firstMessage.content);
    if (isSessionContext(text)) header.cwd = extractWorkspaceDirectory(text) ?? header.cwd;
    return toOptionalString(firstMessage.type) !== undefined;
  },
  discovery,
  createReader: (timeline, options) => new GeminiReader(timeline, options),
};
