import type { HistoryMessage } from "../../constraints/history/select.ts";
import { buildPin, type PinHistory, type PinOptions } from "../../constraints/pin.ts";
import type { Rule } from "../../events.ts";
import type { HistoryDiff } from "./diff.ts";
import type { HistoryHost } from "./host.ts";
import {
  findMutablePosition,
  findRemovalPosition,
  findValidPosition,
  type InjectedMessage,
} from "./injected-messages.ts";
import type { PartReader } from "./part-reader.ts";
import type { Part } from "./parts.ts";
import { PinSelector } from "./pin-selector.ts";
import type { UserMessages } from "./user-messages.ts";

export interface PinContent {
  /** The rules that are in neither the context nor `immutablePins`. */
  lostRules: readonly Rule[];
  includesScope: boolean;
  /** The pins that stay in the request unchanged. */
  immutablePins: readonly InjectedMessage[];
}

/** Builds the pins of one thread: one for each position from which the application removed restored messages. */
export class PinBuilder {
  readonly #selector = new PinSelector();
  #scopeReminder: string | undefined;
  readonly #host: HistoryHost;
  readonly #userMessages: UserMessages;

  constructor(host: HistoryHost, userMessages: UserMessages) {
    this.#userMessages = userMessages;
    this.#host = host;
  }

  /** Returns the pins for `content`, or undefined if the request has no position at which the model would read them. */
  buildPins(content: PinContent, diff: HistoryDiff, reader: PartReader): InjectedMessage[] | undefined {
    const { lostRules, includesScope, immutablePins } = content;
    const { session } = this.#host;
    const userMessages = this.#userMessages;
    const { parts } = diff;
    const userRules = userMessages.getRestorableRules(lostRules);
    const immutableRules = session.ruleStore
      .getActiveRules()
      .filter(({ text, origin }) => origin === "user" && immutablePins.some(({ pin }) => pin?.rules.includes(text)));
    const firstTurn = Math.min(...[...userRules, ...immutableRules].map(({ turn = 0 }) => turn));
    const removalPosition = Number.isFinite(firstTurn)
      ? findRemovalPosition(firstTurn, parts, reader)
      : findValidPosition(diff.commonPrefixLength, parts, reader);
    const firstPosition = findMutablePosition(removalPosition, diff, reader);
    if (firstPosition === undefined) return undefined;

    // If the pin has to follow later messages, they are quoted again, so that they still override the rule.
    const followingParts = firstPosition > removalPosition ? parts.slice(firstPosition) : parts;
    const messages = Number.isFinite(firstTurn)
      ? findLostMessages(userMessages.getExcerpts(), firstTurn, followingParts)
      : [];
    const rules = [...lostRules.filter(({ origin }) => origin !== "user"), ...userRules];
    const context = immutablePins.map(({ text }) => text);
    const pin = this.#selector.selectPin(rules, this.#createOptions(messages, includesScope, context));
    const hasUserRule = immutableRules.length > 0 || pin.rules.some(({ origin }) => origin === "user");
    const selection = hasUserRule ? pin : buildPin(pin.rules, this.#createOptions([], includesScope));

    // A window retains no earlier message, so all of its lost messages have the same position.
    const lastTurn = Math.max(...[...selection.rules, ...selection.history].map(({ turn = 0 }) => turn));
    const hasOnePosition = findRemovalPosition(lastTurn, parts, reader) <= firstPosition;
    const getPosition = ({ turn }: { turn?: number }): number =>
      hasOnePosition || turn === undefined
        ? firstPosition
        : Math.max(findRemovalPosition(turn, parts, reader), firstPosition);
    const rulesByPosition = Map.groupBy(selection.rules, getPosition);
    const messagesByPosition = Map.groupBy(selection.history, getPosition);
    const positions = new Set([firstPosition, ...rulesByPosition.keys(), ...messagesByPosition.keys()]);
    return [...positions].flatMap((at) => {
      const scope = includesScope && at === firstPosition;
      const { text, rules: pinnedRules } =
        positions.size === 1
          ? selection
          : buildPin(rulesByPosition.get(at) ?? [], this.#createOptions(messagesByPosition.get(at) ?? [], scope));
      if (!text) return [];
      return { text, at, leading: at < parts.length, pin: { rules: pinnedRules.map((rule) => rule.text), scope } };
    });
  }

  #createOptions(
    messages: readonly HistoryMessage[],
    includesScope: boolean,
    context?: readonly string[],
  ): PinOptions & { history: PinHistory } {
    const { session, settings } = this.#host;
    if (includesScope) this.#scopeReminder ??= settings.scope?.formatReminder();
    return {
      maxTokens: settings.pinTokens,
      scope: includesScope ? this.#scopeReminder : undefined,
      history: { messages, context, maxTokens: this.#userMessages.maxTokens, rules: session.ruleStore.getAllRules() },
    };
  }
}

/** Returns the `excerpts` from `firstTurn` onward whose message is not in `parts`. */
function findLostMessages(
  excerpts: readonly HistoryMessage[],
  firstTurn: number,
  parts: readonly Part[],
): HistoryMessage[] {
  const userParts = parts.filter(({ kind, cut, summary }) => kind === "user" && !cut && !summary);
  const retainedTurns = new Set(userParts.map(({ turn }) => turn));
  // A subagent's parts have no turn, and neither has a message that a larger window returned to the context.
  const latestTurnByText = new Map(userParts.map(({ text, turn = Infinity }) => [text?.trim(), turn]));
  return excerpts.filter(
    ({ turn, text }) => turn >= firstTurn && !retainedTurns.has(turn) && (latestTurnByText.get(text) ?? 0) < turn,
  );
}
