import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SessionReport } from "../../engine/session.ts";
import type { Rule } from "../../events.ts";
import { loadProject } from "../../project/project.ts";
import { resolveRealPath } from "../../project/project-root.ts";
import { getUserDirectories } from "../../system/user-directories.ts";
import { runIgnoringErrors } from "../../util/try.ts";
import { getSessionDirectory, getSessionsDirectory, Journal } from "./journal.ts";
import { JournaledSession } from "./journaled-session.ts";

export const RETENTION_MS: number = 30 * 24 * 60 * 60 * 1000;

export interface SessionSummary {
  id: string;
  harness: string;
  /** The modification time of the journal, in epoch milliseconds. */
  updated: number;
}

/** Returns the sessions that the hooks have recorded for the project at `root`, most recently updated first. */
export function listLiveSessions(root: string): SessionSummary[] {
  return listJournals(getUserDirectories().state)
    .filter(({ updated }) => updated >= Date.now() - RETENTION_MS)
    .flatMap(({ journal, updated }) => {
      const session = new JournaledSession(journal, true);
      runIgnoringErrors(() => session.readJournal());
      const metadata = session.state.getValue("session");
      return metadata?.root === resolveRealPath(root) ? [{ id: metadata.id, harness: metadata.harness, updated }] : [];
    })
    .sort((a, b) => b.updated - a.updated);
}

export function readSessionReport(sessionId: string): SessionReport | undefined {
  return openSession(sessionId)?.engine.createReport();
}

export function readSessionRules(sessionId: string): readonly Rule[] {
  return readSessionReport(sessionId)?.constraints ?? [];
}

/** Revokes the rule `ruleId` in the session `sessionId`. Returns false if that session has no such active rule. */
export function revokeSessionRule(sessionId: string, ruleId: string): boolean {
  const session = openSession(sessionId);
  if (!session?.engine.ruleStore.getActiveRules().some((rule) => rule.id === ruleId)) return false;
  session.applyEntry({ event: { type: "forget", time: Date.now(), id: ruleId } });
  session.commitChanges();
  return true;
}

/** Deletes the session and daemon directories in `stateDirectory` that were last modified before `RETENTION_MS` ago. */
export function removeExpiredSessions(stateDirectory: string): void {
  const cutoffTime = Date.now() - RETENTION_MS;
  for (const { journal, updated } of listJournals(stateDirectory)) {
    if (updated < cutoffTime) rmSync(journal.directory, { recursive: true, force: true });
  }
  // Each installation of the package creates its own daemon directory, which contains its V8 code cache.
  for (const directory of listChildPaths(join(stateDirectory, "resident"))) {
    if (statSync(directory).mtimeMs < cutoffTime) rmSync(directory, { recursive: true, force: true });
  }
}

export function listChildPaths(directory: string): string[] {
  return (runIgnoringErrors(() => readdirSync(directory)) ?? []).map((name) => join(directory, name));
}

function listJournals(stateDirectory: string): { journal: Journal; updated: number }[] {
  return listChildPaths(getSessionsDirectory(stateDirectory)).flatMap((directory) => {
    const journal = new Journal(directory);
    const stats = runIgnoringErrors(() => statSync(journal.file, { throwIfNoEntry: false }) ?? statSync(directory));
    return stats ? [{ journal, updated: stats.mtimeMs }] : [];
  });
}

function openSession(sessionId: string): JournaledSession | undefined {
  const session = new JournaledSession(new Journal(getSessionDirectory(getUserDirectories().state, sessionId)));
  session.readJournal();
  const metadata = session.state.getValue("session");
  if (!metadata) return undefined;
  session.configureEngine({ ...loadProject(metadata.root), canAsk: metadata.canAsk });
  return session;
}
