import { existsSync } from "node:fs";
import { resolve, sep } from "node:path";
import type { RuleStoreState } from "../constraints/rule-store.ts";
import { Session, type SessionOptions, type SessionReport } from "../engine/session.ts";
import { ConstraintGuardError, getErrorMessage } from "../errors.ts";
import type { AgentEvent, Rule } from "../events.ts";
import type { Finding } from "../findings.ts";
import { findHookHarness, type TranscriptHarness } from "../harnesses/registry.ts";
import { type RuleFile, readStartupRuleFiles } from "../harnesses/rule-files.ts";
import { createOfflineWorkspace } from "../project/offline-workspace.ts";
import { loadProject, type Project } from "../project/project.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import { openTranscript, type Transcript } from "../transcripts/transcript.ts";
import { RuleFileApplier } from "./applied-rule-files.ts";
import type { ResponseRegistry } from "./response-registry.ts";
import { SessionTitleFinder } from "./session-title.ts";

export interface ReplayOptions {
  harness?: TranscriptHarness;
  /**
   * The directory of the project whose policy and contract apply. Defaults to the working directory of the session, if
   * that exists on this machine.
   */
  project?: string;
  /** Whether to check the project's present rule files if the transcript records no rule file. */
  applyRuleFiles?: boolean;
  /**
   * Share one map between all transcripts of a run and replay parents first, so that each subagent inherits the rules
   * of its parent session.
   */
  parentRuleHistory?: ParentRuleHistory;
  /** Share one registry between all transcripts of a run, so that each response is counted once. */
  responses?: ResponseRegistry;
  onWarning?: (message: string) => void;
  onFinding?: (finding: Finding, transcript: Transcript) => void;
}

export interface ReplayResult {
  transcript: Transcript;
  title: string | undefined;
  report: SessionReport;
  /** The number of transcript lines that could not be parsed. */
  skippedLineCount: number;
  /** The paths of the files that `applyRuleFiles` applied. */
  appliedRuleFiles: string[];
}

interface RuleSnapshot {
  time: number;
  ruleStoreJson: string;
  appliedRuleFiles: readonly string[];
  planPaths?: string[];
}

/** Maps a session id to serialized snapshots of its rule store and plan, in chronological order. */
export type ParentRuleHistory = Map<string, RuleSnapshot[]>;

const MAX_RULE_SNAPSHOT_COUNT = 50;

export async function replayTranscript(file: string, options: ReplayOptions = {}): Promise<ReplayResult> {
  const { harness, onWarning, onFinding, parentRuleHistory } = options;
  const titleFinder = new SessionTitleFinder();
  const transcript = await openTranscript(file, {
    harness,
    onWarning,
    onTitle: (text) => titleFinder.recordText(text),
  });
  const parentSnapshot = findParentSnapshot(transcript, parentRuleHistory);
  const session = new Session({
    ...getSessionOptions(transcript, options.project),
    inheritedRules: parentSnapshot && (JSON.parse(parentSnapshot.ruleStoreJson) as RuleStoreState),
  });
  const inheritedRules = new Set(transcript.parent === undefined ? [] : session.ruleStore.getAllRules());
  if (parentSnapshot?.planPaths) session.handleEvent({ type: "plan", time: 0, paths: parentSnapshot.planPaths });
  const snapshots: RuleSnapshot[] = [];
  let lastActiveRules: readonly Rule[] | undefined;

  const emitFindings = (findings: Finding[]): void => {
    for (const finding of findings) onFinding?.(applier.removeAppliedVerdicts(finding), transcript);
  };
  const replayEvent = (event: AgentEvent): void => {
    emitFindings(session.handleEvent(event).findings);
    // A snapshot is needed only at a tool call, because no other event can start a subagent.
    if (!parentRuleHistory || event.type !== "tool_call") return;
    const { planPaths } = session;
    if (session.ruleStore.getActiveRules() === lastActiveRules && planPaths === snapshots.at(-1)?.planPaths) return;
    lastActiveRules = session.ruleStore.getActiveRules();
    const ruleStoreJson = JSON.stringify(session.ruleStore);
    snapshots.push({ time: event.time, ruleStoreJson, appliedRuleFiles: applier.appliedSources, planPaths });
    if (snapshots.length > MAX_RULE_SNAPSHOT_COUNT) snapshots.shift();
  };
  const applier: RuleFileApplier = new RuleFileApplier(
    replayEvent,
    options.applyRuleFiles && !parentSnapshot ? () => readProjectRuleFiles(transcript, options) : undefined,
    parentSnapshot?.appliedRuleFiles,
  );
  const filterEvent = options.responses?.createFilter(transcript);
  const { skipped: skippedLineCount } = await transcript.read((event) => {
    titleFinder.recordEvent(event, transcript.parent !== undefined);
    const replayedEvent = filterEvent ? filterEvent(event) : event;
    if (replayedEvent) applier.processEvent(replayedEvent);
  });
  applier.flushEvents();
  emitFindings(session.finalizeSession().findings);
  if (transcript.parent === undefined) parentRuleHistory?.set(transcript.id, snapshots);

  const totals = session.createReport();
  return {
    transcript,
    title: titleFinder.title,
    skippedLineCount,
    appliedRuleFiles: applier.appliedSources,
    report: { ...totals, constraints: totals.constraints.filter((rule) => !inheritedRules.has(rule)) },
  };
}

