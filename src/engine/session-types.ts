import type { CacheTrackerState } from "../budget/cost/cache-tracker.ts";
import type { CostLogState } from "../budget/cost/cost-log.ts";
import type { ReadLogState } from "../budget/read-log.ts";
import type { HistorySource } from "../constraints/history/select.ts";
import type { RuleStoreState } from "../constraints/rule-store.ts";
import type { UndoLogState } from "../constraints/undo-log.ts";
import type { Decision, Origin, Rule, Usage } from "../events.ts";
import type { Finding } from "../findings.ts";
import type { Policy } from "../project/policy.ts";
import type { CacheMisses, ContextBreakdown, DriftReport, SessionBudget, SessionCost, WasteItem } from "../reports.ts";
import type { Scope } from "../scope/scope.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import type { SavedCheckSpecs } from "./rule-checker.ts";
import type { RunningCallsState } from "./running-calls.ts";
import type { TaskState } from "./task-tracker.ts";
import type { ThreadContextState } from "./thread-context.ts";
import type { TimelineState } from "./timeline.ts";

/** The thread name of an event that has no `agent`. */
export const MAIN_THREAD = "";

export interface SessionOptions {
  workspace: Workspace;
  policy?: Policy;
  scope?: Scope;
  /**
   * With `enforce` (default), a denied call does not run. With `observe`, every action is downgraded to `record`. With
   * `replay`, decisions are computed as in `enforce`, but the tool results determine the outcomes.
   */
  mode?: "enforce" | "observe" | "replay";
  /** False if the integration cannot prompt the user, which resolves `ask` to `deny` or `record`. Default: true. */
  canAsk?: boolean;
  /** The sentence that says how to allow a call that was denied because `canAsk` is false. Default: in a terminal. */
  approvalHint?: string;
  /**
   * If true, the text of each tool result is kept, up to the size of a context, and hashed only if it is compared with
   * another one. It is a gain only if the integration holds those strings anyway, because garbage collection otherwise
   * costs as much as hashing. `Session.releaseResultText` frees the memory.
   */
  retainsResultText?: boolean;
  /** The initial rule store state. A subagent inherits the rules of its parent session. */
  inheritedRules?: RuleStoreState;
  /** Returns true if the user approved a write to `path` for the task of `scope` in another session. */
  isApprovedElsewhere?: (scope: Scope, path: string) => boolean;
}

export interface PinRequest {
  agent?: string;
  origins?: readonly Origin[];
  /** The harness's length limit for injected text. */
  maxCharacters?: number;
  /**
   * Selects rules to pin even if they are recorded as in context, for example on resume or after a failed pin delivery.
   * If set, the pin also includes the scope contract.
   */
  shouldRepin?: (rule: Rule) => boolean;
  /**
   * Returns the operator's messages. It is called only for the main thread, if `isHistoryDue` is true or the pin has a
   * user rule, which a later message may have changed.
   */
  loadHistory?: () => HistorySource | undefined;
  /** True if no pin has restored history since the last compaction. */
  isHistoryDue?: boolean;
}

export interface Outcome {
  findings: Finding[];
  decision: Decision;
  /** The denial reason or reminder for the model. */
  message?: string;
  /** The messages to display to the user. */
  notices: string[];
}

export interface SessionCounts {
  operator_turns: number;
  model_calls: number;
  tool_calls: number;
  usage: Usage;
}

export interface SessionReport extends SessionCounts {
  cost: SessionCost;
  constraints: readonly Rule[];
  /** `items` lists the waste items in descending order of cost. */
  budget: SessionBudget & { items: WasteItem[]; cache_misses: CacheMisses; context: ContextBreakdown };
  scope: DriftReport | null;
}

export const SESSION_STATE_VERSION = 1;

/** The serialized form of `Session`. The property names are part of the stored format. */
export interface SessionState {
  version: typeof SESSION_STATE_VERSION;
  counts: SessionCounts;
  compactions: number;
  lastTime: number;
  capsExceeded: string[];
  timeline: TimelineState;
  /** The state of the `RuleStore`. */
  ledger: RuleStoreState;
  /** The keys of the checks that are waived in the current turn. */
  waived: string[];
  recipes?: SavedCheckSpecs;
  undoLog?: UndoLogState;
  costs?: CostLogState;
  cachedPrefixes?: CacheTrackerState;
  task?: TaskState;
  threads: [string, ThreadContextState][];
  /** `reads` and `calls` grow with the session. An integration that only assesses tool calls may omit both. */
  reads?: ReadLogState;
  calls?: RunningCallsState;
}
