import { ConstraintGuardError } from "../errors.ts";
import { reportInternalError } from "../telemetry/internal-errors.ts";
import type { Conversation } from "./conversation.ts";
import { warnOnce } from "./error-handling.ts";

/** The maximum total length of the message text that idle conversations retain for comparison with the next request. */
const MAX_RETAINED_TEXT_LENGTH = 16_000_000;
/** The maximum total number of history parts of idle conversations. A part takes about 150 bytes without its text. */
const MAX_RETAINED_PART_COUNT = 100_000;

/** Counts an eviction that lost the rules of a conversation, and warns of the first one. */
export function reportRulesEvicted(): void {
  const message =
    "a conversation with rules was evicted from memory. Pass a store to createGuard, or raise maxConversations or " +
    "maxIdleBytes. The constraintguard.faults metric counts such evictions.";
  reportInternalError("eviction", new ConstraintGuardError("limit", message));
  warnOnce("CG_RULES_EVICTED", message);
}

/**
 * An LRU cache of conversations by ID, bounded by entry count, part count and retained text length. It does not use `lru-cache`,
 * because a busy conversation must not be evicted, and exceeding the length limit releases only the text.
 */
export class ConversationStore {
  /** The iteration order is from least to most recently used. */
  readonly #conversations = new Map<string, Conversation>();
  readonly #textLengths = new Map<Conversation, number>();
  #totalTextLength = 0;
  #mostRecent: Conversation | undefined;
  readonly #partCounts = new Map<Conversation, number>();
  #totalPartCount = 0;
  readonly #onEvict: (id: string, conversation: Conversation) => void;
  readonly #maxConversations: number;

  constructor(maxConversations: number, onEvict: (id: string, conversation: Conversation) => void) {
    this.#onEvict = onEvict;
    this.#maxConversations = maxConversations;
  }

  getConversation(id: string): Conversation | undefined {
    return this.#conversations.get(id);
  }

  /** Adds `conversation` or marks it as most recently used, and evicts idle conversations above `maxConversations`. */
  setConversation(id: string, conversation: Conversation): void {
    if (conversation === this.#mostRecent && this.#conversations.get(id) === conversation) return;
    this.deleteConversation(id);
    this.#conversations.set(id, conversation);
    if (this.#mostRecent) this.#trackSize(this.#mostRecent);
    this.#mostRecent = conversation;
    for (const [candidateId, candidate] of this.#conversations) {
      if (this.#conversations.size <= this.#maxConversations && this.#totalPartCount <= MAX_RETAINED_PART_COUNT) break;
      if (candidate.isBusy || candidate === conversation) continue;
      this.deleteConversation(candidateId);
      this.#onEvict(candidateId, candidate);
    }
  }

  deleteConversation(id: string): void {
    const conversation = this.#conversations.get(id);
    if (!conversation) return;
    this.#conversations.delete(id);
    this.#totalTextLength -= this.#textLengths.get(conversation) ?? 0;
    this.#textLengths.delete(conversation);
    this.#totalPartCount -= this.#partCounts.get(conversation) ?? 0;
    this.#partCounts.delete(conversation);
    if (conversation === this.#mostRecent) this.#mostRecent = undefined;
  }

  /**
   * Adds the text length and part count of `conversation` to the totals, and releases the text of the oldest conversations while the
   * total exceeds `MAX_RETAINED_TEXT_LENGTH`.
   */
  #trackSize(conversation: Conversation): void {
    const { main } = conversation.router;
    const { parts, system } = main;
    // The parse cache references whole message objects, including images, and only speeds up the next call.
    main.parseCache = undefined;
    const partsLength = parts.reduce((sum, { text }) => sum + (text?.length ?? 0), system?.text?.length ?? 0);
    // The session references the same strings, unless a window has removed their messages.
    const textLength = Math.max(partsLength, conversation.session.resultTextLength);
    this.#textLengths.set(conversation, textLength);
    this.#totalTextLength += textLength;
    this.#partCounts.set(conversation, parts.length);
    this.#totalPartCount += parts.length;
    for (const [candidate, candidateLength] of this.#textLengths) {
      if (this.#totalTextLength <= MAX_RETAINED_TEXT_LENGTH) break;
      candidate.router.main.releaseText();
      candidate.session.releaseResultText();
      this.#textLengths.delete(candidate);
      this.#totalTextLength -= candidateLength;
    }
  }
}
