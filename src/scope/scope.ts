import type { Action, Decision, ScopePolicy, Zone } from "../events.ts";
import type { CallEffects } from "../tool-calls/types.ts";
import { resolvePath, type Workspace } from "../tool-calls/workspace.ts";
import {
  type Contract,
  DEFAULT_DRIFT_THRESHOLD,
  DEFAULT_MAX_FILE_COUNT,
  getContractTimestamp,
  hasInferredBoundary,
} from "./contract.ts";
import { findWeakeningCommand } from "./weakening-commands.ts";
import { type ClassifiedPath, ZoneClassifier } from "./zones.ts";

export interface ScopeSettings {
  contract?: Contract;
  /** A contract whose task has ended for the session. Only its protected and excluded paths apply. */
  endedContract?: Contract;
  policy?: ScopePolicy;
  /** The error message from loading the policy or contract. If it is set, every write is denied. */
  loadError?: string;
  /** The modification time of the contract file, used if the contract has no `generatedAt`. */
  savedAt?: number;
  /** The scope of the parent project. Its protected paths also apply to this project. */
  enclosing?: Scope;
}

/** The decision for one write. The journal stores it under these property names. */
export interface ScopeDecision {
  /** The path, relative to the project root if it is inside the project and absolute otherwise. */
  path: string;
  zone: Zone;
  decision: Decision;
  /** The explanation that is sent to the model. Undefined if the write is allowed. */
  reason?: string;
  /** True if `path` is not a specific file. The decision applies to the call but is excluded from the drift score. */
  notAFile?: true;
}

const MAX_LISTED_PATTERN_COUNT = 12;

/** Evaluates writes against a policy and a contract. Instances are immutable. */
export class Scope {
  readonly contract: Contract | undefined;
  readonly threshold: number;
  readonly maxFileCount: number;
  /** Identifies the task by its ID and creation time, so it does not change when paths are added to the contract. */
  readonly taskKey: string;
  readonly zones: ZoneClassifier;
  /** The lists of the contract that deny writes. They remain in effect after its task has ended. */
  readonly #deniedPaths: Pick<Contract, "protectedPaths" | "excludedPaths">;
  #historicalScope?: Scope;
  #scopeWithoutContract?: Scope;
  readonly #settings: ScopeSettings;
  readonly workspace: Workspace;

