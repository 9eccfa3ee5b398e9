/** Audits a span file: assigns each span to a session and a turn, and passes it to that session's builder. */
import { ConstraintGuardError } from "../../errors.ts";
import type { Finding } from "../../findings.ts";
import { SPANS } from "../../telemetry/names.ts";
import { findLastIndexAtOrBefore } from "../../util/binary-search.ts";
import type { SessionAudit } from "../audit-data.ts";
import type { TimelineRecorder } from "../timeline.ts";
import { type FileSpan, readSpans } from "./read-spans.ts";
import type { RuleResolver } from "./rule-table.ts";
import { NO_CONVERSATION_ID, SessionBuilder } from "./session-builder.ts";

export interface SpanAuditOptions {
  resolveRule: RuleResolver;
  createTimeline(): TimelineRecorder | undefined;
}

interface Turn {
  traceId: string;
  spanId: string | undefined;
  startTime: number;
  number: number;
  conversationId: string;
  /** Set if the turn belongs to a subagent that has its own transcript. */
  agentId: string | undefined;
}

const SPAN_TYPES = new Map(Object.entries(SPANS).map(([type, name]) => [name as string, type as Finding["type"]]));

/** Returns undefined for a span that ConstraintGuard neither created nor annotated. */
function getSpanType({ name, attributes }: FileSpan): Finding["type"] | undefined {
  if (attributes["constraintguard.harness"] === undefined) return undefined;
  const operation = attributes["gen_ai.operation.name"];
  if (operation === "generate_content" || operation === "text_completion") return "chat";
  return SPAN_TYPES.get(name) ?? SPAN_TYPES.get(operation ?? "");
}

const getConversationId = ({ attributes }: FileSpan): string =>
  attributes["gen_ai.conversation.id"] ?? NO_CONVERSATION_ID;
/** Files from version 1.0.0 have the id in `gen_ai.agent.id`. */
const getSubagentId = ({ attributes }: FileSpan): string | undefined =>
  attributes["constraintguard.agent.id"] ?? Reflect.get(attributes, "gen_ai.agent.id");
const getSessionKey = (conversationId: string, agentId?: string): string => JSON.stringify([conversationId, agentId]);

/**
 * Returns the turns of `file` in chronological order. This needs a pass of its own,
 * because a turn's span is written after its children.
 */
function readTurns(file: string): Turn[] {
  const turns: Turn[] = [];
  readSpans(file, SPANS.turn, (span) => {
    if (getSpanType(span) !== "turn") return;
    const { traceId, spanId, startTime, attributes } = span;
    const number = attributes["constraintguard.turn"] ?? 0;
    turns.push({
      traceId,
      spanId,
      startTime,
      number,
      conversationId: getConversationId(span),
      agentId: getSubagentId(span),
    });
  });
  // An application that is run again appends the same turn numbers, so they are made strictly increasing.
  const lastTurnNumbers = new Map<string, number>();
  for (const turn of turns.sort((a, b) => a.startTime - b.startTime)) {
    const sessionKey = getSessionKey(turn.conversationId, turn.agentId);
    turn.number = Math.max(turn.number, (lastTurnNumbers.get(sessionKey) ?? 0) + 1);
    lastTurnNumbers.set(sessionKey, turn.number);
  }
  return turns;
}

/** Returns the last of the sorted `turns` that started at or before `time`, or else the first. */
function findTurnAtTime(turns: readonly Turn[], time: number): Turn | undefined {
  return turns[findLastIndexAtOrBefore(turns.length, (index) => (turns[index] as Turn).startTime, time)];
}

/** Returns one audit for each conversation in `file`, and for each subagent that has turns of its own. */
export function auditSpanFile(
  file: string,
  { resolveRule, createTimeline }: SpanAuditOptions,
): { audit: SessionAudit; timeline?: TimelineRecorder }[] {
  const turns = readTurns(file);
  const turnsByTrace = Map.groupBy(turns, ({ conversationId, traceId }) => `${traceId} ${conversationId}`);
  const turnsBySpanId = new Map(turns.flatMap((turn) => (turn.spanId ? [[turn.spanId, turn] as const] : [])));
  const builders = new Map<string, SessionBuilder>();
  const errorCount = readSpans(file, "constraintguard.harness", (span) => {
    const type = getSpanType(span);
    if (!type) return;
    const conversationId = getConversationId(span);
    // The time decides only if the parent is neither a turn nor a compaction, but a span of another library.
    const turn =
      turnsBySpanId.get((type === "turn" ? span.spanId : span.parentSpanId) ?? "") ??
      findTurnAtTime(turnsByTrace.get(`${span.traceId} ${conversationId}`) ?? [], span.startTime);
    if (type === "compaction" && turn && span.spanId) turnsBySpanId.set(span.spanId, turn);
    const agentId = turn?.agentId;
    const identity =
      agentId === undefined ? { id: conversationId, file } : { id: agentId, file, parent: conversationId };
    const builder = builders.getOrInsertComputed(
      getSessionKey(conversationId, agentId),
      () => new SessionBuilder(identity, resolveRule, createTimeline()),
    );
    const inlineAgentId = getSubagentId(span) === agentId ? undefined : getSubagentId(span);
    builder.recordSpan({ ...span, type, turn: turn?.number, agent: inlineAgentId });
  });
  if (builders.size === 0)
    throw new ConstraintGuardError(
      "invalid_input",
      `${file} is OTLP JSON, but contains no span of a guarded conversation`,
    );
  return [...builders.values()].map((builder, index) => ({
    audit: builder.buildAudit(index === 0 ? errorCount : 0),
    timeline: builder.timeline,
  }));
}
