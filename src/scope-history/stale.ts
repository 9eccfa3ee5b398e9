import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import { listGitOutput, runGit } from "../project/git.ts";
import type { Project } from "../project/project.ts";
import { getContractTimestamp } from "../scope/contract.ts";
import { getCurrentBranch, isTrunkBranch } from "./git-history.ts";

const HOUR_MS = 3_600_000;
const STALE_AGE_HOURS = 24;
const MAX_LISTED_PATH_COUNT = 5;
const RENEWAL_HINT = "Run `cg scope init` for a new task, or `cg scope clear`.";

/**
 * Returns a notice for each sign that the active contract of `project` is stale or not git-ignored. It does not throw.
 */
export function getStaleContractNotices(project: Project, now: number = Date.now()): string[] {
  const { root, contract, contractFile } = project;
  if (!contract || !contractFile) return [];
  const notices: string[] = [];
  const subject = contract.taskId ? `The scope contract "${contract.taskId}"` : "The scope contract";
  const contractTimeMs = new Date(getContractTimestamp(contract) ?? Number.NaN).getTime();
  const ageHours = Math.floor((now - contractTimeMs) / HOUR_MS);
  if (ageHours >= STALE_AGE_HOURS) {
    notices.push(
      `${subject} is stale: it is ${ageHours < 72 ? `${ageHours} hours` : `${Math.floor(ageHours / 24)} days`} old. ${RENEWAL_HINT}`,
    );
  }

  const branch = getCurrentBranch(root);
  if (branch && !matchesBranch(branch, contract)) {
    const origin = contract.branch ? `was written on branch ${contract.branch}` : "names another task";
    notices.push(`${subject} may be stale: it ${origin}, and this is branch ${branch}. ${RENEWAL_HINT}`);
  }

  const deletedPaths = findDeletedPaths(root, contract.allowedPaths ?? [], contractTimeMs);
  if (deletedPaths.length > 0) {
    const overflowSuffix =
      deletedPaths.length > MAX_LISTED_PATH_COUNT ? ` and ${deletedPaths.length - MAX_LISTED_PATH_COUNT} more` : "";
    const paths = deletedPaths.slice(0, MAX_LISTED_PATH_COUNT).join(", ");
    notices.push(
      `${subject} allows ${paths}${overflowSuffix}, since moved or deleted. Add any new name with \`cg scope allow\`.`,
    );
  }

  if (runGit(["ls-files", "--cached", "--others", "--exclude-standard", "--", contractFile], root)) {
    const file = relative(root, contractFile);
    notices.push(`${file} is not ignored by git. It belongs to one person's task: add its directory to .gitignore.`);
  }
  return notices;
}

function matchesBranch(branch: string, contract: { branch?: string; taskId?: string }): boolean {
  if (branch === contract.branch) return true;
  // Users often create the contract on the trunk branch and then create the task branch.
  if (contract.branch) return isTrunkBranch(contract.branch);
  const [branchName, taskName] = [normalizeName(branch), normalizeName(contract.taskId ?? "")];
  return isTrunkBranch(branch) || taskName.includes(branchName) || branchName.includes(taskName);
}

function normalizeName(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
}

/**
 * Returns the literal `patterns` that git reports as deleted. A missing file is not sufficient, because the task may
 * not have created it yet.
 */
function findDeletedPaths(root: string, patterns: readonly string[], contractTimeMs: number): string[] {
  const missingPaths = patterns.filter((pattern) => !pattern.includes("*") && !existsSync(join(root, pattern)));
  if (missingPaths.length === 0) return [];
  const deletionOptions = ["--diff-filter=D", "--no-renames", "--name-only", "--relative", "-z"];
  const rangeOption = Number.isNaN(contractTimeMs)
    ? "--max-count=100"
    : `--since=${new Date(contractTimeMs).toISOString()}`;
  const removed = new Set([
    ...(listGitOutput(["diff", ...deletionOptions, "HEAD", "--"], root) ?? []),
    ...(listGitOutput(["log", ...deletionOptions, "--format=", rangeOption], root) ?? []),
  ]);
  return missingPaths.filter((pattern) => removed.has(pattern.replace(/^\.?\//, "")));
}
