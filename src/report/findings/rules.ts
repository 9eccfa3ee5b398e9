import type { AuditedCompaction, AuditedVerdict, AuditedViolation } from "../../audit/audit-data.ts";
import { getRuleKey } from "../../audit/rule-key.ts";
import { hasLostVerdict } from "../../audit/totals.ts";
import { formatCount, truncateLine } from "../../util/format.ts";
import { describeRuleState } from "../labels.ts";
import {
  countSessions,
  describeRequirement,
  type FindingKind,
  getInstructionTarget,
  HARM_BY_KIND,
  type ReportFinding,
  type SessionContext,
} from "./finding.ts";

const STATE_LABELS = {
  broken: ["Rule broken", "broken"],
  lost: ["Rule lost and not restored", "lost and not restored"],
  unknown: ["Rule may be lost", "unknown after a hidden summary"],
  blocked: ["Violation blocked", "blocked"],
  restored: ["Rule restored", "pinned back"],
} as const;

/** One violation of a rule, or all compactions of one thread after which it was missing. */
interface RuleOccurrence extends SessionContext {
  state: keyof typeof STATE_LABELS;
  kind: FindingKind;
  text: string;
  turn: number;
  details: string[];
  nextStep: string;
}

interface CompactionVerdict {
  compaction: AuditedCompaction;
  verdict: AuditedVerdict;
}

/** Returns one finding for each rule that was broken or missing. Its worst occurrence determines the advice. */
export function collectRuleFindings(contexts: readonly SessionContext[]): ReportFinding[] {
  const occurrences = contexts
    .flatMap((context) => [
      ...context.session.violations.map((violation) => createViolationOccurrence(context, violation)),
      ...collectLossOccurrences(context),
    ])
    .sort((a, b) => HARM_BY_KIND[b.kind] - HARM_BY_KIND[a.kind]);
  return [...Map.groupBy(occurrences, ({ text }) => getRuleKey(text)).values()].map((group) => {
    const { kind, state, text, nextStep, sessionIndex, turn } = group[0] as RuleOccurrence;
    const groupsByState = [...Map.groupBy(group, (occurrence) => occurrence.state)];
    const examples = groupsByState.flatMap(
      ([, members]) => members.find((occurrence) => occurrence.sessionIndex === sessionIndex) ?? [],
    );
    const details = examples.flatMap((example) => example.details);
    const stateCounts = groupsByState.map(
      ([name, { length }]) => `${STATE_LABELS[name][1]} (${formatCount(length, "time")})`,
    );
    return {
      kind,
      headline: STATE_LABELS[state][0],
      subject: { text, style: "quote" },
      details: group.length > examples.length ? [...details, `in all: ${stateCounts.join(", ")}`] : details,
      nextStep,
      sessionIndex,
      turn,
      sessionCount: countSessions(group),
    };
  });
}

function createViolationOccurrence(context: SessionContext, violation: AuditedViolation): RuleOccurrence {
  const { text, turn, blocked, severity, detail } = violation;
  return {
    ...context,
    state: blocked ? "blocked" : "broken",
    kind: blocked ? "handled" : `${severity}_violation`,
    text,
    turn,
    details: [
      `${blocked ? "blocked" : "ran"} in turn ${turn}: ${truncateLine(detail, 100)}; ${describeRuleState(violation)}`,
    ],
    nextStep: getViolationAdvice(context, violation),
  };
}

function getViolationAdvice({ harness }: SessionContext, { blocked, decision }: AuditedViolation): string {
  if (blocked) return "Nothing to do: the call did not run.";
  const requirement = describeRequirement(harness, "Blocking");
  if (decision === "deny") return `The rule's check denies this call, but it ran. ${requirement}`;
  if (decision === "ask")
    return `The rule's check asks first. If nobody approved this call, the check was not running. ${requirement}`;
  return `Give the rule a check with \`"action": "deny"\` in \`constraintguard.json\`. ${requirement}`;
}

function collectLossOccurrences(context: SessionContext): RuleOccurrence[] {
  const entries = context.session.compactions.flatMap((compaction) =>
    compaction.verdicts
      .filter((verdict) => hasLostVerdict(verdict) || verdict.verdict === "unknown")
      .map((verdict) => ({ compaction, verdict })),
  );
  const groups = Map.groupBy(
    entries,
    ({ compaction, verdict }) => `${compaction.agent}\n${hasLostVerdict(verdict)}\n${getRuleKey(verdict.text)}`,
  );
  return [...groups.values()].map((group) => {
    const { compaction, verdict } = group[0] as CompactionVerdict;
    const last = group.at(-1) as CompactionVerdict;
    const isLost = hasLostVerdict(verdict);
    const isRestored = last.verdict.repinned;
    const laterSuffix = group.length > 1 ? ` and ${formatCount(group.length - 1, "later one")}` : "";
    const location = `compaction ${compaction.index} (turn ${compaction.turn})${laterSuffix}`;
    const event = isLost ? `${verdict.verdict} at ${location}` : `unknown at ${location} because the summary is hidden`;
    const wasAlwaysRestored = group.every((entry) => entry.verdict.repinned);
    const pinStatus = isRestored ? `pinned back${wasAlwaysRestored ? "" : " after the last"}` : "not pinned back";
    return {
      ...context,
      state: isRestored ? "restored" : isLost ? "lost" : "unknown",
      kind: isRestored ? "handled" : isLost ? `${verdict.severity}_loss` : "unknown_verdict",
      text: verdict.text,
      turn: compaction.turn,
      details: [
        `${event}, ${pinStatus}`,
        ...(verdict.verdict === "weakened" && verdict.evidence
          ? [`the summary says: "${truncateLine(verdict.evidence, 140)}"`]
          : []),
      ],
      nextStep: getLossAdvice(context, last),
    };
  });
}

function getLossAdvice({ session, harness }: SessionContext, { compaction, verdict }: CompactionVerdict): string {
  if (verdict.repinned) return "Nothing to do: the agent got the rule again.";
  if (compaction.pin.tokens > 0)
    return "The pin did not include this rule. Raise `pin.max_tokens` in `constraintguard.json`, or keep fewer rules.";
  const isSubagent = session.parent !== undefined || compaction.agent !== undefined;
  if (isSubagent) return "A subagent was compacted. Give subagents tasks that fit in one context.";
  if (!harness?.supportsHooks) return describeRequirement(harness, "Restoring a rule");
  const installAdvice = `Run \`cg install ${harness.name}\` to have it pinned back after each compaction.`;
  const isFromChat = session.constraints.some(({ id, origin }) => id === verdict.id && origin === "user");
  return isFromChat
    ? `${installAdvice} If it applies to every session, put it in ${getInstructionTarget(harness)}.`
    : installAdvice;
}
