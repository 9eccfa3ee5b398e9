/** Detects the files that a command with unknown write targets has changed, and reports the protected ones. */
import {
  type FileChanges,
  type FileSnapshot,
  findChangedFiles,
  refreshSnapshot,
  snapshotFiles,
} from "../../project/changes.ts";
import type { DirectoryIndexStore } from "../../project/directory-index.ts";
import type { Project } from "../../project/project.ts";
import { CONTRACT_FILES, POLICY_FILE } from "../../project/project-root.ts";
import type { ScopeDecision } from "../../scope/scope.ts";
import { hashToHex64 } from "../../util/hashes.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import type { TrackedToolCall } from "../state/hook-session-state.ts";
import { type HookContext, recordEntry } from "./hook-context.ts";
import { retainWeakenedPolicy } from "./policy-retention.ts";

const MAX_LISTED_FILE_COUNT = 5;

/** Returns a snapshot of the protected files of `project`, or undefined if it has no scope or cannot be scanned. */
export function snapshotProtectedFiles(context: HookContext, project = context.project): FileSnapshot | undefined {
  if (!project.scope) return undefined;
  const stored = context.state.getValue("protectedFiles");
  const previous = stored?.scope === project.root ? stored.snapshot : undefined;
  return runIgnoringErrors(() => snapshotFiles(project, { indexStore: createIndexStore(context, project), previous }));
}

/** Indexes the project and parses its guard files, so that the hook before a command only has to check for changes. */
export function prepareSnapshots(context: HookContext): void {
  const snapshot = snapshotProtectedFiles(context);
  context.state.setValue("protectedFiles", snapshot && { scope: context.project.root, snapshot });
}

/** The index is a separate file, because it grows with the project and most hooks do not need it. */
function createIndexStore({ session: { journal } }: HookContext, { root }: Project): DirectoryIndexStore {
  const fileName = `directories-${hashToHex64(root)}.json`;
  return {
    loadIndex: () => journal.readStateFile(fileName),
    saveIndex: (index) => runIgnoringErrors(() => journal.writeMaskedStateFile(fileName, index)),
  };
}

/** Returns a snapshot of each of `projects`, keyed by its root, or undefined if there are none. */
export function snapshotOtherProjects(
  context: HookContext,
  projects: readonly Project[],
): TrackedToolCall["otherSnapshots"] {
  if (projects.length === 0) return undefined;
  return Object.fromEntries(
    projects.flatMap((project) => {
      const snapshot = snapshotProtectedFiles(context, project);
      return snapshot ? [[project.root, snapshot]] : [];
    }),
  );
}

/**
 * Records the files that changed since the snapshots of `trackedCall`, except those already assessed before the call.
 * Returns the decisions for those in the current project.
 */
export function detectFileChanges(context: HookContext, callId: string, trackedCall: TrackedToolCall): ScopeDecision[] {
  const { project, state, eventMetadata } = context;
  const { snapshot, otherSnapshots = {}, rulings } = trackedCall;
  const cause = "while a command ran";
  // After `cd`, the current project can be one of the others.
  const currentSnapshot = otherSnapshots[project.root] ?? snapshot;
  for (const [root, otherSnapshot] of Object.entries(otherSnapshots)) {
    if (root === project.root) continue;
    const paths = listProtectedPaths(context, context.loadProject(root), otherSnapshot).map(
      (path) => `${root}/${path}`,
    );
    reportProtectedPaths(context, paths, cause);
  }
  if (!currentSnapshot || !project.scope) return [];
  const assessedPaths = new Set(rulings?.map(({ path }) => path));
  const { scope } = project;
  const isUnassessed = (path: string): boolean =>
    scope.evaluateChangedFiles([path]).some((scopeDecision) => !assessedPaths.has(scopeDecision.path));
  const changes = findChanges(context, project, currentSnapshot);
  const [paths, checkedOutPaths] = [changes.paths.filter(isUnassessed), changes.checkedOutPaths.filter(isUnassessed)];
  if (paths.length + checkedOutPaths.length > 0)
    recordEntry(context, { event: { type: "files_changed", ...eventMetadata, callId, paths, checkedOutPaths } });
  const scopeDecisions = scope.evaluateChangedFiles(paths);
  const writtenProtectedPaths = selectProtectedPaths(scopeDecisions);
  const checkedOutProtectedPaths = selectProtectedPaths(scope.evaluateChangedFiles(checkedOutPaths));
  reportProtectedPaths(context, writtenProtectedPaths, cause);
  reportProtectedPaths(context, checkedOutProtectedPaths, cause, { isCheckedOut: true });
  const protectedPaths = [...writtenProtectedPaths, ...checkedOutProtectedPaths];
  if (protectedPaths.includes(POLICY_FILE)) retainWeakenedPolicy(context);
  const isWatching = state.getValue("backgroundSnapshot") !== undefined;
  if (isWatching ? protectedPaths.length > 0 : trackedCall.startsBackgroundJob) watchBackgroundJobs(context);
  return scopeDecisions;
}

