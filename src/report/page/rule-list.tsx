import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { AuditedCompaction, AuditedRule, AuditedVerdict, SessionAudit } from "../../audit/audit-data.ts";
import { hasLostVerdict } from "../../audit/totals.ts";
import { truncateLine } from "../../util/format.ts";
import { sumBy } from "../../util/sum.ts";
import { StatusBadge } from "./components.tsx";
import { PaginatedList } from "./pagination.tsx";
import { VERDICT_STYLES } from "./verdict-styles.ts";
import { useViewState } from "./view-state.ts";

/** Consecutive compactions after which a rule had the same verdict and pin status. */
interface VerdictRange {
  firstIndex: number;
  lastIndex: number;
  verdict: AuditedVerdict;
  excerpts: Set<string>;
}

function getVerdictRanges(rule: AuditedRule, compactions: readonly AuditedCompaction[]): VerdictRange[] {
  const ranges: VerdictRange[] = [];
  for (const { index, verdicts } of compactions) {
    const verdict = verdicts.find(({ id, text }) => id === rule.id && text === rule.text);
    if (!verdict) continue;
    let range = ranges.at(-1);
    if (range?.lastIndex !== index - 1 || describeVerdict(range.verdict) !== describeVerdict(verdict)) {
      range = { firstIndex: index, lastIndex: index, verdict, excerpts: new Set() };
      ranges.push(range);
    }
    range.lastIndex = index;
    if (verdict.evidence) range.excerpts.add(verdict.evidence);
  }
  return ranges;
}

const describeVerdict = ({ verdict, repinned, resent }: AuditedVerdict): string =>
  resent ? "sent again" : `${verdict}${repinned ? ", pinned back" : ""}`;

function formatRuleOrigin({ origin, source, turn, status }: AuditedRule): string | undefined {
  const originText = origin === "user" && turn !== undefined ? `said in message ${turn}` : (source ?? origin);
  return status === undefined || status === "active" ? originText : `${originText}, ${status} later`;
}

export function RuleList({ session: { constraints, compactions } }: { session: SessionAudit }): JSX.Element {
  const rows = useMemo(
    () =>
      constraints
        .map((rule, ruleIndex) => {
          const ranges = getVerdictRanges(rule, compactions);
          const lostRanges = ranges.filter(({ verdict }) => hasLostVerdict(verdict));
          return {
            rule,
            ruleIndex,
            ranges,
            lossCount: sumBy(lostRanges, (range) => range.lastIndex - range.firstIndex + 1),
          };
        })
        .sort((a, b) => b.lossCount - a.lossCount || b.ranges.length - a.ranges.length),
    [constraints],
  );
  return (
    <PaginatedList name="rules" items={rows} initialCount={10}>
      {(visibleRows) => (
        <ul class="list">
          {visibleRows.map((row) => (
            <RuleItem key={row.ruleIndex} {...row} />
          ))}
        </ul>
      )}
    </PaginatedList>
  );
}

function RuleItem({
  rule,
  ruleIndex,
  ranges,
}: {
  rule: AuditedRule;
  ruleIndex: number;
  ranges: VerdictRange[];
}): JSX.Element {
  const [selectedIndex, setSelectedIndex] = useViewState(`rule-${ruleIndex}`, -1);
  const selectedRange = ranges[selectedIndex];
  return (
    <li class="rule" tabIndex={-1} data-item>
      <div>
        <q>{truncateLine(rule.text, 400)}</q>
        <small>{[rule.severity, formatRuleOrigin(rule)].filter(Boolean).join(" · ")}</small>
      </div>
      <div class="verdicts">
        {ranges.map(({ firstIndex, lastIndex, verdict }, index) => (
          <button
            key={firstIndex}
            type="button"
            aria-expanded={index === selectedIndex}
            onClick={() => setSelectedIndex(index === selectedIndex ? -1 : index)}
          >
            <StatusBadge color={VERDICT_STYLES[verdict.verdict].color}>{describeVerdict(verdict)}</StatusBadge>
            <small>
              {firstIndex === lastIndex ? `compaction ${firstIndex}` : `compactions ${firstIndex}–${lastIndex}`}
            </small>
          </button>
        ))}
      </div>
      {selectedRange && (
        <div class="evidence" role="status">
          {VERDICT_STYLES[selectedRange.verdict.verdict].description}
          {[...selectedRange.excerpts].map((excerpt) => (
            <blockquote key={excerpt}>{excerpt}</blockquote>
          ))}
        </div>
      )}
    </li>
  );
}
