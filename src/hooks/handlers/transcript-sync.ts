import { closeSync, openSync, readSync, statSync } from "node:fs";
import { extractPins, redactPinHistory } from "../../constraints/pin-marker.ts";
import { findVerbatimRules } from "../../constraints/survival/evaluate.ts";
import type { AgentEvent } from "../../events.ts";
import { followTranscript, type TranscriptCursor } from "../../transcripts/transcript.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { hashPrompt } from "../state/digest.ts";
import type { JournalEntry } from "../state/journal.ts";
import { minimizeCompaction } from "../state/minimize.ts";
import { applyPinDeliveryEvent } from "../state/pin-delivery.ts";
import { type HookContext, updateCompactionTracker } from "./hook-context.ts";
import { PromptReconciler } from "./prompts.ts";

const CURSOR_FILE = "cursor.json";
const HASHED_TAIL_BYTES = 4096;

/** `machine_prompt` is context whose text a hook has reported as the prompt with the hash `key`. */
type SyncEvent = AgentEvent | { type: "machine_prompt"; time: number; key: string };

/** The contents of `cursor.json`. The property names are part of the stored format. */
interface SavedCursor {
  cursor: TranscriptCursor;
  /** The signature of the transcript at the last read: its harness, path, size and modification time. */
  state: string;
  /** The hash of the bytes before `cursor`. A different hash means that the file was replaced. */
  tail: string | undefined;
}

/**
 * Reads the new records of the main transcript to detect what the hooks missed: prompts from before their installation,
 * rewinds, unreported compactions and undelivered pins. Returns the hash of the last missed prompt if no model call follows it,
 * because that can be the prompt in the current hook's payload.
 */
export function syncTranscript(context: HookContext): string | undefined {
  const { session, state, eventMetadata } = context;
  const events = eventMetadata.agent === undefined ? readNewEvents(context) : undefined;
  if (!events) return undefined;

  // An entry that the engine rejects is skipped, so that the cursor still advances to the later records.
  const applyTranscriptEntry = (createEntry: () => JournalEntry): void =>
    void runIgnoringErrors(() => session.applyEntry({ ...createEntry(), fromTranscript: true }));
  const lastCompaction = events.findLast(({ type }) => type === "compaction");
  const prompts = new PromptReconciler(context);
  let unansweredPromptKey: string | undefined;
  let isCompactionMissed = false;
  let hasAdvanced = false;
  for (const event of events) {
    // The recorder skips transcript records without a timestamp, so the journal's copy needs one to be exported.
    event.time ||= eventMetadata.time;
    switch (event.type) {
      case "instructions":
        applyTranscriptEntry(() => ({ event }));
        break;
      case "rule_files_missing":
        // The event is stale if a later compaction has replaced the context.
        if (!state.getValue("unreadCompactionCount")) applyTranscriptEntry(() => ({ event }));
        break;
      case "summary":
        if (isCompactionMissed) applyTranscriptEntry(() => ({ event }));
        break;
      case "prompt":
        unansweredPromptKey = prompts.applyPrompt(event);
        hasAdvanced = true;
        break;
      case "rewind":
        prompts.applyRewind(event.promptCount, event.time);
        unansweredPromptKey = undefined;
        break;
      case "machine_prompt":
        prompts.retractPrompt(event.key, event.time);
        break;
      case "compaction": {
        const unreadCount = state.getValue("unreadCompactionCount") ?? 0;
        isCompactionMissed = unreadCount === 0;
        if (!isCompactionMissed) state.setValue("unreadCompactionCount", unreadCount - 1);
        else if (event === lastCompaction) applyTranscriptEntry(() => minimizeCompaction(session.engine, event));
        applyPinDeliveryEvent(state, { type: "transcript_compaction_read" });
        updateCompactionTracker(context, (tracker) => tracker.setReplacementTime(eventMetadata));
        hasAdvanced = true;
        break;
      }
      case "context": {
        if (isCompactionMissed) applyTranscriptEntry(() => ({ event }));
        const ruleIds = findVerbatimRules(session.engine.ruleStore.getActiveRules(), event.text).map(({ id }) => id);
        applyPinDeliveryEvent(state, { type: "transcript_pin_read", ruleIds });
        break;
      }
      case "model_call":
        updateCompactionTracker(context, (tracker) => tracker.clearReplacementTime(undefined));
        unansweredPromptKey = undefined;
        hasAdvanced = true;
        break;
    }
  }

  if (!state.getValue("unreadCompactionCount"))
    applyPinDeliveryEvent(state, { type: "transcript_synced", hasAdvanced });
  return unansweredPromptKey;
}

