import { RuleChecker } from "../engine/rule-checker.ts";
import { createOfflineWorkspace } from "../project/offline-workspace.ts";
import type { Policy } from "../project/policy.ts";
import { ZoneClassifier } from "../scope/zones.ts";
import { getPathWithin, type Workspace } from "../tool-calls/workspace.ts";

/** A reason why a changed file fails the gate or gets a warning. The property names are part of the JSON output. */
export interface GateFinding {
  path: string;
  kind: "protected" | "rule" | "policy";
  /** Only an `error` fails the gate. */
  level: "error" | "warning" | "accepted";
  message: string;
}

/** Applies the protected paths and the path rules of one policy to the files below its directory. */
export class PolicyPathRules {
  readonly #workspace: Workspace;
  readonly #zones: ZoneClassifier;
  readonly #ruleChecker: RuleChecker;
  readonly #recordOnlyTexts: ReadonlySet<string>;

  constructor(directory: string, policy: Policy) {
    // The file system is not consulted, because the change under test controls it.
    this.#workspace = createOfflineWorkspace(directory);
    this.#zones = new ZoneClassifier(undefined, policy.scope, this.#workspace);
    this.#ruleChecker = new RuleChecker(policy, this.#workspace);
    this.#recordOnlyTexts = new Set(
      policy.constraints?.flatMap((rule) =>
        typeof rule === "object" && rule.check?.action === "record" ? rule.text.trim() : [],
      ),
    );
  }

  findProtectedPattern(absolutePath: string): string | undefined {
    const isInside = getPathWithin(absolutePath, this.#workspace.root, this.#workspace) !== undefined;
    return isInside ? this.#zones.classifyPath(absolutePath)?.pattern : undefined;
  }

  /** Returns the violations of rules that depend only on the path and on whether the file is deleted. */
  findViolations(absolutePath: string, isDeleted: boolean): Omit<GateFinding, "path">[] {
    const relativePath = getPathWithin(absolutePath, this.#workspace.root, this.#workspace);
    if (relativePath === undefined) return [];
    const write = { path: absolutePath, ...(isDeleted && { removes: true as const }) };
    // A diff does not show how a file was changed. The unnamed tool and program match no rule about either, so that
    // "Never edit the lockfile by hand" does not fail a dependency update.
    const effects = { commands: [{ program: "", args: [] }], reads: [], writes: [write], opaque: false };
    return this.#ruleChecker
      .findViolations({ id: "", name: "", input: {} }, effects)
      .filter(({ detail }) => detail === relativePath)
      .map(({ rule }) => ({
        kind: "rule",
        level: rule.severity === "should" || this.#recordOnlyTexts.has(rule.text) ? "warning" : "error",
        message: `violates the rule ${JSON.stringify(rule.text)}`,
      }));
  }
}
