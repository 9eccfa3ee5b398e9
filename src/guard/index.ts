export type { CallSource, ModelCall, ModelReply, ModelRequest, ToolRequest, ToolStep } from "./calls.ts";
export type { ChatMessage, ChatToolCall } from "./chat-dialect.ts";
export type { SavedConversation } from "./conversation.ts";
export type { ConversationId } from "./conversation-id.ts";
export { createGuard, type Guard } from "./guard.ts";
export type { Checkpoint, Dialect, PartSink, TextKind, TextPosition } from "./history/parts.ts";
export type { RunOptions } from "./run-settings.ts";
export type { ApprovalRequest, GuardOptions } from "./settings.ts";
export { untrusted } from "./untrusted.ts";
