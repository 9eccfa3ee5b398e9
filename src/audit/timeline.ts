import type { Finding } from "../findings.ts";
import { truncateLine } from "../util/format.ts";
import type { SessionTimeline } from "./audit-data.ts";

/** These per-session limits bound the load time of an HTML report with hundreds of sessions. */
const MAX_ACTIVITY_SPAN_COUNT = 1500;
const MAX_FINDING_SPAN_COUNT = 1000;
const MAX_CONTEXT_SAMPLE_COUNT = 1000;

/** One span of the timeline, from a finding or from a span file. */
export interface TimelineEntry extends Pick<Finding, "type" | "turn" | "startTime" | "time" | "agent"> {
  /** The two parts of the label. `content` is omitted from a redacted report. */
  category?: string;
  content?: string;
  isFailed?: boolean;
  inputTokens?: number;
  compactionIndex?: number;
}

/** Builds the `SessionTimeline` of one session from its findings. */
export class TimelineRecorder {
  readonly #timeline: SessionTimeline = { context: [], compactions: [], spans: [], omittedSpanCount: 0 };
  readonly #remainingCapacity = {
    activity: MAX_ACTIVITY_SPAN_COUNT,
    waste: MAX_FINDING_SPAN_COUNT,
    finding: MAX_FINDING_SPAN_COUNT,
  };
  #sessionStartTime: number | undefined;
  #modelCallCount = 0;
  #samplingStride = 1;
  readonly #shouldRedact: boolean;

  constructor(shouldRedact: boolean) {
    this.#shouldRedact = shouldRedact;
  }

  recordFinding(finding: Finding): void {
    const { type, turn, startTime, time, agent } = finding;
    this.recordEntry({ type, turn, startTime, time, agent, isFailed: hasFailed(finding), ...describeFinding(finding) });
  }

  recordEntry(entry: TimelineEntry): void {
    const { type, turn, startTime, time, agent, compactionIndex } = entry;
    this.#sessionStartTime ??= startTime;
    const timeline = this.#timeline;
    const startMs = Math.round(startTime - this.#sessionStartTime);
    if (agent === undefined && compactionIndex !== undefined)
      timeline.compactions.push([compactionIndex, this.#modelCallCount]);
    if (agent === undefined && type === "chat") this.#sampleContextSize(startMs, entry.inputTokens ?? 0);
    const kind = type === "chat" || type === "tool" ? "activity" : type === "waste" ? "waste" : "finding";
    // Every turn is kept, so that each link to a turn has a target.
    if (type !== "turn" && this.#remainingCapacity[kind]-- <= 0) timeline.omittedSpanCount++;
    else {
      const label = truncateLine(`${entry.category ?? ""} ${(!this.#shouldRedact && entry.content) || ""}`, 80);
      timeline.spans.push([turn, type, label, startMs, Math.round(time - startTime), entry.isFailed ? 1 : 0]);
    }
  }

  buildTimeline(): SessionTimeline {
    const { spans } = this.#timeline;
    spans.sort((a, b) => a[0] - b[0] || Number(b[1] === "turn") - Number(a[1] === "turn") || a[3] - b[3]);
    return this.#timeline;
  }

  #sampleContextSize(time: number, tokens: number): void {
    if (this.#modelCallCount++ % this.#samplingStride !== 0 || tokens === 0) return;
    if (this.#timeline.context.push([this.#modelCallCount, time, tokens]) <= MAX_CONTEXT_SAMPLE_COUNT) return;
    this.#timeline.context = this.#timeline.context.filter((_, index) => index % 2 === 0);
    this.#samplingStride *= 2;
  }
}

function describeFinding(finding: Finding): Partial<TimelineEntry> {
  switch (finding.type) {
    case "turn":
      return {};
    case "chat":
      return { content: finding.model, inputTokens: finding.contextTokens };
    case "tool":
      return { content: finding.call.name };
    case "compaction":
      return { category: finding.trigger, compactionIndex: finding.index };
    case "dropped":
      return { content: finding.rule.text };
    case "violation":
      return { category: finding.blocked ? "blocked:" : undefined, content: finding.rule.text };
    case "waste":
      return { category: finding.kind, content: finding.path ?? finding.command ?? finding.tool };
    case "cache_miss":
      return { category: finding.cause };
    case "drift":
      return { category: finding.blocked ? `blocked: ${finding.zone}` : finding.zone, content: finding.path };
  }
}

function hasFailed(finding: Finding): boolean {
  if (finding.type === "tool") return finding.outcome === "failed" || finding.outcome === "blocked";
  return "errorType" in finding && finding.errorType !== undefined;
}
