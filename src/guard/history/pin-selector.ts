import { createCandidates } from "../../constraints/history/candidates.ts";
import type { HistoryMessage } from "../../constraints/history/select.ts";
import { buildPin, type Pin, type PinHistory, type PinOptions } from "../../constraints/pin.ts";
import { formatHistoryEntry, PIN_END } from "../../constraints/pin-marker.ts";
import type { Rule } from "../../events.ts";
import { CHARACTERS_PER_TOKEN, estimateTokens } from "../../tokens.ts";

/** The share of the history budget that a selection fills when not all messages fit. Later messages use the rest. */
const SELECTION_SHARE = 0.7;

/**
 * Builds the successive pins of a sliding window. A selection compares all pairs of messages, so a newly lost message is
 * appended to the previous pin while it fits. That never separates a rule from its changes, because it omits nothing.
 */
export class PinSelector {
  #previous: { key: string; messages: readonly HistoryMessage[]; pin: Pin } | undefined;

  /** Returns a pin as `buildPin` does. `options.history.messages` must keep their identity between calls. */
  selectPin(rules: readonly Rule[], options: PinOptions & { history: PinHistory }): Pin {
    const { history, scope } = options;
    const key = JSON.stringify([rules.map(({ text, turn }) => [text, turn]), scope, history.context]);
    const pin = (this.#previous?.key === key && this.#extendPin(history)) || buildPinWithHeadroom(rules, options);
    this.#previous = { key, messages: history.messages, pin };
    return pin;
  }

  /** Returns the previous pin with the new `messages` appended, or undefined if they require a new selection. */
  #extendPin({ messages, rules = [], maxTokens }: PinHistory): Pin | undefined {
    if (!this.#previous) return undefined;
    const { pin, messages: previousMessages } = this.#previous;
    if (previousMessages.some((message, index) => message !== messages[index])) return undefined;
    const newMessages = messages.slice(previousMessages.length);
    if (newMessages.length === 0) return pin;
    const candidates = createCandidates(newMessages, [], rules);
    const history = [...pin.history, ...candidates.map(({ turn, text }) => ({ turn, text }))];
    const canAppend =
      pin.history.length > 0 &&
      pin.omitted.length === 0 &&
      candidates.every(({ features, secretFeatures }) => !features.isStep && !secretFeatures) &&
      new Set(history.map(({ text }) => text)).size === history.length &&
      getHistoryLength(history) <= maxTokens * CHARACTERS_PER_TOKEN;
    if (!canAppend) return undefined;
    const lines = candidates.map(({ turn, text }) => formatHistoryEntry(turn, text));
    const text = pin.text.slice(0, -PIN_END.length) + [...lines, PIN_END].join("\n");
    return { ...pin, text, history, tokens: estimateTokens(text) };
  }
}

function buildPinWithHeadroom(rules: readonly Rule[], options: PinOptions & { history: PinHistory }): Pin {
  const { history } = options;
  if (getHistoryLength(history.messages) > history.maxTokens * CHARACTERS_PER_TOKEN) {
    const maxTokens = Math.ceil(history.maxTokens * SELECTION_SHARE);
    const pin = buildPin(rules, { ...options, history: { ...history, maxTokens } });
    if (pin.omitted.length === 0) return pin;
  }
  return buildPin(rules, options);
}

const entryLengthCache = new WeakMap<HistoryMessage, number>();

function getHistoryLength(messages: readonly HistoryMessage[]): number {
  const getEntryLength = ({ turn, text }: HistoryMessage): number => formatHistoryEntry(turn, text).length + 1;
  return messages.reduce((sum, message) => sum + entryLengthCache.getOrInsertComputed(message, getEntryLength), 0);
}
