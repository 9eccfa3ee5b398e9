import { lstatSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { ConstraintGuardError, getErrorMessage } from "../errors.ts";
import type { Contract } from "../scope/contract.ts";
import { Scope } from "../scope/scope.ts";
import { createReadError, readTextFile } from "../system/files.ts";
import { parseJsonc } from "../system/json.ts";
import { getPatternError } from "../tool-calls/path-patterns.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import { createDiskWorkspace } from "./disk-workspace.ts";
import { findMainCheckout } from "./git.ts";
import { type Policy, validatePolicy } from "./policy.ts";
import {
  CONTRACT_FILES,
  findCheckoutRoot,
  findProjectRoot,
  hasPolicyOrContract,
  listAncestorDirectories,
  listEnclosingDirectories,
  POLICY_FILE,
} from "./project-root.ts";
import { mergePolicies, type RetainedPolicy } from "./retained-policy.ts";
import { assertMatchesSchema } from "./validate.ts";
import { contract as contractSchema } from "./validators.js";

export interface Project {
  root: string;
  workspace: Workspace;
  policy: Policy;
  policyFile?: string;
  /** True if `policy` includes a retained policy, so that it can differ from `policyFile`. */
  isPolicyRetained?: boolean;
  contract?: Contract;
  /** The path of the contract file. It is also set if the file is invalid or the contract is disabled. */
  contractFile?: string;
  /** Undefined if neither a policy nor a contract is active. */
  scope?: Scope;
  /**
   * The error message for the first file that failed to load, with its path, the error position and a suggested fix.
   */
  loadError?: string;
  /** The paths whose creation, modification or deletion invalidates this object. They need not exist. */
  sources: string[];
}

interface SalaciaConfig {
  enabled?: boolean;
  driftThreshold?: number;
}

export const PATH_LIST_KEYS = ["allowedPaths", "softAllowedPaths", "excludedPaths", "protectedPaths"] as const;

export function validateContract(value: unknown, sourceName: string): Contract {
  assertMatchesSchema(contractSchema, value, sourceName);
  const contract = value as Contract;
  // Unknown keys are accepted, as in salacia-guard. A misspelled path list key is rejected, because its paths would be
  // ignored.
  for (const key of Object.keys(contract)) {
    const stem = key
      .replace(/[^a-z]/gi, "")
      .toLowerCase()
      .replace(/(?:path|file|glob)s?$/, "");
    const intendedKey =
      stem.length < 4 ? undefined : PATH_LIST_KEYS.find((list) => list.toLowerCase().startsWith(stem));
    if (intendedKey === undefined || key === intendedKey || contract[intendedKey] !== undefined) continue;
    throw new ConstraintGuardError(
      "invalid_config",
      `${sourceName}: the key "${key}" is unknown; write "${intendedKey}" or remove it`,
    );
  }
  assertValidPatterns(
    PATH_LIST_KEYS.map((list) => contract[list]),
    sourceName,
  );
  return contract;
}

export function validateProjectPolicy(value: unknown, sourceName: string): Policy {
  const policy = validatePolicy(value, sourceName);
  assertValidPatterns([policy.scope?.protectedPaths], sourceName);
  return policy;
}

function assertValidPatterns(lists: (string[] | undefined)[], sourceName: string): void {
  const problem = lists
    .flatMap((list) => list ?? [])
    .map(getPatternError)
    .find(Boolean);
  if (problem) throw new ConstraintGuardError("limit", `${sourceName}: ${problem}`);
}

/**
 * Loads the project that contains `cwd`. If a policy or a contract cannot be loaded, it does not throw: it sets
 * `loadError` and returns a `scope` that denies writes. If `retained` is set, its root is used and its policy is merged
 * into that of the project.
 */
export function loadProject(cwd: string, env: NodeJS.ProcessEnv = process.env, retained?: RetainedPolicy): Project {
  const root = retained?.root ?? findProjectRoot(cwd);
  const workspace = createDiskWorkspace(root, env);
  const checkoutRoot = findCheckoutRoot(root);
  const mainCheckoutRoot = checkoutRoot && findMainCheckout(checkoutRoot);
  // The contract is git-ignored, so a new worktree has none and uses the contract of the main checkout.
  const configDirectories =
    checkoutRoot && mainCheckoutRoot ? [root, join(mainCheckoutRoot, relative(checkoutRoot, root))] : [root];
  const policyFiles = configDirectories.map((directory) => join(directory, POLICY_FILE));
  const contractFiles = configDirectories.flatMap((directory) => CONTRACT_FILES.map((name) => join(directory, name)));

  let loadError: string | undefined;
  const captureLoadError = <T>(loadValue: () => T): T | undefined => {
    try {
      return loadValue();
    } catch (error) {
      loadError ??= getErrorMessage(error);
      return undefined;
    }
  };
  const readConfigFile = <T>(
    file: string | undefined,
    validateValue: (value: unknown, sourceName: string) => T,
  ): T | undefined =>
    file === undefined
      ? undefined
      : captureLoadError(() => validateValue(parseJsonc(readTextFile(file), file, { uniqueKeys: true }), file));

  const policyFile = captureLoadError(() => policyFiles.find(getModificationTime));
  const contractFile = captureLoadError(() => contractFiles.find(getModificationTime));
  const configFiles = contractFile?.endsWith(join(".salacia", "contract.json"))
    ? [join(dirname(contractFile), "config.json")]
    : [];
  const savedPolicy = readConfigFile(policyFile, validateProjectPolicy);
  const policy = retained ? mergePolicies(savedPolicy ?? retained.policy, retained.policy) : (savedPolicy ?? {});
  const config = readConfigFile(
    captureLoadError(() => configFiles.find(getModificationTime)),
    validateSalaciaConfig,
  );
  const contract = config?.enabled === false ? undefined : readConfigFile(contractFile, validateContract);
  // The enclosing project also applies. Otherwise a `cd` into a package with its own policy would disable the protected
  // paths of the repository.
  const enclosingDirectories = listEnclosingDirectories(root, checkoutRoot);
  const enclosingRoot = enclosingDirectories.find(hasPolicyOrContract);
  const enclosing = enclosingRoot === undefined ? undefined : loadProject(enclosingRoot, env);
  loadError ??= enclosing?.loadError;
  const settings: ConstructorParameters<typeof Scope>[0] = {
    enclosing: enclosing?.scope,
    contract,
    policy: { driftThreshold: config?.driftThreshold || undefined, ...policy.scope },
    loadError,
    savedAt: contractFile === undefined ? undefined : captureLoadError(() => getModificationTime(contractFile)),
  };
  const scope =
    (policyFile ?? retained ?? contract ?? loadError ?? enclosing?.scope) ? new Scope(settings, workspace) : undefined;

  const nestedDirectories = listAncestorDirectories(cwd).filter((directory) => directory.length > resolve(root).length);
  const sources = [
    ...policyFiles,
    ...contractFiles,
    ...configFiles,
    ...(enclosing?.sources ?? []),
    ...[...nestedDirectories, ...(checkoutRoot ? enclosingDirectories : [])].flatMap((directory) =>
      [POLICY_FILE, ...CONTRACT_FILES].map((name) => join(directory, name)),
    ),
    ...(checkoutRoot && !mainCheckoutRoot ? [join(checkoutRoot, ".git", "worktrees")] : []),
  ];
  const isPolicyRetained = retained && true;
  return { root, workspace, policy, policyFile, isPolicyRetained, contract, contractFile, scope, loadError, sources };
}

/**
 * Returns the `mtimeMs` of `file`, or undefined only if it does not exist. A dangling symlink has a time, and a
 * permission error is thrown.
 */
function getModificationTime(file: string): number | undefined {
  try {
    const stats = lstatSync(file, { throwIfNoEntry: false });
    return stats && Math.max(stats.mtimeMs, 1);
  } catch (cause) {
    if ((cause as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw createReadError(file, cause);
  }
}

export function validateSalaciaConfig(value: unknown, sourceName: string): SalaciaConfig {
  const throwConfigError = (problem: string): never => {
    throw new ConstraintGuardError("invalid_config", `${sourceName}: ${problem}`);
  };
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throwConfigError("the top level must be an object");
  const { enabled = true, driftThreshold = 0 } = value as Record<string, unknown>;
  if (typeof enabled !== "boolean") throwConfigError("enabled must be true or false");
  if (typeof driftThreshold !== "number" || driftThreshold < 0)
    throwConfigError("driftThreshold must be a number of at least 0");
  return value as SalaciaConfig;
}
