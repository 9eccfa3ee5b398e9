import { CompactionTracker, type EventMetadata } from "../../engine/compaction-tracker.ts";
import type { HookPayload, HookResponse } from "../../harnesses/hook-protocol.ts";
import type { HookHarnessDefinition } from "../../harnesses/registry.ts";
import type { Project } from "../../project/project.ts";
import type { HookSessionState } from "../state/hook-session-state.ts";
import type { JournalEntry } from "../state/journal.ts";
import type { JournaledSession } from "../state/journaled-session.ts";

/** The inputs of one hook invocation, and the response that its handlers have accumulated. */
export interface HookContext {
  readonly harness: HookHarnessDefinition;
  readonly payload: HookPayload;
  readonly session: JournaledSession;
  readonly state: HookSessionState;
  readonly project: Project;
  /** The project in which the session started. It is defined only while the agent works in a different project. */
  readonly initialProject: Project | undefined;
  /** Returns the project that contains `directory`, from the cache if possible. */
  readonly loadProject: (directory: string) => Project;
  /** Whether the user can be asked to approve the call of this invocation. */
  readonly canAsk: boolean;
  /** The directory in which the harness started, from which it searches for rule files. */
  readonly startDirectory: string;
  /** The environment of the hook process. */
  readonly env: NodeJS.ProcessEnv;
  readonly stateDirectory: string;
  /** True if the user has enabled content export, in which case the journal stores tool inputs. */
  readonly capturesContent: boolean;
  /** The `time` and `agent` of every event that this invocation creates. */
  readonly eventMetadata: EventMetadata;
  /** Side effects outside the journal. They run only after the journal record has been committed. */
  readonly postCommitActions: (() => void)[];
  /** Messages for the user. */
  readonly notices: Set<string>;
  /** Messages for the model, which precede `pinText` in the response. */
  readonly reminders: string[];
  pinText?: string;
  blockingDecision?: HookResponse["stop"];
}

/** Applies `entry` to the session and adds the notices that the engine returns to the response. */
export function recordEntry({ session, notices }: HookContext, entry: JournalEntry): void {
  for (const notice of session.applyEntry(entry).notices) notices.add(notice);
}

/** Returns true if the harness passes the output of this hook to the model. */
export function canAddContext({ harness, payload }: HookContext): boolean {
  return harness.hookProtocol.canDeliverContext(payload);
}

/** Calls `callback` with the session's compaction tracker, stores the tracker's changes, and returns the result. */
export function updateCompactionTracker<Result>(
  { state }: HookContext,
  callback: (tracker: CompactionTracker) => Result,
): Result {
  const tracker = new CompactionTracker({
    pendingCompactions: Object.fromEntries(state.listItems("pendingCompactions")),
    replacementTimes: Object.fromEntries(state.listItems("replacementTimes")),
  });
  const result = callback(tracker);
  const { pendingCompactions, replacementTimes } = tracker.toJSON();
  state.replaceItems("pendingCompactions", pendingCompactions);
  state.replaceItems("replacementTimes", replacementTimes);
  return result;
}

/** Adds one notice with the first of `warnings` from `source` and the count of the rest. Unparsed rules are never pinned. */
export function reportParseWarnings({ notices }: HookContext, source: string, warnings: readonly string[]): void {
  if (!warnings[0]) return;
  const suffix = warnings.length > 1 ? ` (and ${warnings.length - 1} more)` : "";
  notices.add(`ConstraintGuard, in ${source}: ${warnings[0]}${suffix}`);
}
