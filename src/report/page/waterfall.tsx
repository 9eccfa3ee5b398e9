import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { SessionTimeline, SpanRow } from "../../audit/audit-data.ts";
import { formatCount } from "../../util/format.ts";
import { Paragraph, StatusBadge } from "./components.tsx";
import { getTurnElementId, type Route } from "./navigation.ts";
import { PaginatedList } from "./pagination.tsx";
import { useViewState } from "./view-state.ts";

const SPAN_NAMES: Record<SpanRow[1], string> = {
  turn: "invoke_agent",
  chat: "chat",
  tool: "execute_tool",
  compaction: "compaction",
  dropped: "constraint.dropped",
  violation: "constraint.violation",
  waste: "budget.waste",
  cache_miss: "budget.cache_miss",
  drift: "scope.drift",
};

const SPAN_BADGES = [
  ["compaction", "blue", "compaction"],
  ["dropped", "red", "lost rule"],
  ["violation", "red", "violation"],
  ["drift", "amber", "out-of-scope write"],
  ["cache_miss", "amber", "cache miss"],
  ["waste", "amber", "wasted result"],
] as const;

export function formatDuration(durationMs: number): string {
  if (durationMs < 1000) return `${durationMs} ms`;
  if (durationMs < 120_000) return `${(durationMs / 1000).toFixed(1)} s`;
  return durationMs < 7_200_000 ? `${Math.round(durationMs / 60_000)} min` : `${(durationMs / 3_600_000).toFixed(1)} h`;
}

export function SpanWaterfall({ timeline, route }: { timeline: SessionTimeline; route: Route }): JSX.Element {
  const turns = useMemo(() => [...Map.groupBy(timeline.spans, ([turn]) => turn)], [timeline]);
  if (turns.length === 0) return <Paragraph>This session has no spans.</Paragraph>;
  const linkedTurnIndex = turns.findIndex(([turn]) => turn === route.turn);
  return (
    <>
      <PaginatedList name="turns" items={turns} initialCount={20} minCount={linkedTurnIndex + 1}>
        {(visibleTurns) => (
          <>
            {visibleTurns.map(([turn, spans]) => (
              <TurnDetails key={turn} turn={turn} spans={spans} />
            ))}
          </>
        )}
      </PaginatedList>
      {timeline.omittedSpanCount > 0 && (
        <Paragraph>{`${formatCount(timeline.omittedSpanCount, "later span")} left out. \`cg otel trace\` exports them all.`}</Paragraph>
      )}
    </>
  );
}

function TurnDetails({ turn, spans }: { turn: number; spans: SpanRow[] }): JSX.Element {
  const [open, setOpen] = useViewState(getTurnElementId(turn), false);
  const turnStartMs = Math.min(...spans.map((span) => span[3]));
  const turnDurationMs = Math.max(1, ...spans.map((span) => span[3] + span[4] - turnStartMs));
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary id={getTurnElementId(turn)} data-item>
        <strong>Turn {turn}</strong>
        <span class="hint">
          {formatCount(spans.length, "span")} · {formatDuration(turnDurationMs)}
        </span>
        {SPAN_BADGES.map(([type, color, noun]) => {
          const count = spans.filter((span) => span[1] === type).length;
          return (
            count > 0 && (
              <StatusBadge key={type} color={color}>
                {formatCount(count, noun)}
              </StatusBadge>
            )
          );
        })}
      </summary>
      {open && (
        <ol class="waterfall" aria-label={`Spans of turn ${turn}`}>
          {spans.map((span) => {
            const [, type, label, spanStartMs, spanDurationMs, failed] = span;
            return (
              <li key={span} class={`${type}${failed ? " failed" : ""}`}>
                <span class="name">
                  <b>{SPAN_NAMES[type]}</b> {label}
                  {failed === 1 && " (failed)"}
                </span>
                <span class="track">
                  <i
                    style={{
                      left: `${(100 * (spanStartMs - turnStartMs)) / turnDurationMs}%`,
                      width: `${(100 * spanDurationMs) / turnDurationMs}%`,
                    }}
                  />
                </span>
                <span class="duration">{spanDurationMs > 0 && formatDuration(spanDurationMs)}</span>
              </li>
            );
          })}
        </ol>
      )}
    </details>
  );
}
