import type { SpanAttributes } from "../../telemetry/names.ts";
import type { AuditedCompaction, AuditedRule, AuditedVerdict } from "../audit-data.ts";
import type { RuleTable } from "./rule-table.ts";

interface CompactionSpan {
  turn: number;
  time: number;
  agent?: string;
  attributes: SpanAttributes;
}

type Loss = Pick<AuditedVerdict, "verdict" | "evidence" | "repinned">;

interface CompactionEntry {
  index: number;
  /** Undefined until the compaction's own span is read. */
  span?: CompactionSpan;
  firstSpan: CompactionSpan;
  losses: Map<AuditedRule, Loss>;
}

const getExportedIndex = (attributes: SpanAttributes): number | undefined =>
  attributes["constraintguard.compaction.index"];

/** Joins the `compaction` spans of one session with their `dropped` spans, in any order. */
export class CompactionTable {
  readonly #entries: CompactionEntry[] = [];
  /** The latest entry for each exported index. An application that is run again repeats the indexes. */
  readonly #entriesByExportedIndex = new Map<number | undefined, CompactionEntry>();
  #maxIndex = 0;

  /** Returns the index of the compaction in the report. */
  recordCompaction(span: CompactionSpan): number {
    const existingEntry = this.#entriesByExportedIndex.get(getExportedIndex(span.attributes));
    const entry = existingEntry && !existingEntry.span ? existingEntry : this.#addEntry(span);
    entry.span = span;
    return entry.index;
  }

  recordLoss(span: CompactionSpan, rule: AuditedRule): void {
    const { attributes } = span;
    const entry = this.#entriesByExportedIndex.get(getExportedIndex(attributes)) ?? this.#addEntry(span);
    entry.losses.set(rule, {
      verdict: attributes["constraintguard.constraint.verdict"] === "weakened" ? "weakened" : "dropped",
      evidence: attributes["constraintguard.constraint.evidence"] ?? "",
      repinned: attributes["constraintguard.constraint.repinned"] === true,
    });
  }

  /** Returns the report's index of the compaction that `attributes` refer to, if they refer to one. */
  findIndex(attributes: SpanAttributes): number | undefined {
    const exportedIndex = getExportedIndex(attributes);
    return exportedIndex && (this.#entriesByExportedIndex.get(exportedIndex)?.index ?? exportedIndex);
  }

  buildCompactions(ruleTable: RuleTable): AuditedCompaction[] {
    const lastLosses = new Map<AuditedRule, Loss>();
    return this.#entries
      .sort((a, b) => a.index - b.index)
      .map(({ index, span, firstSpan, losses }) => {
        const { turn, time, agent, attributes } = span ?? firstSpan;
        // A rule that was already lost is listed by the compaction, but gets no second `dropped` span.
        for (const id of attributes["constraintguard.conformance.dropped.ids"] ?? []) {
          const rule = ruleTable.getRule(id);
          const lastLoss = lastLosses.get(rule);
          if (lastLoss) losses.getOrInsert(rule, { verdict: lastLoss.verdict, evidence: "", repinned: false });
        }
        for (const [rule, loss] of losses) lastLosses.set(rule, loss);
        const getSize = (name: "pin" | "history"): AuditedCompaction["pin"] => ({
          count: attributes[`constraintguard.${name}.count`] ?? 0,
          tokens: attributes[`constraintguard.${name}.tokens`] ?? 0,
        });
        return {
          index,
          turn,
          time: new Date(time).toJSON() ?? "",
          trigger: attributes["constraintguard.compaction.trigger"] ?? "unknown",
          agent,
          tokens_before: attributes["constraintguard.compaction.tokens_before"],
          tokens_after: attributes["constraintguard.compaction.tokens_after"],
          verdicts: [...losses].map(([{ id, text, severity = "must" }, loss]) => ({ id, ...loss, text, severity })),
          unlisted_verdicts: {
            survived: attributes["constraintguard.conformance.survived"] ?? 0,
            resent: attributes["constraintguard.conformance.resent.count"] ?? 0,
            lost: Math.max(0, (attributes["constraintguard.conformance.dropped.count"] ?? 0) - losses.size),
            unknown: attributes["constraintguard.conformance.unknown.count"] ?? 0,
          },
          pin: getSize("pin"),
          history: getSize("history"),
        };
      });
  }

  #addEntry(firstSpan: CompactionSpan): CompactionEntry {
    const exportedIndex = getExportedIndex(firstSpan.attributes);
    const isUnique =
      exportedIndex !== undefined &&
      !this.#entriesByExportedIndex.has(exportedIndex) &&
      this.#entries.length === this.#entriesByExportedIndex.size;
    const entry = { index: isUnique ? exportedIndex : this.#maxIndex + 1, firstSpan, losses: new Map() };
    this.#maxIndex = Math.max(this.#maxIndex, entry.index);
    this.#entries.push(entry);
    this.#entriesByExportedIndex.set(exportedIndex, entry);
    return entry;
  }
}
