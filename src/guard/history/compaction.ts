import type { CompactionEvent } from "../../events.ts";
import type { HistoryDiff } from "./diff.ts";
import type { HistoryHost, ParsedRequest } from "./host.ts";
import { findLostRules, getResultCallIds, getRetainedTexts, mayContainRules } from "./loss-detection.ts";
import type { MessageInjector } from "./message-injector.ts";
import type { Part } from "./parts.ts";
import type { ServerHistory } from "./server-history.ts";

/** The members of `Thread` that a compaction reads or changes. */
interface CompactedThread {
  readonly agent: string | undefined;
  readonly system: Part | undefined;
  readonly serverHistory: ServerHistory;
  readonly injector: MessageInjector;
}

/**
 * Returns the compaction event for a request that replaced history or lost a rule. It also marks the parts before a
 * checkpoint as `cut`, and removes the injected messages of a replaced history.
 */
export function findCompaction(
  thread: CompactedThread,
  { session, settings }: HistoryHost,
  { request, time }: ParsedRequest,
  { parts, commonPrefixLength, added, removed }: HistoryDiff,
  summaries: readonly string[],
  systemChanged: boolean,
): CompactionEvent | undefined {
  const isCacheOnly = request.startsWithCache && removed.every(({ kind }) => kind === "checkpoint");
  const checkpointPart = isCacheOnly ? undefined : added.findLast(({ kind }) => kind === "checkpoint");
  const serverSummary = thread.serverHistory.consumeCompaction(request);
  const checkpointSummary = checkpointPart ? checkpointPart.text : serverSummary;
  const hasRemovedHistory = removed.some(({ kind }) => kind !== "system");
  const isHistoryReplaced = checkpointSummary !== undefined || (summaries.length > 0 && hasRemovedHistory);
  if (!isHistoryReplaced && !systemChanged && !removed.some(mayContainRules)) return undefined;

  // Messages that accompany an encrypted compaction item were retained by the server, unless the application simply
  // resent its whole history.
  const isRetainedByServer = checkpointPart?.text === "" && (hasRemovedHistory || commonPrefixLength === 0);
  if (checkpointSummary !== undefined && !isRetainedByServer) {
    for (const part of parts.slice(0, checkpointPart ? parts.indexOf(checkpointPart) : commonPrefixLength))
      part.cut = true;
  }
  const contextParts = thread.system ? [thread.system, ...parts] : parts;
  if (isHistoryReplaced)
    thread.injector.messages = thread.injector.messages.filter(({ pin, at }) => !pin && at === undefined);
  else {
    const rulesAtRisk = session
      .getRulesInContext(thread.agent)
      .filter(({ origin }) => origin !== "policy" || settings.observe);
    if (findLostRules(rulesAtRisk, contextParts, thread.injector.getPinnedRuleTexts()).length === 0) return undefined;
  }

  const summary = [...summaries, checkpointSummary ?? ""].join("\n\n").trim();
  const prunedCallIds = new Set(getResultCallIds(removed));
  const otherParts = contextParts.filter((part) => part !== checkpointPart && !summaries.includes(part.text ?? ""));
  return {
    type: "compaction",
    trigger: isHistoryReplaced ? "auto" : "window",
    time,
    agent: thread.agent,
    summary: summary || undefined,
    retained: [...getRetainedTexts(otherParts), ...thread.injector.getPinnedRuleTexts()],
    retainedCalls: getResultCallIds(parts).filter((id) => !prunedCallIds.has(id)),
    hidden:
      parts.some(({ kind, length, cut }) => kind === "checkpoint" && length === 0 && !cut) || checkpointSummary === "",
  };
}
