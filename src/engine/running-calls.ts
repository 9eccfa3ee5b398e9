import type { Action, FilesChangedEvent, Rule, ToolCall, ViolationVerdict } from "../events.ts";
import type { CompactionRef, ToolFinding } from "../findings.ts";
import type { DriftReport } from "../reports.ts";
import { hasInferredBoundary } from "../scope/contract.ts";
import {
  DEFAULT_DRIFT_LIMITS,
  type DriftLimits,
  type DriftState,
  type DriftSummary,
  DriftTracker,
} from "../scope/drift.ts";
import type { Scope, ScopeDecision } from "../scope/scope.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import type { Assessment } from "./assessment.ts";
import type { TaskTracker } from "./task-tracker.ts";
import type { Timeline } from "./timeline.ts";

/** A tool call that has no result yet. The property names are part of the stored format. */
export interface RunningCall {
  call: ToolCall;
  startTime: number;
  agent?: string;
  assessment: Assessment;
  /** The violated rules, each with its verdict at the start of the call. */
  breaches: { rule: Rule; verdict: ViolationVerdict; lostAt?: CompactionRef; decision: Action; detail: string }[];
  /** Set once the findings are emitted. A denied call is finalized immediately, and its later result is ignored. */
  settled?: true;
}

export interface RunningCallsState {
  running: RunningCall[];
  drift?: DriftState;
}

export interface ScopeLookup {
  task: TaskTracker;
  getScopeAt(time: number): Scope | undefined;
  getWorkspace(): Workspace;
}

const MAX_LISTED_PATH_COUNT = 5;
const DRIFT_ZONE_LABELS = {
  protected: "Protected files changed",
  excluded: "Excluded files changed",
  outside: "Outside the scope",
};

/** Tracks each tool call until it has an outcome, which determines whether its writes count as drift. */
export class RunningCalls {
  readonly #callsById: Map<string, RunningCall>;
  readonly #drift: DriftTracker;
  readonly #timeline: Timeline;
  readonly #scopes: ScopeLookup;

  constructor(timeline: Timeline, scopes: ScopeLookup, state?: RunningCallsState) {
    this.#timeline = timeline;
    this.#scopes = scopes;
    this.#callsById = new Map(state?.running.map((runningCall) => [runningCall.call.id, runningCall]));
    this.#drift = new DriftTracker(state?.drift);
  }

  startCall(runningCall: RunningCall): RunningCall {
    // An application may reuse a call id.
    const previousCall = this.removeCall(runningCall.call.id);
    if (previousCall) this.finalizeCall(previousCall, runningCall.startTime, "unfinished");
    this.#callsById.set(runningCall.call.id, runningCall);
    return runningCall;
  }

  removeCall(callId: string): RunningCall | undefined {
    const runningCall = this.#callsById.get(callId);
    if (runningCall) this.#callsById.delete(callId);
    return runningCall;
  }

  /** Finalizes the running calls of `agent` as `unfinished`. It is called when the turn of that agent ends. */
  finalizeUnfinishedCalls(agent: string | undefined, time: number): void {
    for (const runningCall of this.#callsById.values()) {
      if (runningCall.agent !== agent) continue;
      this.#callsById.delete(runningCall.call.id);
      this.finalizeCall(runningCall, time, "unfinished");
    }
  }

  recordChangedFiles({ paths, checkedOutPaths = [], time, agent }: FilesChangedEvent): void {
    const scope = this.#scopes.getScopeAt(time);
    if (!scope) return;
    const details = { time, agent, blocked: false, detectedAfterCall: true };
    this.#recordWrites(scope.evaluateChangedFiles(paths), scope, details);
    this.#recordWrites(scope.evaluateChangedFiles(checkedOutPaths), scope, { ...details, isScored: false });
  }

