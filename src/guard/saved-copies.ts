/** Implements `guard.save` and `guard.restore`. */
import { randomUUID } from "node:crypto";
import type { Conversation, SavedConversation } from "./conversation.ts";
import type { ConversationRegistry } from "./conversation-registry.ts";

export function createSavedCopy(conversation: Conversation): SavedConversation {
  conversation.router.auxiliaryCalls.commitPendingPrompt(Date.now());
  const { isTurnUnfinished, isAwaitingFirstCall } = conversation;
  if (isTurnUnfinished) conversation.unfinishedTurnId ??= randomUUID();
  const saved: SavedConversation = {
    ...conversation.toJSON(),
    unfinishedTurnId: isTurnUnfinished ? conversation.unfinishedTurnId : undefined,
    lacksRequest: isAwaitingFirstCall || undefined,
  };
  return JSON.parse(JSON.stringify(saved)) as SavedConversation;
}

/** Returns false, without changing any state, if the conversation `id` is running. */
export function restoreSavedCopy(registry: ConversationRegistry, id: string, saved: SavedConversation): boolean {
  const current = registry.findConversation(id);
  if (current?.isBusy) return false;
  if (saved.unfinishedTurnId === undefined || saved.unfinishedTurnId !== current?.unfinishedTurnId)
    registry.replaceConversation(id, saved).onChange?.();
  return true;
}
