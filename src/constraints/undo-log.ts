import type { Rule } from "../events.ts";
import type { RuleStore } from "./rule-store.ts";

/** The changes that one prompt made to a `RuleStore`. The property names are part of the stored format. */
interface UndoEntry {
  promptIndex: number;
  /** The `getRuleKey` values of the user rules that the prompt added or deactivated. */
  addedKeys: string[];
  /** The previous versions of the user rules that the prompt deactivated or superseded. */
  removedRules: Rule[];
  /** The keys that the prompt added to `RuleStoreState.ended`. */
  endedKeys: string[];
}

/** The serialized form of `UndoLog`. The property names are part of the stored format. */
export interface UndoLogState {
  promptCount: number;
  entries: UndoEntry[];
  /** The ids of the rules that `revokeRule` ended, and that the operator has not declared again. */
  revokedIds?: string[];
}

/** A rewind undoes at most this many prompts that changed a rule. */
const MAX_ENTRY_COUNT = 200;

function getRuleKey({ turn, id }: Rule): string {
  return `${turn} ${id}`;
}

/**
 * Records how each prompt changes `ruleStore`, so that a rewind can undo its declarations, replacements and
 * revocations. It stores differences instead of snapshots, so later changes to rule files and by `revokeRule` persist.
 */
export class UndoLog {
  readonly #ruleStore: RuleStore;
  readonly #state: UndoLogState;

  constructor(ruleStore: RuleStore, state: UndoLogState = { promptCount: 0, entries: [] }) {
    this.#ruleStore = ruleStore;
    this.#state = state;
  }

  /** True if no rewind can change a rule. */
  get isEmpty(): boolean {
    return this.#state.entries.length === 0;
  }

  /** Calls `RuleStore.revokeRule`. The rule stays revoked if the prompt that declared it is replayed. */
  revokeRule(id: string): void {
    const previousRules = this.#ruleStore.getActiveRules();
    if (!this.#ruleStore.revokeRule(id)) return;
    const rule = previousRules.find((candidate) => candidate.id === id || candidate.exportId === id);
    if (rule?.origin === "user")
      this.#state.revokedIds = [...(this.#state.revokedIds ?? []), rule.id].slice(-MAX_ENTRY_COUNT);
  }

  /**
   * Calls `RuleStore.processPrompt` and records its changes. `isReplay` is true for a prompt that the operator typed
   * earlier, and that a harness repeats when it continues a rewound session in a new transcript.
   */
  processPrompt(text: string, turn: number, isReplay = false): Rule[] {
    const declaredRules = this.#recordPrompt(text, turn);
    const { revokedIds } = this.#state;
    if (!revokedIds) return declaredRules;
    if (isReplay) return declaredRules.filter(({ id }) => !(revokedIds.includes(id) && this.#ruleStore.revokeRule(id)));
    this.#state.revokedIds = revokedIds.filter((id) => !declaredRules.some((rule) => rule.id === id));
    return declaredRules;
  }

  #recordPrompt(text: string, turn: number): Rule[] {
    const promptIndex = this.#state.promptCount++;
    const previousRules = this.#ruleStore.getAllRules();
    const before = this.#ruleStore.toJSON();
    const declaredRules = this.#ruleStore.processPrompt(text, turn);
    if (this.#ruleStore.getAllRules() === previousRules) return declaredRules;
    const after = this.#ruleStore.toJSON();
    const rulesBefore = new Set(before.said);
    const rulesAfter = new Set(after.said);
    const endedBefore = new Map(before.ended);
    const entry: UndoEntry = {
      promptIndex,
      addedKeys: [...rulesAfter.difference(rulesBefore)].map(getRuleKey),
      removedRules: [...rulesBefore.difference(rulesAfter)].filter(({ status }) => status === "active"),
      endedKeys: after.ended.flatMap(([key]) => (endedBefore.has(key) ? [] : key)),
    };
    if (this.#state.entries.push(entry) > MAX_ENTRY_COUNT) this.#state.entries.shift();
    return declaredRules;
  }

  /** Undoes the last `promptCount` prompts that have not been undone yet. */
  undoPrompts(promptCount: number): void {
    const state = this.#state;
    state.promptCount = Math.max(0, state.promptCount - promptCount);
    const firstIndex = state.entries.findIndex(({ promptIndex }) => promptIndex >= state.promptCount);
    if (firstIndex < 0) return;
    let { said, ended } = this.#ruleStore.toJSON();
    for (const entry of state.entries.splice(firstIndex).reverse()) {
      const addedKeys = new Set(entry.addedKeys);
      const endedKeys = new Set(entry.endedKeys);
      said = [...entry.removedRules, ...said.filter((rule) => !addedKeys.has(getRuleKey(rule)))];
      ended = ended.filter(([key]) => !endedKeys.has(key));
    }
    said.sort((a, b) => (a.turn ?? 0) - (b.turn ?? 0) || (a.line ?? 0) - (b.line ?? 0));
    this.#ruleStore.restoreUserChanges({ said, ended });
  }

  /** Returns undefined if the log is empty, because prompt indexes are only compared with those of its entries. */
  toJSON(): UndoLogState | undefined {
    return this.isEmpty && !this.#state.revokedIds?.length ? undefined : this.#state;
  }
}
