/** Stores the user's approvals for the current task of a project, so that they hold in its other sessions. */
import { appendFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Scope } from "../scope/scope.ts";
import { makeDirectory } from "../system/make-directory.ts";
import { hashToHex64 } from "../util/hashes.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { getScopeLogDirectory } from "./record.ts";

/** Each line is the hash of a task and an approved path. The file is append-only within a task, so hooks need no lock. */
const APPROVALS_FILE = "approvals.txt";

export function isStoredApproval(stateDirectory: string, scope: Scope, path: string): boolean {
  return readApprovals(stateDirectory, scope).includes(formatApproval(scope, path));
}

/** Adds `paths` to the approvals of the task of `scope`, and discards those of an earlier task. */
export function storeApprovals(stateDirectory: string, scope: Scope, paths: readonly string[]): void {
  const isSameTask = readApprovals(stateDirectory, scope).startsWith(`${hashToHex64(scope.approvalKey)} `);
  const directory = getScopeLogDirectory(stateDirectory, scope.workspace.root);
  makeDirectory(directory, 0o700);
  const lines = paths.map((path) => formatApproval(scope, path)).join("");
  appendFileSync(join(directory, APPROVALS_FILE), lines, { mode: 0o600, flag: isSameTask ? "a" : "w" });
}

function formatApproval({ approvalKey }: Scope, path: string): string {
  return `${hashToHex64(approvalKey)} ${JSON.stringify(path)}\n`;
}

function readApprovals(stateDirectory: string, { workspace }: Scope): string {
  const file = join(getScopeLogDirectory(stateDirectory, workspace.root), APPROVALS_FILE);
  return runIgnoringErrors(() => readFileSync(file, "utf8")) ?? "";
}
