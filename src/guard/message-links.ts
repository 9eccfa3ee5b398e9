import { isDeepStrictEqual } from "node:util";
import { LRUCache } from "lru-cache";
import type { ModelReply } from "./calls.ts";
import type { Conversation } from "./conversation.ts";
import { ConversationStore } from "./conversation-store.ts";
import type { Dialect } from "./history/parts.ts";
import { hasSummaryPrefix } from "./history/summary-patterns.ts";
import { MAX_SEARCHED_MESSAGE_COUNT, readOutline, removeWhitespace } from "./message-outline.ts";

/** A message object that more conversations have sent is a constant of the application, and links none of them. */
const MAX_CONVERSATIONS_PER_ANCHOR = 4;
const MAX_PENDING_TOOL_LOOP_COUNT = 1000;
/**
 * Matches the random tool call IDs of the OpenAI, Anthropic and Bedrock servers. It excludes counters, which some
 * compatible servers issue, and the IDs that the Gemini adapter derives from a call's arguments.
 */
const RANDOM_CALL_ID_PATTERN = /^(?:call|toolu|tooluse)_(?=.*[A-Z])(?=.*[a-z])(?!.*_[\da-f]{12}$)[\w-]{22,64}$/;

/** The latest call of a conversation that has a reply. */
interface CompletedCall {
  /** The request's messages. The keys are weak, so a retained conversation does not retain images. */
  messagesByAnchor: WeakMap<object, readonly unknown[]>;
  replyText: string;
  replyCallIds: readonly string[];
}

/**
 * Links calls in an application that copies the reply's text or tool calls into a message of its own. A request
 * continues a call if it has the very object that the call ended with (an anchor), followed by that call's reply.
 * Neither suffices alone: users can share a message object, and can receive equal replies. A random tool call ID
 * does suffice, so the steps of a tool loop are linked even if a framework rebuilds every message.
 */
export class MessageLinks {
  readonly #conversationsByAnchor = new WeakMap<object, Conversation[] | "shared">();
  readonly #completedCalls = new WeakMap<Conversation, CompletedCall>();
  readonly #conversationsByCallId = new ConversationStore(MAX_PENDING_TOOL_LOOP_COUNT, () => {});
  readonly #receivedCallIds = new LRUCache<string, true>({
    maxSize: 10 * MAX_PENDING_TOOL_LOOP_COUNT,
    sizeCalculation: () => 1,
  });

  /** Returns the conversation whose latest call `messages` continues, if no other conversation can be the one. */
  findConversation(messages: readonly unknown[], dialect: Dialect<unknown>): Conversation | undefined {
    const reply = findLastReply(messages, dialect);
    if (!reply) return undefined;
    for (const anchorIndex of findAnchorIndexes(messages, reply.startIndex, dialect)) {
      const anchor = messages[anchorIndex] as object;
      const conversations = this.#conversationsByAnchor.get(anchor);
      if (!conversations || conversations === "shared") continue;
      const getCall = (conversation: Conversation): CompletedCall | undefined => {
        const call = this.#completedCalls.get(conversation);
        return call?.messagesByAnchor.has(anchor) ? call : undefined;
      };
      // A conversation whose reply to `anchor` is not known cannot be excluded, so it counts as a candidate.
      const [candidate, ...otherCandidates] = conversations.filter((conversation) => {
        const call = getCall(conversation);
        if (!call) return true;
        const sentMessages = call.messagesByAnchor.get(anchor) ?? [];
        return isSameReply(call, reply) && canPrecedeAnchor(messages[anchorIndex - 1], sentMessages, dialect);
      });
      if (candidate && otherCandidates.length === 0 && getCall(candidate)) return candidate;
    }
    return this.#conversationsByCallId.getConversation(reply.callIds[0] ?? "");
  }

  /** Records that `conversation` has sent `messages`, and returns the function that records the reply. */
  recordRequest(
    conversation: Conversation,
    requestMessages: readonly unknown[],
    dialect: Dialect<unknown>,
  ): (reply: ModelReply) => void {
    const messages = requestMessages.slice();
    const anchors = findAnchorIndexes(messages, messages.length, dialect).map((index) => messages[index] as object);
    for (const anchor of anchors) {
      const previousConversations = this.#conversationsByAnchor.get(anchor) ?? [];
      if (previousConversations === "shared" || previousConversations.includes(conversation)) continue;
      // A conversation whose only call has failed has no reply to continue. Its retry is a new conversation.
      const conversations = previousConversations.filter((other) => other.isBusy || this.#completedCalls.has(other));
      const isShared = conversations.push(conversation) > MAX_CONVERSATIONS_PER_ANCHOR;
      this.#conversationsByAnchor.set(anchor, isShared ? "shared" : conversations);
    }
    return ({ text = "", toolCalls = [] }) => {
      const replyCallIds = toolCalls.map(({ id }) => id);
      this.#replaceCallId(conversation, replyCallIds[0]);
      const messagesByAnchor = new WeakMap(anchors.map((anchor) => [anchor, messages]));
      this.#completedCalls.set(conversation, { messagesByAnchor, replyText: text, replyCallIds });
    };
  }

  #replaceCallId(conversation: Conversation, callId: string | undefined): void {
    const store = this.#conversationsByCallId;
    const previousId = this.#completedCalls.get(conversation)?.replyCallIds[0];
    if (previousId && store.getConversation(previousId) === conversation) store.deleteConversation(previousId);
    if (!callId || !RANDOM_CALL_ID_PATTERN.test(callId)) return;
    // A caching proxy can give one ID to several users, so an ID links nothing once it has been received twice.
    if (this.#receivedCallIds.has(callId)) store.deleteConversation(callId);
    else store.setConversation(callId, conversation);
    this.#receivedCallIds.set(callId, true);
  }
}