/** Reads the files that the harness would load today in the session's directory, or else in `project`. */
function readProjectRuleFiles({ cwd, harness }: Transcript, { project, onWarning }: ReplayOptions): RuleFile[] {
  const isCwdInProject = (path: string): boolean =>
    project === undefined || (resolve(path) + sep).startsWith(resolve(project) + sep);
  const directory = cwd !== undefined && existsSync(cwd) && isCwdInProject(cwd) ? cwd : project;
  try {
    return directory === undefined ? [] : readStartupRuleFiles(resolve(directory), harness);
  } catch (error) {
    onWarning?.(`the project's rule files were not applied: ${getErrorMessage(error)}`);
    return [];
  }
}

function findParentSnapshot(
  { parent, startTime = 0 }: Transcript,
  parentRuleHistory: ParentRuleHistory | undefined,
): RuleSnapshot | undefined {
  return parent === undefined ? undefined : parentRuleHistory?.get(parent)?.findLast(({ time }) => time <= startTime);
}

function getSessionOptions({ cwd, harness }: Transcript, projectDirectory: string | undefined): SessionOptions {
  const canAsk = findHookHarness(harness)?.hookProtocol.canAskInReplay === true;
  const baseOptions = { mode: "replay", canAsk } as const;
  const isLocalSession = cwd === undefined || existsSync(cwd);
  const sessionProject = isLocalSession ? loadProject(cwd ?? process.cwd()) : undefined;
  const project = projectDirectory === undefined ? sessionProject : requireValidProject(loadProject(projectDirectory));
  // The file system may have changed since the session, so it is accessed only if a scope must resolve symlinks.
  const workspace = sessionProject?.scope
    ? sessionProject.workspace
    : getOfflineWorkspace(sessionProject?.root ?? cwd ?? process.cwd());
  if (!project) return { ...baseOptions, workspace };
  const { policy, scope } = requireValidProject(project);
  return { ...baseOptions, workspace, policy, scope: scope?.withWorkspace(workspace) };
}

let lastWorkspace: { root: string; workspace: Workspace } | undefined;

/** Consecutive sessions of one project share a workspace, and with it the cached analyses of their tool calls. */
function getOfflineWorkspace(root: string): Workspace {
  if (lastWorkspace?.root !== root) lastWorkspace = { root, workspace: createOfflineWorkspace(root) };
  return lastWorkspace.workspace;
}

function requireValidProject(project: Project): Project {
  if (project.loadError !== undefined) throw new ConstraintGuardError("invalid_config", project.loadError);
  return project;
}
