import { containsPin, PIN_START } from "../../constraints/pin-marker.ts";
import type { AgentEvent } from "../../events.ts";
import { getAuthoredText } from "../untrusted.ts";
import type { HistoryHost } from "./host.ts";
import { getDigest, isSamePart, type Part, stripText } from "./parts.ts";
import type { UserMessages } from "./user-messages.ts";

export const SYSTEM_PROMPT_SOURCE = "system prompt";
export const SYSTEM_MESSAGE_SOURCE = "system message";

/** Sends message text to the engine with its origin, and records in `part.rules` the rules that each part declared. */
export class RuleDeclarations {
  /** The last prompt, if it was recorded outside the history. */
  #detachedPrompt: Part | undefined;
  readonly #host: HistoryHost;
  readonly #agent: string | undefined;
  readonly #userMessages: UserMessages;

  /**
   * If `agent` is set, no text declares rules: a model writes the subagent's prompt, and the subagent's system prompt
   * does not apply to other agents.
   */
  constructor(host: HistoryHost, agent: string | undefined, userMessages: UserMessages) {
    this.#userMessages = userMessages;
    this.#host = host;
    this.#agent = agent;
  }

  recordPrompt(part: Part, midTurn: boolean, time: number): void {
    const { text = "" } = part;
    const detachedPrompt = this.#detachedPrompt;
    this.#detachedPrompt = undefined;
    if (detachedPrompt && isSamePart(detachedPrompt, part)) {
      part.turn = detachedPrompt.turn;
      part.rules = detachedPrompt.rules;
      return;
    }
    const authoredText = getAuthoredText(text);
    if (this.#agent !== undefined || containsPin(text)) this.recordContext(text, time);
    if (this.#agent !== undefined || (authoredText !== text && containsPin(text) && authoredText.trim() === "")) return;
    this.#declareRules(part, { type: "prompt", text: authoredText, midTurn, time });
    part.turn = this.#host.session.operatorTurnCount;
    this.#userMessages.addMessage(part.turn, authoredText);
  }

  /** Records a prompt that is not in the history. If the next request adds it there, it is not recorded again. */
  recordDetachedPrompt(part: Part, time: number): void {
    this.recordPrompt(part, false, time);
    this.#detachedPrompt = stripText(part);
  }

  /**
   * Sends `text` as a `context` event. `PIN_START` is removed, because any user can type it and the engine would treat
   * it as a delivered pin.
   */
  recordContext(text: string, time: number): void {
    this.#host.sendEvent({ type: "context", text: text.replaceAll(PIN_START, ""), time, agent: this.#agent });
  }

  /** Sends `text` as an `instructions` event, which replaces the rules that `source` declared earlier. */
  recordInstructions(
    part: Part | undefined,
    origin: "system" | "file",
    source: string,
    text: string,
    time: number,
  ): void {
    if (this.#agent !== undefined) {
      this.recordContext(text, time);
      return;
    }
    this.#declareRules(part, {
      type: "instructions",
      origin,
      source,
      text: getAuthoredText(text),
      resent: false,
      time,
    });
    if (!part) return;
    part.source = source;
    part.rules = this.#host.session.ruleStore
      .getActiveRules()
      .flatMap((rule) => (rule.source === source ? rule.text : []));
  }

  /**
   * Sends a system message as instructions. The first message always uses the same source, so that a new version
   * replaces the old one: it is the system prompt in APIs that have no separate parameter for it.
   */
  recordSystemMessage(part: Part, text: string, parts: readonly Part[], time: number): void {
    const isFirstMessage = parts[0] === part && !parts.some(({ source }) => source === SYSTEM_MESSAGE_SOURCE);
    const source = isFirstMessage ? SYSTEM_MESSAGE_SOURCE : `${SYSTEM_MESSAGE_SOURCE} ${getDigest(part).slice(0, 8)}`;
    this.recordInstructions(part, "system", source, text, time);
  }

  /**
   * Removes `parts` from the history and revokes their user rules, unless `retainedParts` also contains them. It is
   * called for messages that were edited or undone, not for lost ones.
   */
  revokeRules(parts: readonly Part[], retainedParts: readonly Part[], time: number): void {
    this.#userMessages.removeMessages(parts.flatMap(({ kind, turn }) => (kind === "user" ? turn : [])));
    const declaredTexts = new Set(parts.flatMap(({ rules }) => rules ?? []));
    if (declaredTexts.size === 0) return;
    for (const { rules = [] } of retainedParts) for (const text of rules) declaredTexts.delete(text);
    for (const { id, text, origin } of this.#host.session.ruleStore.getActiveRules()) {
      if (origin === "user" && declaredTexts.has(text)) this.#host.sendEvent({ type: "forget", id, time });
    }
  }

  #declareRules(part: Part | undefined, event: AgentEvent): void {
    const { ruleStore } = this.#host.session;
    const previousRules = ruleStore.getActiveRules();
    this.#host.sendEvent(event);
    if (!part || ruleStore.getActiveRules() === previousRules) return;
    const previousTexts = new Set(previousRules.map(({ text }) => text));
    part.rules = ruleStore.getActiveRules().flatMap(({ text }) => (previousTexts.has(text) ? [] : text));
  }
}
