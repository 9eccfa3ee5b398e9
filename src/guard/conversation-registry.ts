import { Conversation, type SavedConversation } from "./conversation.ts";
import { ConversationStore, reportRulesEvicted } from "./conversation-store.ts";
import { runAndReportErrors } from "./error-handling.ts";
import { IdleConversations } from "./idle-conversations.ts";
import { type LocalConversations, Synchronizer } from "./persistence/synchronizer.ts";
import type { GuardSettings } from "./settings.ts";

/** The number of conversations that are held as objects. Older ones are compressed. */
const MAX_LIVE_CONVERSATION_COUNT = 1000;

/** Owns the conversations that have an ID: as objects, compressed while they are idle, and in the `store` option. */
export class ConversationRegistry implements LocalConversations {
  readonly synchronizer: Synchronizer | undefined;
  readonly #live: ConversationStore;
  #idle: IdleConversations | undefined;
  /** The conversations that `endConversation` could not delete, because they had unsaved changes. */
  readonly #endedIds = new Set<string>();
  readonly #settings: GuardSettings;

  constructor(settings: GuardSettings) {
    const { store, storeTimeoutMs, maxConversations } = settings;
    this.#settings = settings;
    this.#live = new ConversationStore(Math.min(maxConversations, MAX_LIVE_CONVERSATION_COUNT), (id, conversation) =>
      runAndReportErrors("eviction", () => this.#compressConversation(id, conversation)),
    );
    this.synchronizer = store && new Synchronizer(store, storeTimeoutMs, this);
  }

  findConversation(id: string): Conversation | undefined {
    const conversation = this.#live.getConversation(id);
    if (conversation) return conversation;
    const idle = this.#idle?.takeConversation(id);
    if (!idle) return undefined;
    const restoredConversation = new Conversation(this.#settings, id, idle.saved);
    if (idle.replica) restoredConversation.replica = idle.replica;
    return this.#addConversation(id, restoredConversation);
  }

  /** Returns the conversation `id` and marks it as most recently used. */
  getOrCreateConversation(id: string): Conversation {
    this.#endedIds.delete(id);
    return this.#addConversation(id, this.findConversation(id) ?? new Conversation(this.#settings, id));
  }

  /** Returns `conversation`, or its successor if it was compressed or replaced while a caller held a reference. */
  getCurrentVersion(conversation: Conversation): Conversation {
    const { id, isSuperseded } = conversation;
    return isSuperseded && id !== undefined ? this.getOrCreateConversation(id) : conversation;
  }

  replaceConversation(id: string, saved: SavedConversation): Conversation {
    const conversation = new Conversation(this.#settings, id, saved);
    const previousConversation = this.#live.getConversation(id);
    if (previousConversation) runAndReportErrors("end", () => supersedeConversation(previousConversation));
    this.#idle?.deleteConversation(id);
    return this.#addConversation(id, conversation);
  }

  /** Ends the open spans of the conversation `id`, and deletes it from memory once the store has its changes. */
  endConversation(id: string): void {
    runAndReportErrors("end", () => this.#live.getConversation(id)?.closeTurn());
    if (this.synchronizer?.saveQueue.isPending(id)) this.#endedIds.add(id);
    else this.#deleteConversation(id);
  }

  handleSaved(id: string): void {
    if (!this.synchronizer?.saveQueue.hasChanges(id) && this.#endedIds.delete(id)) this.#deleteConversation(id);
  }

  #deleteConversation(id: string): void {
    this.#live.deleteConversation(id);
    this.#idle?.deleteConversation(id);
  }

  #addConversation(id: string, conversation: Conversation): Conversation {
    const saveQueue = this.synchronizer?.saveQueue;
    if (saveQueue) conversation.onChange ??= () => void saveQueue.requestSave(id);
    this.#live.setConversation(id, conversation);
    return conversation;
  }

  #compressConversation(id: string, conversation: Conversation): void {
    const { maxConversations, maxIdleBytes } = this.#settings;
    supersedeConversation(conversation);
    this.#idle ??= new IdleConversations(
      maxIdleBytes,
      Math.max(maxConversations - MAX_LIVE_CONVERSATION_COUNT, 0),
      (evictedId) => this.#handleRulesEvicted(evictedId),
    );
    this.#idle.addConversation(id, {
      saved: conversation.toJSON(),
      replica: this.synchronizer && conversation.replica,
    });
  }

  #handleRulesEvicted(id: string): void {
    const saveQueue = this.synchronizer?.saveQueue;
    if (saveQueue?.isPending(id) !== false) reportRulesEvicted();
    saveQueue?.cancelSave(id);
    this.#endedIds.delete(id);
  }
}

function supersedeConversation(conversation: Conversation): void {
  conversation.onChange = undefined;
  conversation.isSuperseded = true;
  conversation.closeTurn();
}
