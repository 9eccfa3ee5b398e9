import type { Timeline } from "../../transcripts/timeline.ts";
import type { ReaderOptions, TranscriptReader } from "../../transcripts/transcript-format.ts";
import {
  getContentText,
  type JsonObject,
  parseTimestamp,
  toArray,
  toContentParts,
  toJsonObject,
  toOptionalString,
  toStringArray,
} from "../../util/json-fields.ts";
import { extractHookContext, extractInstructions } from "./attachments.ts";
import { appendCompaction, type CompactionState, readSummary } from "./compactions.ts";
import { extractDialogText } from "./dialog-text.ts";
import { type ForkState, isCopiedRow } from "./fork.ts";
import { extractRequestTitle, isApprovedPlan, isSlashCommand } from "./operator-text.ts";
import { extractApprovedPaths, extractPlanPromptPaths } from "./plan.ts";
import { createPrefilter, findUnusedRange, type Prefilter } from "./prefilter.ts";
import type { RecentRow } from "./preserved-rows.ts";
import {
  applyQueueOperation,
  joinOperatorTexts,
  type PromptQueue,
  removeDeliveredPrompts,
  removeItem,
} from "./prompt-queue.ts";
import { type ResponseState, readAssistantRow, readProgressResponse } from "./responses.ts";
import { RewindTracker, ROOT_UUID } from "./rewind-tracker.ts";
import { getQueuedPrompt, isMessageRow, isOperatorRow, isTurnStart } from "./rows.ts";
import { resolveAgentId } from "./subagents.ts";
import { isSummary } from "./summary.ts";
import { classifyOutcome, loadsDeferredTool } from "./tool-results.ts";

/** The keys of this state are stored in transcript cursors, so they must not be renamed. */
interface ReaderState extends ForkState, ResponseState, CompactionState {
  queue: PromptQueue;
  /** Whether the previous row announced a slash command that Claude Code handles locally. */
  localCommand?: boolean;
  hasApprovedPlan?: boolean;
}

const MAX_RECENT_ROW_COUNT = 200;
const MAX_SAVED_ROW_COUNT = 12;
/** This command runs locally, but its arguments are a request to the agent. */
const PLAN_COMMAND = "<command-name>/plan</command-name>";
const CLEAR_COMMAND = "<command-name>/clear</command-name>";

export class ClaudeCodeReader implements TranscriptReader {
  readonly findUnusedRange: TranscriptReader["findUnusedRange"] = findUnusedRange;
  readonly #timeline: Timeline;
  readonly #state: ReaderState;
  readonly #prefilter: Prefilter;
  readonly #rulesOnly: boolean;
  readonly #readsQuotedResponses: boolean;
  readonly #onTitle: ReaderOptions["onTitle"];
  #readEarlierRecords: ReaderOptions["readEarlierRecords"];
  #rewindTracker = new RewindTracker();
  #agentId: string | undefined;

  constructor(
    timeline: Timeline,
    { rulesOnly, onTitle, savedState, readEarlierRecords, readsQuotedResponses }: ReaderOptions,
  ) {
    this.#timeline = timeline;
    this.#state = { queue: { waiting: [], absorbed: [] }, recent: [], chains: [], unsummarised: [], ...savedState };
    this.#prefilter = createPrefilter({ rulesOnly, readsQuotedResponses });
    this.#rulesOnly = rulesOnly;
    this.#readsQuotedResponses = readsQuotedResponses === true;
    this.#readEarlierRecords = readEarlierRecords;
    this.#onTitle = onTitle;
  }

