import type { AbsentData, SessionAudit } from "../audit/audit-data.ts";

const CONTENT_VARIABLE = "`OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true`";
const ABSENT_DATA_NOTICES: [causes: AbsentData[], notice: string][] = [
  [
    ["rule_text"],
    "Some rules appear as ids, because their text was not exported. `--rules-from FILE` finds it in your code.",
  ],
  [
    ["evidence", "violation_details"],
    `Content was off, so the spans have no excerpts or commands. ${CONTENT_VARIABLE} records them.`,
  ],
  [["surviving_rules"], "Spans name the rules that a compaction lost, and only count the others."],
  [["rule_ids"], "A turn's span lists at most 64 rules, so some are not counted."],
  [["later_turns"], "The carried tokens and the cost of a wasted result are counted only to the end of its turn."],
  [["budget_limits"], "A budget cap was exceeded. The spans do not state its limit."],
  [["turn_spans"], "Some spans have no turn span in the file, so their turn number is inferred."],
  [["conversation_id"], "Spans with no conversation id form one session. Pass `conversationId` to `guard.run`."],
];

/** Returns a notice for each kind of data that the span files of `sessions` lack. */
export function describeAbsentData(sessions: readonly SessionAudit[]): string[] {
  const absentData = new Set(sessions.flatMap(({ absent = [] }) => absent));
  return ABSENT_DATA_NOTICES.flatMap(([causes, notice]) =>
    causes.some((cause) => absentData.has(cause)) ? notice : [],
  );
}
