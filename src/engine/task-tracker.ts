import type { ToolCall, ToolResultEvent } from "../events.ts";
import { extractPlanPaths, MAX_PLAN_PATH_COUNT } from "../scope/plan-paths.ts";
import { PlanScope } from "../scope/plan-scope.ts";
import type { Scope, ScopeDecision } from "../scope/scope.ts";
import { ZoneClassifier } from "../scope/zones.ts";
import { getBaseName, resolvePath, type Workspace } from "../tool-calls/workspace.ts";
import type { Assessment } from "./assessment.ts";

/** The property names are part of the stored format. */
export interface TaskState {
  /** The approved plan, until its scope ends. */
  plan?: { paths: string[]; hasWorkBegun?: true };
  /** True if a plan has been the scope at any time in the session. */
  hasHadPlan?: true;
  /** The time at which the operator last cleared the conversation. */
  clearTime?: number;
  /** The files outside the boundary that the user has approved, for the contract with `approvalKey`. */
  approvals?: { approvalKey: string; paths: string[] };
  /** The calls that have asked for approval and have no result yet. */
  pendingApprovals?: { callId: string; approvalKey: string; paths: string[] }[];
}

type PlanZone = "allowed" | "outside" | "scratch";

const MAX_PENDING_APPROVAL_COUNT = 128;
/** A subagent's writes can be in another transcript, so delegation counts as the start of the work. */
const DELEGATION_TOOL_PATTERN = /^Task$|agent$/i;
/** These commands restore, move or reformat files, so their writes do not indicate the scope of a task. */
const MAINTENANCE_COMMAND_PATTERN = /\bgit +(?:checkout|restore|stash|reset|clean)\b/;
const GENERATED_PATH_PATTERN = /(?:^|\/)(?:node_modules|\.git|dist|coverage|__pycache__)\/|\.(?:log|tmp|bak|orig|pid)$/;

/** Tracks the state of the current task that no file records: its plan, its approvals, and the end of its contract. */
export class TaskTracker {
  readonly state: TaskState;
  #planMatchers:
    | { workspace: Workspace; planScope: PlanScope; zones: ZoneClassifier; zoneByPath: Map<string, PlanZone> }
    | undefined;

  constructor(state: TaskState = {}) {
    this.state = state;
  }

  /** Replaces the plan with one that names `paths`. If `paths` is empty, no plan is in force. */
  setPlan(paths: readonly string[]): void {
    this.#planMatchers = undefined;
    this.state.plan = paths.length > 0 ? { paths: paths.slice(0, MAX_PLAN_PATH_COUNT) } : undefined;
    if (this.state.plan) this.state.hasHadPlan = true;
  }

  /** Ends the plan if its work has begun. Otherwise the request amends the plan with the paths in `text`. */
  recordRequest(text: string): void {
    const { plan } = this.state;
    if (plan) this.setPlan(plan.hasWorkBegun ? [] : [...new Set([...plan.paths, ...extractPlanPaths(text)])]);
  }

  recordClear(time: number): void {
    this.state.clearTime = Math.max(this.state.clearTime ?? 0, time);
    this.setPlan([]);
  }

  /** Returns `scope` without its contract if the operator has cleared the conversation since that was created. */
  getEffectiveScope(scope: Scope | undefined): Scope | undefined {
    return this.state.clearTime === undefined ? scope : scope?.getScopeAfterClear(this.state.clearTime);
  }

