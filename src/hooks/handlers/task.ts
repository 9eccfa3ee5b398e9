/** Records the events that change the scope of a session's task: a plan, an approval and `/clear`. */
import { listAskedPaths } from "../../engine/task-tracker.ts";
import type { CompletedToolCall } from "../../harnesses/hook-protocol.ts";
import type { Project } from "../../project/project.ts";
import type { Scope } from "../../scope/scope.ts";
import { storeApprovals } from "../../scope-history/approvals.ts";
import { type HookContext, recordEntry } from "./hook-context.ts";
import { findTrackedCall } from "./tool-calls.ts";

export function recordPlan(context: HookContext, paths: string[] | undefined): void {
  if (paths) recordEntry(context, { event: { type: "plan", ...context.eventMetadata, paths } });
}

/** Ends the task of the contract for this session, and tells the user. */
export function recordClear(context: HookContext): void {
  const { project, notices, eventMetadata } = context;
  recordEntry(context, { event: { type: "clear", ...eventMetadata } });
  if (!project.contract) return;
  const name = project.contract.taskId ? ` "${project.contract.taskId}"` : "";
  const protectionNotice = project.scope?.hasContractProtection ? " Its protected and excluded paths still apply." : "";
  notices.add(
    `ConstraintGuard: /clear ended the scope contract${name} for this session.${protectionNotice} Run \`cg scope init\` for the next task.`,
  );
}

/** Returns `project` as it applies to a session whose engine has `sessionScope`, which can lack the contract. */
export function applySessionScope(project: Project, sessionScope: Scope | undefined): Project {
  const hasContractEnded = project.contract && sessionScope && !sessionScope.contract;
  return hasContractEnded ? { ...project, contract: undefined, scope: sessionScope } : project;
}

/**
 * Stores the approvals that `results` imply, and returns `results` with the refused calls marked as blocked. Call this
 * before the results are recorded.
 */
export function resolveApprovals(context: HookContext, results: readonly CompletedToolCall[]): CompletedToolCall[] {
  const { project, stateDirectory, postCommitActions } = context;
  const { scope } = project;
  return results.map((result) => {
    const [, trackedCall] = (scope?.contract && findTrackedCall(context, result.call)) || [];
    const paths = listAskedPaths(trackedCall?.rulings ?? []);
    if (!scope || paths.length === 0 || result.outcome === "blocked") return result;
    // A refusal can have any text. No earlier hook reported this call, so it did not run.
    if (result.isOutcomeInferred) return { ...result, outcome: "blocked" };
    postCommitActions.push(() => storeApprovals(stateDirectory, scope, paths));
    return result;
  });
}
