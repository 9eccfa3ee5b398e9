// An auxiliary call is detected by heuristics, so it is handled in a way that is also correct for a call of the
// conversation: it receives the user's rules, and its prompt declares rules if the turn has no other call.
import { diffParts } from "./diff.ts";
import type { HistoryHost, ParsedRequest } from "./host.ts";
import type { InjectedMessage } from "./injected-messages.ts";
import { findLostRules } from "./loss-detection.ts";
import {
  getSystemPart,
  isModelOutput,
  isSamePart,
  isSimilarSystemPrompt,
  type Part,
  stripAnnotations,
} from "./parts.ts";
import { PinBuilder } from "./pin-builder.ts";
import { hasAuxiliaryPrefix, isAuxiliaryRequest } from "./summary-patterns.ts";
import type { Thread } from "./thread.ts";

const MIN_QUOTE_LENGTH = 24;
/** Matches the delimiters that separate an instruction from the text that it applies to. */
const QUOTE_DELIMITER = /[:\n"“<`]/;
const QUOTE_OPENING = /(?:[:>"“`]|---)[\s"']*$/;
const QUOTE_CLOSING = /^(?:$|[\n<"'”`])/;
const DELIMITER_SCAN_LENGTH = 16;

/** Handles the requests of one conversation that belong to no thread. */
export class AuxiliaryCalls {
  /** The prompt of this turn's last auxiliary call, if the user may have written it. */
  #pendingPrompt: Part | undefined;
  #hasMainRequest = false;
  #pinBuilder: PinBuilder | undefined;
  readonly #host: HistoryHost;
  readonly #main: Thread;

  constructor(host: HistoryHost, main: Thread) {
    this.#host = host;
    this.#main = main;
  }

  /** Records a request of the main thread, which has the user's message of this turn. */
  recordMainRequest(): void {
    this.#hasMainRequest = true;
    this.#pendingPrompt = undefined;
  }

  /** Records an auxiliary request, and returns the pins with the user's rules that it lacks. No loss is reported. */
  recordRequest(parsedRequest: ParsedRequest, inTool: boolean): InjectedMessage[] {
    const { reader, system } = parsedRequest;
    const { session, settings } = this.#host;
    const parts = reader.getParts().map(stripAnnotations);
    if (!inTool && !this.#hasMainRequest)
      this.#pendingPrompt = this.#findUserPrompt(parts, getSystemPart(system, parts)) ?? this.#pendingPrompt;
    if (settings.observe) return [];
    const userRules = session.ruleStore.getActiveRules().filter(({ origin }) => origin === "user");
    const lostRules = findLostRules(userRules, system ? [system, ...parts] : parts, []);
    if (lostRules.length === 0) return [];
    this.#pinBuilder ??= new PinBuilder(this.#host, this.#main.userMessages);
    const content = { lostRules, includesScope: false, immutablePins: [] };
    return this.#pinBuilder.buildPins(content, diffParts([], parts), reader) ?? [];
  }

  /**
   * Returns the main thread's only user message if this turn sent it and it embeds the prompt of `parts`. That message
   * is then a template of the application, such as a classifier's, and `parts` is the conversation.
   */
  findTemplatePrompt(parts: readonly Part[]): Part | undefined {
    const main = this.#main;
    const template = main.parts.at(-1);
    const { kind, text: prompt } = parts.at(-1) ?? {};
    if (!this.#hasMainRequest || main.hasTools || kind !== "user" || !prompt || template?.kind !== "user")
      return undefined;
    const { text = "" } = template;
    const start = text.lastIndexOf(prompt);
    const isEmbedded =
      start > 0 &&
      QUOTE_OPENING.test(text.slice(Math.max(start - DELIMITER_SCAN_LENGTH, 0), start)) &&
      QUOTE_CLOSING.test(text.slice(start + prompt.length));
    return isEmbedded && main.parts.every((part) => part === template || part.kind === "system") ? template : undefined;
  }

  /** Declares the rules of the pending prompt, because no request of the main thread has followed it. */
  commitPendingPrompt(time: number): void {
    const prompt = this.#pendingPrompt;
    this.#pendingPrompt = undefined;
    if (prompt) this.#main.declarations.recordDetachedPrompt(prompt, time);
  }

  endTurn(time: number): void {
    this.#hasMainRequest = false;
    this.commitPendingPrompt(time);
  }

  /** Returns the last of `parts`, unless it is an old message or there is evidence that the application wrote it. */
  #findUserPrompt(parts: readonly Part[], system: Part | undefined): Part | undefined {
    const main = this.#main;
    const prompt = parts.at(-1);
    if (prompt?.kind !== "user" || main.parts.some((part) => isSamePart(part, prompt))) return undefined;
    const { text = "" } = prompt;
    const isMainAgent =
      main.parts.length === 0 || isSimilarSystemPrompt(getSystemPart(main.system, main.parts), system);
    // Retrieved text can make up most of a system prompt, so a different one is evidence only if the tools differ too.
    if (!isMainAgent && (main.hasTools || !system)) return undefined;
    if (isAuxiliaryRequest(system?.text ?? "") || quotesUserMessage(text, main.parts)) return undefined;
    // A summarizer is given the text to summarize, whereas a user only names it.
    const hasInputText =
      QUOTE_DELIMITER.test(text) ||
      parts.some((part) => part !== prompt && (isModelOutput(part) || part.kind === "user"));
    return hasInputText && (isAuxiliaryRequest(text) || hasAuxiliaryPrefix(text)) ? undefined : prompt;
  }
}

/** Returns true if `text` contains the first or the last user message of `parts`. */
export function quotesUserMessage(text: string, parts: readonly Part[]): boolean {
  const userParts = parts.filter(({ kind, length }) => kind === "user" && length >= MIN_QUOTE_LENGTH);
  return [userParts[0], userParts.at(-1)].some((part) => part?.text !== undefined && text.includes(part.text));
}
