import { ConstraintGuardError } from "../../../errors.ts";
import { loadProject, type Project } from "../../../project/project.ts";
import type { Contract } from "../../../scope/contract.ts";
import type { LearnedPath } from "../../../scope-history/learning.ts";
import { getScopeLogDirectory } from "../../../scope-history/record.ts";
import { getUserDirectories } from "../../../system/user-directories.ts";
import { formatCount } from "../../../util/format.ts";

export interface ScopeContext {
  project: Project;
  /** The directory that contains the scope log of `project`. */
  logDirectory: string;
}

const MAX_COLUMN_WIDTH = 56;

/**
 * Does not throw if the policy or the contract is invalid, so that a command can replace or remove an invalid contract.
 */
export function loadScopeContext(): ScopeContext {
  const project = loadProject(process.cwd());
  return { project, logDirectory: getScopeLogDirectory(getUserDirectories().state, project.root) };
}

export function loadValidScopeContext(): ScopeContext {
  const context = loadScopeContext();
  const { loadError } = context.project;
  if (loadError !== undefined) throw new ConstraintGuardError("invalid_config", loadError);
  return context;
}

/** Returns `heading` followed by `rows` in two aligned columns, or an empty array if `rows` is empty. */
export function formatSection(heading: string, rows: [string, string][]): string[] {
  const width = rows.reduce(
    (maxWidth, [{ length }]) => (length > MAX_COLUMN_WIDTH ? maxWidth : Math.max(maxWidth, length)),
    0,
  );
  const lines = rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`.trimEnd());
  return lines.length > 0 ? [heading, ...lines] : [];
}

export function formatContract(contract: Contract, policyProtectedPaths: string[] = []): string[] {
  const reasons = new Map(Object.entries(contract.reasons ?? {}));
  const formatWithReasons = (heading: string, patterns: string[] = []): string[] =>
    formatSection(
      heading,
      patterns.map((pattern) => [pattern, reasons.get(pattern) ?? ""]),
    );
  const formatInlineList = (heading: string, patterns: string[] = []): string[] =>
    patterns.length > 0 ? [`${heading} ${patterns.join("  ")}`] : [];
  return [
    ...formatWithReasons("Allowed:", contract.allowedPaths),
    ...formatWithReasons("Soft (also allowed; ! marks an exception):", contract.softAllowedPaths),
    ...formatInlineList("Excluded:", contract.excludedPaths),
    ...formatInlineList("Protected:", contract.protectedPaths),
    ...formatInlineList("Protected by the policy:", policyProtectedPaths),
  ];
}

export function formatLearnedPaths(learned: LearnedPath[]): [string, string][] {
  return learned.map(({ path, type, weight, tasks, active }) => {
    const kind = type === "unknown" ? "untyped" : type;
    const state = active ? `soft in ${type === "any" ? "all new" : `new ${kind}`} contracts` : `not yet used (${kind})`;
    return [path, `${state}: ${formatCount(tasks, "task")}, weight ${weight.toFixed(2)}`];
  });
}
