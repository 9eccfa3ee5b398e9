/** The CI gate. It applies the policies of the base revision, so that a change cannot exempt itself. */
import { lstatSync } from "node:fs";
import { posix } from "node:path";
import { ConstraintGuardError } from "../errors.ts";
import type { Policy } from "../project/policy.ts";
import type { Project } from "../project/project.ts";
import { findCheckoutRoot, POLICY_FILE } from "../project/project-root.ts";
import type { DriftReport } from "../reports.ts";
import { DriftTracker } from "../scope/drift.ts";
import { Scope } from "../scope/scope.ts";
import type { ClassifiedPath } from "../scope/zones.ts";
import { readTextFile } from "../system/files.ts";
import { compilePatterns } from "../tool-calls/path-patterns.ts";
import { resolvePath } from "../tool-calls/workspace.ts";
import { runIgnoringErrors } from "../util/try.ts";
import { installsHooks } from "./added-settings.ts";
import { listChangedFiles } from "./changed-files.ts";
import { parsePolicy, readCommittedPolicies } from "./committed-policies.ts";
import { type GateFinding, PolicyPathRules } from "./path-rules.ts";
import { findLoosenedSettings } from "./policy-comparison.ts";

export interface GateResult {
  report: DriftReport;
  findings: GateFinding[];
}

interface CheckedFile extends ClassifiedPath {
  isDeleted?: boolean;
  /** The settings that the change loosens, if the file is a policy. */
  loosenedSettings?: string[];
}

/** Returns the scope of `project`. Throws if there is none, so that a gate cannot pass without a scope. */
export function requireScope({ scope, loadError, root }: Project): Scope {
  if (loadError !== undefined) throw new ConstraintGuardError("invalid_config", loadError);
  if (scope) return scope;
  const message = `no contract or policy is in force in ${root}. Write one with \`cg scope init\` or \`cg init\`.`;
  throw new ConstraintGuardError("invalid_input", message);
}

/** Evaluates `files` against the current policy and contract of `project`. */
export function evaluatePaths(
  project: Project,
  files: ClassifiedPath[],
  acceptedPatterns: readonly string[],
): GateResult {
  const scope = requireScope(project);
  return evaluateFiles(scope, [new PolicyPathRules(scope.workspace.root, project.policy)], files, acceptedPatterns);
}

/** Evaluates the files that differ from `base`, or from `HEAD` if it is undefined. */
export function evaluateDiff(
  project: Project,
  base: string | undefined,
  acceptedPatterns: readonly string[],
): GateResult {
  const { workspace, contract } = project;
  const { root, worktreeRoots } = workspace;
  if (project.loadError !== undefined || (!project.scope && !findCheckoutRoot(root))) requireScope(project);
  const { files, mergeBase } = listChangedFiles(root, base);
  const originalPolicies = mergeBase ? readCommittedPolicies(root, mergeBase) : new Map<string, Policy>();
  // The tip of `base` has the rules that were added after the branch started.
  const basePolicies = new Map(base === undefined ? originalPolicies : readCommittedPolicies(root, base));
  const basePolicy = basePolicies.get(POLICY_FILE);
  const scope = basePolicy ? new Scope({ contract, policy: basePolicy.scope }, workspace) : requireScope(project);
  basePolicies.set(POLICY_FILE, basePolicy ?? project.policy);
  const pathRules = Array.from(
    basePolicies,
    ([path, policy]) => new PolicyPathRules(resolvePath(posix.dirname(path), root, workspace), policy),
  );

  const checkedFiles = files.flatMap(({ path, status }): CheckedFile[] => {
    const absolutePath = `${root}/${path}`;
    const file = scope.zones.classifyPath(absolutePath);
    if (!file || (status === "added" && worktreeRoots.some((worktree) => `${worktree}/` === absolutePath))) return [];
    const originalPolicy = originalPolicies.get(path);
    const policy = originalPolicy && status === "modified" ? readRegularPolicyFile(absolutePath) : undefined;
    const loosenedSettings = originalPolicy && policy && findLoosenedSettings(originalPolicy, policy);
    if (file.isGuardFile && loosenedSettings?.length === 0) return [{ path: file.path, zone: "allowed" }];
    const pattern = pathRules.map((rules) => rules.findProtectedPattern(absolutePath)).find(Boolean);
    // The change that adopts ConstraintGuard passes. Other new hook settings do not, because they can disable hooks.
    const isHookSettings = workspace.harnessConventions.projectSettingsPattern.test(path);
    if (status === "added" && file.isGuardFile && !pattern && (!isHookSettings || installsHooks(absolutePath)))
      return [];
    return [
      { ...file, ...(pattern && { zone: "protected", pattern }), isDeleted: status === "deleted", loosenedSettings },
    ];
  });
  return evaluateFiles(scope, pathRules, checkedFiles, acceptedPatterns);
}

/** A symbolic link is not compared, because a later change to its target would not be a change to a policy file. */
function readRegularPolicyFile(file: string): Policy | undefined {
  return runIgnoringErrors(() => (lstatSync(file).isFile() ? parsePolicy(readTextFile(file)) : undefined));
}

function evaluateFiles(
  scope: Scope,
  pathRules: readonly PolicyPathRules[],
  files: readonly CheckedFile[],
  acceptedPatterns: readonly string[],
): GateResult {
  const isAccepted = compilePatterns(acceptedPatterns, { deep: true });
  const drift = new DriftTracker();
  const findings = new Map<string, GateFinding>();
  for (const file of files) {
    const { path, zone, isDeleted = false } = file;
    const absolutePath = resolvePath(path, scope.workspace.root, scope.workspace);
    const violations = pathRules.flatMap((rules) => rules.findViolations(absolutePath, isDeleted));
    const isFileAccepted = isAccepted(path);
    for (const finding of zone === "protected" ? [describeProtectedChange(file), ...violations] : violations) {
      findings.set(`${path}\0${finding.message}`, { path, ...finding, ...(isFileAccepted && { level: "accepted" }) });
    }
    const scopeDecision = scope.evaluateWrite(isFileAccepted ? { path, zone: "allowed" } : file);
    drift.recordWrite(scope, scopeDecision, { blocked: false, suspected: false });
  }
  return { report: drift.createReport(scope), findings: [...findings.values()] };
}

function describeProtectedChange({ pattern, loosenedSettings }: CheckedFile): Omit<GateFinding, "path"> {
  if (loosenedSettings?.length) {
    return { kind: "policy", level: "error", message: `removes or loosens ${loosenedSettings.join(", ")}` };
  }
  const message = pattern ? `is protected (${pattern})` : "is protected, because it configures ConstraintGuard";
  return { kind: "protected", level: "error", message };
}