/**
 * Reports the protected files that changed since a background job started or since the last report. The user may have
 * changed them, so they add no drift. Unless `scansTree` is true, it checks only the files in the snapshot.
 */
export function detectBackgroundChanges(context: HookContext, { scansTree = false } = {}): void {
  const { project, state } = context;
  const watched = state.getValue("backgroundSnapshot");
  if (watched?.root !== project.root || !project.scope) return;
  // The scan after a running command reports the changes during that command.
  if (!scansTree && state.listItems("toolCalls").some(([, { snapshot }]) => snapshot)) return;
  const { stamps } = watched.snapshot;
  if (!scansTree && JSON.stringify(refreshSnapshot(project.scope, watched.snapshot).stamps) === JSON.stringify(stamps))
    return;
  // The user replaces the contract between tasks.
  const paths = listProtectedPaths(context, project, watched.snapshot).filter((path) => !CONTRACT_FILES.includes(path));
  reportProtectedPaths(context, paths, "after the agent started a background job", { isUncertain: true });
  watchBackgroundJobs(context);
}

function watchBackgroundJobs(context: HookContext): void {
  const snapshot = snapshotProtectedFiles(context);
  context.state.setValue("backgroundSnapshot", snapshot && { root: context.project.root, snapshot });
}

function findChanges(context: HookContext, project: Project, snapshot: FileSnapshot): FileChanges {
  return findChangedFiles(project, snapshot, createIndexStore(context, project));
}

function listProtectedPaths(context: HookContext, project: Project, snapshot: FileSnapshot): string[] {
  const { paths, checkedOutPaths } = findChanges(context, project, snapshot);
  return selectProtectedPaths(project.scope?.evaluateChangedFiles([...paths, ...checkedOutPaths]) ?? []);
}

function selectProtectedPaths(scopeDecisions: readonly ScopeDecision[]): string[] {
  return scopeDecisions.filter(({ zone }) => zone === "protected").map(({ path }) => path);
}

/** Tells the user about `paths`. The agent is told too, unless `isUncertain` says that the user may be the cause. */
function reportProtectedPaths(
  { notices, reminders }: HookContext,
  paths: readonly string[],
  cause: string,
  { isUncertain = false, isCheckedOut = false } = {},
): void {
  if (paths.length === 0) return;
  const suffix = paths.length > MAX_LISTED_FILE_COUNT ? " and others" : "";
  const message = `ConstraintGuard: protected files changed ${cause}: ${paths.slice(0, MAX_LISTED_FILE_COUNT).join(", ")}${suffix}.`;
  if (isUncertain) notices.add(`${message} If you did not change them, check that job.`);
  else {
    const report = isCheckedOut ? `${message} Git took them from an existing commit.` : message;
    notices.add(report);
    reminders.push(`${report} Tell the user${isCheckedOut ? "" : ", and do not change them again"}.`);
  }
}
