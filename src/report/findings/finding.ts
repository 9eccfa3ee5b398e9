import type { SessionAudit } from "../../audit/audit-data.ts";

/**
 * The harm of each kind of finding, which is the primary sort key. A cost has none and is ranked by dollars. A finding
 * that was handled has none either.
 */
export const HARM_BY_KIND = {
  protected_write: 100,
  must_violation: 80,
  excluded_write: 70,
  should_violation: 60,
  must_loss: 50,
  should_loss: 45,
  over_threshold: 40,
  outside_write: 30,
  over_budget: 20,
  unknown_verdict: 10,
  cost: 0,
  handled: 0,
} as const;

export type FindingKind = keyof typeof HARM_BY_KIND;

/** One entry of a report. It merges all occurrences that have the same subject. */
export interface ReportFinding {
  kind: FindingKind;
  headline: string;
  /** The rule, path or command that the finding is about. */
  subject?: { text: string; style: "quote" | "code" };
  details: string[];
  /** Contains no transcript text. Backticks delimit code. */
  nextStep: string;
  /** The location of the worst occurrence: an index into the audited sessions, and a turn of that session. */
  sessionIndex: number;
  turn?: number;
  sessionCount: number;
  /** The drift score of the session, for a finding about writes outside the scope. */
  driftScore?: number;
  usd?: number;
  tokens?: number;
}

/** The facts about a harness that advice depends on. The page has no registry, so they are passed as data. */
export interface HarnessProfile {
  name: string;
  supportsHooks: boolean;
  ruleFileName?: string;
}

/** A session with its index in the report. `harness` is undefined if the session ran through an SDK wrapper. */
export interface SessionContext {
  session: SessionAudit;
  sessionIndex: number;
  harness: HarnessProfile | undefined;
}

export const countSessions = (occurrences: readonly SessionContext[]): number =>
  new Set(occurrences.map(({ sessionIndex }) => sessionIndex)).size;

/**
 * Returns a sentence that says what `feature` needs in `harness`. It states a requirement, because a transcript does
 * not always show whether ConstraintGuard was running.
 */
export function describeRequirement(harness: HarnessProfile | undefined, feature: string): string {
  if (!harness) return `${feature} needs the guard's \`mode: "enforce"\`.`;
  if (harness.supportsHooks) return `${feature} needs the hooks: \`cg install ${harness.name}\`.`;
  return `${feature} needs hooks, which this harness does not have.`;
}

/** Returns the name of the file or prompt in which a standing instruction for `harness` belongs. */
export const getInstructionTarget = (harness: HarnessProfile | undefined): string =>
  harness?.ruleFileName ? `\`${harness.ruleFileName}\`` : "the system prompt";
