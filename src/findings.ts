/** The output of the session engine. The property names are part of the public API and of the stored formats. */

import type {
  Action,
  CompactionEvent,
  Decision,
  ResponseDetails,
  Rule,
  ToolCall,
  ToolResultEvent,
  Usage,
  Verdict,
  ViolationVerdict,
  Zone,
} from "./events.ts";
import type { CacheMissItem, DriftReport, ModelCost, SessionBudget, WasteItem } from "./reports.ts";

interface BaseFinding {
  /** A sequence number that increases within a session. Span ids are derived from it. */
  seq: number;
  /** The 1-based turn number, which determines the trace of the finding. */
  turn: number;
  startTime: number;
  time: number;
  agent?: string;
}

/** A completed turn. `rules`, `budget` and `scope` are cumulative for the session. */
export interface TurnFinding extends BaseFinding {
  type: "turn";
  rules: Rule[];
  budget: SessionBudget;
  scope?: DriftReport;
  errorType?: string;
}

/** A completed model call. */
export interface ChatFinding extends BaseFinding, ResponseDetails {
  type: "chat";
  id?: string;
  model?: string;
  provider?: string;
  /** The tokens of every model that worked on the response. */
  usage?: Usage;
  /** The size of the conversation that the model received. */
  contextTokens?: number;
  /** The cost in US dollars. It is undefined if the call has no usage or an unpriced model. */
  usd?: number;
  /** The parts of the cost, one for each iteration. */
  costs?: ModelCost[];
  /** True for the first model call after a compaction. */
  compacted: boolean;
  /** True for every model call after a compaction of its thread. */
  hasCompactedContext: boolean;
  errorType?: string;
}

/** A tool call with its decision and outcome. */
export interface ToolFinding extends BaseFinding {
  type: "tool";
  call: ToolCall;
  outcome: ToolResultEvent["outcome"] | "unfinished";
  decision: Decision;
  resultTokens: number;
}

/** The verdict for `rule` after a compaction. `repinned` is true if the rule was then restored to the context. */
export interface JudgedRule {
  rule: Rule;
  verdict: Verdict;
  evidence: string;
  repinned: boolean;
  /** True if the rule was sent again with its rule file or system prompt. It was not at risk, so no score counts it. */
  resent?: true;
}

/** A compaction, with a verdict for each rule that was in the context. */
export interface CompactionFinding extends BaseFinding {
  type: "compaction";
  /** The 1-based index of the compaction in the session. */
  index: number;
  trigger: CompactionEvent["trigger"];
  verdicts: JudgedRule[];
  pin: { count: number; tokens: number };
  /** The user's earlier messages that the pin quotes. `pin.tokens` includes their tokens. */
  history: { count: number; tokens: number };
  tokensBefore?: number;
  tokensAfter?: number;
}

/** A rule that was in the context before `compaction` and is `weakened` or `dropped` after it. */
export interface DroppedFinding extends BaseFinding, JudgedRule {
  type: "dropped";
  compaction: CompactionRef;
}

/** Identifies a compaction finding by its `seq`, `turn` and `index`. */
export interface CompactionRef {
  seq: number;
  turn: number;
  index: number;
}

/** A tool call that matched a check of `rule`. */
export interface ViolationFinding extends BaseFinding {
  type: "violation";
  rule: Rule;
  /** The verdict for `rule` in the agent's context at the time of the call. */
  verdict: ViolationVerdict;
  decision: Action;
  blocked: boolean;
  call: ToolCall;
  /** The command, path or tool name that matched the check. */
  detail: string;
  /** The compaction that weakened or dropped `rule`, if there is one. */
  lostAt?: CompactionRef;
}

/** A wasted tool result. It is emitted at the end of its turn, with the `carried_tokens` value at that time. */
export interface WasteFinding extends BaseFinding, WasteItem {
  type: "waste";
}

/** A cache miss. It follows the `chat` finding of its call. */
export interface CacheMissFinding extends BaseFinding, CacheMissItem {
  type: "cache_miss";
  model?: string;
}

/** A write, or a blocked write attempt, to a path that is out of scope. */
export interface DriftFinding extends BaseFinding {
  type: "drift";
  path: string;
  zone: Zone;
  decision: Action;
  points: number;
  blocked: boolean;
  suspected: boolean;
  /** The `taskId` of the contract in force, if it has one. */
  task?: string;
}

/** An output of the session engine. Each finding is exported as one span. */
export type Finding =
  | TurnFinding
  | ChatFinding
  | ToolFinding
  | CompactionFinding
  | DroppedFinding
  | ViolationFinding
  | WasteFinding
  | CacheMissFinding
  | DriftFinding;
