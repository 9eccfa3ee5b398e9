import type { AuditedViolation, SessionAudit } from "../audit/audit-data.ts";
import type { CacheMissCause, WasteKind } from "../events.ts";
import type { WasteItem } from "../reports.ts";
import { formatInteger } from "../util/format.ts";

export const WASTE_LABELS: Record<WasteKind, string> = {
  repeat: "repeated result",
  overlap: "lines read again",
};

export const CACHE_MISS_LABELS: Record<CacheMissCause, string> = {
  expired: "expired while idle",
  model_changed: "model changed",
  system_changed: "system prompt changed",
  tools_changed: "tools changed",
  history_changed: "history changed",
  unknown: "cause unknown",
};

export const getWasteSubject = ({ path, command, tool }: WasteItem): string =>
  path ?? (command ? `${tool}: ${command}` : tool);

export function describeRuleState({ verdict, lost_at_compaction: compactionIndex }: AuditedViolation): string {
  if (compactionIndex !== undefined) return `the rule was ${verdict} at compaction ${compactionIndex}`;
  if (verdict === "unknown") return "the transcript does not show whether the agent had the rule";
  return verdict === "unseen" ? "the transcript does not show the rule in the context" : "the rule was in context";
}

const MAX_LIST_LENGTH = 3;

/** Joins the first MAX_LIST_LENGTH distinct `items`, and appends the count of the rest. */
export function formatList(items: readonly string[]): string {
  const distinctItems = [...new Set(items)];
  const omittedCount = distinctItems.length - MAX_LIST_LENGTH;
  const suffix = omittedCount > 0 ? ` and ${formatInteger(omittedCount)} more` : "";
  return distinctItems.slice(0, MAX_LIST_LENGTH).join(", ") + suffix;
}

/** Returns the last segment of `path`, which can come from another platform. */
export const getBaseName = (path: string): string => path.split(/[\\/]/).findLast(Boolean) ?? path;

export const getSessionTitle = ({ title, id }: Pick<SessionAudit, "title" | "id">): string => title ?? id;

export function formatUsd(usd: number): string {
  if (usd > 0 && usd < 0.005) return "<$0.01";
  const cents = Math.round(usd * 100);
  return `$${formatInteger(Math.floor(cents / 100))}.${String(cents % 100).padStart(2, "0")}`;
}

/** The name of each source of a scope, as the object of a sentence. */
export const SCOPE_SOURCE_LABELS = {
  plan: "the approved plan",
  contract: "the contract",
  policy: "the policy",
} as const;
