/** Reads history from the transcript when a pin needs it, so that the hooks never store the operator's messages. */
import { statSync } from "node:fs";
import { findQuotedTurns } from "../../constraints/history/candidates.ts";
import { createExcerpt } from "../../constraints/history/excerpt.ts";
import { type HistorySource, MAX_HISTORY_MESSAGE_COUNT } from "../../constraints/history/select.ts";
import { HistoryReader } from "../../transcripts/history-reader.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { HookContext } from "./hook-context.ts";
import { hashFileTail } from "./transcript-sync.ts";

/** The reader of the last transcript. It lets the daemon read only the new records at the next compaction. */
let cachedReader: { file: string; reader: HistoryReader; tailHash: string | undefined } | undefined;

/** Returns a reader at the end of the main transcript, or undefined if history is disabled or unreadable. */
function readTranscript({ session, state, harness }: HookContext): HistoryReader | undefined {
  const file = state.getValue("transcriptPath");
  if (file === undefined || !session.engine.isHistoryEnabled) return undefined;
  const cached = cachedReader?.file === file ? cachedReader : undefined;
  cachedReader = undefined;
  return runIgnoringErrors(() => {
    if (!statSync(file).isFile()) return undefined;
    const isCacheValid = cached?.reader.cursor && cached.tailHash === hashFileTail(file, cached.reader.cursor);
    const reader = isCacheValid ? cached.reader : new HistoryReader(harness.name);
    reader.readNewRecords(file);
    cachedReader = { file, reader, tailHash: reader.cursor && hashFileTail(file, reader.cursor) };
    return reader;
  });
}

/** Stores the turns that `contextTexts` quote, for a pin that is built before the transcript has the compaction. */
export function recordQuotedTurns(context: HookContext, contextTexts: readonly string[]): void {
  const messages = readTranscript(context)?.getMessages();
  context.state.setValue("quotedTurns", messages && findQuotedTurns(messages, contextTexts));
}

/** Returns the messages and the context of the current compaction, or undefined if there is no history to restore. */
export function loadHistory(context: HookContext): HistorySource | undefined {
  const { state } = context;
  const reader = readTranscript(context);
  if (!reader) return loadProtocolHistory(context);
  const hasUnreadMessages = (state.getValue("processedPromptKeys") ?? []).length > 0;
  if (!state.getValue("unreadCompactionCount")) {
    const history = reader.getCompactedHistory();
    return history && { ...history, hasUnreadMessages };
  }
  const quotedTurns = new Set(state.getValue("quotedTurns"));
  const messages = reader.getMessages().map((message) => ({ ...message, isQuoted: quotedTurns.has(message.turn) }));
  return { messages, hasUnreadMessages };
}

/** Returns the history that the hook protocol supplies, for a harness that has no transcript format. */
function loadProtocolHistory({ session, harness, payload }: HookContext): HistorySource | undefined {
  if (!session.engine.isHistoryEnabled) return undefined;
  const conversation = runIgnoringErrors(() => harness.hookProtocol.readConversation?.(payload));
  if (!conversation) return undefined;
  const messages = conversation.prompts
    .map((text, index) => ({ turn: index + 1, text, isQuoted: index >= conversation.compactedCount }))
    .slice(-MAX_HISTORY_MESSAGE_COUNT)
    .map((message) => ({ ...message, text: createExcerpt(message.text) }));
  return { messages, context: conversation.context };
}
