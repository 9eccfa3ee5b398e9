import { createExcerpt } from "../../constraints/history/excerpt.ts";
import { getHistoryTokenLimit } from "../../constraints/history/limits.ts";
import { type HistoryMessage, selectHistory } from "../../constraints/history/select.ts";
import type { Session } from "../../engine/session.ts";
import type { Rule } from "../../events.ts";
import { CHARACTERS_PER_TOKEN } from "../../tokens.ts";
import type { GuardSettings } from "../settings.ts";

/** The serialized form of `UserMessages`. The property names are part of the stored format. */
export interface UserMessagesState {
  excerpts: HistoryMessage[];
  /** The keys of the rules whose later changes were evicted, so that they can no longer be restored. */
  withheld: string[];
}

/** The approximate length that a list marker adds to each excerpt. */
const ENTRY_OVERHEAD_LENGTH = 16;
/** The excerpts are pruned to the history budget when they exceed this multiple of it. */
const MAX_BUDGET_MULTIPLE = 2;
/** Pruning keeps the latest excerpts, because the next message may refer to them. */
const RECENT_EXCERPT_COUNT = 2;
const MAX_UNPROCESSED_COUNT = 1000;

/** The user's messages from the first user rule onward, as excerpts without secrets or pasted text. */
export class UserMessages {
  #excerpts: HistoryMessage[];
  #withheldKeys: string[];
  /** Messages that are still in the context. Most are never lost, so their excerpts are created at first use. */
  #unprocessed: HistoryMessage[] = [];
  readonly #session: Session;
  /** The history budget. It is 0 in observe mode, which restores nothing. */
  readonly maxTokens: number;

  constructor(session: Session, settings: GuardSettings, state?: UserMessagesState) {
    this.#session = session;
    this.maxTokens = settings.observe ? 0 : getHistoryTokenLimit(settings.session.policy);
    this.#excerpts = state?.excerpts ?? [];
    this.#withheldKeys = state?.withheld ?? [];
  }

  /** Records a message, unless no user rule is active. History starts at a lost rule, so it would never be restored. */
  addMessage(turn: number, text: string): void {
    if (this.maxTokens === 0 || this.#session.ruleStore.getActiveRules().at(-1)?.origin !== "user") return;
    if (this.#unprocessed.push({ turn, text }) >= MAX_UNPROCESSED_COUNT) this.getExcerpts();
  }

  /** Removes the messages of `turns`, which the user edited or undid. */
  removeMessages(turns: readonly (number | undefined)[]): void {
    this.#excerpts = this.#excerpts.filter(({ turn }) => !turns.includes(turn));
    this.#unprocessed = this.#unprocessed.filter(({ turn }) => !turns.includes(turn));
  }

  /** Returns the excerpts, oldest first, and releases the original texts. */
  getExcerpts(): readonly HistoryMessage[] {
    if (this.#unprocessed.length === 0) return this.#excerpts;
    for (const message of this.#unprocessed.splice(0)) {
      const text = createExcerpt(message.text);
      if (text) this.#excerpts.push({ turn: message.turn, text });
    }
    const length = this.#excerpts.reduce((sum, { text }) => sum + text.length + ENTRY_OVERHEAD_LENGTH, 0);
    if (length > MAX_BUDGET_MULTIPLE * this.maxTokens * CHARACTERS_PER_TOKEN) this.#pruneExcerpts();
    return this.#excerpts;
  }

  /**
   * Returns the user rules of `rules` that can be restored, each with the turn of its latest statement. A restatement
   * overrides the messages since the declaration, so it must follow them in a pin.
   */
  getRestorableRules(rules: readonly Rule[]): Rule[] {
    const userRules = rules.filter(({ origin }) => origin === "user");
    if (userRules.length === 0) return userRules;
    const excerpts = this.getExcerpts();
    return userRules
      .map((rule) => {
        const { turn = 0 } = excerpts.findLast(({ text }) => text.includes(rule.text)) ?? {};
        return turn > (rule.turn ?? 0) ? { ...rule, turn } : rule;
      })
      .filter((rule) => !this.#withheldKeys.includes(getRuleKey(rule)));
  }

  toJSON(): UserMessagesState | undefined {
    const excerpts = [...this.getExcerpts()];
    return excerpts.length + this.#withheldKeys.length > 0 ? { excerpts, withheld: this.#withheldKeys } : undefined;
  }

  /**
   * Retains the excerpts that a pin would quote if all of them were lost, and those that determine the turn of a rule.
   */
  #pruneExcerpts(): void {
    const { ruleStore } = this.#session;
    const activeRules = ruleStore.getActiveRules();
    const pinnedRules = this.getRestorableRules(activeRules);
    const { entries, withheldRules } = selectHistory(this.#excerpts, {
      maxTokens: this.maxTokens,
      rules: ruleStore.getAllRules(),
      pinnedRules,
    });
    const restatedRules = pinnedRules.filter((rule) => !activeRules.includes(rule));
    const keptMessages = [...entries, ...restatedRules, ...this.#excerpts.slice(-RECENT_EXCERPT_COUNT)];
    const keptTurns = new Set(keptMessages.map(({ turn }) => turn));
    this.#excerpts = this.#excerpts.filter(({ turn }) => keptTurns.has(turn));
    this.#withheldKeys = [
      ...this.#withheldKeys.filter((key) => activeRules.some(({ id }) => key.endsWith(` ${id}`))),
      ...withheldRules.map(getRuleKey),
    ];
  }
}

function getRuleKey({ turn, id }: Rule): string {
  return `${turn} ${id}`;
}
