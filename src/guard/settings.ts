import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { inspect } from "node:util";
import { DEFAULT_PIN_TOKENS } from "../engine/pending-pin.ts";
import type { SessionOptions } from "../engine/session.ts";
import { ConstraintGuardError } from "../errors.ts";
import type { ToolCall } from "../events.ts";
import type { Finding } from "../findings.ts";
import { createDiskWorkspace } from "../project/disk-workspace.ts";
import { type Policy, validatePolicy } from "../project/policy.ts";
import { loadProject, validateContract } from "../project/project.ts";
import { POLICY_FILE } from "../project/project-root.ts";
import type { Contract } from "../scope/contract.ts";
import { Scope } from "../scope/scope.ts";
import { type ContentSettings, resolveContentSettings } from "../telemetry/content.ts";
import { type Providers, setErrorMeterProvider } from "../telemetry/providers.ts";
import { runAndReportErrors, warnOnce } from "./error-handling.ts";
import type { GuardStore } from "./persistence/store-client.ts";

/** The argument of the `approve` option: a tool call whose decision is `ask`, and the reason for that decision. */
export interface ApprovalRequest {
  call: ToolCall;
  reason: string;
  conversationId: string | undefined;
}

/** The options of `createGuard`: the keys of constraintguard.json, and the options that are only available in code. */
export interface GuardOptions extends Policy, Providers {
  /**
   * `observe` reports the same findings as `enforce`, but injects no messages and denies no calls. Default: `enforce`.
   */
  mode?: "enforce" | "observe";
  /** The scope contract, which lists the files that the task may write. */
  contract?: Contract;
  /**
   * The project root directory. Default: the working directory. If it is set, the directory is scanned for changes
   * after a tool call whose targets cannot be determined.
   */
  root?: string;
  /**
   * If true, `createGuard` reads the project's constraintguard.json and contract once. Rules and protected paths in
   * these options are added to the project's, and other keys override them. If it is omitted and the file exists,
   * a warning is emitted once.
   */
  readProject?: boolean;
  /**
   * Decides a tool call whose decision is `ask`. If it is omitted, an `ask` that the policy states denies the call,
   * and the default `ask` for a write outside the scope records it.
   */
  approve?: (request: ApprovalRequest) => boolean | Promise<boolean>;
  /** The names of tools whose results may declare rules, as a rule file does. */
  trustedTools?: readonly string[];
  /** Set to false if a lower-level instrumentation already emits a span for each model call. Default: true. */
  modelSpans?: boolean;
  /**
   * If true, spans contain messages, tool arguments and rule text. Default: the value of
   * `OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT`, or false.
   */
  captureMessageContent?: boolean;
  /**
   * Stores conversations outside the process, so that they survive a restart and are shared between replicas. It is a
   * Keyv instance, or any object with its `get` and `set`.
   */
  store?: GuardStore;
  /** The longest time that a run waits for `store` before it proceeds with the state in memory. Default: 500. */
  storeTimeoutMs?: number;
  /** The maximum number of conversations in memory. The least recently used one is evicted first. Default: no limit. */
  maxConversations?: number;
  /** The memory limit for idle conversations, which are compressed. Default: 128 MiB. */
  maxIdleBytes?: number;
  /** Called for each finding. Unlike spans, findings always contain rule text and tool arguments. */
  onFinding?: (finding: Finding, conversationId: string | undefined) => void;
}

export interface GuardSettings extends Pick<GuardOptions, "approve" | "onFinding" | "store"> {
  session: SessionOptions;
  observe: boolean;
  scope: Scope | undefined;
  /** True if the project files are scanned for changes after a tool call whose targets cannot be determined. */
  watchesFiles: boolean;
  pinTokens: number;
  trustedTools: ReadonlySet<string>;
  modelSpans: boolean;
  maxConversations: number;
  maxIdleBytes: number;
  storeTimeoutMs: number;
  telemetry: ContentSettings & Providers;
}

const ERROR_PREFIX = "createGuard";
const APPROVAL_HINT = "To allow it, the developer can pass `approve` to createGuard.";

function throwConfigError(message: string, functionName = ERROR_PREFIX): never {
  throw new ConstraintGuardError("invalid_config", `${functionName}: ${message}`);
}

/** Throws an `invalid_config` error for the option `name` of `functionName`, unless `isValid` is true. */
export function assertOption(
  isValid: boolean,
  name: string,
  expected: string,
  value: unknown,
  functionName?: string,
): void {
  if (!isValid) throwConfigError(`${name} must be ${expected}, received ${inspect(value, { depth: 0 })}`, functionName);
}

