/** Applies the policy of the project that contains a call's target, wherever the session started. */
import { dirname, isAbsolute, resolve, sep } from "node:path";
import { type Assessment, Session } from "../../engine/session.ts";
import type { ToolCall } from "../../events.ts";
import type { Project } from "../../project/project.ts";
import { findProjectRoot, hasPolicyOrContract, listAncestorDirectories } from "../../project/project-root.ts";
import { getPathWithin } from "../../tool-calls/workspace.ts";
import type { HookContext } from "./hook-context.ts";

const MAX_TARGET_PROJECT_COUNT = 32;

/** Returns the projects with a scope, other than the current one, in which the call writes or runs a command. */
export function findTargetProjects({ project, loadProject }: HookContext, assessment: Assessment): Project[] {
  const { writtenPaths = [], directories = [] } = assessment;
  if (writtenPaths.length === 0 && directories.length === 0) return [];
  const { workspace } = project;
  const currentRoot = resolve(workspace.root);
  const isTemporary = (path: string): boolean =>
    workspace.temporaryDirectories.some((directory) => getPathWithin(path, directory, workspace));
  const visitedDirectories = new Set(listAncestorDirectories(currentRoot));
  const roots = new Set<string>();
  const visitDirectory = (startDirectory: string): void => {
    if (visitedDirectories.has(startDirectory)) return;
    // Outside the current project, the target can be a worktree that has the policy of its main checkout.
    if (!startDirectory.startsWith(currentRoot + sep)) roots.add(findProjectRoot(startDirectory));
    for (let directory = startDirectory; !visitedDirectories.has(directory); directory = dirname(directory)) {
      visitedDirectories.add(directory);
      if (hasPolicyOrContract(directory)) roots.add(directory);
    }
  };
  for (const directory of directories) visitDirectory(resolve(directory));
  for (const path of writtenPaths) {
    // A path outside the project can be a whole directory. A scratch copy of a project may be removed as a whole.
    const isProjectDirectory = isAbsolute(path) && (!isTemporary(path) || isTemporary(workspace.root));
    visitDirectory(dirname(resolve(currentRoot, path)));
    if (isProjectDirectory && hasPolicyOrContract(path)) roots.add(resolve(path));
  }
  return [...roots]
    .filter((root) => root !== currentRoot)
    .slice(0, MAX_TARGET_PROJECT_COUNT)
    .map(loadProject)
    .filter(({ scope, workspace: { root } }) => scope && root !== workspace.root);
}

/**
 * Returns the strictest of `assessment` and the assessments of `call` under the checks and the protected and excluded
 * paths of `projects`. The boundary of their contracts belongs to another task and does not apply.
 */
export function applyTargetPolicies(
  { canAsk, eventMetadata }: HookContext,
  call: ToolCall,
  assessment: Assessment,
  projects: readonly Project[],
): Assessment {
  let strictest = assessment;
  for (const { root, workspace, policy, scope } of projects) {
    if (strictest.decision === "deny") break;
    const other = new Session({ workspace, policy, scope, canAsk }).assessToolCall(call, eventMetadata.time);
    const decisions = [
      ...other.broken.map(({ action }) => action),
      ...other.rulings.flatMap(({ path, zone, decision }) => (zone === "outside" || isAbsolute(path) ? [] : decision)),
    ];
    const decision = (["deny", "ask"] as const).find((action) => decisions.includes(action));
    if (!decision || decision === strictest.decision) continue;
    const message = `${other.message}\nThis is the policy of the project in ${root}.`;
    strictest = decision === "deny" ? { ...other, message } : { ...assessment, decision, message };
  }
  return strictest;
}
