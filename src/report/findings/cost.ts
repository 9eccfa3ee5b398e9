import type { CacheMissCause } from "../../events.ts";
import type { Budget, WasteItem } from "../../reports.ts";
import { formatCount, formatInteger } from "../../util/format.ts";
import { sumBy } from "../../util/sum.ts";
import { CACHE_MISS_LABELS, getWasteSubject, WASTE_LABELS } from "../labels.ts";
import { countSessions, getInstructionTarget, type ReportFinding, type SessionContext } from "./finding.ts";

/** Returns one finding for each exceeded cap, each cause of cache misses, and each file or command that was waste. */
export function collectCostFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  return [
    ...collectOverageFindings(contexts),
    ...collectCacheMissFindings(contexts),
    ...collectWasteFindings(contexts),
  ];
}

const CAP_ADVICE: Record<keyof Budget, string> = {
  max_tokens: "Split the task into shorter sessions",
  max_files: "Name the files that the task needs",
  max_tokens_per_file: "Tell the agent to read large files by line range",
};

function collectOverageFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  const overages = contexts
    .flatMap((context) => context.session.budget.overages.map((overage) => ({ ...context, ...overage })))
    .sort((a, b) => b.actual / b.limit - a.actual / a.limit);
  return [...Map.groupBy(overages, ({ cap }) => cap)].map(([cap, group]) => {
    const { actual, limit, path, sessionIndex } = group[0] as (typeof group)[number];
    return {
      kind: "over_budget",
      headline: "Budget cap exceeded",
      subject: { text: cap, style: "code" },
      details: [`${formatInteger(actual)} against a cap of ${formatInteger(limit)}${path ? `, for ${path}` : ""}`],
      nextStep: `${CAP_ADVICE[cap]}, or raise \`budget.${cap}\`.`,
      sessionIndex,
      sessionCount: countSessions(group),
    };
  });
}

/** Maps a cause to the advice for the user of a harness, and to that for the developer of an application. */
const CACHE_MISS_ADVICE: Record<CacheMissCause, [harness: string, application: string]> = {
  expired: [
    "Compact before a long pause, or start a new session after it, so that less context is paid for again.",
    "Request a longer cache lifetime, or shorten the history of a conversation that has been idle.",
  ],
  model_changed: [
    "Switch models at the start of a session or right after a compaction, when the context is small.",
    "Keep one model for each conversation.",
  ],
  system_changed: [
    "Change settings and modes that alter the system prompt between sessions.",
    "Move values that vary, such as the time, from the system prompt to the last message.",
  ],
  tools_changed: [
    "A tool was loaded or removed mid-session. Connect MCP servers first, and load deferred tools early, when the context is small.",
    "Send the same tools in the same order in every request.",
  ],
  history_changed: [
    "The harness changed earlier messages. Compact a long session before you resume or rewind it.",
    "Only append to the history. If you must trim it, remove many messages at once.",
  ],
  unknown: [
    "The transcript does not show the cause. Most such misses follow a new message, so send short follow-ups in a new session when the context is large.",
    "No cause was found in the request. Check that its cache markers and cache key stay the same.",
  ],
};

function collectCacheMissFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  const entries = contexts
    .flatMap((context) =>
      Object.entries(context.session.budget.cache_misses.by_cause).map(([cause, totals]) => ({
        ...context,
        ...totals,
        cause: cause as CacheMissCause,
      })),
    )
    .sort(compareByCost);
  return [...Map.groupBy(entries, ({ cause }) => cause)].map(([cause, group]) => {
    const { session, sessionIndex, harness } = group[0] as (typeof group)[number];
    const [costliestMiss] = session.budget.cache_misses.items
      .filter((item) => item.cause === cause)
      .sort(compareByCost);
    const tokens = sumBy(group, (entry) => entry.tokens);
    const callCount = sumBy(group, ({ count }) => count);
    return {
      kind: "cost",
      headline: `Cache miss: ${CACHE_MISS_LABELS[cause]}`,
      details: [`${formatCount(callCount, "model call")} paid again for ${formatCount(tokens, "token")}`],
      nextStep: CACHE_MISS_ADVICE[cause][harness ? 0 : 1],
      sessionIndex,
      turn: costliestMiss?.turn,
      sessionCount: countSessions(group),
      usd: sumBy(group, ({ usd }) => usd) || undefined,
      tokens,
    };
  });
}

type WasteOccurrence = SessionContext & WasteItem;

function collectWasteFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  const items = contexts
    .flatMap((context) => context.session.budget.items.map((item) => ({ ...context, ...item })))
    .sort(compareByCost);
  const groups = Map.groupBy(items, (item) => `${item.session.project}\n${getWasteSubject(item)}`);
  return [...groups.values()].map((group) => {
    const costliestItem = group[0] as WasteOccurrence;
    const { sessionIndex, turn } = costliestItem;
    const tokens = sumBy(group, (item) => item.tokens);
    const carriedTokens = sumBy(group, (item) => item.carried_tokens);
    const reasons = [...Map.groupBy(group, ({ kind }) => kind)].map(
      ([kind, { length }]) => `${WASTE_LABELS[kind]} (${formatCount(length, "time")})`,
    );
    return {
      kind: "cost",
      headline: "Waste",
      subject: { text: getWasteSubject(costliestItem), style: "code" },
      details: [`${formatCount(tokens, "token")}, ${formatInteger(carriedTokens)} carried: ${reasons.join(", ")}`],
      nextStep: getWasteAdvice(costliestItem),
      sessionIndex,
      turn,
      sessionCount: countSessions(group),
      usd: sumBy(group, ({ usd = 0 }) => usd) || undefined,
      tokens,
    };
  });
}

function getWasteAdvice({ path, harness }: WasteOccurrence): string {
  const instruction =
    path === undefined
      ? "Do not repeat a call whose result is still in the context."
      : "Do not read unchanged lines again while they are in the context.";
  return `Add to ${getInstructionTarget(harness)}: "${instruction}"`;
}

/** Sorts by descending dollars, and then by descending tokens, which is all that an unpriced model has. */
export function compareByCost(a: { usd?: number; tokens?: number }, b: { usd?: number; tokens?: number }): number {
  return (b.usd ?? 0) - (a.usd ?? 0) || (b.tokens ?? 0) - (a.tokens ?? 0);
}
