import { PIN_END, PIN_START } from "../../constraints/pin-marker.ts";
import {
  type Checkpoint,
  createPart,
  type Dialect,
  matchesContent,
  type Part,
  type PartSink,
  type TextKind,
} from "./parts.ts";

/** The parse result of a request, which lets the next request skip messages that are still the same objects. */
export interface ParseCache {
  messages: readonly unknown[];
  texts: (string | null | undefined)[];
  /** For each message, the cumulative number of parts up to and including it. */
  cumulativePartCounts: number[];
}

function getMessageContent(message: unknown): unknown {
  const fields = message as { content?: unknown; output?: unknown };
  return fields.content ?? fields.output ?? null;
}

/**
 * Returns the string that is compared to detect in-place mutation of `message`. Returns undefined for nested content,
 * which is always parsed again.
 */
function getStringContent(message: unknown): string | null | undefined {
  const text = getMessageContent(message);
  return typeof text === "string" || text === null ? text : undefined;
}

/** Returns the index of the first message at or after `startIndex` that differs from the cached one. */
function findFirstChangedIndex(
  messages: readonly unknown[],
  { messages: cachedMessages, texts }: ParseCache,
  startIndex: number,
): number {
  const end = Math.min(messages.length, cachedMessages.length);
  let index = startIndex;
  // This loop covers the whole history at each call. Unlike `===`, `Object.is` does not dereference two strings that
  // are the same instance.
  while (
    index < end &&
    messages[index] === cachedMessages[index] &&
    Object.is(getMessageContent(messages[index]), texts[index])
  )
    index++;
  return index;
}

/** Parses the messages of one request into parts. The prefix that matches `previousParts` reuses those objects. */
export class PartReader implements PartSink {
  /** The number of leading parts that are shared with `previousParts`. */
  commonPrefixLength: number;
  readonly parseCache: ParseCache;
  readonly #newParts: Part[] = [];
  readonly #previousParts: readonly Part[];
  readonly serverPartCount: number;

  /**
   * `serverPartCount` is the number of `previousParts` that the server prepends to `messages`. `previousCache` is the
   * `parseCache` of the request that produced `previousParts`.
   */
  constructor(
    previousParts: readonly Part[],
    messages: readonly unknown[],
    dialect: Dialect<unknown>,
    serverPartCount = 0,
    previousCache?: ParseCache,
  ) {
    this.#previousParts = previousParts;
    this.serverPartCount = serverPartCount;
    this.commonPrefixLength = serverPartCount;
    const cumulativePartCounts = previousCache ? previousCache.cumulativePartCounts.slice(0, messages.length) : [];
    const texts = previousCache ? previousCache.texts.slice(0, messages.length) : [];
    for (let index = 0; index < messages.length; index++) {
      if (
        previousCache &&
        this.#newParts.length === 0 &&
        this.commonPrefixLength === (index === 0 ? 0 : previousCache.cumulativePartCounts[index - 1])
      ) {
        const end = findFirstChangedIndex(messages, previousCache, index);
        if (end > index) this.commonPrefixLength = cumulativePartCounts[end - 1] as number;
        if (end === messages.length) break;
        index = end;
      }
      const message = messages[index];
      const previousPartCount = this.partCount;
      dialect.read(message, this);
      if (this.partCount === previousPartCount) this.text("other", "");
      cumulativePartCounts[index] = this.partCount;
      texts[index] = getStringContent(message);
    }
    this.parseCache = { messages: messages.slice(), texts, cumulativePartCounts };
  }

  get partCount(): number {
    return this.commonPrefixLength + this.#newParts.length;
  }

  getParts(): Part[] {
    return (
      this.commonPrefixLength === this.#previousParts.length
        ? this.#previousParts
        : this.#previousParts.slice(0, this.commonPrefixLength)
    ).concat(this.#newParts);
  }

  /** Returns the message index at which to insert a message that must follow `partCount` parts. */
  getMessageIndex(partCount: number): number {
    return partCount <= this.serverPartCount
      ? 0
      : this.parseCache.cumulativePartCounts.findIndex((end) => end >= partCount) + 1;
  }

  /** Returns true if the position after `partCount` parts is between two messages. */
  isMessageBoundary(partCount: number): boolean {
    return partCount === this.serverPartCount || this.parseCache.cumulativePartCounts.includes(partCount);
  }

  text(kind: TextKind, text: string): void {
    if (kind === "user" || kind === "summary") this.#addUserText(kind, text);
    else this.#addPart(kind, text, undefined);
  }

  call(id: string, name: string, input: unknown): void {
    const part = this.#addPart("call", "", id);
    if (!part) return;
    part.name = name;
    part.input = input;
  }

  result(callId: string, text: string, failed: boolean): void {
    const part = this.#addPart("result", text, callId);
    if (part && failed) part.outcome = "failed";
  }

  refusedResult(callId: string): void {
    const part = this.#addPart("result", "", callId);
    if (part) part.outcome = "blocked";
  }

  checkpoint(checkpoint: Checkpoint): void {
    if ("summary" in checkpoint) this.#addPart("checkpoint", checkpoint.summary, undefined);
    else this.#addPart("checkpoint", "", checkpoint.id);
  }

  /**
   * Adds `text`, and a pin at its start or end as a separate part. If the application stores the sent messages, the
   * user's message then still matches its original.
   */
  #addUserText(kind: TextKind, text: string): void {
    let separatorIndex = -1;
    if (text.startsWith(PIN_START) && text.includes(`${PIN_END}\n\n`))
      separatorIndex = text.indexOf(`${PIN_END}\n\n`) + PIN_END.length;
    else if (text.endsWith(PIN_END)) separatorIndex = text.lastIndexOf(`\n\n${PIN_START}`);
    if (separatorIndex > 0) this.#addPart(kind, text.slice(0, separatorIndex), undefined);
    this.#addPart(kind, separatorIndex > 0 ? text.slice(separatorIndex + 2) : text, undefined);
  }

  #addPart(kind: Part["kind"], text: string, id: string | undefined): Part | undefined {
    const previousPart = this.#newParts.length === 0 ? this.#previousParts[this.commonPrefixLength] : undefined;
    if (previousPart && matchesContent(previousPart, kind, text, id)) {
      this.commonPrefixLength++;
      return undefined;
    }
    const part = createPart(kind, text, id);
    this.#newParts.push(part);
    return part;
  }
}
