/** Keeps a session's policy in effect when its file is removed, or is weakened by one of the agent's commands. */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadProject, type Project } from "../../project/project.ts";
import { POLICY_FILE } from "../../project/project-root.ts";
import { mergePolicies } from "../../project/retained-policy.ts";
import { getFileSignature } from "../../system/file-signature.ts";
import type { HookSessionState } from "../state/hook-session-state.ts";
import type { HookContext } from "./hook-context.ts";

/** Returns `project`, or the project of the session's retained policy if that applies in its place. */
export function applyRetainedPolicy(project: Project, state: HookSessionState, env: NodeJS.ProcessEnv): Project {
  const stored = state.getValue("lastPolicy");
  if (!stored) return project;
  const isSameRoot = stored.root === project.root;
  if (isSameRoot && project.policyFile && stored.weakenedSignature === undefined) return project;
  if (!isSameRoot && project.scope && !stored.root.startsWith(project.root)) return project;
  const signature = getFileSignature(join(stored.root, POLICY_FILE));
  // A later change to the file outside a command is the user's, and ends the retention.
  const isRetained = signature === "" ? existsSync(stored.root) : signature === stored.weakenedSignature;
  return isRetained ? loadProject(stored.root, env, stored) : project;
}

/**
 * Stores the policy in effect, and tells the user once if its file is missing. Call this after the handlers, so that
 * `retainWeakenedPolicy` can still read the policy from before a command.
 */
export function recordPolicy({ project, state, notices, harness, payload }: HookContext): void {
  const { root, policy, policyFile, isPolicyRetained, loadError } = project;
  const stored = state.getValue("lastPolicy");
  if (isPolicyRetained) {
    if (!stored || policyFile || stored.weakenedSignature === "") return;
    state.setValue("lastPolicy", { ...stored, weakenedSignature: "" });
    notices.add(
      `ConstraintGuard: ${join(root, POLICY_FILE)} no longer exists, as on a branch that predates it. Its rules and protected paths stay in effect for this session only.`,
    );
    return;
  }
  if (!policyFile || loadError !== undefined) return;
  // The comparison would delay every tool call, and the hooks before and after it make the same one.
  if (stored?.root === root && payload.hook_event_name === harness.hookProtocol.preToolEventName) return;
  // While a command runs, a change to the file may be that command's.
  if (stored?.root === root && state.listItems("toolCalls").some(([, { snapshot }]) => snapshot)) return;
  if (stored?.weakenedSignature && stored.weakenedSignature === getFileSignature(policyFile)) return;
  const current = { root, policy };
  if (JSON.stringify(stored) !== JSON.stringify(current)) state.setValue("lastPolicy", current);
}

/** Retains the previous policy if the policy file, which a command has just changed, lacks any of its protection. */
export function retainWeakenedPolicy({ project, state, notices }: HookContext): void {
  const stored = state.getValue("lastPolicy");
  const { root, policy, policyFile, loadError } = project;
  if (stored?.root !== root || !policyFile || loadError !== undefined) return;
  if (mergePolicies(policy, stored.policy) === policy) return;
  state.setValue("lastPolicy", { ...stored, weakenedSignature: getFileSignature(policyFile) });
  notices.add(
    `ConstraintGuard: a command removed or changed rules in ${policyFile}. The previous ones also stay in effect for this session, until you save that file yourself.`,
  );
}
