import { ConstraintGuardError } from "../errors.ts";
import type { Constraint, Origin, Rule } from "../events.ts";
import { hashToHex48 } from "../util/hashes.ts";
import type { ExtractOptions, FoundRule } from "./extract.ts";
import { RULE_CONFIDENCE_THRESHOLD } from "./extraction/analyze.ts";
import { findChanges, isPersistentDirective } from "./extraction/changes.ts";
import { canDeclareRule } from "./extraction/prefilter.ts";
import { createDistinctId, createRuleId, normalizeRuleText } from "./ids.ts";
import { findRulesCached } from "./rule-cache.ts";
import { getDocumentRules, getPolicyRules, type PolicyEntry, type RuleDocument } from "./rule-sources.ts";

/** The serialized form of `RuleStore`. The property names are part of the stored format. */
export interface RuleStoreState {
  version: 1;
  /** The declared rules of the policy and of each document. */
  sources: [sourceName: string, rules: readonly Rule[]][];
  /** The rules from user messages, oldest first, including lifted and replaced rules. */
  said: Rule[];
  /** The status of each lifted or replaced rule of `sources`. It persists when the source is declared again. */
  ended: [key: string, status: Rule["status"]][];
}

export const RULE_STORE_LIMITS = {
  sources: 256,
  rulesPerDocument: 10_000,
  userRules: 1000,
  inactiveRules: 200,
} as const;

/** A lower value has higher precedence. */
const PRECEDENCE_BY_ORIGIN: Record<Origin, number> = { policy: 0, system: 1, file: 2, user: 3 };

interface RuleView {
  all: Rule[];
  active: Rule[];
  /** The active rules that a user message can revoke or replace. */
  revocable: Rule[];
  /** Maps a declared rule to the object that represents it in `all`, if that is a different object. */
  effectiveRules: Map<Rule, Rule>;
}

const normalizedTextCache = new WeakMap<Constraint, string>();
const distinctIdRuleCache = new WeakMap<Rule, Rule>();

function getNormalizedText(rule: Constraint): string {
  return normalizedTextCache.getOrInsertComputed(rule, ({ text }) => normalizeRuleText(text));
}

function copyWithDistinctId(rule: Rule): Rule {
  return distinctIdRuleCache.getOrInsertComputed(rule, () => {
    const id = createDistinctId(rule);
    return { ...rule, id, exportId: rule.exportId === rule.id ? id : hashToHex48(id) };
  });
}

function getInactiveRuleKey(rule: Rule): string {
  return `${rule.origin} ${hashToHex48(getNormalizedText(rule))}`;
}

function canUserRevoke(rule: Rule): boolean {
  return PRECEDENCE_BY_ORIGIN[rule.origin] >= PRECEDENCE_BY_ORIGIN.file;
}

/** Stores the rules of one conversation and applies the operator's declarations, replacements and revocations. */
export class RuleStore {
  readonly #options: ExtractOptions;
  readonly #rulesBySource: Map<string, readonly Rule[]>;
  readonly #inactiveStatusByKey: Map<string, Rule["status"]>;
  #userRules: Rule[];
  #cachedView: RuleView | undefined;

  constructor(state?: RuleStoreState, options: ExtractOptions = {}) {
    if (state && state.version !== 1) {
      throw new ConstraintGuardError(
        "invalid_input",
        `saved state has ledger.version ${state.version}, expected 1; upgrade constraintguard`,
      );
    }
    this.#options = { ...options, rules: options.rules ?? "all" };
    this.#rulesBySource = new Map(state?.sources);
    this.#inactiveStatusByKey = new Map(state?.ended);
    this.#userRules = [...(state?.said ?? [])];
  }

  /** Replaces the policy rules. Returns one rule for each of `entries`, in the same order. */
  setPolicy(entries: readonly PolicyEntry[]): Rule[] {
    return this.#setSourceRules("policy", getPolicyRules(entries));
  }