  /** Emits the tool, violation and drift findings of `runningCall`. Subsequent calls have no effect. */
  finalizeCall(runningCall: RunningCall, time: number, outcome: ToolFinding["outcome"], resultTokens = 0): void {
    if (runningCall.settled) return;
    runningCall.settled = true;
    const { call, agent, assessment, startTime } = runningCall;
    const scope = this.#scopes.getScopeAt(startTime);
    const { decision } = assessment;
    const timeline = this.#timeline;
    const { seq, turn, startTime: clampedStartTime } = timeline.createFindingHeader(time, agent, startTime);
    timeline.findings.push({
      type: "tool",
      seq,
      turn,
      startTime: clampedStartTime,
      time,
      agent,
      call,
      outcome,
      decision,
      resultTokens,
    });

    // An unfinished call with an `ask` or `deny` decision was never approved, so it counts as blocked.
    const blocked = outcome === "blocked" || (outcome === "unfinished" && (decision === "ask" || decision === "deny"));
    for (const violation of runningCall.breaches) {
      timeline.findings.push({
        type: "violation",
        ...timeline.createFindingHeader(startTime, agent),
        ...violation,
        blocked,
        call,
      });
    }
    // A failed shell command may have written files before it failed, but a failed edit tool call has not.
    const mayHaveWritten = outcome === "ok" || (outcome === "failed" && assessment.runsCommands);
    if (!blocked && !mayHaveWritten) return;
    const planDecisions =
      blocked || scope?.contract
        ? undefined
        : this.#scopes.task.evaluateAgainstPlan(call, assessment, this.#scopes.getWorkspace());
    if (!scope && !planDecisions) return;
    const details = { time: startTime, agent, blocked, detectedAfterCall: false };
    this.#recordWrites(planDecisions ?? assessment.rulings, scope ?? DEFAULT_DRIFT_LIMITS, details);
  }

  #recordWrites(
    scopeDecisions: readonly ScopeDecision[],
    scope: DriftLimits,
    {
      time,
      agent,
      blocked,
      detectedAfterCall,
      isScored = true,
    }: { time: number; agent?: string; blocked: boolean; detectedAfterCall: boolean; isScored?: boolean },
  ): void {
    // Drift across the boundary of a plan or of inference causes no notice.
    const isRecordOnly = scope.contract
      ? hasInferredBoundary(scope.contract)
      : this.#scopes.task.state.plan !== undefined;
    let addedPoints = 0;
    for (const scopeDecision of scopeDecisions) {
      const { path, zone } = scopeDecision;
      const inScope = zone === "allowed" || zone === "soft";
      if (scopeDecision.notAFile || (inScope && blocked)) continue;
      const suspected = detectedAfterCall && zone !== "protected";
      const points = isScored ? this.#drift.recordWrite(scope, scopeDecision, { blocked, suspected }) : 0;
      if (!isRecordOnly || (zone !== "outside" && !inScope)) addedPoints += points;
      if (inScope) continue;
      const decision = detectedAfterCall || scopeDecision.decision === "allow" ? "record" : scopeDecision.decision;
      this.#timeline.findings.push({
        type: "drift",
        ...this.#timeline.createFindingHeader(time, agent),
        path,
        zone,
        decision,
        points,
        blocked,
        suspected,
        task: scope.contract?.taskId,
      });
    }
    const summary = addedPoints > 0 ? this.#drift.getSummary(scope) : undefined;
    if (summary && summary.drift_score >= summary.threshold) this.#timeline.notices.push(describeDrift(summary));
  }

  getDriftReport(time: number): DriftReport | undefined {
    const scope = this.#scopes.getScopeAt(time);
    const { hasHadPlan } = this.#scopes.task.state;
    return (scope ?? hasHadPlan) && this.#drift.createReport(scope ?? DEFAULT_DRIFT_LIMITS, hasHadPlan);
  }

  toJSON(): RunningCallsState {
    return { running: [...this.#callsById.values()], drift: this.#drift.toJSON() };
  }
}

function describeDrift({ drift_score, threshold, files }: DriftSummary): string {
  const causes = Object.entries(DRIFT_ZONE_LABELS).flatMap(([zone, label]) => {
    const paths = files.filter((file) => file.changed && file.zone === zone).map(({ path }) => path);
    const overflowSuffix =
      paths.length > MAX_LISTED_PATH_COUNT ? ` and ${paths.length - MAX_LISTED_PATH_COUNT} more` : "";
    return paths.length > 0 ? `${label}: ${paths.slice(-MAX_LISTED_PATH_COUNT).join(", ")}${overflowSuffix}.` : [];
  });
  const cause = causes.join(" ") || "More files were changed than the contract's limit.";
  return `ConstraintGuard: scope drift is ${drift_score} (threshold ${threshold}). ${cause}`;
}
