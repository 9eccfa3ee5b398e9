import { openFileSource } from "../../transcripts/byte-source.ts";
import { RecordScanner } from "../../transcripts/record-scanner.ts";
import { getContentText, type JsonObject, toArray, toJsonObject, toOptionalString } from "../../util/json-fields.ts";
import type { CompactedConversation } from "../hook-protocol.ts";

/** A prompt or a compaction, linked to the previous one on its branch of the transcript. */
interface ConversationNode {
  previous: ConversationNode | undefined;
  prompt?: string;
  context?: string[];
}

/** Reads the operator's messages and the last compaction from the current branch of the transcript `file`. */
export function readConversation(file: string): CompactedConversation | undefined {
  // A rewind starts a branch, whose first record has an earlier record as its parent.
  const nodeByRecordId = new Map<unknown, ConversationNode | undefined>();
  let lastNode: ConversationNode | undefined;
  const readRecord = (record: JsonObject): void => {
    if (record.isSidechain || record.uuid === undefined) return;
    const previous = nodeByRecordId.get(record.parentUuid);
    const content = parseRecord(record);
    lastNode = content ? { previous, ...content } : previous;
    nodeByRecordId.set(record.uuid, lastNode);
  };
  using source = openFileSource(file);
  const scanner = new RecordScanner(source, { canSkipRecord: () => false, readRecord }, () => {});
  while (scanner.scanChunk());

  const nodes: ConversationNode[] = [];
  for (let node = lastNode; node; node = node.previous) nodes.push(node);
  const compactionIndex = nodes.reverse().findLastIndex(({ context }) => context);
  const context = nodes[compactionIndex]?.context;
  const listPrompts = (items: ConversationNode[]): string[] => items.flatMap(({ prompt }) => prompt ?? []);
  const compactedCount = listPrompts(nodes.slice(0, compactionIndex)).length;
  return context && { prompts: listPrompts(nodes), compactedCount, context };
}

function parseRecord(record: JsonObject): Omit<ConversationNode, "previous"> | undefined {
  const { displayText, compressedHistory } = toJsonObject(record.systemPayload);
  if (record.subtype === "chat_compression")
    return { context: toArray(compressedHistory).map((message) => getContentText(toJsonObject(message).parts)) };
  const isTyped = record.subtype === undefined || record.subtype === "mid_turn_user_message";
  if (record.type !== "user" || !isTyped || record.provenance !== "real_user") return undefined;
  // The later parts of the message are hook context and the content of referenced files.
  const firstPart = toJsonObject(toArray(toJsonObject(record.message).parts)[0]);
  return { prompt: toOptionalString(displayText ?? firstPart.text) };
}