  canSkipRecord(text: string, start: number, end: number): boolean {
    // Any row can show where the rows that a fork copied end.
    if (!this.#state.begun) return false;
    const parentUuid = this.#prefilter(text, start, end);
    return typeof parentUuid === "string" ? this.#rewindTracker.recordUnparsedRow(parentUuid) : parentUuid;
  }

  saveState(): ReaderState {
    return {
      ...this.#state,
      recent: this.#state.recent.slice(-MAX_SAVED_ROW_COUNT).map(({ text: _text, ...row }) => row),
    };
  }

  readRecord(row: JsonObject): void {
    const { type } = row;
    if (isCopiedRow(this.#state, row)) {
      this.#readCopiedRow(row);
      return;
    }
    if (type === "last-prompt" && row.rewound !== true) return;
    if (this.#readEarlierRecords && this.#refersToEarlierRows(row)) this.#loadEarlierRows();
    if (type === "last-prompt")
      this.#timeline.appendRewind(this.#rewindTracker.rewindTo(toOptionalString(row.leafUuid) ?? ROOT_UUID));
    else if (type === "progress") {
      this.#timeline.appendRewind(this.#rewindTracker.recordRow(row));
      if (this.#readsQuotedResponses) readProgressResponse(this.#timeline, row);
    } else if (type === "queue-operation") {
      this.#timeline.advanceClock(row.timestamp);
      const text = applyQueueOperation(this.#state.queue, row);
      if (text) this.#appendPrompt(text, true);
    }
    if (type !== "user" && type !== "assistant" && type !== "attachment" && type !== "system") return;
    const recentRow: RecentRow = { uuid: toOptionalString(row.uuid) ?? "" };
    // A resumed session can contain duplicates of earlier rows.
    if (recentRow.uuid && !this.#timeline.seenIds.addId(recentRow.uuid)) return;
    this.#timeline.advanceClock(row.timestamp);
    this.#agentId = resolveAgentId(this.#state, row, recentRow.uuid);
    this.#timeline.appendRewind(this.#rewindTracker.recordRow(row));
    if (isTurnStart(row)) recentRow.startsTurn = true;
    else if (!isMessageRow(row) && this.#rewindTracker.isTarget(recentRow.uuid)) recentRow.isRewindTarget = true;
    if (type === "assistant") recentRow.text = readAssistantRow(this.#timeline, this.#state, row, this.#agentId);
    else if (type === "user") this.#readUserRow(row, recentRow);
    else if (type === "attachment") this.#readAttachmentRow(row, recentRow);
    else this.#readSystemRow(row);
    if (recentRow.uuid && this.#state.recent.push(recentRow) > 2 * MAX_RECENT_ROW_COUNT)
      this.#state.recent.splice(0, MAX_RECENT_ROW_COUNT);
  }

  /** Reads only the instructions and prompts of a `row` that a fork copied from its parent session. */
  #readCopiedRow(row: JsonObject): void {
    if (typeof row.uuid === "string" && !this.#timeline.seenIds.addId(row.uuid)) return;
    this.#timeline.appendRewind(this.#rewindTracker.recordRow(row));
    if (row.isCompactSummary && removeItem(this.#state.unsummarised, "") !== undefined)
      this.#timeline.discardCompaction();
    const attachment = toJsonObject(row.attachment);
    for (const document of extractInstructions(attachment)) this.#timeline.appendInstructions(document);
    if (!isOperatorRow(row) || row.isCompactSummary) return;
    const content = row.type === "user" ? toJsonObject(row.message).content : getQueuedPrompt(attachment);
    const texts = toContentParts(content).map((block) =>
      block.type === "tool_result" ? extractDialogText(row, block) : "",
    );
    if (!isSummary(getContentText(content))) texts.push(joinOperatorTexts(content));
    for (const text of texts.filter(Boolean)) {
      this.#rewindTracker.promptCount++;
      this.#timeline.appendInheritedPrompt(text);
    }
  }

  #appendPrompt(text: string, midTurn: boolean): void {
    this.#rewindTracker.promptCount++;
    this.#timeline.appendPrompt(text, midTurn);
  }

  #appendPlan(paths: string[] | undefined): void {
    if (!paths) return;
    this.#state.hasApprovedPlan = true;
    this.#timeline.appendPlan(paths);
  }

  /**
   * Whether `row` can be a repeated row or a rewind. A cursor stores too few ids to decide that, so that its size does
   * not grow with the session.
   */
  #refersToEarlierRows(row: JsonObject): boolean {
    const { recent, respondedAt = 0 } = this.#state;
    if (row.type === "last-prompt") return true;
    if (row.isSidechain === true || typeof row.uuid !== "string") return false;
    const isMessage = row.type === "user" || row.type === "assistant";
    if (isMessage && (parseTimestamp(row.timestamp) ?? respondedAt) < respondedAt) return true;
    if (typeof row.parentUuid !== "string") return row.parentUuid === null && isTurnStart(row) && recent.length > 0;
    if (row.type !== "attachment" && !isTurnStart(row)) return false;
    const latestRow = recent.findLast(({ uuid, startsTurn }) => startsTurn || uuid === row.parentUuid);
    return latestRow?.uuid !== row.parentUuid || latestRow.isRewindTarget === true;
  }

  #loadEarlierRows(): void {
    const reader = this.#readEarlierRecords?.() as ClaudeCodeReader;
    this.#readEarlierRecords = undefined;
    this.#rewindTracker = reader.#rewindTracker;
    this.#timeline.seenIds = reader.#timeline.seenIds;
  }

  #readUserRow(row: JsonObject, recentRow: RecentRow): void {
    const timeline = this.#timeline;
    const state = this.#state;
    const { content } = toJsonObject(row.message);
    for (const block of toContentParts(content)) {
      if (block.type !== "tool_result") continue;
      const callId = toOptionalString(block.tool_use_id) ?? "";
      const text = getContentText(block.content);
      const outcome = classifyOutcome(text, block.is_error === true, row);
      timeline.appendEvent({ type: "tool_result", time: timeline.now, agent: this.#agentId, callId, text, outcome });
      if (!this.#agentId && loadsDeferredTool(block)) state.hasLoadedTool = true;
      recentRow.results = [...(recentRow.results ?? []), callId];
      if (state.proposedPlan?.callId === callId) {
        if (outcome === "ok") this.#appendPlan(extractApprovedPaths(text, state.proposedPlan.paths));
        state.proposedPlan = undefined;
      }
      const dialogText = isOperatorRow(row) ? extractDialogText(row, block) : "";
      if (!dialogText) continue;
      this.#rewindTracker.promptCount++;
      timeline.appendDialogText(dialogText);
    }
    const text = getContentText(content);
    if (!text) return;
    if (row.isCompactSummary === true || isSummary(text)) {
      readSummary(timeline, state, text, this.#agentId);
      return;
    }
    recentRow.text = text;
    const isLocalCommand = state.localCommand && isSlashCommand(text) && !text.includes(PLAN_COMMAND);
    state.localCommand = /^(?:<local-command-caveat>|Caveat: )/.test(text);
    const isFromOperator = !isLocalCommand && isOperatorRow(row);
    // A plan that quotes the feedback prefix must not be mistaken for feedback.
    const plan = toOptionalString(row.planContent);
    const operatorPrompt = isFromOperator ? joinOperatorTexts(plan ? text.replace(plan, "") : content) : "";
    if (isFromOperator && this.#rewindTracker.promptCount === 0) this.#onTitle?.(extractRequestTitle(text));
    const isTurnWithoutText =
      plan !== undefined || isApprovedPlan(text) || text.trimStart().startsWith("<pasted_content");
    if (operatorPrompt || (isFromOperator && isTurnWithoutText)) {
      removeDeliveredPrompts(state.queue, operatorPrompt);
      const isRepeat = operatorPrompt === state.queue.redelivered;
      Object.assign(state.queue, { absorbed: [], redelivered: undefined });
      if (isRepeat) timeline.endTurn();
      else this.#appendPrompt(operatorPrompt, recentRow.results !== undefined);
      if (!this.#rulesOnly && (plan !== undefined || isApprovedPlan(text)))
        this.#appendPlan(extractPlanPromptPaths(text));
      return;
    }
    if (isSlashCommand(text) && isOperatorRow(row)) {
      if (text.includes(CLEAR_COMMAND)) timeline.appendEvent({ type: "clear", time: timeline.now });
      else if (isFromOperator && state.hasApprovedPlan) timeline.appendEvent({ type: "request", time: timeline.now });
    }
    if (!this.#agentId && !row.isMeta && !recentRow.results) {
      timeline.endTurn(text.startsWith("[Request interrupted") ? timeline.now : undefined);
    }
    timeline.recordModelInput();
    timeline.appendContext(text, this.#agentId);
  }

  #readAttachmentRow(row: JsonObject, recentRow: RecentRow): void {
    const attachment = toJsonObject(row.attachment);
    const documents = extractInstructions(attachment);
    for (const document of documents) this.#timeline.appendInstructions({ ...document, agent: this.#agentId });
    // A compaction can preserve this row instead of resending its rule files.
    if (attachment.type === "instructions") recentRow.text = documents.map(({ text }) => text).join("\n\n");
    else if (attachment.type === "queued_command") {
      const operatorPrompt = isOperatorRow(row) ? joinOperatorTexts(getQueuedPrompt(attachment)) : "";
      recentRow.text = getContentText(attachment.prompt);
      if (!operatorPrompt) this.#timeline.appendContext(recentRow.text, this.#agentId);
      else if (removeItem(this.#state.queue.absorbed, operatorPrompt) === undefined) {
        removeItem(this.#state.queue.waiting, operatorPrompt);
        this.#appendPrompt(operatorPrompt, true);
      }
    } else {
      recentRow.text = extractHookContext(row, attachment);
      this.#timeline.appendContext(recentRow.text, this.#agentId);
    }
  }

  #readSystemRow(row: JsonObject): void {
    const timeline = this.#timeline;
    const { subtype } = row;
    if (subtype === "compact_boundary")
      appendCompaction(timeline, this.#state, toJsonObject(row.compactMetadata ?? row.compact_metadata), this.#agentId);
    else if (subtype === "microcompact_boundary") {
      const callIds = toStringArray(toJsonObject(row.microcompactMetadata).compactedToolIds);
      timeline.appendEvent({ type: "eviction", time: timeline.now, agent: this.#agentId, callIds });
    } else if (!this.#agentId) {
      // If a `Stop` hook reports an error, the agent continues and the turn does not end.
      const hasStopped = subtype === "stop_hook_summary" && toArray(row.hookErrors).length === 0;
      if (hasStopped || subtype === "turn_duration") timeline.endTurn(timeline.now);
    }
  }
}