/** Returns the last run of model output in `messages`. In the Responses API, one reply is several items. */
function findLastReply(
  messages: readonly unknown[],
  dialect: Dialect<unknown>,
): { startIndex: number; text: string; callIds: string[] } | undefined {
  let reply: ReturnType<typeof findLastReply>;
  for (let index = messages.length - 1; index >= Math.max(messages.length - MAX_SEARCHED_MESSAGE_COUNT, 0); index--) {
    const { role, text, callIds } = readOutline(messages[index], dialect);
    if (role === "output") {
      const laterCallIds = reply?.callIds ?? [];
      reply = {
        startIndex: index,
        text: text + (reply?.text ?? ""),
        callIds: [...callIds, ...laterCallIds],
      };
    } else if (reply) break;
  }
  return reply;
}

/**
 * Returns the indexes of the last input before `endIndex` and of the last user message. They differ in a tool loop,
 * whose calls and results an application may or may not retain. A system message is never an anchor.
 */
function findAnchorIndexes(messages: readonly unknown[], endIndex: number, dialect: Dialect<unknown>): number[] {
  const indexes: number[] = [];
  for (let index = endIndex - 1; index >= Math.max(endIndex - MAX_SEARCHED_MESSAGE_COUNT, 0); index--) {
    const message = messages[index];
    if (typeof message !== "object" || message === null) break;
    const { role } = readOutline(message, dialect);
    if (role === "user") return [...indexes, index];
    if (role === "other" && indexes.length === 0) indexes.push(index);
  }
  return indexes;
}

function isSameReply({ replyText, replyCallIds }: CompletedCall, reply: { text: string; callIds: string[] }): boolean {
  if (replyCallIds.length > 0 && reply.callIds.length > 0) return isDeepStrictEqual(replyCallIds, reply.callIds);
  return (
    /\S/.test(replyText) && (replyText === reply.text || removeWhitespace(replyText) === removeWhitespace(reply.text))
  );
}

/** Returns false if `message`, which precedes the anchor, shows that the history is not `sentMessages`. */
function canPrecedeAnchor(message: unknown, sentMessages: readonly unknown[], dialect: Dialect<unknown>): boolean {
  if (message === undefined || sentMessages.lastIndexOf(message) >= 0) return true;
  const { role, text } = readOutline(message, dialect);
  return (
    role === "system" ||
    hasSummaryPrefix(text, true) ||
    sentMessages.some((sentMessage) => isDeepStrictEqual(sentMessage, message))
  );
}
