/**
 * The result types of `cg audit`, shared by the JSON output, the terminal report and the HTML page. The property names
 * of `SessionAudit` and of the types it contains are keys of the JSON output.
 */
import type { Action, Constraint, Origin, Rule, Usage, Verdict, ViolationVerdict, Zone } from "../events.ts";
import type { Finding } from "../findings.ts";
import type { CacheMisses, ContextBreakdown, DriftReport, SessionBudget, SessionCost, WasteItem } from "../reports.ts";

/** What the spans of a session do not state, although a transcript would. */
export type AbsentData =
  | "conversation_id"
  | "turn_spans"
  | "rule_text"
  | "rule_ids"
  | "evidence"
  | "violation_details"
  | "surviving_rules"
  | "budget_limits"
  | "later_turns";

/** An undefined `severity`, and the values `unknown` and `inactive`, occur only in a session from a span file. */
export interface AuditedRule extends Omit<Constraint, "severity"> {
  severity?: Constraint["severity"];
  origin: Origin | "unknown";
  status: Rule["status"] | "inactive";
  /** The id that identifies the rule in exported telemetry. */
  export_id: string;
  source?: string;
  /** The number of the operator turn that declared the rule. */
  turn?: number;
}

export interface AuditedVerdict extends Constraint {
  verdict: Verdict;
  evidence: string;
  repinned: boolean;
  /** True if the harness sent the rule again, so that it was not at risk. */
  resent?: true;
}

export interface AuditedCompaction {
  index: number;
  turn: number;
  time: string;
  trigger: string;
  /** The id of the inline subagent whose context was compacted. Undefined for the main thread. */
  agent?: string;
  tokens_before?: number;
  tokens_after?: number;
  verdicts: AuditedVerdict[];
  /** The counts of the verdicts that are not in `verdicts`, because spans name only the lost rules. */
  unlisted_verdicts?: { survived: number; resent: number; lost: number; unknown: number };
  pin: { count: number; tokens: number };
  history: { count: number; tokens: number };
}

export interface AuditedViolation extends Constraint {
  /** The verdict of the rule at the time of the violation, which indicates whether it was in the context. */
  verdict: ViolationVerdict;
  decision: Action;
  blocked: boolean;
  tool: string;
  detail: string;
  turn: number;
  time: string;
  /** The index of the compaction at which the rule was lost. */
  lost_at_compaction?: number;
}

/** A write, or a blocked attempt, to a path that is out of scope. */
export interface AuditedWrite {
  path: string;
  zone: Zone;
  turn: number;
  blocked: boolean;
  /** True if the change was detected only after a tool call, so the user may have made it. */
  suspected: boolean;
}

type WithOptional<Value, Key extends keyof Value> = Omit<Value, Key> & Partial<Pick<Value, Key>>;

export interface SessionAudit {
  id: string;
  file: string;
  harness: string;
  parent?: string;
  /** The start of the first descriptive prompt, with secrets masked. */
  title?: string;
  /** The working directory of the session. */
  project?: string;
  started?: string;
  /** The time of the last activity. */
  ended?: string;
  /** The number of traces. A turn can start without a prompt, and can contain several. */
  turns: number;
  operator_turns: number;
  model_calls: number;
  tool_calls: number;
  skipped_lines: number;
  usage: Usage;
  cost: SessionCost;
  constraints: AuditedRule[];
  /** The project's present rule files that were checked because the transcript records none. They get no verdicts. */
  applied_rule_files?: string[];
  compactions: AuditedCompaction[];
  violations: AuditedViolation[];
  /** `refetched`, `context` and `threshold` are not in spans. */
  budget: WithOptional<SessionBudget, "refetched"> & {
    items: WasteItem[];
    cache_misses: CacheMisses;
    context?: ContextBreakdown;
  };
  scope: WithOptional<DriftReport, "threshold" | "source"> | null;
  /** One entry for each file. Unlike `scope`, which describes the last task, it covers the whole session. */
  out_of_scope_writes: AuditedWrite[];
  /** Defined only if the session was read from a span file. */
  absent?: AbsentData[];
}

export interface SkippedFile {
  file: string;
  error: string;
}

/** `start` is in milliseconds since the start of the session, and `duration` is in milliseconds. */
export type SpanRow = [
  turn: number,
  type: Finding["type"],
  label: string,
  start: number,
  duration: number,
  failed: 0 | 1,
];

/** The time series and the spans of one session, which the HTML page plots. */
export interface SessionTimeline {
  /** The sequence number, start time and input token count of each sampled main-thread model call. */
  context: [call: number, time: number, tokens: number][];
  /** The index of each main-thread compaction, and the number of model calls that preceded it. */
  compactions: [index: number, call: number][];
  spans: SpanRow[];
  omittedSpanCount: number;
}
