import { isDeepStrictEqual } from "node:util";
import { runIgnoringErrors } from "../util/try.ts";
import type { ModelReply, ModelRequest } from "./calls.ts";
import type { Conversation } from "./conversation.ts";
import { ConversationStore, reportRulesEvicted } from "./conversation-store.ts";
import type { Dialect } from "./history/parts.ts";
import { getServerHistoryId } from "./history/server-history.ts";
import { MessageLinks } from "./message-links.ts";
import { MAX_SEARCHED_MESSAGE_COUNT } from "./message-outline.ts";
import { hasConversationRules } from "./reduce-to-rules.ts";
import { TextLinks } from "./text-links.ts";

const MAX_LINKED_CONVERSATION_COUNT = 5000;

/**
 * Links a model call made outside `guard.run` to its conversation. The link is a value that no other user has: the
 * identity of the previous reply object or of the message that it answered, the ID of the server-side history, or the
 * text of two unique replies. Many users may start from one cached reply, so a link is valid only for the first request
 * that uses it and for retries of that request.
 */
export class ReplyLinks {
  readonly #conversationsByReply = new WeakMap<object, Conversation>();
  readonly #messageLinks = new MessageLinks();
  readonly #textLinks = new TextLinks();
  readonly #conversationsByHistoryId: ConversationStore;
  /** For each conversation, its current link keys. `claim` is the history of the request that has used the link. */
  readonly #links = new WeakMap<Conversation, { message?: object; id?: string; claim?: readonly unknown[] }>();

  constructor(maxConversations: number) {
    this.#conversationsByHistoryId = new ConversationStore(
      Math.min(maxConversations, MAX_LINKED_CONVERSATION_COUNT),
      (_id, { session }) => {
        if (hasConversationRules(session.ruleStore.toJSON())) reportRulesEvicted();
      },
    );
  }

  /**
   * Returns the conversation of the latest linked reply in `history`, ignoring claims. A tool call uses this directly,
   * because it belongs to the reply that requested it.
   */
  findByReplyObject(history: readonly unknown[]): Conversation | undefined {
    for (const message of history.slice(-MAX_SEARCHED_MESSAGE_COUNT).reverse() as { content: object }[]) {
      const conversation = this.#conversationsByReply.get(message) ?? this.#conversationsByReply.get(message?.content);
      if (conversation) return conversation;
    }
    return undefined;
  }

  /** Returns the conversation that the request continues, unless a different request has claimed the link. */
  findConversation(
    { held, messages }: ModelRequest<unknown>,
    history: readonly unknown[],
    dialect: Dialect<unknown>,
  ): Conversation | undefined {
    // `dialect` throws for an unreadable message, which is reported when the request is tracked.
    const conversation = held
      ? this.#conversationsByHistoryId.getConversation(held.id)
      : (this.findByReplyObject(history) ??
        runIgnoringErrors(
          () =>
            this.#messageLinks.findConversation(messages, dialect) ??
            this.#textLinks.findConversation(messages, dialect),
        ));
    const claim = conversation && !held?.lasting ? this.#links.get(conversation)?.claim : undefined;
    // A retry may rebuild the earlier messages, such as a system message that is written as a literal.
    const isRetry = claim?.at(-1) === history.at(-1) && isDeepStrictEqual(claim, history);
    return !claim || isRetry ? conversation : undefined;
  }

  claimLink(conversation: Conversation, history: readonly unknown[]): void {
    const link = this.#links.get(conversation);
    if (link) link.claim = history.slice();
  }

  /** Records a tracked `request` of `conversation`, and returns the function that records its reply. */
  recordRequest(
    conversation: Conversation,
    request: ModelRequest<unknown>,
    dialect: Dialect<unknown>,
  ): (reply: ModelReply) => void {
    const recordReply = this.#messageLinks.recordRequest(conversation, request.messages, dialect);
    const recordReplyText = this.#textLinks.recordRequest(conversation, request.messages, dialect);
    return (reply) => {
      recordReply(reply);
      recordReplyText(reply);
      this.#updateLink(conversation, request, reply);
    };
  }

  /** Replaces the link keys of `conversation` with those of its new `reply`. */
  #updateLink(conversation: Conversation, request: ModelRequest<unknown>, reply: ModelReply): void {
    const previousLink = this.#links.get(conversation);
    if (previousLink?.id !== undefined) this.#conversationsByHistoryId.deleteConversation(previousLink.id);
    if (previousLink?.message) this.#conversationsByReply.delete(previousLink.message);
    const { message } = reply;
    const id = getServerHistoryId(request, reply);
    this.#links.set(conversation, { message, id });
    if (message) this.#conversationsByReply.set(message, conversation);
    if (id !== undefined) this.#conversationsByHistoryId.setConversation(id, conversation);
  }
}