  /** Replaces the rules of `document.source` and returns those that are active. */
  declareDocument(document: RuleDocument): Rule[] {
    let rules = getDocumentRules(document, this.#options);
    if (rules.length > RULE_STORE_LIMITS.rulesPerDocument) {
      this.#options.onWarning?.(
        `${document.source}: only its first ${RULE_STORE_LIMITS.rulesPerDocument} rules are tracked`,
      );
      rules = rules.slice(0, RULE_STORE_LIMITS.rulesPerDocument);
    }
    return this.#setSourceRules(`${document.origin} ${document.source}`, rules).filter(
      (rule) => rule.status === "active",
    );
  }

  /**
   * Applies the declarations, replacements and revocations in the user message `text`. Returns the rules that it
   * declares or restates.
   */
  processPrompt(text: string, turn: number): Rule[] {
    if (this.#getView().revocable.length === 0 && !canDeclareRule(text)) return [];
    const { rules, analyses } = findRulesCached(text, "message", this.#options);
    let foundRules = rules;
    for (const { rule, status, cause, replacementText } of findChanges(analyses, this.#getView().revocable, turn)) {
      if (rules.some((restated) => getNormalizedText(restated) === getNormalizedText(rule))) continue;
      this.#deactivateRule(rule, status);
      // A revocation such as "You can push now" is not itself a rule, but "commit without asking from now on" is.
      const triggeringRule = foundRules.find((candidate) => candidate.text === cause.rule?.text);
      if (replacementText === undefined ? isPersistentDirective(cause) : triggeringRule?.text === replacementText)
        continue;
      foundRules = foundRules.filter((candidate) => candidate !== triggeringRule && candidate.text !== replacementText);
      if (replacementText === undefined) continue;
      const id = createRuleId(replacementText);
      const confidence = Math.max(cause.confidence, RULE_CONFIDENCE_THRESHOLD);
      foundRules = [
        ...foundRules,
        { id, text: replacementText, severity: rule.severity, line: cause.line, confidence, exportId: hashToHex48(id) },
      ];
    }
    if (foundRules.length === 0) return [];
    const declaredRules = this.#addUserRules(foundRules, turn);
    return [...new Set(this.#toEffectiveRules(declaredRules))];
  }

  /**
   * Revokes the active rule whose `id` or `exportId` equals `id`, whatever its origin. Returns false if there is none.
   */
  revokeRule(id: string): boolean {
    const rule = this.getActiveRules().find((candidate) => candidate.id === id || candidate.exportId === id);
    if (rule) this.#deactivateRule(rule, "lifted");
    return rule !== undefined;
  }

  /**
   * Returns the active rules in order of precedence, deduplicated by normalized text. The array identity is stable
   * until the rules change.
   */
  getActiveRules(): readonly Rule[] {
    return this.#getView().active;
  }

  getAllRules(): readonly Rule[] {
    return this.#getView().all;
  }

  /** Replaces the user rules and the statuses of the inactive document rules. `UndoLog` calls it on a rewind. */
  restoreUserChanges({ said, ended }: Pick<RuleStoreState, "said" | "ended">): void {
    this.#userRules = said;
    this.#inactiveStatusByKey.clear();
    for (const [key, status] of ended) this.#inactiveStatusByKey.set(key, status);
    this.#cachedView = undefined;
  }

  /** Replaces the rules of `sourceName` with `rules` that `toJSON` returned, possibly in another process. */
  restoreSource(sourceName: string, rules: readonly Rule[]): void {
    this.#setSourceRules(sourceName, rules);
  }

  toJSON(): RuleStoreState {
    return {
      version: 1,
      sources: [...this.#rulesBySource],
      said: [...this.#userRules],
      ended: [...this.#inactiveStatusByKey],
    };
  }

  #setSourceRules(sourceName: string, rules: readonly Rule[]): Rule[] {
    const previousRules = this.#rulesBySource.get(sourceName) ?? [];
    const isUnchanged = (rule: Rule, index: number): boolean => {
      const previousRule = previousRules[index];
      return (
        rule.id === previousRule?.id &&
        rule.text === previousRule.text &&
        rule.severity === previousRule.severity &&
        rule.line === previousRule.line
      );
    };
    if (rules.length === previousRules.length && rules.every(isUnchanged)) return this.#toEffectiveRules(previousRules);
    if (rules.length === 0) this.#rulesBySource.delete(sourceName);
    else this.#rulesBySource.set(sourceName, rules);
    if (this.#rulesBySource.size > RULE_STORE_LIMITS.sources) {
      const [oldestSourceName = sourceName] = [...this.#rulesBySource.keys()].filter((key) => key !== "policy");
      this.#rulesBySource.delete(oldestSourceName);
      this.#options.onWarning?.(
        `more than ${RULE_STORE_LIMITS.sources} rule documents; the oldest is no longer tracked`,
      );
    }
    if (this.#inactiveStatusByKey.size > 0) {
      const declaredKeys = new Set([...this.#rulesBySource.values()].flat().map(getInactiveRuleKey));
      for (const key of this.#inactiveStatusByKey.keys())
        if (!declaredKeys.has(key)) this.#inactiveStatusByKey.delete(key);
    }
    this.#cachedView = undefined;
    return this.#toEffectiveRules(rules);
  }

  #addUserRules(foundRules: readonly FoundRule[], turn: number): Rule[] {
    const hasExplicitId = (rule: FoundRule | Rule): boolean => rule.exportId === rule.id;
    const rulesById = new Map(
      this.getActiveRules()
        .filter((rule) => hasExplicitId(rule) && canUserRevoke(rule))
        .map((rule) => [rule.id, rule]),
    );
    const rulesByText = new Map(
      this.#userRules.filter((rule) => rule.status === "active").map((rule) => [getNormalizedText(rule), rule]),
    );
    const supersededRules = new Set<Rule>();
    const addedRules: Rule[] = [];
    const declaredRules = foundRules.map((candidate) => {
      const duplicateRule = rulesByText.get(getNormalizedText(candidate));
      if (
        duplicateRule &&
        duplicateRule.severity === candidate.severity &&
        (!hasExplicitId(candidate) || duplicateRule.id === candidate.id)
      )
        return duplicateRule;
      const rule: Rule = { ...candidate, origin: "user", status: "active", turn };
      if (duplicateRule) supersededRules.add(duplicateRule);
      const ruleWithSameId = hasExplicitId(rule) ? rulesById.get(rule.id) : undefined;
      if (ruleWithSameId && getNormalizedText(ruleWithSameId) !== getNormalizedText(rule))
        this.#deactivateRule(ruleWithSameId, "replaced");
      addedRules.push(rule);
      return rule;
    });
    if (addedRules.length === 0) return declaredRules;

    const userRules = [...this.#userRules.filter((rule) => !supersededRules.has(rule)), ...addedRules];
    const activeRules = userRules.filter((rule) => rule.status === "active");
    const inactiveRules = userRules.filter((rule) => rule.status !== "active");
    const retainedRules = new Set([
      ...activeRules.slice(-RULE_STORE_LIMITS.userRules),
      ...inactiveRules.slice(-RULE_STORE_LIMITS.inactiveRules),
    ]);
    if (activeRules.length > RULE_STORE_LIMITS.userRules) {
      this.#options.onWarning?.(
        `more than ${RULE_STORE_LIMITS.userRules} rules from messages; the oldest are no longer tracked`,
      );
    }
    this.#userRules = userRules.filter((rule) => retainedRules.has(rule));
    this.#cachedView = undefined;
    return declaredRules.filter((rule) => retainedRules.has(rule));
  }

  /**
   * Sets `status` on `rule` and on every duplicate with the same normalized text, including those of lower precedence.
   */
  #deactivateRule(rule: Rule, status: Rule["status"]): void {
    const key = getNormalizedText(rule);
    this.#userRules = this.#userRules.map((candidate) =>
      candidate.status === "active" && getNormalizedText(candidate) === key ? { ...candidate, status } : candidate,
    );
    for (const rules of this.#rulesBySource.values()) {
      for (const candidate of rules)
        if (getNormalizedText(candidate) === key) this.#inactiveStatusByKey.set(getInactiveRuleKey(candidate), status);
    }
    this.#cachedView = undefined;
  }

  #toEffectiveRules(rules: readonly Rule[]): Rule[] {
    const { effectiveRules } = this.#getView();
    return rules.map((rule) => effectiveRules.get(rule) ?? rule);
  }

  #getView(): RuleView {
    if (this.#cachedView) return this.#cachedView;
    const view: RuleView = { all: [], active: [], revocable: [], effectiveRules: new Map() };
    const rulesByText = new Map<string, Rule>();
    const ids = new Set<string>();
    const declaredRules = [...this.#rulesBySource.values()]
      .flat()
      .sort((a, b) => PRECEDENCE_BY_ORIGIN[a.origin] - PRECEDENCE_BY_ORIGIN[b.origin]);
    for (const original of [...declaredRules, ...this.#userRules]) {
      const status =
        this.#inactiveStatusByKey.size > 0 ? this.#inactiveStatusByKey.get(getInactiveRuleKey(original)) : undefined;
      let rule = status ? { ...original, status } : original;
      const duplicateRule = rule.status === "active" ? rulesByText.get(getNormalizedText(rule)) : undefined;
      // Rules with the same origin and distinct explicit ids are not deduplicated, because each may have a `check`.
      if (
        duplicateRule &&
        (duplicateRule.origin !== rule.origin || duplicateRule.id === rule.id || rule.exportId !== rule.id)
      ) {
        view.effectiveRules.set(original, duplicateRule);
        continue;
      }
      if (rule.status === "active") {
        if (ids.has(rule.id)) rule = copyWithDistinctId(rule);
        ids.add(rule.id);
        rulesByText.set(getNormalizedText(rule), rule);
        view.active.push(rule);
        if (canUserRevoke(rule)) view.revocable.push(rule);
      }
      view.all.push(rule);
      if (rule !== original) view.effectiveRules.set(original, rule);
    }
    this.#cachedView = view;
    return view;
  }
}
