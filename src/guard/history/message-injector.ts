import type { Rule } from "../../events.ts";
import type { HistoryDiff } from "./diff.ts";
import type { HistoryHost, ParsedRequest } from "./host.ts";
import {
  findLastInsertPosition,
  type InjectedMessage,
  isImmutableMessage,
  repositionMessages,
} from "./injected-messages.ts";
import { findLostRules } from "./loss-detection.ts";
import type { Part } from "./parts.ts";
import { PinBuilder } from "./pin-builder.ts";
import type { UserMessages } from "./user-messages.ts";

const MAX_REMINDER_COUNT = 64;

/**
 * Manages the pins and reminders of one thread. All of them are user text, so that a pin never has more authority than
 * the author of its rules. A pin changes only when the application changes the history or the rules.
 */
export class MessageInjector {
  /** The active rules at the end of the last update. */
  #lastActiveRules: readonly Rule[] | undefined;
  /** True if a pinned rule became inactive outside a request, for example through `guard.forget`. */
  #hasForgottenRule = false;
  readonly #pinBuilder: PinBuilder;
  readonly #host: HistoryHost;
  readonly #agent: string | undefined;
  messages: InjectedMessage[];

  constructor(
    host: HistoryHost,
    agent: string | undefined,
    userMessages: UserMessages,
    messages: InjectedMessage[] = [],
  ) {
    this.#pinBuilder = new PinBuilder(host, userMessages);
    this.#host = host;
    this.#agent = agent;
    this.messages = messages;
  }

  /** Returns the texts of all pinned rules. */
  getPinnedRuleTexts(): string[] {
    return getPinnedTexts(this.messages);
  }

  /** Moves the messages with the history. It must run before the added parts of `diff` change the rules. */
  applyDiff(diff: HistoryDiff): void {
    if (this.messages.length === 0) return;
    this.messages = repositionMessages(this.messages, diff);
    if (this.#host.session.ruleStore.getActiveRules() !== this.#lastActiveRules)
      this.#hasForgottenRule ||= this.#unlistInactiveRules();
  }

  addReminder(text: string): void {
    const reminders = this.messages.filter(({ pin }) => !pin);
    if (reminders.length < MAX_REMINDER_COUNT) this.addMessage(text);
  }

  /** Adds a message at the end of the current request, unless one with the same `text` exists. */
  addMessage(text: string): void {
    if (!this.messages.some((message) => message.text === text)) this.messages.push({ text });
  }

  /**
   * Rebuilds the pins if the history or the rules require it, and assigns a position to each message without one.
   * `needsScope` is true if the context may lack the scope contract.
   */
  updateMessages(
    diff: HistoryDiff,
    parsedRequest: ParsedRequest,
    options: { system: Part | undefined; isHistoryEdited: boolean; needsScope: boolean },
  ): void {
    const activeRules = this.#host.session.ruleStore.getActiveRules();
    const haveRulesChanged = activeRules !== this.#lastActiveRules;
    this.#lastActiveRules = activeRules;
    // A rule that a message of this request revokes stays in its pin, because that message follows and overrides it.
    if (haveRulesChanged && this.messages.length > 0) this.#unlistInactiveRules();
    if (haveRulesChanged || options.isHistoryEdited || options.needsScope)
      this.#updatePins(diff, parsedRequest, options);

    for (const message of this.messages) {
      if (message.pin || message.at !== undefined) continue;
      message.at = findLastInsertPosition(diff.parts, parsedRequest.reader);
    }
  }

  #updatePins(
    diff: HistoryDiff,
    { reader, time }: ParsedRequest,
    { system, isHistoryEdited, needsScope }: Parameters<MessageInjector["updateMessages"]>[2],
  ): void {
    const { settings } = this.#host;
    const pins = this.messages.filter(({ pin }) => pin);
    const immutablePins = pins.filter((message) => isImmutableMessage(message, diff, reader));
    const mutablePins = pins.filter((message) => !immutablePins.includes(message));
    const pinnedTexts = new Set(getPinnedTexts(pins));
    const rules = this.#getPinnableRules();
    const newlyLostRules = findLostRules(rules, system ? [system, ...diff.parts] : diff.parts, pinnedTexts);
    const isScopeLost = needsScope && !!settings.scope?.formatReminder();
    const isStale =
      pins.length > 0 &&
      (this.#hasForgottenRule ||
        diff.removed.some(({ kind }) => kind === "user") ||
        (isHistoryEdited && mutablePins.some(({ at = Infinity }) => at >= diff.commonPrefixLength)));
    if (newlyLostRules.length === 0 && !isScopeLost && !isStale) return;

    // A pinned rule was absent from the retained parts, so only an added part can have returned it.
    const mutableTexts = new Set(getPinnedTexts(mutablePins));
    const pinnedRules = rules.filter(({ text }) => mutableTexts.has(text));
    const lostRules = [...findLostRules(pinnedRules, diff.added, []), ...newlyLostRules];
    const hasScope = ({ pin }: InjectedMessage): boolean => pin?.scope === true;
    const includesScope = (isScopeLost || mutablePins.some(hasScope)) && !immutablePins.some(hasScope);
    const newPins = this.#pinBuilder.buildPins({ lostRules, includesScope, immutablePins }, diff, reader);
    if (!newPins) {
      this.#lastActiveRules = undefined;
      return;
    }
    this.#hasForgottenRule = false;
    this.messages = [...newPins, ...this.messages.filter((message) => !mutablePins.includes(message))];
    if (newPins.length > 0 && (newlyLostRules.length > 0 || needsScope)) {
      const text = newPins.map((pin) => pin.text).join("\n");
      this.#host.sendEvent({ type: "context", text, time, agent: this.#agent });
    }
  }

  /** The policy is in the system prompt of each request, and a subagent has a system prompt of its own. */
  #getPinnableRules(): Rule[] {
    return this.#host.session.ruleStore
      .getActiveRules()
      .filter(({ origin }) => origin !== "policy" && (origin !== "system" || this.#agent === undefined));
  }

  /** Removes the inactive rules from the `rules` of each pin, but not from its text. Returns true if there was one. */
  #unlistInactiveRules(): boolean {
    const activeTexts = new Set(this.#getPinnableRules().map(({ text }) => text));
    const hasInactiveRule = this.getPinnedRuleTexts().some((text) => !activeTexts.has(text));
    for (const { pin } of this.messages) if (pin) pin.rules = pin.rules.filter((text) => activeTexts.has(text));
    return hasInactiveRule;
  }
}

function getPinnedTexts(messages: readonly InjectedMessage[]): string[] {
  return messages.flatMap(({ pin }) => pin?.rules ?? []);
}
