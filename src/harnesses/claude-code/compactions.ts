import type { Timeline } from "../../transcripts/timeline.ts";
import { type JsonObject, toOptionalCount } from "../../util/json-fields.ts";
import { findPreservedContent, type RecentRow } from "./preserved-rows.ts";
import { removeItem } from "./prompt-queue.ts";
import { splitSummary } from "./summary.ts";

/** The keys of this state are stored in transcript cursors. */
export interface CompactionState {
  recent: RecentRow[];
  /** The ids of the agents whose compaction has no summary yet. The main agent's id is "". */
  unsummarised: string[];
}

/** Appends the compaction of `agent` that a `compact_boundary` row with `metadata` records. */
export function appendCompaction(
  timeline: Timeline,
  state: CompactionState,
  metadata: JsonObject,
  agent?: string,
): void {
  const { unsummarised, recent } = state;
  if (metadata.trigger === "manual" && !agent) timeline.endTurn();
  if (!unsummarised.includes(agent ?? "")) unsummarised.push(agent ?? "");
  timeline.appendEvent({
    type: "compaction",
    time: timeline.now,
    agent,
    trigger: metadata.trigger === "manual" ? "manual" : "auto",
    hidden: true,
    tokensBefore: toOptionalCount(metadata.preTokens ?? metadata.pre_tokens),
    tokensAfter: toOptionalCount(metadata.postTokens ?? metadata.post_tokens),
    ...findPreservedContent(metadata, recent),
  });
  if (!agent) timeline.expectRuleFiles();
}

/** Adds the summary in `text` to the latest compaction of `agent`. */
export function readSummary(timeline: Timeline, state: CompactionState, text: string, agent?: string): void {
  const { unsummarised } = state;
  // The oldest versions write no `compact_boundary` row.
  if (!unsummarised.includes(agent ?? "")) appendCompaction(timeline, state, {}, agent);
  removeItem(unsummarised, agent ?? "");
  const { summary, analysis } = splitSummary(text);
  const compaction = timeline.findCompaction(agent);
  if (!compaction) timeline.appendEvent({ type: "summary", time: timeline.now, agent, text: summary });
  else {
    Object.assign(compaction, { summary, hidden: false });
    if (analysis) compaction.retained?.push(analysis);
  }
}