/** Validates `options` and applies the defaults. Throws `ConstraintGuardError` if an option is invalid. */
export function resolveSettings(options: GuardOptions): GuardSettings {
  const isObject = typeof options === "object" && options !== null && !Array.isArray(options);
  assertOption(isObject, "options", "an object", options);
  const {
    mode = "enforce",
    contract: inlineContract,
    root,
    readProject = false,
    approve,
    onFinding,
    trustedTools = [],
    modelSpans = true,
    tracerProvider,
    meterProvider,
    captureMessageContent,
    store,
    storeTimeoutMs = 500,
    maxConversations = Number.MAX_SAFE_INTEGER,
    maxIdleBytes = 128 * 2 ** 20,
    ...policyOptions
  } = options;
  assertOption(mode === "enforce" || mode === "observe", "options.mode", '"enforce" or "observe"', mode);
  const isValidRoot = root === undefined || (typeof root === "string" && root !== "");
  assertOption(isValidRoot, "options.root", "a non-empty directory path", root);
  for (const [name, value] of Object.entries({ maxConversations, maxIdleBytes, storeTimeoutMs })) {
    assertOption(Number.isInteger(value) && value > 0, `options.${name}`, "a positive integer", value);
  }
  const isValidStore = store === undefined || (typeof store?.get === "function" && typeof store.set === "function");
  // The value is omitted from the message, because a misconfigured store may be a URL with a password.
  if (!isValidStore) throwConfigError("options.store must be an object with get and set methods");
  const isStringArray = Array.isArray(trustedTools) && trustedTools.every((name) => typeof name === "string");
  assertOption(isStringArray, "options.trustedTools", "an array of tool names", trustedTools);
  for (const [name, value] of Object.entries({ readProject, modelSpans, captureMessageContent })) {
    assertOption(value === undefined || typeof value === "boolean", `options.${name}`, "a boolean", value);
  }
  for (const [name, value] of Object.entries({ approve, onFinding })) {
    assertOption(value === undefined || typeof value === "function", `options.${name}`, "a function", value);
  }
  const isValidTracerProvider = tracerProvider === undefined || typeof tracerProvider?.getTracer === "function";
  assertOption(isValidTracerProvider, "options.tracerProvider", "a TracerProvider", tracerProvider);
  const isValidMeterProvider = meterProvider === undefined || typeof meterProvider?.getMeter === "function";
  assertOption(isValidMeterProvider, "options.meterProvider", "a MeterProvider", meterProvider);
  if (meterProvider) setErrorMeterProvider(meterProvider);
  const inlinePolicy = validatePolicy(policyOptions, ERROR_PREFIX);
  if (inlineContract !== undefined) {
    validateContract(inlineContract, `${ERROR_PREFIX}: contract`);
    // The contract schema allows additional keys, so a misspelled key would leave every file writable.
    const { allowedPaths, softAllowedPaths, excludedPaths, protectedPaths, maxFilesChanged } = inlineContract;
    const restriction = allowedPaths ?? softAllowedPaths ?? excludedPaths ?? protectedPaths ?? maxFilesChanged;
    if (restriction === undefined) {
      throwConfigError(
        "options.contract must set allowedPaths, softAllowedPaths, excludedPaths, protectedPaths or maxFilesChanged",
      );
    }
  }

  const rootDirectory = resolve(root ?? ".");
  if (options.readProject === undefined) runAndReportErrors("config", () => warnOfUnreadPolicy(rootDirectory));
  const project = readProject ? loadProject(rootDirectory) : undefined;
  if (project?.loadError !== undefined) throwConfigError(project.loadError);
  const policy = project ? validatePolicy(mergePolicies(project.policy, inlinePolicy), ERROR_PREFIX) : inlinePolicy;
  const workspace = project?.workspace ?? createDiskWorkspace(rootDirectory);
  const contract = inlineContract ?? project?.contract;
  const scope =
    (inlineContract ?? inlinePolicy.scope) ? new Scope({ contract, policy: policy.scope }, workspace) : project?.scope;
  return {
    session: {
      workspace,
      policy,
      scope,
      mode,
      canAsk: approve !== undefined,
      approvalHint: APPROVAL_HINT,
      retainsResultText: true,
    },
    observe: mode === "observe",
    scope,
    watchesFiles: scope !== undefined && (root !== undefined || readProject),
    pinTokens: policy.pin?.max_tokens ?? DEFAULT_PIN_TOKENS,
    trustedTools: new Set(trustedTools),
    modelSpans,
    store,
    storeTimeoutMs,
    maxConversations,
    maxIdleBytes,
    telemetry: { ...resolveContentSettings(process.env, {}, captureMessageContent), tracerProvider, meterProvider },
    approve,
    onFinding,
  };
}

function warnOfUnreadPolicy(rootDirectory: string): void {
  const policyFile = join(rootDirectory, POLICY_FILE);
  if (!existsSync(policyFile)) return;
  warnOnce(
    "CG_UNREAD_POLICY",
    `${ERROR_PREFIX} does not read ${policyFile}. Set readProject: true to apply it, or readProject: false to ignore it.`,
  );
}

/**
 * Merges two policies. `inlinePolicy` overrides `projectPolicy`, except that `constraints` and `protectedPaths` are
 * concatenated, so that an option cannot remove a project rule by accident.
 */
function mergePolicies(projectPolicy: Policy, inlinePolicy: Policy): Policy {
  const protectedPaths = [
    ...(projectPolicy.scope?.protectedPaths ?? []),
    ...(inlinePolicy.scope?.protectedPaths ?? []),
  ];
  return {
    derivedChecks: inlinePolicy.derivedChecks ?? projectPolicy.derivedChecks,
    userRules: inlinePolicy.userRules ?? projectPolicy.userRules,
    pin: inlinePolicy.pin ?? projectPolicy.pin,
    history: inlinePolicy.history ?? projectPolicy.history,
    prices: (projectPolicy.prices ?? inlinePolicy.prices) && { ...projectPolicy.prices, ...inlinePolicy.prices },
    constraints: [...(projectPolicy.constraints ?? []), ...(inlinePolicy.constraints ?? [])],
    budget: (projectPolicy.budget ?? inlinePolicy.budget) && { ...projectPolicy.budget, ...inlinePolicy.budget },
    scope: { ...projectPolicy.scope, ...inlinePolicy.scope, protectedPaths },
  };
}
