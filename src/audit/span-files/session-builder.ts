import { createEmptyUsage } from "../../budget/cost/usage.ts";
import { createReportFromTotals } from "../../budget/report.ts";
import { createWasteTotals } from "../../budget/waste-log.ts";
import type { Usage } from "../../events.ts";
import type { Finding } from "../../findings.ts";
import type { DriftFile, SessionBudget, WasteItem } from "../../reports.ts";
import type { SpanAttributes } from "../../telemetry/names.ts";
import type { AbsentData, AuditedRule, AuditedViolation, SessionAudit } from "../audit-data.ts";
import type { TimelineEntry, TimelineRecorder } from "../timeline.ts";
import { WriteTable } from "../write-table.ts";
import { CompactionTable } from "./compaction-table.ts";
import { CostTable } from "./cost-table.ts";
import type { FileSpan } from "./read-spans.ts";
import { parseEnumValue, type RuleResolver, RuleTable } from "./rule-table.ts";

/** The session id of all spans that have no `gen_ai.conversation.id`. */
export const NO_CONVERSATION_ID = "(no conversation id)";
const MAX_WASTE_ITEM_COUNT = 100;

interface SessionSpan extends FileSpan {
  type: Finding["type"];
  turn: number;
  /** The id of the inline subagent. Undefined for the session's main thread. */
  agent?: string;
}

type SessionIdentity = Pick<SessionAudit, "id" | "file" | "parent">;
type TimelineDetails = Omit<TimelineEntry, keyof SessionSpan>;

/**
 * Builds the `SessionAudit` of one session from its spans. To report a new attribute, read it in the method of its
 * span type and add the result in `buildAudit`. Totals are sums over spans and not the cumulative values of the last
 * turn, because those restart when an application is run again.
 */
