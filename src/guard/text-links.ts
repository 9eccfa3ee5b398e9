import { hash as computeHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ModelReply } from "./calls.ts";
import type { Conversation } from "./conversation.ts";
import { ConversationStore } from "./conversation-store.ts";
import type { Dialect } from "./history/parts.ts";
import { MAX_SEARCHED_MESSAGE_COUNT, readOutline, removeWhitespace } from "./message-outline.ts";

const MAX_CONVERSATION_COUNT = 1000;
const MAX_COUNTED_REPLY_COUNT = 20_000;
/** Bounds the time spent on a history that has no unique replies. */
const MAX_HASHED_TEXT_COUNT = 12;
const MIN_DISTINCT_WORD_COUNT = 12;
/** An application's cache can give one reply to another user without a model call, so one reply is not evidence. */
const REQUIRED_UNIQUE_REPLY_COUNT = 2;
/** Matches a word, or two characters of a script that is written without spaces. */
const WORD_PATTERN = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]{1,2}|[\p{L}\p{M}]+/gu;

const hashText = (text: string): string => computeHash("sha256", text, "base64");

function isLongReply(text: string): boolean {
  const words = new Set<string>();
  // `matchAll` would copy the pattern, which takes longer than finding the words.
  WORD_PATTERN.lastIndex = 0;
  for (let match = WORD_PATTERN.exec(text); match; match = WORD_PATTERN.exec(text))
    if (words.add(match[0]).size >= MIN_DISTINCT_WORD_COUNT) return true;
  return false;
}

const RECENT_HASH_COUNT = 16;
const recentHashes: { text: string; hash: string }[] = [];

/** Hashes `text` without its whitespace. The latest results are cached, because each call reads the previous reply again. */
function hashMessageText(text: string): string {
  const cached = recentHashes.findLast((entry) => entry.text === text);
  if (cached) return cached.hash;
  const hash = hashText(removeWhitespace(text));
  if (recentHashes.push({ text, hash }) > RECENT_HASH_COUNT) recentHashes.shift();
  return hash;
}

/**
 * Links calls in an application that builds new message objects for each call. The key is the text of the end of a
 * history, from the second-to-last unique reply to the last reply. A reply is unique if it is long and this guard has
 * received it exactly once, which excludes canned replies and assistant messages that the application wrote.
 */
export class TextLinks {
  readonly #replyCountsByHash = new LRUCache<string, number>({
    maxSize: MAX_COUNTED_REPLY_COUNT,
    sizeCalculation: () => 1,
  });
  readonly #conversationsByKey = new ConversationStore(MAX_CONVERSATION_COUNT, () => {});
  readonly #keys = new WeakMap<Conversation, string>();

  /** Returns the conversation whose latest call and reply have the same key as `messages`. */
  findConversation(messages: readonly unknown[], dialect: Dialect<unknown>): Conversation | undefined {
    const key = this.#createKey(messages, dialect);
    return key === undefined ? undefined : this.#conversationsByKey.getConversation(key);
  }

  /** Returns the function that records the reply to `requestMessages`, which `conversation` has sent. */
  recordRequest(
    conversation: Conversation,
    requestMessages: readonly unknown[],
    dialect: Dialect<unknown>,
  ): (reply: ModelReply) => void {
    const messages = requestMessages.slice(-MAX_SEARCHED_MESSAGE_COUNT);
    return ({ text = "" }) => {
      if (isLongReply(text)) {
        const hash = hashMessageText(text);
        this.#replyCountsByHash.set(hash, (this.#replyCountsByHash.get(hash) ?? 0) + 1);
      }
      this.#conversationsByKey.deleteConversation(this.#keys.get(conversation) ?? "");
      const key = this.#createKey(messages, dialect, text);
      if (key === undefined) return;
      this.#keys.set(conversation, key);
      this.#conversationsByKey.setConversation(key, conversation);
    };
  }

  /**
   * Returns the key of `messages` followed by `replyText`, or undefined if they have too few unique replies. Messages
   * without text are skipped, because an application may or may not retain the steps of a tool loop.
   */
  #createKey(messages: readonly unknown[], dialect: Dialect<unknown>, replyText?: string): string | undefined {
    if (replyText === "" || this.#replyCountsByHash.size < REQUIRED_UNIQUE_REPLY_COUNT) return undefined;
    const hashes: string[] = [];
    let uniqueReplyCount = 0;
    const addText = (text: string, isReply: boolean): void => {
      const hash = hashMessageText(text);
      hashes.push(hash);
      if (isReply && this.#replyCountsByHash.get(hash) === 1 && hashes.indexOf(hash) === hashes.length - 1)
        uniqueReplyCount++;
    };
    if (replyText !== undefined) addText(replyText, true);
    for (const message of messages.slice(-MAX_SEARCHED_MESSAGE_COUNT).reverse()) {
      const { role, text } = readOutline(message, dialect);
      if (text !== "" && (role === "output" || (role === "user" && hashes.length > 0)))
        addText(text, role === "output");
      if (uniqueReplyCount === REQUIRED_UNIQUE_REPLY_COUNT) return hashText(hashes.join());
      if (hashes.length >= MAX_HASHED_TEXT_COUNT) break;
    }
    return undefined;
  }
}
