import { sliceBetweenDelimiters } from "../../transcripts/markup.ts";
import type { TranscriptFormat } from "../../transcripts/transcript-format.ts";
import {
  getContentText,
  isJsonObject,
  parseTimestamp,
  toJsonObject,
  toOptionalString,
} from "../../util/json-fields.ts";
import { discovery } from "./discovery.ts";
import { findBaseTranscript, findEarlierSegments } from "./fork.ts";
import { CodexReader, isSubagent } from "./reader.ts";

const ENVELOPE_TYPES = new Set<unknown>(["session_meta", "response_item", "event_msg", "turn_context", "compacted"]);

export const transcriptFormat: TranscriptFormat = {
  // The oldest versions write a header followed by items without an envelope.
  matchesRecord: (record) =>
    record.type === undefined
      ? record.record_type === "state" || ("instructions" in record && "id" in record && "timestamp" in record)
      : (ENVELOPE_TYPES.has(record.type) && isJsonObject(record.payload)) ||
        (record.type === "message" && record.role === "user" && Array.isArray(record.content)),
  updateHeader(record, header, file) {
    const payload = toJsonObject(record.payload ?? record);
    header.startTime ??= parseTimestamp(payload.timestamp ?? record.timestamp);
    if (header.id === undefined && (record.type === "session_meta" || record.type === undefined)) {
      header.id = toOptionalString(payload.id);
      const spawn = toJsonObject(toJsonObject(toJsonObject(payload.source).subagent).thread_spawn);
      const parent = toOptionalString(payload.parent_thread_id ?? spawn.parent_thread_id ?? payload.forked_from_id);
      if (isSubagent(payload)) header.parent = parent;
      header.findBase = () => findBaseTranscript(payload, file);
    }
    header.cwd ??=
      toOptionalString(payload.cwd) ?? sliceBetweenDelimiters(getContentText(payload.content), "<cwd>", "</cwd>");
    return header.cwd !== undefined;
  },
  discovery,
  findEarlierSegments,
  createReader: (timeline, options) => new CodexReader(timeline, options),
};