export class SessionBuilder {
  readonly timeline: TimelineRecorder | undefined;
  readonly #identity: SessionIdentity;
  readonly #rules: RuleTable;
  readonly #compactions = new CompactionTable();
  readonly #costs = new CostTable();
  readonly #counts = { operator_turns: 0, model_calls: 0, tool_calls: 0 };
  readonly #usage: Usage = createEmptyUsage();
  readonly #violations: [rule: AuditedRule, violation: Omit<AuditedViolation, "id" | "text" | "severity">][] = [];
  readonly #waste: SessionBudget["waste"] = {
    repeat: createWasteTotals(),
    overlap: createWasteTotals(),
    failed: createWasteTotals(),
    unreferenced: createWasteTotals(),
  };
  readonly #provenTokensByPath = new Map<string, number>();
  readonly #driftFiles = new Map<string, DriftFile>();
  readonly #writes = new WriteTable();
  readonly #turnNumbers = new Set<number>();
  readonly #absentData = new Set<AbsentData>();
  #wasteItems: WasteItem[] = [];
  #resultTokens = 0;
  #startTime = Number.POSITIVE_INFINITY;
  #endTime = 0;
  #harness = "unknown";
  #lastTurn: SessionSpan | undefined;

  constructor(identity: SessionIdentity, resolveRule: RuleResolver, timeline: TimelineRecorder | undefined) {
    this.#identity = identity;
    this.#rules = new RuleTable(resolveRule);
    this.timeline = timeline;
  }

  /** `span.turn` is undefined if the file has no span for the turn, as after a crash. It then follows the last one. */
  recordSpan(span: Omit<SessionSpan, "turn"> & { turn?: number }): void {
    const sessionSpan = { ...span, turn: span.turn ?? (this.#lastTurn?.turn ?? 0) + 1 };
    const { type, turn, startTime, time, agent, attributes } = sessionSpan;
    if (span.turn === undefined) this.#absentData.add("turn_spans");
    this.#startTime = Math.min(this.#startTime, startTime);
    this.#endTime = Math.max(this.#endTime, time);
    this.#turnNumbers.add(turn);
    this.#harness = attributes["constraintguard.harness"] ?? this.#harness;
    const details = this.#recordByType(sessionSpan);
    const isFailed = type !== "violation" && type !== "drift" && attributes["error.type"] !== undefined;
    this.timeline?.recordEntry({ type, turn, startTime, time, agent, isFailed, ...details });
  }

  buildAudit(skippedLineCount: number): SessionAudit {
    const totals = this.#lastTurn?.attributes ?? {};
    const compactions = this.#compactions.buildCompactions(this.#rules);
    const activeIds = totals["constraintguard.constraints.ids"] ?? [];
    const hasAllIds = (totals["constraintguard.constraints.count"] ?? 0) <= activeIds.length;
    const conditions: [AbsentData, boolean][] = [
      ["conversation_id", this.#identity.id === NO_CONVERSATION_ID],
      ["rule_text", this.#rules.unresolvedCount > 0],
      ["rule_ids", !hasAllIds],
      [
        "surviving_rules",
        compactions.some(({ unlisted_verdicts: counts }) => counts?.survived || counts?.resent || counts?.unknown),
      ],
      ["budget_limits", totals["constraintguard.budget.over_budget"] === true],
    ];
    return {
      ...this.#identity,
      harness: this.#harness,
      started: new Date(this.#startTime).toJSON() ?? undefined,
      ended: new Date(this.#endTime).toJSON() ?? undefined,
      turns: this.#turnNumbers.size,
      ...this.#counts,
      skipped_lines: skippedLineCount,
      usage: this.#usage,
      cost: this.#costs.getCost(),
      constraints: this.#rules.listRules(hasAllIds && !this.#absentData.has("turn_spans") ? activeIds : undefined),
      compactions,
      violations: this.#violations.map(([{ id, text, severity = "must" }, violation]) => ({
        id,
        text,
        severity,
        ...violation,
      })),
      budget: this.#buildBudget(totals),
      scope: this.#buildScope(totals),
      out_of_scope_writes: this.#writes.listWrites(),
      absent: [...conditions.flatMap(([name, isAbsent]) => (isAbsent ? name : [])), ...this.#absentData],
    };
  }

  #recordByType(span: SessionSpan): TimelineDetails {
    const { attributes } = span;
    switch (span.type) {
      case "turn":
        this.#counts.operator_turns++;
        this.#rules.recordActiveRules(attributes);
        if (span.turn >= (this.#lastTurn?.turn ?? 0)) this.#lastTurn = span;
        return {};
      case "chat":
        return this.#recordModelCall(attributes);
      case "tool": {
        this.#counts.tool_calls++;
        this.#resultTokens += attributes["constraintguard.tool.result_tokens"] ?? 0;
        const outcome = attributes["constraintguard.tool.outcome"];
        return { content: attributes["gen_ai.tool.name"], isFailed: outcome === "failed" || outcome === "blocked" };
      }
      case "compaction":
        return {
          category: parseEnumValue(attributes["constraintguard.compaction.trigger"], ["auto", "manual", "window"]),
          compactionIndex: this.#compactions.recordCompaction(span),
        };
      case "dropped": {
        const rule = this.#rules.recordRule(attributes);
        this.#compactions.recordLoss(span, rule);
        if (attributes["constraintguard.constraint.evidence"] === undefined) this.#absentData.add("evidence");
        return { content: rule.text };
      }
      case "violation":
        return this.#recordViolation(span);
      case "waste":
        return this.#recordWaste(span);
      case "cache_miss":
        return { category: this.#costs.recordCacheMiss(attributes, span.turn).cause };
      case "drift":
        return this.#recordDrift(span);
    }
  }

  #recordModelCall(attributes: SpanAttributes): TimelineDetails {
    const inputTokens = attributes["gen_ai.usage.input_tokens"] ?? 0;
    const cacheReadTokens = attributes["gen_ai.usage.cache_read.input_tokens"] ?? 0;
    const cacheWriteTokens = attributes["gen_ai.usage.cache_write.input_tokens"] ?? 0;
    this.#counts.model_calls++;
    this.#costs.recordModelCall(attributes);
    this.#usage.input += Math.max(0, inputTokens - cacheReadTokens - cacheWriteTokens);
    this.#usage.cache_read += cacheReadTokens;
    this.#usage.cache_write += cacheWriteTokens;
    this.#usage.output += attributes["gen_ai.usage.output_tokens"] ?? 0;
    return { content: attributes["gen_ai.request.model"], inputTokens };
  }

  #recordViolation({ attributes, turn, time }: SessionSpan): TimelineDetails {
    const rule = this.#rules.recordRule(attributes);
    const tool = attributes["gen_ai.tool.name"] ?? "an unknown tool";
    const detail = attributes["constraintguard.constraint.detail"];
    if (detail === undefined) this.#absentData.add("violation_details");
    const verdicts = ["kept", "reworded", "weakened", "dropped", "unseen"] as const;
    this.#violations.push([
      rule,
      {
        verdict: parseEnumValue(attributes["constraintguard.constraint.verdict"], verdicts) ?? "unknown",
        decision: parseEnumValue(attributes["constraintguard.constraint.decision"], ["ask", "deny"]) ?? "record",
        blocked: attributes["constraintguard.constraint.blocked"] === true,
        tool,
        detail: detail ?? `a call of ${tool}`,
        turn,
        time: new Date(time).toJSON() ?? "",
        lost_at_compaction: this.#compactions.findIndex(attributes),
      },
    ]);
    return { content: rule.text };
  }

  #recordWaste({ attributes, turn }: SessionSpan): TimelineDetails {
    const kind = parseEnumValue(attributes["constraintguard.waste.kind"], ["repeat", "overlap"]);
    if (!kind) return {};
    const item: WasteItem = {
      kind,
      proven: attributes["constraintguard.waste.proven"] === true,
      tool: attributes["gen_ai.tool.name"] ?? "an unknown tool",
      path: attributes["constraintguard.waste.path"],
      command: attributes["constraintguard.waste.command"],
      lines: attributes["constraintguard.waste.lines"],
      usd: attributes["constraintguard.waste.cost_usd"],
      tokens: attributes["constraintguard.waste.tokens"] ?? 0,
      carried_tokens: attributes["constraintguard.waste.carried_tokens"] ?? 0,
      turn,
    };
    this.#waste[kind].count++;
    this.#waste[kind].usd += item.usd ?? 0;
    this.#waste[kind].tokens += item.tokens;
    this.#waste[kind].carried_tokens += item.carried_tokens;
    const path = item.path ?? `(${item.tool})`;
    if (item.proven) this.#provenTokensByPath.set(path, (this.#provenTokensByPath.get(path) ?? 0) + item.tokens);
    if (this.#wasteItems.push(item) > 2 * MAX_WASTE_ITEM_COUNT) this.#wasteItems = this.#getCostliestItems();
    this.#absentData.add("later_turns");
    return { category: kind, content: item.path ?? item.tool };
  }

  #getCostliestItems(): WasteItem[] {
    return this.#wasteItems
      .toSorted((a, b) => b.carried_tokens - a.carried_tokens || b.tokens - a.tokens)
      .slice(0, MAX_WASTE_ITEM_COUNT);
  }

  #recordDrift({ attributes, turn }: SessionSpan): TimelineDetails {
    const path = attributes["constraintguard.scope.path"] ?? "";
    const zone = parseEnumValue(attributes["constraintguard.scope.zone"], ["excluded", "protected"]) ?? "outside";
    const file = this.#driftFiles.getOrInsert(path, {
      path,
      zone,
      points: 0,
      changed: false,
      blocked: 0,
      suspected: false,
    });
    file.points += attributes["constraintguard.scope.points"] ?? 0;
    const blocked = attributes["constraintguard.scope.blocked"] === true;
    const suspected = attributes["constraintguard.scope.suspected"] === true;
    this.#writes.recordWrite({ path, zone, turn, blocked, suspected });
    if (blocked) file.blocked++;
    else {
      file.suspected = suspected && (file.suspected || !file.changed);
      file.changed = true;
    }
    return { category: zone, content: path };
  }

  #buildBudget(totals: SpanAttributes): SessionAudit["budget"] {
    const unused = [...this.#provenTokensByPath].map(([path, tokens]) => ({ path, tokens }));
    const unusedTokens = unused.reduce((sum, { tokens }) => sum + tokens, 0);
    const files = totals["constraintguard.budget.file_count"] ?? 0;
    // An application that runs its tools outside the guard has no tool spans, but its turns report the results.
    const tokens = Math.max(this.#resultTokens, totals["constraintguard.budget.total_tokens"] ?? 0);
    return {
      ...createReportFromTotals({ tokens, files, unused, unusedTokens }, {}),
      over_budget: totals["constraintguard.budget.over_budget"] === true,
      estimated: true,
      suspected_tokens: 0,
      waste: this.#waste,
      cache_misses: this.#costs.getCacheMisses(),
      items: this.#getCostliestItems(),
    };
  }

  #buildScope(totals: SpanAttributes): SessionAudit["scope"] {
    const files = [...this.#driftFiles.values()];
    const score = totals["constraintguard.scope.drift_score"];
    if (score === undefined && files.length === 0) return null;
    return {
      source: parseEnumValue(totals["constraintguard.scope.source"], ["plan", "contract", "policy"]),
      drift_score: score ?? files.reduce((sum, { points }) => sum + points, 0),
      over_threshold: totals["constraintguard.scope.over_threshold"] === true,
      files,
      out_of_scope: files.flatMap(({ path, changed }) => (changed ? path : [])),
      blocked: files.reduce((sum, { blocked }) => sum + blocked, 0),
    };
  }
}
