/**
 * Creates spans for past events. Span and trace IDs are derived from the events, so no process has to keep them in
 * memory.
 */
import type { Finding } from "../../src/findings.ts";
import { describeFinding, type SpanDescription, type TelemetryContext } from "../../src/telemetry/spans.ts";

/**
 * A JSON-serializable span to which the content capture settings have been applied. `key` is unique within a session.
 */
export interface RecordedSpan extends SpanDescription {
  key: string;
  turn: number;
  /** The `key` of the parent span. It is undefined for the root span of a turn. */
  parent?: string;
  link?: { turn: number; key: string };
  startTime: number;
  time: number;
}

export interface SpanIds {
  traceId: string;
  spanId: string;
}

/** The span that `TRACEPARENT` and `TRACESTATE` describe. If `traceFlags` is undefined, it is sampled. */
export interface RemoteParent extends SpanIds {
  traceFlags?: number;
  traceState?: string;
}

export interface IdentifiedSpan extends SpanDescription, SpanIds {
  /** The W3C `tracestate` that the span inherits from the remote parent of its trace. */
  traceState?: string;
  parent?: SpanIds & { isRemote?: boolean };
  link?: SpanIds;
  startTime: number;
  time: number;
}

/** Returns the first `hexDigitCount` hexadecimal digits of the SHA-256 hash of `text`. */
export function computeHash(text: string, hexDigitCount: number): string {
  // `node:crypto` is loaded on demand, because most hook invocations do not use it.
  return process.getBuiltinModule("node:crypto").hash("sha256", text).slice(0, hexDigitCount);
}

type IdDeriver = (sessionKey: string, key: string | number) => string;

/** Returns a function that derives IDs and reuses the last one, because consecutive spans share a trace and a parent. */
function createIdDeriver(hexDigitCount: number): IdDeriver {
  let last: { sessionKey: string; key: string | number; id: string } | undefined;
  return (sessionKey, key) => {
    if (last?.key !== key || last.sessionKey !== sessionKey)
      last = { sessionKey, key, id: computeHash(`${sessionKey}\n${key}`, hexDigitCount) };
    return last.id;
  };
}

const computeTraceId = createIdDeriver(32);
const computeSpanId = createIdDeriver(16);
const computeRelatedSpanId = createIdDeriver(16);
const getTurnKey = (turn: number): string => `turn ${turn}`;
const getCompactionKey = (index: number): string => `compaction ${index}`;

/**
 * Returns a function that converts each finding of a session, in order, to a span. A span key is derived from the
 * finding's identity and not from its index, because replaying an incomplete transcript ends the last turn early, which
 * shifts the indexes of later findings.
 * @param isFullReplay True if the findings come from a replay of the session from its start. False for hooks, which
 * pass only completed findings.
 */
export function createSpanRecorder(
  context: TelemetryContext,
  isFullReplay: boolean,
): (finding: Finding) => RecordedSpan {
  const keyCountsInTurn = new Map<string, number>();
  let lastToolCallKey = "";

  function getFindingIdentity(finding: Finding): string {
    switch (finding.type) {
      case "turn":
        return getTurnKey(finding.turn);
      case "compaction":
        return getCompactionKey(finding.index);
      case "chat":
        // A transcript can record the `id` and end time of a response after its first part, so a replay uses
        // `startTime`.
        return isFullReplay ? `chat ${finding.startTime}` : `chat ${finding.id ?? finding.time}`;
      case "tool":
        lastToolCallKey = `${finding.call.id} ${finding.startTime}`;
        return `tool ${lastToolCallKey}`;
      case "dropped":
        return `dropped ${finding.compaction.index} ${finding.rule.exportId}`;
      case "violation":
        return `violation ${lastToolCallKey} ${finding.rule.exportId}`;
      case "drift":
        return `drift ${finding.suspected ? finding.time : lastToolCallKey} ${finding.path}`;
      case "cache_miss":
        return `cache_miss ${finding.tokens}`;
      case "waste":
        return `waste ${finding.kind} ${finding.tool} ${finding.tokens} ${finding.path}`;
    }
  }

  function createSpanKey(finding: Finding): string {
    const identity = getFindingIdentity(finding);
    if (finding.type === "turn") keyCountsInTurn.clear();
    if (finding.type === "turn" || finding.type === "compaction") return identity;
    // `identity` is hashed because it can contain a file path, which is user content.
    const key = computeHash(`${finding.turn} ${finding.agent} ${identity}`, 16);
    const occurrenceIndex = keyCountsInTurn.get(key) ?? 0;
    keyCountsInTurn.set(key, occurrenceIndex + 1);
    return `${key} ${occurrenceIndex}`;
  }

  return (finding) => {
    const { turn, startTime, time } = finding;
    const { name, kind, attributes } = describeFinding(finding, context);
    const span: RecordedSpan = { name, kind, attributes, key: createSpanKey(finding), turn, startTime, time };
    if (finding.type === "dropped" && finding.compaction.turn === turn) {
      span.parent = getCompactionKey(finding.compaction.index);
    } else if (finding.type !== "turn") span.parent = getTurnKey(turn);
    if (finding.type === "violation" && finding.lostAt) {
      span.link = { turn: finding.lostAt.turn, key: getCompactionKey(finding.lostAt.index) };
    }
    return span;
  };
}

/**
 * Derives the trace and span IDs of a recorded span, its parent and its link from `sessionKey`.
 * @param remoteParents The harness's span for each turn number. The spans of that turn use its trace ID.
 */
export function assignSpanIds(
  { name, kind, attributes, startTime, time, key, turn, parent, link }: RecordedSpan,
  sessionKey: string,
  remoteParents: Readonly<Record<number, RemoteParent>> = {},
): IdentifiedSpan {
  const deriveSpanIds = (turnNumber: number, spanKey: string): SpanIds => ({
    traceId: remoteParents[turnNumber]?.traceId ?? computeTraceId(sessionKey, turnNumber),
    spanId: (spanKey === key ? computeSpanId : computeRelatedSpanId)(sessionKey, spanKey),
  });
  const remoteParent = remoteParents[turn];
  const { traceId, spanId } = deriveSpanIds(turn, key);
  return {
    name,
    kind,
    attributes,
    startTime,
    time,
    traceId,
    spanId,
    traceState: remoteParent?.traceState,
    parent: parent
      ? deriveSpanIds(turn, parent)
      : remoteParent && { traceId, spanId: remoteParent.spanId, isRemote: true },
    link: link && deriveSpanIds(link.turn, link.key),
  };
}
