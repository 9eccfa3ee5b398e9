import type { CallSource, ModelRequest } from "./calls.ts";
import { Conversation } from "./conversation.ts";
import { parseConversationId } from "./conversation-id.ts";
import type { ConversationRegistry } from "./conversation-registry.ts";
import type { Dialect } from "./history/parts.ts";
import { trackRequest } from "./history/track-request.ts";
import { GuardedModelCall } from "./model-call.ts";
import { ReplyLinks } from "./reply-links.ts";
import type { RunContext, RunContextStorage } from "./run-context.ts";
import type { GuardSettings } from "./settings.ts";

/** Finds the conversation of a call: that of its run, of its ID, or of the earlier call to which it is linked. */
export class CallRouter {
  readonly #replyLinks: ReplyLinks;
  readonly #settings: GuardSettings;
  readonly #registry: ConversationRegistry;
  readonly #runContexts: RunContextStorage;

  constructor(settings: GuardSettings, registry: ConversationRegistry, runContexts: RunContextStorage) {
    this.#settings = settings;
    this.#registry = registry;
    this.#runContexts = runContexts;
    this.#replyLinks = new ReplyLinks(settings.maxConversations);
  }

  getOrCreateConversation(rawId?: unknown): Conversation {
    const id = parseConversationId(rawId);
    return id === undefined ? new Conversation(this.#settings) : this.#registry.getOrCreateConversation(id);
  }

  startModelCall(
    runContext: RunContext | undefined,
    request: ModelRequest<unknown>,
    dialect: Dialect<unknown>,
    source: CallSource,
  ): GuardedModelCall<unknown> {
    const { conversationId, history = request.messages } = source;
    const isInLoop = runContext?.isUnidentifiedLoop === true && !runContext.inTool;
    const isUnidentified = (isInLoop || !runContext?.conversation) && !conversationId;
    const canLink = isUnidentified && !runContext?.conversation?.hasStartedActivity;
    const linkedConversation = canLink ? this.#replyLinks.findConversation(request, history, dialect) : undefined;
    if (isInLoop && linkedConversation) runContext.conversation = linkedConversation;
    const conversation = runContext?.conversation ?? linkedConversation ?? this.getOrCreateConversation(conversationId);
    const call = new GuardedModelCall(conversation, this.#runContexts, runContext, request, dialect, source);
    if (isUnidentified && call.tracked) {
      if (linkedConversation) this.#replyLinks.claimLink(linkedConversation, history);
      call.onReply = this.#replyLinks.recordRequest(conversation, request, dialect);
    }
    return call;
  }

  resolveToolConversation(
    { conversationId, history = [] }: CallSource,
    dialect: Dialect<unknown> | undefined,
  ): Conversation {
    const linkedConversation = conversationId ? undefined : this.#replyLinks.findByReplyObject(history);
    const conversation = linkedConversation ?? this.getOrCreateConversation(conversationId);
    // The rules in `history` apply to this tool call even if the guard did not see the model request.
    if (dialect && history.length > 0 && conversation.router.main.parts.length === 0) {
      trackRequest(conversation.router, { messages: history, compacts: true }, dialect, false);
    }
    return conversation;
  }
}
