import { EVALUATION_EVENT, SPANS, type SpanAttributes } from "./names.ts";
import type { SpanDescription } from "./spans.ts";

export interface EventDescription {
  name: string;
  attributes: SpanAttributes;
}

/** A log record has no access to the attributes of its span, so an event repeats these. */
const COPIED_ATTRIBUTES = [
  "gen_ai.conversation.id",
  "constraintguard.harness",
  "constraintguard.compaction.index",
  "constraintguard.constraint.id",
] as const;

/** Returns the evaluation event of a compaction span or a violation span, and undefined for any other span. */
export function describeEvaluation({ name, attributes }: SpanDescription): EventDescription | undefined {
  if (name !== SPANS.compaction && name !== SPANS.violation) return undefined;
  const result = name === SPANS.compaction ? describeConformance(attributes) : describeViolation(attributes);
  for (const key of COPIED_ATTRIBUTES) if (key in attributes) Object.assign(result, { [key]: attributes[key] });
  return { name: EVALUATION_EVENT, attributes: result };
}

function describeConformance({
  "constraintguard.conformance.score": score,
  "constraintguard.conformance.survived": survivedCount,
  "constraintguard.conformance.total": totalCount,
}: SpanAttributes): SpanAttributes {
  const attributes = { "gen_ai.evaluation.name": "constraintguard.conformance" };
  if (score === undefined) return { ...attributes, "gen_ai.evaluation.score.label": "unknown" };
  return {
    ...attributes,
    "gen_ai.evaluation.score.value": score,
    "gen_ai.evaluation.score.label": score === 1 ? "pass" : "fail",
    "gen_ai.evaluation.explanation": `${survivedCount} of ${totalCount} rules at risk survived the compaction.`,
  };
}

function describeViolation({
  "constraintguard.constraint.id": ruleId,
  "constraintguard.constraint.blocked": isBlocked,
  "gen_ai.tool.name": toolName,
}: SpanAttributes): SpanAttributes {
  const outcome = isBlocked ? "was blocked" : "was not blocked";
  return {
    "gen_ai.evaluation.name": "constraintguard.violation",
    "gen_ai.evaluation.score.value": 0,
    "gen_ai.evaluation.score.label": "fail",
    "gen_ai.evaluation.explanation": `A call of ${toolName} violated rule ${ruleId} and ${outcome}.`,
  };
}