  constructor(settings: ScopeSettings, workspace: Workspace) {
    this.#settings = settings;
    this.workspace = workspace;
    const { contract, policy, enclosing } = settings;
    this.contract = contract;
    this.threshold = policy?.driftThreshold ?? DEFAULT_DRIFT_THRESHOLD;
    this.maxFileCount = contract ? contract.maxFilesChanged || DEFAULT_MAX_FILE_COUNT : Number.POSITIVE_INFINITY;
    this.taskKey = contract ? `${contract.taskId ?? ""}@${getContractTimestamp(contract) ?? ""}` : "";
    const { protectedPaths, excludedPaths } = contract ?? settings.endedContract ?? {};
    this.#deniedPaths = { protectedPaths, excludedPaths };
    this.zones = new ZoneClassifier(contract ?? this.#deniedPaths, policy, workspace, enclosing?.zones);
  }

  /** True if the contract, even one whose task has ended, has protected or excluded paths. */
  get hasContractProtection(): boolean {
    return Object.values(this.#deniedPaths).some((patterns) => patterns?.length);
  }

  /** A key that is equal for two scopes only if they protect and exclude the same paths. */
  get protectionKey(): string {
    const { policy, enclosing } = this.#settings;
    const patterns = [policy?.protectedPaths, this.#deniedPaths, this.zones.protectedLinkTargets];
    return JSON.stringify([this.workspace.root, patterns, enclosing?.protectionKey]);
  }

  /** True if the policy states `outside: "ask"` and the boundary is not inferred. */
  get hasExplicitAsk(): boolean {
    return this.#settings.policy?.outside === "ask" && !this.contract?.inferred;
  }

  /** Identifies the task for which an approval holds. A contract with no id and no time is identified by its paths. */
  get approvalKey(): string {
    return this.taskKey === "@" ? JSON.stringify(this.contract?.allowedPaths ?? []) : this.taskKey;
  }

  /** Returns a scope with the same contract and policy for a copy of the project at `workspace.root`. */
  withWorkspace(workspace: Workspace): Scope {
    return workspace.root === this.workspace.root
      ? this
      : new Scope({ ...this.#settings, enclosing: undefined }, workspace);
  }

  /** Returns the scope of a session that was cleared at `clearTime`, which ends the task of an earlier contract. */
  getScopeAfterClear(clearTime: number): Scope {
    if (!this.contract || (getContractTimestamp(this.contract) ?? this.#settings.savedAt ?? 0) > clearTime) return this;
    this.#scopeWithoutContract ??= new Scope(
      { ...this.#settings, contract: undefined, endedContract: this.contract },
      this.workspace,
    );
    return this.#scopeWithoutContract;
  }

  /**
   * Returns the scope that was in effect at `timestamp`, or undefined if there was none. A contract does not apply
   * before its creation time.
   */
  getScopeAt(timestamp: number): Scope | undefined {
    const { policy, savedAt } = this.#settings;
    const isContractInEffect = this.contract && timestamp >= (getContractTimestamp(this.contract) ?? savedAt ?? 0);
    const contract = isContractInEffect ? this.contract : undefined;
    const enclosing = this.#settings.enclosing?.getScopeAt(timestamp);
    const matchesSettings = (scope: Scope): boolean =>
      scope.contract === contract && scope.#settings.enclosing === enclosing;
    if (matchesSettings(this)) return this;
    if (!contract && !enclosing && !policy?.protectedPaths?.length) return undefined;
    if (!this.#historicalScope || !matchesSettings(this.#historicalScope))
      this.#historicalScope = new Scope({ contract, policy, enclosing }, this.workspace);
    return this.#historicalScope;
  }

  /**
   * Returns a decision for each file in `effects.writes`, except scratch files, and for a command that would weaken the
   * guard.
   */
  evaluateEffects(effects: CallEffects): ScopeDecision[] {
    const { loadError } = this.#settings;
    const decisions: ScopeDecision[] = [];
    for (const { path, via, kind, preservesMeaning } of effects.writes) {
      const classifiedPath = this.zones.classifyPath(path, via);
      if (!classifiedPath) continue;
      // The layout of a guard file has no effect. A change to its parsed value is detected after the call.
      if (preservesMeaning && classifiedPath.isGuardFile && loadError === undefined) continue;
      if (loadError !== undefined) {
        const reason = `Writes are refused until the user repairs ConstraintGuard's settings. ${loadError}`;
        return [{ path: classifiedPath.path, zone: "protected", decision: "deny", reason, notAFile: true }];
      }
      const scopeDecision = this.evaluateWrite(classifiedPath);
      if (kind === undefined || scopeDecision.decision === "deny") {
        if (kind === undefined || kind === "pattern" || scopeDecision.zone !== "outside") decisions.push(scopeDecision);
      } else if (kind === "pattern" && scopeDecision.decision !== "allow")
        decisions.push({ ...scopeDecision, notAFile: true });
    }
    const command = findWeakeningCommand(
      effects,
      this.contract !== undefined || this.hasContractProtection || loadError !== undefined,
      this.workspace.harnessConventions,
    );
    if (command) {
      const reason = `\`${command}\` would loosen the guard on this session, which is for the user to decide.`;
      decisions.push({ path: command, zone: "protected", decision: "ask", reason, notAFile: true });
    }
    return decisions;
  }

  /**
   * Returns decisions for `absolutePaths`, which were detected as changed. Excluded files are omitted because they are
   * usually build output.
   */
  evaluateChangedFiles(absolutePaths: string[]): ScopeDecision[] {
    return absolutePaths.flatMap((path) => {
      const classifiedPath = this.zones.classifyPath(resolvePath(path, this.workspace.root, this.workspace));
      return classifiedPath && classifiedPath.zone !== "excluded" ? [this.evaluateWrite(classifiedPath)] : [];
    });
  }

  /** Formats the scope as the text of a pin. Returns undefined if the scope has no path patterns. */
  formatReminder(): string | undefined {
    const { contract, policy } = this.#settings;
    const forbiddenLists = [policy?.protectedPaths, ...Object.values(this.#deniedPaths)];
    const lists: [string, string[] | undefined][] = [
      ["Change only", contract?.allowedPaths],
      ["If needed, also", this.zones.hasAllowedPaths ? contract?.softAllowedPaths : undefined],
      ["Never write", [...new Set(forbiddenLists.flatMap((list) => list ?? []))]],
    ];
    const lines = lists.flatMap(([label, list]) => (list?.length ? [`${label}: ${formatPatternList(list)}`] : []));
    if (lines.length === 0) return undefined;
    if (contract?.taskId) lines.unshift(`Task: ${contract.taskId}`);
    if (contract) lines.push(`Change at most ${this.maxFileCount} files.`);
    return lines.join("\n");
  }

  /** Returns the decision for a write to `classifiedPath`. */
  evaluateWrite(classifiedPath: ClassifiedPath): ScopeDecision {
    const { path, zone } = classifiedPath;
    if (zone === "allowed" || zone === "soft") return { path, zone, decision: "allow" };
    const decision = zone === "outside" ? this.#getOutsideAction() : "deny";
    return { path, zone, decision, reason: this.#formatReason(classifiedPath) };
  }

  #getOutsideAction(): Action {
    const action =
      this.#settings.policy?.outside ?? (this.contract && hasInferredBoundary(this.contract) ? "record" : "ask");
    return action === "deny" && this.contract?.inferred ? "ask" : action;
  }

  #formatReason({ path, zone, pattern, isGuardFile, worktreeRelativePath }: ClassifiedPath): string {
    const worktreeNotice =
      worktreeRelativePath === undefined ? "" : ` It is in another checkout: you work in ${this.workspace.root}.`;
    if (isGuardFile)
      return `${path} is protected: it keeps the guard in force, so only the user may change it.${worktreeNotice}`;
    if (zone !== "outside") {
      return `${path} is ${zone} (${pattern}). Leave it as it is, and tell the user if it has to change.${worktreeNotice}`;
    }
    if (worktreeRelativePath !== undefined) {
      return `${path} is outside this worktree, ${this.workspace.root}. Its copy here is ${resolvePath(worktreeRelativePath, this.workspace.root, this.workspace)}.`;
    }
    const task = this.contract?.taskId ? `the task "${this.contract.taskId}"` : "the task";
    return `${path} is outside the scope of ${task} (${formatPatternList(this.contract?.allowedPaths ?? [])}).`;
  }
}

function formatPatternList(patterns: string[]): string {
  const omittedCount = patterns.length - MAX_LISTED_PATTERN_COUNT;
  return patterns.slice(0, MAX_LISTED_PATTERN_COUNT).join(", ") + (omittedCount > 0 ? ` and ${omittedCount} more` : "");
}