/**
 * Returns the relevant events after the saved cursor, and schedules the new cursor to be saved after the commit.
 * Returns undefined if the transcript is unchanged, missing or unreadable, because the hooks do not require one.
 */
function readNewEvents({ session, state, harness, postCommitActions }: HookContext): SyncEvent[] | undefined {
  const file = state.getValue("transcriptPath");
  if (file === undefined) return undefined;
  const stats = runIgnoringErrors(() => statSync(file));
  if (!stats?.isFile()) return undefined;
  const signature = `${harness.name} ${file} ${stats.size} ${stats.mtimeMs}`;
  const saved = session.journal.readStateFile<SavedCursor>(CURSOR_FILE);
  if (saved?.state === signature) return undefined;
  const startCursor = saved?.tail && saved.tail === hashFileTail(file, saved.cursor) ? saved.cursor : undefined;
  const events: SyncEvent[] = [];
  const processedKeys = state.getValue("processedPromptKeys") ?? [];
  const cursor = runIgnoringErrors(() =>
    followTranscript(file, harness.name, startCursor, (event) => appendRelevantEvent(events, event, processedKeys)),
  );
  if (!cursor) return undefined;
  const savedCursor: SavedCursor = { cursor, state: signature, tail: hashFileTail(file, cursor) };
  postCommitActions.push(() => session.journal.writeStateFile(CURSOR_FILE, savedCursor));
  return events;
}

/** Hashes up to `HASHED_TAIL_BYTES` bytes of `file` before `cursor.offset`. Returns undefined on a read error. */
export function hashFileTail(file: string, cursor: TranscriptCursor): string | undefined {
  return runIgnoringErrors(() => {
    const bytes = Buffer.alloc(Math.min(cursor.offset, HASHED_TAIL_BYTES));
    const descriptor = openSync(file, "r");
    try {
      readSync(descriptor, bytes, 0, bytes.length, cursor.offset - bytes.length);
    } finally {
      closeSync(descriptor);
    }
    return hashToHex64(bytes.toString("latin1"));
  });
}

/** Appends to `events` only the parts of `event` that `syncTranscript` uses, to limit memory on long transcripts. */
function appendRelevantEvent(events: SyncEvent[], event: AgentEvent, processedKeys: readonly string[]): void {
  if (event.agent !== undefined) return;
  switch (event.type) {
    case "context": {
      const key = processedKeys.length > 0 ? hashPrompt(event.text) : "";
      if (processedKeys.includes(key)) events.push({ type: "machine_prompt", time: event.time, key });
      const text = extractPins(event.text).map(redactPinHistory).join("\n");
      if (text) events.push({ ...event, text });
      break;
    }
    case "model_call":
      if (events.at(-1)?.type !== "model_call") events.push({ type: "model_call", time: event.time });
      break;
    case "compaction": {
      const previousCompaction = events.findLast(({ type }) => type === "compaction");
      if (previousCompaction) Object.assign(previousCompaction, { summary: undefined, retained: undefined });
      events.push(event);
      break;
    }
    case "prompt":
    case "rewind":
    case "instructions":
    case "rule_files_missing":
    case "summary":
      events.push(event);
  }
}
