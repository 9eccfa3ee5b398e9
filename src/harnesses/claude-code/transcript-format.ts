import type { TranscriptFormat } from "../../transcripts/transcript-format.ts";
import { isJsonObject, parseTimestamp, toOptionalString } from "../../util/json-fields.ts";
import { discovery } from "./discovery.ts";
import { findForkParent } from "./fork-parent.ts";
import { ClaudeCodeReader } from "./reader.ts";

export const transcriptFormat: TranscriptFormat = {
  matchesRecord: ({ type, message, sessionId, leafUuid, attachment, subtype }) =>
    type === "user" || type === "assistant"
      ? isJsonObject(message)
      : typeof type === "string" &&
        (typeof (sessionId ?? leafUuid) === "string" ||
          isJsonObject(attachment) ||
          subtype === "compact_boundary" ||
          type === "file-history-snapshot"),
  updateHeader(row, header, file) {
    header.startTime ??= parseTimestamp(row.timestamp);
    header.cwd ??= toOptionalString(row.cwd);
    const sessionId = toOptionalString(row.sessionId ?? row.session_id);
    if (!isJsonObject(row.message)) {
      header.id ??= sessionId;
      if (row.subtype === "compact_boundary" && !row.isSidechain) header.findBase = () => findForkParent(row, file);
      return false;
    }
    const agentId = row.isSidechain === true ? toOptionalString(row.agentId) : undefined;
    header.id = agentId ?? sessionId ?? header.id;
    header.parent = agentId && sessionId;
    return true;
  },
  discovery,
  createReader: (timeline, options) => new ClaudeCodeReader(timeline, options),
};
