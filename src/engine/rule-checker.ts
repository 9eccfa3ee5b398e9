import { type CheckSet, compileChecks, indexExplicitChecks, type Violation } from "../constraints/checks/compile.ts";
import type { CheckSpec } from "../constraints/checks/derive.ts";
import type { PredicateEvaluator } from "../constraints/checks/matchers.ts";
import { RuleStore, type RuleStoreState } from "../constraints/rule-store.ts";
import { UndoLog, type UndoLogState } from "../constraints/undo-log.ts";
import type { Check, Rule, ToolCall } from "../events.ts";
import type { Policy } from "../project/policy.ts";
import type { CallEffects } from "../tool-calls/types.ts";
import type { Workspace } from "../tool-calls/workspace.ts";
import { maskSecrets } from "../util/secrets.ts";
import { VERSION } from "../version.ts";

/** The cached check specs, keyed by rule text. The property names are part of the stored format. */
export interface SavedCheckSpecs {
  /** The package version that parsed the rules. Any other version discards the check specs in `recipes`. */
  readBy: string;
  recipes: [text: string, CheckSpec[]][];
}

const MAX_PENDING_PROMPT_LENGTH = 4000;

/** Combines a `RuleStore` with the compiled checks of its active rules. */
export class RuleChecker {
  readonly ruleStore: RuleStore;
  readonly undoLog: UndoLog;
  #explicitChecksByRuleId = new Map<string, Check>();
  readonly #specsByRuleText: Map<string, CheckSpec[]>;
  /** The latest prompt. It is parsed for waivers lazily, when a tool call is checked. */
  #pendingPrompt: { text: string; checks: CheckSet | undefined } | undefined;
  #compiled: { rules: readonly Rule[]; checks: CheckSet } | undefined;
  #policy: Policy;
  #workspace: Workspace;
  #waivedKeys: string[];

  constructor(
    policy: Policy,
    workspace: Workspace,
    state?: RuleStoreState,
    waivedKeys: string[] = [],
    savedSpecs?: SavedCheckSpecs,
    undoLogState?: UndoLogState,
  ) {
    this.#policy = policy;
    this.#workspace = workspace;
    this.#waivedKeys = waivedKeys;
    this.#specsByRuleText = new Map(savedSpecs?.readBy === VERSION ? savedSpecs.recipes : []);
    this.ruleStore = new RuleStore(state);
    this.undoLog = new UndoLog(this.ruleStore, undoLogState);
    this.applyPolicy(policy, workspace);
  }

  applyPolicy(policy: Policy, workspace: Workspace): void {
    this.#policy = policy;
    this.#workspace = workspace;
    this.#compiled = undefined;
    const entries = policy.constraints ?? [];
    this.#explicitChecksByRuleId = indexExplicitChecks(this.ruleStore.setPolicy(entries), entries);
  }

  /** Applies the operator's prompt, with its secrets masked, to the rule store and returns the rules that it declares. */
  processPrompt(prompt: string, turn: number, midTurn: boolean, isReplay = false): Rule[] {
    if (this.#policy.userRules === false) return [];
    const text = maskSecrets(prompt);
    const declaredRules = this.undoLog.processPrompt(text, turn, isReplay);
    this.#waivedKeys = midTurn ? this.waivedKeys : [];
    this.#pendingPrompt = { text, checks: this.#getChecks() };
    if (text.length > MAX_PENDING_PROMPT_LENGTH) this.#resolvePendingWaivers();
    return declaredRules;
  }

  /** Undoes the rule changes of the last `promptCount` prompts, and the waivers of the current turn. */
  undoPrompts(promptCount: number): void {
    this.undoLog.undoPrompts(promptCount);
    this.#waivedKeys = [];
    this.#pendingPrompt = undefined;
  }

  /**
   * The keys of the checks that are waived in this turn, for example by "commit it" after "don't commit unless I ask".
   */
  get waivedKeys(): string[] {
    this.#resolvePendingWaivers();
    return this.#waivedKeys;
  }

  findWaivedKeys(text: string): string[] {
    return this.#getChecks()?.findWaivedKeys(text) ?? [];
  }

  saveCheckSpecs(): SavedCheckSpecs {
    this.#getChecks();
    return { readBy: VERSION, recipes: [...this.#specsByRuleText] };
  }

  get isEnforcing(): boolean {
    return this.#getChecks()?.isEnforcing === true;
  }

  findViolations(call: ToolCall, effects: CallEffects, evaluatePredicate?: PredicateEvaluator): Violation[] {
    return this.#getChecks()?.findViolations(call, effects, this.waivedKeys, evaluatePredicate) ?? [];
  }

  #resolvePendingWaivers(): void {
    if (!this.#pendingPrompt) return;
    const { text, checks } = this.#pendingPrompt;
    this.#waivedKeys = [...new Set([...this.#waivedKeys, ...(checks?.findWaivedKeys(text) ?? [])])];
    this.#pendingPrompt = undefined;
  }

  /**
   * Returns the checks of the active rules, recompiling them if the rules changed. Returns undefined if there are no
   * rules.
   */
  #getChecks(): CheckSet | undefined {
    const rules = this.ruleStore.getActiveRules();
    if (rules.length === 0) return undefined;
    if (this.#compiled?.rules !== rules) {
      const entries = rules.map((rule) => ({ rule, check: this.#explicitChecksByRuleId.get(rule.id) }));
      const texts = new Set(rules.map(({ text }) => text));
      for (const text of this.#specsByRuleText.keys()) if (!texts.has(text)) this.#specsByRuleText.delete(text);
      const derivedAction = this.#policy.derivedChecks ?? "record";
      this.#compiled = { rules, checks: compileChecks(entries, derivedAction, this.#workspace, this.#specsByRuleText) };
    }
    return this.#compiled.checks;
  }
}
