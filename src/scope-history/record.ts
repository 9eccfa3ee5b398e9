import { createHash } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import type { Decision, Zone } from "../events.ts";
import type { Project } from "../project/project.ts";
import { makeDirectory } from "../system/make-directory.ts";

export const LOG_VERSION = 1;

/**
 * `deny` and `ask` are logged before a write, and `allow`, `soft` and `drift` after it. `cg scope allow` logs `widen`.
 */
export const LOG_ACTIONS = ["allow", "soft", "drift", "ask", "deny", "widen"] as const;
export type LogAction = (typeof LOG_ACTIONS)[number];

export interface LogEntry {
  version: typeof LOG_VERSION;
  /** The timestamp in ISO 8601 format. */
  ts: string;
  action: LogAction;
  file: string;
  zone: Zone;
  session?: string;
  tool?: string;
  /** The `taskKey` of the scope, which distinguishes tasks with the same id. Undefined if there is no contract. */
  task?: string;
  suspected?: true;
}

export interface EvaluatedWrites {
  session?: string;
  tool?: string;
  /**
   * `asked` before the call runs, `written` after it ran, and `suspected` for changes that a scan detected after the
   * call.
   */
  stage: "asked" | "written" | "suspected";
  rulings: readonly { path: string; zone: Zone; decision: Decision; notAFile?: true }[];
}

/**
 * Returns the log directory for the project `root`. It is outside the project, so that a cloned repository cannot
 * supply learned paths.
 */
export function getScopeLogDirectory(stateDirectory: string, root: string): string {
  return join(stateDirectory, "scope", createHash("sha256").update(root).digest("hex").slice(0, 16));
}

/**
 * Appends the `writes` of one tool call to the scope log. Returns false instead of throwing if the log cannot be
 * written.
 */
export function logWrites(stateDirectory: string, project: Project, writes: EvaluatedWrites): boolean {
  const { session, tool, stage } = writes;
  const suspected = stage === "suspected" || undefined;
  const entries = writes.rulings.flatMap(({ path, zone, decision, notAFile }) => {
    const action = stage === "asked" ? getActionForDecision(decision) : getActionForZone(zone);
    return action && !notAFile ? [{ action, file: path, zone, session, tool, suspected }] : [];
  });
  return appendToLog(stateDirectory, project, entries);
}

function getActionForDecision(decision: Decision): LogAction | undefined {
  return decision === "ask" || decision === "deny" ? decision : undefined;
}

function getActionForZone(zone: Zone): LogAction {
  if (zone === "allowed") return "allow";
  return zone === "soft" ? "soft" : "drift";
}

/**
 * Appends `entries` to the current day's file in one write. The file is append-only, so concurrent hooks need no lock.
 */
export function appendToLog(
  stateDirectory: string,
  { root, scope }: Project,
  entries: readonly Omit<LogEntry, "version" | "ts" | "task">[],
): boolean {
  if (entries.length === 0) return true;
  const timestamp = new Date().toISOString();
  const commonFields = { version: LOG_VERSION, ts: timestamp, task: scope?.taskKey || undefined };
  // Each entry starts with a newline, so that a line truncated by a crash does not corrupt the next entry.
  const lines = entries.map((entry) => `\n${JSON.stringify({ ...commonFields, ...entry })}`).join("");
  try {
    const logDirectory = getScopeLogDirectory(stateDirectory, root);
    makeDirectory(logDirectory, 0o700);
    appendFileSync(join(logDirectory, `${timestamp.slice(0, 10)}.jsonl`), lines, { mode: 0o600 });
    return true;
  } catch {
    return false;
  }
}