  recordCall({ id, name }: ToolCall, assessment: Assessment, scope: Scope | undefined): void {
    const { state } = this;
    if (state.plan && !state.plan.hasWorkBegun) {
      const writesInProject = assessment.writtenPaths?.some((path) => !/^(?:[A-Z]:)?\//.test(path));
      if (writesInProject || DELEGATION_TOOL_PATTERN.test(name)) state.plan.hasWorkBegun = true;
    }
    // An application may reuse a call id.
    this.#removePendingApproval(id);
    const paths = assessment.decision === "ask" ? listAskedPaths(assessment.rulings) : [];
    if (!scope || paths.length === 0) return;
    const pendingApproval = { callId: id, approvalKey: scope.approvalKey, paths };
    state.pendingApprovals = [...(state.pendingApprovals ?? []), pendingApproval].slice(-MAX_PENDING_APPROVAL_COUNT);
  }

  /** A call that asked and then ran was approved, even if it failed. */
  recordResult({ callId, outcome }: ToolResultEvent): void {
    const pendingApproval = this.#removePendingApproval(callId);
    if (!pendingApproval || outcome === "blocked") return;
    const { approvalKey, paths } = pendingApproval;
    const earlierPaths = this.state.approvals?.approvalKey === approvalKey ? this.state.approvals.paths : [];
    this.state.approvals = { approvalKey, paths: [...new Set([...earlierPaths, ...paths])] };
  }

  isApprovedPath(scope: Scope, path: string): boolean {
    return this.state.approvals?.approvalKey === scope.approvalKey && this.state.approvals.paths.includes(path);
  }

  /**
   * Returns the scope decisions of a completed call, with those of the plan in place of the permissive ones. Returns
   * undefined if no plan is in force.
   */
  evaluateAgainstPlan(call: ToolCall, assessment: Assessment, workspace: Workspace): ScopeDecision[] | undefined {
    const { plan } = this.state;
    if (!plan) return undefined;
    const editedFiles = listEditedFiles(call, assessment);
    if (editedFiles.length === 0 && assessment.rulings.length === 0) return [];
    if (this.#planMatchers?.workspace !== workspace) {
      const zones = new ZoneClassifier(undefined, undefined, workspace);
      const planScope = new PlanScope(plan.paths, workspace);
      this.#planMatchers = { workspace, planScope, zones, zoneByPath: new Map() };
    }
    const { planScope, zones, zoneByPath } = this.#planMatchers;
    const classifyPath = (path: string): PlanZone => {
      if (!zones.classifyPath(resolvePath(path, workspace.root, workspace))) return "scratch";
      return planScope.coversPath(path) ? "allowed" : "outside";
    };
    const decisionsByPath = new Map(assessment.rulings.map((decision) => [decision.path, decision]));
    for (const path of editedFiles) {
      const zone = zoneByPath.getOrInsertComputed(path, classifyPath);
      if (zone === "scratch" || (decisionsByPath.get(path)?.zone ?? "allowed") !== "allowed") continue;
      decisionsByPath.set(path, { path, zone, decision: zone === "allowed" ? "allow" : "record" });
    }
    return [...decisionsByPath.values()];
  }

  #removePendingApproval(callId: string): NonNullable<TaskState["pendingApprovals"]>[number] | undefined {
    const index = this.state.pendingApprovals?.findIndex((pending) => pending.callId === callId) ?? -1;
    return index < 0 ? undefined : this.state.pendingApprovals?.splice(index, 1)[0];
  }
}

/** Returns the files outside the boundary for which `scopeDecisions` ask. An approval of a command does not last. */
export function listAskedPaths(scopeDecisions: readonly ScopeDecision[]): string[] {
  return scopeDecisions.flatMap(({ path, zone, decision, notAFile }) =>
    decision === "ask" && zone === "outside" && !notAFile ? path : [],
  );
}

/**
 * Returns the files that the agent chose to change. For a command, those are the files that it names, and not the ones
 * that a directory or a glob expands to, nor its logs and build output.
 */
function listEditedFiles({ input }: ToolCall, { writtenPaths = [], runsCommands }: Assessment): string[] {
  if (!runsCommands || writtenPaths.length === 0) return writtenPaths;
  const inputText = JSON.stringify(input) ?? "";
  if (MAINTENANCE_COMMAND_PATTERN.test(inputText)) return [];
  return writtenPaths.filter((path) => {
    const name = getBaseName(path);
    return (
      /\w\.\w+$/.test(name) && !path.includes("*") && !GENERATED_PATH_PATTERN.test(path) && inputText.includes(name)
    );
  });
}
